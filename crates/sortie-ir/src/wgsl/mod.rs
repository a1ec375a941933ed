//! Compiles a program to WGSL, and says how a launch binds it.
//!
//! # Buffers
//!
//! A launch has these buffers, in order: the kernel's own, the status buffer, and
//! [`Program::tables`] unless that is empty. [`Program::usage`] says what is done to each.
//!
//! The source depends on a [`Layout`], which puts each buffer that is used in a storage binding of
//! group 0. Any buffers may share a binding, at some cost in speed. A binding starts at a multiple
//! of 16 bytes, ends at the first one after its last buffer or later, and holds under 4 GiB.
//!
//! # The block
//!
//! The block of a launch is never one of its buffers: see [`Block`]. From [`Program::offsets_at`] it
//! holds a `u32` for each buffer, the bytes from the start of its binding to its own start. The
//! back end writes those after [`Program::write_header`].
//!
//! # Dispatches
//!
//! A dispatch has two dimensions, and its groups are numbered row by row. The `u32` at
//! [`Program::groups_at`] in the block says how many of them run, which must be under 2^31.

mod control;
mod expression;
mod library;
mod memory;
mod printer;
mod sums;

use crate::footprint::Footprints;
use crate::{Memory, MemoryId, Op, Program, Stmt};

/// The floats that nearly every operation hides from the driver. The header holds them, just before
/// [`Program::groups_at`], where they take no register.
pub(crate) const HIDDEN: [f32; 3] = [1.0, -1.0, -0.0];

/// What a device adds to standard WGSL, or takes from it, besides what its
/// [`Target`](crate::Target) says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features {
    /// Whether it has 64-bit integers. `f64` and 64-bit atomics need them.
    pub int64: bool,
    /// Whether a store to a component of a vector leaves the others alone, as it does on Vulkan.
    pub component_stores: bool,
    /// Whether `fma` rounds once.
    pub fused: bool,
    /// Whether to work out subnormal floats in software, since it may take them for zero. That
    /// makes float arithmetic several times slower.
    pub mends_subnormals: bool,
    /// Whether its driver ends loops early, as Mesa's llvmpipe did before version 25.
    pub cuts_loops: bool,
}

/// What a program does to one of its buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Usage {
    /// Nothing, so it needs no binding.
    None,
    /// It only reads it.
    Read,
    /// It needs a writable binding.
    Write,
}

/// How the block of a launch reaches its kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Block {
    /// As immediate data, which will not do if [`Program::indexes_block`].
    Immediate,
    /// As a uniform buffer, in binding 0 of group 1.
    Uniform,
    /// As a read-only storage buffer, in binding 0 of group 1.
    Storage,
}

/// Where a launch binds what it passes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// For each buffer, its binding in group 0. That of an unused buffer means nothing.
    pub bindings: Vec<u32>,
    /// For each binding, whether it is writable. It must be if any of its buffers needs that.
    pub writable: Vec<bool>,
    /// How the block is passed.
    pub block: Block,
}

impl Layout {
    /// A binding for each buffer that is used, and a uniform block.
    pub fn separate(program: &Program) -> Self {
        let mut writable = Vec::new();
        let bind = |usage| {
            let binding = writable.len() as u32;
            writable.extend((usage != Usage::None).then_some(usage == Usage::Write));
            binding
        };
        Self {
            bindings: program.usage().into_iter().map(bind).collect(),
            writable,
            block: Block::Uniform,
        }
    }
}

impl Program {
    /// The buffers of a launch, in order.
    fn buffers(&self) -> impl Iterator<Item = MemoryId> {
        let all = (0..self.kernel.memories.len() as u32).map(MemoryId);
        all.filter(|&memory| matches!(self.kernel.memory(memory), Memory::Buffer { .. }))
    }

    /// What the program does to each buffer of a launch in WGSL. It walks the whole program.
    pub fn usage(&self) -> Vec<Usage> {
        let mut footprint = Footprints::new(&self.kernel).of(&self.kernel.body);
        self.kernel.walk(|stmt| {
            if let Stmt::Let(_, Op::Atomic(_, memory, ..)) = *stmt {
                footprint.written.insert(memory);
            }
        });
        let usage = |memory| match footprint.touched.contains(&memory) {
            true if footprint.written.contains(&memory) => Usage::Write,
            true => Usage::Read,
            false => Usage::None,
        };
        self.buffers().map(usage).collect()
    }

    /// Whether lanes may read the block at different places. It walks the whole program.
    pub fn indexes_block(&self) -> bool {
        crate::footprint::contains(&self.kernel, |stmt| match *stmt {
            Stmt::Let(_, Op::Load(_, memory, index)) => {
                matches!(self.kernel.memory(memory), Memory::Arguments { .. })
                    && self.kernel.constant(index).is_none()
            }
            _ => false,
        })
    }

    /// The contents of the last buffer of every launch in WGSL, a multiple of 16 bytes. If there
    /// are none, there is no such buffer.
    pub fn tables(&self) -> &[u8] {
        &self.tables
    }

    /// Where the offsets of the buffers are in the block of a launch in WGSL, in bytes.
    pub fn offsets_at(&self) -> usize {
        self.offsets_at
    }

    /// Where the number of a dispatch's groups is in its block, in bytes.
    pub fn groups_at(&self) -> usize {
        self.offsets_at - 4
    }

    pub(crate) fn hidden_at(&self) -> usize {
        self.groups_at() - size_of_val(&HIDDEN)
    }

    /// The source of a program that was made for [`Dialect::Wgsl`](crate::Dialect::Wgsl). It checks
    /// its own indices and clears its own shared memory, so the driver need do neither.
    pub fn wgsl(&self, layout: &Layout) -> String {
        printer::source(self, layout)
    }
}

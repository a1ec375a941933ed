//! Declares memories, and passes them to functions.
//!
//! A function takes a pointer to each memory that it or its callees use. *Cells*, the private
//! memories of one element that carry arguments and results, are too many for that. A function that
//! only reads cells takes their values, and any other takes the *frame*, a struct of them. The frame
//! holds no array, so it falls apart into registers wherever the driver inlines.

use std::collections::BTreeSet;

use super::Printer;
use super::expression::{holder, name};
use crate::footprint::{Footprints, contains};
use crate::passes::shared_layout;
use crate::{Dialect, Function, Kernel, Memory, MemoryId, Op, Stmt, Type, Value};

fn is_cell(kernel: &Kernel, memory: MemoryId) -> bool {
    matches!(kernel.memory(memory), Memory::Private { len: 1, .. })
}

fn takes_frame(kernel: &Kernel, footprints: &Footprints, function: Function) -> bool {
    let mut written = footprints.function(function).written.iter();
    written.any(|&memory| is_cell(kernel, memory))
}

/// The cells of the frame.
pub(super) fn frame(kernel: &Kernel, footprints: &Footprints) -> BTreeSet<MemoryId> {
    (footprints.called.iter())
        .filter(|&&function| takes_frame(kernel, footprints, function))
        .flat_map(|&function| footprints.function(function).touched.iter().copied())
        .filter(|&memory| is_cell(kernel, memory))
        .collect()
}

impl Printer<'_> {
    fn takes_frame(&self, function: Function) -> bool {
        takes_frame(self.kernel, &self.footprints, function)
    }

    /// The address space of a memory that is reached through a pointer.
    pub(super) fn space(&self, memory: MemoryId) -> &'static str {
        match self.kernel.memory(memory) {
            Memory::Buffer { writable: true, .. } => "GLOBAL",
            Memory::Buffer { .. } => "const GLOBAL",
            Memory::Arguments { .. } if self.program.arguments_in_buffer => "const GLOBAL",
            Memory::Arguments { .. } => "const PRIVATE",
            Memory::Shared { .. } => "LOCAL",
            Memory::Private { .. } | Memory::Constant { .. } => "PRIVATE",
        }
    }

    /// A memory's name in the current function.
    fn memory(&self, memory: MemoryId) -> String {
        let has_frame = || {
            self.function
                .is_none_or(|function| self.takes_frame(function))
        };
        let in_frame = self.frame.contains(&memory) && has_frame();
        format!(
            "{}m{}",
            if in_frame { "frame->" } else { "" },
            memory.index()
        )
    }

    /// What is at an index of a memory, to be read or assigned.
    pub(super) fn place(&self, memory: MemoryId, index: Value, ty: Type) -> String {
        let (start, index) = (self.memory(memory), self.value(index));
        match self.kernel.memory(memory) {
            Memory::Private { len: 1, .. } => start,
            Memory::Private { .. } | Memory::Constant { .. } => format!("{start}[{index}]"),
            _ => {
                let ty = if ty == Type::Bool { "u8" } else { holder(ty) };
                format!("AT({}, {ty}, {start}, {index})", self.space(memory))
            }
        }
    }

    /// How a memory is declared as a parameter.
    fn parameter(&self, memory: MemoryId) -> String {
        let index = memory.index();
        match *self.kernel.memory(memory) {
            Memory::Private { ty, len: 1 } => format!("{} m{index}", holder(ty)),
            Memory::Private { ty, .. } => format!("PRIVATE {}* m{index}", holder(ty)),
            _ => format!("{} u8* m{index}", self.space(memory)),
        }
    }

    /// What a function takes, as `show` prints each memory and with `frame` for the frame.
    fn passed(&self, function: Function, frame: &str, show: impl Fn(MemoryId) -> String) -> String {
        let takes_frame = self.takes_frame(function);
        let passed = |&memory: &MemoryId| match self.kernel.memory(memory) {
            Memory::Constant { .. } => false,
            _ => !(takes_frame && is_cell(self.kernel, memory)),
        };
        let touched = self.footprints.function(function).touched.iter().copied();
        let frame = takes_frame.then(|| frame.to_owned());
        let list: Vec<_> = frame
            .into_iter()
            .chain(touched.filter(passed).map(show))
            .collect();
        format!("f{}({})", function.index(), list.join(", "))
    }

    pub(super) fn signature(&self, function: Function) -> String {
        self.passed(function, "PRIVATE Frame* frame", |memory| {
            self.parameter(memory)
        })
    }

    pub(super) fn invocation(&self, function: Function) -> String {
        self.passed(function, "frame", |memory| self.memory(memory))
    }

    /// Declares what lies outside all functions: tables and types.
    pub(super) fn declare_globals(&mut self) {
        for memory in self.whole.touched.clone() {
            if let Memory::Constant { ty, elements } = self.kernel.memory(memory) {
                let (ty, index) = (name(ty.unsigned()), memory.index());
                self.line(format!(
                    "TABLE {ty} m{index}[{}] = {{",
                    elements.len().max(1)
                ));
                for row in elements.chunks(16) {
                    self.line(
                        row.iter()
                            .map(|bits| format!("{bits}u,"))
                            .collect::<String>(),
                    );
                }
                self.line(if elements.is_empty() { "0};" } else { "};" });
            }
        }
        if !self.frame.is_empty() {
            let fields = self.frame.iter().map(|&cell| self.parameter(cell) + "; ");
            self.line(format!(
                "typedef struct {{ {}}} Frame;",
                fields.collect::<String>()
            ));
        }
        if !self.program.arguments_in_buffer {
            let words = self.program.block_bytes() / 8;
            self.line(format!("typedef struct {{ u64 word[{words}]; }} Block;"));
        }
    }

    /// The memories that a launch binds, in order.
    fn bound(&self) -> Vec<MemoryId> {
        let all = (0..self.kernel.memories.len() as u32).map(MemoryId);
        let is_buffer =
            |&memory: &MemoryId| matches!(self.kernel.memory(memory), Memory::Buffer { .. });
        let is_block = |&memory: &MemoryId| {
            let is_block = matches!(self.kernel.memory(memory), Memory::Arguments { .. });
            is_block && self.program.arguments_in_buffer
        };
        all.clone()
            .filter(is_buffer)
            .chain(all.filter(is_block))
            .collect()
    }

    pub(super) fn entry_parameters(&self) -> String {
        let parameter = |memory: MemoryId| {
            // A restricted pointer would let the driver move its accesses past barriers.
            let atomic =
                |stmt: &Stmt| matches!(*stmt, Stmt::Let(_, Op::Atomic(_, on, ..)) if on == memory);
            let shared = self.kernel.memory(memory).is_writable()
                && (self.whole.orders || contains(self.kernel, atomic));
            let restrict = if shared { "" } else { " RESTRICT" };
            let (space, index) = (self.space(memory), memory.index());
            match self.dialect {
                Dialect::Cuda => format!("{space} u8*{restrict} m{index}"),
                _ => format!("{space} u8*{restrict} start{index}, u64 offset{index}"),
            }
        };
        let block =
            (!self.program.arguments_in_buffer).then(|| "const IN_PLACE Block block".into());
        let parameters: Vec<_> = self
            .bound()
            .into_iter()
            .map(parameter)
            .chain(block)
            .collect();
        parameters.join(",\n    ")
    }

    /// Declares the memories that live in the entry point.
    pub(super) fn declare_locals(&mut self) {
        let dynamic = self.program.dynamic_shared_bytes > 0;
        if dynamic {
            self.line("extern SHARED u128 shared[];");
        }
        for (memory, start) in shared_layout(self.kernel).0 {
            let (pointer, index) = (self.parameter(memory), memory.index());
            match *self.kernel.memory(memory) {
                Memory::Shared { bytes } if !dynamic => {
                    self.line(format!(
                        "SHARED u128 shared{index}[{}];",
                        bytes.div_ceil(16).max(1)
                    ));
                    self.line(format!("{pointer} = (LOCAL u8*)shared{index};"));
                }
                _ => self.line(format!("{pointer} = (u8*)shared + {start};")),
            }
        }
        if !self.frame.is_empty() {
            self.line("Frame cells = {0}; PRIVATE Frame* frame = &cells;");
        }
        for memory in self.whole.touched.clone() {
            let (declared, index) = (self.parameter(memory), memory.index());
            self.line(match *self.kernel.memory(memory) {
                Memory::Private { len: 1, .. } if self.frame.contains(&memory) => continue,
                Memory::Private { len: 1, .. } => format!("{declared} = 0;"),
                Memory::Private { ty, len } => format!("{} m{index}[{}];", holder(ty), len.max(1)),
                Memory::Arguments { .. } if !self.program.arguments_in_buffer => {
                    format!("{declared} = (const PRIVATE u8*)&block;")
                }
                Memory::Buffer { .. } | Memory::Arguments { .. }
                    if self.dialect != Dialect::Cuda =>
                {
                    format!("{declared} = start{index} + offset{index};")
                }
                _ => continue,
            });
        }
    }
}

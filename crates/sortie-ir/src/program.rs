//! A kernel made ready for one kind of device, and what its launches must pass.

use std::ops::Range;

use crate::interpret::Code;
use crate::optimise::Precondition;
use crate::{Function, Kernel, MemoryId, emit, passes, wgsl};

/// The most shared memory that CUDA C can declare with a fixed size.
const STATIC_SHARED_BYTES: u32 = 48 << 10;

/// The language that a program is printed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// CUDA C, for NVRTC.
    Cuda,
    /// OpenCL C 1.2.
    OpenCl,
    /// OpenCL C 1.2 with inline PTX, for NVIDIA's OpenCL.
    OpenClPtx,
    /// WGSL, for wgpu. See [`crate::wgsl`].
    Wgsl(wgsl::Features),
    /// None: the program is interpreted.
    Interpreter,
}

/// What the compiler must know about a device.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The language to print.
    pub dialect: Dialect,
    /// The most lanes in a group.
    pub max_lanes: u32,
    /// The lanes in one of the hardware's subgroups, if it has them.
    pub subgroup: Option<u32>,
    /// The most shared memory for a group.
    pub shared_bytes: u32,
    /// The most bytes of parameters for a launch.
    pub parameter_bytes: u32,
    /// Whether it has `f64`.
    pub f64: bool,
    /// Whether it has 64-bit atomics.
    pub atomics64: bool,
}

impl Target {
    /// The interpreter.
    pub const INTERPRETER: Self = Self {
        dialect: Dialect::Interpreter,
        max_lanes: 1024,
        subgroup: Some(32),
        shared_bytes: 1 << 24,
        parameter_bytes: u32::MAX,
        f64: true,
        atomics64: true,
    };

    /// The lanes in a subgroup of a group of `lanes`. A device without subgroups emulates them.
    pub fn subgroup_lanes(&self, lanes: u32) -> u32 {
        self.subgroup.unwrap_or(32).min(lanes)
    }

    /// Whether the driver checks the bounds of every access too, which leaves a lane fewer
    /// registers to hold items in.
    pub fn checks_accesses(&self) -> bool {
        matches!(self.dialect, Dialect::Wgsl(_))
    }

    /// Whether an atomic addition to a float in a buffer is one instruction, and not a loop.
    pub fn adds_floats(&self) -> bool {
        matches!(self.dialect, Dialect::Cuda | Dialect::OpenClPtx)
    }
}

/// Why a kernel cannot run on a device.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The kernel uses this, and the device lacks it.
    #[error("the device lacks {0}")]
    Lacks(String),
    /// The kernel breaks a rule, which the text explains.
    #[error("{0}")]
    Refused(String),
}

/// A kernel that has been optimised and spread over groups, with its faults made explicit.
///
/// Its parameters are the kernel's buffers in order, the queue's status buffer, and one block of
/// bytes: a header that [`write_header`](Self::write_header) fills, then the kernel's arguments.
/// In OpenCL C each buffer is a memory object followed by a `ulong` offset in bytes; that
/// goes for the status buffer too, and for the block when it is passed as a buffer.
///
/// A launch is one-dimensional: [`groups`](Self::groups) groups of [`lanes`](Self::lanes) lanes.
///
/// # Compiler options
///
/// | Dialect | Exact | With [`Kernel::fast_math`] |
/// | --- | --- | --- |
/// | CUDA | `--fmad=false` | `--use_fast_math` |
/// | OpenCL | `-cl-fp32-correctly-rounded-divide-sqrt`, if the device has it | `-cl-unsafe-math-optimizations` |
///
/// Never pass an option that assumes there is no NaN: a check could be lost with it.
#[derive(Clone, Debug)]
pub struct Program {
    /// The kernel that is printed or interpreted. Its name is the entry point's.
    pub kernel: Kernel,
    /// The lanes in a group.
    pub lanes: u32,
    /// The dynamic shared memory that a CUDA launch must ask for.
    pub dynamic_shared_bytes: u32,
    /// Whether the block of bytes is too large for a parameter, and is passed as one more buffer.
    pub arguments_in_buffer: bool,
    /// Whether an item can fault.
    pub can_fault: bool,
    /// Whether an item can print.
    pub can_print: bool,
    /// The 64-bit words of the status buffer that a launch's record takes.
    pub record_words: u32,
    /// Set this to print CUDA C for compute capability 9 that may start before the kernel ahead of
    /// it has ended, and waits for that itself.
    pub starts_early: bool,
    pub(crate) dialect: Dialect,
    pub(crate) subgroup: u32,
    /// The function that records a fault.
    pub(crate) recorder: Option<Function>,
    /// The constant tables that WGSL reads from a buffer.
    pub(crate) tables: Vec<u8>,
    pub(crate) offsets_at: usize,
    pub(crate) status: MemoryId,
    spread: passes::Spread,
    header_bytes: usize,
    block_bytes: usize,
    /// The constant tables that end the header, being too large for the source.
    header_tables: Vec<u8>,
    precondition: Option<Precondition>,
    code: Option<Code>,
}

/// Where a header's fields are, in bytes.
pub(crate) mod header {
    /// The launch's items or groups (`U64`).
    pub const COUNT: usize = 0;
    /// The index of the first group of this part of the launch (`U64`).
    pub const FIRST_GROUP: usize = 8;
    /// The word where the launch's record starts (`U32`).
    pub const RECORD: usize = 16;
    /// Whether the launch meets the swift body's precondition (`U32`).
    pub const SWIFT: usize = 20;
    /// The items that each group takes (`U32`).
    pub const PER_GROUP: usize = 24;
    /// For each buffer, a word where an earlier launch's record starts, or 0 (`U32`). The zeros
    /// come last.
    pub const AFTER: usize = 28;
}

impl Program {
    /// Optimises a kernel and makes it ready for a device.
    ///
    /// # Errors
    ///
    /// If the kernel needs what the device lacks, or its lanes could miss each other at a barrier.
    pub fn new(mut kernel: Kernel, target: &Target) -> Result<Self, Error> {
        let twins = passes::improve(&mut kernel, target)?;
        Self::from_improved(kernel, twins, target)
    }

    pub(crate) fn from_improved(
        mut kernel: Kernel,
        mut twins: passes::Twins,
        target: &Target,
    ) -> Result<Self, Error> {
        let precondition = twins.precondition.take();
        let finished = passes::finish(&mut kernel, twins, target)?;
        let (launch, spread, reports) = (finished.launch, finished.spread, finished.reports);
        kernel.name = emit::entry_name(&kernel.name);
        let subgroup = target.subgroup_lanes(spread.lanes);
        let shared_bytes = passes::shared_layout(&kernel).1 as u32;
        let dynamic = target.dialect == Dialect::Cuda && shared_bytes > STATIC_SHARED_BYTES;
        let interpreted = target.dialect == Dialect::Interpreter;
        Ok(Self {
            code: interpreted.then(|| Code::new(&kernel, subgroup)),
            kernel,
            lanes: spread.lanes,
            dynamic_shared_bytes: if dynamic { shared_bytes } else { 0 },
            arguments_in_buffer: launch.needs_buffer(target)?,
            can_fault: reports.recorder.is_some(),
            can_print: reports.can_print,
            record_words: reports.record_words,
            spread,
            header_bytes: launch.header_bytes as usize,
            block_bytes: launch.block_bytes as usize,
            header_tables: launch.tables,
            tables: launch.bound_tables,
            offsets_at: launch.offsets_at,
            status: launch.status,
            precondition,
            starts_early: false,
            dialect: target.dialect,
            subgroup,
            recorder: reports.recorder,
        })
    }

    /// The source in the target's dialect; for the interpreter, the IR as text.
    pub fn source(&self) -> String {
        match self.dialect {
            Dialect::Interpreter => self.kernel.to_string(),
            Dialect::Wgsl(_) => self.wgsl(&wgsl::Layout::separate(self)),
            _ => emit::source(self),
        }
    }

    /// The groups to launch for `count` items, or for `count` groups if the kernel was of groups.
    pub fn groups(&self, count: u64) -> u64 {
        count.div_ceil(self.spread.per_group(count).into())
    }

    /// The size of the block's header, a multiple of 16. The kernel's arguments follow it.
    pub fn header_bytes(&self) -> usize {
        self.header_bytes
    }

    /// The size of the whole block, a multiple of 16.
    pub fn block_bytes(&self) -> usize {
        self.block_bytes
    }

    /// Fills the header at the start of `block`, which must already hold the kernel's arguments.
    ///
    /// `count` is that of the whole launch. A launch that is too large for a driver goes in parts,
    /// each with its `first_group`. `record` is the word of the status buffer where this launch's
    /// [`record_words`](Self::record_words) clean words start. `after` holds the same for the
    /// pending launches that it depends on, at most one for each buffer: if one of them failed,
    /// this launch is skipped.
    pub fn write_header(
        &self,
        block: &mut [u8],
        count: u64,
        first_group: u64,
        record: u32,
        after: &[u32],
    ) {
        let arguments = &block[self.header_bytes..];
        let swift = (self.precondition.as_ref()).is_some_and(|test| test.holds(count, arguments));
        let (block, rest) = block.split_at_mut(self.header_bytes - self.header_tables.len());
        rest[..self.header_tables.len()].copy_from_slice(&self.header_tables);
        block[header::COUNT..][..8].copy_from_slice(&count.to_le_bytes());
        block[header::FIRST_GROUP..][..8].copy_from_slice(&first_group.to_le_bytes());
        block[header::RECORD..][..4].copy_from_slice(&record.to_le_bytes());
        block[header::SWIFT..][..4].copy_from_slice(&u32::from(swift).to_le_bytes());
        let per_group = self.spread.per_group(count);
        block[header::PER_GROUP..][..4].copy_from_slice(&per_group.to_le_bytes());
        block[header::AFTER..].fill(0);
        if let Dialect::Wgsl(_) = self.dialect {
            let hidden = wgsl::HIDDEN.map(f32::to_le_bytes);
            block[self.hidden_at()..self.groups_at()].copy_from_slice(hidden.as_flattened());
        }
        for (slot, record) in after.iter().filter(|&&record| record != 0).enumerate() {
            block[header::AFTER + 4 * slot..][..4].copy_from_slice(&record.to_le_bytes());
        }
    }

    /// Runs some of a launch's groups on this thread, counted from the header's first group.
    /// Other threads may run the others meanwhile.
    ///
    /// # Safety
    ///
    /// `buffers` must be the kernel's buffers, each aligned as it declares and valid for all that
    /// the kernel does to it, and `status` a status buffer that holds the header's records.
    ///
    /// # Panics
    ///
    /// If the program was not made for [`Dialect::Interpreter`].
    pub unsafe fn interpret(
        &self,
        groups: Range<u64>,
        buffers: &[*mut u8],
        status: *mut u64,
        block: &[u8],
    ) {
        let code = self.code.as_ref().expect("the program is for a driver");
        let buffers = buffers.iter().copied().chain([status.cast()]);
        // SAFETY: the caller vouches for the buffers, and the passes bound the status buffer last.
        unsafe { code.run(&self.kernel, self.lanes, groups, buffers, block) }
    }
}

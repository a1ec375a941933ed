//! A kernel made ready for one kind of device, and what its launches must pass.

use crate::{Kernel, Site};

/// The language that a program is printed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// CUDA C, for NVRTC.
    Cuda,
    /// OpenCL C 1.2.
    OpenCl,
    /// OpenCL C 1.2 with inline PTX, for NVIDIA's OpenCL.
    OpenClPtx,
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
/// In OpenCL C each buffer is a memory object followed by a `ulong` offset in bytes.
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
}

/// What a failed launch left in its record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record {
    /// It did nothing, because a launch that it depends on had failed.
    Skipped,
    /// This item was the lowest to fault.
    Fault {
        /// The item's index.
        item: u64,
        /// Where it faulted.
        site: Site,
        /// The bits of the site's operands.
        operands: Vec<u128>,
    },
}

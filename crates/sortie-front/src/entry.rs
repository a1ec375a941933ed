//! What the lowering is asked for, and what it gives.

use std::sync::Arc;

use sortie_ir::{Kernel, Shape};

use crate::{Adt, Callee, Constant, Layout, Location, Messages, Recipe};

/// A kernel to lower: a function, and what to call it with. Its result is dropped.
pub struct Entry {
    /// The kernel's name.
    pub name: String,
    /// How it is spread over a launch.
    pub shape: Shape,
    /// The lanes in a subgroup.
    pub subgroup: u32,
    /// Whether the launch and every buffer have fewer than 2^31 items.
    pub narrow: bool,
    /// Whether float operations may be fused, reordered and approximated.
    pub fast_math: bool,
    /// Whether a panic is a fault. If not, it is assumed never to happen.
    pub checked: bool,
    /// The function.
    pub callee: Callee,
    /// One for each of its parameters.
    pub arguments: Vec<Argument>,
    /// The size of the launch's plain arguments.
    pub bytes: u32,
}

/// Where a value that a kernel starts with comes from.
#[derive(Clone, Debug)]
pub enum Argument {
    /// A value in the launch's plain arguments, at an offset that is aligned for it.
    Value(Layout, usize),
    /// A `usize` there, at this offset, that is below 2^31 if the kernel is narrow.
    Count(usize),
    /// A reference to a slice that is the launch's next buffer.
    Buffer {
        /// The layout of an element.
        element: Layout,
        /// The size of an element.
        stride: usize,
        /// The offset of its length, as for [`Count`](Self::Count).
        len: usize,
        /// Whether the kernel may write to it.
        writable: bool,
        /// A power of two that divides its address.
        align: u32,
    },
    /// A constant.
    Constant(Constant),
    /// A function.
    Function(Callee),
    /// A function that was put together at run time, and its captures.
    Recipe(Arc<Recipe>, Vec<Argument>),
    /// A struct's fields in the order of their declaration, or a tuple's.
    Struct(Option<&'static Adt>, Vec<Argument>),
    /// A reference.
    Ref(Box<Argument>),
}

/// A kernel as IR.
pub struct Lowered {
    /// The kernel, not yet optimised.
    pub kernel: Kernel,
    /// What its faults and prints say.
    pub messages: Messages,
    /// Set if an item can reach `host(..)`. The kernel then takes one more buffer: its bitmap.
    pub slow_path: Option<SlowPath>,
}

/// How a kernel uses `host(..)`.
#[derive(Clone, Copy, Debug)]
pub struct SlowPath {
    /// The first use.
    pub location: Location,
    /// Whether an item may have written to a buffer by the time that it is given up.
    pub after_write: bool,
}

/// Why a kernel cannot be lowered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{why}, at {location}")]
pub struct Refusal {
    /// What is wrong, and what to do.
    pub why: String,
    /// The nearest place in the user's code.
    pub location: Location,
}

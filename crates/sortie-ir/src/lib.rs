//! Sortie's kernel IR, with its builder, optimiser, emitters and interpreter. It touches no driver.

mod builder;
mod display;
mod emit;
mod eval;
mod footprint;
mod interpret;
#[cfg(feature = "jit")]
mod jit;
mod kernel;
mod op;
mod optimise;
mod passes;
mod program;
mod scalar;
pub mod status;
#[cfg(test)]
mod trials;
mod validate;
mod visit;
pub mod wgsl;
mod wide;

pub use builder::Builder;
#[cfg(feature = "jit")]
pub use jit::Machine;
pub use kernel::{
    Body, Function, Kernel, Label, Memory, MemoryId, Shape, Site, Stmt, Value, Variable,
};
pub use op::{Atomic, Binary, Builtin, Math, Op, Unary};
pub use optimise::{narrow, optimise};
pub use program::{Dialect, Error, Program, Target};
pub use scalar::{Scalar, Type};
pub use status::Record;
pub use wide::split_wide;

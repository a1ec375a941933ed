//! Sortie's front end: what the macros' output needs, std's shadows, and the lowering to IR.

mod atomic;
mod catch;
mod data;
mod entry;
mod facts;
pub mod intrinsic;
mod lower;
mod message;
mod recipe;

pub use atomic::{AtomicF32, AtomicF64};
pub use catch::{Caught, catch};
pub use data::{Adt, Data, Field, Layout, Variant};
pub use entry::{Argument, Entry, Lowered, Refusal, SlowPath};
pub use facts::{AsConstant, Callee, Constant, Fact, Tree};
pub use lower::lower;
pub use message::{Location, Messages, Operand};
pub use recipe::{Recipe, Step, Steps};

//! Sortie's front end: what the macros' output needs, std's shadows, and the lowering to IR.

// The macros' output names `::sortie::__private`.
extern crate self as sortie;

mod atomic;
mod catch;
mod data;
mod entry;
mod facts;
pub mod intrinsic;
mod library;
mod lower;
mod message;
mod recipe;
#[doc(hidden)]
#[allow(missing_docs)]
pub mod shadow;

pub use atomic::{AtomicF32, AtomicF64};
pub use catch::{Caught, catch};
pub use data::{Adt, Data, Field, Layout, Variant};
pub use entry::{Argument, Entry, Lowered, Refusal, SlowPath};
pub use facts::{AsConstant, Callee, Constant, Fact, Tree};
pub use lower::lower;
pub use message::{Location, Messages, Operand};
pub use recipe::{Recipe, Step, Steps};
pub use shadow::PrintBudget;
pub use sortie_macros::{device, kernel};

#[doc(hidden)]
pub use shadow as __private;

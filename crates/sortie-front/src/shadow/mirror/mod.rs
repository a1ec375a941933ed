//! Mirrors of std's traits: those cannot gain shadows, so each has a twin here that holds them.
//!
//! Where `BUILTIN` is true, the operator is the language's own and its shadow is not called.

mod compare;
mod convert;
mod index;
mod iteration;
mod operators;

pub use compare::{Ord, PartialEq, PartialOrd};
pub use convert::{AsMut, AsRef, Clone, Default, From, Into, TryFrom, TryInto};
pub use index::{Index, IndexMut};
pub use iteration::*;
pub use operators::*;

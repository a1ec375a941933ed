//! What the macros' output is made of, and how to write std's shadows with them.
//!
//! Beside a function goes its *shadow*, which has the same parameters and returns a [`Call`]. The
//! shadow holds the syntax tree, and a copy of the body that is type-checked but never run. Each
//! *slot* in that copy carries one type out of it, and becomes a [`Fact`](crate::Fact).
//!
//! `#[device(std)]` emits shadows alone. Nothing in them is borrow-checked, and they may call
//! `intrinsic::name(..)`, which needs no `use`.
//!
//! ```text
//! // Methods of any type. They land in a public trait with a name of its own, which must reach
//! // `library::shadows` by `pub use module::*`. Use the real method's type and receiver.
//! #[device(std)]
//! impl<I: Iterator> I {
//!     fn map<B, F: FnMut(I::Item) -> B>(self, f: F) -> Map<I, F> { intrinsic::same((self, f)) }
//! }
//!
//! // One of std's traits: this implements its mirror, and leaves associated types out.
//! #[device(std)]
//! impl<B, I: Iterator, F: FnMut(I::Item) -> B> Iterator for Map<I, F> {
//!     fn next(&mut self) -> Option<B> {
//!         let (inner, f): &mut (I, F) = intrinsic::same(self);
//!         Some(f(inner.next()?))
//!     }
//! }
//!
//! // A free function. `library::free::mem::swap` must name it, and its module must be `mem`.
//! #[device(std)]
//! pub fn swap<T>(a: &mut T, b: &mut T) { .. }
//!
//! // One of std's types, whose fields are public: only its names and constants are emitted.
//! #[device(std)]
//! struct Range<T> { start: T, end: T }
//! ```
//!
//! A bound on one of std's traits, known by its name, gains that trait's [`mirror`]. To keep a
//! bound as it is, import the trait under another name. A helper with no twin in std is a plain
//! `#[device(std)]` method, function, or trait and its impls.

mod call;
mod forbidden;
mod form;
pub mod hiding;
pub mod mirror;
pub mod operator;
mod print;
mod question;
mod slot;
mod std_types;

pub use call::{Associated, Body, Call, Called, Free, Never, Opaque, Same, Shadows, Unmarked};
pub use call::{Own, callee_of, conjure, never};
pub use forbidden::{DeviceTypesCannotImplementDeref, DeviceTypesCannotImplementDrop};
pub use form::{Compound, Form, Named, Part};
pub use operator::{Indexed, Indexing, Operation, ReadOnly, Writable};
pub use print::{PrintBudget, may_print};
pub use question::{FromResidual, Question};
pub use slot::{Built, Choice, Group, Known, Skip, Slot, Source, Wording, tree};

pub use crate::{Adt, AsConstant, Constant, Data, Fact, Layout, Variant, bounded, intrinsic};

pub use crate::library::free;
pub use sortie_macros::unhidden;

/// The traits that hold shadows of methods. Every shadow imports them.
pub mod shadows {
    pub use super::forbidden::{
        HeapShadows as _, PointerShadows as _, SliceShadows as _, TextShadows as _,
    };
    pub use super::mirror::{
        Add as _, AddAssign as _, AsMut as _, AsRef as _, BitAnd as _, BitAndAssign as _,
        BitOr as _, BitOrAssign as _, BitXor as _, BitXorAssign as _, Clone as _, Default as _,
        Div as _, DivAssign as _, DoubleEndedIterator as _, ExactSizeIterator as _, Extend as _,
        From as _, FromIterator as _, Index as _, IndexMut as _, Into as _, IntoIterator as _,
        Iterator as _, Mul as _, MulAssign as _, Neg as _, Not as _, Ord as _, PartialEq as _,
        PartialOrd as _, Product as _, Rem as _, RemAssign as _, Shl as _, ShlAssign as _,
        Shr as _, ShrAssign as _, Sub as _, SubAssign as _, Sum as _, TryFrom as _, TryInto as _,
    };
    pub use crate::library::shadows::*;
}

//! The shadows of std: what its functions do on a device, written over the intrinsics.
//!
//! [`shadow`](crate::shadow) says how they are written. A type of std's whose fields are private
//! is a tuple here. Every shadow imports [`shadows`] by a glob, so a helper in those modules must
//! not be `pub`: it would hide a user's item of the same name.

mod array;
mod atomic;
mod character;
mod compare;
mod convert;
mod default;
pub mod free;
mod iter;
mod number;
mod option;
mod ordering;
mod result;
mod slice;
mod text;

pub use iter::counted;

/// The traits that hold the shadows of methods.
pub mod shadows {
    pub use super::{array::*, atomic::*, character::*, option::*, ordering::*, result::*};
    pub use super::{iter::shadows::*, number::shadows::*, slice::shadows::*, text::*};
}

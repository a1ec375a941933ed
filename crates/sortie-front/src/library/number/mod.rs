//! Integers and floats.

#[macro_use]
mod operator;

mod bytes;
mod float;
mod half;
mod int;
mod kind;
mod sign;
mod word;
mod wrapping;

pub use kind::{Float, Int, Number, Signed, Unsigned};

pub mod shadows {
    pub use super::{bytes::*, float::*, half::*, int::*, sign::*};
}

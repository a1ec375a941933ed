//! Iterators, and the ranges that are.

mod adapt;
mod attempt;
mod closure;
mod consume;
pub mod counted;
mod position;
mod range;
mod sequence;
mod source;
mod total;

pub mod shadows {
    pub use super::{adapt::*, consume::*, range::*, sequence::*};
}

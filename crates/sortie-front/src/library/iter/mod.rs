//! Iterators, and the ranges that are.

mod adapt;
mod attempt;
mod closure;
mod collect;
mod consume;
pub mod counted;
mod position;
mod range;
mod sequence;
mod source;
mod total;

pub mod shadows {
    pub use super::{adapt::*, collect::*, consume::*, range::*, sequence::*};
}

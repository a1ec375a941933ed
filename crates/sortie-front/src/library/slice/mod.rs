//! Slices.

mod change;
mod get;
mod index;
mod iter;
mod runs;
mod search;
mod sort;
mod split;

pub mod shadows {
    pub use super::{change::*, get::*, iter::*, runs::*, search::*, sort::*, split::*};
}

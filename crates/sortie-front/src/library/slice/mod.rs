//! Slices.

mod change;
mod index;
mod iter;
mod search;
mod sort;
mod split;

pub mod shadows {
    pub use super::{change::*, index::*, iter::*, search::*, sort::*, split::*};
}

//! Slices.

mod change;
mod index;
mod iter;
mod runs;
mod search;
mod sort;
mod split;

pub mod shadows {
    pub use super::{change::*, index::*, iter::*, runs::*, search::*, sort::*, split::*};
}

//! A matrix in compressed rows times a vector.

use sortie::prelude::*;

#[device]
#[derive(Clone, Copy)]
pub struct Entry {
    pub column: u32,
    pub value: f32,
}

/// One element of the product. A row's entries run from its offset to the next row's.
#[device]
pub fn row_times(offsets: &[u32], entries: &[Entry], x: &[f32], row: usize) -> f32 {
    entries[offsets[row] as usize..offsets[row + 1] as usize]
        .iter()
        .map(|entry| entry.value * x[entry.column as usize])
        .sum()
}

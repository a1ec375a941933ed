//! Some rows of some columns on the host.

use super::pack::packed_size;
use super::piece::{Piece, Summary};

pub(crate) struct Batch {
    pub len: usize,
    /// The pieces of each column.
    pub columns: Vec<Vec<Piece>>,
    /// For each column, its summary and the strings in all its pieces.
    totals: Vec<(Summary, usize)>,
    text: usize,
}

impl Batch {
    pub fn new(columns: usize) -> Self {
        Self {
            len: 0,
            columns: (0..columns).map(|_| Vec::new()).collect(),
            totals: vec![(Summary::EMPTY, 0); columns],
            text: 0,
        }
    }

    pub fn push(&mut self, len: usize, pieces: impl IntoIterator<Item = Piece>) {
        self.len += len;
        for ((column, total), piece) in self.columns.iter_mut().zip(&mut self.totals).zip(pieces) {
            *total = (total.0.then(piece.summary), total.1 + piece.strings.len());
            self.text += piece.strings.size();
            column.push(piece);
        }
    }

    /// The bytes of its strings.
    pub fn text(&self) -> usize {
        self.text
    }

    /// The most bytes that it takes once it is packed. Text is held twice until then.
    pub fn size(&self) -> usize {
        let packed = self
            .totals
            .iter()
            .map(|total| packed_size(&total.0, total.1));
        packed.sum::<usize>() + 2 * self.text
    }
}

//! `ORDER BY`, with or without a `LIMIT`.

use super::Run;
use super::ordinal::{Ordinal, pack};
use crate::Result;
use crate::kernel::{self, Node, Op, Rows, Substitution};

/// A limit is used to drop rows before sorting if there are this many for each that is wanted.
const ROWS_FOR_EACH: usize = 256;
const FEW_ROWS: usize = 1 << 12;

impl Run<'_> {
    /// Some rows in the order of a key, and where each was. Only the first `most` need be right.
    pub(super) fn sort(
        &mut self,
        rows: &Rows,
        key: &[Ordinal],
        most: Option<usize>,
    ) -> Result<(Rows, Node)> {
        let (words, mut rows) = (pack(key), rows.clone());
        if let (Some(most @ 1..), Some(leading)) = (most, words.first())
            && rows.len > FEW_ROWS.max(most.saturating_mul(ROWS_FOR_EACH))
            && let Some(bound) = self.bound(&rows, leading, most)?
        {
            rows.retain(
                Node::integer(bound as i64)
                    .test(Op::Below, &leading.node)
                    .not(),
                0.01,
            );
        }
        let (rows, row) = self.select(&rows)?;
        if words.is_empty() || rows.len < 2 {
            return Ok((rows, row));
        }
        let mut to = Substitution::new(&row);
        let words = Vec::from_iter(words.iter().map(|word| to.apply(&word.node)));
        let order = kernel::argsort(&self.device, rows.len, &words)?;
        let sorted = Node::read_index(&order, &Node::row(), rows.len).unique();
        Ok((rows, Substitution::new(&sorted).apply(&row)))
    }

    /// A number that `count` of the rows are sure not to exceed, found in a sample of them.
    fn bound(&mut self, rows: &Rows, word: &Ordinal, count: usize) -> Result<Option<u64>> {
        // The sample and the rows that pass its bound are then about equally many.
        let step = (rows.len / count).isqrt() | 1;
        let mut to = Substitution::new(&Node::row().times(&Node::count(step)));
        let (sample, word) = (
            rows.through(rows.len / step, &mut to),
            word.through(&mut to),
        );
        let (sample, row) = self.select(&sample)?;
        let word = Substitution::new(&row).apply(&word.node);
        let mut numbers = kernel::tabulate(&self.device, sample.len, &[word])?.to_vec()?;
        Ok((numbers.len() >= count).then(|| *numbers.select_nth_unstable(count - 1).1))
    }
}

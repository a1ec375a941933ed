//! Rows with their columns, and the ways in which rows are told apart.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Run;
use super::ordinal::{Ordinal, Sameness, pack};
use super::term::Term;
use crate::Result;
use crate::error::decline;
use crate::kernel::{self, Accumulator, Array, Node, Rows, Substitution, Table};
use crate::plan::ColumnId;

use crate::value::Collation;

/// Up to this many slots, a key is its own slot however few rows there are.
const FEW_SLOTS: u64 = 1 << 14;
pub(super) const MOST_SLOTS: u64 = 1 << 30;

/// Whether rows are in the order in which SQLite would meet them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sequence {
    Unknown,
    /// They are, if SQLite reads its tables from start to end.
    Stored,
    /// They are, if SQLite sorts its groups.
    Grouped,
    Sorted,
}

#[derive(Clone)]
pub(super) struct Frame {
    pub rows: Rows,
    pub columns: FxHashMap<ColumnId, Term>,
    pub sequence: Sequence,
}

impl Frame {
    pub fn of(rows: Rows) -> Self {
        Self {
            rows,
            columns: FxHashMap::default(),
            sequence: Sequence::Sorted,
        }
    }

    pub fn column(&self, column: &ColumnId) -> Result<Term> {
        let found = self.columns.get(column).cloned();
        found.map_or_else(|| decline("a column is used where it is not in reach"), Ok)
    }

    /// Its columns at a row that a formula gives.
    pub fn columns_at(&self, row: &Node) -> impl Iterator<Item = (ColumnId, Term)> {
        let mut to = Substitution::new(row);
        self.columns
            .iter()
            .map(move |(id, term)| (*id, term.through(&mut to)))
    }

    /// Other rows, each of which is the one of these that a formula gives.
    pub fn take(&self, rows: Rows, row: &Node) -> Self {
        Self {
            rows,
            columns: self.columns_at(row).collect(),
            sequence: self.sequence,
        }
    }
}

/// Numbers the keys of some rows in the order in which they first appear.
pub(super) struct Hashed {
    /// The first takes up to two words of a key, and each other one a group and the next word.
    tables: Vec<Arc<Table>>,
    pub len: usize,
    /// Each row's group, and each group's first row.
    pub group: Node,
    pub first: Node,
}

impl Hashed {
    /// The group of a key, or -1.
    pub fn find(&self, words: &[Ordinal]) -> Node {
        let (mut key, mut rest) = (Vec::new(), words.iter().map(|word| word.node.clone()));
        key.extend(rest.next());
        for table in &self.tables {
            key.extend(rest.next());
            key = vec![Node::find(table, &Vec::from_iter(&key), self.len)];
        }
        key.remove(0)
    }
}

/// One row for each distinct key.
pub(super) struct Distinct {
    pub len: usize,
    /// The row for each position, and the position for each of the rows.
    pub row: Node,
    pub position: Node,
}

impl Distinct {
    pub fn take(&self, terms: &[Term]) -> Vec<Term> {
        let mut to = Substitution::new(&self.row);
        terms.iter().map(|term| term.through(&mut to)).collect()
    }
}

/// A slot for each distinct key. Some slots may have no rows.
#[derive(Clone)]
pub(super) struct Slots {
    pub slot: Node,
    pub len: usize,
    /// Whether slots are in the order of their keys.
    pub is_sorted: bool,
}

impl Slots {
    pub fn one() -> Self {
        Self {
            slot: Node::fixed(0),
            len: 1,
            is_sorted: true,
        }
    }
}

/// Finds the first row of each slot.
pub(super) struct First(Node);

impl First {
    pub fn among(rows: &Rows) -> Self {
        Self(Node::count(rows.len))
    }

    pub fn accumulator(&self) -> Accumulator {
        Accumulator::Max(self.0.minus(&Node::row()).within((0, self.0.range.1)))
    }

    /// From that accumulator's result: whether a slot has rows, and the first.
    pub fn found(&self, result: &Node) -> (Node, Node) {
        let any = result.is_zero().not();
        let row = any.mask(&self.0.minus(result));
        (any, row)
    }
}

impl Run<'_> {
    /// The same rows with no filters, and where each was.
    pub(super) fn select(&mut self, rows: &Rows) -> Result<(Rows, Node)> {
        self.session.check_interrupt()?;
        let (len, row) =
            kernel::select(&self.device, rows, &mut || self.session.check_interrupt())?;
        Ok((Rows::all(len), row))
    }

    pub(super) fn compact(&mut self, frame: &mut Frame) -> Result<()> {
        if !frame.rows.filters.is_empty() {
            let (rows, row) = self.select(&frame.rows)?;
            *frame = frame.take(rows, &row);
        }
        Ok(())
    }

    pub(super) fn accumulate(
        &mut self,
        rows: &Rows,
        slots: &Slots,
        accumulators: &[Accumulator],
    ) -> Result<Vec<Node>> {
        self.session.check_interrupt()?;
        let check = &mut || self.session.check_interrupt();
        kernel::accumulate(
            &self.device,
            rows,
            (&slots.slot, slots.len),
            accumulators,
            check,
        )
    }

    /// Whether there are any rows.
    pub(super) fn any(&mut self, rows: &Rows) -> Result<bool> {
        if rows.len == 0 || rows.filters.is_empty() {
            return Ok(rows.len > 0);
        }
        let found = self.accumulate(rows, &Slots::one(), &[Accumulator::Max(Node::fixed(1))])?;
        Ok(kernel::tabulate(&self.device, 1, &found)?.get(0)? == Some(1))
    }

    /// Hashes the keys of `len` rows. There must be a word at least.
    pub(super) fn hashed(&mut self, len: usize, words: &[Ordinal]) -> Result<Hashed> {
        self.session.check_interrupt()?;
        let (mut tables, mut rest) = (
            Vec::new(),
            words.iter().map(|word| word.node.clone()).peekable(),
        );
        let mut key = Vec::from_iter(rest.next());
        loop {
            key.extend(rest.next());
            let table = kernel::hash(&self.device, len, &key)?;
            let (groups, firsts) = (Array::listed(&table, false), Array::listed(&table, true));
            let group = Node::read_index(&groups, &Node::row(), firsts.len);
            tables.push(table);
            if rest.peek().is_none() {
                let first = Node::read_index(&firsts, &Node::row(), len).unique();
                return Ok(Hashed {
                    tables,
                    len: firsts.len,
                    group,
                    first,
                });
            }
            key = vec![group];
        }
    }

    pub(super) fn distinct(&mut self, rows: &Rows, key: &[Ordinal]) -> Result<Distinct> {
        let (words, (kept, row)) = (pack(key), self.select(rows)?);
        let mut to = Substitution::new(&row);
        if words.is_empty() || kept.len <= 1 {
            return Ok(Distinct {
                len: kept.len.min(1),
                row,
                position: Node::fixed(0),
            });
        }
        let hashed = self.hashed(
            kept.len,
            &Vec::from_iter(words.iter().map(|word| word.through(&mut to))),
        )?;
        Ok(Distinct {
            len: hashed.len,
            position: if row.is_row() {
                hashed.group.clone()
            } else {
                hashed.find(&words)
            },
            row: Substitution::new(&hashed.first).apply(&row),
        })
    }

    /// Gives each key a slot. The rows may be compacted for that, and then it also gives where
    /// each one was.
    pub(super) fn slots(&mut self, rows: &mut Rows, key: &[Ordinal]) -> Result<(Slots, Node)> {
        let (mut words, mut row) = (pack(key), Node::row());
        let direct = |words: &[Ordinal], most: u64| match words {
            [] => Some(Slots::one()),
            [word] if word.last < most.clamp(FEW_SLOTS, MOST_SLOTS) => Some(Slots {
                slot: word.node.clone(),
                len: word.last as usize + 1,
                is_sorted: true,
            }),
            _ => None,
        };
        if direct(&words, rows.estimate() as u64 / 4).is_none() {
            (*rows, row) = self.select(rows)?;
            let mut to = Substitution::new(&row);
            words = words.iter().map(|word| word.through(&mut to)).collect();
        }
        if let Some(slots) = direct(&words, 4 * rows.len as u64) {
            return Ok((slots, row));
        }
        let hashed = self.hashed(rows.len, &words)?;
        Ok((
            Slots {
                slot: hashed.group,
                len: hashed.len.max(1),
                is_sorted: false,
            },
            row,
        ))
    }

    /// Whether the first of some rows is the one that SQLite would take.
    pub(super) fn is_in_sequence(&mut self, sequence: Sequence) -> Result<bool> {
        match sequence {
            Sequence::Stored => Ok(self.session.order()?.is_stored),
            Sequence::Grouped => Ok(self.session.order()?.sorts_groups),
            _ => Ok(sequence == Sequence::Sorted),
        }
    }

    /// Declines unless some terms are the same in each row as in the one that stands for it. SQLite
    /// takes them from whichever row it meets first, and may not meet rows in this order.
    pub(super) fn check_alike(
        &mut self,
        rows: &Rows,
        terms: &[Term],
        stand_in: &Node,
        sequence: Sequence,
    ) -> Result<()> {
        if terms.is_empty() || self.is_in_sequence(sequence)? {
            return Ok(());
        }
        let (mut to, mut differences) = (Substitution::new(stand_in), Vec::new());
        for term in terms {
            let parts = self.ordinals(rows, term, Sameness::Identical)?;
            differences.extend(
                parts
                    .iter()
                    .map(|part| part.node.equals(&to.apply(&part.node)).not()),
            );
        }
        match self.any(&rows.with(Node::some(&differences)))? {
            true => decline("its answer depends on the order in which SQLite meets the rows"),
            false => Ok(()),
        }
    }
}

/// Whether values that count as equal may yet differ.
pub(super) fn is_lossy(term: &Term, collation: Collation) -> bool {
    term.may_be_integer() && term.may_be_real()
        || term.may_be_bytes() && collation != Collation::Binary
}

//! SQLite's aggregates, in terms of the device's accumulators.

use super::Run;
use super::frame::{Sequence, Slots, is_lossy};
use super::ordinal::{Ordinal, pack, reorder_real};
use super::term::Term;
use crate::Result;
use crate::error::decline;
use crate::kernel::{self, Accumulator, Node, Op, Rows, Substitution};
use crate::load::{EXACT, PieceBuilder};
use crate::plan::Fold;
use crate::value::{Class, Collation};

/// While the magnitudes of some integers add up to less, no order of them overflows.
pub(super) const SAFE_SUM: f64 = 9.2e18;
/// While no real is larger, no sum of them is infinite.
const SAFE_REAL: f64 = 1e290;
/// The bits of an integer that may not fit a real.
const LOW_BITS: i64 = 2047;

/// Makes a term, or a flag, from the results of a pass.
type Later<T> = Box<dyn FnOnce(&[Node]) -> T>;

/// The accumulators of one pass over some rows.
pub(super) struct Pass {
    pub rows: Rows,
    pub slots: Slots,
    /// Whether slots without rows are dropped.
    pub drops_empty: bool,
    accumulators: Vec<Accumulator>,
    /// Each holds for a slot whose sum may depend on the order of its rows.
    doubts: Vec<Later<Node>>,
}

impl Pass {
    pub fn new(rows: Rows, slots: Slots, drops_empty: bool) -> Self {
        Self {
            rows,
            slots,
            drops_empty,
            accumulators: Vec::new(),
            doubts: Vec::new(),
        }
    }

    pub fn add(&mut self, accumulator: Accumulator) -> usize {
        self.accumulators.push(accumulator);
        self.accumulators.len() - 1
    }

    fn count(&mut self, holds: &Node) -> usize {
        self.add(Accumulator::Add(holds.to_number()))
    }

    /// Whether a flag holds in any row of a slot.
    fn any(&mut self, holds: &Node) -> Later<Node> {
        if holds.is_never()
            || holds.is_always()
                && (self.drops_empty
                    || self.slots.len == 1 && self.rows.filters.is_empty() && self.rows.len > 0)
        {
            let holds = holds.clone();
            return Box::new(|_| holds);
        }
        let count = self.count(holds);
        Box::new(move |results| results[count].is_zero().not())
    }

    fn doubt_from(&mut self, accumulator: Accumulator, least: f64) {
        let (is_bits, index) = (
            matches!(accumulator, Accumulator::Max(_)),
            self.add(accumulator),
        );
        self.doubts.push(Box::new(move |results| {
            let size = if is_bits {
                results[index].real_from_bits()
            } else {
                results[index].clone()
            };
            size.less(&Node::real(least)).not()
        }));
    }

    /// The sum of a number as a real.
    fn total(&mut self, term: &Term) -> Later<Node> {
        let (real, len) = (term.as_real(), self.rows.len as f64);
        let whole = if term.may_be_real() {
            real.whole()
        } else {
            Some(&term.integer)
        };
        let limit = if term.may_be_real() {
            EXACT as f64
        } else {
            SAFE_SUM
        };
        if let Some(whole) = whole.filter(|whole| whole.reach() as f64 * len < limit) {
            let sum = self.add(Accumulator::Add(term.known.mask(whole)));
            return Box::new(move |results| results[sum].to_real());
        }
        if real.magnitude >= SAFE_REAL {
            let magnitude = real.to_bits().with(Op::BitAnd, &Node::fixed(i64::MAX));
            self.doubt_from(Accumulator::Max(term.known.mask(&magnitude)), SAFE_REAL);
        }
        if !term.may_be_integer() || term.integer.is_exact() {
            let sum = self.add(Accumulator::Sum(term.known.mask(&real)));
            return Box::new(move |results| results[sum].clone());
        }
        let low = term.integer.with(Op::BitAnd, &Node::fixed(LOW_BITS));
        let high = term.by_number(|integer| integer.minus(&low).to_real(), Node::clone);
        let high = self.add(Accumulator::Sum(term.known.mask(&high)));
        let low = self.add(Accumulator::Add(term.is_integer.mask(&low)));
        Box::new(move |results| results[high].plus(&results[low].to_real()))
    }

    fn sum(&mut self, term: &Term) -> Later<Term> {
        let (known, integer) = (self.any(&term.known), term.is_integer.mask(&term.integer));
        if integer.reach() as f64 * self.rows.len as f64 >= SAFE_SUM {
            self.doubt_from(Accumulator::Sum(integer.to_real().abs()), SAFE_SUM);
        }
        let exact = term
            .may_be_integer()
            .then(|| self.add(Accumulator::Add(integer)));
        let total = term.may_be_real().then(|| self.total(term));
        let has_reals =
            (term.may_be_integer() && term.may_be_real()).then(|| self.any(&term.is_real));
        Box::new(move |results| {
            let known = known(results);
            let exact = exact.map_or_else(Term::null, |exact| {
                Term::integer(&known, results[exact].clone())
            });
            let Some(total) = total.map(|total| Term::real(&known, total(results))) else {
                return exact;
            };
            let mixed =
                has_reals.map(|has_reals| Term::choose(&has_reals(results), &total, &exact));
            mixed.unwrap_or(total)
        })
    }

    /// The least or greatest value, if an accumulator's number is enough to tell it.
    fn extreme(
        &mut self,
        term: &Term,
        greatest: bool,
        collation: Collation,
    ) -> Option<Later<Term>> {
        let (class, dictionary) = (term.class()?, term.dictionary.clone());
        let whole = match class {
            Class::Null => return Some(Box::new(|_| Term::null())),
            Class::Integer => Some(&term.integer),
            Class::Real => term.real.whole(),
            Class::Bytes if dictionary.as_ref()?.sorted && collation == Collation::Binary => {
                Some(&term.code)
            }
            Class::Bytes => return None,
        };
        let (range, magnitude) = (whole.map(|whole| whole.range), term.real.magnitude);
        // Counting from the far end of the range makes either extreme a maximum.
        let end = Node::integer(range.map_or(if greatest { 0 } else { -1 }, |range| {
            if greatest { range.0 } else { range.1 }
        }));
        let number = whole
            .cloned()
            .unwrap_or_else(|| reorder_real(&term.real.to_bits(), false));
        let distance = if greatest {
            number.minus(&end)
        } else {
            end.minus(&number)
        };
        let distance = Ordinal::new(
            distance,
            range.map_or(u64::MAX, |range| range.1.abs_diff(range.0)),
        );
        let (known, best) = (
            self.any(&term.known),
            self.add(Accumulator::Max(term.known.mask(&distance.node))),
        );
        Some(Box::new(move |results| {
            let (known, number) = (
                known(results),
                if greatest {
                    end.plus(&results[best])
                } else {
                    end.minus(&results[best])
                },
            );
            match (class, range) {
                (Class::Integer, Some(range)) => Term::integer(&known, number.within(range)),
                (Class::Real, Some(range)) => Term::real(&known, number.within(range).to_real()),
                (_, Some(range)) => Term::bytes(&known, number.within(range), dictionary),
                (_, None) => Term::real(
                    &known,
                    reorder_real(&number, true)
                        .real_from_bits()
                        .bounded(magnitude),
                ),
            }
        }))
    }
}

/// What an aggregate is given. Rows that it skips have NULL.
pub(super) struct Input {
    pub term: Term,
    pub collation: Collation,
    pub weight: Option<Term>,
    pub separator: Option<Term>,
}

impl Run<'_> {
    /// Runs a pass, and gives the results of its accumulators.
    pub(super) fn run_pass(&mut self, pass: Pass) -> Result<Vec<Node>> {
        if pass.accumulators.is_empty() {
            return Ok(Vec::new());
        }
        let results = self.accumulate(&pass.rows, &pass.slots, &pass.accumulators)?;
        let doubts = Vec::from_iter(pass.doubts.into_iter().map(|doubt| doubt(&results)));
        match self.any(&Rows::all(pass.slots.len).with(Node::some(&doubts)))? {
            true => decline("a sum may overflow, depending on the order of its rows"),
            false => Ok(results),
        }
    }

    /// Adds an aggregate to a pass, or works it out now if it needs passes of its own.
    pub(super) fn fold(
        &mut self,
        pass: &mut Pass,
        function: &Fold,
        input: Input,
        sequence: Sequence,
    ) -> Result<Later<Term>> {
        let mut term = input.term.clone();
        if matches!(function, Fold::Sum | Fold::Total | Fold::Average) {
            term = self.convert_bytes(&pass.rows, &term, "sum(?1)")?;
        }
        let weight = input
            .weight
            .as_ref()
            .map_or_else(|| Node::fixed(1), Term::as_integer);
        let count = Accumulator::Add(if input.weight.is_some() {
            term.known.mask(&weight)
        } else {
            term.known.to_number()
        });
        let done: Term = match function {
            Fold::Count => {
                let count = pass.add(count);
                return Ok(Box::new(move |results| {
                    Term::number(results[count].clone())
                }));
            }
            Fold::Sum => {
                self.summed +=
                    term.is_integer.mask(&term.integer).reach() as f64 * pass.rows.len as f64;
                return Ok(pass.sum(&term));
            }
            Fold::Total => {
                let total = pass.total(&term);
                return Ok(Box::new(|results| {
                    Term::real(&Node::flag(true), total(results))
                }));
            }
            Fold::Average => {
                let (total, count) = (pass.total(&term), pass.add(count));
                return Ok(Box::new(move |results| {
                    let count = &results[count];
                    Term::real(
                        &count.is_zero().not(),
                        total(results).with(Op::Divide, &count.to_real()),
                    )
                }));
            }
            Fold::Min | Fold::Max => {
                let greatest = *function == Fold::Max;
                if let Some(later) = pass.extreme(&term, greatest, input.collation) {
                    return Ok(later);
                }
                let (tied, any, row) = self.extreme_row(pass, &input, greatest)?;
                let lossy = Vec::from_iter(is_lossy(&term, input.collation).then(|| term.clone()));
                self.check_alike(
                    &tied,
                    &lossy,
                    &Substitution::new(&pass.slots.slot).apply(&row),
                    sequence,
                )?;
                term.at(&row).only_if(&any)
            }
            Fold::Concat(_) if !self.is_in_sequence(sequence)? => {
                return decline("the order of group_concat() depends on SQLite's plan");
            }
            Fold::Concat(_) => self.concatenate(pass, &input)?,
        };
        Ok(Box::new(|_| done))
    }

    /// The rows that have their slot's least or greatest value, and for each slot whether it has
    /// any and the one that SQLite takes: the first, or the last if all are NULL.
    pub(super) fn extreme_row(
        &mut self,
        pass: &Pass,
        input: &Input,
        greatest: bool,
    ) -> Result<(Rows, Node, Node)> {
        let (mut rows, slots) = (pass.rows.clone(), &pass.slots);
        for word in
            pack(&self.sort_ordinals(&rows, (&input.term, input.collation), !greatest, false)?)
        {
            let best = self.accumulate(&rows, slots, &[Accumulator::Max(word.node.clone())])?;
            rows.retain(
                Substitution::new(&slots.slot)
                    .apply(&best[0])
                    .equals(&word.node),
                0.5,
            );
        }
        let (twice, row) = (Node::count(2 * rows.len), Node::row());
        let mark = input
            .term
            .known
            .choose(&twice.minus(&row), &row.offset(1))
            .within((0, 2 * rows.len as i64));
        let mark = self
            .accumulate(&rows, slots, &[Accumulator::Max(mark)])?
            .remove(0);
        let (any, is_known) = (mark.is_zero().not(), Node::count(rows.len).less(&mark));
        let row = any.mask(&is_known.choose(&twice.minus(&mark), &mark.offset(-1)));
        Ok((rows, any, row))
    }

    /// `group_concat`: the device brings each slot's rows together, and the host joins their text.
    fn concatenate(&mut self, pass: &Pass, input: &Input) -> Result<Term> {
        let (rows, row) = self.select(&pass.rows.with(input.term.known.clone()))?;
        let slot = Substitution::new(&row).apply(&pass.slots.slot);
        let order = kernel::argsort(&self.device, rows.len, &[slot])?;
        let row = Substitution::new(&Node::read_index(&order, &Node::row(), rows.len)).apply(&row);
        let mut terms = vec![Term::number(pass.slots.slot.clone()).at(&row)];
        for term in [&input.term].into_iter().chain(&input.separator) {
            terms.push(self.call(&rows, "CAST(?1 AS TEXT)", &[term.at(&row)])?);
        }
        let (values, mut next, mut builder) =
            (self.download(rows.len, &terms)?, 0, PieceBuilder::default());
        for slot in 0..pass.slots.len {
            let (first, mut text) = (next, Vec::new());
            while next < rows.len && values.get(next, 0).as_i64() == Ok(slot as i64) {
                let bytes = |column| values.get(next, column).as_bytes().unwrap_or_default();
                text.extend_from_slice(if next > first { bytes(2) } else { &[] });
                text.extend_from_slice(bytes(1));
                next += 1;
                if text.len() > 1 << 29 {
                    return decline("group_concat() gives a very long text");
                }
            }
            // Some versions of SQLite give NULL for an empty text.
            if next > first && text.is_empty() && rusqlite::version_number() < 3_050_000 {
                return decline("group_concat() gives an empty text");
            }
            use rusqlite::types::ValueRef::{Null, Text};
            builder.push(if next > first { Text(&text) } else { Null });
        }
        Ok(Term::read(
            &self.upload(vec![builder.take()])?,
            &Node::row(),
            false,
        ))
    }
}

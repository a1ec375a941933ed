//! `GROUP BY` and `DISTINCT`.
//!
//! A group's keys and bare columns are never stored: they are read from a row that stands for it.

use std::collections::BTreeSet;

use super::Run;
use super::fold::{Input, Pass};
use super::frame::{First, Frame, Sequence, Slots, is_lossy};
use super::ordinal::{Ordinal, Sameness};
use super::subquery::{Asked, POSITION};
use super::term::Term;
use crate::Result;
use crate::kernel::{Node, Program, Rows, Substitution};
use crate::plan::{Aggregate, ColumnId, Expr, Fold, Grouping, Key, Select};
use crate::value::{Class, Collation};

/// A term, and the collation by which its values are told apart.
pub(super) type Keyed = (Term, Collation);

/// Whether a term is sure to be the same in any two rows that have equal keys.
fn follows(term: &Term, keys: &[Keyed]) -> Result<bool> {
    let mut program = Program::default();
    let steps = program.add_all(term.nodes())?;
    let mut given = Vec::new();
    for (key, collation) in keys.iter().filter(|key| !is_lossy(&key.0, key.1)) {
        if program.add_all(key.nodes())? == steps {
            return Ok(true);
        }
        // Equal strings may have different codes, unless their dictionary is sorted.
        let is_sorted = key
            .dictionary
            .as_ref()
            .is_none_or(|dictionary| dictionary.sorted);
        let value = match key.class().filter(|_| key.known.is_always()) {
            Some(Class::Integer) => &key.integer,
            Some(Class::Real) => &key.real,
            Some(Class::Bytes) if is_sorted && *collation == Collation::Binary => &key.code,
            _ => continue,
        };
        given.push(program.add(value)?);
    }
    Ok(steps.iter().all(|&step| program.follows_from(step, &given)))
}

/// The keys whose equal values may yet differ.
pub(super) fn lossy(keys: &[Keyed]) -> Vec<Term> {
    let lossy = keys.iter().filter(|key| is_lossy(&key.0, key.1));
    lossy.map(|key| key.0.clone()).collect()
}

/// The keys that do not follow from those before them. They sort as all the keys do.
pub(super) fn essential(keys: &[Keyed]) -> Result<Vec<Keyed>> {
    let mut kept = Vec::new();
    for key in keys {
        if !follows(&key.0, &kept)? {
            kept.push(key.clone());
        }
    }
    Ok(kept)
}

/// Adds the columns that an expression reads other than through one of some keys.
fn add_bare(expr: &Expr, keys: &[&Key], to: &mut BTreeSet<ColumnId>) {
    if keys.iter().any(|key| key.expr == *expr) {
        return;
    }
    if let crate::plan::Op::Subquery(_, select) = &expr.op {
        to.extend(&select.0.free);
    } else if expr.args.is_empty() {
        to.extend(&expr.uses);
    }
    expr.args.iter().for_each(|arg| add_bare(arg, keys, to));
}

/// The terms among some expressions that may differ between rows with equal keys.
fn unsettled<'e>(
    frame: &Frame,
    exprs: impl Iterator<Item = &'e Expr>,
    (keys, terms): (&[Key], &[Keyed]),
) -> Result<Vec<Term>> {
    let (mut bare, mut loose) = (BTreeSet::new(), Vec::new());
    let exact = keys
        .iter()
        .zip(terms)
        .filter(|(_, term)| !is_lossy(&term.0, term.1));
    let exact = Vec::from_iter(exact.map(|(key, _)| key));
    exprs.for_each(|expr| add_bare(expr, &exact, &mut bare));
    for term in bare.iter().filter_map(|column| frame.columns.get(column)) {
        loose.extend((!follows(term, terms)?).then(|| term.clone()));
    }
    Ok(loose)
}

impl Run<'_> {
    /// The terms of some keys, and then the position of the values that a subquery is asked about.
    fn keys(&mut self, frame: &Frame, keys: &[Key]) -> Result<Vec<Keyed>> {
        let terms = self.evaluate_all(frame, keys.iter().map(|key| &key.expr))?;
        let position = frame
            .columns
            .get(&POSITION)
            .map(|term| (term.clone(), Collation::Binary));
        Ok(terms
            .into_iter()
            .zip(keys.iter().map(|key| key.collation))
            .chain(position)
            .collect())
    }

    /// Gives each key a slot. The rows may be compacted for that, as the substitution says.
    pub(super) fn slots_for(&mut self, rows: &mut Rows, keys: &[Keyed]) -> Result<(Slots, Node)> {
        let leading = essential(keys)?;
        let needed = essential(&Vec::from_iter(leading.iter().rev().cloned()))?;
        let mut ordinals = Vec::new();
        for (term, collation) in needed.iter().rev() {
            ordinals.extend(self.ordinals(rows, term, Sameness::Equal(*collation))?);
        }
        let (mut slots, row) = self.slots(rows, &ordinals)?;
        slots.is_sorted &= needed.len() == leading.len();
        Ok((slots, row))
    }

    /// The first row with each key, in their order. The `loose` terms must be alike in all such rows
    /// unless the sequence is SQLite's.
    pub(super) fn firsts(
        &mut self,
        rows: &Rows,
        keys: &[Keyed],
        loose: &[Term],
        sequence: Sequence,
    ) -> Result<(Rows, Node)> {
        let mut rows = rows.clone();
        let (slots, original) = self.slots_for(&mut rows, keys)?;
        let first = First::among(&rows);
        let (any, row) = first.found(&self.accumulate(&rows, &slots, &[first.accumulator()])?[0]);
        let loose = Vec::from_iter(loose.iter().map(|term| term.at(&original)));
        self.check_alike(
            &rows,
            &loose,
            &Substitution::new(&slots.slot).apply(&row),
            sequence,
        )?;
        let (kept, slot) = self.sort(
            &Rows::all(slots.len).with(any),
            &[Ordinal::index(&row, rows.len)],
            None,
        )?;
        let row = Substitution::new(&slot).apply(&row);
        Ok((kept, Substitution::new(&row).apply(&original)))
    }

    pub(super) fn deduplicate(&mut self, frame: &Frame, select: &Select) -> Result<Frame> {
        let keys = self.keys(frame, &select.outputs)?;
        let mut loose = lossy(&keys);
        let order = select.order.iter().map(|order| &order.key.expr);
        loose.extend(unsettled(frame, order, (&select.outputs, &keys))?);
        let (rows, row) = self.firsts(&frame.rows, &keys, &loose, frame.sequence)?;
        Ok(frame.take(rows, &row))
    }

    fn input(&mut self, frame: &Frame, aggregate: &Aggregate) -> Result<Input> {
        let mut term = self.evaluate(frame, &aggregate.argument.expr)?;
        if let Some(filter) = &aggregate.filter {
            term = term.only_if(&self.condition(frame, filter)?);
        }
        let separator = if let Fold::Concat(separator) = &aggregate.function {
            Some(separator)
        } else {
            None
        };
        Ok(Input {
            term,
            collation: aggregate.argument.collation,
            weight: self.evaluate_all(frame, &aggregate.weight)?.pop(),
            separator: self.evaluate_all(frame, separator)?.pop(),
        })
    }

    /// An aggregate of just the first row with each value in each slot.
    fn fold_distinct(
        &mut self,
        of: &Pass,
        function: &Fold,
        mut input: Input,
        sequence: Sequence,
    ) -> Result<Term> {
        let slot = Term::number(Ordinal::index(&of.slots.slot, of.slots.len).node);
        let keys = [
            (slot, Collation::Binary),
            (input.term.clone(), input.collation),
        ];
        let matters = *function != Fold::Count && is_lossy(&input.term, input.collation);
        let loose = Vec::from_iter(matters.then(|| input.term.clone()));
        let (rows, row) = self.firsts(
            &of.rows.with(input.term.known.clone()),
            &keys,
            &loose,
            sequence,
        )?;
        input.term = input.term.at(&row);
        let slots = Slots {
            slot: Substitution::new(&row).apply(&of.slots.slot),
            ..of.slots.clone()
        };
        let mut pass = Pass::new(rows, slots, false);
        let later = self.fold(&mut pass, function, input, sequence)?;
        Ok(later(&self.run_pass(pass)?))
    }

    /// A row for each group. Also says whether they are in the order of their keys.
    pub(super) fn group(
        &mut self,
        mut frame: Frame,
        (select, grouping): (&Select, &Grouping),
        wanted: &[usize],
        asked: Option<&Asked>,
    ) -> Result<(Frame, bool)> {
        let (mut keys, is_keyed) = (
            self.keys(&frame, &grouping.keys)?,
            !grouping.keys.is_empty(),
        );
        let slots = match asked {
            Some(asked) if !is_keyed => asked.slots(&frame)?,
            _ => {
                let mut rows = frame.rows.clone();
                let (slots, row) = self.slots_for(&mut rows, &keys)?;
                let mut to = Substitution::new(&row);
                keys.iter_mut()
                    .for_each(|key| key.0 = key.0.through(&mut to));
                frame = frame.take(rows, &row);
                slots
            }
        };
        let is_outer = |column: &ColumnId| select.free.contains(column);
        let mut own = frame.clone();
        own.columns.retain(|column, _| !is_outer(column));
        let loose = unsettled(&own, select.late_exprs(wanted), (&grouping.keys, &keys))?;
        let late_uses = select.late_exprs(wanted).flat_map(|expr| &expr.uses);
        let reads_rows = is_keyed
            || late_uses
                .into_iter()
                .any(|column| own.columns.contains_key(column));

        let mut pass = Pass::new(frame.rows.clone(), slots.clone(), is_keyed);
        let first = First::among(&frame.rows);
        let marks = reads_rows.then(|| pass.add(first.accumulator()));
        let (mut later, mut extremes) = (Vec::new(), Vec::new());
        for aggregate in &grouping.aggregates {
            let (input, function) = (self.input(&frame, aggregate)?, &aggregate.function);
            let is_extreme = matches!(function, Fold::Min | Fold::Max);
            extremes.extend(is_extreme.then_some(aggregate));
            later.push(match aggregate.distinct && !is_extreme {
                true => {
                    let done = self.fold_distinct(&pass, function, input, frame.sequence)?;
                    Box::new(|_: &[Node]| done)
                }
                false => self.fold(&mut pass, function, input, frame.sequence)?,
            });
        }
        // With one `min` or `max`, SQLite takes bare columns from the row that has it.
        let chosen = match extremes[..] {
            [one] if !loose.is_empty() && one.filter.is_none() && !one.distinct => {
                let input = self.input(&frame, one)?;
                Some(self.extreme_row(&pass, &input, one.function == Fold::Max)?)
            }
            _ => None,
        };
        let sequence = if chosen.is_some() || extremes.is_empty() {
            frame.sequence
        } else {
            Sequence::Unknown
        };
        let results = self.run_pass(pass)?;
        let (any, row) = marks.map_or((Node::flag(true), Node::fixed(0)), |marks| {
            first.found(&results[marks])
        });
        if !extremes.is_empty() && !loose.is_empty() {
            // A key that is an expression is taken from the first row even then, and a column is not.
            let stand_in = Substitution::new(&slots.slot).apply(&row);
            let computed = keys
                .iter()
                .zip(&grouping.keys)
                .filter(|pair| !pair.1.expr.args.is_empty());
            let computed = lossy(&Vec::from_iter(computed.map(|pair| pair.0.clone())));
            self.check_alike(&frame.rows, &computed, &stand_in, Sequence::Unknown)?;
        }
        let (rivals, row) = chosen.map_or((frame.rows.clone(), row), |(tied, _, row)| (tied, row));
        self.check_alike(
            &rivals,
            &loose,
            &Substitution::new(&slots.slot).apply(&row),
            sequence,
        )?;

        let mut groups = frame.take(Rows::all(slots.len), &row);
        groups.sequence = if grouping.keys.len() > 1 {
            Sequence::Grouped
        } else {
            Sequence::Sorted
        };
        if is_keyed {
            groups
                .rows
                .retain(any, (frame.rows.estimate() / slots.len as f64).min(1.0));
        } else {
            groups
                .columns
                .values_mut()
                .for_each(|term| *term = term.only_if(&any));
            groups.columns.extend(
                asked
                    .into_iter()
                    .flat_map(|asked| asked.frame.columns.clone()),
            );
        }
        let aggregates = later.into_iter().enumerate();
        groups.columns.extend(aggregates.map(|(index, later)| {
            (
                ColumnId {
                    source: select.id,
                    index,
                },
                later(&results),
            )
        }));
        Ok((groups, slots.is_sorted))
    }
}

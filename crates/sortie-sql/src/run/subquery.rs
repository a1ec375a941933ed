//! Subqueries in expressions.
//!
//! A correlated one runs once for all the outer rows: their distinct values join it as one more
//! source, and each row of its result says which of them it belongs to.

use std::sync::Arc;

use super::Run;
use super::frame::{First, Frame, Slots};
use super::ordinal::Sameness;
use super::select::Relation;
use super::term::Term;
use crate::Result;
use crate::error::decline;
use crate::kernel::{Accumulator, Node, Rows, Substitution};
use crate::plan::{ColumnId, Comparison, Select, Subquery};
use crate::value::Value;

/// The column that says which of the outer values a row belongs to.
pub(super) const POSITION: ColumnId = ColumnId {
    source: 0,
    index: 0,
};

/// The distinct outer values that a subquery is asked about.
pub(super) struct Asked {
    pub frame: Frame,
}

impl Asked {
    /// A slot for each, for the rows of a frame that they have been joined to.
    pub fn slots(&self, frame: &Frame) -> Result<Slots> {
        Ok(self.slots_at(&frame.column(&POSITION)?))
    }

    fn slots_at(&self, position: &Term) -> Slots {
        Slots {
            slot: position.integer.clone(),
            len: self.frame.rows.len,
            is_sorted: true,
        }
    }
}

impl Run<'_> {
    /// `sought` is the left side of an `IN`.
    pub(super) fn subquery(
        &mut self,
        frame: &Frame,
        kind: Subquery,
        select: &Arc<Select>,
        sought: Option<Term>,
    ) -> Result<Term> {
        if frame.rows.len == 0 {
            return Ok(Term::null());
        }
        if !select.free.is_empty() {
            return self.correlated(frame, kind, select, sought);
        }
        let address = Arc::as_ptr(select).addr();
        let relation = match self.answered.get(&address) {
            Some(known) => known.clone(),
            None => self.uncorrelated(kind, select)?,
        };
        self.answered.insert(address, relation.clone());
        let (
            Relation {
                rows, mut terms, ..
            },
            Subquery::In(_, collation),
            Some(sought),
        ) = (relation.clone(), kind, sought)
        else {
            return Ok(relation.terms[0].clone());
        };
        self.member(&sought, rows, terms.remove(0), collation)
    }

    /// The members for an `IN`, and otherwise just the answer.
    fn uncorrelated(&mut self, kind: Subquery, select: &Select) -> Result<Relation> {
        let mut relation = self.relation(select, kind.wanted(), None, kind == Subquery::Scalar)?;
        let term = match kind {
            Subquery::In(affinity, _) => {
                self.with_affinity(&relation.rows, relation.terms.remove(0), affinity)?
            }
            Subquery::Exists => {
                let exists = self.any(&relation.rows)?;
                self.constant(Value::Integer(exists.into()))
            }
            Subquery::Scalar => {
                let first = self.first_values(&relation, &Slots::one())?;
                let value = self.download(1, &[first])?.get(0, 0).into();
                self.constant(value)
            }
        };
        relation.terms = vec![term];
        Ok(relation)
    }

    /// The first value in each slot.
    fn first_values(&mut self, relation: &Relation, slots: &Slots) -> Result<Term> {
        let (rows, term) = (&relation.rows, &relation.terms[0]);
        if rows.filters.is_empty()
            && rows.len == slots.len
            && (slots.len == 1 || slots.slot.is_row())
        {
            return Ok(term.clone());
        }
        let first = First::among(rows);
        let (any, row) = first.found(&self.accumulate(rows, slots, &[first.accumulator()])?[0]);
        let stand_in = Substitution::new(&slots.slot).apply(&row);
        self.check_alike(rows, &relation.terms[..1], &stand_in, relation.sequence)?;
        Ok(term.at(&row).only_if(&any))
    }

    fn correlated(
        &mut self,
        frame: &Frame,
        kind: Subquery,
        select: &Select,
        sought: Option<Term>,
    ) -> Result<Term> {
        // Only its first row matters, unless it is searched.
        let limits = self.limits(select)?;
        if !matches!(
            (kind, limits),
            (_, (0, None)) | (Subquery::Scalar | Subquery::Exists, (0, Some(1..)))
        ) {
            return decline("a correlated subquery has a LIMIT");
        }
        let outer = select.free.iter().map(|column| frame.column(column));
        let outer = outer.chain(sought.map(Ok)).collect::<Result<Vec<_>>>()?;
        let mut key = Vec::new();
        for term in &outer {
            key.extend(self.ordinals(&frame.rows, term, Sameness::Identical)?);
        }
        let distinct = self.distinct(&frame.rows, &key)?;
        if distinct.len == 0 {
            return Ok(Term::null());
        }
        let (outer, mut asked) = (distinct.take(&outer), Frame::of(Rows::all(distinct.len)));
        asked
            .columns
            .extend(select.free.iter().copied().zip(outer.iter().cloned()));
        asked.columns.insert(
            POSITION,
            Term::number(Node::row().within((0, distinct.len as i64 - 1))),
        );
        let asked = Asked { frame: asked };
        let mut relation = self.relation(
            select,
            kind.wanted(),
            Some(&asked),
            kind == Subquery::Scalar,
        )?;
        let slots = asked.slots_at(&relation.terms.pop().unwrap_or_else(Term::null));
        let (always, rows) = (Node::flag(true), &relation.rows);
        let answers = match kind {
            Subquery::Scalar => self.first_values(&relation, &slots)?,
            Subquery::Exists => {
                let any = self.accumulate(rows, &slots, &[Accumulator::Max(Node::fixed(1))])?;
                Term::integer(&always, any[0].clone())
            }
            Subquery::In(affinity, collation) => {
                let member = self.with_affinity(rows, relation.terms.remove(0), affinity)?;
                let equal = self.compare(
                    Comparison::Equal,
                    collation,
                    &outer[outer.len() - 1].at(&slots.slot),
                    &member,
                )?;
                let marks = [equal.holds(), equal.known.not()]
                    .map(|flag| Accumulator::Max(flag.to_number()));
                let marks = self.accumulate(rows, &slots, &marks)?;
                let found = marks[0].is_zero().not();
                Term::truth(&found.or(&marks[1].is_zero()), &found)
            }
        };
        Ok(answers.at(&distinct.position))
    }
}

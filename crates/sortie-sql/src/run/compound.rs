//! `UNION`, `INTERSECT` and `EXCEPT`.

use super::Run;
use super::frame::{First, Sequence};
use super::group::lossy;
use super::select::Relation;
use super::term::Term;
use crate::Result;
use crate::error::decline;
use crate::kernel::{Accumulator, Node, Rows, Substitution};
use crate::plan::{CompoundOperator, Select};

impl Run<'_> {
    pub(super) fn compound(
        &mut self,
        arms: &[(CompoundOperator, Select)],
        wanted: &[usize],
    ) -> Result<Relation> {
        let mut so_far = Vec::new();
        for (operator, select) in arms {
            let appends = *operator == CompoundOperator::UnionAll;
            so_far.push(self.relation(select, wanted, None, appends)?);
            if !appends {
                let (both, last) = self.append(std::mem::take(&mut so_far))?;
                so_far.push(self.combine(both, last, *operator, select)?);
            }
        }
        Ok(self.append(so_far)?.0)
    }

    /// The rows of one relation after another, and where those of the last start.
    fn append(&mut self, mut relations: Vec<Relation>) -> Result<(Relation, usize)> {
        if relations.len() == 1 {
            return Ok((relations.remove(0), 0));
        }
        let (mut starts, mut len) = (Vec::new(), 0);
        for relation in &mut relations {
            let (rows, row) = self.select(&relation.rows)?;
            let own = Substitution::new(&Node::row().offset(-(len as i64))).apply(&row);
            let mut to = Substitution::new(&own);
            relation
                .terms
                .iter_mut()
                .for_each(|term| *term = term.through(&mut to));
            starts.push(len);
            len += rows.len;
        }
        if len > u32::MAX as usize / 2 {
            return decline("a compound has too many rows");
        }
        let before = Vec::from_iter(
            starts[1..]
                .iter()
                .map(|&start| Node::row().less(&Node::count(start))),
        );
        let mut terms = Vec::new();
        for column in 0..relations[0].terms.len() {
            let mut arms = Vec::from_iter(
                relations
                    .iter()
                    .map(|relation| relation.terms[column].clone()),
            );
            self.unify(&mut arms)?;
            let last = arms.pop().unwrap_or_else(Term::null);
            terms.push(
                arms.iter()
                    .zip(&before)
                    .rfold(last, |rest, (arm, before)| Term::choose(before, arm, &rest)),
            );
        }
        let sequence = relations
            .iter()
            .map(|relation| relation.sequence)
            .min()
            .unwrap_or(Sequence::Unknown);
        Ok((
            Relation {
                rows: Rows::all(len),
                terms,
                sequence,
            },
            starts[starts.len() - 1],
        ))
    }

    /// The distinct rows that an operator keeps, in order. Those of its right side start at `right`.
    fn combine(
        &mut self,
        both: Relation,
        right: usize,
        operator: CompoundOperator,
        arm: &Select,
    ) -> Result<Relation> {
        let collations = arm.outputs.iter().map(|output| output.collation);
        let (keys, mut rows) = (
            Vec::from_iter(both.terms.into_iter().zip(collations)),
            both.rows,
        );
        // No filters are left, so no row moves.
        let (slots, first) = (self.slots_for(&mut rows, &keys)?.0, First::among(&rows));
        let is_left = Node::row().less(&Node::count(right));
        let marks = [
            first.accumulator(),
            Accumulator::Max(is_left.not().to_number()),
        ];
        let marks = self.accumulate(&rows, &slots, &marks)?;
        let ((any, row), in_right) = (first.found(&marks[0]), marks[1].is_zero().not());
        // Which of several equal rows stays differs between versions of SQLite.

        let stand_in = Substitution::new(&slots.slot).apply(&row);
        self.check_alike(&rows, &lossy(&keys), &stand_in, Sequence::Unknown)?;
        let mut to = Substitution::new(&row);
        let kept = Rows::all(slots.len).with(match operator {
            CompoundOperator::Intersect => in_right.and(&to.apply(&is_left)),
            CompoundOperator::Except => any.and(&in_right.not()),
            CompoundOperator::Union | CompoundOperator::UnionAll => any,
        });
        let (terms, mut order) = (
            Vec::from_iter(keys.iter().map(|key| key.0.through(&mut to))),
            Vec::new(),
        );
        for (term, key) in terms.iter().zip(&keys).filter(|_| !slots.is_sorted) {
            order.extend(self.sort_ordinals(&kept, (term, key.1), false, false)?);
        }
        let (rows, slot) = self.sort(&kept, &order, None)?;
        let mut to = Substitution::new(&slot);
        Ok(Relation {
            rows,
            terms: terms.iter().map(|term| term.through(&mut to)).collect(),
            sequence: Sequence::Sorted,
        })
    }
}

//! Runs a select, clause by clause.

use super::Run;
use super::frame::{Frame, Sequence};
use super::group::essential;
use super::join::Part;
use super::subquery::{Asked, POSITION};
use super::term::Term;
use crate::Result;
use crate::error::decline;
use crate::kernel::{Node, Rows};
use crate::plan::{ColumnId, Expr, Origin, Select, Source};
use crate::value::Value;

/// The result of a select.
#[derive(Clone)]
pub(super) struct Relation {
    pub rows: Rows,
    pub terms: Vec<Term>,
    pub sequence: Sequence,
}

impl Run<'_> {
    /// Some outputs of a select, and then the position of the outer values if it is `asked` about
    /// some. Its rows may be in any order unless they are to be `ordered`.
    pub(super) fn relation(
        &mut self,
        select: &Select,
        wanted: &[usize],
        asked: Option<&Asked>,
        ordered: bool,
    ) -> Result<Relation> {
        let frame = self.sources(select, wanted, asked)?;
        let frame = self.arrange(frame, select, wanted, asked, ordered)?;
        let mut terms = self.evaluate_all(
            &frame,
            wanted.iter().map(|&index| &select.outputs[index].expr),
        )?;
        terms.extend(asked.map(|_| frame.column(&POSITION)).transpose()?);
        Ok(Relation {
            rows: frame.rows,
            terms,
            sequence: frame.sequence,
        })
    }

    /// `FROM` and `WHERE`.
    pub(super) fn sources(
        &mut self,
        select: &Select,
        wanted: &[usize],
        asked: Option<&Asked>,
    ) -> Result<Frame> {
        let (mut parts, mut outer) = (Vec::new(), Vec::new());
        for (source, used) in select.sources.iter().zip(select.used(wanted)) {
            let part = Part::new(
                self.source(source, &used, select.sources.len() == 1)?,
                vec![source.id],
            );
            match source.outer {
                Some(_) => outer.push((source, part)),
                None => parts.push(part),
            }
        }
        if let Some(asked) = asked {
            let sources = select.free.iter().map(|column| column.source).collect();
            parts.push(Part {
                is_asked: true,
                ..Part::new(asked.frame.clone(), sources)
            });
        } else if parts.is_empty() {
            parts.push(Part::new(Frame::of(Rows::all(1)), Vec::new()));
        }
        self.join(parts, outer, &select.filters)
    }

    fn source(&mut self, source: &Source, used: &[usize], is_alone: bool) -> Result<Frame> {
        let relation = match &source.origin {
            Origin::Table(table) => self.table(table, used)?,
            Origin::Select(select) => self.relation(select, used, None, is_alone)?,
            Origin::Compound(arms) => self.compound(arms, used)?,
        };
        let ids = used.iter().map(|&index| ColumnId {
            source: source.id,
            index,
        });
        Ok(Frame {
            rows: relation.rows,
            columns: ids.zip(relation.terms).collect(),
            sequence: relation.sequence,
        })
    }

    /// How many rows are skipped, and how many are then taken.
    pub(super) fn limits(&mut self, select: &Select) -> Result<(usize, Option<usize>)> {
        let mut count = |expr: &Option<Expr>| {
            let terms = self.evaluate_all(&Frame::of(Rows::all(1)), expr)?;
            match terms.first().map(|term| &term.constant) {
                None => Ok(None),
                Some(&Some(Value::Integer(count))) => Ok(usize::try_from(count).ok()),
                Some(_) => decline("its LIMIT is not an integer"),
            }
        };
        Ok((count(&select.offset)?.unwrap_or(0), count(&select.limit)?))
    }

    /// Everything between `WHERE` and the outputs.
    pub(super) fn arrange(
        &mut self,
        mut frame: Frame,
        select: &Select,
        wanted: &[usize],
        asked: Option<&Asked>,
        ordered: bool,
    ) -> Result<Frame> {
        let (skip, take) = if asked.is_some() {
            (0, None)
        } else {
            self.limits(select)?
        };
        let is_cut = skip > 0 || take.is_some();
        let (ordered, mut ties) = (ordered || is_cut, Vec::new());
        if let Some(grouping) = &select.grouping {
            let is_sorted;
            (frame, is_sorted) = self.group(frame, (select, grouping), wanted, asked)?;
            self.filter(
                &mut frame,
                &Vec::from_iter(grouping.having.iter().flat_map(Expr::conjuncts)),
            )?;
            // SQLite sorts groups by their keys, in the directions of an `ORDER BY` that is as long.
            let order = &select.order[..if select.order.len() == grouping.keys.len() {
                select.order.len()
            } else {
                0
            }];
            if ordered && (!is_sorted || order.iter().any(|order| order.descending)) {
                self.compact(&mut frame)?;
                let terms = self.evaluate_all(&frame, grouping.keys.iter().map(|key| &key.expr))?;
                let keys = Vec::from_iter(
                    terms
                        .into_iter()
                        .zip(grouping.keys.iter().map(|key| key.collation)),
                );
                let kept = essential(&keys)?;
                for (index, (term, collation)) in keys.iter().enumerate() {
                    if kept
                        .iter()
                        .any(|key| key.0.nodes().iter().zip(term.nodes()).all(|(a, b)| a.is(b)))
                    {
                        let descending = order.get(index).is_some_and(|order| order.descending);
                        ties.extend(self.sort_ordinals(
                            &frame.rows,
                            (term, *collation),
                            descending,
                            descending,
                        )?);
                    }
                }
            }
        }
        if select.distinct {
            if !ties.is_empty() {
                let (rows, row) = self.sort(&frame.rows, &std::mem::take(&mut ties), None)?;
                frame = frame.take(rows, &row);
            }
            frame = self.deduplicate(&frame, select)?;
        }
        if !ordered {
            return Ok(frame);
        }
        let mut key = Vec::new();
        for order in &select.order {
            let term = self.evaluate(&frame, &order.key.expr)?;
            key.extend(self.sort_ordinals(
                &frame.rows,
                (&term, order.key.collation),
                order.descending,
                order.nulls_last,
            )?);
        }
        key.extend(ties);
        if !key.is_empty() || is_cut {
            let (rows, row) = self.sort(
                &frame.rows,
                &key,
                take.map(|take| take.saturating_add(skip)),
            )?;
            frame = frame.take(rows, &row);
        }
        if !select.order.is_empty() {
            frame.sequence = Sequence::Sorted;
        }
        if !is_cut {
            return Ok(frame);
        }
        let len = frame
            .rows
            .len
            .saturating_sub(skip)
            .min(take.unwrap_or(usize::MAX));
        if 0 < len && len < frame.rows.len && !self.is_in_sequence(frame.sequence)? {
            return decline("which rows a LIMIT without ORDER BY keeps depends on SQLite's plan");
        }
        Ok(frame.take(
            Rows::all(len),
            &Node::row().offset(skip.min(frame.rows.len) as i64),
        ))
    }
}

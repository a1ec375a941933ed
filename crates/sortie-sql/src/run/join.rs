//! Joins the sources of a select.
//!
//! Small sources are folded into larger ones first, each as soon as its own filters have been
//! run. Where each row finds one row at most, that adds only a look-up to the larger side's
//! formulas, so a fact table and all its dimensions are one pass.

use std::cmp::Reverse;

use super::Run;
use super::frame::{Frame, Sequence, Slots};
use super::index::{Equality, Matches};
use super::term::Term;
use crate::Result;
use crate::error::decline;
use crate::kernel::{self, Accumulator, Node, Program, Rows, Substitution};
use crate::plan::{Comparison, Expr, Op, Source};
use crate::value::{Class, Collation};

/// The most rows that a join may give.
const MOST_ROWS: usize = u32::MAX as usize - 64;
/// So many pairs for each row of the longest table are never too many for `auto`.
const FEW_PAIRS: usize = 8;
/// A key with no more rows than this, by its range, is taken to be unique.
const NEARLY_UNIQUE: f64 = 2.0;

/// Some sources that have been joined.
pub(super) struct Part {
    pub frame: Frame,
    pub sources: Vec<usize>,
    /// Its rows before any filter.
    pub size: usize,
    /// Whether it is just the outer values that a correlated subquery is asked about.
    pub is_asked: bool,
}

impl Part {
    pub fn new(frame: Frame, sources: Vec<usize>) -> Self {
        Self {
            size: frame.rows.len,
            frame,
            sources,
            is_asked: false,
        }
    }

    fn covers(&self, expr: &Expr) -> bool {
        expr.uses
            .iter()
            .all(|column| self.sources.contains(&column.source))
    }
}

/// A condition that equates an expression of the searched side with one of the searching side.
#[derive(Clone)]
struct Link {
    condition: Expr,
    held: Expr,
    sought: Expr,
    collation: Collation,
}

fn links(conditions: &[Expr], searching: &Part, searched: &Part) -> Vec<Link> {
    let link = |condition: &Expr| {
        let (Op::Compare(Comparison::Equal, collation), [a, b]) =
            (&condition.op, &condition.args[..])
        else {
            return None;
        };
        let usable = !condition.is_correlated && !a.uses.is_empty() && !b.uses.is_empty();
        let fits =
            |pair: &(&Expr, &Expr)| usable && searched.covers(pair.0) && searching.covers(pair.1);
        let (held, sought) = [(a, b), (b, a)].into_iter().find(fits)?;
        Some(Link {
            condition: condition.clone(),
            held: held.clone(),
            sought: sought.clone(),
            collation: *collation,
        })
    };
    conditions.iter().filter_map(link).collect()
}

/// About how many distinct values an expression has, if it is of one column.
fn spread(frame: &Frame, expr: &Expr) -> Option<f64> {
    let term = frame
        .columns
        .get(expr.uses.first().filter(|_| expr.uses.len() == 1)?)?;
    match term.class()? {
        Class::Integer => Some(term.integer.range.1.abs_diff(term.integer.range.0) as f64 + 1.0),
        Class::Bytes => Some(term.dictionary.as_ref()?.len() as f64),
        Class::Null | Class::Real => None,
    }
}

/// A guess at the share of rows that a condition keeps.
fn share(frame: &Frame, condition: &Expr) -> f64 {
    let one_value = || {
        condition
            .args
            .iter()
            .find_map(|arg| spread(frame, arg))
            .map_or(0.1, f64::recip)
    };
    match &condition.op {
        Op::Compare(Comparison::Equal | Comparison::Is, _) => one_value(),
        Op::In(_) => (one_value() * (condition.args.len() - 1) as f64).min(1.0),
        Op::Not => 1.0 - share(frame, &condition.args[0]).min(0.9),
        Op::Call(..) | Op::Subquery(..) => 0.2,
        _ => 0.5,
    }
}

/// The next two parts to join by their links: the one that searches, and the one that is searched.
fn next_join(parts: &[Part], conditions: &[Expr]) -> Option<(usize, usize)> {
    let owner = |expr: &Expr| {
        parts
            .iter()
            .position(|part| !expr.uses.is_empty() && part.covers(expr))
    };
    let ends = conditions
        .iter()
        .filter_map(|condition| match &condition.args[..] {
            [a, b] => Some((owner(a)?, owner(b)?)).filter(|(a, b)| a != b),
            _ => None,
        });
    let rated = ends
        .flat_map(|(a, b)| [(a, b), (b, a)])
        .filter_map(|(searching, searched)| {
            let (outer, inner) = (&parts[searching], &parts[searched]);
            let links = links(conditions, outer, inner);
            let spreads = links
                .iter()
                .map(|link| spread(&inner.frame, &link.held).unwrap_or(f64::MAX));
            let each = (inner.size as f64 / spreads.product::<f64>()).max(1.0);
            let kept = inner.frame.rows.estimate() / inner.size.max(1) as f64;
            let pairs = if each <= NEARLY_UNIQUE {
                0.0
            } else {
                outer.frame.rows.estimate() * each * kept + 1.0
            };
            // Between equals, the side with more filters is the one to search.
            let rating = (
                pairs as u64,
                inner.size,
                Reverse(inner.frame.rows.filters.len()),
                outer.size,
            );
            (!links.is_empty()).then_some((rating, (searching, searched)))
        });
    rated.min().map(|rated| rated.1)
}

impl Run<'_> {
    pub(super) fn filter(&mut self, frame: &mut Frame, conditions: &[Expr]) -> Result<()> {
        // Subqueries and SQLite's functions cost least on few rows, so they come last.
        let is_costly = |condition: &Expr| {
            condition.contains(&|op| matches!(op, Op::Call(..) | Op::Subquery(..)))
        };
        let mut conditions = conditions.to_vec();
        conditions.sort_by_key(|condition| (condition.is_correlated, is_costly(condition)));
        for condition in &conditions {
            if condition.is_correlated {
                self.compact(frame)?;
            }
            let (test, share) = (self.condition(frame, condition)?, share(frame, condition));
            frame.rows.retain(test, share);
        }
        Ok(())
    }

    /// Joins parts, and then sources that are the right sides of left joins.
    pub(super) fn join(
        &mut self,
        mut parts: Vec<Part>,
        outer: Vec<(&Source, Part)>,
        filters: &[Expr],
    ) -> Result<Frame> {
        let (mut pending, mut outer) = (filters.to_vec(), outer.into_iter().peekable());
        loop {
            for part in &mut parts {
                let ready = pending.extract_if(.., |condition| {
                    part.covers(condition) && !condition.is_correlated
                });
                let ready = Vec::from_iter(ready);
                self.filter(&mut part.frame, &ready)?;
            }
            let conditions = outer.peek().and_then(|(source, _)| source.outer.as_ref());
            let mut needed = Vec::from_iter((0..parts.len()).filter(|&index| {
                let uses = conditions
                    .into_iter()
                    .flatten()
                    .flat_map(|condition| &condition.uses);
                conditions.is_none()
                    || uses
                        .into_iter()
                        .any(|column| parts[index].sources.contains(&column.source))
            }));
            needed.sort_by(|&a, &b| {
                parts[a]
                    .frame
                    .rows
                    .estimate()
                    .total_cmp(&parts[b].frame.rows.estimate())
            });
            let crossed = needed.get(1).map(|&larger| (larger, needed[0]));
            if let Some((searching, searched)) = next_join(&parts, &pending).or(crossed) {
                let inner = parts.remove(searched);
                self.inner_join(
                    &mut parts[searching - usize::from(searched < searching)],
                    inner,
                    &mut pending,
                )?;
            } else if let Some((source, right)) = outer.next() {
                let left = &mut parts[needed.first().copied().unwrap_or(0)];
                self.left_join(left, right, source.outer.clone().unwrap_or_default())?;
            } else {
                let mut frame = parts.remove(0).frame;
                self.filter(&mut frame, &pending)?;
                return Ok(frame);
            }
        }
    }

    /// Searches one part for the rows of another, and takes the conditions that this settles.
    fn matches(
        &mut self,
        searching: &Part,
        searched: &mut Part,
        conditions: &mut Vec<Expr>,
    ) -> Result<Matches> {
        let mut links = links(conditions, searching, searched);
        let mut held = self.evaluate_all(&searched.frame, links.iter().map(|link| &link.held))?;
        // A unique key is enough to find the row, and the other conditions then filter it.
        if let Some(index) = held.iter().position(is_unique) {
            (links, held) = (
                vec![links.swap_remove(index)],
                vec![held.swap_remove(index)],
            );
        }
        held.iter()
            .for_each(|term| searched.frame.rows.retain(term.known.clone(), 1.0));
        let (rows, row) = self.select(&searched.frame.rows)?;
        searched.frame = searched.frame.take(rows, &row);
        let sought = self.evaluate_all(&searching.frame, links.iter().map(|link| &link.sought))?;
        let equalities = links
            .iter()
            .zip(held)
            .zip(sought)
            .map(|((link, held), sought)| Equality {
                held: held.at(&row),
                sought,
                collation: link.collation,
            });
        conditions.retain(|condition| links.iter().all(|link| link.condition != *condition));
        let len = searched.frame.rows.len;
        if links.is_empty() {
            let (found, row) = (Node::flag(len > 0), Node::fixed(0));
            return Ok(Matches {
                found,
                row,
                shared: (len > 1).then(|| Node::fixed(0)),
            });
        }
        self.search(len, &Vec::from_iter(equalities), searching.frame.rows.len)
    }

    /// Repeats each row of a frame so many times. Gives where each copy was, and which it is.
    fn repeat(&mut self, frame: &mut Frame, times: &Node) -> Result<(Node, Node)> {
        let (rows, row) = self.select(&frame.rows)?;
        let times = Substitution::new(&row).apply(times);
        let allowed = self.most_pairs.max(FEW_PAIRS * self.longest).min(MOST_ROWS);
        let most = allowed.min(self.device.available_memory() / 8);
        let copies = match times.range {
            (least, greatest) if least == greatest && least > 0 => {
                let len = rows
                    .len
                    .checked_mul(least as usize)
                    .filter(|&len| len <= allowed);
                let by = |op| Node::row().with(op, &Node::integer(least));
                len.map(|len| (len, by(kernel::Op::Divide), by(kernel::Op::Remainder)))
            }
            _ => kernel::repeats(&self.device, rows.len, &times, most)?,
        };
        let Some((len, original, which)) = copies else {
            return decline("a join has too many rows");
        };
        let row = Substitution::new(&original).apply(&row);
        *frame = frame.take(Rows::all(len), &row);
        Ok((row, which))
    }

    /// Pairs each row with those that it found, and with a number of further copies. Gives the
    /// found row, where each pair's own was, and whether it is one of those that were found.
    fn pair_up(
        &mut self,
        frame: &mut Frame,
        len: usize,
        matches: &Matches,
        extra: &Node,
    ) -> Result<[Node; 3]> {
        let is_cross = matches.shared.as_ref().is_some_and(|shared| !shared.varies);
        let (count, start, listed) = match is_cross {
            true => (
                matches.found.mask(&Node::count(len)),
                Node::fixed(0),
                Node::row(),
            ),
            false => self
                .lists(len, matches)
                .map(|lists| (lists.count, lists.start, lists.row))?,
        };
        let (own, which) = self.repeat(frame, &count.plus(extra))?;
        let mut to = Substitution::new(&own);
        let found = Substitution::new(&to.apply(&start).plus(&which)).apply(&listed);
        Ok([found, own.clone(), which.less(&to.apply(&count))])
    }

    fn inner_join(
        &mut self,
        searching: &mut Part,
        mut searched: Part,
        conditions: &mut Vec<Expr>,
    ) -> Result<()> {
        let matches = self.matches(searching, &mut searched, conditions)?;
        let (frame, len) = (&mut searching.frame, searched.frame.rows.len);
        frame.rows.retain(
            matches.found.clone(),
            len as f64 / searched.size.max(1) as f64,
        );
        let mut row = matches.row.clone();
        if matches.shared.is_some() {
            [row, _, _] = self.pair_up(frame, len, &matches, &Node::fixed(0))?;
            searching.size = searching.size.max(frame.rows.len);
        }
        frame.columns.extend(searched.frame.columns_at(&row));
        // The values that a subquery is asked about come in no order that matters.
        frame.sequence = match (searching.is_asked, searched.is_asked) {
            (_, true) => frame.sequence,
            (true, _) => searched.frame.sequence,
            _ => Sequence::Unknown,
        };
        searching.is_asked = false;
        searching.sources.extend(searched.sources);
        Ok(())
    }

    fn left_join(
        &mut self,
        left: &mut Part,
        mut right: Part,
        mut conditions: Vec<Expr>,
    ) -> Result<()> {
        let own = Vec::from_iter(conditions.extract_if(.., |condition| right.covers(condition)));
        self.filter(&mut right.frame, &own)?;
        let matches = self.matches(left, &mut right, &mut conditions)?;
        let (frame, len, before) = (&mut left.frame, right.frame.rows.len, left.size);
        let (slots, repeats) = (frame.rows.len, matches.shared.is_some());
        let [row, own, found] = match repeats {
            false => [matches.row, Node::row(), matches.found],
            true => {
                // A copy with NULLs, for each row that is sure to need one or else for all.
                let extra = if conditions.is_empty() {
                    matches.found.not()
                } else {
                    Node::flag(true)
                };
                self.pair_up(frame, len, &matches, &extra.to_number())?
            }
        };
        let mut pairs = frame.clone();
        pairs.columns.extend(right.frame.columns_at(&row));
        pairs.rows = frame.rows.with(found.clone());
        let mut matched = found.clone();
        for condition in &conditions {
            matched = matched.and(&self.condition(&pairs, condition)?);
        }
        if !conditions.is_empty() && repeats && frame.rows.len > 0 {
            let slots = Slots {
                len: slots,
                slot: own,
                is_sorted: true,
            };
            let any = self.accumulate(
                &frame.rows,
                &slots,
                &[Accumulator::Max(matched.to_number())],
            )?;
            let lonely = Substitution::new(&slots.slot).apply(&any[0]).is_zero();
            frame.rows.retain(found.choose(&matched, &lonely), 0.5);
        }
        let columns = right
            .frame
            .columns
            .keys()
            .map(|id| (*id, pairs.columns[id].only_if(&matched)));
        frame.columns.extend(columns);
        frame.sequence = if repeats {
            Sequence::Unknown
        } else {
            frame.sequence
        };
        left.is_asked = false;
        left.size = before.max(frame.rows.len);
        left.sources.extend(right.sources);
        Ok(())
    }
}

/// Whether no two rows have the same value, as far as its formula shows.
fn is_unique(term: &Term) -> bool {
    let mut program = Program::default();
    let steps = program.add_all([&Node::row(), &term.integer]);
    term.class() == Some(Class::Integer)
        && steps.is_ok_and(|steps| program.follows_from(steps[0], &steps[1..]))
}

//! Runs a query on a table that does not fit the device, a part at a time.
//!
//! Each part is filtered, joined, and summed up or cut to the limit. What is left of all the parts
//! is then put through the rest of the query.

use std::collections::BTreeSet;

use super::fold::SAFE_SUM;
use super::frame::{Frame, Sequence};
use super::term::Term;
use super::{Loaded, Run};
use crate::error::decline;
use crate::kernel::{Node, Rows};
use crate::load::{Batch, MOST_ROWS, Piece, PieceBuilder, pack};
use crate::plan::{Aggregate, ColumnId, Expr, Fold, Grouping, Origin, Scan, Select};
use crate::results::Part;
use crate::{Layout, Result};

/// The source of the columns that hold a part's aggregates.
const PARTIAL: usize = usize::MAX;

/// A select for each part, with the columns that its outputs stand for, and a select for the rest.
fn split(select: &Select, most: Option<usize>) -> Result<(Select, Vec<ColumnId>, Select)> {
    let (all, mut rest) = (select.all_outputs(), select.clone());
    let mut each = Select {
        limit: None,
        offset: None,
        ..select.clone()
    };
    let mut kept = BTreeSet::from_iter(select.late_exprs(&all).flat_map(|expr| expr.uses.clone()));
    kept.retain(|column| column.source != select.id);
    let mut sums = Vec::new();
    if let Some(whole) = &mut rest.grouping {
        let mut keys = whole.keys.clone();
        kept.extend(keys.iter().flat_map(|key| &key.expr.uses));
        // With a key, a part with no rows has no group.
        keys.push(Expr::integer(0).into());
        for aggregate in &mut whole.aggregates {
            let mut partial = |function: Fold, of: &Aggregate| {
                sums.push(Aggregate {
                    function,
                    ..of.clone()
                });
                Expr::column(PARTIAL, sums.len() - 1)
            };
            let (own, function) = (aggregate.clone(), aggregate.function.clone());
            (aggregate.argument.expr, aggregate.weight) = match function {
                Fold::Concat(_) => return decline("group_concat() is not done in parts"),
                Fold::Min | Fold::Max if own.filter.is_some() => {
                    return decline("min() or max() with a FILTER is not done in parts");
                }
                Fold::Min | Fold::Max => (partial(function, &own), None),
                _ if own.distinct => {
                    kept.extend(own.exprs().flat_map(|expr| &expr.uses));
                    keys.push(own.argument);
                    keys.extend(own.filter.map(|filter| filter.negated_if(true).into()));
                    continue;
                }
                Fold::Count => (Expr::integer(1), Some(partial(function, &own))),
                Fold::Average => (partial(Fold::Total, &own), Some(partial(Fold::Count, &own))),
                Fold::Sum | Fold::Total => (partial(function, &own), None),
            };
            aggregate.filter = None;
        }
        each.grouping = Some(Grouping {
            keys,
            aggregates: sums.clone(),
            having: None,
        });
        (each.order, each.distinct) = (Vec::new(), false);
    } else if select.distinct {
        // Rows that are alike in all these columns are alike in every output.
        each.order.clear();
    } else {
        each.limit = most.map(|most| Expr::integer(most.min(i64::MAX as usize) as i64));
        each.order
            .truncate(if most.is_some() { usize::MAX } else { 0 });
    }
    let outputs = kept
        .iter()
        .map(|column| Expr::column(column.source, column.index));
    let outputs = outputs.chain((0..sums.len()).map(|index| Expr::column(select.id, index)));
    each.outputs = outputs.map(Into::into).collect();
    let partials = (0..sums.len()).map(|index| ColumnId {
        source: PARTIAL,
        index,
    });
    Ok((each, kept.into_iter().chain(partials).collect(), rest))
}

impl Run<'_> {
    pub(super) fn stream(&mut self, select: &Select, scan: &Scan) -> Result<Vec<Part>> {
        let is_it =
            |origin: &Origin| matches!(origin, Origin::Table(table) if table.is(&scan.table));
        let is_driving = select
            .sources
            .iter()
            .any(|source| source.outer.is_none() && is_it(&source.origin));
        if scan.times > 1 || !is_driving {
            return decline(format!(
                "{} does not fit the device, and cannot be read in parts here",
                scan.table.name
            ));
        }
        let (skip, take) = self.limits(select)?;
        let most = take.map(|take| take.saturating_add(skip));
        let is_plain = select.grouping.is_none() && !select.distinct && select.order.is_empty();
        let is_whole = is_plain && skip == 0 && take.is_none();
        let (each, columns, rest) = split(select, most)?;
        let (room, mut results, mut left) =
            (self.store.room(), Vec::new(), Batch::new(columns.len()));
        self.store.make_room(room);
        let mut reader = self.session.reader(scan)?;
        let mut sequence = Sequence::Stored;
        let enough = most.filter(|_| is_plain).unwrap_or(usize::MAX).max(1);
        while !reader.is_done() && left.len < enough {
            let batch = self.session.read(&mut reader, room / 2)?;
            let packed = pack(&self.device, &batch.columns, self.layout)?
                .into_iter()
                .map(Into::into);
            self.tables.push(Loaded {
                scan: scan.clone(),
                len: batch.len,
                columns: packed.collect(),
            });
            self.longest = self.longest.max(batch.len);
            let query = if is_whole { select } else { &each };
            let frame = self.sources(query, &query.all_outputs(), None)?;
            sequence = sequence.min(frame.sequence);
            let parts = self.finish(frame, query, is_whole)?;
            self.tables.pop();
            match is_whole {
                true => results.extend(parts),
                false => parts
                    .iter()
                    .for_each(|part| left.push(part.len, pieces(part))),
            }
        }
        if is_whole {
            return Ok(results);
        }
        if self.summed >= SAFE_SUM {
            return decline("a sum may overflow, depending on the order of its rows");
        }
        if left.len > MOST_ROWS {
            return decline("its result has too many rows");
        }
        let packed = pack(&self.device, &left.columns, Layout::Shards)?;
        let terms = packed
            .iter()
            .map(|column| Term::read(column, &Node::row(), false));
        // Groups with more keys than the query's are in another order than their rows.
        let regrouped = select
            .grouping
            .iter()
            .any(|grouping| grouping.aggregates.iter().any(|one| one.distinct));
        let sequence = if regrouped {
            Sequence::Unknown
        } else {
            sequence
        };
        self.finish(
            Frame {
                rows: Rows::all(left.len),
                columns: columns.into_iter().zip(terms).collect(),
                sequence,
            },
            &rest,
            false,
        )
    }
}

fn pieces(part: &Part) -> impl Iterator<Item = Piece> {
    (0..part.fields.len()).map(|column| {
        let mut builder = PieceBuilder::default();
        (0..part.len).for_each(|row| builder.push(part.get(row, column)));
        builder.take()
    })
}

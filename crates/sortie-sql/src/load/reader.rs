//! Reads a table's columns: by decoding its pages on every core, or else through a statement.

use std::time::Instant;

use rayon::prelude::*;

use super::pages::Pages;
use super::record::{Decoded, Decoder, Field, Stop};
use super::tree::{self, Link};
use super::{Batch, PieceBuilder, Size};
use crate::error::decline;
use crate::plan::Scan;
use crate::sqlite::{Catalog, Prepared};
use crate::value::Affinity;
use crate::{Error, Result};

/// The most rows of a table that are on the device at once.
pub(crate) const MOST_ROWS: usize = 1 << 30;
/// The bytes of leaves and of text, or the rows of a statement, that make one piece.
const PIECE_BYTES: usize = 512 << 10;
const PIECE_ROWS: usize = 1 << 14;
/// The pieces that each thread decodes between two reports of progress.
const ROUND: usize = 64;
/// A round reads at most so many times all that was read before, since rows may be of any size.
const GROWTH: usize = 32;
/// Waking other threads may take this many seconds.
const WAKING: f64 = 3e-3;

struct Leaves {
    /// Nothing during a pause.
    pages: Option<Pages>,
    links: Vec<Link>,
    fields: Vec<Field>,
    /// How many have been read.
    done: usize,
}

enum Source {
    Leaves(Leaves),
    /// Nothing before its start, and during a pause.
    Statement(Option<Prepared>),
    Ended,
}

/// Reads the columns of a scan from its first row to its last. Its schema must be held for that.
pub(crate) struct Reader {
    pub scan: Scan,
    source: Source,
    /// The last rowid that was read.
    last: Option<i64>,
    /// The rows that have been read, and the bytes of their strings.
    rows: usize,
    text: usize,
    /// The seconds for each row in the latest round.
    pace: f64,
}

impl Reader {
    pub fn new(catalog: &Catalog, scan: Scan) -> Result<Self> {
        let schema = &scan.table.schema;
        let pages = match Pages::in_place(catalog, schema) {
            None if Size::unseen(catalog, &scan)?.is_copied => Pages::copied(catalog, schema),
            pages => pages,
        };
        Self::with(pages, scan)
    }

    /// One that can [`pause`](Self::pause).
    pub fn pausing(catalog: &Catalog, scan: Scan) -> Result<Self> {
        let reader = Self::with(Pages::in_place(catalog, &scan.table.schema), scan)?;
        match reader.source {
            Source::Statement(_) if reader.scan.table.is_keyed() => {
                decline("its table can only be loaded all at once")
            }
            _ => Ok(reader),
        }
    }

    fn with(pages: Option<Pages>, scan: Scan) -> Result<Self> {
        let table = &*scan.table;
        let field = |&index: &usize| {
            let column = table.columns.get(index).filter(|_| !table.is_rowid(index));
            Field {
                position: column.and_then(|column| column.field),
                is_real: column.is_some_and(|column| column.affinity == Affinity::Real),
                default: None,
            }
        };
        let source = match pages.filter(|_| scan.is_stored()) {
            Some(pages) => Source::Leaves(Leaves {
                links: tree::leaves(&pages, table)?,
                pages: Some(pages),
                fields: scan.columns.iter().map(field).collect(),
                done: 0,
            }),
            None => Source::Statement(None),
        };
        Ok(Self {
            scan,
            source,
            last: None,
            rows: 0,
            text: 0,
            pace: 0.0,
        })
    }

    /// Lets the transaction end. It may go on in another that has the same version.
    pub fn pause(&mut self) {
        match &mut self.source {
            Source::Leaves(leaves) => leaves.pages = None,
            Source::Statement(statement) => *statement = None,
            Source::Ended => {}
        }
    }

    /// The share of the table that has been read, if that is known.
    pub fn share_read(&self) -> Option<f64> {
        match &self.source {
            Source::Leaves(leaves) => Some(leaves.done as f64 / leaves.links.len() as f64),
            Source::Statement(_) => None,
            Source::Ended => Some(1.0),
        }
    }

    pub fn is_done(&self) -> bool {
        matches!(self.source, Source::Ended)
    }

    /// Adds a round of rows to a batch: for a few milliseconds, and for about `seconds` at most, or
    /// until the batch takes about `room` bytes.
    pub fn read(
        &mut self,
        catalog: &Catalog,
        batch: &mut Batch,
        room: usize,
        seconds: f64,
    ) -> Result<()> {
        let (start, before, text) = (Instant::now(), batch.len, batch.text());
        let widest = 9 * self.scan.columns.len() + 2 * self.text / self.rows.max(1);
        let most = (room.saturating_sub(batch.size()) / widest.max(1))
            .min(GROWTH * self.rows)
            .min((seconds / self.pace) as usize)
            .clamp(1, MOST_ROWS);
        match std::mem::replace(&mut self.source, Source::Ended) {
            Source::Leaves(leaves) => {
                self.decode(catalog, leaves, (most, seconds >= WAKING), batch)?
            }
            Source::Statement(statement) => self.step(catalog, statement, most, batch)?,
            Source::Ended => {}
        }
        self.rows += batch.len - before;
        self.text += batch.text() - text;
        self.pace = start.elapsed().as_secs_f64() / (batch.len - before).max(1) as f64;
        Ok(())
    }

    fn decode(
        &mut self,
        catalog: &Catalog,
        mut leaves: Leaves,
        (most, is_parallel): (usize, bool),
        batch: &mut Batch,
    ) -> Result<()> {
        let table = &*self.scan.table;
        let reopen = || Pages::in_place(catalog, &table.schema);
        let Some(pages) = leaves.pages.take().or_else(reopen) else {
            return decline("its pages can no longer be read");
        };
        let done = leaves.done;
        let each = (PIECE_BYTES / (pages.size + self.text / done.max(1))).max(1);
        let pieces = if is_parallel {
            ROUND * rayon::current_num_threads()
        } else {
            1
        };
        let count = (most / self.rows.div_ceil(done.max(1)).max(1)).clamp(1, each * pieces);
        let round = &leaves.links[done..leaves.links.len().min(done + count)];
        let (mut rest, mut rows) = (round, self.rows);
        while !rest.is_empty() {
            let start = || Decoder::new(&pages, table.is_keyed(), &leaves.fields);
            let runs: Vec<_> = match rest.len() <= each {
                true => vec![start().decode(rest)],
                false => {
                    let least = if rest.len() > 64 * each { 8 } else { 1 };
                    let runs = rest.par_chunks(each).with_min_len(least);
                    runs.map_init(start, Decoder::decode).collect()
                }
            };
            for run in runs {
                let Decoded {
                    len,
                    rowids,
                    pieces,
                } = match run {
                    Ok(decoded) => decoded,
                    Err(Stop::Failed(error)) => return Err(error),
                    Err(Stop::Short { row, rowid, field }) => {
                        let select = table.select(&self.scan.columns[field..=field]);
                        let (order, row) = (&table.stored_order, rows + row);
                        leaves.fields[field].default =
                            Some(catalog.db.value(&match table.is_keyed() {
                                true => format!("{select} ORDER BY {order} LIMIT 1 OFFSET {row}"),
                                false => format!("{select} WHERE {order} = {rowid}"),
                            })?);
                        break;
                    }
                };
                if let Some((first, end)) = rowids
                    && self.last.replace(end).is_some_and(|before| before >= first)
                {
                    return Err(Error::damaged());
                }
                batch.push(len, pieces);
                (rest, rows) = (&rest[each.min(rest.len())..], rows + len);
            }
        }
        (leaves.done, leaves.pages) = (done + round.len(), Some(pages));
        if leaves.done < leaves.links.len() {
            self.source = Source::Leaves(leaves);
        }
        Ok(())
    }

    /// Adds one piece of a statement's rows to a batch.
    fn step(
        &mut self,
        catalog: &Catalog,
        statement: Option<Prepared>,
        most: usize,
        batch: &mut Batch,
    ) -> Result<()> {
        let Scan { table, columns, .. } = &self.scan;
        let prepare = || {
            let (select, order) = (table.select(columns), &table.stored_order);
            let after = self.last.map(|last| format!("WHERE {order} > {last}"));
            let sql = format!("{select} {} ORDER BY {order}", after.unwrap_or_default());
            Prepared::new(catalog.db, &sql)
        };
        let mut statement = statement.map_or_else(prepare, Ok)?;
        let mut builders = Vec::from_iter(columns.iter().map(|_| PieceBuilder::default()));
        let (mut len, most) = (0, most.clamp(16, PIECE_ROWS));
        while len < most && statement.step()? {
            for (column, builder) in builders.iter_mut().enumerate() {
                builder.push(statement.get(column));
            }
            len += 1;
        }
        batch.push(len, builders.iter_mut().map(PieceBuilder::take));
        if len == most {
            self.last = statement.get(columns.len()).as_i64().ok();
            self.source = Source::Statement(Some(statement));
        }
        Ok(())
    }
}

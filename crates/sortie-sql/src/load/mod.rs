//! Reads a table's columns: by decoding its pages on every core, or else through a statement.

mod dictionary;
mod pack;
mod pages;
mod piece;
mod record;
mod tree;
mod wal;

use rayon::prelude::*;

pub(crate) use dictionary::{Dictionary, Strings};
pub(crate) use pack::{Coding, Column, pack, packed_size};
pub(crate) use pages::{MOST_COPIED, Pages};
pub(crate) use piece::{EXACT, Piece, PieceBuilder};
pub(crate) use tree::estimate;

use crate::sqlite::{Catalog, Prepared, Table};
use crate::value::Affinity;
use crate::{Error, Result};
use record::{Decoded, Decoder, Field, Stop};

/// Why a query must start again.
pub(crate) const CHANGED: &str = "the database changed while the query was starting";

/// The bytes of leaves, or the rows of a statement, that make one piece.
const PIECE_BYTES: usize = 512 << 10;
const PIECE_ROWS: usize = 1 << 14;
/// The pieces that each thread decodes between two reports of progress.
const ROUND: usize = 64;

/// Some rows of some columns.
pub(crate) struct Batch {
    pub len: usize,
    /// The pieces of each column.
    pub columns: Vec<Vec<Piece>>,
}

impl Batch {
    pub fn new(columns: usize) -> Self {
        let columns = (0..columns).map(|_| Vec::new()).collect();
        Self { len: 0, columns }
    }

    pub fn push(&mut self, len: usize, pieces: impl IntoIterator<Item = Piece>) {
        self.len += len;
        self.columns
            .iter_mut()
            .zip(pieces)
            .for_each(|(column, piece)| column.push(piece));
    }
}

enum Source {
    Leaves {
        pages: Pages,
        leaves: Vec<u32>,
        fields: Vec<Field>,
        /// How many leaves have been read, and the last rowid in them.
        done: usize,
        last: Option<i64>,
    },
    /// Nothing once it has ended.
    Statement(Option<Prepared>),
}

/// Reads some columns of a table from its first row to its last.
pub(crate) struct Reader<'a> {
    table: &'a Table,
    /// In ascending order, but for the rowid, which is first.
    columns: &'a [usize],
    source: Source,
}

impl<'a> Reader<'a> {
    /// Puts columns in the order in which a reader takes them.
    pub fn arrange(table: &Table, columns: &mut [usize]) {
        columns.sort_by_key(|&column| (!table.is_rowid(column), column));
    }

    /// The table's schema must be held while the reader lasts.
    pub fn new(catalog: &mut Catalog, table: &'a Table, columns: &'a [usize]) -> Result<Self> {
        let field = |&index: &usize| {
            let column = table.columns.get(index).filter(|_| !table.is_rowid(index));
            Some(Field {
                position: column.map_or(Some(None), |column| column.field.map(Some))?,
                is_real: column.is_some_and(|column| column.affinity == Affinity::Real),
                default: None,
            })
        };
        let fields = columns.iter().map(field).collect::<Option<Vec<_>>>();
        let source = if let Some(fields) = fields.filter(|_| table.rowid.is_some())
            && let Some(pages) = Pages::open(catalog, &table.schema)?
        {
            Source::Leaves {
                leaves: tree::leaves(&pages, table.root)?,
                pages,
                fields,
                done: 0,
                last: None,
            }
        } else {
            let sql = format!("{} ORDER BY {}", table.select(columns), table.stored_order);
            Source::Statement(Some(Prepared::new(catalog.db, &sql)?))
        };
        Ok(Self {
            table,
            columns,
            source,
        })
    }

    /// The share of the table that has been read, if that is known.
    pub fn share_read(&self) -> Option<f64> {
        match &self.source {
            Source::Leaves { leaves, done, .. } => Some(*done as f64 / leaves.len() as f64),
            Source::Statement(statement) => statement.is_none().then_some(1.0),
        }
    }

    pub fn is_done(&self) -> bool {
        self.share_read() == Some(1.0)
    }

    /// Adds some rows to a batch: for a few milliseconds, and not many more than `most`.
    pub fn read(&mut self, catalog: &Catalog, most: usize, batch: &mut Batch) -> Result<()> {
        let (pages, leaves, fields, done, last) = match &mut self.source {
            Source::Statement(statement) => return step(statement, most.min(PIECE_ROWS), batch),
            Source::Leaves {
                pages,
                leaves,
                fields,
                done,
                last,
            } => (&*pages, leaves, fields, done, last),
        };
        // A cell and its pointer take six bytes at least.
        let most = (most / (pages.size / 6)).max(1);
        let each = (PIECE_BYTES / pages.size).min(most);
        let count = (each * ROUND * rayon::current_num_threads()).min(most);
        let round = &leaves[*done..leaves.len().min(*done + count)];
        let decoded = loop {
            let runs = round
                .par_chunks(each)
                .with_min_len(if round.len() > 64 * each { 8 } else { 1 });
            let decoded = runs.map_init(|| Decoder::new(pages, fields), Decoder::decode);
            match decoded.collect::<Result<Vec<Decoded>, Stop>>() {
                Ok(decoded) => break decoded,
                Err(Stop::Failed(error)) => return Err(error),
                Err(Stop::Short(rowid, field)) => {
                    let select = self.table.select(&self.columns[field..=field]);
                    let sql = format!("{select} WHERE {} = {rowid}", self.table.stored_order);
                    fields[field].default = Some(catalog.db.value(&sql)?);
                }
            }
        };
        for Decoded {
            len,
            rowids,
            pieces,
        } in decoded
        {
            if let Some((first, end)) = rowids
                && last.replace(end).is_some_and(|before| before >= first)
            {
                return Err(Error::damaged());
            }
            batch.push(len, pieces);
        }
        *done += round.len();
        Ok(())
    }
}

/// Adds one piece of a statement's rows to a batch.
fn step(statement: &mut Option<Prepared>, most: usize, batch: &mut Batch) -> Result<()> {
    let mut builders = Vec::from_iter(batch.columns.iter().map(|_| PieceBuilder::default()));
    let mut len = 0;
    while let Some(rows) = statement.as_mut().filter(|_| len < most) {
        if !rows.step()? {
            *statement = None;
            break;
        }
        for (column, builder) in builders.iter_mut().enumerate() {
            builder.push(rows.get(column));
        }
        len += 1;
    }
    batch.push(len, builders.iter_mut().map(PieceBuilder::take));
    Ok(())
}

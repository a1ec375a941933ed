//! Guesses the size of a table and the time that it takes to load, in seconds.

use super::pages::Pages;
use super::record::text_sizes;
use super::tree::{self, Page};
use crate::Result;
use crate::plan::Scan;
use crate::sqlite::{Catalog, Image, integer};
use crate::value::Affinity;

/// One core's time to decode a row, and a number or a text in it.
const ROW: f64 = 14e-9;
const NUMBER: f64 = 9e-9;
const TEXT: f64 = 50e-9;
/// Its time for a byte that it reads, that it copies to new memory, and of text that it keeps.
pub(crate) const READ: f64 = 0.2e-9;
const COPIED: f64 = 1e-9;
const KEPT: f64 = 2e-9;
/// The time to take a value from a statement.
const STEPPED: f64 = 60e-9;
/// The largest database that is copied in order to be decoded.
const MOST_COPIED: f64 = (1 << 30) as f64;

#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub rows: f64,
    /// The bytes of its leaves, as far as they are known.
    pub bytes: f64,
    /// How many of the scan's columns hold text.
    pub texts: usize,
    /// The time to load the scan's columns that cores can share, and that they cannot.
    pub shared: f64,
    pub serial: f64,
    /// Whether it is quickest to copy the database and decode that.
    pub is_copied: bool,
}

impl Size {
    /// The table's schema must be held.
    pub fn of(catalog: &Catalog, scan: &Scan) -> Result<Self> {
        let pages = Pages::in_place(catalog, &scan.table.schema).filter(|_| scan.is_stored());
        pages.map_or_else(
            || Self::unseen(catalog, scan),
            |pages| Self::sampled(&pages, scan),
        )
    }

    fn sampled(pages: &Pages, scan: &Scan) -> Result<Self> {
        let (table, mut bytes) = (&*scan.table, Vec::new());
        let leaves = tree::middle(pages, table, &mut bytes)?;
        let leaf = Page::new(&bytes[..pages.usable], table.is_keyed());
        let cells = leaf.as_ref().map_or(0, |leaf| leaf.cells().len()) as f64;
        let texts = leaf.map(|leaf| text_sizes(&leaf, table.is_keyed()));
        let each = scan.columns.iter().map(|&index| {
            let text = || texts.as_ref()?.get(table.columns.get(index)?.field?);
            match text() {
                Some(&bytes) if bytes > 0 => TEXT + KEPT * bytes as f64 / cells,
                _ => NUMBER,
            }
        });
        let (rows, bytes) = (leaves * cells, leaves * pages.size as f64);
        Ok(Self {
            rows,
            bytes,
            texts: each.clone().filter(|&time| time >= TEXT).count(),
            shared: bytes * READ + rows * (ROW + each.sum::<f64>()),
            serial: 0.0,
            is_copied: false,
        })
    }

    /// That of a table whose pages cannot be looked at.
    pub(super) fn unseen(catalog: &Catalog, scan: &Scan) -> Result<Self> {
        let table = &*scan.table;
        let (size, count) = catalog.db.pages(&table.schema)?;
        let all = size as f64 * f64::from(count);
        let mut rows = all / (8.0 + 4.0 * table.columns.len() as f64);
        if let Some(rowid) = table.rowid {
            let end = |end: &str| format!("(SELECT {end}({rowid}) FROM {})", table.sql_name());
            let span = format!("SELECT CAST({} - {} AS INT)", end("max"), end("min"));
            rows = rows.min(integer(&catalog.db.value(&span)?) as f64 + 1.0);
        }
        let each = scan
            .columns
            .iter()
            .map(|&index| match table.columns.get(index) {
                Some(column) if column.affinity == Affinity::Text => TEXT,
                _ => NUMBER,
            });
        let decoded = rows * (ROW + each.clone().sum::<f64>());
        let stepped = rows * STEPPED * (1 + scan.columns.len()) as f64 + decoded;
        let may_copy = Image::is_possible() && scan.is_stored() && all <= MOST_COPIED;
        let is_copied = may_copy && all * COPIED < stepped;
        Ok(Self {
            rows,
            bytes: 0.0,
            texts: each.filter(|&time| time >= TEXT).count(),
            shared: if is_copied { decoded } else { 0.0 },
            serial: if is_copied { all * COPIED } else { stepped },
            is_copied,
        })
    }
}

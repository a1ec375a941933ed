//! Decodes the records in a run of leaves into columns. Nothing in the file is trusted.

use rusqlite::types::ValueRef;

use super::pages::Pages;
use super::piece::{Piece, PieceBuilder};
use super::tree::{Link, Page};
use crate::value::Value;
use crate::{Error, Result};

/// Pages this far apart are read in one call, with those between them.
const GAP: u32 = 4;
/// The most bytes in one read, so that they are still in the core's cache when they are decoded.
const READ_BYTES: usize = 256 << 10;

/// A column to decode.
pub(super) struct Field {
    /// Its position in a record, unless it is the rowid.
    pub position: Option<usize>,
    /// Whether an integer stands for a real.
    pub is_real: bool,
    /// Its value in a record that was written before the column was added, once that is known.
    pub default: Option<Value>,
}

pub(super) enum Stop {
    Failed(Error),
    /// A record is too short for a field, whose default is not known.
    Short {
        row: usize,
        rowid: i64,
        field: usize,
    },
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Some rows of a table.
pub(super) struct Decoded {
    pub len: usize,
    /// The first rowid and the last.
    pub rowids: Option<(i64, i64)>,
    pub pieces: Vec<Piece>,
}

/// One thread's means to decode leaves.
pub(super) struct Decoder<'a> {
    pages: &'a Pages,
    is_keyed: bool,
    /// In the order of their positions.
    fields: &'a [Field],
    builders: Vec<PieceBuilder>,
    bytes: Vec<u8>,
    spilled: Vec<u8>,
    /// The interior page that was read last, and its number.
    parent: (u32, Vec<u8>),
}

#[inline(always)]
fn varint(bytes: &[u8], at: &mut usize) -> Option<u64> {
    let mut value = 0;
    for _ in 0..8 {
        let byte = *bytes.get(*at)?;
        *at += 1;
        value = value << 7 | u64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(value);
        }
    }
    *at += 1;
    Some(value << 8 | u64::from(*bytes.get(*at - 1)?))
}

/// The bytes that a value of a serial type takes.
#[inline(always)]
fn size(serial: u64) -> usize {
    const FIXED: [u8; 12] = [0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0];
    match FIXED.get(serial as usize) {
        Some(&size) => size.into(),
        None => ((serial - 12) / 2).min(u32::MAX.into()) as usize,
    }
}

/// The eight bytes at an offset, with zeros for those past the end.
#[inline(always)]
fn word(bytes: &[u8], at: usize) -> u64 {
    let rest = &bytes[at..];
    u64::from_be_bytes(
        rest.first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0))),
    )
}

impl<'a> Decoder<'a> {
    pub fn new(pages: &'a Pages, is_keyed: bool, fields: &'a [Field]) -> Self {
        Self {
            pages,
            is_keyed,
            fields,
            builders: fields.iter().map(|_| PieceBuilder::default()).collect(),
            bytes: Vec::new(),
            spilled: Vec::new(),
            parent: (0, Vec::new()),
        }
    }

    pub fn decode(&mut self, leaves: &[Link]) -> Result<Decoded, Stop> {
        let mut decoded = Decoded {
            len: 0,
            rowids: None,
            pieces: Vec::new(),
        };
        let mut bytes = std::mem::take(&mut self.bytes);
        let read = self.read(leaves, &mut bytes, &mut decoded);
        self.bytes = bytes;
        decoded.pieces = self.builders.iter_mut().map(PieceBuilder::take).collect();
        read.map(|()| decoded)
    }

    fn read(
        &mut self,
        mut leaves: &[Link],
        bytes: &mut Vec<u8>,
        to: &mut Decoded,
    ) -> Result<(), Stop> {
        let (size, usable) = (self.pages.size, self.pages.usable);
        let wanted = READ_BYTES.min(size * GAP as usize * leaves.len());
        bytes.resize(bytes.len().max(wanted), 0);
        while let Some(&Link { page: first, .. }) = leaves.first() {
            let near = |pair: &&[Link]| {
                let (before, page) = (pair[0].page, pair[1].page);
                let fits = (page.wrapping_sub(first) as usize) < bytes.len() / size;
                before < page && page - before <= GAP && fits
            };
            let (run, rest) = leaves.split_at(1 + leaves.windows(2).take_while(near).count());
            let span = (run[run.len() - 1].page - first + 1) as usize;
            self.pages.read(first, &mut bytes[..span * size])?;
            for link in run {
                let bytes = &bytes[(link.page - first) as usize * size..][..usable];
                let page = Page::new(bytes, self.is_keyed).filter(|page| page.is_leaf);
                let page = page.ok_or_else(Error::damaged)?;
                if self.is_keyed {
                    self.rows::<true>(bytes, page.cells(), to)?;
                    self.interior(link.then, to)?;
                } else {
                    self.rows::<false>(bytes, page.cells(), to)?;
                }
            }
            leaves = rest;
        }
        Ok(())
    }

    /// Decodes the row in a cell of an interior page, if there is such a page.
    fn interior(&mut self, (number, at): (u32, u16), to: &mut Decoded) -> Result<(), Stop> {
        if number == 0 {
            return Ok(());
        }
        let (held, mut bytes) = std::mem::take(&mut self.parent);
        if held != number {
            Page::read(self.pages, number, true, &mut bytes)?;
        }
        // The cell starts with the number of a child.
        self.rows::<true>(&bytes[..self.pages.usable], [usize::from(at) + 4], to)?;
        self.parent = (number, bytes);
        Ok(())
    }

    /// Decodes the rows at some offsets in a page.
    fn rows<const KEYED: bool>(
        &mut self,
        page: &[u8],
        cells: impl IntoIterator<Item = usize>,
        to: &mut Decoded,
    ) -> Result<(), Stop> {
        let (mut rowids, mut row, usable) = (to.rowids, to.len, self.pages.usable);
        // The longest record that needs no overflow page.
        let most = if KEYED {
            (usable - 12) * 64 / 255 - 23
        } else {
            usable - 35
        };
        for at in cells {
            let (len, rowid, local) = cell(page, at, KEYED).ok_or_else(Error::damaged)?;
            rowids = match rowids {
                _ if KEYED => None,
                None => Some((rowid, rowid)),
                Some((first, last)) if last < rowid => Some((first, rowid)),
                Some(_) => return Err(Error::damaged().into()),
            };
            let (fields, builders) = (self.fields, &mut self.builders);
            let missing = if len <= most {
                (len <= local.len()).then(|| record(local, len, rowid, fields, builders))
            } else {
                let held = gather(self.pages, (local, len), most, fields, &mut self.spilled)?;
                Some(record(&self.spilled, held, rowid, fields, builders))
            };
            if let Some(field) = missing.flatten().ok_or_else(Error::damaged)? {
                return Err(Stop::Short { row, rowid, field });
            }
            row += 1;
        }
        (to.rowids, to.len) = (rowids, row);
        Ok(())
    }
}

/// The length of a cell's record, its rowid, and the page from the record on.
#[inline(always)]
fn cell(page: &[u8], mut at: usize, is_keyed: bool) -> Option<(usize, i64, &[u8])> {
    let len = varint(page, &mut at)? as usize;
    let rowid = if is_keyed { 0 } else { varint(page, &mut at)? };
    Some((len, rowid as i64, &page[at..]))
}

/// The serial types of a record, if its header is here.
fn serials(record: &[u8]) -> Option<(usize, impl Iterator<Item = u64>)> {
    let mut at = 0;
    let len = varint(record, &mut at)? as usize;
    let header = record.get(..len)?;
    Some((len, std::iter::from_fn(move || varint(header, &mut at))))
}

/// The bytes of text and blobs that each field has in a leaf's rows.
pub(super) fn text_sizes(leaf: &Page, is_keyed: bool) -> Vec<usize> {
    let mut sizes = Vec::new();
    let records = leaf.cells().filter_map(|at| cell(leaf.bytes, at, is_keyed));
    for (_, serials) in records.filter_map(|cell| serials(cell.2)) {
        for (field, serial) in serials.enumerate().filter(|pair| pair.1 >= 12) {
            sizes.resize(sizes.len().max(field + 1), 0);
            sizes[field] += size(serial);
        }
    }
    sizes
}

/// Adds the record in the first `len` bytes to the builders. Gives nothing if it is damaged, and
/// else any field that it lacks and whose default is not known.
#[inline(always)]
fn record(
    bytes: &[u8],
    len: usize,
    rowid: i64,
    fields: &[Field],
    builders: &mut [PieceBuilder],
) -> Option<Option<usize>> {
    let (mut at, mut next) = (0, 0);
    let mut body = varint(bytes, &mut at)? as usize;
    let header = bytes.get(..body)?;
    for (index, (field, builder)) in fields.iter().zip(builders).enumerate() {
        let Some(position) = field.position else {
            builder.integer(rowid);
            continue;
        };
        while next < position && at < header.len() {
            body += size(varint(header, &mut at)?);
            next += 1;
        }
        if at >= header.len() {
            match &field.default {
                Some(default) => builder.push(default.as_ref()),
                None => return Some(Some(index)),
            }
            continue;
        }
        let (serial, start) = (varint(header, &mut at)?, body);
        let size = size(serial);
        (body, next) = (body + size, next + 1);
        if body > len {
            return None;
        }
        match serial {
            7 => builder.real(f64::from_bits(word(bytes, start))),
            1..=9 => {
                // Chosen without a branch, since 0 and 1 come among other small numbers.
                let stored = (word(bytes, start) as i64).wrapping_shr(64 - 8 * size as u32);
                let integer = std::hint::select_unpredictable(size == 0, serial as i64 - 8, stored);
                match field.is_real {
                    true => builder.real(integer as f64),
                    false => builder.integer(integer),
                }
            }
            0 => builder.push(ValueRef::Null),
            10 | 11 => return None,
            _ if serial % 2 == 1 => builder.push(ValueRef::Text(&bytes[start..body])),
            _ => builder.push(ValueRef::Blob(&bytes[start..body])),
        }
    }
    Some(None)
}

/// How many bytes of a record hold its header and the wanted fields, if its header is here.
fn needed(start: &[u8], fields: &[Field]) -> Option<usize> {
    let (header, serials) = serials(start)?;
    let wanted = fields.last().and_then(|field| field.position);
    let sizes = serials.take(wanted.map_or(0, |last| last + 1)).map(size);
    Some(header + sizes.sum::<usize>())
}

/// Copies a record that goes on in overflow pages, as far as it is needed, and gives that length.
#[cold]
fn gather(
    pages: &Pages,
    (cell, len): (&[u8], usize),
    most: usize,
    fields: &[Field],
    to: &mut Vec<u8>,
) -> Result<usize> {
    let (usable, least) = (pages.usable, (pages.usable - 12) * 32 / 255 - 23);
    let kept = least + (len - least) % (usable - 4);
    let kept = if kept <= most { kept } else { least };
    let link = |bytes: &[u8], at: usize| Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?));
    let plausible = len / (usable - 4) <= pages.count as usize && len <= i32::MAX as usize;
    let mut next = link(cell, kept)
        .filter(|_| plausible)
        .ok_or_else(Error::damaged)?;
    to.clear();
    to.extend_from_slice(&cell[..kept]);
    let (wanted, mut page) = (needed(to, fields).unwrap_or(len).min(len), Vec::new());
    while to.len() < wanted {
        page.resize(pages.size, 0);
        pages.read(next, &mut page)?;
        next = link(&page, 0).ok_or_else(Error::damaged)?;
        to.extend_from_slice(&page[4..usable]);
    }
    Ok(wanted)
}

//! Decodes the records in a run of leaves into columns. Nothing in the file is trusted.

use rusqlite::types::ValueRef;

use super::pages::Pages;
use super::piece::{Piece, PieceBuilder};
use super::tree::Page;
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
    /// The record with this rowid is too short for this field, whose default is not known.
    Short(i64, usize),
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
    /// In the order of their positions.
    fields: &'a [Field],
    builders: Vec<PieceBuilder>,
    bytes: Vec<u8>,
    spilled: Vec<u8>,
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
    pub fn new(pages: &'a Pages, fields: &'a [Field]) -> Self {
        Self {
            pages,
            fields,
            builders: fields.iter().map(|_| PieceBuilder::default()).collect(),
            bytes: Vec::new(),
            spilled: Vec::new(),
        }
    }

    pub fn decode(&mut self, leaves: &[u32]) -> Result<Decoded, Stop> {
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
        mut leaves: &[u32],
        bytes: &mut Vec<u8>,
        to: &mut Decoded,
    ) -> Result<(), Stop> {
        let size = self.pages.size;
        bytes.resize(READ_BYTES.min(size * self.pages.count as usize), 0);
        while let Some(&first) = leaves.first() {
            let near = |pair: &&[u32]| {
                let fits = (pair[1].wrapping_sub(first) as usize) < bytes.len() / size;
                pair[0] < pair[1] && pair[1] - pair[0] <= GAP && fits
            };
            let (run, rest) = leaves.split_at(1 + leaves.windows(2).take_while(near).count());
            let span = (run[run.len() - 1] - first + 1) as usize;
            self.pages.read(first, &mut bytes[..span * size])?;
            for number in run {
                let page =
                    Page::new(&bytes[(number - first) as usize * size..][..self.pages.usable]);
                self.leaf(
                    &page
                        .filter(|page| page.is_leaf)
                        .ok_or_else(Error::damaged)?,
                    to,
                )?;
            }
            leaves = rest;
        }
        Ok(())
    }

    fn leaf(&mut self, page: &Page, to: &mut Decoded) -> Result<(), Stop> {
        let mut rowids = to.rowids;
        for mut at in page.cells() {
            let len = varint(page.bytes, &mut at).ok_or_else(Error::damaged)? as usize;
            let rowid = varint(page.bytes, &mut at).ok_or_else(Error::damaged)? as i64;
            rowids = match rowids {
                None => Some((rowid, rowid)),
                Some((first, last)) if last < rowid => Some((first, rowid)),
                Some(_) => return Err(Error::damaged().into()),
            };
            let (fields, builders, local) = (self.fields, &mut self.builders, &page.bytes[at..]);
            let missing = if len <= self.pages.usable - 35 {
                (len <= local.len()).then(|| record(local, len, rowid, fields, builders))
            } else {
                let held = gather(self.pages, local, len, fields, &mut self.spilled)?;
                Some(record(&self.spilled, held, rowid, fields, builders))
            };
            if let Some(field) = missing.flatten().ok_or_else(Error::damaged)? {
                return Err(Stop::Short(rowid, field));
            }
        }
        to.rowids = rowids;
        to.len += page.cells().len();
        Ok(())
    }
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
    let mut at = 0;
    let mut end = varint(start, &mut at)? as usize;
    let header = start.get(..end)?;
    let wanted = fields.last().and_then(|field| field.position);
    for _ in 0..wanted.map_or(0, |last| last + 1) {
        end += varint(header, &mut at).map_or(0, size);
    }
    Some(end)
}

/// Copies a record that goes on in overflow pages, as far as it is needed, and gives that length.
#[cold]
fn gather(
    pages: &Pages,
    cell: &[u8],
    len: usize,
    fields: &[Field],
    to: &mut Vec<u8>,
) -> Result<usize> {
    let (usable, least) = (pages.usable, (pages.usable - 12) * 32 / 255 - 23);
    let kept = least + (len - least) % (usable - 4);
    let kept = if kept <= usable - 35 { kept } else { least };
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

//! Puts pieces on a device, as narrowly as their values allow.

use std::sync::Arc;

use rayon::prelude::*;
use sortie::Device;

use super::dictionary::{Codes, Dictionary};
use super::piece::{Piece, Summary};
use crate::kernel::{Array, Storage};
use crate::value::Class;
use crate::{Layout, Result};

/// The bytes that are made ready on the host for one copy.
const WINDOW: usize = 64 << 20;
/// Each array starts at a multiple of this, and may be read as far as the next.
const ALIGN: usize = 32;

/// What the numbers in a column's array mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Coding {
    /// No array: the values count up by one from the least.
    Sequence,
    /// Integers, whole reals or codes, less a base. The number after the last stands for NULL.
    Offset {
        base: i64,
        last: u64,
    },
    /// Reals, with NaN for NULL.
    Single,
    Double,
    /// The bits of a value of any class, which a second array gives.
    Tagged,
}

/// A column on a device.
#[derive(Debug)]
pub(crate) struct Column {
    pub summary: Summary,
    pub coding: Coding,
    pub dictionary: Option<Arc<Dictionary>>,
    /// The numbers if there are any, then the classes if they are tagged.
    pub arrays: Vec<Array>,
}

impl Column {
    /// The bytes that it takes on the device, and those of its dictionary.
    pub fn size(&self) -> usize {
        let arrays = self.arrays.iter().map(|array| array.len * array.width);
        let strings = self.dictionary.iter().map(|own| own.strings.size());
        arrays.chain(strings).sum()
    }
}

/// An array that is about to be written.
struct Lane {
    column: usize,
    is_tags: bool,
    width: usize,
    /// From the start of its row.
    offset: usize,
}

/// Chooses how to hold some values, and gives the width of each array.
fn choose(summary: &Summary, strings: usize) -> (Coding, Vec<usize>) {
    let offset = |(least, greatest): (i64, i64)| {
        let nulls = u64::from(summary.classes.has(Class::Null));
        let width = |last: u64| {
            let bits = 64 - last.checked_add(nulls)?.leading_zeros() as usize;
            Some(bits.div_ceil(8).next_power_of_two())
        };
        let narrowest = width(greatest.abs_diff(least))?;
        // A base of zero need not be added.
        let plain = least >= 0 && width(greatest as u64) == Some(narrowest);
        let base = if plain { 0 } else { least };
        let last = greatest.abs_diff(base);
        Some((Coding::Offset { base, last }, vec![narrowest]))
    };
    let chosen = match summary.classes.without_null().only() {
        _ if summary.is_sequence() => Some((Coding::Sequence, vec![])),
        Some(Class::Null) => Some((Coding::Sequence, vec![])),
        Some(Class::Integer) => offset(summary.range),
        Some(Class::Real) if summary.whole => offset(summary.range),
        Some(Class::Real) if summary.single => Some((Coding::Single, vec![4])),
        Some(Class::Real) => Some((Coding::Double, vec![8])),
        Some(Class::Bytes) => offset((0, strings as i64 - 1)),
        None => None,
    };
    chosen.unwrap_or((Coding::Tagged, vec![8, 1]))
}

/// The numbers that stand for a piece in one of its column's arrays.
fn encode(piece: &Piece, codes: Option<&Codes>, coding: Coding, is_tags: bool, to: &mut Vec<u64>) {
    let number = |class: Class, bits: u64| {
        let real = if class == Class::Null {
            f64::NAN
        } else {
            f64::from_bits(bits)
        };
        let bits = match (class, codes) {
            (Class::Bytes, Some(codes)) => codes.get(bits),
            _ => bits,
        };
        match (coding, class) {
            _ if is_tags => class as u64,
            (Coding::Offset { last, .. }, Class::Null) => last + 1,
            (Coding::Offset { base, .. }, Class::Real) => (real as i64).wrapping_sub(base) as u64,
            (Coding::Offset { base, .. }, _) => bits.wrapping_sub(base as u64),
            (Coding::Single, _) => (real as f32).to_bits().into(),
            (Coding::Double, _) => real.to_bits(),
            (Coding::Sequence | Coding::Tagged, _) => bits,
        }
    };
    piece.unpack(to);
    match (piece.summary.classes.only(), coding) {
        (Some(Class::Real), Coding::Double) => {}
        (Some(Class::Integer), Coding::Offset { base, .. }) => {
            to.iter_mut()
                .for_each(|bits| *bits = bits.wrapping_sub(base as u64));
        }
        (Some(class), _) => to.iter_mut().for_each(|bits| *bits = number(class, *bits)),
        (None, _) => {
            let pairs = to.iter_mut().zip(&piece.tags);
            pairs.for_each(|(bits, &class)| *bits = number(class, *bits));
        }
    }
}

fn write(numbers: &[u64], lane: &Lane, stride: usize, to: &mut [u8]) {
    fn of<const WIDTH: usize>(numbers: &[u64], offset: usize, stride: usize, to: &mut [u8]) {
        let low =
            |number: &u64| -> [u8; WIDTH] { std::array::from_fn(|i| number.to_le_bytes()[i]) };
        if stride == WIDTH {
            let places = to.as_chunks_mut().0.iter_mut();
            return places
                .zip(numbers)
                .for_each(|(to, number)| *to = low(number));
        }
        for (row, number) in to.chunks_exact_mut(stride).zip(numbers) {
            row[offset..][..WIDTH].copy_from_slice(&low(number));
        }
    }
    [of::<1>, of::<2>, of::<4>, of::<8>][lane.width.ilog2() as usize](
        numbers,
        lane.offset,
        stride,
        to,
    )
}

/// The bytes that a column with at most so many strings would take on a device.
pub(super) fn packed_size(summary: &Summary, strings: usize) -> usize {
    summary.len * choose(summary, strings.max(1)).1.iter().sum::<usize>()
}

/// Uploads columns whose pieces have the same lengths.
pub(crate) fn pack(device: &Device, pieces: &[Vec<Piece>], layout: Layout) -> Result<Vec<Column>> {
    let (mut columns, mut codes, mut lanes) = (Vec::new(), Vec::new(), Vec::new());
    for (column, pieces) in pieces.iter().enumerate() {
        let summary =
            (pieces.iter().map(|piece| piece.summary)).fold(Summary::EMPTY, Summary::then);
        let strings = || Vec::from_iter(pieces.iter().map(|piece| &piece.strings));
        let has_strings = summary.classes.has(Class::Bytes);
        let merged = has_strings.then(|| Dictionary::merge(&strings(), summary.len));
        let (dictionary, numbering) = merged.unzip();
        let (coding, widths) = choose(&summary, dictionary.as_ref().map_or(0, Dictionary::len));
        lanes.extend(
            widths
                .into_iter()
                .zip([false, true])
                .map(|(width, is_tags)| Lane {
                    column,
                    is_tags,
                    width,
                    offset: 0,
                }),
        );
        codes.push(numbering.unwrap_or_default());
        columns.push(Column {
            summary,
            coding,
            dictionary: dictionary.map(Arc::new),
            arrays: Vec::new(),
        });
    }
    let Some(len) = lanes.first().map(|lane| columns[lane.column].summary.len) else {
        return Ok(columns);
    };
    // Widest first, so that each is aligned in a row.
    lanes.sort_by_key(|lane| std::cmp::Reverse(lane.width));
    let (in_buffer, in_row) = match layout {
        Layout::Rows => (lanes.len(), lanes.len()),
        Layout::Block => (lanes.len(), 1),
        Layout::Shards => (1, 1),
    };
    let stride = |row: &[Lane]| {
        (row.iter().map(|lane| lane.width).sum::<usize>()).next_multiple_of(row[0].width)
    };
    let extent = |row: &[Lane]| (len * stride(row)).next_multiple_of(ALIGN);
    let mut staged = Vec::<u8>::new();
    for lanes in lanes.chunks_mut(in_buffer) {
        let words = lanes.chunks(in_row).map(extent).sum::<usize>() / 8;
        // SAFETY: any bits are a number, and the padding is read only for rows that are dropped.
        let mut buffer = unsafe { device.uninit::<u64>(words)? };
        let (mut start, mut places) = (0, Vec::new());
        for row in lanes.chunks_mut(in_row) {
            let (stride, mut offset) = (stride(row), 0);
            for lane in row.iter_mut() {
                lane.offset = offset;
                places.push((start + offset, stride));
                offset += lane.width;
            }
            let lens = Vec::from_iter(pieces[0].iter().map(|piece| piece.summary.len * stride));
            let (mut next, mut at) = (0, start);
            while next < lens.len() {
                let (first, mut bytes) = (next, 0);
                while next < lens.len() && bytes < WINDOW {
                    (bytes, next) = (bytes + lens[next], next + 1);
                }
                if staged.len() < bytes {
                    staged = vec![0; bytes + bytes / 8];
                }
                let mut rest = &mut staged[..bytes];
                let parts = (first..next).filter_map(|i| Some((i, rest.split_off_mut(..lens[i])?)));
                let parts = Vec::from_iter(parts).into_par_iter().with_min_len(2);
                parts.for_each_init(Vec::new, |numbers, (index, to)| {
                    for lane in row.iter() {
                        let (piece, codes) = (&pieces[lane.column][index], &codes[lane.column]);
                        let coding = columns[lane.column].coding;
                        encode(piece, codes.get(index), coding, lane.is_tags, numbers);
                        write(numbers, lane, stride, to);
                    }
                });
                let mut to = buffer.as_mut_slice().cast::<u8>()?;
                to.slice_mut(at..at + bytes)
                    .copy_from_slice(&staged[..bytes])?;
                at += bytes;
            }
            start += extent(row);
        }
        let storage = Arc::new(Storage::Wide(buffer));
        for (lane, (offset, stride)) in lanes.iter().zip(places) {
            columns[lane.column].arrays.push(Array {
                storage: storage.clone(),
                offset,
                stride,
                width: lane.width,
                len,
                padded: layout == Layout::Shards,
            });
        }
    }
    Ok(columns)
}

//! Counts the digits in each tile of a level, and adds the counts up over the tiles.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::super::key::{Differences, Key};
use super::super::rows::Rows;
use super::super::tile::{batch, stream};
use super::level::{COUNTERS, Level, Run, TILES};
use super::radix::Radix;
use super::shape::BATCH_BYTES;
use super::{Sort, Table};
use crate::kernel::{Fixed, Scattered};
use crate::{Buffer, Code, Data, Group, Result, device, kernel};

/// The neighbouring digits whose counts lie together: a sector of memory.
const COLUMNS: usize = 8;
/// The counts that a lane loads before it uses any.
const BATCH: usize = 16;

impl<'a, A: Data, B: Data, K: Key, F: Code<((A, B),), Output = K>> Radix<'a, A, B, F> {
    /// For each tile and digit, the sum of that digit's counts in the tiles before.
    pub fn count(&self, level: &mut Level, from: Table<'a, A, B>) -> Result<Buffer<u32>> {
        let Sort {
            device,
            origin,
            shape,
            ..
        } = self.sort;
        // SAFETY: the rows of listed tiles are written, and the one after; no other is read.
        let mut sums = unsafe { device.uninit::<u32>((level.tiles.len() + 1) * shape.radix())? };
        let (counts, differing) = (sums.as_scattered(), level.differing.as_atomic());
        let (segments, tiles, key) = (&level.segments, &level.tiles, self.key);
        let listed = self.counters.slice(level.depth * COUNTERS..);
        let digit_bits = Fixed(shape.digit_bits);
        let groups = device.groups(tiles.len());
        groups.launch(
            origin,
            // SAFETY: listed tiles lie in the rows, and name listed segments.
            kernel!(|group| unsafe {
                if group.index() < *listed.get_unchecked(TILES) as usize {
                    let tile: Run = *tiles.get_unchecked(group.index());
                    let model = segments.get_unchecked(tile.link as usize).start as usize;
                    let key_at =
                        |index: usize| group.blame(index, || key.call((from.read(index),)));
                    let differing = differing.get_unchecked(tile.link as usize);
                    count_tile(group, (tile, model), digit_bits, key_at, counts, differing);
                }
            }),
        )?;
        let (lanes, radix) = (device.group_lanes(1024), Fixed(shape.radix() as u16));
        let groups = device.groups(shape.radix() / columns(lanes)).lanes(lanes);
        groups.launch(
            origin,
            // SAFETY: there is a row for each listed tile and one more.
            kernel!(|group| unsafe {
                sum_columns(group, counts, *listed.get_unchecked(TILES) as usize, radix);
            }),
        )?;
        Ok(sums)
    }
}

/// Where the count of a digit in a tile lies, in a table of `len` counts. Neighbouring tiles lie
/// together, since that is how they are added up.
#[device]
#[inline(always)]
pub(super) fn cell((len, radix): (usize, usize), tile: usize, digit: usize) -> usize {
    (digit / COLUMNS * (len / radix) + tile) * COLUMNS + digit % COLUMNS
}

/// Writes this group's row of counts, and raises `differing` to the bits in which a key of its
/// tile differs from that of row `model`.
///
/// # Safety
///
/// The tile must lie in what `key_at` reads, and `counts` must have a row for each group.
#[device]
#[inline(always)]
unsafe fn count_tile<K: Key>(
    group: Group,
    (tile, model): (Run, usize),
    digit_bits: usize,
    key_at: impl Fn(usize) -> K + Copy,
    counts: Scattered<u32>,
    differing: &AtomicU32,
) {
    let (radix, digit) = (1_usize << digit_bits, tile.digit(digit_bits));
    let (model, mut differences) = (key_at(model), Differences(0));
    let bins = group.shared::<u32>(radix + 1);
    // Keys that are known to be equal need not be read.
    let sizes = (
        if tile.bits == 0 { 0 } else { tile.len as usize },
        const { batch(BATCH_BYTES, K::SIZE) },
    );
    stream(
        group,
        sizes,
        |index| key_at(tile.start as usize + index),
        |_, key| {
            differences.note(key, model);
            bins.fetch_add(digit.of(key), 1);
        },
    );
    let bits = group
        .subgroup()
        .reduce(differences.bits::<K>(), |a, b| a.max(b));
    if group.subgroup().lane() == 0 {
        bins.fetch_max(radix, bits);
    }
    group.barrier();
    for digit in group.share(0..radix) {
        // SAFETY: the row is this group's.
        unsafe {
            counts.write(
                cell((counts.len(), radix), group.index(), digit),
                bins.get(digit),
            )
        };
    }
    if group.lane() == 0 {
        differing.fetch_max(bins.get(radix), Relaxed);
    }
}

/// The digits whose counts a group of so many lanes adds up.
#[device]
#[inline(always)]
fn columns(lanes: usize) -> usize {
    (lanes / 128).clamp(1, COLUMNS)
}

/// Replaces each count of some digits by the sum of those in the tiles before it, and adds a row of
/// totals. A column's sums all have an offset, so only their differences mean anything.
///
/// # Safety
///
/// `counts` must have `tiles + 1` rows of `radix`, and each group other columns.
#[device]
#[inline(always)]
unsafe fn sum_columns(group: Group, counts: Scattered<u32>, tiles: usize, radix: usize) {
    let columns = columns(group.lanes());
    let (parts, column, part) = (
        group.lanes() / columns,
        group.lane() % columns,
        group.lane() / columns,
    );
    let each = tiles.div_ceil(parts);
    let (start, end) = (tiles.min(part * each), tiles.min((part + 1) * each));
    let at = |tile: usize| {
        cell(
            (counts.len(), radix),
            tile,
            group.index() * columns + column,
        )
    };
    let batch = |first: usize| {
        let mut batch = [0; BATCH];
        for k in 0..BATCH {
            if first + k < end {
                // SAFETY: this part of this column is the lane's alone.
                batch[k] = unsafe { counts.read(at(first + k)) };
            }
        }
        batch
    };
    // SAFETY: each lane writes an element between each two barriers, and only its own counts.
    unsafe {
        let (sums, mut sum) = (group.shared_uninit::<u32>(group.lanes()), 0);
        for first in (start..end).step_by(BATCH) {
            for count in batch(first) {
                sum += count;
            }
        }
        sums.set(column * parts + part, sum);
        group.barrier();
        let before = group
            .exclusive_scan(sums.get(group.lane()), 0, |a: u32, b| a + b)
            .0;
        sums.set(group.lane(), before);
        group.barrier();
        sum = sums.get(column * parts + part);
        for first in (start..end).step_by(BATCH) {
            let batch = batch(first);
            for k in 0..BATCH {
                if first + k < end {
                    counts.write(at(first + k), sum);
                }
                sum += batch[k];
            }
        }
        if part == parts - 1 {
            counts.write(at(tiles), sum);
        }
    }
}

//! The lists through which one level of a radix sort hands its work to the next.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::super::tile::{Rows, scan_counts};
use super::digit::Digit;
use crate::kernel::Scattered;
use crate::{Group, device};

/// A run of rows whose keys differ in their low `bits` at most.
#[device]
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(super) struct Run {
    pub start: u32,
    pub len: u32,
    pub bits: u16,
    /// 1 if its [digit](super::digit) floats.
    pub floats: u16,
    /// For a segment, its first tile; for a tile, its segment; for a bucket, 1 if it lies in the
    /// spare copy.
    pub link: u32,
}

/// The counters of a level: the lengths of its lists.
pub(super) const SEGMENTS: usize = 0;
pub(super) const TILES: usize = 1;
pub(super) const BUCKETS: usize = 2;
pub(super) const CROWDED: usize = 3;
/// 1 if some segment is known to hold different keys.
pub(super) const UNEQUAL: usize = 4;
/// A multiple of 16 bytes, so that each level's are aligned.
pub(super) const COUNTERS: usize = 8;

/// The neighbouring digits whose counts lie together: a sector of memory.
const COLUMNS: usize = 8;
/// The counts that a lane loads before it uses any.
const BATCH: usize = 16;

/// The segments of a level, their tiles, and the bits in which each one's keys turn out to differ.
pub(super) type Lists<'a> = (Scattered<'a, Run>, Scattered<'a, Run>, Scattered<'a, u32>);

#[device]
impl Run {
    /// The tiles of so many rows that cover it. A division that could fault would slow every launch
    /// after it.
    #[inline(always)]
    fn tiles(self, tile: u32) -> u32 {
        self.len.div_ceil(tile.max(1))
    }

    /// The digit that splits it.
    #[inline(always)]
    pub fn digit(self, width: usize) -> Digit {
        Digit::new(self.bits as u32, self.floats != 0, width)
    }
}

/// Where the count of a digit in a tile lies, in a table of `len` counts. Neighbouring tiles lie
/// together, since that is how they are added up.
#[device]
#[inline(always)]
pub(super) fn cell((len, radix): (usize, usize), tile: usize, digit: usize) -> usize {
    (digit / COLUMNS * (len / radix) + tile) * COLUMNS + digit % COLUMNS
}

/// Lists every `step`th tile of a segment, from the `first`.
///
/// # Safety
///
/// Those entries must be this lane's alone.
#[device]
#[inline(always)]
pub(super) unsafe fn list_tiles(
    tiles: Scattered<Run>,
    (segment, link): (Run, u32),
    tile: u32,
    (first, step): (usize, usize),
) {
    for index in (first..segment.tiles(tile) as usize).step_by(step) {
        let offset = index as u32 * tile;
        let (start, len) = (segment.start + offset, tile.min(segment.len - offset));
        // SAFETY: the list has room for every segment's tiles.
        unsafe {
            tiles.write(
                segment.link as usize + index,
                Run {
                    start,
                    len,
                    link,
                    ..segment
                },
            )
        };
    }
}

/// The digits whose counts a group of so many lanes adds up.
#[device]
#[inline(always)]
pub(super) fn columns(lanes: usize) -> usize {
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
pub(super) unsafe fn sum_columns(group: Group, counts: Scattered<u32>, tiles: usize, radix: usize) {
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

/// What the planning of one level reads and writes.
#[device]
#[derive(Clone, Copy)]
pub(super) struct Planner<'a> {
    pub digit_bits: usize,
    pub tile: u32,
    /// The most rows in a bucket.
    pub bucket: u32,
    /// Whether this level moves its rows to the spare copy.
    pub to_spare: bool,
    /// See [`sum_columns`].
    pub sums: &'a [u32],
    /// For each segment and digit, what turns a tile's sum into the place of its first such row.
    pub bases: Scattered<'a, u32>,
    pub next: Lists<'a>,
    pub next_counters: &'a [AtomicU32],
    pub buckets: Scattered<'a, Run>,
    pub bucket_count: &'a AtomicU32,
}

#[device]
impl Planner<'_> {
    /// Finds where each digit's rows of this group's segment go, and what is left to do there.
    /// Its keys differ in exactly `bits`.
    ///
    /// # Safety
    ///
    /// The lists must have room for all that the level could add.
    #[inline(always)]
    pub unsafe fn plan(self, group: Group, segment: Run, bits: u16) {
        if bits == 0 {
            return;
        }
        let (radix, team) = (1_usize << self.digit_bits, group.subgroup());
        let first = segment.link as usize;
        let last = first + segment.tiles(self.tile) as usize;
        // SAFETY: each element is written by one lane before a barrier, and read after it. The
        // counters hand out each entry of a list once.
        unsafe {
            let (starts, children) = (
                group.shared_uninit::<u32>(radix + 1),
                group.shared_uninit::<(Run, u32)>(radix),
            );
            let (starts, children, sums) =
                (starts.as_scattered(), children.as_scattered(), self.sums);
            let sum = |tile: usize, digit: usize| {
                *sums.get_unchecked(cell((sums.len(), radix), tile, digit))
            };
            scan_counts(
                group,
                radix,
                |digit| sum(last, digit) - sum(first, digit),
                |digit, before, _| {
                    starts.write(digit, segment.start + before);
                    let base = (segment.start + before).wrapping_sub(sum(first, digit));
                    self.bases.write(group.index() * radix + digit, base);
                },
            );
            if group.lane() == 0 {
                starts.write(radix, segment.start + segment.len);
            }
            group.barrier();
            for digit in group.share(0..radix) {
                let mut run = self.gather(starts, digit, segment.digit(self.digit_bits));
                run.bits = run.bits.min(bits);
                if bits > segment.bits {
                    // The digit was guessed too low, so the rows are only copied.
                    run = Run {
                        len: if digit == 0 { segment.len } else { 0 },
                        bits,
                        floats: 0,
                        ..segment
                    };
                }
                children.write(digit, self.enlist(run));
            }
            group.barrier();
            for digit in (team.index_in_group()..radix).step_by(team.per_group()) {
                list_tiles(
                    self.next.1,
                    children.read(digit),
                    self.tile,
                    (team.lane(), team.lanes()),
                );
            }
        }
    }

    /// The rows of the widest aligned block of digits that holds this one and fits a bucket. Only
    /// the block's first digit gets them.
    #[inline(always)]
    unsafe fn gather(self, starts: Scattered<u32>, digit: usize, split: Digit) -> Run {
        // SAFETY: there is a start for each digit, and one after the last.
        let block = |level: usize| unsafe {
            let first = digit >> level << level;
            let start = starts.read(first);
            (first, start, starts.read(first + (1 << level)) - start)
        };
        let mut level = 0;
        for wider in 1..self.digit_bits {
            level += (block(wider).2 <= self.bucket) as usize;
        }
        let (first, start, len) = block(level);
        let (len, bits) = (
            if first == digit { len } else { 0 },
            split.bits_between(first, first + (1 << level)) as u16,
        );
        Run {
            start,
            len,
            bits,
            floats: 0,
            link: self.to_spare as u32,
        }
    }

    /// Lists a run as a bucket or a segment, unless it is finished. Gives it as a segment with its
    /// index, which is empty if it is none.
    #[inline(always)]
    unsafe fn enlist(self, run: Run) -> (Run, u32) {
        let nothing = (Run { len: 0, ..run }, 0);
        if run.len == 0 || (!self.to_spare && (run.len == 1 || run.bits == 0)) {
            return nothing;
        }
        // SAFETY: the counters hand out each entry once, and the lists have room.
        unsafe {
            if run.len <= self.bucket {
                self.buckets
                    .write(self.bucket_count.fetch_add(1, Relaxed) as usize, run);
                return nothing;
            }
            let index = self
                .next_counters
                .get_unchecked(SEGMENTS)
                .fetch_add(1, Relaxed);
            let link = self
                .next_counters
                .get_unchecked(TILES)
                .fetch_add(run.tiles(self.tile), Relaxed);
            self.next.0.write(index as usize, Run { link, ..run });
            self.next.2.write(index as usize, 0);
            (Run { link, ..run }, index)
        }
    }
}

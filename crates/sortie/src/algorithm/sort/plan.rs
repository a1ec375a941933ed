//! Finds where the rows of each digit go, and lists the buckets and segments that they make.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::super::rows::Rows;
use super::super::tile::scan_counts;
use super::count::cell;
use super::digit::Digit;
use super::level::{BUCKETS, COUNTERS, Level, Run, SEGMENTS, TILES, list_tiles};
use super::shape::Shape;
use crate::kernel::{Count, Fixed, Origin, Scattered};
use crate::{Buffer, Group, Result, device, kernel};

/// Fills the next level and adds to the buckets, and gives the bases. It knows nothing of the rows,
/// so every sort shares its kernel.
pub(super) fn plan(
    origin: Origin,
    shape: Shape,
    (level, next): (&Level, &mut Level),
    sums: &Buffer<u32>,
    (buckets, batch): (&mut Buffer<Run>, usize),
    counters: &mut Buffer<u32>,
) -> Result<Buffer<u32>> {
    let (device, depth) = (sums.device(), level.depth);
    // SAFETY: the bases of a segment are written if it is to be split, and read only then.
    let mut all_bases = unsafe { device.uninit::<u32>(level.segments.len() * shape.radix())? };
    let (bases, buckets, counters) = (
        all_bases.as_scattered(),
        buckets.as_scattered(),
        counters.as_atomic(),
    );
    let next = (
        next.segments.as_scattered(),
        next.tiles.as_scattered(),
        next.differing.as_scattered(),
    );
    let (segments, differing) = (&level.segments, &level.differing);
    let (digit_bits, tile, bucket) = (
        Fixed(shape.digit_bits),
        shape.tile as u32,
        shape.bucket as u32,
    );
    let (own, batch, to_spare) = (
        Count(depth * COUNTERS),
        Count(batch * COUNTERS),
        depth.is_multiple_of(2),
    );
    let groups = device.groups(segments.len());
    groups.launch(
        origin,
        // SAFETY: there are counters for each depth, and the lists were sized for the worst keys.
        kernel!(|group| unsafe {
            if group.index() < counters.get_unchecked(own + SEGMENTS).load(Relaxed) as usize {
                let next_counters = counters.get_unchecked(own + COUNTERS..own + 2 * COUNTERS);
                let bucket_count = counters.get_unchecked(batch + BUCKETS);
                let planner = Planner {
                    digit_bits,
                    tile,
                    bucket,
                    to_spare,
                    sums,
                    bases,
                    next,
                    next_counters,
                    buckets,
                    bucket_count,
                };
                planner.plan(
                    group,
                    *segments.get_unchecked(group.index()),
                    *differing.get_unchecked(group.index()) as u16,
                );
            }
        }),
    )?;
    Ok(all_bases)
}

/// The segments of a level, their tiles, and the bits in which each one's keys turn out to differ.
type Lists<'a> = (Scattered<'a, Run>, Scattered<'a, Run>, Scattered<'a, u32>);

/// What the planning of one level reads and writes.
#[device]
#[derive(Clone, Copy)]
struct Planner<'a> {
    digit_bits: usize,
    tile: u32,
    /// The most rows in a bucket.
    bucket: u32,
    /// Whether this level moves its rows to the spare copy.
    to_spare: bool,
    /// See [`Radix::count`](super::radix::Radix::count).
    sums: &'a [u32],
    /// For each segment and digit, what turns a tile's sum into the place of its first such row.
    bases: Scattered<'a, u32>,
    next: Lists<'a>,
    next_counters: &'a [AtomicU32],
    buckets: Scattered<'a, Run>,
    bucket_count: &'a AtomicU32,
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
    unsafe fn plan(self, group: Group, segment: Run, bits: u16) {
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

//! A radix sort that starts from the most significant digit.
//!
//! Each *level* splits every unsorted *segment* by the top digit in which its keys differ, and moves
//! it between the buffer and a spare copy. A part that fits shared memory is a *bucket*, which one
//! group finishes; a larger one is a segment of the next level. So the number of passes follows
//! from the length and the spread of the keys, and not from their width. No group waits for another.

use std::sync::atomic::Ordering::Relaxed;

use super::super::key::{Key, same};
use super::super::rows::Rows;
use super::super::tile::{batch, stream};
use super::digit::{SAMPLES, guess};
use super::level::{COUNTERS, CROWDED, Level, Run, SEGMENTS, TILES, UNEQUAL, list_tiles};
use super::merge::sort_runs;
use super::plan::plan;
use super::shape::levels;
use super::{Sort, key_order};
use crate::kernel::Fixed;
use crate::{Buffer, Code, Data, Kernel, Result, kernel};

/// The most rows, which 32 bits must count.
pub(super) const MOST_ROWS: usize = 1 << 31;

/// One sort. Its steps are in the modules that are named for them.
pub(super) struct Radix<'a, A: Data, B: Data, F> {
    pub sort: Sort<'a, A, B>,
    pub key: Kernel<((A, B),), F>,
    /// [`COUNTERS`] for each level.
    pub counters: Buffer<u32>,
}

/// Sorts at most [`MOST_ROWS`]. It waits, to learn whether the keys need more levels.
pub(super) fn sort<A: Data, B: Data, K: Key, F: Code<((A, B),), Output = K>>(
    sort: Sort<A, B>,
    key: Kernel<((A, B),), F>,
) -> Result<()> {
    let Sort {
        device, len, shape, ..
    } = sort;
    // The first level may take no bits, after a wrong guess, and the last may only copy back.
    let deepest = K::WIDTH.div_ceil(shape.digit_bits.into()) as usize + 2;
    // SAFETY: `start` overwrites it.
    let counters = unsafe { device.uninit(COUNTERS * (deepest + 1))? };
    let mut radix = Radix {
        sort,
        key,
        counters,
    };
    let mut level = radix.start()?;
    // Evenly spread keys need this many levels, which are queued at once.
    let mut levels = levels(len, shape.bucket, shape.digit_bits).min(deepest);
    loop {
        let batch = level.depth;
        let most = (level.segments.len()).saturating_mul(shape.radix().pow(levels as u32) * 2);
        // A bucket is half of a block of digits that was too long for one.
        let most = most.min(2 * levels * shape.digit_bits as usize * (len / shape.bucket + 1));
        // SAFETY: as for a level's lists.
        let (mut buckets, mut crowded) = unsafe { (device.uninit(most)?, device.uninit(most)?) };
        for _ in 0..levels {
            level = radix.split(level, &mut buckets, batch)?;
        }
        radix.finish(&buckets, &mut crowded, batch)?;
        // For a short input, another level and its wait would take half as long again.
        let settles = level.depth == 1;
        if settles {
            radix.settle(&level)?;
        }
        let counters = radix.counters.to_vec()?;
        let counter = |depth: usize, which: usize| counters[depth * COUNTERS + which] as usize;
        crowded.truncate(counter(batch, CROWDED));
        if !crowded.is_empty() {
            let runs = kernel!(|index: usize| {
                // SAFETY: it is asked only for those that are listed.
                let run: Run = unsafe { *crowded.get_unchecked(index) };
                (run.start as usize, run.len as usize, run.link != 0)
            });
            // SAFETY: buckets fit, and do not overlap.
            unsafe { sort_runs(sort, crowded.len(), runs, key_order(key))? };
        }
        level.segments.truncate(counter(level.depth, SEGMENTS));
        level.tiles.truncate(counter(level.depth, TILES));
        let settled = settles && counter(level.depth, UNEQUAL) == 0;
        if level.segments.is_empty() || settled || level.depth == deepest {
            return Ok(());
        }
        levels = 1;
    }
}

impl<A: Data, B: Data, K: Key, F: Code<((A, B),), Output = K>> Radix<'_, A, B, F> {
    /// The first level: one segment, with a guess at the bits in which its keys differ.
    fn start(&mut self) -> Result<Level> {
        let Sort {
            device,
            origin,
            len,
            home,
            shape,
            ..
        } = self.sort;
        let mut level = Level::new(device, 0, 1, len.div_ceil(shape.tile))?;
        let (segments, tiles) = (level.segments.as_scattered(), level.tiles.as_scattered());
        let (differing, counters) = (level.differing.as_scattered(), self.counters.as_scattered());
        let (key, len, tile) = (self.key, len as u32, shape.tile as u32);
        let digit_bits = Fixed(shape.digit_bits);
        device.groups(1).launch(
            origin,
            // SAFETY: rows are only read, and each lane writes entries of its own.
            kernel!(|group| unsafe {
                let key_at = |index: usize| group.blame(index, || key.call((home.read(index),)));
                let (bits, floats) = guess(group, digit_bits, |sample| {
                    key_at((len as usize - 1) * sample / (SAMPLES - 1))
                });
                let segment = Run {
                    start: 0,
                    len,
                    bits: bits as u16,
                    floats: floats as u16,
                    link: 0,
                };
                list_tiles(tiles, (segment, 0), tile, (group.lane(), group.lanes()));
                for index in group.share(0..counters.len()) {
                    let listed = if index == TILES {
                        tiles.len()
                    } else {
                        (index == SEGMENTS) as usize
                    };
                    counters.write(index, listed as u32);
                }
                if group.lane() == 0 {
                    segments.write(0, segment);
                    differing.write(0, 0);
                }
            }),
        )?;
        Ok(level)
    }

    /// Splits a level's segments, and gives the next level. Buckets are counted at depth `batch`.
    fn split(
        &mut self,
        mut level: Level,
        buckets: &mut Buffer<Run>,
        batch: usize,
    ) -> Result<Level> {
        let Sort {
            device,
            origin,
            len,
            shape,
            home,
            spare,
            ..
        } = self.sort;
        let (from, to) = if level.depth.is_multiple_of(2) {
            (home, spare)
        } else {
            (spare, home)
        };
        let sums = self.count(&mut level, from)?;
        let segments = (level.segments.len() * shape.radix()).min(len / (shape.bucket + 1));
        let mut next = Level::new(
            device,
            level.depth + 1,
            segments,
            len / shape.tile + segments,
        )?;
        let bases = plan(
            origin,
            shape,
            (&level, &mut next),
            &sums,
            (buckets, batch),
            &mut self.counters,
        )?;
        self.move_rows(&level, &sums, &bases, from, to)?;
        Ok(next)
    }

    /// Copies home the segments of a level that lies in the spare copy, and notes whether any holds
    /// two different keys. If none does, they are sorted.
    fn settle(&mut self, level: &Level) -> Result<()> {
        let (device, home, spare) = (self.sort.device, self.sort.home, self.sort.spare);
        let mut counters = self.counters.slice_mut(level.depth * COUNTERS..);
        let (counters, key) = (counters.as_atomic(), self.key);
        let (segments, tiles) = (&level.segments, &level.tiles);
        device.groups(tiles.len()).launch(
            self.sort.origin,
            // SAFETY: listed tiles lie in the rows, do not overlap, and name listed segments.
            kernel!(|group| unsafe {
                if group.index() < counters.get_unchecked(TILES).load(Relaxed) as usize {
                    let tile: Run = *tiles.get_unchecked(group.index());
                    let model = segments.get_unchecked(tile.link as usize).start as usize;
                    let (model, start) = (key.call((spare.read(model),)), tile.start as usize);
                    let sizes = (tile.len as usize, const { batch(64, <(A, B)>::SIZE) });
                    let (load, mut equal) = (|index: usize| spare.read(start + index), true);
                    stream(group, sizes, load, |index, row| {
                        equal &= same(key.call((row,)), model);
                        home.write(start + index, row);
                    });
                    if !equal {
                        counters.get_unchecked(UNEQUAL).store(1, Relaxed);
                    }
                }
            }),
        )
    }
}

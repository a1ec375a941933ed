//! A radix sort that starts from the most significant digit.
//!
//! Each *level* splits every unsorted *segment* by the top digit in which its keys differ, and moves
//! it between the buffer and a spare copy. A part that fits shared memory is a *bucket*, which one
//! group finishes; a larger one is a segment of the next level. So the number of passes follows
//! from the length and the spread of the keys, and not from their width. No group waits for another.

use std::sync::atomic::Ordering::Relaxed;

use super::super::key::{Key, precedes, same};
use super::super::tile::{Rows, batch, stream};
use super::bucket::sort_bucket;
use super::digit::{SAMPLES, guess};
use super::merge::sort_runs;
use super::plan::{
    BUCKETS, COUNTERS, CROWDED, Planner, Run, SEGMENTS, TILES, UNEQUAL, columns, list_tiles,
    sum_columns,
};
use super::shape::{Shape, levels};
use super::split::{Mover, count};
use super::{Sort, Table};
use crate::kernel::{Count, Fixed, Origin};
use crate::{Buffer, Code, Data, Device, Kernel, Result, kernel};

/// The most rows, which 32 bits must count.
pub(super) const MOST_ROWS: usize = 1 << 31;

/// The lists of one level. Their lengths are bounds; the device has the counts.
struct Level {
    depth: usize,
    segments: Buffer<Run>,
    tiles: Buffer<Run>,
    differing: Buffer<u32>,
}

impl Level {
    fn new(device: &Device, depth: usize, segments: usize, tiles: usize) -> Result<Self> {
        // SAFETY: only entries below the level's counters are read, and those have been written.
        let (differing, segments, tiles) = unsafe {
            (
                device.uninit(segments)?,
                device.uninit(segments)?,
                device.uninit(tiles)?,
            )
        };
        Ok(Self {
            depth,
            segments,
            tiles,
            differing,
        })
    }
}

struct Radix<'a, A: Data, B: Data, F> {
    sort: Sort<'a, A, B>,
    key: Kernel<((A, B),), F>,
    counters: Buffer<u32>,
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
            unsafe { sort_runs(sort, crowded.len(), runs, by_key(key))? };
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

/// Whether one row's key comes before another's.
pub(super) fn by_key<T, K: Key, F: Code<(T,), Output = K>>(
    key: Kernel<(T,), F>,
) -> Kernel<(T, T), impl Code<(T, T), Output = bool>> {
    kernel!(|a: T, b: T| precedes(key.call((a,)), key.call((b,)), false))
}

impl<'a, A: Data, B: Data, K: Key, F: Code<((A, B),), Output = K>> Radix<'a, A, B, F> {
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
        self.scatter(&level, &sums, &bases, from, to)?;
        Ok(next)
    }

    /// For each tile and digit, the sum of that digit's counts in the tiles before.
    fn count(&self, level: &mut Level, from: Table<'a, A, B>) -> Result<Buffer<u32>> {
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
                    count(group, (tile, model), digit_bits, key_at, counts, differing);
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

    fn scatter(
        &self,
        level: &Level,
        sums: &Buffer<u32>,
        bases: &Buffer<u32>,
        from: Table<'a, A, B>,
        to: Table<'a, A, B>,
    ) -> Result<()> {
        let Sort {
            device,
            origin,
            shape,
            len,
            stable,
            ..
        } = self.sort;
        let (tiles, differing, key) = (&level.tiles, &level.differing, self.key);
        let (listed, at_home) = (
            self.counters.slice(level.depth * COUNTERS..),
            level.depth.is_multiple_of(2),
        );
        let (digit_bits, held) = (Fixed(shape.digit_bits), Fixed(shape.split_held));
        let (stable, last) = (Fixed(stable.into()), len as u32 - 1);
        let groups = device.groups(tiles.len()).lanes(shape.split_lanes);
        groups.launch(
            origin,
            // SAFETY: the level has been counted and planned.
            kernel!(|group| unsafe {
                if group.index() < *listed.get_unchecked(TILES) as usize {
                    let tile: Run = *tiles.get_unchecked(group.index());
                    let bits = *differing.get_unchecked(tile.link as usize);
                    if bits > 0 || !at_home {
                        let mover = Mover {
                            group,
                            tile,
                            digit_bits,
                            held,
                            stable: stable != 0,
                            sums,
                            bases,
                            last,
                        };
                        let key = |row| key.call((row,));
                        mover.run((from, to), key, bits == 0 || bits > tile.bits as u32);
                    }
                }
            }),
        )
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

    /// Sorts the buckets, and lists those that counting does not suit.
    fn finish(
        &mut self,
        buckets: &Buffer<Run>,
        crowded: &mut Buffer<Run>,
        batch: usize,
    ) -> Result<()> {
        let Sort {
            device,
            origin,
            shape,
            len,
            stable,
            home,
            spare,
        } = self.sort;
        let mut counters = self.counters.slice_mut(batch * COUNTERS..);
        let (counters, crowded, key) = (counters.as_atomic(), crowded.as_scattered(), self.key);
        let (size_bits, bin_bits, stable) = (
            Fixed(shape.size_bits),
            Fixed(shape.bin_bits),
            Fixed(stable.into()),
        );
        let sixteenths = Fixed(shape.sixteenths);
        let groups = (2 * len / shape.bucket + 1).min(64 * device.info().compute_units as usize);
        let step = Count(groups);
        device.groups(groups).lanes(shape.count_lanes).launch(
            origin,
            // SAFETY: listed buckets fit and do not overlap, and there is room to list each again.
            kernel!(|group| unsafe {
                let listed = counters.get_unchecked(BUCKETS).load(Relaxed) as usize;
                let mut index = group.index();
                while index < listed {
                    let bucket: Run = *buckets.get_unchecked(index);
                    let key = |row| key.call((row,));
                    let sorted = sort_bucket(
                        group,
                        bucket,
                        (home, spare),
                        key,
                        (sixteenths << size_bits >> 4, bin_bits, stable != 0),
                    );
                    if !sorted && group.lane() == 0 {
                        crowded.write(
                            counters.get_unchecked(CROWDED).fetch_add(1, Relaxed) as usize,
                            bucket,
                        );
                    }
                    index += step;
                }
            }),
        )
    }
}

/// Fills the next level and adds to the buckets, and gives the bases. It knows nothing of the rows,
/// so every sort shares its kernel.
fn plan(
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

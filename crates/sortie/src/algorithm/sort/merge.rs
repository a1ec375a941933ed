//! Merging, and the sort that is built from it.
//!
//! Whatever the order, no row is lost. Where an inconsistent one makes the tiles of a merge overlap,
//! the rows are only copied from then on.

use std::sync::atomic::Ordering::Relaxed;

use super::super::rows::Rows;
use super::super::search::lone_bound;
use super::Sort;
use super::shape::{Shape, capacity};
use super::strand::rearrange;
use crate::kernel::{Count, Fixed, Origin};
use crate::{Buffer, Chain, Code, Data, Device, Kernel, Result, Slice, kernel};

pub(super) type Pair<T> = (T, T);

/// The code of a kernel that says whether one row must precede another.
pub(super) trait Before<T>: Code<Pair<T>, Output = bool> {}

impl<T, K: Code<Pair<T>, Output = bool>> Before<T> for K {}

/// The tiles whose starts one group seeks.
const SOUGHT: usize = 31;

/// Sorts some runs into `home`. Each has a start and a length, and lies in `spare` or at home.
///
/// # Safety
///
/// The runs must lie in the rows, fit the capacity of the shape, and not overlap.
pub(super) unsafe fn sort_runs<A: Data, B: Data>(
    sort: Sort<A, B>,
    count: usize,
    runs: Kernel<(usize,), impl Code<(usize,), Output = (usize, usize, bool)>>,
    before: Kernel<Pair<(A, B)>, impl Before<(A, B)>>,
) -> Result<()> {
    let Sort {
        device,
        origin,
        shape,
        home,
        spare,
        ..
    } = sort;
    let size_bits = Fixed(shape.size_bits);
    device.groups(count).lanes(shape.merge_lanes).launch(
        origin,
        // SAFETY: the run is this group's.
        kernel!(|group| unsafe {
            let ((start, len, away), room) = (runs.call((group.index(),)), capacity(size_bits));
            let load = |index: usize| {
                let at = start + index;
                let row = if away { spare.read(at) } else { home.read(at) };
                // A row that makes the order panic is met first here, where its index is known.
                group.blame(at, || _ = before.call((row, row)));
                row
            };
            rearrange(
                group,
                (len.min(room), room),
                load,
                |tile| tile.sort(|a, b| before.call((a, b))),
                |index, row| home.write(start + index, row),
            );
        }),
    )
}

/// Sorts each tile into `home`, from `spare` if they lie `away`.
pub(super) fn sort_tiles<A: Data, B: Data>(
    sort: Sort<A, B>,
    tile: usize,
    away: bool,
    before: Kernel<Pair<(A, B)>, impl Before<(A, B)>>,
) -> Result<()> {
    assert!(tile <= sort.shape.bucket);
    let (tiles, len, tile) = (sort.len.div_ceil(tile), Count(sort.len), Count(tile));
    let runs = kernel!(|index: usize| (index * tile, tile.min(len - index * tile), away));
    // SAFETY: the tiles cover the rows once.
    unsafe { sort_runs(sort, tiles, runs, before) }
}

/// A stable sort by comparison, which never waits.
pub(super) fn sort<A: Data, B: Data>(
    sort: Sort<A, B>,
    before: Kernel<Pair<(A, B)>, impl Before<(A, B)>>,
) -> Result<()> {
    let tile = sort.shape.bucket;
    // The first step goes to whichever copy lets the last end at home.
    let away = sort.len.div_ceil(tile).next_power_of_two().ilog2() % 2 == 1;
    let sort = if away { sort.swapped() } else { sort };
    sort_tiles(sort, tile, away, before)?;
    if sort.len <= tile {
        return Ok(());
    }
    merge_runs(sort, tile, before).map(drop)
}

/// Merges sorted runs of `width`, a multiple of the bucket, and leaves the result at home.
pub(super) fn join_runs<A: Data, B: Data>(
    sort: Sort<A, B>,
    width: usize,
    before: Kernel<Pair<(A, B)>, impl Before<(A, B)>>,
) -> Result<()> {
    if !merge_runs(sort, width, before)? {
        return Ok(());
    }
    let Sort {
        device,
        len,
        home,
        spare,
        ..
    } = sort;
    // SAFETY: each item moves a row of its own.
    device.range(0..len).for_each(kernel!(|index| unsafe {
        home.write(index, spare.read(index))
    }))
}

/// Merges sorted runs of `width`, a multiple of the bucket, from `home` until one is left. Gives
/// whether that lies in `spare`.
fn merge_runs<A: Data, B: Data>(
    mut sort: Sort<A, B>,
    mut width: usize,
    before: Kernel<Pair<(A, B)>, impl Before<(A, B)>>,
) -> Result<bool> {
    let (mut away, mut merger) = (false, Merger::new(sort.device, sort.origin, sort.shape)?);
    while width < sort.len {
        let (home, spare) = (sort.home, sort.spare);
        // SAFETY: a pass reads rows below the length.
        let read = kernel!(|index: usize| unsafe { home.read(index) });
        // SAFETY: it writes each place once.
        let write = kernel!(|index: usize, row: (A, B)| unsafe { spare.write(index, row) });
        // SAFETY: as above.
        unsafe { merger.pass((sort.len, width, 2 * width), read, write, before)? };
        (sort, width, away) = (sort.swapped(), 2 * width, !away);
    }
    Ok(away)
}

/// Merges two slices into a new buffer.
pub(super) fn merge<T: Data>(
    (left, right): (Slice<T>, Slice<T>),
    before: Kernel<Pair<T>, impl Before<T>>,
    origin: Origin,
) -> Result<Buffer<T>> {
    let (device, len) = (left.device(), left.len() + right.len());
    // SAFETY: the merge overwrites it.
    let mut merged = unsafe { device.uninit::<T>(len)? };
    let (output, shape) = (
        merged.as_scattered(),
        Shape::new(device, len, T::SIZE, true),
    );
    // SAFETY: a pass reads rows below the length.
    let read = kernel!(|index: usize| unsafe {
        if index < left.len() {
            *left.get_unchecked(index)
        } else {
            *right.get_unchecked(index - left.len())
        }
    });
    // SAFETY: it writes each place once.
    let write = kernel!(|index: usize, row: T| unsafe { output.write(index, row) });
    let span = len.max(1).next_multiple_of(shape.bucket);
    // SAFETY: as above.
    unsafe {
        Merger::new(device, origin, shape)?.pass((len, left.len(), span), read, write, before)?
    };
    Ok(merged)
}

/// The passes of one merge or sort.
struct Merger {
    origin: Origin,
    shape: Shape,
    /// 1 once the tiles of a pass have been found not to fit together.
    tangled: Buffer<u32>,
}

/// A tile's first row on the left, its first on the right, and how many it takes from the left.
type Split = (usize, usize, u32);

impl Merger {
    fn new(device: &Device, origin: Origin, shape: Shape) -> Result<Self> {
        let tangled = device.zeros(1)?;
        Ok(Self {
            origin,
            shape,
            tangled,
        })
    }

    /// In each `span` of `len` rows, merges the first `width` with the rest.
    ///
    /// # Safety
    ///
    /// `read` and `write` must accept every index below `len`, and `span` be a multiple of the bucket.
    unsafe fn pass<T: Data>(
        &mut self,
        sizes @ (len, ..): (usize, usize, usize),
        read: Kernel<(usize,), impl Code<(usize,), Output = T>>,
        write: Kernel<(usize, T), impl Code<(usize, T), Output = ()>>,
        before: Kernel<Pair<T>, impl Before<T>>,
    ) -> Result<()> {
        let precedes =
            kernel!(|a: usize, b: usize| before.call((read.call((a,)), read.call((b,)))));
        let (splits, tangled) = (self.split(sizes, precedes)?, &self.tangled);
        let (len, tile, size_bits) = (
            Count(len),
            Count(self.shape.bucket),
            Fixed(self.shape.size_bits),
        );
        let groups = splits.device().groups(splits.len());
        groups.lanes(self.shape.merge_lanes).launch(
            self.origin,
            // SAFETY: unless they are tangled, the splits part the rows among the tiles.
            kernel!(|group| unsafe {
                let (first, room) = (group.index() * tile, capacity(size_bits));
                let count = tile.min(len - first).min(room);
                let mut split: Split = *splits.get_unchecked(group.index());
                if *tangled.get_unchecked(0) != 0 {
                    split = (first, first, count as u32);
                }
                let ((left, right, _), lefts) = (split, split.2 as usize);
                let load = |index: usize| {
                    read.call((if index < lefts {
                        left + index
                    } else {
                        right + index - lefts
                    },))
                };
                rearrange(
                    group,
                    (count, room),
                    load,
                    |tile| tile.merge(split.2, |a, b| before.call((a, b))),
                    |index, row| write.call((first + index, row)),
                );
            }),
        )
    }

    /// Finds the rows of each tile of a pass, given whether the row at one index precedes another.
    fn split(
        &mut self,
        (len, width, span): (usize, usize, usize),
        precedes: Kernel<Pair<usize>, impl Before<usize>>,
    ) -> Result<Buffer<Split>> {
        let (device, tile) = (self.tangled.device().clone(), Count(self.shape.bucket));
        // SAFETY: each is written by one lane.
        let mut splits = unsafe { device.uninit::<Split>(len.div_ceil(tile.0))? };
        let groups = device.groups(splits.len().div_ceil(SOUGHT));
        let (output, tangled) = (splits.as_scattered(), self.tangled.as_atomic());
        let (len, width, span) = (Count(len), Count(width), Count(span));
        groups.lanes(device.group_lanes(SOUGHT + 1)).launch(
            self.origin,
            // SAFETY: a barrier parts the writing of the starts from their reading.
            kernel!(|group| unsafe {
                let (base, lefts) = (
                    group.index() * SOUGHT,
                    group.shared_uninit::<usize>(SOUGHT + 1),
                );
                // A tile's first row, and the start, middle and end of its merge.
                let sides = |index: usize| {
                    let first = (base + index) * tile;
                    let start = first - first % span.max(1);
                    (first, start, len.min(start + width), len.min(start + span))
                };
                for index in group.share(0..(output.len() - base).min(SOUGHT + 1)) {
                    let (first, start, middle, end) = sides(index);
                    let least = (middle + first).saturating_sub(end).max(start);
                    let left_first = |offset: usize| {
                        !precedes.call((middle + first - 1 - least - offset, least + offset))
                    };
                    let left =
                        group.blame(first, || lone_bound(first.min(middle) - least, left_first));
                    lefts.as_scattered().write(index, least + left);
                }
                group.barrier();
                for index in group.share(0..(output.len() - base).min(SOUGHT)) {
                    let ((first, _, middle, end), lefts) = (sides(index), lefts.as_scattered());
                    let (left, count) = (lefts.read(index), tile.min(end - first));
                    let left_end = if first + count == end {
                        middle
                    } else {
                        lefts.read(index + 1)
                    };
                    if left_end < left || left_end - left > count {
                        tangled.get_unchecked(0).store(1, Relaxed);
                    }
                    let split = (
                        left,
                        middle + first - left,
                        left_end.wrapping_sub(left) as u32,
                    );
                    output.write(base + index, split);
                }
            }),
        )?;
        Ok(splits)
    }
}

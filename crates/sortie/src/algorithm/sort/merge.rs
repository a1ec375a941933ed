//! Merging, and the sort that is built from it.

use super::super::search::bound;
use super::super::tile::{Rows, stream};
use super::Sort;
use super::shape::{STRAND, capacity};
use crate::iter::collect::materialise;
use crate::kernel::{Count, Fixed, Origin, Scattered};
use crate::{Buffer, Chain, Code, Data, Device, Group, Kernel, Result, Slice, device, kernel};

type Pair<T> = (T, T);

/// The code of a kernel that says whether one row must precede another.
pub(super) trait Before<T>: Code<Pair<T>, Output = bool> {}

impl<T, K: Code<Pair<T>, Output = bool>> Before<T> for K {}

/// Up to this many rows, one group sorts sooner than two launches do.
pub(super) const LONE_TILE: usize = 2304;
/// Up to this many sorted tiles are merged in one launch, each row searching all the others.
pub(super) const MOST_RANKED: usize = 16;

/// Merges `rows[start..middle]` and `rows[middle..end]`, and gives `emit` so many rows of the result,
/// from `first` on. Past `end`, it repeats some row.
///
/// # Safety
///
/// Those rows must be written, and `first` lie among them.
#[device]
#[inline(always)]
unsafe fn merge_strand<T: Data>(
    rows: Scattered<T>,
    (start, middle, end): (u32, u32, u32),
    (first, count): (u32, u32),
    before: impl Fn(T, T) -> bool + Copy,
    mut emit: impl FnMut(usize, T),
) {
    // SAFETY: every index is capped to the rows.
    unsafe {
        let read = |index: u32| rows.read(index as usize);
        // The two sides' places add up to this, where the strand starts.
        let sum = middle + first;
        let (mut left, mut high) = (sum.saturating_sub(end).max(start), first.min(middle));
        while left < high {
            let probe = (left + high) / 2;
            let right_first = before(read(sum - 1 - probe), read(probe));
            (left, high) = (
                if right_first { left } else { probe + 1 },
                if right_first { probe } else { high },
            );
        }
        let (mut right, last) = (sum - left, end - 1);
        let mut heads = (read(left.min(last)), read(right.min(last)));
        for k in 0..count {
            let takes_right = (left >= middle) | ((right < end) & before(heads.1, heads.0));
            emit(k as usize, if takes_right { heads.1 } else { heads.0 });
            let next = 1 + if takes_right { right } else { left };
            let head = read(next.min(last));
            (left, right) = (
                if takes_right { left } else { next },
                if takes_right { next } else { right },
            );
            heads = (
                if takes_right { heads.0 } else { head },
                if takes_right { head } else { heads.1 },
            );
        }
    }
}

/// One round of merges over the first `len` rows. `sides` gives the start, middle and end of the
/// merge that a strand lies in. It holds barriers.
///
/// Many lanes keep a strand each in registers, and put it back. One lane merges into a second copy,
/// after the `room` of the first, and gives where the rows then start.
#[device]
#[inline(always)]
unsafe fn merge_round<T: Data>(
    group: Group,
    rows: Scattered<T>,
    (from, len, room): (u32, u32, u32),
    sides: impl Fn(u32) -> (u32, u32, u32),
    before: impl Fn(T, T) -> bool + Copy,
) -> u32 {
    // SAFETY: the rows are written, and barriers part their reading from their writing.
    unsafe {
        if group.lanes() == 1 {
            let mut first = 0;
            while first < len {
                let ((_, middle, end), target) =
                    (sides(first / STRAND as u32), (room - from + first) as usize);
                let (sides, part) = (
                    (from + first, from + middle, from + end),
                    (from + first, end - first),
                );
                merge_strand(rows, sides, part, before, |k, row| {
                    rows.write(target + k, row)
                });
                first = end;
            }
            return room - from;
        }
        let (first, mut strand) = (group.lane() * STRAND, [rows.read(0); STRAND]);
        if (first as u32) < len {
            merge_strand(
                rows,
                sides(group.lane() as u32),
                (first as u32, STRAND as u32),
                before,
                |k, row| strand[k] = row,
            );
        }
        group.barrier();
        if (first as u32) < len {
            for k in 0..STRAND {
                rows.write(first + k, strand[k]);
            }
        }
        group.barrier();
        0
    }
}

/// The shared rows that [`merge_round`] needs.
#[device]
#[inline(always)]
fn shared_rows(group: Group, room: usize) -> usize {
    if group.lanes() == 1 { 2 * room } else { room }
}

/// Sorts up to [`STRAND`] rows where they lie, by swapping neighbours in registers.
#[device]
#[inline(always)]
unsafe fn sort_strand<T: Data>(
    rows: Scattered<T>,
    first: usize,
    end: usize,
    before: impl Fn(T, T) -> bool,
) {
    // SAFETY: the rows from `first` to `end` are written, and the strand is this lane's.
    unsafe {
        let (len, mut strand) = ((end - first).min(STRAND), [rows.read(first); STRAND]);
        for k in 1..STRAND {
            if k < len {
                strand[k] = rows.read(first + k);
            }
        }
        for round in 0..STRAND {
            for pair in 0..STRAND / 2 {
                let k = 2 * pair + round % 2;
                let (a, b) = (strand[k], strand[k + 1]);
                let swaps = (k + 1 < len) & before(b, a);
                (strand[k], strand[k + 1]) = (if swaps { b } else { a }, if swaps { a } else { b });
            }
        }
        for k in 0..STRAND {
            if k < len {
                rows.write(first + k, strand[k]);
            }
        }
    }
}

/// Sorts the first `len` rows of a shared array, and gives where they then start.
#[device]
#[inline(always)]
unsafe fn sort_shared<T: Data>(
    group: Group,
    rows: Scattered<T>,
    (len, room): (usize, usize),
    before: impl Fn(T, T) -> bool + Copy,
) -> usize {
    let (len, room, strand) = (len as u32, room as u32, STRAND as u32);
    let (mut from, mut level) = (0, 0);
    // SAFETY: each strand is one lane's, and a barrier follows each round.
    unsafe {
        let mut first = strand * group.lane() as u32;
        while first < len {
            sort_strand(rows, first as usize, len as usize, before);
            first += strand * group.lanes() as u32;
        }
        group.barrier();
        while strand << level < len {
            let sides = |index: u32| {
                let (start, width) = (
                    (index >> (level + 1) << (level + 1)) * strand,
                    strand << level,
                );
                (start, len.min(start + width), len.min(start + 2 * width))
            };
            from = merge_round(group, rows, (from, len, room), sides, before);
            level += 1;
        }
    }
    from as usize
}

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
        // SAFETY: the run is this group's, and barriers part the steps.
        kernel!(|group| unsafe {
            let ((start, len, away), room) = (runs.call((group.index(),)), capacity(size_bits));
            let (len, held) = (len.min(room), room / group.lanes());
            let rows = group.shared_uninit::<(A, B)>(shared_rows(group, room));
            let rows = rows.as_scattered();
            let stage = |index: usize, row: (A, B)| {
                // A row that makes the order panic is met first here, where its index is known.
                group.blame(start + index, || _ = before.call((row, row)));
                rows.write(index, row);
            };
            if away {
                stream(group, (len, held), |index| spare.read(start + index), stage);
            } else {
                stream(group, (len, held), |index| home.read(start + index), stage);
            }
            group.barrier();
            let from = sort_shared(group, rows, (len, room), |a, b| before.call((a, b)));
            stream(
                group,
                (len, held),
                |index| rows.read(from + index),
                |index, row| home.write(start + index, row),
            );
        }),
    )
}

/// A stable sort by comparison, which never waits. Only an order that is known to be `total` may
/// be merged by searching, since any other could give two rows one place.
pub(super) fn sort<A: Data, B: Data>(
    sort: Sort<A, B>,
    before: Kernel<Pair<(A, B)>, impl Before<(A, B)>>,
    total: bool,
) -> Result<()> {
    let (len, bucket, most) = (sort.len, sort.shape.bucket, sort.most_ranked());
    let ranked = total && len > bucket.min(LONE_TILE) && len <= most * bucket && most > 1;
    let (len, tile) = (
        Count(len),
        Count(if ranked { len.div_ceil(most) } else { bucket }),
    );
    let tiles = len.0.div_ceil(tile.0);
    // The first step goes to whichever copy lets the last end at home.
    let away = ranked || tiles.next_power_of_two().ilog2() % 2 == 1;
    let sort = if away { sort.swapped() } else { sort };
    let runs = kernel!(|index: usize| (index * tile, tile.min(len - index * tile), away));
    // SAFETY: the tiles cover the rows once.
    unsafe { sort_runs(sort, tiles, runs, before)? };
    if ranked {
        rank(sort, tile.0, before)
    } else {
        merge_runs(sort, tile.0, before).map(drop)
    }
}

/// Merges a few sorted tiles from `home` into `spare`.
fn rank<A: Data, B: Data>(
    sort: Sort<A, B>,
    tile: usize,
    before: Kernel<Pair<(A, B)>, impl Before<(A, B)>>,
) -> Result<()> {
    let Sort {
        device,
        origin,
        len,
        home,
        spare,
        ..
    } = sort;
    let lanes = device.group_lanes(256);
    let team_lanes = device.target().subgroup_lanes(lanes as u32).min(4) as usize;
    let groups = device.groups(len.div_ceil(lanes / team_lanes)).lanes(lanes);
    let (tile, last, team_lanes) = (tile as u32, len as u32 - 1, Fixed(team_lanes as u16));
    groups.launch(
        origin,
        // SAFETY: indices are capped to the rows. A total order gives each row a place of its own.
        kernel!(|group| unsafe {
            let team = group.team(team_lanes);
            let (index, each) = ((team.index() as u32).min(last), MOST_RANKED / team.lanes());
            let (row, own) = (home.read(index as usize), index / tile.max(1));
            // For each of this lane's tiles, the end of the rows that are known to be earlier.
            let (other, mut ends) = (
                |k: usize| (k * team.lanes() + team.lane()) as u32,
                [0; MOST_RANKED],
            );
            for k in 0..each {
                ends[k] = other(k) * tile;
            }
            let mut step = (1_u32 << 31) >> (tile | 1).leading_zeros();
            while step > 0 {
                for k in 0..each {
                    let (at, limit) = (ends[k] + step - 1, (last + 1).min((other(k) + 1) * tile));
                    let probe = home.read(at.min(last) as usize);
                    let earlier = if other(k) < own {
                        !before.call((row, probe))
                    } else {
                        before.call((probe, row))
                    };
                    ends[k] += if (at < limit) & earlier { step } else { 0 };
                }
                step /= 2;
            }
            let mut rank = 0;
            for k in 0..each {
                let end = if other(k) == own { index } else { ends[k] };
                rank += end - other(k) * tile;
            }
            let place = team.reduce(rank, |a: u32, b| a + b);
            if team.lane() == 0 && team.index() <= last as usize {
                spare.write(place as usize, row);
            }
        }),
    )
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
    let mut away = false;
    while width < sort.len {
        let Sort {
            device,
            origin,
            shape,
            len,
            home,
            spare,
            ..
        } = sort;
        // SAFETY: `merge_pairs` reads rows below the length.
        let read = kernel!(|index: usize| unsafe { home.read(index) });
        // SAFETY: it writes each place once.
        let write = kernel!(|index: usize, row: (A, B)| unsafe { spare.write(index, row) });
        // SAFETY: as above.
        unsafe {
            merge_pairs(
                device,
                origin,
                shape,
                (len, width, 2 * width),
                read,
                write,
                before,
            )?
        };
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
        super::Shape::new(device, len, T::SIZE, true),
    );
    // SAFETY: `merge_pairs` reads rows below the length.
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
        merge_pairs(
            device,
            origin,
            shape,
            (len, left.len(), span),
            read,
            write,
            before,
        )?
    };
    Ok(merged)
}

/// In each `span` of `len` rows, merges the first `width` with the rest.
///
/// # Safety
///
/// `read` and `write` must accept every index below `len`, and `span` be a multiple of the bucket.
unsafe fn merge_pairs<T: Data>(
    device: &Device,
    origin: Origin,
    shape: super::Shape,
    (len, width, span): (usize, usize, usize),
    read: Kernel<(usize,), impl Code<(usize,), Output = T>>,
    write: Kernel<(usize, T), impl Code<(usize, T), Output = ()>>,
    before: Kernel<Pair<T>, impl Before<T>>,
) -> Result<()> {
    let (tiles, tile, size_bits) = (
        len.div_ceil(shape.bucket),
        Count(shape.bucket),
        Fixed(shape.size_bits),
    );
    let (len, width, span) = (Count(len), Count(width), Count(span));
    // For each tile: the start of its merge, and its first row on the left.
    let splits = device.range(0..tiles).map(kernel!(|index| {
        let start = index * tile - index * tile % span;
        let (middle, end) = (len.min(start + width), len.min(start + span));
        let (first, least) = (
            index * tile,
            (middle + index * tile).saturating_sub(end).max(start),
        );
        let left_first = |left: usize| {
            !before.call((read.call((middle + first - 1 - left,)), read.call((left,))))
        };
        (
            start,
            least
                + bound(first.min(middle) - least, |offset| {
                    left_first(least + offset)
                }),
        )
    }));
    let splits = materialise::<_, _, false>(&splits, origin)?;
    device.groups(tiles).lanes(shape.merge_lanes).launch(
        origin,
        // SAFETY: the tile's two parts are capped to their sides, and barriers part the steps.
        kernel!(|group| unsafe {
            let (first, room) = (group.index() * tile, capacity(size_bits));
            let ((start, left), count) = (
                *splits.get_unchecked(group.index()),
                tile.min(len - first).min(room),
            );
            let middle = len.min(start + width);
            let last = first + count == len.min(start + span);
            let left_end = if last {
                middle
            } else {
                splits.get_unchecked(group.index() + 1).1
            };
            let (lefts, right) = (
                left_end.saturating_sub(left).min(count),
                middle + first - left,
            );
            let (rows, held) = (
                group.shared_uninit::<T>(shared_rows(group, room)),
                room / group.lanes(),
            );
            let rows = rows.as_scattered();
            let load = |index: usize| {
                read.call((if index < lefts {
                    left + index
                } else {
                    right + index - lefts
                },))
            };
            stream(group, (count, held), load, |index, row| {
                rows.write(index, row)
            });
            group.barrier();
            let sides = |_| (0, lefts as u32, count as u32);
            let from = merge_round(
                group,
                rows,
                (0, count as u32, room as u32),
                sides,
                |a, b| before.call((a, b)),
            ) as usize;
            stream(
                group,
                (count, held),
                |index| rows.read(from + index),
                |index, row| write.call((first + index, row)),
            );
        }),
    )
}

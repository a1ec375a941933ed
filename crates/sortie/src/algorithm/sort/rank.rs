//! Sorts short inputs in two launches, by counting the rows that precede each.
//!
//! The order must be total, since any other could give two rows one place.

use super::super::rows::Rows;
use super::super::tile::stream_by;
use super::Sort;
use super::merge::{Before, Pair, sort_tiles};
use super::shape::Shape;
use crate::group::Teams;
use crate::kernel::Count;
use crate::{Data, Kernel, Result, device, kernel};

/// Up to this many rows, one group sorts sooner than two launches do.
const LONE_TILE: usize = 576;
/// Up to this many sorted tiles are merged in one launch, each row searching all the others.
const MOST_RANKED: usize = 16;
/// Up to this many rows, a tile is sorted by comparing each pair.
const COMPARED_TILE: usize = 512;

impl<A: Data, B: Data> Sort<'_, A, B> {
    /// The most tiles that are merged by searching, which pays only while the device is idle.
    fn most_ranked(&self) -> usize {
        let units = self.device.info().compute_units as usize;
        if self.shape.merge_lanes == 1 {
            1
        } else {
            units.clamp(2, MOST_RANKED)
        }
    }

    /// Whether [`sort`] takes so many rows.
    pub fn is_short(&self) -> bool {
        self.len <= self.shape.bucket * self.most_ranked()
    }
}

/// Whether so many rows are sorted by one group where they lie, with no spare copy.
pub(super) fn is_lone(len: usize, shape: Shape) -> bool {
    len <= shape.bucket && (len <= LONE_TILE || shape.merge_lanes == 1)
}

/// A stable sort of a [short](Sort::is_short) input, which never waits.
pub(super) fn sort<A: Data, B: Data>(
    sort: Sort<A, B>,
    order: Kernel<Pair<(A, B)>, impl Before<(A, B)>>,
) -> Result<()> {
    if is_lone(sort.len, sort.shape) {
        return sort_tiles(sort, sort.len, false, order);
    }
    let tile = sort.len.div_ceil(sort.most_ranked());
    if tile <= COMPARED_TILE {
        compare_pairs(sort, tile, order)?;
    } else {
        sort_tiles(sort.swapped(), tile, true, order)?;
    }
    rank(sort.swapped(), tile, order)
}

/// Whether a probe goes before a row, given whether it lies before it.
#[device]
#[inline(always)]
fn is_earlier<T>(probe: T, row: T, lies_before: bool, before: impl Fn(T, T) -> bool) -> bool {
    if lies_before {
        !before(row, probe)
    } else {
        before(probe, row)
    }
}

/// Sorts each tile from `home` into `spare`, with a team to a row.
fn compare_pairs<A: Data, B: Data>(
    sort: Sort<A, B>,
    tile: usize,
    order: Kernel<Pair<(A, B)>, impl Before<(A, B)>>,
) -> Result<()> {
    let Teams { groups, lanes, .. } = sort.device.teams(sort.len, 8);
    let (home, spare, tile, len) = (sort.home, sort.spare, tile as u32, Count(sort.len));
    groups.launch(
        sort.origin,
        // SAFETY: indices are capped to the rows. A total order gives each row a place of its own.
        kernel!(|group| unsafe {
            let (team, before) = (group.team(lanes), |a, b| order.call((a, b)));
            let index = team.index().min(len - 1);
            let (row, own) = (home.read(index), (index as u32 % tile.max(1)) as usize);
            // A row that makes the order panic is met first here, where its index is known.
            group.blame(index, || _ = before(row, row));
            let (start, mut rank) = (index - own, 0);
            group.blame(len, || {
                stream_by(
                    (team.lane(), team.lanes()),
                    ((tile as usize).min(len - start), 8),
                    |other| home.read(start + other),
                    |other, probe| rank += is_earlier(probe, row, other < own, before) as u32,
                )
            });
            let place = team.reduce(rank, |a: u32, b| a + b);
            if team.lane() == 0 && team.index() < len {
                spare.write(start + place as usize, row);
            }
        }),
    )
}

/// Merges a few sorted tiles from `home` into `spare`.
fn rank<A: Data, B: Data>(
    sort: Sort<A, B>,
    tile: usize,
    order: Kernel<Pair<(A, B)>, impl Before<(A, B)>>,
) -> Result<()> {
    let searchers = if tile <= COMPARED_TILE {
        MOST_RANKED
    } else {
        4
    };
    let Teams { groups, lanes, .. } = sort.device.teams(sort.len, searchers);
    let (home, spare, tile, last) = (sort.home, sort.spare, tile as u32, sort.len as u32 - 1);
    groups.launch(
        sort.origin,
        // SAFETY: indices are capped to the rows. A total order gives each row a place of its own.
        kernel!(|group| unsafe {
            let (team, before) = (group.team(lanes), |a, b| order.call((a, b)));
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
                    let earlier = is_earlier(probe, row, other(k) < own, before);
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

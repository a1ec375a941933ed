//! Packs together, in order, the items that a filter keeps.
//!
//! A group takes a tile of the chain, and each of its subgroups packs a run of that into shared
//! memory. Where groups may wait, the group then learns from the tiles before it where its items
//! go, and the chain is read and written once. Elsewhere each tile is first written where it
//! started, and a second launch closes the gaps.

use std::sync::atomic::{AtomicU32, Ordering};

use smallvec::SmallVec;

use super::adaptor::Optional;
use super::collect::materialise;
use super::visit::reaches_host;
use super::window::{Needs, windows};
use super::{Chain, Items};
use crate::kernel::primitive::inlined;
use crate::kernel::{Count, Fixed, Origin, Scattered};
use crate::{Buffer, Data, Device, Group, Result, Team, device, kernel};

/// A tile's state is 0 until it is known. Then it has a count of items, and one of these flags:
/// the count is the tile's own, or that of all tiles up to it.
const OWN: u32 = 1 << 30;
const THROUGH: u32 = 1 << 31;
const COUNT: u32 = OWN - 1;

/// The rows that a subgroup loads before it packs any, so that the loads overlap.
const BATCH: usize = 16;
/// The largest item for which a batch fits in registers.
const BATCHED_BYTES: usize = 16;
/// The most shared memory for a tile.
const TILE_BYTES: usize = 32 << 10;

/// What `each` gives for the kept items of each window, and the number that their buffer has room
/// for.
pub(super) fn compact<T: Data, C: Chain<Item = T>, R: Send>(
    chain: &C,
    origin: Origin,
    each: fn(Buffer<T>, usize) -> Result<R>,
) -> Result<SmallVec<[R; 1]>> {
    let (device, slow) = (chain.device(), reaches_host(chain, origin)?);
    let copies = if device.info().groups_may_wait { 1 } else { 2 };
    let staged = if slow {
        device.stride::<Option<T>>()
    } else {
        0
    };
    let needs = Needs {
        scratch: copies * device.stride::<T>() + staged,
        most: OWN as usize / 2,
    };
    windows(chain, needs, origin, |window| {
        let len = window.len;
        if !slow {
            return each(pack(&window, len, origin)?, len);
        }
        let staged = materialise::<_, _, false>(&Optional(window), origin)?;
        let kept = staged.iter().filter_map(kernel!(|item| *item));
        each(pack(&kept, len, origin)?, len)
    })
}

/// How a launch is cut into tiles.
struct Tiles {
    lanes: usize,
    /// The items for each lane that shared memory has room for, and that it is given.
    room: usize,
    rows: usize,
    count: usize,
}

impl Tiles {
    fn new(device: &Device, len: usize, size: usize) -> Self {
        let items =
            (TILE_BYTES.min(device.info().shared_bytes as usize / 4 * 3) / size.max(4)).max(1);
        let lanes = device.group_lanes(items.min(256));
        let room = 1 << (items / lanes).ilog2();
        // Short chains take small tiles, to keep the whole device busy.
        let busy = if lanes == 1 { 16 } else { 2 } * device.info().compute_units as usize;
        let rows = len.div_ceil(lanes * busy).next_power_of_two().min(room);
        let count = len.div_ceil(lanes * rows).max(1);
        Self {
            lanes,
            room,
            rows,
            count,
        }
    }
}

fn pack<T: Data, C: Chain<Item = T>>(chain: &C, len: usize, origin: Origin) -> Result<Buffer<T>> {
    let device = chain.device();
    let tiles = Tiles::new(device, len, device.stride::<T>());
    let mut states = device.zeros::<u32>(tiles.count)?;
    // SAFETY: it is cut down to the elements that are written, and only those are read.
    let mut packed = unsafe { device.uninit::<T>(len)? };
    let (flags, output) = (states.as_atomic(), packed.as_scattered());
    let (len, rows, room) = (Count(len), Count(tiles.rows), Fixed(tiles.room as u16));
    let groups = device.groups(tiles.count).lanes(tiles.lanes);
    groups.launch(
        origin,
        kernel!(|group| {
            // SAFETY: tiles cover the span once, and the output has room for every item.
            unsafe { pack_tile(group, &chain, len, (rows, room), flags, output) }
        }),
    )?;
    if !device.info().groups_may_wait {
        return close_gaps(&packed, &states.to_vec()?, tiles.lanes * tiles.rows, origin);
    }
    let last = states.get(tiles.count - 1)?.unwrap_or(0);
    packed.truncate((last & COUNT) as usize);
    Ok(packed)
}

/// # Safety
///
/// `len` must be the chain's span and the output's length, and `rows` at most `room`.
#[device]
#[inline(always)]
unsafe fn pack_tile<T: Data, V: Items<Item = T>>(
    group: Group,
    chain: &V,
    len: usize,
    (rows, room): (usize, usize),
    states: &[AtomicU32],
    output: Scattered<T>,
) {
    let team = group.subgroup();
    // SAFETY: each subgroup has a part of its own, and reads what it wrote only after a barrier.
    let shared = unsafe { group.shared_uninit::<T>(group.lanes() * room) };
    let (stage, first) = (
        shared.as_scattered(),
        team.index_in_group() * team.lanes() * room,
    );
    let (mut row, mut next) = (team.index() * rows * team.lanes(), first);
    let end = len.min(row + rows * team.lanes());
    let mut keep = inlined(
        #[inline(always)]
        |item: Option<T>| {
            let (before, kept) = team.rank(item.is_some());
            // SAFETY: the subgroup's part has room for all of its items.
            unsafe { stage.offer(next + before, item) };
            next += kept;
        },
    );
    while const { T::SIZE <= BATCHED_BYTES } && row + BATCH * team.lanes() <= end {
        let mut batch = [None; BATCH];
        for k in 0..BATCH {
            // SAFETY: the index is in the span, and is this lane's alone.
            batch[k] = unsafe { group.item(chain, row + k * team.lanes() + team.lane()) };
        }
        for k in 0..BATCH {
            keep(batch[k]);
        }
        row += BATCH * team.lanes();
    }
    while row < end {
        let index = row + team.lane();
        // SAFETY: as above.
        keep(if index < end {
            unsafe { group.item(chain, index) }
        } else {
            None
        });
        row += team.lanes();
    }
    let kept = next - first;
    let (earlier, total) = group.scan_subgroups(kept as u32, |a, b| a + b);
    if let Some(start) = place_tile(group, states, total, rows) {
        let start = start + earlier.unwrap_or(0) as usize;
        for index in (team.lane()..kept).step_by(team.lanes()) {
            // SAFETY: the counts of the items before these leave the elements to this subgroup.
            unsafe {
                *output.get_unchecked_mut(start + index) = stage.get_unchecked(first + index)
            };
        }
    }
}

/// Publishes a tile's count, and finds where its items go, unless the launch has failed.
#[device]
#[inline(always)]
fn place_tile(group: Group, states: &[AtomicU32], count: u32, rows: usize) -> Option<usize> {
    if !group.may_wait() {
        if group.lane() == 0 {
            states[group.index()].store(count, Ordering::Relaxed);
        }
        group.barrier();
        return Some(group.index() * group.lanes() * rows);
    }
    // SAFETY: one lane writes it, before a barrier.
    let found = unsafe { group.shared_uninit::<Option<u32>>(1) };
    let team = group.subgroup();
    if team.index_in_group() == 0 {
        let start = look_back(group, team, states, count);
        if team.lane() == 0 {
            found.set(0, start);
        }
    }
    group.barrier();
    Some(found.get(0)? as usize)
}

/// Adds up the tiles before this one, a subgroup's worth at a time, back to one that knows its own
/// sum. No tile waits for more than the counting of those before it.
#[device]
#[inline(always)]
fn look_back(group: Group, team: Team, states: &[AtomicU32], count: u32) -> Option<u32> {
    let (own, lane) = (&states[group.index()], team.lane());
    if lane == 0 {
        own.store(OWN | count, Ordering::Relaxed);
    }
    let (mut start, mut end) = (0, group.index());
    loop {
        let state = if lane < end {
            states[end - 1 - lane].load(Ordering::Relaxed)
        } else {
            THROUGH
        };
        let nearest = team.ballot(state >= THROUGH).trailing_zeros() as usize;
        let needed = lane <= nearest;
        if team.any(needed && state == 0) {
            if team.any(group.abandoned()) {
                return None;
            }
            continue;
        }
        start += team.reduce(if needed { state & COUNT } else { 0 }, |a, b| a + b);
        if nearest < team.lanes() {
            break;
        }
        end -= team.lanes();
    }
    if lane == 0 {
        own.store(THROUGH | (start + count), Ordering::Relaxed);
    }
    Some(start)
}

/// Copies the first `counts[i]` elements of each tile to a new buffer.
fn close_gaps<T: Data>(
    tiles: &Buffer<T>,
    counts: &[u32],
    tile: usize,
    origin: Origin,
) -> Result<Buffer<T>> {
    let (device, mut len) = (tiles.device(), 0);
    let run = |&count: &u32| {
        len += count;
        (len - count, count)
    };
    let runs = device.upload(&Vec::from_iter(counts.iter().map(run)))?;
    // SAFETY: the runs overwrite it all.
    let mut packed = unsafe { device.uninit::<T>(len as usize)? };
    let (output, tile) = (packed.as_scattered(), Count(tile));
    device.groups(counts.len()).launch(
        origin,
        kernel!(|group| {
            let (start, count) = runs[group.index()];
            let kept = &tiles[group.index() * tile..][..count as usize];
            for index in group.share(0..kept.len()) {
                // SAFETY: runs do not overlap, and lie in the output.
                *unsafe { output.get_unchecked_mut(start as usize + index) } = kept[index];
            }
        }),
    )?;
    Ok(packed)
}

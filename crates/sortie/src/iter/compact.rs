//! Packs together, in order, the items that a filter keeps, and if asked those that it rejects.
//!
//! A group takes a tile of the chain, and each of its subgroups packs a run of that into shared
//! memory. Where groups may wait, the group then learns from the tiles before it where its items
//! go, and the chain is read and written once. Elsewhere each tile is first written where it
//! started, and a second launch closes the gaps.

use smallvec::SmallVec;

use super::adaptor::Optional;
use super::collect::{concatenate, materialise};
use super::visit::reaches_host;
use super::window::{Needs, windows};
use super::{Chain, Items};
use crate::algorithm::relay::{mailboxes, next_tile, relay, relays};
use crate::algorithm::tile::Rows;
use crate::algorithm::trimmed;
use crate::kernel::primitive::inlined;
use crate::kernel::{Count, Fixed, Origin, Scattered};
use crate::{Buffer, Data, Device, Group, Result, device, kernel};

/// The rows that a subgroup loads before it packs any, so that the loads overlap.
const BATCH: usize = 16;
/// The largest item for which a batch fits in registers.
const BATCHED_BYTES: usize = 16;
/// The most shared memory for a tile.
const TILE_BYTES: usize = 64 << 10;

/// What a window needs, if so many bytes are held for each item and its `outputs` are of `T`.
fn needs<T: Data>(device: &Device, outputs: usize, held: usize) -> Needs {
    let copies = if relays(device) { 1 } else { 2 };
    Needs {
        scratch: outputs * copies * device.stride::<T>() + held,
        most: 1 << 30,
    }
}

/// What `each` gives for the kept items of each window, and the number that their buffer has room
/// for.
pub(super) fn compact<T: Data, C: Chain<Item = T>, R: Send>(
    chain: &C,
    origin: Origin,
    each: fn(Buffer<T>, usize) -> Result<R>,
) -> Result<SmallVec<[R; 1]>> {
    let (device, slow) = (chain.device(), reaches_host(chain, origin)?);
    let staged = if slow {
        device.stride::<Option<T>>()
    } else {
        0
    };
    windows(chain, needs::<T>(device, 1, staged), origin, |window| {
        let len = window.len;
        if !slow {
            let kept = window.map(kernel!(|item: T| (true, item)));
            return each(pack::<_, _, false>(&kept, len, origin)?.0, len);
        }
        let staged = materialise::<_, _, false>(&Optional(window), origin)?;
        let kept = staged
            .iter()
            .filter_map(kernel!(|item: &Option<T>| Some((true, (*item)?))));
        each(pack::<_, _, false>(&kept, len, origin)?.0, len)
    })
}

/// The items that are marked true, and the rest. The chain must have no filter and no slow path.
pub(crate) fn partition<T: Data>(
    chain: &impl Chain<Item = (bool, T)>,
    origin: Origin,
) -> Result<(Buffer<T>, Buffer<T>)> {
    let device = chain.device();
    let parts = windows(chain, needs::<T>(device, 2, 0), origin, |window| {
        let (kept, rest) = pack::<_, _, true>(&window, window.len, origin)?;
        Ok((trimmed(kept, window.len)?, trimmed(rest, window.len)?))
    })?;
    let (kept, rest) = parts.into_iter().unzip();
    Ok((concatenate(device, kept)?, concatenate(device, rest)?))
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
        let bytes = TILE_BYTES.min(device.info().shared_bytes as usize / 4 * 3);
        let items = (bytes / size.max(4)).max(1);
        let lanes = device.group_lanes(items.min(512));
        let room = 1 << (items / lanes).ilog2();
        // Short chains take small tiles, to keep the whole device busy. Those of one tile need no relay.
        let busy = if lanes == 1 { 16 } else { 2 } * device.info().compute_units as usize;
        let rows = len
            .div_ceil(lanes * busy)
            .next_power_of_two()
            .max(BATCH)
            .min(room);
        let count = len.div_ceil(lanes * rows).max(1);
        Self {
            lanes,
            room,
            rows,
            count,
        }
    }
}

/// The items that are marked true. If `BOTH`, the chain has no filter, and the rest are given too.
fn pack<T: Data, C: Chain<Item = (bool, T)>, const BOTH: bool>(
    chain: &C,
    len: usize,
    origin: Origin,
) -> Result<(Buffer<T>, Buffer<T>)> {
    let (device, relayed) = (chain.device(), relays(chain.device()));
    let tiles = Tiles::new(device, len, device.stride::<T>());
    let mut states = mailboxes::<u32>(device, tiles.count)?;
    // SAFETY: the outputs are cut down to the elements that are written. Each count is written.
    let (mut kept, mut rest, mut counts) = unsafe {
        let counts = if relayed { 1 } else { tiles.count };
        (
            device.uninit(len)?,
            device.uninit(if BOTH { len } else { 0 })?,
            device.uninit_for_host::<u32>(counts)?,
        )
    };
    let (mailboxes, outputs, totals) = (
        states.as_atomic(),
        (kept.as_scattered(), rest.as_scattered()),
        counts.as_scattered(),
    );
    let (span, sizes, waits) = (
        Count(len),
        (Count(tiles.rows), Fixed(tiles.room as u16)),
        Fixed(relayed.into()),
    );
    device.groups(tiles.count).lanes(tiles.lanes).launch(
        origin,
        // SAFETY: tiles cover the span once, and the outputs have room for every item.
        kernel!(|group| unsafe {
            let tile = if waits != 0 {
                next_tile(group, mailboxes)
            } else {
                group.index()
            };
            let place = |count: u32, first: usize| {
                if waits == 0 {
                    if group.lane() == 0 {
                        totals.write(tile, count);
                    }
                    return Some((first, first));
                }
                let before = relay(group, mailboxes, (tile, count), 0, |a, b| a + b)?;
                if tile + 1 == group.count() && group.lane() == 0 {
                    totals.write(0, before + count);
                }
                Some((
                    before as usize,
                    if BOTH { first - before as usize } else { 0 },
                ))
            };
            pack_tile(group, &chain, (tile, span), sizes, (BOTH, outputs), place);
        }),
    )?;
    let (counts, tile) = (counts.to_vec()?, tiles.lanes * tiles.rows);
    if let [count] = counts[..] {
        kept.truncate(count as usize);
        rest.truncate(len - count as usize);
        return Ok((kept, rest));
    }
    if BOTH {
        let others = counts
            .iter()
            .zip((0..len).step_by(tile))
            .map(|(count, first)| tile.min(len - first) as u32 - count);
        rest = close_gaps(&rest, &Vec::from_iter(others), tile, origin)?;
    }
    Ok((close_gaps(&kept, &counts, tile, origin)?, rest))
}

/// Given the tile's count and first index, `place` says where its items go in each output, unless
/// the launch has failed.
///
/// # Safety
///
/// `len` must be the chain's span, the places must be the tile's, and `rows` at most `room`.
#[device]
#[inline(always)]
#[allow(clippy::needless_range_loop)]
unsafe fn pack_tile<T: Data, V: Items<Item = (bool, T)>>(
    group: Group,
    chain: &V,
    (tile, len): (usize, usize),
    (rows, room): (usize, usize),
    (both, outputs): (bool, (Scattered<T>, Scattered<T>)),
    place: impl FnOnce(u32, usize) -> Option<(usize, usize)>,
) {
    let team = group.subgroup();
    // SAFETY: each subgroup has a part of its own, and reads what it wrote only after a barrier.
    let shared = unsafe { group.shared_uninit::<T>(group.lanes() * room) };
    // Kept items fill the part from its front, and the rest from its back.
    let (stage, front) = (
        shared.as_scattered(),
        team.index_in_group() * team.lanes() * room,
    );
    let (back, first) = (front + team.lanes() * room - 1, tile * group.lanes() * rows);
    let run = len.min(first + team.index_in_group() * team.lanes() * rows);
    let (run_len, mut done, mut kept) = ((len - run).min(rows * team.lanes()), 0, 0);
    let mut keep = inlined(
        #[inline(always)]
        |offset: usize, item: Option<(bool, T)>| {
            let keeps = matches!(item, Some((true, _)));
            let (before, count) = team.rank(keeps);
            let at = if keeps || !both {
                front + kept + before
            } else {
                back - (offset - kept - before)
            };
            // SAFETY: the subgroup's part has room for all of its items.
            unsafe { stage.offer(at, item.map(|item| item.1)) };
            kept += count;
        },
    );
    while const { T::SIZE <= BATCHED_BYTES } && done + BATCH * team.lanes() <= run_len {
        let mut batch = [None; BATCH];
        for k in 0..BATCH {
            // SAFETY: the index is in the span, and is this lane's alone.
            batch[k] = unsafe { group.item(chain, run + done + k * team.lanes() + team.lane()) };
        }
        for k in 0..BATCH {
            keep(done + k * team.lanes() + team.lane(), batch[k]);
        }
        done += BATCH * team.lanes();
    }
    while done < run_len {
        let offset = done + team.lane();
        keep(
            offset,
            if offset < run_len {
                // SAFETY: as above.
                unsafe { group.item(chain, run + offset) }
            } else {
                None
            },
        );
        done += team.lanes();
    }
    team.barrier();
    let (earlier, total) = group.scan_subgroups(kept as u32, |a, b| a + b);
    let Some(starts) = place(total, first) else {
        return;
    };
    let earlier = earlier.unwrap_or(0) as usize;
    // SAFETY: the counts of the items before these leave the elements to this subgroup.
    unsafe {
        for index in (team.lane()..kept).step_by(team.lanes()) {
            outputs
                .0
                .write(starts.0 + earlier + index, stage.read(front + index));
        }
        for index in (team.lane()..if both { run_len - kept } else { 0 }).step_by(team.lanes()) {
            outputs.1.write(
                starts.1 + (run - first - earlier) + index,
                stage.read(back - index),
            );
        }
    }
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

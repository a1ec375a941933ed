//! Gives each item of a chain the total of those before it.
//!
//! A group holds a tile in registers while the [relay](super::relay) brings the total of the tiles
//! before, so the chain is read once. A device that cannot relay reads it twice: for the tiles'
//! totals, and again once those have been scanned.

use super::relay::{mailboxes, next_tile, relay, relays};
use super::rows::Rows;
use super::tile::{MOST_HELD, batch, batches};
use crate::iter::Items;
use crate::kernel::primitive::inlined;
use crate::kernel::{Count, Fixed, Origin};
use crate::{Buffer, Chain, Code, Data, Device, Group, Kernel, Result, SliceMut, device, kernel};

/// The lanes in a group. A scan that holds more than its items in registers takes fewer.
pub(super) const MOST_LANES: usize = 512;
/// The bytes that a lane holds of a long chain.
const HELD_BYTES: usize = 128;
/// The bytes in the tile of a group of one lane.
const CACHED_BYTES: usize = 64 << 10;

/// An associative operator with its identity.
#[derive(Clone, Copy)]
pub(super) struct Scan<T, K: Copy> {
    pub identity: T,
    pub operator: Kernel<(T, T), K>,
    pub origin: Origin,
}

/// The scan that adds up lengths.
pub(super) fn lengths(origin: Origin) -> Scan<usize, impl Code<(usize, usize), Output = usize>> {
    Scan::new(0, kernel!(|a: usize, b: usize| a + b), origin)
}

/// The lanes in a group, the items that each holds, and how many of those are neighbours.
fn shape(device: &Device, len: usize, size: usize, most_lanes: usize) -> (usize, usize, usize) {
    // The relay keeps a total in shared memory for each lane that reads.
    let lanes = device.group_lanes(most_lanes.min((8 << 10) / size));
    if lanes == 1 {
        let bytes = CACHED_BYTES.min(device.info().shared_bytes as usize / 2);
        return (1, (bytes / size).max(1), 1);
    }
    let held = 1 << (HELD_BYTES / size).max(1).ilog2();
    // Short chains take small tiles, to keep the whole device busy.
    let short = len < 2 * lanes * held * device.info().compute_units as usize;
    let held = if short { held.div_ceil(4) } else { held };
    (lanes, held, held.min(4))
}

impl<T: Data, K: Code<(T, T), Output = T>> Scan<T, K> {
    pub fn new(identity: T, operator: Kernel<(T, T), K>, origin: Origin) -> Self {
        Self {
            identity,
            operator,
            origin,
        }
    }

    /// Calls `emit` once for each item, with its index, the total before it, and the total through it.
    ///
    /// The chain must not [need staging](super::needs_staging).
    pub fn emit<C: Chain<Item = T>>(
        self,
        chain: &C,
        most_lanes: usize,
        emit: Kernel<(usize, T, T), impl Code<(usize, T, T), Output = ()>>,
    ) -> Result<()> {
        let (device, len) = (chain.device(), chain.span()?);
        let (identity, operator, origin) = (self.identity, self.operator, self.origin);
        let (lanes, held, neighbours) = shape(device, len, device.stride::<T>().max(4), most_lanes);
        let tiles = len.div_ceil(lanes * held).max(1);
        let relayed = relays(device);
        let mut mailboxes = mailboxes::<T>(device, tiles)?;
        // SAFETY: the first pass writes each tile's total, before the second reads it.
        let mut totals =
            unsafe { device.uninit::<T>(if relayed || tiles == 1 { 0 } else { tiles })? };
        let (len, sizes) = (Count(len), (Fixed(held as u16), Fixed(neighbours as u16)));
        for finishes in [false, true] {
            if !finishes && totals.is_empty() {
                continue;
            }
            let (mailboxes, slots, relayed) = (
                mailboxes.as_atomic(),
                totals.as_scattered(),
                Fixed(relayed.into()),
            );
            let last = Fixed(finishes.into());
            device.groups(tiles).lanes(lanes).launch(
                origin,
                // SAFETY: the tiles cover the span once, and have their mailboxes or their slots.
                kernel!(|group| unsafe {
                    let combine = |a, b| operator.call((a, b));
                    let tile = if relayed != 0 {
                        next_tile(group, mailboxes)
                    } else if last != 0 {
                        // The last tiles are the likeliest to be in the cache still.
                        group.count() - 1 - group.index()
                    } else {
                        group.index()
                    };
                    let before = |total: T| {
                        if relayed != 0 {
                            return relay(group, mailboxes, (tile, total), identity, combine);
                        }
                        if last != 0 {
                            let totals = slots.as_slice();
                            return Some(total_before(group, totals, tile, identity, combine));
                        }
                        if group.lane() == 0 {
                            slots.write(tile, total);
                        }
                        None
                    };
                    let emit = |index, before, through| emit.call((index, before, through));
                    scan_tile(
                        group,
                        &chain,
                        (tile, len),
                        sizes,
                        (identity, combine),
                        before,
                        emit,
                    );
                }),
            )?;
            if !finishes {
                self.accumulate(totals.as_mut_slice(), lanes)?;
            }
        }
        Ok(())
    }

    /// Readies the totals of some tiles for [`total_before`] in groups of so many lanes. If there are
    /// many, one group replaces each by the total of those through it.
    pub fn accumulate(self, mut totals: SliceMut<T>, lanes: usize) -> Result<()> {
        if are_few(totals.len(), lanes) {
            return Ok(());
        }
        let device = totals.device();
        let (identity, operator, origin) = (self.identity, self.operator, self.origin);
        let (lanes, slots) = (
            shape(device, 0, T::SIZE.max(4), MOST_LANES).0,
            totals.as_scattered(),
        );
        device.groups(1).lanes(lanes).launch(
            origin,
            // SAFETY: each lane reads and writes slots of its own.
            kernel!(|group| unsafe {
                let (combine, mut sum) = (|a, b| operator.call((a, b)), identity);
                let each = slots.len().div_ceil(group.lanes());
                let start = slots.len().min(group.lane() * each);
                let sizes = (each.min(slots.len() - start), const { batch(64, T::SIZE) });
                let load = |index: usize| slots.read(start + index);
                batches((0, 1), sizes, load, |_, total| sum = combine(sum, total));
                sum = group.exclusive_scan(sum, identity, combine).0;
                batches((0, 1), sizes, load, |index, total| {
                    sum = combine(sum, total);
                    slots.write(start + index, sum);
                });
            }),
        )
    }

    /// The totals through each item, or before each.
    pub fn collect<C: Chain<Item = T>>(self, chain: &C, inclusive: bool) -> Result<Buffer<T>> {
        // SAFETY: every element is overwritten, or else the buffer is spoilt or dropped.
        let mut totals = unsafe { chain.device().uninit(chain.span()?)? };
        let (output, inclusive) = (totals.as_scattered(), Fixed(inclusive.into()));
        self.emit(
            chain,
            MOST_LANES,
            // SAFETY: each index is in the span, and is emitted once.
            kernel!(|index: usize, before: T, through: T| unsafe {
                output.write(index, if inclusive != 0 { through } else { before });
            }),
        )?;
        Ok(totals)
    }
}

/// Whether groups of so many lanes each add up the totals before their own sooner than a launch would.
#[device]
#[inline(always)]
fn are_few(totals: usize, lanes: usize) -> bool {
    totals <= (8 * lanes).min(2048)
}

/// The total of the tiles before one, given what [`Scan::accumulate`] left. It holds barriers.
#[device]
#[inline(always)]
pub(super) fn total_before<T: Data>(
    group: Group,
    totals: &[T],
    tile: usize,
    identity: T,
    combine: impl Fn(T, T) -> T + Copy,
) -> T {
    let end = tile.min(totals.len());
    let first = if are_few(totals.len(), group.lanes()) {
        0
    } else {
        end.saturating_sub(1)
    };
    let (each, mut sum) = ((end - first).div_ceil(group.lanes()), identity);
    let start = end.min(first + group.lane() * each);
    for index in start..end.min(start + each) {
        // SAFETY: the end is capped to the totals.
        sum = combine(sum, unsafe { *totals.get_unchecked(index) });
    }
    group.reduce(sum, combine)
}

/// `before` turns the tile's total into that of the tiles before it, or says to stop.
///
/// # Safety
///
/// `len` must be the chain's span, and no other group may take the tile.
#[device]
#[inline(always)]
unsafe fn scan_tile<T: Data, V: Items<Item = T>>(
    group: Group,
    chain: &V,
    (tile, len): (usize, usize),
    (held, neighbours): (usize, usize),
    (identity, combine): (T, impl Fn(T, T) -> T + Copy),
    before: impl FnOnce(T) -> Option<T>,
    emit: impl Fn(usize, T, T),
) {
    let (team, start) = (group.subgroup(), tile * group.lanes() * held);
    // SAFETY: each index below is in the span, and is this lane's alone.
    let item = inlined(
        #[inline(always)]
        |index| unsafe { group.item(chain, index) }.unwrap_or(identity),
    );
    if group.lanes() == 1 {
        // SAFETY: the lane reads only what it has written.
        unsafe {
            let (items, count) = (group.shared_uninit::<T>(held), held.min(len - start));
            let (items, mut total) = (items.as_scattered().part_unchecked_mut(0, count), identity);
            for (offset, slot) in items.iter_mut().enumerate() {
                *slot = item(start + offset);
                total = combine(total, *slot);
            }
            let Some(mut before) = before(total) else {
                return;
            };
            for (offset, &item) in items.iter().enumerate() {
                let through = combine(before, item);
                emit(start + offset, before, through);
                before = through;
            }
        }
        return;
    }
    // A subgroup takes a run of rows, in each of which a lane has a few neighbours.
    let (run, rows) = (
        start + team.index_in_group() * team.lanes() * held,
        held / neighbours,
    );
    let index = |k: usize| {
        run + (k / neighbours * team.lanes() + team.lane()) * neighbours + k % neighbours
    };
    let (whole, mut items) = (start + group.lanes() * held <= len, [identity; MOST_HELD]);
    if whole {
        for k in 0..held {
            items[k] = item(index(k));
        }
    } else {
        for k in 0..held {
            if index(k) < len {
                items[k] = item(index(k));
            }
        }
    }
    let (mut starts, mut carry) = ([identity; MOST_HELD], identity);
    for row in 0..rows {
        let mut own = items[row * neighbours];
        for k in 1..neighbours {
            own = combine(own, items[row * neighbours + k]);
        }
        let (before, total) = team.exclusive_scan(own, identity, combine);
        starts[row] = combine(carry, before);
        carry = combine(carry, total);
    }
    let (earlier, total) = group.scan_subgroups(carry, combine);
    let Some(before) = before(total) else { return };
    let before = combine(before, earlier.unwrap_or(identity));
    let emit_all = |checked: bool| {
        for row in 0..rows {
            let mut before = combine(before, starts[row]);
            for k in 0..neighbours {
                let (index, through) = (
                    index(row * neighbours + k),
                    combine(before, items[row * neighbours + k]),
                );
                if !checked || index < len {
                    emit(index, before, through);
                }
                before = through;
            }
        }
    };
    if whole {
        emit_all(false)
    } else {
        emit_all(true)
    }
}

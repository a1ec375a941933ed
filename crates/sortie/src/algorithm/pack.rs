//! Gives each item that a chain keeps its place among those kept, in order.
//!
//! Each subgroup packs a *part* of the chain into a stage, and empties that once it knows how many
//! items the parts before it keep. Where groups may wait, the stage is in shared memory and the
//! [relay](super::relay) brings that count, so one launch does it all. Elsewhere the stage is a
//! buffer, which a second launch empties.

use super::relay::{mailboxes, next_tile, relay, relays};
use super::rows::Rows;
use super::scan::{Scan, total_before};
use super::tile::{batch, stream_by};
use crate::iter::Items;
use crate::kernel::primitive::inlined;
use crate::kernel::{Count, Fixed, Origin, Scattered};
use crate::{Buffer, Chain, Code, Data, Device, Group, Kernel, Result, Team, device, kernel};

/// The most items, which 32 bits must count.
pub(crate) const MOST_ITEMS: usize = 1 << 30;
/// The most rows that a subgroup loads before it packs any, so that the loads overlap.
const BATCH: usize = 16;
/// The largest item for which a batch fits in registers.
const BATCHED_BYTES: usize = 16;
/// The most shared memory for a tile, and the least of that for each lane.
const TILE_BYTES: usize = 64 << 10;
const HELD_BYTES: usize = 128;
/// The most items for a lane, where the stage is a buffer.
const STAGED_ROWS: usize = 32;

/// How many items were kept, and the note of the last.
type Tally<N> = (u32, N);

/// Whether an item was kept, its place among its kind, the item, and the note of the kept item
/// before it.
pub(crate) type Placed<T, N> = (bool, usize, T, N);

#[device]
#[inline(always)]
fn join<N: Data>(a: Tally<N>, b: Tally<N>) -> Tally<N> {
    (a.0 + b.0, if b.0 == 0 { a.1 } else { b.1 })
}

/// What is done with the items of a chain, each of which is marked true if it is kept.
#[derive(Clone, Copy)]
pub(crate) struct Pack<T, N, F: Copy, E: Copy> {
    /// What the next kept item is told about one, and what the first is told.
    pub note: Kernel<(T,), F>,
    pub first: N,
    /// Runs once for each kept item, and if `both` for the others too.
    pub emit: Kernel<Placed<T, N>, E>,
    pub both: bool,
    pub origin: Origin,
}

/// The bytes of scratch memory for each item of type `T`.
pub(crate) fn scratch<T: Data>(device: &Device) -> usize {
    usize::from(!relays(device)) * device.stride::<T>()
}

/// The items for each lane: at least a batch, and so few that the whole device is busy.
fn rows(device: &Device, len: usize, lanes: usize, most: usize) -> usize {
    // A thread takes many tiles, to balance the load, but is not woken for less than a long one.
    let (busy, least) = match lanes {
        1 => (16, 1 << 12),
        _ => (1024, BATCH),
    };
    let rows = len.div_ceil(busy * device.info().compute_units as usize);
    rows.next_power_of_two().max(least).min(most)
}

impl<T: Data, N: Data, F: Code<(T,), Output = N>, E: Code<Placed<T, N>, Output = ()>>
    Pack<T, N, F, E>
{
    /// Waits for the tally of at most [`MOST_ITEMS`]. If `both`, the chain must have no filter.
    pub fn run(self, chain: &impl Chain<Item = (bool, T)>) -> Result<Tally<N>> {
        let total = match relays(chain.device()) {
            true => self.relayed(chain)?,
            false => self.staged(chain)?,
        };
        Ok(total.to_vec()?[0])
    }

    fn relayed(self, chain: &impl Chain<Item = (bool, T)>) -> Result<Buffer<Tally<N>>> {
        let (device, len) = (chain.device(), chain.span()?);
        let bytes = TILE_BYTES.min(device.info().shared_bytes as usize / 4 * 3);
        let items = (bytes / device.stride::<T>().max(4)).max(1);
        let lanes = device.group_lanes(items.min(bytes / HELD_BYTES));
        let room = 1 << (items / lanes).ilog2();
        let rows = rows(device, len, lanes, room);
        let tiles = len.div_ceil(lanes * rows).max(1);
        let mut mailboxes = mailboxes::<Tally<N>>(device, tiles)?;
        // SAFETY: the last tile writes it.
        let mut total = unsafe { device.uninit_for_host(1)? };
        let (mailboxes, output) = (mailboxes.as_atomic(), total.as_scattered());
        let (note, first, emit, both) = (self.note, self.first, self.emit, Fixed(self.both.into()));
        let (len, rows, room) = (Count(len), Count(rows), Fixed(room as u16));
        device.groups(tiles).lanes(lanes).launch(
            self.origin,
            // SAFETY: the parts cover the span once, and each has a stretch of the stage.
            kernel!(|group| unsafe {
                let (team, tile) = (group.subgroup(), next_tile(group, mailboxes));
                let stage = group.shared_uninit::<T>(group.lanes() * room);
                let part = Part::new(team, stage.as_scattered(), tile, (rows, len), both != 0);
                let part = Part {
                    front: team.index_in_group() * team.lanes() * room,
                    ..part
                };
                let note = |item| note.call((item,));
                let (own, joined) = (
                    part.fill(group, &chain, BATCH.min(room), first, note),
                    |a, b| join(a, b),
                );
                let (earlier, sum) = group.scan_subgroups(own, joined);
                let Some(before) = relay(group, mailboxes, (tile, sum), (0, first), joined) else {
                    return;
                };
                if tile + 1 == group.count() && group.lane() == 0 {
                    output.write(0, join(before, sum));
                }
                let before = join(before, earlier.unwrap_or((0, first)));
                part.empty(before, own.0, note, |placed| emit.call(placed));
            }),
        )?;
        Ok(total)
    }

    fn staged(self, chain: &impl Chain<Item = (bool, T)>) -> Result<Buffer<Tally<N>>> {
        let (device, len) = (chain.device(), chain.span()?);
        let lanes = device.group_lanes(256);
        let rows = rows(
            device,
            len,
            lanes,
            if lanes == 1 { 1 << 14 } else { STAGED_ROWS },
        );
        let subgroups = lanes / device.target().subgroup_lanes(lanes as u32) as usize;
        let tiles = len.div_ceil(lanes * rows).max(1);
        // SAFETY: each part and each tile writes its tally, and only what was staged is read.
        let (mut stage, mut tallies) = unsafe {
            (
                device.uninit::<T>(len)?,
                device.uninit(tiles * (1 + subgroups))?,
            )
        };
        let (slots, output) = (stage.as_scattered(), tallies.as_scattered());
        let (note, first, both) = (self.note, self.first, Fixed(self.both.into()));
        let sizes = (Count(rows), Count(len));
        device.groups(tiles).lanes(lanes).launch(
            self.origin,
            // SAFETY: the parts cover the span once, and each is staged where it lies.
            kernel!(|group| unsafe {
                let team = group.subgroup();
                let part = Part::new(team, slots, group.index(), sizes, both != 0);
                let own = part.fill(group, &chain, BATCH, first, |item| note.call((item,)));
                let (earlier, sum) = group.scan_subgroups(own, |a, b| join(a, b));
                if team.lane() == 0 {
                    let through = join(earlier.unwrap_or((0, first)), own);
                    output.write(group.count() + team.index(), through);
                }
                if group.lane() == 0 {
                    output.write(group.index(), sum);
                }
            }),
        )?;
        self.unstage(stage, tallies, (tiles, lanes, rows))
    }

    /// The second half of [`staged`](Self::staged), which is the same for every chain. The tallies
    /// are those of the tiles, and then those through each part from the start of its tile.
    fn unstage(
        self,
        mut stage: Buffer<T>,
        mut tallies: Buffer<Tally<N>>,
        (tiles, lanes, rows): (usize, usize, usize),
    ) -> Result<Buffer<Tally<N>>> {
        let (note, first, emit, both) = (self.note, self.first, self.emit, Fixed(self.both.into()));
        let joining = Scan::new(
            (0, first),
            kernel!(|a: Tally<N>, b: Tally<N>| join(a, b)),
            self.origin,
        );
        joining.accumulate(tallies.slice_mut(..tiles), lanes)?;
        let (device, sizes) = (tallies.device(), (Count(rows), Count(stage.len())));
        // SAFETY: the last part writes it.
        let mut total = unsafe { device.uninit_for_host(1)? };
        let (slots, output) = (stage.as_scattered(), total.as_scattered());
        device.groups(tiles).lanes(lanes).launch(
            self.origin,
            // SAFETY: these are the tiles and parts that were staged, each of which has a tally.
            kernel!(|group| unsafe {
                // The last tiles are the likeliest to be in the cache still.
                let (team, tile) = (group.subgroup(), group.count() - 1 - group.index());
                let index = group.count() + tile * team.per_group() + team.index_in_group();
                let through: Tally<N> = *tallies.get_unchecked(index);
                let earlier = match team.index_in_group() {
                    0 => (0, first),
                    _ => *tallies.get_unchecked(index - 1),
                };
                let totals = tallies.get_unchecked(..group.count());
                let before = total_before(group, totals, tile, (0, first), |a, b| join(a, b));
                if index + 1 == tallies.len() && team.lane() == 0 {
                    output.write(0, join(before, through));
                }
                let (before, kept) = (join(before, earlier), through.0 - earlier.0);
                let note = |item| note.call((item,));
                let part = Part::new(team, slots, tile, sizes, both != 0);
                part.empty(before, kept, note, |placed| emit.call(placed));
            }),
        )?;
        Ok(total)
    }
}

/// A subgroup's items. Those that are kept fill its stretch of the stage from the front, and the
/// rest from the back.
#[device]
#[derive(Clone, Copy)]
struct Part<'a, T> {
    team: Team,
    stage: Scattered<'a, T>,
    front: usize,
    start: usize,
    len: usize,
    both: bool,
}

#[device]
impl<'a, T: Data> Part<'a, T> {
    /// This subgroup's part of a tile that has `rows` for each lane, of a chain whose span is `len`.
    #[inline(always)]
    fn new(
        team: Team,
        stage: Scattered<'a, T>,
        tile: usize,
        (rows, len): (usize, usize),
        both: bool,
    ) -> Self {
        let (index, most) = (
            tile * team.per_group() + team.index_in_group(),
            rows * team.lanes(),
        );
        let start = len.min(index * most);
        Self {
            team,
            stage,
            front: start,
            start,
            len: most.min(len - start),
            both,
        }
    }

    /// Where the item lies that has so many rejected ones before it.
    #[inline(always)]
    fn rejected(self, before: usize) -> usize {
        (self.front + self.len).wrapping_sub(before + 1)
    }

    /// Stages the items.
    ///
    /// # Safety
    ///
    /// The part must lie in the chain's span, and it and its stretch be this subgroup's alone.
    #[inline(always)]
    unsafe fn fill<N: Data>(
        self,
        group: Group,
        chain: &impl Items<Item = (bool, T)>,
        batch: usize,
        first: N,
        note: impl Fn(T) -> N,
    ) -> Tally<N> {
        let (team, mut done, mut kept) = (self.team, 0, 0);
        let mut keep = inlined(
            #[inline(always)]
            |offset: usize, item: Option<(bool, T)>| {
                let keeps = matches!(item, Some((true, _)));
                let (before, count) = team.rank(keeps);
                let at = if keeps || !self.both {
                    self.front + kept + before
                } else {
                    self.rejected(offset - kept - before)
                };
                // SAFETY: the stretch has room for all of the items.
                unsafe { self.stage.offer(at, item.map(|item| item.1)) };
                kept += count;
            },
        );
        // A processor overlaps loads by itself, and would keep a batch in memory.
        let batches = const { T::SIZE <= BATCHED_BYTES } && group.lanes() > 1;
        // SAFETY: each index is in the span, and is this lane's alone. A barrier follows the writes.
        unsafe {
            while batches && done + batch * team.lanes() <= self.len {
                let mut items = [None; BATCH];
                for k in 0..batch {
                    items[k] =
                        group.item(chain, self.start + done + k * team.lanes() + team.lane());
                }
                for k in 0..batch {
                    keep(done + k * team.lanes() + team.lane(), items[k]);
                }
                done += batch * team.lanes();
            }
            while done < self.len {
                let offset = done + team.lane();
                let item = if offset < self.len {
                    group.item(chain, self.start + offset)
                } else {
                    None
                };
                keep(offset, item);
                done += team.lanes();
            }
            team.barrier();
            (kept as u32, self.note_before(kept, first, note))
        }
    }

    /// The note of the kept item before the `index`th, or `first` if this part has none.
    #[inline(always)]
    unsafe fn note_before<N: Data>(self, index: usize, first: N, note: impl Fn(T) -> N) -> N {
        if const { N::SIZE == 0 } || index == 0 {
            return first;
        }
        // SAFETY: the caller vouches that so many were staged.
        note(unsafe { self.stage.read(self.front + index - 1) })
    }

    /// Emits the staged items.
    ///
    /// # Safety
    ///
    /// The part must have been filled, and have kept so many.
    #[inline(always)]
    unsafe fn empty<N: Data>(
        self,
        before: Tally<N>,
        kept: u32,
        note: impl Fn(T) -> N + Copy,
        emit: impl Fn(Placed<T, N>),
    ) {
        let lanes = (self.team.lane(), self.team.lanes());
        let (earlier, kept, batch) = (
            before.0 as usize,
            kept as usize,
            const { batch(16, T::SIZE) },
        );
        // SAFETY: those elements were staged.
        unsafe {
            stream_by(
                lanes,
                (kept, batch),
                |index| self.stage.read(self.front + index),
                |index, item| {
                    let previous = self.note_before(index, before.1, note);
                    emit((true, earlier + index, item, previous));
                },
            );
            if self.both {
                stream_by(
                    lanes,
                    (self.len - kept, batch),
                    |index| self.stage.read(self.rejected(index)),
                    |index, item| emit((false, self.start - earlier + index, item, before.1)),
                );
            }
        }
    }
}

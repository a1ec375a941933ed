//! Splits the tiles of a segment by a digit of their keys: first counting, then moving.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::super::key::{Differences, Key};
use super::super::tile::{Hand, Rows, scan_counts};
use super::plan::{Run, digit_shift};
use crate::kernel::Scattered;
use crate::{Data, Group, Shared, Team, device};

/// So many bits of a key, from `shift` upwards.
#[device]
#[inline(always)]
pub(super) fn digit_of<K: Key>(key: K, shift: u32, bits: usize) -> usize {
    (key.window(shift) as u32 & !(u32::MAX << bits)) as usize
}

/// Writes this group's row of counts, and raises `differing` to the bits in which a key of its
/// tile differs from that of row `model`.
///
/// # Safety
///
/// The tile must lie in what `key_at` reads, and `counts` must have a row for each group.
#[device]
#[inline(always)]
pub(super) unsafe fn count<K: Key>(
    group: Group,
    (tile, model): (Run, usize),
    (digit_bits, held): (usize, usize),
    key_at: impl Fn(usize) -> K + Copy,
    counts: Scattered<u32>,
    differing: &AtomicU32,
) {
    let (radix, shift) = (1_usize << digit_bits, digit_shift(tile.bits, digit_bits));
    let load = |index: usize| key_at(tile.start as usize + index);
    // Keys that are known to be equal need not be read.
    let mut hand = Hand::new(
        group,
        held,
        if tile.bits == 0 { 0 } else { tile.len as usize },
    );
    hand.fill(load);
    let (model, mut differences) = (key_at(model), Differences(0));
    let bins = group.shared::<u32>(radix + 1);
    hand.each(load, |_, key| {
        differences.note(key, model);
        bins.fetch_add(digit_of(key, shift, digit_bits), 1);
    });
    let bits = group
        .subgroup()
        .reduce(differences.bits::<K>(), |a, b| a.max(b));
    if group.subgroup().lane() == 0 {
        bins.fetch_max(radix, bits);
    }
    group.barrier();
    for digit in group.share(0..radix) {
        // SAFETY: the row is this group's.
        unsafe { counts.write(group.index() * radix + digit, bins.get(digit)) };
    }
    if group.lane() == 0 {
        differing.fetch_max(bins.get(radix), Relaxed);
    }
}

/// The moving of one tile.
#[device]
#[derive(Clone, Copy)]
pub(super) struct Mover<'a> {
    pub group: Group,
    pub tile: Run,
    pub digit_bits: usize,
    pub held: usize,
    /// Whether rows with the same digit keep their order.
    pub stable: bool,
    /// See [`Planner`](super::plan::Planner).
    pub sums: &'a [u32],
    pub bases: &'a [u32],
    /// The last row of the sort. Places are capped, in case a key holds a NaN whose bits differ
    /// from those that were counted.
    pub last: u32,
}

#[device]
impl Mover<'_> {
    /// Where the tile's first row with this digit goes, and how many there are.
    #[inline(always)]
    unsafe fn share_of(self, digit: usize) -> (u32, u32) {
        let radix = 1_usize << self.digit_bits;
        let at = self.group.index() * radix + digit;
        // SAFETY: there are sums for each tile and one more, and bases for each segment.
        unsafe {
            let (before, base) = (
                *self.sums.get_unchecked(at),
                self.tile.link as usize * radix + digit,
            );
            (
                self.bases.get_unchecked(base).wrapping_add(before),
                *self.sums.get_unchecked(at + radix) - before,
            )
        }
    }

    /// Moves the rows to the places of their digits, or to the same places if `copies`.
    ///
    /// # Safety
    ///
    /// The sums and bases must be those of these rows and keys.
    #[inline(always)]
    pub unsafe fn run<T: Data, K: Key>(
        self,
        (from, to): (impl Rows<T>, impl Rows<T>),
        key: impl Fn(T) -> K + Copy,
        copies: bool,
    ) {
        let (group, start, len) = (self.group, self.tile.start as usize, self.tile.len as usize);
        let shift = digit_shift(self.tile.bits, self.digit_bits);
        let digit = |row: T| digit_of(key(row), shift, self.digit_bits);
        // SAFETY: the tile lies in both, and the counts leave each place to one row.
        unsafe {
            let load = |index: usize| from.read(start + index);
            let mut hand = Hand::in_runs(group, self.held, len);
            hand.fill(load);
            if copies {
                hand.each(load, |index, row| to.write(start + index, row));
            } else if group.lanes() == 1 {
                let places = group.shared_uninit::<u32>(1 << self.digit_bits);
                let places = places.as_scattered();
                for digit in 0..places.len() {
                    places.write(digit, self.share_of(digit).0);
                }
                hand.each(load, |_, row| {
                    let place = places.get_unchecked_mut(digit(row));
                    to.write(self.last.min(*place) as usize, row);
                    *place += 1;
                });
            } else {
                self.stage(&hand, load, digit, to);
            }
        }
    }

    /// Orders the tile in shared memory first, so that neighbouring lanes write neighbouring rows.
    #[inline(always)]
    unsafe fn stage<T: Data>(
        self,
        hand: &Hand<T>,
        load: impl Fn(usize) -> T + Copy,
        digit: impl Fn(T) -> usize + Copy,
        to: impl Rows<T>,
    ) {
        let (group, team, radix) = (
            self.group,
            self.group.subgroup(),
            1_usize << self.digit_bits,
        );
        // A stable split has cursors for each subgroup, whose run of rows follows that before it.
        let (sets, mine) = if self.stable {
            (team.per_group(), team.index_in_group() * radix)
        } else {
            (1, 0)
        };
        let room = group.lanes() * self.held;
        // SAFETY: the cursors hand out each staged place once, and barriers part the steps.
        unsafe {
            let (staged, offsets) = (
                group.shared_uninit::<T>(room),
                group.shared_uninit::<u32>(radix),
            );
            let (staged, offsets) = (staged.as_scattered(), offsets.as_scattered());
            let cursors = group.shared_uninit::<u32>(sets * radix);
            if self.stable {
                for digit in (team.lane()..radix).step_by(team.lanes()) {
                    cursors.set(mine + digit, 0);
                }
                team.barrier();
                hand.each(load, |_, row| _ = cursors.fetch_add(mine + digit(row), 1));
                group.barrier();
            }
            let count = |digit: usize| {
                let (place, count) = self.share_of(digit);
                offsets.write(digit, place);
                count
            };
            scan_counts(group, radix, count, |digit, mut before, _| {
                offsets.write(digit, offsets.read(digit).wrapping_sub(before));
                for set in 0..sets {
                    let own = if self.stable {
                        cursors.get(set * radix + digit)
                    } else {
                        0
                    };
                    cursors.set(set * radix + digit, before);
                    before += own;
                }
            });
            group.barrier();
            for k in 0..self.held {
                let (row, mut place) = (hand.items[k], 0);
                if self.stable {
                    place = claim_in_order(team, &cursors, mine, row.map(digit), self.digit_bits);
                }
                if let Some(row) = row {
                    if !self.stable {
                        place = cursors.fetch_add(digit(row), 1);
                    }
                    staged.write((place as usize).min(room - 1), row);
                }
            }
            group.barrier();
            let mut ordered = Hand::new(group, self.held, self.tile.len as usize);
            ordered.fill(|index| staged.read(index));
            ordered.each(load, |index, row| {
                let place = offsets.read(digit(row)).wrapping_add(index as u32);
                to.write(place.min(self.last) as usize, row);
            });
        }
    }
}

/// Takes a place from a digit's cursor, in the order of the lanes that have the same digit.
#[device]
#[inline(always)]
fn claim_in_order(
    team: Team,
    cursors: &Shared<u32>,
    set: usize,
    digit: Option<usize>,
    bits: usize,
) -> u32 {
    let (mut peers, own) = (team.ballot(digit.is_some()), digit.unwrap_or(0));
    for bit in 0..bits {
        let one = own & (1 << bit) != 0;
        let ones = team.ballot(one);
        peers &= if one { ones } else { !ones };
    }
    let place = cursors.get(set + own) + (peers & !(u64::MAX << team.lane())).count_ones();
    team.barrier();
    if peers >> team.lane() == 1 {
        cursors.set(set + own, place + 1);
    }
    team.barrier();
    place
}

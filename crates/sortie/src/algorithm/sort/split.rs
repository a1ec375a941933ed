//! Moves the rows of each tile to the places of their digits.

use super::super::key::Key;
use super::super::rows::Rows;
use super::super::tile::{MOST_HELD, batch, scan_counts, stream};
use super::count::cell;
use super::level::{COUNTERS, Level, Run, TILES};
use super::radix::Radix;
use super::shape::BATCH_BYTES;
use super::{Sort, Table};
use crate::kernel::{Fixed, Scattered};
use crate::{Buffer, Code, Data, Group, Result, Shared, Team, device, kernel};

impl<'a, A: Data, B: Data, K: Key, F: Code<((A, B),), Output = K>> Radix<'a, A, B, F> {
    /// Moves the rows of a level that has been counted and planned.
    pub fn move_rows(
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
}

/// The moving of one tile.
#[device]
#[derive(Clone, Copy)]
struct Mover<'a> {
    group: Group,
    tile: Run,
    digit_bits: usize,
    held: usize,
    /// Whether rows with the same digit keep their order.
    stable: bool,
    /// What [`Radix::count`] and [`plan`](super::plan::plan) give.
    sums: &'a [u32],
    bases: &'a [u32],
    /// The last row of the sort. Places are capped, in case a key holds a NaN whose bits differ
    /// from those that were counted.
    last: u32,
}

#[device]
impl Mover<'_> {
    /// Where the tile's first row with this digit goes, and how many there are.
    #[inline(always)]
    unsafe fn share_of(self, digit: usize) -> (u32, u32) {
        let radix = 1_usize << self.digit_bits;
        let sum = |tile: usize| cell((self.sums.len(), radix), tile, digit);
        let (at, next) = (sum(self.group.index()), sum(self.group.index() + 1));
        // SAFETY: there are sums for each tile and one more, and bases for each segment.
        unsafe {
            let (before, base) = (
                *self.sums.get_unchecked(at),
                self.tile.link as usize * radix + digit,
            );
            (
                self.bases.get_unchecked(base).wrapping_add(before),
                *self.sums.get_unchecked(next) - before,
            )
        }
    }

    /// Moves the rows to the places of their digits, or to the same places if `copies`.
    ///
    /// # Safety
    ///
    /// The sums and bases must be those of these rows and keys.
    #[inline(always)]
    unsafe fn run<T: Data, K: Key>(
        self,
        (from, to): (impl Rows<T>, impl Rows<T>),
        key: impl Fn(T) -> K + Copy,
        copies: bool,
    ) {
        let (group, start, len) = (self.group, self.tile.start as usize, self.tile.len as usize);
        let (split, sizes) = (
            self.tile.digit(self.digit_bits),
            (len, const { batch(BATCH_BYTES, T::SIZE) }),
        );
        let digit = |row: T| split.of(key(row));
        // SAFETY: the tile lies in both, and the counts leave each place to one row.
        unsafe {
            let load = |index: usize| from.read(start + index);
            if copies {
                stream(group, sizes, load, |index, row| {
                    to.write(start + index, row)
                });
            } else if group.lanes() == 1 {
                let places = group.shared_uninit::<u32>(1 << self.digit_bits);
                let places = places.as_scattered();
                for digit in 0..places.len() {
                    places.write(digit, self.share_of(digit).0);
                }
                stream(group, sizes, load, |_, row| {
                    let place = places.get_unchecked_mut(digit(row));
                    to.write(self.last.min(*place) as usize, row);
                    *place += 1;
                });
            } else {
                self.stage(load, digit, to);
            }
        }
    }

    /// Orders the tile in shared memory first, so that neighbouring lanes write neighbouring rows.
    #[inline(always)]
    unsafe fn stage<T: Data>(
        self,
        load: impl Fn(usize) -> T,
        digit: impl Fn(T) -> usize + Copy,
        to: impl Rows<T>,
    ) {
        let (group, len, radix) = (
            self.group,
            self.tile.len as usize,
            1_usize << self.digit_bits,
        );
        let (room, batch) = (
            group.lanes() * self.held,
            const { batch(BATCH_BYTES / 2, T::SIZE) },
        );
        // SAFETY: the cursors hand out each staged place once, and barriers part the steps.
        unsafe {
            let (staged, offsets) = (
                group.shared_uninit::<T>(room),
                group.shared_uninit::<u32>(radix),
            );
            let (staged, offsets) = (staged.as_scattered(), offsets.as_scattered());
            let put = |place: u32, row: T| staged.write(place.min(room as u32 - 1) as usize, row);
            if self.stable {
                self.stage_in_order(offsets, load, digit, put);
            } else {
                let cursors = group.shared_uninit::<u32>(radix);
                self.lay_out(offsets, |digit, first| cursors.set(digit, first));
                stream(group, (len, batch), load, |_, row| {
                    put(cursors.fetch_add(digit(row), 1), row)
                });
            }
            group.barrier();
            stream(
                group,
                (len, batch),
                |index| staged.read(index),
                |index, row| {
                    let place = offsets.read(digit(row)).wrapping_add(index as u32);
                    to.write(place.min(self.last) as usize, row);
                },
            );
        }
    }

    /// Gives `open` each digit's first staged place, and notes how far from there its rows go. It
    /// holds barriers.
    #[inline(always)]
    unsafe fn lay_out(self, offsets: Scattered<u32>, open: impl Fn(usize, u32)) {
        // SAFETY: each digit is one lane's.
        unsafe {
            let count = |digit: usize| {
                let (place, count) = self.share_of(digit);
                offsets.write(digit, place);
                count
            };
            scan_counts(self.group, offsets.len(), count, |digit, first, _| {
                offsets.write(digit, offsets.read(digit).wrapping_sub(first));
                open(digit, first);
            });
        }
        self.group.barrier();
    }

    /// Each subgroup holds a run of the rows, and has cursors that follow those of the run before.
    /// A short tile is filled up with rows that take the last digit, and are never written out.
    #[inline(always)]
    unsafe fn stage_in_order<T: Data>(
        self,
        offsets: Scattered<u32>,
        load: impl Fn(usize) -> T,
        digit: impl Fn(T) -> usize,
        put: impl Fn(u32, T),
    ) {
        let (group, team, radix) = (
            self.group,
            self.group.subgroup(),
            1_usize << self.digit_bits,
        );
        let (run, mine) = (
            team.index_in_group() * team.lanes() * self.held,
            team.index_in_group() * radix,
        );
        let (len, index) = (self.tile.len as usize, |k: usize| {
            run + k * team.lanes() + team.lane()
        });
        let (whole, busy) = (run + team.lanes() * self.held <= len, run < len);
        let mut rows = [load(index(0).min(len - 1)); MOST_HELD];
        if whole {
            for k in 1..self.held {
                rows[k] = load(index(k));
            }
        } else if busy {
            for k in 1..self.held {
                if index(k) < len {
                    rows[k] = load(index(k));
                }
            }
        }
        let present = len.saturating_sub(index(0)) as u32;
        let digit = |k: usize| {
            digit(rows[k])
                | if ((k * team.lanes()) as u32) < present {
                    0
                } else {
                    radix - 1
                }
        };
        // SAFETY: a subgroup clears its own cursors before it counts, and barriers part the steps.
        unsafe {
            let cursors = group.shared_uninit::<u32>(team.per_group() * radix);
            for digit in (team.lane()..radix).step_by(team.lanes()) {
                cursors.set(mine + digit, 0);
            }
            team.barrier();
            let mut digits = [0_u32; MOST_HELD];
            if busy {
                for k in 0..self.held {
                    digits[k] = digit(k) as u32;
                    cursors.fetch_add(mine + digits[k] as usize, 1);
                }
            }
            group.barrier();
            self.lay_out(offsets, |digit, mut first| {
                for set in 0..team.per_group() {
                    let own = cursors.get(set * radix + digit);
                    cursors.set(set * radix + digit, first);
                    first += own;
                }
            });
            if busy {
                for k in 0..self.held {
                    let digit = digits[k] as usize & (radix - 1);
                    put(
                        claim_in_order(team, &cursors, mine, digit, self.digit_bits),
                        rows[k],
                    );
                }
            }
        }
    }
}

/// Takes a place from a digit's cursor, in the order of the lanes that have the same digit.
#[device]
#[inline(always)]
fn claim_in_order(team: Team, cursors: &Shared<u32>, set: usize, digit: usize, bits: usize) -> u32 {
    let mut peers = u64::MAX >> (64 - team.lanes());
    for bit in 0..bits {
        let one = digit & (1 << bit) != 0;
        let ones = team.ballot(one);
        peers &= if one { ones } else { !ones };
    }
    let place = cursors.get(set + digit) + (peers & !(u64::MAX << team.lane())).count_ones();
    team.barrier();
    if peers >> team.lane() == 1 {
        cursors.set(set + digit, place + 1);
    }
    team.barrier();
    place
}

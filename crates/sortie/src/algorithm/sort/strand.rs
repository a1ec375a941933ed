//! Merges and sorts a tile in shared memory. Each lane makes a *strand* of the result.
//!
//! Lanes search for the starts of their strands. If the order is inconsistent, a strand may not end
//! where the next starts, so that rows would be lost. Such a tile is *tangled*, and is left as it was.

use super::super::rows::Rows;
use super::super::tile::stream;
use super::shape::STRAND;
use crate::kernel::Scattered;
use crate::{Data, Group, Shared, device};

/// Loads `len` rows, and stores them as `arrange` leaves them, given where they then start. It holds
/// barriers.
///
/// # Safety
///
/// There must be `room` for the rows, and a strand of that for each lane unless there is one.
#[device]
#[inline(always)]
pub(super) unsafe fn rearrange<T: Data>(
    group: Group,
    (len, room): (usize, usize),
    load: impl Fn(usize) -> T + Copy,
    arrange: impl FnOnce(&Tile<T>) -> u32,
    store: impl Fn(usize, T) + Copy,
) {
    let (alone, sizes) = (group.lanes() == 1, (len, room / group.lanes()));
    // SAFETY: barriers part the steps, and each reads only what the one before wrote.
    unsafe {
        let (rows, seams) = (
            group.shared_uninit::<T>(if alone { 2 * room } else { room }),
            group.shared_uninit::<u32>(group.lanes() + 1),
        );
        let tile = Tile {
            group,
            rows: rows.as_scattered(),
            seams: &seams,
            len: len as u32,
            room: room as u32,
        };
        if group.lane() == 0 {
            seams.set(group.lanes(), 0);
        }
        stream(group, sizes, load, |index, row| tile.rows.write(index, row));
        group.barrier();
        let from = arrange(&tile) as usize;
        if seams.get(group.lanes()) == 0 {
            stream(group, sizes, |index| tile.rows.read(from + index), store);
        } else {
            for index in group.share(0..len) {
                store(index, load(index));
            }
        }
    }
}

/// Rows in shared memory.
#[device]
pub(super) struct Tile<'a, T> {
    group: Group,
    rows: Scattered<'a, T>,
    /// The first row that each strand takes from the left, and then whether the tile is tangled.
    seams: &'a Shared<u32>,
    len: u32,
    room: u32,
}

#[device]
impl<T: Data> Tile<'_, T> {
    /// Sorts the rows, and gives where they then start. It holds barriers.
    #[inline(always)]
    pub fn sort(&self, before: impl Fn(T, T) -> bool + Copy) -> u32 {
        let (group, len, strand) = (self.group, self.len, STRAND as u32);
        let (mut from, mut level, mut first) = (0, 0, strand * group.lane() as u32);
        while first < len {
            // SAFETY: the rows are written, and each strand is one lane's.
            unsafe { sort_strand(self.rows, first as usize, len as usize, before) };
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
            from = self.round(from, sides, before);
            level += 1;
        }
        from
    }

    /// Merges the first `lefts` rows with the rest, and gives where they then start. It holds
    /// barriers.
    #[inline(always)]
    pub fn merge(&self, lefts: u32, before: impl Fn(T, T) -> bool + Copy) -> u32 {
        self.round(0, |_| (0, lefts.min(self.len), self.len), before)
    }

    /// One round of merges. `sides` gives the start, middle and end of the merge that a strand lies in.
    ///
    /// Many lanes keep a strand each in registers, and put it back. One lane merges into a second
    /// copy, after the room of the first.
    #[inline(always)]
    fn round(
        &self,
        from: u32,
        sides: impl Fn(u32) -> (u32, u32, u32),
        before: impl Fn(T, T) -> bool + Copy,
    ) -> u32 {
        let (group, rows, len, room) = (self.group, self.rows, self.len, self.room);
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
                    let emit = |k: usize, row| rows.write(target + k, row);
                    if !merge_inwards(rows, sides, before, emit) {
                        merge_strand(rows, sides, part, before, emit);
                    }
                    first = end;
                }
                return room - from;
            }
            let (lane, sides) = (group.lane(), sides(group.lane() as u32));
            let (first, mut strand, mut taken) = (lane * STRAND, [rows.read(0); STRAND], (0, 0));
            if (first as u32) < len {
                let part = (first as u32, STRAND as u32);
                taken = merge_strand(rows, sides, part, before, |k, row| strand[k] = row);
                self.seams.set(lane, taken.0);
            }
            group.barrier();
            if (first as u32) < len {
                for k in 0..STRAND {
                    rows.write(first + k, strand[k]);
                }
                if ((first + STRAND) as u32) < sides.2 && self.seams.get(lane + 1) != taken.1 {
                    self.seams.fetch_or(group.lanes(), 1);
                }
            }
            group.barrier();
            0
        }
    }
}

/// Merges `rows[start..middle]` and `rows[middle..end]`, and gives `emit` so many rows of the result,
/// from `first` on. Past `end`, it repeats some row. Gives the rows that it took from the left.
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
) -> (u32, u32) {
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
        let (least, mut right, last) = (left, sum - left, end - 1);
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
        (least, left)
    }
}

/// Gives `emit` each row of the same merge with its place, working from both ends at once, since a
/// core can overlap the two. Gives false if an inconsistent order made the ends pass each other.
///
/// # Safety
///
/// The rows must be written.
#[device]
#[inline(always)]
unsafe fn merge_inwards<T: Data>(
    rows: Scattered<T>,
    (start, middle, end): (u32, u32, u32),
    before: impl Fn(T, T) -> bool,
    emit: impl Fn(usize, T),
) -> bool {
    let (mut left, mut left_end) = (start as usize, middle as usize);
    let (mut right, mut right_end) = (middle as usize, end as usize);
    let (mut front, mut back) = (0, right_end - left);
    // SAFETY: in so few steps, neither end can pass the rows that a side has left.
    unsafe {
        while left < left_end && right < right_end {
            for _ in 0..(left_end - left).min(right_end - right) {
                let (a, b) = (rows.read(left), rows.read(right));
                let swaps = before(b, a);
                emit(front, pick(swaps, b, a));
                (left, right) = (left + !swaps as usize, right + swaps as usize);

                let (a, b) = (rows.read(left_end - 1), rows.read(right_end - 1));
                let swaps = before(b, a);
                emit(back - 1, pick(swaps, a, b));
                (left_end, right_end) = (left_end - swaps as usize, right_end - !swaps as usize);
                (front, back) = (front + 1, back - 1);
            }
        }
        if left > left_end || right > right_end {
            return false;
        }
        let rest = if left < left_end { left } else { right };
        for k in 0..back - front {
            emit(front + k, rows.read(rest + k));
        }
    }
    true
}

/// An `if` that a CPU must not turn into a branch, which it would guess wrong half of the time.
#[inline(always)]
fn pick<T>(condition: bool, yes: T, no: T) -> T {
    std::hint::select_unpredictable(condition, yes, no)
}

#[device(shadow)]
fn pick<T>(condition: bool, yes: T, no: T) -> T {
    if condition { yes } else { no }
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
                (strand[k], strand[k + 1]) = (pick(swaps, b, a), pick(swaps, a, b));
            }
        }
        for k in 0..STRAND {
            if k < len {
                rows.write(first + k, strand[k]);
            }
        }
    }
}

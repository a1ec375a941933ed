//! Sorts a bucket in shared memory, by counting.
//!
//! There are about as many bins as rows, so the top bits of the keys leave each row among a few
//! others, and comparing those finishes the job however wide the keys are.

use super::super::key::{Key, precedes};
use super::super::tile::{Hand, Rows, scan_counts};
use super::plan::Run;
use super::shape::capacity;
use super::split::digit_of;
use crate::kernel::Scattered;
use crate::{Data, Group, device};

/// Comparing costs the square of a bin's size. Past this much for each row, merging is quicker.
const MOST_COMPARISONS: u32 = 32;
/// Bins up to this size are not worth adding to the cost.
const SMALL_BIN: u32 = 16;
const USUAL_BIN: u32 = 4;

/// Sorts a bucket into `home` and gives true, or leaves it where it is if its keys crowd into too
/// few bins. It holds barriers.
///
/// # Safety
///
/// The bucket must fit the capacity, and be this group's alone in both copies.
#[device]
#[inline(always)]
pub(super) unsafe fn sort_bucket<T: Data, K: Key>(
    group: Group,
    bucket: Run,
    (home, spare): (impl Rows<T>, impl Rows<T>),
    key: impl Fn(T) -> K + Copy,
    (size_bits, most_bin_bits, stable): (usize, usize, bool),
) -> bool {
    let (start, len, room) = (
        bucket.start as usize,
        bucket.len as usize,
        capacity(size_bits),
    );
    let (alone, len_bits) = (group.lanes() == 1, 32 - bucket.len.leading_zeros());
    let bin_bits = if alone {
        most_bin_bits.min(len_bits as usize)
    } else {
        most_bin_bits
    };
    let key_bits = bucket.bits.min(bin_bits as u32);
    // One lane counts in order. Many do not, so they note where each row was, and let that fill any
    // bits of the bin that the key leaves.
    let notes = stable && !alone;
    let free_bits = if notes { bin_bits as u32 - key_bits } else { 0 };
    let bin_of = |row: T, origin: usize| {
        let top = digit_of(key(row), bucket.bits - key_bits, key_bits as usize) as u32;
        let rest = if notes {
            (origin as u32) << free_bits >> len_bits
        } else {
            0
        };
        ((top << free_bits | rest) & !(u32::MAX << most_bin_bits)) as usize
    };
    let compares = notes || bucket.bits > key_bits;
    // SAFETY: barriers part the steps, and the bins hand out each staged place once.
    unsafe {
        let (staged, origins) = (
            group.shared_uninit::<T>(room),
            group.shared_uninit::<u16>(if notes { room } else { 0 }),
        );
        let (staged, origins) = (staged.as_scattered(), origins.as_scattered());
        let (bins, cost) = (
            group.shared_uninit::<u32>(1 << most_bin_bits),
            group.shared_uninit::<u32>(1),
        );
        let ends = bins.as_scattered();
        let load = |index: usize| {
            if bucket.link == 0 {
                home.read(start + index)
            } else {
                spare.read(start + index)
            }
        };
        let mut hand = Hand::new(group, room / group.lanes(), len);
        if bucket.link == 0 {
            hand.fill(|index| home.read(start + index));
        } else {
            hand.fill(|index| spare.read(start + index));
        }
        group.barrier();
        for bin in group.share(0..1 << bin_bits) {
            ends.write(bin, 0);
        }
        if group.lane() == 0 {
            cost.set(0, 0);
        }
        group.barrier();
        hand.each(load, |index, row| _ = bins.fetch_add(bin_of(row, index), 1));
        group.barrier();
        let mut squares = 0_u64;
        scan_counts(
            group,
            1 << bin_bits,
            |bin| ends.read(bin),
            |bin, before, count| {
                ends.write(bin, before);
                squares += count as u64 * count as u64;
            },
        );
        if compares && squares > (SMALL_BIN * SMALL_BIN) as u64 {
            cost.fetch_add(0, squares.min(1 << 30) as u32);
        }
        group.barrier();
        if cost.get(0) > MOST_COMPARISONS * bucket.len {
            return false;
        }
        hand.each(load, |index, row| {
            let place = (bins.fetch_add(bin_of(row, index), 1) as usize).min(room - 1);
            staged.write(place, row);
            if notes {
                origins.write(place, index as u16);
            }
        });
        group.barrier();
        if alone && compares {
            insertion_sort(staged, len, key);
        }
        for index in group.share(0..len) {
            let (row, mut place) = (staged.read(index), index);
            if !alone && compares {
                let order = |index: usize| {
                    if notes {
                        origins.read(index) as usize
                    } else {
                        index
                    }
                };
                let (own, bin) = (order(index), bin_of(row, order(index)));
                let first = if bin == 0 { 0 } else { ends.read(bin - 1) };
                let (end, mut rank) = (ends.read(bin), first);
                let earlier =
                    |other: usize| precedes(key(staged.read(other)), key(row), order(other) < own);
                // Most bins end within a few rows, which are compared with no loop.
                for k in 0..USUAL_BIN {
                    rank += ((first + k < end) & earlier((first + k).min(bucket.len - 1) as usize))
                        as u32;
                }
                for other in first + USUAL_BIN..end {
                    rank += earlier(other as usize) as u32;
                }
                place = (rank as usize).min(len - 1);
            }
            home.write(start + place, row);
        }
    }
    true
}

/// Sorts rows that are nearly in order.
#[device]
#[inline(always)]
unsafe fn insertion_sort<T: Data, K: Key>(rows: Scattered<T>, len: usize, key: impl Fn(T) -> K) {
    // SAFETY: the first `len` rows are written, and are this lane's.
    unsafe {
        // The greatest two so far stay in registers, where most rows find their place with no branch.
        if len < 2 {
            return;
        }
        let ordered = |a: T, b: T| {
            let swaps = precedes(key(b), key(a), false);
            (if swaps { b } else { a }, if swaps { a } else { b })
        };
        let (mut second, mut greatest) = ordered(rows.read(0), rows.read(1));
        for index in 2..len {
            let (lesser, greater) = ordered(greatest, rows.read(index));
            let (least, middle) = ordered(second, lesser);
            (second, greatest) = (middle, greater);
            let mut place = index - 2;
            while place > 0 && precedes(key(least), key(rows.read(place - 1)), false) {
                rows.write(place, rows.read(place - 1));
                place -= 1;
            }
            rows.write(place, least);
        }
        rows.write(len - 2, second);
        rows.write(len - 1, greatest);
    }
}

//! Sorts a bucket in shared memory, by counting.
//!
//! There are about as many bins as rows, so the top bits of the keys leave each row among a few
//! others, and comparing those finishes the job however wide the keys are.

use std::sync::atomic::Ordering::Relaxed;

use super::super::key::{Key, precedes};
use super::super::rows::Rows;
use super::super::tile::{MOST_HELD, scan_counts};
use super::level::{BUCKETS, COUNTERS, CROWDED, Run};
use super::radix::Radix;
use crate::kernel::{Count, Fixed, Scattered};
use crate::{Buffer, Code, Data, Group, Result, device, kernel};

/// Comparing costs the square of a bin's size. Past this much for each row, merging is quicker.
const MOST_COMPARISONS: u32 = 32;
/// Bins up to this size are not worth adding to the cost.
const SMALL_BIN: u32 = 16;
const USUAL_BIN: u32 = 4;
/// The bins that lanes with no row count in, one for each bank. Their places lie past the room.
const IDLE_BINS: usize = 32;

impl<A: Data, B: Data, K: Key, F: Code<((A, B),), Output = K>> Radix<'_, A, B, F> {
    /// Sorts the buckets, and lists those that counting does not suit.
    pub fn finish(
        &mut self,
        buckets: &Buffer<Run>,
        crowded: &mut Buffer<Run>,
        batch: usize,
    ) -> Result<()> {
        let sort = self.sort;
        let (device, shape, home, spare) = (sort.device, sort.shape, sort.home, sort.spare);
        let mut counters = self.counters.slice_mut(batch * COUNTERS..);
        let (listed, mut rest) = counters.split_at_mut(CROWDED);
        let (listed, crowds) = (listed.as_slice(), rest.as_atomic());
        let (crowded, key) = (crowded.as_scattered(), self.key);
        let (size_bits, bin_bits, stable) = (
            Fixed(shape.size_bits),
            Fixed(shape.bin_bits),
            Fixed(sort.stable.into()),
        );
        let sixteenths = Fixed(shape.sixteenths);
        // Where the driver checks each access, a group is slow to start, so it takes more buckets.
        let each = if device.target().checks_accesses() {
            8
        } else {
            64
        };
        let groups =
            (2 * sort.len / shape.bucket + 1).min(each * device.info().compute_units as usize);
        let step = Count(groups);
        device.groups(groups).lanes(shape.count_lanes).launch(
            sort.origin,
            // SAFETY: listed buckets fit and do not overlap, and there is room to list each again.
            kernel!(|group| unsafe {
                let listed = *listed.get_unchecked(BUCKETS) as usize;
                let mut index = group.index();
                while index < listed {
                    let bucket: Run = *buckets.get_unchecked(index);
                    let key = |row| key.call((row,));
                    let sorted = sort_bucket(
                        group,
                        bucket,
                        (home, spare),
                        key,
                        (sixteenths << size_bits >> 4, bin_bits, stable != 0),
                    );
                    if !sorted && group.lane() == 0 {
                        crowded.write(
                            crowds.get_unchecked(0).fetch_add(1, Relaxed) as usize,
                            bucket,
                        );
                    }
                    index += step;
                }
            }),
        )
    }
}

/// Sorts a bucket into `home` and gives true, or leaves it where it is if its keys crowd into too
/// few bins. It holds barriers.
///
/// # Safety
///
/// The bucket must fit the room, and be this group's alone in both copies.
#[device]
#[inline(always)]
unsafe fn sort_bucket<T: Data, K: Key>(
    group: Group,
    bucket: Run,
    (home, spare): (impl Rows<T>, impl Rows<T>),
    key: impl Fn(T) -> K + Copy,
    (room, most_bin_bits, stable): (usize, usize, bool),
) -> bool {
    let len = bucket.len;
    let (alone, len_bits) = (group.lanes() == 1, 32 - len.leading_zeros());
    let bin_bits = if alone {
        most_bin_bits.min(len_bits as usize)
    } else {
        most_bin_bits
    };
    let key_bits = (bucket.bits as u32).min(bin_bits as u32);
    // One lane counts in order. Many do not, so they note where each row was, and let that fill any
    // bits of the bin that the key leaves.
    let notes = stable && !alone;
    let (shift, mask) = (bucket.bits as u32 - key_bits, !(u32::MAX << key_bits));
    let free_bits = if notes { bin_bits as u32 - key_bits } else { 0 };
    let bin_of = |row: T, origin: u32| {
        let rest = if notes {
            origin << free_bits >> len_bits
        } else {
            0
        };
        (((key(row).window(shift) as u32 & mask) << free_bits | rest)
            & !(u32::MAX << most_bin_bits)) as usize
    };
    let compares = notes || shift > 0;
    // SAFETY: barriers part the steps, and the bins hand out each staged place once.
    unsafe {
        let (staged, origins) = (
            group.shared_uninit::<T>(room),
            group.shared_uninit::<u16>(if notes { room } else { 0 }),
        );
        let (staged, origins) = (staged.as_scattered(), origins.as_scattered());
        let (bins, cost) = (
            group.shared_uninit::<u32>((1 << most_bin_bits) + IDLE_BINS),
            group.shared_uninit::<u32>(1),
        );
        let ends = bins.as_scattered();
        let load = |index: u32| {
            let at = (bucket.start + index) as usize;
            if bucket.link == 0 {
                home.read(at)
            } else {
                spare.read(at)
            }
        };
        // Many lanes hold the rows in registers. Where they have none, they use bins of no account.
        let (held, index) = (
            if alone {
                0
            } else {
                room.div_ceil(group.lanes())
            },
            |k: usize| (k * group.lanes() + group.lane()) as u32,
        );
        // Indices that were the same for every bucket would each be kept in a register.
        let (first, end) = (bucket.start + index(0), bucket.start + len);
        let own = |k: usize| first + (k * group.lanes()) as u32;
        let at = |k: usize| own(k).min(end - 1) as usize;
        let mut rows = [load(index(0).min(len - 1)); MOST_HELD];
        // Some drivers would not overlap loads that each had a branch.
        if bucket.link == 0 {
            for k in 1..held {
                rows[k] = home.read(at(k));
            }
        } else {
            for k in 1..held {
                rows[k] = spare.read(at(k));
            }
        }
        let idle = (1 << most_bin_bits) + group.lane() % IDLE_BINS;
        let bin_at = |k: usize| {
            if own(k) < end {
                bin_of(rows[k], index(k))
            } else {
                idle
            }
        };
        group.barrier();
        for bin in group.share(0..1 << bin_bits) {
            ends.write(bin, 0);
        }
        if group.lane() < IDLE_BINS {
            ends.write(idle, room as u32);
        }
        if group.lane() == 0 {
            cost.set(0, 0);
        }
        group.barrier();
        for k in 0..held {
            bins.fetch_add(bin_at(k), 1);
        }
        for index in 0..if alone { len } else { 0 } {
            bins.fetch_add(bin_of(load(index), index), 1);
        }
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
        let suits = cost.get(0) <= MOST_COMPARISONS * len;
        let len = if suits { len } else { 0 };
        let put = |bin: usize, row: T, origin: u32| {
            let place = bins.fetch_add(bin, 1) as usize;
            if place < room {
                staged.write(place, row);
                if notes {
                    origins.write(place, origin as u16);
                }
            }
        };
        for k in 0..held {
            put(bin_at(k), rows[k], index(k));
        }
        for index in 0..if alone { len } else { 0 } {
            put(bin_of(load(index), index), load(index), index);
        }
        group.barrier();
        if alone && compares {
            insertion_sort(staged, len as usize, key);
        }
        let mut index = group.lane() as u32;
        while index < len {
            let (row, mut place) = (staged.read(index as usize), index);
            if !alone && compares {
                let order = |index: u32| {
                    if notes {
                        origins.read(index as usize) as u32
                    } else {
                        index
                    }
                };
                let (own, bin) = (order(index), bin_of(row, order(index)));
                let (first, end) = (
                    if bin == 0 { 0 } else { ends.read(bin - 1) },
                    ends.read(bin),
                );
                let earlier = |other: u32| {
                    precedes(
                        key(staged.read(other as usize)),
                        key(row),
                        order(other) < own,
                    ) as u32
                };
                // Most bins end within a few rows, which are compared with no loop.
                let mut other = first + USUAL_BIN;
                place = first;
                for k in 0..USUAL_BIN {
                    place += earlier((first + k).min(len - 1)) & (first + k < end) as u32;
                }
                while other < end {
                    place += earlier(other);
                    other += 1;
                }
                place = place.min(len - 1);
            }
            home.write((bucket.start + place) as usize, row);
            index += group.lanes() as u32;
        }
        suits
    }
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

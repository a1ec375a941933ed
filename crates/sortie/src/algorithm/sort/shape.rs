//! The sizes of a sort's tiles, which depend on the device and on the size of a row.

use super::super::tile::MOST_HELD;
use crate::Device;

/// The rows that a lane of a merge takes. It is odd, so that lanes meet in no bank.
pub(super) const STRAND: usize = 9;

/// The bytes that a lane loads before it uses any.
pub(super) const BATCH_BYTES: usize = 64;
/// The widest digit.
const DIGIT_BITS: u16 = 8;
/// The bytes of rows that a group splits at a time. Memory takes long runs of a digit best.
const SPLIT_BYTES: usize = 64 << 10;
/// The most shared memory for a bucket, which leaves room for several groups on a multiprocessor.
const BUCKET_BYTES: usize = 76 << 10;
/// The size of a bucket that 256 lanes hold with a strand each.
const LEAN_BITS: u32 = 11;
/// The most memory for the bucket of a group of one lane, which should stay in its core's cache.
const CACHED_BYTES: usize = 1 << 20;
/// Shared memory that is left for the scans and flags of a group.
const SPARE_BYTES: usize = 1 << 10;
/// What emulated subgroups take besides, for each lane.
const EXCHANGE_BYTES: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    /// The width of the digit by which a segment is split, at least 6.
    pub digit_bits: u16,
    /// The lanes in a group that splits, the rows that each holds, and the rows in their tile.
    pub split_lanes: usize,
    pub split_held: u16,
    pub tile: usize,
    /// What gives a bucket's [`capacity`].
    pub size_bits: u16,
    /// The room of a group that sorts a bucket by counting, in sixteenths of `1 << size_bits`.
    pub sixteenths: u16,
    /// The lanes in a group that sorts a bucket by counting, and the width of its bins' index.
    pub count_lanes: usize,
    pub bin_bits: u16,
    /// The lanes in a group that merges: one, or one for each strand of a bucket.
    pub merge_lanes: usize,
    /// The most rows in a bucket of this sort, which is at most [`capacity`].
    pub bucket: usize,
}

/// The rows that a group has room to sort. It is a little over a power of two, so that an input of
/// such a length still fits after it has been halved unevenly.
#[crate::device]
#[inline(always)]
pub(super) fn capacity(size_bits: usize) -> usize {
    STRAND << (size_bits - 3)
}

/// The levels after which `len` evenly spread keys are in buckets.
pub(super) fn levels(len: usize, bucket: usize, digit_bits: u16) -> usize {
    1 + (len / (bucket + 1)).max(1).ilog(1 << digit_bits) as usize
}

impl Shape {
    /// For `len` rows of `size` bytes.
    pub fn new(device: &Device, len: usize, size: usize, stable: bool) -> Self {
        let info = device.info();
        let emulation = match info.subgroup {
            Some(_) => 0,
            None => EXCHANGE_BYTES * device.group_lanes(512),
        };
        let shared = (info.shared_bytes as usize).saturating_sub(SPARE_BYTES + emulation);
        let size = size.max(4);
        let size_bits = |bytes: usize, row_bytes: usize| {
            (bytes.min(shared) / row_bytes / STRAND).max(1).ilog2() + 3
        };
        if device.group_lanes(2) == 1 {
            // A bucket is counted beside its bins, or else merged between two copies.
            let (size_bits, share) = (
                size_bits(CACHED_BYTES, 2 * size),
                len / (4 * info.compute_units as usize),
            );
            return Self {
                digit_bits: DIGIT_BITS,
                split_lanes: 1,
                split_held: 1,
                tile: share.clamp(1 << 12, 1 << 17),
                count_lanes: 1,
                merge_lanes: 1,
                bin_bits: size_bits as u16,
                size_bits: size_bits as u16,
                sixteenths: 2 * STRAND as u16,
                bucket: share.max(1 << 11).min(capacity(size_bits as usize)),
            };
        }
        // Beside each row go half a bin and, if the sort is stable, its origin.
        let row_bytes = size + if stable { 4 } else { 2 };
        let most_bits = device.group_lanes(512).ilog2() + 3;
        let size_bits = size_bits(BUCKET_BYTES, row_bytes).min(most_bits);
        // Short of registers, a lane holds one strand. A smaller group then waits less at barriers.
        let lean = !stable && device.target().checks_accesses();
        let depth = |size_bits, digit_bits| levels(len, capacity(size_bits as usize), digit_bits);
        let halves = lean
            && size_bits > LEAN_BITS
            && depth(size_bits, DIGIT_BITS) > 1
            && depth(size_bits, DIGIT_BITS) == depth(LEAN_BITS, DIGIT_BITS - 1);
        let size_bits = if halves { LEAN_BITS } else { size_bits };
        // With half the bins for each row, nearly twice the rows may fit, which can save a level.
        let (usual, tight) = (capacity(size_bits as usize), 17 << size_bits >> 3);
        let squeezes = size_bits < most_bits
            && tight * (row_bytes - 2) + (2 << size_bits) <= shared
            && levels(len, tight, DIGIT_BITS) < levels(len, usual, DIGIT_BITS);
        let bucket = if squeezes { tight } else { usual };
        // Fewer digits have longer runs, which memory takes better.
        let spare_bit = levels(len, bucket, DIGIT_BITS - 1) == levels(len, bucket, DIGIT_BITS);
        let digit_bits = DIGIT_BITS - u16::from(spare_bit);
        let (bin_bits, size_bits) = (size_bits - 1, size_bits + u32::from(squeezes));
        let merge_lanes = 1 << (size_bits - 3);
        // A stable split has counters for each subgroup, which may take half of the memory.
        let subgroup = device.target().subgroup_lanes(u32::MAX) as usize;
        let most_lanes = match stable {
            true => (subgroup * (shared / 2 / (4 << digit_bits))).min(256),
            false => 512,
        };
        let split_lanes = device.group_lanes((shared / 2 / size).min(most_lanes));
        let subgroups = split_lanes.div_ceil(subgroup);
        let counters = (4 << digit_bits) * if stable { 1 + subgroups } else { 2 };
        let bytes = if stable {
            SPLIT_BYTES
        } else {
            SPLIT_BYTES / 2 * 3
        };
        let held = bytes.min(shared.saturating_sub(counters)) / size / split_lanes;
        let split_held = held.clamp(1, if stable { MOST_HELD / 2 } else { MOST_HELD });
        Self {
            digit_bits,
            split_lanes,
            split_held: split_held as u16,
            // A short input takes tiles that are not full, to keep the whole device busy.
            tile: (len / (4 * info.compute_units as usize) + 1)
                .next_multiple_of(4096)
                .min(split_lanes * split_held),
            count_lanes: if stable || lean {
                merge_lanes
            } else {
                merge_lanes.min(256)
            },
            merge_lanes,
            size_bits: size_bits as u16,
            bin_bits: bin_bits as u16,
            sixteenths: 2 * STRAND as u16 - u16::from(squeezes),
            bucket,
        }
    }

    pub fn radix(&self) -> usize {
        1 << self.digit_bits
    }
}

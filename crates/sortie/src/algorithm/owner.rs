//! Writes to arbitrary places without atomics, which are slow between a CPU's cores.
//!
//! Each core owns a range of the places. It reads through the places of all items, in order, and
//! does the items whose places are its own.

use crate::{Device, Group, device};

/// The fewest items that are worth another core.
const SHARE: usize = 1 << 13;

/// How many groups of one lane share this many items.
pub(super) fn owners(device: &Device, items: usize) -> usize {
    (items / SHARE).clamp(1, device.info().compute_units as usize)
}

/// Calls `visit` with the index and the place of each item that falls to this group. Every place is
/// below `count`.
#[device]
#[inline(always)]
pub(super) fn for_own(
    group: Group,
    places: &[usize],
    count: usize,
    mut visit: impl FnMut(usize, usize),
) {
    let each = count.div_ceil(group.count().max(1));
    let (first, mut start) = (group.index() * each, 0);
    for part in places.chunks(64) {
        // A mask is made with vectors, where a branch for each item would be mispredicted.
        let mut own = 0_u64;
        for (bit, &place) in part.iter().enumerate() {
            own |= u64::from(place.wrapping_sub(first) < each) << bit;
        }
        while own != 0 {
            let bit = own.trailing_zeros() as usize;
            visit(start + bit, part[bit]);
            own &= own - 1;
        }
        start += 64;
    }
}

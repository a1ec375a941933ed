//! What a group does with one tile of its input: reading it, holding it, and adding up counters.

use crate::{Data, Group, device};

/// The most items that a lane holds in registers.
pub(super) const MOST_HELD: usize = 64;

/// Visits each index below `len`, which 31 bits must count, with what `load` gives for it. A lane
/// loads a `batch` before it uses any, so that the loads overlap.
#[device]
#[inline(always)]
pub(super) fn stream<T: Data>(
    group: Group,
    sizes: (usize, usize),
    load: impl Fn(usize) -> T,
    visit: impl FnMut(usize, T),
) {
    stream_by((group.lane(), group.lanes()), sizes, load, visit);
}

/// The same for any run of lanes, given this one's index among them and their number.
#[device]
#[inline(always)]
pub(super) fn stream_by<T: Data>(
    (lane, lanes): (usize, usize),
    (len, batch): (usize, usize),
    load: impl Fn(usize) -> T,
    mut visit: impl FnMut(usize, T),
) {
    if lanes == 1 {
        for index in 0..len {
            visit(index, load(index));
        }
        return;
    }
    batches((lane, lanes), (len, batch), load, visit);
}

/// The same, with batches even for a lane that is alone.
#[device]
#[inline(always)]
pub(super) fn batches<T: Data>(
    (lane, lanes): (usize, usize),
    (len, batch): (usize, usize),
    load: impl Fn(usize) -> T,
    mut visit: impl FnMut(usize, T),
) {
    // The mask lets the compiler count in 32 bits.
    let index = |done: u32, k: usize| (done & (u32::MAX >> 1)) as usize + k * lanes + lane;
    let (mut done, step) = (0, (batch * lanes) as u32);
    while done + step <= len as u32 {
        let mut items = [load(index(done, 0)); MOST_HELD];
        for k in 1..batch {
            items[k] = load(index(done, k));
        }
        for k in 0..batch {
            visit(index(done, k), items[k]);
        }
        done += step;
    }
    if done < len as u32 {
        let mut items = [None; MOST_HELD];
        for k in 0..batch {
            if (index(done, k) as u32) < len as u32 {
                items[k] = Some(load(index(done, k)));
            }
        }
        for k in 0..batch {
            if let Some(item) = items[k] {
                visit(index(done, k), item);
            }
        }
    }
}

/// The items of `size` bytes in a batch of about `bytes`.
pub(super) const fn batch(bytes: usize, size: usize) -> usize {
    if size > bytes {
        1
    } else {
        bytes / if size < 4 { 4 } else { size }
    }
}

/// Gives `visit` each index below `len`, the sum of the counts before it, and its own count. `len`
/// is a power of two, and a constant unless the group has one lane. It holds barriers.
#[device]
#[inline(always)]
pub(super) fn scan_counts(
    group: Group,
    len: usize,
    count: impl Fn(usize) -> u32,
    mut visit: impl FnMut(usize, u32, u32),
) {
    if group.lanes() == 1 {
        let mut before = 0;
        for index in 0..len {
            let own = count(index);
            visit(index, before, own);
            before += own;
        }
        return;
    }
    let each = len.div_ceil(group.lanes());
    let (first, mut counts, mut sum) = (group.lane() * each, [0; MOST_HELD], 0);
    if first < len {
        for k in 0..each {
            counts[k] = count(first + k);
            sum += counts[k];
        }
    }
    let mut before = group.exclusive_scan(sum, 0, |a: u32, b| a + b).0;
    if first < len {
        for k in 0..each {
            visit(first + k, before, counts[k]);
            before += counts[k];
        }
    }
}

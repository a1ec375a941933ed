//! Finds keys in a sorted buffer.

use super::key::{Key, precedes, same};
use crate::iter::collect::collect;
use crate::kernel::{Fixed, Origin};
use crate::{Buffer, Chain, Result, Slice, device, kernel};

/// The first index below `len` that is not `passed`, or `len`. Every lane takes as many steps.
#[device]
#[inline(always)]
pub(super) fn bound(len: usize, passed: impl Fn(usize) -> bool) -> usize {
    if len == 0 {
        return 0;
    }
    let (mut base, mut size) = (0, len);
    while size > 1 {
        // Exact halves of a power of two would all fall in a few sets of the cache.
        let step = if size > 64 {
            size / 2 - size / 64 - 1
        } else {
            size / 2
        };
        base += if passed(base + step) { step } else { 0 };
        size -= step;
    }
    base + passed(base) as usize
}

/// The same for a search that has few others to hide its waits behind: it asks three at a time.
#[device]
#[inline(always)]
pub(super) fn lone_bound(len: usize, passed: impl Fn(usize) -> bool) -> usize {
    let (mut base, mut size) = (0, len);
    while size >= 4 {
        let (step, mut steps) = (size / 4, 0);
        for probe in 1..4 {
            steps += passed(base + probe * step) as usize;
        }
        (base, size) = (base + steps * step, size - 3 * step);
    }
    base + bound(size, |index| passed(base + index))
}

/// How many elements come before a key, with those that equal it if `through`.
#[device]
#[inline(always)]
fn rank<K: Key>(sorted: &[K], key: K, through: bool) -> usize {
    bound(sorted.len(), |index| {
        // SAFETY: `bound` asks only below the length.
        precedes(unsafe { *sorted.get_unchecked(index) }, key, through)
    })
}

pub(super) fn bounds<K: Key>(
    keys: impl Chain<Item = K>,
    sorted: Slice<K>,
    upper: bool,
    origin: Origin,
) -> Result<Buffer<usize>> {
    let upper = Fixed(upper.into());
    collect(
        &keys.map(kernel!(|key| rank(sorted, key, upper != 0))),
        origin,
    )
}

pub(super) fn equal_runs<K: Key>(
    keys: impl Chain<Item = K>,
    sorted: Slice<K>,
    origin: Origin,
) -> Result<Buffer<(usize, usize)>> {
    let runs = keys.map(kernel!(|key| {
        let start = rank(sorted, key, false);
        // Most runs are short, so the end is sought in steps that double.
        let (rest, mut reach) = (&sorted[start..], 0);
        while reach < rest.len() && same(rest[reach], key) {
            reach = 2 * reach + 1;
        }
        (start, rank(&rest[..reach.min(rest.len())], key, true))
    }));
    collect(&runs, origin)
}

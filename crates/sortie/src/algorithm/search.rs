//! Finds keys in a sorted buffer.

use std::array;
use std::hint::select_unpredictable;

use super::key::{Key, precedes, same};
use crate::iter::collect::collect;
use crate::iter::visit;
use crate::kernel::{Fixed, Origin};
use crate::{Buffer, Chain, Result, Slice, device, kernel};

/// How many searches a core of a CPU makes at once, so that their loads overlap.
const ABREAST: usize = 16;

/// Halves the candidates until one is left. `advance` is told how far ahead to look each time.
#[device]
#[inline(always)]
fn halve(mut size: usize, mut advance: impl FnMut(usize)) {
    while size > 1 {
        // Exact halves of a power of two would all fall in a few sets of the cache.
        let step = if size > 64 {
            size / 2 - size / 64 - 1
        } else {
            size / 2
        };
        advance(step);
        size -= step;
    }
}

/// The first index below `len` that is not `passed`, or `len`. Every lane takes as many steps.
#[device]
#[inline(always)]
pub(super) fn bound(len: usize, passed: impl Fn(usize) -> bool) -> usize {
    if len == 0 {
        return 0;
    }
    let mut base = 0;
    halve(len, |step| {
        base += select_unpredictable(passed(base + step), step, 0)
    });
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

/// The same for several keys, whose searches go step by step together.
#[device]
#[inline(always)]
fn ranks<K: Key>(sorted: &[K], keys: [K; ABREAST], through: bool) -> [usize; ABREAST] {
    let mut bases = [0; ABREAST];
    halve(sorted.len(), |step| {
        for (base, &key) in bases.iter_mut().zip(&keys) {
            // SAFETY: the steps add up to less than the length.
            let ahead = unsafe { *sorted.get_unchecked(*base + step) };
            *base += select_unpredictable(precedes(ahead, key, through), step, 0);
        }
    });
    array::from_fn(|search| {
        let last = sorted.get(bases[search]);
        bases[search] + last.is_some_and(|&last| precedes(last, keys[search], through)) as usize
    })
}

pub(super) fn bounds<K: Key>(
    keys: impl Chain<Item = K>,
    sorted: Slice<K>,
    upper: bool,
    origin: Origin,
) -> Result<Buffer<usize>> {
    let upper = Fixed(upper.into());
    if !keys.device().runs_native() {
        return collect(
            &keys.map(kernel!(|key| rank(sorted, key, upper != 0))),
            origin,
        );
    }
    let keys = collect(&keys, origin)?;
    // SAFETY: the kernel writes every element.
    let mut found = unsafe { keys.device().uninit(keys.len())? };
    let parts = found.chunks_mut(ABREAST).zip(keys.chunks(ABREAST));
    let search = kernel!(|(found, keys): (&mut [usize], &[K])| {
        let keys: [K; ABREAST] = array::from_fn(|search| keys[search.min(keys.len() - 1)]);
        found.copy_from_slice(&ranks(sorted, keys, upper != 0)[..found.len()]);
    });
    visit::run::<_, false>(&parts.map(search), origin)?;
    Ok(found)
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

//! Updates one accumulator: in a register, in a core's or a group's memory, or in the result.

use std::sync::atomic::{AtomicU64, Ordering};

use sortie::kernel::Scattered;
use sortie::{AtomicF64, Shared, device};

use super::rules::{add_to_sum, merge_sums, two_sum};

pub(super) const ADD: u32 = 0;
pub(super) const MAX: u32 = 1;
pub(super) const SUM: u32 = 2;

/// An accumulator's value: a number, or the bits of a sum and of what it has lost.
pub(super) type Partial = (u64, u64);

#[device]
#[inline(always)]
pub(super) fn merge(kind: u32, a: Partial, b: Partial) -> Partial {
    let reals = |partial: Partial| (f64::from_bits(partial.0), f64::from_bits(partial.1));
    match kind {
        ADD => (a.0.wrapping_add(b.0), 0),
        MAX => (a.0.max(b.0), 0),
        _ => {
            let (sum, lost) = merge_sums(reals(a), reals(b));
            (sum.to_bits(), lost.to_bits())
        }
    }
}

/// Adds to a real of the result, and gives what rounding lost.
///
/// Where `fetch_add` is a loop, only one lane gets through in the time of a trip to memory. With
/// `swaps` a lane takes the real out, adds to it and puts it back, and goes on with whatever that
/// displaced. So the lanes that meet add up each other's terms.
#[device]
#[inline(always)]
fn add_real(real: &AtomicF64, mut term: f64, swaps: bool) -> f64 {
    if !swaps {
        return two_sum(real.fetch_add(term, Ordering::Relaxed), term).1;
    }
    let mut lost = 0.0;
    while term != 0.0 {
        let (sum, more) = two_sum(real.swap(0.0, Ordering::Relaxed), term);
        (term, lost) = (real.swap(sum, Ordering::Relaxed), lost + more);
    }
    lost
}

/// Folds into the result. A sum takes two of the reals, and anything else one of the integers.
#[device]
#[inline(always)]
pub(super) fn publish(
    kind: u32,
    integers: &[AtomicU64],
    (reals, swaps): (&[AtomicF64], bool),
    at: usize,
    partial: Partial,
) {
    if partial.0 | partial.1 == 0 {
        return;
    }
    if kind == ADD {
        integers[at].fetch_add(partial.0, Ordering::Relaxed);
    } else if kind == MAX {
        if integers[at].load(Ordering::Relaxed) < partial.0 {
            integers[at].fetch_max(partial.0, Ordering::Relaxed);
        }
    } else {
        let lost = add_real(&reals[at], f64::from_bits(partial.0), swaps);
        let lost = lost + f64::from_bits(partial.1);
        if lost != 0.0 {
            add_real(&reals[at + 1], lost, swaps);
        }
    }
}

/// Adds to a real in shared memory, and gives what it was.
#[device]
#[inline(always)]
fn add_shared(cells: &Shared<u64>, at: usize, term: f64) -> f64 {
    let mut old = cells.get(at);
    while let Err(now) = cells.compare_exchange(at, old, (f64::from_bits(old) + term).to_bits()) {
        old = now;
    }
    f64::from_bits(old)
}

/// Folds in one row.
#[device]
#[inline(always)]
pub(super) fn step(kind: u32, held: Partial, bits: u64) -> Partial {
    if kind != SUM {
        return merge(kind, held, (bits, 0));
    }
    let held = (f64::from_bits(held.0), f64::from_bits(held.1));
    let (sum, lost) = add_to_sum(held, f64::from_bits(bits));
    (sum.to_bits(), lost.to_bits())
}

/// # Safety
///
/// No other lane may use the cell, and an element must follow it.
#[device]
#[inline(always)]
pub(super) unsafe fn private(kind: u32, words: Scattered<u64>, at: usize) -> Partial {
    // SAFETY: the caller's promise is the same.
    unsafe {
        (
            words.get(at),
            if kind == SUM {
                words.get(at.wrapping_add(1))
            } else {
                0
            },
        )
    }
}

#[device]
#[inline(always)]
pub(super) fn fold_narrow(kind: u32, cells: &Shared<u32>, at: usize, number: u32) {
    if kind == ADD {
        cells.fetch_add(at, number);
    } else if cells.get(at) < number {
        cells.fetch_max(at, number);
    }
}

#[device]
#[inline(always)]
pub(super) fn fold_wide(kind: u32, cells: &Shared<u64>, at: usize, copies: usize, bits: u64) {
    if kind == ADD {
        cells.fetch_add(at, bits);
    } else if kind == SUM {
        let term = f64::from_bits(bits);
        let lost = two_sum(add_shared(cells, at, term), term).1;
        if lost != 0.0 {
            add_shared(cells, at.wrapping_add(copies), lost);
        }
    } else if cells.get(at) < bits {
        cells.fetch_max(at, bits);
    }
}

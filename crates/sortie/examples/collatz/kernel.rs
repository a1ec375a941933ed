//! Lengths of Collatz sequences: in `u64` while they fit, and in big numbers when they do not.

use num_bigint::BigUint;
use sortie::prelude::*;

/// The steps from `n` down to one, or `None` if the sequence leaves `u64`.
#[device]
pub fn small_steps(mut n: u64) -> Option<u32> {
    let mut steps = 0;
    while n > 1 {
        n = if n & 1 == 0 {
            n / 2
        } else {
            n.checked_mul(3)?.checked_add(1)?
        };
        steps += 1;
    }
    Some(steps)
}

/// The steps from `n` down to one. It allocates, so no device but the CPU can run it.
pub fn big_steps(n: u64) -> u32 {
    let mut n = BigUint::from(n);
    let mut steps = 0;
    while let Some(halvings) = n.trailing_zeros() {
        n >>= halvings;
        steps += halvings as u32;
        if n.bits() == 1 {
            break;
        }
        n *= 3_u32;
        n += 1_u32;
        steps += 1;
    }
    steps
}

/// The steps from `n` down to one, on any device.
#[device]
pub fn steps(n: u64) -> u32 {
    match small_steps(n) {
        Some(steps) => steps,
        None => host(|| big_steps(n)),
    }
}

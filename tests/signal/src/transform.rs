//! The radix-2 Fourier transform.

use sortie::prelude::*;

use crate::{Complex, Real};

/// Which way a transform goes.
#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    /// From samples to frequencies.
    #[default]
    Forward,
    /// Back.
    Inverse,
}

#[device]
fn reorder<T>(values: &mut [T]) {
    let unused = usize::BITS - values.len().ilog2();
    for i in 1..values.len() {
        let j = i.reverse_bits() >> unused;
        if i < j {
            values.swap(i, j);
        }
    }
}

/// Transforms in place.
///
/// # Panics
///
/// If `N` is not a power of two.
#[device]
pub fn fft<T: Real, const N: usize>(values: &mut [Complex<T>; N], direction: Direction) {
    assert!(N.is_power_of_two(), "{N} is not a power of two");
    reorder(values);
    let mut root = Complex::new(-T::ONE, T::ZERO);
    for half in (0..N.ilog2()).map(|stage| 1 << stage) {
        let (step, scale) = match direction {
            Direction::Forward => (root, T::ONE),
            Direction::Inverse => (root.conj(), T::ONE.halved()),
        };
        for block in values.chunks_exact_mut(2 * half) {
            let (low, high) = block.split_at_mut(half);
            let mut twiddle = Complex::<T>::ONE;
            for (a, b) in low.iter_mut().zip(high) {
                let turned = *b * twiddle;
                (*a, *b) = ((*a + turned) * scale, (*a - turned) * scale);
                twiddle = twiddle * step;
            }
        }
        root = root.half_turn();
    }
}

/// Transforms each row of a buffer.
///
/// # Errors
///
/// If the device fails, or `N` is not a power of two.
pub fn each_row<T: Real + Data, const N: usize>(
    rows: &mut Buffer<[Complex<T>; N]>,
    direction: Direction,
) -> sortie::Result<()> {
    rows.iter_mut().for_each(kernel!(|row| fft(row, direction)))
}

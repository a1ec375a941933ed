//! Inputs and checksums that are made on the device. `cub/inputs.cuh` has the same.

use sortie::prelude::*;
use sortie::{Result, Slice};
use sortie_bench::inputs::random;

/// How an input's values lie.
#[device]
#[derive(Clone, Copy)]
pub enum Spread {
    Uniform,
    /// Of 32 magnitudes, equally often.
    Skewed,
    /// Sixteen values.
    Few,
    /// Runs of six equal values, on average.
    Runs,
    Ascending,
    /// Each index once.
    Shuffled,
    Index,
}

/// An input's value at an index. A `u32` is its high half.
#[device]
pub fn value(spread: Spread, index: usize, len: usize) -> u64 {
    let (bits, index) = (random(index), index as u64);
    match spread {
        Spread::Uniform => bits,
        Spread::Skewed => bits >> (bits % 32),
        Spread::Few => random(bits as usize % 16),
        Spread::Runs => (random(index as usize / 4) % 3) << 32,
        Spread::Ascending => (index * 64 + bits % 64) << 32,
        Spread::Shuffled => (index * 0x9e37_79b1 % len as u64) << 32,
        Spread::Index => index << 32,
    }
}

pub fn wide(device: &Device, spread: Spread, len: usize) -> Result<Buffer<u64>> {
    device
        .range(0..len)
        .map(kernel!(|index| value(spread, index, len)))
        .collect()
}

pub fn words(device: &Device, spread: Spread, len: usize) -> Result<Buffer<u32>> {
    device
        .range(0..len)
        .map(kernel!(|index| (value(spread, index, len) >> 32) as u32))
        .collect()
}

/// Depends on every value and on its place.
pub fn checksum<T: Data + sortie::algorithm::Position>(values: Slice<T>) -> Result<u64> {
    let weighted = kernel!(|(index, &value): (usize, &T)| (value.position() as u64)
        .wrapping_add(1)
        .wrapping_mul(random(index)));
    values
        .iter()
        .enumerate()
        .map(weighted)
        .reduce(0, kernel!(|a: u64, b: u64| a.wrapping_add(b)))
}

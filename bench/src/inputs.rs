//! Seeded inputs. Each value depends on its index alone, so any device or peer can make them.

use rayon::prelude::*;
use sortie::prelude::*;

/// The output of SplitMix64, seeded with zero, at this index.
#[device]
pub fn random(index: usize) -> u64 {
    let z = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// A random number from 0 to 1.
pub fn fraction(index: usize) -> f32 {
    (random(index) >> 40) as f32 / (1 << 24) as f32
}

/// The values at the indices below `len`.
pub fn table<T: Send>(len: usize, value: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
    (0..len).into_par_iter().map(value).collect()
}

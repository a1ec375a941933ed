//! CryptoNight and RandomX. A row's times are those of all its hashes.

#[cfg(target_arch = "x86_64")]
mod by_hand;
mod gpu;
mod reference;

use anyhow::Result;
use sortie_bench::inputs::random;
use sortie_bench::{Family, Row};

/// The key of the RandomX rows.
const KEY: &[u8] = b"a key to time with";

/// Inputs of the size of a block's hashing blob.
fn blobs(count: usize) -> Vec<[u8; 76]> {
    let blob = |number: usize| std::array::from_fn(|index| random(76 * number + index) as u8);
    (0..count).map(blob).collect()
}

fn rows(family: Family) -> Vec<Row> {
    if family != Family::Cpu {
        return gpu::rows(family);
    }
    let mut rows = reference::rows();
    #[cfg(target_arch = "x86_64")]
    rows.extend(by_hand::rows());
    rows
}

fn main() -> Result<()> {
    sortie_bench::run(rows)
}

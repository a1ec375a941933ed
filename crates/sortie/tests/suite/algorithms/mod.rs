//! Each algorithm against std, on seeded inputs around the boundaries of its tiles.

mod grouping;
mod huge;
mod lookups;
mod misuse;
mod scans;
mod sorts;

use std::fmt::Debug;

use sortie::prelude::*;
use sortie::{Kind, Result};

/// SplitMix64's output at an index.
#[device]
fn random(index: usize) -> u64 {
    let z = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

#[derive(Clone, Copy, Debug)]
enum Spread {
    Uniform,
    Equal,
    Rising,
    Falling,
    /// Of every magnitude, equally often.
    Skewed,
    Few,
    /// Each value about a hundred times.
    Repeated,
    /// Small, but for one that a sample would miss.
    Outlier,
    /// Runs of equal values, mostly short.
    Runs,
}

impl Spread {
    const ALL: [Self; 9] = {
        use Spread::*;
        [
            Uniform, Equal, Rising, Falling, Skewed, Few, Repeated, Outlier, Runs,
        ]
    };

    /// Values that fill a `u64`, of which each half has the same spread.
    fn values(self, len: usize) -> Vec<u64> {
        let twice = |half: u64| (half << 32) | half;
        let value = |index: usize| match (self, random(index ^ len << 32)) {
            (Self::Uniform, bits) => bits,
            (Self::Equal, _) => twice(7),
            (Self::Rising, _) => twice(index as u64),
            (Self::Falling, _) => twice((len - index) as u64 * 3),
            (Self::Skewed, bits) => twice(bits >> 32 >> (bits % 32)),
            (Self::Few, bits) => random(bits as usize % 5),
            (Self::Repeated, bits) => random(bits as usize % (len / 100 + 1)),
            (Self::Outlier, _) if index == 1 => u64::MAX,
            (Self::Outlier, bits) => twice(bits % 1000),
            (Self::Runs, _) => twice(random(index / 3) % 2),
        };
        (0..len).map(value).collect()
    }

    fn words(self, len: usize) -> Vec<u32> {
        self.values(len)
            .into_iter()
            .map(|value| value as u32)
            .collect()
    }
}

/// Whether a device is given long inputs and every kernel: a GPU, or any if `SORTIE_TEST_LONG` is set.
fn is_thorough(device: &Device) -> bool {
    device.info().kind != Kind::Cpu || std::env::var_os("SORTIE_TEST_LONG").is_some()
}

/// Runs a check on the devices that compile quickly, and on those that are tested thoroughly.
fn on_quick_devices(check: impl Fn(&Device) -> Result<()>) {
    crate::on_each_device(
        |device| match is_thorough(device) || device.name().starts_with("cpu") {
            true => check(device),
            false => Ok(()),
        },
    );
}

/// Lengths on and around each boundary, each with one spread, and then every spread at one length.
fn cases(device: &Device, boundaries: &[usize], len: usize) -> Vec<(Spread, usize)> {
    let around = boundaries.iter().flat_map(|&at| [at - 1, at, at + 1]);
    let mut lens = Vec::from_iter([0, 1, 2, 33].into_iter().chain(around));
    let mut each = vec![len];
    if crate::is_short() {
        lens.extend([73_729, 800_003]);
    } else if is_thorough(device) && device.name() != "cpu:ir" {
        lens.extend(
            [1 << 14, 1 << 16, 73_728, 1 << 17]
                .into_iter()
                .flat_map(|at| [at - 1, at, at + 1]),
        );
        // On a GPU, these take one level of the widest digit, and two of a narrower one.
        lens.extend([800_003, 1_000_003, 1_300_021]);
        each.push(300_007);
    }
    let spreads = [
        Spread::Uniform,
        Spread::Skewed,
        Spread::Runs,
        Spread::Repeated,
    ];
    let every = each
        .into_iter()
        .flat_map(|len| Spread::ALL.map(|spread| (spread, len)));
    spreads.into_iter().cycle().zip(lens).chain(every).collect()
}

/// Compares long results, and names the first difference.
#[track_caller]
fn agree<T: Data + PartialEq + Debug>(
    found: &Buffer<T>,
    expected: &[T],
    case: impl Debug,
) -> Result<()> {
    let found = found.to_vec()?;
    assert_eq!(found.len(), expected.len(), "the length, for {case:?}");
    if let Some(at) = found.iter().zip(expected).position(|(a, b)| a != b) {
        panic!(
            "element {at} is {:?}, not {:?}, for {case:?}",
            found[at], expected[at]
        );
    }
    Ok(())
}

//! Inputs that nothing was tuned to: odd lengths, a heavy skew, wide records and uneven segments.

use sortie::Result;
use sortie::prelude::*;
use sortie_bench::inputs::{fraction, random, table};

/// A record of 24 bytes, with padding.
#[device]
#[derive(Clone, Copy, PartialEq)]
pub struct Order {
    pub id: u64,
    pub price: f64,
    pub shop: u16,
    pub count: u8,
}

/// Declares the inputs as the host and as a device hold them.
macro_rules! inputs {
    ($($(#[$doc:meta])* $name:ident: $type:ty,)*) => {
        pub struct Host {
            $($(#[$doc])* pub $name: Vec<$type>,)*
        }

        pub struct Inputs<'a> {
            pub device: &'a Device,
            pub host: &'a Host,
            $(pub $name: Buffer<$type>,)*
        }

        impl Host {
            pub fn upload<'a>(&'a self, device: &'a Device) -> Result<Inputs<'a>> {
                Ok(Inputs { device, host: self, $($name: device.upload(&self.$name)?,)* })
            }
        }
    };
}

inputs! {
    /// Below the length, and as frequent as words are: each in inverse proportion to its rank.
    words: u32,
    /// The same, in order, so that runs have all lengths.
    sorted: u32,
    /// Rising, but for one in a hundred that is early.
    times: u64,
    /// Bell-shaped, around zero.
    reals: f32,
    bytes: u8,
    orders: Order,
    /// Where each run of `sorted` starts, and the length.
    offsets: u32,
}

impl Host {
    pub fn new(len: usize) -> Self {
        let rank = |i| (len as f64).powf(fraction(i).into()) as usize;
        let words = table(len, |i| (random(rank(i)) % len as u64) as u32);
        let mut sorted = words.clone();
        sorted.sort_unstable();
        let starts = (0..=len).filter(|&i| i == 0 || sorted.get(i) != sorted.get(i - 1));
        let lateness = |i| {
            random(i)
                % if random(i) >> 32 < 43_000_000 {
                    1 << 30
                } else {
                    50
                }
        };
        Self {
            offsets: starts.map(|i| i as u32).collect(),
            times: table(len, |i| (1 << 50) + 50 * i as u64 - lateness(i)),
            reals: table(len, |i| (0..4).map(|k| fraction(4 * i + k) - 0.5).sum()),
            bytes: table(len, |i| b"eeeettaaoinshrdlu  \n"[random(i) as usize % 20]),
            orders: table(len, |i| Order {
                id: random(i),
                price: f64::from(words[i] % 5000) / 100.0,
                shop: (words[len - 1 - i] % 700) as u16,
                count: (random(i) >> 60) as u8,
            }),
            words,
            sorted,
        }
    }
}

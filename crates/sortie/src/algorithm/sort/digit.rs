//! The digit by which a segment is split.
//!
//! It is usually the top bits in which the keys differ. Keys of many magnitudes, such as counts and
//! sizes, would nearly all share that digit, so theirs is like a tiny float: the place of the
//! leading one, and a few bits after it. A plain digit is such a float that has no exponent.

use super::super::key::{Key, differing_bits};
use super::super::tile::stream;
use crate::{Group, device};

/// The bits of a floating digit that are not its mantissa: enough to number 32 places.
const EXPONENT_BITS: u32 = 5;
/// The keys from which the first digit is chosen.
pub(super) const SAMPLES: usize = 256;

#[device]
#[derive(Clone, Copy)]
pub(super) struct Digit {
    /// The bits of a key that it is made from.
    shift: u32,
    mask: u32,
    mantissa: u32,
    radix: usize,
}

#[device]
impl Digit {
    /// The digit of `width` bits for keys that differ in their low `bits`.
    #[inline(always)]
    pub fn new(bits: u32, floats: bool, width: usize) -> Self {
        let (span, exponent) = if floats {
            (32, EXPONENT_BITS)
        } else {
            (width as u32, 1)
        };
        let shift = bits.saturating_sub(span);
        let mask = ((1_u64 << (bits - shift)) - 1) as u32;
        Self {
            shift,
            mask,
            mantissa: width as u32 - exponent,
            radix: 1 << width,
        }
    }

    #[inline(always)]
    pub fn of<K: Key>(self, key: K) -> usize {
        let top = key.window(self.shift) as u32 & self.mask;
        let exponent = (31 - self.mantissa) - (top | 1 << self.mantissa).leading_zeros();
        ((exponent << self.mantissa) + (top >> exponent)) as usize & (self.radix - 1)
    }

    /// The low bits in which keys with the digits from `first` up to `end` may differ.
    #[inline(always)]
    pub fn bits_between(self, first: usize, end: usize) -> u32 {
        let least = |digit: usize| {
            let exponent = (digit as u64 >> self.mantissa).saturating_sub(1);
            (digit as u64 - (exponent << self.mantissa)) << exponent
        };
        self.shift + 64 - (least(first) ^ (least(end) - 1)).leading_zeros()
    }
}

/// Guesses from some keys the bits in which all differ, and whether the digit should float. It
/// holds barriers.
#[device]
#[inline(always)]
pub(super) fn guess<K: Key>(
    group: Group,
    width: usize,
    sample: impl Fn(usize) -> K + Copy,
) -> (u32, bool) {
    let (keys, model, mut bits) = ((SAMPLES, 1), sample(0), 1);
    stream(group, keys, sample, |_, key| {
        bits = differing_bits(model, key).max(bits)
    });
    let bits = group.reduce(bits, |a: u32, b| a.max(b));
    // Where magnitudes vary, a sample seldom has the greatest.
    let wide = (bits + 4).max(32).min(K::WIDTH);
    let (plain, floating) = (
        Digit::new(bits, false, width),
        Digit::new(wide, true, width),
    );
    // The pairs of keys that each digit fails to part.
    let (counts, mut pairs) = (group.shared::<u32>(2 << width), (0, 0));
    stream(group, keys, sample, |_, key| {
        pairs.0 += counts.fetch_add(plain.of(key), 1);
        pairs.1 += counts.fetch_add((1 << width) + floating.of(key), 1);
    });
    let pairs = group.reduce(pairs, |a: (u32, u32), b| (a.0 + b.0, a.1 + b.1));
    if 2 * pairs.1 < pairs.0 {
        (wide, true)
    } else {
        (bits, false)
    }
}

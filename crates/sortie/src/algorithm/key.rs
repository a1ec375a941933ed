//! Keys: values whose order is that of a string of bits.

use std::cmp::Reverse;

use crate::{Data, device};

/// A value that is sorted, searched or hashed by its bits.
///
/// Integers, `bool` and `char` keep their usual order. Floats have the order of
/// [`f32::total_cmp`], so `-0.0` comes before `0.0` and NaNs go to the ends. Tuples compare field
/// by field, `None` comes first, and [`Reverse`] turns an order round. To order another type, give
/// [`sort_by_key`](crate::Buffer::sort_by_key) a tuple of its fields.
#[device]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a key",
    note = "keys are numbers, `bool`, `char`, and options, `Reverse` and tuples of up to four keys; \
            use `sort_by_key` or `sort_by`"
)]
pub trait Key: Data + sealed::Sealed {
    /// The width of the unsigned number that has the key's order.
    const WIDTH: u32;

    /// The 64 bits of that number from bit `low` upwards, with zeros above its width. `low` is
    /// less than the width.
    fn window(self, low: u32) -> u64;
}

/// Sorts write where a key's windows say, so those must agree with each other.
mod sealed {
    pub trait Sealed {}

    macro_rules! seal {
        ($([$($param:ident)*] $key:ty),*) => {$(impl<$($param),*> Sealed for $key {})*};
        ($($key:ty)*) => {seal!($([] $key),*);};
    }
    seal!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 bool char);
    seal!([K] super::Reverse<K>, [K] Option<K>, [A B] (A, B), [A B C] (A, B, C), [A B C D] (A, B, C, D));
}

/// The number of low bits that hold every difference between two keys.
#[device]
pub(super) fn differing_bits<K: Key>(a: K, b: K) -> u32 {
    let mut bits = 0;
    for word in 0..K::WIDTH.div_ceil(32) {
        let difference = (a.window(32 * word) ^ b.window(32 * word)) as u32;
        if difference != 0 {
            bits = 32 * word + 32 - difference.leading_zeros();
        }
    }
    bits
}

/// Gathers [`differing_bits`] over many pairs of keys, at less cost for each.
#[device]
#[derive(Clone, Copy)]
pub(super) struct Differences(pub u64);

#[device]
impl Differences {
    #[inline(always)]
    pub fn note<K: Key>(&mut self, a: K, b: K) {
        if K::WIDTH <= 64 {
            self.0 |= a.window(0) ^ b.window(0);
        } else {
            self.0 = self.0.max(differing_bits(a, b) as u64);
        }
    }

    #[inline(always)]
    pub fn bits<K: Key>(self) -> u32 {
        if K::WIDTH <= 64 {
            64 - self.0.leading_zeros()
        } else {
            self.0 as u32
        }
    }
}

/// Whether two keys have the same bits.
#[device]
#[inline(always)]
pub(super) fn same<K: Key>(a: K, b: K) -> bool {
    let mut equal = true;
    for word in 0..K::WIDTH.div_ceil(64) {
        equal &= a.window(64 * word) == b.window(64 * word);
    }
    equal
}

/// Whether `a` comes before `b`, or `tie` if they are equal.
#[device]
pub(super) fn precedes<K: Key>(a: K, b: K, tie: bool) -> bool {
    let mut before = tie;
    for word in 0..K::WIDTH.div_ceil(64) {
        let (a, b) = (a.window(64 * word), b.window(64 * word));
        before = (a < b) | ((a == b) & before);
    }
    before
}

/// Spreads every bit of a word over all of them, as the last step of SplitMix64 does.
#[device]
#[inline(always)]
fn mix(word: u64) -> u64 {
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

/// A fixed hash of all of a key's bits.
#[device]
#[inline(always)]
pub(super) fn hash<K: Key>(key: K) -> u64 {
    let mut hash = 0x9e37_79b9_7f4a_7c15_u64;
    for word in 0..K::WIDTH.div_ceil(64) {
        hash = mix(hash.wrapping_add(key.window(64 * word)));
    }
    hash
}

/// The window on a number whose bits are those of `upper` and then those of `lower`.
#[device]
fn joined<A: Key, B: Key>(upper: A, lower: B, low: u32) -> u64 {
    if low >= B::WIDTH {
        upper.window(low - B::WIDTH)
    } else if B::WIDTH - low < 64 {
        lower.window(low) | upper.window(0) << (B::WIDTH - low)
    } else {
        lower.window(low)
    }
}

macro_rules! integers {
    ($($unsigned:ident $signed:ident $width:literal)*) => {$(
        #[device]
        impl Key for $unsigned {
            const WIDTH: u32 = $width;

            fn window(self, low: u32) -> u64 {
                self.wrapping_shr(low) as u64
            }
        }

        #[device]
        impl Key for $signed {
            const WIDTH: u32 = $width;

            fn window(self, low: u32) -> u64 {
                ((self ^ $signed::MIN) as $unsigned).window(low)
            }
        }
    )*};
}
integers!(u8 i8 8 u16 i16 16 u32 i32 32 u64 i64 64 usize isize 64 u128 i128 128);

macro_rules! floats {
    ($($float:ident $signed:ident $width:literal)*) => {$(
        #[device]
        impl Key for $float {
            const WIDTH: u32 = $width;

            fn window(self, low: u32) -> u64 {
                let bits = self.to_bits() as $signed;
                // A negative float falls as its magnitude grows.
                (bits ^ ((bits >> ($width - 1)) & $signed::MAX)).window(low)
            }
        }
    )*};
}
floats!(f32 i32 32 f64 i64 64);

#[device]
impl Key for bool {
    const WIDTH: u32 = 1;

    fn window(self, _low: u32) -> u64 {
        self as u64
    }
}

#[device]
impl Key for char {
    const WIDTH: u32 = 21;

    fn window(self, low: u32) -> u64 {
        (self as u32).window(low)
    }
}

#[device]
impl<K: Key> Key for Reverse<K> {
    const WIDTH: u32 = K::WIDTH;

    fn window(self, low: u32) -> u64 {
        let absent = (low + 64).saturating_sub(K::WIDTH);
        self.0.window(low) ^ (u64::MAX >> absent)
    }
}

#[device]
impl<K: Key> Key for Option<K> {
    const WIDTH: u32 = 1 + K::WIDTH;

    fn window(self, low: u32) -> u64 {
        match self {
            Some(key) => joined(true, key, low),
            None => 0,
        }
    }
}

#[device]
impl<A: Key, B: Key> Key for (A, B) {
    const WIDTH: u32 = A::WIDTH + B::WIDTH;

    fn window(self, low: u32) -> u64 {
        joined(self.0, self.1, low)
    }
}

#[device]
impl<A: Key, B: Key, C: Key> Key for (A, B, C) {
    const WIDTH: u32 = A::WIDTH + B::WIDTH + C::WIDTH;

    fn window(self, low: u32) -> u64 {
        joined(self.0, (self.1, self.2), low)
    }
}

#[device]
impl<A: Key, B: Key, C: Key, D: Key> Key for (A, B, C, D) {
    const WIDTH: u32 = A::WIDTH + B::WIDTH + C::WIDTH + D::WIDTH;

    fn window(self, low: u32) -> u64 {
        joined((self.0, self.1), (self.2, self.3), low)
    }
}

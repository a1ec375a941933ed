//! Folds any result into one number, so that one kernel can give results of many types.

use std::cmp::{Ordering, Reverse};
use std::num::Wrapping;

use half::{bf16, f16};
use sortie::prelude::*;

#[device]
pub trait Digest {
    fn digest(&self) -> u64;
}

#[device]
pub fn mix(a: u64, b: u64) -> u64 {
    (a.rotate_left(23) ^ b ^ 0x51).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// The digest of all the items, in order.
#[device]
pub fn all<T: Digest>(items: impl Iterator<Item = T>) -> u64 {
    let mut total = 1;
    for item in items {
        total = mix(total, item.digest());
    }
    total
}

/// Takes from the two ends as the bits of `order` say, on past the last item.
#[device]
pub fn both_ends<T: Digest>(mut items: impl DoubleEndedIterator<Item = T>, order: usize) -> u64 {
    all((0..12).map(|i| {
        if order >> i & 1 == 0 {
            items.next()
        } else {
            items.next_back()
        }
    }))
}

macro_rules! digests {
    ($([$($generics:tt)*] $type:ty, |$value:pat_param| $digest:expr;)*) => {$(
        #[device]
        impl<$($generics)*> Digest for $type {
            fn digest(&self) -> u64 {
                let $value = self;
                $digest
            }
        }
    )*};
}

digests! {
    [] (), |_| 0;
    [] bool, |&x| x as u64;
    [] char, |&x| x as u64;
    [] u8, |&x| x as u64;
    [] u16, |&x| x as u64;
    [] u32, |&x| x as u64;
    [] u64, |&x| x;
    [] u128, |&x| mix((x >> 64) as u64, x as u64);
    [] usize, |&x| x as u64;
    [] i8, |&x| x as u64;
    [] i16, |&x| x as u64;
    [] i32, |&x| x as u64;
    [] i64, |&x| x as u64;
    [] i128, |&x| (x as u128).digest();
    [] isize, |&x| x as u64;
    [] f32, |&x| if x.is_nan() { u64::MAX } else { x.to_bits() as u64 };
    [] f64, |&x| if x.is_nan() { u64::MAX } else { x.to_bits() };
    [] f16, |&x| if x.is_nan() { u64::MAX } else { x.to_bits() as u64 };
    [] bf16, |&x| if x.is_nan() { u64::MAX } else { x.to_bits() as u64 };
    [] Ordering, |&x| x as i8 as u64;
    [T: Digest] Wrapping<T>, |x| x.0.digest();
    [T: Digest] Reverse<T>, |x| x.0.digest();
    [T: Digest] &T, |x| T::digest(x);
    [T: Digest] &mut T, |x| T::digest(x);
    [T: Digest] &[T], |x| all(x.iter());
    [T: Digest] &mut [T], |x| all(x.iter());
    [T: Digest, const N: usize] [T; N], |x| all(x.iter());
    [T: Digest] Option<T>, |x| match x { Some(x) => mix(1, x.digest()), None => 0 };
    [T: Digest, E: Digest] Result<T, E>, |x| match x {
        Ok(x) => mix(1, x.digest()),
        Err(e) => mix(2, e.digest()),
    };
    [A: Digest, B: Digest] (A, B), |(a, b)| mix(a.digest(), b.digest());
    [A: Digest, B: Digest, C: Digest] (A, B, C), |(a, b, c)|
        mix(mix(a.digest(), b.digest()), c.digest());
}

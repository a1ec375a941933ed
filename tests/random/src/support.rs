//! The types and functions that random programs use.

use sortie::prelude::*;

/// What an item starts from.
pub type Input = [u64; 4];

#[device]
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Pair<A, B> {
    pub a: A,
    pub b: B,
}

#[device]
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Either<A, B> {
    Neither,
    One(A),
    Both { a: A, b: B },
}

#[device]
pub fn either<'a, T>(first: bool, a: &'a T, b: &'a T) -> &'a T {
    if first { a } else { b }
}

#[device]
pub fn least<T: PartialOrd>(a: T, b: T) -> T {
    if b < a { b } else { a }
}

/// Small, near a limit, or any number, as `high` is.
#[device]
pub fn wide(high: u64, low: u64) -> u128 {
    if high < 16 {
        u128::from(low)
    } else {
        u128::from(high) << 64 | u128::from(low)
    }
}

/// A value that can go into a hash.
#[device]
pub trait Mix {
    fn mix(&self, hash: &mut u64);
}

#[device]
impl Mix for u64 {
    fn mix(&self, hash: &mut u64) {
        *hash = (hash.rotate_left(23) ^ *self).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }
}

macro_rules! mix {
    ($($($ty:ty),+ => |$value:ident| $word:expr;)*) => {$($(
        #[device]
        impl Mix for $ty {
            fn mix(&self, hash: &mut u64) {
                let $value = *self;
                let word = $word;
                word.mix(hash);
            }
        }
    )+)*};
}

mix! {
    bool, u8, u16, u32, usize, i8, i16, i32, i64, isize => |x| x as u64;
    u128, i128 => |x| x as u64 ^ ((x >> 64) as u64).rotate_left(7);
    f32 => |x| if x.is_nan() { 1 } else { x.to_bits() };
    f64 => |x| if x.is_nan() { 1 } else { x.to_bits() };
}

#[device]
impl<T: Mix> Mix for Option<T> {
    fn mix(&self, hash: &mut u64) {
        self.is_some().mix(hash);
        if let Some(value) = self {
            value.mix(hash);
        }
    }
}

#[device]
impl<A: Mix, B: Mix> Mix for (A, B) {
    fn mix(&self, hash: &mut u64) {
        self.0.mix(hash);
        self.1.mix(hash);
    }
}

#[device]
impl<T: Mix, const N: usize> Mix for [T; N] {
    fn mix(&self, hash: &mut u64) {
        for element in self {
            element.mix(hash);
        }
    }
}

#[device]
impl<A: Mix, B: Mix> Mix for Pair<A, B> {
    fn mix(&self, hash: &mut u64) {
        let Self { a, b } = self;
        b.mix(hash);
        a.mix(hash);
    }
}

#[device]
impl<A: Mix, B: Mix> Mix for Either<A, B> {
    fn mix(&self, hash: &mut u64) {
        match self {
            Self::Neither => 7_u8.mix(hash),
            Self::One(a) => a.mix(hash),
            Self::Both { a, b } => {
                a.mix(hash);
                b.mix(hash);
            }
        }
    }
}

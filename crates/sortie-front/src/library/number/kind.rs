//! The kinds of number, as traits, so that each method is written and compiled once.

use std::fmt::Debug;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Sub};

use crate::device;

/// An integer or a float.
#[device(std)]
pub trait Number:
    Copy
    + Debug
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
{
    const ZERO: Self;
    const ONE: Self;
}

/// An integer.
#[device(std)]
pub trait Int:
    Number
    + Ord
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
{
    type Signed: Signed;
    type Unsigned: Unsigned;
    const MIN: Self;
    const MAX: Self;
    const BITS: u32;
    const SIGNED: bool;
}

/// A signed integer.
#[device(std)]
pub trait Signed: Int + Neg<Output = Self> {}

/// An unsigned integer.
pub trait Unsigned: Int {}

/// `f32` or `f64`.
#[device(std)]
pub trait Float: Number + Neg<Output = Self> {
    type Bits: Unsigned;
    const INFINITY: Self;
    const MIN_POSITIVE: Self;
    const DEGREES_PER_RADIAN: Self;
    const RADIANS_PER_DEGREE: Self;
}

macro_rules! integers {
    ($($signed:ident $unsigned:ident,)*) => {$(
        integers!($signed: $signed $unsigned);
        integers!($unsigned: $signed $unsigned);
        #[device(std)]
        impl Signed for $signed {}
        impl Unsigned for $unsigned {}
    )*};
    ($int:ident: $signed:ident $unsigned:ident) => {
        #[device(std)]
        impl Number for $int {
            const ZERO: Self = 0;
            const ONE: Self = 1;
        }

        #[device(std)]
        impl Int for $int {
            type Signed = $signed;
            type Unsigned = $unsigned;
            const MIN: Self = $int::MIN;
            const MAX: Self = $int::MAX;
            const BITS: u32 = $int::BITS;
            const SIGNED: bool = $int::MIN != 0;
        }
    };
}

integers!(i8 u8, i16 u16, i32 u32, i64 u64, i128 u128, isize usize,);

macro_rules! floats {
    ($($float:ident $bits:ident,)*) => {$(
        #[device(std)]
        impl Number for $float {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
        }

        #[device(std)]
        impl Float for $float {
            type Bits = $bits;
            const INFINITY: Self = $float::INFINITY;
            const MIN_POSITIVE: Self = $float::MIN_POSITIVE;
            const DEGREES_PER_RADIAN: Self = $float::to_degrees(1.0);
            const RADIANS_PER_DEGREE: Self = $float::to_radians(1.0);
        }
    )*};
}

floats!(f32 u32, f64 u64,);

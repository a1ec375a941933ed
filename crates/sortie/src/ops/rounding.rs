//! Float arithmetic in IEEE 754's four rounding modes.
//!
//! Rust assumes that the processor rounds to nearest, so its mode is never changed. Where no
//! instruction carries a mode of its own, the nearest result is moved by one step if the exact one
//! lies on the side that the mode asks for.

use crate::device;

/// Which way an inexact result goes. Lanes may differ in it.
#[device]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rounding(u32);

impl Rounding {
    /// To the nearest value, and to the even one of two, as Rust's operators do.
    pub const NEAREST: Self = Self(0);
    /// Towards negative infinity.
    pub const DOWN: Self = Self(1);
    /// Towards positive infinity.
    pub const UP: Self = Self(2);
    /// Towards zero.
    pub const TOWARD_ZERO: Self = Self(3);
}

#[device]
impl Rounding {
    /// Nearest, down, up or towards zero, as the low two bits are 0, 1, 2 or 3.
    #[inline(always)]
    pub fn from_bits(bits: u32) -> Self {
        Self(bits & 3)
    }
}

/// Correctly rounded arithmetic in any [`Rounding`], with subnormals, overflow and signed zeros.
///
/// Sums and products are single instructions on NVIDIA's GPUs.
///
/// ```
/// use sortie::ops::{Directed, Rounding};
/// use sortie::prelude::*;
///
/// // An interval that holds a third.
/// let bound = kernel!(|i| 1.0_f64.div_rounded(3.0, [Rounding::DOWN, Rounding::UP][i]));
/// let bounds = Device::best()?.range(0..2).map(bound).to_vec()?;
/// assert_eq!(bounds[0].next_up(), bounds[1]);
/// # Ok::<(), sortie::Error>(())
/// ```
#[device]
pub trait Directed: Copy {
    /// `self + other`.
    fn add_rounded(self, other: Self, mode: Rounding) -> Self;
    /// `self - other`.
    fn sub_rounded(self, other: Self, mode: Rounding) -> Self;
    /// `self * other`.
    fn mul_rounded(self, other: Self, mode: Rounding) -> Self;
    /// `self / other`.
    fn div_rounded(self, other: Self, mode: Rounding) -> Self;
    /// The square root.
    fn sqrt_rounded(self, mode: Rounding) -> Self;
}

/// The sum, if the processor can round it.
#[inline(always)]
fn hardware_sum<T>(_a: T, _b: T, _mode: Rounding) -> Option<T> {
    None
}

#[device(shadow)]
fn hardware_sum<T>(a: T, b: T, mode: Rounding) -> Option<T> {
    let rounds: bool = intrinsic::builtin("Rounds");
    if rounds {
        Some(intrinsic::rounded("Add", a, b, mode.0))
    } else {
        None
    }
}

/// The product, if the processor can round it.
#[inline(always)]
fn hardware_product<T>(_a: T, _b: T, _mode: Rounding) -> Option<T> {
    None
}

#[device(shadow)]
fn hardware_product<T>(a: T, b: T, mode: Rounding) -> Option<T> {
    let rounds: bool = intrinsic::builtin("Rounds");
    if rounds {
        Some(intrinsic::rounded("Mul", a, b, mode.0))
    } else {
        None
    }
}

macro_rules! directed {
    ($($module:ident $float:ident $bits:ident)*) => {$(
        mod $module {
            use super::{Directed, Rounding, device, hardware_product, hardware_sum};

            const SIGN: $bits = 1 << ($bits::BITS - 1);

            #[device]
            #[inline(always)]
            fn flipped(value: $float, sign: $bits) -> $float {
                $float::from_bits(value.to_bits() ^ sign)
            }

            /// The sign bit, if this mode would move a result up.
            #[device]
            #[inline(always)]
            fn upwards(nearest: $float, mode: Rounding) -> $bits {
                let always = if mode.0 == 2 { SIGN } else { 0 };
                let if_negative = if mode.0 == 3 { SIGN } else { 0 };
                always | (nearest.to_bits() & if_negative)
            }

            /// The neighbour in the direction `up`, if the mode is directed and `beyond` holds.
            #[device]
            #[inline(always)]
            fn stepped(nearest: $float, up: $bits, beyond: bool, mode: Rounding) -> $float {
                let bits = nearest.to_bits();
                let step = if (bits ^ up) & SIGN == 0 { $bits::MAX } else { 1 };
                $float::from_bits(bits.wrapping_add(if beyond & (mode.0 != 0) { step } else { 0 }))
            }

            /// Whether a fused residue is below zero. One that underflows keeps its sign, one that
            /// is exactly zero is positive, and infinite operands, which are exact, give a NaN.
            #[device]
            #[inline(always)]
            fn is_short(residue: $float) -> bool {
                residue.is_sign_negative() & !residue.is_nan()
            }

            #[device]
            impl Directed for $float {
                #[inline(always)]
                fn add_rounded(self, other: Self, mode: Rounding) -> Self {
                    if let Some(sum) = hardware_sum(self, other, mode) {
                        return sum;
                    }
                    // Rounding down is rounding the negated sum up, the sign of a zero included.
                    let down = if mode.0 == 1 { SIGN } else { 0 };
                    let sum = flipped(flipped(self, down) + flipped(other, down), down);
                    let up = upwards(sum, mode);
                    let (a, b, s) = (flipped(self, up), flipped(other, up), flipped(sum, up));
                    // Taking away the larger term is exact, and the other test cannot hold wrongly.
                    stepped(sum, up, (s - a > b) | (s - b > a), mode)
                }

                #[inline(always)]
                fn sub_rounded(self, other: Self, mode: Rounding) -> Self {
                    self.add_rounded(-other, mode)
                }

                #[inline(always)]
                fn mul_rounded(self, other: Self, mode: Rounding) -> Self {
                    if let Some(product) = hardware_product(self, other, mode) {
                        return product;
                    }
                    let product = self * other;
                    let up = upwards(product, mode);
                    let residue = flipped(self, up).mul_add(other, flipped(product, up ^ SIGN));
                    stepped(product, up, is_short(residue), mode)
                }

                #[inline(always)]
                fn div_rounded(self, other: Self, mode: Rounding) -> Self {
                    let quotient = self / other;
                    let up = upwards(quotient, mode);
                    let dividend = flipped(self, up ^ (other.to_bits() & SIGN));
                    let residue = flipped(quotient, up ^ SIGN).mul_add(other.abs(), dividend);
                    stepped(quotient, up, is_short(residue), mode)
                }

                #[inline(always)]
                fn sqrt_rounded(self, mode: Rounding) -> Self {
                    let root = self.sqrt();
                    let up = upwards(root, mode);
                    let residue = flipped(root, up ^ SIGN).mul_add(root, flipped(self.abs(), up));
                    stepped(root, up, is_short(residue), mode)
                }
            }
        }
    )*};
}
directed!(single f32 u32 double f64 u64);

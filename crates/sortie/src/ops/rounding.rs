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
/// It is for floats, and for arrays of them, element by element.
///
/// Sums and products use the rounding modes of NVIDIA's GPUs and of AVX-512.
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

/// Calls `work` with the mode. Native code has a copy of it for each, in which that is a constant.
#[inline(always)]
fn per_mode<R>(mode: Rounding, work: impl Fn(Rounding) -> R) -> R {
    match mode.0 {
        0 => work(Rounding::NEAREST),
        1 => work(Rounding::DOWN),
        2 => work(Rounding::UP),
        _ => work(Rounding::TOWARD_ZERO),
    }
}

#[device(shadow)]
fn per_mode<R>(mode: Rounding, work: impl Fn(Rounding) -> R) -> R {
    work(mode)
}

/// Joins two arrays, element by element.
#[device]
#[inline(always)]
fn zipped<T: Copy, const N: usize>(mut a: [T; N], b: [T; N], join: impl Fn(T, T) -> T) -> [T; N] {
    for (a, b) in a.iter_mut().zip(&b) {
        *a = join(*a, *b);
    }
    a
}

/// Defines an operation on arrays that gives nothing unless the processor can round it.
macro_rules! in_hardware {
    ($name:ident $op:tt $float:ident [$set:ident $get:ident] $instruction:ident) => {
        #[inline(always)]
        #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
        fn $name<const N: usize>(
            a: [$float; N],
            b: [$float; N],
            mode: Rounding,
        ) -> Option<[$float; N]> {
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx512f") {
                use std::arch::x86_64::{_MM_FROUND_NO_EXC as QUIET, $get, $instruction, $set};
                return Some(zipped(
                    a,
                    b,
                    #[inline(always)]
                    // SAFETY: the instructions were detected.
                    |a, b| unsafe {
                        let (a, b) = ($set(a), $set(b));
                        $get(match mode.0 {
                            0 => $instruction::<QUIET>(a, b),
                            1 => $instruction::<{ QUIET | 1 }>(a, b),
                            2 => $instruction::<{ QUIET | 2 }>(a, b),
                            _ => $instruction::<{ QUIET | 3 }>(a, b),
                        })
                    },
                ));
            }
            None
        }

        #[device(shadow)]
        fn $name<const N: usize>(
            a: [$float; N],
            b: [$float; N],
            mode: Rounding,
        ) -> Option<[$float; N]> {
            let rounds: bool = intrinsic::builtin("Rounds");
            if rounds {
                Some(zipped(a, b, |a, b| intrinsic::rounded($op, a, b, mode.0)))
            } else {
                None
            }
        }
    };
}

macro_rules! directed {
    ($($module:ident $float:ident $bits:ident $moves:tt $add:ident $mul:ident)*) => {$(
        mod $module {
            use super::{Directed, Rounding, device, per_mode, zipped};

            in_hardware!(hardware_sum "Add" $float $moves $add);
            in_hardware!(hardware_product "Mul" $float $moves $mul);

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
            #[inline(always)]
            fn sum(a: $float, b: $float, mode: Rounding) -> $float {
                // Rounding down is rounding the negated sum up, the sign of a zero included.
                let down = if mode.0 == 1 { SIGN } else { 0 };
                let nearest = flipped(flipped(a, down) + flipped(b, down), down);
                let up = upwards(nearest, mode);
                let (a, b, s) = (flipped(a, up), flipped(b, up), flipped(nearest, up));
                // Taking away the larger term is exact, and the other test cannot hold wrongly.
                stepped(nearest, up, (s - a > b) | (s - b > a), mode)
            }

            #[device]
            #[inline(always)]
            fn product(a: $float, b: $float, mode: Rounding) -> $float {
                let (nearest, up) = (a * b, upwards(a * b, mode));
                let residue = flipped(a, up).mul_add(b, flipped(nearest, up ^ SIGN));
                stepped(nearest, up, is_short(residue), mode)
            }

            #[device]
            #[inline(always)]
            fn quotient(a: $float, b: $float, mode: Rounding) -> $float {
                let (nearest, up) = (a / b, upwards(a / b, mode));
                let dividend = flipped(a, up ^ (b.to_bits() & SIGN));
                let residue = flipped(nearest, up ^ SIGN).mul_add(b.abs(), dividend);
                stepped(nearest, up, is_short(residue), mode)
            }

            #[device]
            #[inline(always)]
            fn root(a: $float, mode: Rounding) -> $float {
                let (nearest, up) = (a.sqrt(), upwards(a.sqrt(), mode));
                let residue = flipped(nearest, up ^ SIGN).mul_add(nearest, flipped(a.abs(), up));
                stepped(nearest, up, is_short(residue), mode)
            }

            #[device]
            impl<const N: usize> Directed for [$float; N] {
                #[inline(always)]
                fn add_rounded(self, other: Self, mode: Rounding) -> Self {
                    per_mode(mode, #[inline(always)] |mode| match hardware_sum(self, other, mode) {
                        Some(sums) => sums,
                        None => zipped(self, other, #[inline(always)] |a, b| sum(a, b, mode)),
                    })
                }

                #[inline(always)]
                fn sub_rounded(self, other: Self, mode: Rounding) -> Self {
                    self.add_rounded(zipped(other, other, |b, _| -b), mode)
                }

                #[inline(always)]
                fn mul_rounded(self, other: Self, mode: Rounding) -> Self {
                    per_mode(mode, #[inline(always)] |mode| match hardware_product(self, other, mode) {
                        Some(products) => products,
                        None => zipped(self, other, #[inline(always)] |a, b| product(a, b, mode)),
                    })
                }

                #[inline(always)]
                fn div_rounded(self, other: Self, mode: Rounding) -> Self {
                    zipped(self, other, #[inline(always)] |a, b| quotient(a, b, mode))
                }

                #[inline(always)]
                fn sqrt_rounded(self, mode: Rounding) -> Self {
                    zipped(self, self, #[inline(always)] |a, _| root(a, mode))
                }
            }

            #[device]
            impl Directed for $float {
                #[inline(always)]
                fn add_rounded(self, other: Self, mode: Rounding) -> Self {
                    [self].add_rounded([other], mode)[0]
                }

                #[inline(always)]
                fn sub_rounded(self, other: Self, mode: Rounding) -> Self {
                    self.add_rounded(-other, mode)
                }

                #[inline(always)]
                fn mul_rounded(self, other: Self, mode: Rounding) -> Self {
                    [self].mul_rounded([other], mode)[0]
                }

                #[inline(always)]
                fn div_rounded(self, other: Self, mode: Rounding) -> Self {
                    quotient(self, other, mode)
                }

                #[inline(always)]
                fn sqrt_rounded(self, mode: Rounding) -> Self {
                    root(self, mode)
                }
            }
        }
    )*};
}
directed! {
    single f32 u32 [_mm_set_ss _mm_cvtss_f32] _mm_add_round_ss _mm_mul_round_ss
    double f64 u64 [_mm_set_sd _mm_cvtsd_f64] _mm_add_round_sd _mm_mul_round_sd
}

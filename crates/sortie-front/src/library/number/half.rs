//! The `half` crate's `f16` and `bf16`. Each is a struct of its bits, and computes as an `f32`.

use std::cmp::Ordering;
use std::num::FpCategory;
// A bound through this name gains no mirror.
use std::ops as native;

use half::{bf16, f16};

use crate::device;

use super::float::{category, total_order, with_sign};
use super::operator::Operand;

/// A float of 16 bits.
#[device(std)]
pub(super) trait Half: Copy {
    /// The bits of its fraction.
    const FRACTION: u32;
    /// Its least normal number.
    const LEAST_NORMAL: f32;
    fn widen(bits: u32) -> f32;
    fn narrow(value: f32) -> u32;
    fn narrow_f64(value: f64) -> u32;
}

#[device(std)]
impl Half for f16 {
    const FRACTION: u32 = 10;
    const LEAST_NORMAL: f32 = f16::MIN_POSITIVE.to_f32_const();

    fn widen(bits: u32) -> f32 {
        let magnitude = bits & 0x7fff;
        let normal = (magnitude << 13).wrapping_add((127 - 15) << 23);
        let subnormal = (magnitude as f32 * (Self::LEAST_NORMAL / 1024.0)).to_bits();
        let special = normal | 0x7f80_0000 | intrinsic::select(magnitude > 0x7c00, 1 << 22, 0);
        let wide = intrinsic::select(
            magnitude < 0x400,
            subnormal,
            intrinsic::select(magnitude < 0x7c00, normal, special),
        );
        f32::from_bits((bits & 0x8000) << 16 | wide)
    }

    fn narrow(value: f32) -> u32 {
        round(value.to_bits(), 23, 10, value.is_nan())
    }
    fn narrow_f64(value: f64) -> u32 {
        Self::narrow(value as f32)
    }
}

#[device(std)]
impl Half for bf16 {
    const FRACTION: u32 = 7;
    const LEAST_NORMAL: f32 = f32::MIN_POSITIVE;

    fn widen(bits: u32) -> f32 {
        f32::from_bits((bits | intrinsic::select(bits & 0x7fff > 0x7f80, 0x40, 0)) << 16)
    }
    fn narrow(value: f32) -> u32 {
        intrinsic::select(
            value.is_nan(),
            value.to_bits() >> 16 | 0x40,
            shift_to_even(value.to_bits(), 16),
        )
    }

    // Like `half`, this rounds by the upper word alone.
    fn narrow_f64(value: f64) -> u32 {
        round((value.to_bits() >> 32) as u32, 20, 7, value.is_nan())
    }
}

/// Shifts right, rounding to the nearest and halves to even.
#[device(std)]
fn shift_to_even(x: u32, shift: u32) -> u32 {
    let below_half = u32::MAX.wrapping_shr(shift.wrapping_neg()) >> 1;
    x.wrapping_add(below_half)
        .wrapping_add(x.wrapping_shr(shift) & 1)
        .wrapping_shr(shift)
}

/// Rounds a float of 32 bits, `from` of them its fraction, to one of 16 with a fraction of `to`.
#[device(std)]
fn round(bits: u32, from: u32, to: u32, nan: bool) -> u32 {
    let rebias = (1_u32 << (30 - from)) - (1 << (14 - to));
    let infinity = 0x7fff_u32 >> to << to;
    let magnitude = bits & 0x7fff_ffff;
    let (exponent, fraction) = (magnitude >> from, magnitude & ((1 << from) - 1));
    let normal = shift_to_even(magnitude.wrapping_sub(rebias << from), from - to).min(infinity);
    let shift = (rebias + 1 + from - to).wrapping_sub(exponent).min(31);
    let subnormal = shift_to_even(fraction | 1 << from, shift);
    let quiet = infinity | 1 << (to - 1) | fraction >> (from - to);
    bits >> 16 & 0x8000
        | intrinsic::select(
            nan,
            quiet,
            intrinsic::select(exponent > rebias, normal, subnormal),
        )
}

#[device(std)]
impl<H: Half> H {
    fn from_bits(bits: u16) -> H {
        intrinsic::same((bits,))
    }
    fn to_bits(self) -> u16 {
        intrinsic::same::<H, (u16,)>(self).0
    }
    fn from_f32(value: f32) -> H {
        H::from_bits(H::narrow(value) as u16)
    }
    fn from_f32_const(value: f32) -> H {
        H::from_f32(value)
    }
    fn from_f64(value: f64) -> H {
        H::from_bits(H::narrow_f64(value) as u16)
    }
    fn to_f32(self) -> f32 {
        H::widen(self.to_bits() as u32)
    }
    fn to_f32_const(self) -> f32 {
        self.to_f32()
    }
    fn to_f64(self) -> f64 {
        self.to_f32() as f64
    }
    fn to_le_bytes(self) -> [u8; 2] {
        self.to_bits().to_le_bytes()
    }
    fn to_be_bytes(self) -> [u8; 2] {
        self.to_bits().to_be_bytes()
    }
    fn to_ne_bytes(self) -> [u8; 2] {
        self.to_le_bytes()
    }
    fn from_le_bytes(bytes: [u8; 2]) -> H {
        H::from_bits(u16::from_le_bytes(bytes))
    }
    fn from_be_bytes(bytes: [u8; 2]) -> H {
        H::from_bits(u16::from_be_bytes(bytes))
    }
    fn from_ne_bytes(bytes: [u8; 2]) -> H {
        H::from_le_bytes(bytes)
    }

    fn is_nan(self) -> bool {
        self.to_f32().is_nan()
    }
    fn is_infinite(self) -> bool {
        self.to_f32().is_infinite()
    }
    fn is_finite(self) -> bool {
        self.to_f32().is_finite()
    }
    fn is_normal(self) -> bool {
        matches!(self.classify(), FpCategory::Normal)
    }
    fn classify(self) -> FpCategory {
        category(self.to_f32(), H::LEAST_NORMAL)
    }
    fn is_sign_negative(self) -> bool {
        self.to_bits() >= 0x8000
    }
    fn is_sign_positive(self) -> bool {
        self.to_bits() < 0x8000
    }
    fn signum(self) -> H {
        intrinsic::select(self.is_nan(), self, H::from_f32(1.0).copysign(self))
    }
    fn copysign(self, sign: H) -> H {
        H::from_bits(with_sign(self.to_bits(), sign.to_bits()))
    }
    fn total_cmp(&self, other: &H) -> Ordering {
        total_order((*self).to_bits(), (*other).to_bits())
    }
    fn min(self, other: H) -> H {
        intrinsic::select(
            self.is_nan() | (other.to_f32() < self.to_f32()),
            other,
            self,
        )
    }
    fn max(self, other: H) -> H {
        intrinsic::select(
            self.is_nan() | (other.to_f32() > self.to_f32()),
            other,
            self,
        )
    }
    fn clamp(self, min: H, max: H) -> H {
        assert!(min.to_f32() <= max.to_f32(), "assertion failed: min <= max");
        intrinsic::select(self.is_nan(), self, self.max(min).min(max))
    }
}

macro_rules! halves {
    ($($half:ident)*) => {$(
        operators! { [] $half, $half, |a, b|
            Add add AddAssign add_assign $half::from_f32(a.to_f32() + b.to_f32());
            Sub sub SubAssign sub_assign $half::from_f32(a.to_f32() - b.to_f32());
            Mul mul MulAssign mul_assign $half::from_f32(a.to_f32() * b.to_f32());
            Div div DivAssign div_assign $half::from_f32(a.to_f32() / b.to_f32());
            Rem rem RemAssign rem_assign $half::from_f32(a.to_f32() % b.to_f32());
        }

        #[device(std)]
        impl Neg for $half {
            fn neg(self) -> $half { $half::from_bits(self.to_bits() ^ 0x8000) }
        }

        #[device(std)]
        impl Neg for &$half {
            fn neg(self) -> $half { -*self }
        }

        #[device(std)]
        impl PartialEq for $half {
            fn eq(&self, other: &$half) -> bool { (*self).to_f32() == (*other).to_f32() }
        }

        #[device(std)]
        impl PartialOrd for $half {
            fn partial_cmp(&self, other: &$half) -> Option<Ordering> {
                (*self).to_f32().partial_cmp(&(*other).to_f32())
            }
        }

        #[device(std)]
        impl Default for $half {
            fn default() -> $half { $half::from_bits(0) }
        }

        #[device(std)]
        impl From<$half> for f32 {
            fn from(value: $half) -> f32 { value.to_f32() }
        }

        #[device(std)]
        impl From<$half> for f64 {
            fn from(value: $half) -> f64 { value.to_f64() }
        }

        #[device(std)]
        impl From<u8> for $half {
            fn from(value: u8) -> $half { $half::from_f32(value as f32) }
        }

        #[device(std)]
        impl From<i8> for $half {
            fn from(value: i8) -> $half { $half::from_f32(value as f32) }
        }
    )*};
}

halves!(f16 bf16);

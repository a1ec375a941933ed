//! The methods of `f32` and `f64`.

use std::cmp::Ordering;
use std::num::FpCategory;

use crate::device;

use super::int::power;
use super::{Float, Int, Number, Unsigned};

#[device(std)]
enum FpCategory {
    Nan,
    Infinite,
    Zero,
    Subnormal,
    Normal,
}

#[device(std)]
impl<T: Float> T {
    fn abs(self) -> T {
        intrinsic::unary("Abs", self)
    }
    fn sqrt(self) -> T {
        intrinsic::unary("Sqrt", self)
    }
    fn floor(self) -> T {
        intrinsic::unary("Floor", self)
    }
    fn ceil(self) -> T {
        intrinsic::unary("Ceil", self)
    }
    fn trunc(self) -> T {
        intrinsic::unary("Trunc", self)
    }
    fn round(self) -> T {
        intrinsic::unary("Round", self)
    }
    fn round_ties_even(self) -> T {
        intrinsic::unary("RoundTiesEven", self)
    }
    fn fract(self) -> T {
        self - self.trunc()
    }
    fn recip(self) -> T {
        T::ONE / self
    }
    fn mul_add(self, a: T, b: T) -> T {
        intrinsic::mul_add(self, a, b)
    }
    fn min(self, other: T) -> T {
        intrinsic::binary("Min", self, other)
    }
    fn max(self, other: T) -> T {
        intrinsic::binary("Max", self, other)
    }
    fn to_degrees(self) -> T {
        self * T::DEGREES_PER_RADIAN
    }
    fn to_radians(self) -> T {
        self * T::RADIANS_PER_DEGREE
    }
    fn signum(self) -> T {
        intrinsic::select(self.is_nan(), self, T::ONE.copysign(self))
    }

    fn clamp(self, min: T, max: T) -> T {
        assert!(
            min <= max,
            "min > max, or either was NaN. min = {min:?}, max = {max:?}"
        );
        intrinsic::select(self > max, max, intrinsic::select(self < min, min, self))
    }

    fn powi(self, n: i32) -> T {
        let product = power(T::ONE, self, n.unsigned_abs(), |a, b| a * b);
        if n < 0 { T::ONE / product } else { product }
    }

    fn div_euclid(self, rhs: T) -> T {
        let quotient = (self / rhs).trunc();
        let away = intrinsic::select(rhs > T::ZERO, -T::ONE, T::ONE);
        intrinsic::select(self % rhs < T::ZERO, quotient + away, quotient)
    }

    fn rem_euclid(self, rhs: T) -> T {
        let rest = self % rhs;
        intrinsic::select(rest < T::ZERO, rest + rhs.abs(), rest)
    }

    fn midpoint(self, other: T) -> T {
        // Halving first loses a bit only where the sum cannot overflow.
        let half: T = intrinsic::cast(0.5_f32);
        let sum = self + other;
        intrinsic::select(sum.is_finite(), sum * half, self * half + other * half)
    }
}

#[device(std)]
impl<T: Float> T {
    fn to_bits(self) -> T::Bits {
        intrinsic::bitcast(self)
    }
    fn from_bits(bits: T::Bits) -> T {
        intrinsic::bitcast(bits)
    }
    unsafe fn to_int_unchecked<I: Int>(self) -> I {
        intrinsic::cast(self)
    }
    fn is_nan(self) -> bool {
        self != self
    }
    fn is_infinite(self) -> bool {
        self.abs() == T::INFINITY
    }
    fn is_finite(self) -> bool {
        self.abs() < T::INFINITY
    }
    fn is_normal(self) -> bool {
        self.is_finite() & (self.abs() >= T::MIN_POSITIVE)
    }
    fn is_subnormal(self) -> bool {
        (self != T::ZERO) & (self.abs() < T::MIN_POSITIVE)
    }
    fn is_sign_negative(self) -> bool {
        self.to_bits().cast_signed().is_negative()
    }
    fn is_sign_positive(self) -> bool {
        !self.is_sign_negative()
    }
    fn classify(self) -> FpCategory {
        category(self, T::MIN_POSITIVE)
    }
    fn copysign(self, sign: T) -> T {
        intrinsic::bitcast(with_sign(self.to_bits(), sign.to_bits()))
    }
    fn total_cmp(&self, other: &T) -> Ordering {
        total_order((*self).to_bits(), (*other).to_bits())
    }

    fn next_up(self) -> T {
        let step = intrinsic::select(self < T::ZERO, T::Bits::MAX, T::Bits::ONE);
        // Adding zero turns -0.0 into 0.0, whose successor it shares.
        let next = intrinsic::bitcast((self + T::ZERO).to_bits().wrapping_add(step));
        intrinsic::select(self < T::INFINITY, next, self)
    }
    fn next_down(self) -> T {
        -(-self).next_up()
    }
}

#[device(std)]
impl<T: Float> T {
    fn exp(self) -> T {
        intrinsic::unary("Exp", self)
    }
    fn exp2(self) -> T {
        intrinsic::unary("Exp2", self)
    }
    fn exp_m1(self) -> T {
        intrinsic::unary("ExpM1", self)
    }
    fn ln(self) -> T {
        intrinsic::unary("Ln", self)
    }
    fn ln_1p(self) -> T {
        intrinsic::unary("Ln1p", self)
    }
    fn log2(self) -> T {
        intrinsic::unary("Log2", self)
    }
    fn log10(self) -> T {
        intrinsic::unary("Log10", self)
    }
    fn log(self, base: T) -> T {
        self.ln() / base.ln()
    }
    fn cbrt(self) -> T {
        intrinsic::unary("Cbrt", self)
    }
    fn sin(self) -> T {
        intrinsic::unary("Sin", self)
    }
    fn cos(self) -> T {
        intrinsic::unary("Cos", self)
    }
    fn sin_cos(self) -> (T, T) {
        (self.sin(), self.cos())
    }
    fn tan(self) -> T {
        intrinsic::unary("Tan", self)
    }
    fn asin(self) -> T {
        intrinsic::unary("Asin", self)
    }
    fn acos(self) -> T {
        intrinsic::unary("Acos", self)
    }
    fn atan(self) -> T {
        intrinsic::unary("Atan", self)
    }
    fn sinh(self) -> T {
        intrinsic::unary("Sinh", self)
    }
    fn cosh(self) -> T {
        intrinsic::unary("Cosh", self)
    }
    fn tanh(self) -> T {
        intrinsic::unary("Tanh", self)
    }
    // These three follow std's formulas, which at their edges stray far from the true value.
    fn asinh(self) -> T {
        let (size, inverse) = (self.abs(), self.abs().recip());
        (size + size / (T::ONE.hypot(inverse) + inverse))
            .ln_1p()
            .copysign(self)
    }
    fn acosh(self) -> T {
        (self + (self - T::ONE).sqrt() * (self + T::ONE).sqrt()).ln()
    }
    fn atanh(self) -> T {
        ((self + self) / (T::ONE - self)).ln_1p() / (T::ONE + T::ONE)
    }
    fn powf(self, n: T) -> T {
        intrinsic::binary("Pow", self, n)
    }
    fn atan2(self, other: T) -> T {
        intrinsic::binary("Atan2", self, other)
    }
    fn hypot(self, other: T) -> T {
        intrinsic::binary("Hypot", self, other)
    }
}

/// The category of a value in a format whose least normal number is given.
#[device(std)]
pub(super) fn category<T: Float>(x: T, least_normal: T) -> FpCategory {
    if x.is_nan() {
        FpCategory::Nan
    } else if x.is_infinite() {
        FpCategory::Infinite
    } else if x == T::ZERO {
        FpCategory::Zero
    } else if x.abs() < least_normal {
        FpCategory::Subnormal
    } else {
        FpCategory::Normal
    }
}

/// The bits of one float with the sign of another.
#[device(std)]
pub(super) fn with_sign<B: Unsigned>(bits: B, sign: B) -> B {
    let magnitude = B::MAX.wrapping_shr(1);
    (bits & magnitude) | (sign & !magnitude)
}

/// Compares the bits of two floats as sign and magnitude.
#[device(std)]
pub(super) fn total_order<B: Unsigned>(a: B, b: B) -> Ordering {
    let key = |bits: B| {
        intrinsic::select(
            bits.cast_signed().is_negative(),
            !bits,
            bits | !B::MAX.wrapping_shr(1),
        )
    };
    key(a).cmp(&key(b))
}

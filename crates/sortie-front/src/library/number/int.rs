//! The methods that every integer type has.

use crate::device;

use super::Int;

#[device(std)]
impl<T: Int> T {
    fn count_ones(self) -> u32 {
        intrinsic::unary("CountOnes", self)
    }
    fn count_zeros(self) -> u32 {
        intrinsic::unary("CountOnes", !self)
    }
    fn leading_zeros(self) -> u32 {
        intrinsic::unary("LeadingZeros", self)
    }
    fn leading_ones(self) -> u32 {
        intrinsic::unary("LeadingZeros", !self)
    }
    fn trailing_zeros(self) -> u32 {
        intrinsic::unary("TrailingZeros", self)
    }
    fn trailing_ones(self) -> u32 {
        intrinsic::unary("TrailingZeros", !self)
    }
    fn rotate_left(self, n: u32) -> T {
        intrinsic::binary("RotateLeft", self, n)
    }
    fn rotate_right(self, n: u32) -> T {
        intrinsic::binary("RotateLeft", self, n.wrapping_neg())
    }
    fn reverse_bits(self) -> T {
        intrinsic::unary("ReverseBits", self)
    }
    fn swap_bytes(self) -> T {
        intrinsic::unary("SwapBytes", self)
    }
    fn to_be(self) -> T {
        intrinsic::unary("SwapBytes", self)
    }
    fn to_le(self) -> T {
        self
    }
    fn from_be(x: T) -> T {
        intrinsic::unary("SwapBytes", x)
    }
    fn from_le(x: T) -> T {
        x
    }
}

#[device(std)]
impl<T: Int> T {
    fn wrapping_add(self, rhs: T) -> T {
        intrinsic::binary("Add", self, rhs)
    }
    fn wrapping_sub(self, rhs: T) -> T {
        intrinsic::binary("Sub", self, rhs)
    }
    fn wrapping_mul(self, rhs: T) -> T {
        intrinsic::binary("Mul", self, rhs)
    }
    fn wrapping_div(self, rhs: T) -> T {
        self.overflowing_div(rhs).0
    }
    fn wrapping_rem(self, rhs: T) -> T {
        self.overflowing_rem(rhs).0
    }
    fn wrapping_div_euclid(self, rhs: T) -> T {
        self.overflowing_div_euclid(rhs).0
    }
    fn wrapping_rem_euclid(self, rhs: T) -> T {
        self.overflowing_rem_euclid(rhs).0
    }
    fn wrapping_neg(self) -> T {
        intrinsic::unary("Neg", self)
    }
    fn wrapping_shl(self, rhs: u32) -> T {
        intrinsic::binary("Shl", self, rhs)
    }
    fn wrapping_shr(self, rhs: u32) -> T {
        intrinsic::binary("Shr", self, rhs)
    }
    fn wrapping_pow(self, exp: u32) -> T {
        self.overflowing_pow(exp).0
    }

    fn overflowing_add(self, rhs: T) -> (T, bool) {
        (
            intrinsic::binary("Add", self, rhs),
            intrinsic::binary("AddOverflows", self, rhs),
        )
    }
    fn overflowing_sub(self, rhs: T) -> (T, bool) {
        (
            intrinsic::binary("Sub", self, rhs),
            intrinsic::binary("SubOverflows", self, rhs),
        )
    }
    fn overflowing_mul(self, rhs: T) -> (T, bool) {
        (
            intrinsic::binary("Mul", self, rhs),
            intrinsic::binary("MulOverflows", self, rhs),
        )
    }
    fn overflowing_div(self, rhs: T) -> (T, bool) {
        if quotient_overflows(self, rhs) {
            (self, true)
        } else {
            (self / rhs, false)
        }
    }
    fn overflowing_rem(self, rhs: T) -> (T, bool) {
        if quotient_overflows(self, rhs) {
            (T::ZERO, true)
        } else {
            (self % rhs, false)
        }
    }
    fn overflowing_div_euclid(self, rhs: T) -> (T, bool) {
        if quotient_overflows(self, rhs) {
            (self, true)
        } else {
            (self.div_euclid(rhs), false)
        }
    }
    fn overflowing_rem_euclid(self, rhs: T) -> (T, bool) {
        if quotient_overflows(self, rhs) {
            (T::ZERO, true)
        } else {
            (self.rem_euclid(rhs), false)
        }
    }
    fn overflowing_neg(self) -> (T, bool) {
        T::ZERO.overflowing_sub(self)
    }
    fn overflowing_shl(self, rhs: u32) -> (T, bool) {
        (intrinsic::binary("Shl", self, rhs), rhs >= T::BITS)
    }
    fn overflowing_shr(self, rhs: u32) -> (T, bool) {
        (intrinsic::binary("Shr", self, rhs), rhs >= T::BITS)
    }
    fn overflowing_pow(self, exp: u32) -> (T, bool) {
        power((T::ONE, false), (self, false), exp, |a, b| {
            let (product, overflowed) = a.0.overflowing_mul(b.0);
            (product, overflowed | a.1 | b.1)
        })
    }

    fn checked_add(self, rhs: T) -> Option<T> {
        exact(self.overflowing_add(rhs))
    }
    fn checked_sub(self, rhs: T) -> Option<T> {
        exact(self.overflowing_sub(rhs))
    }
    fn checked_mul(self, rhs: T) -> Option<T> {
        exact(self.overflowing_mul(rhs))
    }
    fn checked_div(self, rhs: T) -> Option<T> {
        if divides(self, rhs) {
            Some(intrinsic::binary("Div", self, rhs))
        } else {
            None
        }
    }
    fn checked_rem(self, rhs: T) -> Option<T> {
        if divides(self, rhs) {
            Some(intrinsic::binary("Rem", self, rhs))
        } else {
            None
        }
    }
    fn checked_div_euclid(self, rhs: T) -> Option<T> {
        if divides(self, rhs) {
            Some(self.div_euclid(rhs))
        } else {
            None
        }
    }
    fn checked_rem_euclid(self, rhs: T) -> Option<T> {
        if divides(self, rhs) {
            Some(self.rem_euclid(rhs))
        } else {
            None
        }
    }
    fn checked_neg(self) -> Option<T> {
        exact(self.overflowing_neg())
    }
    fn checked_shl(self, rhs: u32) -> Option<T> {
        exact(self.overflowing_shl(rhs))
    }
    fn checked_shr(self, rhs: u32) -> Option<T> {
        exact(self.overflowing_shr(rhs))
    }
    fn checked_pow(self, exp: u32) -> Option<T> {
        exact(self.overflowing_pow(exp))
    }

    fn saturating_add(self, rhs: T) -> T {
        saturate(self.overflowing_add(rhs), rhs < T::ZERO)
    }
    fn saturating_sub(self, rhs: T) -> T {
        saturate(self.overflowing_sub(rhs), rhs >= T::ZERO)
    }
    fn saturating_mul(self, rhs: T) -> T {
        saturate(self.overflowing_mul(rhs), (self ^ rhs) < T::ZERO)
    }
    fn saturating_div(self, rhs: T) -> T {
        saturate(self.overflowing_div(rhs), false)
    }
    fn saturating_pow(self, exp: u32) -> T {
        saturate(self.overflowing_pow(exp), (self < T::ZERO) & (exp & 1 == 1))
    }

    fn strict_add(self, rhs: T) -> T {
        self.checked_add(rhs).expect("attempt to add with overflow")
    }
    fn strict_sub(self, rhs: T) -> T {
        self.checked_sub(rhs)
            .expect("attempt to subtract with overflow")
    }
    fn strict_mul(self, rhs: T) -> T {
        self.checked_mul(rhs)
            .expect("attempt to multiply with overflow")
    }

    fn strict_div(self, rhs: T) -> T {
        self / rhs
    }
    fn strict_rem(self, rhs: T) -> T {
        self % rhs
    }
    fn strict_div_euclid(self, rhs: T) -> T {
        self.div_euclid(rhs)
    }
    fn strict_rem_euclid(self, rhs: T) -> T {
        self.rem_euclid(rhs)
    }
    fn strict_neg(self) -> T {
        self.checked_neg().expect("attempt to negate with overflow")
    }
    fn strict_shl(self, rhs: u32) -> T {
        self.checked_shl(rhs)
            .expect("attempt to shift left with overflow")
    }
    fn strict_shr(self, rhs: u32) -> T {
        self.checked_shr(rhs)
            .expect("attempt to shift right with overflow")
    }
    fn strict_pow(self, exp: u32) -> T {
        power(T::ONE, self, exp, |a, b| a.strict_mul(b))
    }

    unsafe fn unchecked_add(self, rhs: T) -> T {
        intrinsic::binary("Add", self, rhs)
    }
    unsafe fn unchecked_sub(self, rhs: T) -> T {
        intrinsic::binary("Sub", self, rhs)
    }
    unsafe fn unchecked_mul(self, rhs: T) -> T {
        intrinsic::binary("Mul", self, rhs)
    }
    unsafe fn unchecked_shl(self, rhs: u32) -> T {
        self.wrapping_shl(rhs)
    }
    unsafe fn unchecked_shr(self, rhs: u32) -> T {
        self.wrapping_shr(rhs)
    }

    fn unbounded_shl(self, rhs: u32) -> T {
        intrinsic::select(rhs < T::BITS, self.wrapping_shl(rhs), T::ZERO)
    }
    fn unbounded_shr(self, rhs: u32) -> T {
        let sign = intrinsic::select(self < T::ZERO, !T::ZERO, T::ZERO);
        intrinsic::select(rhs < T::BITS, self.wrapping_shr(rhs), sign)
    }
}

#[device(std)]
impl<T: Int> T {
    fn pow(self, exp: u32) -> T {
        power(T::ONE, self, exp, |a, b| a * b)
    }

    fn div_euclid(self, rhs: T) -> T {
        let quotient = self / rhs;
        if T::SIGNED && self.wrapping_sub(quotient.wrapping_mul(rhs)) < T::ZERO {
            return quotient.wrapping_add(intrinsic::select(rhs < T::ZERO, T::ONE, !T::ZERO));
        }
        quotient
    }

    fn rem_euclid(self, rhs: T) -> T {
        let rest = self % rhs;
        if !T::SIGNED {
            return rest;
        }
        let size = intrinsic::select(rhs < T::ZERO, rhs.wrapping_neg(), rhs);
        intrinsic::select(rest < T::ZERO, rest.wrapping_add(size), rest)
    }

    fn abs_diff(self, other: T) -> T::Unsigned {
        intrinsic::cast(intrinsic::select(
            self < other,
            other.wrapping_sub(self),
            self.wrapping_sub(other),
        ))
    }

    fn midpoint(self, rhs: T) -> T {
        let floor = (self ^ rhs).wrapping_shr(1).wrapping_add(self & rhs);
        intrinsic::select(
            floor < T::ZERO,
            floor.wrapping_add((self ^ rhs) & T::ONE),
            floor,
        )
    }

    fn isqrt(self) -> T {
        assert!(
            self >= T::ZERO,
            "argument of integer square root cannot be negative"
        );
        if self == T::ZERO {
            return self;
        }
        // One binary digit at a time, from the highest power of four that fits.
        let (mut rest, mut root) = (self, T::ZERO);
        let mut bit = T::ONE.wrapping_shl(top_bit(self) & !1);
        while bit != T::ZERO {
            let trial = root.wrapping_add(bit);
            let fits = rest >= trial;
            rest = intrinsic::select(fits, rest.wrapping_sub(trial), rest);
            root = root.wrapping_shr(1) | intrinsic::select(fits, bit, T::ZERO);
            bit = bit.wrapping_shr(2);
        }
        root
    }

    fn checked_ilog2(self) -> Option<u32> {
        if self > T::ZERO {
            Some(top_bit(self))
        } else {
            None
        }
    }
    fn checked_ilog10(self) -> Option<u32> {
        self.checked_ilog(intrinsic::cast(10))
    }
    fn checked_ilog(self, base: T) -> Option<u32> {
        if self <= T::ZERO || base <= T::ONE {
            return None;
        }
        let (mut rest, mut log) = (self, 0_u32);
        while rest >= base {
            rest = intrinsic::binary("Div", rest, base);
            log = log.wrapping_add(1);
        }
        Some(log)
    }
    fn ilog2(self) -> u32 {
        logarithm(self.checked_ilog2())
    }
    fn ilog10(self) -> u32 {
        logarithm(self.checked_ilog10())
    }
    fn ilog(self, base: T) -> u32 {
        assert!(
            base > T::ONE,
            "base of integer logarithm must be at least 2"
        );
        logarithm(self.checked_ilog(base))
    }
}

/// Squares and multiplies, with no square beyond the last that is needed.
#[device(std)]
pub(super) fn power<T: Copy, F: Fn(T, T) -> T>(one: T, mut base: T, mut exp: u32, times: F) -> T {
    // The usual exponents are constants, and then need no loop.
    if exp == 2 {
        return times(base, base);
    }
    if exp == 3 {
        return times(base, times(base, base));
    }
    let mut product = one;
    loop {
        if exp & 1 == 1 {
            product = times(product, base);
        }
        exp >>= 1;
        if exp == 0 {
            return product;
        }
        base = times(base, base);
    }
}

/// The result of an operation, unless it overflowed.
#[device(std)]
pub(super) fn exact<T>((value, overflowed): (T, bool)) -> Option<T> {
    if overflowed { None } else { Some(value) }
}

/// The result of an operation, or the bound that it passed.
#[device(std)]
pub(super) fn saturate<T: Int>((value, overflowed): (T, bool), downwards: bool) -> T {
    intrinsic::select(
        overflowed,
        intrinsic::select(downwards, T::MIN, T::MAX),
        value,
    )
}

#[device(std)]
fn quotient_overflows<T: Int>(a: T, b: T) -> bool {
    T::SIGNED && (a == T::MIN) & (b == !T::ZERO)
}

#[device(std)]
fn divides<T: Int>(a: T, b: T) -> bool {
    (b != T::ZERO) & !quotient_overflows(a, b)
}

#[device(std)]
fn top_bit<T: Int>(x: T) -> u32 {
    (T::BITS - 1).wrapping_sub(x.leading_zeros())
}

#[device(std)]
fn logarithm(log: Option<u32>) -> u32 {
    log.expect("argument of integer logarithm must be positive")
}

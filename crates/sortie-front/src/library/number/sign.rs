//! The methods that only signed integers have, and those that only unsigned ones have.

use crate::device;

use super::int::{exact, saturate};
use super::{Signed, Unsigned};

#[device(std)]
impl<T: Signed> T {
    fn abs(self) -> T {
        if self < T::ZERO { -self } else { self }
    }
    fn strict_abs(self) -> T {
        self.checked_abs().expect("attempt to negate with overflow")
    }
    fn wrapping_abs(self) -> T {
        intrinsic::select(self < T::ZERO, self.wrapping_neg(), self)
    }
    fn overflowing_abs(self) -> (T, bool) {
        (self.wrapping_abs(), self == T::MIN)
    }
    fn checked_abs(self) -> Option<T> {
        exact(self.overflowing_abs())
    }
    fn saturating_abs(self) -> T {
        saturate(self.overflowing_abs(), false)
    }
    fn saturating_neg(self) -> T {
        saturate(self.overflowing_neg(), false)
    }
    unsafe fn unchecked_neg(self) -> T {
        self.wrapping_neg()
    }
    fn unsigned_abs(self) -> T::Unsigned {
        intrinsic::cast(self.wrapping_abs())
    }
    fn cast_unsigned(self) -> T::Unsigned {
        intrinsic::cast(self)
    }
    fn signum(self) -> T {
        intrinsic::select(self < T::ZERO, !T::ZERO, intrinsic::cast(self > T::ZERO))
    }
    fn is_positive(self) -> bool {
        self > T::ZERO
    }
    fn is_negative(self) -> bool {
        self < T::ZERO
    }
    fn checked_isqrt(self) -> Option<T> {
        if self < T::ZERO {
            None
        } else {
            Some(self.isqrt())
        }
    }

    fn overflowing_add_unsigned(self, rhs: T::Unsigned) -> (T, bool) {
        let sum = self.wrapping_add(intrinsic::cast(rhs));
        (sum, sum < self)
    }
    fn overflowing_sub_unsigned(self, rhs: T::Unsigned) -> (T, bool) {
        let difference = self.wrapping_sub(intrinsic::cast(rhs));
        (difference, difference > self)
    }
    fn wrapping_add_unsigned(self, rhs: T::Unsigned) -> T {
        self.wrapping_add(intrinsic::cast(rhs))
    }
    fn wrapping_sub_unsigned(self, rhs: T::Unsigned) -> T {
        self.wrapping_sub(intrinsic::cast(rhs))
    }
    fn checked_add_unsigned(self, rhs: T::Unsigned) -> Option<T> {
        exact(self.overflowing_add_unsigned(rhs))
    }
    fn checked_sub_unsigned(self, rhs: T::Unsigned) -> Option<T> {
        exact(self.overflowing_sub_unsigned(rhs))
    }
    fn strict_add_unsigned(self, rhs: T::Unsigned) -> T {
        self.checked_add_unsigned(rhs)
            .expect("attempt to add with overflow")
    }
    fn strict_sub_unsigned(self, rhs: T::Unsigned) -> T {
        self.checked_sub_unsigned(rhs)
            .expect("attempt to subtract with overflow")
    }
    fn saturating_add_unsigned(self, rhs: T::Unsigned) -> T {
        saturate(self.overflowing_add_unsigned(rhs), false)
    }
    fn saturating_sub_unsigned(self, rhs: T::Unsigned) -> T {
        saturate(self.overflowing_sub_unsigned(rhs), true)
    }
}

#[device(std)]
impl<T: Unsigned> T {
    fn cast_signed(self) -> T::Signed {
        intrinsic::cast(self)
    }
    fn is_power_of_two(self) -> bool {
        self.count_ones() == 1
    }
    fn next_power_of_two(self) -> T {
        below_next_power_of_two(self) + T::ONE
    }
    fn checked_next_power_of_two(self) -> Option<T> {
        below_next_power_of_two(self).checked_add(T::ONE)
    }
    fn div_ceil(self, rhs: T) -> T {
        let quotient = self / rhs;
        quotient.wrapping_add(intrinsic::cast(quotient.wrapping_mul(rhs) != self))
    }
    fn is_multiple_of(self, rhs: T) -> bool {
        self.checked_rem(rhs).unwrap_or(self) == T::ZERO
    }
    fn next_multiple_of(self, rhs: T) -> T {
        self + shortfall(self % rhs, rhs)
    }
    fn checked_next_multiple_of(self, rhs: T) -> Option<T> {
        self.checked_add(shortfall(self.checked_rem(rhs)?, rhs))
    }

    fn overflowing_add_signed(self, rhs: T::Signed) -> (T, bool) {
        let (sum, carried) = self.overflowing_add(intrinsic::cast(rhs));
        (sum, carried != rhs.is_negative())
    }
    fn overflowing_sub_signed(self, rhs: T::Signed) -> (T, bool) {
        let (difference, borrowed) = self.overflowing_sub(intrinsic::cast(rhs));
        (difference, borrowed != rhs.is_negative())
    }
    fn wrapping_add_signed(self, rhs: T::Signed) -> T {
        self.wrapping_add(intrinsic::cast(rhs))
    }
    fn wrapping_sub_signed(self, rhs: T::Signed) -> T {
        self.wrapping_sub(intrinsic::cast(rhs))
    }
    fn checked_add_signed(self, rhs: T::Signed) -> Option<T> {
        exact(self.overflowing_add_signed(rhs))
    }
    fn checked_sub_signed(self, rhs: T::Signed) -> Option<T> {
        exact(self.overflowing_sub_signed(rhs))
    }
    fn strict_add_signed(self, rhs: T::Signed) -> T {
        self.checked_add_signed(rhs)
            .expect("attempt to add with overflow")
    }
    fn strict_sub_signed(self, rhs: T::Signed) -> T {
        self.checked_sub_signed(rhs)
            .expect("attempt to subtract with overflow")
    }
    fn saturating_add_signed(self, rhs: T::Signed) -> T {
        saturate(self.overflowing_add_signed(rhs), rhs.is_negative())
    }
    fn saturating_sub_signed(self, rhs: T::Signed) -> T {
        saturate(self.overflowing_sub_signed(rhs), !rhs.is_negative())
    }
    fn checked_signed_diff(self, rhs: T) -> Option<T::Signed> {
        let difference = self.wrapping_sub(rhs).cast_signed();
        exact((difference, (self < rhs) != difference.is_negative()))
    }

    fn carrying_add(self, rhs: T, carry: bool) -> (T, bool) {
        let (sum, first) = self.overflowing_add(rhs);
        let (sum, second) = sum.overflowing_add(intrinsic::cast(carry));
        (sum, first | second)
    }
    fn borrowing_sub(self, rhs: T, borrow: bool) -> (T, bool) {
        let (difference, first) = self.overflowing_sub(rhs);
        let (difference, second) = difference.overflowing_sub(intrinsic::cast(borrow));
        (difference, first | second)
    }
    fn carrying_mul(self, rhs: T, carry: T) -> (T, T) {
        add_wide(
            (
                self.wrapping_mul(rhs),
                intrinsic::binary("MulHigh", self, rhs),
            ),
            carry,
        )
    }
    fn carrying_mul_add(self, rhs: T, carry: T, add: T) -> (T, T) {
        add_wide(self.carrying_mul(rhs, carry), add)
    }
}

#[device(std)]
fn below_next_power_of_two<T: Unsigned>(x: T) -> T {
    let ones = T::MAX.wrapping_shr(x.wrapping_sub(T::ONE).leading_zeros());
    intrinsic::select(x <= T::ONE, T::ZERO, ones)
}

/// What a remainder lacks to reach a multiple of its divisor.
#[device(std)]
fn shortfall<T: Unsigned>(rest: T, divisor: T) -> T {
    intrinsic::select(rest == T::ZERO, rest, divisor.wrapping_sub(rest))
}

#[device(std)]
fn add_wide<T: Unsigned>((low, high): (T, T), add: T) -> (T, T) {
    let (low, carried) = low.overflowing_add(add);
    (low, high.wrapping_add(intrinsic::cast(carried)))
}

//! The operators of `Wrapping` and `Saturating`.

use std::num::{Saturating, Wrapping};
// A bound through this name gains no mirror.
use std::ops as native;

use super::operator::Operand;
use super::{Int, Signed};
use crate::device;

operators! { [T: Int] Wrapping<T>, T, |Wrapping(a), b|
    Add add AddAssign add_assign Wrapping(a.wrapping_add(b));
    Sub sub SubAssign sub_assign Wrapping(a.wrapping_sub(b));
    Mul mul MulAssign mul_assign Wrapping(a.wrapping_mul(b));
    Div div DivAssign div_assign Wrapping(a.wrapping_div(b));
    Rem rem RemAssign rem_assign Wrapping(a.wrapping_rem(b));
    BitAnd bitand BitAndAssign bitand_assign Wrapping(a & b);
    BitOr bitor BitOrAssign bitor_assign Wrapping(a | b);
    BitXor bitxor BitXorAssign bitxor_assign Wrapping(a ^ b);
}

operators! { [T: Int] Wrapping<T>, usize, |Wrapping(a), b|
    Shl shl ShlAssign shl_assign Wrapping(a.wrapping_shl(b as u32));
    Shr shr ShrAssign shr_assign Wrapping(a.wrapping_shr(b as u32));
}

operators! { [T: Int] Saturating<T>, T, |Saturating(a), b|
    Add add AddAssign add_assign Saturating(a.saturating_add(b));
    Sub sub SubAssign sub_assign Saturating(a.saturating_sub(b));
    Mul mul MulAssign mul_assign Saturating(a.saturating_mul(b));
    Div div DivAssign div_assign Saturating(a.saturating_div(b));
}

#[device(std)]
impl<T: Int> Neg for Wrapping<T>
where
    Self: native::Neg<Output = Self>,
{
    fn neg(self) -> Self {
        Wrapping(self.0.wrapping_neg())
    }
}

#[device(std)]
impl<T: Int> Not for Wrapping<T>
where
    Self: native::Not<Output = Self>,
{
    fn not(self) -> Self {
        Wrapping(!self.0)
    }
}

#[device(std)]
impl<T: Signed> Neg for Saturating<T>
where
    Self: native::Neg<Output = Self>,
{
    fn neg(self) -> Self {
        Saturating(self.0.saturating_neg())
    }
}

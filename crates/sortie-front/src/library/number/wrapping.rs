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
    Rem rem RemAssign rem_assign Saturating(a % b);
    BitAnd bitand BitAndAssign bitand_assign Saturating(a & b);
    BitOr bitor BitOrAssign bitor_assign Saturating(a | b);
    BitXor bitxor BitXorAssign bitxor_assign Saturating(a ^ b);
}

macro_rules! unary {
    ($($Op:ident $op:ident $Type:ident<$Kind:ident>, |$a:ident| $result:expr;)*) => {$(
        #[device(std)]
        impl<T: $Kind> $Op for $Type<T>
        where
            Self: native::$Op<Output = Self>,
        {
            fn $op(self) -> Self {
                let $a = self.0;
                $Type($result)
            }
        }
    )*};
}

unary! {
    Neg neg Wrapping<Int>, |a| a.wrapping_neg();
    Not not Wrapping<Int>, |a| !a;
    Neg neg Saturating<Signed>, |a| a.saturating_neg();
    Not not Saturating<Int>, |a| !a;
}

//! Products of twice their factors' width.

use crate::device;

/// Multiplication that loses nothing.
///
/// ```
/// use sortie::ops::WideMul;
///
/// assert_eq!(u64::MAX.mul_high(4), 3);
/// assert_eq!((-1_i64).mul_wide(4), (-4, -1));
/// ```
#[device]
pub trait WideMul: Copy {
    /// The upper half of the full product.
    fn mul_high(self, other: Self) -> Self;
    /// The lower and the upper half of the full product.
    fn mul_wide(self, other: Self) -> (Self, Self);
}

macro_rules! wide {
    ($($ty:ident $double:ident)*) => {$(
        #[device]
        impl WideMul for $ty {
            #[inline(always)]
            fn mul_high(self, other: Self) -> Self {
                ((self as $double).wrapping_mul(other as $double) >> $ty::BITS) as $ty
            }

            #[inline(always)]
            fn mul_wide(self, other: Self) -> (Self, Self) {
                (self.wrapping_mul(other), self.mul_high(other))
            }
        }
    )*};
}
wide!(u32 u64 i32 i64 u64 u128 i64 i128);

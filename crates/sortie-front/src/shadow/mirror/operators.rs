//! The mirrors of arithmetic and bitwise operators, and their impls for scalars.

use crate::device;

/// A number or a `bool`, or a reference to one.
pub trait Scalar {}

macro_rules! scalars {
    ($($ty:ty)*) => {$(
        impl Scalar for $ty {}
        impl Scalar for &$ty {}
    )*};
}
scalars!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 bool);

// Bounds through this name gain no mirror.
use std::ops as native;

macro_rules! unary {
    ($($Op:ident $op:ident $sign:tt)*) => {$(
        #[device(std)]
        pub trait $Op: native::$Op + Sized {
            #[native]
            const BUILTIN: bool = false;
            fn $op(self) -> Self::Output;
        }

        #[device(std)]
        impl<T: Scalar + native::$Op> $Op for T {
            #[native]
            const BUILTIN: bool = true;
            fn $op(self) -> Self::Output {
                $sign self
            }
        }
    )*};
}
unary!(Neg neg - Not not !);

macro_rules! binary {
    ($($Op:ident $op:ident $sign:tt $Assign:ident $assign:ident $assign_sign:tt)*) => {$(
        #[device(std)]
        pub trait $Op<Rhs = Self>: native::$Op<Rhs> + Sized {
            #[native]
            const BUILTIN: bool = false;
            fn $op(self, rhs: Rhs) -> Self::Output;
        }

        #[device(std)]
        impl<L: Scalar + native::$Op<R>, R: Scalar> $Op<R> for L {
            #[native]
            const BUILTIN: bool = true;
            fn $op(self, rhs: R) -> Self::Output {
                self $sign rhs
            }
        }

        #[device(std)]
        pub trait $Assign<Rhs = Self>: native::$Assign<Rhs> {
            #[native]
            const BUILTIN: bool = false;
            fn $assign(&mut self, rhs: Rhs);
        }

        #[device(std)]
        impl<L: Scalar + native::$Assign<R>, R: Scalar> $Assign<R> for L {
            #[native]
            const BUILTIN: bool = true;
            fn $assign(&mut self, rhs: R) {
                *self $assign_sign rhs;
            }
        }
    )*};
}

binary! {
    Add add + AddAssign add_assign +=
    Sub sub - SubAssign sub_assign -=
    Mul mul * MulAssign mul_assign *=
    Div div / DivAssign div_assign /=
    Rem rem % RemAssign rem_assign %=
    BitAnd bitand & BitAndAssign bitand_assign &=
    BitOr bitor | BitOrAssign bitor_assign |=
    BitXor bitxor ^ BitXorAssign bitxor_assign ^=
    Shl shl << ShlAssign shl_assign <<=
    Shr shr >> ShrAssign shr_assign >>=
}

//! All the forms of an operator, from what it does to two values.

use std::num::{Saturating, Wrapping};

use crate::device;

/// What may stand on the right of an operator that needs a `T` there.
#[device(std)]
pub trait Operand<T>: Sized {
    fn operand(self) -> T;
}

macro_rules! operands {
    ($($type:ty, |$this:ident| $value:expr;)*) => {$(
        #[device(std)]
        impl<T: Copy> Operand<T> for $type {
            fn operand($this) -> T {
                $value
            }
        }
    )*};
}

operands! {
    T, |self| self;
    &T, |self| *self;
    Wrapping<T>, |self| self.0;
    &Wrapping<T>, |self| self.0;
    Saturating<T>, |self| self.0;
    &Saturating<T>, |self| self.0;
}

/// Implements operators, on values and on references, and their assignments.
macro_rules! operators {
    (@ [$($generics:tt)*] $left:ty, $right:ty, $a:pat_param, $b:ident,
        $Op:ident $op:ident $Assign:ident $assign:ident $result:expr) => {
        #[device(std)]
        impl<R: Operand<$right>, $($generics)*> $Op<R> for $left
        where
            Self: native::$Op<R, Output = $left>,
        {
            fn $op(self, rhs: R) -> $left {
                let ($a, $b) = (self, R::operand(rhs));
                $result
            }
        }

        #[device(std)]
        impl<R: Operand<$right>, $($generics)*> $Op<R> for &$left
        where
            Self: native::$Op<R, Output = $left>,
        {
            fn $op(self, rhs: R) -> $left {
                let ($a, $b) = (*self, R::operand(rhs));
                $result
            }
        }

        #[device(std)]
        impl<R: Operand<$right>, $($generics)*> $Assign<R> for $left
        where
            Self: native::$Assign<R>,
        {
            fn $assign(&mut self, rhs: R) {
                let ($a, $b) = (*self, R::operand(rhs));
                *self = $result;
            }
        }
    };
    ($generics:tt $left:ty, $right:ty, |$a:pat_param, $b:ident|
        $($Op:ident $op:ident $Assign:ident $assign:ident $result:expr;)*) => {$(
        operators!(@ $generics $left, $right, $a, $b, $Op $op $Assign $assign $result);
    )*};
}

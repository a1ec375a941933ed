//! `Sum` and `Product`.

use std::iter::{Product, Product as NativeProduct, Sum, Sum as NativeSum};
use std::num::{Saturating, Wrapping};

use half::{bf16, f16};

use crate::device;
use crate::library::number::{Int, Number};

/// A type that is summed and multiplied by its own operators, one item after another.
#[device(std)]
trait Accumulate: Copy {
    fn empty_sum() -> Self;
    fn empty_product() -> Self;
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! totals {
    ($($Total:ident $Native:ident $total:ident $empty:ident $op:ident,)*) => {$(
        #[device(std)]
        impl<T: Accumulate + $Native<T>> $Total<T> for T {
            fn $total<I: Iterator<Item = T>>(iter: I) -> T {
                iter.fold(T::$empty(), |total, item| total.$op(item))
            }
        }

        #[device(std)]
        impl<'a, T: Accumulate + $Native<&'a T>> $Total<&'a T> for T {
            fn $total<I: Iterator<Item = &'a T>>(iter: I) -> T {
                iter.fold(T::$empty(), |total, item| total.$op(*item))
            }
        }

        #[device(std)]
        impl<T: $Total<U>, U> $Total<Option<U>> for Option<T> {
            fn $total<I: Iterator<Item = Option<U>>>(iter: I) -> Option<T> {
                let total: Result<T, ()> = iter.map(|item| item.ok_or(())).$total();
                total.ok()
            }
        }

        #[device(std)]
        impl<T: $Total<U>, U, E> $Total<Result<U, E>> for Result<T, E> {
            fn $total<I: Iterator<Item = Result<U, E>>>(iter: I) -> Result<T, E> {
                let mut error = None;
                let total = iter.map_while(|item| item.map_err(|e| error = Some(e)).ok()).$total();
                error.map_or(Ok(total), |e| Err(e))
            }
        }
    )*};
}

totals! {
    Sum NativeSum sum empty_sum plus,
    Product NativeProduct product empty_product times,
}

#[device(std)]
impl<T: Number> Accumulate for T {
    // The sum of no floats is -0.0, and an integer has only one zero.
    fn empty_sum() -> T {
        intrinsic::unary("Neg", T::ZERO)
    }
    fn empty_product() -> T {
        T::ONE
    }
    fn plus(self, other: T) -> T {
        self + other
    }
    fn times(self, other: T) -> T {
        self * other
    }
}

macro_rules! wrappers {
    ($($Type:ident $add:ident $mul:ident,)*) => {$(
        #[device(std)]
        impl<T: Int> Accumulate for $Type<T> {
            fn empty_sum() -> Self {
                $Type(T::ZERO)
            }
            fn empty_product() -> Self {
                $Type(T::ONE)
            }
            fn plus(self, other: Self) -> Self {
                $Type(self.0.$add(other.0))
            }
            fn times(self, other: Self) -> Self {
                $Type(self.0.$mul(other.0))
            }
        }
    )*};
}

wrappers! {
    Wrapping wrapping_add wrapping_mul,
    Saturating saturating_add saturating_mul,
}

/// These accumulate in an `f32`, and round once.
macro_rules! halves {
    ($($half:ident: $item:ty $(where $life:lifetime)?,)*) => {$(
        #[device(std)]
        impl<$($life)?> Sum<$item> for $half {
            fn sum<I: Iterator<Item = $item>>(iter: I) -> $half {
                $half::from_f32(iter.map(|x| x.to_f32()).sum())
            }
        }

        #[device(std)]
        impl<$($life)?> Product<$item> for $half {
            fn product<I: Iterator<Item = $item>>(iter: I) -> $half {
                $half::from_f32(iter.map(|x| x.to_f32()).product())
            }
        }
    )*};
}

halves!(f16: f16, f16: &'a f16 where 'a, bf16: bf16, bf16: &'a bf16 where 'a,);

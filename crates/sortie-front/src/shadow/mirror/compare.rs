//! The mirrors of comparisons, and their impls for scalars and references.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use crate::device;

#[device(std)]
pub trait PartialEq<Rhs: ?Sized = Self>: std::cmp::PartialEq<Rhs> {
    #[native]
    const BUILTIN: bool = false;

    fn eq(&self, other: &Rhs) -> bool;

    fn ne(&self, other: &Rhs) -> bool {
        !Self::eq(self, other)
    }
}

#[device(std)]
pub trait PartialOrd<Rhs: ?Sized = Self>: std::cmp::PartialOrd<Rhs> + PartialEq<Rhs> {
    #[native]
    const BUILTIN: bool = false;

    fn partial_cmp(&self, other: &Rhs) -> Option<Ordering>;

    fn lt(&self, other: &Rhs) -> bool {
        matches!(Self::partial_cmp(self, other), Some(Less))
    }

    fn le(&self, other: &Rhs) -> bool {
        matches!(Self::partial_cmp(self, other), Some(Less | Equal))
    }

    fn gt(&self, other: &Rhs) -> bool {
        matches!(Self::partial_cmp(self, other), Some(Greater))
    }

    fn ge(&self, other: &Rhs) -> bool {
        matches!(Self::partial_cmp(self, other), Some(Greater | Equal))
    }
}

#[device(std)]
pub trait Ord: std::cmp::Ord + PartialOrd {
    fn cmp(&self, other: &Self) -> Ordering;

    fn max(self, other: Self) -> Self
    where
        Self: Sized,
    {
        if other < self { self } else { other }
    }

    fn min(self, other: Self) -> Self
    where
        Self: Sized,
    {
        if other < self { other } else { self }
    }

    fn clamp(self, min: Self, max: Self) -> Self
    where
        Self: Sized,
    {
        assert!(min <= max);
        if self < min {
            min
        } else if self > max {
            max
        } else {
            self
        }
    }
}

/// Implements equality and order for two types, through the values that `$sides` gives.
macro_rules! through {
    ($([$($A:ident $B:ident)?] $left:ty, $right:ty, $equal:expr, $ordered:expr,
        |$this:ident, $other:ident| $a:expr, $b:expr, $order:expr;)*) => {$(
        #[device(std)]
        impl<$('a, 'b, $A: std::cmp::PartialEq<$B> + ?Sized, $B: ?Sized)?> PartialEq<$right> for $left {
            #[native]
            const BUILTIN: bool = $equal;
            fn eq(&$this, $other: &$right) -> bool { $a == $b }
            fn ne(&$this, $other: &$right) -> bool { $a != $b }
        }

        #[device(std)]
        impl<$('a, 'b, $A: std::cmp::PartialOrd<$B> + ?Sized, $B: ?Sized)?> PartialOrd<$right> for $left
        where
            Self: Ordered<$right>,
        {
            #[native]
            const BUILTIN: bool = $ordered;
            fn partial_cmp(&$this, $other: &$right) -> Option<Ordering> { $order }
            fn lt(&$this, $other: &$right) -> bool { $a < $b }
            fn le(&$this, $other: &$right) -> bool { $a <= $b }
            fn gt(&$this, $other: &$right) -> bool { $a > $b }
            fn ge(&$this, $other: &$right) -> bool { $a >= $b }
        }
    )*};
}

// A bound through this name gains no mirror.
use std::cmp::PartialOrd as Ordered;

macro_rules! references {
    ($($left:ty, $right:ty;)*) => {$(
        through! {
            [A B] $left, $right, <A as self::PartialEq<B>>::BUILTIN,
            <A as self::PartialOrd<B>>::BUILTIN,
            |self, other| **self, **other, A::partial_cmp(&**self, &**other);
        }
    )*};
}
references!(&'a A, &'b B; &'a A, &'b mut B; &'a mut A, &'b B; &'a mut A, &'b mut B;);

#[device(std)]
impl<T: std::cmp::Ord + ?Sized> Ord for &T {
    fn cmp(&self, other: &Self) -> Ordering {
        T::cmp(*self, *other)
    }
}

#[device(std)]
impl<T: std::cmp::Ord + ?Sized> Ord for &mut T {
    fn cmp(&self, other: &Self) -> Ordering {
        T::cmp(*self, *other)
    }
}

/// The order of two scalars, of which neither is NaN.
#[device(std)]
fn order<T: std::cmp::PartialOrd + Copy>(a: T, b: T) -> Ordering {
    if a < b {
        Less
    } else if a == b {
        Equal
    } else {
        Greater
    }
}

macro_rules! floats {
    ($($ty:ty)*) => {$(
        through! {
            [] $ty, $ty, true, true, |self, other| *self, *other,
            if (*self <= *other) | (*self > *other) { Some(order(*self, *other)) } else { None };
        }
    )*};
}
floats!(f32 f64);

macro_rules! totally_ordered {
    ($($ty:ty)*) => {$(
        through!([] $ty, $ty, true, true, |self, other| *self, *other, Some(order(*self, *other)););

        #[device(std)]
        impl Ord for $ty {
            fn cmp(&self, other: &Self) -> Ordering { order(*self, *other) }
            fn max(self, other: Self) -> Self { intrinsic::select(other < self, self, other) }
            fn min(self, other: Self) -> Self { intrinsic::select(other < self, other, self) }

            fn clamp(self, min: Self, max: Self) -> Self {
                assert!(min <= max, "min > max. min = {min:?}, max = {max:?}");
                self.max(min).min(max)
            }
        }
    )*};
}
totally_ordered!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize char bool);

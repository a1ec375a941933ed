//! Comparisons of std's compound types.

use std::cmp::{Ordering, Reverse};
use std::convert::Infallible;
use std::marker::PhantomData;
use std::num::{FpCategory, Saturating, TryFromIntError, Wrapping};
use std::ops::Bound::{self, Excluded, Included};
use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::{Range, RangeInclusive};

use crate::device;

/// The three comparisons of a type, where they all go by the same parts in the same order.
/// Each pair in brackets is one part of two values.
macro_rules! compared {
    ([$($T:ident)*] $type:ty, |$a:pat_param, $b:pat_param| $([$x:expr, $y:expr])*) => {
        #[device(std)]
        impl<$($T: PartialEq),*> PartialEq for $type {
            fn eq(&self, other: &Self) -> bool {
                let ($a, $b) = (self, other);
                true $(&& $x == $y)*
            }
        }

        #[device(std)]
        impl<$($T: PartialOrd),*> PartialOrd for $type {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                let ($a, $b) = (self, other);
                $(match PartialOrd::partial_cmp(&$x, &$y) {
                    Some(Ordering::Equal) => {}
                    order => return order,
                })*
                Some(Ordering::Equal)
            }
        }

        #[device(std)]
        impl<$($T: Ord),*> Ord for $type {
            fn cmp(&self, other: &Self) -> Ordering {
                let ($a, $b) = (self, other);
                $(match Ord::cmp(&$x, &$y) {
                    Ordering::Equal => {}
                    order => return order,
                })*
                Ordering::Equal
            }
        }
    };
}

macro_rules! tuples {
    ($([$($T:ident $i:tt)*])*) => {$(
        compared!([$($T)*] ($($T,)*), |a, b| $([a.$i, b.$i])*);

        #[device(std)]
        impl<$($T: Default),*> Default for ($($T,)*) {
            fn default() -> Self {
                ($($T::default(),)*)
            }
        }
    )*};
}

tuples! {
    []
    [A 0]
    [A 0 B 1]
    [A 0 B 1 C 2]
    [A 0 B 1 C 2 D 3]
    [A 0 B 1 C 2 D 3 E 4]
    [A 0 B 1 C 2 D 3 E 4 F 5]
    [A 0 B 1 C 2 D 3 E 4 F 5 G 6]
    [A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7]
}

compared!([T] Wrapping<T>, |a, b| [a.0, b.0]);
compared!([T] Saturating<T>, |a, b| [a.0, b.0]);
compared!([T] Reverse<T>, |a, b| [b.0, a.0]);
compared!([] str, |a, b| [*a.as_bytes(), *b.as_bytes()]);
compared!([] Ordering, |a, b| [*a as i8, *b as i8]);

/// The equality of an enum, of whose variants these have a field.
macro_rules! equal_by_variant {
    ([$($T:ident)*] $type:ty: $($Variant:ident)*) => {
        #[device(std)]
        impl<$($T: PartialEq),*> PartialEq for $type {
            fn eq(&self, other: &Self) -> bool {
                match (self, other) {
                    $(($Variant(a), $Variant(b)) => *a == *b,)*
                    _ => intrinsic::variant(self) == intrinsic::variant(other),
                }
            }
        }
    };
}

/// The comparisons of an enum: by the fields of equal variants, else by the order of variants.
macro_rules! compared_by_variant {
    ([$($T:ident)*] $type:ty: $($Variant:ident)*) => {
        equal_by_variant!([$($T)*] $type: $($Variant)*);

        #[device(std)]
        impl<$($T: PartialOrd),*> PartialOrd for $type {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                match (self, other) {
                    $(($Variant(a), $Variant(b)) => PartialOrd::partial_cmp(a, b),)*
                    _ => Some(intrinsic::variant(self).cmp(&intrinsic::variant(other))),
                }
            }
        }

        #[device(std)]
        impl<$($T: Ord),*> Ord for $type {
            fn cmp(&self, other: &Self) -> Ordering {
                match (self, other) {
                    $(($Variant(a), $Variant(b)) => Ord::cmp(a, b),)*
                    _ => intrinsic::variant(self).cmp(&intrinsic::variant(other)),
                }
            }
        }
    };
}

compared_by_variant!([T] Option<T>: Some);
compared_by_variant!([T E] Result<T, E>: Ok Err);
equal_by_variant!([T] Bound<T>: Included Excluded);
equal_by_variant!([B C] ControlFlow<B, C>: Break Continue);
equal_by_variant!([] FpCategory:);

#[device(std)]
impl<T: PartialEq> PartialEq for Range<T> {
    fn eq(&self, other: &Self) -> bool {
        self.start == other.start && self.end == other.end
    }
}

#[device(std)]
impl<T: PartialEq> PartialEq for RangeInclusive<T> {
    fn eq(&self, other: &Self) -> bool {
        *self.start() == *other.start() && *self.end() == *other.end()
    }
}

#[device(std)]
impl<T: PartialEq<U>, U> PartialEq<[U]> for [T] {
    fn eq(&self, other: &[U]) -> bool {
        self.len() == other.len() && self.iter().zip(other).all(|(a, b)| *a == *b)
    }
}

#[device(std)]
impl<T: PartialOrd> PartialOrd for [T] {
    fn partial_cmp(&self, other: &[T]) -> Option<Ordering> {
        self.iter().partial_cmp(other)
    }
}

#[device(std)]
impl<T: Ord> Ord for [T] {
    fn cmp(&self, other: &[T]) -> Ordering {
        self.iter().cmp(other)
    }
}

macro_rules! equal_as_slices {
    ($($left:ty, $right:ty;)*) => {$(
        #[device(std)]
        impl<T: PartialEq<U>, U, const N: usize> PartialEq<$right> for $left {
            fn eq(&self, other: &$right) -> bool {
                let (a, b): (&[T], &[U]) = (self, other);
                *a == *b
            }
        }
    )*};
}

equal_as_slices! {
    [T; N], [U; N];
    [T; N], [U];
    [T; N], &[U];
    [T; N], &mut [U];
    [T], [U; N];
    &[T], [U; N];
    &mut [T], [U; N];
}

#[device(std)]
impl<T: PartialOrd, const N: usize> PartialOrd for [T; N] {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.iter().partial_cmp(other)
    }
}

#[device(std)]
impl<T: Ord, const N: usize> Ord for [T; N] {
    fn cmp(&self, other: &Self) -> Ordering {
        self.iter().cmp(other)
    }
}

/// Types whose values are all equal.
macro_rules! all_equal {
    ($($type:ty),*) => {$(
        #[device(std)]
        impl PartialEq for $type {
            fn eq(&self, _: &Self) -> bool {
                true
            }
        }
    )*};
}

all_equal!(Infallible, TryFromIntError);

#[device(std)]
impl<T: ?Sized> PartialEq for PhantomData<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[device(std)]
impl<T: ?Sized> PartialOrd for PhantomData<T> {
    fn partial_cmp(&self, _: &Self) -> Option<Ordering> {
        Some(Ordering::Equal)
    }
}

#[device(std)]
impl<T: ?Sized> Ord for PhantomData<T> {
    fn cmp(&self, _: &Self) -> Ordering {
        Ordering::Equal
    }
}

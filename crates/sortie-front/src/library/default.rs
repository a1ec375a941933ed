//! `Default`.

use std::cmp::Reverse;
use std::default::Default as NativeDefault;
use std::marker::PhantomData;
use std::num::{Saturating, Wrapping};
use std::ops::Range;

use crate::device;

use super::number::Number;

#[device(std)]
impl<T: Number + NativeDefault> Default for T {
    fn default() -> T {
        T::ZERO
    }
}

macro_rules! defaults {
    ($([$($generics:tt)*] $type:ty => $value:expr,)*) => {$(
        #[device(std)]
        impl<$($generics)*> Default for $type {
            fn default() -> Self {
                $value
            }
        }
    )*};
}

defaults! {
    [] bool => false,
    [] char => '\0',
    [] &str => "",
    [T] &[T] => &[],
    [T] &mut [T] => &mut [],
    [T] Option<T> => None,
    [T: ?Sized] PhantomData<T> => PhantomData,
    [T: Default] Wrapping<T> => Wrapping(T::default()),
    [T: Default] Saturating<T> => Saturating(T::default()),
    [T: Default] Reverse<T> => Reverse(T::default()),
    [T: Default] Range<T> => T::default()..T::default(),
}

#[device(std)]
impl<T: Default, const N: usize> Default for [T; N]
where
    [T; N]: NativeDefault,
{
    fn default() -> Self {
        std::array::from_fn(|_| T::default())
    }
}

//! `Default`.

use std::default::Default as NativeDefault;
use std::marker::PhantomData;
use std::num::Wrapping;

use crate::device;

use super::number::Number;

#[device(std)]
impl<T: Number + NativeDefault> Default for T {
    fn default() -> T {
        T::ZERO
    }
}

#[device(std)]
impl Default for bool {
    fn default() -> bool {
        false
    }
}

#[device(std)]
impl Default for char {
    fn default() -> char {
        '\0'
    }
}

#[device(std)]
impl<T> Default for Option<T> {
    fn default() -> Self {
        None
    }
}

#[device(std)]
impl<T: Default> Default for Wrapping<T> {
    fn default() -> Self {
        Wrapping(T::default())
    }
}

#[device(std)]
impl<T: ?Sized> Default for PhantomData<T> {
    fn default() -> Self {
        PhantomData
    }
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

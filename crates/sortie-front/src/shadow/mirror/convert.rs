//! The mirrors of the traits that make one value from another, and their blanket impls.

use crate::device;

// Bounds through this name gain no mirror.
use std::convert as native;

/// Closures can have no impls of their own, so this has one for all, and `Copy` needs no mirror.
#[device(std)]
pub trait Clone: std::clone::Clone {
    fn clone(&self) -> Self {
        intrinsic::clone(self)
    }

    fn clone_from(&mut self, source: &Self) {
        *self = intrinsic::clone(source);
    }
}

impl<T: std::clone::Clone> Clone for T {}

#[device(std)]
pub trait Default: std::default::Default {
    fn default() -> Self;
}

#[device(std)]
pub trait From<T>: native::From<T> {
    fn from(value: T) -> Self;
}

#[device(std)]
impl<T> From<T> for T {
    fn from(value: T) -> T {
        value
    }
}

#[device(std)]
pub trait Into<T>: native::Into<T> {
    fn into(self) -> T;
}

#[device(std)]
impl<T, U: std::convert::From<T>> Into<U> for T {
    fn into(self) -> U {
        U::from(self)
    }
}

#[device(std)]
pub trait TryFrom<T>: native::TryFrom<T> {
    fn try_from(value: T) -> Result<Self, Self::Error>;
}

#[device(std)]
pub trait TryInto<T>: native::TryInto<T> {
    fn try_into(self) -> Result<T, Self::Error>;
}

#[device(std)]
impl<T, U: std::convert::TryFrom<T>> TryInto<U> for T {
    fn try_into(self) -> Result<U, U::Error> {
        U::try_from(self)
    }
}

#[device(std)]
pub trait AsRef<T: ?Sized>: native::AsRef<T> {
    fn as_ref(&self) -> &T;
}

#[device(std)]
pub trait AsMut<T: ?Sized>: native::AsMut<T> {
    fn as_mut(&mut self) -> &mut T;
}

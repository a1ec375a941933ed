//! The mirrors that a `for` loop calls.

use crate::device;

#[device(std)]
pub trait Iterator: std::iter::Iterator {
    fn next(&mut self) -> Option<Self::Item>;
}

#[device(std)]
pub trait IntoIterator: std::iter::IntoIterator<IntoIter: self::Iterator> + Sized {
    fn into_iter(self) -> Self::IntoIter;
}

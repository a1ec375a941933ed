//! What arrays have beyond the methods of slices.

use std::array::IntoIter;
use std::ops::Range;
use std::slice::{Iter, IterMut};

use crate::device;

#[device(std)]
impl<T, const N: usize> [T; N] {
    fn map<F: FnMut(T) -> U, U>(self, mut f: F) -> [U; N] {
        std::array::from_fn(|i| f(intrinsic::read(intrinsic::element(&self, i))))
    }
    fn as_slice(&self) -> &[T] {
        self
    }
    fn as_mut_slice(&mut self) -> &mut [T] {
        self
    }
    fn each_ref(&self) -> [&T; N] {
        std::array::from_fn(|i| intrinsic::element(self, i))
    }
    fn each_mut(&mut self) -> [&mut T; N] {
        intrinsic::same(self.each_ref())
    }
}

#[device(std)]
impl<T, const N: usize> IntoIterator for [T; N] {
    fn into_iter(self) -> IntoIter<T, N> {
        intrinsic::same((0..N, self))
    }
}

#[device(std)]
impl<'a, T, const N: usize> IntoIterator for &'a [T; N] {
    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

#[device(std)]
impl<'a, T, const N: usize> IntoIterator for &'a mut [T; N] {
    fn into_iter(self) -> IterMut<'a, T> {
        self.iter_mut()
    }
}

#[device(std)]
impl<T, const N: usize> IntoIter<T, N> {
    fn as_slice(&self) -> &[T] {
        let (range, array): &(Range<usize>, [T; N]) = intrinsic::same(self);
        intrinsic::part(array, range.start, range.len())
    }
}

#[device(std)]
impl<T, const N: usize> Iterator for IntoIter<T, N> {
    #[native]
    const COUNTED: bool = true;

    fn counted_item(&mut self, position: usize) -> T {
        let (_, array): &(Range<usize>, [T; N]) = intrinsic::same(self);
        intrinsic::read(intrinsic::element(array, position))
    }
}

#[device(std)]
impl<T, const N: usize> DoubleEndedIterator for IntoIter<T, N> {}

#[device(std)]
impl<T, const N: usize> ExactSizeIterator for IntoIter<T, N> {}

//! `get` and its kin.

use std::slice::SliceIndex;

use super::index::Selection;
use crate::device;

#[device(std)]
impl<T> [T] {
    fn get<I: Selection + SliceIndex<[T]>>(&self, index: I) -> Option<&I::Output> {
        index.find_in(self)
    }
    fn get_mut<I: Selection + SliceIndex<[T]>>(&mut self, index: I) -> Option<&mut I::Output> {
        index.find_in(self)
    }
    unsafe fn get_unchecked<I: Selection + SliceIndex<[T]>>(&self, index: I) -> &I::Output {
        index.take_from(self)
    }
    unsafe fn get_unchecked_mut<I: Selection + SliceIndex<[T]>>(
        &mut self,
        index: I,
    ) -> &mut I::Output {
        index.take_from(self)
    }
}

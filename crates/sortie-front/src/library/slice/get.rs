//! `get` and its kin.

use std::slice::{GetDisjointMutError, SliceIndex};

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
    fn get_disjoint_mut<const N: usize>(
        &mut self,
        indices: [usize; N],
    ) -> Result<[&mut T; N], GetDisjointMutError> {
        for (count, index) in indices.iter().enumerate() {
            if *index >= intrinsic::len(self) {
                return Err(GetDisjointMutError::IndexOutOfBounds);
            }
            if indices[..count].contains(index) {
                return Err(GetDisjointMutError::OverlappingIndices);
            }
        }
        Ok(unsafe { self.get_disjoint_unchecked_mut(indices) })
    }
    unsafe fn get_disjoint_unchecked_mut<const N: usize>(
        &mut self,
        indices: [usize; N],
    ) -> [&mut T; N] {
        indices.map(|index| intrinsic::element(self, index))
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

//! The mirrors of indexing, and the impls that the language itself provides.

use crate::shadow::Indexed;
use crate::{Fact, device};

#[device(std)]
pub trait Index<I>: std::ops::Index<I> + Indexed<I> {
    /// Gives the fact of `a[i]`, where that does not call this impl.
    #[native]
    const SAME_AS: Option<fn() -> Fact> = None;

    fn index(&self, index: I) -> &Self::Output;
}

#[device(std)]
pub trait IndexMut<I>: std::ops::IndexMut<I> + Index<I> {
    fn index_mut(&mut self, index: I) -> &mut Self::Output;
}

#[device(std)]
impl<T> Index<usize> for [T] {
    #[native]
    const SAME_AS: Option<fn() -> Fact> = Some(|| Fact::Builtin);

    fn index(&self, index: usize) -> &T {
        &self[index]
    }
}

#[device(std)]
impl<T> IndexMut<usize> for [T] {
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self[index]
    }
}

#[device(std)]
impl<T, I, const N: usize> Index<I> for [T; N]
where
    [T]: std::ops::Index<I>,
{
    // On a device, a reference to an array is a slice already.
    #[native]
    const SAME_AS: Option<fn() -> Fact> = Some(<[T] as Indexed<I>>::fact);

    fn index(&self, index: I) -> &Self::Output {
        <[T]>::index(self, index)
    }
}

#[device(std)]
impl<T, I, const N: usize> IndexMut<I> for [T; N]
where
    [T]: std::ops::IndexMut<I>,
{
    fn index_mut(&mut self, index: I) -> &mut Self::Output {
        <[T]>::index_mut(self, index)
    }
}

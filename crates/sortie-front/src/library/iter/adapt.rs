//! The methods of `Iterator` that make adaptors, each of which is a tuple of its parts.

use std::iter::{
    Chain, Cloned, Copied, Cycle, Enumerate, Filter, FilterMap, FlatMap, Flatten, Fuse, Inspect,
    Map, MapWhile, Peekable, Rev, Scan, Skip, SkipWhile, StepBy, Take, TakeWhile, Zip,
};

use crate::device;

use super::counted::left;

#[device(std)]
impl<I: Iterator> I {
    fn by_ref(&mut self) -> &mut I {
        self
    }
    fn map<B, F: FnMut(I::Item) -> B>(self, f: F) -> Map<I, F> {
        intrinsic::same((self, f))
    }
    fn inspect<F: FnMut(&I::Item)>(self, f: F) -> Inspect<I, F> {
        intrinsic::same((self, f))
    }
    fn filter<P: FnMut(&I::Item) -> bool>(self, predicate: P) -> Filter<I, P> {
        intrinsic::same((self, predicate))
    }
    fn filter_map<B, F: FnMut(I::Item) -> Option<B>>(self, f: F) -> FilterMap<I, F> {
        intrinsic::same((self, f))
    }
    fn map_while<B, P: FnMut(I::Item) -> Option<B>>(self, predicate: P) -> MapWhile<I, P> {
        intrinsic::same((self, predicate))
    }
    fn take_while<P: FnMut(&I::Item) -> bool>(self, predicate: P) -> TakeWhile<I, P> {
        intrinsic::same((self, predicate, false))
    }
    fn skip_while<P: FnMut(&I::Item) -> bool>(self, predicate: P) -> SkipWhile<I, P> {
        intrinsic::same((self, predicate, false))
    }
    fn scan<S, B, F: FnMut(&mut S, I::Item) -> Option<B>>(self, state: S, f: F) -> Scan<I, S, F> {
        intrinsic::same((self, state, f))
    }
    fn peekable(self) -> Peekable<I> {
        intrinsic::same((self, None::<Option<I::Item>>))
    }
    fn fuse(self) -> Fuse<I> {
        intrinsic::same((self, false))
    }
    fn cycle(self) -> Cycle<I>
    where
        I: Clone,
    {
        intrinsic::same((self.clone(), self))
    }
    fn rev(self) -> Rev<I>
    where
        I: DoubleEndedIterator,
    {
        intrinsic::same((self,))
    }
    fn enumerate(self) -> Enumerate<I> {
        intrinsic::same((0..left(&self), self))
    }
    fn copied<'a, T: Copy + 'a>(self) -> Copied<I>
    where
        I: Iterator<Item = &'a T>,
    {
        intrinsic::same((0..left(&self), self))
    }
    fn cloned<'a, T: Clone + 'a>(self) -> Cloned<I>
    where
        I: Iterator<Item = &'a T>,
    {
        intrinsic::same((0..left(&self), self))
    }
    fn take(self, n: usize) -> Take<I> {
        intrinsic::same((
            0..if const { I::COUNTED } {
                n.min(left(&self))
            } else {
                n
            },
            self,
        ))
    }
    fn skip(self, n: usize) -> Skip<I> {
        intrinsic::same((n.min(left(&self))..left(&self), self, n))
    }

    fn step_by(self, step: usize) -> StepBy<I> {
        assert!(step != 0);
        intrinsic::same((self, step, 0_usize))
    }

    fn zip<U: IntoIterator>(self, other: U) -> Zip<I, U::IntoIter> {
        let other = other.into_iter();
        intrinsic::same((0..left(&self).min(left(&other)), self, other))
    }

    fn chain<U: IntoIterator<Item = I::Item>>(self, other: U) -> Chain<I, U::IntoIter> {
        intrinsic::same((self.fuse(), other.into_iter(), false))
    }

    fn flatten(self) -> Flatten<I>
    where
        I::Item: IntoIterator,
    {
        intrinsic::same((self.fuse(), None::<()>, None::<()>))
    }
    fn flat_map<U: IntoIterator, F: FnMut(I::Item) -> U>(self, f: F) -> FlatMap<I, U, F> {
        intrinsic::same(self.map(f).flatten())
    }
}

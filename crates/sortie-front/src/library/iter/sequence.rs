//! The adaptors that join iterators, or remember where one is.

use std::iter::{Chain, Cycle, FlatMap, Flatten, Fuse, Map, Peekable};

use crate::device;

/// Advances an iterator unless it has ended before.
#[device(std)]
fn fused<T>(ended: &mut bool, advance: impl FnOnce() -> Option<T>) -> Option<T> {
    if !*ended && let Some(item) = advance() {
        return Some(item);
    }
    *ended = true;
    None
}

#[device(std)]
impl<I: Iterator> Iterator for Fuse<I> {
    fn next(&mut self) -> Option<I::Item> {
        let (iter, ended): &mut (I, bool) = intrinsic::same(self);
        fused(ended, || iter.next())
    }
}

#[device(std)]
impl<I: DoubleEndedIterator> DoubleEndedIterator for Fuse<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        let (iter, ended): &mut (I, bool) = intrinsic::same(self);
        fused(ended, || iter.next_back())
    }
}

#[device(std)]
impl<I: ExactSizeIterator> ExactSizeIterator for Fuse<I> {
    fn len(&self) -> usize {
        let (iter, ended): &(I, bool) = intrinsic::same(self);
        if *ended { 0 } else { iter.len() }
    }
}

#[device(std)]
impl<A: Iterator, B: Iterator<Item = A::Item>> Iterator for Chain<A, B> {
    fn next(&mut self) -> Option<A::Item> {
        let (a, b, _): &mut (Fuse<A>, B, bool) = intrinsic::same(self);
        a.next().or_else(|| b.next())
    }
}

#[device(std)]
impl<A: DoubleEndedIterator, B: DoubleEndedIterator<Item = A::Item>> DoubleEndedIterator
    for Chain<A, B>
{
    fn next_back(&mut self) -> Option<A::Item> {
        let (a, b, ended): &mut (Fuse<A>, B, bool) = intrinsic::same(self);
        fused(ended, || b.next_back()).or_else(|| a.next_back())
    }
}

#[device(std)]
impl<I: Iterator + Clone> Iterator for Cycle<I> {
    fn next(&mut self) -> Option<I::Item> {
        let (original, iter): &mut (I, I) = intrinsic::same(self);
        iter.next().or_else(|| {
            *iter = I::clone(original);
            iter.next()
        })
    }
}

/// The outer iterator, and the inner ones that have been opened at its front and back.
type Nested<I, U> = (Fuse<I>, Option<U>, Option<U>);

/// The next item from one end of nested iterators.
#[device(std)]
fn flat<U, T>(
    near: &mut Option<U>,
    far: &mut Option<U>,
    mut open: impl FnMut() -> Option<U>,
    advance: impl Fn(&mut U) -> Option<T>,
) -> Option<T> {
    loop {
        if let Some(inner) = near
            && let Some(item) = advance(inner)
        {
            return Some(item);
        }
        *near = open();
        if near.is_none() {
            return advance(far.as_mut()?);
        }
    }
}

#[device(std)]
impl<I: Iterator<Item = U>, U: IntoIterator> Iterator for Flatten<I> {
    fn next(&mut self) -> Option<U::Item> {
        let (outer, front, back): &mut Nested<I, U::IntoIter> = intrinsic::same(self);
        flat(
            front,
            back,
            || Some(outer.next()?.into_iter()),
            |inner| inner.next(),
        )
    }
}

#[device(std)]
impl<I: DoubleEndedIterator<Item = U>, U: IntoIterator> DoubleEndedIterator for Flatten<I>
where
    U::IntoIter: DoubleEndedIterator,
{
    fn next_back(&mut self) -> Option<U::Item> {
        let (outer, front, back): &mut Nested<I, U::IntoIter> = intrinsic::same(self);
        flat(
            back,
            front,
            || Some(outer.next_back()?.into_iter()),
            |inner| inner.next_back(),
        )
    }
}

#[device(std)]
impl<I: Iterator, U: IntoIterator, F: FnMut(I::Item) -> U> Iterator for FlatMap<I, U, F> {
    fn next(&mut self) -> Option<U::Item> {
        let flat: &mut Flatten<Map<I, F>> = intrinsic::same(self);
        flat.next()
    }
}

#[device(std)]
impl<I: DoubleEndedIterator, U: IntoIterator, F: FnMut(I::Item) -> U> DoubleEndedIterator
    for FlatMap<I, U, F>
where
    U::IntoIter: DoubleEndedIterator,
{
    fn next_back(&mut self) -> Option<U::Item> {
        let flat: &mut Flatten<Map<I, F>> = intrinsic::same(self);
        flat.next_back()
    }
}

/// An iterator, and what it gave when it was last peeked at.
type Peeked<I, T> = (I, Option<Option<T>>);

#[device(std)]
impl<I: Iterator> Iterator for Peekable<I> {
    fn next(&mut self) -> Option<I::Item> {
        let (iter, peeked): &mut Peeked<I, I::Item> = intrinsic::same(self);
        peeked.take().unwrap_or_else(|| iter.next())
    }
}

#[device(std)]
impl<I: DoubleEndedIterator> DoubleEndedIterator for Peekable<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        let (iter, peeked): &mut Peeked<I, I::Item> = intrinsic::same(self);
        match peeked {
            Some(None) => None,
            Some(first) => iter.next_back().or_else(|| first.take()),
            None => iter.next_back(),
        }
    }
}

#[device(std)]
impl<I: ExactSizeIterator> ExactSizeIterator for Peekable<I> {
    fn len(&self) -> usize {
        let (iter, peeked): &Peeked<I, I::Item> = intrinsic::same(self);
        match peeked {
            Some(None) => 0,
            _ => iter.len().wrapping_add(peeked.is_some() as usize),
        }
    }
}

#[device(std)]
impl<I: Iterator> Peekable<I> {
    fn peek(&mut self) -> Option<&I::Item> {
        Some(self.peek_mut()?)
    }

    fn peek_mut(&mut self) -> Option<&mut I::Item> {
        let (iter, peeked): &mut Peeked<I, I::Item> = intrinsic::same(self);
        peeked.get_or_insert_with(|| iter.next()).as_mut()
    }

    fn next_if(&mut self, f: impl FnOnce(&I::Item) -> bool) -> Option<I::Item> {
        if f(self.peek()?) { self.next() } else { None }
    }

    fn next_if_map<R>(&mut self, f: impl FnOnce(I::Item) -> Result<R, I::Item>) -> Option<R> {
        self.peek()?;
        let taken = f(self.next()?);
        let (_, peeked): &mut Peeked<I, I::Item> = intrinsic::same(self);
        taken.map_err(|item| *peeked = Some(Some(item))).ok()
    }

    fn next_if_map_mut<R>(&mut self, f: impl FnOnce(&mut I::Item) -> Option<R>) -> Option<R> {
        self.next_if_map(|mut item| f(&mut item).ok_or(item))
    }

    fn next_if_eq<T: ?Sized>(&mut self, expected: &T) -> Option<I::Item>
    where
        I::Item: PartialEq<T>,
    {
        self.next_if(|item| *item == *expected)
    }
}

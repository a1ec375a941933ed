//! The methods of `Iterator` that run it.

use std::cmp::Ordering;
use std::iter::{Product, Sum};

use crate::device;

use super::attempt::Try;
use super::counted::left;

#[device(std)]
impl<I: Iterator> I {
    fn fold<B, F: FnMut(B, I::Item) -> B>(mut self, mut total: B, mut f: F) -> B {
        while let Some(item) = self.next() {
            total = f(total, item);
        }
        total
    }

    fn try_fold<B, F: FnMut(B, I::Item) -> R, R: Try<Output = B>>(
        &mut self,
        mut total: B,
        mut f: F,
    ) -> R {
        while let Some(item) = self.next() {
            total = f(total, item)?;
        }
        R::from_output(total)
    }

    fn for_each<F: FnMut(I::Item)>(self, mut f: F) {
        self.fold((), |(), item| f(item))
    }
    fn try_for_each<F: FnMut(I::Item) -> R, R: Try<Output = ()>>(&mut self, mut f: F) -> R {
        self.try_fold((), |(), item| f(item))
    }
    fn reduce<F: FnMut(I::Item, I::Item) -> I::Item>(mut self, f: F) -> Option<I::Item> {
        let first = self.next()?;
        Some(self.fold(first, f))
    }
    fn sum<S: Sum<I::Item>>(self) -> S {
        S::sum(self)
    }
    fn product<P: Product<I::Item>>(self) -> P {
        P::product(self)
    }
    fn count(self) -> usize {
        if const { I::COUNTED } {
            left(&self)
        } else {
            self.fold(0_usize, |n, _| n.wrapping_add(1))
        }
    }
    fn last(mut self) -> Option<I::Item> {
        if const { I::COUNTED } {
            self.nth(left(&self).checked_sub(1)?)
        } else {
            self.fold(None, |_, item| Some(item))
        }
    }

    fn find_map<B, F: FnMut(I::Item) -> Option<B>>(&mut self, mut f: F) -> Option<B> {
        loop {
            if let Some(found) = f(self.next()?) {
                return Some(found);
            }
        }
    }

    fn find<P: FnMut(&I::Item) -> bool>(&mut self, mut predicate: P) -> Option<I::Item> {
        loop {
            let item = self.next()?;
            if predicate(&item) {
                return Some(item);
            }
        }
    }

    fn any<F: FnMut(I::Item) -> bool>(&mut self, mut f: F) -> bool {
        while let Some(item) = self.next() {
            if f(item) {
                return true;
            }
        }
        false
    }

    fn all<F: FnMut(I::Item) -> bool>(&mut self, mut f: F) -> bool {
        !self.any(|item| !f(item))
    }

    fn position<P: FnMut(I::Item) -> bool>(&mut self, mut predicate: P) -> Option<usize> {
        let mut position = 0_usize;
        while !predicate(self.next()?) {
            position = position.wrapping_add(1);
        }
        Some(position)
    }

    fn rposition<P: FnMut(I::Item) -> bool>(&mut self, mut predicate: P) -> Option<usize>
    where
        I: DoubleEndedIterator + ExactSizeIterator,
    {
        while !predicate(self.next_back()?) {}
        Some(I::len(self))
    }

    fn min(self) -> Option<I::Item>
    where
        I::Item: Ord,
    {
        self.reduce(|a, b| if b < a { b } else { a })
    }
    fn max(self) -> Option<I::Item>
    where
        I::Item: Ord,
    {
        self.reduce(|a, b| if b < a { a } else { b })
    }
    fn min_by<F: FnMut(&I::Item, &I::Item) -> Ordering>(self, mut compare: F) -> Option<I::Item> {
        self.reduce(|a, b| if compare(&a, &b).is_gt() { b } else { a })
    }
    fn max_by<F: FnMut(&I::Item, &I::Item) -> Ordering>(self, mut compare: F) -> Option<I::Item> {
        self.reduce(|a, b| if compare(&a, &b).is_gt() { a } else { b })
    }
    fn min_by_key<B: Ord, F: FnMut(&I::Item) -> B>(self, mut f: F) -> Option<I::Item> {
        Some(
            self.map(|item| (f(&item), item))
                .min_by(|a, b| B::cmp(&a.0, &b.0))?
                .1,
        )
    }
    fn max_by_key<B: Ord, F: FnMut(&I::Item) -> B>(self, mut f: F) -> Option<I::Item> {
        Some(
            self.map(|item| (f(&item), item))
                .max_by(|a, b| B::cmp(&a.0, &b.0))?
                .1,
        )
    }

    fn is_sorted(self) -> bool
    where
        I::Item: PartialOrd,
    {
        self.is_sorted_by(|a, b| *a <= *b)
    }
    fn is_sorted_by_key<F: FnMut(I::Item) -> K, K: PartialOrd>(self, f: F) -> bool {
        self.map(f).is_sorted()
    }
    fn is_sorted_by<F: FnMut(&I::Item, &I::Item) -> bool>(mut self, mut in_order: F) -> bool {
        let Some(mut last) = self.next() else {
            return true;
        };
        self.all(|item| {
            let sorted = in_order(&last, &item);
            last = item;
            sorted
        })
    }

    fn eq<U: IntoIterator>(self, other: U) -> bool
    where
        I::Item: PartialEq<U::Item>,
    {
        let order = lexically(self, other.into_iter(), |a, b| {
            (a == b).then_some(Ordering::Equal)
        });
        matches!(order, Some(Ordering::Equal))
    }
    fn ne<U: IntoIterator>(self, other: U) -> bool
    where
        I::Item: PartialEq<U::Item>,
    {
        !self.eq(other)
    }
    fn cmp<U: IntoIterator<Item = I::Item>>(self, other: U) -> Ordering
    where
        I::Item: Ord,
    {
        lexically(self, other.into_iter(), |a, b| Some(a.cmp(&b))).unwrap_or(Ordering::Equal)
    }
    fn partial_cmp<U: IntoIterator>(self, other: U) -> Option<Ordering>
    where
        I::Item: PartialOrd<U::Item>,
    {
        lexically(self, other.into_iter(), |a, b| a.partial_cmp(&b))
    }
    fn lt<U: IntoIterator>(self, other: U) -> bool
    where
        I::Item: PartialOrd<U::Item>,
    {
        matches!(self.partial_cmp(other), Some(Ordering::Less))
    }
    fn le<U: IntoIterator>(self, other: U) -> bool
    where
        I::Item: PartialOrd<U::Item>,
    {
        matches!(
            self.partial_cmp(other),
            Some(Ordering::Less | Ordering::Equal)
        )
    }
    fn gt<U: IntoIterator>(self, other: U) -> bool
    where
        I::Item: PartialOrd<U::Item>,
    {
        matches!(self.partial_cmp(other), Some(Ordering::Greater))
    }
    fn ge<U: IntoIterator>(self, other: U) -> bool
    where
        I::Item: PartialOrd<U::Item>,
    {
        matches!(
            self.partial_cmp(other),
            Some(Ordering::Greater | Ordering::Equal)
        )
    }
}

#[device(std)]
impl<I: DoubleEndedIterator> I {
    fn rfold<B, F: FnMut(B, I::Item) -> B>(self, total: B, f: F) -> B {
        self.rev().fold(total, f)
    }
    fn try_rfold<B, F: FnMut(B, I::Item) -> R, R: Try<Output = B>>(&mut self, total: B, f: F) -> R {
        self.rev().try_fold(total, f)
    }
    fn rfind<P: FnMut(&I::Item) -> bool>(&mut self, predicate: P) -> Option<I::Item> {
        self.rev().find(predicate)
    }
}

/// The order of the first items that differ, or else of the lengths.
#[device(std)]
fn lexically<A: Iterator, B: Iterator>(
    mut a: A,
    mut b: B,
    compare: impl Fn(A::Item, B::Item) -> Option<Ordering>,
) -> Option<Ordering> {
    loop {
        let order = match (a.next(), b.next()) {
            (Some(a), Some(b)) => compare(a, b)?,
            (a, b) => return Some(a.is_some().cmp(&b.is_some())),
        };
        if order.is_ne() {
            return Some(order);
        }
    }
}

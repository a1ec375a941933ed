//! The adaptors that call a closure on each item.

use std::iter::{Filter, FilterMap, Inspect, Map, MapWhile, Scan, SkipWhile, TakeWhile};

use crate::device;

#[device(std)]
impl<B, I: Iterator, F: FnMut(I::Item) -> B> Iterator for Map<I, F> {
    fn next(&mut self) -> Option<B> {
        let (iter, f): &mut (I, F) = intrinsic::same(self);
        Some(f(iter.next()?))
    }
}

#[device(std)]
impl<B, I: DoubleEndedIterator, F: FnMut(I::Item) -> B> DoubleEndedIterator for Map<I, F> {
    fn next_back(&mut self) -> Option<B> {
        let (iter, f): &mut (I, F) = intrinsic::same(self);
        Some(f(iter.next_back()?))
    }
}

#[device(std)]
impl<B, I: ExactSizeIterator, F: FnMut(I::Item) -> B> ExactSizeIterator for Map<I, F> {
    fn len(&self) -> usize {
        let (iter, _): &(I, F) = intrinsic::same(self);
        iter.len()
    }
}

#[device(std)]
impl<I: Iterator, F: FnMut(&I::Item)> Iterator for Inspect<I, F> {
    fn next(&mut self) -> Option<I::Item> {
        let (iter, f): &mut (I, F) = intrinsic::same(self);
        iter.next().inspect(f)
    }
}

#[device(std)]
impl<I: DoubleEndedIterator, F: FnMut(&I::Item)> DoubleEndedIterator for Inspect<I, F> {
    fn next_back(&mut self) -> Option<I::Item> {
        let (iter, f): &mut (I, F) = intrinsic::same(self);
        iter.next_back().inspect(f)
    }
}

#[device(std)]
impl<I: ExactSizeIterator, F: FnMut(&I::Item)> ExactSizeIterator for Inspect<I, F> {
    fn len(&self) -> usize {
        let (iter, _): &(I, F) = intrinsic::same(self);
        iter.len()
    }
}

#[device(std)]
impl<I: Iterator, P: FnMut(&I::Item) -> bool> Iterator for Filter<I, P> {
    fn next(&mut self) -> Option<I::Item> {
        let (iter, predicate): &mut (I, P) = intrinsic::same(self);
        iter.find(predicate)
    }
}

#[device(std)]
impl<I: DoubleEndedIterator, P: FnMut(&I::Item) -> bool> DoubleEndedIterator for Filter<I, P> {
    fn next_back(&mut self) -> Option<I::Item> {
        let (iter, predicate): &mut (I, P) = intrinsic::same(self);
        iter.rfind(predicate)
    }
}

#[device(std)]
impl<B, I: Iterator, F: FnMut(I::Item) -> Option<B>> Iterator for FilterMap<I, F> {
    fn next(&mut self) -> Option<B> {
        let (iter, f): &mut (I, F) = intrinsic::same(self);
        iter.find_map(f)
    }
}

#[device(std)]
impl<B, I: DoubleEndedIterator, F: FnMut(I::Item) -> Option<B>> DoubleEndedIterator
    for FilterMap<I, F>
{
    fn next_back(&mut self) -> Option<B> {
        let (iter, f): &mut (I, F) = intrinsic::same(self);
        iter.rev().find_map(f)
    }
}

#[device(std)]
impl<B, I: Iterator, P: FnMut(I::Item) -> Option<B>> Iterator for MapWhile<I, P> {
    fn next(&mut self) -> Option<B> {
        let (iter, predicate): &mut (I, P) = intrinsic::same(self);
        predicate(iter.next()?)
    }
}

#[device(std)]
impl<I: Iterator, P: FnMut(&I::Item) -> bool> Iterator for TakeWhile<I, P> {
    fn next(&mut self) -> Option<I::Item> {
        let (iter, predicate, ended): &mut (I, P, bool) = intrinsic::same(self);
        if *ended {
            return None;
        }
        let item = iter.next()?;
        if predicate(&item) {
            return Some(item);
        }
        *ended = true;
        None
    }
}

#[device(std)]
impl<I: Iterator, P: FnMut(&I::Item) -> bool> Iterator for SkipWhile<I, P> {
    fn next(&mut self) -> Option<I::Item> {
        let (iter, predicate, started): &mut (I, P, bool) = intrinsic::same(self);
        iter.find(|item| {
            *started = *started || !predicate(item);
            *started
        })
    }
}

#[device(std)]
impl<B, I: Iterator, S, F: FnMut(&mut S, I::Item) -> Option<B>> Iterator for Scan<I, S, F> {
    fn next(&mut self) -> Option<B> {
        let (iter, state, f): &mut (I, S, F) = intrinsic::same(self);
        f(state, iter.next()?)
    }
}

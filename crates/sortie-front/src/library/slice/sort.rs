//! Sorting a slice in place, with neither memory nor recursion.

use std::cmp::Ordering;

use crate::device;

use super::change::{at, exchange};

/// The longest slice that an unstable sort leaves to insertion. Std's does the same, so equal
/// elements of a short slice end in the same order.
const SHORT: usize = 20;

#[device(std)]
impl<T> [T] {
    fn sort(&mut self)
    where
        T: Ord,
    {
        insertion_sort(self, |a, b| *a < *b);
    }
    fn sort_by<F: FnMut(&T, &T) -> Ordering>(&mut self, mut compare: F) {
        insertion_sort(self, |a, b| compare(a, b).is_lt());
    }
    fn sort_by_key<K: Ord, F: FnMut(&T) -> K>(&mut self, mut f: F) {
        insertion_sort(self, |a, b| f(a) < f(b));
    }
    fn sort_unstable(&mut self)
    where
        T: Ord,
    {
        unstable_sort(self, |a, b| *a < *b);
    }
    fn sort_unstable_by<F: FnMut(&T, &T) -> Ordering>(&mut self, mut compare: F) {
        unstable_sort(self, |a, b| compare(a, b).is_lt());
    }
    fn sort_unstable_by_key<K: Ord, F: FnMut(&T) -> K>(&mut self, mut f: F) {
        unstable_sort(self, |a, b| f(a) < f(b));
    }
    fn select_nth_unstable(&mut self, index: usize) -> (&mut [T], &mut T, &mut [T])
    where
        T: Ord,
    {
        select(self, index, |a, b| *a < *b)
    }
    fn select_nth_unstable_by<F: FnMut(&T, &T) -> Ordering>(
        &mut self,
        index: usize,
        mut compare: F,
    ) -> (&mut [T], &mut T, &mut [T]) {
        select(self, index, |a, b| compare(a, b).is_lt())
    }
    fn select_nth_unstable_by_key<K: Ord, F: FnMut(&T) -> K>(
        &mut self,
        index: usize,
        mut f: F,
    ) -> (&mut [T], &mut T, &mut [T]) {
        select(self, index, |a, b| f(a) < f(b))
    }
}

#[device(std)]
fn select<T>(
    slice: &mut [T],
    index: usize,
    less: impl FnMut(&T, &T) -> bool,
) -> (&mut [T], &mut T, &mut [T]) {
    let len = intrinsic::len(slice);
    assert!(
        index < len,
        "partition_at_index index {index} greater than length of slice {len}"
    );
    unstable_sort(slice, less);
    let above = index.wrapping_add(1);
    (
        intrinsic::part(slice, 0, index),
        at(slice, index),
        intrinsic::part(slice, above, len.wrapping_sub(above)),
    )
}

#[device(std)]
fn unstable_sort<T>(slice: &mut [T], less: impl FnMut(&T, &T) -> bool) {
    if intrinsic::len(slice) <= SHORT {
        insertion_sort(slice, less)
    } else {
        heap_sort(slice, less)
    }
}

#[device(std)]
fn insertion_sort<T>(slice: &mut [T], mut less: impl FnMut(&T, &T) -> bool) {
    for i in 1..intrinsic::len(slice) {
        let item: T = intrinsic::read(intrinsic::element(slice, i));
        let mut hole = i;
        while hole > 0 {
            let before: T = intrinsic::read(intrinsic::element(slice, hole.wrapping_sub(1)));
            if !less(&item, &before) {
                break;
            }
            *at(slice, hole) = before;
            hole = hole.wrapping_sub(1);
        }
        *at(slice, hole) = item;
    }
}

#[device(std)]
fn heap_sort<T>(slice: &mut [T], mut less: impl FnMut(&T, &T) -> bool) {
    // The heap is `start..end`: it grows down to the whole slice, then shrinks from the top.
    let (mut start, mut end) = (intrinsic::len(slice) / 2, intrinsic::len(slice));
    while end > 1 {
        if start > 0 {
            start = start.wrapping_sub(1);
        } else {
            end = end.wrapping_sub(1);
            exchange(slice, 0, end);
        }
        let mut parent = start;
        while parent < end / 2 {
            let left = parent.wrapping_mul(2) | 1;
            let right = left.wrapping_add(1);
            let child = if right < end
                && less(
                    intrinsic::element(slice, left),
                    intrinsic::element(slice, right),
                ) {
                right
            } else {
                left
            };
            if !less(
                intrinsic::element(slice, parent),
                intrinsic::element(slice, child),
            ) {
                break;
            }
            exchange(slice, parent, child);
            parent = child;
        }
    }
}

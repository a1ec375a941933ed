//! The methods that look through a slice.

use std::cmp::Ordering;

use super::split::halves;
use crate::device;

#[device(std)]
impl<T> [T] {
    fn contains(&self, x: &T) -> bool
    where
        T: PartialEq,
    {
        self.iter().any(|item| *item == *x)
    }
    fn starts_with(&self, needle: &[T]) -> bool
    where
        T: PartialEq,
    {
        self.get(..intrinsic::len(needle))
            .is_some_and(|start| *start == *needle)
    }
    fn ends_with(&self, needle: &[T]) -> bool
    where
        T: PartialEq,
    {
        intrinsic::len(self)
            .checked_sub(intrinsic::len(needle))
            .is_some_and(|start| {
                *intrinsic::part::<T, &[T]>(self, start, intrinsic::len(needle)) == *needle
            })
    }

    fn is_sorted(&self) -> bool
    where
        T: PartialOrd,
    {
        self.iter().is_sorted()
    }
    fn is_sorted_by<'a, F: FnMut(&'a T, &'a T) -> bool>(&'a self, mut in_order: F) -> bool
    where
        T: 'a,
    {
        self.iter().is_sorted_by(|a, b| in_order(*a, *b))
    }
    fn is_sorted_by_key<'a, F: FnMut(&'a T) -> K, K: PartialOrd>(&'a self, f: F) -> bool
    where
        T: 'a,
    {
        self.iter().is_sorted_by_key(f)
    }

    fn binary_search(&self, x: &T) -> Result<usize, usize>
    where
        T: Ord,
    {
        self.binary_search_by(|item| T::cmp(item, x))
    }
    fn binary_search_by_key<'a, B: Ord, F: FnMut(&'a T) -> B>(
        &'a self,
        key: &B,
        mut f: F,
    ) -> Result<usize, usize>
    where
        T: 'a,
    {
        self.binary_search_by(|item| B::cmp(&f(item), key))
    }

    fn binary_search_by<'a, F: FnMut(&'a T) -> Ordering>(&'a self, mut f: F) -> Result<usize, usize>
    where
        T: 'a,
    {
        if intrinsic::len(self) == 0 {
            return Err(0);
        }
        let last = last_where(self, |item| f(item).is_le());
        match f(intrinsic::element(self, last)) {
            Ordering::Equal => Ok(last),
            order => Err(last.wrapping_add(order.is_lt() as usize)),
        }
    }

    fn partition_point<P: FnMut(&T) -> bool>(&self, mut predicate: P) -> usize {
        if intrinsic::len(self) == 0 {
            return 0;
        }
        let last = last_where(self, |item| predicate(item));
        last.wrapping_add(predicate(intrinsic::element(self, last)) as usize)
    }
}

#[device(std)]
impl [u8] {
    fn is_ascii(&self) -> bool {
        self.iter().all(|byte| byte.is_ascii())
    }
    fn trim_ascii(&self) -> &[u8] {
        self.trim_ascii_start().trim_ascii_end()
    }
    fn trim_ascii_start(&self) -> &[u8] {
        let start = self.iter().position(|byte| !byte.is_ascii_whitespace());
        halves(self, start.unwrap_or(intrinsic::len(self))).1
    }
    fn trim_ascii_end(&self) -> &[u8] {
        let last = self.iter().rposition(|byte| !byte.is_ascii_whitespace());
        halves(self, last.map_or(0, |last| last.wrapping_add(1))).0
    }
    fn eq_ignore_ascii_case(&self, other: &[u8]) -> bool {
        intrinsic::len(self) == intrinsic::len(other)
            && self
                .iter()
                .zip(other)
                .all(|(a, b)| a.eq_ignore_ascii_case(b))
    }
}

/// The last position in the leading run that passes a test, or zero. The number of rounds depends
/// on the length alone, so lanes stay together.
#[device(std)]
fn last_where<'a, T>(slice: &'a [T], mut test: impl FnMut(&'a T) -> bool) -> usize {
    let (mut low, mut count) = (0_usize, intrinsic::len(slice));
    while count > 1 {
        let probe = low.wrapping_add(count / 2);
        low = intrinsic::select(test(intrinsic::element(slice, probe)), probe, low);
        count = count.wrapping_sub(count / 2);
    }
    low
}

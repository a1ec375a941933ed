//! Indexing a slice by a position or a range.

use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};
use std::slice::SliceIndex;

use crate::device;

/// Any kind of range of positions.
#[device(std)]
pub trait Span: Sized {
    /// Its ends as written, in a slice of this length, and whether the second is included.
    fn ends(self, len: usize) -> (usize, usize, bool);
}

#[device(std)]
impl Span for Range<usize> {
    fn ends(self, _len: usize) -> (usize, usize, bool) {
        (self.start, self.end, false)
    }
}

#[device(std)]
impl Span for RangeFrom<usize> {
    fn ends(self, len: usize) -> (usize, usize, bool) {
        (self.start, len, false)
    }
}

#[device(std)]
impl Span for RangeTo<usize> {
    fn ends(self, _len: usize) -> (usize, usize, bool) {
        (0, self.end, false)
    }
}

#[device(std)]
impl Span for RangeFull {
    fn ends(self, len: usize) -> (usize, usize, bool) {
        (0, len, false)
    }
}

#[device(std)]
impl Span for RangeInclusive<usize> {
    fn ends(self, _len: usize) -> (usize, usize, bool) {
        let (start, end) = self.into_inner();
        (start, end, true)
    }
}

#[device(std)]
impl Span for RangeToInclusive<usize> {
    fn ends(self, _len: usize) -> (usize, usize, bool) {
        (0, self.end, true)
    }
}

/// The start and length of a range, which must lie in a slice of length `len`.
#[device(std)]
fn within<S: Span>(span: S, len: usize) -> (usize, usize) {
    check(span.ends(len), len)
}

/// The same for std's methods that take any range, which blame a bad end before a bad start.
#[device(std)]
pub(super) fn within_from_end<S: Span>(span: S, len: usize) -> (usize, usize) {
    let (start, end, closed) = span.ends(len);
    check((0, end, closed), len);
    check((start, end, closed), len)
}

#[device(std)]
fn check((start, end, closed): (usize, usize, bool), len: usize) -> (usize, usize) {
    let stop = end.wrapping_add(closed as usize);
    if (if closed { end >= len } else { end > len }) || start > stop {
        assert!(
            start <= len,
            "range start index {start} out of range for slice of length {len}"
        );
        assert!(
            end <= len && stop <= len,
            "range end index {end} out of range for slice of length {len}"
        );
        panic!("slice index starts at {start} but ends at {stop}");
    }
    (start, stop.wrapping_sub(start))
}

#[device(std)]
impl<T, S: Span + SliceIndex<[T], Output = [T]>> Index<S> for [T] {
    fn index(&self, span: S) -> &[T] {
        let (start, count) = within(span, intrinsic::len(self));
        intrinsic::part(self, start, count)
    }
}

#[device(std)]
impl<T, S: Span + SliceIndex<[T], Output = [T]>> IndexMut<S> for [T] {
    fn index_mut(&mut self, span: S) -> &mut [T] {
        let (start, count) = within(span, intrinsic::len(self));
        intrinsic::part(self, start, count)
    }
}

/// A position or a range of them. `R` is a reference, of any kind, to what it selects.
#[device(std)]
pub trait Selection: Sized {
    fn find_in<T, R>(self, slice: &[T]) -> Option<R>;
    fn take_from<T, R>(self, slice: &[T]) -> R;
}

#[device(std)]
impl Selection for usize {
    fn find_in<T, R>(self, slice: &[T]) -> Option<R> {
        if self < intrinsic::len(slice) {
            Some(intrinsic::element(slice, self))
        } else {
            None
        }
    }
    fn take_from<T, R>(self, slice: &[T]) -> R {
        intrinsic::element(slice, self)
    }
}

#[device(std)]
impl<S: Span> Selection for S {
    fn find_in<T, R>(self, slice: &[T]) -> Option<R> {
        let (start, end, closed) = self.ends(intrinsic::len(slice));
        let stop = end.wrapping_add(closed as usize);
        if (if closed {
            end < intrinsic::len(slice)
        } else {
            end <= intrinsic::len(slice)
        }) && start <= stop
        {
            Some(intrinsic::part(slice, start, stop.wrapping_sub(start)))
        } else {
            None
        }
    }

    fn take_from<T, R>(self, slice: &[T]) -> R {
        let (start, end, closed) = self.ends(intrinsic::len(slice));
        intrinsic::part(
            slice,
            start,
            end.wrapping_add(closed as usize).wrapping_sub(start),
        )
    }
}

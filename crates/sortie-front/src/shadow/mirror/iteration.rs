//! The mirrors of the iterator traits: what a type gives, and all else is built on.

use crate::device;

// A bound through this name gains no mirror.
use std::iter as native;

use crate::library::counted::{back, cursor, front, left};

#[device(std)]
pub trait Iterator: native::Iterator + Sized {
    /// Whether this is one of the iterators that `counted` describes.
    #[native]
    const COUNTED: bool = false;

    /// The item of a counted iterator at a position.
    fn counted_item(&mut self, _position: usize) -> Self::Item {
        intrinsic::refuse("this iterator is not counted")
    }

    fn next(&mut self) -> Option<Self::Item> {
        front(self)
    }

    fn nth(&mut self, n: usize) -> Option<Self::Item> {
        if const { Self::COUNTED } {
            let position = cursor(self).nth(n)?;
            return Some(self.counted_item(position));
        }
        for _ in 0..n {
            self.next()?;
        }
        self.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        if const { Self::COUNTED } {
            (left(self), Some(left(self)))
        } else {
            intrinsic::refuse(
                "this iterator has no `size_hint` in a kernel: use `len`, or define one",
            )
        }
    }

    /// The next item of `step_by`. `owed` is how many items must be passed over before it: an
    /// iterator that can do so unobserved passes them at once, and leaves this at zero.
    fn next_stride(&mut self, step: usize, owed: &mut usize) -> Option<Self::Item> {
        if const { Self::COUNTED } {
            let position = cursor(self).next_stride(step, owed)?;
            return Some(self.counted_item(position));
        }
        let n = *owed;
        *owed = step.wrapping_sub(1);
        self.nth(n)
    }
}

#[device(std)]
pub trait DoubleEndedIterator: native::DoubleEndedIterator + Iterator {
    fn next_back(&mut self) -> Option<Self::Item> {
        back(self)
    }

    fn nth_back(&mut self, n: usize) -> Option<Self::Item> {
        if const { Self::COUNTED } {
            let position = cursor(self).nth_back(n)?;
            return Some(self.counted_item(position));
        }
        for _ in 0..n {
            self.next_back()?;
        }
        self.next_back()
    }
}

#[device(std)]
pub trait ExactSizeIterator: native::ExactSizeIterator + Iterator {
    fn len(&self) -> usize {
        if const { Self::COUNTED } {
            left(self)
        } else {
            let (lower, upper) = self.size_hint();
            assert_eq!(upper, Some(lower));
            lower
        }
    }
}

#[device(std)]
pub trait IntoIterator: native::IntoIterator<IntoIter: Iterator> + Sized {
    fn into_iter(self) -> Self::IntoIter;
}

#[device(std)]
#[diagnostic::on_unimplemented(
    note = "std's collections need a heap: use an array or a buffer, or `host(|| ..)`"
)]
pub trait FromIterator<A>: native::FromIterator<A> {
    fn from_iter<I: std::iter::IntoIterator<Item = A>>(iter: I) -> Self;
}

#[device(std)]
#[diagnostic::on_unimplemented(
    note = "std's collections need a heap: use an array or a buffer, or `host(|| ..)`"
)]
pub trait Extend<A>: native::Extend<A> {
    fn extend<I: std::iter::IntoIterator<Item = A>>(&mut self, iter: I);
}

#[device(std)]
pub trait Sum<A = Self>: native::Sum<A> {
    fn sum<I: std::iter::Iterator<Item = A>>(iter: I) -> Self;
}

#[device(std)]
pub trait Product<A = Self>: native::Product<A> {
    fn product<I: std::iter::Iterator<Item = A>>(iter: I) -> Self;
}

#[device(std)]
impl<I: Iterator> IntoIterator for I {
    fn into_iter(self) -> I {
        self
    }
}

#[device(std)]
impl<I: Iterator> Iterator for &mut I {
    fn next(&mut self) -> Option<I::Item> {
        I::next(*self)
    }
    fn nth(&mut self, n: usize) -> Option<I::Item> {
        I::nth(*self, n)
    }
    fn size_hint(&self) -> (usize, Option<usize>) {
        I::size_hint(*self)
    }
}

#[device(std)]
impl<I: DoubleEndedIterator> DoubleEndedIterator for &mut I {
    fn next_back(&mut self) -> Option<I::Item> {
        I::next_back(*self)
    }
    fn nth_back(&mut self, n: usize) -> Option<I::Item> {
        I::nth_back(*self, n)
    }
}

#[device(std)]
impl<I: ExactSizeIterator> ExactSizeIterator for &mut I {
    fn len(&self) -> usize {
        I::len(*self)
    }
}

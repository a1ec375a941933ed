//! The adaptors that go by an item's position, or only copy it.

use std::iter::{Cloned, Copied, Enumerate, Rev, Skip, StepBy, Take, Zip};
use std::ops::Range;

use crate::device;

use super::counted::{ahead, back, front, left};

/// The parts of an adaptor that is counted if `I` is.
type Over<I> = (Range<usize>, I);

// Where it is not counted, the start of the cursor is the count.
#[device(std)]
impl<I: Iterator> Iterator for Enumerate<I> {
    #[native]
    const COUNTED: bool = I::COUNTED;

    fn counted_item(&mut self, position: usize) -> (usize, I::Item) {
        let (_, iter): &mut Over<I> = intrinsic::same(self);
        (position, ahead(iter, position))
    }

    fn next(&mut self) -> Option<(usize, I::Item)> {
        if const { I::COUNTED } {
            return front(self);
        }
        let (range, iter): &mut Over<I> = intrinsic::same(self);
        let item = (range.start, iter.next()?);
        range.start = range.start.wrapping_add(1);
        Some(item)
    }
}

#[device(std)]
impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for Enumerate<I> {
    fn next_back(&mut self) -> Option<(usize, I::Item)> {
        if const { I::COUNTED } {
            return back(self);
        }
        let (range, iter): &mut Over<I> = intrinsic::same(self);
        let item = iter.next_back()?;
        Some((range.start.wrapping_add(I::len(iter)), item))
    }
}

#[device(std)]
impl<I: ExactSizeIterator> ExactSizeIterator for Enumerate<I> {
    fn len(&self) -> usize {
        let (_, iter): &Over<I> = intrinsic::same(self);
        if const { I::COUNTED } {
            left(self)
        } else {
            iter.len()
        }
    }
}

#[device(std)]
impl<A: Iterator, B: Iterator> Iterator for Zip<A, B> {
    #[native]
    const COUNTED: bool = A::COUNTED && B::COUNTED;

    fn counted_item(&mut self, position: usize) -> (A::Item, B::Item) {
        let (_, a, b): &mut (Range<usize>, A, B) = intrinsic::same(self);
        (ahead(a, position), ahead(b, position))
    }

    fn next(&mut self) -> Option<(A::Item, B::Item)> {
        if const { Self::COUNTED } {
            return front(self);
        }
        let (_, a, b): &mut (Range<usize>, A, B) = intrinsic::same(self);
        Some((a.next()?, b.next()?))
    }
}

#[device(std)]
impl<A, B> DoubleEndedIterator for Zip<A, B>
where
    A: DoubleEndedIterator + ExactSizeIterator,
    B: DoubleEndedIterator + ExactSizeIterator,
{
    fn next_back(&mut self) -> Option<(A::Item, B::Item)> {
        if const { Self::COUNTED } {
            return back(self);
        }
        let (_, a, b): &mut (Range<usize>, A, B) = intrinsic::same(self);
        let (m, n) = (A::len(a), B::len(b));
        a.nth_back(m.saturating_sub(n))
            .zip(b.nth_back(n.saturating_sub(m)))
    }
}

#[device(std)]
impl<A: ExactSizeIterator, B: ExactSizeIterator> ExactSizeIterator for Zip<A, B> {
    fn len(&self) -> usize {
        let (_, a, b): &(Range<usize>, A, B) = intrinsic::same(self);
        if const { Self::COUNTED } {
            left(self)
        } else {
            a.len().min(b.len())
        }
    }
}

macro_rules! copying {
    ($($Adaptor:ident $Bound:ident $copy:ident,)*) => {$(
        #[device(std)]
        impl<'a, T: $Bound + 'a, I: Iterator<Item = &'a T>> Iterator for $Adaptor<I> {
            #[native]
            const COUNTED: bool = I::COUNTED;

            fn counted_item(&mut self, position: usize) -> T {
                let (_, iter): &mut Over<I> = intrinsic::same(self);
                intrinsic::$copy(ahead(iter, position))
            }

            fn next(&mut self) -> Option<T> {
                if const { I::COUNTED } {
                    return front(self);
                }
                let (_, iter): &mut Over<I> = intrinsic::same(self);
                Some(intrinsic::$copy(iter.next()?))
            }
        }

        #[device(std)]
        impl<'a, T: $Bound + 'a, I> DoubleEndedIterator for $Adaptor<I>
        where
            I: DoubleEndedIterator<Item = &'a T>,
        {
            fn next_back(&mut self) -> Option<T> {
                if const { I::COUNTED } {
                    return back(self);
                }
                let (_, iter): &mut Over<I> = intrinsic::same(self);
                Some(intrinsic::$copy(iter.next_back()?))
            }
        }

        #[device(std)]
        impl<'a, T: $Bound + 'a, I> ExactSizeIterator for $Adaptor<I>
        where
            I: ExactSizeIterator<Item = &'a T>,
        {
            fn len(&self) -> usize {
                let (_, iter): &Over<I> = intrinsic::same(self);
                if const { I::COUNTED } { left(self) } else { iter.len() }
            }
        }
    )*};
}

copying!(Copied Copy read, Cloned Clone clone,);

// Counted or not, the cursor has a position for each item that may still be taken.
#[device(std)]
impl<I: Iterator> Iterator for Take<I> {
    #[native]
    const COUNTED: bool = I::COUNTED;

    fn counted_item(&mut self, position: usize) -> I::Item {
        let (_, iter): &mut Over<I> = intrinsic::same(self);
        ahead(iter, position)
    }

    fn next(&mut self) -> Option<I::Item> {
        if const { I::COUNTED } {
            return front(self);
        }
        let (range, iter): &mut Over<I> = intrinsic::same(self);
        range.next()?;
        iter.next()
    }
}

#[device(std)]
impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for Take<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        if const { I::COUNTED } {
            return back(self);
        }
        let (range, iter): &mut Over<I> = intrinsic::same(self);
        let beyond = I::len(iter).saturating_sub((*range).len());
        range.next_back()?;
        iter.nth_back(beyond)
    }
}

#[device(std)]
impl<I: ExactSizeIterator> ExactSizeIterator for Take<I> {
    fn len(&self) -> usize {
        let (range, iter): &Over<I> = intrinsic::same(self);
        if const { I::COUNTED } {
            left(self)
        } else {
            range.len().min(iter.len())
        }
    }
}

#[device(std)]
impl<I: Iterator> Iterator for Skip<I> {
    #[native]
    const COUNTED: bool = I::COUNTED;

    fn counted_item(&mut self, position: usize) -> I::Item {
        let (_, iter, _): &mut (Range<usize>, I, usize) = intrinsic::same(self);
        ahead(iter, position)
    }

    fn next(&mut self) -> Option<I::Item> {
        if const { I::COUNTED } {
            return front(self);
        }
        let (_, iter, owed): &mut (Range<usize>, I, usize) = intrinsic::same(self);
        let n = *owed;
        *owed = 0;
        iter.nth(n)
    }
}

#[device(std)]
impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for Skip<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        if const { I::COUNTED } {
            return back(self);
        }
        let (_, iter, owed): &mut (Range<usize>, I, usize) = intrinsic::same(self);
        if I::len(iter) > *owed {
            iter.next_back()
        } else {
            None
        }
    }
}

#[device(std)]
impl<I: ExactSizeIterator> ExactSizeIterator for Skip<I> {
    fn len(&self) -> usize {
        let (_, iter, owed): &(Range<usize>, I, usize) = intrinsic::same(self);
        if const { I::COUNTED } {
            left(self)
        } else {
            iter.len().saturating_sub(*owed)
        }
    }
}

#[device(std)]
impl<I: Iterator> Iterator for StepBy<I> {
    fn next(&mut self) -> Option<I::Item> {
        let (iter, step, owed): &mut (I, usize, usize) = intrinsic::same(self);
        I::next_stride(iter, *step, owed)
    }
}

#[device(std)]
impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for StepBy<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        let (iter, step, owed): &mut (I, usize, usize) = intrinsic::same(self);
        let beyond = unstepped(iter).checked_sub(*owed)?.checked_sub(1)? % *step;
        iter.nth_back(beyond)
    }
}

#[device(std)]
impl<I: ExactSizeIterator> ExactSizeIterator for StepBy<I> {
    fn len(&self) -> usize {
        let (iter, step, owed): &(I, usize, usize) = intrinsic::same(self);
        unstepped(iter).saturating_sub(*owed).div_ceil(*step)
    }
}

/// The length of what `step_by` runs over. A stride may take a cursor past its end.
#[device(std)]
fn unstepped<I: ExactSizeIterator>(iter: &I) -> usize {
    if !const { I::COUNTED } {
        return iter.len();
    }
    let parts: &(Range<usize>,) = intrinsic::same(iter);
    parts.0.len()
}

#[device(std)]
impl<I: DoubleEndedIterator> Iterator for Rev<I> {
    fn next(&mut self) -> Option<I::Item> {
        let (iter,): &mut (I,) = intrinsic::same(self);
        iter.next_back()
    }
    fn nth(&mut self, n: usize) -> Option<I::Item> {
        let (iter,): &mut (I,) = intrinsic::same(self);
        iter.nth_back(n)
    }
}

#[device(std)]
impl<I: DoubleEndedIterator> DoubleEndedIterator for Rev<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        let (iter,): &mut (I,) = intrinsic::same(self);
        iter.next()
    }
    fn nth_back(&mut self, n: usize) -> Option<I::Item> {
        let (iter,): &mut (I,) = intrinsic::same(self);
        iter.nth(n)
    }
}

#[device(std)]
impl<I: DoubleEndedIterator + ExactSizeIterator> ExactSizeIterator for Rev<I> {
    fn len(&self) -> usize {
        let (iter,): &(I,) = intrinsic::same(self);
        iter.len()
    }
}

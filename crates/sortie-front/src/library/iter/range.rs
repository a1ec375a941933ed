//! Ranges: their methods, and stepping through them.

use std::ops::{Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};

use crate::device;

// A bound through this name gains no mirror.
use crate::library::number::{Int, Number};
use std::iter as native;

/// What a range can step through: values that are numbered, in order, by an integer.
#[device(std)]
pub(super) trait Step: Copy {
    type Rank: Int;
    fn rank(self) -> Self::Rank;
    fn of_rank(rank: Self::Rank) -> Self;
}

#[device(std)]
impl<T: Int> Step for T {
    type Rank = T;
    fn rank(self) -> T {
        self
    }
    fn of_rank(rank: T) -> T {
        rank
    }
}

const SURROGATES: u32 = 0x800;

#[device(std)]
impl Step for char {
    type Rank = u32;
    fn rank(self) -> u32 {
        (self as u32).wrapping_sub(intrinsic::select(self > '\u{d7ff}', SURROGATES, 0))
    }
    fn of_rank(rank: u32) -> char {
        intrinsic::cast(rank.wrapping_add(intrinsic::select(rank > 0xd7ff, SURROGATES, 0)))
    }
}

/// Whether `n` is as many as the values of `T`, or more.
#[device(std)]
fn laps<T: Int>(n: usize) -> bool {
    T::BITS < usize::BITS && n.wrapping_shr(T::BITS) != 0
}

/// `x + n`, wrapped, and whether it wrapped. The test compares `x` with a value that a loop does
/// not change, which the optimiser can often settle from the loop's bound.
#[device(std)]
fn forward<T: Int>(x: T, n: usize) -> (T, bool) {
    (
        x.wrapping_add(intrinsic::cast(n)),
        laps::<T>(n) | (x > T::MAX.wrapping_sub(intrinsic::cast(n))),
    )
}

#[device(std)]
fn backward<T: Int>(x: T, n: usize) -> (T, bool) {
    (
        x.wrapping_sub(intrinsic::cast(n)),
        laps::<T>(n) | (x < T::MIN.wrapping_add(intrinsic::cast(n))),
    )
}

#[device(std)]
fn distance<T: Step>(from: T, to: T) -> usize {
    intrinsic::cast::<_, usize>(to.rank()).wrapping_sub(intrinsic::cast(from.rank()))
}

#[device(std)]
impl<T: Step> Iterator for Range<T>
where
    Range<T>: native::Iterator<Item = T>,
{
    fn next(&mut self) -> Option<T> {
        let item = self.start;
        if intrinsic::binary("Lt", item, self.end) {
            self.start = T::of_rank(intrinsic::binary("Add", item.rank(), T::Rank::ONE));
            Some(item)
        } else {
            None
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        if const { T::Rank::BITS > usize::BITS } {
            return intrinsic::refuse("a range of 128-bit integers has no `size_hint` in a kernel");
        }
        let len = intrinsic::select(
            intrinsic::binary("Lt", self.start, self.end),
            distance(self.start, self.end),
            0,
        );
        (len, Some(len))
    }

    fn nth(&mut self, n: usize) -> Option<T> {
        let (rank, wrapped) = forward(self.start.rank(), n);
        self.start = intrinsic::select(
            wrapped | (rank >= self.end.rank()),
            self.end,
            T::of_rank(rank),
        );
        self.next()
    }

    fn next_stride(&mut self, step: usize, _owed: &mut usize) -> Option<T> {
        let item = self.start;
        if intrinsic::binary("Lt", item, self.end) {
            let (rank, wrapped) = forward(item.rank(), step);
            self.start = intrinsic::select(wrapped, self.end, T::of_rank(rank));
            Some(item)
        } else {
            None
        }
    }
}

#[device(std)]
impl<T: Step> DoubleEndedIterator for Range<T>
where
    Range<T>: native::DoubleEndedIterator<Item = T>,
{
    fn next_back(&mut self) -> Option<T> {
        if intrinsic::binary("Lt", self.start, self.end) {
            self.end = T::of_rank(intrinsic::binary("Sub", self.end.rank(), T::Rank::ONE));
            Some(self.end)
        } else {
            None
        }
    }

    fn nth_back(&mut self, n: usize) -> Option<T> {
        let (rank, wrapped) = backward(self.end.rank(), n);
        self.end = intrinsic::select(
            wrapped | (rank <= self.start.rank()),
            self.start,
            T::of_rank(rank),
        );
        self.next_back()
    }
}

#[device(std)]
impl<T: Step> ExactSizeIterator for Range<T>
where
    Range<T>: native::ExactSizeIterator<Item = T>,
{
    fn len(&self) -> usize {
        self.size_hint().0
    }
}

/// The parts of a `RangeInclusive`: its ends, and whether one has stepped off the end of the type.
/// Any other range is emptied by its ends passing each other, so the flag seldom outlives the
/// optimiser.
type Closed<T> = (T, T, bool);

#[device(std)]
impl<T: Step> Iterator for RangeInclusive<T>
where
    RangeInclusive<T>: native::Iterator<Item = T>,
{
    fn next(&mut self) -> Option<T> {
        self.next_stride(1, &mut 0)
    }

    fn nth(&mut self, n: usize) -> Option<T> {
        self.next_stride(n, &mut 0)?;
        self.next()
    }

    fn next_stride(&mut self, step: usize, _owed: &mut usize) -> Option<T> {
        let (start, end, spent): &mut Closed<T> = intrinsic::same(self);
        let item = *start;
        if intrinsic::binary("Le", item, *end) && !*spent {
            let (rank, wrapped) = forward(item.rank(), step);
            (*start, *spent) = (T::of_rank(rank), wrapped);
            Some(item)
        } else {
            None
        }
    }
}

#[device(std)]
fn stride_back<T: Step>((start, end, spent): &mut Closed<T>, step: usize) -> Option<T> {
    let item = *end;
    if intrinsic::binary("Le", *start, item) && !*spent {
        let (rank, wrapped) = backward(item.rank(), step);
        (*end, *spent) = (T::of_rank(rank), wrapped);
        Some(item)
    } else {
        None
    }
}

#[device(std)]
impl<T: Step> DoubleEndedIterator for RangeInclusive<T>
where
    RangeInclusive<T>: native::DoubleEndedIterator<Item = T>,
{
    fn next_back(&mut self) -> Option<T> {
        stride_back(intrinsic::same(self), 1)
    }
    fn nth_back(&mut self, n: usize) -> Option<T> {
        stride_back::<T>(intrinsic::same(self), n)?;
        self.next_back()
    }
}

#[device(std)]
impl<T: Step> ExactSizeIterator for RangeInclusive<T>
where
    RangeInclusive<T>: native::ExactSizeIterator<Item = T>,
{
    fn len(&self) -> usize {
        let &(start, end, spent): &Closed<T> = intrinsic::same(self);
        intrinsic::select(
            intrinsic::binary("Le", start, end) && !spent,
            distance(start, end).wrapping_add(1),
            0,
        )
    }
}

#[device(std)]
impl<T: Int> Iterator for RangeFrom<T>
where
    RangeFrom<T>: native::Iterator<Item = T>,
{
    fn next(&mut self) -> Option<T> {
        let item = self.start;
        self.start = item + T::ONE;
        Some(item)
    }

    fn nth(&mut self, n: usize) -> Option<T> {
        let (item, wrapped) = forward(self.start, n);
        assert!(
            !(intrinsic::overflow_checks() && wrapped),
            "attempt to add with overflow"
        );
        self.start = item;
        self.next()
    }
}

#[device(std)]
impl Iterator for RangeFrom<char> {
    fn next(&mut self) -> Option<char> {
        assert!(self.start < char::MAX, "overflow in `Step::forward`");
        let item = self.start;
        self.start = char::of_rank(item.rank().wrapping_add(1));
        Some(item)
    }
}

#[device(std)]
impl<T: PartialOrd> Range<T> {
    fn contains(&self, item: &T) -> bool {
        self.start <= *item && *item < self.end
    }
    fn is_empty(&self) -> bool {
        !(self.start < self.end)
    }
}

#[device(std)]
impl<T> RangeInclusive<T> {
    fn new(start: T, end: T) -> RangeInclusive<T> {
        intrinsic::same((start, end, false))
    }
    fn start(&self) -> &T {
        let (start, _, _): &Closed<T> = intrinsic::same(self);
        start
    }
    fn end(&self) -> &T {
        let (_, end, _): &Closed<T> = intrinsic::same(self);
        end
    }
    fn into_inner(self) -> (T, T) {
        let (start, end, _): Closed<T> = intrinsic::same(self);
        (start, end)
    }
    fn contains(&self, item: &T) -> bool
    where
        T: PartialOrd,
    {
        let (start, end, spent): &Closed<T> = intrinsic::same(self);
        !*spent && *start <= *item && *item <= *end
    }
    fn is_empty(&self) -> bool
    where
        T: PartialOrd,
    {
        !self.contains(self.start())
    }
}

#[device(std)]
impl<T: PartialOrd> RangeFrom<T> {
    fn contains(&self, item: &T) -> bool {
        self.start <= *item
    }
}

#[device(std)]
impl<T: PartialOrd> RangeTo<T> {
    fn contains(&self, item: &T) -> bool {
        *item < self.end
    }
}

#[device(std)]
impl<T: PartialOrd> RangeToInclusive<T> {
    fn contains(&self, item: &T) -> bool {
        *item <= self.end
    }
}

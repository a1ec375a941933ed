//! The methods that give parts of a slice.

use super::index::Span;
use crate::device;

#[device(std)]
impl<T> [T] {
    fn len(&self) -> usize {
        intrinsic::len(self)
    }
    fn is_empty(&self) -> bool {
        intrinsic::len(self) == 0
    }

    fn first(&self) -> Option<&T> {
        self.get(0_usize)
    }
    fn last(&self) -> Option<&T> {
        if intrinsic::len(self) > 0 {
            Some(intrinsic::element(
                self,
                intrinsic::len(self).wrapping_sub(1),
            ))
        } else {
            None
        }
    }
    fn split_first(&self) -> Option<(&T, &[T])> {
        Some((self.first()?, halves(self, 1).1))
    }
    fn split_last(&self) -> Option<(&T, &[T])> {
        Some((
            self.last()?,
            intrinsic::part(self, 0, intrinsic::len(self).wrapping_sub(1)),
        ))
    }
    fn split_at(&self, mid: usize) -> (&[T], &[T]) {
        assert!(mid <= intrinsic::len(self), "mid > len");
        halves(self, mid)
    }
    fn split_at_checked(&self, mid: usize) -> Option<(&[T], &[T])> {
        if mid <= intrinsic::len(self) {
            Some(halves(self, mid))
        } else {
            None
        }
    }
    unsafe fn split_at_unchecked(&self, mid: usize) -> (&[T], &[T]) {
        halves(self, mid)
    }

    fn as_array<const N: usize>(&self) -> Option<&[T; N]> {
        if intrinsic::len(self) == N {
            Some(intrinsic::part(self, 0, N))
        } else {
            None
        }
    }
    fn first_chunk<const N: usize>(&self) -> Option<&[T; N]> {
        if intrinsic::len(self) >= N {
            Some(intrinsic::part(self, 0, N))
        } else {
            None
        }
    }
    fn last_chunk<const N: usize>(&self) -> Option<&[T; N]> {
        Some(intrinsic::part(
            self,
            intrinsic::len(self).checked_sub(N)?,
            N,
        ))
    }
    fn split_first_chunk<const N: usize>(&self) -> Option<(&[T; N], &[T])> {
        Some((self.first_chunk()?, halves(self, N).1))
    }
    fn split_last_chunk<const N: usize>(&self) -> Option<(&[T], &[T; N])> {
        let mid = intrinsic::len(self).checked_sub(N)?;
        Some((intrinsic::part(self, 0, mid), intrinsic::part(self, mid, N)))
    }

    fn as_chunks<const N: usize>(&self) -> (&[[T; N]], &[T]) {
        assert!(N != 0, "chunk size must be non-zero");
        let (whole, rest) = halves(self, intrinsic::len(self) / N * N);
        (intrinsic::rows(whole, N, intrinsic::len(self) / N), rest)
    }
    fn as_rchunks<const N: usize>(&self) -> (&[T], &[[T; N]]) {
        assert!(N != 0, "chunk size must be non-zero");
        let (rest, whole) = halves(self, intrinsic::len(self) % N);
        (rest, intrinsic::rows(whole, N, intrinsic::len(self) / N))
    }

    unsafe fn as_chunks_unchecked<const N: usize>(&self) -> &[[T; N]] {
        self.as_chunks::<N>().0
    }

    // The range has one end. If it starts at zero, either reading of it gives the same.
    fn split_off<'a, S: Span>(self: &mut &'a Self, span: S) -> Option<&'a [T]> {
        let (start, end, closed) = span.ends(intrinsic::len(*self));
        let taken;
        if start > 0 {
            (*self, taken) = self.split_at_checked(start)?;
        } else {
            (taken, *self) = self.split_at_checked(end.checked_add(closed as usize)?)?;
        }
        Some(taken)
    }
    fn split_off_first<'a>(self: &mut &'a Self) -> Option<&'a T> {
        let first;
        (first, *self) = self.split_first()?;
        Some(first)
    }
    fn split_off_last<'a>(self: &mut &'a Self) -> Option<&'a T> {
        let last;
        (last, *self) = self.split_last()?;
        Some(last)
    }

    fn split_off_mut<'a, S: Span>(self: &mut &'a mut Self, span: S) -> Option<&'a mut [T]> {
        intrinsic::same(intrinsic::same::<_, &mut &[T]>(self).split_off(span))
    }
    fn split_off_first_mut<'a>(self: &mut &'a mut Self) -> Option<&'a mut T> {
        intrinsic::same(intrinsic::same::<_, &mut &[T]>(self).split_off_first())
    }
    fn split_off_last_mut<'a>(self: &mut &'a mut Self) -> Option<&'a mut T> {
        intrinsic::same(intrinsic::same::<_, &mut &[T]>(self).split_off_last())
    }
    unsafe fn as_chunks_unchecked_mut<const N: usize>(&mut self) -> &mut [[T; N]] {
        self.as_chunks_mut::<N>().0
    }
    fn as_chunks_mut<const N: usize>(&mut self) -> (&mut [[T; N]], &mut [T]) {
        intrinsic::same(self.as_chunks::<N>())
    }
    fn as_rchunks_mut<const N: usize>(&mut self) -> (&mut [T], &mut [[T; N]]) {
        intrinsic::same(self.as_rchunks::<N>())
    }
    fn first_mut(&mut self) -> Option<&mut T> {
        intrinsic::same(self.first())
    }
    fn last_mut(&mut self) -> Option<&mut T> {
        intrinsic::same(self.last())
    }
    fn split_first_mut(&mut self) -> Option<(&mut T, &mut [T])> {
        intrinsic::same(self.split_first())
    }
    fn split_last_mut(&mut self) -> Option<(&mut T, &mut [T])> {
        intrinsic::same(self.split_last())
    }
    fn split_at_mut(&mut self, mid: usize) -> (&mut [T], &mut [T]) {
        intrinsic::same(self.split_at(mid))
    }
    fn split_at_mut_checked(&mut self, mid: usize) -> Option<(&mut [T], &mut [T])> {
        intrinsic::same(self.split_at_checked(mid))
    }
    unsafe fn split_at_mut_unchecked(&mut self, mid: usize) -> (&mut [T], &mut [T]) {
        intrinsic::same(halves(self, mid))
    }
    fn as_mut_array<const N: usize>(&mut self) -> Option<&mut [T; N]> {
        intrinsic::same(self.as_array::<N>())
    }
    fn first_chunk_mut<const N: usize>(&mut self) -> Option<&mut [T; N]> {
        intrinsic::same(self.first_chunk::<N>())
    }
    fn last_chunk_mut<const N: usize>(&mut self) -> Option<&mut [T; N]> {
        intrinsic::same(self.last_chunk::<N>())
    }
    fn split_first_chunk_mut<const N: usize>(&mut self) -> Option<(&mut [T; N], &mut [T])> {
        intrinsic::same(self.split_first_chunk::<N>())
    }
    fn split_last_chunk_mut<const N: usize>(&mut self) -> Option<(&mut [T], &mut [T; N])> {
        intrinsic::same(self.split_last_chunk::<N>())
    }

    fn strip_prefix<P: AsRef<[T]> + ?Sized>(&self, prefix: &P) -> Option<&[T]>
    where
        T: PartialEq,
    {
        let prefix = P::as_ref(prefix);
        self.starts_with(prefix)
            .then(|| halves(self, intrinsic::len(prefix)).1)
    }

    fn strip_suffix<P: AsRef<[T]> + ?Sized>(&self, suffix: &P) -> Option<&[T]>
    where
        T: PartialEq,
    {
        let suffix = P::as_ref(suffix);
        self.ends_with(suffix).then(|| {
            intrinsic::part(
                self,
                0,
                intrinsic::len(self).wrapping_sub(intrinsic::len(suffix)),
            )
        })
    }
}

#[device(std)]
impl<T, const N: usize> [[T; N]] {
    // The rows of a nested array follow each other, so the first one reaches them all.
    fn as_flattened(&self) -> &[T] {
        let first: &[T; N] = intrinsic::element(self, 0);
        intrinsic::part(first, 0, intrinsic::len(self).wrapping_mul(N))
    }

    fn as_flattened_mut(&mut self) -> &mut [T] {
        intrinsic::same(self.as_flattened())
    }
}

/// `split_at`, unchecked.
#[device(std)]
pub(super) fn halves<T>(slice: &[T], mid: usize) -> (&[T], &[T]) {
    (
        intrinsic::part(slice, 0, mid),
        intrinsic::part(slice, mid, intrinsic::len(slice).wrapping_sub(mid)),
    )
}

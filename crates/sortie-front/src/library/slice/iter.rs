//! The iterators over a slice, all of them counted.

use std::ops::Range;
use std::slice::{
    ArrayWindows, Chunks, ChunksExact, ChunksExactMut, ChunksMut, Iter, IterMut, RChunks,
    RChunksExact, RChunksExactMut, RChunksMut, Windows,
};

use crate::device;

use super::split::halves;

/// The parts of each of these iterators: the cursor, the slice, and the length of an item.
type Pieces<'a, T> = (Range<usize>, &'a [T], usize);

#[device(std)]
impl<T> [T] {
    fn iter(&self) -> Iter<'_, T> {
        intrinsic::same((0..intrinsic::len(self), self, ()))
    }
    fn iter_mut(&mut self) -> IterMut<'_, T> {
        intrinsic::same(self.iter())
    }

    fn windows(&self, size: usize) -> Windows<'_, T> {
        assert!(size != 0, "window size must be non-zero");
        intrinsic::same((
            0..intrinsic::len(self).saturating_sub(size.wrapping_sub(1)),
            self,
            size,
        ))
    }

    fn array_windows<const N: usize>(&self) -> ArrayWindows<'_, T, N> {
        intrinsic::same(self.windows(N))
    }

    fn chunks(&self, size: usize) -> Chunks<'_, T> {
        intrinsic::same((
            0..intrinsic::len(self).div_ceil(chunk_size(size)),
            self,
            size,
        ))
    }
    fn chunks_exact(&self, size: usize) -> ChunksExact<'_, T> {
        intrinsic::same((0..intrinsic::len(self) / chunk_size(size), self, size))
    }
    fn chunks_mut(&mut self, size: usize) -> ChunksMut<'_, T> {
        intrinsic::same(self.chunks(size))
    }
    fn chunks_exact_mut(&mut self, size: usize) -> ChunksExactMut<'_, T> {
        intrinsic::same(self.chunks_exact(size))
    }
    fn rchunks(&self, size: usize) -> RChunks<'_, T> {
        intrinsic::same(self.chunks(size))
    }
    fn rchunks_exact(&self, size: usize) -> RChunksExact<'_, T> {
        intrinsic::same(self.chunks_exact(size))
    }
    fn rchunks_mut(&mut self, size: usize) -> RChunksMut<'_, T> {
        intrinsic::same(self.chunks(size))
    }
    fn rchunks_exact_mut(&mut self, size: usize) -> RChunksExactMut<'_, T> {
        intrinsic::same(self.chunks_exact(size))
    }
}

#[device(std)]
fn chunk_size(size: usize) -> usize {
    assert!(size != 0, "chunk size must be non-zero");
    size
}

#[device(std)]
fn one<T, R>(pieces: &Pieces<T>, position: usize) -> R {
    intrinsic::element(pieces.1, position)
}

#[device(std)]
fn window<T, R>(pieces: &Pieces<T>, position: usize) -> R {
    intrinsic::part(pieces.1, position, pieces.2)
}

#[device(std)]
fn exact_chunk<T, R>(&(_, slice, size): &Pieces<T>, position: usize) -> R {
    intrinsic::part(slice, position.wrapping_mul(size), size)
}

#[device(std)]
fn chunk<T, R>(&(_, slice, size): &Pieces<T>, position: usize) -> R {
    let start = position.wrapping_mul(size);
    intrinsic::part(
        slice,
        start,
        size.min(intrinsic::len(slice).wrapping_sub(start)),
    )
}

#[device(std)]
fn exact_chunk_from_end<T, R>(&(_, slice, size): &Pieces<T>, position: usize) -> R {
    let end = intrinsic::len(slice).wrapping_sub(position.wrapping_mul(size));
    intrinsic::part(slice, end.wrapping_sub(size), size)
}

#[device(std)]
fn chunk_from_end<T, R>(&(_, slice, size): &Pieces<T>, position: usize) -> R {
    let end = intrinsic::len(slice).wrapping_sub(position.wrapping_mul(size));
    intrinsic::part(slice, end.saturating_sub(size), size.min(end))
}

macro_rules! counted {
    ($($iterator:ident $(<$N:ident>)? => $item:ident,)*) => {$(
        #[device(std)]
        impl<'a, T $(, const $N: usize)?> Iterator for $iterator<'a, T $(, $N)?> {
            #[native]
            const COUNTED: bool = true;

            fn counted_item(&mut self, position: usize) -> Self::Item {
                $item::<T, _>(intrinsic::same(self), position)
            }
        }

        #[device(std)]
        impl<'a, T $(, const $N: usize)?> DoubleEndedIterator for $iterator<'a, T $(, $N)?> {}

        #[device(std)]
        impl<'a, T $(, const $N: usize)?> ExactSizeIterator for $iterator<'a, T $(, $N)?> {}
    )*};
}

counted! {
    Iter => one,
    IterMut => one,
    Windows => window,
    ArrayWindows<N> => window,
    Chunks => chunk,
    ChunksMut => chunk,
    ChunksExact => exact_chunk,
    ChunksExactMut => exact_chunk,
    RChunks => chunk_from_end,
    RChunksMut => chunk_from_end,
    RChunksExact => exact_chunk_from_end,
    RChunksExactMut => exact_chunk_from_end,
}

#[device(std)]
impl<'a, T> Iter<'a, T> {
    fn as_slice(&self) -> &'a [T] {
        let (range, slice, _): &Pieces<T> = intrinsic::same(self);
        intrinsic::part(*slice, range.start, range.len())
    }
}

#[device(std)]
impl<'a, T> IterMut<'a, T> {
    fn into_slice(self) -> &'a mut [T] {
        intrinsic::same(intrinsic::same::<_, Iter<T>>(self).as_slice())
    }
}

#[device(std)]
impl<'a, T> ChunksExact<'a, T> {
    fn remainder(&self) -> &'a [T] {
        let &(_, slice, size): &Pieces<T> = intrinsic::same(self);
        halves(
            slice,
            intrinsic::len(slice).wrapping_sub(intrinsic::len(slice) % size),
        )
        .1
    }
}

#[device(std)]
impl<'a, T> ChunksExactMut<'a, T> {
    fn into_remainder(self) -> &'a mut [T] {
        intrinsic::same(intrinsic::same::<_, ChunksExact<T>>(self).remainder())
    }
}

#[device(std)]
impl<'a, T> RChunksExact<'a, T> {
    fn remainder(&self) -> &'a [T] {
        let &(_, slice, size): &Pieces<T> = intrinsic::same(self);
        intrinsic::part(slice, 0, intrinsic::len(slice) % size)
    }
}

#[device(std)]
impl<'a, T> RChunksExactMut<'a, T> {
    fn into_remainder(self) -> &'a mut [T] {
        intrinsic::same(intrinsic::same::<_, RChunksExact<T>>(self).remainder())
    }
}

#[device(std)]
impl<'a, T> IntoIterator for &'a [T] {
    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

#[device(std)]
impl<'a, T> IntoIterator for &'a mut [T] {
    fn into_iter(self) -> IterMut<'a, T> {
        self.iter_mut()
    }
}

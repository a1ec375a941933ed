//! Borrowed ranges of a buffer.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use super::region::{Allocation, Region};
use super::{Buffer, Data, host};
use crate::{Device, Error, Result};

/// A range of a [`Buffer`], borrowed for reading.
///
/// A slice that was taken out of bounds is empty, and using it gives [`Error::OutOfRange`].
#[derive(Clone, Copy)]
pub struct Slice<'a, T: Data> {
    allocation: &'a Arc<Allocation>,
    start: usize,
    len: usize,
    whole: bool,
    /// The start and end that were asked for, and the length that they did not fit.
    misfit: Option<[usize; 3]>,
    elements: PhantomData<&'a [T]>,
}

/// A range of a [`Buffer`], borrowed for writing.
///
/// A slice that was taken out of bounds is empty, and using it gives [`Error::OutOfRange`].
pub struct SliceMut<'a, T: Data>(pub(super) Slice<'a, T>);

/// A number, or an array of numbers, whose bytes can be [cast](Slice::cast) to any other.
///
/// # Safety
///
/// It must have no padding, and be valid for any bits.
pub unsafe trait Plain: Data {}

macro_rules! plain {
    ($($number:ty)*) => {$(
        // SAFETY: it is a number.
        unsafe impl Plain for $number {}
    )*};
}
plain!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize half::f16 f32 f64);

// SAFETY: an array adds no padding.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

impl<'a, T: Plain> Slice<'a, T> {
    /// Its bytes as another type, without a copy. Bytes that make no whole element are left out.
    ///
    /// It must start at a multiple of the new type's size in its buffer.
    ///
    /// ```
    /// let words = sortie::Device::best()?.upload(&[1.0_f32, -2.0])?;
    /// assert_eq!(words.as_slice().cast::<u32>()?.get(1)?, Some((-2.0_f32).to_bits()));
    /// # Ok::<(), sortie::Error>(())
    /// ```
    pub fn cast<U: Plain>(self) -> Result<Slice<'a, U>> {
        let (
            Region {
                offset,
                bytes,
                whole,
                ..
            },
            size,
        ) = (self.region()?, size_of::<U>());
        if offset.checked_rem(size) != Some(0) {
            let name = std::any::type_name::<U>();
            let problem =
                format!("a slice that starts at byte {offset} cannot be cast to `{name}`");
            return Err(Error::InvalidArgument(problem));
        }
        Ok(Slice {
            start: offset / size,
            whole: whole && bytes.is_multiple_of(size),
            ..Slice::whole(self.allocation, bytes / size)
        })
    }
}

impl<'a, T: Plain> SliceMut<'a, T> {
    /// See [`Slice::cast`].
    pub fn cast<U: Plain>(self) -> Result<SliceMut<'a, U>> {
        self.0.cast().map(SliceMut)
    }
}

fn same_length(from: usize, to: usize) -> Result<()> {
    if from == to {
        return Ok(());
    }
    Err(Error::LengthMismatch { from, to })
}

impl<'a> Slice<'a, u8> {
    /// A region's bytes.
    ///
    /// # Safety
    ///
    /// Padding among them must only be moved about, and what is written must leave valid elements.
    pub(crate) unsafe fn of_bytes(region: Region<'a>) -> Self {
        Self {
            start: region.offset,
            whole: region.whole,
            ..Self::whole(region.allocation, region.bytes)
        }
    }
}

impl<'a, T: Data> Slice<'a, T> {
    pub(crate) fn whole(allocation: &'a Arc<Allocation>, len: usize) -> Self {
        Self {
            allocation,
            start: 0,
            len,
            whole: true,
            misfit: None,
            elements: PhantomData,
        }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device of its buffer.
    pub fn device(&self) -> &'a Device {
        &self.allocation.device
    }

    /// Its bytes, for a launch. This is where a range that was out of bounds gives its error.
    #[inline]
    pub fn region(&self) -> Result<Region<'a>> {
        if let Some([start, end, len]) = self.misfit {
            return Err(Error::OutOfRange { start, end, len });
        }
        let stride = self.device().stride::<T>();
        Ok(Region {
            allocation: self.allocation,
            offset: self.start * stride,
            bytes: self.len * stride,
            whole: self.whole,
        })
    }

    /// A part of it, counted from its own start.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        let start = match range.start_bound() {
            Bound::Included(&start) => Some(start),
            Bound::Excluded(&before) => before.checked_add(1),
            Bound::Unbounded => Some(0),
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.checked_add(1),
            Bound::Excluded(&end) => Some(end),
            Bound::Unbounded => Some(self.len),
        };
        match (start, end) {
            (Some(start), Some(end)) if start <= end && end <= self.len => Self {
                start: self.start + start,
                len: end - start,
                whole: self.whole && end - start == self.len,
                ..*self
            },
            _ => {
                let asked = [start, end, Some(self.len)].map(|n| n.unwrap_or(usize::MAX));
                Self {
                    len: 0,
                    misfit: self.misfit.or(Some(asked)),
                    ..*self
                }
            }
        }
    }

    /// The parts before and from `mid`.
    pub fn split_at(&self, mid: usize) -> (Self, Self) {
        (self.slice(..mid), self.slice(mid..))
    }

    /// Waits for queued work, and copies the elements to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        host::download(self.region()?, self.len)
    }

    /// Waits for queued work, and copies the elements into a slice of the same length.
    pub fn copy_to_slice(&self, to: &mut [T]) -> Result<()> {
        let region = self.region()?;
        same_length(self.len, to.len())?;
        host::download_into(region, to)
    }

    /// Waits for queued work, and gives one element, or `None` if the index is past the end.
    pub fn get(&self, index: usize) -> Result<Option<T>> {
        self.region()?;
        if index >= self.len {
            return Ok(None);
        }
        Ok(self.slice(index..=index).to_vec()?.pop())
    }

    /// A new buffer on the same device with the same elements.
    pub fn try_clone(&self) -> Result<Buffer<T>> {
        // SAFETY: it is overwritten before anyone can read it.
        let mut copy = unsafe { self.device().uninit(self.len)? };
        copy.copy_from(*self)?;
        Ok(copy)
    }
}

impl<'a, T: Data> SliceMut<'a, T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The device of its buffer.
    pub fn device(&self) -> &'a Device {
        self.0.device()
    }

    /// Its bytes, for a launch. This is where a range that was out of bounds gives its error.
    #[inline]
    pub fn region(&self) -> Result<Region<'a>> {
        self.0.region()
    }

    /// All of it, for reading.
    pub fn as_slice(&self) -> Slice<'_, T> {
        self.0
    }

    /// All of it, borrowed for a shorter time.
    pub fn as_mut_slice(&mut self) -> SliceMut<'_, T> {
        SliceMut(self.0)
    }

    /// A part of it for reading, counted from its own start.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Slice<'_, T> {
        self.0.slice(range)
    }

    /// A part of it, counted from its own start.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> SliceMut<'_, T> {
        SliceMut(self.0.slice(range))
    }

    /// The parts before and from `mid`.
    pub fn split_at_mut(&mut self, mid: usize) -> (SliceMut<'_, T>, SliceMut<'_, T>) {
        self.as_mut_slice().into_split_at(mid)
    }

    /// The parts before and from `mid`, for as long as this one was borrowed.
    pub fn into_split_at(self, mid: usize) -> (Self, Self) {
        let (head, tail) = self.0.split_at(mid);
        (Self(head), Self(tail))
    }

    /// See [`Slice::to_vec`].
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.0.to_vec()
    }

    /// See [`Slice::get`].
    pub fn get(&self, index: usize) -> Result<Option<T>> {
        self.0.get(index)
    }

    /// Overwrites it with as many elements from the host.
    pub fn copy_from_slice(&mut self, from: &[T]) -> Result<()> {
        let region = self.region()?;
        same_length(from.len(), self.len())?;
        // SAFETY: the region is borrowed for writing, and holds as many of `T`.
        unsafe { host::upload(region, from) }
    }

    /// Overwrites it with a buffer or slice of the same length, on any device.
    pub fn copy_from<'b>(&mut self, from: impl Into<Slice<'b, T>>) -> Result<()> {
        let from = from.into();
        let (source, target) = (from.region()?, self.region()?);
        same_length(from.len(), self.len())?;
        if !self.device().same_device(from.device()) {
            return host::relay(from, self.as_mut_slice());
        }
        // SAFETY: they have one type and length, and a slice for writing overlaps no other.
        unsafe { self.device().queue().copy(target, source) }
    }
}

impl<'a, T: Data> From<&'a Buffer<T>> for Slice<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        buffer.as_slice()
    }
}

impl<'a, T: Data> From<&Slice<'a, T>> for Slice<'a, T> {
    fn from(slice: &Self) -> Self {
        *slice
    }
}

impl<'a, T: Data> From<SliceMut<'a, T>> for Slice<'a, T> {
    fn from(slice: SliceMut<'a, T>) -> Self {
        slice.0
    }
}

impl<'a, T: Data> From<&'a mut Buffer<T>> for SliceMut<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        buffer.as_mut_slice()
    }
}

impl<'a, T: Data> From<&'a mut SliceMut<'_, T>> for SliceMut<'a, T> {
    fn from(slice: &'a mut SliceMut<'_, T>) -> Self {
        slice.as_mut_slice()
    }
}

/// The type, length and device, but not the elements.
impl<T: Data> fmt::Debug for Slice<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (element, device) = (std::any::type_name::<T>(), self.device().name());
        write!(f, "[{element}; {}] on {device}", self.len)
    }
}

impl<T: Data> fmt::Debug for SliceMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

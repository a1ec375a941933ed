//! Typed memory on a device.

mod host;
mod landing;
mod region;
mod slice;

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;

pub(crate) use host::room;
pub use landing::HostBuffer;
pub(crate) use region::Allocation;
pub use region::Region;
pub use slice::{Plain, Slice, SliceMut};
use sortie_front::Data;

use crate::backend::ALIGN;
use crate::{Device, Error, Result};

/// Elements in a device's memory. Dropping it is safe at any time: queued work keeps the memory.
///
/// ```
/// let device = sortie::Device::best()?;
/// let mut numbers = device.zeros::<i32>(5)?;
/// numbers.slice_mut(1..3).copy_from_slice(&[7, 8])?;
/// assert_eq!(numbers.to_vec()?, [0, 7, 8, 0, 0]);
/// assert_eq!(numbers.get(2)?, Some(8));
/// # Ok::<(), sortie::Error>(())
/// ```
pub struct Buffer<T: Data> {
    allocation: Arc<Allocation>,
    len: usize,
    elements: PhantomData<T>,
}

impl Device {
    /// A buffer with a copy of these elements.
    pub fn upload<T: Data>(&self, elements: &[T]) -> Result<Buffer<T>> {
        // SAFETY: it is overwritten before anyone can read it.
        let mut buffer = unsafe { self.uninit(elements.len())? };
        buffer.copy_from_slice(elements)?;
        Ok(buffer)
    }

    /// A buffer of zeros. An enum takes its first variant, and an option is `None`.
    pub fn zeros<T: Data>(&self, len: usize) -> Result<Buffer<T>> {
        // SAFETY: it is overwritten before anyone can read it.
        let buffer = unsafe { self.uninit::<T>(len)? };
        if !self.starts_as_zeros::<T>() {
            // SAFETY: encoded zeros are valid for every type.
            unsafe { self.queue().zero(buffer.region())? };
        }
        Ok(buffer)
    }

    /// A buffer that holds whatever was in its memory.
    ///
    /// # Safety
    ///
    /// No element may be read before it is written.
    pub unsafe fn uninit<T: Data>(&self, len: usize) -> Result<Buffer<T>> {
        if align_of::<T>() > ALIGN {
            let name = std::any::type_name::<T>();
            let problem = format!("`{name}` is aligned to more than a buffer's {ALIGN} bytes");
            return Err(Error::InvalidArgument(problem));
        }
        let buffer = Buffer {
            allocation: Allocation::new(self, len, self.stride::<T>())?,
            len,
            elements: PhantomData,
        };
        if self.starts_as_zeros::<T>() {
            let start = buffer.region().place().address();
            let zero = T::decode(&vec![0; T::SIZE]);
            crate::backend::threads::spread(len, 1 << 14, 1 << 16, &|piece| {
                // SAFETY: the buffer has room for `len`, and no work on the host is left queued.
                piece.for_each(|index| unsafe { (start as *mut T).add(index).write(zero) });
            });
        }
        Ok(buffer)
    }

    /// Whether even an output must hold valid elements, since a launch that is not native code
    /// encodes all of it beforehand.
    fn starts_as_zeros<T: Data>(&self) -> bool {
        !T::NATIVE && self.runs_native()
    }

    /// Like [`uninit`](Self::uninit), for a small result that a kernel writes once and the host
    /// reads at once. Where it can, it lies in host memory, so that reading it costs only the wait.
    /// It does not suit atomics, and dropping it may wait for the kernel.
    ///
    /// # Safety
    ///
    /// No element may be read before it is written.
    pub unsafe fn uninit_for_host<T: Data>(&self, len: usize) -> Result<Buffer<T>> {
        let bytes = len
            .checked_mul(self.stride::<T>())
            .filter(|_| align_of::<T>() <= ALIGN);
        match bytes.and_then(|bytes| Allocation::visible(self, bytes)) {
            Some(allocation) => Ok(Buffer {
                allocation,
                len,
                elements: PhantomData,
            }),
            // SAFETY: the caller's promise is the same.
            None => unsafe { self.uninit(len) },
        }
    }

    /// The bytes that one element takes in this device's buffers.
    #[inline]
    pub fn stride<T: Data>(&self) -> usize {
        if T::NATIVE || self.runs_native() {
            size_of::<T>()
        } else {
            T::SIZE
        }
    }
}

impl<T: Data> Buffer<T> {
    /// The allocation must hold `len` valid elements.
    pub(crate) unsafe fn over(allocation: Arc<Allocation>, len: usize) -> Self {
        let elements = PhantomData;
        Self {
            allocation,
            len,
            elements,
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

    /// The handle that made it, on whose queue its copies go.
    pub fn device(&self) -> &Device {
        &self.allocation.device
    }

    /// Its bytes, for a launch.
    #[inline]
    pub fn region(&self) -> Region<'_> {
        Region {
            allocation: &self.allocation,
            offset: 0,
            bytes: self.len * self.device().stride::<T>(),
            whole: true,
        }
    }

    /// All of it, for reading.
    pub fn as_slice(&self) -> Slice<'_, T> {
        Slice::whole(&self.allocation, self.len)
    }

    /// All of it, for writing.
    pub fn as_mut_slice(&mut self) -> SliceMut<'_, T> {
        SliceMut(self.as_slice())
    }

    /// A range of it, for reading. A range out of bounds gives its error when the slice is used.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Slice<'_, T> {
        self.as_slice().slice(range)
    }

    /// A range of it, for writing. A range out of bounds gives its error when the slice is used.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> SliceMut<'_, T> {
        SliceMut(self.slice(range))
    }

    /// The parts before and from `mid`, for writing.
    pub fn split_at_mut(&mut self, mid: usize) -> (SliceMut<'_, T>, SliceMut<'_, T>) {
        self.as_mut_slice().into_split_at(mid)
    }

    /// Keeps at most the first `len` elements. The memory of the rest is held until it is dropped.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// Waits for queued work, and copies the elements to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.as_slice().to_vec()
    }

    /// Waits for queued work, and copies the elements into a slice of the same length.
    pub fn copy_to_slice(&self, to: &mut [T]) -> Result<()> {
        self.as_slice().copy_to_slice(to)
    }

    /// Waits for queued work, and gives one element, or `None` if the index is past the end.
    pub fn get(&self, index: usize) -> Result<Option<T>> {
        self.as_slice().get(index)
    }

    /// Overwrites it with as many elements from the host.
    pub fn copy_from_slice(&mut self, from: &[T]) -> Result<()> {
        self.as_mut_slice().copy_from_slice(from)
    }

    /// Overwrites it with a buffer or slice of the same length, on any device.
    pub fn copy_from<'a>(&mut self, from: impl Into<Slice<'a, T>>) -> Result<()> {
        self.as_mut_slice().copy_from(from)
    }

    /// A new buffer on the same device with the same elements.
    pub fn try_clone(&self) -> Result<Self> {
        self.as_slice().try_clone()
    }
}

/// The type, length and device, but not the elements.
impl<T: Data> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.as_slice().fmt(f)
    }
}

//! Plain writes to any element of a buffer, for callers who know that no two meet.

use std::marker::PhantomData;

use sortie_front::Argument;

use super::primitive::checked;
use super::{Binder, Capture, Cpu, Describer, Role};
use crate::launch::Access;
use crate::{Buffer, Data, Result, Slice, SliceMut, device};

/// A buffer that a kernel may write anywhere. Inside the kernel it is a [`Scattered`].
#[derive(Clone, Copy, Debug)]
pub struct Scatter<'a, T: Data>(Slice<'a, T>, Access);

impl<'a, T: Data> Scatter<'a, T> {
    /// # Safety
    ///
    /// The slice must be the caller's to write.
    pub(super) unsafe fn new(slice: Slice<'a, T>) -> Self {
        Self(slice, Access::Write)
    }

    /// For a launch that writes every element, and reads none that it has not written.
    pub(crate) fn overwriting(slice: SliceMut<'a, T>) -> Self {
        Self(slice.into(), Access::Overwrite)
    }
}

impl<T: Data> Buffer<T> {
    /// Lends it to kernels that write where they choose, which is `unsafe`.
    ///
    /// ```
    /// use sortie::prelude::*;
    ///
    /// let device = Device::best()?;
    /// let mut reversed = device.zeros::<usize>(3)?;
    /// let slots = reversed.as_scattered();
    /// // SAFETY: each item writes an element of its own.
    /// device.range(0..3).for_each(kernel!(|i| unsafe { slots.set(2 - i, i) }))?;
    /// assert_eq!(reversed.to_vec()?, [2, 1, 0]);
    /// # Ok::<(), sortie::Error>(())
    /// ```
    pub fn as_scattered(&mut self) -> Scatter<'_, T> {
        Scatter(self.as_slice(), Access::Write)
    }
}

impl<T: Data> SliceMut<'_, T> {
    /// See [`Buffer::as_scattered`].
    pub fn as_scattered(&mut self) -> Scatter<'_, T> {
        Scatter(self.as_slice(), Access::Write)
    }
}

impl Describer<'_> {
    /// A buffer as a [`Scattered`], which on a device is a tuple of one slice.
    pub(crate) fn scattered<T: Data>(&mut self, writable: bool) -> Argument {
        Argument::Struct(None, vec![self.buffer::<T>(writable)])
    }
}

// SAFETY: it is one buffer throughout, which is borrowed for writing as long as the view lasts.
unsafe impl<'a, T: Data> Capture for Scatter<'a, T> {
    type View = Scattered<'a, T>;

    fn describe(describer: &mut Describer) -> Argument {
        describer.scattered::<T>(true)
    }

    #[inline]
    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        binder.buffer(self.0, self.1, Role::Whole)
    }

    #[inline]
    fn view(&self, cpu: &mut Cpu) -> Self::View {
        Scattered::new(cpu.locate(&self.0), self.0.len())
    }
}

/// Elements that every lane of a launch can read and write. Indices are checked; races are not.
///
/// # Safety
///
/// While one lane writes an element, no other may read or write it, unless a barrier of their
/// group lies between the two. A launch must reach a buffer through one captured name only.
#[derive(Clone, Copy, Debug)]
pub struct Scattered<'a, T> {
    start: *mut T,
    len: usize,
    elements: PhantomData<&'a [T]>,
}

// SAFETY: every access is unsafe, and its caller rules out races.
unsafe impl<T: Data> Send for Scattered<'_, T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Data> Sync for Scattered<'_, T> {}

impl<'a, T: Data> Scattered<'a, T> {
    #[inline(always)]
    pub(crate) fn new(start: *mut T, len: usize) -> Self {
        Self {
            start,
            len,
            elements: PhantomData,
        }
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// All the elements, which nothing may write while they are lent.
    #[inline(always)]
    pub(crate) unsafe fn as_slice(&self) -> &'a [T] {
        // SAFETY: the caller's promise is the same.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }
    }

    /// One element, unchecked.
    ///
    /// # Safety
    ///
    /// The index must be in bounds, and nothing else may use the element meanwhile.
    #[inline(always)]
    pub unsafe fn get_unchecked_mut(&self, index: usize) -> &'a mut T {
        // SAFETY: the caller's promise is the same.
        unsafe { &mut *self.start.add(index) }
    }

    /// A copy of one element, unchecked.
    ///
    /// # Safety
    ///
    /// The index must be in bounds, and nothing may write the element meanwhile.
    #[inline(always)]
    pub unsafe fn get_unchecked(&self, index: usize) -> T {
        // SAFETY: the caller's promise is the same.
        unsafe { self.start.add(index).read() }
    }

    /// `len` elements from `start`, unchecked.
    ///
    /// # Safety
    ///
    /// They must be in bounds, and nothing else may use them meanwhile.
    #[inline(always)]
    pub unsafe fn part_unchecked_mut(&self, start: usize, len: usize) -> &'a mut [T] {
        // SAFETY: the caller's promise is the same.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(start), len) }
    }

    /// Writes a value if there is one. If not, the element may be left holding anything, which
    /// lets native code do without a branch.
    ///
    /// # Safety
    ///
    /// As for [`get_unchecked_mut`](Self::get_unchecked_mut).
    #[inline(always)]
    pub(crate) unsafe fn offer(&self, index: usize, value: Option<T>) {
        use std::mem::MaybeUninit;
        let value = value.map_or(MaybeUninit::uninit(), MaybeUninit::new);
        // SAFETY: the caller's promise is the same.
        unsafe { self.start.add(index).cast::<MaybeUninit<T>>().write(value) }
    }
}

#[device(shadow)]
impl<'a, T: Data> Scattered<'a, T> {
    pub fn len(&self) -> usize {
        let (elements,): &(&[T],) = intrinsic::same(self);
        intrinsic::len(*elements)
    }

    pub(crate) unsafe fn as_slice(&self) -> &'a [T] {
        let (elements,): &(&[T],) = intrinsic::same(self);
        *elements
    }

    pub unsafe fn get_unchecked_mut(&self, index: usize) -> &'a mut T {
        let (elements,): &(&[T],) = intrinsic::same(self);
        intrinsic::element(*elements, index)
    }

    pub unsafe fn get_unchecked(&self, index: usize) -> T {
        // SAFETY: the caller's promise is the same.
        *unsafe { self.get_unchecked_mut(index) }
    }

    pub unsafe fn part_unchecked_mut(&self, start: usize, len: usize) -> &'a mut [T] {
        let (elements,): &(&[T],) = intrinsic::same(self);
        intrinsic::part(*elements, start, len)
    }

    pub(crate) unsafe fn offer(&self, index: usize, value: Option<T>) {
        if let Some(value) = value {
            // SAFETY: the caller's promise is the same.
            *unsafe { self.get_unchecked_mut(index) } = value;
        }
    }
}

#[device]
impl<'a, T: Data> Scattered<'a, T> {
    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Reads an element.
    ///
    /// # Safety
    ///
    /// No other lane may be writing it.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn get(&self, index: usize) -> T {
        checked(index, self.len());
        // SAFETY: it is in bounds, and the caller vouches for the rest.
        unsafe { self.get_unchecked(index) }
    }

    /// Writes an element.
    ///
    /// # Safety
    ///
    /// No other lane may be reading or writing it.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn set(&self, index: usize, value: T) {
        // SAFETY: the caller's promise is the same.
        *unsafe { self.get_mut(index) } = value;
    }

    /// Lends an element.
    ///
    /// # Safety
    ///
    /// Nothing else may use it meanwhile.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn get_mut(&self, index: usize) -> &'a mut T {
        checked(index, self.len());
        // SAFETY: it is in bounds, and the caller vouches for the rest.
        unsafe { self.get_unchecked_mut(index) }
    }
}

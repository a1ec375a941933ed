//! The sources that give elements: of a buffer or of host memory, singly or in chunks.

use std::ops::Range;
use std::ptr::NonNull;

use sortie_front::Argument;

use super::{Chain, Indexed, IntoChain, Items};
use crate::kernel::primitive::{assume, element, part};
use crate::kernel::{
    Binder, Capture, Count, Cpu, Describer, Origin, Role, Scattered, capture_fields,
};
use crate::launch::Access;
use crate::{Buffer, Data, Device, Error, Result, Slice, SliceMut, device, kernel};

#[derive(Clone, Copy, Debug)]
enum Home<'a, T: Data> {
    Buffer(Slice<'a, T>),
    /// It is written only by native code.
    Host(&'a Device, NonNull<[T]>),
}

/// The memory that a source borrows, for writing too if `WRITES`.
#[derive(Debug)]
pub struct Source<'a, T: Data, const WRITES: bool> {
    home: Home<'a, T>,
    access: Access,
    per_item: usize,
}

// SAFETY: it stands for a slice of `T`, which is `Send` and `Sync`.
unsafe impl<T: Data, const WRITES: bool> Send for Source<'_, T, WRITES> {}
// SAFETY: as for `Send`; nothing safe writes through a shared one.
unsafe impl<T: Data, const WRITES: bool> Sync for Source<'_, T, WRITES> {}

impl<T: Data> Clone for Source<'_, T, false> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Data> Copy for Source<'_, T, false> {}

impl<'a, T: Data, const WRITES: bool> Source<'a, T, WRITES> {
    #[inline]
    fn new(home: Home<'a, T>, access: Access, per_item: usize) -> Self {
        Self {
            home,
            access,
            per_item,
        }
    }

    #[inline]
    fn device(&self) -> &'a Device {
        match self.home {
            Home::Buffer(slice) => slice.device(),
            Home::Host(device, _) => device,
        }
    }

    #[inline]
    fn len(&self) -> usize {
        match self.home {
            Home::Buffer(slice) => slice.len(),
            Home::Host(_, elements) => elements.len(),
        }
    }

    #[inline]
    fn span(&self) -> Result<usize> {
        if let Home::Buffer(slice) = self.home {
            slice.region()?;
        }
        match self.per_item {
            0 => Err(Error::InvalidArgument(
                "the size of a chunk must not be 0".into(),
            )),
            1 => Ok(self.len()),
            size => Ok(self.len().div_ceil(size)),
        }
    }

    #[inline]
    fn streamed(&self) -> usize {
        match self.home {
            Home::Buffer(_) => 0,
            Home::Host(..) => T::SIZE * self.per_item,
        }
    }

    #[inline]
    fn window(&self, items: Range<usize>) -> Self {
        let [start, end] = [items.start, items.end].map(|i| self.len().min(i * self.per_item));
        let home = match self.home {
            Home::Buffer(slice) => Home::Buffer(slice.slice(start..end)),
            Home::Host(device, elements) => {
                // SAFETY: the start has been clamped to the length.
                let first = unsafe { elements.cast::<T>().add(start) };
                Home::Host(device, NonNull::slice_from_raw_parts(first, end - start))
            }
        };
        Self { home, ..*self }
    }
}

/// The elements that a [`Source`] borrows, inside a kernel.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Elements<'a, T, const WRITES: bool>(Scattered<'a, T>);

// SAFETY: it is one buffer throughout, or host memory, borrowed as long as the view lasts.
unsafe impl<'a, T: Data, const WRITES: bool> Capture for Source<'a, T, WRITES> {
    type View = Elements<'a, T, WRITES>;

    fn describe(describer: &mut Describer) -> Argument {
        Argument::Struct(None, vec![describer.scattered::<T>(WRITES)])
    }

    #[inline]
    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        let role = Role::PerItem(self.per_item);
        let binder = binder.named(match self.access {
            Access::Overwrite => "output",
            _ => "source",
        });
        match self.home {
            Home::Buffer(slice) => binder.buffer(slice, self.access, role),
            Home::Host(..) if WRITES => {
                assert!(binder.native, "only native code writes to host memory");
                Ok(())
            }
            // SAFETY: the elements are borrowed for reading.
            Home::Host(_, elements) => binder.upload(unsafe { elements.as_ref() }, role),
        }
    }

    #[inline]
    fn view(&self, cpu: &mut Cpu) -> Self::View {
        let start = match &self.home {
            Home::Buffer(slice) if WRITES && self.access == Access::Overwrite => {
                let start = cpu.locate(slice);
                cpu.output(start, slice.len())
            }
            Home::Buffer(slice) => cpu.locate(slice),
            Home::Host(_, elements) => cpu.copy().unwrap_or(elements.as_ptr().cast()),
        };
        Elements(Scattered::new(start, self.len()))
    }
}

/// A chain of references to elements. See [`Buffer::iter`] and [`Device::iter`].
#[device]
#[derive(Clone, Copy, Debug)]
#[must_use = "a chain does nothing until it has an end"]
pub struct Iter<S>(S);
capture_fields!(Iter<S> 0: S);

/// A chain of mutable references to elements. See [`Buffer::iter_mut`].
pub type IterMut<'a, T> = Iter<Source<'a, T, true>>;

/// A chain of slices. See [`Buffer::chunks`] and [`Buffer::chunks_mut`].
#[device]
#[derive(Clone, Copy, Debug)]
#[must_use = "a chain does nothing until it has an end"]
pub struct Chunks<S, N = Count>(S, N);
capture_fields!(Chunks<S, N> 0: S, 1: N);

#[device]
impl<'a, T: Data> Items for Iter<Elements<'a, T, false>> {
    type Item = &'a T;

    #[inline(always)]
    unsafe fn item(&self, start: usize, offset: usize) -> Option<&'a T> {
        // SAFETY: the index is in the span, and nothing writes the elements.
        Some(unsafe { element(self.0.0.as_slice(), start.wrapping_add(offset)) })
    }
}

#[device]
impl<'a, T: Data> Items for Iter<Elements<'a, T, true>> {
    type Item = &'a mut T;

    #[inline(always)]
    unsafe fn item(&self, start: usize, offset: usize) -> Option<&'a mut T> {
        // SAFETY: the index is in the span, and is asked for once.
        Some(unsafe { self.0.0.get_unchecked_mut(start.wrapping_add(offset)) })
    }
}

#[device]
impl<T: Data, const WRITES: bool> Chunks<Elements<'_, T, WRITES>, usize> {
    /// The start and length of a chunk, whose index must be in the span.
    #[inline(always)]
    unsafe fn bounds(&self, index: usize) -> (usize, usize) {
        let (start, len) = (index.wrapping_mul(self.1), self.0.0.len());
        // SAFETY: no chunk is empty.
        unsafe { assume(start < len) };
        (start, self.1.min(len.wrapping_sub(start)))
    }
}

#[device]
impl<'a, T: Data> Items for Chunks<Elements<'a, T, false>, usize> {
    type Item = &'a [T];

    #[inline(always)]
    unsafe fn item(&self, start: usize, offset: usize) -> Option<&'a [T]> {
        // SAFETY: the index is in the span, and nothing writes the elements.
        unsafe {
            let (first, len) = self.bounds(start.wrapping_add(offset));
            Some(part(self.0.0.as_slice(), first, len))
        }
    }
}

#[device]
impl<'a, T: Data> Items for Chunks<Elements<'a, T, true>, usize> {
    type Item = &'a mut [T];

    #[inline(always)]
    unsafe fn item(&self, start: usize, offset: usize) -> Option<&'a mut [T]> {
        // SAFETY: the index is in the span, and is asked for once.
        unsafe {
            let (first, len) = self.bounds(start.wrapping_add(offset));
            Some(self.0.0.part_unchecked_mut(first, len))
        }
    }
}

macro_rules! sources {
    ($($name:ident $writes:literal $item:ty $([$size:tt])?;)*) => {$(
        // SAFETY: the span counts the elements or chunks that there are.
        unsafe impl<'a, T: Data> Chain for $name<Source<'a, T, $writes>> {
            type Item = $item;
            const FILTERED: bool = false;

            #[inline]
            fn device(&self) -> &Device {
                self.0.device()
            }

            #[inline]
            fn span(&self) -> Result<usize> {
                self.0.span()
            }

            #[inline]
            fn streamed(&self) -> usize {
                self.0.streamed()
            }

            #[inline]
            unsafe fn window(&self, indices: Range<usize>) -> Self {
                Self(self.0.window(indices) $(, self.$size)?)
            }
        }

        impl<T: Data> Indexed for $name<Source<'_, T, $writes>> {}
    )*};
}

sources! {
    Iter false &'a T;
    Iter true &'a mut T;
    Chunks false &'a [T] [1];
    Chunks true &'a mut [T] [1];
}

fn chunks<T: Data, const WRITES: bool>(
    slice: Slice<'_, T>,
    access: Access,
    size: usize,
) -> Chunks<Source<'_, T, WRITES>> {
    let size = size.min(slice.len().max(1));
    Chunks(Source::new(Home::Buffer(slice), access, size), Count(size))
}

impl<'a, T: Data> IterMut<'a, T> {
    /// Elements that the launch must overwrite, and never read.
    #[inline]
    pub(super) fn overwriting(slice: SliceMut<'a, T>) -> Self {
        Self(Source::new(
            Home::Buffer(slice.into()),
            Access::Overwrite,
            1,
        ))
    }

    /// The same in host memory, for a device that runs native code.
    pub(super) fn overwriting_host(device: &'a Device, room: &'a mut [T]) -> Self {
        Self(Source::new(
            Home::Host(device, room.into()),
            Access::Overwrite,
            1,
        ))
    }
}

impl Device {
    /// A chain of references to elements in host memory. They go to the device in parts, so they
    /// may take more memory than it has.
    ///
    /// ```
    /// use sortie::prelude::*;
    ///
    /// let device = Device::best()?;
    /// assert_eq!(device.iter(&[1.0, 2.5_f32]).map(kernel!(|x| x * 2.0)).to_vec()?, [2.0, 5.0]);
    /// # Ok::<(), sortie::Error>(())
    /// ```
    pub fn iter<'a, T: Data>(&'a self, elements: &'a [T]) -> Iter<Source<'a, T, false>> {
        Iter(Source::new(
            Home::Host(self, elements.into()),
            Access::Read,
            1,
        ))
    }
}

impl<'a, T: Data> Slice<'a, T> {
    /// See [`Buffer::iter`].
    #[inline]
    pub fn iter(&self) -> Iter<Source<'a, T, false>> {
        Iter(Source::new(Home::Buffer(*self), Access::Read, 1))
    }

    /// See [`Buffer::chunks`].
    pub fn chunks(&self, size: usize) -> Chunks<Source<'a, T, false>> {
        chunks(*self, Access::Read, size)
    }
}

macro_rules! owners {
    ($($owner:ty),*) => {$(
        impl<T: Data> $owner {
            /// A chain of references to the elements.
            #[inline]
            pub fn iter(&self) -> Iter<Source<'_, T, false>> {
                self.as_slice().iter()
            }

            /// A chain of mutable references to the elements.
            #[inline]
            pub fn iter_mut(&mut self) -> IterMut<'_, T> {
                self.as_mut_slice().into_chain()
            }

            /// A chain of slices of `size` elements, of which the last may be shorter. A size of 0
            /// gives an error at the chain's end.
            pub fn chunks(&self, size: usize) -> Chunks<Source<'_, T, false>> {
                self.as_slice().chunks(size)
            }

            /// Like [`chunks`](Self::chunks), but each item may write to its slice.
            pub fn chunks_mut(&mut self, size: usize) -> Chunks<Source<'_, T, true>> {
                chunks(self.as_slice(), Access::Write, size)
            }

            /// Sets every element. Filling a whole buffer makes it readable again after a fault.
            #[track_caller]
            pub fn fill(&mut self, value: T) -> Result<()> {
                fill(self.as_mut_slice(), value, Origin::here("fill"))
            }
        }

        impl<'r, T: Data> IntoChain for &'r $owner {
            type Chain = Iter<Source<'r, T, false>>;

            #[inline]
            fn into_chain(self) -> Self::Chain {
                self.iter()
            }
        }

        impl<'r, T: Data> IntoChain for &'r mut $owner {
            type Chain = IterMut<'r, T>;

            #[inline]
            fn into_chain(self) -> Self::Chain {
                self.iter_mut()
            }
        }
    )*};
}
owners!(Buffer<T>, SliceMut<'_, T>);

fn fill<T: Data>(slice: SliceMut<T>, value: T, origin: Origin) -> Result<()> {
    let slots = IterMut::overwriting(slice);
    super::visit::run::<_, true>(&slots.map(kernel!(|slot| *slot = value)), origin)
}

impl<'a, T: Data> IntoChain for Slice<'a, T> {
    type Chain = Iter<Source<'a, T, false>>;

    fn into_chain(self) -> Self::Chain {
        self.iter()
    }
}

impl<'a, T: Data> IntoChain for &Slice<'a, T> {
    type Chain = Iter<Source<'a, T, false>>;

    fn into_chain(self) -> Self::Chain {
        self.iter()
    }
}

impl<'a, T: Data> IntoChain for SliceMut<'a, T> {
    type Chain = IterMut<'a, T>;

    #[inline]
    fn into_chain(self) -> Self::Chain {
        Iter(Source::new(Home::Buffer(self.into()), Access::Write, 1))
    }
}

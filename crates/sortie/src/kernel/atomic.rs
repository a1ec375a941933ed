//! A buffer as atomics, which is the safe way to write where the data says.

use std::sync::atomic::{AtomicI32, AtomicI64, AtomicIsize, AtomicU32, AtomicU64, AtomicUsize};

use sortie_front::{Argument, AtomicF32, AtomicF64};

use super::{Binder, Capture, Cpu, Describer, Role};
use crate::launch::Access;
use crate::{Buffer, Data, Result, Slice, SliceMut};

/// A number that devices can update atomically.
///
/// # Safety
///
/// `Cell` must have the number's size and layout.
#[diagnostic::on_unimplemented(
    message = "devices have no atomic `{Self}`",
    note = "they have atomic integers and floats of 32 and 64 bits"
)]
pub unsafe trait Atomic: Data {
    /// Its atomic form, such as `AtomicU32`.
    type Cell: Sync + 'static;
}

macro_rules! atomics {
    ($($number:ty: $cell:ty),*) => {$(
        // SAFETY: an atomic is laid out as its number, and buffers are aligned for it.
        unsafe impl Atomic for $number {
            type Cell = $cell;
        }
    )*};
}
atomics!(u32: AtomicU32, i32: AtomicI32, u64: AtomicU64, i64: AtomicI64, usize: AtomicUsize,
    isize: AtomicIsize, f32: AtomicF32, f64: AtomicF64);

/// A buffer that a kernel sees as a slice of atomics, such as `&[AtomicU32]`.
#[derive(Clone, Copy, Debug)]
pub struct Atomics<'a, T: Atomic>(Slice<'a, T>);

impl<T: Atomic> Buffer<T> {
    /// Lends it to kernels as a slice of atomics. Devices have `Ordering::Relaxed` only.
    ///
    /// ```
    /// use sortie::prelude::*;
    ///
    /// let device = Device::best()?;
    /// let mut counts = device.zeros::<u32>(3)?;
    /// let bins = counts.as_atomic();
    /// device.range(0..10).for_each(kernel!(|i| {
    ///     bins[i % 3].fetch_add(1, Ordering::Relaxed);
    /// }))?;
    /// assert_eq!(counts.to_vec()?, [4, 3, 3]);
    /// # Ok::<(), sortie::Error>(())
    /// ```
    ///
    /// The same launch cannot also read it plainly:
    ///
    /// ```compile_fail,E0502
    /// # use sortie::prelude::*;
    /// # let mut counts = Device::best()?.zeros::<u32>(3)?;
    /// let bins = counts.as_atomic();
    /// counts.iter().for_each(kernel!(|&n| bins[0].store(n, Ordering::Relaxed)))?;
    /// # Ok::<(), sortie::Error>(())
    /// ```
    pub fn as_atomic(&mut self) -> Atomics<'_, T> {
        Atomics(self.as_slice())
    }
}

impl<T: Atomic> SliceMut<'_, T> {
    /// See [`Buffer::as_atomic`].
    pub fn as_atomic(&mut self) -> Atomics<'_, T> {
        Atomics(self.as_slice())
    }
}

// SAFETY: it is one buffer throughout, which is borrowed for writing as long as the view lasts.
unsafe impl<'a, T: Atomic> Capture for Atomics<'a, T> {
    type View = &'a [T::Cell];

    fn describe(describer: &mut Describer) -> Argument {
        describer.buffer::<T>(true)
    }

    #[inline]
    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        binder.buffer(self.0, Access::Write, Role::Atomic)
    }

    #[inline]
    fn view(&self, cpu: &mut Cpu) -> Self::View {
        // SAFETY: the layouts are the same, and every access during the borrow is atomic.
        unsafe { std::slice::from_raw_parts(cpu.locate(&self.0).cast(), self.0.len()) }
    }
}

//! Turns each name that a kernel mentions into a [`Capture`].
//!
//! `kernel!` writes `(&name).sortie_capture()`, or `sortie_host_capture` for a name that is used
//! only inside `host(..)`. No one trait could cover values, references and buffers without
//! overlapping, so there are several, and method lookup picks among them while it strips references
//! and smart pointers.

use super::capture::{Borrowed, OnHost};
use super::{Capture, Value};
use crate::{Buffer, Data, Slice, SliceMut};

macro_rules! ways {
    ($($name:ident [$($generics:tt)*] $from:ty => $to:ty, |$this:ident| $body:expr;)*) => {$(
        pub trait $name<'s> {
            type Capture;

            fn sortie_capture(&'s self) -> Self::Capture;

            #[inline]
            fn sortie_host_capture(&'s self) -> Self::Capture {
                self.sortie_capture()
            }
        }

        impl<'s, $($generics)*> $name<'s> for $from {
            type Capture = $to;

            #[inline]
            fn sortie_capture(&'s $this) -> $to {
                $body
            }
        }
    )*};
}

ways! {
    SortieValue [T: Data] T => Value<T>, |self| Value(*self);
    SortieReference ['a, T: Data] &'a T => Borrowed<'a, T>, |self| Borrowed(self);
    SortieCapture [C: Capture + Copy] C => C, |self| *self;
    SortieBuffer [T: Data] Buffer<T> => Slice<'s, T>, |self| self.as_slice();
    SortieSlice [T: Data] SliceMut<'_, T> => Slice<'s, T>, |self| self.as_slice();
}

/// Method lookup comes to this once the receiver has been borrowed again: after the ways above.
pub trait SortieHostReference<'a, T: ?Sized> {
    fn sortie_host_capture(&self) -> OnHost<'a, T>;
}

impl<'a, T: ?Sized> SortieHostReference<'a, T> for &&'a T {
    #[inline]
    fn sortie_host_capture(&self) -> OnHost<'a, T> {
        OnHost(**self)
    }
}

/// And to this, which borrows it mutably, last of all.
pub trait SortieHostValue<'a, T: ?Sized> {
    fn sortie_host_capture(&mut self) -> OnHost<'a, T>;
}

impl<'a, T: ?Sized> SortieHostValue<'a, T> for &'a T {
    #[inline]
    fn sortie_host_capture(&mut self) -> OnHost<'a, T> {
        OnHost(*self)
    }
}

/// Has no impls.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot capture a vector or a slice in the host's memory",
    label = "this stays on the host",
    note = "capture the buffer that `device.upload(&..)` makes of it, or an array"
)]
pub trait Uploaded {}

/// Gives a clear error for a `Vec` or a slice.
pub trait SortieHostMemory<T: Data> {
    fn sortie_capture(&self) -> Slice<'_, T>
    where
        Self: Uploaded,
    {
        unreachable!("nothing implements `Uploaded`")
    }
}

impl<T: Data> SortieHostMemory<T> for [T] {}

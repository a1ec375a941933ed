//! Kernels: what [`kernel!`](macro@crate::kernel) makes, what they capture, and how they are launched.
//!
//! Most programs need nothing from here by name. A function that takes a kernel names
//! [`Kernel`] and [`Code`], and passes it into a kernel of its own as a [`Callable`].

mod atomic;
mod binder;
mod capture;
#[doc(hidden)]
#[allow(missing_docs)]
pub mod captures;
mod fault;
mod host_copy;
mod log;
pub(crate) mod native;
pub(crate) mod primitive;
mod recipe;
mod scatter;
pub(crate) mod slow_path;
pub(crate) mod stage;

use std::marker::PhantomData;
use std::panic::Location;

use sortie_front::shadow::Slot;
use sortie_front::{Argument, Tree};

pub use atomic::{Atomic, Atomics};
pub use binder::Binder;
pub(crate) use binder::Role;
pub(crate) use capture::capture_fields;
pub use capture::{Capture, Count, Fixed, List, Value};
pub(crate) use fault::{Origin, native_fault};
pub use native::Cpu;
pub(crate) use native::runs_natively;
pub use recipe::Describer;
pub(crate) use recipe::{Options, Recipe, Variant};
pub use scatter::{Scatter, Scattered};

use crate::{Result, device};

/// A closure that runs on a device, made by [`kernel!`](macro@crate::kernel). `A` is the tuple of
/// its parameters.
///
/// A kernel copies the values that it captures and borrows the buffers. It can be stored, used
/// many times, and returned:
///
/// ```
/// use sortie::prelude::*;
///
/// fn scale(by: u32) -> Kernel<(usize,), impl Code<(usize,), Output = u32>> {
///     kernel!(|i| i as u32 * by)
/// }
///
/// let device = Device::best()?;
/// assert_eq!(device.range(0..3).map(scale(5)).to_vec()?, [0, 5, 10]);
/// # Ok::<(), sortie::Error>(())
/// ```
#[must_use = "a kernel does nothing until it is launched"]
pub struct Kernel<A, K> {
    code: K,
    names: &'static [&'static str],
    location: &'static Location<'static>,
    parameters: PhantomData<fn(A)>,
}

impl<A, K: Copy> Clone for Kernel<A, K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A, K: Copy> Copy for Kernel<A, K> {}

impl<A, K> std::fmt::Debug for Kernel<A, K> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "the kernel at {}", self.location)
    }
}

/// The captures and body of a [`Kernel`] whose parameters are the tuple `A`.
pub trait Code<A>: Copy + Sync + sealed::Sealed {
    /// What the kernel gives.
    type Output;
    #[doc(hidden)]
    type Captures: List;
    #[doc(hidden)]
    type Native: Fn(A) -> Self::Output + Copy + Send + Sync;
    #[doc(hidden)]
    fn captures(&self) -> &Self::Captures;
    #[doc(hidden)]
    fn native(&self, cpu: &mut Cpu) -> Self::Native;
    #[doc(hidden)]
    fn tree() -> Tree;
}

mod sealed {
    pub trait Sealed {}
    impl<C, F, S> Sealed for super::Closure<C, F, S> {}
}

/// The one kind of [`Code`]: captures, a function from their views to native code, and a shadow.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Closure<C, F, S>(C, F, S);

impl<A, R, C, F, G, S> Code<A> for Closure<C, F, S>
where
    C: List + Copy,
    F: Fn(C::View) -> G + Copy + Sync,
    G: Fn(A) -> R + Copy + Send + Sync,
    S: Fn(Slot<C::View>, Slot<A>, Slot<R>) -> Tree + Copy + Sync,
{
    type Output = R;
    type Captures = C;
    type Native = G;

    #[inline]
    fn captures(&self) -> &C {
        &self.0
    }

    #[inline]
    fn native(&self, cpu: &mut Cpu) -> G {
        (self.1)(self.0.view(cpu))
    }

    fn tree() -> Tree {
        sortie_front::shadow::conjure::<S>()(Slot::NEW, Slot::NEW, Slot::NEW)
    }
}

/// What `kernel!` expands to. The first argument brings in the types that the caller expects.
#[doc(hidden)]
#[inline]
#[track_caller]
pub fn make<A, R, C, F, G, S>(
    _: PhantomData<A>,
    names: &'static [&'static str],
    captures: C,
    native: F,
    shadow: S,
) -> Kernel<A, Closure<C, F, S>>
where
    C: List + Copy,
    F: Fn(C::View) -> G,
    G: Fn(A) -> R,
    S: Fn(Slot<C::View>, Slot<A>, Slot<R>) -> Tree,
{
    Kernel {
        code: Closure(captures, native, shadow),
        names,
        location: Location::caller(),
        parameters: PhantomData,
    }
}

// SAFETY: the captures vouch for themselves, and the macro makes both bodies from one source.
unsafe impl<A, K: Code<A>> Capture for Kernel<A, K> {
    type View = Callable<A, K::Native>;

    fn describe(describer: &mut Describer) -> Argument {
        let captures = K::Captures::describe(describer);
        Argument::Struct(None, vec![captures, Argument::Function(K::tree)])
    }

    #[inline]
    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        binder.origin.enter(self.location);
        self.code.captures().bind_named(self.names, binder)
    }

    #[inline]
    fn view(&self, cpu: &mut Cpu) -> Self::View {
        Callable(self.code.native(cpu), PhantomData)
    }
}

/// A [`Kernel`] as another kernel that captures it sees it.
///
/// ```
/// use sortie::prelude::*;
///
/// let step = kernel!(|x: u32| 3 * x + 1);
/// let twice = kernel!(|i| step.call((step.call((i as u32,)),)));
/// assert_eq!(Device::best()?.range(0..3).map(twice).to_vec()?, [4, 13, 22]);
/// # Ok::<(), sortie::Error>(())
/// ```
pub struct Callable<A, G>(G, PhantomData<fn(A)>);

impl<A, G: Copy> Clone for Callable<A, G> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A, G: Copy> Copy for Callable<A, G> {}

impl<A, R, G: Fn(A) -> R> Callable<A, G> {
    /// Runs the kernel on a tuple of its parameters.
    #[inline(always)]
    pub fn call(&self, parameters: A) -> R {
        (self.0)(parameters)
    }
}

/// What a kernel is on a device: a function of its captures and its parameters.
type Function<A, R> = fn(&(), A) -> R;

#[device(shadow)]
impl<A, R, G: Fn(A) -> R> Callable<A, G> {
    pub fn call(&self, parameters: A) -> R {
        let parts: &((), Function<A, R>) = intrinsic::same(self);
        (parts.1)(&parts.0, parameters)
    }
}

/// Marks work inside a kernel that only the CPU can do: big numbers, allocation, any library.
///
/// An item that reaches it is given up on the device, and is run again natively, from its start,
/// before the launch returns. The answer is that of a native run, whatever the share of such items.
///
/// ```
/// use sortie::prelude::*;
///
/// let digits = kernel!(|i| match i {
///     0..10 => 1,
///     _ => host(|| i.to_string().len()),
/// });
/// assert_eq!(Device::best()?.range(8..12).map(digits).to_vec()?, [1, 1, 2, 2]);
/// # Ok::<(), sortie::Error>(())
/// ```
#[inline]
pub fn host<R>(work: impl FnOnce() -> R) -> R {
    work()
}

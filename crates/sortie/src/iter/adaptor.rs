//! The adaptors. Most are one struct twice over: of captures on the host, and of views in a kernel.

use std::ops::Range;

use sortie_front::Argument;

use super::indices::Counter;
use super::{Chain, Indexed, Items};
use crate::kernel::primitive::lend;
use crate::kernel::{Binder, Callable, Capture, Cpu, Describer, Options, capture_fields};
use crate::{Code, Device, Kernel, Result, device};

/// The methods of an adaptor whose first field is its chain, and whose others are `Copy`.
macro_rules! forward {
    ($($field:tt)*) => {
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
            // SAFETY: the caller's promise is the same.
            Self(unsafe { self.0.window(indices) } $(, self.$field)*)
        }
    };
}

/// See [`Chain::map`].
#[device]
#[derive(Clone, Copy, Debug)]
#[must_use = "a chain does nothing until it has an end"]
pub struct Map<C, K>(pub(super) C, pub(super) K);
capture_fields!(Map<C, K> 0: C, 1: K);

#[device]
impl<I, R, V: Items<Item = I>, G: Fn((I,)) -> R> Items for Map<V, Callable<(I,), G>> {
    type Item = R;

    #[inline(always)]
    unsafe fn item(&self, start: usize, offset: usize) -> Option<R> {
        // SAFETY: the caller's promise is the same.
        let item = unsafe { self.0.item(start, offset) }?;
        Some(self.1.call((item,)))
    }
}

// SAFETY: it has an item wherever its chain has.
unsafe impl<I, C: Chain<Item = I>, K: Code<(I,)>> Chain for Map<C, Kernel<(I,), K>> {
    type Item = K::Output;
    const FILTERED: bool = C::FILTERED;
    forward!(1);
}

impl<I, C: Indexed<Item = I>, K: Code<(I,)>> Indexed for Map<C, Kernel<(I,), K>> {}

/// See [`Chain::filter`].
#[device]
#[derive(Clone, Copy, Debug)]
#[must_use = "a chain does nothing until it has an end"]
pub struct Filter<C, K>(pub(super) C, pub(super) K);
capture_fields!(Filter<C, K> 0: C, 1: K);

#[device]
impl<'x, I, V, G> Items for Filter<V, Callable<(&'x I,), G>>
where
    V: Items<Item = I>,
    G: Fn((&'x I,)) -> bool,
{
    type Item = I;

    #[inline(always)]
    unsafe fn item(&self, start: usize, offset: usize) -> Option<I> {
        // SAFETY: the caller's promise is the same.
        let item = unsafe { self.0.item(start, offset) }?;
        // SAFETY: the kernel gives a `bool`, and none of its captures can hold a reference.
        let keep = self.1.call((unsafe { lend(&item) },));
        if keep { Some(item) } else { None }
    }
}

// SAFETY: its span is its chain's.
unsafe impl<'x, I, C, K> Chain for Filter<C, Kernel<(&'x I,), K>>
where
    C: Chain<Item = I>,
    K: Code<(&'x I,), Output = bool>,
{
    type Item = I;
    const FILTERED: bool = true;
    forward!(1);
}

/// See [`Chain::filter_map`].
#[device]
#[derive(Clone, Copy, Debug)]
#[must_use = "a chain does nothing until it has an end"]
pub struct FilterMap<C, K>(pub(super) C, pub(super) K);
capture_fields!(FilterMap<C, K> 0: C, 1: K);

#[device]
impl<I, R, V, G> Items for FilterMap<V, Callable<(I,), G>>
where
    V: Items<Item = I>,
    G: Fn((I,)) -> Option<R>,
{
    type Item = R;

    #[inline(always)]
    unsafe fn item(&self, start: usize, offset: usize) -> Option<R> {
        // SAFETY: the caller's promise is the same.
        let item = unsafe { self.0.item(start, offset) }?;
        self.1.call((item,))
    }
}

// SAFETY: its span is its chain's.
unsafe impl<I, R, C, K> Chain for FilterMap<C, Kernel<(I,), K>>
where
    C: Chain<Item = I>,
    K: Code<(I,), Output = Option<R>>,
{
    type Item = R;
    const FILTERED: bool = true;
    forward!(1);
}

/// See [`Chain::copied`].
#[device]
#[derive(Clone, Copy, Debug)]
#[must_use = "a chain does nothing until it has an end"]
pub struct Copied<C>(pub(super) C);
capture_fields!(Copied<C> 0: C);

#[device]
impl<'a, T: Copy + 'a, V: Items<Item = &'a T>> Items for Copied<V> {
    type Item = T;

    #[inline(always)]
    unsafe fn item(&self, start: usize, offset: usize) -> Option<T> {
        // SAFETY: the caller's promise is the same.
        Some(*unsafe { self.0.item(start, offset) }?)
    }
}

// SAFETY: it has an item wherever its chain has.
unsafe impl<'a, T: Copy + 'a, C: Chain<Item = &'a T>> Chain for Copied<C> {
    type Item = T;
    const FILTERED: bool = C::FILTERED;
    forward!();
}

impl<'a, T: Copy + 'a, C: Indexed<Item = &'a T>> Indexed for Copied<C> {}

/// Gives an `Option` at every index, which is `None` where a filter dropped the item.
#[device]
#[derive(Clone, Copy)]
pub(super) struct Optional<C>(pub(super) C);
capture_fields!(Optional<C> 0: C);

#[device]
impl<V: Items> Items for Optional<V> {
    type Item = Option<V::Item>;

    #[inline(always)]
    unsafe fn item(&self, start: usize, offset: usize) -> Option<Option<V::Item>> {
        // SAFETY: the caller's promise is the same.
        Some(unsafe { self.0.item(start, offset) })
    }
}

// SAFETY: it has an item at every index.
unsafe impl<C: Chain> Chain for Optional<C> {
    type Item = Option<C::Item>;
    const FILTERED: bool = false;
    forward!();
}

/// See [`Chain::zip`].
#[device]
#[derive(Clone, Copy, Debug)]
#[must_use = "a chain does nothing until it has an end"]
pub struct Zip<A, B>(pub(super) A, pub(super) B);
capture_fields!(Zip<A, B> 0: A, 1: B);

#[device]
impl<A: Items, B: Items> Items for Zip<A, B> {
    type Item = (A::Item, B::Item);

    #[inline(always)]
    unsafe fn item(&self, start: usize, offset: usize) -> Option<(A::Item, B::Item)> {
        // SAFETY: the index is in the span of both.
        unsafe { Some((self.0.item(start, offset)?, self.1.item(start, offset)?)) }
    }
}

// SAFETY: its span is within both chains'.
unsafe impl<A: Chain, B: Chain> Chain for Zip<A, B> {
    type Item = (A::Item, B::Item);
    const FILTERED: bool = A::FILTERED || B::FILTERED;

    #[inline]
    fn device(&self) -> &Device {
        self.0.device()
    }

    #[inline]
    fn span(&self) -> Result<usize> {
        Ok(self.0.span()?.min(self.1.span()?))
    }

    #[inline]
    fn streamed(&self) -> usize {
        self.0.streamed() + self.1.streamed()
    }

    #[inline]
    unsafe fn window(&self, indices: Range<usize>) -> Self {
        // SAFETY: the caller's promise is the same.
        unsafe { Self(self.0.window(indices.clone()), self.1.window(indices)) }
    }
}

impl<A: Indexed, B: Indexed> Indexed for Zip<A, B> {}

/// See [`Chain::enumerate`].
#[derive(Clone, Copy, Debug)]
#[must_use = "a chain does nothing until it has an end"]
pub struct Enumerate<C>(Zip<Counter, C>);

impl<C: Chain> Enumerate<C> {
    #[inline]
    pub(crate) fn new(chain: C) -> Self {
        // A chain with no span is never run.
        Self(Zip(Counter(0, chain.span().unwrap_or(0)), chain))
    }
}

// SAFETY: it is its zip throughout.
unsafe impl<C: Capture> Capture for Enumerate<C> {
    type View = Zip<Counter, C::View>;

    fn describe(describer: &mut Describer) -> Argument {
        Zip::<Counter, C>::describe(describer)
    }

    #[inline]
    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        self.0.bind(binder)
    }

    #[inline]
    fn view(&self, cpu: &mut Cpu) -> Self::View {
        self.0.view(cpu)
    }
}

// SAFETY: the counter is as long as the chain.
unsafe impl<C: Chain> Chain for Enumerate<C> {
    type Item = (usize, C::Item);
    const FILTERED: bool = C::FILTERED;

    #[inline]
    fn device(&self) -> &Device {
        self.0.1.device()
    }

    #[inline]
    fn span(&self) -> Result<usize> {
        self.0.1.span()
    }

    #[inline]
    fn streamed(&self) -> usize {
        self.0.1.streamed()
    }

    #[inline]
    unsafe fn window(&self, indices: Range<usize>) -> Self {
        let counter = self.0.0.window(indices.clone());
        // SAFETY: the caller's promise is the same.
        Self(Zip(counter, unsafe { self.0.1.window(indices) }))
    }
}

impl<C: Indexed> Indexed for Enumerate<C> {}

/// See [`Chain::fast_math`] and [`Chain::unchecked`].
#[derive(Clone, Copy, Debug)]
#[must_use = "a chain does nothing until it has an end"]
pub struct Tuned<C>(pub(super) C, pub(super) Options);

// SAFETY: it is its chain throughout.
unsafe impl<C: Capture> Capture for Tuned<C> {
    type View = C::View;

    fn describe(describer: &mut Describer) -> Argument {
        C::describe(describer)
    }

    #[inline]
    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        binder.variant.options.fast_math |= self.1.fast_math;
        binder.variant.options.unchecked |= self.1.unchecked;
        self.0.bind(binder)
    }

    #[inline]
    fn view(&self, cpu: &mut Cpu) -> C::View {
        self.0.view(cpu)
    }
}

// SAFETY: it has an item wherever its chain has.
unsafe impl<C: Chain> Chain for Tuned<C> {
    type Item = C::Item;
    const FILTERED: bool = C::FILTERED;
    forward!(1);
}

impl<C: Indexed> Indexed for Tuned<C> {}

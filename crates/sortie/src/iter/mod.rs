//! Iterator chains: a source, adaptors, and an end that runs them all in one pass.
//!
//! # How a chain runs
//!
//! A chain is a [`Capture`], so a kernel can take it as an argument. Inside the kernel it is an
//! [`Items`], which computes the item at any index through all the adaptors. Each end is a kernel
//! that asks for every index once: one to a lane for `for_each` and `collect`, and in groups for
//! reductions and filters. The same source runs natively on `cpu`.

mod adaptor;
pub(crate) mod collect;
pub(crate) mod compact;
mod indices;
pub(crate) mod reduce;
mod source;
mod sum;
pub(crate) mod visit;
pub(crate) mod window;

use std::ops::Range;

pub use adaptor::{Copied, Enumerate, Filter, FilterMap, Map, Tuned, Zip};
pub use collect::{Collected, Target};
pub use indices::{Grid, Indices};
pub use source::{Chunks, Elements, Iter, IterMut, Source};
pub use sum::{Number, Summand};

use crate::__private::mirror;
use crate::kernel::{Capture, Options, Origin};
use crate::{Buffer, Code, Data, Device, Kernel, Result, SliceMut, device, kernel};

/// A [`Chain`] as a kernel that captures it sees it. See [`Group::item`](crate::Group::item).
#[device]
pub trait Items {
    /// What the chain gives.
    type Item;

    /// The item at `start + offset`, or `None` if a filter dropped it.
    ///
    /// # Safety
    ///
    /// The index must be below the chain's span, and in the same row of any grid as `start`. If the
    /// chain writes, no index may be asked for twice.
    unsafe fn item(&self, start: usize, offset: usize) -> Option<Self::Item>;
}

/// A parallel iterator on a device. Names, items and meanings are those of std and rayon.
///
/// ```
/// use sortie::prelude::*;
///
/// let device = Device::best()?;
/// let numbers = device.upload(&[3, -1, 4, -1, 5_i32])?;
/// let positive = numbers.iter().filter(kernel!(|&&n| n > 0));
/// assert_eq!(positive.map(kernel!(|n| n * n)).sum()?, 50);
/// # Ok::<(), sortie::Error>(())
/// ```
///
/// A kernel cannot read the buffer that its chain is writing:
///
/// ```compile_fail,E0502
/// # use sortie::prelude::*;
/// # let mut numbers = Device::best()?.zeros::<i32>(5)?;
/// numbers.iter_mut().for_each(kernel!(|n| *n += numbers[0]))?;
/// # Ok::<(), sortie::Error>(())
/// ```
///
/// Nor can it write to what it captures:
///
/// ```compile_fail,E0594
/// # use sortie::prelude::*;
/// # let device = Device::best()?;
/// let mut numbers = device.zeros::<usize>(5)?;
/// device.range(0..5).for_each(kernel!(|i| numbers[0] = i))?;
/// # Ok::<(), sortie::Error>(())
/// ```
///
/// # Safety
///
/// The view must accept every index below `span`, and give an item for each unless `FILTERED`.
pub unsafe trait Chain: Capture<View: Items<Item = <Self as Chain>::Item>> + Sized {
    /// What it gives.
    type Item;

    /// Whether some indices may give no item.
    const FILTERED: bool;

    /// The device that runs it.
    fn device(&self) -> &Device;

    /// The number of items before any filter, or what was wrong with a source's arguments.
    fn span(&self) -> Result<usize>;

    /// The bytes of host memory that go to the device for each item.
    #[doc(hidden)]
    fn streamed(&self) -> usize;

    /// The part of the chain with these indices, which then count from 0.
    ///
    /// # Safety
    ///
    /// They must lie in its span, and no item that writes may be run through both chains.
    #[doc(hidden)]
    unsafe fn window(&self, indices: Range<usize>) -> Self;

    /// Applies a kernel to each item.
    fn map<K: Code<(Self::Item,)>>(
        self,
        kernel: Kernel<(Self::Item,), K>,
    ) -> Map<Self, Kernel<(Self::Item,), K>> {
        Map(self, kernel)
    }

    /// Keeps the items for which a kernel gives true, in order. It runs once for each item.
    fn filter<'x, K: Code<(&'x Self::Item,), Output = bool>>(
        self,
        kernel: Kernel<(&'x Self::Item,), K>,
    ) -> Filter<Self, Kernel<(&'x Self::Item,), K>> {
        Filter(self, kernel)
    }

    /// Applies a kernel to each item, and keeps what is `Some`, in order.
    fn filter_map<T, K: Code<(Self::Item,), Output = Option<T>>>(
        self,
        kernel: Kernel<(Self::Item,), K>,
    ) -> FilterMap<Self, Kernel<(Self::Item,), K>> {
        FilterMap(self, kernel)
    }

    /// Turns references into values.
    fn copied<'a, T: Copy + 'a>(self) -> Copied<Self>
    where
        Self: Chain<Item = &'a T>,
    {
        Copied(self)
    }

    /// Pairs each item with that of another chain or buffer, and ends with the shorter.
    fn zip<O: IntoChain<Chain: Indexed>>(self, other: O) -> Zip<Self, O::Chain>
    where
        Self: Indexed,
    {
        Zip(self, other.into_chain())
    }

    /// Pairs each item with its index.
    fn enumerate(self) -> Enumerate<Self>
    where
        Self: Indexed,
    {
        Enumerate::new(self)
    }

    /// Lets a GPU fuse, reorder and approximate the float operations of the whole launch, so that
    /// its results may differ from Rust's.
    fn fast_math(self) -> Tuned<Self> {
        let options = Options {
            fast_math: true,
            ..Options::default()
        };
        Tuned(self, options)
    }

    /// Drops every check from the whole launch. Native code on `cpu` keeps them.
    ///
    /// # Safety
    ///
    /// No item may panic.
    unsafe fn unchecked(self) -> Tuned<Self> {
        let options = Options {
            unchecked: true,
            ..Options::default()
        };
        Tuned(self, options)
    }

    /// Queues a kernel for each item.
    #[track_caller]
    fn for_each<K: Code<(Self::Item,), Output = ()>>(
        self,
        kernel: Kernel<(Self::Item,), K>,
    ) -> Result<()> {
        visit::run::<_, true>(&self.map(kernel), Origin::here("for_each"))
    }

    /// Puts the items in a new [`Buffer`]. It waits only if there is a filter.
    #[track_caller]
    fn collect<B>(self) -> Result<B>
    where
        Self::Item: Collected<Buffer = B>,
    {
        collect::collect(&self, Origin::here("collect")).map(Collected::named)
    }

    /// Overwrites a buffer, a slice of one, or host memory, which must have as many elements as
    /// there are items. For host memory it waits.
    ///
    /// ```
    /// use sortie::prelude::*;
    ///
    /// let (device, mut squares) = (Device::best()?, vec![0; 3]);
    /// device.iter(&[2, 3, 4]).map(kernel!(|n| n * n)).collect_into(&mut squares)?;
    /// assert_eq!(squares, [4, 9, 16]);
    /// # Ok::<(), sortie::Error>(())
    /// ```
    #[track_caller]
    fn collect_into<'t>(self, target: impl Into<Target<'t, Self::Item>>) -> Result<()>
    where
        Self::Item: Data,
    {
        let origin = Origin::here("collect_into");
        match target.into() {
            Target::Device(target) => collect::collect_into(&self, target, origin),
            Target::Host(target) => collect::to_slice(&self, target, origin),
        }
    }

    /// Puts the two halves of each pair in two new buffers.
    #[track_caller]
    fn unzip<A: Data, B: Data>(self) -> Result<(Buffer<A>, Buffer<B>)>
    where
        Self: Chain<Item = (A, B)>,
    {
        collect::unzip(&self, Origin::here("unzip"))
    }

    /// Waits for the items, and brings them to the host.
    #[track_caller]
    fn to_vec(self) -> Result<Vec<Self::Item>>
    where
        Self::Item: Data,
    {
        collect::to_vec(&self, Origin::here("to_vec"))
    }

    /// Adds up numbers, or references to them.
    ///
    /// Floats are added in a fixed tree, so the sum is the same from run to run. Where the build
    /// checks for overflow, a sum of integers that does not fit is a fault of the last item.
    #[track_caller]
    fn sum<S: Number>(self) -> Result<S>
    where
        Self::Item: Summand<Total = S>,
    {
        sum::sum(self, Origin::here("sum"))
    }

    /// Like [`sum`](Self::sum), but overwrites a buffer or slice of one element, and does not wait.
    #[track_caller]
    fn sum_into<'t, S: Number>(self, target: impl Into<SliceMut<'t, S>>) -> Result<()>
    where
        Self::Item: Summand<Total = S>,
    {
        sum::sum_into(self, target.into(), Origin::here("sum_into"))
    }

    /// Runs the chain, and counts its items.
    #[track_caller]
    fn count(self) -> Result<usize> {
        sum::unchecked_sum(&self.map(kernel!(|_| 1_usize)), Origin::here("count"))
    }

    /// The least item, and the first of several that are equal.
    #[track_caller]
    fn min(self) -> Result<Option<Self::Item>>
    where
        Self::Item: Ordered,
    {
        reduce::extreme::<_, _, false>(self, Origin::here("min"))
    }

    /// The greatest item, and the last of several that are equal.
    #[track_caller]
    fn max(self) -> Result<Option<Self::Item>>
    where
        Self::Item: Ordered,
    {
        reduce::extreme::<_, _, true>(self, Origin::here("max"))
    }

    /// Combines the items in order, in a fixed tree. The operator must be associative, and
    /// `identity` must leave any item as it is; it is also the result if there are none.
    #[track_caller]
    fn reduce<K: Code<(Self::Item, Self::Item), Output = Self::Item>>(
        self,
        identity: Self::Item,
        operator: Kernel<(Self::Item, Self::Item), K>,
    ) -> Result<Self::Item>
    where
        Self::Item: Data,
    {
        reduce::Fold::<_, _, false>::new(identity, operator, Origin::here("reduce")).total(&self)
    }

    /// Like [`reduce`](Self::reduce), but overwrites a buffer or slice of one element, and does
    /// not wait.
    #[track_caller]
    fn reduce_into<'t, K: Code<(Self::Item, Self::Item), Output = Self::Item>>(
        self,
        identity: Self::Item,
        operator: Kernel<(Self::Item, Self::Item), K>,
        target: impl Into<SliceMut<'t, Self::Item>>,
    ) -> Result<()>
    where
        Self::Item: Data,
    {
        let fold =
            reduce::Fold::<_, _, false>::new(identity, operator, Origin::here("reduce_into"));
        fold.total_into(&self, target.into())
    }
}

/// A value with an order that a device can compute, which [`Chain::min`] and [`Chain::max`] take.
///
/// Floats have no `Ord`. As in std, use `reduce(f32::MIN, kernel!(|a, b| a.max(b)))`.
pub trait Ordered: Data + Ord + mirror::Ord {}

impl<T: Data + Ord + mirror::Ord> Ordered for T {}

/// A chain with no filter, so that each item's index is known.
#[diagnostic::on_unimplemented(
    message = "after a filter, the index of an item is not known",
    note = "put `zip` and `enumerate` before the filter, or `collect` first"
)]
pub trait Indexed: Chain {}

/// What [`Chain::zip`] takes: a chain, or a buffer or slice, which gives references.
pub trait IntoChain {
    /// The chain that it becomes.
    type Chain: Chain;

    /// It as a chain.
    fn into_chain(self) -> Self::Chain;
}

impl<C: Chain> IntoChain for C {
    type Chain = C;

    fn into_chain(self) -> C {
        self
    }
}

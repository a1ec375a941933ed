//! The algorithms that end a chain.

use super::expand::{Expansion, flat_map};
use super::key::Key;
use super::position::Position;
use super::relay::relays;
use super::scan::Scan;
use super::{extreme, histogram, must_be_pure, needs_host, needs_staging, scatter, search};
use crate::iter::Indexed;
use crate::iter::collect::collect;
use crate::iter::compact::partition;
use crate::iter::reduce::Fold;
use crate::kernel::Origin;
use crate::kernel::primitive::lend;
use crate::{Buffer, Chain, Code, Data, Kernel, Result, Slice, SliceMut, kernel};

/// Evaluates `$body` with a chain whose items can be taken by index: itself, or its collection.
macro_rules! staged {
    ($chain:ident, $reread:expr, $origin:expr, $body:expr) => {
        if needs_staging(&$chain, $reread, $origin)? {
            let items = collect(&$chain, $origin)?;
            let $chain = items.iter().copied();
            $body
        } else {
            $body
        }
    };
}

/// More ends for every [`Chain`], each fused with the adaptors before it.
///
/// An operator must be associative, and its `identity` must leave any item as it is. Operands keep
/// their order, and are grouped the same way in every run.
///
/// ```
/// use sortie::prelude::*;
///
/// let device = Device::best()?;
/// let lengths = device.upload(&[3, 1, 4, 1, 5_u32])?;
/// let starts = lengths.iter().copied().exclusive_scan(0, kernel!(|a, b| a + b))?;
/// assert_eq!(starts.to_vec()?, [0, 3, 4, 8, 9]);
/// assert_eq!(lengths.iter().position(kernel!(|&n| n > 3))?, Some(2));
/// assert_eq!(lengths.iter().histogram(6)?.to_vec()?, [0, 2, 0, 1, 1, 1]);
/// # Ok::<(), sortie::Error>(())
/// ```
pub trait Algorithms: Chain {
    /// Whether a kernel gives true for some item. It runs for every item, and waits.
    #[track_caller]
    fn any<K: Code<(Self::Item,), Output = bool>>(
        self,
        test: Kernel<(Self::Item,), K>,
    ) -> Result<bool> {
        let either = Fold::<_, _, true>::new(
            false,
            kernel!(|a: bool, b: bool| a | b),
            Origin::here("any"),
        );
        either.total(&self.map(test))
    }

    /// Whether a kernel gives true for every item. It runs for every item, and waits.
    #[track_caller]
    fn all<K: Code<(Self::Item,), Output = bool>>(
        self,
        test: Kernel<(Self::Item,), K>,
    ) -> Result<bool> {
        let both =
            Fold::<_, _, true>::new(true, kernel!(|a: bool, b: bool| a & b), Origin::here("all"));
        both.total(&self.map(test))
    }

    /// The index of the first item for which a kernel gives true. It runs for every item, and waits.
    #[track_caller]
    fn position<K: Code<(Self::Item,), Output = bool>>(
        self,
        test: Kernel<(Self::Item,), K>,
    ) -> Result<Option<usize>>
    where
        Self: Indexed,
    {
        let least = Fold::<_, _, true>::new(
            usize::MAX,
            kernel!(|a: usize, b: usize| a.min(b)),
            Origin::here("position"),
        );
        let hits = self
            .map(test)
            .enumerate()
            .map(kernel!(|(index, hit)| if hit { index } else { usize::MAX }));
        Ok(Some(least.total(&hits)?).filter(|&index| index != usize::MAX))
    }

    /// The item with the least key, and the first of several. It waits.
    #[track_caller]
    fn min_by_key<'x, K: Code<(&'x Self::Item,), Output: Key>>(
        self,
        key: Kernel<(&'x Self::Item,), K>,
    ) -> Result<Option<Self::Item>>
    where
        Self::Item: Data,
    {
        extreme(self, key, false, Origin::here("min_by_key"))
    }

    /// The item with the greatest key, and the last of several. It waits.
    #[track_caller]
    fn max_by_key<'x, K: Code<(&'x Self::Item,), Output: Key>>(
        self,
        key: Kernel<(&'x Self::Item,), K>,
    ) -> Result<Option<Self::Item>>
    where
        Self::Item: Data,
    {
        extreme(self, key, true, Origin::here("max_by_key"))
    }

    /// For each item, the total of the items up to it and itself.
    #[track_caller]
    fn inclusive_scan<T: Data, K: Code<(T, T), Output = T>>(
        self,
        identity: T,
        operator: Kernel<(T, T), K>,
    ) -> Result<Buffer<T>>
    where
        Self: Chain<Item = T>,
    {
        let plan = Scan::new(identity, operator, Origin::here("inclusive_scan"));
        scan(self, plan, true)
    }

    /// For each item, the total of the items before it.
    #[track_caller]
    fn exclusive_scan<T: Data, K: Code<(T, T), Output = T>>(
        self,
        identity: T,
        operator: Kernel<(T, T), K>,
    ) -> Result<Buffer<T>>
    where
        Self: Chain<Item = T>,
    {
        let plan = Scan::new(identity, operator, Origin::here("exclusive_scan"));
        scan(self, plan, false)
    }

    /// An inclusive scan that starts afresh wherever the key differs from that before it. There must
    /// be a key for each item.
    #[track_caller]
    fn inclusive_scan_by_key<'k, T: Data, Q: Key, K: Code<(T, T), Output = T>>(
        self,
        keys: impl Into<Slice<'k, Q>>,
        identity: T,
        operator: Kernel<(T, T), K>,
    ) -> Result<Buffer<T>>
    where
        Self: Indexed<Item = T>,
    {
        let plan = Scan::new(identity, operator, Origin::here("inclusive_scan_by_key"));
        scan_by_key(self, keys.into(), plan, true)
    }

    /// The same for an exclusive scan.
    #[track_caller]
    fn exclusive_scan_by_key<'k, T: Data, Q: Key, K: Code<(T, T), Output = T>>(
        self,
        keys: impl Into<Slice<'k, Q>>,
        identity: T,
        operator: Kernel<(T, T), K>,
    ) -> Result<Buffer<T>>
    where
        Self: Indexed<Item = T>,
    {
        let plan = Scan::new(identity, operator, Origin::here("exclusive_scan_by_key"));
        scan_by_key(self, keys.into(), plan, false)
    }

    /// The key of each run of equal keys, and the total of its items. There must be a key for each
    /// item, and fewer than `u32::MAX` runs. It waits.
    ///
    /// ```
    /// use sortie::prelude::*;
    ///
    /// let device = Device::best()?;
    /// let (shops, sales) = (device.upload(&[7, 7, 9, 7_u32])?, device.upload(&[1.5, 2.0, 4.0, 8.0_f32])?);
    /// let (shops, totals) = sales.iter().copied().reduce_by_key(&shops, 0.0, kernel!(|a, b| a + b))?;
    /// assert_eq!((shops.to_vec()?, totals.to_vec()?), (vec![7, 9, 7], vec![3.5, 4.0, 8.0]));
    /// # Ok::<(), sortie::Error>(())
    /// ```
    #[track_caller]
    fn reduce_by_key<'k, T: Data, Q: Key, K: Code<(T, T), Output = T>>(
        self,
        keys: impl Into<Slice<'k, Q>>,
        identity: T,
        operator: Kernel<(T, T), K>,
    ) -> Result<(Buffer<Q>, Buffer<T>)>
    where
        Self: Indexed<Item = T>,
    {
        let (chain, keys, origin) = (self, keys.into(), Origin::here("reduce_by_key"));
        let scan = Scan::new(identity, operator, origin);
        staged!(
            chain,
            !relays(keys.device()),
            origin,
            scan.reduce_runs(keys, chain)
        )
    }

    /// The total of the items between each two neighbouring offsets, as in the rows of a sparse
    /// matrix. Offsets that fall, or that pass the last item, are a fault.
    #[track_caller]
    fn segmented_reduce<'k, T: Data, P: Position + Data, K: Code<(T, T), Output = T>>(
        self,
        offsets: impl Into<Slice<'k, P>>,
        identity: T,
        operator: Kernel<(T, T), K>,
    ) -> Result<Buffer<T>>
    where
        Self: Chain<Item = T>,
    {
        let (chain, offsets, origin) = (self, offsets.into(), Origin::here("segmented_reduce"));
        staged!(
            chain,
            true,
            origin,
            Scan::new(identity, operator, origin).segments(&chain, offsets)
        )
    }

    /// The items for which a kernel gives true and those for which it gives false, each in order.
    /// It waits.
    #[track_caller]
    fn partition<'x, T: Data, K: Code<(&'x T,), Output = bool>>(
        self,
        test: Kernel<(&'x T,), K>,
    ) -> Result<(Buffer<T>, Buffer<T>)>
    where
        Self: Chain<Item = T>,
    {
        let (chain, origin) = (self, Origin::here("partition"));
        let chain = chain.map(kernel!(|item: T| (
            // SAFETY: the kernel gives a `bool`, and none of its captures can hold a reference.
            test.call((unsafe { lend(&item) },)),
            item
        )));
        staged!(chain, false, origin, partition(&chain, origin))
    }

    /// Everything that a kernel's iterators yield, in order. The kernel runs several times for each
    /// item, so it may not write. It waits.
    ///
    /// A kernel cannot return a closure, so leave any `map` until afterwards.
    ///
    /// ```
    /// use sortie::prelude::*;
    ///
    /// let device = Device::best()?;
    /// let below = device.range(0..3).flat_map(kernel!(|n| std::iter::repeat(n).zip(0..n)))?;
    /// assert_eq!(below.to_vec()?, [(1, 0), (2, 0), (2, 1)]);
    /// # Ok::<(), sortie::Error>(())
    /// ```
    #[track_caller]
    fn flat_map<T: Data, E: Expansion, K: Code<(T,), Output = E>>(
        self,
        expand: Kernel<(T,), K>,
    ) -> Result<Buffer<E::Item>>
    where
        Self: Chain<Item = T>,
    {
        let (chain, origin) = (self, Origin::here("flat_map"));
        must_be_pure(chain.device(), &expand, origin)?;
        staged!(chain, true, origin, flat_map(&chain, expand, origin))
    }

    /// The number of items that name each bin. An item that names none is a fault.
    #[track_caller]
    fn histogram(self, bins: usize) -> Result<Buffer<usize>>
    where
        Self::Item: Position,
    {
        histogram::histogram(self, bins, Origin::here("histogram"))
    }

    /// The element of `source` at each item. An index out of bounds is a fault.
    #[track_caller]
    fn gather<'s, T: Data>(self, source: impl Into<Slice<'s, T>>) -> Result<Buffer<T>>
    where
        Self::Item: Position,
    {
        gather(self, source.into(), Origin::here("gather"))
    }

    /// Writes the value of each `(index, value)` to `target`. Among equal indices the last wins. An
    /// index out of bounds is a fault.
    ///
    /// ```
    /// use sortie::prelude::*;
    ///
    /// let device = Device::best()?;
    /// let mut last = device.zeros::<usize>(4)?;
    /// device.range(0..8).map(kernel!(|i| (i % 3, i))).scatter(&mut last)?;
    /// assert_eq!(last.to_vec()?, [6, 7, 5, 0]);
    /// # Ok::<(), sortie::Error>(())
    /// ```
    #[track_caller]
    fn scatter<'t, P: Position + Data, T: Data>(
        self,
        target: impl Into<SliceMut<'t, T>>,
    ) -> Result<()>
    where
        Self: Chain<Item = (P, T)>,
    {
        let (chain, target, origin) = (self, target.into(), Origin::here("scatter"));
        staged!(
            chain,
            true,
            origin,
            scatter::scatter(&chain, target, origin)
        )
    }

    /// For each item, the number of elements of a sorted buffer that are less.
    #[track_caller]
    fn lower_bounds<'s, K: Key>(self, sorted: impl Into<Slice<'s, K>>) -> Result<Buffer<usize>>
    where
        Self: Chain<Item = K>,
    {
        search::bounds(self, sorted.into(), false, Origin::here("lower_bounds"))
    }

    /// For each item, the number of elements of a sorted buffer that are less or equal.
    #[track_caller]
    fn upper_bounds<'s, K: Key>(self, sorted: impl Into<Slice<'s, K>>) -> Result<Buffer<usize>>
    where
        Self: Chain<Item = K>,
    {
        search::bounds(self, sorted.into(), true, Origin::here("upper_bounds"))
    }

    /// For each item, the start and the length of its run in a sorted buffer.
    #[track_caller]
    fn equal_runs<'s, K: Key>(
        self,
        sorted: impl Into<Slice<'s, K>>,
    ) -> Result<Buffer<(usize, usize)>>
    where
        Self: Chain<Item = K>,
    {
        search::equal_runs(self, sorted.into(), Origin::here("equal_runs"))
    }
}

impl<C: Chain> Algorithms for C {}

fn scan<T: Data>(
    chain: impl Chain<Item = T>,
    scan: Scan<T, impl Code<(T, T), Output = T>>,
    inclusive: bool,
) -> Result<Buffer<T>> {
    staged!(
        chain,
        !relays(chain.device()),
        scan.origin,
        scan.collect(&chain, inclusive)
    )
}

fn scan_by_key<T: Data>(
    chain: impl Indexed<Item = T>,
    keys: Slice<impl Key>,
    scan: Scan<T, impl Code<(T, T), Output = T>>,
    inclusive: bool,
) -> Result<Buffer<T>> {
    staged!(
        chain,
        !relays(chain.device()),
        scan.origin,
        scan.by_key(keys, chain, inclusive)
    )
}

fn gather<P: Position, T: Data>(
    indices: impl Chain<Item = P>,
    source: Slice<T>,
    origin: Origin,
) -> Result<Buffer<T>> {
    collect(
        &indices.map(kernel!(|index: P| source[index.position()])),
        origin,
    )
}

fn extreme<'x, T: Data, K: Key>(
    chain: impl Chain<Item = T>,
    key: Kernel<(&'x T,), impl Code<(&'x T,), Output = K>>,
    greatest: bool,
    origin: Origin,
) -> Result<Option<T>> {
    let keyed = chain.map(kernel!(|item: T| (
        // SAFETY: a key holds no reference, and nor can anything that a kernel captures.
        key.call((unsafe { lend(&item) },)),
        item
    )));
    if needs_host(&keyed, origin)? {
        return extreme::extreme(&collect(&keyed, origin)?.iter().copied(), greatest, origin);
    }
    extreme::extreme(&keyed, greatest, origin)
}

//! Sorting and merging.

mod bucket;
mod count;
mod digit;
mod level;
mod merge;
mod plan;
mod radix;
mod rank;
mod shape;
mod split;
mod strand;

use std::cmp::Ordering;

use super::key::{Key, precedes};
use super::must_be_pure;
use crate::iter::collect::{materialise, same_length};
use crate::kernel::primitive::lend;
use crate::kernel::{Origin, Scatter};
use crate::{Buffer, Chain, Code, Data, Device, Kernel, Result, Slice, SliceMut, kernel};
use shape::Shape;

/// Larger elements are not moved at each step: their indices are sorted instead.
const MOVED_BYTES: usize = 64;

/// Two columns of one length. A sort of one buffer has `()` in the second.
type Table<'a, A, B> = (Scatter<'a, A>, Scatter<'a, B>);

/// The rows of one sort, which start and end at `home`.
#[derive(Clone, Copy)]
struct Sort<'a, A: Data, B: Data> {
    device: &'a Device,
    origin: Origin,
    len: usize,
    home: Table<'a, A, B>,
    spare: Table<'a, A, B>,
    shape: Shape,
    /// False if rows with equal keys cannot be told apart.
    stable: bool,
}

impl<A: Data, B: Data> Sort<'_, A, B> {
    fn swapped(self) -> Self {
        Self {
            home: self.spare,
            spare: self.home,
            ..self
        }
    }
}

/// The length that two columns must share.
fn height<A: Data, B: Data>(from: Slice<A>, to: Slice<B>) -> Result<usize> {
    from.region().and(to.region())?;
    same_length(from.len(), to.len()).map(|()| to.len())
}

/// Lends `work` two columns with a spare copy, unless there is nothing to sort.
fn with_spare<A: Data, B: Data>(
    (mut first, mut second): (SliceMut<A>, SliceMut<B>),
    (origin, stable): (Origin, bool),
    work: impl FnOnce(Sort<A, B>) -> Result<()>,
) -> Result<()> {
    let (device, len) = (first.device(), height(second.as_slice(), first.as_slice())?);
    if len < 2 {
        return Ok(());
    }
    let shape = Shape::new(device, len, <(A, B)>::SIZE, stable);
    let spare_len = if rank::is_lone(len, shape) { 0 } else { len };
    // SAFETY: a row of the spare copy is read only after it is written. One tile needs none.
    let mut spare = unsafe { (device.uninit(spare_len)?, device.uninit(spare_len)?) };
    let (home, spare) = (
        (first.as_scattered(), second.as_scattered()),
        (spare.0.as_scattered(), spare.1.as_scattered()),
    );
    work(Sort {
        device,
        origin,
        len,
        home,
        spare,
        shape,
        stable,
    })
}

/// Whether one row's key comes before another's.
fn key_order<T, K: Key, F: Code<(T,), Output = K>>(
    key: Kernel<(T,), F>,
) -> Kernel<(T, T), impl Code<(T, T), Output = bool>> {
    kernel!(|a: T, b: T| precedes(key.call((a,)), key.call((b,)), false))
}

/// Sorts two columns by a key of each row.
fn by_key<A: Data, B: Data, K: Key>(
    (mut first, mut second): (SliceMut<A>, SliceMut<B>),
    key: Kernel<((A, B),), impl Code<((A, B),), Output = K>>,
    how: (Origin, bool),
) -> Result<()> {
    must_be_pure(first.device(), &key, how.0)?;
    let len = height(second.as_slice(), first.as_slice())?;
    let bucket = Shape::new(first.device(), len, <(A, B)>::SIZE, how.1).bucket;
    let width = radix::MOST_ROWS / bucket * bucket;
    for start in (0..len).step_by(width) {
        let part = start..len.min(start + width);
        with_spare(
            (first.slice_mut(part.clone()), second.slice_mut(part)),
            how,
            |sort| {
                if sort.is_short() {
                    return rank::sort(sort, key_order(key));
                }
                radix::sort(sort, key)
            },
        )?;
    }
    if len <= width {
        return Ok(());
    }
    with_spare((first, second), how, |sort| {
        merge::join_runs(sort, width, key_order(key))
    })
}

/// A column that takes no memory.
fn nothing(device: &Device, len: usize) -> Result<Buffer<()>> {
    // SAFETY: it has no bytes.
    unsafe { device.uninit(len) }
}

/// Rearranges a slice so that each element comes from the index in `order`.
fn permute<T: Data>(mut rows: SliceMut<T>, order: &Buffer<usize>, origin: Origin) -> Result<()> {
    let moved =
        materialise::<_, _, false>(&order.iter().map(kernel!(|&index| rows[index])), origin)?;
    rows.copy_from(&moved)
}

/// Sorts keys, and gives the index that each came from.
fn order_of<K: Key>(keys: SliceMut<K>, origin: Origin) -> Result<Buffer<usize>> {
    let mut order = materialise::<_, _, false>(&keys.device().range(0..keys.len()), origin)?;
    by_key(
        (keys, order.as_mut_slice()),
        kernel!(|row: (K, usize)| row.0),
        (origin, true),
    )?;
    Ok(order)
}

pub(super) fn sort<K: Key>(keys: SliceMut<K>, origin: Origin) -> Result<()> {
    let mut none = nothing(keys.device(), keys.len())?;
    by_key(
        (keys, none.as_mut_slice()),
        kernel!(|row: (K, ())| row.0),
        (origin, false),
    )
}

pub(super) fn sort_with<K: Key, V: Data>(
    keys: SliceMut<K>,
    values: SliceMut<V>,
    origin: Origin,
) -> Result<()> {
    if const { V::SIZE > MOVED_BYTES } {
        height(values.as_slice(), keys.as_slice())?;
        return permute(values, &order_of(keys, origin)?, origin);
    }
    by_key((keys, values), kernel!(|row: (K, V)| row.0), (origin, true))
}

pub(super) fn sort_by_key<'x, T: Data, K: Key>(
    rows: SliceMut<T>,
    key: Kernel<(&'x T,), impl Code<(&'x T,), Output = K>>,
    origin: Origin,
) -> Result<()> {
    // SAFETY: a key holds no reference, and nor can anything that a kernel captures.
    let key = kernel!(|row: (T, ())| key.call((unsafe { lend(&row.0) },)));
    if const { T::SIZE > MOVED_BYTES } {
        let keys = rows.iter().map(kernel!(|&row| key.call(((row, ()),))));
        let mut keys = materialise::<_, _, false>(&keys, origin)?;
        return permute(rows, &order_of(keys.as_mut_slice(), origin)?, origin);
    }
    let mut none = nothing(rows.device(), rows.len())?;
    by_key((rows, none.as_mut_slice()), key, (origin, true))
}

/// Whether a comparison puts one value before another.
fn less<'x, T: Data>(
    compare: Kernel<(&'x T, &'x T), impl Code<(&'x T, &'x T), Output = Ordering>>,
) -> Kernel<(T, T), impl Code<(T, T), Output = bool>> {
    // SAFETY: an ordering holds no reference, and nor can anything that a kernel captures.
    kernel!(|a: T, b: T| unsafe { compare.call((lend(&a), lend(&b))) }.is_lt())
}

fn by_comparison<T: Data>(
    rows: SliceMut<T>,
    before: Kernel<(T, T), impl Code<(T, T), Output = bool>>,
    origin: Origin,
) -> Result<()> {
    must_be_pure(rows.device(), &before, origin)?;
    let mut none = nothing(rows.device(), rows.len())?;
    let before = kernel!(|a: (T, ()), b: (T, ())| before.call((a.0, b.0)));
    with_spare((rows, none.as_mut_slice()), (origin, true), |sort| {
        merge::sort(sort, before)
    })
}

pub(super) fn sort_by<'x, T: Data>(
    rows: SliceMut<T>,
    compare: Kernel<(&'x T, &'x T), impl Code<(&'x T, &'x T), Output = Ordering>>,
    origin: Origin,
) -> Result<()> {
    let before = less(compare);
    if const { T::SIZE > MOVED_BYTES } {
        rows.region()?;
        let mut order = materialise::<_, _, false>(&rows.device().range(0..rows.len()), origin)?;
        by_comparison(
            order.as_mut_slice(),
            kernel!(|a: usize, b: usize| before.call((rows[a], rows[b]))),
            origin,
        )?;
        return permute(rows, &order, origin);
    }
    by_comparison(rows, before, origin)
}

pub(super) fn merge<K: Key>(sides: (Slice<K>, Slice<K>), origin: Origin) -> Result<Buffer<K>> {
    merge::merge(sides, kernel!(|a: K, b: K| precedes(a, b, false)), origin)
}

pub(super) fn merge_by<'x, T: Data>(
    sides: (Slice<T>, Slice<T>),
    compare: Kernel<(&'x T, &'x T), impl Code<(&'x T, &'x T), Output = Ordering>>,
    origin: Origin,
) -> Result<Buffer<T>> {
    must_be_pure(sides.0.device(), &compare, origin)?;
    merge::merge(sides, less(compare), origin)
}

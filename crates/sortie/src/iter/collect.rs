//! The ends that keep the items: in a buffer, in two, or on the host.

use std::mem::MaybeUninit;

use super::adaptor::Zip;
use super::compact::compact;
use super::window::{Needs, windows};
use super::{Chain, IterMut, visit};
use crate::buffer::room;
use crate::kernel::{Origin, Scattered, runs_natively};
use crate::launch::Access;
use crate::{Buffer, Data, Error, Result, SliceMut, kernel};

/// Names the buffer that [`Chain::collect`] gives, so that its type may be written or left out.
pub trait Collected: Data {
    /// `Buffer<Self>`.
    type Buffer;

    #[doc(hidden)]
    fn named(buffer: Buffer<Self>) -> Self::Buffer;
}

impl<T: Data> Collected for T {
    type Buffer = Buffer<T>;

    fn named(buffer: Buffer<T>) -> Buffer<T> {
        buffer
    }
}

/// What [`Chain::collect_into`] can overwrite.
#[derive(Debug)]
pub enum Target<'t, T: Data> {
    /// A buffer or a slice of one.
    Device(SliceMut<'t, T>),
    /// Host memory.
    Host(&'t mut [T]),
}

macro_rules! targets {
    ($($variant:ident [$($generics:tt)*] $from:ty, |$target:ident| $into:expr;)*) => {$(
        impl<'t, T: Data, $($generics)*> From<$from> for Target<'t, T> {
            fn from($target: $from) -> Self {
                Self::$variant($into)
            }
        }
    )*};
}

targets! {
    Device [] SliceMut<'t, T>, |slice| slice;
    Device [] &'t mut SliceMut<'_, T>, |slice| slice.into();
    Device [] &'t mut Buffer<T>, |buffer| buffer.into();
    Host [] &'t mut [T], |slice| slice;
    Host [const N: usize] &'t mut [T; N], |array| array;
    Host [] &'t mut Vec<T>, |vec| vec;
}

/// A second handle to a chain, for an end that runs only this one.
#[inline]
pub(super) fn whole<C: Chain>(chain: &C) -> Result<C> {
    // SAFETY: the indices are its span, and no end uses its chain again.
    Ok(unsafe { chain.window(0..chain.span()?) })
}

/// Writes the item at each index of a chain with no filter to as many slots.
fn store<T: Data, C: Chain<Item = T>, const HOT: bool>(
    chain: &C,
    slots: IterMut<T>,
    origin: Origin,
) -> Result<()> {
    let stores = Zip(whole(chain)?, slots).map(kernel!(|(item, slot)| *slot = item));
    visit::run::<_, HOT>(&stores, origin)
}

/// The items of a chain with no filter.
pub(crate) fn materialise<T: Data, C: Chain<Item = T>, const HOT: bool>(
    chain: &C,
    origin: Origin,
) -> Result<Buffer<T>> {
    assert!(!C::FILTERED);
    // SAFETY: every element is overwritten, or else the buffer is spoilt or dropped.
    let mut buffer = unsafe { chain.device().uninit(chain.span()?)? };
    store::<T, C, HOT>(chain, IterMut::overwriting(buffer.as_mut_slice()), origin)?;
    Ok(buffer)
}

pub(crate) fn collect<C: Chain<Item: Data>>(chain: &C, origin: Origin) -> Result<Buffer<C::Item>> {
    if !C::FILTERED {
        return materialise::<_, C, true>(chain, origin);
    }
    let parts = compact(chain, origin, crate::algorithm::trimmed)?;
    concatenate(chain.device(), parts)
}

/// The elements of each part in turn.
pub(crate) fn concatenate<T: Data>(
    device: &crate::Device,
    mut parts: smallvec::SmallVec<[Buffer<T>; 1]>,
) -> Result<Buffer<T>> {
    if parts.len() == 1 {
        return Ok(parts.swap_remove(0));
    }
    // SAFETY: the parts overwrite it all.
    let mut all = unsafe { device.uninit(parts.iter().map(Buffer::len).sum())? };
    let mut start = 0;
    for part in parts {
        all.slice_mut(start..start + part.len()).copy_from(&part)?;
        start += part.len();
    }
    Ok(all)
}

pub(crate) fn same_length(from: usize, to: usize) -> Result<()> {
    match from == to {
        true => Ok(()),
        false => Err(Error::LengthMismatch { from, to }),
    }
}

pub(super) fn collect_into<C: Chain<Item: Data>>(
    chain: &C,
    mut target: SliceMut<C::Item>,
    origin: Origin,
) -> Result<()> {
    target.region()?;
    if C::FILTERED {
        let collected = collect(chain, origin).inspect_err(|error| spoil(&target, error))?;
        return target.copy_from(&collected);
    }
    same_length(chain.span()?, target.len())?;
    store::<_, C, true>(chain, IterMut::overwriting(target), origin)
}

/// Passes a fault on to a target that was to be written after the launch that had it.
pub(super) fn spoil<T: Data>(target: &SliceMut<T>, error: &Error) {
    if let (Error::Fault(_), Ok(region)) = (error, target.region()) {
        crate::queue::after_native(&[region.bind(Access::Write)], Some(error));
    }
}

pub(super) fn unzip<A: Data, B: Data, C: Chain<Item = (A, B)>>(
    chain: &C,
    origin: Origin,
) -> Result<(Buffer<A>, Buffer<B>)> {
    if C::FILTERED {
        return split(&collect(chain, origin)?.iter().copied(), origin);
    }
    split(chain, origin)
}

fn split<A: Data, B: Data, C: Chain<Item = (A, B)>>(
    chain: &C,
    origin: Origin,
) -> Result<(Buffer<A>, Buffer<B>)> {
    let (device, len) = (chain.device(), chain.span()?);
    // SAFETY: every element is overwritten, or else the buffers are spoilt or dropped.
    let (mut left, mut right) = unsafe { (device.uninit(len)?, device.uninit(len)?) };
    let slots = Zip(
        IterMut::overwriting(left.as_mut_slice()),
        IterMut::overwriting(right.as_mut_slice()),
    );
    let stores = Zip(whole(chain)?, slots).map(kernel!(|((a, b), (left, right))| {
        *left = a;
        *right = b;
    }));
    visit::run::<_, true>(&stores, origin)?;
    Ok((left, right))
}

pub(super) fn to_vec<C: Chain<Item: Data>>(chain: &C, origin: Origin) -> Result<Vec<C::Item>> {
    if C::FILTERED {
        let mut parts = compact(chain, origin, |part, _| part.to_vec())?;
        return Ok(match parts.len() {
            1 => parts.swap_remove(0),
            _ => parts.concat(),
        });
    }
    let len = chain.span()?;
    let mut items = room(len)?;
    download(chain, &mut items.spare_capacity_mut()[..len], origin)?;
    // SAFETY: every element has been written.
    unsafe { items.set_len(len) };
    Ok(items)
}

pub(super) fn to_slice<T: Data, C: Chain<Item = T>>(
    chain: &C,
    target: &mut [T],
    origin: Origin,
) -> Result<()> {
    if C::FILTERED {
        let items = to_vec(chain, origin)?;
        same_length(items.len(), target.len())?;
        target.copy_from_slice(&items);
        return Ok(());
    }
    same_length(chain.span()?, target.len())?;
    // SAFETY: the layouts are the same, and only valid elements are written.
    let target = unsafe { &mut *(std::ptr::from_mut(target) as *mut [MaybeUninit<T>]) };
    download(chain, target, origin)
}

/// Writes the items of a chain with no filter to as many elements of host memory.
fn download<T: Data, C: Chain<Item = T>>(
    chain: &C,
    target: &mut [MaybeUninit<T>],
    origin: Origin,
) -> Result<()> {
    let native = runs_natively(chain.device(), chain);
    let target = Scattered::new(target.as_mut_ptr().cast::<T>(), target.len());
    let needs = Needs::scratch(if native { 0 } else { T::SIZE });
    let ended = windows(chain, needs, origin, |window| {
        let device = window.device();
        // SAFETY: windows lie in the span, and do not overlap.
        let part = unsafe { target.part_unchecked_mut(window.start, window.len) };
        if native {
            return store::<_, _, true>(&window, IterMut::overwriting_host(device, part), origin);
        }
        let items = materialise::<_, _, true>(&window, origin)?;
        // The oldest fault is reported first, as by any wait.
        device.synchronize()?;
        items.copy_to_slice(part)
    });
    ended.map(drop)
}

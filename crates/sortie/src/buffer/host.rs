//! Moves elements between the host and a device, encoding those that need it.

use rayon::prelude::*;

use super::{Data, Region, Slice, SliceMut};
use crate::backend::threads::prefer_large_pages;
use crate::{Error, Result};

/// The fewest elements that one thread encodes or decodes.
const SHARE: usize = 1 << 14;
/// The most bytes that the host holds of a copy between devices.
const RELAY_BYTES: usize = 64 << 20;

pub(super) fn encoded<T: Data>(region: Region) -> bool {
    !T::NATIVE && !region.device().runs_native()
}

pub(super) fn host_is_full(bytes: u128) -> Error {
    let device = "the host".into();
    Error::OutOfMemory { device, bytes }
}

/// An empty vector with room for `len` elements.
pub(crate) fn room<T>(len: usize) -> Result<Vec<T>> {
    let mut vec = Vec::<T>::new();
    vec.try_reserve_exact(len)
        .map_err(|_| host_is_full(len as u128 * size_of::<T>() as u128))?;
    prefer_large_pages(vec.as_mut_ptr().cast(), len * size_of::<T>());
    Ok(vec)
}

/// # Safety
///
/// The region must be the caller's to write, and hold `from.len()` of `T`.
pub(super) unsafe fn upload<T: Data>(to: Region, from: &[T]) -> Result<()> {
    let mut bytes = Vec::new();
    let start = if encoded::<T>(to) && to.bytes > 0 {
        bytes = room(to.bytes)?;
        bytes.par_extend(rayon::iter::repeat_n(0, to.bytes).with_min_len(64 * SHARE));
        let pairs = bytes.par_chunks_mut(T::SIZE).zip(from).with_min_len(SHARE);
        pairs.for_each(|(bytes, element)| element.encode(bytes));
        bytes.as_ptr()
    } else {
        from.as_ptr().cast()
    };
    // SAFETY: `start` holds the elements as the device lays them out.
    let written = unsafe { to.device().queue().write(to, start) };
    drop(bytes);
    written
}

/// The `len` elements of a region, which must lie there as they do on the host.
unsafe fn download_plain<T>(from: Region, len: usize) -> Result<Vec<T>> {
    let mut vec = room::<T>(len)?;
    // SAFETY: there is room, and a region that reads without an error holds valid elements.
    unsafe {
        from.device()
            .queue()
            .read(from, vec.as_mut_ptr().cast(), false)?;
        vec.set_len(len);
    }
    Ok(vec)
}

/// The elements of a region that holds `len` of `T`.
pub(super) fn download<T: Data>(from: Region, len: usize) -> Result<Vec<T>> {
    if !encoded::<T>(from) {
        // SAFETY: the layouts are the same.
        return unsafe { download_plain(from, len) };
    }
    let mut vec = room(len)?;
    decoded(from, len)?.collect_into_vec(&mut vec);
    Ok(vec)
}

/// Downloads a region of `len` encoded elements, and gives them for many threads to decode.
fn decoded<T: Data>(from: Region, len: usize) -> Result<impl IndexedParallelIterator<Item = T>> {
    // SAFETY: every byte of an encoded buffer is a `u8`.
    let bytes = unsafe { download_plain::<u8>(from, from.bytes)? };
    let decode = move |index: usize| T::decode(&bytes[index * T::SIZE..]);
    Ok((0..len).into_par_iter().with_min_len(SHARE).map(decode))
}

/// The same, into a slice of that length.
pub(super) fn download_into<T: Data>(from: Region, to: &mut [T]) -> Result<()> {
    if encoded::<T>(from) {
        let pairs = decoded::<T>(from, to.len())?.zip(to);
        pairs.for_each(|(element, slot)| *slot = element);
        return Ok(());
    }
    let queue = from.device().queue();
    // What a failed launch left may be no valid `T`, and must not reach the slice.
    queue.verify(from)?;
    // SAFETY: the layouts and lengths are the same.
    unsafe { queue.read(from, to.as_mut_ptr().cast(), false) }
}

/// Copies between slices of one length on two devices.
pub(super) fn relay<T: Data>(from: Slice<T>, mut to: SliceMut<T>) -> Result<()> {
    let bindings = [to.region()?.bind(crate::launch::Access::Overwrite)];
    to.device().run_native(&bindings, || {
        from.device().queue().verify(from.region()?)?;
        // Parts alone would leave an earlier fault's hold on the buffer.
        crate::queue::after_native(&bindings, None);
        let step = (RELAY_BYTES / size_of::<T>().max(1)).max(1);
        (0..from.len()).step_by(step).try_for_each(|start| {
            let part = start..from.len().min(start.saturating_add(step));
            let elements = from.slice(part.clone()).to_vec()?;
            to.slice_mut(part).copy_from_slice(&elements)
        })
    })
}

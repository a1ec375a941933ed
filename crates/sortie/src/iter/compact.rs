//! Collects, in order, the items that a filter keeps, and if asked those that it rejects.

use smallvec::SmallVec;

use super::Chain;
use super::adaptor::Optional;
use super::collect::{concatenate, materialise};
use super::visit::reaches_host;
use super::window::{Needs, windows};
use crate::algorithm::pack::{self, Pack, Placed};
use crate::algorithm::rows::Rows;
use crate::algorithm::trimmed;
use crate::kernel::{Origin, Scatter};
use crate::{Buffer, Code, Data, Device, Result, kernel};

/// What a window needs, if so many bytes are held for each item and its `outputs` are of `T`.
fn needs<T: Data>(device: &Device, outputs: usize, held: usize) -> Needs {
    Needs {
        scratch: outputs * device.stride::<T>() + pack::scratch::<T>(device) + held,
        most: pack::MOST_ITEMS,
    }
}

/// What `each` gives for the kept items of each window, and the number that their buffer has room
/// for.
pub(super) fn compact<T: Data, C: Chain<Item = T>, R: Send>(
    chain: &C,
    origin: Origin,
    each: fn(Buffer<T>, usize) -> Result<R>,
) -> Result<SmallVec<[R; 1]>> {
    let (device, slow) = (chain.device(), reaches_host(chain, origin)?);
    let staged = if slow {
        device.stride::<Option<T>>()
    } else {
        0
    };
    windows(chain, needs::<T>(device, 1, staged), origin, |window| {
        let len = window.len;
        if !slow {
            let kept = window.map(kernel!(|item: T| (true, item)));
            return each(sides(&kept, false, origin)?.0, len);
        }
        let staged = materialise::<_, _, false>(&Optional(window), origin)?;
        let kept = staged
            .iter()
            .filter_map(kernel!(|item: &Option<T>| Some((true, (*item)?))));
        each(sides(&kept, false, origin)?.0, len)
    })
}

/// The items that are marked true, and the rest. The chain must have no filter and no slow path.
pub(crate) fn partition<T: Data>(
    chain: &impl Chain<Item = (bool, T)>,
    origin: Origin,
) -> Result<(Buffer<T>, Buffer<T>)> {
    let device = chain.device();
    let parts = windows(chain, needs::<T>(device, 2, 0), origin, |window| {
        let (kept, rest) = sides(&window, true, origin)?;
        Ok((trimmed(kept, window.len)?, trimmed(rest, window.len)?))
    })?;
    let (kept, rest) = parts.into_iter().unzip();
    Ok((concatenate(device, kept)?, concatenate(device, rest)?))
}

/// The items that are marked true. If `both`, the chain has no filter, and the rest are given too.
fn sides<T: Data>(
    chain: &impl Chain<Item = (bool, T)>,
    both: bool,
    origin: Origin,
) -> Result<(Buffer<T>, Buffer<T>)> {
    let (device, len) = (chain.device(), chain.span()?);
    // SAFETY: they are cut down to the elements that are written.
    let (mut kept, mut rest) = unsafe {
        (
            device.uninit(len)?,
            device.uninit(if both { len } else { 0 })?,
        )
    };
    // SAFETY: the outputs have room for every item.
    let storing = unsafe { storing((kept.as_scattered(), rest.as_scattered()), both, origin) };
    let count = storing.run(chain)?.0 as usize;
    kept.truncate(count);
    rest.truncate(len - count);
    Ok((kept, rest))
}

/// Writes each item to its side, which must have room. It knows nothing of the chain, so that
/// chains share what kernels they can.
unsafe fn storing<T: Data>(
    (kept, rest): (Scatter<T>, Scatter<T>),
    both: bool,
    origin: Origin,
) -> Pack<T, (), impl Code<(T,), Output = ()>, impl Code<Placed<T, ()>, Output = ()>> {
    Pack {
        note: kernel!(|_: T| ()),
        first: (),
        // SAFETY: each place is one item's.
        emit: kernel!(|keeps: bool, place: usize, item: T, _: ()| unsafe {
            if keeps {
                kept.write(place, item);
            } else {
                rest.write(place, item);
            }
        }),
        both,
        origin,
    }
}

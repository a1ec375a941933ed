//! Parallel algorithms: sorting, scans, searches, grouping and their kin.
//!
//! Those that read each item once are ends of a chain, in [`Algorithms`]. Those that need whole
//! buffers are methods of [`Buffer`], [`Slice`] and [`SliceMut`](crate::SliceMut). Each is written
//! once for every device, and gives the same result in every run.

// Arrays stay in registers only if they are indexed by counted loops, which get unrolled.
#![allow(clippy::needless_range_loop)]

mod chains;
mod expand;
mod extreme;
mod hash;
mod histogram;
mod key;
mod owner;
pub(crate) mod pack;
mod position;
mod relay;
pub(crate) mod rows;
mod runs;
mod scan;
mod scatter;
mod search;
mod segments;
mod slices;
mod sort;
mod tile;
mod top;

pub use chains::Algorithms;
pub use expand::Expansion;
pub use hash::{HashTable, Lookup};
pub use key::Key;
pub use position::Position;

use crate::iter::visit::reaches_host;
use crate::kernel::{Binder, Capture, Origin};
use crate::launch::Access;
use crate::{Buffer, Chain, Data, Device, Error, Result};

/// Whether a kernel or chain writes to nothing, so that running it again changes nothing.
fn is_pure(device: &Device, capture: &impl Capture, origin: Origin) -> Result<bool> {
    let mut binder = Binder::new(device, origin, true);
    capture.bind(&mut binder)?;
    Ok(binder
        .bindings
        .iter()
        .all(|binding| binding.access == Access::Read))
}

/// Refuses a kernel that could give another answer each time it is asked.
fn must_be_pure(device: &Device, kernel: &impl Capture, origin: Origin) -> Result<()> {
    if is_pure(device, kernel, origin)? {
        return Ok(());
    }
    let name = origin.name;
    Err(Error::InvalidArgument(format!(
        "`{name}` runs its kernel several times for an element, so it may not capture atomics or a scattered view"
    )))
}

/// Whether a chain must be collected before groups can take its items by index. If it is to be
/// `reread`, that goes for one that writes as well.
fn needs_staging<C: Chain>(chain: &C, reread: bool, origin: Origin) -> Result<bool> {
    Ok(C::FILTERED
        || needs_host(chain, origin)?
        || (reread && !is_pure(chain.device(), chain, origin)?))
}

/// Whether a chain streams host memory or calls `host`, so that one launch of groups cannot run it.
fn needs_host(chain: &impl Chain, origin: Origin) -> Result<bool> {
    Ok(chain.streamed() > 0 || reaches_host(chain, origin)?)
}

/// A buffer that was cut down from `room` elements, or a copy if most of that would lie idle.
pub(crate) fn trimmed<T: Data>(buffer: Buffer<T>, room: usize) -> Result<Buffer<T>> {
    if buffer.len() < room / 8 {
        buffer.try_clone()
    } else {
        Ok(buffer)
    }
}

/// The first elements of a buffer, [`trimmed`].
fn prefix<T: Data>(mut buffer: Buffer<T>, len: usize) -> Result<Buffer<T>> {
    let room = buffer.len();
    buffer.truncate(len);
    trimmed(buffer, room)
}

//! Copies to, from and within a device, under the same rules as launches.

use super::{Inputs, Queue, spoil};
use crate::Result;
use crate::backend::{Download, Place, Stream};
use crate::launch::{Access, Binding, Region};

impl Queue {
    /// Queues work that overwrites the first binding, from the others or from nothing.
    fn overwrite(
        &self,
        bindings: &[Binding],
        work: &mut dyn FnMut(&mut dyn Stream, Place, usize) -> Result<()>,
    ) -> Result<()> {
        let mut inputs = Inputs::default();
        let mut state = self.admit(bindings, &mut inputs)?;
        // Copying spoilt bytes does no harm, so the result can simply share one record's fate.
        if inputs.after.len() > 1 || inputs.fault.is_some() {
            drop(state);
            inputs.after.clear();
            state = self.admit_decided(bindings)?;
        }
        state.note(bindings, inputs.after.first().copied().unwrap_or(0));
        let to = bindings[0].region;
        if to.bytes == 0 {
            return Ok(());
        }
        work(&mut *state.stream, to.place(), to.bytes).inspect_err(|error| spoil(bindings, error))
    }

    /// Overwrites a region from the host. `from` must hold as many bytes, which are valid there.
    pub unsafe fn write(&self, to: Region, from: *const u8) -> Result<()> {
        // SAFETY: a region is valid, and the caller vouches for `from`.
        let mut work =
            |stream: &mut dyn Stream, to, bytes| unsafe { stream.write(to, from, bytes) };
        self.overwrite(&[to.bind(Access::Overwrite)], &mut work)
    }

    /// Clears a region. Zeros must be valid there.
    pub unsafe fn zero(&self, to: Region) -> Result<()> {
        // SAFETY: a region is valid.
        let mut work = |stream: &mut dyn Stream, to, bytes| unsafe { stream.zero(to, bytes) };
        self.overwrite(&[to.bind(Access::Overwrite)], &mut work)
    }

    /// Copies between regions, which must have one size and type and not overlap.
    pub unsafe fn copy(&self, to: Region, from: Region) -> Result<()> {
        let bindings = [to.bind(Access::Overwrite), from.bind(Access::Read)];
        self.overwrite(&bindings, &mut |stream, to, bytes| {
            // SAFETY: regions are valid, and the caller vouches for the rest.
            unsafe { stream.copy(to, from.place(), bytes) }
        })
    }

    /// Waits, and copies a region to `to`, which must have room. After an error it may hold any
    /// bytes. The error is the region's own fault, or else the queue's oldest.
    pub unsafe fn read(&self, from: Region, to: *mut u8) -> Result<()> {
        let mut inputs = Inputs::default();
        let mut state = self.admit(&[from.bind(Access::Read)], &mut inputs)?;
        let download = (inputs.fault.is_none() && from.bytes > 0).then(|| Download {
            from: from.place(),
            to,
            bytes: from.bytes,
        });
        // SAFETY: a region is valid, and the caller vouches for `to`.
        unsafe { state.settle_with(download)? };
        let mut history = from.allocation.history.lock();
        history.update();
        let oldest = state.unreported.take();
        history.fault.clone().or(oldest).map_or(Ok(()), Err)
    }

    /// Waits until it is known that a region is not spoilt.
    pub fn verify(&self, region: Region) -> Result<()> {
        self.admit_decided(&[region.bind(Access::Read)]).map(drop)
    }
}

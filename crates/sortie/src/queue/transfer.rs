//! Copies to, from and within a device, under the same rules as launches.

use super::{Channel, Inputs, Queue, spoil};
use crate::Result;
use crate::backend::{Download, Place, Stream, Work};
use crate::launch::{Access, Binding, Region};

impl Queue {
    /// Queues work that overwrites the first binding, from the others or from nothing.
    fn overwrite(
        &self,
        bindings: &[Binding],
        work: &mut dyn FnMut(&mut Channel, Place, usize) -> Result<()>,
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
        work(&mut state.channel, to.place(), to.bytes).inspect_err(|error| spoil(bindings, error))
    }

    /// Overwrites a region from the host. `from` must hold as many bytes, which are valid there.
    pub unsafe fn write(&self, to: Region, from: *const u8) -> Result<()> {
        self.overwrite(&[to.bind(Access::Overwrite)], &mut |channel, to, bytes| {
            // SAFETY: a region is valid, and the caller vouches for `from`.
            let write = |stream: &mut dyn Stream| unsafe { stream.write(to, from, bytes) };
            channel.direct("copy", "upload", write)
        })
    }

    /// Clears a region. Zeros must be valid there.
    pub unsafe fn zero(&self, to: Region) -> Result<()> {
        self.overwrite(&[to.bind(Access::Overwrite)], &mut |channel, to, bytes| {
            // SAFETY: a region is valid.
            channel.work("copy", "zero", |work| unsafe { work.zero(to, bytes) })
        })
    }

    /// Copies between regions, which must have one size and type and not overlap.
    pub unsafe fn copy(&self, to: Region, from: Region) -> Result<()> {
        let bindings = [to.bind(Access::Overwrite), from.bind(Access::Read)];
        self.overwrite(&bindings, &mut |channel, to, bytes| {
            // SAFETY: regions are valid, and the caller vouches for the rest.
            let copy = |work: &mut dyn Work| unsafe { work.copy(to, from.place(), bytes) };
            channel.work("copy", "copy", copy)
        })
    }

    /// Waits, and copies a region to `to`, which must have room. After an error it may hold any
    /// bytes. The error is the region's own fault, or else the queue's oldest.
    pub unsafe fn read(&self, from: Region, to: *mut u8, pinned: bool) -> Result<()> {
        let mut inputs = Inputs::default();
        let mut state = self.admit(&[from.bind(Access::Read)], &mut inputs)?;
        let download = (inputs.fault.is_none() && from.bytes > 0).then(|| Download {
            from: from.place(),
            to,
            bytes: from.bytes,
            pinned,
        });
        // SAFETY: a region is valid, and the caller vouches for `to`. No work outlasts the wait.
        unsafe {
            let visible = from.allocation.visible;
            state.settle_with(download.filter(|_| visible.is_none()))?;
            if let Some((download, address)) = download.zip(visible) {
                to.copy_from_nonoverlapping((address + from.offset) as _, download.bytes);
            }
        }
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

//! One queue's work, which goes into its device's batch.

use std::sync::Arc;
use std::time::Instant;

use super::kernel::Kernel;
use super::transfer::Transfers;
use super::{Wgpu, clock};
use crate::backend::{Dispatch, Download, Mark, Place, Stream, Work};
use crate::{Result, raw};

pub(super) struct WgpuStream {
    gpu: &'static Wgpu,
    transfers: Transfers,
    page: Option<Arc<clock::Page>>,
}

impl WgpuStream {
    pub fn new(gpu: &'static Wgpu) -> Self {
        Self {
            gpu,
            transfers: Transfers::default(),
            page: None,
        }
    }

    unsafe fn overwrite(&self, to: Place, from: Option<Place>, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the ranges.
        unsafe { self.gpu.begin(0)?.copy(self.gpu, to, from, bytes) }
    }
}

impl Work for WgpuStream {
    unsafe fn copy(&mut self, to: Place, from: Place, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.overwrite(to, Some(from), bytes) }
    }

    unsafe fn zero(&mut self, to: Place, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.overwrite(to, None, bytes) }
    }

    unsafe fn launch(&mut self, dispatch: &Dispatch) -> Result<()> {
        let kernel: &Kernel = dispatch.entry.downcast_ref().expect("a wgpu kernel");
        // SAFETY: the caller's promise is the same.
        unsafe { kernel.launch(self.gpu, dispatch) }
    }
}

impl Stream for WgpuStream {
    unsafe fn write(&mut self, to: Place, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.transfers.write(self.gpu, to, from, bytes) }
    }

    unsafe fn finish(&mut self, downloads: &[Download]) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.transfers.finish(self.gpu, downloads) }
    }

    fn max_groups(&self, _: u32) -> u64 {
        let row = u64::from(self.gpu.limits.max_compute_workgroups_per_dimension);
        (row * row).min(i32::MAX as u64)
    }

    fn mark(&mut self) -> Result<Box<dyn Mark>> {
        if self.gpu.features.contains(clock::FEATURES) {
            return clock::mark(self.gpu, &mut self.page);
        }
        self.gpu.drain()?;
        Ok(Box::new(Instant::now()))
    }

    fn raw(&self) -> Result<raw::Queue> {
        let Wgpu { device, queue, .. } = self.gpu;
        self.gpu.batch.lock().submit(self.gpu)?;
        Ok(raw::Queue::Wgpu { device, queue })
    }
}

//! The drivers' own handles, so that other libraries can work on Sortie's buffers without a copy.

use std::any::Any;
use std::ffi::c_void;

use crate::buffer::Allocation;
use crate::launch::{Binding, Region};
use crate::pool::Block;
use crate::{Buffer, Data, Device, Result};

/// A queue as its driver knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Queue {
    /// The host, where work is done by the time that it has been queued.
    Host,
    /// A CUDA stream.
    Cuda {
        /// The card's primary `CUcontext`, which CUDA's runtime also uses.
        context: *mut c_void,
        /// The `CUstream`.
        stream: *mut c_void,
    },
    /// An OpenCL command queue.
    OpenCl {
        /// The `cl_context`.
        context: *mut c_void,
        /// The `cl_device_id`.
        device: *mut c_void,
        /// The `cl_command_queue`.
        queue: *mut c_void,
    },
    /// A wgpu device, to which Sortie has submitted all its earlier work. Only one from
    /// [`Device::from_wgpu`] is sure to be able to draw.
    #[cfg(feature = "wgpu")]
    Wgpu {
        /// The device.
        device: &'static wgpu::Device,
        /// Its queue.
        queue: &'static wgpu::Queue,
    },
}

impl Region<'_> {
    /// Its whole buffer as the driver knows it: an address on the host, a `CUdeviceptr`, a
    /// `cl_mem` or the address of a `wgpu::Buffer`. The region starts [`offset`](Self::offset)
    /// bytes into that.
    pub fn raw(&self) -> usize {
        self.place().base
    }
}

impl Device {
    /// Lets another library queue work on these buffers, in order with Sortie's own.
    ///
    /// `work` must put all that it does on the queue that it is given, or wait for it. As with a
    /// launch, it is not called if a fault has spoilt a buffer that it reads.
    pub fn with_raw<R>(&self, bindings: &[Binding], work: impl FnOnce(Queue) -> R) -> Result<R> {
        let result = work(self.queue().lend(bindings)?);
        self.queue().take_back(bindings).map(|()| result)
    }

    /// A buffer over memory that something else allocated. `owner` is dropped when the buffer has
    /// been, and the work on it has ended.
    ///
    /// # Safety
    ///
    /// `raw` must be what [`Region::raw`] describes, in this device's context, and hold `len`
    /// valid elements as long as `owner` lives. Its size must be a multiple of 16. Other work on
    /// it must have ended, or go through [`with_raw`](Self::with_raw).
    pub unsafe fn adopt<T: Data>(
        &self,
        raw: usize,
        len: usize,
        owner: impl Any + Send + Sync,
    ) -> Result<Buffer<T>> {
        let (base, bytes) = (raw, len.saturating_mul(self.stride::<T>()));
        self.queue().backend.check_adopted(base, bytes)?;
        let allocation = Allocation::adopted(self, Block { base, bytes }, Box::new(owner));
        // SAFETY: the caller vouches for the elements.
        Ok(unsafe { Buffer::over(allocation, len) })
    }
}

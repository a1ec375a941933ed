//! Work on an OpenCL command queue.

use std::ptr::{null, null_mut};

use cl3::memory::{self, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE};
use cl3::types::{CL_FALSE, CL_TRUE, cl_event, cl_kernel};
use cl3::{command_queue, event};

use super::program::Kernel;
use super::{OpenCl, failed};
use crate::Result;
use crate::backend::staging::{Link, SLOT, Staging};
use crate::backend::{Dispatch, Download, Place, Stream};

/// Calls the driver directly, since cl3's wrappers make an event for each command.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let driver = cl3::load_library().as_ref().ok();
        let code = driver.and_then(|driver| driver.$function($($argument),*));
        match code.unwrap_or(cl3::error_codes::DLOPEN_FUNCTION_NOT_AVAILABLE) {
            0 => Ok(()),
            code => Err(failed(stringify!($function))(code)),
        }
    }};
}

/// A command queue, which is never released.
struct Handle {
    context: usize,
    queue: usize,
}

/// An event of ours, or null.
struct Event(cl_event);

// SAFETY: any thread may use an event.
unsafe impl Send for Event {}

impl Event {
    const NONE: Self = Self(null_mut());

    fn wait(&self) -> Result<()> {
        if self.0.is_null() {
            return Ok(());
        }
        event::wait_for_events(&[self.0]).map_err(failed("clWaitForEvents"))
    }

    /// Where the driver can put a new event in place of this one.
    fn renew(&mut self) -> *mut cl_event {
        *self = Self::NONE;
        &mut self.0
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: this is our one reference.
            let _ = unsafe { event::release_event(self.0) };
        }
    }
}

struct Slot {
    address: usize,
    event: Event,
}

impl Handle {
    unsafe fn enqueue_read(&self, download: Download, event: *mut cl_event) -> Result<()> {
        let Download { from, to, bytes } = download;
        let (queue, buffer) = (self.queue as _, from.base as _);
        call!(clEnqueueReadBuffer(
            queue,
            buffer,
            CL_FALSE,
            from.offset,
            bytes,
            to.cast(),
            0,
            null(),
            event
        ))
    }
}

impl Link for Handle {
    type Slot = Slot;

    fn slot(&self) -> Result<Slot> {
        let (flags, map) = (
            CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
            CL_MAP_READ | CL_MAP_WRITE,
        );
        let (queue, mut address) = (self.queue as _, null_mut());
        // SAFETY: the handles are alive. The buffer stays mapped, and only its mapping is used.
        let event = unsafe {
            let buffer = memory::create_buffer(self.context as _, flags, SLOT, null_mut());
            let buffer = buffer.map_err(failed("clCreateBuffer"))?;
            command_queue::enqueue_map_buffer(
                queue,
                buffer,
                CL_TRUE,
                map,
                0,
                SLOT,
                &mut address,
                0,
                null(),
            )
        };
        Ok(Slot {
            event: Event(event.map_err(failed("clEnqueueMapBuffer"))?),
            address: address as usize,
        })
    }

    fn address(slot: &Slot) -> *mut u8 {
        slot.address as _
    }

    unsafe fn send(&self, slot: &mut Slot, to: Place, bytes: usize) -> Result<()> {
        let (queue, buffer, from) = (self.queue as _, to.base as _, slot.address as _);
        let event = slot.event.renew();
        call!(clEnqueueWriteBuffer(
            queue,
            buffer,
            CL_FALSE,
            to.offset,
            bytes,
            from,
            0,
            null(),
            event
        ))?;
        call!(clFlush(queue))
    }

    unsafe fn fetch(&self, slot: &mut Slot, from: Place, bytes: usize) -> Result<()> {
        let to = Self::address(slot);
        // SAFETY: the caller vouches for the ranges.
        unsafe { self.enqueue_read(Download { from, to, bytes }, slot.event.renew())? };
        call!(clFlush(self.queue as _))
    }

    fn wait(&self, slot: &mut Slot) -> Result<()> {
        slot.event.wait()
    }

    unsafe fn read(&self, download: Download) -> Result<()> {
        // SAFETY: the caller vouches for the ranges.
        unsafe { self.enqueue_read(download, null_mut()) }
    }

    fn drain(&self) -> Result<()> {
        call!(clFinish(self.queue as _))
    }
}

pub(super) struct ClStream {
    handle: Handle,
    staging: Staging<Handle>,
}

impl ClStream {
    pub fn new(device: &OpenCl) -> Result<Self> {
        let (context, queue) = (device.context, device.queue(0)?);
        Ok(Self {
            handle: Handle { context, queue },
            staging: Staging::new(),
        })
    }
}

/// Sets an argument to the bytes of a value, which must be what the parameter takes.
#[inline]
unsafe fn set<T: ?Sized>(kernel: cl_kernel, index: usize, value: &T) -> Result<()> {
    let (size, value) = (size_of_val(value), (&raw const *value).cast());
    call!(clSetKernelArg(kernel, index as u32, size, value))
}

impl Stream for ClStream {
    unsafe fn write(&mut self, to: Place, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.staging.write(&self.handle, to, from, bytes) }
    }

    unsafe fn finish(&mut self, downloads: &[Download]) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.staging.finish(&self.handle, downloads) }
    }

    unsafe fn copy(&mut self, to: Place, from: Place, bytes: usize) -> Result<()> {
        let (queue, source, target) = (self.handle.queue as _, from.base as _, to.base as _);
        call!(clEnqueueCopyBuffer(
            queue,
            source,
            target,
            from.offset,
            to.offset,
            bytes,
            0,
            null(),
            null_mut()
        ))
    }

    unsafe fn zero(&mut self, to: Place, bytes: usize) -> Result<()> {
        static ZEROS: u128 = 0;
        let (queue, buffer, zeros) = (
            self.handle.queue as _,
            to.base as _,
            (&raw const ZEROS).cast(),
        );
        // A wide pattern is faster, but must divide the offset and the size.
        let wide = if to.offset.is_multiple_of(16) {
            bytes / 16 * 16
        } else {
            0
        };
        let parts = [(16, to.offset, wide), (1, to.offset + wide, bytes - wide)];
        for (width, offset, bytes) in parts.into_iter().filter(|part| part.2 > 0) {
            call!(clEnqueueFillBuffer(
                queue,
                buffer,
                zeros,
                width,
                offset,
                bytes,
                0,
                null(),
                null_mut()
            ))?;
        }
        Ok(())
    }

    unsafe fn launch(&mut self, dispatch: &Dispatch) -> Result<()> {
        let kernel: &Kernel = dispatch.entry.downcast_ref().expect("an OpenCL kernel");
        let held = kernel.0.lock();
        let (kernel, queue) = (*held as cl_kernel, self.handle.queue as _);
        // SAFETY: the parameters are those that a program has.
        unsafe {
            for (index, place) in dispatch.places.iter().enumerate() {
                set(kernel, 2 * index, &place.base)?;
                set(kernel, 2 * index + 1, &(place.offset as u64))?;
            }
            if !dispatch.program.arguments_in_buffer {
                set(kernel, 2 * dispatch.places.len(), dispatch.block)?;
            }
        }
        let local = dispatch.program.lanes as usize;
        let global = dispatch.groups as usize * local;
        call!(clEnqueueNDRangeKernel(
            queue,
            kernel,
            1,
            null(),
            &global,
            &local,
            0,
            null(),
            null_mut()
        ))
    }

    fn max_groups(&self, lanes: u32) -> u64 {
        // Some drivers count a dispatch's lanes in 32 bits.
        (1 << 31) / u64::from(lanes)
    }
}

//! Work on an OpenCL command queue.

use std::ptr::{null, null_mut};

use cl3::command_queue::{self, CL_QUEUE_PROFILING_ENABLE};
use cl3::memory::{self, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE};
use cl3::types::{CL_FALSE, CL_TRUE, cl_buffer_region, cl_event, cl_kernel, cl_mem};

use super::event::Event;
use super::program::Kernel;
use super::{OpenCl, failed};
use crate::backend::staging::{Link, SLOT, Staging};
use crate::backend::{Call, Dispatch, Download, Mark, Place, Stream, Value, Work};
use crate::{Error, Result, raw};

/// A command queue.
struct Handle {
    device: usize,
    context: usize,
    queue: usize,
    /// Whether other streams add work to it, which a wait must not wait for.
    shared: bool,
}

struct Slot {
    address: usize,
    event: Event,
}

impl Handle {
    fn new(device: &OpenCl, queue: usize) -> Self {
        let shared = device.shared == Some(queue);
        let (device, context) = (device.device, device.context);
        Self {
            device,
            context,
            queue,
            shared,
        }
    }

    fn marker(&self) -> Result<Event> {
        let (queue, mut event) = (self.queue as _, Event::NONE);
        call!(clEnqueueMarkerWithWaitList(queue, 0, null(), event.renew()))?;
        call!(clFlush(queue)).map(|()| event)
    }

    unsafe fn call(&self, call: &Call) -> Result<()> {
        let extent = &call.extent;
        if extent.shared_bytes != 0 {
            let problem = "OpenCL C takes local memory as an argument, not as part of a range";
            return Err(Error::InvalidArgument(problem.into()));
        }
        let kernel: &Kernel = call.entry.downcast_ref().expect("an OpenCL kernel");
        let held = kernel.0.lock();
        let (kernel, mut parts) = (*held as cl_kernel, Vec::new());
        for (index, value) in call.values.iter().enumerate() {
            // SAFETY: the caller vouches that each value fits its parameter.
            unsafe {
                match *value {
                    Value::Bytes(ref bytes) => set(kernel, index, &bytes[..]),
                    Value::Local(bytes) => {
                        call!(clSetKernelArg(kernel, index as u32, bytes, null()))
                    }
                    Value::Null | Value::Unset | Value::Memory { bytes: 0, .. } => {
                        set(kernel, index, &0_usize)
                    }
                    Value::Memory {
                        place,
                        bytes,
                        exact,
                    } if exact || place.offset != 0 => {
                        set(kernel, index, &parts.push_mut(Part::new(place, bytes)?).0)
                    }
                    Value::Memory { place, .. } => set(kernel, index, &place.base),
                }?;
            }
        }
        let (queue, dimensions) = (self.queue as _, extent.dimensions as u32);
        let (offset, global) = (extent.offset.as_ptr(), extent.global.as_ptr());
        let group = extent.group.as_ref().map_or(null(), |group| group.as_ptr());
        call!(clEnqueueNDRangeKernel(
            queue,
            kernel,
            dimensions,
            offset,
            global,
            group,
            0,
            null(),
            null_mut()
        ))
    }

    unsafe fn enqueue_read(&self, download: Download, event: *mut cl_event) -> Result<()> {
        let Download {
            from, to, bytes, ..
        } = download;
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

/// Runs a kernel and reads its result, where there is no stream yet.
pub(super) unsafe fn run_once(device: &OpenCl, call: &Call, download: Download) -> Result<()> {
    let handle = Handle::new(device, device.claims);
    // SAFETY: the caller vouches for both, and they have ended when this returns.
    let queued = unsafe { handle.call(call).and_then(|()| handle.read(download)) };
    queued.and(handle.drain())
}

/// A sub-buffer, which is how a foreign kernel is given a slice.
struct Part(cl_mem);

impl Part {
    unsafe fn new(place: Place, size: usize) -> Result<Self> {
        let (origin, kind) = (place.offset, memory::CL_BUFFER_CREATE_TYPE_REGION);
        let region = &cl_buffer_region { origin, size } as *const cl_buffer_region;
        // SAFETY: the caller vouches for the place, and the driver checks the range.
        let part = unsafe { memory::create_sub_buffer(place.base as _, 0, kind, region.cast()) };
        part.map(Self).map_err(failed("clCreateSubBuffer"))
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        // SAFETY: this is our one reference, and the driver keeps it for the work that is queued.
        let _ = unsafe { memory::release_mem_object(self.0) };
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
        unsafe { self.enqueue_read(Download::new(from, to, bytes), slot.event.renew())? };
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
        if self.shared {
            return self.marker()?.wait();
        }
        call!(clFinish(self.queue as _))
    }
}

pub(super) struct ClStream {
    handle: Handle,
    staging: Staging<Handle>,
}

impl ClStream {
    pub fn new(device: &OpenCl) -> Result<Self> {
        let own = || device.queue(CL_QUEUE_PROFILING_ENABLE);
        Ok(Self {
            handle: Handle::new(device, device.shared.map_or_else(own, Ok)?),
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

    fn max_groups(&self, lanes: u32) -> u64 {
        // Some drivers count a dispatch's lanes in 32 bits.
        (1 << 31) / u64::from(lanes)
    }

    fn mark(&mut self) -> Result<Box<dyn Mark>> {
        Ok(Box::new(self.handle.marker()?))
    }

    fn raw(&self) -> Result<raw::Queue> {
        Ok(raw::Queue::OpenCl {
            context: self.handle.context as _,
            device: self.handle.device as _,
            queue: self.handle.queue as _,
        })
    }
}

impl Work for ClStream {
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

    unsafe fn call(&mut self, call: &Call) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.handle.call(call) }
    }
}

//! Any device with an OpenCL 1.2 driver.

mod describe;
mod program;
mod stream;

use std::ptr::{null, null_mut};
use std::sync::Arc;

use cl3::error_codes::{
    CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY,
    CL_OUT_OF_RESOURCES, error_text,
};
use cl3::memory::{CL_MEM_READ_WRITE, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED};
use cl3::{command_queue, context, event, memory};
use sortie_ir::Program;

use super::{Backend, Entry, Stream};
use crate::cache::CACHE;
use crate::{Error, Result};
pub(super) use describe::discover;
use program::Built;

/// Turns a driver's code into an error that names the call.
fn failed(call: &'static str) -> impl Fn(i32) -> Error {
    move |code| Error::Driver {
        call,
        message: format!("{} ({code})", error_text(code)),
    }
}

/// A device and its context, which is never released.
struct OpenCl {
    device: usize,
    context: usize,
    /// A queue on which new memory is claimed.
    claims: usize,
    /// The device and its driver, as part of a key in the cache.
    identity: String,
    /// Whether the driver can divide and take roots exactly.
    exact: bool,
}

impl OpenCl {
    fn connect(device: usize, identity: String, exact: bool) -> Result<Self> {
        let context = context::create_context(&[device as _], null(), None, null_mut());
        let mut this = Self {
            device,
            context: context.map_err(failed("clCreateContext"))? as usize,
            claims: 0,
            identity,
            exact,
        };
        this.claims = this.queue(0)?;
        Ok(this)
    }

    fn queue(&self, properties: u64) -> Result<usize> {
        let (context, device) = (self.context as _, self.device as _);
        // SAFETY: the device is the context's.
        let queue = unsafe { command_queue::create_command_queue(context, device, properties) };
        Ok(queue.map_err(failed("clCreateCommandQueue"))? as usize)
    }

    /// A buffer whose memory is really there: a driver may otherwise run out at its first use.
    fn claim(&self, bytes: usize) -> Result<usize, i32> {
        let (queue, flags) = (self.claims as _, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
        // SAFETY: the handles are alive, and each that is made here is released at most once.
        unsafe {
            let buffer =
                memory::create_buffer(self.context as _, CL_MEM_READ_WRITE, bytes, null_mut())?;
            command_queue::enqueue_migrate_mem_object(queue, 1, &buffer, flags, 0, null())
                .and_then(|moved| event::wait_for_events(&[moved]).and(event::release_event(moved)))
                .inspect_err(|_| _ = memory::release_mem_object(buffer))?;
            Ok(buffer as usize)
        }
    }
}

impl Backend for OpenCl {
    fn allocate(&self, bytes: usize) -> Result<Option<usize>> {
        match self.claim(bytes) {
            Err(
                CL_MEM_OBJECT_ALLOCATION_FAILURE
                | CL_OUT_OF_RESOURCES
                | CL_OUT_OF_HOST_MEMORY
                | CL_INVALID_BUFFER_SIZE,
            ) => Ok(None),
            other => other.map(Some).map_err(failed("clCreateBuffer")),
        }
    }

    unsafe fn free(&self, base: usize, _: usize) {
        // SAFETY: it came from `allocate`, and the driver keeps it for the work that is queued.
        let _ = unsafe { memory::release_mem_object(base as _) };
    }

    fn load(&self, program: &Arc<Program>) -> Result<Entry> {
        let options = match (program.kernel.fast_math, self.exact) {
            (true, _) => "-w -cl-unsafe-math-optimizations",
            (false, true) => "-w -cl-fp32-correctly-rounded-divide-sqrt",
            (false, false) => "-w",
        };
        let (name, source) = (&program.kernel.name, program.source());
        let key = [&self.identity, options, &source].map(str::as_bytes);
        let load = |binary: &[u8]| Built::from_binary(self, name, binary, options)?.kernel(name);
        let kernel = CACHE.get(name, &key, load, || {
            let built = Built::from_source(self, name, &source, options)?;
            Ok((built.kernel(name)?, built.binary()?))
        })?;
        Ok(Box::new(kernel))
    }

    fn stream(&'static self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(stream::ClStream::new(self)?))
    }
}

//! Any device with an OpenCL 1.2 driver.

/// Calls the driver directly, since cl3's wrappers make an event for each command.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let driver = cl3::load_library().as_ref().ok();
        let code = driver.and_then(|driver| driver.$function($($argument),*));
        match code.unwrap_or(cl3::error_codes::DLOPEN_FUNCTION_NOT_AVAILABLE) {
            0 => Ok(()),
            code => Err($crate::backend::opencl::failed(stringify!($function))(code)),
        }
    }};
}

mod describe;
mod event;
mod import;
mod program;
mod stream;

use std::ptr::{null, null_mut};
use std::sync::Arc;

use cl3::error_codes::{
    CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY,
    CL_OUT_OF_RESOURCES, error_text,
};
use cl3::event::{release_event, wait_for_events};
use cl3::memory::{
    CL_MEM_CONTEXT, CL_MEM_READ_WRITE, CL_MEM_SIZE, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED,
};
use cl3::{command_queue, context, memory};
use sortie_ir::{Program, Target};

use super::{Backend, Entry, Imported, Stream};
use crate::cache::CACHE;
use crate::foreign::Source;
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
#[derive(Clone)]
struct OpenCl {
    device: usize,
    context: usize,
    /// A queue on which new memory is claimed.
    claims: usize,
    /// The queue that all streams use, if they must share one. PoCL can abort the process when
    /// launches of one kernel over different ranges overlap, and one launch fills its cores anyway.
    shared: Option<usize>,
    /// The device and its driver, as part of a key in the cache.
    identity: String,
    /// Whether the driver can divide and take roots exactly.
    exact: bool,
    target: Target,
    /// What must divide the offset of a sub-buffer, in bytes.
    slice_align: usize,
}

impl OpenCl {
    /// Fills in the context and the queue for claims.
    fn connect(mut self) -> Result<Self> {
        let context = context::create_context(&[self.device as _], null(), None, null_mut());
        self.context = context.map_err(failed("clCreateContext"))? as usize;
        self.claims = self.queue(0)?;
        if self.identity.contains("PoCL") {
            self.shared = Some(self.queue(command_queue::CL_QUEUE_PROFILING_ENABLE)?);
        }
        Ok(self)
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
                .and_then(|moved| wait_for_events(&[moved]).and(release_event(moved)))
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
        let kernel = CACHE.get(name, Some(&key), load, || {
            let built = Built::from_source(self, name, &source, options)?;
            Ok((built.kernel(name)?, built.binary()?))
        })?;
        Ok(Box::new(kernel))
    }

    fn stream(&'static self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(stream::ClStream::new(self)?))
    }

    fn import(&self, source: &Source) -> Result<Vec<Imported>> {
        import::import(self, source)
    }

    fn check_adopted(&self, base: usize, bytes: usize) -> Result<()> {
        let ask = |what| {
            memory::get_mem_object_info(base as _, what).map_err(failed("clGetMemObjectInfo"))
        };
        let problem = match ask(CL_MEM_SIZE)?.to_size() {
            _ if ask(CL_MEM_CONTEXT)?.to_ptr() as usize != self.context => {
                "belongs to another context".into()
            }
            size if size < bytes => format!("has {size} bytes, not {bytes}"),
            _ => return Ok(()),
        };
        Err(Error::InvalidArgument(format!(
            "the memory object {problem}"
        )))
    }
}

//! The drivers, behind one small interface. Nothing else in the crate knows their families.

mod cpu;
mod cuda;
mod opencl;
mod staging;
pub(crate) mod threads;

use std::any::Any;
use std::ffi::CString;
use std::sync::Arc;

use sortie_ir::{Program, Target};

use crate::{Error, Info, Result};

/// Looks for a family's devices, or says why there are none.
pub(crate) type Discover = fn() -> Result<Vec<Found>, String>;

/// The families that need a driver, in order of preference.
pub(crate) const FAMILIES: [(&str, Discover); 2] =
    [("cuda", cuda::discover), ("opencl", opencl::discover)];

pub(crate) use cpu::{closed, found as host};
pub(crate) use cuda::check_source as check_cuda;

/// The devices that can be used, or why there is none.
fn usable(devices: impl Iterator<Item = Result<Found>>, none: &str) -> Result<Vec<Found>, String> {
    let mut reason = none.to_owned();
    let found = devices.filter_map(|found| found.map_err(|error| reason = error.to_string()).ok());
    let found = Vec::from_iter(found);
    if found.is_empty() {
        Err(reason)
    } else {
        Ok(found)
    }
}

fn c_string(text: &str) -> Result<CString> {
    let problem = |_| Error::InvalidArgument("a name, option or source holds a zero byte".into());
    CString::new(text).map_err(problem)
}

/// A device that is there, but has not been connected to.
pub(crate) struct Found {
    pub info: Info,
    pub target: Target,
    pub connect: Connect,
}

pub(crate) type Connect = Box<dyn Fn() -> Result<Box<dyn Backend>> + Send + Sync>;

/// A kernel as its back end has loaded it.
pub(crate) type Entry = Box<dyn Any + Send + Sync>;

/// A byte of a device's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    /// What [`Backend::allocate`] gave: an address, or a driver's handle.
    pub base: usize,
    pub offset: usize,
}

impl Place {
    pub fn start(base: usize) -> Self {
        Self { base, offset: 0 }
    }

    pub fn add(self, bytes: usize) -> Self {
        let offset = self.offset + bytes;
        Self { offset, ..self }
    }

    /// The address, where the base is one.
    pub fn address(self) -> usize {
        self.base + self.offset
    }
}

/// A copy to the host.
#[derive(Clone, Copy)]
pub(crate) struct Download {
    pub from: Place,
    pub to: *mut u8,
    pub bytes: usize,
}

/// One part of a launch.
pub(crate) struct Dispatch<'a> {
    pub entry: &'a Entry,
    pub program: &'a Program,
    pub groups: u64,
    /// The kernel's buffers, the status buffer, and the block if it is passed as a buffer.
    pub places: &'a [Place],
    pub block: &'a [u8],
}

/// A connection to one device, which lasts as long as the process.
pub(crate) trait Backend: Send + Sync {
    /// Memory aligned to [`ALIGN`], or `None` if there is no room. `bytes` is not zero.
    fn allocate(&self, bytes: usize) -> Result<Option<usize>>;
    /// Frees memory once the work that is queued on it has ended.
    ///
    /// # Safety
    ///
    /// It must have come from `allocate` with this size, and not be used again.
    unsafe fn free(&self, base: usize, bytes: usize);
    fn load(&self, program: &Arc<Program>) -> Result<Entry>;
    fn stream(&'static self) -> Result<Box<dyn Stream>>;
}

/// The alignment of every allocation.
pub(crate) const ALIGN: usize = 128;

/// Work that runs in order. A stream is never dropped: a closed queue leaves it for the next.
///
/// # Safety
///
/// For every method, places and pointers must be valid for their sizes, which are not zero.
pub(crate) trait Stream: Send {
    /// Queues a copy from the host, which is not read after this returns.
    unsafe fn write(&mut self, to: Place, from: *const u8, bytes: usize) -> Result<()>;
    /// Waits for all that is queued, and then for these copies.
    unsafe fn finish(&mut self, downloads: &[Download]) -> Result<()>;
    /// Queues a copy between ranges that do not overlap.
    unsafe fn copy(&mut self, to: Place, from: Place, bytes: usize) -> Result<()>;
    unsafe fn zero(&mut self, to: Place, bytes: usize) -> Result<()>;
    unsafe fn launch(&mut self, dispatch: &Dispatch) -> Result<()>;
    /// The most groups of this size in one dispatch.
    fn max_groups(&self, lanes: u32) -> u64;
}

//! The drivers, behind one small interface. Nothing else in the crate knows their families.

mod cpu;
mod cuda;
#[cfg(test)]
mod failing;
mod opencl;
mod staging;
pub(crate) mod threads;
pub(crate) mod uncached;
#[cfg(feature = "wgpu")]
pub(crate) mod wgpu;

use std::any::Any;
use std::ffi::CString;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sortie_ir::{Program, Target};

use crate::foreign::{Bytes, Extent, Limits, Signature, Source};
use crate::{Error, Info, Result, raw};

/// Looks for a family's devices, or says why there are none.
pub(crate) type Discover = fn() -> Result<Vec<Found>, String>;

/// The devices that one driver gives.
pub(crate) struct Family {
    pub name: &'static str,
    pub discover: Discover,
    /// Whether a program asks for it by a cargo feature, and so prefers its GPUs to `cpu` even if
    /// they have caveats.
    pub invited: bool,
}

/// The families that need a driver, in order of preference.
pub(crate) const FAMILIES: [Family; 3] = [
    Family {
        name: "cuda",
        discover: cuda::discover,
        invited: false,
    },
    Family {
        name: "opencl",
        discover: opencl::discover,
        invited: false,
    },
    Family {
        name: "wgpu",
        #[cfg(feature = "wgpu")]
        discover: wgpu::discover,
        #[cfg(not(feature = "wgpu"))]
        discover: || Err("this program was built without Sortie's cargo feature `wgpu`".into()),
        invited: true,
    },
];

pub(crate) use cpu::{closed, found as host};
pub(crate) use cuda::{check_source as check_cuda, signatures_without_device};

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

/// Memory that both a device and the host can reach.
#[derive(Clone, Copy)]
pub(crate) struct Visible {
    pub base: usize,
    /// Its address on the host.
    pub address: usize,
}

/// A copy to the host.
#[derive(Clone, Copy)]
pub(crate) struct Download {
    pub from: Place,
    pub to: *mut u8,
    pub bytes: usize,
    /// Whether [`Backend::pin`] has pinned the memory at `to`.
    pub pinned: bool,
}

impl Download {
    pub fn new(from: Place, to: *mut u8, bytes: usize) -> Self {
        let pinned = false;
        Self {
            from,
            to,
            bytes,
            pinned,
        }
    }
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

/// A foreign kernel as its back end has loaded it.
pub(crate) struct Imported {
    pub signature: Signature,
    pub entry: Entry,
    pub limits: Limits,
    /// What must divide the offset of a slice that is bound to it.
    pub slice_align: usize,
}

/// An argument of a foreign kernel.
#[derive(Clone)]
pub(crate) enum Value {
    Unset,
    Null,
    Bytes(Bytes),
    Memory {
        place: Place,
        bytes: usize,
        /// Whether the driver must be told the size, since it limits that of constant memory.
        exact: bool,
    },
    /// This many bytes of local memory.
    Local(usize),
}

/// A launch of a foreign kernel.
pub(crate) struct Call<'a> {
    pub entry: &'a Entry,
    pub values: &'a [Value],
    pub extent: Extent,
}

fn lacks<T>(what: &str) -> Result<T> {
    Err(Error::InvalidArgument(format!("this device has no {what}")))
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
    /// Tries to let the device copy straight to this host memory, until `unpin`.
    ///
    /// # Safety
    ///
    /// It must be whole pages, which stay allocated until then.
    unsafe fn pin(&self, _start: usize, _bytes: usize) -> bool {
        false
    }
    /// Undoes a `pin` that succeeded. No copy to the memory may be under way.
    unsafe fn unpin(&self, _start: usize) {}
    /// Host memory that kernels can write, if there is such. It is never freed.
    fn allocate_visible(&self, _bytes: usize) -> Option<Visible> {
        None
    }
    /// Builds a source in one of the device's [`Info::languages`].
    fn import(&self, _: &Source) -> Result<Vec<Imported>> {
        lacks("foreign kernels")
    }
    /// Checks that memory from elsewhere can stand in for what `allocate` gives.
    fn check_adopted(&self, _base: usize, _bytes: usize) -> Result<()> {
        lacks("raw handles")
    }
    /// Forgets adopted memory, which must still be valid.
    unsafe fn disown(&self, _base: usize) {}
}

/// The alignment of every allocation.
pub(crate) const ALIGN: usize = 128;

/// [`Backend::check_adopted`], where a base is an address.
fn check_address(base: usize) -> Result<()> {
    if base != 0 && base.is_multiple_of(ALIGN) {
        return Ok(());
    }
    let problem = format!("{base:#x} is not the start of memory aligned to {ALIGN} bytes");
    Err(Error::InvalidArgument(problem))
}

/// Takes work that stays on the device, and runs it in order.
///
/// # Safety
///
/// For every method here and in [`Stream`], places and pointers must be valid for their sizes,
/// which are not zero.
pub(crate) trait Work {
    /// Queues a copy between ranges that do not overlap.
    unsafe fn copy(&mut self, to: Place, from: Place, bytes: usize) -> Result<()>;
    unsafe fn zero(&mut self, to: Place, bytes: usize) -> Result<()>;
    unsafe fn launch(&mut self, dispatch: &Dispatch) -> Result<()>;
    /// Queues a kernel from [`Backend::import`], whose values fit its signature.
    unsafe fn call(&mut self, _: &Call) -> Result<()> {
        lacks("foreign kernels")
    }
}

/// A driver's queue. It is never dropped: a closed queue leaves it for the next.
pub(crate) trait Stream: Work + Send {
    /// Queues a copy from the host, which is not read after this returns.
    unsafe fn write(&mut self, to: Place, from: *const u8, bytes: usize) -> Result<()>;
    /// Waits for all that is queued, and then for these copies.
    unsafe fn finish(&mut self, downloads: &[Download]) -> Result<()>;
    /// The most groups of this size in one dispatch.
    fn max_groups(&self, lanes: u32) -> u64;
    /// The point after all that is queued. A driver with no clock of its own waits for it.
    fn mark(&mut self) -> Result<Box<dyn Mark>> {
        // SAFETY: there is no download.
        unsafe { self.finish(&[])? };
        Ok(Box::new(Instant::now()))
    }
    fn raw(&self) -> Result<raw::Queue> {
        lacks("raw handles")
    }
    /// A way to send work in bulk, if the driver has one.
    fn recorder(&self) -> Option<Box<dyn Recorder>> {
        None
    }
}

/// Holds work back from a stream, to send it as one. It is quick when a sequence comes again.
pub(crate) trait Recorder: Work + Send {
    /// Says that the sequence starts again.
    fn rewind(&mut self);
    /// Sends what it holds, whose memory must still be valid.
    unsafe fn flush(&mut self) -> Result<()>;
}

/// A point in a stream.
pub(crate) trait Mark: Any + Send {
    fn wait(&self) -> Result<()>;
    /// The time from an earlier mark in the same stream. Both must have been reached.
    fn since(&self, earlier: &dyn Mark) -> Result<Duration>;
}

/// A mark as its back end made it.
fn own_mark<M: Mark>(mark: &dyn Mark) -> &M {
    (mark as &dyn Any)
        .downcast_ref()
        .expect("a mark in the same stream")
}

impl Mark for Instant {
    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn since(&self, earlier: &dyn Mark) -> Result<Duration> {
        Ok(self.duration_since(*own_mark(earlier)))
    }
}

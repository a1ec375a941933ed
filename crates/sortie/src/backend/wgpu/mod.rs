//! Any GPU, through Vulkan, Metal or DirectX 12.
//!
//! A wgpu device has one queue, so all of its streams feed one [`Batch`]. The base of a place is
//! the address of a `wgpu::Buffer`.

mod batch;
mod clock;
mod copy;
mod describe;
mod kernel;
mod pipeline;
mod stream;
mod transfer;
mod vulkan;

use std::fmt::Display;
use std::sync::{Arc, Once, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sortie_ir::Program;
use wgpu::{BufferUsages, ErrorFilter};

use super::{Backend, Entry, Stream, Visible};
use crate::{Error, Info, Kind, Result};
use batch::{Batch, PARCEL, Submission};
pub(crate) use describe::{discover, given};
use kernel::Kernel;
use pipeline::Pipeline;

/// What Sortie does with a buffer.
const NEEDED: BufferUsages = BufferUsages::STORAGE
    .union(BufferUsages::COPY_SRC)
    .union(BufferUsages::COPY_DST);
/// What an application may also do with it.
const OFFERED: BufferUsages = BufferUsages::VERTEX
    .union(BufferUsages::INDEX)
    .union(BufferUsages::INDIRECT)
    .union(BufferUsages::UNIFORM);

/// How long a wait asks a GPU again and again, since a thread that sleeps wakes late.
const SPIN: Duration = Duration::from_millis(2);

/// The buffer at a base, which must outlive `'a`.
pub(crate) unsafe fn buffer<'a>(base: usize) -> &'a wgpu::Buffer {
    // SAFETY: the caller's promise.
    unsafe { &*(base as *const wgpu::Buffer) }
}

fn base(buffer: &wgpu::Buffer) -> usize {
    std::ptr::from_ref(buffer) as usize
}

/// Turns wgpu's error into one that names the call.
fn failed<E: Display>(call: &'static str) -> impl Fn(E) -> Error {
    move |error| Error::Driver {
        call,
        message: error.to_string(),
    }
}

fn lost() -> Error {
    failed("wgpu")("the device was lost")
}

/// Does something with a device, and catches the error with which wgpu would panic.
fn catching<T>(device: &wgpu::Device, work: impl FnOnce() -> T) -> Result<T, wgpu::Error> {
    use ErrorFilter::{Internal, OutOfMemory, Validation};
    let scopes = [Validation, Internal, OutOfMemory].map(|kind| device.push_error_scope(kind));
    let result = work();
    let errors = scopes.into_iter().rev();
    let errors = errors.map(|scope| pollster::block_on(scope.pop()));
    errors.fold(None, Option::or).map_or(Ok(result), Err)
}

fn create_buffer(
    device: &wgpu::Device,
    bytes: usize,
    usage: BufferUsages,
) -> Result<wgpu::Buffer, wgpu::Error> {
    let descriptor = wgpu::BufferDescriptor {
        label: Some("sortie"),
        size: bytes as u64,
        usage,
        mapped_at_creation: false,
    };
    catching(device, || device.create_buffer(&descriptor))
}

struct Wgpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
    /// The same device, whose waits give an error when it is lost, rather than panic.
    core: Arc<wgpu::wgc::device::Device>,
    features: wgpu::Features,
    limits: wgpu::Limits,
    info: Info,
    batch: Mutex<Batch>,
    bell: Option<vulkan::Bell>,
    /// The buffer that brings a batch's arguments and small uploads.
    parcel: wgpu::Buffer,
    /// For copies between two buffers, and within one.
    byte_movers: [OnceLock<Pipeline>; 2],
    watcher: Once,
    /// What made the device unusable.
    failure: OnceLock<Error>,
}

impl Wgpu {
    fn new((device, queue): (wgpu::Device, wgpu::Queue), info: Info) -> Result<Self> {
        let parcel = create_buffer(&device, PARCEL, NEEDED | BufferUsages::UNIFORM);
        Ok(Self {
            queue,
            core: (device.as_core()).ok_or_else(|| failed("wgpu")("the device is not native"))?,
            features: device.features(),
            limits: device.limits(),
            info,
            batch: Mutex::default(),
            bell: vulkan::Bell::new(&device),
            parcel: parcel.map_err(failed("create_buffer"))?,
            byte_movers: Default::default(),
            watcher: Once::new(),
            failure: OnceLock::new(),
            device,
        })
    }

    fn check(&self) -> Result<()> {
        match self.failure.get() {
            Some(error) => Err(error.clone()),
            None if self.core.is_valid() => Ok(()),
            None => Err(lost()),
        }
    }

    /// Refuses all later work, and gives the first reason.
    fn fail(&self, error: Error) -> Error {
        self.failure.get_or_init(|| error).clone()
    }

    fn attempt<T>(&self, call: &'static str, work: impl FnOnce() -> T) -> Result<T> {
        let result = catching(&self.device, work);
        self.check().and(result.map_err(failed(call)))
    }

    /// A new buffer, or `None` if there is no room.
    fn try_buffer(&self, bytes: usize, usage: BufferUsages) -> Result<Option<wgpu::Buffer>> {
        let created = create_buffer(&self.device, bytes, usage);
        self.check()?;
        match created {
            Err(wgpu::Error::OutOfMemory { .. }) => Ok(None),
            other => other.map(Some).map_err(failed("create_buffer")),
        }
    }

    /// A new buffer for the back end's own use.
    fn own_buffer(&self, bytes: usize, usage: BufferUsages) -> Result<wgpu::Buffer> {
        (self.try_buffer(bytes, usage)?).ok_or_else(|| Error::OutOfMemory {
            device: self.info.name.clone(),
            bytes: bytes as u128,
        })
    }

    /// Waits for a submit to end, or else for all, and calls back for the buffers that it leaves to be mapped.
    fn wait(&self, submission_index: Option<Submission>) -> Result<()> {
        let start = Instant::now();
        loop {
            let spins = self.info.kind != Kind::Cpu && start.elapsed() < SPIN;
            let wait = wgpu::wgt::PollType::Wait {
                submission_index,
                timeout: spins.then_some(Duration::ZERO),
            };
            match self.core.poll(wait) {
                Ok(_) => return self.check(),
                Err(wgpu::wgc::device::WaitIdleError::Timeout) => {}
                Err(error) => return Err(self.fail(failed("poll")(error))),
            }
        }
    }
}

impl Backend for Wgpu {
    fn allocate(&self, bytes: usize) -> Result<Option<usize>> {
        let mut buffer = self.try_buffer(bytes, NEEDED | OFFERED)?;
        if buffer.is_none() {
            // Freed buffers hold their memory until their work has ended.
            self.batch.lock().submit(self)?;
            self.wait(None)?;
            buffer = self.try_buffer(bytes, NEEDED | OFFERED)?;
        }
        Ok(buffer.map(|buffer| base(Box::leak(Box::new(buffer)))))
    }

    unsafe fn free(&self, base: usize, _: usize) {
        // SAFETY: it came from `allocate`, and wgpu keeps the buffer for the work that is queued.
        let buffer = unsafe { Box::from_raw(base as *mut wgpu::Buffer) };
        self.batch.lock().forget(&buffer);
    }

    fn load(&self, program: &Arc<Program>) -> Result<Entry> {
        Ok(Box::new(Kernel::new(self, program)?))
    }

    fn stream(&'static self) -> Result<Box<dyn Stream>> {
        // Without the watcher, work merely starts later.
        let watcher = thread::Builder::new().name("sortie-wgpu".into());
        self.watcher.call_once(|| {
            batch::stop_watching_at_exit();
            drop(watcher.spawn(move || batch::watch(self)));
        });
        Ok(Box::new(stream::WgpuStream::new(self)))
    }

    fn allocate_visible(&self, bytes: usize) -> Option<Visible> {
        if !(self.features).contains(wgpu::Features::MAPPABLE_PRIMARY_BUFFERS) {
            return None;
        }
        let buffer = self.try_buffer(bytes, NEEDED | BufferUsages::MAP_READ);
        let buffer = buffer.ok().flatten()?;
        Some(Visible {
            address: vulkan::map_for_good(&self.device, &buffer)?,
            base: base(Box::leak(Box::new(buffer))),
        })
    }

    fn check_adopted(&self, base: usize, bytes: usize) -> Result<()> {
        let most = self.info.max_buffer;
        // SAFETY: whoever adopts a buffer vouches for its address.
        let problem = match unsafe { (base as *const wgpu::Buffer).as_ref() } {
            None => "is null".into(),
            Some(it) if !it.usage().contains(NEEDED) => format!("needs {NEEDED:?}"),
            Some(it) if !(bytes as u64..=most).contains(&it.size()) => {
                format!("has {} bytes, not from {bytes} to {most}", it.size())
            }
            Some(_) => return Ok(()),
        };
        Err(Error::InvalidArgument(format!("the buffer {problem}")))
    }

    unsafe fn disown(&self, base: usize) {
        // SAFETY: the caller vouches for it.
        self.batch.lock().forget(unsafe { buffer(base) });
    }
}

//! Work on a CUDA stream.

use std::collections::VecDeque;
use std::ptr::null_mut;

use cudarc::driver::sys::{CUevent_flags, CUstream_flags};
use smallvec::SmallVec;

use super::Context;
use super::backlog::Backlog;
use super::event::Event;
use super::graph::CudaRecorder;
use super::step::{Launch, Needs, Sink, Step};
use crate::backend::staging::{Link, SLOT, Staging};
use crate::backend::{Download, Mark, Place, Recorder, Stream};
use crate::{Result, raw};

/// The driver takes an upload of up to this size into its command stream, without a wait.
const INLINE_BYTES: usize = 64 << 10;
const ACCEPTED: usize = 16;

/// A stream.
pub(super) type Handle = &'static Backlog;

pub(super) struct Slot {
    address: usize,
    event: Event,
}

impl Link for Handle {
    type Slot = Slot;

    fn slot(&self) -> Result<Slot> {
        let event = Event::new(self.context, CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
        let mut address = null_mut();
        // SAFETY: making the event bound a context.
        unsafe { call!(cuMemHostAlloc(&mut address, SLOT, 0))? };
        let address = address as usize;
        Ok(Slot { address, event })
    }

    fn address(slot: &Slot) -> *mut u8 {
        slot.address as _
    }

    unsafe fn send(&self, slot: &mut Slot, to: Place, bytes: usize) -> Result<()> {
        let (stream, to) = (self.enter()?, to.address() as _);
        // SAFETY: the caller vouches for the ranges.
        unsafe { call!(cuMemcpyHtoDAsync_v2(to, slot.address as _, bytes, stream))? };
        slot.event.record(self)
    }

    unsafe fn fetch(&self, slot: &mut Slot, from: Place, bytes: usize) -> Result<()> {
        let to = Self::address(slot);
        // SAFETY: the caller vouches for the ranges.
        unsafe { self.read(Download::new(from, to, bytes))? };
        slot.event.record(self)
    }

    fn wait(&self, slot: &mut Slot) -> Result<()> {
        slot.event.wait()
    }

    unsafe fn read(
        &self,
        Download {
            from, to, bytes, ..
        }: Download,
    ) -> Result<()> {
        let (stream, from) = (self.enter()?, from.address() as _);
        // SAFETY: the caller vouches for the ranges.
        unsafe { call!(cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, stream)) }
    }

    fn drain(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        unsafe { call!(cuStreamSynchronize(self.enter()?)) }
    }
}

pub(super) struct CudaStream {
    handle: Handle,
    staging: Staging<Handle>,
    /// The last few kinds of foreign launch that the driver took. Any other is not held back, so
    /// that its caller hears of a refusal.
    accepted: VecDeque<Needs>,
}

impl CudaStream {
    pub fn new(context: Context) -> Result<Self> {
        context.bind()?;
        let (mut stream, flags) = (null_mut(), CUstream_flags::CU_STREAM_NON_BLOCKING as u32);
        // SAFETY: a context is bound.
        unsafe { call!(cuStreamCreate(&mut stream, flags))? };
        Ok(Self {
            handle: Backlog::new(context, stream),
            staging: Staging::new(),
            accepted: VecDeque::new(),
        })
    }
}

impl Stream for CudaStream {
    unsafe fn write(&mut self, to: Place, from: *const u8, bytes: usize) -> Result<()> {
        if bytes > INLINE_BYTES {
            // SAFETY: the caller's promise is the same.
            return unsafe { self.staging.write(&self.handle, to, from, bytes) };
        }
        // The driver would read `from` later if another library had pinned it.
        let mut copy = SmallVec::<[u8; 256]>::with_capacity(bytes);
        let (stream, to, copy) = (self.handle.enter()?, to.address() as _, copy.as_mut_ptr());
        // SAFETY: the driver reads ordinary memory before it returns.
        unsafe {
            copy.copy_from_nonoverlapping(from, bytes);
            call!(cuMemcpyHtoDAsync_v2(to, copy.cast(), bytes, stream))
        }
    }

    unsafe fn finish(&mut self, downloads: &[Download]) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        let finished = unsafe { self.staging.finish(&self.handle, downloads) };
        self.handle.report().and(finished)
    }

    fn max_groups(&self, _: u32) -> u64 {
        i32::MAX as u64
    }

    fn mark(&mut self) -> Result<Box<dyn Mark>> {
        let event = Event::new(self.handle.context, CUevent_flags::CU_EVENT_BLOCKING_SYNC)?;
        event.record(self.handle)?;
        Ok(Box::new(event))
    }

    fn raw(&self) -> Result<raw::Queue> {
        let (context, stream) = (self.handle.context.0 as _, self.handle.enter()?.cast());
        Ok(raw::Queue::Cuda { context, stream })
    }

    fn recorder(&self) -> Option<Box<dyn Recorder>> {
        Some(Box::new(CudaRecorder::new(self.handle)))
    }
}

impl Sink for CudaStream {
    #[inline]
    unsafe fn take(&mut self, step: Step) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.handle.push(step) }
    }

    #[inline]
    unsafe fn take_foreign(&mut self, launch: Launch) -> Result<()> {
        let (needs, step) = (launch.needs(), Step::Launch(launch));
        // SAFETY: the context is bound, and the caller vouches for the memory.
        unsafe {
            if self.accepted.contains(&needs) {
                return self.take(step);
            }
            step.issue(self.handle.enter()?)?;
        }
        self.accepted.truncate(ACCEPTED - 1);
        self.accepted.push_front(needs);
        Ok(())
    }
}

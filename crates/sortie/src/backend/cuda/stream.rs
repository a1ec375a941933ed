//! Work on a CUDA stream.

use std::ffi::c_void;
use std::ptr::null_mut;

use cudarc::driver::sys::{CUevent_flags, CUstream, CUstream_flags};
use smallvec::SmallVec;

use super::{Context, Function};
use crate::Result;
use crate::backend::staging::{Link, SLOT, Staging};
use crate::backend::{Dispatch, Download, Place, Stream};

/// The driver takes an upload of up to this size into its command stream, without a wait.
const INLINE_BYTES: usize = 64 << 10;

/// A stream, which is never destroyed.
#[derive(Clone, Copy)]
pub(super) struct Handle {
    context: Context,
    stream: usize,
}

impl Handle {
    /// The stream, with its context bound.
    #[inline]
    pub fn enter(self) -> Result<CUstream> {
        self.context.bind().map(|()| self.stream as _)
    }
}

pub(super) struct Slot {
    address: usize,
    event: usize,
}

impl Link for Handle {
    type Slot = Slot;

    fn slot(&self) -> Result<Slot> {
        self.context.bind()?;
        let (mut address, mut event) = (null_mut(), null_mut());
        let untimed = CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        // SAFETY: a context is bound.
        unsafe {
            call!(cuMemHostAlloc(&mut address, SLOT, 0))?;
            call!(cuEventCreate(&mut event, untimed))?;
        }
        Ok(Slot {
            address: address as usize,
            event: event as usize,
        })
    }

    fn address(slot: &Slot) -> *mut u8 {
        slot.address as _
    }

    unsafe fn send(&self, slot: &mut Slot, to: Place, bytes: usize) -> Result<()> {
        let (stream, to) = (self.enter()?, to.address() as _);
        // SAFETY: the caller vouches for the ranges.
        unsafe {
            call!(cuMemcpyHtoDAsync_v2(to, slot.address as _, bytes, stream))?;
            call!(cuEventRecord(slot.event as _, stream))
        }
    }

    unsafe fn fetch(&self, slot: &mut Slot, from: Place, bytes: usize) -> Result<()> {
        let to = Self::address(slot);
        // SAFETY: the caller vouches for the ranges.
        unsafe {
            self.read(Download { from, to, bytes })?;
            call!(cuEventRecord(slot.event as _, self.stream as _))
        }
    }

    fn wait(&self, slot: &mut Slot) -> Result<()> {
        self.context.bind()?;
        // SAFETY: the event is alive.
        unsafe { call!(cuEventSynchronize(slot.event as _)) }
    }

    unsafe fn read(&self, Download { from, to, bytes }: Download) -> Result<()> {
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
}

impl CudaStream {
    pub fn new(context: Context) -> Result<Self> {
        context.bind()?;
        let (mut stream, flags) = (null_mut(), CUstream_flags::CU_STREAM_NON_BLOCKING as u32);
        // SAFETY: a context is bound.
        unsafe { call!(cuStreamCreate(&mut stream, flags))? };
        let stream = stream as usize;
        Ok(Self {
            handle: Handle { context, stream },
            staging: Staging::new(),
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
        unsafe { self.staging.finish(&self.handle, downloads) }
    }

    unsafe fn copy(&mut self, to: Place, from: Place, bytes: usize) -> Result<()> {
        let (stream, [to, from]) = (self.handle.enter()?, [to, from].map(|p| p.address() as _));
        // SAFETY: the caller vouches for the ranges.
        unsafe { call!(cuMemcpyDtoDAsync_v2(to, from, bytes, stream)) }
    }

    unsafe fn zero(&mut self, to: Place, bytes: usize) -> Result<()> {
        let stream = self.handle.enter()?;
        // SAFETY: the caller vouches for the range.
        unsafe { call!(cuMemsetD8Async(to.address() as _, 0, bytes, stream)) }
    }

    unsafe fn launch(&mut self, dispatch: &Dispatch) -> Result<()> {
        let function: &Function = dispatch.entry.downcast_ref().expect("a CUDA kernel");
        let addresses = dispatch.places.iter().map(|place| place.address() as u64);
        let addresses: SmallVec<[u64; 24]> = addresses.collect();
        let pointers = addresses.iter().map(|a| a as *const u64 as *mut c_void);
        let mut pointers: SmallVec<[_; 24]> = pointers.collect();
        pointers.push(dispatch.block.as_ptr() as _);
        let (program, stream) = (dispatch.program, self.handle.enter()?);
        // SAFETY: the parameters are those that a program has; the caller vouches for their values.
        unsafe {
            call!(cuLaunchKernel(
                function.raw(),
                dispatch.groups as u32,
                1,
                1,
                program.lanes,
                1,
                1,
                program.dynamic_shared_bytes,
                stream,
                pointers.as_mut_ptr(),
                null_mut(),
            ))
        }
    }

    fn max_groups(&self, _: u32) -> u64 {
        i32::MAX as u64
    }
}

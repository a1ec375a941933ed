//! Points in a CUDA stream, which can be waited for and timed.

use std::ptr::null_mut;
use std::time::Duration;

use cudarc::driver::sys::{self, CUevent, CUevent_flags, CUresult};

use super::Context;
use super::stream::Handle;
use crate::Result;
use crate::backend::{Mark, own_mark};

pub(super) struct Event {
    context: Context,
    handle: usize,
}

impl Event {
    pub fn new(context: Context, flags: CUevent_flags) -> Result<Self> {
        context.bind()?;
        let mut handle = null_mut();
        // SAFETY: a context is bound.
        unsafe { call!(cuEventCreate(&mut handle, flags as u32))? };
        let handle = handle as usize;
        Ok(Self { context, handle })
    }

    /// Moves it to the end of a stream.
    pub fn record(&self, stream: Handle) -> Result<()> {
        // SAFETY: the event and the stream are alive.
        unsafe { call!(cuEventRecord(self.handle as _, stream.enter()?)) }
    }
}

impl Mark for Event {
    fn wait(&self) -> Result<()> {
        self.context.bind()?;
        // SAFETY: the event is alive.
        unsafe { call!(cuEventSynchronize(self.handle as _)) }
    }

    fn since(&self, earlier: &dyn Mark) -> Result<Duration> {
        self.context.bind()?;
        let (start, mut millis) = (own_mark::<Self>(earlier).handle as _, 0.0);
        // cudarc offers only a later form of this call, which drivers before 12.8 lack.
        type Elapsed = unsafe extern "C" fn(*mut f32, CUevent, CUevent) -> CUresult;
        const CALL: &str = "cuEventElapsedTime";
        // SAFETY: the function has that type, and both events are alive.
        let result = unsafe {
            let elapsed = sys::culib().get::<Elapsed>(CALL.as_bytes());
            elapsed.map(|elapsed| elapsed(&mut millis, start, self.handle as _))
        };
        super::check(CALL, result.unwrap_or(CUresult::CUDA_ERROR_NOT_FOUND))?;
        Ok(Duration::try_from_secs_f64(f64::from(millis) / 1e3).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if self.context.bind().is_ok() {
            // SAFETY: it is not used again, and the driver keeps it until it has been reached.
            unsafe { sys::cuEventDestroy_v2(self.handle as _) };
        }
    }
}

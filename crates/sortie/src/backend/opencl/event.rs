//! Points in an OpenCL queue, which can be waited for and timed.

use std::ptr::null_mut;
use std::time::Duration;

use cl3::event;
use cl3::types::cl_event;

use super::failed;
use crate::Result;
use crate::backend::{Mark, own_mark};

/// An event of ours, or null.
pub(super) struct Event(pub cl_event);

// SAFETY: any thread may use an event.
unsafe impl Send for Event {}

impl Event {
    pub const NONE: Self = Self(null_mut());

    /// Where the driver can put a new event in place of this one.
    pub fn renew(&mut self) -> *mut cl_event {
        *self = Self::NONE;
        &mut self.0
    }

    /// The nanoseconds on the device's clock when it was reached.
    fn time(&self) -> Result<u64> {
        let end = event::get_event_profiling_info(self.0, event::CL_PROFILING_COMMAND_END);
        Ok(end.map_err(failed("clGetEventProfilingInfo"))?.to_ulong())
    }
}

impl Mark for Event {
    fn wait(&self) -> Result<()> {
        if self.0.is_null() {
            return Ok(());
        }
        event::wait_for_events(&[self.0]).map_err(failed("clWaitForEvents"))
    }

    fn since(&self, earlier: &dyn Mark) -> Result<Duration> {
        let start = own_mark::<Self>(earlier).time()?;
        Ok(Duration::from_nanos(self.time()?.saturating_sub(start)))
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

//! Waits that can be awaited or timed.

use std::thread;
use std::time::Duration;

use futures_channel::oneshot;

use crate::{Device, Result};

impl Device {
    /// [`synchronize`](Self::synchronize) as a future, for any executor. A thread does the
    /// waiting, and more work may be queued meanwhile.
    pub fn synchronized(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        let (device, mark) = (self.clone(), self.queue().mark());
        async move {
            let (mark, (sender, receiver), waiter) = (mark?, oneshot::channel(), device.clone());
            let wait = move || sender.send(mark.wait().and_then(|()| waiter.synchronize()));
            // If the thread cannot start, the sender is dropped and the wait is done here.
            drop(thread::Builder::new().spawn(wait));
            receiver.await.unwrap_or_else(|_| device.synchronize())
        }
    }

    /// The time that the device takes over what `work` queues, by its own clock. This waits for it.
    pub fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        let start = self.queue().mark()?;
        work()?;
        let end = self.queue().mark()?;
        self.synchronize()?;
        end.since(&*start)
    }
}

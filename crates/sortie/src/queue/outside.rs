//! What a queue does for foreign kernels, graphs, timers and other libraries.

use std::sync::Arc;

use super::{Batch, MAX_QUEUED, Queue, STATUS_WORDS, Users};
use crate::backend::{Call, Mark, Recorder};
use crate::launch::Binding;
use crate::{Result, profile, raw};

impl Queue {
    /// Launches a foreign kernel. Its values must fit it, and `bindings` be the buffers among them.
    pub unsafe fn call(&self, name: &str, call: &Call, bindings: &[Binding]) -> Result<()> {
        let mut state = self.admit_decided(bindings)?;
        // SAFETY: the caller's promise is the same.
        (state.channel).work("launch", name, |work| unsafe { work.call(call) })?;
        state.note(bindings, 0);
        Ok(())
    }

    /// The driver's queue, once these buffers are fit to be used on it.
    pub fn lend(&self, bindings: &[Binding]) -> Result<raw::Queue> {
        let mut state = self.admit_decided(bindings)?;
        state.lent = true;
        state.channel.flush()?;
        state.channel.stream.raw()
    }

    /// Notes that work on these buffers was put on the driver's queue.
    pub fn take_back(&self, bindings: &[Binding]) -> Result<()> {
        self.admit_decided(bindings)?.note(bindings, 0);
        Ok(())
    }

    /// The point after all that is queued.
    pub fn mark(&self) -> Result<Box<dyn Mark>> {
        let channel = &mut self.state.lock().channel;
        channel.flush()?;
        channel.stream.mark()
    }

    pub fn recorder(&self) -> Option<Box<dyn Recorder>> {
        // The launches in a graph cannot be timed one by one.
        let recorder = self.state.lock().channel.stream.recorder();
        recorder.filter(|_| !profile::enabled())
    }

    /// Takes the recorder and gives it the work from now on, unless another has it already.
    pub fn begin_recording(&self, recorder: &mut Option<Box<dyn Recorder>>) -> Result<bool> {
        let mut state = self.state.lock();
        if recorder.is_none() || state.channel.recorder.is_some() {
            return Ok(false);
        }
        // A wait for room in the middle of a sequence would cut its graph in two.
        if state.queued > MAX_QUEUED / 2 || state.ledger.words() > STATUS_WORDS / 2 {
            state.settle()?;
        }
        state.channel.recorder = recorder.take();
        state.channel.recorder.iter_mut().for_each(|it| it.rewind());
        self.card.pool.freeze(true);
        Ok(true)
    }

    /// Sends what the recorder holds, and gives it back.
    pub fn end_recording(&self, recorder: &mut Option<Box<dyn Recorder>>) -> Result<()> {
        let channel = &mut self.state.lock().channel;
        let flushed = channel.flush();
        *recorder = channel.recorder.take();
        self.card.pool.freeze(false);
        flushed
    }
}

impl Batch {
    /// Waits for it to end. The caller must hold no queue's lock.
    pub(super) fn wait(self: &Arc<Self>) -> Result<()> {
        // A queue that is gone has been closed, which ended its batch.
        let Some(queue) = self.queue.upgrade() else {
            return Ok(());
        };
        let mut state = queue.state.lock();
        if Arc::ptr_eq(&state.batch, self) {
            state.settle()
        } else {
            Ok(())
        }
    }
}

impl Users {
    /// Waits for each of them.
    pub fn wait(&self) -> Result<()> {
        self.0.iter().try_for_each(Batch::wait)
    }
}

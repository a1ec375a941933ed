//! Work on a thread of its own, for which no statement waits.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, TryRecvError, channel};
use std::thread::{Builder, JoinHandle};

use crate::Result;
use crate::error::decline;

/// Formulas are walked by recursion.
const STACK: usize = 8 << 20;

struct Worker {
    thread: Option<JoinHandle<()>>,
    is_cancelled: Arc<AtomicBool>,
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
        // A panic has been reported as a failure of the work.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

thread_local! {
    /// A driver crashes if the process ends while it compiles, so whoever starts a worker outlasts it.
    static WORKERS: RefCell<Vec<Worker>> = const { RefCell::new(Vec::new()) };
}

/// Dropping it asks the work to stop.
pub(super) struct Background<T> {
    outcome: Receiver<Result<T>>,
    is_cancelled: Arc<AtomicBool>,
}

impl<T: Send + 'static> Background<T> {
    /// The work is given a flag that says when it is no longer wanted.
    pub fn start(work: impl FnOnce(&AtomicBool) -> Result<T> + Send + 'static) -> Self {
        let ((sender, outcome), is_cancelled) = (channel(), Arc::<AtomicBool>::default());
        let flag = is_cancelled.clone();
        // If the thread cannot start, the sender is dropped.
        let _ = WORKERS.try_with(|workers| {
            let thread = Builder::new().name("sortie-sql".into()).stack_size(STACK);
            let thread = thread.spawn(move || drop(sender.send(work(&flag)))).ok();
            let is_busy = |thread: &JoinHandle<()>| !thread.is_finished();
            let (mut workers, is_cancelled) = (workers.borrow_mut(), is_cancelled.clone());
            workers.retain(|worker| worker.thread.as_ref().is_some_and(is_busy));
            workers.push(Worker {
                thread,
                is_cancelled,
            });
        });
        Self {
            outcome,
            is_cancelled,
        }
    }

    /// What the work gave, if it has ended.
    pub fn outcome(&self) -> Option<Result<T>> {
        match self.outcome.try_recv() {
            Ok(outcome) => Some(outcome),
            Err(TryRecvError::Empty) => None,
            Err(TryRecvError::Disconnected) => Some(decline("its work in the background failed")),
        }
    }
}

impl<T> Drop for Background<T> {
    fn drop(&mut self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }
}

//! Work on a thread of its own, for which no statement waits.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, TryRecvError, channel};
use std::thread::{Builder, JoinHandle};

use rayon::ThreadPoolBuilder;

use super::cost::CORES;
use crate::Result;
use crate::error::decline;
use crate::places::Place;

const NAME: &str = "sortie-sql";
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
    /// Starts work that uses a place. It is given a flag that says when it is no longer wanted.
    pub fn start(
        place: Place,
        work: impl FnOnce(&AtomicBool) -> Result<T> + Send + 'static,
    ) -> Self {
        let ((sender, outcome), is_cancelled) = (channel(), Arc::<AtomicBool>::default());
        let flag = is_cancelled.clone();
        // If a thread cannot start, the sender is dropped.
        let work = move || drop(sender.send(work(&flag)));
        let thread = Builder::new().name(NAME.into()).stack_size(STACK);
        if place == Place::Host {
            // Nothing waits for it, since on a busy machine it may get little time.
            let _ = thread.spawn(|| on_spare_cores(work));
            return Self {
                outcome,
                is_cancelled,
            };
        }
        // A driver's threads last, and would inherit a low priority.
        let _ = WORKERS.try_with(|workers| {
            let thread = thread.spawn(work).ok();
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

/// Runs work on new threads that leave a core to the statement. They also give way to it, since the
/// system may put one on its core all the same.
fn on_spare_cores(work: impl FnOnce() + Send) {
    #[cfg(target_os = "linux")]
    // SAFETY: it touches no memory. On Linux it covers only this thread, and those that it starts.
    unsafe {
        libc::nice(10);
    }
    let pool = ThreadPoolBuilder::new().num_threads(*CORES - 1);
    if let Ok(pool) = pool.thread_name(|_| NAME.into()).stack_size(STACK).build() {
        pool.install(work);
    }
}

impl<T> Drop for Background<T> {
    fn drop(&mut self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }
}

//! What queued work has done to a buffer: who uses it, and whether a fault has spoilt it.

use std::sync::{Arc, OnceLock, Weak};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Queue;
use crate::Error;

/// The error of each failed launch, by the word where its record starts.
pub(super) type Failures = FxHashMap<u32, Error>;

/// The work that a queue was given between two waits.
pub(crate) struct Batch {
    pub(super) queue: Weak<Queue>,
    /// Set when the work has ended.
    pub(super) outcome: OnceLock<Failures>,
}

impl Batch {
    pub(super) fn new(queue: Weak<Queue>) -> Arc<Self> {
        let outcome = OnceLock::new();
        Arc::new(Self { queue, outcome })
    }

    fn running(&self) -> bool {
        self.outcome.get().is_none()
    }

    fn running_elsewhere(&self, queue: &Queue) -> bool {
        !std::ptr::eq(self.queue.as_ptr(), queue) && self.running()
    }
}

/// The batches that may still be using some memory.
#[derive(Default)]
pub(crate) struct Users(pub(super) SmallVec<[Arc<Batch>; 2]>);

impl Users {
    /// One that is running on another queue.
    pub fn other_than(&self, queue: &Queue) -> Option<&Arc<Batch>> {
        self.0.iter().find(|batch| batch.running_elsewhere(queue))
    }

    #[inline]
    pub(super) fn add(&mut self, batch: &Arc<Batch>) {
        if !self.0.iter().any(|user| Arc::ptr_eq(user, batch)) {
            self.0.retain(|user| user.running());
            self.0.push(batch.clone());
        }
    }
}

/// One buffer's part in queued work.
#[derive(Default)]
pub(crate) struct History {
    pub users: Users,
    /// The batch that wrote it last, until that is known to have ended.
    writer: Option<Arc<Batch>>,
    /// The record in that batch which will say whether it is spoilt, or 0 if it cannot be.
    pub(super) record: u32,
    /// What is known to have spoilt it.
    pub(super) fault: Option<Error>,
}

impl History {
    pub fn after(users: Users) -> Self {
        Self {
            users,
            ..Self::default()
        }
    }

    /// Takes in the outcome of the last write, if that has ended.
    #[inline]
    pub(super) fn update(&mut self) {
        if let Some(failures) = self.writer.as_ref().and_then(|batch| batch.outcome.get()) {
            if let Some(error) = failures.get(&self.record) {
                self.fault = Some(error.clone());
            }
            (self.writer, self.record) = (None, 0);
        }
    }

    /// Work on another queue that must end before `queue` reads the buffer, or writes it.
    #[inline]
    pub(super) fn obstacle(&self, queue: &Queue, writes: bool) -> Option<&Arc<Batch>> {
        // A writer that ended since `update` counts too, for its record is not this queue's.
        let elsewhere = |batch: &&Arc<Batch>| !std::ptr::eq(batch.queue.as_ptr(), queue);
        let writer = self.writer.as_ref().filter(elsewhere);
        writer.or_else(|| writes.then(|| self.users.other_than(queue))?)
    }

    /// Notes a write whose fate is that of `record`.
    #[inline]
    pub(super) fn written(&mut self, batch: &Arc<Batch>, record: u32) {
        if !(self.writer.as_ref()).is_some_and(|writer| Arc::ptr_eq(writer, batch)) {
            self.writer = Some(batch.clone());
        }
        (self.record, self.fault) = (record, None);
    }

    /// Notes a write whose fate is known.
    pub(super) fn decided(&mut self, fault: Option<&Error>) {
        (self.record, self.fault) = (0, fault.cloned());
    }
}

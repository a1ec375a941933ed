//! Keeps a device's freed memory for its next buffers.
//!
//! A block may be freed while work on it is still queued. Its own queue can have it again at once,
//! since a queue runs in order; another queue only when that work has ended.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::backend::Backend;
use crate::queue::{Queue, Users};
use crate::{Info, Kind, Result};

/// Memory from a back end.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    pub base: usize,
    pub bytes: usize,
}

pub(crate) struct Pool {
    capacity: usize,
    max_block: usize,
    /// The most bytes that are kept free.
    max_idle: usize,
    blocks: Mutex<Blocks>,
}

#[derive(Default)]
struct Blocks {
    /// By size. No list is empty.
    free: BTreeMap<usize, Vec<(usize, Users)>>,
    idle: usize,
    in_use: usize,
    peak: usize,
    queues: usize,
    /// The recorders that hold work back from the driver, which would free its memory too soon.
    frozen: usize,
}

impl Blocks {
    /// Frees blocks, the largest first, until at most `keep` bytes are idle.
    fn trim(&mut self, backend: &dyn Backend, keep: usize) {
        while self.idle > keep
            && self.frozen == 0
            && let Some((bytes, list)) = self.free.pop_last()
        {
            for (base, _) in list {
                self.idle -= bytes;
                // SAFETY: a block in the pool came from this back end, and nothing holds it.
                unsafe { backend.free(base, bytes) }
            }
        }
    }

    fn reuse(&mut self, bytes: usize, queue: &Queue) -> Option<(Block, Users)> {
        let mut sizes = self.free.range_mut(bytes..=bytes.saturating_add(bytes / 4));
        let (bytes, index, list) = sizes.find_map(|(&bytes, list)| {
            let ready = |(_, users): &(_, Users)| users.other_than(queue).is_none();
            Some((bytes, list.iter().rposition(ready)?, list))
        })?;
        let (base, users) = list.swap_remove(index);
        if list.is_empty() {
            self.free.remove(&bytes);
        }
        self.idle -= bytes;
        Some((Block { base, bytes }, users))
    }
}

impl Pool {
    pub fn new(info: &Info) -> Self {
        let clamp = |bytes| {
            usize::try_from(bytes)
                .unwrap_or(usize::MAX)
                .min(isize::MAX as _)
        };
        let capacity = clamp(info.memory);
        Self {
            capacity,
            max_block: clamp(info.max_buffer),
            // The rest of the program cannot ask for host memory back, so less of that is kept.
            max_idle: capacity / if info.kind == Kind::Discrete { 2 } else { 8 },
            blocks: Mutex::default(),
        }
    }

    /// A block of at least this size for use on `queue`, with the work that is still queued on it.
    pub fn take(&self, bytes: usize, queue: &Queue) -> Result<Option<(Block, Users)>> {
        if bytes > self.max_block {
            return Ok(None);
        }
        let step = (bytes.next_power_of_two() / 16).clamp(256, 2 << 20);
        let bytes = bytes.max(1).next_multiple_of(step);
        let bytes = bytes.min(self.max_block.next_multiple_of(16));
        let mut blocks = self.blocks.lock();
        let mut found = blocks.reuse(bytes, queue);
        if found.is_none()
            && let Some(room) = (self.capacity.saturating_sub(blocks.in_use)).checked_sub(bytes)
        {
            let backend = queue.card.backend()?;
            blocks.trim(backend, room);
            let mut base = backend.allocate(bytes)?;
            if base.is_none() {
                blocks.trim(backend, 0);
                base = backend.allocate(bytes)?;
            }
            found = base.map(|base| (Block { base, bytes }, Users::default()));
        }
        blocks.in_use += found.as_ref().map_or(0, |(block, _)| block.bytes);
        blocks.peak = blocks.peak.max(blocks.in_use);
        Ok(found)
    }

    pub fn give(&self, backend: &dyn Backend, block: Block, users: Users) {
        let mut blocks = self.blocks.lock();
        // Room is made first, so that the block that was used last is the one that stays.
        blocks.trim(backend, self.max_idle.saturating_sub(block.bytes));
        blocks.in_use -= block.bytes;
        blocks.idle += block.bytes;
        let list = blocks.free.entry(block.bytes).or_default();
        list.push((block.base, users));
        blocks.trim(backend, self.max_idle);
    }

    pub fn available(&self) -> usize {
        self.capacity.saturating_sub(self.blocks.lock().in_use)
    }

    pub fn take_peak(&self) -> usize {
        let blocks = &mut *self.blocks.lock();
        std::mem::replace(&mut blocks.peak, blocks.in_use)
    }

    /// Stops giving memory back to the driver, or undoes one such call.
    pub fn freeze(&self, frozen: bool) {
        let count = &mut self.blocks.lock().frozen;
        *count = if frozen { *count + 1 } else { *count - 1 };
    }

    pub fn queue_opened(&self) {
        self.blocks.lock().queues += 1;
    }

    /// Gives all memory back to the driver when the last queue closes.
    pub fn queue_closed(&self, backend: &dyn Backend) {
        let mut blocks = self.blocks.lock();
        blocks.queues -= 1;
        if blocks.queues == 0 {
            blocks.trim(backend, 0);
        }
    }
}

//! Spreads copies and interpreted launches over the host's cores.
//!
//! These run under a queue's lock, so they cannot use rayon: a worker that waits takes up other
//! jobs, and one of those could want the same lock.

use std::num::NonZero;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

pub(crate) static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

/// Hands out `0..len` in pieces, in order.
pub(crate) struct Pieces {
    next: AtomicUsize,
    len: usize,
    step: usize,
}

impl Pieces {
    pub fn new(len: usize, step: usize) -> Self {
        let next = AtomicUsize::new(0);
        Self { next, len, step }
    }

    pub fn take(&self) -> Option<Range<usize>> {
        let start = self.next.fetch_add(self.step, Ordering::Relaxed);
        (start < self.len).then(|| start..self.len.min(start + self.step))
    }
}

/// Runs `work` on this thread and up to `threads - 1` others, each with its own number.
pub(crate) fn team(threads: usize, work: &(dyn Fn(usize) + Sync)) {
    if threads <= 1 {
        return work(0);
    }
    thread::scope(|scope| {
        for number in 1..threads {
            // Work is handed out in pieces, so a thread that cannot start only costs time.
            let _ = thread::Builder::new().spawn_scoped(scope, move || work(number));
        }
        work(0);
    });
}

/// Calls `work` on pieces of `0..len`, with a thread for each `share` of it.
pub(crate) fn spread(len: usize, step: usize, share: usize, work: &(dyn Fn(Range<usize>) + Sync)) {
    let pieces = Pieces::new(len, step);
    team(CORES.min(len / share), &|_| {
        while let Some(piece) = pieces.take() {
            work(piece);
        }
    });
}

/// Asks for large pages behind memory that is about to be written for the first time, since page
/// faults otherwise take longer than the copy.
pub(crate) fn prefer_large_pages(start: *mut u8, bytes: usize) {
    const LARGE: usize = 2 << 20;
    let skip = start.align_offset(LARGE);
    let whole = bytes.saturating_sub(skip) / LARGE * LARGE;
    if whole > 0 {
        #[cfg(target_os = "linux")]
        // SAFETY: this advice changes no byte, and an error from it is harmless.
        unsafe {
            libc::madvise(start.wrapping_add(skip).cast(), whole, libc::MADV_HUGEPAGE);
        }
    }
}

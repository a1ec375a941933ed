//! Spreads copies and interpreted launches over the host's cores.
//!
//! These run under a queue's lock, so they cannot use rayon's scopes: a worker that waits takes up
//! other jobs, and one of those could want the same lock.

use std::any::Any;
use std::num::NonZero;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread;

use parking_lot::{Mutex, RwLock};
use rayon::{ThreadPool, ThreadPoolBuilder};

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

/// If the threads cannot start, each caller does all of its own work.
static HELPERS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let helpers = ThreadPoolBuilder::new().num_threads((*CORES - 1).max(2));
    helpers
        .thread_name(|index| format!("sortie-{index}"))
        .build()
        .ok()
});

type Task<'a> = &'a (dyn Fn(usize) + Sync);

struct Team {
    /// Helpers hold it for reading while they work. It is taken away before its borrow ends.
    work: RwLock<Option<Task<'static>>>,
    threads: usize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Team {
    /// Each thread calls on two more, so that short work wakes few.
    fn join(self: &Arc<Self>, number: usize, work: Task) {
        for next in (2 * number + 1..self.threads).take(2) {
            let team = self.clone();
            let help = move || {
                if let Some(work) = team.work.try_read().as_deref().and_then(Option::as_ref) {
                    team.join(next, *work);
                }
            };
            // A caller that has kept a rayon pool to some of the cores stays in it.
            if rayon::current_thread_index().is_some() && rayon::current_num_threads() < *CORES {
                rayon::spawn(help);
            } else if let Some(helpers) = &*HELPERS {
                helpers.spawn(help);
            }
        }
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| work(number))) {
            *self.panic.lock() = Some(panic);
        }
    }
}

/// Runs `work` on this thread and up to `threads - 1` others, each with its own number. Those that
/// have not started when this one ends never do, so the work must be handed out in pieces.
pub(crate) fn team(threads: usize, work: Task) {
    if threads <= 1 {
        return work(0);
    }
    // SAFETY: the reference is taken away below, once nobody holds it, and `join` does not unwind.
    let lasting = unsafe { std::mem::transmute::<Task, Task<'static>>(work) };
    let team = Arc::new(Team {
        work: RwLock::new(Some(lasting)),
        threads,
        panic: Mutex::new(None),
    });
    team.join(0, work);
    *team.work.write() = None;
    let panic = team.panic.lock().take();
    if let Some(panic) = panic {
        resume_unwind(panic);
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_teams_do_every_piece_once() {
        for len in (0..200).map(|round| round % 40) {
            let sum = AtomicUsize::new(0);
            spread(len, 1, 1, &|outer| {
                spread(50, 3, 1, &|inner| {
                    _ = sum.fetch_add(outer.end * inner.len(), Ordering::Relaxed)
                });
            });
            assert_eq!(sum.into_inner(), 25 * len * (len + 1));
        }
    }

    #[test]
    fn a_small_pool_keeps_its_work() {
        let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        pool.install(|| {
            let caller = thread::current().id();
            spread(20, 1, 1, &|_| {
                // Time for a helper to wake.
                thread::sleep(std::time::Duration::from_millis(1));
                assert_eq!(thread::current().id(), caller);
            });
        });
    }

    #[test]
    fn a_panic_reaches_the_caller() {
        let work = |piece: Range<usize>| assert_ne!(piece.start, 70);
        assert!(catch_unwind(|| spread(100, 1, 1, &work)).is_err());
    }
}

//! Runs kernels as native code: on the calling thread while that is quicker, else on rayon's too.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::time::Instant;

use parking_lot::Mutex;
use sortie_front::{Caught, PrintBudget, catch};
use sortie_ir::{Builtin, Kernel, Op, Stmt};

use super::recipe::Checked;
use super::stage::Stage;
use super::{Binder, Capture, Origin, native_fault};
use crate::{Data, Device, Result, Slice};

/// Whether a device runs kernels as native code. Where a panic aborts, no fault could be caught,
/// so `cpu` runs their IR.
#[inline]
pub(crate) fn runs_natively(device: &Device, launched: &impl Capture) -> bool {
    // A function that was built at run time has no native code.
    cfg!(panic = "unwind") && device.runs_native() && {
        let mut binder = Binder::new(device, Origin::here("probe"), true);
        launched.bind(&mut binder).is_err() || binder.plans.len() == binder.routines
    }
}

/// Lets a capture make its native view. Only code that is about to run one can get it.
pub struct Cpu<'c> {
    /// On the slow path, where the host has each buffer of the launch.
    copies: Option<std::slice::Iter<'c, *mut u8>>,
    stage: Option<&'c mut Stage>,
}

impl<'c> Cpu<'c> {
    /// # Safety
    ///
    /// Every buffer that is viewed must be on `cpu`, and have been admitted by
    /// [`Device::run_native`](crate::Device::run_native).
    #[inline]
    pub(crate) unsafe fn in_place() -> Self {
        let (copies, stage) = (None, None);
        Self { copies, stage }
    }

    /// # Safety
    ///
    /// As for [`in_place`](Self::in_place).
    pub(super) unsafe fn staged(stage: &'c mut Stage) -> Self {
        let (copies, stage) = (None, Some(stage));
        Self { copies, stage }
    }

    /// # Safety
    ///
    /// There must be a copy of each buffer that is viewed, in order.
    pub(super) unsafe fn over(copies: &'c [*mut u8]) -> Self {
        let (copies, stage) = (Some(copies.iter()), None);
        Self { copies, stage }
    }

    /// Where to put elements that are to replace these.
    #[inline]
    pub(crate) fn output<T>(&mut self, start: *mut T, len: usize) -> *mut T {
        (self.stage.as_mut()).map_or(start, |stage| stage.take(start, len))
    }

    /// The copy that stands in for the next buffer, on the slow path.
    #[inline]
    pub(crate) fn copy<T>(&mut self) -> Option<*mut T> {
        Some(self.copies.as_mut()?.next()?.cast())
    }

    /// Where the next buffer's elements are.
    #[inline]
    pub(crate) fn locate<T: Data>(&mut self, slice: &Slice<T>) -> *mut T {
        let in_place = || Some(slice.region().ok()?.host_ptr()?.cast());
        let start = self.copy().or_else(in_place);
        start.expect("it was bound, and is on the host")
    }
}

thread_local! {
    /// The item that this thread is unwinding from.
    static BLAMED: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Runs one item's work. Its index is stored only by a panic, so a loop of these still vectorises.
#[inline(always)]
pub(crate) fn blamed<R>(item: usize, work: impl FnOnce() -> R) -> R {
    struct Guard(usize);
    impl Drop for Guard {
        #[inline(always)]
        fn drop(&mut self) {
            BLAMED.set(BLAMED.get().or(Some(self.0)));
        }
    }
    let guard = Guard(item);
    let result = work();
    std::mem::forget(guard);
    result
}

/// Calls `body`, compiled for the widest vectors that this processor has. It must be inlined.
#[inline]
pub(crate) fn vectorised<V>(view: &V, range: Range<usize>, body: impl Fn(&V, Range<usize>)) {
    #[multiversion::multiversion(targets(
        "x86_64+avx512f+avx512bw+avx512cd+avx512dq+avx512vl+avx2+fma+f16c+bmi1+bmi2+lzcnt+popcnt+aes",
        "x86_64+avx2+fma+f16c+bmi1+bmi2+lzcnt+popcnt+aes",
    ))]
    fn widest<V, F: Fn(&V, Range<usize>)>(view: &V, range: Range<usize>, body: F) {
        body(view, range);
    }
    // Without optimisation the extra versions would only slow the build.
    if cfg!(debug_assertions) {
        body(view, range);
    } else {
        widest(view, range, body);
    }
}

/// What is known about how to hand out a kernel's items.
#[derive(Default)]
pub(crate) struct Pace {
    /// The nanoseconds that an item took last time, or 0 before the first.
    nanos: AtomicU32,
    /// Whether groups wait for those before them. In pieces of several, they would run in turn.
    waits: bool,
    /// Whether it is known not to print.
    silent: bool,
}

impl Pace {
    pub fn of(kernel: &Kernel) -> Self {
        let mut pace = Self::default();
        let polls = |stmt: &Stmt| matches!(stmt, Stmt::Let(_, Op::Builtin(Builtin::Abandoned)));
        kernel.walk(|stmt| pace.waits |= polls(stmt));
        pace.silent = true;
        kernel.walk(|stmt| pace.silent &= !matches!(stmt, Stmt::Print(..) | Stmt::GiveUp(_)));
        pace
    }
}

/// The least work, in nanoseconds, that is worth waking a thread for.
const THREAD_NANOS: f32 = 20_000.0;
/// The least and the most work in a piece, where items are cheap and many. Shorter pieces queue
/// for the counter and defeat the prefetcher; longer ones leave threads idle at the end.
const PIECE_NANOS: [f32; 2] = [8_000.0, 60_000.0];

/// A piece of a launch. The flag is set once any piece has panicked.
pub(crate) type Work<'w> = dyn Fn(Range<usize>, &AtomicBool) + Sync + 'w;

/// Hands out a launch in pieces. They start in order, so a group may wait on an earlier one, and
/// every item before one that panics has been started.
struct Pieces<'w> {
    work: &'w Work<'w>,
    len: usize,
    singly: bool,
    next: AtomicUsize,
    failed: AtomicBool,
    lowest: Mutex<Option<(usize, Caught)>>,
    prints: Option<PrintBudget>,
}

impl Pieces<'_> {
    /// Runs the next piece, and gives its size.
    fn run(&self, step: usize) -> Option<usize> {
        if self.failed.load(Relaxed) {
            return None;
        }
        let step = if self.singly { 1 } else { step };
        let start = self.next.fetch_add(step, Relaxed);
        let piece = start..self.len.min(start.saturating_add(step));
        if piece.is_empty() {
            return None;
        }
        if let Err(caught) = catch(|| (self.work)(piece.clone(), &self.failed)) {
            self.failed.store(true, Relaxed);
            let (item, mut lowest) = (BLAMED.take().unwrap_or(start), self.lowest.lock());
            if lowest.as_ref().is_none_or(|(other, _)| item < *other) {
                *lowest = Some((item, caught));
            }
        }
        Some(piece.len())
    }

    /// Runs pieces until there are none or `nanos` have passed, and gives the time for an item.
    /// Each piece is `growth` times as large as the last.
    fn run_for(&self, (mut step, growth): (usize, usize), nanos: Option<f32>) -> Option<f32> {
        let (clock, mut done) = (Instant::now(), 0);
        let elapsed = || clock.elapsed().as_secs_f32() * 1e9;
        let mut run = || {
            while let Some(items) = self.run(step) {
                (done, step) = (done + items, step.saturating_mul(growth).min(self.len));
                if done == self.len || nanos.is_some_and(|nanos| elapsed() > nanos) {
                    break;
                }
            }
        };
        match &self.prints {
            Some(prints) => prints.scope(run),
            None => run(),
        }
        (done > 0).then(|| (elapsed() / done as f32).max(f32::MIN_POSITIVE))
    }

    fn remaining(&self) -> usize {
        self.len.saturating_sub(self.next.load(Relaxed))
    }
}

/// Rounds a piece down to whole cache lines and vectors, if it is large.
fn rounded(step: usize) -> usize {
    if step > 256 { step & !127 } else { step.max(1) }
}

/// Runs `work` over `0..len`, and gives the lowest item that panicked.
pub(super) fn spread(len: usize, pace: &Pace, work: &Work) -> Option<(usize, Caught)> {
    let pieces = Pieces {
        work,
        len,
        singly: pace.waits,
        next: AtomicUsize::new(0),
        failed: AtomicBool::new(false),
        lowest: Mutex::new(None),
        prints: (!pace.silent).then(PrintBudget::default),
    };
    let mut nanos = Some(f32::from_bits(pace.nanos.load(Relaxed))).filter(|&nanos| nanos > 0.0);
    if nanos.is_some_and(|nanos| nanos * (len as f32) < 2.0 * THREAD_NANOS) {
        // These items may be dearer than the last launch's, so the clock is watched.
        let step = (rounded(len.div_ceil(4)), 4);
        nanos = pieces.run_for(step, Some(2.0 * THREAD_NANOS)).or(nanos);
    }
    let left = pieces.remaining();
    if left > 0 {
        let worth = nanos.map_or(left, |nanos| (nanos * left as f32 / THREAD_NANOS) as usize);
        let threads = rayon::current_num_threads().min(worth).clamp(1, left);
        let balanced = left / (16 * threads);
        let [least, most] = PIECE_NANOS.map(|all| nanos.map_or(0, |each| (all / each) as usize));
        let least = least.min(left / (2 * threads));
        let step = (rounded(balanced.min(most.max(left >> 12)).max(least)), 1);
        rayon::in_place_scope(|scope| {
            for _ in 1..threads {
                scope.spawn(|_| _ = pieces.run_for(step, None));
            }
            nanos = pieces.run_for(step, None).or(nanos);
        });
    }
    pace.nanos.store(nanos.unwrap_or(0.0).to_bits(), Relaxed);
    pieces.lowest.into_inner()
}

impl Binder<'_> {
    /// Runs `work` over `count` items or groups, under the rules of a launch. `view` is called
    /// once the buffers are known to be usable.
    #[inline]
    pub(crate) fn run<V: Sync>(
        &self,
        checked: &Checked,
        count: usize,
        view: impl Fn(&mut Cpu) -> V,
        work: impl Fn(&V, Range<usize>, &AtomicBool) + Sync,
    ) -> Result<()> {
        self.admit(count, &|| {
            // SAFETY: the buffers have just been admitted to `cpu`.
            let view = view(&mut unsafe { Cpu::in_place() });
            self.spread(checked, count, &|piece, failed| work(&view, piece, failed))
        })
    }

    /// It is not generic, since a kernel's closures have long types, which are slow to compile.
    fn admit(&self, count: usize, run: &dyn Fn() -> Result<()>) -> Result<()> {
        assert!(self.device.runs_native());
        self.announce(count);
        self.device.run_native(&self.bindings, run)
    }

    fn spread(&self, checked: &Checked, count: usize, work: &Work) -> Result<()> {
        match spread(count, &checked.pace, work) {
            None => Ok(()),
            Some((item, caught)) => {
                Err(native_fault(caught, item, &checked.messages, self.origin).into())
            }
        }
    }
}

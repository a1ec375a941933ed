//! Runs a chain in parts, when it comes from host memory or needs more room than the device has.
//!
//! Parts of host memory are taken up by a few threads, each with a queue of its own, so that one
//! part is uploaded while another is computed and a third downloaded.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;
use smallvec::{SmallVec, smallvec};
use sortie_front::Argument;

use super::Chain;
use super::indices::launchable;
use crate::backend::threads::team;
use crate::kernel::{Binder, Capture, Cpu, Describer, Origin};
use crate::launch::Access;
use crate::queue::after_native;
use crate::{Device, Error, Result};

/// The most bytes for one window of a chain that streams host memory, and of any other.
const STREAMED_BYTES: usize = 128 << 20;
const SCRATCH_BYTES: usize = 4 << 30;
/// The windows of host memory that are under way at once.
const QUEUES: usize = 3;

/// What an end needs for each window.
#[derive(Clone, Copy)]
pub(crate) struct Needs {
    /// The bytes of device memory for each item.
    pub scratch: usize,
    /// The most items, a power of two.
    pub most: usize,
}

impl Needs {
    pub const NOTHING: Self = Self::scratch(0);

    pub const fn scratch(scratch: usize) -> Self {
        let most = 1 << 62;
        Self { scratch, most }
    }

    /// The items in a window. It is a power of two, so that windows stay aligned, and it does not
    /// vary from run to run unless memory is short.
    #[inline]
    fn items(self, device: &Device, streamed: usize) -> usize {
        let bytes = streamed + self.scratch;
        if bytes == 0 {
            return self.most;
        }
        let (wanted, shares) = match streamed {
            0 => (SCRATCH_BYTES, 2),
            _ => (STREAMED_BYTES, 2 * QUEUES),
        };
        let room = (device.available_memory() / shares).min(device.info().max_buffer as usize);
        self.most
            .min(1 << (wanted.min(room) / bytes).max(1).ilog2())
    }
}

/// A part of a chain, and the queue that runs it.
pub(crate) struct Window<'d, C> {
    chain: C,
    device: &'d Device,
    /// The index of its first item in the whole chain.
    pub start: usize,
    /// Its span.
    pub len: usize,
}

impl<'d, C: Chain> Window<'d, C> {
    /// # Safety
    ///
    /// As for [`Chain::window`].
    #[inline]
    unsafe fn new(whole: &C, indices: Range<usize>, device: &'d Device) -> Self {
        Self {
            device,
            start: indices.start,
            len: indices.len(),
            // SAFETY: the caller's promise is the same.
            chain: unsafe { whole.window(indices) },
        }
    }
}

// SAFETY: it is its chain throughout.
unsafe impl<C: Capture> Capture for Window<'_, C> {
    type View = C::View;

    fn describe(describer: &mut Describer) -> Argument {
        C::describe(describer)
    }

    #[inline]
    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        self.chain.bind(binder)
    }

    #[inline]
    fn view(&self, cpu: &mut Cpu) -> C::View {
        self.chain.view(cpu)
    }
}

// SAFETY: its span is its chain's.
unsafe impl<C: Chain> Chain for Window<'_, C> {
    type Item = C::Item;
    const FILTERED: bool = C::FILTERED;

    #[inline]
    fn device(&self) -> &Device {
        self.device
    }

    #[inline]
    fn span(&self) -> Result<usize> {
        Ok(self.len)
    }

    /// It is small enough to be sent at once.
    #[inline]
    fn streamed(&self) -> usize {
        0
    }

    #[inline]
    unsafe fn window(&self, indices: Range<usize>) -> Self {
        // SAFETY: the caller's promise is the same.
        unsafe { Self::new(&self.chain, indices, self.device) }
    }
}

/// What `each` gives for the windows of a chain, in order. There is at least one. The chain itself
/// must not be run afterwards.
///
/// If there are several, all are waited for, and a fault names its item in the whole chain.
#[inline]
pub(crate) fn windows<C: Chain, R: Send>(
    chain: &C,
    needs: Needs,
    origin: Origin,
    each: impl Fn(Window<C>) -> Result<R> + Sync,
) -> Result<SmallVec<[R; 1]>> {
    let (device, span) = (chain.device(), launchable(chain.span()?)?);
    let streamed = match device.runs_native() {
        true => 0,
        false => chain.streamed(),
    };
    let step = needs.items(device, streamed);
    // SAFETY: windows lie in the span and do not overlap.
    let each = |items, device: &Device| each(unsafe { Window::new(chain, items, device) });
    if span <= step {
        return Ok(smallvec![each(0..span, device)?]);
    }
    let mut whole = Binder::new(device, origin, true);
    chain.bind(&mut whole)?;
    gather(&whole, (span, step), streamed > 0, &each)
}

type Each<'e, R = ()> = dyn Fn(Range<usize>, &Device) -> Result<R> + Sync + 'e;

/// What each window gives, in order.
fn gather<R: Send>(
    whole: &Binder,
    (span, step): (usize, usize),
    streams: bool,
    each: &Each<R>,
) -> Result<SmallVec<[R; 1]>> {
    let results = Vec::from_iter((0..span.div_ceil(step)).map(|_| Mutex::new(None)));
    in_turn(whole, (span, step), streams, &|items, device| {
        let slot = &results[items.start / step];
        each(items, device).map(|result| *slot.lock() = Some(result))
    })?;
    Ok(results.into_iter().flat_map(Mutex::into_inner).collect())
}

/// Runs the windows of the chain that `whole` has bound.
fn in_turn(whole: &Binder, (span, step): (usize, usize), streams: bool, each: &Each) -> Result<()> {
    let device = whole.device;
    device.synchronize()?;
    // Queues that write to one buffer would only wait for each other.
    let overlaps = streams && whole.bindings.iter().all(|it| it.access == Access::Read);
    let others = (1..QUEUES).filter(|_| overlaps).map(|_| device.new_queue());
    let queues = [vec![device.clone()], others.collect::<Result<_>>()?].concat();
    let (next, failed, errors) = (
        AtomicUsize::new(0),
        AtomicBool::new(false),
        Mutex::new(vec![]),
    );
    let work = |thread: usize| {
        while !failed.load(Relaxed) {
            let (start, device) = (next.fetch_add(step, Relaxed), &queues[thread]);
            if start >= span {
                return;
            }
            let queued = each(start..span.min(start + step), device);
            if let Err(mut error) = queued.and_then(|()| device.synchronize()) {
                if let Error::Fault(fault) = &mut error {
                    fault.item += start as u64;
                }
                failed.store(true, Relaxed);
                errors.lock().push((start, error));
            }
        }
    };
    device.run_native(&whole.bindings, || {
        // Parts alone would leave an earlier fault's hold on a buffer that is overwritten.
        after_native(&whole.bindings, None);
        team(queues.len(), &work);
        let first = errors.lock().drain(..).min_by_key(|(start, _)| *start);
        first.map_or(Ok(()), |(_, error)| Err(error))
    })
}

//! The host as a device: its memory is the heap, and its programs are interpreted, or with
//! the feature `jit` compiled.

use std::alloc::{self, Layout};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sortie_ir::{Program, Target};

use super::threads::{CORES, prefer_large_pages, spread};
use super::{ALIGN, Backend, Dispatch, Download, Entry, Found, Place, Stream, Work};
use crate::{Info, Kind, Result, raw};

/// The bytes that a thread copies at a time, and the fewest that are worth a thread.
const PIECE: usize = 128 << 10;
const SHARE: usize = 256 << 10;
/// The most groups that a thread takes at a time.
const MOST_GROUPS: usize = 64;

/// `compiles` says whether programs become machine code where they can.
pub(crate) fn found(name: &str, compiles: bool) -> Found {
    let target = Target::INTERPRETER;
    let info = Info {
        name: name.into(),
        model: format!("{} processor", std::env::consts::ARCH),
        driver: "none".into(),
        kind: Kind::Cpu,
        memory: memory(),
        max_buffer: memory(),
        compute_units: *CORES as u32,
        groups_may_wait: true,
        ..Info::of(&target)
    };
    Found {
        info,
        target,
        connect: Box::new(move || Ok(Box::new(Host { compiles }))),
    }
}

/// What a closed queue holds in place of its stream.
pub(crate) fn closed() -> Box<dyn Stream> {
    Box::new(Host { compiles: false })
}

pub(super) fn memory() -> u64 {
    #[cfg(unix)]
    {
        // SAFETY: `sysconf` only reads.
        let ask = |name| u64::try_from(unsafe { libc::sysconf(name) });
        if let (Ok(pages), Ok(size)) = (ask(libc::_SC_PHYS_PAGES), ask(libc::_SC_PAGESIZE)) {
            return pages * size;
        }
    }
    isize::MAX as u64
}

#[derive(Clone, Copy)]
struct Host {
    #[cfg_attr(not(feature = "jit"), expect(dead_code))]
    compiles: bool,
}

/// How many times [`ALIGN`] each large buffer starts further into its page than the last.
const STAGGER: usize = 13;

/// Room for a buffer and for what comes before it. Large buffers would all start at the same place
/// in a page, and a processor holds up a load that follows a store to the same place in another.
fn layout(bytes: usize) -> Option<Layout> {
    let before = if bytes < 64 << 10 { ALIGN } else { 4096 };
    Layout::from_size_align(bytes.checked_add(before)?, ALIGN).ok()
}

impl Backend for Host {
    fn allocate(&self, bytes: usize) -> Result<Option<usize>> {
        static TURN: AtomicUsize = AtomicUsize::new(0);
        let Some(layout) = layout(bytes) else {
            return Ok(None);
        };
        // SAFETY: the size is not zero.
        let start = unsafe { alloc::alloc(layout) };
        if start.is_null() {
            return Ok(None);
        }
        prefer_large_pages(start, layout.size());
        let places = (layout.size() - bytes) / ALIGN;
        let skip = ALIGN * (1 + TURN.fetch_add(STAGGER, Ordering::Relaxed) % places);
        // SAFETY: the layout has room for what is skipped, which is at least a word.
        unsafe { start.add(skip).cast::<*mut u8>().sub(1).write(start) };
        Ok(Some(start as usize + skip))
    }

    unsafe fn free(&self, base: usize, bytes: usize) {
        let layout = layout(bytes).expect("it was allocated");
        // SAFETY: `allocate` left the start there, and work on the host is never left queued.
        unsafe { alloc::dealloc((base as *const *mut u8).sub(1).read(), layout) }
    }

    fn load(&self, _program: &Arc<Program>) -> Result<Entry> {
        #[cfg(feature = "jit")]
        if let Some(machine) = self
            .compiles
            .then(|| sortie_ir::Machine::new(_program))
            .flatten()
        {
            return Ok(Box::new(machine));
        }
        Ok(Box::new(()))
    }

    fn stream(&'static self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(*self))
    }

    fn check_adopted(&self, base: usize, _: usize) -> Result<()> {
        super::check_address(base)
    }
}

impl Stream for Host {
    unsafe fn write(&mut self, to: Place, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: a place here is an address, and the caller vouches for both.
        unsafe { self.copy(to, Place::start(from as usize), bytes) }
    }

    unsafe fn finish(&mut self, downloads: &[Download]) -> Result<()> {
        downloads.iter().try_for_each(|download| {
            let to = Place::start(download.to as usize);
            // SAFETY: as for `write`.
            unsafe { self.copy(to, download.from, download.bytes) }
        })
    }

    fn max_groups(&self, _: u32) -> u64 {
        u64::from(u32::MAX >> 1)
    }

    fn raw(&self) -> Result<raw::Queue> {
        Ok(raw::Queue::Host)
    }
}

impl Work for Host {
    unsafe fn copy(&mut self, to: Place, from: Place, bytes: usize) -> Result<()> {
        spread(bytes, PIECE, SHARE, &|piece| {
            let [to, from] = [to, from].map(|place| place.add(piece.start).address() as *mut u8);
            // SAFETY: the caller vouches for both ranges, and pieces do not overlap.
            unsafe { ptr::copy_nonoverlapping(from, to, piece.len()) }
        });
        Ok(())
    }

    unsafe fn zero(&mut self, to: Place, bytes: usize) -> Result<()> {
        spread(bytes, PIECE, SHARE, &|piece| {
            let to = to.add(piece.start).address() as *mut u8;
            // SAFETY: the caller vouches for the range, and pieces do not overlap.
            unsafe { to.write_bytes(0, piece.len()) }
        });
        Ok(())
    }

    unsafe fn launch(&mut self, dispatch: &Dispatch) -> Result<()> {
        let (status, buffers) = dispatch.places.split_last().expect("a status buffer");
        // A group of one lane is made to be a core's whole share of the work.
        let groups = dispatch.groups as usize;
        let (step, share) = match dispatch.program.lanes {
            1 => (1, 1),
            _ => ((groups / (16 * *CORES)).clamp(1, MOST_GROUPS), 4),
        };
        // Groups start in order, so one that waits for an earlier one is never stuck.
        spread(groups, step, share, &|groups| {
            let buffers = Vec::from_iter(buffers.iter().map(|place| place.address() as *mut u8));
            let groups = groups.start as u64..groups.end as u64;
            let (program, status) = (dispatch.program, status.address() as *mut u64);
            #[cfg(feature = "jit")]
            if let Some(machine) = dispatch.entry.downcast_ref::<sortie_ir::Machine>() {
                // SAFETY: the caller vouches for the buffers.
                return unsafe { machine.run(groups, &buffers, status, dispatch.block) };
            }
            // SAFETY: the caller vouches for the buffers.
            unsafe { program.interpret(groups, &buffers, status, dispatch.block) }
        });
        Ok(())
    }
}

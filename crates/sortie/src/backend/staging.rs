//! Copies between ordinary memory and a device, through slots of pinned memory.
//!
//! A driver copies ordinary memory on one thread, which is several times slower than the link. Here
//! each of several threads fills one of its two slots while the other is on its way.

use std::ops::Range;
use std::ptr::copy_nonoverlapping;

use parking_lot::Mutex;

use super::threads::{CORES, Pieces, team};
use super::{Download, Place, uncached};
use crate::Result;

/// The size of a slot.
pub(super) const SLOT: usize = 2 << 20;
/// More threads than this only contend for the link.
const MAX_THREADS: usize = 12;
/// The fewest bytes that are worth a thread and its slots.
const SHARE: usize = 512 << 10;

/// The size from which a download does not fit the host's caches.
const CACHED: usize = 32 << 20;

/// A driver's stream, as far as staging needs it. Any thread may use it.
pub(super) trait Link: Sync {
    /// [`SLOT`] bytes of pinned memory, which are never freed.
    type Slot: Send;

    fn slot(&self) -> Result<Self::Slot>;
    fn address(slot: &Self::Slot) -> *mut u8;
    /// Queues a copy from the start of a slot.
    unsafe fn send(&self, slot: &mut Self::Slot, to: Place, bytes: usize) -> Result<()>;
    /// Queues a copy to the start of a slot.
    unsafe fn fetch(&self, slot: &mut Self::Slot, from: Place, bytes: usize) -> Result<()>;
    /// Waits for the slot's last `send` or `fetch`, if there was one.
    fn wait(&self, slot: &mut Self::Slot) -> Result<()>;
    /// Queues a copy into pinned memory, which only `drain` can wait for.
    unsafe fn read(&self, download: Download) -> Result<()>;
    /// Waits for all that is queued.
    fn drain(&self) -> Result<()>;
}

/// One stream's slots: a pair for each thread, each made when it is first needed.
pub(super) struct Staging<L: Link> {
    pairs: Vec<Mutex<Pair<L>>>,
}

struct Pair<L: Link> {
    slots: [Option<L::Slot>; 2],
    turn: usize,
}

impl<L: Link> Pair<L> {
    fn get(&mut self, link: &L, turn: usize) -> Result<&mut L::Slot> {
        match &mut self.slots[turn] {
            Some(slot) => Ok(slot),
            empty => Ok(empty.insert(link.slot()?)),
        }
    }

    fn next(&mut self, link: &L) -> Result<&mut L::Slot> {
        self.turn ^= 1;
        self.get(link, self.turn)
    }
}

impl<L: Link> Staging<L> {
    pub fn new() -> Self {
        let pair = |_| {
            let slots = [None, None];
            Mutex::new(Pair { slots, turn: 0 })
        };
        let pairs = (0..CORES.min(MAX_THREADS)).map(pair).collect();
        Self { pairs }
    }

    fn share(
        &self,
        bytes: usize,
        work: &(dyn Fn(&mut Pair<L>, &Pieces) -> Result<()> + Sync),
    ) -> Result<()> {
        let threads = (bytes / SHARE).clamp(1, self.pairs.len());
        // With several pieces for each thread, the link is busy for most of the time.
        let step = (bytes / threads / 4)
            .next_power_of_two()
            .clamp(SHARE / 2, SLOT);
        let (pieces, outcome) = (Pieces::new(bytes, step), Mutex::new(Ok(())));
        team(threads, &|thread| {
            if let Err(error) = work(&mut self.pairs[thread].lock(), &pieces) {
                *outcome.lock() = Err(error);
            }
        });
        outcome.into_inner()
    }

    /// See [`super::Stream::write`].
    pub unsafe fn write(&self, link: &L, to: Place, from: *const u8, bytes: usize) -> Result<()> {
        let from = from as usize;
        self.share(bytes, &|pair, pieces| {
            while let Some(piece) = pieces.take() {
                let slot = pair.next(link)?;
                link.wait(slot)?;
                // SAFETY: the slot is idle and holds a piece; the caller vouches for the rest.
                unsafe {
                    uncached::copy((from + piece.start) as _, L::address(slot), piece.len());
                    link.send(slot, to.add(piece.start), piece.len())?;
                }
            }
            Ok(())
        })
    }

    /// See [`super::Stream::finish`].
    pub unsafe fn finish(&self, link: &L, downloads: &[Download]) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        let finished = unsafe { self.download_all(link, downloads) };
        // A copy into the caller's pinned memory may be queued, and must not outlast the call.
        finished.inspect_err(|_| _ = link.drain())
    }

    /// Small downloads share a slot and one wait.
    unsafe fn download_all(&self, link: &L, mut downloads: &[Download]) -> Result<()> {
        while downloads.iter().map(|each| each.bytes).sum::<usize>() > SHARE {
            // SAFETY: the caller vouches for it.
            unsafe { self.download(link, downloads[0])? };
            downloads = &downloads[1..];
        }
        if downloads.is_empty() {
            return link.drain();
        }
        let start = L::address(self.pairs[0].lock().get(link, 0)?);
        let staged = downloads.iter().scan(start, |next, download| {
            let to = std::mem::replace(next, next.wrapping_add(download.bytes));
            Some((Download { to, ..*download }, download.to))
        });
        // SAFETY: they fit the slot, whose earlier uses are ahead of them in the stream.
        unsafe {
            staged.clone().try_for_each(|(step, _)| link.read(step))?;
            link.drain()?;
            staged.for_each(|(step, to)| copy_nonoverlapping(step.to, to, step.bytes));
        }
        Ok(())
    }

    unsafe fn download(&self, link: &L, download: Download) -> Result<()> {
        if download.pinned {
            // SAFETY: the caller vouches for it, and drains the stream.
            return unsafe { link.read(download) };
        }
        let (from, to) = (download.from, download.to as usize);
        // A small result is better left in the cache, where its reader will want it.
        let copy: unsafe fn(*const u8, *mut u8, usize) = match download.bytes < CACHED {
            true => copy_nonoverlapping,
            false => uncached::copy,
        };
        self.share(download.bytes, &|pair, pieces| {
            let mut arriving: Option<(usize, Range<usize>)> = None;
            loop {
                let next = pieces.take();
                if let Some(piece) = &next {
                    // SAFETY: the slot's last piece has been copied out, and this one fits.
                    unsafe { link.fetch(pair.next(link)?, from.add(piece.start), piece.len())? };
                }
                if let Some((turn, piece)) = arriving.take() {
                    let (slot, to) = (pair.get(link, turn)?, (to + piece.start) as *mut u8);
                    link.wait(slot)?;
                    // SAFETY: the piece has arrived, and the caller vouches for `to`.
                    unsafe { copy(L::address(slot), to, piece.len()) };
                }
                let Some(piece) = next else { return Ok(()) };
                arriving = Some((pair.turn, piece));
            }
        })
    }
}

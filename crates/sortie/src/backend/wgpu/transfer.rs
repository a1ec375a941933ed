//! Copies between the host and a device, through buffers that the host can map.
//!
//! A large copy goes in pieces: threads fill or empty one slot while the next is on its way.

use std::collections::VecDeque;
use std::ptr::copy_nonoverlapping;
use std::sync::{Arc, OnceLock};

use wgpu::{BufferUsages, Features, MapMode};

use super::batch::Submission;
use super::{Wgpu, base, buffer, failed};
use crate::Result;
use crate::backend::threads::spread;
use crate::backend::{Download, Place, uncached};

/// The sizes of slots. Most downloads are a few bytes, and should not cost a large one.
const SMALL: usize = 64 << 10;
const LARGE: usize = 16 << 20;
/// The large slots that one copy has on their way.
const DEPTH: usize = 3;
/// The fewest bytes that are worth a thread.
const SHARE: usize = 512 << 10;

/// A mappable buffer that a submit uses, and that is mapped when that has ended.
struct Slot {
    buffer: wgpu::Buffer,
    submission: Submission,
    mapped: Arc<OnceLock<Result<()>>>,
}

impl Slot {
    fn map(buffer: wgpu::Buffer, mode: MapMode, submission: Submission) -> Self {
        let mapped = Arc::new(OnceLock::new());
        let tell = mapped.clone();
        buffer.map_async(mode, .., move |result| {
            tell.get_or_init(|| result.map_err(failed("map_async")));
        });
        Self {
            buffer,
            submission,
            mapped,
        }
    }

    fn wait(self, gpu: &Wgpu) -> Result<wgpu::Buffer> {
        loop {
            if let Some(result) = self.mapped.get() {
                return result.clone().map(|()| self.buffer);
            }
            // Another thread's wait may be the one that calls back.
            gpu.wait(Some(self.submission))?;
        }
    }
}

/// One stream's slots, each made when it is first needed.
#[derive(Default)]
pub(super) struct Transfers {
    /// The oldest first.
    uploads: VecDeque<Slot>,
    /// Those for downloads, which are idle.
    small: Vec<wgpu::Buffer>,
    large: Vec<wgpu::Buffer>,
}

/// A part of a download, and where it starts in its slot.
type Landing = (Download, usize);

type Copier = unsafe fn(*const u8, *mut u8, usize);

unsafe fn copy_with_threads(copy: Copier, from: *const u8, to: *mut u8, bytes: usize) {
    let (from, to) = (from as usize, to as usize);
    spread(bytes, SHARE / 2, SHARE, &|piece| {
        let start = piece.start;
        // SAFETY: the caller vouches for the ranges.
        unsafe { copy((from + start) as _, (to + start) as _, piece.len()) }
    });
}

/// The bytes of the whole words that a download touches.
fn padded(download: &Download) -> usize {
    (download.from.offset % 4 + download.bytes).next_multiple_of(4)
}

impl Transfers {
    /// See [`crate::backend::Stream::write`].
    pub unsafe fn write(
        &mut self,
        gpu: &Wgpu,
        to: Place,
        from: *const u8,
        bytes: usize,
    ) -> Result<()> {
        let mut done = 0;
        while done < bytes {
            let (to, from, left) = (to.add(done), from.wrapping_add(done), bytes - done);
            let piece = match to.offset % 4 {
                _ if left <= SMALL => left,
                0 => LARGE.min(left / 4 * 4),
                skip => 4 - skip,
            };
            // SAFETY: the caller vouches for the ranges.
            unsafe {
                match piece <= SMALL {
                    true => write_small(gpu, to, from, piece)?,
                    false => self.write_words(gpu, to, from, piece)?,
                }
            }
            done += piece;
        }
        Ok(())
    }

    unsafe fn write_words(
        &mut self,
        gpu: &Wgpu,
        to: Place,
        from: *const u8,
        bytes: usize,
    ) -> Result<()> {
        let busy = |slot: &Slot| slot.mapped.get().is_none();
        let slot = if self.uploads.len() < DEPTH && self.uploads.front().is_none_or(busy) {
            let usage = BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC;
            Slot::map(gpu.own_buffer(LARGE, usage)?, MapMode::Write, 0)
        } else {
            self.uploads.pop_front().expect("there is one")
        };
        let slot = slot.wait(gpu)?;
        let view = slot.get_mapped_range_mut(..bytes as u64);
        let mut view = view.map_err(failed("get_mapped_range_mut"))?;
        let start = view.slice(..).as_raw_element_ptr().as_ptr();
        // SAFETY: the view holds so many bytes, and the caller vouches for `from`.
        unsafe { copy_with_threads(uncached::copy, from, start, bytes) };
        drop(view);
        gpu.attempt("unmap", || slot.unmap())?;

        let mut batch = gpu.batch.lock();
        // SAFETY: the caller vouches for the place.
        let (target, start) = (unsafe { buffer(to.base) }, to.offset as u64);
        (batch.encoder(gpu)).copy_buffer_to_buffer(&slot, 0, target, start, bytes as u64);
        let submission = batch.submit(gpu)?;
        (self.uploads).push_back(Slot::map(slot, MapMode::Write, submission));
        Ok(())
    }

    /// See [`crate::backend::Stream::finish`]. Small downloads share a slot and one wait.
    pub unsafe fn finish(&mut self, gpu: &Wgpu, downloads: &[Download]) -> Result<()> {
        if downloads.is_empty() {
            return gpu.drain();
        }
        let mut loads = vec![(0, Vec::<Landing>::new())];
        for download in downloads {
            for start in (0..download.bytes).step_by(LARGE - SMALL) {
                let (from, to) = (download.from.add(start), download.to.wrapping_add(start));
                let part = Download::new(from, to, (download.bytes - start).min(LARGE - SMALL));
                let (used, parts) = match loads.last_mut() {
                    Some(load) if load.0 + padded(&part) <= LARGE => load,
                    _ => loads.push_mut((0, Vec::new())),
                };
                parts.push((part, *used));
                *used += padded(&part);
            }
        }
        // A small result is better left in the cache, where its reader will want it.
        let copy: Copier = match loads.len() <= DEPTH {
            true => copy_nonoverlapping,
            false => uncached::copy,
        };
        let mut arriving = VecDeque::new();
        for (index, (_, parts)) in loads.iter().enumerate() {
            // SAFETY: the caller vouches for the downloads.
            unsafe {
                for (bytes, parts) in loads.iter().skip(index + arriving.len()) {
                    if arriving.len() == DEPTH {
                        break;
                    }
                    arriving.push_back(self.fetch(gpu, *bytes, parts)?);
                }
                let slot = arriving.pop_front().expect("it was fetched");
                self.land(gpu, slot, parts, copy)?;
            }
        }
        gpu.batch.lock().started = false;
        Ok(())
    }

    fn idle(&mut self, bytes: usize) -> (&mut Vec<wgpu::Buffer>, usize) {
        match bytes <= SMALL {
            true => (&mut self.small, SMALL),
            false => (&mut self.large, LARGE),
        }
    }

    unsafe fn fetch(&mut self, gpu: &Wgpu, bytes: usize, parts: &[Landing]) -> Result<Slot> {
        let (idle, size) = self.idle(bytes);
        let mut usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        if size == SMALL && gpu.features.contains(Features::MAPPABLE_PRIMARY_BUFFERS) {
            // A shader then writes to it.
            usage |= BufferUsages::STORAGE;
        }
        let slot = idle.pop().map_or_else(|| gpu.own_buffer(size, usage), Ok)?;
        let mut batch = gpu.begin(0)?;
        for (part, at) in parts {
            let from = Place::start(part.from.base).add(part.from.offset / 4 * 4);
            let to = Place::start(base(&slot)).add(*at);
            // SAFETY: the caller vouches for the place, and the part fits the slot.
            unsafe { batch.copy(gpu, to, Some(from), padded(part))? };
        }
        let submission = batch.submit(gpu)?;
        Ok(Slot::map(slot, MapMode::Read, submission))
    }

    unsafe fn land(
        &mut self,
        gpu: &Wgpu,
        slot: Slot,
        parts: &[Landing],
        copy: Copier,
    ) -> Result<()> {
        let slot = slot.wait(gpu)?;
        let view = (slot.get_mapped_range(..)).map_err(failed("get_mapped_range"))?;
        for (part, at) in parts {
            let from = view[at + part.from.offset % 4..].as_ptr();
            // SAFETY: the part has arrived, and the caller vouches for `to`.
            unsafe { copy_with_threads(copy, from, part.to, part.bytes) };
        }
        drop(view);
        gpu.attempt("unmap", || slot.unmap())?;
        self.idle(slot.size() as usize).0.push(slot);
        Ok(())
    }
}

/// Sends bytes in the batch's parcel, which takes no submit of their own.
unsafe fn write_small(gpu: &Wgpu, to: Place, from: *const u8, bytes: usize) -> Result<()> {
    let mut batch = gpu.begin(bytes)?;
    // SAFETY: the caller vouches for both ranges, and the parcel outlives the batch's commands.
    unsafe {
        let packed = batch.pack(from, bytes, 4);
        let from = Place::start(base(&gpu.parcel)).add(packed);
        batch.copy(gpu, to, Some(from), bytes)
    }
}

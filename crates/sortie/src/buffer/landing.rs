//! Host memory that downloads land in, and that is kept for the next.
//!
//! New memory costs a page fault for each page, which takes longer than the copy. Memory that is
//! used a second time is also pinned, so that the device writes to it with no copy on the host.

use std::alloc::{self, Layout};
use std::fmt;
use std::ops::Deref;
use std::ptr::NonNull;

use parking_lot::Mutex;

use super::{Buffer, Data, host};
use crate::Result;
use crate::backend::Backend;
use crate::backend::threads::prefer_large_pages;

/// A smaller download is no slower into a vector.
const LEAST: usize = 256 << 10;
const PAGE: usize = 64 << 10;
/// The most bytes and blocks that are kept free.
const MAX_IDLE: (usize, usize) = (u32::MAX as usize, 64);

/// The oldest first.
static IDLE: Mutex<Vec<Pages>> = Mutex::new(Vec::new());

struct Pages {
    start: usize,
    layout: Layout,
    backend: &'static dyn Backend,
    pinned: bool,
}

impl Pages {
    fn take(backend: &'static dyn Backend, bytes: usize) -> Option<Self> {
        let fits = |pages: &mut Self| {
            std::ptr::addr_eq(pages.backend, backend)
                && (bytes..2 * bytes).contains(&pages.layout.size())
        };
        let reused = IDLE.lock().extract_if(.., fits).next();
        if let Some(mut pages) = reused {
            // SAFETY: they are whole pages, and are unpinned before they are freed.
            pages.pinned = pages.pinned || unsafe { backend.pin(pages.start, pages.layout.size()) };
            return Some(pages);
        }
        let layout = Layout::from_size_align(bytes, PAGE).ok()?.pad_to_align();
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc(layout) })?.as_ptr();
        prefer_large_pages(start, bytes);
        Some(Self {
            start: start as usize,
            layout,
            backend,
            pinned: false,
        })
    }

    fn give(self) {
        let mut idle = IDLE.lock();
        idle.push(self);
        let bytes = |idle: &[Self]| idle.iter().map(|pages| pages.layout.size()).sum::<usize>();
        while bytes(&idle) > MAX_IDLE.0 || idle.len() > MAX_IDLE.1 {
            idle.remove(0);
        }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: a download has ended when it returns, and this is the layout that they had.
        unsafe {
            if self.pinned {
                self.backend.unpin(self.start);
            }
            alloc::dealloc(self.start as _, self.layout);
        }
    }
}

/// A buffer's elements in the host's memory. See [`Buffer::into_host`].
pub struct HostBuffer<T: Data>(Home<T>);

enum Home<T: Data> {
    Vec(Vec<T>),
    /// A buffer of a device that is the host. Nothing can queue work on it any more.
    InPlace(Buffer<T>),
    Pages(Pages, usize),
}

impl<T: Data> Buffer<T> {
    /// Waits for queued work, and gives the elements as a slice on the host.
    ///
    /// Large results that come again and again arrive faster than by [`to_vec`](Self::to_vec): `cpu`
    /// copies nothing, and a GPU reuses the memory of results that were dropped, up to 4 GiB.
    ///
    /// ```
    /// let numbers = sortie::Device::best()?.upload(&[1, 2, 3])?.into_host()?;
    /// assert_eq!(numbers[1..], [2, 3]);
    /// # Ok::<(), sortie::Error>(())
    /// ```
    pub fn into_host(self) -> Result<HostBuffer<T>> {
        let (region, queue) = (self.region(), self.device().queue());
        if region.bytes < LEAST || host::encoded::<T>(region) {
            return Ok(HostBuffer(Home::Vec(self.to_vec()?)));
        }
        if region.host_ptr().is_some() {
            self.slice(..0).to_vec()?;
            return Ok(HostBuffer(Home::InPlace(self)));
        }
        let pages = Pages::take(queue.backend, region.bytes);
        let pages = pages.ok_or_else(|| host::host_is_full(region.bytes as u128))?;
        // SAFETY: the pages have room.
        unsafe { queue.read(region, pages.start as _, pages.pinned)? };
        Ok(HostBuffer(Home::Pages(pages, self.len())))
    }
}

impl<T: Data> Deref for HostBuffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        let (start, len) = match &self.0 {
            Home::Vec(vec) => return vec,
            Home::InPlace(buffer) => (buffer.region().place().address(), buffer.len()),
            Home::Pages(pages, len) => (pages.start, *len),
        };
        // SAFETY: the memory is aligned and ours, and was read without an error.
        unsafe { std::slice::from_raw_parts(start as *const T, len) }
    }
}

impl<T: Data> Drop for HostBuffer<T> {
    fn drop(&mut self) {
        if let Home::Pages(pages, _) = std::mem::replace(&mut self.0, Home::Vec(Vec::new())) {
            pages.give();
        }
    }
}

impl<T: Data + fmt::Debug> fmt::Debug for HostBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self[..].fmt(f)
    }
}

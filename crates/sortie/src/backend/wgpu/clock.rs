//! Points in the queue, timed by the device's own clock.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use wgpu::{BufferUsages, Features};

use super::transfer::Transfers;
use super::{Wgpu, base};
use crate::Result;
use crate::backend::{Download, Mark, Place, own_mark};

pub(super) const FEATURES: Features =
    Features::TIMESTAMP_QUERY.union(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);
/// The marks on a page.
const MARKS: u32 = 512;

/// Timestamps that are written in order, and read together.
pub(super) struct Page {
    gpu: &'static Wgpu,
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    state: Mutex<Times>,
}

#[derive(Default)]
struct Times {
    written: u32,
    /// The ticks of those that have been read.
    known: Vec<u64>,
    transfers: Transfers,
}

impl Page {
    fn new(gpu: &'static Wgpu) -> Result<Arc<Self>> {
        let descriptor = wgpu::QuerySetDescriptor {
            label: None,
            ty: wgpu::QueryType::Timestamp,
            count: MARKS,
        };
        let create = || gpu.device.create_query_set(&descriptor);
        let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
        Ok(Arc::new(Self {
            gpu,
            queries: gpu.attempt("create_query_set", create)?,
            resolved: gpu.own_buffer(8 * MARKS as usize, usage)?,
            state: Mutex::default(),
        }))
    }

    /// Waits for a mark, and gives its time.
    fn ticks(&self, index: u32) -> Result<u64> {
        let (gpu, mut state) = (self.gpu, self.state.lock());
        if state.known.len() <= index as usize {
            let mut batch = gpu.batch.lock();
            let written = 0..state.written;
            (batch.encoder(gpu)).resolve_query_set(&self.queries, written, &self.resolved, 0);
            drop(batch);
            let mut ticks = vec![0_u64; state.written as usize];
            let from = Place::start(base(&self.resolved));
            let download = Download::new(from, ticks.as_mut_ptr().cast(), size_of_val(&*ticks));
            // SAFETY: both sides hold so many timestamps.
            unsafe { state.transfers.finish(gpu, &[download])? };
            state.known = ticks;
        }
        Ok(state.known[index as usize])
    }
}

struct Timestamp(Arc<Page>, u32);

/// Marks the end of what is queued, on this page or on a new one that replaces it.
pub(super) fn mark(gpu: &'static Wgpu, page: &mut Option<Arc<Page>>) -> Result<Box<dyn Mark>> {
    let page = match page.take().filter(|page| page.state.lock().written < MARKS) {
        Some(open) => page.insert(open),
        None => page.insert(Page::new(gpu)?),
    };
    let (mut state, mut batch) = (page.state.lock(), gpu.begin(0)?);
    (batch.encoder(gpu)).write_timestamp(&page.queries, state.written);
    state.written += 1;
    Ok(Box::new(Timestamp(page.clone(), state.written - 1)))
}

impl Mark for Timestamp {
    fn wait(&self) -> Result<()> {
        self.0.ticks(self.1).map(drop)
    }

    fn since(&self, earlier: &dyn Mark) -> Result<Duration> {
        let Self(page, index) = own_mark(earlier);
        let ticks = self.0.ticks(self.1)?.saturating_sub(page.ticks(*index)?);
        let period = f64::from(page.gpu.queue.get_timestamp_period());
        Ok(Duration::from_nanos((ticks as f64 * period) as u64))
    }
}

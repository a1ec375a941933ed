//! Gathers the commands of all of a device's streams, and submits many as one.
//!
//! A submit costs as much as dozens of launches. So commands wait here until the host needs their
//! results, there are many of them, or a thread that watches the batch finds it left behind.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::{MutexGuard, RwLock};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wgpu::{BindGroup, CommandEncoder, ComputePass};

use super::pipeline::Pipeline;
use super::{NEEDED, SPIN, Wgpu};
use crate::Result;

/// The size of the parcel, and the most that one piece of work may put in it.
pub(super) const PARCEL: usize = 1 << 20;
pub(super) const MAX_PACKED: usize = PARCEL / 2;
/// The largest scratch buffer that is kept for later.
const MAX_SCRATCH: u64 = 16 << 20;
/// With this many commands, the device starts while the host gathers more.
const MAX_COMMANDS: u32 = 128;
/// An idle device starts with this many, if they have enough groups to outlast a second submit.
const FIRST_COMMANDS: u32 = 3;
const FIRST_GROUPS: u64 = 1024;
const MAX_BIND_GROUPS: usize = 4096;
/// How often the watcher looks at the batch, and after how many idle looks it sleeps.
const TICK: Duration = Duration::from_millis(1);
const PATIENCE: u32 = 200;

/// The number of a submit, which grows with each.
pub(super) type Submission = u64;

/// A pipeline's number, and the [`identity`] of each of its buffers.
type Bound = SmallVec<[usize; 12]>;

/// What no other buffer has while a bind group holds this one.
fn identity(buffer: &wgpu::Buffer) -> usize {
    // SAFETY: only its address is used.
    unsafe { buffer.as_core() }.map_or(0, |core| Arc::as_ptr(&core) as usize)
}

#[derive(Default)]
pub(super) struct Batch {
    // The pass comes first, since it must be dropped before its encoder.
    pass: Option<ComputePass<'static>>,
    encoder: Option<CommandEncoder>,
    /// What the pass has set.
    bound: Bound,
    commands: u32,
    groups: u64,
    /// Whether anything has been submitted since the last wait for all.
    pub started: bool,
    /// What the parcel will hold when these commands run.
    contents: Vec<u8>,
    scratch: Option<wgpu::Buffer>,
    bind_groups: FxHashMap<Bound, BindGroup>,
    last: Submission,
    /// The last submit that is known to ring the device's bell.
    ringing: Submission,
    /// The watcher, while it sleeps.
    sleeper: Option<thread::Thread>,
}

impl Wgpu {
    /// The batch, with room for one piece of work that puts up to `bytes` in the parcel.
    #[inline]
    pub(super) fn begin(&self, bytes: usize) -> Result<MutexGuard<'_, Batch>> {
        let mut batch = self.batch.lock();
        let starts = !batch.started && batch.groups >= FIRST_GROUPS;
        let most = if starts { FIRST_COMMANDS } else { MAX_COMMANDS };
        if batch.commands >= most || batch.contents.len() + bytes > MAX_PACKED {
            batch.submit(self)?;
        }
        batch.commands += 1;
        if let Some(watcher) = batch.sleeper.take() {
            watcher.unpark();
        }
        Ok(batch)
    }

    /// Waits for all that is queued.
    pub(super) fn drain(&self) -> Result<()> {
        let mut batch = self.batch.lock();
        // With nothing gathered, the last submit may be the application's.
        let gathered = batch.encoder.is_some();
        let submission = Some(batch.submit(self)?).filter(|_| gathered);
        let ringing = submission.filter(|&it| it == batch.ringing);
        batch.started = false;
        drop(batch);
        match self.bell.as_ref().zip(ringing) {
            Some((bell, submission)) if bell.hears(submission, SPIN) => self.check(),
            _ => self.wait(submission),
        }
    }
}

impl Batch {
    /// The encoder, outside any pass.
    pub fn encoder(&mut self, gpu: &Wgpu) -> &mut CommandEncoder {
        self.pass = None;
        let create = || gpu.device.create_command_encoder(&Default::default());
        self.encoder.get_or_insert_with(create)
    }

    /// Puts bytes in the parcel, and gives their offset.
    pub unsafe fn pack(&mut self, from: *const u8, bytes: usize, align: usize) -> usize {
        let start = self.contents.len().next_multiple_of(align);
        self.contents.resize((start + bytes).next_multiple_of(4), 0);
        let to = self.contents[start..].as_mut_ptr();
        // SAFETY: there is room, and the caller vouches for `from`.
        unsafe { to.copy_from_nonoverlapping(from, bytes) };
        start
    }

    /// Runs so many groups in rows, the last of which may have a few more.
    pub fn dispatch<'a>(
        &mut self,
        gpu: &Wgpu,
        pipeline: &Pipeline,
        buffers: impl Iterator<Item = &'a wgpu::Buffer> + Clone,
        block: &[u8],
        groups: u64,
    ) -> Result<()> {
        let align = gpu.limits.min_uniform_buffer_offset_alignment;
        let align = align.max(gpu.limits.min_storage_buffer_offset_alignment) as usize;
        let pack = |window| {
            // SAFETY: they are the bytes of a slice.
            let offset = unsafe { self.pack(block.as_ptr(), block.len(), align) };
            (window, offset)
        };
        let window = pipeline.window.as_ref().map(pack);
        if self.pass.is_none() {
            let pass = self.encoder(gpu).begin_compute_pass(&Default::default());
            self.pass = Some(pass.forget_lifetime());
            self.bound.clear();
        }
        let identities = buffers.clone().map(identity);
        let bound = Bound::from_iter([pipeline.number].into_iter().chain(identities));
        let rebinds = bound != self.bound;
        if rebinds && !self.bind_groups.contains_key(&bound) {
            if self.bind_groups.len() >= MAX_BIND_GROUPS {
                self.bind_groups.clear();
            }
            let whole = buffers.map(wgpu::Buffer::as_entire_buffer_binding);
            let group = gpu.bind_group(&pipeline.layout, whole)?;
            self.bind_groups.insert(bound.clone(), group);
        }
        let pass = self.pass.as_mut().expect("it has been begun");
        if self.bound.first() != Some(&pipeline.number) {
            pass.set_pipeline(&pipeline.compiled);
        }
        if rebinds {
            pass.set_bind_group(0, &self.bind_groups[&bound], &[]);
            self.bound = bound;
        }
        match window {
            Some((window, offset)) => pass.set_bind_group(1, window, &[offset as u32]),
            None => pass.set_immediates(0, block),
        }
        let rows = groups.div_ceil(gpu.limits.max_compute_workgroups_per_dimension.into());
        pass.dispatch_workgroups(groups.div_ceil(rows.max(1)) as u32, rows as u32, 1);
        self.groups += groups;
        Ok(())
    }

    /// Drops the bind groups that would keep a buffer alive.
    pub fn forget(&mut self, buffer: &wgpu::Buffer) {
        let gone = identity(buffer);
        self.bind_groups.retain(|key, _| !key[1..].contains(&gone));
    }

    /// A buffer of at least this size, for commands that follow each other.
    pub fn scratch(&mut self, gpu: &Wgpu, bytes: usize) -> Result<wgpu::Buffer> {
        if let Some(small) = self.scratch.take_if(|it| it.size() < bytes as u64) {
            self.forget(&small);
        }
        match &mut self.scratch {
            Some(scratch) => Ok(scratch.clone()),
            none => Ok(none.insert(gpu.own_buffer(bytes, NEEDED)?).clone()),
        }
    }

    /// Lets a large scratch buffer go when the commands that use it have run.
    pub fn trim_scratch(&mut self) {
        if let Some(large) = self.scratch.take_if(|it| it.size() > MAX_SCRATCH) {
            self.forget(&large);
        }
    }

    /// Submits what has been gathered, and gives the number of the last submit.
    pub fn submit(&mut self, gpu: &Wgpu) -> Result<Submission> {
        gpu.check()?;
        (self.commands, self.groups) = (0, 0);
        let Some(encoder) = self.encoder.take() else {
            return Ok(self.last);
        };
        let next = self.last + 1;
        let submitted = gpu.attempt("submit", || {
            self.pass = None;
            if !self.contents.is_empty() {
                gpu.queue.write_buffer(&gpu.parcel, 0, &self.contents);
            }
            let commands = encoder.finish().as_core()?;
            if let Some(bell) = &gpu.bell {
                bell.ring_after_next(&gpu.queue, next);
            }
            gpu.queue.as_core()?.submit(&[commands])
        });
        self.contents.clear();
        // The work of any stream may be lost with it, so none may go on.
        let submitted = submitted.and_then(|last| last.ok_or_else(super::lost));
        self.last = submitted.map_err(|error| gpu.fail(error))?;
        self.started = true;
        // Otherwise the application has submitted too, and that may be what rings.
        if self.last == next {
            self.ringing = next;
        }
        Ok(self.last)
    }
}

/// A watcher reads this while it may call its driver.
static RUNNING: RwLock<()> = RwLock::new(());

/// Keeps the watchers out of their drivers once the process exits, since those take themselves
/// apart. Handlers run in reverse, so call it after a driver has been opened.
pub(super) fn stop_watching_at_exit() {
    extern "C" fn stop() {
        if !RUNNING.is_locked_exclusive() {
            std::mem::forget(RUNNING.try_write_for(Duration::from_secs(1)));
        }
    }
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    atexit(stop);
}

/// Submits the commands that have waited for a tick, so that work starts even if nothing asks.
pub(super) fn watch(gpu: &'static Wgpu) -> ! {
    let (mut waiting_after, mut idle) = (None, 0);
    loop {
        thread::sleep(TICK);
        let running = RUNNING.read();
        let Some(mut batch) = gpu.batch.try_lock() else {
            continue;
        };
        if waiting_after == Some(batch.last) {
            // The error is kept for the next wait.
            let _ = batch.submit(gpu);
        }
        let waiting = batch.encoder.is_some() && gpu.check().is_ok();
        waiting_after = waiting.then_some(batch.last);
        idle = if waiting { 0 } else { idle + 1 };
        if idle > PATIENCE {
            batch.sleeper = Some(thread::current());
            drop(batch);
            // A wait that heard the bell left its submit's buffers for wgpu to free.
            let _ = gpu.core.poll(wgpu::wgt::PollType::Poll);
            drop(running);
            thread::park();
            idle = 0;
        }
    }
}

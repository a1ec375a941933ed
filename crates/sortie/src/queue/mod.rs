//! A device's queue: work in order, and the faults that come of it.
//!
//! Work between two waits is a *batch*. A launch that can fail takes a record in the status buffer,
//! and the buffers that it writes remember that record. A later launch names the records of its
//! buffers, and the device skips it if one of them failed, so nothing waits on the host. A wait
//! reads the records, ends the batch, and each buffer learns its fate when it is next used.
//!
//! A buffer that another queue's running batch wrote, or read if this one writes, makes the host
//! wait for that batch. No thread holds two queues' locks.

mod channel;
mod history;
mod ledger;
mod outside;
mod transfer;

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;
use sortie_ir::status::{CURSOR, FAILED, LOG};

use channel::Channel;
use history::{Batch, Failures};
pub(crate) use history::{History, Users};
use ledger::{Ledger, STATUS_WORDS};

use crate::backend::{Backend, Dispatch, Download, Place, Stream, Work};
use crate::device::Card;
use crate::launch::{Access, Binding, Compiled};
use crate::pool::Block;
use crate::{Error, Result};

/// The most work in a batch. Some drivers queue without limit, and would take all memory.
const MAX_QUEUED: u32 = 1 << 14;

pub(crate) struct Queue {
    pub card: &'static Card,
    pub backend: &'static dyn Backend,
    state: Mutex<State>,
}

struct State {
    channel: Channel,
    batch: Arc<Batch>,
    ledger: Ledger,
    /// The pieces of work in the batch.
    queued: u32,
    /// Whether another library has had the stream, and could add work that is not counted.
    lent: bool,
    /// The oldest fault since a wait last reported one.
    unreported: Option<Error>,
    /// Made at the first launch.
    status: Option<Block>,
    /// For blocks of arguments that are too large to be a parameter.
    spill: Option<Block>,
    // Kept so that a launch allocates nothing.
    places: Vec<Place>,
    block: Vec<u8>,
}

/// What decides whether the buffers that some work reads are spoilt.
#[derive(Default)]
struct Inputs {
    /// Records of this queue's running batch.
    after: SmallVec<[u32; 16]>,
    fault: Option<Error>,
}

impl Binding<'_> {
    fn writes(&self) -> bool {
        self.access != Access::Read
    }

    fn replaces(&self) -> bool {
        self.access == Access::Overwrite && self.region.whole
    }
}

impl Queue {
    pub fn new(card: &'static Card) -> Result<Arc<Self>> {
        let backend = card.backend()?;
        let stream = card.streams.lock().pop();
        let stream = stream.map_or_else(|| backend.stream(), Ok)?;
        card.pool.queue_opened();
        Ok(Arc::new_cyclic(|queue| Self {
            card,
            backend,
            state: Mutex::new(State {
                channel: Channel::new(stream, &card.info.name),
                batch: Batch::new(queue.clone()),
                ledger: Ledger::default(),
                queued: 0,
                lent: false,
                unreported: None,
                status: None,
                spill: None,
                places: Vec::new(),
                block: Vec::new(),
            }),
        }))
    }

    /// Ends the last batch. The queue takes no work after this.
    pub fn close(&self) {
        let mut state = self.state.lock();
        if let Err(error) = state.synchronize() {
            crate::log::note(format_args!("no wait reported this: {error}"));
        }
        for block in [state.status.take(), state.spill.take()]
            .into_iter()
            .flatten()
        {
            self.card.pool.give(self.backend, block, Users::default());
        }
        self.card.pool.queue_closed(self.backend);
        let stream = std::mem::replace(&mut state.channel.stream, crate::backend::closed());
        self.card.streams.lock().push(stream);
    }

    pub fn synchronize(&self) -> Result<()> {
        self.state.lock().synchronize()
    }

    /// Locks the queue once no other queue's work stands in the way of these bindings.
    #[inline]
    fn admit(&self, bindings: &[Binding], inputs: &mut Inputs) -> Result<MutexGuard<'_, State>> {
        loop {
            let mut state = self.state.lock();
            if state.queued >= MAX_QUEUED {
                state.settle()?;
            }
            let Some(batch) = self.inspect(bindings, inputs)? else {
                return Ok(state);
            };
            drop(state);
            batch.wait()?;
        }
    }

    /// Fills in `inputs`, unless there is a batch to wait for first.
    #[inline]
    fn inspect(&self, bindings: &[Binding], inputs: &mut Inputs) -> Result<Option<Arc<Batch>>> {
        inputs.after.clear();
        inputs.fault = None;
        for binding in bindings {
            let allocation = binding.region.allocation;
            self.check_card(allocation.device.card())?;
            let mut history = allocation.history.lock();
            history.update();
            if let Some(batch) = history.obstacle(self, binding.writes()) {
                return Ok(Some(batch.clone()));
            }
            if binding.replaces() {
                continue;
            }
            if history.fault.is_some() && inputs.fault.is_none() {
                inputs.fault.clone_from(&history.fault);
            }
            if history.record != 0 && !inputs.after.contains(&history.record) {
                inputs.after.push(history.record);
            }
        }
        Ok(None)
    }

    /// Like `admit`, for work that cannot be skipped on the device: it waits until the fate of
    /// the inputs is known, and passes their fault on.
    fn admit_decided(&self, bindings: &[Binding]) -> Result<MutexGuard<'_, State>> {
        let mut inputs = Inputs::default();
        loop {
            let mut state = self.admit(bindings, &mut inputs)?;
            if let Some(fault) = inputs.fault {
                return Err(state.pass_on(bindings, fault));
            }
            if inputs.after.is_empty() {
                return Ok(state);
            }
            state.settle()?;
        }
    }

    #[inline]
    pub fn check_card(&self, card: &Card) -> Result<()> {
        if std::ptr::eq(card, self.card) {
            return Ok(());
        }
        Err(Error::MixedDevices {
            launch: self.card.info.name.clone(),
            buffer: card.info.name.clone(),
        })
    }

    /// See [`crate::Device::launch`], whose promise this needs.
    pub unsafe fn launch(
        &self,
        compiled: &Compiled,
        count: u64,
        bindings: &[Binding],
        arguments: &[u8],
    ) -> Result<()> {
        self.check_launch(compiled, arguments)?;
        let mut inputs = Inputs::default();
        let mut state = loop {
            let mut state = self.admit(bindings, &mut inputs)?;
            if state.ledger.admits(compiled) {
                break state;
            }
            state.settle()?;
        };
        if let Some(fault) = inputs.fault {
            return Err(state.pass_on(bindings, fault));
        }
        if count == 0 {
            // Nothing runs on the device that could pass a fault on.
            drop(state);
            self.admit_decided(bindings)?.note(bindings, 0);
            return Ok(());
        }
        let state = &mut *state;
        let status = self.status(state)?;
        let mut record = state.ledger.enter(compiled, &inputs.after);
        state.note(bindings, record);

        let program = compiled.program();
        let words = program.record_words.max(1);
        (state.channel).relocate(status, &mut record, words, &mut inputs.after);
        state.block.clear();
        state.block.resize(program.block_bytes(), 0);
        state.block[program.header_bytes()..][..arguments.len()].copy_from_slice(arguments);
        state.places.clear();
        let places = bindings.iter().map(|binding| binding.region.place());
        state.places.extend(places.chain([status]));
        // SAFETY: the caller vouches for the buffers, and the record is clean.
        let launched = unsafe { self.dispatch(state, compiled, count, record, &inputs.after) };
        launched.inspect_err(|error| spoil(bindings, error))
    }

    fn check_launch(&self, compiled: &Compiled, arguments: &[u8]) -> Result<()> {
        let program = compiled.program();
        let room = program.block_bytes() - program.header_bytes();
        let problem = if !std::ptr::eq(compiled.0.card, self.card) {
            format!("cannot be launched on {}", self.card.info.name)
        } else if arguments.len() > room {
            format!("takes {room} bytes of arguments, not {}", arguments.len())
        } else {
            return Ok(());
        };
        Err(Error::InvalidArgument(format!("{compiled:?} {problem}")))
    }

    /// Sends the launch that `state` holds the places and arguments of, in as many parts as needed.
    #[inline]
    unsafe fn dispatch(
        &self,
        state: &mut State,
        compiled: &Compiled,
        count: u64,
        record: u32,
        after: &[u32],
    ) -> Result<()> {
        let program = compiled.program();
        let spill = program.arguments_in_buffer.then(|| self.spill(state));
        let spill = spill.transpose()?;
        state.places.extend(spill);
        let (groups, most) = (
            program.groups(count),
            state.channel.stream.max_groups(program.lanes),
        );
        let mut first = 0;
        while first < groups {
            program.write_header(&mut state.block, count, first, record, after);
            let dispatch = Dispatch {
                entry: &compiled.0.entry,
                program,
                groups: most.min(groups - first),
                places: &state.places,
                block: &state.block,
            };
            if let Some(spill) = spill {
                let (from, bytes) = (state.block.as_ptr(), state.block.len());
                // SAFETY: the spill holds a block.
                let write = |stream: &mut dyn Stream| unsafe { stream.write(spill, from, bytes) };
                state.channel.direct("copy", "arguments", write)?;
            }
            // SAFETY: the caller vouches for the buffers.
            let launch = |work: &mut dyn Work| unsafe { work.launch(&dispatch) };
            state.channel.work("launch", &program.kernel.name, launch)?;
            first += dispatch.groups;
        }
        Ok(())
    }

    #[inline]
    fn status(&self, state: &mut State) -> Result<Place> {
        if let Some(block) = state.status {
            return Ok(Place::start(block.base));
        }
        // The second half is for the records of a graph.
        let block = self.take(2 * STATUS_WORDS * 8)?;
        // SAFETY: the block has that many bytes.
        let zero =
            |work: &mut dyn Work| unsafe { work.zero(Place::start(block.base), block.bytes) };
        let cleared = state.channel.direct("copy", "zero", |stream| zero(stream));
        cleared.inspect_err(|_| self.card.pool.give(self.backend, block, Users::default()))?;
        Ok(Place::start(state.status.insert(block).base))
    }

    #[cold]
    fn spill(&self, state: &mut State) -> Result<Place> {
        let block = match state.spill {
            Some(block) if block.bytes >= state.block.len() => block,
            _ => self.take(state.block.len())?,
        };
        if let Some(old) = state
            .spill
            .replace(block)
            .filter(|old| old.base != block.base)
        {
            let mut users = Users::default();
            users.add(&state.batch);
            self.card.pool.give(self.backend, old, users);
        }
        Ok(Place::start(block.base))
    }

    fn take(&self, bytes: usize) -> Result<Block> {
        let taken = self.card.pool.take(bytes, self)?;
        Ok(taken.ok_or_else(|| self.card.out_of_memory(bytes as _))?.0)
    }

    pub fn before_native(&self, bindings: &[Binding]) -> Result<()> {
        self.admit_decided(bindings).map(drop)
    }
}

/// Notes what native code did to its buffers.
pub(crate) fn after_native(bindings: &[Binding], error: Option<&Error>) {
    for binding in bindings.iter().filter(|binding| binding.writes()) {
        // Another thread may have spoilt another part of the buffer meanwhile.
        if error.is_some() || binding.replaces() {
            binding.region.allocation.history.lock().decided(error);
        }
    }
}

fn spoil(bindings: &[Binding], error: &Error) {
    after_native(bindings, Some(error));
}

impl State {
    /// Notes that this batch uses the buffers, and that `record` decides those it writes.
    #[inline]
    fn note(&mut self, bindings: &[Binding], record: u32) {
        self.queued += 1;
        for binding in bindings {
            let mut history = binding.region.allocation.history.lock();
            history.users.add(&self.batch);
            if binding.writes() {
                history.written(&self.batch, record);
            }
        }
    }

    /// Refuses work whose input is spoilt, which counts as reporting the fault.
    #[cold]
    fn pass_on(&mut self, bindings: &[Binding], fault: Error) -> Error {
        spoil(bindings, &fault);
        self.unreported.take_if(|oldest| *oldest == fault);
        fault
    }

    fn synchronize(&mut self) -> Result<()> {
        if self.queued > 0 || self.lent {
            self.settle()?;
        }
        self.unreported.take().map_or(Ok(()), Err)
    }

    fn settle(&mut self) -> Result<()> {
        // SAFETY: there is no download.
        unsafe { self.settle_with(None) }
    }

    /// Waits for the batch and for a download, which must be valid, and starts the next batch.
    unsafe fn settle_with(&mut self, download: Option<Download>) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        let (failures, result) = match unsafe { self.finish(download) } {
            Ok(failures) => (failures, Ok(())),
            Err(error) => (self.ledger.fail_all(&error), Err(error)),
        };
        self.ledger.clear();
        self.queued = 0;
        if Arc::strong_count(&self.batch) > 1 {
            let next = Batch::new(self.batch.queue.clone());
            let ended = std::mem::replace(&mut self.batch, next);
            ended.outcome.get_or_init(|| failures);
        }
        result
    }

    unsafe fn finish(&mut self, download: Option<Download>) -> Result<Failures> {
        let status = self.status.filter(|_| !self.ledger.is_empty());
        let fetch = |words: &mut [u64]| {
            let (to, bytes) = (words.as_mut_ptr().cast(), size_of_val(words));
            status.map(|block| Download::new(Place::start(block.base), to, bytes))
        };
        let mut head = [0; LOG];
        let downloads = download.into_iter().chain(fetch(&mut head));
        let downloads: SmallVec<[_; 2]> = downloads.collect();
        // SAFETY: the caller vouches for the first, and `head` outlives the wait.
        let finish = |stream: &mut dyn Stream| unsafe { stream.finish(&downloads) };
        match download {
            Some(_) => self.channel.direct("copy", "download", finish)?,
            None => self
                .channel
                .flush()
                .and_then(|()| finish(&mut *self.channel.stream))?,
        }
        self.channel.report()?;
        if head[FAILED] == 0 && head[CURSOR] == 0 {
            return Ok(Failures::default());
        }
        let mut words = vec![0; self.ledger.words()];
        let all = fetch(&mut words).expect("the head came from it");
        // SAFETY: the ledger's words are inside the status buffer.
        unsafe {
            self.channel.stream.finish(&[all])?;
            self.channel.stream.zero(all.from, all.bytes)?;
            self.channel.stream.finish(&[])?;
        }
        self.ledger.print(&words);
        let (failures, oldest) = self.ledger.failures(&words);
        self.unreported = self.unreported.take().or(oldest);
        Ok(failures)
    }
}

//! Gathers the work of a long burst into batches, and sends those that recur as graphs.
//!
//! The driver takes several times as long over a launch as over a node of a graph. Work is held
//! only once much has been queued with no wait, and a thread sends on whatever is left lying.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};
use std::thread;
use std::time::Duration;

use cudarc::driver::sys::CUstream;
use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHasher;

use super::Context;
use super::graph::Graph;
use super::step::Step;
use crate::{Error, Result};

/// The steps in a row that make a burst.
const BURST: usize = 64;
/// The fewest steps in a batch. It may have twice as many.
const BATCH: usize = 32;
/// The longest that steps are held after the last batch went, give or take as much again.
const PATIENCE: Duration = Duration::from_micros(250);
/// A batch becomes a graph if it has been seen `OFTEN` times among the last `RECENT` that had none.
const OFTEN: usize = 3;
const RECENT: usize = 8;
const GRAPHS: usize = 4;

static ALL: Mutex<Vec<&'static Backlog>> = Mutex::new(Vec::new());

/// A stream, which is never destroyed, and the work that is held back from it.
pub(super) struct Backlog {
    pub context: Context,
    stream: usize,
    state: Mutex<State>,
    started: Condvar,
}

#[derive(Default)]
struct State {
    /// The steps since anything else used the stream.
    run: usize,
    held: Vec<Step>,
    /// Counts batches, so that the watcher sees whether they keep going.
    batches: u64,
    /// Whether the watcher's thread could be started, once that has been tried.
    watched: Option<bool>,
    /// Why held work could not be sent. The next wait gives it.
    failure: Option<Error>,
    recent: VecDeque<u64>,
    graphs: VecDeque<Graph>,
}

impl Backlog {
    pub fn new(context: Context, stream: CUstream) -> &'static Self {
        let backlog = Box::leak(Box::new(Self {
            context,
            stream: stream as usize,
            state: Mutex::default(),
            started: Condvar::new(),
        }));
        ALL.lock().push(backlog);
        backlog
    }

    /// The stream, with its context bound and nothing held back from it.
    pub fn enter(&self) -> Result<CUstream> {
        self.release(&mut self.state.lock());
        self.bound()
    }

    /// Sends what every stream holds back, whose memory may be about to be freed.
    pub fn release_all() {
        (ALL.lock().iter()).for_each(|backlog| backlog.release(&mut backlog.state.lock()));
    }

    /// Says whether all that was held has been sent since this was last asked.
    pub fn report(&self) -> Result<()> {
        self.state.lock().failure.take().map_or(Ok(()), Err)
    }

    /// Takes a step, whose memory must be valid.
    #[inline]
    pub unsafe fn push(&'static self, step: Step) -> Result<()> {
        let state = &mut *self.state.lock();
        state.run += 1;
        if state.run <= BURST || !*state.watched.get_or_insert_with(|| self.start_watcher()) {
            // SAFETY: the caller vouches for the memory.
            return unsafe { step.issue(self.bound()?) };
        }
        if state.run == BURST + 1 {
            self.started.notify_one();
        }
        // Batches of a loop are alike if each starts at the same place in it.
        let len = state.held.len();
        if len >= BATCH && (state.held[0].resembles(&step) || len >= 2 * BATCH) {
            self.send(state, State::send_batch);
        }
        state.held.push(step);
        Ok(())
    }

    #[inline]
    fn bound(&self) -> Result<CUstream> {
        self.context.bind().map(|()| self.stream as _)
    }

    /// Ends a burst.
    fn release(&self, state: &mut State) {
        state.run = 0;
        if !state.held.is_empty() {
            self.send(state, State::send_singly);
        }
    }

    fn send(&self, state: &mut State, how: unsafe fn(&mut State, &Self, CUstream) -> Result<()>) {
        // SAFETY: the context is bound, and no memory is freed while a step that uses it is held.
        let sent = self.bound().and_then(|to| unsafe { how(state, self, to) });
        state.held.clear();
        state.failure = state.failure.take().or(sent.err());
    }

    #[cold]
    fn start_watcher(&'static self) -> bool {
        let watch = || {
            let mut state = self.state.lock();
            loop {
                self.started.wait_while(&mut state, |it| it.run <= BURST);
                let batches = state.batches;
                if self.started.wait_for(&mut state, PATIENCE).timed_out()
                    && state.batches == batches
                {
                    self.release(&mut state);
                }
            }
        };
        let thread = thread::Builder::new().name("sortie-backlog".into());
        thread.spawn(watch).is_ok()
    }
}

impl State {
    unsafe fn send_singly(&mut self, _: &Backlog, stream: CUstream) -> Result<()> {
        // SAFETY: the caller binds the context, and vouches for the memory.
        (self.held.iter()).try_for_each(|step| unsafe { step.issue(stream) })
    }

    unsafe fn send_batch(&mut self, backlog: &Backlog, stream: CUstream) -> Result<()> {
        self.batches += 1;
        let known = self.graphs.iter().position(|it| it.resembles(&self.held));
        // SAFETY: the caller binds the context, and vouches for the memory.
        unsafe {
            let added = || (self.recurs() && self.add_graph(backlog.context)).then_some(0);
            if let Some(index) = known.or_else(added) {
                match self.graphs[index].launch(&mut self.held, stream) {
                    Ok(()) => return Ok(()),
                    // It may have been left half updated.
                    Err(_) => self.graphs.remove(index),
                };
            }
            self.send_singly(backlog, stream)
        }
    }

    /// Notes a batch that has no graph, and says whether it should.
    fn recurs(&mut self) -> bool {
        let mut hasher = FxHasher::default();
        self.held.iter().for_each(|it| it.kind().hash(&mut hasher));
        let key = hasher.finish();
        self.recent.truncate(RECENT - 1);
        self.recent.push_front(key);
        let often = self.recent.iter().filter(|&&it| it == key).count() >= OFTEN;
        if often {
            self.recent.clear();
        }
        often
    }

    /// Puts a graph of the held steps first, if the driver has room for one.
    unsafe fn add_graph(&mut self, context: Context) -> bool {
        self.graphs.truncate(GRAPHS - 1);
        // SAFETY: the caller binds the context.
        let graph = unsafe { Graph::new(context, &self.held) };
        graph.map(|graph| self.graphs.push_front(graph)).is_ok()
    }
}

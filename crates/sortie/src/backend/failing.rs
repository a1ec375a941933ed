//! A back end that fails once, at a chosen call, and the test that every such failure is survived.

use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use sortie_ir::Program;

use super::{Backend, Dispatch, Download, Entry, Place, Stream, Work};
use crate::device::Card;
use crate::prelude::*;
use crate::{Error, Result};

#[derive(Default)]
struct Counts {
    /// The calls that are still to succeed before one fails.
    until_failure: AtomicIsize,
    allocations: AtomicIsize,
}

struct Failing<T: ?Sized>(&'static Counts, Box<T>);

impl<T: ?Sized> Failing<T> {
    fn enter(&self, call: &'static str) -> Result<()> {
        let message = "injected".into();
        match self.0.until_failure.fetch_sub(1, Relaxed) {
            0 => Err(Error::Driver { call, message }),
            _ => Ok(()),
        }
    }
}

impl Backend for Failing<dyn Backend> {
    fn allocate(&self, bytes: usize) -> Result<Option<usize>> {
        self.enter("allocate")?;
        self.0.allocations.fetch_add(1, Relaxed);
        self.1.allocate(bytes)
    }

    unsafe fn free(&self, base: usize, bytes: usize) {
        self.0.allocations.fetch_sub(1, Relaxed);
        // SAFETY: the caller's promise is the same.
        unsafe { self.1.free(base, bytes) }
    }

    fn load(&self, program: &Arc<Program>) -> Result<Entry> {
        self.enter("load").and_then(|()| self.1.load(program))
    }

    fn stream(&'static self) -> Result<Box<dyn Stream>> {
        self.enter("stream")?;
        Ok(Box::new(Failing(self.0, self.1.stream()?)))
    }
}

macro_rules! forward {
    ($($method:ident($($argument:ident: $ty:ty),*);)*) => {$(
        unsafe fn $method(&mut self, $($argument: $ty),*) -> Result<()> {
            self.enter(stringify!($method))?;
            // SAFETY: the caller's promise is the same.
            unsafe { self.1.$method($($argument),*) }
        }
    )*};
}

impl Work for Failing<dyn Stream> {
    forward! {
        copy(to: Place, from: Place, bytes: usize);
        zero(to: Place, bytes: usize);
        launch(dispatch: &Dispatch);
    }
}

impl Stream for Failing<dyn Stream> {
    forward! {
        write(to: Place, from: *const u8, bytes: usize);
        finish(downloads: &[Download]);
    }

    fn max_groups(&self, lanes: u32) -> u64 {
        self.1.max_groups(lanes)
    }
}

fn card(counts: &'static Counts) -> &'static Card {
    let mut found = super::host("failing", false);
    let connect = found.connect;
    found.connect = Box::new(move || Ok(Box::new(Failing(counts, connect()?))));
    Box::leak(Box::new(Card::new(found)))
}

/// Uses each kind of call. It panics on a wrong answer.
fn exercise(device: &Device) -> Result<()> {
    let host = Vec::from_iter(0..600_u32);
    let (xs, mut ys) = (device.upload(&host)?, device.zeros::<u32>(600)?);
    ys.iter_mut()
        .zip(&xs)
        .for_each(kernel!(|(y, x)| *y += x + 1))?;
    assert_eq!(ys.try_clone()?.iter().copied().sum()?, 300 * 601);
    drop((xs, ys));
    device.set_memory_limit(12_000);
    let doubled = device.iter(&host).map(kernel!(|x| 2 * x)).to_vec();
    device.set_memory_limit(usize::MAX);
    assert!(doubled?.into_iter().eq((0..1200).step_by(2)));
    Ok(())
}

#[test]
fn a_failure_of_any_call_is_an_error_that_leaks_nothing() {
    let mut failed = Vec::new();
    for successes in 0.. {
        let counts: &Counts = Box::leak(Box::default());
        counts.until_failure.store(successes, Relaxed);
        let (card, mut device) = (card(counts), None);
        match Device::new(card).and_then(|opened| exercise(device.insert(opened))) {
            Err(Error::Driver { call, .. }) => failed.push(call),
            Err(other) => panic!("after {successes} calls: {other}"),
            Ok(()) => {}
        }
        let reached = counts.until_failure.swap(-1, Relaxed) < 0;
        device.take().iter().try_for_each(exercise).unwrap();
        assert_eq!(
            counts.allocations.load(Relaxed),
            0,
            "after {successes} calls"
        );
        if !reached {
            break;
        }
    }
    failed.sort_unstable();
    failed.dedup();
    assert_eq!(
        failed.join(" "),
        "allocate copy finish launch load stream write zero"
    );
}

//! The way from a queue to its stream, on which work may be gathered into a graph, or timed.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use super::ledger::STATUS_WORDS;
use crate::backend::{Mark, Place, Recorder, Stream, Work};
use crate::{Result, profile};

pub(super) struct Channel {
    /// Work that goes straight here must follow a [`flush`](Self::flush).
    pub stream: Box<dyn Stream>,
    pub recorder: Option<Box<dyn Recorder>>,
    /// The records of the launches that the recorder holds.
    held: Option<Held>,
    /// The profile's row for this queue, and the spans whose times are not known yet.
    row: String,
    spans: Vec<Span>,
}

/// A graph is quick only if its arguments stay the same, but each launch has a new record. So the
/// launches in a graph use records at fixed places, past the ledger's, which are moved to their
/// proper places after it.
struct Held {
    status: Place,
    first: u32,
    end: u32,
}

struct Span {
    kind: &'static str,
    name: String,
    start: Box<dyn Mark>,
    end: Box<dyn Mark>,
}

impl Channel {
    pub fn new(stream: Box<dyn Stream>, device: &str) -> Self {
        static QUEUES: AtomicUsize = AtomicUsize::new(1);
        let number = QUEUES.fetch_add(1, Ordering::Relaxed);
        Self {
            stream,
            recorder: None,
            held: None,
            row: format!("{device}, queue {number}"),
            spans: Vec::new(),
        }
    }

    /// Notes that the next launch has this record, and changes it and those that it depends on to
    /// where they will be while it runs.
    #[inline]
    pub fn relocate(&mut self, status: Place, record: &mut u32, words: u32, after: &mut [u32]) {
        if self.recorder.is_none() || *record == 0 {
            return;
        }
        let (first, end) = (*record, *record + words);
        let held = self.held.get_or_insert(Held { status, first, end });
        held.end = end;
        for record in after
            .iter_mut()
            .chain([record])
            .filter(|it| **it >= held.first)
        {
            *record += STATUS_WORDS as u32 - held.first;
        }
    }

    /// Sends on what the recorder holds.
    pub fn flush(&mut self) -> Result<()> {
        let Some(recorder) = &mut self.recorder else {
            return Ok(());
        };
        let held = self.held.take();
        // SAFETY: the pool frees nothing while there is a recorder, and the status buffer has room
        // for as many records again.
        unsafe {
            recorder.flush()?;
            let Some(Held { status, first, end }) = held else {
                return Ok(());
            };
            let (fixed, bytes) = (status.add(8 * STATUS_WORDS), 8 * (end - first) as usize);
            self.stream
                .copy(status.add(8 * first as usize), fixed, bytes)?;
            self.stream.zero(fixed, bytes)
        }
    }

    /// Does work that a graph can hold.
    #[inline]
    pub fn work(
        &mut self,
        kind: &'static str,
        name: &str,
        work: impl FnOnce(&mut dyn Work) -> Result<()>,
    ) -> Result<()> {
        match &mut self.recorder {
            Some(recorder) => work(&mut **recorder),
            None => self.direct(kind, name, |stream| work(stream)),
        }
    }

    /// Does work that a graph cannot hold.
    #[inline]
    pub fn direct(
        &mut self,
        kind: &'static str,
        name: &str,
        work: impl FnOnce(&mut dyn Stream) -> Result<()>,
    ) -> Result<()> {
        if self.recorder.is_some() {
            self.flush()?;
        }
        let start = profile::enabled().then(|| self.stream.mark()).transpose()?;
        work(&mut *self.stream)?;
        if let Some(start) = start {
            let (name, end) = (name.into(), self.stream.mark()?);
            self.spans.push(Span {
                kind,
                name,
                start,
                end,
            });
        }
        Ok(())
    }

    /// Writes the spans to the profile. The stream must be idle, so that a new mark is about now.
    pub fn report(&mut self) -> Result<()> {
        if self.spans.is_empty() {
            return Ok(());
        }
        let anchor = self.stream.mark()?;
        anchor.wait()?;
        let now = Instant::now();
        for span in self.spans.drain(..) {
            let start = now.checked_sub(anchor.since(&*span.start)?).unwrap_or(now);
            let length = span.end.since(&*span.start)?;
            profile::span(&self.row, span.kind, &span.name, start, length);
        }
        Ok(())
    }
}

//! The launches that may yet fail or print, and the reading of what they left in the status buffer.

use std::ops::Range;

use sortie_ir::Record;
use sortie_ir::status::{Log, RECORDS};

use super::history::Failures;
use crate::Error;
use crate::launch::Compiled;

/// The size of a status buffer in words. When its records run out, the queue waits.
pub(super) const STATUS_WORDS: usize = 1 << 17;

struct Pending {
    record: u32,
    compiled: Compiled,
    /// Where the records that it depends on are, in `Ledger::after`.
    after: Range<usize>,
}

/// Hands out records one after the other, and takes them all back at a wait.
#[derive(Default)]
pub(super) struct Ledger {
    pending: Vec<Pending>,
    after: Vec<u32>,
    /// The words that records have taken.
    used: usize,
    /// The log does not say which kernel printed, so it holds one kernel's prints at a time.
    pub printer: Option<Compiled>,
}

impl Ledger {
    /// Whether the status buffer is known to be clean.
    pub fn is_empty(&self) -> bool {
        self.pending.is_empty() && self.printer.is_none()
    }

    /// The words from the start of the status buffer to the end of the last record.
    pub fn words(&self) -> usize {
        RECORDS + self.used
    }

    /// Whether this kernel can be launched without a wait.
    #[inline]
    pub fn admits(&self, compiled: &Compiled) -> bool {
        let program = compiled.program();
        let same = |printer: &Compiled| std::ptr::eq(printer.program(), program);
        self.words() + (program.record_words as usize) < STATUS_WORDS
            && (!program.can_print || self.printer.as_ref().is_none_or(same))
    }

    /// Notes a launch, and gives its record: 0 if it needs none.
    #[inline]
    pub fn enter(&mut self, compiled: &Compiled, after: &[u32]) -> u32 {
        let program = compiled.program();
        if program.can_print && self.printer.is_none() {
            self.printer = Some(compiled.clone());
        }
        if !program.can_fault && after.is_empty() {
            return 0;
        }
        let (record, start) = (self.words() as u32, self.after.len());
        self.used += program.record_words.max(1) as usize;
        self.after.extend_from_slice(after);
        self.pending.push(Pending {
            record,
            compiled: compiled.clone(),
            after: start..self.after.len(),
        });
        record
    }

    /// The error of each launch that failed, and the first of them.
    pub fn failures(&self, status: &[u64]) -> (Failures, Option<Error>) {
        let (mut failures, mut oldest) = (Failures::default(), None);
        for launch in &self.pending {
            let error = match Record::read(&status[launch.record as usize..]) {
                None => None,
                Some(Record::Skipped) => {
                    let mut causes = self.after[launch.after.clone()].iter();
                    causes.find_map(|cause| failures.get(cause).cloned())
                }
                Some(Record::Fault {
                    item,
                    site,
                    operands,
                }) => Some(launch.compiled.fault(site, &operands, item).into()),
            };
            if let Some(error) = error {
                oldest.get_or_insert_with(|| error.clone());
                failures.insert(launch.record, error);
            }
        }
        (failures, oldest)
    }

    /// The failures when the driver cannot say how the launches went.
    pub fn fail_all(&self, error: &Error) -> Failures {
        let records = self.pending.iter().map(|launch| launch.record);
        records.map(|record| (record, error.clone())).collect()
    }

    /// Prints what is in the log.
    pub fn print(&self, status: &[u64]) {
        let Some(printer) = &self.printer else { return };
        let log = Log::read(status);
        let texts = log.prints.iter();
        let texts = texts.map(|(site, operands)| printer.0.sites.print(*site, operands));
        print!("{}", String::from_iter(texts));
        if log.truncated {
            eprintln!("sortie: later prints were dropped for lack of room; wait more often");
        }
    }

    pub fn clear(&mut self) {
        self.pending.clear();
        self.after.clear();
        (self.used, self.printer) = (0, None);
    }
}

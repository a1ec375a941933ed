//! The index of a write-ahead log, which says what page each frame holds.
//!
//! SQLite does not say how much of the log a transaction sees. But if the index has the same header
//! before the transaction starts and after, then it sees all that the header counts.

use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering};

use rusqlite::ffi;

use super::{Handle, string};

/// The words in a region of the index, of which the first half are page numbers.
const REGION: usize = 8192;
/// The words of the first region that come before its page numbers.
const HEADER: u32 = 34;

/// What a commit changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Commit([u32; 12]);

impl Commit {
    pub fn frames(&self) -> u32 {
        self.0[4]
    }
}

/// It must not outlast the call into the engine that made it.
pub(crate) struct Index(*mut ffi::sqlite3_file);

impl Index {
    /// That of a schema whose log is open and shared. Asking starts no transaction.
    pub fn of(db: Handle, schema: &str) -> Option<Self> {
        db.file(schema, true)?;
        let says = |name, word| db.pragma(schema, name).is_ok_and(|is| string(&is) == word);
        (db.is_plain(schema) && says("journal_mode", "wal") && says("locking_mode", "normal"))
            .then(|| db.file(schema, false).map(Self))?
    }

    fn region(&self, number: u32) -> Option<&[AtomicU32; REGION]> {
        let mut region = ptr::null_mut();
        // SAFETY: the file is open in WAL mode. A region that does not exist is not made.
        let code = unsafe {
            let methods = &*(*self.0).pMethods;
            let map = methods.xShmMap.filter(|_| methods.iVersion >= 2)?;
            map(self.0, number as i32, 4 * REGION as i32, 0, &mut region)
        };
        // SAFETY: it is aligned and stays mapped while the log is open. Other processes write to it.
        (code == ffi::SQLITE_OK).then(|| unsafe { region.cast::<[_; REGION]>().as_ref() })?
    }

    /// The latest commit, and how many frames have been copied to the database.
    pub fn latest(&self) -> Option<(Commit, u32)> {
        let words = self.region(0)?;
        let word = |index: usize| words[index].load(Ordering::SeqCst);
        // Read between the header's two copies, the count belongs to it if they agree.
        let (first, copied) = (std::array::from_fn(word), word(24));
        let second: [u32; 12] = std::array::from_fn(|index| word(12 + index));
        (first == second && first[0] == 3_007_000).then_some((Commit(first), copied))
    }

    /// Calls `found` with the page and the number of some frames, counted from 0. A transaction
    /// that sees them must be open.
    pub fn pages(&self, frames: Range<u32>, mut found: impl FnMut(u32, u32)) -> Option<()> {
        let (each, mut frame) = (REGION as u32 / 2, frames.start);
        while frame < frames.end {
            let at = frame.checked_add(HEADER)?;
            let words = &self.region(at / each)?[(at % each) as usize..each as usize];
            for word in words.iter().take((frames.end - frame) as usize) {
                found(word.load(Ordering::Relaxed), frame);
                frame += 1;
            }
        }
        Some(())
    }
}

//! Finds the pages that a read transaction takes from the write-ahead log.
//!
//! SQLite does not say how much of the log a transaction sees. But if the log's index has the same
//! header before the transaction starts and after, then it sees all that the header counts.

use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering};

use rayon::prelude::*;
use rusqlite::ffi;
use rustc_hash::FxHashMap;

use super::pages::File;
use crate::Result;
use crate::error::decline;
use crate::sqlite::Catalog;

const LOG_HEADER: u64 = 32;
const FRAME_HEADER: usize = 24;
/// The size of a region of the index.
const REGION: i32 = 32768;
/// The frames that are read at once.
const BATCH: u32 = 64;

/// Two copies of the index's header, and the count of frames that are already in the database.
#[derive(PartialEq, Eq)]
struct Header([u32; 12], u32);

impl Header {
    fn read(database: &File) -> Option<Self> {
        let mut region = ptr::null_mut();
        // SAFETY: the connection is reading in WAL mode, so it has this region mapped already.
        let code = unsafe {
            let methods = &*(*database.raw).pMethods;
            let map = methods.xShmMap.filter(|_| methods.iVersion >= 2)?;
            map(database.raw, 0, REGION, 0, &mut region)
        };
        if code != ffi::SQLITE_OK {
            return None;
        }
        // SAFETY: a region is longer than this and aligned, and other processes write to it.
        let words = unsafe { region.cast::<[AtomicU32; 25]>().as_ref()? };
        let word = |index: usize| words[index].load(Ordering::SeqCst);
        // Read between the copies, the count belongs to this header if they agree.
        let (first, copied) = (std::array::from_fn(word), word(24));
        let second: [u32; 12] = std::array::from_fn(|index| word(12 + index));
        (first == second && first[0] == 3_007_000).then_some(Self(first, copied))
    }

    fn frames(&self) -> u32 {
        self.0[4]
    }

    fn page_size(&self) -> usize {
        let [.., a, b] = self.0[3].to_ne_bytes();
        match u16::from_ne_bytes([a, b]) {
            1 => 1 << 16,
            size => size.into(),
        }
    }
}

/// Where in the log the latest copy of each page lies.
pub(super) struct Frames {
    log: File,
    offsets: FxHashMap<u32, u64>,
}

impl Frames {
    pub fn has(&self, page: u32) -> bool {
        self.offsets.contains_key(&page)
    }

    pub fn read(&self, page: u32, to: &mut [u8]) -> Option<Result<()>> {
        Some(self.log.read(*self.offsets.get(&page)?, to))
    }
}

/// The frames that a schema's read transaction sees, if it sees any. Gives nothing if that cannot
/// be known.
pub(super) fn frames(
    catalog: &mut Catalog,
    schema: &str,
    database: &File,
) -> Result<Option<Option<Frames>>> {
    let Some(before) = Header::read(database) else {
        return Ok(None);
    };
    // No checkpoint passes a reader, so a log that is wholly copied holds nothing for this one.
    if before.frames() == before.1 {
        return Ok(Some(None));
    }
    let state = |catalog: &Catalog| (catalog.epoch, catalog.version(schema));
    let (old, renewed) = (state(catalog), catalog.hold_anew(schema)?);
    if state(catalog) != old {
        return decline(super::CHANGED);
    }
    let after = Header::read(database).filter(|after| renewed && after.0 == before.0);
    let (Some(header), Some(log)) = (after, catalog.db.file(schema, true).map(File::new)) else {
        return Ok(None);
    };
    let stride = FRAME_HEADER + header.page_size();
    let offset = |frame: u32| LOG_HEADER + u64::from(frame) * stride as u64;
    let batches = (header.1..header.frames())
        .into_par_iter()
        .step_by(BATCH as usize);
    let found = batches.map_init(Vec::new, |bytes, first| {
        bytes.resize(BATCH.min(header.frames() - first) as usize * stride, 0);
        log.read(offset(first), bytes)?;
        let page = |frame: &[u8]| u32::from_be_bytes([frame[0], frame[1], frame[2], frame[3]]);
        let places = (first..).map(|frame| offset(frame) + FRAME_HEADER as u64);
        Ok(Vec::from_iter(bytes.chunks(stride).map(page).zip(places)))
    });
    let offsets = found
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect();
    Ok(Some(Some(Frames { log, offsets })))
}

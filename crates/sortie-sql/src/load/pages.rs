//! The pages of a database as one read transaction sees them.
//!
//! The file is read through SQLite's own handle: closing another would drop the process's locks.

use std::ffi::c_int;
use std::sync::{Mutex, PoisonError};

use rusqlite::ffi;
use rustc_hash::FxHashMap;

use crate::sqlite::{Catalog, Image, Index, string};
use crate::{Error, Result};

/// The first version of SQLite that is known to read with `pread` on Linux and macOS.
const READS_AT_OFFSETS: c_int = 3_045_000;
/// The bytes at the start of a write-ahead log, and before each page in it.
const LOG_HEADER: u64 = 32;
const FRAME_HEADER: u64 = 24;

/// A file that SQLite keeps open while the read transaction lasts.
struct File {
    raw: *mut ffi::sqlite3_file,
    /// Taken for each read, if reads move a position that they share.
    turn: Option<Mutex<()>>,
}

// SAFETY: reads either name their offset or take turns, and the connection waits for them.
unsafe impl Sync for File {}
// SAFETY: it moves only together with its connection.
unsafe impl Send for File {}

impl File {
    fn new(raw: *mut ffi::sqlite3_file) -> Self {
        let system = cfg!(any(target_os = "linux", target_os = "macos"));
        let parallel = system && rusqlite::version_number() >= READS_AT_OFFSETS;
        let turn = (!parallel).then(Mutex::default);
        Self { raw, turn }
    }

    fn read(&self, offset: u64, to: &mut [u8]) -> Result<()> {
        let lock = self.turn.as_ref().map(Mutex::lock);
        let _turn = lock.map(|lock| lock.unwrap_or_else(PoisonError::into_inner));
        let (start, len) = (to.as_mut_ptr().cast(), to.len() as c_int);
        // SAFETY: the file is open, and the buffer has this length.
        let code = unsafe {
            let read = (*(*self.raw).pMethods).xRead;
            read.map(|read| read(self.raw, start, len, offset as i64))
        };
        match code.unwrap_or(ffi::SQLITE_IOERR) {
            ffi::SQLITE_OK => Ok(()),
            ffi::SQLITE_IOERR_SHORT_READ => Err(Error::damaged()),
            code => Err(Error::sqlite(code, "disk I/O error")),
        }
    }
}

enum Source {
    File(File),
    /// With the log, and the frame that has the latest copy of each page in it.
    Logged(File, File, FxHashMap<u32, u32>),
    Image(Image),
}

impl Source {
    /// That of a schema in WAL mode, if it is known what its transaction sees.
    fn logged(catalog: &Catalog, schema: &str, file: File) -> Option<Self> {
        let index = Index::of(catalog.db, schema)?;
        let (latest, copied) = index.latest()?;
        // No checkpoint passes a reader, so a log that is wholly copied holds nothing for this one.
        if latest.frames() == copied {
            return Some(Self::File(file));
        }
        let ((seen, copied), mut frames) = (catalog.commit(schema)?, FxHashMap::default());
        index.pages(copied..seen.frames(), |page, frame| {
            frames.insert(page, frame);
        })?;
        let log = File::new(catalog.db.file(schema, true)?);
        Some(Self::Logged(file, log, frames))
    }
}

pub(crate) struct Pages {
    source: Source,
    pub size: usize,
    /// The size less the bytes that are reserved at the end of each page.
    pub usable: usize,
    pub count: u32,
}

impl Pages {
    /// The pages of a schema that is held, if they can be read where they lie.
    pub fn in_place(catalog: &Catalog, schema: &str) -> Option<Self> {
        let db = catalog.db;
        // Temporary tables, and those being written, may differ from their file.
        let settled = schema != "temp" && !catalog.is_writing(schema);
        if !settled || !db.is_plain(schema) || db.locked_for_writing(schema) {
            return None;
        }
        let file = File::new(db.file(schema, false)?);
        let source = match string(&db.pragma(schema, "journal_mode").ok()?).as_str() {
            "wal" => Source::logged(catalog, schema, file)?,
            _ => Source::File(file),
        };
        Self::new(catalog, schema, source)
    }

    /// A copy of the pages of a schema that is held.
    pub fn copied(catalog: &Catalog, schema: &str) -> Option<Self> {
        Self::new(catalog, schema, Source::Image(catalog.db.image(schema)?))
    }

    fn new(catalog: &Catalog, schema: &str, source: Source) -> Option<Self> {
        let (size, count) = catalog.db.pages(schema).ok()?;
        let mut pages = Self {
            source,
            size,
            usable: size,
            count,
        };
        let mut first = vec![0; size];
        pages.read(1, &mut first).ok()?;
        pages.usable -= usize::from(*first.get(20)?);
        (first.starts_with(b"SQLite format 3\0") && pages.usable >= 480).then_some(pages)
    }

    /// Fills a buffer with whole pages, from the one with this number on.
    pub fn read(&self, first: u32, to: &mut [u8]) -> Result<()> {
        let (size, count) = (self.size as u64, to.len() / self.size);
        if first == 0 || u64::from(first) - 1 + count as u64 > self.count.into() {
            return Err(Error::damaged());
        }
        let offset = |page: u32| (u64::from(page) - 1) * size;
        match &self.source {
            Source::Image(image) => {
                let bytes = image.bytes().get(offset(first) as usize..);
                let bytes = bytes.and_then(|bytes| bytes.get(..to.len()));
                to.copy_from_slice(bytes.ok_or_else(Error::damaged)?);
                Ok(())
            }
            Source::Logged(file, log, frames)
                if (first..).take(count).any(|page| frames.contains_key(&page)) =>
            {
                let start = |frame| LOG_HEADER + u64::from(frame) * (FRAME_HEADER + size);
                let mut pages = to.chunks_mut(self.size).zip(first..);
                pages.try_for_each(|(to, page)| match frames.get(&page) {
                    Some(&frame) => log.read(start(frame) + FRAME_HEADER, to),
                    None => file.read(offset(page), to),
                })
            }
            Source::File(file) | Source::Logged(file, ..) => file.read(offset(first), to),
        }
    }
}

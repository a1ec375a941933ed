//! The pages of a database as one read transaction sees them.
//!
//! The file is read through SQLite's own handle: closing another would drop the process's locks.

use std::ffi::c_int;
use std::sync::{Mutex, PoisonError};

use rusqlite::ffi;

use super::wal::{self, Frames};
use crate::sqlite::{Catalog, Image, integer, quoted, string};
use crate::{Error, Result};

/// The largest database that is copied in order to be decoded.
pub(crate) const MOST_COPIED: u64 = if cfg!(feature = "bundled") {
    1 << 30
} else {
    0
};
/// The first version of SQLite that is known to read with `pread` on Linux and macOS.
const READS_AT_OFFSETS: c_int = 3_045_000;

/// A file that SQLite keeps open while the read transaction lasts.
pub(super) struct File {
    pub raw: *mut ffi::sqlite3_file,
    /// Taken for each read, if reads move a position that they share.
    turn: Option<Mutex<()>>,
}

// SAFETY: reads either name their offset or take turns, and the connection waits for them.
unsafe impl Sync for File {}

impl File {
    pub fn new(raw: *mut ffi::sqlite3_file) -> Self {
        let system = cfg!(any(target_os = "linux", target_os = "macos"));
        let parallel = system && rusqlite::version_number() >= READS_AT_OFFSETS;
        let turn = (!parallel).then(Mutex::default);
        Self { raw, turn }
    }

    pub fn read(&self, offset: u64, to: &mut [u8]) -> Result<()> {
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
    File(File, Option<Frames>),
    Image(Image),
}

pub(crate) struct Pages {
    source: Source,
    pub size: usize,
    /// The size less the bytes that are reserved at the end of each page.
    pub usable: usize,
    pub count: u32,
}

impl Pages {
    /// The pages of a schema that is held, unless they can only be read through statements.
    pub fn open(catalog: &mut Catalog, schema: &str) -> Result<Option<Self>> {
        let db = catalog.db;
        let pragma = |name: &str| db.value(&format!("PRAGMA {}.{name}", quoted(schema)));
        let mut source = None;
        if let Some(file) = Self::plain_file(catalog, schema) {
            source = match string(&pragma("journal_mode")?).as_str() {
                "wal" if string(&pragma("locking_mode")?) != "normal" => None,
                "wal" => wal::frames(catalog, schema, &file)?.map(|log| Source::File(file, log)),
                _ => Some(Source::File(file, None)),
            };
        }
        let [size, count] = [pragma("page_size")?, pragma("page_count")?].map(|n| integer(&n));
        let copy = || (size as u64 * count as u64 <= MOST_COPIED).then(|| db.image(schema))?;
        let source = source.or_else(|| copy().map(Source::Image));
        Ok(source.and_then(|source| Self::new(source, size as usize, count as u32)))
    }

    /// The pages of the file alone, which may lag behind. They are good for estimates.
    pub fn stale(catalog: &Catalog, schema: &str, size: usize, count: u32) -> Option<Self> {
        Self::new(
            Source::File(Self::plain_file(catalog, schema)?, None),
            size,
            count,
        )
    }

    fn plain_file(catalog: &Catalog, schema: &str) -> Option<File> {
        let db = catalog.db;
        let plain = matches!(db.vfs(schema)?.as_str(), "unix" | "win32");
        // Temporary tables, and those being written, may differ from their file.
        let settled = schema != "temp" && !catalog.is_writing(schema);
        (plain && settled && !db.locked_for_writing(schema))
            .then(|| db.file(schema, false).map(File::new))?
    }

    fn new(source: Source, size: usize, count: u32) -> Option<Self> {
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
        let count = (to.len() / self.size) as u64;
        if first == 0 || u64::from(first) - 1 + count > self.count.into() {
            return Err(Error::damaged());
        }
        let offset = |page: u32| (u64::from(page) - 1) * self.size as u64;
        match &self.source {
            Source::Image(image) => {
                let bytes = image.bytes().get(offset(first) as usize..);
                let bytes = bytes.and_then(|bytes| bytes.get(..to.len()));
                to.copy_from_slice(bytes.ok_or_else(Error::damaged)?);
                Ok(())
            }
            Source::File(file, Some(log)) if (first..).take(count as usize).any(|p| log.has(p)) => {
                let mut pages = to.chunks_mut(self.size).zip(first..);
                pages.try_for_each(|(to, page)| {
                    log.read(page, to)
                        .unwrap_or_else(|| file.read(offset(page), to))
                })
            }
            Source::File(file, _) => file.read(offset(first), to),
        }
    }
}

//! Everything that is asked of SQLite itself.
//!
//! Statements are held by their C handles, since some must stay prepared beside their connection.

mod catalog;
mod image;
mod oracle;
mod prepared;
mod steps;
mod table;
mod wal;

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr;

use rusqlite::ffi;

pub(crate) use catalog::{Catalog, Function, Relation, Version};
pub(crate) use image::Image;
pub use image::{Serialize, set_serialize};
pub(crate) use oracle::Oracle;
pub(crate) use prepared::Prepared;
pub(crate) use steps::{Order, Steps};
pub(crate) use table::Table;
pub(crate) use wal::Index;

use crate::value::Value;
use crate::{Error, Result};

/// A connection that someone else keeps open for longer than this and its statements last.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Handle(*mut ffi::sqlite3);

// SAFETY: a handle moves only together with the `rusqlite::Connection` that owns it.
unsafe impl Send for Handle {}

impl Handle {
    /// # Safety
    ///
    /// The connection must outlive the handle, and every statement that is prepared through it.
    pub unsafe fn new(connection: &rusqlite::Connection) -> Self {
        // SAFETY: the handle is used as rusqlite itself would use it, and is never closed.
        Self(unsafe { connection.handle() })
    }

    /// The error that a call has just returned.
    fn error(self, code: c_int) -> Error {
        // SAFETY: the connection is open, and the message is copied at once.
        let (extended, message) = unsafe {
            let message = text(ffi::sqlite3_errmsg(self.0)).unwrap_or_default();
            (ffi::sqlite3_extended_errcode(self.0), message)
        };
        let same = extended & 0xff == code & 0xff;
        Error::sqlite(if same { extended } else { code }, message)
    }

    /// All the rows of a short query.
    pub fn rows(self, sql: &str) -> Result<Vec<Vec<Value>>> {
        let (mut statement, mut rows) = (Prepared::new(self, sql)?, Vec::new());
        while statement.step()? {
            let row = (0..statement.columns()).map(|column| statement.get(column).into());
            rows.push(row.collect());
        }
        Ok(rows)
    }

    /// The first value of a short query.
    pub fn value(self, sql: &str) -> Result<Value> {
        let first = self.rows(sql)?.into_iter().flatten().next();
        Ok(first.unwrap_or_default())
    }

    pub fn pragma(self, schema: &str, name: &str) -> Result<Value> {
        self.value(&format!("PRAGMA {}.{name}", quoted(schema)))
    }

    /// The size of a schema's pages, and their number.
    pub fn pages(self, schema: &str) -> Result<(usize, u32)> {
        let pragma = |name| self.pragma(schema, name).map(|value| integer(&value));
        Ok((pragma("page_size")? as usize, pragma("page_count")? as u32))
    }

    /// Whether the program of a statement has some instruction.
    fn has_opcode(self, sql: &str, opcode: &str) -> Result<bool> {
        let mut program = Prepared::new(self, &format!("EXPLAIN {sql}"))?;
        while program.step()? {
            if program.get(1) == opcode.into() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// # Safety
    ///
    /// `T` must be what SQLite writes for this operation.
    unsafe fn control<T>(self, schema: &str, operation: c_int, mut value: T) -> Option<T> {
        let (schema, out) = (CString::new(schema).ok()?, ptr::from_mut(&mut value).cast());
        // SAFETY: the connection is open, and the caller vouches for the type.
        let code = unsafe { ffi::sqlite3_file_control(self.0, schema.as_ptr(), operation, out) };
        (code == ffi::SQLITE_OK).then_some(value)
    }

    /// The open database file of a schema, or its journal.
    pub fn file(self, schema: &str, journal: bool) -> Option<*mut ffi::sqlite3_file> {
        let operation = match journal {
            true => ffi::SQLITE_FCNTL_JOURNAL_POINTER,
            false => ffi::SQLITE_FCNTL_FILE_POINTER,
        };
        // SAFETY: both give a pointer to a file that the pager owns.
        let file =
            unsafe { self.control(schema, operation, ptr::null_mut::<ffi::sqlite3_file>())? };
        // SAFETY: as above.
        (!unsafe { file.as_ref() }?.pMethods.is_null()).then_some(file)
    }

    /// The names of the layers under a schema's file, if it has a file.
    fn vfs(self, schema: &str) -> Option<String> {
        // SAFETY: it gives a string that the caller must free.
        unsafe {
            let name = self.control(schema, ffi::SQLITE_FCNTL_VFSNAME, ptr::null_mut())?;
            let copy = text(name);
            ffi::sqlite3_free(name.cast::<c_void>());
            copy
        }
    }

    /// Whether a schema is a file with no layer over it.
    pub fn is_plain(self, schema: &str) -> bool {
        matches!(self.vfs(schema).as_deref(), Some("unix" | "win32"))
    }

    /// Whether a schema's file is locked for more than reading.
    pub fn locked_for_writing(self, schema: &str) -> bool {
        // SAFETY: it gives an `int`.
        let lock = unsafe { self.control::<c_int>(schema, ffi::SQLITE_FCNTL_LOCKSTATE, 0) };
        lock.is_none_or(|lock| lock > ffi::SQLITE_LOCK_SHARED)
    }

    /// `SQLITE_TXN_NONE`, `_READ` or `_WRITE`.
    fn transaction(self, schema: &str) -> c_int {
        let schema = CString::new(schema).unwrap_or_default();
        // SAFETY: the connection is open.
        unsafe { ffi::sqlite3_txn_state(self.0, schema.as_ptr()) }
    }
}

/// # Safety
///
/// The pointer must be null or a C string.
unsafe fn text(string: *const std::ffi::c_char) -> Option<String> {
    // SAFETY: the caller's promise is the same.
    (!string.is_null()).then(|| unsafe { CStr::from_ptr(string) }.to_string_lossy().into())
}

/// An identifier as SQL.
pub(crate) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A value of a pragma as text. Any other type gives nothing.
pub(crate) fn string(value: &Value) -> String {
    match value {
        Value::Text(text) => String::from_utf8_lossy(text).into(),
        _ => String::new(),
    }
}

/// A value of a pragma as a number. Any other type gives 0.
pub(crate) fn integer(value: &Value) -> i64 {
    value.as_ref().as_i64().unwrap_or(0)
}

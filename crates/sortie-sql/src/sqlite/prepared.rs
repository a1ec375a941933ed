//! One of SQLite's prepared statements.

use std::ffi::{CString, c_int};
use std::ptr;

use rusqlite::ffi;
use rusqlite::types::ValueRef;

use super::{Handle, text};
use crate::{Error, Result};

/// A statement. One made from text with no statement in it has no columns and gives no rows.
pub(crate) struct Prepared {
    db: Handle,
    raw: *mut ffi::sqlite3_stmt,
}

// SAFETY: it moves only together with its connection.
unsafe impl Send for Prepared {}

impl Prepared {
    pub fn new(db: Handle, sql: &str) -> Result<Self> {
        Ok(Self::first(db, sql)?.0)
    }

    /// As [`first`](Self::first), for a script. SQLite copies all the text that it is given, so it
    /// is given no more than a start that is known to hold a statement.
    pub fn first_of_many(db: Handle, script: &str) -> Result<(Self, usize)> {
        // Looking is slower than copying, so it is given up early.
        let mut effort = script.len() / 32;
        for end in memchr::memchr_iter(b';', script.as_bytes()).map(|at| at + 1) {
            let Some(left) = effort.checked_sub(end) else {
                break;
            };
            let start = CString::new(&script[..end]).unwrap_or_default();
            // SAFETY: it is a C string.
            if unsafe { ffi::sqlite3_complete(start.as_ptr()) } != 0 {
                return Self::first(db, &script[..end]);
            }
            effort = left;
        }
        Self::first(db, script)
    }

    /// The first statement in some text, and its length in bytes.
    pub fn first(db: Handle, sql: &str) -> Result<(Self, usize)> {
        let too_long = |_| Error::sqlite(ffi::SQLITE_TOOBIG, "statement too long");
        let (start, len) = (
            sql.as_ptr().cast(),
            c_int::try_from(sql.len()).map_err(too_long)?,
        );
        let (mut raw, mut tail) = (ptr::null_mut(), ptr::null());
        // SAFETY: the connection is open, and the text has this length.
        match unsafe { ffi::sqlite3_prepare_v2(db.0, start, len, &mut raw, &mut tail) } {
            ffi::SQLITE_OK => Ok((Self { db, raw }, tail.addr().saturating_sub(start.addr()))),
            code => Err(db.error(code)),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.raw.is_null()
    }

    /// Binds a copy of a value. Parameters count from 0.
    pub fn bind(&mut self, parameter: usize, value: ValueRef) -> Result<()> {
        // SAFETY: SQLite copies the bytes.
        unsafe { self.bind_with(parameter, value, ffi::SQLITE_TRANSIENT()) }
    }

    /// # Safety
    ///
    /// With `SQLITE_STATIC`, the value must last for as long as the statement is stepped or read
    /// with it.
    pub unsafe fn bind_with(
        &mut self,
        parameter: usize,
        value: ValueRef,
        copy: ffi::sqlite3_destructor_type,
    ) -> Result<()> {
        let (raw, index) = (self.raw, parameter as c_int + 1);
        // SAFETY: the statement is alive, and the caller vouches for the bytes.
        let code = unsafe {
            match value {
                ValueRef::Null => ffi::sqlite3_bind_null(raw, index),
                ValueRef::Integer(integer) => ffi::sqlite3_bind_int64(raw, index, integer),
                ValueRef::Real(real) => ffi::sqlite3_bind_double(raw, index, real),
                ValueRef::Text(bytes) => {
                    let (start, utf8) = (bytes.as_ptr().cast(), ffi::SQLITE_UTF8 as u8);
                    ffi::sqlite3_bind_text64(raw, index, start, bytes.len() as u64, copy, utf8)
                }
                ValueRef::Blob(bytes) => {
                    let start = bytes.as_ptr().cast();
                    ffi::sqlite3_bind_blob64(raw, index, start, bytes.len() as u64, copy)
                }
            }
        };
        match code {
            ffi::SQLITE_OK => Ok(()),
            code => Err(self.db.error(code)),
        }
    }

    /// Moves to the next row, and says whether there is one.
    #[inline]
    pub fn step(&mut self) -> Result<bool> {
        if self.is_empty() {
            return Ok(false);
        }
        // SAFETY: the statement is alive.
        match unsafe { ffi::sqlite3_step(self.raw) } {
            ffi::SQLITE_ROW => Ok(true),
            ffi::SQLITE_DONE => Ok(false),
            code => {
                let error = self.db.error(code);
                self.reset();
                Err(error)
            }
        }
    }

    pub fn reset(&mut self) {
        // SAFETY: the statement is alive or null. Any error has been given by `step`.
        unsafe { ffi::sqlite3_reset(self.raw) };
    }

    /// A value of the current row, or NULL if there is no such column.
    #[inline]
    pub fn get(&self, column: usize) -> ValueRef<'_> {
        let (raw, column) = (self.raw, column as c_int);
        // SAFETY: bytes stay valid until the next step or reset, which borrow this mutably, since
        // a value is only ever read as its own type.
        unsafe {
            let bytes = |start: *const u8| match start.is_null() {
                true => &[][..],
                false => {
                    let len = ffi::sqlite3_column_bytes(raw, column);
                    std::slice::from_raw_parts(start, len as usize)
                }
            };
            match ffi::sqlite3_column_type(raw, column) {
                ffi::SQLITE_INTEGER => ValueRef::Integer(ffi::sqlite3_column_int64(raw, column)),
                ffi::SQLITE_FLOAT => ValueRef::Real(ffi::sqlite3_column_double(raw, column)),
                ffi::SQLITE_TEXT => ValueRef::Text(bytes(ffi::sqlite3_column_text(raw, column))),
                ffi::SQLITE_BLOB => {
                    ValueRef::Blob(bytes(ffi::sqlite3_column_blob(raw, column).cast()))
                }
                _ => ValueRef::Null,
            }
        }
    }

    pub fn columns(&self) -> usize {
        // SAFETY: the statement is alive or null.
        unsafe { ffi::sqlite3_column_count(self.raw) as usize }
    }

    pub fn column_names(&self) -> Vec<String> {
        // SAFETY: the statement is alive, and the name is copied at once.
        let name = |column| unsafe { text(ffi::sqlite3_column_name(self.raw, column as c_int)) };
        let names = (0..self.columns()).map(name);
        names.map(Option::unwrap_or_default).collect()
    }

    pub fn parameters(&self) -> usize {
        // SAFETY: the statement is alive or null.
        unsafe { ffi::sqlite3_bind_parameter_count(self.raw) as usize }
    }

    pub fn parameter_name(&self, parameter: usize) -> Option<String> {
        let index = c_int::try_from(parameter + 1).ok()?;
        // SAFETY: the statement is alive or null, and the name is copied at once.
        unsafe { text(ffi::sqlite3_bind_parameter_name(self.raw, index)) }
    }

    pub fn parameter_named(&self, name: &str) -> Option<usize> {
        let name = CString::new(name).ok()?;
        // SAFETY: the statement is alive or null.
        let index = unsafe { ffi::sqlite3_bind_parameter_index(self.raw, name.as_ptr()) };
        (index as usize).checked_sub(1)
    }

    pub fn is_read_only(&self) -> bool {
        // SAFETY: the statement is alive or null.
        unsafe { ffi::sqlite3_stmt_readonly(self.raw) != 0 }
    }

    /// A counter such as `SQLITE_STMTSTATUS_VM_STEP`, which then starts again from 0.
    pub fn take_count(&mut self, counter: c_int) -> u32 {
        match self.is_empty() {
            true => 0,
            // SAFETY: the statement is alive.
            false => unsafe { ffi::sqlite3_stmt_status(self.raw, counter, 1) as u32 },
        }
    }
}

impl Drop for Prepared {
    fn drop(&mut self) {
        // SAFETY: the statement is alive or null, and is not used again.
        unsafe { ffi::sqlite3_finalize(self.raw) };
    }
}

//! A connection to SQLite whose queries may run on a device.

use std::cell::RefCell;
use std::path::Path;

use rusqlite::OpenFlags;
use sortie::Device;

use crate::engine::Engine;
use crate::sqlite::Handle;
use crate::{Error, Layout, Offload, Progress, Result, Statement};

/// Wraps a [`rusqlite::Connection`]. Any statement works through it, and queries run on a device as
/// its [`Offload`] says. See the [crate](crate) for an example.
pub struct Connection {
    /// Its statements are finalised before the connection is closed.
    pub(crate) engine: RefCell<Engine>,
    sqlite: rusqlite::Connection,
}

impl Connection {
    /// Wraps a connection. No device is opened until a query needs one.
    pub fn new(sqlite: rusqlite::Connection) -> Self {
        // SAFETY: see the order of the fields.
        let engine = RefCell::new(Engine::new(unsafe { Handle::new(&sqlite) }));
        Self { engine, sqlite }
    }

    /// Opens a database file, which must exist.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let flags = OpenFlags::default().difference(OpenFlags::SQLITE_OPEN_CREATE);
        Ok(Self::new(rusqlite::Connection::open_with_flags(
            path, flags,
        )?))
    }

    /// The wrapped connection. Whatever is written through it, later queries see.
    pub fn sqlite(&self) -> &rusqlite::Connection {
        &self.sqlite
    }

    /// Lends the wrapped connection mutably. Columns that were on the device are dropped.
    pub fn with_sqlite_mut<T>(&mut self, work: impl FnOnce(&mut rusqlite::Connection) -> T) -> T {
        /// Points the engine at whatever connection is there afterwards, even after a panic.
        struct Lent<'c>(&'c mut Connection);
        impl Drop for Lent<'_> {
            fn drop(&mut self) {
                let handle = self.0.handle();
                self.0.engine.get_mut().reset(handle);
            }
        }
        drop(Lent(self));
        work(&mut Lent(self).0.sqlite)
    }

    /// Finalises the statements that it keeps for itself, so that whoever owns a borrowed handle can
    /// close it. Columns of the main database stay on the device.
    pub fn finalize_statements(&self) {
        if let Ok(mut engine) = self.engine.try_borrow_mut() {
            engine.catalog.finalize_statements();
        }
    }

    /// Gives the wrapped connection back.
    pub fn into_sqlite(self) -> rusqlite::Connection {
        drop(self.engine);
        self.sqlite
    }

    pub(crate) fn handle(&self) -> Handle {
        // SAFETY: the engine is dropped first, and a statement borrows this.
        unsafe { Handle::new(&self.sqlite) }
    }

    /// Sets which queries run on the device.
    pub fn set_offload(&mut self, offload: Offload) {
        self.engine.get_mut().offload = offload;
    }

    /// Sets the device. The default is [`Device::best`], with `cpu` for a query's first run under
    /// [`Offload::Auto`].
    pub fn set_device(&mut self, device: Device) {
        self.engine.get_mut().set_device(device);
    }

    /// Sets the most bytes that stay on the device between queries. A table whose columns need
    /// more is read in parts for each query. The default is half of the device's free memory.
    pub fn set_memory_budget(&mut self, bytes: usize) {
        self.engine.get_mut().places.set_budget(bytes);
    }

    /// The bytes that count against the budget now.
    pub fn resident_bytes(&self) -> usize {
        self.engine
            .try_borrow()
            .map_or(0, |engine| engine.resident_bytes())
    }

    /// Sets how columns lie on the device, and drops those that are there.
    pub fn set_layout(&mut self, layout: Layout) {
        self.with_sqlite_mut(|_| ());
        self.engine.get_mut().layout = layout;
    }

    /// Sets a function that is called every few milliseconds while a table is being loaded.
    pub fn on_progress(&mut self, report: impl FnMut(Progress) + Send + 'static) {
        self.engine.get_mut().progress = Box::new(report);
    }

    /// Prepares one statement.
    pub fn prepare(&self, sql: &str) -> Result<Statement<'_>> {
        let (statement, rest) = self.prepare_first(sql)?;
        match crate::plan::is_blank(rest) {
            true => Ok(statement),
            false => Err(rusqlite::Error::MultipleStatement.into()),
        }
    }

    /// Prepares the first statement of a script, and gives the text after it. Where there are only
    /// comments, the statement does nothing.
    pub fn prepare_first<'s>(&self, script: &'s str) -> Result<(Statement<'_>, &'s str)> {
        if script.bytes().take(1).eq([0]) {
            return Err(Error::sqlite(
                rusqlite::ffi::SQLITE_MISUSE,
                "the SQL holds a NUL",
            ));
        }
        Statement::first(self, script)
    }
}

impl From<rusqlite::Connection> for Connection {
    fn from(sqlite: rusqlite::Connection) -> Self {
        Self::new(sqlite)
    }
}

impl std::fmt::Debug for Connection {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.sqlite.fmt(f)
    }
}

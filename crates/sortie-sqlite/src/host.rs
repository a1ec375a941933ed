//! What all the tables and functions of one connection share.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};

use rusqlite::types::Null;
use rusqlite::{Error, Result, ffi};
use sortie_sql::{Offload, Placement, Rows, Statement};

/// How many queries may be starting inside each other, before one is taken to read itself.
const MOST_NESTED: u32 = 16;
/// The most statements that stay prepared while they are not in use.
const MOST_IDLE: usize = 16;

pub struct Host {
    /// They borrow the connection, and so are dropped before it.
    idle: RefCell<Vec<(String, Statement<'static>)>>,
    /// Where the latest query ran.
    pub placement: RefCell<Option<Placement>>,
    pub anchors: Cell<u32>,
    nested: Cell<u32>,
    pub db: sortie_sql::Connection,
}

// SAFETY: SQLite lets one thread at a time use a connection, and only its callbacks use this.
unsafe impl Sync for Host {}
// SAFETY: as above.
unsafe impl Send for Host {}

pub fn failure(message: impl ToString) -> Error {
    Error::SqliteFailure(
        ffi::Error::new(ffi::SQLITE_ERROR),
        Some(message.to_string()),
    )
}

/// Runs a callback, whose panic must not reach the host.
pub fn guarded<T>(work: impl FnOnce() -> sortie_sql::Result<T>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(sortie_sql::Error::Sqlite(error))) => Err(error),
        Ok(Err(error)) => Err(failure(error)),
        Err(_) => Err(failure("sortie has met an internal error")),
    }
}

impl Host {
    pub fn new(db: rusqlite::Connection) -> Self {
        Self {
            idle: RefCell::default(),
            placement: RefCell::default(),
            anchors: Cell::default(),
            nested: Cell::default(),
            db: db.into(),
        }
    }

    /// A `SELECT` with no parameter set, for a setting such as `prefer`.
    pub fn prepare(&self, sql: &str, offload: &str) -> sortie_sql::Result<Statement<'_>> {
        let known = self
            .idle
            .borrow_mut()
            .extract_if(.., |idle| idle.0 == sql)
            .next();
        let mut statement = known.map_or_else(|| self.db.prepare(sql), |idle| Ok(idle.1))?;
        if !statement.is_query() {
            return Err(failure("sortie takes a SELECT").into());
        }
        statement.set_offload(match offload {
            "auto" => Offload::Auto,
            "prefer" => Offload::Prefer,
            "require" => Offload::Require,
            "never" => Offload::Never,
            _ => return Err(failure("offload must be auto, prefer, require or never").into()),
        });
        Ok(statement)
    }

    /// Keeps a statement for the next query with its text, if a device has run it. Any other may read
    /// one of the extension's tables, and would keep that from being disconnected.
    ///
    /// # Safety
    ///
    /// It must be from this host's [`prepare`](Self::prepare), and the host must not move.
    pub unsafe fn keep(&self, sql: &str, mut statement: Statement, was_on_device: bool) {
        if was_on_device
            && (1..=statement.parameter_count()).all(|index| statement.bind(index, Null).is_ok())
        {
            // SAFETY: it borrows the connection, which outlasts it here, and does not move.
            let statement =
                unsafe { std::mem::transmute::<Statement, Statement<'static>>(statement) };
            let mut idle = self.idle.borrow_mut();
            idle.truncate(MOST_IDLE - 1);
            idle.insert(0, (sql.into(), statement));
        }
    }

    pub fn finalize_statements(&self) {
        drop(self.idle.take());
        self.db.finalize_statements();
    }

    /// Runs work that may read another of the extension's tables.
    pub fn nest<T>(&self, work: impl FnOnce() -> sortie_sql::Result<T>) -> Result<T> {
        if self.nested.get() == MOST_NESTED {
            return Err(failure("a sortie table reads itself"));
        }
        self.nested.update(|nested| nested + 1);
        let done = guarded(work);
        self.nested.update(|nested| nested - 1);
        done
    }

    pub fn run<'s>(&self, statement: &'s mut Statement) -> sortie_sql::Result<Rows<'s>> {
        let rows = statement.run()?;
        self.placement.replace(Some(rows.placement().clone()));
        Ok(rows)
    }
}

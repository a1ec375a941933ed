//! `sortie-sql` as a loadable extension, on the host's own SQLite. See `docs/extension.md`.

mod anchor;
mod stream;
mod table;

use std::cell::{Cell, RefCell};
use std::ffi::{c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use rusqlite::functions::FunctionFlags;
use rusqlite::vtab::Module;
use rusqlite::{Error, Result, ffi};
use sortie_sql::{Offload, Rows, Statement};

/// SQLite 3.37 brought `PRAGMA table_list`.
const OLDEST_SQLITE: c_int = 3_037_000;
/// How many queries may be starting inside each other, before one is taken to read itself.
const MOST_NESTED: u32 = 16;

/// What all the tables and functions of one connection share.
struct Host {
    db: sortie_sql::Connection,
    placement: RefCell<Option<String>>,
    nested: Cell<u32>,
    /// How many anchors it has.
    anchors: Cell<u32>,
}

// SAFETY: SQLite lets one thread at a time use a connection, and only its callbacks use this.
unsafe impl Sync for Host {}

fn failure(message: impl ToString) -> Error {
    Error::SqliteFailure(
        ffi::Error::new(ffi::SQLITE_ERROR),
        Some(message.to_string()),
    )
}

/// Runs a callback, whose panic must not reach the host.
fn guarded<T>(work: impl FnOnce() -> sortie_sql::Result<T>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(sortie_sql::Error::Sqlite(error))) => Err(error),
        Ok(Err(error)) => Err(failure(error)),
        Err(_) => Err(failure("sortie has met an internal error")),
    }
}

impl Host {
    /// Prepares a `SELECT`, for a setting such as `prefer`.
    fn prepare(&self, sql: &str, offload: &str) -> sortie_sql::Result<Statement<'_>> {
        let mut statement = self.db.prepare(sql)?;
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

    /// Runs work that may read another of the extension's tables.
    fn nest<T>(&self, work: impl FnOnce() -> sortie_sql::Result<T>) -> Result<T> {
        if self.nested.get() == MOST_NESTED {
            return Err(failure("a sortie table reads itself"));
        }
        self.nested.update(|nested| nested + 1);
        let done = guarded(work);
        self.nested.update(|nested| nested - 1);
        done
    }

    fn run<'s>(&self, statement: &'s mut Statement) -> sortie_sql::Result<Rows<'s>> {
        let rows = statement.run()?;
        self.placement.replace(Some(rows.placement().to_string()));
        Ok(rows)
    }
}

fn register(db: rusqlite::Connection) -> Result<bool> {
    if rusqlite::version_number() < OLDEST_SQLITE {
        return Err(failure("sortie needs SQLite 3.37 or later"));
    }
    let host = Arc::new(Host {
        // SAFETY: SQLite drops the module and the functions, and so this, as the connection closes.
        db: unsafe { rusqlite::Connection::from_handle(db.handle())? }.into(),
        placement: RefCell::default(),
        nested: Cell::default(),
        anchors: Cell::default(),
    });
    const MODULE: Module<table::Table> = Module::read_only_module();
    db.create_module(c"sortie", &MODULE, Some(host.clone()))?;
    anchor::register(&db, &host)?;
    let (flags, shared) = (
        FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DIRECTONLY,
        host.clone(),
    );
    db.create_scalar_function(c"sortie_placement", 0, flags, move |_| {
        Ok(shared.placement.borrow().clone())
    })?;
    db.create_scalar_function(c"sortie_arrow", -1, flags, move |call| {
        stream::run(&host, call)
    })?;
    // Its threads outlive any connection, so the library must never be unloaded.
    Ok(true)
}

/// Hands the host's `sqlite3_serialize` to the library, if it has one.
///
/// # Safety
///
/// `api` must be the host's table of routines.
unsafe fn take_serialize(api: *const ffi::sqlite3_api_routines) {
    /// The table only ever grows. In `sqlite3ext.h`, this many entries lead from `txn_state` to it.
    const FURTHER: usize = 11;
    if rusqlite::version_number() < 3_039_000 {
        return;
    }
    // SAFETY: from this version on, the table has that entry. It is null if the function is left out.
    unsafe {
        let known = (&raw const (*api).txn_state).cast::<Option<sortie_sql::Serialize>>();
        if let Some(serialize) = known.add(FURTHER).read() {
            sortie_sql::set_serialize(serialize);
        }
    }
}

/// What SQLite calls when it loads the library.
///
/// # Safety
///
/// The arguments must be those of `sqlite3_load_extension`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sqlite3_extension_init(
    db: *mut std::ffi::c_void,
    message: *mut *mut c_char,
    api: *mut std::ffi::c_void,
) -> c_int {
    // SAFETY: the caller's promise is the same.
    let start = || unsafe {
        let code = rusqlite::Connection::extension_init2(db.cast(), message, api.cast(), register);
        if code == ffi::SQLITE_OK_LOAD_PERMANENTLY {
            take_serialize(api.cast());
        }
        code
    };
    catch_unwind(start).unwrap_or(ffi::SQLITE_ERROR)
}

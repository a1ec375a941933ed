//! `sortie-sql` as a loadable extension, on the host's own SQLite. See `docs/extension.md`.

mod anchor;
mod host;
mod stream;
mod table;

use std::ffi::{c_char, c_int};
use std::panic::catch_unwind;
use std::sync::Arc;

use rusqlite::functions::FunctionFlags;
use rusqlite::vtab::Module;
use rusqlite::{Result, ffi};

use host::{Host, failure};

/// SQLite 3.37 brought `PRAGMA table_list`.
const OLDEST_SQLITE: c_int = 3_037_000;

fn register(db: rusqlite::Connection) -> Result<bool> {
    if rusqlite::version_number() < OLDEST_SQLITE {
        return Err(failure("sortie needs SQLite 3.37 or later"));
    }
    // SAFETY: SQLite drops the module and the functions, and so this, as the connection closes.
    let borrowed = unsafe { rusqlite::Connection::from_handle(db.handle())? };
    let host = Arc::new(Host::new(borrowed));
    const MODULE: Module<table::Table> = Module::read_only_module();
    db.create_module(c"sortie", &MODULE, Some(host.clone()))?;
    const ANCHOR: Module<table::Table> = Module::eponymous_only_module();
    db.create_module(anchor::TABLE, &ANCHOR, Some(host.clone()))?;
    let (flags, shared) = (
        FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DIRECTONLY,
        host.clone(),
    );
    db.create_scalar_function(c"sortie_placement", 0, flags, move |_| {
        Ok(shared.placement.borrow().as_ref().map(ToString::to_string))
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

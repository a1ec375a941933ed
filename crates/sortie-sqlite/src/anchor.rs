//! Finalises the library's statements before the host closes its connection.
//!
//! SQLite refuses to close while statements last, but it first disconnects every virtual table. So
//! each table is an anchor, and the last to go finalises them.

use std::borrow::Cow;
use std::ffi::CStr;
use std::sync::Arc;

use rusqlite::vtab::{IndexInfo, Module, VTab, VTabConfig, VTabConnection};
use rusqlite::{Result, ffi};

use crate::host::{Host, failure};
use crate::table::Cursor;

pub struct Anchor(Arc<Host>);

impl Anchor {
    pub fn new(host: &Arc<Host>) -> Self {
        host.anchors.update(|anchors| anchors + 1);
        Self(host.clone())
    }

    pub fn host(&self) -> &Arc<Host> {
        &self.0
    }
}

impl Drop for Anchor {
    fn drop(&mut self) {
        self.0.anchors.update(|anchors| anchors - 1);
        release(&self.0);
    }
}

fn release(host: &Host) {
    if host.anchors.get() == 0 {
        host.finalize_statements();
    }
}

/// A table that is only an anchor, for a connection that has no other.
#[repr(C)]
struct Table {
    base: ffi::sqlite3_vtab,
    _anchor: Anchor,
}

// SAFETY: it is `repr(C)`, and starts with SQLite's part.
unsafe impl<'vtab> VTab<'vtab> for Table {
    type Aux = Arc<Host>;
    type Cursor = Cursor;

    fn connect(
        db: &mut VTabConnection,
        host: Option<&Arc<Host>>,
        _: &[u8],
        _: &[u8],
        _: &[u8],
        _: &[&[u8]],
    ) -> Result<(Cow<'static, CStr>, Self)> {
        db.config(VTabConfig::DirectOnly)?;
        let table = Self {
            base: ffi::sqlite3_vtab::default(),
            _anchor: Anchor::new(host.ok_or_else(|| failure("sortie is not loaded"))?),
        };
        Ok((c"CREATE TABLE x(x)".into(), table))
    }

    fn best_index(&self, _: &mut IndexInfo) -> Result<bool> {
        Ok(true)
    }

    fn open(&mut self) -> Result<Cursor> {
        Err(failure("sortie_anchor cannot be read"))
    }
}

pub fn register(db: &rusqlite::Connection, host: &Arc<Host>) -> Result<()> {
    const MODULE: Module<Table> = Module::eponymous_only_module();
    db.create_module(c"sortie_anchor", &MODULE, Some(host.clone()))
}

/// Makes sure that there is an anchor, or else finalises the statements now.
pub fn hold(host: &Host) {
    if host.anchors.get() == 0 {
        // Naming the table connects it, unless the database has one of that name.
        drop(host.db.sqlite().prepare("SELECT 1 FROM sortie_anchor"));
        release(host);
    }
}

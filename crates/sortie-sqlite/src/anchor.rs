//! Finalises the library's statements before the host closes its connection.
//!
//! SQLite refuses to close while statements last, but it first disconnects every virtual table. So
//! each table is an anchor, and the last to go finalises them.

use std::sync::Arc;

use crate::host::Host;

/// A table that exists only to be an anchor, for a connection that has no other.
pub const TABLE: &str = "sortie_anchor";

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

/// Makes sure that there is an anchor, or else finalises the statements now.
pub fn hold(host: &Host) {
    if host.anchors.get() == 0 {
        // Naming the table connects it, unless the database has one of that name.
        drop(host.db.prepare(&format!("SELECT 1 FROM {TABLE}")));
        release(host);
    }
}

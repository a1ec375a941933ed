//! Copies of a whole database, made by `sqlite3_serialize`.

use std::ffi::{CString, c_char, c_uint};
use std::sync::OnceLock;

use rusqlite::ffi;

use super::Handle;

/// The type of `sqlite3_serialize`.
pub type Serialize =
    unsafe extern "C" fn(*mut ffi::sqlite3, *const c_char, *mut i64, c_uint) -> *mut u8;

static GIVEN: OnceLock<Serialize> = OnceLock::new();

/// Supplies `sqlite3_serialize` where SQLite is not bundled, since the bindings of an extension are
/// older than it. Without it, a database in memory is loaded through statements.
///
/// # Safety
///
/// It must be that function, of the SQLite that `rusqlite` calls.
pub unsafe fn set_serialize(function: Serialize) {
    GIVEN.get_or_init(|| function);
}

fn serialize() -> Option<Serialize> {
    let given = GIVEN.get().copied();
    #[cfg(feature = "bundled")]
    let given = given.or(Some(ffi::sqlite3_serialize as Serialize));
    given
}

/// Bytes that SQLite has allocated.
pub(crate) struct Image(*mut u8, usize);

// SAFETY: the bytes are owned, and never written.
unsafe impl Sync for Image {}
// SAFETY: it moves only together with its connection.
unsafe impl Send for Image {}

impl Handle {
    /// A copy of a schema's pages, as this connection sees them.
    pub fn image(self, schema: &str) -> Option<Image> {
        let (schema, mut len) = (CString::new(schema).ok()?, 0);
        // SAFETY: the connection is open.
        let start = unsafe { serialize()?(self.0, schema.as_ptr(), &mut len, 0) };
        (!start.is_null()).then(|| Image(start, len as usize))
    }
}

impl Image {
    pub fn is_possible() -> bool {
        serialize().is_some()
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: SQLite filled this many bytes.
        unsafe { std::slice::from_raw_parts(self.0, self.1) }
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: SQLite allocated it.
        unsafe { ffi::sqlite3_free(self.0.cast()) }
    }
}

//! What can go wrong with a statement.

use rusqlite::ffi;

/// The result of anything that this crate does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a statement failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// SQLite's own error.
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    /// The device could not be opened, or it failed under [`Offload::Require`](crate::Offload).
    #[error(transparent)]
    Device(#[from] sortie::Error),
    /// A query cannot run on the device, and [`Offload::Require`](crate::Offload) is set.
    #[error("the query cannot run on the device: {0}")]
    Declined(String),
    /// A result cannot be written as Arrow.
    #[error("the result cannot be written as Arrow: {0}")]
    Arrow(String),
}

impl Error {
    pub(crate) fn sqlite(code: i32, message: impl Into<String>) -> Self {
        rusqlite::Error::SqliteFailure(ffi::Error::new(code), Some(message.into())).into()
    }

    pub(crate) fn damaged() -> Self {
        Self::sqlite(ffi::SQLITE_CORRUPT, "database disk image is malformed")
    }

    /// SQLite's code for it, if it is SQLite's.
    pub fn sqlite_error_code(&self) -> Option<rusqlite::ErrorCode> {
        match self {
            Self::Sqlite(error) => error.sqlite_error_code(),
            _ => None,
        }
    }

    /// Why a query is left to SQLite.
    pub(crate) fn reason(&self) -> String {
        match self {
            Self::Declined(why) => why.clone(),
            error => error.to_string(),
        }
    }

    pub(crate) fn is_interrupt(&self) -> bool {
        self.sqlite_error_code() == Some(rusqlite::ErrorCode::OperationInterrupted)
    }

    pub(crate) fn is_out_of_memory(&self) -> bool {
        matches!(self, Self::Device(sortie::Error::OutOfMemory { .. }))
    }
}

/// Leaves a query to SQLite.
pub(crate) fn decline<T>(why: impl Into<String>) -> Result<T> {
    Err(Error::Declined(why.into()))
}

//! The settings of a connection, and what it reports.

use std::fmt;

/// Which queries run on the device. Other statements always run in SQLite.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Offload {
    /// Those that should be quicker there.
    #[default]
    Auto,
    /// All that can.
    Prefer,
    /// All; one that cannot is an error.
    Require,
    /// None.
    Never,
}

/// How the columns that a query loads lie on the device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// Row after row, in one buffer.
    Rows,
    /// Column after column, in one buffer.
    Block,
    /// A buffer for each column, which a GPU reads several values at a time.
    #[default]
    Shards,
}

/// Where a statement runs. It is shown as `device: cuda:0` or as `sqlite: ` and the reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Placement {
    /// On a device.
    Device {
        /// The device's name, such as `cuda:0`.
        name: &'static str,
        /// Whether a table exceeded the memory budget, and was streamed.
        in_parts: bool,
    },
    /// In SQLite, for this reason.
    Sqlite(String),
}

impl Placement {
    /// Whether it is a device.
    pub fn is_device(&self) -> bool {
        matches!(self, Self::Device { .. })
    }
}

impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Device {
                name,
                in_parts: false,
            } => write!(f, "device: {name}"),
            Self::Device {
                name,
                in_parts: true,
            } => write!(f, "device: {name}, in parts"),
            Self::Sqlite(why) => write!(f, "sqlite: {}", why.replace(['\n', '\r'], " ")),
        }
    }
}

/// How far the loading of a table has come.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The table's name.
    pub table: &'a str,
    /// The rows that have been read, of the table or of its current part.
    pub rows: usize,
    /// The share of the table that has been read, if that is known. It is 1 at the end.
    pub share: Option<f64>,
}

//! Runs SQLite's `SELECT` on a GPU or on every core, on your own file and with SQLite's answers.
//!
//! ```
//! use sortie_sql::rusqlite::{self, params};
//! use sortie_sql::{Connection, Offload};
//!
//! let mut db = Connection::new(rusqlite::Connection::open_in_memory()?);
//! db.sqlite().execute_batch(
//!     "CREATE TABLE sales(region TEXT, total REAL);
//!      INSERT INTO sales VALUES ('north', 5), ('south', 20), ('north', 12.5);",
//! )?;
//! // By default, a table this small would stay with SQLite.
//! db.set_offload(Offload::Prefer);
//!
//! let mut statement = db.prepare("SELECT region, sum(total) FROM sales WHERE total > ? GROUP BY 1")?;
//! let mut rows = statement.query(params![1])?;
//! assert!(rows.placement().is_device());
//! let mut totals = Vec::new();
//! while let Some(row) = rows.next()? {
//!     totals.push((row.get::<String>(0)?, row.get::<f64>(1)?));
//! }
//! assert_eq!(totals, [("north".into(), 17.5), ("south".into(), 20.0)]);
//! # Ok::<(), sortie_sql::Error>(())
//! ```
//!
//! With the feature `arrow`, `Rows::into_arrow` gives a result as Arrow batches.

#[cfg(feature = "arrow")]
mod arrow;
mod auto;
mod connection;
mod engine;
mod error;
mod kernel;
mod load;
mod options;
mod places;
mod plan;
mod query;
mod results;
mod rows;
mod run;
mod sqlite;
mod statement;
mod store;
mod value;

pub use connection::Connection;
pub use error::{Error, Result};
pub use options::{Layout, Offload, Placement, Progress};
pub use rows::{Row, Rows};
pub use rusqlite;
pub use sqlite::{Serialize, set_serialize};
pub use statement::Statement;
#[cfg(feature = "arrow")]
pub use {arrow_array, arrow_schema};

//! Every answer here is checked against SQLite's own, on the same connection.
//!
//! | Variable | Effect |
//! | --- | --- |
//! | `SORTIE_SHARED` | The folder whose `data` holds the public test files. Without it they are skipped. |
//! | `SORTIE_SQL_DEVICE` | The device, in place of `cpu`. |
//! | `SORTIE_SQL_EFFORT` | Multiplies the number of sampled and random cases. From 1000, no case is left out. |

mod api;
mod auto;
mod corpus;
mod drivers;
mod files;
mod judge;
mod queries;
mod random;
mod tpch;

use std::path::PathBuf;

use sortie::Device;
use sortie_sql::{Connection, Offload, rusqlite};

fn device() -> Device {
    Device::open(&std::env::var("SORTIE_SQL_DEVICE").unwrap_or("cpu".into())).unwrap()
}

fn effort() -> usize {
    std::env::var("SORTIE_SQL_EFFORT").map_or(1, |effort| effort.parse().unwrap())
}

/// The folder of public test files, if there is one.
fn data() -> Option<PathBuf> {
    let shared = PathBuf::from(std::env::var_os("SORTIE_SHARED")?);
    // Tests run in their crate, and a relative path is from the root.
    let root = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..");
    Some(root.join(shared).join("data"))
}

fn wrap(sqlite: rusqlite::Connection, offload: Offload) -> Connection {
    let mut db = Connection::new(sqlite);
    db.set_device(device());
    db.set_offload(offload);
    db
}

/// A database in memory, after a script. Its queries must run on the device.
fn database(script: &str) -> Connection {
    let sqlite = rusqlite::Connection::open_in_memory().unwrap();
    sqlite.execute_batch(script).unwrap();
    wrap(sqlite, Offload::Require)
}

/// A start for a query whose `i` counts from 1 to `len`.
fn series(len: usize) -> String {
    format!("WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {len})")
}

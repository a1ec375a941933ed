//! Times `sortie-sql` beside SQLite and DuckDB. See `bench/README.md` for what it needs.

mod auto;
mod file;
mod print;
mod queries;
mod repeated;
mod sides;
mod tables;
mod turns;
#[path = "../../../../crates/sortie-sql/tests/suite/tpch/workload.rs"]
mod workload;

use anyhow::{Result, ensure};
use clap::{Parser, Subcommand};
use sortie_sql::rusqlite::ffi;
use std::path::PathBuf;

#[derive(Parser)]
struct Options {
    /// Where the tables are kept. They are made if they are not there
    #[arg(long, default_value = "target/sql")]
    data: PathBuf,
    /// The devices to time
    #[arg(long, value_delimiter = ',', default_value = "cuda,cpu")]
    devices: Vec<String>,
    /// The peers. The extension and the wheel run on the first device
    #[arg(long, value_delimiter = ',', default_value = "sqlite,duckdb")]
    #[arg(value_parser = ["sqlite", "duckdb", "python", "extension", "wheel", "none"])]
    peers: Vec<String>,
    /// The names of the queries to time [default: all]
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// Only make the tables
    #[arg(long)]
    prepare: bool,
    #[command(subcommand)]
    work: Work,
}

#[derive(Subcommand)]
enum Work {
    /// Repeated queries on one table
    Scan {
        rows: usize,
        /// Whole numbers in the real columns
        #[arg(long)]
        whole: bool,
    },
    /// The same table in each layout
    Layouts { rows: usize },
    /// A process that runs one query, under `auto` and in SQLite
    First { rows: usize },
    /// Every run of a repeated statement, under `auto` and in SQLite, with and without writes
    Auto {
        rows: usize,
        #[command(flatten)]
        effort: auto::Effort,
    },
    /// Repeated TPC-H queries. For SQLite, the foreign keys are indexed
    Tpch { scale: f64 },
    #[command(hide = true)]
    Sequence(turns::Sequence),
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let Work::Sequence(sequence) = &options.work {
        return sequence.run();
    }
    // SQLite is quicker without its count of memory, above all on several threads.
    // SAFETY: SQLite has not been used yet, and this option takes an `int`.
    unsafe { ffi::sqlite3_config(ffi::SQLITE_CONFIG_MEMSTATUS, 0) };
    let scan = |rows, whole| tables::scan(&options.data, rows, whole);
    let (data, mut queries) = match options.work {
        Work::Sequence(_) => unreachable!("it has run"),
        Work::Scan { rows, whole } => (scan(rows, whole)?, queries::scans()),
        Work::Layouts { rows } => (scan(rows, false)?, queries::for_layouts()),
        Work::First { rows } => (
            scan(rows, false)?,
            queries::named(&["11", "12", "13", "top 10", "text filter"]),
        ),
        Work::Auto { rows, .. } => (scan(rows, false)?, queries::for_auto()),
        Work::Tpch { scale } => {
            let indexed = options.peers.contains(&"sqlite".into());
            (
                tables::tpch(&options.data, scale, indexed)?,
                queries::tpch(scale),
            )
        }
    };
    queries.retain(|query| options.only.is_empty() || options.only.contains(&query.name));
    ensure!(!queries.is_empty(), "no query has such a name");
    match options.work {
        _ if options.prepare => Ok(()),
        Work::Layouts { .. } => repeated::layouts(&options, &data.file, &queries),
        Work::First { .. } => auto::first(&data.file, &queries),
        Work::Auto { ref effort, .. } => auto::sequences(&data.file, &queries, effort),
        _ => repeated::compare(&options, &data, &queries),
    }
}

//! Times `sortie-sql` beside SQLite and DuckDB. It needs Python with `duckdb`, `pyarrow` and `numpy`.

mod file;
mod sides;
mod tables;
#[path = "../../../../crates/sortie-sql/tests/suite/tpch/workload.rs"]
mod workload;

use anyhow::{Result, ensure};
use clap::{Parser, Subcommand};
use rayon::prelude::*;
use sides::{DuckDb, Outcome};
use sortie_bench::timing::seconds;
use sortie_sql::{Connection, Layout, Offload, rusqlite::ffi};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The queries of Bakkum and Skadron (2010), and four more. The first ten return rows.
const QUERIES: [(&str, &str, &str); 17] = [
    (
        "1",
        "id, uniformi, normali5",
        "WHERE uniformi > 60 AND normali5 < 0",
    ),
    (
        "2",
        "id, uniformf, normalf5",
        "WHERE uniformf > 60 AND normalf5 < 0",
    ),
    (
        "3",
        "id, uniformi, normali5",
        "WHERE uniformi > -60 AND normali5 < 5",
    ),
    (
        "4",
        "id, uniformf, normalf5",
        "WHERE uniformf > -60 AND normalf5 < 5",
    ),
    (
        "5",
        "id, normali5, normali20",
        "WHERE (normali20 + 40) > (uniformi - 10)",
    ),
    (
        "6",
        "id, normalf5, normalf20",
        "WHERE (normalf20 + 40) > (uniformf - 10)",
    ),
    (
        "7",
        "id, normali5, normali20",
        "WHERE normali5 * normali20 BETWEEN -5 AND 5",
    ),
    (
        "8",
        "id, normalf5, normalf20",
        "WHERE normalf5 * normalf20 BETWEEN -5 AND 5",
    ),
    (
        "9",
        "id, uniformi, normali5, normali20",
        "WHERE NOT uniformi OR NOT normali5 OR NOT normali20",
    ),
    (
        "10",
        "id, uniformf, normalf5, normalf20",
        "WHERE NOT uniformf OR NOT normalf5 OR NOT normalf20",
    ),
    ("11", "sum(normalf20)", ""),
    ("12", "avg(uniformi)", "WHERE uniformi > 0"),
    ("13", "max(normali5), min(normali5)", ""),
    (
        "199 groups",
        "uniformi, count(*), sum(normalf20)",
        "GROUP BY uniformi",
    ),
    (
        "10^6 groups",
        "account, count(*), sum(normali20)",
        "GROUP BY account",
    ),
    (
        "top 10",
        "id, normalf20",
        "ORDER BY normalf20 DESC, id LIMIT 10",
    ),
    (
        "text filter",
        "count(*), sum(normali5)",
        "WHERE name LIKE '%77%'",
    ),
];

fn scan_queries() -> Vec<(String, String)> {
    QUERIES
        .map(|(name, outputs, rest)| (name.into(), format!("SELECT {outputs} FROM test {rest}")))
        .into()
}

#[derive(Parser)]
struct Options {
    /// Where the tables are kept. They are made if they are not there
    #[arg(long, default_value = "target/sql")]
    data: PathBuf,
    /// The devices to time
    #[arg(long, value_delimiter = ',', default_value = "cuda,cpu")]
    devices: Vec<String>,
    /// The peers: sqlite, duckdb, both or none
    #[arg(long, value_delimiter = ',', default_value = "sqlite,duckdb")]
    peers: Vec<String>,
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
    /// Statements of every size, under `auto` and in SQLite, each on a new connection
    Auto { rows: usize },
    /// Repeated TPC-H queries. For SQLite, the foreign keys are indexed
    Tpch { scale: f64 },
    /// Runs one query, and prints its result
    #[command(hide = true)]
    Once {
        file: PathBuf,
        sql: String,
        how: String,
    },
}

fn line(cells: impl IntoIterator<Item = String>) {
    println!("| {} |", Vec::from_iter(cells).join(" | "));
}

fn heading(names: impl IntoIterator<Item = String>) {
    let names = Vec::from_iter(names);
    println!();
    line(names.clone());
    line(names.iter().map(|_| "---".into()));
}

fn milliseconds(time: f64) -> String {
    format!("{:.1$}", time * 1e3, if time < 0.01 { 3 } else { 1 })
}

/// Prints each query's times, and the geometric means over some ranges of them.
fn compare(
    options: &Options,
    data: &tables::Data,
    queries: &[(String, String)],
    standard: &[String],
    means: &[(&str, std::ops::Range<usize>)],
) -> Result<()> {
    // Both sides load their tables, and Sortie compiles, before anything is timed.
    let wants_duckdb = options.peers.contains(&"duckdb".into());
    let (connections, duckdb) = std::thread::scope(|scope| {
        let duckdb = scope.spawn(|| {
            wants_duckdb
                .then(|| DuckDb::start(&data.duckdb))
                .transpose()
        });
        let connections = options.devices.iter().map(|device| {
            let db = sides::open(&data.file, device)?;
            queries
                .iter()
                .try_for_each(|query| db.prepare(&query.1)?.run().map(drop))?;
            Ok(db)
        });
        (connections.collect::<Result<Vec<_>>>(), duckdb.join())
    });
    let mut sides = Vec::<(String, Vec<Outcome>)>::new();
    let shown = |side: &str, name: &str, outcome: Result<Outcome>| {
        outcome.inspect(|outcome| eprintln!("{side} {name}: {} ms", milliseconds(outcome.time)))
    };
    for (device, db) in options.devices.iter().zip(connections?) {
        let timed = queries
            .iter()
            .map(|(name, sql)| shown(device, name, sides::sortie(&db, sql)));
        sides.push((device.clone(), timed.collect::<Result<_>>()?));
    }
    if let Some(mut duckdb) = duckdb.map_err(|_| anyhow::anyhow!("DuckDB's thread panicked"))?? {
        let timed = standard
            .iter()
            .zip(queries)
            .map(|(sql, query)| shown("DuckDB", &query.0, duckdb.run(sql)));
        sides.push(("DuckDB".into(), timed.collect::<Result<_>>()?));
    }
    if options.peers.contains(&"sqlite".into()) {
        // SQLite uses one core, so a few queries run side by side.
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(rayon::current_num_threads().div_ceil(3))
            .build()?;
        let timed = pool.install(|| {
            queries
                .par_iter()
                .with_max_len(1)
                .map(|(name, sql)| shown("SQLite", name, sides::sqlite(&data.file, sql)))
                .collect::<Result<_>>()
        });
        sides.push(("SQLite".into(), timed?));
    }
    heading(
        ["Query".into()]
            .into_iter()
            .chain(sides.iter().map(|side| format!("{}, ms", side.0))),
    );
    for (index, (name, _)) in queries.iter().enumerate() {
        line(
            [name.clone()]
                .into_iter()
                .chain(sides.iter().map(|side| milliseconds(side.1[index].time))),
        );
    }
    for (name, range) in means {
        let mean = |side: &[Outcome]| {
            (side[range.clone()]
                .iter()
                .map(|one| one.time.ln())
                .sum::<f64>()
                / range.len() as f64)
                .exp()
        };
        line(
            [format!("mean of {name}")]
                .into_iter()
                .chain(sides.iter().map(|side| milliseconds(mean(&side.1)))),
        );
    }
    for (side, outcomes) in &sides[1..] {
        for ((ours, theirs), (name, _)) in sides[0].1.iter().zip(outcomes).zip(queries) {
            ours.check(theirs)
                .map_err(|error| error.context(format!("query {name} on {side}")))?;
        }
    }
    Ok(())
}

fn layouts(options: &Options, file: &Path) -> Result<()> {
    // Queries with small results, so that reading the table is all that is timed.
    let all = "SELECT sum(uniformi + normali5 + normali20), max(uniformf + normalf5 + normalf20) FROM test";
    let queries = scan_queries();
    let queries = [&[("six columns".into(), all.into())], &queries[9..14]].concat();
    heading(
        ["Device".into(), "Layout".into()]
            .into_iter()
            .chain(queries.iter().map(|query| format!("{}, ms", query.0))),
    );
    for device in &options.devices {
        let (mut db, mut first) = (sides::open(file, device)?, None);
        for layout in [Layout::Rows, Layout::Block, Layout::Shards] {
            db.set_layout(layout);
            let outcomes = queries
                .iter()
                .map(|query| sides::sortie(&db, &query.1))
                .collect::<Result<Vec<_>>>()?;
            line(
                [device.clone(), format!("{layout:?}")]
                    .into_iter()
                    .chain(outcomes.iter().map(|one| milliseconds(one.time))),
            );
            first
                .get_or_insert(outcomes.clone())
                .iter()
                .zip(&outcomes)
                .try_for_each(|(a, b)| a.check(b))?;
        }
    }
    Ok(())
}

/// Where a statement ran, and its rows as text.
fn once(file: &Path, sql: &str, offload: Offload) -> Result<(String, String)> {
    let (mut db, mut text) = (Connection::open(file)?, String::new());
    db.set_offload(offload);
    let mut statement = db.prepare(sql)?;
    let mut rows = statement.run()?;
    while let Some(row) = rows.next()? {
        text.extend(row.values().map(|value| {
            value
                .as_f64()
                .map_or(format!("{value:?}"), |real| format!("{real:.9e}"))
        }));
    }
    Ok((rows.placement().to_string(), text))
}

/// Times each statement under `auto`, and then in SQLite.
fn against_sqlite(
    statements: &[&str],
    run: impl Fn(&str, Offload) -> Result<(f64, (String, String))> + Sync,
    together: bool,
) -> Result<()> {
    heading(["Statement", "Runs on", "auto, ms", "SQLite, ms", "Speed"].map(String::from));
    let ours = statements
        .iter()
        .map(|sql| run(sql, Offload::Auto))
        .collect::<Result<Vec<_>>>()?;
    let theirs = statements
        .par_iter()
        .with_min_len(if together { 1 } else { statements.len() });
    let theirs = theirs
        .map(|sql| run(sql, Offload::Never))
        .collect::<Result<Vec<_>>>()?;
    for ((sql, ours), theirs) in statements.iter().zip(ours).zip(theirs) {
        ensure!(
            ours.1.1 == theirs.1.1,
            "{sql} gave {}, and not {}",
            ours.1.1,
            theirs.1.1
        );
        line([
            format!("`{sql}`"),
            ours.1.0,
            milliseconds(ours.0),
            milliseconds(theirs.0),
            format!("{:.2}x", theirs.0 / ours.0),
        ]);
    }
    Ok(())
}

fn main() -> Result<()> {
    let options = Options::parse();
    // SQLite is quicker without its count of memory, above all on several threads.
    // SAFETY: SQLite has not been used yet, and this option takes an `int`.
    unsafe { ffi::sqlite3_config(ffi::SQLITE_CONFIG_MEMSTATUS, 0) };
    let data = match &options.work {
        Work::Once { file, sql, how } => {
            let (place, text) = once(
                file,
                sql,
                if how == "Auto" {
                    Offload::Auto
                } else {
                    Offload::Never
                },
            )?;
            println!("{place}\n{text}");
            return Ok(());
        }
        Work::Scan { rows, whole } => tables::scan(&options.data, *rows, *whole)?,
        Work::Layouts { rows } | Work::First { rows } | Work::Auto { rows } => {
            tables::scan(&options.data, *rows, false)?
        }
        Work::Tpch { scale } => tables::tpch(
            &options.data,
            *scale,
            options.peers.contains(&"sqlite".into()),
        )?,
    };
    let queries = scan_queries();
    match options.work {
        _ if options.prepare => Ok(()),
        Work::Scan { .. } => {
            let standard = Vec::from_iter(queries.iter().map(|query| query.1.clone()));
            compare(
                &options,
                &data,
                &queries,
                &standard,
                &[("1 to 10", 0..10), ("the rest", 10..17), ("all", 0..17)],
            )
        }
        Work::Tpch { scale } => {
            let queries = Vec::from_iter(
                (1..=22).map(|number| (number.to_string(), workload::for_sqlite(number, scale))),
            );
            let standard = Vec::from_iter((1..=22).map(|number| workload::standard(number, scale)));
            compare(&options, &data, &queries, &standard, &[("all", 0..22)])
        }
        Work::Layouts { .. } => layouts(&options, &data.file),
        Work::First { .. } => {
            let process = |sql: &str, offload: Offload| {
                let (mut command, mut output) =
                    (Command::new(std::env::current_exe()?), Vec::new());
                command
                    .arg("once")
                    .arg(&data.file)
                    .args([sql, &format!("{offload:?}")]);
                let time =
                    seconds(|| Ok(std::mem::replace(&mut output, command.output()?.stdout)))?;
                let output = String::from_utf8(output)?;
                let (place, text) = output
                    .split_once('\n')
                    .ok_or(anyhow::anyhow!("{sql} failed"))?;
                Ok((time, (place.into(), text.into())))
            };
            against_sqlite(
                &[10, 11, 12, 15, 16].map(|index| &*queries[index].1),
                process,
                true,
            )
        }
        _ => {
            let statements = [
                "SELECT * FROM test WHERE id = 77",
                "SELECT sum(uniformi) FROM test WHERE id < 1000",
                "SELECT id FROM test WHERE uniformi = 7 LIMIT 5",
                "SELECT count(*) FROM test",
                &queries[10].1,
                &queries[16].1,
            ];
            let sampled = |sql: &str, offload| {
                let time = sides::sample(|| seconds(|| once(&data.file, sql, offload)))?;
                Ok((time, once(&data.file, sql, offload)?))
            };
            against_sqlite(&statements, sampled, false)
        }
    }
}

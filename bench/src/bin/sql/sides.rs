//! Runs a query on Sortie, SQLite or DuckDB, until its result is in the host's memory.

use crate::queries::Query;
use crate::tables::Data;
use anyhow::{Result, ensure};
use rayon::prelude::*;
use sortie::Device;
use sortie_bench::Process;
use sortie_bench::timing::{median, seconds};
use sortie_sql::arrow_array::types::{Float64Type, Int64Type};
use sortie_sql::arrow_array::{ArrayRef, cast::AsArray};
use sortie_sql::rusqlite::{self, types::ValueRef};
use sortie_sql::{Connection, Offload};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

/// A time in seconds, and a digest of the result: its number of rows, and the sum of each column.
/// Text counts by its length.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub time: f64,
    pub digest: Vec<f64>,
}

impl Outcome {
    pub fn check(&self, other: &Self) -> Result<()> {
        let (ours, theirs) = (&self.digest, &other.digest);
        let near = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-3 + 1e-9 * a.abs();
        ensure!(
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(near),
            "{ours:?}, but the peer has {theirs:?}"
        );
        Ok(())
    }
}

/// How many samples to take of something that took so long once.
fn samples(once: f64) -> usize {
    ((0.05 / once) as usize).clamp(3, 201)
}

/// Adds a row to a digest.
#[inline]
pub fn add_row<'v>(digest: &mut Vec<f64>, values: impl ExactSizeIterator<Item = ValueRef<'v>>) {
    digest.resize(values.len() + 1, 0.0);
    digest[0] += 1.0;
    for (sum, value) in digest[1..].iter_mut().zip(values) {
        *sum += match value {
            ValueRef::Integer(integer) => integer as f64,
            ValueRef::Real(real) => real,
            other => other.as_bytes().map_or(0, <[u8]>::len) as f64,
        };
    }
}

pub fn open(file: &Path, device: &str) -> Result<Connection> {
    let mut db = Connection::open(file)?;
    db.set_device(Device::open(device)?);
    db.set_offload(Offload::Require);
    Ok(db)
}

fn total(array: &ArrayRef) -> f64 {
    let integers = array
        .as_primitive_opt::<Int64Type>()
        .map(|array| array.iter().flatten().sum::<i64>() as f64);
    let reals = || {
        array
            .as_primitive_opt::<Float64Type>()
            .map(|array| array.iter().flatten().sum())
    };
    let text = || {
        array
            .as_string_opt::<i64>()
            .map(|array| array.values().len() as f64)
    };
    integers.or_else(reals).or_else(text).unwrap_or(0.0)
}

/// From the text of the query to Arrow batches, with its columns on the device.
pub fn sortie(db: &Connection, sql: &str) -> Result<Outcome> {
    let run = || Ok(db.prepare(sql)?.run()?.into_arrow()?);
    let batches = run()?;
    let sums = (0..batches[0].num_columns()).map(|column| {
        batches
            .par_iter()
            .map(|batch| total(batch.column(column)))
            .sum()
    });
    let digest = [batches.iter().map(|batch| batch.num_rows() as f64).sum()]
        .into_iter()
        .chain(sums)
        .collect();
    drop(batches);
    let times: Result<_> = (0..samples(seconds(run)?)).map(|_| seconds(run)).collect();
    Ok(Outcome {
        time: median(times?),
        digest,
    })
}

/// One run that reads every value and keeps none, with the file mapped and in the system's cache.
pub fn sqlite(file: &Path, sql: &str) -> Result<Outcome> {
    let db = rusqlite::Connection::open(file)?;
    db.execute_batch("PRAGMA mmap_size = 2000000000")?;
    let start = Instant::now();
    let mut statement = db.prepare(sql)?;
    let columns = statement.column_count();
    let mut digest = vec![0.0; 1 + columns];
    let mut rows = statement.raw_query();
    while let Some(row) = rows.next()? {
        add_row(
            &mut digest,
            (0..columns).map(|column| row.get_ref_unwrap(column)),
        );
    }
    Ok(Outcome {
        time: start.elapsed().as_secs_f64(),
        digest,
    })
}

/// DuckDB, Python's own SQLite, or Sortie's `extension` or `wheel`.
pub struct Python {
    process: Process,
    is_duckdb: bool,
}

impl Python {
    pub fn start(name: &'static str, data: &Data, device: &str) -> Result<Self> {
        let (mut python, is_duckdb) = (Command::new("python3"), name == "DuckDB");
        python
            .args(["-c", include_str!("peer.py"), name])
            .arg(&data.file);
        let mut process = Process::spawn(name, python.env("SORTIE_DEVICE", device))?;
        for line in data.duckdb.iter().filter(|_| is_duckdb) {
            process.ask::<f64>(line)?;
        }
        Ok(Self { process, is_duckdb })
    }

    /// The most MiB that it has had resident, where the system tells it.
    pub fn peak(&mut self) -> Option<usize> {
        let kib = cfg!(target_os = "linux").then(|| self.process.ask::<usize>("status VmHWM"));
        Some(kib?.ok()? >> 10)
    }

    pub fn run(&mut self, query: &Query) -> Result<Outcome> {
        let sql = if self.is_duckdb {
            &query.standard
        } else {
            &query.sql
        };
        let checked = self.process.ask::<String>(&format!("check {sql}"))?;
        let count = samples(self.process.ask("time 1")?);
        Ok(Outcome {
            time: self.process.ask(&format!("time {count}"))?,
            digest: checked
                .split(' ')
                .map(str::parse)
                .collect::<Result<_, _>>()?,
        })
    }
}

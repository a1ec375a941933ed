//! Runs a query on Sortie, SQLite or DuckDB, until its result is in the host's memory.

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

/// The median of at least three samples, and of more while they are quick.
pub fn sample(mut once: impl FnMut() -> Result<f64>) -> Result<f64> {
    let mut samples = Vec::new();
    while samples.len() < 3 || samples.len() < 21 && samples.iter().sum::<f64>() < 0.03 {
        samples.push(once()?);
    }
    Ok(median(samples))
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
    run()?;
    Ok(Outcome {
        time: sample(|| seconds(run))?,
        digest,
    })
}

/// One run that reads every value and keeps none, with the file mapped and in the system's cache.
pub fn sqlite(file: &Path, sql: &str) -> Result<Outcome> {
    let db = rusqlite::Connection::open(file)?;
    db.execute_batch("PRAGMA mmap_size = 2000000000")?;
    let start = Instant::now();
    let mut statement = db.prepare(sql)?;
    let (mut digest, mut rows) = (
        vec![0.0; statement.column_count() + 1],
        statement.raw_query(),
    );
    while let Some(row) = rows.next()? {
        digest[0] += 1.0;
        for (column, sum) in digest[1..].iter_mut().enumerate() {
            *sum += match row.get_ref(column)? {
                ValueRef::Integer(integer) => integer as f64,
                ValueRef::Real(real) => real,
                other => other.as_bytes().map_or(0, <[u8]>::len) as f64,
            };
        }
    }
    Ok(Outcome {
        time: start.elapsed().as_secs_f64(),
        digest,
    })
}

pub struct DuckDb(Process);

impl DuckDb {
    pub fn start(setup: &[String]) -> Result<Self> {
        let mut python = Command::new("python3");
        let mut duckdb = Self(Process::spawn(
            "DuckDB",
            python.args(["-c", include_str!("duckdb.py")]),
        )?);
        setup
            .iter()
            .try_for_each(|line| duckdb.0.ask::<f64>(line).map(drop))?;
        Ok(duckdb)
    }

    pub fn run(&mut self, sql: &str) -> Result<Outcome> {
        let checked = self.0.ask::<String>(&format!("check {sql}"))?;
        let digest = checked
            .split(' ')
            .skip(1)
            .map(str::parse)
            .collect::<Result<_, _>>()?;
        Ok(Outcome {
            time: sample(|| self.0.ask(&format!("time {sql}")))?,
            digest,
        })
    }
}

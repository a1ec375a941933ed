//! Times `auto` beside SQLite alone, in processes that start with nothing.

use crate::print::{heading, line, milliseconds};
use crate::queries::Query;
use crate::sides::{Outcome, add_row};
use anyhow::{Context, Result, ensure};
use clap::Args;
use rayon::prelude::*;
use sortie_sql::{Connection, Offload, rusqlite};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

/// With writes, another connection commits before the second run, and then before one in so many.
const WRITE_EVERY: usize = 8;
const MOST_RUNS: usize = 100;
/// Changes the file, and no answer.
const WRITE: &str = "PRAGMA synchronous = OFF; UPDATE test SET account = account + 1 WHERE id = 1; \
    UPDATE test SET account = account - 1 WHERE id = 1";

/// Runs of one statement, on some connections in turn.
#[derive(Args)]
pub struct Sequence {
    file: PathBuf,
    sql: String,
    /// For how long it is repeated
    seconds: f64,
    /// For each connection, `auto` or `never`
    sides: Vec<String>,
    #[arg(long)]
    writes: bool,
}

impl Sequence {
    /// Prints a line for each run: where it ran, its time, and the digest of its rows.
    pub fn run(&self) -> Result<()> {
        let open = |side: &String| {
            let mut db = Connection::open(&self.file)?;
            db.set_offload(if side == "auto" {
                Offload::Auto
            } else {
                Offload::Never
            });
            Ok(db)
        };
        let sides = self.sides.iter().map(open).collect::<Result<Vec<_>>>()?;
        let began = Instant::now();
        for run in 0..MOST_RUNS {
            if self.writes && run % WRITE_EVERY == 1 {
                rusqlite::Connection::open(&self.file)?.execute_batch(WRITE)?;
            }
            sides.iter().try_for_each(|db| self.once(db))?;
            if began.elapsed().as_secs_f64() >= self.seconds {
                break;
            }
        }
        Ok(())
    }

    fn once(&self, db: &Connection) -> Result<()> {
        let (start, mut digest) = (Instant::now(), Vec::new());
        let mut statement = db.prepare(&self.sql)?;
        let mut rows = statement.run()?;
        while let Some(row) = rows.next()? {
            add_row(&mut digest, row.values());
        }
        let place = rows.placement().to_string();
        drop(rows);
        let numbers = [start.elapsed().as_secs_f64()].into_iter().chain(digest);
        let numbers = Vec::from_iter(numbers.map(|number| number.to_string())).join("|");
        println!(
            "{}|{numbers}",
            place.strip_prefix("device: ").unwrap_or("SQLite")
        );
        Ok(())
    }
}

/// The runs of a sequence in a new process, with where each was.
fn spawn(
    file: &Path,
    query: &Query,
    seconds: f64,
    sides: &[&str],
) -> Result<Vec<(String, Outcome)>> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .arg("sequence")
        .arg(file)
        .args([&query.sql, &seconds.to_string()]);
    let output = command.args(sides).output()?;
    ensure!(
        output.status.success(),
        "{}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    let run = |line: &str| {
        let (place, numbers) = line.split_once('|').context("no time")?;
        let mut digest: Vec<f64> = numbers
            .split('|')
            .map(str::parse)
            .collect::<Result<_, _>>()?;
        let time = digest.remove(0);
        Ok((place.into(), Outcome { time, digest }))
    };
    str::from_utf8(&output.stdout)?.lines().map(run).collect()
}

/// From the start of a process to its exit.
pub fn first(file: &Path, queries: &[Query]) -> Result<()> {
    let process = |query, side| {
        let start = Instant::now();
        let mut run = spawn(file, query, 0.0, &[side])?.remove(0);
        run.1.time = start.elapsed().as_secs_f64();
        Ok(run)
    };
    let ours: Result<Vec<_>> = queries.iter().map(|query| process(query, "auto")).collect();
    let theirs: Result<Vec<_>> = queries
        .par_iter()
        .map(|query| process(query, "never"))
        .collect();
    heading("Query", ["Runs on", "auto, ms", "SQLite, ms", "Speed"]);
    for ((query, (place, ours)), (_, theirs)) in queries.iter().zip(ours?).zip(theirs?) {
        ours.check(&theirs)?;
        let speed = format!("{:.1}x", theirs.time / ours.time);
        line(
            &query.name,
            [
                place,
                milliseconds(ours.time),
                milliseconds(theirs.time),
                speed,
            ],
        );
    }
    Ok(())
}

/// Every run of a sequence, against SQLite's run just after it. A second connection with SQLite
/// alone is judged in the same way, which shows how many are slow by chance.
pub fn sequences(file: &Path, queries: &[Query], seconds: f64) -> Result<()> {
    heading(
        "Query",
        [
            "Writes",
            "Runs",
            "SQLite, ms",
            "First, ms",
            "Last, ms",
            "Worst",
            "Slow",
            "By chance",
        ],
    );
    for (query, writes) in queries
        .iter()
        .flat_map(|query| [(query, "no"), (query, "yes")])
    {
        let arguments = ["auto", "never", "never", "--writes"];
        let runs = spawn(
            file,
            query,
            seconds,
            &arguments[..3 + usize::from(writes == "yes")],
        )?;
        runs.iter().try_for_each(|run| run.1.check(&runs[1].1))?;
        let turns = runs.as_chunks::<3>().0;
        let strain = |turn: &[(String, Outcome); 3], side: usize| {
            let theirs = turn[1].1.time;
            turn[side].1.time / (theirs + f64::max(0.1 * theirs, 1e-3))
        };
        let slow = |side| {
            format!(
                "{} of {}",
                turns.iter().filter(|turn| strain(turn, side) > 1.0).count(),
                turns.len()
            )
        };
        let worst = turns
            .iter()
            .max_by(|a, b| strain(a, 0).total_cmp(&strain(b, 0)))
            .context("no runs")?;
        let worst = format!(
            "{} for {}",
            milliseconds(worst[0].1.time),
            milliseconds(worst[1].1.time)
        );
        let places = turns.chunk_by(|a, b| a[0].0 == b[0].0).take(5);
        let places =
            Vec::from_iter(places.map(|alike| format!("{} {}", alike.len(), alike[0][0].0)))
                .join(", ");
        let (first, last) = (&turns[0], &turns[turns.len() - 1]);
        let [theirs, first, last] =
            [&last[1], &first[0], &last[0]].map(|run| milliseconds(run.1.time));
        line(
            &query.name,
            [
                writes.into(),
                places,
                theirs,
                first,
                last,
                worst,
                slow(0),
                slow(2),
            ],
        );
    }
    Ok(())
}

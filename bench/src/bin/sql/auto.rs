//! Times `auto` beside SQLite alone, each in a process of its own that starts with nothing.

use crate::print::{heading, line, milliseconds};
use crate::queries::Query;
use crate::sides::{Outcome, add_row};
use anyhow::{Context, Result, ensure};
use clap::Args;
use rayon::prelude::*;
use sortie_bench::timing::median;
use sortie_sql::{Connection, Offload, rusqlite};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

/// With writes, another connection commits before the second run, and then before one in so many.
const WRITE_EVERY: usize = 8;
const MOST_RUNS: usize = 400;
/// Changes the file, and no answer.
const WRITE: &str = "PRAGMA synchronous = OFF; UPDATE test SET account = account + 1 WHERE id = 1; \
    UPDATE test SET account = account - 1 WHERE id = 1";

/// Runs of one statement on one connection.
#[derive(Args)]
pub struct Sequence {
    file: PathBuf,
    sql: String,
    /// The fewest runs
    runs: usize,
    /// The seconds for which there are more
    seconds: f64,
    #[arg(long)]
    never: bool,
    #[arg(long)]
    writes: bool,
}

impl Sequence {
    /// Prints a line for each run: where it ran, its time, and the digest of its rows.
    pub fn run(&self) -> Result<()> {
        let (mut db, writer) = (
            Connection::open(&self.file)?,
            rusqlite::Connection::open(&self.file)?,
        );
        db.set_offload(if self.never {
            Offload::Never
        } else {
            Offload::Auto
        });
        let (began, mut was_on_device) = (Instant::now(), false);
        for run in 0.. {
            let (share, elapsed) = (run as f64 / MOST_RUNS as f64, began.elapsed().as_secs_f64());
            if run >= self.runs && (elapsed >= self.seconds || run == MOST_RUNS) {
                break;
            }
            // Runs that a device has made quick are spread out, so that they span its changes.
            if was_on_device {
                std::thread::sleep(std::time::Duration::from_secs_f64(
                    (share * self.seconds - elapsed).max(0.0),
                ));
            }
            if self.writes && run % WRITE_EVERY == 1 {
                writer.execute_batch(WRITE)?;
            }
            let (start, mut digest) = (Instant::now(), Vec::new());
            let mut statement = db.prepare(&self.sql)?;
            let mut rows = statement.run()?;
            while let Some(row) = rows.next()? {
                add_row(&mut digest, row.values());
            }
            let place = rows.placement().to_string();
            was_on_device = rows.placement().is_device();
            drop(rows);
            let numbers = [start.elapsed().as_secs_f64()].into_iter().chain(digest);
            let place = place.strip_prefix("device: ").unwrap_or("SQLite");
            println!(
                "{place}|{}",
                Vec::from_iter(numbers.map(|number| number.to_string())).join("|")
            );
        }
        Ok(())
    }
}

/// The runs of a sequence in a new process, with where each was.
fn spawn(
    file: &Path,
    query: &Query,
    (runs, seconds): (usize, f64),
    flags: &[&str],
) -> Result<Vec<(String, Outcome)>> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .arg("sequence")
        .arg(file)
        .args([&query.sql, &runs.to_string(), &seconds.to_string()]);
    let output = command.args(flags).output()?;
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
    let process = |query, flags| {
        let start = Instant::now();
        let mut run = spawn(file, query, (1, 0.0), flags)?.remove(0);
        run.1.time = start.elapsed().as_secs_f64();
        Ok(run)
    };
    let ours: Result<Vec<_>> = queries
        .iter()
        .map(|query| process(query, &[][..]))
        .collect();
    let theirs: Result<Vec<_>> = queries
        .par_iter()
        .map(|query| process(query, &["--never"]))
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

/// Every run of a sequence, against the median of SQLite's runs that are like it.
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
            "SQLite's own slow",
        ],
    );
    for (query, writes) in queries
        .iter()
        .flat_map(|query| [(query, &[][..]), (query, &["--writes"])])
    {
        let theirs = spawn(
            file,
            query,
            (3, seconds / 2.0),
            &[writes, &["--never"]].concat(),
        )?;
        let ours = spawn(file, query, (WRITE_EVERY + 3, seconds), writes)?;
        let kind = |run: usize| (run == 0, !writes.is_empty() && run % WRITE_EVERY == 1);
        let usual = |run: usize| {
            let alike = (0..theirs.len()).filter(|&other| kind(other) == kind(run));
            median(alike.map(|other| theirs[other].1.time).collect())
        };
        let pairs = |runs: &[(String, Outcome)]| {
            Vec::from_iter(
                runs.iter()
                    .zip(0..)
                    .map(|(run, index)| (run.1.time, usual(index))),
            )
        };
        let allowed = |usual: f64| usual + f64::max(0.1 * usual, 1e-3);
        let slow = |runs| {
            format!(
                "{} of {}",
                pairs(runs)
                    .iter()
                    .filter(|pair| pair.0 > allowed(pair.1))
                    .count(),
                runs.len()
            )
        };
        let strain = |pair: &(f64, f64)| pair.0 / allowed(pair.1);
        let worst = pairs(&ours)
            .into_iter()
            .enumerate()
            .max_by(|a, b| strain(&a.1).total_cmp(&strain(&b.1)));
        let (run, (time, like)) = worst.context("no runs")?;
        ours.iter().try_for_each(|run| run.1.check(&theirs[0].1))?;
        let places = ours
            .chunk_by(|a, b| a.0 == b.0)
            .take(5)
            .map(|runs| format!("{} {}", runs.len(), runs[0].0));
        let [usual, first, last] =
            [usual(2), ours[0].1.time, ours[ours.len() - 1].1.time].map(milliseconds);
        let worst = format!(
            "{} for {} in run {run}",
            milliseconds(time),
            milliseconds(like)
        );
        let writes = if writes.is_empty() { "no" } else { "yes" };
        line(
            &query.name,
            [
                writes.into(),
                Vec::from_iter(places).join(", "),
                usual,
                first,
                last,
                worst,
                slow(&ours),
                slow(&theirs),
            ],
        );
    }
    Ok(())
}

//! Times `auto` beside SQLite alone, in processes that start with nothing.

use crate::print::{heading, line, milliseconds};
use crate::queries::Query;
use crate::turns::{self, Player, Run};
use anyhow::{Context, Result};
use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args};
use rayon::prelude::*;
use sortie_bench::timing::median;
use sortie_sql::rusqlite;
use std::path::Path;

/// With writes, another process commits before the second run, and then before one in so many.
const WRITE_EVERY: usize = 8;
/// Changes the file, and no answer.
const WRITE: &str = "PRAGMA synchronous = OFF; UPDATE test SET account = account + 1 WHERE id = 1; \
    UPDATE test SET account = account - 1 WHERE id = 1";
/// The last is the control: what it shows against the second is noise.
const SIDES: [&str; 3] = ["auto", "never", "never"];
const FEWEST_RUNS: usize = 3;
const MOST_RUNS: usize = 100;

#[derive(Args)]
pub struct Effort {
    /// SQLite's time for one sequence of runs
    #[arg(long, default_value = "1")]
    seconds: f64,
    /// How often each sequence is repeated, in new processes
    #[arg(long, default_value = "7", value_parser = clap::value_parser!(u16).range(1..))]
    repeats: u16,
    /// Whether a sequence has writes
    #[arg(long, value_delimiter = ',', default_value = "no,yes")]
    #[arg(value_parser = BoolishValueParser::new(), action = ArgAction::Set)]
    writes: Vec<bool>,
}

/// From the start of a process to its exit.
pub fn first(file: &Path, queries: &[Query]) -> Result<()> {
    let ours = |query: &Query| {
        let runs = (0..3).map(|_| turns::whole(file, &query.sql, "auto"));
        let mut runs = runs.collect::<Result<Vec<_>>>()?;
        runs.sort_by(|a, b| a.outcome.time.total_cmp(&b.outcome.time));
        Ok(runs.swap_remove(1))
    };
    let theirs = |query: &Query| turns::whole(file, &query.sql, "never");
    let ours: Result<Vec<_>> = queries.iter().map(ours).collect();
    let theirs: Result<Vec<_>> = queries.par_iter().map(theirs).collect();
    heading("Query", ["Runs on", "auto, ms", "SQLite, ms", "Speed"]);
    for ((query, ours), theirs) in queries.iter().zip(ours?).zip(theirs?) {
        ours.outcome.check(&theirs.outcome)?;
        let times = [ours.outcome.time, theirs.outcome.time];
        let speed = format!("{:.1}x", times[1] / times[0]);
        let [time, peer] = times.map(milliseconds);
        line(&query.name, [ours.place().into(), time, peer, speed]);
    }
    Ok(())
}

/// The run of each side at one index of a sequence.
type Round = [Run; SIDES.len()];

/// One sequence, in new processes. It has `len` rounds, or else lasts for some of SQLite's seconds.
fn sequence(
    (file, sql, writes): (&Path, &str, bool),
    repeat: usize,
    len: Option<usize>,
    seconds: f64,
) -> Result<Vec<Round>> {
    let players = SIDES.map(|side| Player::start(file, sql, side, 1 + repeat));
    let mut players = players.into_iter().collect::<Result<Vec<_>>>()?;
    let (mut rounds, mut spent) = (Vec::new(), 0.0);
    for index in 0..len.unwrap_or(MOST_RUNS) {
        if len.is_none() && index >= FEWEST_RUNS && spent > seconds {
            break;
        }
        if writes && index % WRITE_EVERY == 1 {
            rusqlite::Connection::open(file)?.execute_batch(WRITE)?;
        }
        // Whoever goes first meets colder caches, so each does in turn.
        let first = repeat % SIDES.len();
        let order = (0..SIDES.len()).map(|side| (first + side) % SIDES.len());
        let runs = order.map(|side| players[side].turn());
        let mut runs = runs.collect::<Result<Vec<_>>>()?;
        runs.rotate_right(first);
        let round = Round::try_from(runs).ok().context("a run is missing")?;
        round[0].outcome.check(&round[1].outcome)?;
        let times = round.each_ref().map(|run| milliseconds(run.outcome.time));
        eprintln!(
            "{repeat} {}: {} ms, {}",
            index + 1,
            times.join(" "),
            round[0].placement
        );
        spent += round[1].outcome.time;
        rounds.push(round);
    }
    Ok(rounds)
}

/// How much longer than SQLite's a run takes, as a share of the 10% or 1 ms that it may.
fn strain(round: &Round, side: usize) -> f64 {
    let [ours, theirs] = [side, 1].map(|side| round[side].outcome.time);
    (ours - theirs) / f64::max(0.1 * theirs, 1e-3)
}

/// The cells of a table for the repeats of a sequence.
fn judge(repeats: &[Vec<Round>]) -> Vec<String> {
    let len = repeats[0].len();
    let typical = |index: usize, of: &dyn Fn(&Round) -> f64| {
        median(repeats.iter().map(|rounds| of(&rounds[index])).collect())
    };
    let time = |index, side: usize| milliseconds(typical(index, &|round| round[side].outcome.time));
    let places = repeats[0].chunk_by(|a, b| a[0].place() == b[0].place());
    let places = places.map(|alike| format!("{} {}", alike.len(), alike[0][0].place()));
    let mut cells = vec![len.to_string(), Vec::from_iter(places.take(3)).join(", ")];
    cells.extend([time(len - 1, 1), time(0, 0), time(len - 1, 0)]);
    for side in [0, 2] {
        let strains = (0..len).map(|index| typical(index, &|round| strain(round, side)));
        let strains = Vec::from_iter(strains);
        let worst = (0..len).max_by(|&a, &b| strains[a].total_cmp(&strains[b]));
        let worst = worst.expect("there are runs");
        let singles = repeats.iter().flatten().map(|round| strain(round, side));
        let slow = |strain: &f64| *strain > 1.0;
        cells.extend([
            format!("{:.2} at {}", strains[worst], worst + 1),
            strains.into_iter().filter(slow).count().to_string(),
            singles.filter(slow).count().to_string(),
        ]);
    }
    cells
}

/// Judges each run of a sequence against SQLite's run in the same round: by the median of the
/// repeats, which parts a cost from noise, and singly, which shows a cost that comes at no fixed run.
pub fn sequences(file: &Path, queries: &[Query], effort: &Effort) -> Result<()> {
    // Else the very first run would pay for bringing the file into the cache.
    std::io::copy(&mut std::fs::File::open(file)?, &mut std::io::sink())?;
    let times = [
        "Writes",
        "Runs",
        "On",
        "SQLite, ms",
        "First, ms",
        "Last, ms",
    ];
    let verdicts = ["worst strain", "slow medians", "slow singles"];
    let verdicts = ["auto", "Control"].map(|side| verdicts.map(|what| format!("{side}: {what}")));
    heading(
        "Query",
        [&times.map(String::from), &verdicts.concat()[..]].concat(),
    );
    for query in queries {
        for &writes in &effort.writes {
            let word = if writes { "yes" } else { "no" };
            let mut repeats: Vec<Vec<Round>> = Vec::new();
            for repeat in 0..effort.repeats.into() {
                let (case, len) = ((file, &*query.sql, writes), repeats.first().map(Vec::len));
                repeats.push(sequence(case, repeat, len, effort.seconds)?);
            }
            line(
                &query.name,
                [word.into()].into_iter().chain(judge(&repeats)),
            );
        }
    }
    Ok(())
}

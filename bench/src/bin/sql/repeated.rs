//! Times queries whose columns are loaded and whose kernels are compiled.

use crate::Options;
use crate::print::{heading, line, milliseconds};
use crate::queries::Query;
use crate::sides::{self, Outcome, Python};
use crate::tables::Data;
use anyhow::{Context, Result};
use rayon::prelude::*;
use sortie_sql::Layout;
use std::path::Path;

/// Runs all the queries on one side, and shows each time as it comes.
fn side(
    name: &str,
    queries: &[Query],
    mut run: impl FnMut(&Query) -> Result<Outcome>,
) -> Result<(String, Vec<Outcome>)> {
    let timed = queries.iter().map(|query| {
        let outcome = run(query).with_context(|| format!("query {} on {name}", query.name))?;
        eprintln!("{name} {}: {} ms", query.name, milliseconds(outcome.time));
        Ok(outcome)
    });
    Ok((name.into(), timed.collect::<Result<_>>()?))
}

/// Prints each query's times, and their geometric means.
pub fn compare(options: &Options, data: &Data, queries: &[Query]) -> Result<()> {
    let wants = |peer: &&str| options.peers.contains(&peer.to_lowercase());
    let device = options.devices.first().context("no device")?;
    let pythons = ["DuckDB", "Python", "extension", "wheel"]
        .into_iter()
        .filter(wants);
    // The sides load their tables, and Sortie compiles, before anything is timed.
    let (connections, pythons) = std::thread::scope(|scope| {
        let pythons = scope.spawn(|| {
            let start = |name| Ok((name, Python::start(name, data, device)?));
            pythons.map(start).collect::<Result<Vec<_>>>()
        });
        let connections = options.devices.iter().map(|device| {
            let db = sides::open(&data.file, device)?;
            for query in queries {
                db.prepare(&query.sql)?
                    .run()
                    .with_context(|| format!("query {}", query.name))?;
            }
            Ok(db)
        });
        (connections.collect::<Result<Vec<_>>>(), pythons.join())
    });
    let mut sides = Vec::new();
    for (device, db) in options.devices.iter().zip(connections?) {
        sides.push(side(device, queries, |query| {
            sides::sortie(&db, &query.sql)
        })?);
    }
    for (name, mut python) in pythons.expect("the thread does not panic")? {
        sides.push(side(name, queries, |query| python.run(query))?);
        if let Some(peak) = python.peak() {
            println!("{name}: a peak of {peak} MiB");
        }
    }
    if wants(&"sqlite") {
        // SQLite uses one core, so a few queries run side by side.
        let threads = rayon::current_num_threads().div_ceil(3);
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()?;
        let run = |one| Ok(side("SQLite", one, |query| sides::sqlite(&data.file, &query.sql))?.1);
        let timed: Result<Vec<_>> =
            pool.install(|| queries.par_chunks(1).with_max_len(1).map(run).collect());
        sides.push(("SQLite".into(), timed?.concat()));
    }
    print(queries, &sides);
    for (side, outcomes) in &sides[1..] {
        for ((ours, theirs), query) in sides[0].1.iter().zip(outcomes).zip(queries) {
            ours.check(theirs)
                .with_context(|| format!("query {} on {side}", query.name))?;
        }
    }
    Ok(())
}

fn print(queries: &[Query], sides: &[(String, Vec<Outcome>)]) {
    heading("Query", sides.iter().map(|side| format!("{}, ms", side.0)));
    for (index, query) in queries.iter().enumerate() {
        line(
            &query.name,
            sides.iter().map(|side| milliseconds(side.1[index].time)),
        );
    }
    let mut groups = Vec::from_iter(queries.iter().map(|query| query.group).chain(["all"]));
    groups.dedup();
    for group in groups {
        let mean = |side: &[Outcome]| {
            let pairs = side
                .iter()
                .zip(queries)
                .filter(|pair| [pair.1.group, "all"].contains(&group));
            let logs = Vec::from_iter(pairs.map(|pair| pair.0.time.ln()));
            (logs.iter().sum::<f64>() / logs.len() as f64).exp()
        };
        line(
            &format!("mean of {group}"),
            sides.iter().map(|side| milliseconds(mean(&side.1))),
        );
    }
}

pub fn layouts(options: &Options, file: &Path, queries: &[Query]) -> Result<()> {
    heading(
        "Device and layout",
        queries.iter().map(|query| format!("{}, ms", query.name)),
    );
    for device in &options.devices {
        let (mut db, mut first) = (sides::open(file, device)?, None);
        for layout in [Layout::Rows, Layout::Block, Layout::Shards] {
            db.set_layout(layout);
            let (name, outcomes) = side(&format!("{device}, {layout:?}"), queries, |query| {
                sides::sortie(&db, &query.sql)
            })?;
            line(&name, outcomes.iter().map(|one| milliseconds(one.time)));
            let mut pairs = first.get_or_insert(outcomes.clone()).iter().zip(&outcomes);
            pairs.try_for_each(|(first, outcome)| first.check(outcome))?;
        }
    }
    Ok(())
}

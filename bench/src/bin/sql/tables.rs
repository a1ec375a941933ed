//! Makes the data once, as an SQLite file and in a form that DuckDB loads quickly.

use crate::file::{Leaves, Writer};
use crate::workload;
use anyhow::{Context, Result};
use rayon::prelude::*;
use sortie_sql::rusqlite::{Connection, types::ValueRef};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

/// The rows of the scan table that one thread makes at once, and the runs that are held at once.
const RUN: usize = 1 << 18;
const ROUND: usize = 32;

/// The classic table, with a key of a million values and a name of a thousand.
const SCHEMA: &str = "CREATE TABLE test (id INTEGER PRIMARY KEY, uniformi INTEGER, normali5 INTEGER,
    normali20 INTEGER, uniformf FLOAT, normalf5 FLOAT, normalf20 FLOAT, account INTEGER, name TEXT)";

/// A folder that holds `db`, and the statements that give DuckDB the same tables.
pub struct Data {
    pub file: PathBuf,
    pub duckdb: Vec<String>,
}

/// Fills a folder, unless an earlier run has.
fn once(folder: &Path, fill: impl FnOnce() -> Result<()>) -> Result<PathBuf> {
    if !folder.join("done").exists() {
        std::fs::create_dir_all(folder)?;
        File::create(folder.join("db"))?;
        fill()?;
        File::create(folder.join("done"))?;
    }
    Ok(folder.join("db"))
}

/// With `whole`, the reals are whole numbers, as in the original benchmark.
pub fn scan(root: &Path, rows: usize, whole: bool) -> Result<Data> {
    let folder = root.join(format!("scan-{rows}-{whole}"));
    let file = once(&folder, || {
        let mut writer = Writer::create(&folder.join("db"), SCHEMA)?;
        let mut tree = writer.tree("test").context("no table")?;
        let columns = (0..8).map(|column| File::create(folder.join(column.to_string())));
        let columns = columns.collect::<Result<Vec<_>, _>>()?;
        let names = Vec::from_iter((0..1000).map(|number| format!("item {number}")));
        let run = |&start: &usize| -> Result<Leaves> {
            let (mut rng, mut leaves) = (fastrand::Rng::with_seed(start as u64), Leaves::default());
            let (mut integers, mut reals) = ([const { Vec::new() }; 5], [const { Vec::new() }; 3]);
            for id in start..rows.min(start + RUN) {
                let mut three = || {
                    let (radius, angle) = (
                        (-2.0 * (1.0 - rng.f64()).ln()).sqrt(),
                        rng.f64() * std::f64::consts::TAU,
                    );
                    [
                        rng.f64() * 200.0 - 100.0,
                        5.0 * radius * angle.cos(),
                        20.0 * radius * angle.sin(),
                    ]
                };
                let ([a, b, c], floats) = (
                    three().map(|x| x as i32),
                    three().map(|x| if whole { x as i32 as f64 } else { x }),
                );
                let (account, name) = (rng.i32(0..1_000_000), rng.i32(0..1000));
                integers
                    .iter_mut()
                    .zip([a, b, c, account, name])
                    .for_each(|(column, x)| column.push(x));
                reals
                    .iter_mut()
                    .zip(floats)
                    .for_each(|(column, x)| column.push(x));
                let [a, b, c, account] = [a, b, c, account].map(|x| ValueRef::Integer(x.into()));
                let ([x, y, z], name) = (
                    floats.map(ValueRef::Real),
                    names[name as usize].as_str().into(),
                );
                leaves.push(
                    Some(id as i64 + 1),
                    [ValueRef::Null, a, b, c, x, y, z, account, name],
                );
            }
            let bytes = integers
                .iter()
                .map(|column| (bytemuck::cast_slice(column), 4));
            let bytes = bytes.chain(reals.iter().map(|column| (bytemuck::cast_slice(column), 8)));
            bytes.zip(&columns).try_for_each(|((bytes, width), file)| {
                file.write_all_at(bytes, start as u64 * width)
            })?;
            Ok(leaves)
        };
        let mut made = Vec::new();
        for starts in Vec::from_iter((0..rows).step_by(RUN))
            .chunks(ROUND)
            .chain([&[][..]])
        {
            let make = || starts.par_iter().map(run).collect::<Result<_>>();
            let (written, following) = rayon::join(|| writer.append(&mut tree, made, false), make);
            made = written.and(following)?;
        }
        writer.finish(tree)
    })?;
    let copy = "CREATE TABLE test AS SELECT id, c0 uniformi, c1 normali5, c2 normali20, c5 uniformf, c6 normalf5, \
        c7 normalf20, c3 account, 'item ' || c4 AS name FROM raw";
    Ok(Data {
        file,
        duckdb: vec![format!("raw {}", folder.display()), format!("do {copy}")],
    })
}

/// The name and type of each column.
fn columns(definition: &str) -> Vec<(&str, &str)> {
    let columns = definition
        .split(", PRIMARY")
        .next()
        .unwrap_or_default()
        .split(", ");
    columns
        .filter_map(|column| column.trim().split_once(' '))
        .collect()
}

/// The leaves of a table and of its primary key, for some lines whose first has a rowid.
fn leaves(lines: &str, table: &str, columns: &[(&str, &str)], first: usize) -> (Leaves, Leaves) {
    let (mut rows, mut keys, mut values) = (Leaves::default(), Vec::new(), Vec::new());
    for (line, rowid) in lines.lines().zip(first as i64..) {
        values.clear();
        values.extend(
            line.split('|')
                .zip(columns)
                .map(|(text, column)| match column.1 {
                    "TEXT" => text.into(),
                    "REAL" => ValueRef::Real(text.parse().unwrap()),
                    _ => ValueRef::Integer(text.parse().unwrap()),
                }),
        );
        let key = |column: usize| values[column].as_i64().unwrap();
        let rowid = match table {
            "lineitem" | "partsupp" => {
                keys.push([key(0), key(if table == "lineitem" { 3 } else { 1 }), rowid]);
                rowid
            }
            _ => std::mem::replace(&mut values[0], ValueRef::Null)
                .as_i64()
                .unwrap(),
        };
        rows.push(Some(rowid), values.iter().copied());
    }
    let mut index = Leaves::default();
    keys.sort_unstable();
    keys.into_iter()
        .for_each(|key| index.push(None, key.map(ValueRef::Integer)));
    (rows, index)
}

/// With `indexed`, the foreign keys have indexes too.
pub fn tpch(root: &Path, scale: f64, indexed: bool) -> Result<Data> {
    let folder = root.join(format!("tpch-{scale}-{indexed}"));
    let file = once(&folder, || {
        let schema =
            workload::TABLES.map(|(table, columns)| format!("CREATE TABLE {table} ({columns});"));
        let mut writer = Writer::create(&folder.join("db"), &schema.concat())?;
        let (text, parts) = (
            tpchgen::text::TextPool::get_or_init_default(),
            ROUND * scale.ceil() as usize,
        );
        for (table, definition) in workload::TABLES {
            let mut tree = writer.tree(table).context("no table")?;
            let (mut index, mut next) = (writer.tree(&format!("sqlite_autoindex_{table}_1")), 1);
            let mut make = |start: usize| -> Result<(Vec<Leaves>, Vec<Leaves>)> {
                let runs = (start..parts.min(start + ROUND))
                    .into_par_iter()
                    .map(|part| {
                        let lines = workload::rows(table, scale, (part as i32, parts as i32), text);
                        if !lines.is_empty() {
                            std::fs::write(folder.join(format!("{table}.{part:04}")), &lines)?;
                        }
                        Ok((lines.lines().count(), lines))
                    });
                let mut runs = runs.collect::<Result<Vec<_>>>()?;
                runs.iter_mut()
                    .for_each(|run| (run.0, next) = (next, next + run.0));
                let runs = runs.into_par_iter().with_max_len(1);
                Ok(runs
                    .map(|run| leaves(&run.1, table, &columns(definition), run.0))
                    .unzip())
            };
            let mut made = make(0)?;
            for start in (ROUND..=parts).step_by(ROUND) {
                // A file takes one write at a time, so the next rows are made meanwhile.
                let write = || {
                    writer.append(&mut tree, made.0, false)?;
                    let index = index.as_mut();
                    index.map_or(Ok(()), |index| writer.append(index, made.1, start == parts))
                };
                let (written, following) = rayon::join(write, || make(start));
                made = written.and(following)?;
            }
            [tree]
                .into_iter()
                .chain(index)
                .try_for_each(|tree| writer.finish(tree))?;
        }
        let setup = format!(
            "PRAGMA synchronous = OFF; PRAGMA threads = 8; PRAGMA cache_size = -1000000; {}",
            workload::INDEXES
        );
        Ok(
            Connection::open(folder.join("db"))?.execute_batch(if indexed {
                &setup
            } else {
                ""
            })?,
        )
    })?;
    let load = |(table, definition): (&str, &str)| {
        let typed = columns(definition)
            .into_iter()
            .map(|(name, kind)| match kind {
                _ if name.ends_with("date") => format!("{name}: 'DATE'"),
                "REAL" => format!("{name}: 'DECIMAL(15, 2)'"),
                _ => format!("{name}: '{}'", kind.trim_end_matches(" PRIMARY KEY")),
            });
        let (typed, folder) = (
            Vec::from_iter(typed).join(", "),
            folder.display().to_string().replace('\'', "''"),
        );
        format!(
            "do CREATE TABLE {table} AS FROM read_csv('{folder}/{table}.*', delim = '|', header = false, auto_detect = false, columns = {{{typed}}})"
        )
    };
    Ok(Data {
        file,
        duckdb: workload::TABLES.map(load).into(),
    })
}

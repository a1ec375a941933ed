//! Seeded schemas, values, writes and queries.

mod generate;

use sortie_sql::{Layout, Offload, rusqlite};

use crate::judge::{Tally, compare, in_parallel};
use crate::{effort, wrap};
use generate::Generator;

const QUERIES_FOR_A_SEED: usize = 12;

fn play(seed: usize, is_whole: bool) -> Tally {
    let (mut generator, mut tally) = (
        Generator::new(2 * seed as u64 + u64::from(is_whole)),
        Tally::default(),
    );
    let mut script = generator.schema();
    // A file's pages are decoded, and a small table in memory is read through a statement.
    let folder = tempfile::tempdir().unwrap();
    let sqlite =
        rusqlite::Connection::open([folder.path().join("db"), ":memory:".into()][seed % 2].clone())
            .unwrap();
    sqlite
        .execute_batch(&format!(
            "PRAGMA synchronous = OFF; PRAGMA page_size = 512; {script}"
        ))
        .unwrap();
    let mut db = wrap(sqlite, Offload::Prefer);
    db.set_layout([Layout::Shards, Layout::Rows, Layout::Block][seed % 3]);
    generator.is_whole = is_whole;
    for round in 0..QUERIES_FOR_A_SEED {
        let write = generator.write();
        if round % 3 == 2 && db.sqlite().execute_batch(&write).is_ok() {
            script += &write;
        }
        let (sql, ordered) = generator.query();
        let outcome = compare(&db, &sql, ordered);
        if outcome.is_err() {
            eprintln!("-- seed {seed}\n{script}\n{sql};");
        }
        tally.add(outcome.map_err(|failure| format!("seed {seed}: {failure}")));
    }
    tally
}

fn run(is_whole: bool) -> Tally {
    in_parallel(3 * effort(), |seed| play(seed, is_whole))
        .into_iter()
        .fold(Tally::default(), Tally::merge)
}

#[test]
fn queries_of_one_table() {
    run(false).conclude("random queries of one table", 0.8);
}

#[test]
fn joins_and_subqueries() {
    run(true).conclude("random whole queries", 0.6);
}

//! Compares an answer with SQLite's.

use std::cmp::Ordering;
use std::io::Write;

use sortie_sql::rusqlite::types::ValueRef;
use sortie_sql::{Connection, Placement};

/// How far a real may be from SQLite's, as a share of it, in a query that sums.
const TOLERANCE: f64 = 4.0 * f64::EPSILON;

#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Cell {
    Null,
    Integer(i64),
    Real(f64),
    Text(Vec<u8>),
    Blob(Vec<u8>),
}

impl From<ValueRef<'_>> for Cell {
    fn from(value: ValueRef) -> Self {
        match value {
            ValueRef::Null => Self::Null,
            ValueRef::Integer(integer) => Self::Integer(integer),
            ValueRef::Real(real) => Self::Real(real),
            ValueRef::Text(text) => Self::Text(text.into()),
            ValueRef::Blob(blob) => Self::Blob(blob.into()),
        }
    }
}

pub type Table = Vec<Vec<Cell>>;

pub fn ours(db: &Connection, sql: &str) -> sortie_sql::Result<(Table, Placement)> {
    let (mut statement, mut table) = (db.prepare(sql)?, Vec::new());
    let mut rows = statement.run()?;
    while let Some(row) = rows.next()? {
        table.push(row.values().map(Cell::from).collect());
    }
    Ok((table, rows.placement().clone()))
}

pub fn theirs(db: &Connection, sql: &str) -> sortie_sql::Result<Table> {
    let mut statement = db.sqlite().prepare(sql)?;
    let columns = statement.column_count();
    let rows = statement.raw_query().mapped(|row| {
        (0..columns)
            .map(|i| row.get_ref(i).map(Cell::from))
            .collect()
    });
    Ok(rows.collect::<Result<_, _>>()?)
}

/// Where a query ran, if it gave SQLite's values and types, or SQLite's error. The rows must also be
/// in SQLite's order if they are `ordered`.
pub fn compare(db: &Connection, sql: &str, ordered: bool) -> Result<Placement, String> {
    let (mut ours, placement, mut theirs) = match (ours(db, sql), theirs(db, sql)) {
        (Ok((ours, placement)), Ok(theirs)) => (ours, placement, theirs),
        (Err(ours), Err(theirs)) if theirs.to_string().starts_with(&ours.to_string()) => {
            return Ok(Placement::Sqlite("it is an error".into()));
        }
        (ours, theirs) => return Err(format!("{sql}\n  gave {ours:?}\n  for {theirs:?}")),
    };
    if !ordered {
        let order = |a: &Vec<Cell>, b: &Vec<Cell>| a.partial_cmp(b).unwrap_or(Ordering::Equal);
        ours.sort_by(order);
        theirs.sort_by(order);
    }
    let sums = ["sum(", "avg(", "total(", "sum (", "avg ("]
        .iter()
        .any(|name| sql.to_lowercase().contains(name));
    let same = |pair: (&Cell, &Cell)| match pair {
        (Cell::Real(a), Cell::Real(b)) if sums && a.is_finite() => {
            (a - b).abs() <= TOLERANCE * a.abs()
        }
        (a, b) => a == b,
    };
    let wrong = ours
        .iter()
        .zip(&theirs)
        .position(|(a, b)| a.len() != b.len() || !a.iter().zip(b).all(same));
    match wrong {
        Some(row) => Err(format!(
            "{sql}\n  row {row} is {:?}\n  and not {:?}",
            ours[row], theirs[row]
        )),
        None if ours.len() != theirs.len() => {
            Err(format!("{sql}\n  {} rows for {}", ours.len(), theirs.len()))
        }
        None => Ok(placement),
    }
}

/// Each query must run on the device, and give SQLite's rows in SQLite's order.
#[track_caller]
pub fn check(db: &Connection, queries: &[&str]) {
    let failures = queries
        .iter()
        .filter_map(|sql| match compare(db, sql, true) {
            Ok(Placement::Sqlite(why)) => Some(format!("{sql}\n  ran in SQLite: {why}")),
            outcome => outcome.err(),
        });
    let failures = Vec::from_iter(failures);
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Counts where queries ran, and keeps what went wrong.
#[derive(Default)]
pub struct Tally {
    pub on_device: usize,
    pub reasons: std::collections::BTreeMap<String, usize>,
    pub failures: Vec<String>,
}

impl Tally {
    pub fn add(&mut self, outcome: Result<Placement, String>) {
        match outcome {
            Ok(Placement::Sqlite(why)) => *self.reasons.entry(why).or_default() += 1,
            Ok(_) => self.on_device += 1,
            Err(failure) => self.failures.push(failure),
        }
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.on_device += other.on_device;
        other
            .reasons
            .into_iter()
            .for_each(|(why, count)| *self.reasons.entry(why).or_default() += count);
        self.failures.extend(other.failures);
        self
    }

    /// Prints the share of the queries that ran on the device, and gives it.
    pub fn report(&self, what: &str) -> f64 {
        let counts =
            |reason: &(&String, _)| !["it reads no table", "it is an error"].contains(&&**reason.0);
        let reasons = self.reasons.iter().filter(counts);
        let all = self.on_device
            + reasons.clone().map(|reason| reason.1).sum::<usize>()
            + self.failures.len();
        let (ran, share) = (self.on_device, self.on_device as f64 / all as f64);
        let mut text = format!(
            "{what}: {ran} of {all} ran on the device ({:.2}%)\n",
            100.0 * share
        );
        text.extend(reasons.map(|(why, count)| format!("  {count}: {why}\n")));
        // The test harness would hide what `print!` writes.
        std::io::stderr().write_all(text.as_bytes()).unwrap();
        share
    }

    /// Prints it, and fails unless all was right and a share of the queries ran on the device.
    #[track_caller]
    pub fn conclude(mut self, what: &str, least: f64) {
        let share = self.report(what);
        self.failures.sort_by_key(String::len);
        let shortest = self.failures[..self.failures.len().min(12)].join("\n");
        assert!(
            self.failures.is_empty(),
            "{} wrong answers:\n{shortest}",
            self.failures.len()
        );
        assert!(share >= least, "too few of the {what} ran on the device");
    }
}

/// Does some work for each index below `count`, with a thread for each core.
pub fn in_parallel<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let next = std::sync::atomic::AtomicUsize::new(0);
    let take = || {
        Some(next.fetch_add(1, std::sync::atomic::Ordering::Relaxed)).filter(|&index| index < count)
    };
    std::thread::scope(|scope| {
        let cores = 0..std::thread::available_parallelism().map_or(1, usize::from);
        let threads = Vec::from_iter(
            cores.map(|_| scope.spawn(|| Vec::from_iter(std::iter::from_fn(take).map(&work)))),
        );
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .collect()
    })
}

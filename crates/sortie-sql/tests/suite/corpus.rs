//! Public test files: SQLite's sqllogictest, cases from bug reports, and Chinook.

use std::path::{Path, PathBuf};

use sortie_sql::rusqlite::{self, OpenFlags};
use sortie_sql::{Connection, Offload};

use crate::judge::{Tally, check, compare, in_parallel};
use crate::{data, effort, wrap};

/// The queries that one thread takes from a file at a time.
const SHARE: usize = 500;

struct Record {
    sql: String,
    /// Nothing for a statement.
    is_ordered: Option<bool>,
    needs_new_database: bool,
}

fn records(path: &Path) -> Vec<Record> {
    let text = String::from_utf8_lossy(&std::fs::read(path).unwrap()).replace('\r', "");
    let record = |block: &str| {
        let (mut lines, mut needs_new_database) = (
            block
                .lines()
                .filter(|line| !line.starts_with('#') && !line.is_empty()),
            false,
        );
        loop {
            let words = Vec::from_iter(lines.next()?.split_whitespace());
            let is_ordered = match words[..] {
                ["onlyif", "freshdb", ..] => {
                    needs_new_database = true;
                    continue;
                }
                ["skipif", engine, ..] if engine != "sqlite" => continue,
                ["onlyif", engine, ..] if engine.starts_with("sqlite") => continue,
                ["statement", ..] => None,
                ["query", ..] => Some(!words.contains(&"rowsort") && !words.contains(&"valuesort")),
                _ => return None,
            };
            let sql = Vec::from_iter(lines.take_while(|line| *line != "----")).join("\n");
            let is_ordered = is_ordered.or(sql.starts_with("SELECT").then_some(false));
            let is_ordered = is_ordered.map(|is_ordered| is_ordered && sql.contains("ORDER BY"));
            return Some(Record {
                sql,
                is_ordered,
                needs_new_database,
            });
        }
    };
    text.split("\n\n").filter_map(record).collect()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let all = entries.flat_map(|path| {
        if path.is_dir() {
            files(&path)
        } else {
            vec![path]
        }
    });
    let mut tests =
        Vec::from_iter(all.filter(|path| path.extension().is_some_and(|end| end == "test")));
    tests.sort();
    tests
}

fn reads_one_table(sql: &str) -> bool {
    let from = sql.split("FROM").nth(1).unwrap_or_default();
    let from = ["WHERE", "GROUP", "ORDER"]
        .iter()
        .fold(from, |from, clause| from.split(clause).next().unwrap());
    sql.matches("SELECT").count() == 1
        && ![",", "JOIN", "view"].iter().any(|word| from.contains(word))
}

/// Runs all the statements and the chosen queries. Tallies those of one table, and then the others.
fn play(db: &Connection, records: &[Record], is_chosen: impl Fn(usize) -> bool) -> [Tally; 2] {
    let mut tallies = [Tally::default(), Tally::default()];
    for (index, record) in records.iter().enumerate() {
        match record.is_ordered {
            // Some statements are meant to fail.
            None => drop(db.sqlite().execute_batch(&record.sql)),
            Some(ordered) if is_chosen(index) => {
                tallies[usize::from(!reads_one_table(&record.sql))].add(compare(
                    db,
                    &record.sql,
                    ordered,
                ));
            }
            Some(_) => {}
        }
    }
    tallies
}

#[test]
fn sqllogictest() {
    let Some(data) = data() else { return };
    let step = 1000 / effort().min(1000);
    let files = Vec::from_iter(
        files(&data.join("sqllogictest"))
            .iter()
            .map(|path| records(path)),
    );
    let shares = files.iter().flat_map(|file| {
        (0..file.len())
            .step_by(SHARE * step)
            .map(move |start| (file, start))
    });
    let shares = Vec::from_iter(shares);
    let tallies = in_parallel(shares.len(), |index| {
        let ((file, start), db) = (
            shares[index],
            wrap(
                rusqlite::Connection::open_in_memory().unwrap(),
                Offload::Prefer,
            ),
        );
        let end = file.len().min(start + SHARE * step);
        play(&db, &file[..end], |index| {
            index >= start && index % step == step / 2
        })
    });
    let (single, others): (Vec<_>, Vec<_>) = tallies
        .into_iter()
        .map(|[single, other]| (single, other))
        .unzip();
    let [single, others] =
        [single, others].map(|tallies| tallies.into_iter().fold(Tally::default(), Tally::merge));
    let share = single.report("queries of one table");
    single
        .merge(others)
        .conclude("queries that read any table", 0.9);
    assert!(
        share >= 0.95,
        "too few queries of one table ran on the device"
    );
}

#[test]
fn cases_from_bug_reports() {
    let Some(data) = data() else { return };
    let (folder, all) = (
        tempfile::tempdir().unwrap(),
        records(&data.join("sqlite-cases.test")),
    );
    let (fresh, others): (Vec<_>, Vec<_>) = all
        .into_iter()
        .partition(|record| record.needs_new_database);
    let tallies = [("a", fresh), ("b", others)]
        .into_iter()
        .flat_map(|(name, records)| {
            let db = wrap(
                rusqlite::Connection::open(folder.path().join(name)).unwrap(),
                Offload::Prefer,
            );
            play(&db, &records, |_| true)
        });
    tallies
        .fold(Tally::default(), Tally::merge)
        .conclude("cases", 0.8);
}

#[test]
fn reports_on_chinook() {
    let Some(data) = data() else { return };
    let sqlite = rusqlite::Connection::open_with_flags(
        data.join("chinook/chinook.sqlite"),
        OpenFlags::SQLITE_OPEN_READ_ONLY,
    );
    check(&wrap(sqlite.unwrap(), Offload::Require), &[
        "SELECT ar.Name, count(*) AS tracks, round(sum(t.Milliseconds) / 6e4, 1) FROM Artist ar
         JOIN Album USING (ArtistId) JOIN Track t USING (AlbumId) GROUP BY ar.ArtistId ORDER BY 2 DESC, 1 LIMIT 10",
        "SELECT strftime('%Y', InvoiceDate) AS year, BillingCountry, sum(Total) FROM Invoice GROUP BY 1, 2 HAVING count(*) > 3",
        "SELECT e.FirstName || ' ' || e.LastName, m.LastName, count(c.CustomerId) FROM Employee e
         LEFT JOIN Employee m ON m.EmployeeId = e.ReportsTo LEFT JOIN Customer c ON c.SupportRepId = e.EmployeeId
         GROUP BY e.EmployeeId ORDER BY 1",
        "SELECT Name FROM Track t WHERE Composer LIKE '%mozart%' AND NOT EXISTS
         (SELECT 1 FROM InvoiceLine l WHERE l.TrackId = t.TrackId) ORDER BY 1",
        "WITH spent AS (SELECT CustomerId, sum(Total) AS total FROM Invoice GROUP BY 1)
         SELECT Email, (SELECT InvoiceDate FROM Invoice i WHERE i.CustomerId = c.CustomerId ORDER BY Total DESC, 1 LIMIT 1)
         FROM Customer c NATURAL JOIN spent WHERE total > (SELECT avg(total) FROM spent) ORDER BY Email",
        "SELECT g.Name, t.Name, max(Milliseconds) FROM Track t JOIN Genre g USING (GenreId) GROUP BY g.GenreId ORDER BY 1",
        "SELECT City FROM Customer INTERSECT SELECT City FROM Employee UNION SELECT Name FROM MediaType",
    ]);
}

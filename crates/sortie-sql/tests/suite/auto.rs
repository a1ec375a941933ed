//! Where `auto` takes a query, from its first run on.

use std::time::{Duration, Instant};

use sortie_sql::{Connection, Offload, rusqlite};

use crate::judge::{check, compare, ours, theirs};
use crate::{database, series, wrap};

/// Repeats a query, always with the right answer, until a device gives it. Says after how many runs.
fn settle(db: &Connection, sql: &str) -> usize {
    let (start, expected) = (Instant::now(), theirs(db, sql).unwrap());
    for runs in 0.. {
        let (table, placement) = ours(db, sql).unwrap();
        assert_eq!(table, expected, "{placement}");
        if placement.is_device() {
            return runs;
        }
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "{sql}: {placement}"
        );
    }
    unreachable!()
}

/// Makes SQLite sleep for a millisecond after so many steps, so that it is slow in any build.
fn slow_down(db: &mut Connection, steps: i32) {
    let sleep = || {
        std::thread::sleep(Duration::from_millis(1));
        false
    };
    db.with_sqlite_mut(|sqlite| sqlite.progress_handler(steps, Some(sleep)).unwrap());
}

#[test]
fn quick_queries_stay_in_sqlite() {
    let mut db = database(&format!(
        "CREATE TABLE tiny AS SELECT zeroblob(40e6); CREATE TABLE t(id INTEGER PRIMARY KEY, v);
         {} INSERT INTO t SELECT i * 1000, i % 9 FROM s",
        series(3000)
    ));
    slow_down(&mut db, 300);
    check(&db, &["SELECT sum(v) FROM t"]);
    db.set_offload(Offload::Auto);
    for sql in [
        "SELECT v FROM t WHERE id = 5000",
        "SELECT count(*) FROM tiny",
        "SELECT v FROM t LIMIT 3",
        "SELECT max(id) FROM t",
    ] {
        assert!(!compare(&db, sql, true).unwrap().is_device(), "{sql}");
    }
    settle(&db, "SELECT sum(v) FROM t");
}

#[test]
fn a_repeated_query_moves_and_no_run_pays_for_a_load() {
    // Nothing is rehearsed on one core.
    if std::thread::available_parallelism().unwrap().get() == 1 {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    // Pages are read a few at a time, or else rows are.
    for (file, kind) in [
        (folder.path().join("db"), "WITHOUT ROWID"),
        (":memory:".into(), ""),
    ] {
        let sqlite = rusqlite::Connection::open(file).unwrap();
        let script = format!(
            "PRAGMA journal_mode = wal; CREATE TABLE t(id INTEGER PRIMARY KEY, v, s) {kind};
             {} INSERT INTO t SELECT i, i % 9, printf('%.*c', 200 + i % 3, 'x') FROM s",
            series(3000)
        );
        sqlite.execute_batch(&script).unwrap();
        let mut db = wrap(sqlite, Offload::Auto);
        slow_down(&mut db, 500);
        // With `group_concat`, a query is always rehearsed first.
        let sql = "SELECT sum(v * length(s)), group_concat(v) FILTER (WHERE id < 9) FROM t";
        db.on_progress(|_| panic!("a run has waited for a load"));
        // What was read before a write must not be used after it.
        for _ in 0..3 {
            compare(&db, sql, true).unwrap();
        }
        db.sqlite()
            .execute_batch("UPDATE t SET v = v + 1 WHERE id < 50")
            .unwrap();
        assert!(settle(&db, sql) > 1);
        assert!(db.resident_bytes() > 3000);
    }
}

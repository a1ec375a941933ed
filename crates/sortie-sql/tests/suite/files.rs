//! Reading real files: their odd corners, their writers, and their damage.

use std::path::Path;

use sortie_sql::{Connection, Offload, rusqlite};

use crate::judge::{check, ours, theirs};
use crate::{effort, series, wrap};

const TOTAL: &[&str] = &["SELECT count(*), sum(v) FROM t"];

fn open(path: &Path, script: &str) -> Connection {
    let sqlite = rusqlite::Connection::open(path).unwrap();
    sqlite
        .execute_batch(&format!("PRAGMA synchronous = OFF; {script}"))
        .unwrap();
    wrap(sqlite, Offload::Require)
}

fn varied(len: usize) -> String {
    varied_with(len, "PRIMARY KEY (id))")
}

const KEYED: &str = "PRIMARY KEY (real DESC, id)) WITHOUT ROWID";

fn varied_with(len: usize, key: &str) -> String {
    format!(
        "CREATE TABLE t(id INTEGER, text TEXT, v INT, real REAL, twice AS (v * 2), blob, {key};
         {} INSERT INTO t SELECT (i - 50) * 1000003, printf('%.*c', i * i % 1500, 'x'), (i - 99) << (i % 57), i / 2.0,
           iif(i % 40, NULL, zeroblob(9000)) FROM s;
         DELETE FROM t WHERE id % 5 = 0;
         ALTER TABLE t ADD COLUMN late REAL DEFAULT '7';
         UPDATE t SET late = NULL WHERE id % 3 = 0;",
        series(len)
    )
}

#[test]
fn pages_of_every_kind_are_decoded() {
    let folder = tempfile::tempdir().unwrap();
    for (size, reserved, keyed) in [
        (512, 0, false),
        (512, 9, true),
        (1024, 37, false),
        (65536, 0, false),
        (4096, 0, true),
    ] {
        let db = open(
            &folder.path().join(format!("{size}{keyed}")),
            &format!("PRAGMA page_size = {size}"),
        );
        let mut reserved: i32 = reserved;
        // SAFETY: the connection is open, and this operation takes an `int`.
        unsafe {
            let (handle, operation) = (
                db.sqlite().handle(),
                rusqlite::ffi::SQLITE_FCNTL_RESERVE_BYTES,
            );
            rusqlite::ffi::sqlite3_file_control(
                handle,
                c"main".as_ptr(),
                operation,
                (&raw mut reserved).cast(),
            );
        }
        let script = if keyed {
            varied_with(600, KEYED)
        } else {
            varied(600)
        };
        db.sqlite().execute_batch(&script).unwrap();
        check(
            &db,
            &[
                "SELECT v FROM t",
                "SELECT id, text, v, real, blob, late FROM t",
                "SELECT twice, v FROM t",
            ],
        );
    }
}

#[test]
fn every_write_is_seen() {
    for mode in ["delete", "wal"] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        let setup = format!(
            "PRAGMA journal_mode = {mode}; CREATE TABLE t(v); {} INSERT INTO t SELECT i FROM s",
            series(3000)
        );
        let (db, other) = (
            open(&path, &setup),
            open(&path, "PRAGMA wal_autocheckpoint = 0"),
        );
        let steps = [
            (&other, "UPDATE t SET v = v + 1 WHERE v % 2"),
            (&db, "DELETE FROM t WHERE v < 100"),
            (
                &other,
                "PRAGMA wal_checkpoint(PASSIVE); INSERT INTO t SELECT v FROM t",
            ),
            (&db, "BEGIN; UPDATE t SET v = v + 5"),
            (&db, "SAVEPOINT s; DELETE FROM t WHERE v > 2000"),
            (&db, "ROLLBACK TO s"),
            (&db, "ROLLBACK"),
            (&other, "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"),
            (
                &other,
                "ALTER TABLE t RENAME TO old; CREATE TABLE t(w, v); INSERT INTO t VALUES (1, 2)",
            ),
            (&db, "CREATE TEMP TABLE t(v); INSERT INTO t VALUES (77)"),
            (
                &db,
                "DROP TABLE t; DROP TABLE t; ATTACH ':memory:' AS x; CREATE TABLE x.t AS SELECT 4 AS v",
            ),
            (
                &db,
                "DETACH x; ATTACH ':memory:' AS x; CREATE TABLE x.t AS SELECT 5 AS v",
            ),
        ];
        for (writer, script) in steps {
            check(&db, TOTAL);
            writer.sqlite().execute_batch(script).unwrap();
        }
        check(&db, TOTAL);
    }
}

#[test]
fn a_long_log_is_decoded_inside_a_transaction() {
    let folder = tempfile::tempdir().unwrap();
    // Its index has three regions.
    let mut db = open(
        &folder.path().join("db"),
        &format!(
            "PRAGMA page_size = 512; PRAGMA journal_mode = wal; PRAGMA wal_autocheckpoint = 0;
         CREATE TABLE t(v, pad); {} INSERT INTO t SELECT i, zeroblob(400) FROM s;
         UPDATE t SET v = -v WHERE v % 7 = 0; BEGIN",
            series(9000)
        ),
    );
    db.on_progress(|progress| assert!(progress.share.is_some(), "it is read by a statement"));
    check(&db, TOTAL);
}

#[test]
fn a_transaction_keeps_its_snapshot() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("db");
    let db = open(
        &path,
        "PRAGMA journal_mode = wal; CREATE TABLE t(v); INSERT INTO t VALUES (1); BEGIN; SELECT * FROM t",
    );
    let before = theirs(&db, TOTAL[0]).unwrap();
    open(&path, "INSERT INTO t VALUES (2)");
    assert_eq!(ours(&db, TOTAL[0]).unwrap().0, before);
    db.sqlite().execute_batch("COMMIT").unwrap();
    assert_ne!(ours(&db, TOTAL[0]).unwrap().0, before);
}

#[test]
fn a_busy_writer_never_tears_an_answer() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("db");
    let mut db = open(
        &path,
        &format!(
            "PRAGMA journal_mode = wal; CREATE TABLE t(v); {} INSERT INTO t SELECT 1000 FROM s",
            series(4000)
        ),
    );
    db.set_offload(Offload::Prefer);
    let expected = theirs(&db, TOTAL[0]).unwrap();
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let writer = open(&path, "PRAGMA wal_autocheckpoint = 20");
            for round in 0..300 * effort().min(20) {
                let row = round * 37 % 2000 + 1;
                let shift = format!("UPDATE t SET v = v + iif(rowid = {row}, 1, -1) WHERE rowid IN ({row}, {row} + 2000)");
                writer.sqlite().execute_batch(&shift).unwrap();
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
        });
        while !writer.is_finished() {
            assert_eq!(ours(&db, TOTAL[0]).unwrap().0, expected);
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_query_leaves_the_file_and_its_locks_alone() {
    use std::os::unix::fs::MetadataExt;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("db");
    let db = open(&path, &varied(300));
    let (bytes, inode) = (
        std::fs::read(&path).unwrap(),
        std::fs::metadata(&path).unwrap().ino(),
    );
    let locks = || {
        std::fs::read_to_string("/proc/locks")
            .unwrap_or_default()
            .matches(&format!(":{inode} "))
            .count()
    };
    db.sqlite()
        .execute_batch("BEGIN; SELECT count(*) FROM t")
        .unwrap();
    let held = locks();
    check(&db, &["SELECT text FROM t"]);
    assert_eq!(locks(), held);
    db.sqlite().execute_batch("COMMIT").unwrap();
    check(&db, &["SELECT real FROM t"]);
    assert!(std::fs::read(&path).unwrap() == bytes);
    // No read transaction is left to hold a writer up.
    open(&path, "PRAGMA busy_timeout = 0; DELETE FROM t");
}

#[test]
fn a_damaged_file_gives_an_error_or_rows() {
    damage(&varied(90));
    damage(&varied_with(90, KEYED));
}

fn damage(script: &str) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("db");
    drop(open(&path, &format!("PRAGMA page_size = 512; {script}")));
    let (sound, mut rng, mut errors) = (
        std::fs::read(&path).unwrap(),
        fastrand::Rng::with_seed(1),
        0,
    );
    for _ in 0..100 * effort().min(200) {
        let mut bytes = sound.clone();
        for _ in 0..rng.usize(1..12) {
            // Headers and cell pointers are at the start of a page.
            let at = 512 * rng.usize(1..bytes.len() / 512)
                + if rng.bool() {
                    rng.usize(..24)
                } else {
                    rng.usize(..512)
                };
            bytes[at] = [0, 0xff, 0x80, 2, rng.u8(..)][rng.usize(..5)];
        }
        std::fs::write(&path, &bytes).unwrap();
        // Everything is decoded, and no kernel need be compiled.
        if let Err(error) = ours(
            &open(&path, ""),
            "SELECT id, text, v, real, blob, late FROM t WHERE NULL",
        ) {
            assert_eq!(
                error.sqlite_error_code(),
                Some(rusqlite::ErrorCode::DatabaseCorrupt),
                "{error}"
            );
            errors += 1;
        }
    }
    assert!(errors > 12);
}

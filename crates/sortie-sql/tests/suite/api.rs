//! Statements, parameters, settings and Arrow.

use std::sync::mpsc::RecvTimeoutError;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sortie_sql::arrow_array::cast::AsArray;
use sortie_sql::arrow_array::types::{Float64Type, Int64Type};
use sortie_sql::arrow_schema::DataType;
use sortie_sql::rusqlite::functions::FunctionFlags;
use sortie_sql::rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use sortie_sql::rusqlite::{ErrorCode, params};
use sortie_sql::{Connection, Error, Offload};

use crate::judge::{Cell, check, compare, ours};
use crate::{database, device, series};

fn small() -> Connection {
    database(
        "CREATE TABLE t(n INT, s TEXT, r NUMERIC, m); INSERT INTO t VALUES (1, 'a', 1, 1), (2, 'B', 2.5, 'x'), (NULL, NULL, NULL, NULL)",
    )
}

#[test]
fn parameters_are_numbered_as_in_sqlite() {
    let db = small();
    let mut statement = db
        .prepare("SELECT ?, :x, ?5, ?, :x + n FROM t WHERE s = @s -- ?")
        .unwrap();
    for (text, sum) in [("a", 21), ("B", 22)] {
        let mut rows = statement
            .query(params![10, 20, 0, 0, 50, 60, text])
            .unwrap();
        let row = rows.next().unwrap().unwrap();
        assert_eq!(
            [0, 1, 2, 3, 4].map(|column| row.get::<i64>(column).unwrap()),
            [10, 20, 50, 60, sum]
        );
        assert!(row.get_ref(5).is_err() && row.get::<String>(0).is_err());
    }
    statement.bind_named("@s", "none").unwrap();
    assert!(statement.run().unwrap().next().unwrap().is_none());
    assert!(
        statement.bind(8, 1).is_err()
            && statement.bind(0, 1).is_err()
            && statement.bind_named(":y", 1).is_err()
    );
    assert!(statement.query(params![1]).is_err());
}

#[test]
fn any_statement_works() {
    let db = small();
    let mut insert = db
        .prepare("INSERT INTO t(n) VALUES (?) RETURNING n")
        .unwrap();
    let mut rows = insert.query(params![7]).unwrap();
    assert_eq!(rows.placement().to_string(), "sqlite: it is not a SELECT");
    assert!(
        rows.next().unwrap().is_some()
            && rows.next().unwrap().is_none()
            && rows.next().unwrap().is_none()
    );
    drop(rows);
    assert_eq!(ours(&db, "SELECT n FROM t WHERE n = 7").unwrap().0.len(), 1);
    assert!(db.prepare("SELECT 1; SELECT 2").is_err());
    assert!(db.prepare("/* nothing */").unwrap().is_empty());
    assert_eq!(
        db.prepare("SELECT x FROM t").unwrap_err().to_string(),
        "no such column: x"
    );
    assert!(
        matches!(ours(&db, "SELECT rank() OVER () FROM t"), Err(Error::Declined(why)) if why.contains("window"))
    );
}

#[test]
fn a_statement_follows_the_schema() {
    let db = small();
    let mut statement = db.prepare("SELECT * FROM t").unwrap();
    assert_eq!(statement.run().unwrap().column_names().len(), 4);
    db.sqlite()
        .execute_batch("ALTER TABLE t ADD COLUMN e DEFAULT 9")
        .unwrap();
    assert_eq!(
        statement
            .run()
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .get::<i64>(4)
            .unwrap(),
        9
    );
}

#[test]
fn what_the_application_replaces_stays_with_sqlite() {
    type Change = fn(&sortie_sql::rusqlite::Connection);
    let changes: [(&str, Change); 4] = [
        ("SELECT n FROM t WHERE s LIKE 'b'", |db| {
            db.execute_batch("PRAGMA case_sensitive_like = 1").unwrap()
        }),
        ("SELECT abs(n) FROM t", |db| {
            db.create_scalar_function("abs", 1, FunctionFlags::default(), |_| Ok(0))
                .unwrap()
        }),
        ("SELECT s FROM t ORDER BY s COLLATE NOCASE", |db| {
            db.create_collation("NOCASE", |a: &str, b: &str| b.cmp(a))
                .unwrap()
        }),
        ("SELECT n FROM t LIMIT 1", |db| {
            db.execute_batch("PRAGMA reverse_unordered_selects = 1")
                .unwrap()
        }),
    ];
    for (sql, change) in changes {
        let mut db = small();
        check(&db, &[sql]);
        change(db.sqlite());
        db.set_offload(Offload::Prefer);
        assert!(!compare(&db, sql, true).unwrap().is_device(), "{sql}");
    }
}

#[test]
fn an_authorizer_hides_columns() {
    let (mut db, sql) = (small(), "SELECT n, s FROM t");
    check(&db, &[sql]);
    let hide = |context: AuthContext| match context.action {
        AuthAction::Read {
            column_name: "s", ..
        } => Authorization::Ignore,
        _ => Authorization::Allow,
    };
    db.with_sqlite_mut(|db| db.authorizer(Some(hide))).unwrap();
    db.set_offload(Offload::Prefer);
    assert!(!compare(&db, sql, true).unwrap().is_device());
}

#[test]
fn a_long_script_is_taken_a_statement_at_a_time() {
    let (db, long) = (small(), "; ;");
    let statements = [
        format!("INSERT INTO t(s) VALUES ('{long}') /* {long} */;"),
        format!(
            "CREATE TRIGGER IF NOT EXISTS g AFTER DELETE ON t BEGIN {} END;",
            "SELECT 1;".repeat(2)
        ),
    ];
    let script = statements.concat().repeat(200);
    let mut rest = &script[..];
    for expected in statements.iter().cycle().take(400) {
        let (mut statement, after) = db.prepare_first(rest).unwrap();
        assert_eq!(&rest[..rest.len() - after.len()], expected);
        statement.execute(&[]).unwrap();
        rest = after;
    }
}

#[test]
fn a_load_reports_progress_and_can_be_interrupted() {
    let mut db = database(&format!(
        "CREATE TABLE t(k PRIMARY KEY, v) WITHOUT ROWID; {} INSERT INTO t SELECT i, i FROM s",
        series(40_000)
    ));
    let (seen, handle) = (
        Arc::new(Mutex::new(Vec::new())),
        db.sqlite().get_interrupt_handle(),
    );
    let log = seen.clone();
    db.on_progress(move |progress| {
        log.lock().unwrap().push(progress.rows);
        if log.lock().unwrap().len() == 1 {
            handle.interrupt();
        }
    });
    let error = ours(&db, "SELECT sum(v) FROM t").unwrap_err();
    assert_eq!(
        error.sqlite_error_code(),
        Some(ErrorCode::OperationInterrupted)
    );
    check(&db, &["SELECT sum(v) FROM t"]);
    assert_eq!(seen.lock().unwrap().last(), Some(&40_000));
}

#[test]
fn a_long_join_runs_in_rounds_and_can_be_interrupted() {
    let db = database(&format!(
        "CREATE TABLE t(v); {} INSERT INTO t SELECT i FROM s",
        series(65_000)
    ));
    let pairs = |most: usize, outputs: &str| {
        format!("SELECT {outputs} FROM t a, t b WHERE b.v <= {most} AND a.v + b.v = 65001")
    };
    // On two cores, that is more than one round.
    assert_eq!(
        ours(&db, &pairs(600, "sum(b.v)")).unwrap().0,
        [[Cell::Integer(600 * 601 / 2)]]
    );
    assert_eq!(ours(&db, &pairs(2200, "a.v")).unwrap().0.len(), 2200);
    let handle = db.sqlite().get_interrupt_handle();
    let (done, wait) = std::sync::mpsc::channel::<()>();
    let interrupter = std::thread::spawn(move || {
        while wait.recv_timeout(Duration::from_millis(50)) == Err(RecvTimeoutError::Timeout) {
            handle.interrupt();
        }
    });
    let outcome = ours(&db, &pairs(65_000, "sum(b.v)"));
    drop(done);
    interrupter.join().unwrap();
    match outcome {
        // A GPU may end first.
        Ok((rows, _)) if !device().runs_native() => {
            assert_eq!(rows, [[Cell::Integer(65_000 * 65_001 / 2)]])
        }
        outcome => assert_eq!(
            outcome.unwrap_err().sqlite_error_code(),
            Some(ErrorCode::OperationInterrupted)
        ),
    }
}

#[test]
fn a_huge_query_is_left_to_sqlite() {
    let mut db = small();
    db.set_offload(Offload::Prefer);
    let deep = format!("SELECT n{} FROM t", " + n".repeat(900));
    let doubling = format!(
        "SELECT {}n{} FROM t",
        "(".repeat(40),
        " BETWEEN 0 AND 1)".repeat(40)
    );
    for sql in [deep, doubling] {
        assert_eq!(
            ours(&db, &sql).unwrap().1.to_string(),
            "sqlite: it is too large"
        );
    }
}

#[test]
fn arrow_is_the_same_from_either_side() {
    let mut db = small();
    let mut batches = |offload| {
        db.set_offload(offload);
        db.prepare("SELECT n, s, r, m, NULL, n / 2.0 FROM t")
            .unwrap()
            .run()
            .unwrap()
            .into_arrow()
            .unwrap()
    };
    let [batch] = &batches(Offload::Require)[..] else {
        panic!("there is one batch")
    };
    assert_eq!(batches(Offload::Never), std::slice::from_ref(batch));
    assert_eq!(
        Vec::from_iter(batch.column(0).as_primitive::<Int64Type>()),
        [Some(1), Some(2), None]
    );
    assert_eq!(
        Vec::from_iter(batch.column(1).as_string::<i64>()),
        [Some("a"), Some("B"), None]
    );
    assert_eq!(
        Vec::from_iter(batch.column(2).as_primitive::<Float64Type>()),
        [Some(1.0), Some(2.5), None]
    );
    assert!(matches!(batch.column(3).data_type(), DataType::Union(..)));
}

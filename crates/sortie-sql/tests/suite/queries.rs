//! Queries on tables that are large enough to take the paths that small ones never do.

use sortie_sql::{Connection, Layout, Offload, Placement};

use crate::judge::{check, compare};
use crate::{database, series};

/// A column of each width and coding, with few keys and with many.
fn large(len: usize) -> Connection {
    database(&format!(
        "CREATE TABLE t(id INTEGER PRIMARY KEY, byte INT, short INT, word INT, wide INT, whole REAL, real REAL, few TEXT, many TEXT, any);
         {} INSERT INTO t SELECT i, i * 7 % 199 - 99, nullif(i * 31 % 5003, 9), i * 40503 % 1000003, i % 1000 * 12345678901,
           i % 50, nullif(i * 13 % 10007, 5) / 7.0, char(97 + i % 5), printf('%x Ré %d', i * 2654435761 % 1000003, i % 77),
           CASE i % 3 WHEN 0 THEN i % 11 WHEN 1 THEN i % 7 + 0.5 ELSE 'x' || i % 2 END FROM s;
         CREATE TABLE d(key INT, name TEXT);
         {} INSERT INTO d SELECT i % 150 - 60, 'n' || i FROM s;",
        series(len),
        series(200),
    ))
}

#[test]
fn every_layout_gives_the_same_answers() {
    let mut db = large(70_001);
    for layout in [Layout::Rows, Layout::Block, Layout::Shards] {
        db.set_layout(layout);
        check(
            &db,
            &[
                "SELECT id, byte, real FROM t WHERE byte > 90 AND short < 2500 AND word % 2 AND wide > 0 AND real < 900",
                "SELECT count(short), sum(byte), sum(wide), avg(real), max(word), min(real), sum(whole), total(any) FROM t WHERE id > 2",
            ],
        );
    }
}

#[test]
fn groups_sorts_and_text() {
    check(
        &large(70_001),
        &[
            "SELECT byte, count(*), sum(real), min(few), sum(wide), sum(byte) FROM t GROUP BY byte",
            "SELECT word, count(*), avg(real) FROM t WHERE byte <> 3 GROUP BY word",
            "SELECT wide, real, any, count(*) FROM t WHERE byte > 50 GROUP BY 1, 2, 3",
            "SELECT few, count(DISTINCT short), max(many), max(any) FROM t GROUP BY few",
            "SELECT id, real FROM t ORDER BY real DESC, few LIMIT 7 OFFSET 2",
            "SELECT DISTINCT short / 10, few FROM t ORDER BY 1 DESC NULLS FIRST, 2",
            "SELECT many FROM t WHERE many LIKE '%a_ r_ 1%' OR many LIKE 'FF%7' OR many < '1001' ORDER BY many",
            "SELECT substr(many, 1, 2), count(*) FROM t WHERE many NOT LIKE '%é 7%' GROUP BY 1",
            "SELECT id, byte || few FROM t WHERE round(real, 1) = 7.1",
        ],
    );
}

#[test]
fn joins() {
    check(
        &large(20_001),
        &[
            "SELECT name, count(*), sum(real) FROM t JOIN d ON key = byte GROUP BY name",
            "SELECT count(*), count(name), sum(id) FROM t LEFT JOIN d ON key = byte AND name < 'n' || whole",
            "SELECT count(*), sum(b.id) FROM t a JOIN t b ON a.real = b.real AND a.few = b.few WHERE a.byte = 0",
            "SELECT id FROM t WHERE id < 12 AND real * 90 > (SELECT avg(real) FROM t u WHERE u.few = t.few) AND short IN (SELECT word / 7 FROM t)",
        ],
    );
}

#[test]
fn a_table_beyond_the_budget_is_read_in_parts() {
    let mut db = large(9000);
    db.set_memory_budget(12_000);
    for sql in [
        "SELECT id, real, many FROM t WHERE byte = 7",
        "SELECT count(*), sum(word), avg(whole), min(real), count(DISTINCT few), sum(byte) FILTER (WHERE id > 8000) FROM t",
        "SELECT few, id, max(word) FROM t GROUP BY few HAVING count(short) > 1 ORDER BY 3",
        "SELECT id FROM t ORDER BY real DESC LIMIT 5 OFFSET 1",
        "SELECT DISTINCT word % 7 FROM t",
        "SELECT word FROM t LIMIT 3 OFFSET 4000",
        "SELECT name, sum(word) FROM d JOIN t ON key = byte GROUP BY name",
    ] {
        let placement = compare(&db, sql, true).unwrap();
        assert!(
            matches!(placement, Placement::Device { in_parts: true, .. }),
            "{sql}: {placement}"
        );
        assert!(db.resident_bytes() <= 12_000);
    }
}

#[test]
fn a_device_without_memory_leaves_the_query_to_sqlite() {
    let (mut db, device) = (large(9000), crate::device());
    db.set_device(device.clone());
    db.set_offload(Offload::Prefer);
    device.set_memory_limit(20_000);
    let placement = compare(&db, "SELECT real FROM t ORDER BY real, word", true).unwrap();
    assert!(
        placement.to_string().contains("out of memory"),
        "{placement}"
    );
}

#[test]
fn texts_that_start_alike_are_sorted_by_each_collation() {
    let (db, mut rng) = (
        database("CREATE TABLE t(s); BEGIN"),
        fastrand::Rng::with_seed(1),
    );
    for row in 0..8000 {
        let start = b"Shared start ".repeat([0, 1, 1, 25][row % 4]);
        let end = (0..rng.usize(..11)).map(|_| b"aA \0_\xff"[rng.usize(..6)]);
        let kind = if row % 9 == 0 { "BLOB" } else { "TEXT" };
        let insert = format!("INSERT INTO t VALUES (CAST(? AS {kind}))");
        let bytes = Vec::from_iter(start.into_iter().chain(end));
        db.sqlite().execute(&insert, [bytes]).unwrap();
    }
    check(
        &db,
        &[
            "SELECT rowid FROM t ORDER BY s COLLATE NOCASE",
            "SELECT rowid FROM t ORDER BY s COLLATE RTRIM",
            "SELECT rowid FROM t ORDER BY coalesce(s || NULL, s, 'two dictionaries')",
        ],
    );
}

#[test]
fn wide_tables_and_long_lists() {
    let list =
        |len: usize, each: fn(usize) -> String| Vec::from_iter((0..len).map(each)).join(", ");
    let db = database(&format!(
        "CREATE TABLE t(s TEXT COLLATE NOCASE, {}); {} INSERT INTO t SELECT nullif('k' || i, 'k7'), {} FROM s",
        list(60, |column| format!("c{column}")),
        series(50),
        list(60, |column| format!("i + {column}")),
    ));
    let words = list(5000, |number| format!("'K{}'", 3 * number));
    check(
        &db,
        &[
            "SELECT * FROM t",
            &format!(
                "SELECT {} FROM t",
                list(60, |column| format!("sum(c{column})"))
            ),
            &format!(
                "SELECT s IN ({words}, x'6b31', 4), s NOT IN ({words}, NULL), +s COLLATE BINARY IN ({words}) FROM t"
            ),
        ],
    );
}

#[test]
fn sums_keep_what_rounding_loses() {
    let db = database(
        "CREATE TABLE t(g, v); INSERT INTO t VALUES (1, 1e16), (1, 1.0), (1, -1e16), (2, 18014398509481986), (2, -18014398509481985)",
    );
    check(
        &db,
        &["SELECT g, sum(v), avg(v), total(v) FROM t GROUP BY g"],
    );
}

#[test]
fn sums_lose_nothing_where_many_lanes_meet() {
    // Each key has whole runs of three, and half of the rows have key 0.
    let db = database(&format!(
        "CREATE TABLE t(few INT, many INT, v REAL);
         {} INSERT INTO t SELECT (i - 1) / 3 % 7, (i - 1) / 3 % 2 * ((i - 1) / 3),
           CASE i % 3 WHEN 0 THEN 1e16 WHEN 1 THEN 1.0 ELSE -1e16 END FROM s",
        series(90_000)
    ));
    check(
        &db,
        &[
            "SELECT sum(v) FROM t",
            "SELECT few, sum(v) FROM t GROUP BY few",
            "SELECT many, sum(v) FROM t GROUP BY many",
        ],
    );
}

#[test]
fn odd_names_types_and_collations() {
    let mut db = database(
        r#"CREATE TABLE t(a, e "", s TEXT); INSERT INTO t VALUES (3, 1, '[1]'), (4, 2, '"x"');
           CREATE VIEW v AS SELECT likely(s) FROM t"#,
    );
    check(
        &db,
        &[
            r#"SELECT true, "column1" FROM (SELECT a AS "true" FROM t)"#,
            "SELECT (SELECT max(s) FROM v) FROM t",
            "SELECT s COLLATE NOCASE AS x FROM t WHERE upper(x) <> s AND upper(s) = x",
            r#"SELECT e = '1', s IN ((SELECT '"X"') COLLATE NOCASE) FROM t"#,
        ],
    );
    db.set_offload(Offload::Prefer);
    compare(&db, "SELECT json_array(max(json(s))) FROM t", true).unwrap();
}

#[test]
fn what_depends_on_the_plan_stays_with_sqlite() {
    let mut db = database(
        "CREATE TABLE t(a, b); CREATE INDEX i ON t(a, b); INSERT INTO t VALUES (2, 9), (1, 8), (1, 7), (3, 9223372036854775807)",
    );
    db.set_offload(Offload::Prefer);
    for sql in [
        "SELECT a FROM t WHERE a > 0 LIMIT 1",
        "SELECT a, b FROM t GROUP BY a",
        "SELECT group_concat(b) FROM t WHERE a = 1",
        "SELECT (SELECT b FROM t WHERE a = 1) FROM t",
        "SELECT sum(b) FROM t",
        "SELECT DISTINCT b % 2 FROM t ORDER BY rowid DESC",
    ] {
        assert!(!compare(&db, sql, true).unwrap().is_device(), "{sql}");
    }
}

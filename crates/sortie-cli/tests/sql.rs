//! `sortie sql`, as a user runs it.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

/// Whether it succeeded, its output and its errors.
fn sql(database: &Path, arguments: &[&str], input: impl AsRef<[u8]>) -> (bool, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sortie"));
    command
        .arg("sql")
        .arg(database)
        .args(["--device", "cpu"])
        .args(arguments);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_ref())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    let [out, errors] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.success(), out, errors)
}

const TABLE: &str =
    "CREATE TABLE t(n, s); INSERT INTO t VALUES (1, 'a;\"b\"'), (2.5, ''), (NULL, NULL);";

#[test]
fn a_mistyped_path_creates_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("db");
    let (succeeded, _, errors) = sql(&path, &[TABLE], "");
    assert!(
        !succeeded && errors.contains("--create") && !path.exists(),
        "{errors}"
    );
    assert!(sql(&path, &["--create", TABLE], "").0);
    assert_eq!(sql(&path, &[], ".tables").1, "t\n");
}

#[test]
fn formats() {
    let query = format!("{TABLE} SELECT * FROM t; SELECT * FROM t WHERE 0");
    let print = |format| sql(Path::new(":memory:"), &["--format", format, &query], "").1;
    assert_eq!(print("csv"), "n,s\n1,\"a;\"\"b\"\"\"\n2.5,\"\"\n,\n");
    assert_eq!(
        print("json"),
        "[{\"n\":1,\"s\":\"a;\\\"b\\\"\"},\n{\"n\":2.5,\"s\":\"\"},\n{\"n\":null,\"s\":null}]\n"
    );
    assert!(print("table").starts_with("n    s\n-    -\n1    a;\"b\"\n2.5"));
}

#[test]
fn scripts_from_other_systems() {
    let script = "\u{feff}# a title\r\n/* a remark */\r\n.tables\r\nSELECT length('é\r\nb') AS n; -- done\r\n\r\nnonsense";
    let wide = Vec::from_iter(script.encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [script.as_bytes(), &wide] {
        let (_, out, errors) = sql(Path::new(":memory:"), &["--format", "csv"], bytes);
        assert_eq!(out, "n\n3\n");
        assert!(
            errors.starts_with("error: line 7: near \"nonsense\""),
            "{errors}"
        );
    }
}

#[test]
fn a_script_goes_on_after_an_error() {
    let script = format!(
        "{TABLE}\nSELEC 'x;y'; SELECT count(n)\nFROM t;\n-- a remark\nSELECT random() FROM t;\nSELECT max(n) FROM t"
    );
    let options = ["--offload", "require", "--explain", "--format", "csv"];
    let (succeeded, out, errors) = sql(Path::new(":memory:"), &options, &script);
    assert_eq!((succeeded, &out[..]), (false, "count(n)\n2\nmax(n)\n2.5\n"));
    let starts = Vec::from_iter(errors.lines().map(|line| line.split(':').next().unwrap()));
    assert_eq!(
        starts,
        [
            "sqlite", "sqlite", "error", "device", "error", "device", "error"
        ],
        "{errors}"
    );
}

#[test]
fn semicolons_that_end_no_statement() {
    // Asking SQLite at each of these would take minutes.
    let text = "a; -- b;\n".repeat(100_000);
    let script = format!(
        "SELECT nonsense('{text}'); /* it's;\n*/\n.tables\nCREATE TABLE [t;'](\"-;\", `;`); -- '
         CREATE TRIGGER r AFTER INSERT ON [t;'] BEGIN\nSELECT 1;\nEND;
         SELECT length('{text}') / 9 - 1 AS n;\n.tables"
    );
    let (_, out, errors) = sql(Path::new(":memory:"), &["--format", "csv"], script);
    assert_eq!(out, "n\n99999\nt;'\n");
    assert!(errors.ends_with("a statement failed\n"));
}

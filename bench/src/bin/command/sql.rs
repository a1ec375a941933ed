//! `sortie sql`: large results in each format, and long scripts on standard input.

use std::fs;

use anyhow::{Result, ensure};

use crate::Job;
use crate::shell::{Run, Shell};

const fn job(name: &'static str, usual: usize, run: fn(&Shell, usize) -> Result<Run>) -> Job {
    Job {
        name,
        small: 100,
        usual,
        foreign: false,
        run,
    }
}

pub const JOBS: &[Job] = &[
    job("sql: rows as a table", 200_000, |shell, rows| {
        print(shell, rows, "table", 2)
    }),
    job("sql: rows as CSV", 200_000, |shell, rows| {
        print(shell, rows, "csv", 1)
    }),
    job("sql: rows as JSON", 200_000, |shell, rows| {
        print(shell, rows, "json", 0)
    }),
    job("sql: a script of inserts", 20_000, inserts),
    job("sql: a script of look-ups", 20_000, look_ups),
];

fn script(shell: &Shell, options: &str, text: &str) -> Result<Run> {
    fs::write(shell.folder.join("script.sql"), text)?;
    shell.run(&format!("sql {options} <script.sql"))
}

/// The name of a file with a table of so many rows. A third of them have `amount < 0`.
fn sales(shell: &Shell, rows: usize) -> Result<String> {
    let name = format!("sales-{rows}.db");
    if !shell.folder.join(&name).exists() {
        let text = format!(
            "PRAGMA synchronous = OFF;
             CREATE TABLE sales(id INTEGER PRIMARY KEY, amount INT, price REAL, note TEXT);
             WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {rows})
             INSERT INTO sales SELECT i, iif(i % 3, i * i % 9973, -i), i * 7 % 100003 / 100.0,
                 iif(i % 11, 'order ', 'a \"rush\", ') || (i * 31 % 5003) FROM s"
        );
        script(shell, &format!("{name} --create"), &text)?;
    }
    Ok(name)
}

fn print(shell: &Shell, rows: usize, format: &str, header: usize) -> Result<Run> {
    let options = format!("{} --format {format}", sales(shell, rows)?);
    let run = script(shell, &options, "SELECT * FROM sales WHERE amount >= 0")?;
    let lines = run.output.lines().count();
    ensure!(lines == header + rows - rows / 3, "{lines} lines");
    Ok(run)
}

fn inserts(shell: &Shell, rows: usize) -> Result<Run> {
    let lines =
        (1..=rows).map(|i| format!("INSERT INTO t VALUES ({i}, 'it''s; row {i}', {i}.5);\n"));
    let text = format!(
        "CREATE TABLE t(a, b, c); BEGIN;\n{}COMMIT; SELECT sum(a) AS n FROM t;",
        String::from_iter(lines)
    );
    let run = script(shell, ":memory: --format csv", &text)?;
    let expected = format!("n\n{}\n", rows * (rows + 1) / 2);
    ensure!(run.output == expected, "the sum is {}", run.output);
    Ok(run)
}

fn look_ups(shell: &Shell, count: usize) -> Result<Run> {
    let options = format!("{} --format csv", sales(shell, 200_000)?);
    let lines = (1..=count).map(|i| format!("SELECT id FROM sales WHERE id = {i};\n"));
    let run = script(shell, &options, &String::from_iter(lines))?;
    let expected = String::from_iter((1..=count).map(|i| format!("id\n{i}\n")));
    ensure!(run.output == expected, "other rows came back");
    Ok(run)
}

//! `sortie pow`. What `cpu` says of a table with wrong hashes makes the table with right ones.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::Job;
use crate::shell::{Run, Shell};

pub const JOBS: &[Job] = &[
    Job {
        name: "pow hash: bytes, cn-pico",
        small: 10,
        usual: 5000,
        foreign: false,
        run: hash,
    },
    Job {
        name: "pow search: nonces, cn-pico",
        small: 10,
        usual: 1000,
        foreign: false,
        run: search,
    },
    Job {
        name: "pow verify: rows, cn-pico",
        small: 10,
        usual: 1000,
        foreign: false,
        run: |shell, rows| verify(shell, rows, "cn-pico", "difficulty", |_| "1".into()),
    },
    Job {
        name: "pow verify: heights, cn/r",
        small: 1,
        usual: 100,
        foreign: false,
        run: |shell, rows| {
            verify(shell, rows, "cn/r", "height", |row| {
                (1_806_260 + row).to_string()
            })
        },
    },
    Job {
        name: "pow verify: rows, rx/0",
        small: 1,
        usual: 30,
        foreign: false,
        run: |shell, rows| verify(shell, rows, "rx/0", "key", |_| "6b6579".into()),
    },
];

/// A blob of 76 bytes, with this nonce.
fn blob(nonce: usize) -> String {
    let nonce = (nonce as u32).swap_bytes();
    format!("{}{nonce:08x}{}", "5a".repeat(39), "c3".repeat(33))
}

fn on_cpu<'a>(shell: &Shell<'a>) -> Shell<'a> {
    Shell {
        device: "cpu",
        ..*shell
    }
}

fn hash(shell: &Shell, bytes: usize) -> Result<Run> {
    let line = format!("pow hash --algo cn-pico {}", "e7".repeat(bytes));
    let run = shell.run(&line)?;
    ensure!(
        run.output == on_cpu(shell).run(&line)?.output,
        "cpu has another hash"
    );
    Ok(run)
}

fn search(shell: &Shell, nonces: usize) -> Result<Run> {
    let run = shell.run(&format!(
        "pow search --algo cn-pico --blob {} --difficulty 2 --nonces 0..{nonces}",
        blob(0)
    ))?;
    let last = run
        .output
        .lines()
        .last()
        .and_then(|line| line.split_once(' '));
    let (nonce, found) = last.context("nothing was found")?;
    let line = format!("pow hash --algo cn-pico {}", blob(nonce.parse()?));
    ensure!(
        on_cpu(shell).run(&line)?.output.trim() == found,
        "cpu has another hash"
    );
    Ok(run)
}

/// `rest` gives a row's field in the last column.
fn verify(
    shell: &Shell,
    rows: usize,
    algo: &str,
    column: &str,
    rest: fn(usize) -> String,
) -> Result<Run> {
    let name = format!("{}-{rows}.tsv", algo.replace('/', "-"));
    let (path, line) = (shell.folder.join(&name), format!("pow verify {name}"));
    let write = |hashes: Vec<&str>| {
        let row = |(row, hash)| format!("{algo}\t{}\t{hash}\t{}\n", blob(row), rest(row));
        let rows = String::from_iter(hashes.into_iter().enumerate().map(row));
        fs::write(&path, format!("algo\tinput\thash\t{column}\n{rows}"))
    };
    if !path.exists() {
        write(vec![&"00".repeat(32); rows])?;
        let said = on_cpu(shell).attempt(&line)?.output;
        let hashes = said.split("the hash is ").skip(1);
        write(hashes.filter_map(|rest| rest.get(..64)).collect())?;
    }
    let run = shell.run(&line)?;
    ensure!(
        run.output.trim() == format!("{rows} of {rows} rows passed"),
        "{}",
        run.output
    );
    Ok(run)
}

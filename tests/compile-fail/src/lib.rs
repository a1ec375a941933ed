//! Compiles each file of `cases/`. A line that ends in `//~ token => text` must get an error that
//! starts at that token and holds that text.
//!
//! It calls rustc on the `sortie` that is built already, where trybuild would build another.
#![cfg(test)]

use std::iter::successors;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

/// The newest build of `sortie` in a folder.
fn library(folder: &Path) -> PathBuf {
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let builds = paths.filter(|path| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("libsortie-") && name.ends_with(".rlib")
    });
    let newest = builds.max_by_key(|path| path.metadata().unwrap().modified().unwrap());
    newest.expect("cargo builds `sortie` beside this test")
}

/// The errors in a file, as JSON.
fn errors(file: &Path) -> Vec<Value> {
    let test = env::current_exe().unwrap();
    let folder = test.parent().unwrap();
    let output = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args([
            "--edition=2024",
            "--crate-type=lib",
            "--emit=metadata",
            "--error-format=json",
        ])
        .arg(format!(
            "--out-dir={}",
            folder.join("compile-fail").display()
        ))
        .arg(format!("-Ldependency={}", folder.display()))
        .args(["--extern", &format!("sortie={}", library(folder).display())])
        .arg(file)
        .output()
        .unwrap();
    let all = serde_json::Deserializer::from_slice(&output.stderr).into_iter::<Value>();
    all.map(Result::unwrap)
        .filter(|one| one["level"] == "error")
        .collect()
}

fn check(name: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("cases/{name}.rs"));
    let (source, errors) = (fs::read_to_string(&file).unwrap(), errors(&file));
    let rendered = |error: &Value| error["rendered"].as_str().unwrap().to_owned();
    assert!(source.contains("//~"));
    let mut missing = Vec::new();
    for (line, number) in source.lines().zip(1..) {
        let Some((code, expected)) = line.split_once("//~ ") else {
            continue;
        };
        let (token, text) = expected.split_once(" => ").unwrap();
        let is_here = |span: &Value| {
            let mut calls = successors(Some(span), |span| span.pointer("/expansion/span"));
            let Some(here) = calls.find(|span| span["file_name"].as_str() == file.to_str()) else {
                return false;
            };
            let column = here["column_start"].as_u64().unwrap() as usize;
            let at_token = code
                .get(column - 1..)
                .is_some_and(|rest| rest.starts_with(token));
            span["is_primary"] == true && here["line_start"] == number && at_token
        };
        // The rendered error quotes this very line.
        let says = |error: &Value| rendered(error).replace(expected, "").contains(text);
        let spans = |error: &Value| error["spans"].as_array().unwrap().iter().any(is_here);
        if !errors.iter().any(|error| spans(error) && says(error)) {
            missing.push(format!("{number}: {line}\n"));
        }
    }
    let all = String::from_iter(errors.iter().map(rendered));
    assert!(
        missing.is_empty(),
        "no such error at\n{}\n{all}",
        missing.concat()
    );
}

#[test]
fn unmarked_code() {
    check("unmarked");
}

#[test]
fn what_a_device_lacks() {
    check("unsupported");
}

#[test]
fn misleading_names() {
    check("names");
}

#[test]
fn methods_that_hide_those_of_a_blanket_impl() {
    check("blankets");
}

#[test]
fn misplaced_attributes() {
    check("items");
}

#[test]
fn captures() {
    check("captures");
}

#[test]
fn aliasing_or_outliving_a_buffer() {
    check("borrows");
}

//! Reads the claims in a tab-separated file.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use sortie_pow::{Claim, Function};

use super::bytes;

/// The first three must be there.
const COLUMNS: [&str; 6] = ["algo", "input", "hash", "key", "height", "difficulty"];

/// The fields of a line. No field of ours holds a tab or a line break, so quotes are only trimmed:
/// were they obeyed, a stray one in a comment would hide the rows after it.
fn fields(line: &str) -> Vec<&str> {
    line.split('\t')
        .map(|field| field.trim().trim_matches('"').trim())
        .collect()
}

fn number<T: FromStr>(column: &str, field: Option<&str>) -> Result<Option<T>> {
    let parse = |text: &str| {
        // A column with gaps comes out of pandas as floats.
        let digits = text.strip_suffix(".0").unwrap_or(text);
        digits.parse().map_err(|_| {
            anyhow!("the {column} `{text}` is not a whole number in plain digits, or is too large")
        })
    };
    field.filter(|text| !text.is_empty()).map(parse).transpose()
}

fn claim([algo, input, hash, key, height, difficulty]: [Option<&str>; 6]) -> Result<Claim> {
    let mut function = Function::new(algo.context("the row has no algo")?.parse()?);
    if let Some(key) = key {
        function = function.key(&bytes("the key", key)?);
    }
    let hash = bytes("the hash", hash.context("the row has no hash")?)?;
    Ok(Claim {
        function: number("height", height)?
            .into_iter()
            .fold(function, Function::height),
        input: bytes("the input", input.context("the row has no input")?)?,
        hash: hash[..]
            .try_into()
            .map_err(|_| anyhow!("the hash has {} bytes, not 32", hash.len()))?,
        difficulty: number("difficulty", difficulty)?,
    })
}

/// The number of each line that holds a row, with its claim or why it has none.
pub fn read(path: &Path) -> Result<Vec<(usize, Result<Claim>)>> {
    let content = std::fs::read(path)?;
    let text = encoding_rs::UTF_8.decode(&content).0.replace("\r\n", "\n");
    let lines = (1..).zip(text.split(['\n', '\r']).map(fields));
    let mut lines = lines.filter(|(_, fields)| fields.iter().any(|field| !field.is_empty()));
    // What stands above the header is a title.
    let header = lines.find(|(_, fields)| {
        let words = || {
            fields
                .iter()
                .flat_map(|field| field.split(|c: char| !c.is_alphanumeric()))
        };
        let is_named = |column: &&&str| words().any(|word| word.eq_ignore_ascii_case(column));
        COLUMNS[..3].iter().filter(is_named).count() >= 2
    });
    let (first, names) = header.context("no line names the columns algo, input and hash")?;
    if let [only] = names[..]
        && let Some(mark) = only.matches([',', ';', '|', ' ']).next()
    {
        bail!("line {first} has `{mark}` between its names: save the file with tabs");
    }
    let mut places = [None; 6];
    for (index, column) in COLUMNS.into_iter().enumerate() {
        let mut found = (0..names.len()).filter(|&place| names[place].eq_ignore_ascii_case(column));
        places[index] = found.next();
        ensure!(
            found.next().is_none(),
            "line {first} names the column `{column}` twice"
        );
        ensure!(
            index >= 3 || places[index].is_some(),
            "line {first} has no column `{column}`: it must name algo, input and hash"
        );
    }
    let rows = Vec::from_iter(lines.map(|(line, fields)| {
        let extra = fields
            .iter()
            .skip(names.len())
            .any(|field| !field.is_empty());
        let claim = claim(places.map(|place| fields.get(place?).copied()));
        (
            line,
            if extra {
                Err(anyhow!(
                    "the row has more fields than line {first} has names"
                ))
            } else {
                claim
            },
        )
    }));
    ensure!(!rows.is_empty(), "it has no rows");
    Ok(rows)
}

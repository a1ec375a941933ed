//! Writes a random program for each seed in `SORTIE_RANDOM_SEEDS`, which is `FROM..TO`.

mod expr;
mod program;
mod stmt;
mod ty;

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=SORTIE_RANDOM_SEEDS");
    let seeds = env::var("SORTIE_RANDOM_SEEDS").unwrap_or("0..32".into());
    let (from, to) = seeds.split_once("..").ok_or("the seeds must be FROM..TO")?;
    let (mut source, mut cases) = (String::new(), String::new());
    for seed in from.parse::<u64>()?..to.parse()? {
        // Every other program can run on a device that lacks `f64`.
        let widest = ["f64", "f32"][seed as usize % 2];
        let program = program::Program::write(seed).replace("f64", widest);
        writeln!(source, "#[device]\n{program}")?;
        writeln!(
            cases,
            "Case {{ seed: {seed}, native: program_{seed}, call: |b, arguments| \
             b.call(arguments, kernel!(|input, table| program_{seed}(&input, table))) }},"
        )?;
    }
    writeln!(source, "pub const CASES: &[Case] = &[\n{cases}];")?;
    fs::write(
        PathBuf::from(env::var("OUT_DIR")?).join("programs.rs"),
        source,
    )?;
    Ok(())
}

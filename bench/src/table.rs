//! Runs the rows that the command line asks for, and prints a Markdown table.

use crate::timing::duration;
use crate::{Bench, Family, Race, Row};
use anyhow::{Context, Result, anyhow, ensure};
use clap::Parser;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Times Sortie beside its peers. A speed above 1 means that Sortie is faster.
#[derive(Parser)]
struct Options {
    /// Run only the rows whose names contain one of these
    filters: Vec<String>,
    /// The device, such as cpu, cuda or opencl:1 [default: the best]
    #[arg(long)]
    device: Option<String>,
    /// Leave out sizes below 2^N items
    #[arg(long, value_name = "N", default_value_t = 0)]
    min: u32,
    /// Leave out sizes above 2^N items
    #[arg(long, value_name = "N", default_value_t = 28)]
    max: u32,
}

impl Options {
    fn wants(&self, row: &Row, size: usize) -> bool {
        let named = self.filters.iter().any(|text| row.name.contains(text));
        (named || self.filters.is_empty()) && (self.min..=self.max).contains(&size.ilog2())
    }
}

/// Runs a row at one size. A panic is that row's failure alone.
fn measure(bench: &Bench, row: &Row, size: usize) -> Result<Race> {
    catch_unwind(AssertUnwindSafe(|| (row.run)(bench, size)))
        .unwrap_or_else(|_| Err(anyhow!("panicked")))
}

/// A benchmark's `main`. `rows` gives those that have a peer on a kind of device.
pub fn run(rows: impl FnOnce(Family) -> Vec<Row>) -> Result<()> {
    let options = Options::parse();
    let bench = Bench::open(options.device.as_deref()).context("cannot open the device")?;
    let rows = rows(bench.family);
    let wanted: Vec<(&Row, usize)> = rows
        .iter()
        .flat_map(|row| row.sizes.iter().map(move |&size| (row, size)))
        .filter(|&(row, size)| options.wants(row, size))
        .collect();
    let names = Vec::from_iter(rows.iter().map(|row| &row.name[..])).join("; ");
    ensure!(!wanted.is_empty(), "no row matches; the rows are: {names}");

    println!("Device: {}\n", bench.device.name());
    println!("| Work | Items | Peer | Sortie's time | Peer's time | Speed |");
    println!("| --- | --- | --- | ---: | ---: | ---: |");
    let mut failures = 0;
    for (row, size) in wanted {
        let items = match size > 1 && size.is_power_of_two() {
            true => format!("2^{}", size.ilog2()),
            false => size.to_string(),
        };
        let cells = match measure(&bench, row, size) {
            Ok(Race { ours, theirs }) => {
                let speed = theirs / ours;
                format!("{} | {} | {speed:.2}x", duration(ours), duration(theirs))
            }
            Err(error) => {
                eprintln!("{} at {items}: {error:#}", row.name);
                failures += 1;
                "failed | |".to_owned()
            }
        };
        println!("| {} | {items} | {} | {cells} |", row.name, row.peer);
    }
    ensure!(failures == 0, "{failures} rows failed");
    Ok(())
}

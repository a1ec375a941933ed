//! Tests of each stage, of whole hashes and of the interface.
//!
//! Each holds a few published values. With `SORTIE_SHARED`, the stages also take every row of the
//! files in its `data/pow-vectors`, and with `SORTIE_LONG` too, so do the whole hashes.

mod hashes;
mod interface;
mod stages;
mod teams;

use std::collections::HashMap;
use std::path::Path;

use sortie::{Device, Kind};

use crate::Function;
use crate::settings::has_exact_floats;

/// A row of a file of vectors.
struct Row(HashMap<String, String>);

impl Row {
    fn text(&self, column: &str) -> &str {
        self.0.get(column).map_or("", String::as_str)
    }

    fn bytes(&self, column: &str) -> Vec<u8> {
        hex::decode(self.text(column)).unwrap()
    }

    fn words(&self, column: &str) -> Vec<u64> {
        self.bytes(column)
            .as_chunks()
            .0
            .iter()
            .map(|&word| u64::from_le_bytes(word))
            .collect()
    }

    fn number(&self, column: &str) -> u64 {
        let radix = if column.contains("_u") { 16 } else { 10 };
        u64::from_str_radix(self.text(column), radix).unwrap()
    }

    fn function(&self) -> Function {
        let function = Function::new(self.text("algo").parse().unwrap()).key(&self.bytes("key"));
        function.height(self.text("height").parse().unwrap_or(0))
    }
}

fn parse(text: &str, delimiter: u8) -> Vec<Row> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .from_reader(text.as_bytes());
    reader.deserialize().map(|row| Row(row.unwrap())).collect()
}

/// The rows of a sample, whose fields are parted by commas, and those of a file if it is there.
fn vectors(sample: &str, file: &str) -> Vec<Row> {
    let mut rows = parse(&sample.replace(' ', ""), b',');
    if let Some(shared) = std::env::var_os("SORTIE_SHARED") {
        let path = Path::new(&shared).join(format!("data/pow-vectors/{file}.tsv"));
        rows.extend(parse(&std::fs::read_to_string(path).unwrap(), b'\t'));
    }
    rows
}

fn is_long() -> bool {
    std::env::var_os("SORTIE_LONG").is_some()
}

fn cpu() -> Device {
    Device::open("cpu").unwrap()
}

/// The device that `SORTIE_DEVICE` names, or else all whose floats suit every function.
fn devices() -> impl Iterator<Item = Device> {
    let named = std::env::var_os("SORTIE_DEVICE").map(|_| vec![Device::best().unwrap()]);
    named
        .unwrap_or_else(|| Device::all().into_iter().filter(has_exact_floats).collect())
        .into_iter()
        .inspect(|device| println!("on {device}"))
}

/// Whether a device has a driver that compiles for the CPU, which takes seconds over each kernel.
fn is_slow(device: &Device) -> bool {
    device.info().kind == Kind::Cpu && !device.name().starts_with("cpu")
}

/// As [`devices`], with the interpreter in place of slow ones unless the run is long.
fn quick_devices() -> impl Iterator<Item = Device> {
    let quick = devices().filter(|device| is_long() || !is_slow(device));
    quick.chain([Device::open("cpu:ir").unwrap()])
}

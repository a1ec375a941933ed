//! Finds the longest Collatz sequence among four million starts:
//! `cargo run --release -p sortie --example collatz [first start]`.
//!
//! The few sequences that outgrow `u64` reach `host(..)`, and the CPU finishes them in big numbers.

mod kernel;

use kernel::{big_steps, small_steps, steps};
use sortie::prelude::*;
use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

const STARTS: usize = 4_000_000;

fn search(first: Option<String>) -> Result<(), Box<dyn Error>> {
    let highest = u64::MAX - STARTS as u64;
    let first = first
        .map_or(Some(1 << 50), |text| text.parse().ok())
        .filter(|first| (1..=highest).contains(first))
        .ok_or(format!("the first start is a number from 1 to {highest}"))?;
    let device = Device::best()?;

    let start = Instant::now();
    let lengths: Buffer<u32> = device
        .range(0..STARTS)
        .map(kernel!(|i| steps(first + i as u64)))
        .collect()?;
    let (length, longest) = lengths
        .iter()
        .enumerate()
        .map(kernel!(|(i, &length)| (length, first + i as u64)))
        .reduce((0, 0), kernel!(|a, b| if b.0 > a.0 { b } else { a }))?;
    let (name, time) = (device.name(), start.elapsed());
    println!("{STARTS} starts from {first} on {name}: {time:.2?} with any compiling");
    println!("{longest} takes the most steps: {length}");
    assert_eq!(length, big_steps(longest));

    let outgrown = device
        .range(0..STARTS)
        .filter(kernel!(|&i| small_steps(first + i as u64).is_none()))
        .count()?;
    println!("{outgrown} sequences outgrew u64 and were finished on the host");
    Ok(())
}

fn main() -> ExitCode {
    search(std::env::args().nth(1))
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

//! Compares devices with native Rust on random programs.
//!
//! `SORTIE_RANDOM_SEEDS=FROM..TO`, at build time, says which programs there are.
//! `sortie-random FROM TO VARIANTS DEVICE...` runs a range of them, each as `VARIANTS` kernels.

mod compare;
mod support;

/// The programs are meant to overflow, divide by zero and leave things unused.
#[allow(warnings, arithmetic_overflow, unconditional_panic, clippy::all)]
mod programs {
    use sortie::prelude::*;

    use crate::compare::Case;
    use crate::support::*;

    include!(concat!(env!("OUT_DIR"), "/programs.rs"));
}

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use compare::Case;
use programs::CASES;
use sortie::Device;

/// If no program ends for this long, those that are running are taken to hang.
const PATIENCE: Duration = Duration::from_secs(60);

/// Runs every program on a device, and gives a line for each that differs.
fn mismatches(cases: &'static [Case], name: &str, variants: u64) -> Vec<String> {
    let (next, (sender, outcomes)) = (Arc::new(AtomicUsize::new(0)), mpsc::channel());
    let mut workers = Vec::new();
    for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
        let device = Device::open(name).unwrap_or_else(|error| panic!("{error}"));
        let (next, sender) = (next.clone(), sender.clone());
        workers.push(thread::spawn(move || {
            while let Some(case) = cases.get(next.fetch_add(1, Ordering::Relaxed)) {
                for variant in 0..variants {
                    _ = sender.send(((case.seed, variant), case.compare(&device, variant)));
                }
            }
        }));
    }
    drop(sender);
    let kernels = |case: &Case| {
        (0..variants).map({
            let seed = case.seed;
            move |variant| (seed, variant)
        })
    };
    let mut waiting = BTreeSet::from_iter(cases.iter().flat_map(kernels));
    let all = waiting.len();
    let (mut faults, mut refused, mut lines) = (0, 0, Vec::new());
    while let Ok((seed, outcome)) = outcomes.recv_timeout(PATIENCE) {
        waiting.remove(&seed);
        match outcome {
            Ok(Some(compared)) => faults += compared,
            Ok(None) => refused += 1,
            Err(why) => lines.push(format!("seed and variant {seed:?} on {name}: {why}")),
        }
    }
    if waiting.is_empty() {
        // A driver may crash if the process exits while they close their devices.
        workers.into_iter().for_each(|it| it.join().unwrap());
    } else {
        lines.push(format!("seeds {waiting:?} on {name} never ended"));
    }
    let (kernels, differ) = (all - waiting.len() - refused, lines.len());
    println!(
        "{name}: {kernels} kernels, {faults} faults, {differ} mismatches, {refused} need `f64`"
    );
    lines
}

/// The programs meet subnormal floats all the time, so `wgpu` is asked to keep them.
fn keep_subnormals() {
    const SETTING: &str = "SORTIE_WGPU_SUBNORMALS";
    if std::env::var_os(SETTING).is_none() {
        // SAFETY: it is called first, while no other thread looks at the environment.
        unsafe { std::env::set_var(SETTING, "1") }
    }
}

fn main() -> ExitCode {
    keep_subnormals();
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let number = |index: usize| arguments.get(index)?.parse::<u64>().ok();
    let (Some(from), Some(to), Some(variants)) = (number(0), number(1), number(2)) else {
        eprintln!("usage: sortie-random FROM TO VARIANTS DEVICE...");
        return ExitCode::from(2);
    };
    let position = |seed| CASES.partition_point(|case| case.seed < seed);
    let cases = &CASES[position(from)..position(to.max(from))];
    let lines = arguments[3..]
        .iter()
        .flat_map(|name| mismatches(cases, name, variants));
    let lines = Vec::from_iter(lines);
    lines.iter().for_each(|line| println!("{line}"));
    ExitCode::from(u8::from(!lines.is_empty()))
}

/// `SORTIE_TEST_DEVICES` names the devices, if not all that are present.
#[test]
fn every_device_agrees_with_native_rust() {
    keep_subnormals();
    let named = std::env::var("SORTIE_TEST_DEVICES").unwrap_or_default();
    let mut names = Vec::from_iter(named.split_terminator(',').map(str::to_owned));
    if names.is_empty() {
        names.extend(Device::all().iter().map(|device| device.name().to_owned()));
        names.push("cpu:ir".into());
    }
    for name in names {
        let variants = if name.starts_with("cpu") { 4 } else { 1 };
        assert_eq!(mismatches(CASES, &name, variants), [""; 0]);
    }
}

//! Times every feature of the library on each device, at a small size, a usual one and ten times
//! that, to find slow corners. Plain Rust on one thread gives each answer, and a time to compare.

mod algorithms;
mod feature;
mod inputs;
mod kernels;

use std::any::Any;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use peak_alloc::PeakAlloc;
use sortie::Device;
use sortie_bench::timing::{duration, median};

use feature::Feature;
use inputs::{Host, Inputs};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const SMALL: usize = 1009;
/// Further samples are taken until they add up to this many seconds.
const PATIENCE: f64 = 0.02;

/// Times every feature on each device. Growth is the last time over ten times the usual one. Speed
/// is against plain Rust on one thread, and the peaks are beyond the inputs; both are for the last size.
#[derive(Parser)]
struct Options {
    /// Run only the features whose names contain one of these
    filters: Vec<String>,
    /// The devices [default: all]
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    device: Vec<String>,
    /// The usual number of items
    #[arg(long, default_value_t = 1_000_003, value_parser = clap::value_parser!(u32).range(SMALL as i64..1 << 28))]
    usual: u32,
}

struct Answer {
    value: Box<dyn Any>,
    seconds: f64,
}

struct Measure {
    seconds: f64,
    device_bytes: usize,
    host_bytes: usize,
}

/// The median of up to 15 samples.
fn sample(mut seconds: impl FnMut() -> Result<f64>) -> Result<f64> {
    let mut samples = Vec::new();
    while samples.len() < 15 && samples.iter().sum::<f64>() < PATIENCE {
        samples.push(seconds()?);
    }
    Ok(median(samples))
}

fn answer(feature: &Feature, host: &Host) -> Result<Answer> {
    let mut value = None;
    let seconds = sample(|| {
        value = None;
        let start = Instant::now();
        value = Some((feature.plain)(host));
        Ok(start.elapsed().as_secs_f64())
    })?;
    let value = value.context("no sample was taken")?;
    Ok(Answer { value, seconds })
}

fn measure(feature: &Feature, inputs: &Inputs, answer: &Answer) -> Result<Measure> {
    let device = inputs.device;
    let run = || -> Result<_> {
        let start = Instant::now();
        let verdict = (feature.ours)(inputs)?;
        device.synchronize()?;
        Ok((start.elapsed().as_secs_f64(), verdict))
    };
    ensure!(run()?.1(&*answer.value)?, "its answer is not plain Rust's");

    device.take_peak_memory();
    HEAP.reset_peak_usage();
    let (on_device, on_host) = (device.take_peak_memory(), HEAP.current_usage());
    Ok(Measure {
        seconds: sample(|| Ok(run()?.0))?,
        device_bytes: device.take_peak_memory() - on_device,
        host_bytes: HEAP.peak_usage().saturating_sub(on_host),
    })
}

/// The cells of a line, from the inputs and answers at each size.
fn cells(feature: &Feature, inputs: &[Inputs; 3], answers: &[Answer; 3]) -> Result<String> {
    let [small, usual, large] = [0, 1, 2].map(|i| measure(feature, &inputs[i], &answers[i]));
    let (small, usual, large) = (small?, usual?, large?);
    let times = [&small, &usual, &large].map(|it| duration(it.seconds));
    Ok(format!(
        "{} | {:.2} | {:.2}x | {} | {}",
        times.join(" | "),
        large.seconds / usual.seconds / 10.0,
        answers[2].seconds / large.seconds,
        large.device_bytes >> 20,
        large.host_bytes >> 20,
    ))
}

fn main() -> Result<()> {
    let options = Options::parse();
    let devices = match &options.device[..] {
        [] => Device::all(),
        names => names
            .iter()
            .map(|name| Device::open(name))
            .collect::<Result<_, _>>()?,
    };
    let areas = [
        kernels::buffers,
        kernels::chains,
        kernels::launches,
        algorithms::scans,
        algorithms::lookups,
        algorithms::sorts,
    ];
    let mut features = Vec::from_iter(areas.iter().flat_map(|area| area()));
    let named = |it: &Feature| options.filters.iter().any(|text| it.name.contains(text));
    features.retain(|it| options.filters.is_empty() || named(it));
    ensure!(!features.is_empty(), "no feature matches");

    let sizes = [SMALL, options.usual as usize, 10 * options.usual as usize];
    let hosts = sizes.map(Host::new);
    let mut inputs = Vec::new();
    for device in &devices {
        let [small, usual, large] = hosts.each_ref().map(|host| host.upload(device));
        inputs.push([small?, usual?, large?]);
    }

    let sizes = sizes.map(|len| len.to_string()).join(" | ");
    println!("| Work | Device | {sizes} | Growth | Speed | Device MiB | Heap MiB |");
    println!("| --- | --- |{}", " ---: |".repeat(7));
    let mut failures = 0;
    for feature in &features {
        let [small, usual, large] = hosts.each_ref().map(|host| answer(feature, host));
        let answers = [small?, usual?, large?];
        for (device, inputs) in devices.iter().zip(&inputs) {
            let cells = cells(feature, inputs, &answers).unwrap_or_else(|error| {
                failures += 1;
                format!("failed: {error:#}")
            });
            println!("| {} | {} | {cells} |", feature.name, device.name());
        }
    }
    ensure!(failures == 0, "{failures} rows failed");
    Ok(())
}

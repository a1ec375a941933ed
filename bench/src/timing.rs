//! How two sides are timed: in turns, and by their medians.

use anyhow::Result;
use std::time::Instant;

/// A batch of launches lasts about this many seconds, so that its one wait counts for little.
const BATCH: f64 = 3e-3;
/// A race takes further turns while it has lasted less than this many seconds.
const PATIENCE: f64 = 0.25;
const FEWEST_TURNS: usize = 5;
const MOST_TURNS: usize = 21;

/// The median seconds of Sortie and of its peer.
pub struct Race {
    pub ours: f64,
    pub theirs: f64,
}

/// What `work` gives, and the seconds that it takes.
pub fn clocked<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64()))
}

/// The seconds that `work` takes. What it returns is dropped after the clock stops.
pub fn seconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    Ok(clocked(work)?.1)
}

/// A time as the tables show it.
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..1e-3 => format!("{:.1} µs", seconds * 1e6),
        _ => format!("{:.3} ms", seconds * 1e3),
    }
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Samples each side in turn, after a turn that warms both up.
pub fn race(
    mut ours: impl FnMut() -> Result<f64>,
    mut theirs: impl FnMut() -> Result<f64>,
) -> Result<Race> {
    ours()?;
    theirs()?;
    let start = Instant::now();
    let (mut our_samples, mut their_samples) = (Vec::new(), Vec::new());
    for turn in 0..MOST_TURNS {
        if turn >= FEWEST_TURNS && start.elapsed().as_secs_f64() > PATIENCE {
            break;
        }
        our_samples.push(ours()?);
        their_samples.push(theirs()?);
    }
    Ok(Race {
        ours: median(our_samples),
        theirs: median(their_samples),
    })
}

/// The seconds for each launch, of `launches` queued before one wait.
pub fn batch(
    launches: u32,
    mut launch: impl FnMut() -> Result<()>,
    wait: impl FnOnce() -> Result<()>,
) -> Result<f64> {
    let total = seconds(|| {
        (0..launches).try_for_each(|_| launch())?;
        wait()
    })?;
    Ok(total / f64::from(launches))
}

/// Samples queued launches, in batches sized by the sample before.
pub fn batches(
    mut launch: impl FnMut() -> Result<()>,
    wait: impl Fn() -> Result<()>,
) -> impl FnMut() -> Result<f64> {
    let mut launches = 1;
    move || {
        let each = batch(launches, &mut launch, &wait)?;
        launches = ((BATCH / each) as u32).clamp(1, 500);
        Ok(each)
    }
}

//! Sorts, scans and the other algorithms: against CUB and Thrust on `cuda`, rayon on `cpu`, and
//! Sortie's own `cuda` on other back ends.
//!
//! A time is that of one call and its wait, with the input on the device. CUB's scratch memory and
//! outputs are allocated beforehand; Sortie takes its own from its pool, inside the time.

mod inputs;
mod threads;
mod works;

use std::cell::RefCell;

use std::rc::Rc;

use anyhow::{Result, ensure};
use sortie::Device;
use sortie_bench::timing::{median, race};
use sortie_bench::{Bench, EVERY_SIZE, Family, Process, Race, Row};

use inputs::Spread;
use works::Work;

const LARGE: &[usize] = &[1 << 24];

/// The rest of the works, each with its input and whether Thrust is the peer.
const OTHERS: [(&str, Spread, bool); 19] = [
    ("inclusive_scan", Spread::Uniform, false),
    ("min_by_key", Spread::Uniform, false),
    ("any", Spread::Uniform, false),
    ("position", Spread::Uniform, false),
    ("segmented_reduce", Spread::Uniform, false),
    ("segmented_scan", Spread::Runs, false),
    ("reduce_by_key", Spread::Runs, false),
    ("flat_map", Spread::Uniform, true),
    ("partition", Spread::Uniform, false),
    ("dedup", Spread::Runs, false),
    ("run_lengths", Spread::Runs, false),
    ("gather", Spread::Uniform, true),
    ("scatter", Spread::Uniform, true),
    ("histogram", Spread::Uniform, false),
    ("sort_by", Spread::Uniform, false),
    ("top_k", Spread::Uniform, false),
    ("merge", Spread::Ascending, false),
    ("lower_bound", Spread::Uniform, true),
    ("hash_table", Spread::Uniform, false),
];

/// The median of three calls, after one that wakes the device for this process, as the peer does.
fn sample(work: &mut Work) -> Result<f64> {
    work(false)?;
    Ok(median(
        (0..3).map(|_| Ok(work(false)?.0)).collect::<Result<_>>()?,
    ))
}

fn measure(
    bench: &Bench,
    cub: &mut Option<Process>,
    (name, spread): (&str, Spread),
    len: usize,
) -> Result<Race> {
    let mut ours = works::prepare(&bench.device, name, spread, len)?;
    let found = ours(true)?.1;
    let agree = |expected: u64| {
        ensure!(
            found == expected,
            "the checksum is {found}, but the peer has {expected}"
        );
        Ok(())
    };
    let mut theirs = match bench.family {
        Family::Cuda => {
            let cub = match cub {
                Some(cub) => cub,
                None => cub.insert(Process::start("cub-peer", bench.index)?),
            };
            agree(cub.ask(&format!("{name} {} {len}", spread as u8))?)?;
            return race(|| sample(&mut ours), || cub.ask("time"));
        }
        Family::Cpu => threads::prepare(name, spread, len),
        _ => works::prepare(&Device::open("cuda")?, name, spread, len)?,
    };
    agree(theirs(true)?.1)?;
    race(|| sample(&mut ours), || sample(&mut theirs))
}

fn rows(family: Family) -> Vec<Row> {
    let (cub, mut rows) = (Rc::new(RefCell::new(None)), Vec::new());
    let mut add = |label: String, work: (&'static str, Spread), sizes: &[usize], thrust: bool| {
        let (cub, peer) = (
            cub.clone(),
            match family {
                Family::Cpu => "rayon",
                Family::Cuda if thrust => "Thrust",
                Family::Cuda => "CUB",
                _ => "Sortie's `cuda`",
            },
        );
        rows.push(Row::new(label, peer, sizes, move |bench, len| {
            measure(bench, &mut cub.borrow_mut(), work, len)
        }));
    };
    let sizes: &[usize] = match family {
        Family::Cpu => LARGE,
        Family::Cuda => &[&[1 << 12, 1 << 14], &EVERY_SIZE[1..]].concat(),
        Family::Wgpu => &[1 << 24, 1 << 26],
        _ => &EVERY_SIZE[3..],
    };
    for name in ["sum", "scan", "filter"] {
        add(name.into(), (name, Spread::Uniform), sizes, false);
    }
    for name in ["sort", "sort_pairs", "sort_u64"] {
        for (keys, spread) in [
            ("uniform", Spread::Uniform),
            ("skewed", Spread::Skewed),
            ("few", Spread::Few),
        ] {
            if family != Family::Cpu || name != "sort_pairs" {
                add(format!("{name}, {keys}"), (name, spread), sizes, false);
            }
        }
    }
    for (name, spread, thrust) in OTHERS {
        if family != Family::Cpu || name == "sort_by" {
            add(name.into(), (name, spread), LARGE, thrust);
        }
    }
    rows
}

fn main() -> Result<()> {
    sortie_bench::run(rows)
}

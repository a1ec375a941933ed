//! The rows for a GPU. Each runs once, for seconds, and a sample of it is checked on `cpu`.

use anyhow::Result;
use sortie::prelude::*;
use sortie_bench::timing::{Race, clocked, seconds};
use sortie_bench::{Bench, Family, Row, check};
use sortie_pow::{Function, Hasher, Mode};

use crate::{KEY, blobs};

/// Whole batches on an H100.
const HASHES: usize = 132 * 256;
/// The same where a buffer holds 2 GiB. That is too little for the dataset.
const WGPU_HASHES: usize = 4 * 1020;
/// The hashes a second of RandomX_CUDA on an H100, with exact floats, at its best setting.
const RANDOMX_CUDA: f64 = 5913.0;
/// The updates of a scratchpad in `cn/0`'s loop, and its blocks.
const UPDATES: usize = 1 << 20;
const BLOCKS: usize = 1 << 17;

pub fn rows(family: Family) -> Vec<Row> {
    let (hashes, randomx, items): (_, _, &[usize]) = match family {
        Family::Wgpu => (WGPU_HASHES, "rx/0, light", &[]),
        _ => (HASHES, "rx/0, fast", &[34_078_719]),
    };
    vec![
        Row::new("cn/0", "its random updates alone", &[hashes], cryptonight),
        Row::new(
            randomx,
            "RandomX_CUDA, as recorded on an H100",
            &[hashes],
            |bench, count| {
                let ours = timed(bench, &Function::new("rx/0".parse()?).key(KEY), count)?;
                Ok(Race {
                    ours,
                    theirs: count as f64 / RANDOMX_CUDA,
                })
            },
        ),
        Row::new("dataset", "Sortie on cpu", items, |bench, _| {
            let [ours, theirs] = [&bench.device, &Device::open("cpu")?].map(dataset);
            let (ours, theirs) = (ours?, theirs?);
            check(&[ours.1], &[theirs.1])?;
            Ok(Race {
                ours: ours.0,
                theirs: theirs.0,
            })
        }),
    ]
}

fn timed(bench: &Bench, function: &Function, count: usize) -> Result<f64> {
    let inputs = blobs(count);
    let mut hasher = Hasher::on(&bench.device);
    // Enough to compile every kernel, in its form for large buffers.
    hasher.hash_all(function, &inputs[..count / 2])?;
    let (hashes, time) = clocked(|| Ok(hasher.hash_all(function, &inputs)?))?;
    let sample = Vec::from_iter(inputs.iter().step_by(count / 64));
    let expected = Hasher::on(&Device::open("cpu")?).hash_all(function, &sample)?;
    check(
        &Vec::from_iter(hashes.into_iter().step_by(count / 64)),
        &expected,
    )?;
    Ok(time)
}

/// The seconds from a filled cache and compiled programs to a dataset, and a hash made with it.
fn dataset(device: &Device) -> Result<(f64, [u8; 32])> {
    let (mut hasher, function) = (Hasher::on(device), Function::new("rx/0".parse()?).key(KEY));
    let mut prepare = |mode| {
        hasher.settings.mode = Some(mode);
        seconds(|| Ok(hasher.prepare(&function)?))
    };
    if !device.runs_native() {
        prepare(Mode::Fast)?;
    }
    prepare(Mode::Light)?;
    Ok((prepare(Mode::Fast)?, hasher.hash(&function, b"")?))
}

fn cryptonight(bench: &Bench, count: usize) -> Result<Race> {
    let ours = timed(bench, &Function::new("cn/0".parse()?), count)?;
    let device = &bench.device;
    let room = device
        .available_memory()
        .min(device.info().max_buffer as usize)
        / (16 * BLOCKS);
    let (lanes, turns) = (count.min(room * 9 / 10), UPDATES / 16);
    let mut pads = device.zeros::<[u64; 2]>(lanes * BLOCKS)?;
    let blocks = pads.as_scattered();
    let update = |turns: usize| {
        device
            .groups(lanes.div_ceil(64))
            .lanes(64)
            .for_each(kernel!(|group| {
                let lane = group.index() * 64 + group.lane();
                let mut state = lane as u64;
                for _ in 0..if lane < lanes { turns } else { 0 } {
                    state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
                    // SAFETY: each lane has its own blocks.
                    let block =
                        unsafe { blocks.get_mut(lane * BLOCKS + (state >> 32) as usize % BLOCKS) };
                    (*block, state) = ([state, block[0]], state ^ block[1]);
                }
            }))?;
        Ok(device.synchronize()?)
    };
    update(1)?;
    let each = seconds(|| update(turns))? / (lanes * turns) as f64;
    Ok(Race {
        ours,
        theirs: each * (count * UPDATES) as f64,
    })
}

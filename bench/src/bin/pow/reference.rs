//! RandomX beside the reference with its JIT, with a virtual machine for each core.

use anyhow::{Result, anyhow};
use randomx_rs::{RandomXCache, RandomXDataset, RandomXFlag, RandomXVM};
use rayon::prelude::*;
use sortie_bench::inputs::random;
use sortie_bench::timing::{Race, clocked};
use sortie_bench::{Bench, Row, check};
use sortie_pow::{Function, Hasher, Mode};

use crate::{KEY, blobs};

pub fn rows() -> Vec<Row> {
    let (peer, cores) = ("randomx-rs with its JIT", rayon::current_num_threads());
    vec![
        Row::new("rx/0, light", peer, &[48 * cores], |bench, count| {
            race(bench, count, Mode::Light)
        }),
        Row::new("rx/0, fast", peer, &[192 * cores], |bench, count| {
            race(bench, count, Mode::Fast)
        }),
        Row::new(
            "random keys, a hash each",
            peer,
            &[24, 32, 40, 48, 56],
            random_keys,
        ),
    ]
}

/// A machine of the reference.
struct Machine(RandomXVM);

// SAFETY: one thread uses a machine at a time, and machines only read their cache and dataset.
unsafe impl Send for Machine {}

impl Machine {
    fn several(key: &[u8], mode: Mode, count: usize) -> Result<Vec<Self>> {
        let mut flags = RandomXFlag::get_recommended_flags();
        let (cache, mut dataset) = (RandomXCache::new(flags, key)?, None);
        if mode == Mode::Fast {
            flags |= RandomXFlag::FLAG_FULL_MEM;
            dataset = Some(RandomXDataset::new(flags, cache.clone(), 0)?);
        }
        let one = |_| {
            Ok(Self(RandomXVM::new(
                flags,
                Some(cache.clone()),
                dataset.clone(),
            )?))
        };
        (0..count).map(one).collect()
    }

    fn hash(&self, input: &[u8]) -> Result<[u8; 32]> {
        self.0
            .calculate_hash(input)?
            .try_into()
            .map_err(|_| anyhow!("a hash of another length"))
    }
}

fn race(bench: &Bench, count: usize, mode: Mode) -> Result<Race> {
    let (inputs, cores) = (blobs(count), rayon::current_num_threads());
    let (mut hasher, function) = (
        Hasher::on(&bench.device),
        Function::new("rx/0".parse()?).key(KEY),
    );
    hasher.settings.mode = Some(mode);
    let mut machines = Machine::several(KEY, mode, cores)?;
    let mut reference = |inputs: &[[u8; 76]]| {
        let shares = machines
            .par_iter_mut()
            .zip(inputs.par_chunks(inputs.len().div_ceil(cores)));
        let hashes = shares
            .flat_map_iter(|(machine, inputs)| inputs.iter().map(|input| machine.hash(input)));
        hashes.collect::<Result<Vec<_>>>()
    };
    hasher.hash_all(&function, &inputs[..4 * cores])?;
    reference(&inputs[..4 * cores])?;
    let (hashes, ours) = clocked(|| Ok(hasher.hash_all(&function, &inputs)?))?;
    let (expected, theirs) = clocked(|| reference(&inputs))?;
    check(&hashes, &expected)?;
    Ok(Race { ours, theirs })
}

/// Keys of 1 to 64 bytes and inputs of 1 to 300, for the reference takes neither empty. Each size
/// has keys of its own, which makes 200.
fn random_keys(bench: &Bench, count: usize) -> Result<Race> {
    let bytes = |seed: usize, most: usize| {
        Vec::from_iter(
            (0..=random(seed) as usize % most).map(|index| random(1000 * seed + index) as u8),
        )
    };
    let cases = Vec::from_iter(
        (100 * count..101 * count).map(|case| (bytes(2 * case, 64), bytes(2 * case + 1, 300))),
    );
    type Hash<'a> = &'a (dyn Fn(&[u8], &[u8]) -> Result<[u8; 32]> + Sync);
    let timed = |hash: Hash| {
        let hashes = cases.par_iter().map(|(key, input)| hash(key, input));
        clocked(|| hashes.collect::<Result<Vec<_>>>())
    };
    let algorithm = "rx/0".parse()?;
    let (hashes, ours) = timed(&|key, input| {
        Ok(Hasher::on(&bench.device).hash(&Function::new(algorithm).key(key), input)?)
    })?;
    let (expected, theirs) =
        timed(&|key, input| Machine::several(key, Mode::Light, 1)?[0].hash(input))?;
    check(&hashes, &expected)?;
    Ok(Race { ours, theirs })
}

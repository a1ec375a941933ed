//! What is kept of a key: its cache, its compiled programs, and perhaps its dataset.

use argon2::{Algorithm, Argon2, Params, Version};
use sortie::build::{Builder, Built, Routine, Var};
use sortie::launch::Access;
use sortie::ops::{WideMul, prefetch};
use sortie::prelude::*;

use super::generator::Line;
use super::program::reciprocal;
use super::superscalar::{self, Instruction, Op, Program};
use super::{Derivation, Variant};
use crate::batch::{Pulse, cut, room_for};
use crate::{Mode, Result};

const CACHE_LINES: usize = 1 << 22;
/// One more than is ever read, which makes whole pairs.
const DATASET_ITEMS: usize = 34_078_720;
pub const DATASET_BYTES: usize = DATASET_ITEMS * size_of::<Line>();
const STAGES: usize = 8;
/// The keys that are kept. Near a change of key, a chain uses two.
const KEPT: usize = 2;
/// The hashes that repay a core for the dataset, which has the items of 2,080.
const WORTH_A_DATASET: usize = 2500;
/// The launches that build a dataset.
const DATASET_PARTS: usize = 64;

const ITEM_FACTOR: u64 = 6364136223846793005;
const ITEM_MASKS: Line = [
    0,
    9298411001130361340,
    12065312585734608966,
    9306329213124626780,
    5281919268842080866,
    10536153434571861004,
    3398623926847679864,
    9549104520008361294,
];

/// Runs the program of a stage on eight registers. It also gives its address register and that
/// one's value.
pub type Stages = Routine<(usize, Line), (Line, usize, u64)>;

/// Computes two items of the dataset. Each waits for the cache while the other's program runs.
#[device]
#[inline(always)]
pub fn items(
    numbers: [usize; 2],
    cache: &[Line],
    run: impl Fn(usize, Line) -> (Line, usize, u64),
) -> [Line; 2] {
    let first = |number: usize| {
        let spread = (number as u64 + 1).wrapping_mul(ITEM_FACTOR);
        prefetch(&cache[number % CACHE_LINES]);
        (ITEM_MASKS.map(|mask| mask ^ spread), number % CACHE_LINES)
    };
    let (mut this, mut other) = (first(numbers[0]), first(numbers[1]));
    for turn in 0..2 * STAGES {
        let line = &cache[this.1];
        let (mut registers, address_register, address) = run(turn / 2, this.0);
        let next = (address ^ line[address_register % 8]) as usize % CACHE_LINES;
        prefetch(&cache[next]);
        for index in 0..8 {
            registers[index] ^= line[index];
        }
        (this, other) = (other, (registers, next));
    }
    [this.0, other.0]
}

fn build_stage(
    b: &mut Builder,
    program: &Program,
    mut r: [Var<u64>; 8],
) -> Var<(Line, usize, u64)> {
    for &Instruction {
        op,
        dst,
        src,
        modifier,
        imm,
    } in &program.instructions
    {
        let y = match (src, op) {
            (Some(src), _) => r[src],
            (None, Op::MulReciprocal) => b.constant(reciprocal(imm)),
            (None, _) => b.constant(imm as i32 as u64),
        };
        let x = r[dst];
        r[dst] = match op {
            Op::Sub => b.call((x, y), kernel!(|x, y| x.wrapping_sub(y))),
            Op::Xor | Op::Xor7 | Op::Xor8 | Op::Xor9 => b.call((x, y), kernel!(|x, y| x ^ y)),
            Op::AddShifted | Op::Add7 | Op::Add8 | Op::Add9 => {
                let shift = b.constant(u32::from(modifier >> 2) & 3);
                b.call(
                    (x, y, shift),
                    kernel!(|x, y, shift| x.wrapping_add(y << shift)),
                )
            }
            Op::Mul | Op::MulReciprocal => b.call((x, y), kernel!(|x, y| x.wrapping_mul(y))),
            Op::Rotate => b.call((x, y), kernel!(|x, y| x.rotate_right(y as u32))),
            Op::MulHigh => b.call((x, y), kernel!(|x, y| x.mul_high(y))),
            Op::MulHighSigned => {
                b.call((x, y), kernel!(|x, y| (x as i64).mul_high(y as i64) as u64))
            }
        };
    }
    let (registers, address_register) = (b.array(r), b.constant(program.address_register));
    b.tuple((registers, address_register, r[program.address_register]))
}

/// Picks the program of a stage by halving those from `first`.
fn build_choice(
    b: &mut Builder,
    (first, programs): (usize, &[Program]),
    stage: Var<usize>,
    r: [Var<u64>; 8],
) -> Var<(Line, usize, u64)> {
    if let [program] = programs {
        return build_stage(b, program, r);
    }
    let (low, high) = programs.split_at(programs.len() / 2);
    let middle = b.constant(first + low.len());
    let is_low = b.call((stage, middle), kernel!(|stage, middle| stage < middle));
    let (low, high) = ((first, low), (first + low.len(), high));
    b.if_else(
        is_low,
        |b| build_choice(b, low, stage, r),
        |b| build_choice(b, high, stage, r),
    )
}

fn build_stages(device: &Device, key: &[u8], latency: usize) -> Result<Stages> {
    let programs = Vec::from_iter(superscalar::programs(key, latency).take(STAGES));
    let built = Built::new(|b, (stage, registers): (Var<usize>, Var<Line>)| {
        let r = std::array::from_fn(|index| {
            let index = b.constant(index);
            b.call(
                (registers, index),
                kernel!(|registers, index| registers[index]),
            )
        });
        build_choice(b, (0, &programs), stage, r)
    });
    Ok(built.routine(device)?)
}

/// Argon2d's memory after its last pass. It is one chain of dependent steps, so the host fills it.
fn fill_cache(device: &Device, key: &[u8], derivation: Derivation) -> Result<Buffer<Line>> {
    const BLOCKS: usize = CACHE_LINES * size_of::<Line>() / argon2::Block::SIZE;
    room_for(device, "the cache", CACHE_LINES * size_of::<Line>())?;
    // A buffer has large pages, which suit Argon2's random reads, and on `cpu` it needs no copy.
    let host = match device.runs_native() {
        true => device.clone(),
        false => Device::open("cpu").inspect(|cpu| cpu.set_memory_limit(usize::MAX))?,
    };
    let filled = host.zeros::<Line>(CACHE_LINES)?;
    let start = filled.region().host_ptr().expect("it is on the host");
    let start = start.cast::<argon2::Block>();
    assert!(start.is_aligned());
    host.run_native(&[filled.region().bind(Access::Write)], || {
        // SAFETY: a block is plain words, and nothing else has the buffer, which holds so many.
        let blocks = unsafe { std::slice::from_raw_parts_mut(start, BLOCKS) };
        let fill = |params| {
            let argon2 = Argon2::new(Algorithm::Argon2d, Version::V0x13, params);
            argon2.fill_memory(key, derivation.salt, blocks)
        };
        let params = Params::new(BLOCKS as u32, derivation.passes, derivation.lanes, None);
        params.and_then(fill).map_err(|error| {
            sortie::Error::InvalidArgument(format!("Argon2 refuses the key: {error}"))
        })
    })?;
    if device.runs_native() {
        return Ok(filled);
    }
    // SAFETY: all of it is overwritten here.
    let mut cache = unsafe { device.uninit(CACHE_LINES)? };
    cache.copy_from(&filled)?;
    Ok(cache)
}

/// The state of one key on one device.
pub struct Key {
    bytes: Vec<u8>,
    derivation: Derivation,
    pub cache: Buffer<Line>,
    pub stages: Stages,
    pub dataset: Option<Buffer<Line>>,
}

impl Key {
    pub fn new(device: &Device, derivation: Derivation, key: &[u8]) -> Result<Self> {
        let (stages, cache) = std::thread::scope(|scope| {
            let stages = scope.spawn(|| build_stages(device, key, derivation.latency));
            let cache = fill_cache(device, key, derivation);
            (
                stages
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                cache,
            )
        });
        Ok(Self {
            bytes: key.into(),
            derivation,
            cache: cache?,
            stages: stages?,
            dataset: None,
        })
    }

    /// Computes an even number of items, from `first` on.
    pub fn compute(&self, first: usize, mut out: sortie::SliceMut<Line>) -> Result<()> {
        let (cache, stages) = (&self.cache, &self.stages);
        Ok(out
            .chunks_mut(2)
            .enumerate()
            .for_each(kernel!(|(pair, out)| {
                let numbers = [first + 2 * pair, first + 2 * pair + 1];
                [out[0], out[1]] = items(numbers, cache, |stage, registers| {
                    stages.call((stage, registers))
                });
            }))?)
    }

    fn build_dataset(&mut self, pulse: Pulse) -> Result<()> {
        let device = self.cache.device();
        room_for(device, "the dataset", DATASET_BYTES)?;
        // SAFETY: it is kept only if all of it is overwritten.
        let mut dataset = unsafe { device.uninit(DATASET_ITEMS)? };
        for pairs in cut(DATASET_ITEMS / 2, DATASET_PARTS) {
            self.compute(
                2 * pairs.start,
                dataset.slice_mut(2 * pairs.start..2 * pairs.end),
            )?;
            pulse(0.0)?;
        }
        device.synchronize()?;
        self.dataset = Some(dataset);
        Ok(())
    }
}

/// The keys that were used last, with the latest at the end.
#[derive(Default)]
pub struct Keys(Vec<Key>);

impl Keys {
    /// A key's state in the mode that is asked for, or else in the one that suits so many hashes.
    pub fn get(
        &mut self,
        device: &Device,
        variant: &Variant,
        bytes: &[u8],
        (hashes, mode): (usize, Option<Mode>),
        pulse: Pulse,
    ) -> Result<&Key> {
        let is_it = |key: &Key| {
            key.bytes == bytes
                && key.derivation == variant.derivation
                && key.cache.device().same_device(device)
        };
        let known = self
            .0
            .iter()
            .position(is_it)
            .map(|index| self.0.remove(index));
        let pad_bytes = 1 << variant.rules.l3_bits;
        // Other keys give way to a dataset and about as much again in scratchpads.
        let spare = if device.available_memory() < 2 * DATASET_BYTES {
            0
        } else {
            KEPT - 1
        };
        self.0.drain(..self.0.len().saturating_sub(spare));
        let key = known.map_or_else(|| Key::new(device, variant.derivation, bytes), Ok)?;
        let key = self.0.push_mut(key);

        let fits = room_for(device, "the dataset", DATASET_BYTES).is_ok()
            && device.available_memory() >= DATASET_BYTES + hashes.min(64) * pad_bytes;
        let pays = hashes >= WORTH_A_DATASET || device.info().kind != sortie::Kind::Cpu;
        match mode {
            Some(Mode::Light) => key.dataset = None,
            _ if key.dataset.is_some() => {}
            Some(Mode::Fast) => key.build_dataset(pulse)?,
            None if fits && pays => key.build_dataset(pulse)?,
            None => {}
        }
        Ok(key)
    }
}

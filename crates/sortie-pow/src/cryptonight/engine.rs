//! Runs CryptoNight on a device, with a lane to each scratchpad.

use std::num::NonZeroUsize;

use sortie::build::Routine;
use sortie::kernel::Fixed;
use sortie::ops::aes::{Block, Encryptor};
use sortie::prelude::*;

use super::execute::{Registers, Stretch, build, interleave, interpret};
use super::pad::Cipher;
use super::walk::Walk;
use super::{HEAVY, Variant, pad};
use crate::batch::{self, Batch, Outcome, Pulse, cut, lane_index, room_for};
use crate::digest::{Digest, absorbed, blake256, bytes_of, groestl256, jh256, keccak_f, skein256};
use crate::{Result, Settings};

/// The parts of a hash that a launch does.
const FILL: u16 = 1;
const WALK: u16 = 2;
const FOLD: u16 = 4;

/// The lanes in a group, and the most for each of a GPU's multiprocessors.
const GROUP_LANES: usize = 64;
const UNIT_LANES: usize = 256;
/// The iterations in a launch on a GPU.
const SLICE: usize = 1 << 14;
/// The iterations that a core does between two chances to stop.
const CORE_ITERATIONS: usize = 1 << 23;

/// The last state of a hash.
type End = [u8; 200];

/// A hash that is under way.
#[device]
#[derive(Clone, Copy)]
struct State {
    keccak: [u64; 25],
    walk: Walk,
}

/// Whether a core is quicker with two hashes at once. It is unless its cache holds just one.
fn pairs_pay(reach: usize) -> bool {
    let second_level = cfg_select! {
        target_arch = "x86_64" => (std::arch::x86_64::__cpuid(0x8000_0006).ecx as usize >> 16) << 10,
        _ => 0,
    };
    !(reach..2 * reach).contains(&second_level)
}

/// The programs of a batch's heights.
enum Programs {
    None,
    Compiled(Routine<(Registers,), [u32; 4]>),
    Interpreted(Buffer<Stretch>),
}

pub struct Engine<'a> {
    device: Device,
    variant: &'static Variant,
    /// None, one for all the jobs, or that of each.
    heights: &'a [u64],
    compiled: Option<Routine<(Registers,), [u32; 4]>>,
    pads: Buffer<Block>,
    lanes: usize,
    /// The hashes that a lane interleaves.
    ways: usize,
    /// Without slices, one launch does all, and each scratchpad serves several hashes in turn.
    slices: Option<usize>,
}

impl<'a> Engine<'a> {
    pub fn new(
        device: &Device,
        variant: &'static Variant,
        heights: &'a [u64],
        wanted: usize,
        settings: &Settings,
    ) -> Result<Self> {
        let lanes = settings
            .lanes
            .map_or(device.group_lanes(GROUP_LANES), NonZeroUsize::get);
        let units = device.info().compute_units as usize;
        let room = room_for(device, "a scratchpad", variant.pad_bytes)?;
        let room = room
            .min(wanted)
            .min(settings.batch.map_or(usize::MAX, NonZeroUsize::get));
        let interleaves = device.runs_native() && room >= 2 * units && pairs_pay(variant.reach);
        let ways = if interleaves { 2 } else { 1 };
        let unit_pads = if lanes == 1 { ways } else { UNIT_LANES };
        let pads = room.min(units * unit_pads);
        let usual_slices = (lanes > 1).then(|| variant.iterations.div_ceil(SLICE));
        Ok(Self {
            device: device.clone(),
            variant,
            heights,
            compiled: match *heights {
                [height] => Some(build(height).routine(device)?),
                _ => None,
            },
            // SAFETY: a scratchpad is filled before it is read.
            pads: unsafe { device.uninit(pads * variant.pad_bytes / size_of::<Block>())? },
            lanes,
            ways,
            slices: settings.slices.map(NonZeroUsize::get).or(usual_slices),
        })
    }

    fn pad_count(&self) -> usize {
        self.pads.len() * size_of::<Block>() / self.variant.pad_bytes
    }

    fn programs(&self, batch: &Batch) -> Result<Programs> {
        let numbers = batch.numbers.start as usize..batch.numbers.end as usize;
        Ok(match &self.compiled {
            Some(routine) => Programs::Compiled(routine.clone()),
            None if self.heights.is_empty() => Programs::None,
            None => Programs::Interpreted(self.device.upload(&interleave(&self.heights[numbers]))?),
        })
    }

    fn advance(
        &mut self,
        states: &mut Buffer<State>,
        programs: &Programs,
        parts: u16,
        iterations: usize,
    ) -> Result<()> {
        match programs {
            Programs::None => self.launch(states, parts, iterations, kernel!(|_, _| [0; 4])),
            Programs::Compiled(routine) => {
                let program = kernel!(|_, registers| routine.call((registers,)));
                self.launch(states, parts, iterations, program)
            }
            Programs::Interpreted(tape) => {
                let program = kernel!(|job, registers| interpret(tape, job, registers));
                self.launch(states, parts, iterations, program)
            }
        }
    }

    fn launch(
        &mut self,
        states: &mut Buffer<State>,
        parts: u16,
        iterations: usize,
        program: Kernel<(usize, Registers), impl Code<(usize, Registers), Output = [u32; 4]>>,
    ) -> Result<()> {
        let Variant {
            rules,
            pad_bytes,
            reach,
            ..
        } = *self.variant;
        // Variants that differ only in their loops share their other kernels.
        let rules = Fixed(if parts & WALK == 0 {
            rules & HEAVY
        } else {
            rules
        });
        let (parts, ways) = (Fixed(parts), Fixed(self.ways as u16));
        let (len, mask) = (pad_bytes / size_of::<Block>(), reach as u32 - 1);
        let copies = Fixed(if self.device.info().shared_bytes >= 48 << 10 {
            32
        } else {
            8
        });
        let (seats, rounds) = (self.pad_count() / self.ways, pad::ROUNDS);
        let groups = self
            .device
            .groups(seats.div_ceil(self.lanes))
            .lanes(self.lanes);
        let (pads, states) = (self.pads.as_scattered(), states.as_scattered());
        Ok(groups.for_each(kernel!(|group| {
            let (aes, seat) = (Encryptor::new(&group, copies), lane_index(&group));
            let mut first = seat * ways;
            while seat < seats && first < states.len() {
                let count = ways.min(states.len() - first);
                // SAFETY: both parts are in bounds, and no other seat has them.
                let (pads, states) = unsafe {
                    let pads = pads.part_unchecked_mut(seat * ways * len, ways * len);
                    (pads, states.part_unchecked_mut(first, count))
                };
                let (rules, parts) = (rules as u16, parts as u16);
                let cipher = Cipher {
                    aes: &aes,
                    rounds,
                    heavy: rules & HEAVY != 0,
                };
                if parts & FILL != 0 {
                    for way in 0..count {
                        let pad = &mut pads[way * len..][..len];
                        pad::fill(&cipher, &states[way].keccak, pad);
                    }
                }
                if parts & WALK != 0 {
                    let (course, program) = (
                        Course {
                            len,
                            mask,
                            iterations,
                        },
                        |way: usize, registers| program.call((first + way, registers)),
                    );
                    // Native code knows the rules only as it runs, but for the commonest.
                    match (ways, rules) {
                        (1, 0) => course.walk::<1>(&aes, states, pads, 0, &program),
                        (1, _) => course.walk::<1>(&aes, states, pads, rules, &program),
                        (_, 0) => course.walk::<2>(&aes, states, pads, 0, &program),
                        _ => course.walk::<2>(&aes, states, pads, rules, &program),
                    }
                }
                if parts & FOLD != 0 {
                    for way in 0..count {
                        let pad = &pads[way * len..][..len];
                        pad::fold(&cipher, &mut states[way].keccak, pad);
                    }
                }
                first += seats * ways;
            }
        }))?)
    }
}

/// The size of a scratchpad, the mask of an address, and how far to walk.
#[device]
struct Course {
    len: usize,
    mask: u32,
    iterations: usize,
}

#[device]
impl Course {
    /// Walks up to `WAYS` scratchpads side by side, so that their waits for memory overlap.
    #[inline(always)]
    fn walk<const WAYS: usize>(
        &self,
        aes: &Encryptor,
        states: &mut [State],
        pads: &mut [Block],
        rules: u16,
        program: &impl Fn(usize, Registers) -> [u32; 4],
    ) {
        let count = states.len();
        let mut walks: [Walk; WAYS] = std::array::from_fn(|way| states[way % count].walk);
        for _ in 0..self.iterations {
            for way in 0..WAYS {
                if way == 0 || way < count {
                    let pad = &mut pads[way * self.len..][..self.len];
                    let program = |registers| program(way, registers);
                    walks[way].step(aes, pad, (self.mask, rules), &program);
                }
            }
        }
        for way in 0..WAYS {
            if way < count {
                states[way].walk = walks[way];
            }
        }
    }
}

impl batch::Engine for Engine<'_> {
    fn capacity(&self) -> usize {
        match self.slices {
            Some(_) => self.pad_count() / self.ways * self.ways,
            None => self.pad_count() * (CORE_ITERATIONS / self.variant.iterations / self.ways),
        }
    }

    fn run(&mut self, batch: &Batch, pulse: Pulse) -> Result<Vec<Outcome>> {
        let (
            bytes,
            Variant {
                rules, iterations, ..
            },
        ) = (&batch.bytes, self.variant);
        let (rules, iterations) = (*rules, *iterations);
        let absorb = kernel!(|job: &batch::Job| {
            let keccak = absorbed(job.input(bytes));
            State {
                keccak,
                walk: Walk::new(&keccak, job.input(bytes), rules),
            }
        });
        let mut states: Buffer<State> = batch.jobs.iter().map(absorb).collect()?;
        let programs = self.programs(batch)?;
        if let Some(slices) = self.slices {
            self.advance(&mut states, &Programs::None, FILL, 0)?;
            for slice in cut(iterations, slices) {
                self.advance(&mut states, &programs, WALK, slice.len())?;
                self.device.synchronize()?;
                pulse(slice.end as f64 / iterations as f64)?;
            }
            self.advance(&mut states, &Programs::None, FOLD, 0)?;
        } else {
            self.advance(&mut states, &programs, FILL | WALK | FOLD, iterations)?;
        }
        let ends = states.iter().map(kernel!(|state| {
            let mut keccak = state.keccak;
            keccak_f(&mut keccak);
            bytes_of(&keccak)
        }));
        finish(&ends.collect()?, batch)
    }
}

/// Splits the states into four lists by their selector, and gives each list its own last hash.
fn finish(states: &Buffer<End>, batch: &Batch) -> Result<Vec<Outcome>> {
    let (device, count) = (states.device(), states.len());
    let (mut lengths, mut lists) = (device.zeros::<u32>(4)?, device.zeros::<u32>(4 * count)?);
    let (ends, entries) = (lengths.as_atomic(), lists.as_atomic());
    states
        .iter()
        .enumerate()
        .for_each(kernel!(|(index, state)| {
            let selector = (state[0] & 3) as usize;
            let place = ends[selector].fetch_add(1, Ordering::Relaxed) as usize;
            entries[selector * count + place].store(index as u32, Ordering::Relaxed);
        }))?;
    // As an argument, the size keeps the loops over the bytes from being unrolled.
    let (mut outcomes, size) = (device.zeros(count)?, size_of::<End>());
    for (selector, len) in lengths.to_vec()?.into_iter().enumerate() {
        let list = lists.slice(selector * count..).slice(..len as usize);
        let sink = (list, batch, &mut outcomes);
        match selector {
            _ if len == 0 => {}
            0 => hash_list(
                sink,
                kernel!(|index: usize| blake256(&states[index][..size])),
            )?,
            1 => hash_list(
                sink,
                kernel!(|index: usize| groestl256(&states[index][..size])),
            )?,
            2 => hash_list(sink, kernel!(|index: usize| jh256(&states[index][..size])))?,
            _ => hash_list(
                sink,
                kernel!(|index: usize| skein256(&states[index][..size])),
            )?,
        }
    }
    Ok(outcomes.to_vec()?)
}

fn hash_list(
    (list, batch, outcomes): (sortie::Slice<u32>, &Batch, &mut Buffer<Outcome>),
    hash: Kernel<(usize,), impl Code<(usize,), Output = Digest>>,
) -> sortie::Result<()> {
    let (jobs, outcomes) = (&batch.jobs, outcomes.as_scattered());
    list.iter().for_each(kernel!(|&index| {
        let index = index as usize;
        let outcome = jobs[index].judge(hash.call((index,)));
        // SAFETY: each index is in the lists once.
        unsafe { outcomes.set(index, outcome) }
    }))
}

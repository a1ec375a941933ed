//! Runs RandomX on a device, with a machine and a scratchpad for each hash of a batch.

use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::ops::Range;

use sortie::kernel::Fixed;
use sortie::prelude::*;

use super::Variant;
use super::generator::{Aes, Line};
use super::interpret::interpret;
use super::key::{Key, items};
use super::machine::{Machine, Running};
use super::program::{FILE_WORDS, File, Op};
use super::schedule::MOST_STEPS;
use super::team::{Seat, TEAM_LANES};
use crate::batch::{self, Batch, Outcome, Pulse, cut, lane_index, room_for};
use crate::{Result, Settings};

/// The lanes in a group, and in a subgroup that holds teams.
const GROUP_LANES: usize = 64;
const SUBGROUP_LANES: usize = 32;
/// The machines for each of a GPU's multiprocessors. Several times more than it can hold at once
/// let short programs fill in behind long ones.
const UNIT_MACHINES: usize = 256;
/// The machines for each core, if a hash is cut into launches.
const CORE_MACHINES: usize = 4;
/// If not, the hashes for each machine between two chances to stop.
const TURNS: usize = 16;
/// The iterations in a launch on a GPU.
const SLICE: usize = 256;

pub struct Engine<'a> {
    pub(super) device: Device,
    pub(super) variant: Variant,
    pub(super) key: &'a Key,
    pub(super) opcodes: Buffer<Op>,
    pub machines: Buffer<Machine>,
    pub(super) pads: Buffer<u64>,
    /// The lanes in a group, and in a team.
    lanes: usize,
    team: usize,
    slices: usize,
    /// Whether a hash is one launch.
    whole: bool,
    /// The most steps in a schedule.
    pub steps: usize,
}

impl<'a> Engine<'a> {
    pub fn new(
        device: &Device,
        variant: &Variant,
        key: &'a Key,
        wanted: usize,
        settings: &Settings,
    ) -> Result<Self> {
        let lanes = settings
            .lanes
            .map_or(device.group_lanes(GROUP_LANES), NonZeroUsize::get);
        let subgroup = device.target().subgroup_lanes(lanes as u32) as usize;
        let in_teams = lanes.is_multiple_of(SUBGROUP_LANES) && subgroup >= TEAM_LANES;
        let (lanes, team) = if in_teams {
            (lanes, TEAM_LANES)
        } else {
            (1, 1)
        };
        let (teams, pad_bytes) = (lanes / team, 1 << variant.rules.l3_bits);
        let room = room_for(
            device,
            "a group's scratchpads",
            teams * (pad_bytes + size_of::<Machine>()),
        )?;
        let whole = device.runs_native() && !in_teams && settings.slices.is_none();
        let unit_machines = match (in_teams, whole) {
            (true, _) => UNIT_MACHINES,
            (false, true) => 1,
            (false, false) => CORE_MACHINES,
        };
        let usual = device.info().compute_units as usize * unit_machines;
        let wanted = wanted.min(settings.batch.map_or(usual, NonZeroUsize::get));
        let count = teams * room.min(wanted.div_ceil(teams));
        let usual_slices = if in_teams {
            variant.iterations.div_ceil(SLICE)
        } else {
            1
        };
        Ok(Self {
            device: device.clone(),
            variant: *variant,
            key,
            opcodes: device.upload(&variant.opcodes())?,
            machines: device.zeros(count)?,
            // SAFETY: a scratchpad is filled before it is read.
            pads: unsafe { device.uninit(count * pad_bytes / 8)? },
            lanes,
            team,
            slices: settings.slices.map_or(usual_slices, NonZeroUsize::get),
            whole,
            steps: MOST_STEPS,
        })
    }

    pub(super) fn pad_words(&self) -> usize {
        1 << (self.variant.rules.l3_bits - 3)
    }

    /// A launch with a lane for each of so many machines.
    fn lane_each<'d>(&self, device: &'d Device, count: usize) -> sortie::group::Groups<'d> {
        device.groups(count.div_ceil(self.lanes)).lanes(self.lanes)
    }

    /// The copies of each AES table that fill and hash the scratchpads.
    fn copies(&self) -> Fixed {
        Fixed(if self.device.info().shared_bytes >= 48 << 10 {
            16
        } else {
            4
        })
    }

    /// Starts a machine for each job, and spare ones to fill the last group. It gives their number.
    pub fn start(&mut self, batch: &Batch) -> Result<usize> {
        let count = batch.jobs.len().next_multiple_of(self.lanes / self.team);
        let (groups, copies) = (self.lane_each(&self.device, count), self.copies());
        let (bytes, jobs, words) = (&batch.bytes, &batch.jobs, self.pad_words());
        let (machines, pads) = (self.machines.as_scattered(), self.pads.as_scattered());
        groups.for_each(kernel!(|group| {
            let (aes, index) = (Aes::new(&group, copies), lane_index(&group));
            if index < count {
                // SAFETY: each lane has a machine and its scratchpad to itself.
                let (machine, pad) = unsafe {
                    (
                        machines.get_mut(index),
                        pads.part_unchecked_mut(index * words, words),
                    )
                };
                machine.start(&aes, jobs[index.min(jobs.len() - 1)].input(bytes), pad);
            }
        }))?;
        Ok(count)
    }

    /// Gives each machine its next program, and gives the order in which to run them.
    fn load(&mut self, count: usize, first: bool) -> Result<Buffer<u32>> {
        let (groups, rules, opcodes) = (
            self.lane_each(&self.device, count),
            self.variant.rules,
            &self.opcodes,
        );
        let machines = self.machines.as_scattered();
        groups.for_each(kernel!(|group| {
            let (aes, index) = (Aes::new(&group, 1), lane_index(&group));
            if index < count {
                // SAFETY: each lane has a machine to itself.
                unsafe { machines.get_mut(index) }.load(&aes, first, &rules, opcodes);
            }
        }))?;
        let mut order = Vec::from_iter(0..count as u32);
        if self.team > 1 {
            let (len, most) = (rules.instructions, self.steps);
            let mut machines = self.machines.slice_mut(..count);
            let steps = machines.iter_mut().map(kernel!(|machine| {
                machine.schedule.arrange(
                    &machine.program.instructions[..len],
                    &mut machine.file,
                    most,
                );
                machine.schedule.steps
            }));
            let steps = steps.to_vec()?;
            // A subgroup takes as long as its longest schedule, and a launch as its last subgroup.
            order.sort_by_key(|&index| Reverse(steps[index as usize].wrapping_sub(1)));
        }
        Ok(self.device.upload(&order)?)
    }

    /// Runs the next program of each machine.
    pub fn run_program(&mut self, count: usize, first: bool, pulse: Pulse) -> Result<()> {
        let order = self.load(count, first)?;
        let (
            Key {
                cache,
                stages,
                dataset,
                ..
            },
            iterations,
        ) = (self.key, self.variant.iterations);
        for slice in cut(iterations, self.slices) {
            let share = slice.end as f64 / iterations as f64;
            match dataset {
                Some(dataset) => {
                    let fetch = kernel!(|numbers: [usize; 2], lane: usize| {
                        let words =
                            |item: &Line| std::array::from_fn(|turn| item[(lane + turn) % 8]);
                        [words(&dataset[numbers[0]]), words(&dataset[numbers[1]])]
                    });
                    self.run_slice(&order, slice, fetch)?;
                }
                None => {
                    let fetch = kernel!(|numbers: [usize; 2], lane: usize| {
                        let both = items(numbers, cache, |stage, registers| {
                            stages.call((stage, registers))
                        });
                        both.map(|item| std::array::from_fn(|turn| item[(lane + turn) % 8]))
                    });
                    self.run_slice(&order, slice, fetch)?;
                }
            }
            self.device.synchronize()?;
            pulse(share)?;
        }
        Ok(())
    }

    /// Loads each machine's state, runs some iterations, and stores it.
    fn run_slice(
        &mut self,
        order: &Buffer<u32>,
        slice: Range<usize>,
        fetch: Kernel<([usize; 2], usize), impl Code<([usize; 2], usize), Output = [Line; 2]>>,
    ) -> Result<()> {
        let rules = self.variant.rules;
        let len = Fixed(rules.instructions as u16);
        let (v2, l3_bits) = (Fixed(rules.v2.into()), Fixed(rules.l3_bits.into()));
        let slice = (slice.start, slice.len());
        let mut groups = self
            .device
            .groups(order.len() * self.team / self.lanes)
            .lanes(self.lanes);
        if !cfg!(debug_assertions) {
            // SAFETY: decoding bounds every index into a file or a scratchpad, whatever the program.
            groups = unsafe { groups.unchecked() };
        }
        let (machines, pads) = (self.machines.as_scattered(), self.pads.as_scattered());
        Ok(groups.for_each(kernel!(|group| {
            let (team, words, v2) = (group.team(TEAM_LANES), 1_usize << (l3_bits - 3), v2 == 1);
            let aes = if v2 { Some(Aes::new(&group, 1)) } else { None };
            let index = order[team.index()] as usize;
            // SAFETY: each team has a machine, a scratchpad and a file to itself. Its lanes pass a
            // barrier between a write and another's use of that word, and natively there is one.
            let files = unsafe { group.shared_uninit::<File>(team.per_group()) };
            // SAFETY: as above.
            let (machine, pad, file) = unsafe {
                let pad = pads.part_unchecked_mut(index * words, words);
                (
                    machines.get_mut(index),
                    pad,
                    files.as_scattered().get_mut(team.index_in_group()),
                )
            };
            for word in (team.lane()..FILE_WORDS).step_by(team.lanes()) {
                file[word] = machine.file[word];
            }
            let (program, schedule) = (&machine.program, &machine.schedule);
            let seat = if team.lanes() > 1 {
                Some(Seat::new(&group, program, schedule, len, v2))
            } else {
                None
            };
            let mut running = Running { team, file, pad };
            let fetch = |numbers| fetch.call((numbers, team.lane()));
            let addresses = running.iterate(
                (program, machine.addresses),
                slice,
                (aes.as_ref(), true),
                #[inline(always)]
                |file, pad| match &seat {
                    Some(seat) => seat.run(file, pad),
                    None => interpret(
                        &program.instructions[..len],
                        0,
                        file,
                        pad,
                        program.masks,
                        v2,
                    ),
                },
                fetch,
            );
            for word in (team.lane()..FILE_WORDS).step_by(team.lanes()) {
                machine.file[word] = running.file[word];
            }
            if team.lane() == 0 {
                machine.addresses = addresses;
            }
        }))?)
    }

    pub fn finish(&mut self, batch: &Batch) -> Result<Vec<Outcome>> {
        let (jobs, words) = (&batch.jobs, self.pad_words());
        let (groups, copies) = (self.lane_each(&self.device, jobs.len()), self.copies());
        let mut outcomes = self.device.zeros::<Outcome>(jobs.len())?;
        let (machines, pads, out) = (
            self.machines.as_scattered(),
            &self.pads,
            outcomes.as_scattered(),
        );
        groups.for_each(kernel!(|group| {
            let (aes, index) = (Aes::new(&group, copies), lane_index(&group));
            if index < jobs.len() {
                // SAFETY: each lane has a machine and an outcome to itself.
                let (machine, out) = unsafe { (machines.get_mut(index), out.get_mut(index)) };
                *out = jobs[index].judge(machine.finish(&aes, &pads[index * words..][..words]));
            }
        }))?;
        Ok(outcomes.to_vec()?)
    }
}

impl batch::Engine for Engine<'_> {
    fn capacity(&self) -> usize {
        self.machines.len() * if self.whole { TURNS } else { 1 }
    }

    fn run(&mut self, batch: &Batch, pulse: Pulse) -> Result<Vec<Outcome>> {
        if self.whole {
            return self.run_whole(batch);
        }
        let (count, programs) = (self.start(batch)?, self.variant.programs);
        for number in 0..programs {
            let pulse = &mut |share| pulse((number as f64 + share) / programs as f64);
            self.run_program(count, number == 0, pulse)?;
        }
        self.finish(batch)
    }
}

//! Whole hashes on a core of `cpu`.
//!
//! A hash that is cut into launches would find its scratchpad gone from the core's cache each time.

use sortie::ops::prefetch;
use sortie::prelude::*;

use super::engine::Engine;
use super::generator::Aes;
use super::interpret::interpret;
use super::key::{Key, items};
use super::machine::Running;
use crate::Result;
use crate::batch::{Batch, Outcome};

impl Engine<'_> {
    /// The outcome of each job, from one launch in which each machine takes job after job.
    pub(super) fn run_whole(&mut self, batch: &Batch) -> Result<Vec<Outcome>> {
        let (bytes, jobs, opcodes) = (&batch.bytes, &batch.jobs, &self.opcodes);
        let (rules, words) = (self.variant.rules, self.pad_words());
        let (programs, iterations) = (self.variant.programs, self.variant.iterations);
        let Key { cache, stages, .. } = self.key;
        let light = self.key.dataset.is_none();
        let dataset = self.key.dataset.as_ref().unwrap_or(cache);
        let mut outcomes = self.device.zeros::<Outcome>(jobs.len())?;
        let (seats, mut taken) = (self.machines.len(), self.device.zeros::<u32>(1)?);
        let (machines, pads) = (self.machines.as_scattered(), self.pads.as_scattered());
        let out = outcomes.as_scattered();
        let next = taken.as_atomic();
        let groups = self.device.groups(seats).lanes(1);
        groups.for_each(kernel!(|group| {
            let (aes, seat) = (Aes::new(&group, 1), group.index());
            // SAFETY: each group has a machine and its scratchpad to itself.
            let (machine, pad) = unsafe {
                let pad = pads.part_unchecked_mut(seat * words, words);
                (machines.get_mut(seat), pad)
            };
            loop {
                let index = next[0].fetch_add(1, Ordering::Relaxed) as usize;
                if index >= jobs.len() {
                    break;
                }
                machine.start(&aes, jobs[index].input(bytes), pad);
                for number in 0..programs {
                    machine.load(&aes, number == 0, &rules, opcodes);
                    let (program, v2) = (&machine.program, rules.v2);
                    let instructions = &program.instructions[..rules.instructions];
                    let (team, file) = (group.team(1), &mut machine.file);
                    Running { team, file, pad }.iterate(
                        (program, machine.addresses),
                        (0, iterations),
                        (if v2 { Some(&aes) } else { None }, light),
                        #[inline(always)]
                        |file, pad| interpret(instructions, 0, file, pad, program.masks, v2),
                        #[inline(always)]
                        |numbers| {
                            if light {
                                return items(numbers, cache, |stage, registers| {
                                    stages.call((stage, registers))
                                });
                            }
                            prefetch(&dataset[numbers[1]]);
                            [dataset[numbers[0]]; 2]
                        },
                    );
                }
                let outcome = jobs[index].judge(machine.finish(&aes, pad));
                // SAFETY: each job is taken once.
                unsafe { out.set(index, outcome) };
            }
        }))?;
        Ok(outcomes.to_vec()?)
    }
}

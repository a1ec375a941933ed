//! Runs a finished kernel on the host, a lane at a time.
//!
//! A lane runs until it ends or must wait. A subgroup goes on until all its lanes have ended or are
//! at a barrier, and then the next subgroup has its turn.

mod code;
mod lane;
mod memory;

use std::ops::Range;

pub(crate) use code::Code;
use code::Meeting;
use lane::{Lane, State};
use memory::Memories;

use crate::Kernel;

impl Code {
    /// Runs some groups of `lanes` lanes.
    ///
    /// # Safety
    ///
    /// `buffers` must give the kernel's buffers, each valid for all that the kernel does to it.
    pub(crate) unsafe fn run(
        &self,
        kernel: &Kernel,
        lanes: u32,
        groups: Range<u64>,
        buffers: impl Iterator<Item = *mut u8>,
        block: &[u8],
    ) {
        let memories = Memories::new(kernel, buffers, block);
        let together = if self.collective { lanes } else { 1 };
        let lane = Lane {
            registers: self.registers.clone(),
            state: State::Ended,
            next: 0,
        };
        let mut team = vec![lane; together as usize];
        for group in groups {
            for first in (0..lanes).step_by(together as usize) {
                self.together(&mut team, first, |lane, index| {
                    // SAFETY: the caller vouches for the buffers.
                    unsafe { lane.run(self, &memories, group, index) }
                });
            }
        }
    }

    /// Takes lanes that wait only for each other, numbered from `first`, from start to end.
    fn together(&self, lanes: &mut [Lane], first: u32, run: impl Fn(&mut Lane, u32)) {
        for lane in lanes.iter_mut() {
            (lane.state, lane.next) = (State::Ready, self.entry);
        }
        loop {
            let mut start = first;
            for subgroup in lanes.chunks_mut(self.subgroup as usize) {
                loop {
                    for (lane, index) in subgroup.iter_mut().zip(start..) {
                        if lane.state == State::Ready {
                            run(lane, index);
                        }
                    }
                    if !self.meet_in_subgroup(subgroup) {
                        break;
                    }
                }
                start += self.subgroup;
            }
            let ended = lanes
                .iter()
                .filter(|lane| lane.state == State::Ended)
                .count();
            if ended == lanes.len() {
                return;
            }
            for lane in lanes.iter_mut().filter(|lane| lane.state != State::Ended) {
                if lane.state == State::Waiting(Meeting::Deserted) {
                    let to = lane.waits_at(self).to;
                    lane.registers[to as usize] = (ended > 0).into();
                }
                lane.state = State::Ready;
            }
        }
    }

    /// Carries out what a subgroup waits for, unless that takes the whole group.
    fn meet_in_subgroup(&self, lanes: &mut [Lane]) -> bool {
        use Meeting::{Ballot, Shuffle, SubgroupBarrier};
        let waits = |lane: &&Lane| {
            matches!(
                lane.state,
                State::Waiting(Shuffle | Ballot | SubgroupBarrier)
            )
        };
        let Some(leader) = lanes.iter().find(waits) else {
            return false;
        };
        let (state, at) = (leader.state, leader.waits_at(self));
        let [to, a, b] = [at.to, at.a, at.b].map(|register| register as usize);
        let vote = |lane: &Lane| u64::from(lane.state == state) & lane.registers[a];
        let ballot = (lanes.iter().rev()).fold(0, |ballot, lane| ballot << 1 | vote(lane));
        for index in 0..lanes.len() {
            if lanes[index].state != state {
                continue;
            }
            if state == State::Waiting(Shuffle) {
                let source = lanes[index].registers[b] as usize % lanes.len();
                lanes[index].registers[to] = lanes[source].registers[a];
            } else if state == State::Waiting(Ballot) {
                lanes[index].registers[to] = ballot;
            }
            lanes[index].state = State::Ready;
        }
        true
    }
}

//! Runs a schedule on a team of eight lanes: four for integers, and a pair for each of two floats.
//!
//! Lanes of one subgroup that take different branches run in turn. So each computes every common
//! result and picks one, and only rare or slow work is branched to.

use sortie::ops::{Directed, Rounding, WideMul};
use sortie::{Group, Shared, Team, device};

use super::interpret::{confined, interpret, jumps, set_rounding, widened, word_at};
use super::program::{File, MODE, Program};
use super::schedule::{
    BRANCH, FLOAT_SEATS, HIGH, INTEGER_SEATS, LOAD, MUL, ROTATE, STORE, SWAP, Schedule, Slot, XOR,
    slots_for,
};

pub const TEAM_LANES: usize = INTEGER_SEATS + 2 * FLOAT_SEATS;

/// A lane's part in running a program, whose slots lie in shared memory.
#[device]
pub struct Seat<'a> {
    team: Team,
    program: &'a Program,
    schedule: &'a Schedule,
    slots: Shared<Slot>,
    /// Where this team's slots start, and this lane's.
    base: u32,
    start: u32,
    /// The most steps of any team in the subgroup.
    steps: u32,
    /// The instructions that this lane must interpret for want of a schedule.
    unscheduled: usize,
    float: bool,
    half: usize,
    mask: u64,
    v2: bool,
}

/// Where a lane is in its slots.
#[device]
struct Cursor {
    place: u32,
    slot: Slot,
    mode: Rounding,
}

/// `rotate_right`, in the two shifts of 32 bits that a GPU has for it.
#[device]
fn rotated(x: u64, amount: u32) -> u64 {
    let x = if amount & 32 != 0 {
        x.rotate_right(32)
    } else {
        x
    };
    let (low, high) = (x >> (amount % 32), x.rotate_right(32) >> (amount % 32));
    low as u32 as u64 | (high << 32)
}

#[device]
fn integer_result(slot: Slot, x: u64, y: u64) -> u64 {
    let (product, turned) = (x.wrapping_mul(y), rotated(x, y as u32));
    let mut result = x.wrapping_add(y);
    result = if slot.has(MUL) { product } else { result };
    result = if slot.has(XOR) { x ^ y } else { result };
    result = if slot.has(SWAP) { y } else { result };
    if slot.has(ROTATE) { turned } else { result }
}

#[device]
fn high_product(x: u64, y: u64, signed: bool) -> u64 {
    // Read as unsigned, a negative factor is too large by 2^64.
    let excess = |factor: u64, other: u64| {
        if signed & ((factor as i64) < 0) {
            other
        } else {
            0
        }
    };
    x.mul_high(y)
        .wrapping_sub(excess(x, y).wrapping_add(excess(y, x)))
}

#[device]
impl<'a> Seat<'a> {
    /// Copies the schedule of a program of `len` instructions, a constant. It holds a barrier.
    pub fn new(
        group: &Group,
        program: &'a Program,
        schedule: &'a Schedule,
        len: usize,
        v2: bool,
    ) -> Self {
        let team = group.team(TEAM_LANES);
        let (base, lane) = (team.index_in_group() * slots_for(len), team.lane());
        // SAFETY: any bits are valid, and all is written before the barrier.
        let slots = unsafe { group.shared_uninit::<Slot>(team.per_group() * slots_for(len)) };
        for slot in (lane..slots_for(len)).step_by(TEAM_LANES) {
            slots.set(base + slot, schedule.slots[slot]);
        }
        team.barrier();
        let (float, subgroup) = (lane >= INTEGER_SEATS, group.subgroup());
        let (seat, half) = if float {
            ((lane + INTEGER_SEATS) / 2, lane % 2)
        } else {
            (lane, 0)
        };
        Self {
            team,
            program,
            schedule,
            slots,
            base: base as u32,
            start: base as u32 + schedule.starts[seat] as u32,
            steps: subgroup.shuffle(subgroup.reduce(schedule.steps, |a, b| a.max(b)), 0),
            unscheduled: if schedule.steps == 0 && lane == 0 {
                len
            } else {
                0
            },
            float,
            half,
            mask: program.masks[half],
            v2,
        }
    }

    fn interpret(&self, first: usize, end: usize, file: &mut File, pad: &mut [u64]) {
        interpret(
            &self.program.instructions[..end],
            first,
            file,
            pad,
            self.program.masks,
            self.v2,
        );
    }

    /// One step, which may load from the scratchpad if it is `slow`, as the even ones are.
    fn step(
        &self,
        cursor: &mut Cursor,
        (step, slow): (u32, bool),
        file: &mut File,
        pad: &mut [u64],
    ) {
        let (busy, mode, place) = (cursor.slot.is_due(step), cursor.mode, cursor.place);
        let slot = Slot {
            control: if busy { cursor.slot.control } else { 0 },
            imm: cursor.slot.imm,
        };
        let loads = slow & slot.has(LOAD);
        // The halves of a float take the two words of a register, but share an address.
        let (dst, src) = (
            slot.dst() ^ self.half,
            slot.src() ^ if loads { 0 } else { self.half },
        );
        let (x, mut source) = (file[dst], file[src]);
        cursor.place += busy as u32;
        cursor.slot = self.slots.get(cursor.place as usize);
        let address = word_at(source.wrapping_add(slot.imm as u64), slot.bits());
        let mut y = source
            .wrapping_mul(slot.factor() as u64)
            .wrapping_add(slot.imm as u64);
        if loads {
            let word = pad[address];
            y = if slot.imm < 0 {
                word.wrapping_neg()
            } else {
                word
            };
            source = widened(word, self.half);
        }

        let a = f64::from_bits(x);
        let b = f64::from_bits(source ^ (((slot.imm & i32::MIN) as u64) << 32));
        let (sum, product) = (a.add_rounded(b, mode), a.mul_rounded(b, mode));
        let rounded = if slot.has(MUL) { product } else { sum }.to_bits();
        let mut result = integer_result(slot, x, y);
        result = if self.float & !slot.has(XOR | SWAP) {
            rounded
        } else {
            result
        };
        if slot.has(HIGH) | (slow & (self.float | loads) & slot.has(ROTATE)) {
            if slow & self.float {
                let divisor = f64::from_bits(confined(source, self.mask));
                result = if loads {
                    a.div_rounded(divisor, mode)
                } else {
                    a.sqrt_rounded(mode)
                }
                .to_bits();
            } else if !slow | slot.has(HIGH) {
                result = high_product(x, y, slot.has(MUL));
            } else {
                result = x;
            }
        }

        self.team.barrier();
        if loads & slot.has(ROTATE) {
            set_rounding(file, x.rotate_right(slot.imm as u32), self.v2);
        }
        if slot.has(STORE) {
            pad[address] = x;
        }
        if busy & !slot.has(STORE) {
            file[dst] = result;
        }
        if slot.has(SWAP) & !self.float {
            file[src] = x;
        }
        self.team.barrier();
        if slot.has(BRANCH) & jumps(result, slot.bits()) {
            let branch = self.schedule.origins[(place - self.base) as usize] as usize;
            self.interpret(
                self.program.instructions[branch].target as usize,
                branch + 1,
                file,
                pad,
            );
        }
        self.team.barrier();
        cursor.mode = Rounding::from_bits(file[MODE] as u32);
    }

    /// Runs the program once. Every lane of the subgroup must call it, after a barrier.
    pub fn run(&self, file: &mut File, pad: &mut [u64]) {
        self.interpret(0, self.unscheduled, file, pad);
        self.team.barrier();
        let (slot, mode) = (
            self.slots.get(self.start as usize),
            Rounding::from_bits(file[MODE] as u32),
        );
        let (mut cursor, mut step) = (
            Cursor {
                place: self.start,
                slot,
                mode,
            },
            0,
        );
        while step < self.steps {
            self.step(&mut cursor, (step, true), file, pad);
            self.step(&mut cursor, (step + 1, false), file, pad);
            step += 2;
        }
    }
}

//! Arranges a program in steps, each of a few instructions that a team runs side by side.
//!
//! A step reads all its operands, and then writes all its results. Only even steps may load from
//! the scratchpad, so the teams of a subgroup wait for memory together, and less often.
//!
//! The schedule is for the case that no branch is taken. A branch comes no earlier than any
//! instruction of its loop, and before all that depend on the loop. So when one is taken, its lane
//! can repeat the loop alone, and the schedule then goes on as if nothing had happened.

use sortie::device;

use super::program::{CONSTANTS, F, FILE_WORDS, File, Instruction, LONGEST, Op};

/// The integer and the float instructions in a step. A float instruction takes a lane for each half.
pub const INTEGER_SEATS: usize = 4;
pub const FLOAT_SEATS: usize = 2;
const SEATS: usize = INTEGER_SEATS + FLOAT_SEATS;
pub const MOST_STEPS: usize = 248;

/// What a slot does in place of a plain sum.
pub const MUL: u32 = 1 << 16;
pub const XOR: u32 = 1 << 17;
/// On floats, a square root. With [`LOAD`], it sets the rounding mode.
pub const ROTATE: u32 = 1 << 18;
pub const SWAP: u32 = 1 << 19;
/// The upper half of a product, which with [`MUL`] is signed. On floats, a division.
pub const HIGH: u32 = 1 << 20;
pub const STORE: u32 = 1 << 21;
pub const BRANCH: u32 = 1 << 22;
pub const LOAD: u32 = 1 << 23;

/// The slots that a program of this length can have. One that never comes ends each seat's.
#[device]
pub const fn slots_for(instructions: usize) -> usize {
    instructions + SEATS
}

/// An instruction as a lane wants it.
#[device]
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct Slot {
    /// From the lowest bit: 5 for `bits` or `factor`, 5 for `dst`, 6 for `src`, 8 flags, and its step.
    pub control: u32,
    /// If the operand is a float or is loaded, the sign of this negates it.
    pub imm: i32,
}

/// A slot whose step never comes.
const NEVER: Slot = Slot {
    control: u32::MAX,
    imm: 0,
};

#[device]
impl Slot {
    pub fn has(self, flags: u32) -> bool {
        self.control & flags != 0
    }

    pub fn bits(self) -> u32 {
        self.control & 31
    }

    /// An integer operand that is not loaded is this times its source, plus `imm`.
    pub fn factor(self) -> i32 {
        (self.control << 27) as i32 >> 27
    }

    pub fn dst(self) -> usize {
        ((self.control >> 5) & 31) as usize
    }

    pub fn src(self) -> usize {
        ((self.control >> 10) & 63) as usize
    }

    pub fn is_due(self, step: u32) -> bool {
        self.control < (step + 1) << 24
    }
}

#[device]
#[derive(Clone, Copy)]
pub struct Schedule {
    /// The steps, or 0 if the program did not fit, and one lane must interpret it.
    pub steps: u32,
    /// Where the slots of each seat start. They follow each other in the order of their steps.
    pub starts: [u16; SEATS],
    pub slots: [Slot; slots_for(LONGEST)],
    /// The number of each slot's instruction.
    pub origins: [u16; slots_for(LONGEST)],
}

#[device]
fn flags(op: Op) -> u32 {
    match op {
        Op::AddLoaded | Op::SubLoaded | Op::FloatAddLoaded | Op::FloatSubLoaded => LOAD,
        Op::Mul | Op::FloatMul => MUL,
        Op::MulLoaded => LOAD | MUL,
        Op::MulHigh => HIGH,
        Op::MulHighLoaded | Op::FloatDivLoaded => LOAD | HIGH,
        Op::MulHighSigned => HIGH | MUL,
        Op::MulHighSignedLoaded => LOAD | HIGH | MUL,
        Op::Xor | Op::FloatScale => XOR,
        Op::XorLoaded => LOAD | XOR,
        Op::RotateRight | Op::RotateLeft | Op::FloatSqrt => ROTATE,
        Op::Swap | Op::FloatSwap => SWAP,
        Op::Branch => BRANCH,
        Op::SetRounding => LOAD | ROTATE,
        Op::Store => STORE,
        _ => 0,
    }
}

/// What instructions can conflict over: the integer registers, the float ones, and these two.
const ROUNDING: u32 = 1 << 16;
const SCRATCHPAD: u32 = 1 << 17;
const RESOURCES: usize = 18;

/// The resource that holds a word of the file, unless the word never changes.
#[device]
fn resource(word: u8) -> u32 {
    match word {
        0..8 => 1 << word,
        8..24 => 1 << (4 + word / 2),
        _ => 0,
    }
}

/// What an instruction reads, and what it writes.
#[device]
fn resources(instruction: &Instruction) -> (u32, u32) {
    let (flags, dst, src) = (
        flags(instruction.op),
        resource(instruction.dst),
        resource(instruction.src),
    );
    let rounds = instruction.dst as usize >= F && flags & (SWAP | XOR) == 0;
    let mode = if rounds { ROUNDING } else { 0 };
    let reads = dst | src | mode | if flags & LOAD != 0 { SCRATCHPAD } else { 0 };
    match instruction.op {
        Op::Store => (reads, SCRATCHPAD),
        // Its lane writes the register back as it was.
        Op::SetRounding => (dst, dst | ROUNDING),
        Op::Swap => (reads, dst | src),
        _ => (reads, dst),
    }
}

/// For each resource, the first step that may read it and the first that may write it.
#[device]
struct Clock {
    readable: [u16; RESOURCES],
    writable: [u16; RESOURCES],
}

#[device]
impl Clock {
    fn earliest(&self, (reads, writes): (u32, u32)) -> usize {
        let mut step = 0;
        for index in 0..RESOURCES {
            step = step.max(if (reads >> index) & 1 != 0 {
                self.readable[index]
            } else {
                0
            });
            step = step.max(if (writes >> index) & 1 != 0 {
                self.writable[index]
            } else {
                0
            });
        }
        step as usize
    }

    /// Notes that resources are read no later than the start of one step, and written before another.
    fn note(&mut self, (reads, writes): (u32, u32), read: usize, written: usize) {
        for index in 0..RESOURCES {
            let read = if (reads >> index) & 1 != 0 {
                read as u16
            } else {
                0
            };
            let written = if (writes >> index) & 1 != 0 {
                written as u16
            } else {
                0
            };
            self.readable[index] = self.readable[index].max(written);
            self.writable[index] = self.writable[index].max(read).max(written);
        }
    }
}

/// The slot of an instruction. A wide constant goes to the file, at `free`, if there is room.
#[device]
fn slot(instruction: &Instruction, step: u8, file: &mut File, free: &mut usize) -> Slot {
    let Instruction {
        op,
        dst,
        mut src,
        bits,
        imm,
        ..
    } = *instruction;
    let flags = flags(op);
    let (mut field, mut imm) = match op {
        Op::AddShifted => (1_u32 << bits, imm),
        Op::Sub | Op::RotateLeft => (31, imm.wrapping_neg()),
        Op::FloatSub | Op::SubLoaded | Op::FloatSubLoaded => (bits as u32, imm | (u64::MAX << 31)),
        _ if flags & LOAD != 0 => (bits as u32, imm & !(u64::MAX << 31)),
        Op::Store | Op::Branch => (bits as u32, imm),
        _ => (1, imm),
    };
    if imm as i32 as u64 != imm {
        // Such an instruction has no other source.
        file[(*free).min(FILE_WORDS - 1)] = imm;
        (src, field, imm) = ((*free % FILE_WORDS) as u8, 1, 0);
        *free += 1;
    }
    let control =
        field | ((dst as u32) << 5) | ((src as u32) << 10) | flags | ((step as u32) << 24);
    Slot {
        control,
        imm: imm as i32,
    }
}

/// Gives each instruction the earliest step that it can have, and a seat there. It gives the
/// number of steps, unless that is more than `most`.
#[device]
fn place(
    instructions: &[Instruction],
    places: &mut [[u8; 2]; LONGEST],
    most: usize,
) -> Option<u32> {
    let mut clock = Clock {
        readable: [0; RESOURCES],
        writable: [0; RESOURCES],
    };
    // The integer seats that are taken in each step, and the float ones.
    let (mut taken, mut end) = ([[0_u8; 2]; MOST_STEPS], 0);
    // For each integer register, what the loop of a branch on it would use, and its last step.
    let mut loops = [(0_u32, 0_u32, 0_usize); 8];
    for (index, instruction) in instructions.iter().enumerate() {
        let (flags, float) = (flags(instruction.op), instruction.dst as usize >= F);
        let mut used = if instruction.op == Op::Nothing {
            (0, 0)
        } else {
            resources(instruction)
        };
        let mut step = clock.earliest(used);
        if flags == BRANCH {
            let (reads, writes, last) = loops[instruction.dst as usize % 8];
            (used, step) = ((used.0 | reads, used.1 | writes), step.max(last));
        }
        let slow = flags & LOAD != 0 || (float && flags == ROTATE);
        let (first, seats) = if float {
            (INTEGER_SEATS, FLOAT_SEATS)
        } else {
            (0, INTEGER_SEATS)
        };
        while step < most
            && ((slow && step % 2 == 1) || taken[step][float as usize] as usize == seats)
        {
            step += 1;
        }
        if step >= most {
            return None;
        }
        places[index] = [step as u8, first as u8 + taken[step][float as usize]];
        taken[step][float as usize] += (instruction.op != Op::Nothing) as u8;
        end = end.max(step as u32 + 1);
        // A loop is repeated after its branch's step, so it also reads later.
        clock.note(used, step + (flags == BRANCH) as usize, step + 1);
        let restarted = instruction.restarted_loops();
        for register in 0..8 {
            let (reads, writes, last) = loops[register];
            let longer = (reads | used.0, writes | used.1, last.max(step));
            loops[register] = if (restarted >> register) & 1 != 0 {
                (0, 0, 0)
            } else {
                longer
            };
        }
    }
    Some(end)
}

#[device]
impl Schedule {
    /// Schedules instructions in at most `most` steps, and puts their wide constants in the file.
    pub fn arrange(&mut self, instructions: &[Instruction], file: &mut File, most: usize) {
        let mut places = [[0_u8; 2]; LONGEST];
        let steps = place(instructions, &mut places, most).unwrap_or(0);
        // For each seat, a bit for each step in which it has a slot.
        let mut busy = [[0_u64; 4]; SEATS];
        let count = |steps: [u64; 4], below: usize| {
            let mask =
                |word: usize| !u64::MAX.unbounded_shl(below.saturating_sub(64 * word) as u32);
            (0..4)
                .map(|word| (steps[word] & mask(word)).count_ones() as usize)
                .sum::<usize>()
        };
        for (index, instruction) in instructions.iter().enumerate() {
            let [step, seat] = places[index];
            let fills = steps > 0 && instruction.op != Op::Nothing;
            busy[seat as usize][step as usize / 64] |= (fills as u64) << (step % 64);
        }
        let mut start = 0;
        for seat in 0..SEATS {
            self.starts[seat] = start as u16;
            start += count(busy[seat], MOST_STEPS) + 1;
            self.slots[start - 1] = NEVER;
        }
        let mut free = CONSTANTS;
        for (index, instruction) in instructions.iter().enumerate() {
            let [step, seat] = places[index];
            if steps > 0 && instruction.op != Op::Nothing {
                let at =
                    self.starts[seat as usize] as usize + count(busy[seat as usize], step as usize);
                self.slots[at] = slot(instruction, step, file, &mut free);
                self.origins[at] = index as u16;
            }
        }
        self.steps = steps;
        if free > FILE_WORDS {
            (self.steps, self.starts, self.slots[0]) = (0, [0; SEATS], NEVER);
        }
    }
}

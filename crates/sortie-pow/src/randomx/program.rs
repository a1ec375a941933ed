//! Draws a program, and decodes it into instructions that name words of the register file.

use sortie::device;

use super::Rules;
use super::generator::{Aes, Line};

/// Where each kind of register starts in the file. A float register has two words.
pub const F: usize = 8;
pub const E: usize = 16;
pub const A: usize = 24;
/// The words that the specification hashes.
pub const REGISTERS: usize = 32;
/// The rounding mode, in its low two bits.
pub const MODE: usize = 32;
/// Always zero: the source of an instruction that takes only its constant.
pub const ZERO: usize = 33;
/// Two words that hold [`SCALE_MASK`].
pub const SCALE: usize = 34;
/// The rest hold the constants that are too wide for a schedule's slots.
pub const CONSTANTS: usize = 36;
pub const FILE_WORDS: usize = 64;
pub type File = [u64; FILE_WORDS];

pub const SCALE_MASK: u64 = 0x80f0_0000_0000_0000;
pub const LONGEST: usize = 384;
const L1_BITS: u8 = 14;

#[device]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    AddShifted,
    AddLoaded,
    Sub,
    SubLoaded,
    Mul,
    MulLoaded,
    MulHigh,
    MulHighLoaded,
    MulHighSigned,
    MulHighSignedLoaded,
    MulReciprocal,
    Negate,
    Xor,
    XorLoaded,
    RotateRight,
    RotateLeft,
    Swap,
    FloatSwap,
    FloatAdd,
    FloatAddLoaded,
    FloatSub,
    FloatSubLoaded,
    FloatScale,
    FloatMul,
    FloatDivLoaded,
    FloatSqrt,
    Branch,
    SetRounding,
    Store,
    Nothing,
}

/// How many of the 256 opcodes each instruction has, in their order.
pub const SHARES: [(Op, usize); 29] = [
    (Op::AddShifted, 16),
    (Op::AddLoaded, 7),
    (Op::Sub, 16),
    (Op::SubLoaded, 7),
    (Op::Mul, 16),
    (Op::MulLoaded, 4),
    (Op::MulHigh, 4),
    (Op::MulHighLoaded, 1),
    (Op::MulHighSigned, 4),
    (Op::MulHighSignedLoaded, 1),
    (Op::MulReciprocal, 8),
    (Op::Negate, 2),
    (Op::Xor, 15),
    (Op::XorLoaded, 5),
    (Op::RotateRight, 8),
    (Op::RotateLeft, 2),
    (Op::Swap, 4),
    (Op::FloatSwap, 4),
    (Op::FloatAdd, 16),
    (Op::FloatAddLoaded, 5),
    (Op::FloatSub, 16),
    (Op::FloatSubLoaded, 5),
    (Op::FloatScale, 6),
    (Op::FloatMul, 32),
    (Op::FloatDivLoaded, 4),
    (Op::FloatSqrt, 6),
    (Op::Branch, 25),
    (Op::SetRounding, 1),
    (Op::Store, 16),
];

/// Most instructions combine word `dst` with an *operand*, which is word `src` plus `imm`. Those
/// that use the scratchpad take the operand as an address: a store writes word `dst` there.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub op: Op,
    pub dst: u8,
    pub src: u8,
    /// How far a sum shifts its source, the bits in an address, or the lowest that a branch tests.
    pub bits: u8,
    /// Where a branch goes.
    pub target: u16,
    pub imm: u64,
}

#[device]
impl Instruction {
    /// A bit for each register whose later branches go back no further than just after this.
    pub fn restarted_loops(&self) -> u32 {
        match self.op {
            Op::Branch => 0xff,
            Op::Swap => (1 << self.dst) | (1 << self.src),
            Op::SetRounding | Op::Store | Op::Nothing => 0,
            _ => (1 << self.dst) & 0xff,
        }
    }
}

#[device]
#[derive(Clone, Copy)]
pub struct Program {
    /// Two registers that pick lines of the scratchpad, and two that pick an item.
    pub pickers: [u8; 4],
    pub first_item: u32,
    /// What each half of a loaded `e` register or divisor is joined with.
    pub masks: [u64; 2],
    pub instructions: [Instruction; LONGEST],
}

/// `2^x / divisor`, for the largest `x` that keeps it within 64 bits. The divisor must have two
/// bits set at least.
#[device]
pub fn reciprocal(divisor: u32) -> u64 {
    let (top, divisor) = (1_u64 << (63 - divisor.leading_zeros()), divisor as u64);
    ((top / divisor) << 32) | (((top % divisor) << 32) / divisor)
}

#[device]
fn decode(word: u64, op: Op, rules: &Rules) -> Instruction {
    let (d, s, modifier) = (
        (word >> 8) as u8 % 8,
        (word >> 16) as u8 % 8,
        (word >> 24) as u8,
    );
    let (unsigned, imm) = ((word >> 32) as u32, (word as i64 >> 32) as u64);
    let near = if modifier % 4 == 0 {
        rules.l2_bits
    } else {
        L1_BITS
    };
    let pair = |first: usize, number: u8| first as u8 + 2 * (number % 4);
    let (zero, condition) = (ZERO as u8, modifier >> 4);
    let (op, dst, src, bits, imm) = match op {
        Op::AddShifted => (op, d, s, (modifier >> 2) % 4, if d == 5 { imm } else { 0 }),
        Op::Sub | Op::Mul | Op::Xor | Op::RotateRight | Op::RotateLeft if s == d => {
            (op, d, zero, 0, imm)
        }
        Op::AddLoaded
        | Op::SubLoaded
        | Op::MulLoaded
        | Op::MulHighLoaded
        | Op::MulHighSignedLoaded
        | Op::XorLoaded => match s == d {
            true => (op, d, zero, rules.l3_bits, imm),
            false => (op, d, s, near, imm),
        },
        Op::MulReciprocal if unsigned.count_ones() > 1 => {
            (Op::Mul, d, zero, 0, reciprocal(unsigned))
        }
        Op::MulReciprocal => (Op::Nothing, d, d, 0, 0),
        Op::Swap if s == d => (Op::Nothing, d, d, 0, 0),
        Op::Negate => (Op::Mul, d, zero, 0, u64::MAX),
        Op::FloatSwap => (op, F as u8 + 2 * d, F as u8 + 2 * d + 1, 0, 0),
        Op::FloatAdd | Op::FloatSub => (op, pair(F, d), pair(A, s), 0, 0),
        Op::FloatAddLoaded | Op::FloatSubLoaded => (op, pair(F, d), s, near, imm),
        Op::FloatScale => (op, pair(F, d), SCALE as u8, 0, 0),
        Op::FloatMul => (op, pair(E, d), pair(A, s), 0, 0),
        Op::FloatDivLoaded => (op, pair(E, d), s, near, imm),
        Op::FloatSqrt => (op, pair(E, d), zero, 0, 0),
        Op::Branch => (
            op,
            d,
            zero,
            condition + 8,
            (imm | (256 << condition)) & !(128 << condition),
        ),
        Op::SetRounding => (op, s, zero, 0, imm),
        Op::Store => (
            op,
            s,
            d,
            if condition >= 14 { rules.l3_bits } else { near },
            imm,
        ),
        _ => (op, d, s, 0, 0),
    };
    Instruction {
        op,
        dst,
        src,
        bits,
        target: 0,
        imm,
    }
}

#[device]
impl Program {
    /// Draws the program of a seed and readies the file for it. It gives the first `ma` and `mx`.
    #[inline(always)]
    pub fn draw(
        &mut self,
        aes: &Aes,
        seed: Line,
        (rules, opcodes): (&Rules, &[Op]),
        file: &mut File,
    ) -> [u32; 2] {
        let (mut line, mut addresses) = (seed, [0; 2]);
        // For each integer register, the instruction after the last that wrote it.
        let mut targets = [0_u16; 8];
        for number in 0..2 + rules.instructions / 8 {
            line = aes.next(line, &rules.keys);
            for index in 0..8 {
                let word = line[index];
                if number == 0 {
                    file[index] = 0;
                    file[A + index] = ((1023 + (word >> 59)) << 52) | (word & ((1 << 52) - 1));
                } else if number > 1 {
                    // Until it is decoded, an instruction waits in its own constant.
                    self.instructions[8 * (number - 2) + index].imm = word;
                }
            }
            if number == 1 {
                addresses = [line[0] as u32, line[2] as u32];
                self.pickers =
                    std::array::from_fn(|index| 2 * index as u8 + (line[4] >> index) as u8 % 2);
                self.first_item = line[5] as u32 % (1 << 19);
                self.masks = [line[6], line[7]]
                    .map(|q| (q & 0x3f_ffff) | ((0x300 | ((q >> 60) << 4)) << 52));
            }
        }
        for index in 0..rules.instructions {
            let word = self.instructions[index].imm;
            let mut instruction = decode(word, opcodes[word as u8 as usize], rules);
            instruction.target = targets[instruction.dst as usize % 8];
            let restarted = instruction.restarted_loops();
            for register in 0..8 {
                if (restarted >> register) & 1 != 0 {
                    targets[register] = index as u16 + 1;
                }
            }
            self.instructions[index] = instruction;
        }
        addresses
    }
}

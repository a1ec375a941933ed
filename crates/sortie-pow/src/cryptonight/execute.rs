//! Runs the programs of `cn/r`: compiled for one height, or interpreted for a height in each lane.

use sortie::build::{Built, Var};
use sortie::prelude::*;

use super::program::{Instruction, LONGEST, Op, generate};

/// What a program reads. It writes the first four.
pub type Registers = [u32; 9];

/// The instructions that a lane loads at once. One by one, it would mostly wait for them.
pub type Stretch = [Instruction; STRETCH];
const STRETCH: usize = 14;
const STRETCHES: usize = LONGEST.div_ceil(STRETCH);

/// In the order of their numbers.
const OPS: [Op; 6] = [
    Op::Mul,
    Op::Add,
    Op::Sub,
    Op::RotateRight,
    Op::RotateLeft,
    Op::Xor,
];

/// It writes no register, and fills up a short program.
const IDLE: Instruction = Instruction {
    op: Op::Xor,
    dst: 4,
    src: 0,
    constant: 0,
};

/// The value at an index below 16. Each bit of it halves the values, so lanes do not part and arrays
/// stay in registers.
#[device]
#[inline(always)]
fn pick<const N: usize>(mut values: [u32; N], index: u8) -> u32 {
    for bit in [1, 2, 4, 8] {
        for place in 0..N {
            if place % (2 * bit) == 0 && place + bit < N && index as usize & bit != 0 {
                values[place] = values[place + bit];
            }
        }
    }
    values[0]
}

#[device]
impl Instruction {
    /// The new value of `dst`, from its old one and that of `src`.
    #[inline(always)]
    fn apply(self, x: u32, y: u32) -> u32 {
        match self.op {
            Op::Mul => x.wrapping_mul(y),
            Op::Add => x.wrapping_add(y.wrapping_add(self.constant)),
            Op::Sub => x.wrapping_sub(y),
            Op::RotateRight => x.rotate_right(y),
            Op::RotateLeft => x.rotate_left(y),
            Op::Xor => x ^ y,
        }
    }
}

/// The program of a height, as a function to compile.
pub fn build(height: u64) -> Built<'static, (Registers,), [u32; 4]> {
    Built::new(|b, (registers,): (Var<Registers>,)| {
        let mut r: [Var<u32>; 9] = std::array::from_fn(|index| {
            let index = b.constant(index);
            b.call(
                (registers, index),
                kernel!(|registers, index| registers[index]),
            )
        });
        for instruction in generate(height) {
            let (dst, src) = (usize::from(instruction.dst), usize::from(instruction.src));
            let instruction = b.constant(instruction);
            r[dst] = b.call(
                (instruction, r[dst], r[src]),
                kernel!(|instruction, x, y| instruction.apply(x, y)),
            );
        }
        b.array([r[0], r[1], r[2], r[3]])
    })
}

/// The programs of some heights: the first stretch of each, then the second, and so on.
pub fn interleave(heights: &[u64]) -> Vec<Stretch> {
    let mut tape = vec![[IDLE; STRETCH]; STRETCHES * heights.len()];
    for (index, &height) in heights.iter().enumerate() {
        let places = tape[index..].iter_mut().step_by(heights.len()).flatten();
        for (place, instruction) in places.zip(generate(height)) {
            *place = instruction;
        }
    }
    tape
}

/// Runs one of the programs that [`interleave`] gave.
#[device]
#[inline(always)]
pub fn interpret(tape: &[Stretch], mut index: usize, registers: Registers) -> [u32; 4] {
    let [a, b, c, d, r4, r5, r6, r7, r8] = registers;
    let mut written = [a, b, c, d];
    while let Some(stretch) = tape.get(index).copied() {
        index = index.wrapping_add(tape.len() / STRETCHES);
        for step in 0..STRETCH {
            let (instruction, [a, b, c, d]) = (stretch[step], written);
            let y = pick([a, b, c, d, r4, r5, r6, r7, r8], instruction.src);
            let x = pick(written, instruction.dst);
            let results = OPS.map(|op| Instruction { op, ..instruction }.apply(x, y));
            let result = pick(results, instruction.op as u8);
            for place in 0..4 {
                if instruction.dst == place as u8 {
                    written[place] = result;
                }
            }
        }
    }
    written
}

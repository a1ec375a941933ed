//! The program that `cn/r` draws for each height.

use sortie::device;

use crate::digest::{blake256, bytes_of};
use crate::stream::Stream;

/// The cycles that a program should take.
const LATENCY: usize = 45;
const SHORTEST: usize = 60;
pub const LONGEST: usize = 70;

#[device]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Mul,
    Add,
    Sub,
    RotateRight,
    RotateLeft,
    Xor,
}

impl Op {
    fn rotates(self) -> bool {
        matches!(self, Self::RotateRight | Self::RotateLeft)
    }

    /// Its cycles on a processor, and on an ideal circuit.
    fn latencies(self) -> (usize, usize) {
        match self {
            Self::Mul => (3, 3),
            Self::Sub | Self::Xor => (1, 1),
            _ => (2, 1),
        }
    }
}

#[device]
#[derive(Clone, Copy, Debug)]
#[repr(align(8))]
pub struct Instruction {
    pub op: Op,
    pub dst: u8,
    pub src: u8,
    pub constant: u32,
}

/// What the generator knows of a register.
#[derive(Clone, Copy)]
struct Register {
    ready: usize,
    ideal: usize,
    /// Stands for what it holds.
    value: usize,
    /// The last operation on it, and the value of that one's source.
    last: Option<(Op, usize)>,
}

fn draw(stream: &mut Stream<32>) -> (Op, usize, usize) {
    let byte = usize::from(stream.byte());
    let op = match byte & 7 {
        0..3 => Op::Mul,
        3 => Op::Add,
        4 => Op::Sub,
        5 if stream.byte() < 128 => Op::RotateRight,
        5 => Op::RotateLeft,
        _ => Op::Xor,
    };
    let (dst, src) = ((byte >> 3) & 3, byte >> 5);
    let trivial = dst == src && matches!(op, Op::Add | Op::Sub | Op::Xor);
    (op, dst, if trivial { 8 } else { src })
}

fn attempt(stream: &mut Stream<32>) -> Vec<Instruction> {
    let fresh = |index| Register {
        ready: 0,
        ideal: 0,
        value: if index < 4 { index } else { 255 },
        last: None,
    };
    let mut registers: [Register; 9] = std::array::from_fn(fresh);
    let mut busy = [[false; 3]; LATENCY + 1];
    let (mut program, mut rotations, mut retries) = (Vec::new(), 0, 0);
    for _ in 0..256 {
        let finished = registers[..4]
            .iter()
            .all(|register| register.ready >= LATENCY);
        if finished || retries == 64 || program.len() == SHORTEST {
            break;
        }
        let (op, dst, src) = draw(stream);
        let (x, y) = (registers[dst], registers[src]);
        let rotates_again = op.rotates() && x.last.is_some_and(|(last, _)| last.rotates());
        if rotates_again || (op != Op::Mul && x.last == Some((op, y.value))) {
            continue;
        }
        let earliest = x
            .ready
            .max(y.ready)
            .max(if op.rotates() { 2 * rotations } else { 0 });
        let (units, cycles) = (
            if op == Op::Mul { 1 } else { 3 },
            if op == Op::Add { 2 } else { 1 },
        );
        let (start, unit) = (earliest..LATENCY)
            .flat_map(|start| (0..units).rev().map(move |unit| (start, unit)))
            .find(|&(start, unit)| busy[start..start + cycles].iter().all(|cycle| !cycle[unit]))
            .unwrap_or((LATENCY, 0));
        let (latency, ideal) = op.latencies();
        if start > x.ready + 7 {
            continue;
        }
        if start + latency > LATENCY {
            retries += 1;
            continue;
        }
        busy[start..start + cycles]
            .iter_mut()
            .for_each(|cycle| cycle[unit] = true);
        rotations += usize::from(op.rotates());
        registers[dst] = Register {
            ready: start + latency,
            ideal: x.ideal.max(y.ideal) + ideal,
            value: program.len(),
            last: Some((op, y.value)),
        };
        let constant = if op == Op::Add { stream.word() } else { 0 };
        program.push(Instruction {
            op,
            dst: dst as u8,
            src: src as u8,
            constant,
        });
    }

    let mut ideal: [usize; 4] = std::array::from_fn(|index| registers[index].ideal);
    for op in [Op::RotateRight, Op::Mul, Op::Mul].into_iter().cycle() {
        let first_with = |depth| {
            ideal
                .iter()
                .position(|other| Some(other) == depth)
                .unwrap_or(0)
        };
        let (dst, src) = (
            first_with(ideal.iter().min()),
            first_with(ideal.iter().max()),
        );
        if program.len() == LONGEST || ideal[src] >= LATENCY {
            break;
        }
        ideal[dst] = ideal[src] + op.latencies().1;
        program.push(Instruction {
            op,
            dst: dst as u8,
            src: src as u8,
            constant: 0,
        });
    }
    program
}

/// The program of a height.
pub fn generate(height: u64) -> Vec<Instruction> {
    let mut seed = bytes_of(&[height, 0, 0, 0]);
    seed[20] = 0xda;
    let mut stream = Stream::new(seed, |bytes| bytes_of(&blake256(bytes)));
    loop {
        let program = attempt(&mut stream);
        if program.len() >= SHORTEST && program.iter().any(|instruction| instruction.src == 8) {
            return program;
        }
    }
}

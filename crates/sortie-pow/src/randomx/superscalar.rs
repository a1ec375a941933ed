//! SuperscalarHash: the programs that a key draws, by imitating a processor with three ports.

use super::blake2b_bytes;
use crate::stream::Stream;

/// An instruction, numbered as in the specification. Constants are added and mixed in three sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Sub,
    Xor,
    AddShifted,
    Mul,
    Rotate,
    Add7,
    Xor7,
    Add8,
    Xor8,
    Add9,
    Xor9,
    MulHigh,
    MulHighSigned,
    MulReciprocal,
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub op: Op,
    pub dst: usize,
    pub src: Option<usize>,
    pub modifier: u8,
    pub imm: u32,
}

pub struct Program {
    pub instructions: Vec<Instruction>,
    /// The register that picks the next line of the cache.
    pub address_register: usize,
}

const P0: u8 = 1;
const P1: u8 = 2;
const P5: u8 = 4;
const ANY: u8 = P0 | P1 | P5;

#[derive(Clone, Copy)]
enum Ports {
    None,
    OneOf(u8),
    All(u8),
}

/// Marks of a part: it chooses the source, chooses the destination, writes the result, or waits
/// for the part before it.
const SOURCE: u8 = 1;
const DESTINATION: u8 = 2;
const RESULT: u8 = 4;
const CHAINED: u8 = 8;

/// What fills one slot of the decoder: its ports, its latency and its marks.
type Part = (Ports, usize, u8);

impl Op {
    fn parts(self) -> &'static [Part] {
        const WRITES: u8 = DESTINATION | RESULT;
        match self {
            Self::Sub | Self::Xor => &[(Ports::OneOf(ANY), 1, SOURCE | WRITES)],
            Self::AddShifted => &[(Ports::OneOf(P0 | P1), 1, SOURCE | WRITES)],
            Self::Mul => &[(Ports::OneOf(P1), 3, SOURCE | WRITES)],
            Self::Rotate => &[(Ports::OneOf(P0 | P5), 1, WRITES)],
            Self::MulHigh | Self::MulHighSigned => &[
                (Ports::None, 0, DESTINATION),
                (Ports::All(P1 | P5), 4, SOURCE | RESULT),
                (Ports::None, 0, 0),
            ],
            Self::MulReciprocal => &[
                (Ports::OneOf(ANY), 1, 0),
                (Ports::OneOf(P1), 3, WRITES | CHAINED),
            ],
            _ => &[(Ports::OneOf(ANY), 1, WRITES)],
        }
    }

    /// Stands for the operations that could be merged with this one.
    fn group(self) -> Self {
        match self {
            Self::Sub => Self::AddShifted,
            Self::Add8 | Self::Add9 => Self::Add7,
            Self::Xor8 | Self::Xor9 => Self::Xor7,
            _ => self,
        }
    }

    fn is_high(self) -> bool {
        matches!(self, Self::MulHigh | Self::MulHighSigned)
    }
}

/// The sizes of the decoder's slots in one round.
const LAYOUTS: [&[u8]; 6] = [
    &[4, 8, 4],
    &[7, 3, 3, 3],
    &[3, 7, 3, 3],
    &[4, 9, 3],
    &[4, 4, 4, 4],
    &[3, 3, 10],
];
const MULTIPLYING: usize = 4;
const AFTER_HIGH: usize = 5;
const NO_TAG: u32 = u32::MAX;
const MOST_DISCARDS: usize = 256;
/// The register that cannot take a shifted sum.
const AWKWARD: usize = 5;

/// An instruction whose parts are being placed.
#[derive(Clone, Copy)]
struct Draft {
    instruction: Instruction,
    /// With its group, this tells what it would repeat.
    tag: u32,
    parts: &'static [Part],
}

#[derive(Clone, Copy, Default)]
struct Register {
    ready: usize,
    /// The group and tag of the last instruction that wrote it.
    last: Option<(Op, u32)>,
}

struct Generator<'a> {
    stream: &'a mut Stream<64>,
    latency: usize,
    /// The ports that are taken in each cycle.
    busy: Vec<u8>,
    registers: [Register; 8],
    current: Option<Draft>,
    cycle: usize,
    /// When the last part's result is ready.
    dependency: usize,
    products: usize,
    discards: usize,
    full: bool,
    instructions: Vec<Instruction>,
}

impl Generator<'_> {
    fn is_done(&self) -> bool {
        self.full || self.instructions.len() >= 3 * self.latency + 2
    }

    fn layout(&mut self, round: usize) -> usize {
        match self.current.map(|draft| draft.instruction.op) {
            Some(op) if op.is_high() => AFTER_HIGH,
            _ if self.products <= round => MULTIPLYING,
            Some(Op::MulReciprocal) => [3, 0][usize::from(self.stream.byte() & 1)],
            _ => usize::from(self.stream.byte() & 3),
        }
    }

    fn create(&mut self, layout: usize, slot: usize) -> Draft {
        let (stream, last) = (&mut *self.stream, slot + 1 == LAYOUTS[layout].len());
        let mut pick = |ops: &[Op]| ops[usize::from(stream.byte()) % ops.len()];
        let op = match LAYOUTS[layout][slot] {
            3 if last => pick(&[Op::Sub, Op::Xor, Op::MulHigh, Op::MulHighSigned]),
            3 => pick(&[Op::Sub, Op::Xor]),
            4 if layout == MULTIPLYING && !last => Op::Mul,
            4 => pick(&[Op::Rotate, Op::AddShifted]),
            7 => pick(&[Op::Xor7, Op::Add7]),
            8 => pick(&[Op::Xor8, Op::Add8]),
            9 => pick(&[Op::Xor9, Op::Add9]),
            _ => Op::MulReciprocal,
        };
        let (mut modifier, mut imm, mut tag) = (0, 0_u32, NO_TAG);
        match op.group() {
            _ if op == Op::AddShifted => modifier = stream.byte(),
            Op::Add7 | Op::Xor7 => imm = stream.word(),
            Op::MulHigh | Op::MulHighSigned => tag = stream.word(),
            Op::Rotate => {
                while imm == 0 {
                    imm = u32::from(stream.byte() & 63);
                }
            }
            Op::MulReciprocal => {
                while imm.count_ones() < 2 {
                    imm = stream.word();
                }
            }
            _ => {}
        }
        let instruction = Instruction {
            op,
            dst: 0,
            src: None,
            modifier,
            imm,
        };
        Draft {
            instruction,
            tag,
            parts: op.parts(),
        }
    }

    /// The first cycle from `start` in which a part can run, and the ports that it takes then.
    fn find(&self, ports: Ports, start: usize) -> Option<(usize, u8)> {
        let mut cycles = self.busy.iter().enumerate().skip(start);
        match ports {
            Ports::None => Some((start, 0)),
            Ports::All(all) => {
                cycles.find_map(|(cycle, busy)| (busy & all == 0).then_some((cycle, all)))
            }
            Ports::OneOf(set) => cycles.find_map(|(cycle, busy)| {
                let port = [P5, P0, P1]
                    .into_iter()
                    .find(|port| port & set & !busy != 0);
                port.map(|port| (cycle, port))
            }),
        }
    }

    /// Chooses among the ready registers that `fits` accepts, waiting a cycle after each of four
    /// failures. If two are ready and one is `preferred`, it is that one.
    fn choose(
        &mut self,
        at: &mut usize,
        preferred: Option<usize>,
        fits: impl Fn(usize, Register) -> bool,
    ) -> Option<usize> {
        for _ in 0..4 {
            let usable = |&index: &usize| {
                self.registers[index].ready <= *at && fits(index, self.registers[index])
            };
            match Vec::from_iter((0..8).filter(usable))[..] {
                [] => (*at, self.cycle) = (*at + 1, self.cycle + 1),
                [only] => return Some(only),
                [a, b] if preferred == Some(a) || preferred == Some(b) => return preferred,
                ref many => return Some(many[self.stream.word() as usize % many.len()]),
            }
        }
        None
    }

    /// Chooses the operands that a part is marked for, or fails.
    fn operands(&mut self, draft: &mut Draft, marks: u8, at: &mut usize) -> Option<()> {
        let (op, group) = (draft.instruction.op, draft.instruction.op.group());
        let awkward = (op == Op::AddShifted).then_some(AWKWARD);
        if marks & SOURCE != 0 {
            let src = self.choose(at, awkward, |_, _| true)?;
            draft.instruction.src = Some(src);
            draft.tag = if op.is_high() { draft.tag } else { src as u32 };
        }
        if marks & DESTINATION != 0 {
            let (src, tag, strict) = (draft.instruction.src, draft.tag, self.discards == 0);
            draft.instruction.dst = self.choose(at, None, |index, Register { last, .. }| {
                let chains = strict && op == Op::Mul && last.is_some_and(|last| last.0 == Op::Mul);
                ![src, awkward].contains(&Some(index)) && !chains && last != Some((group, tag))
            })?;
        }
        Some(())
    }

    /// Fills one slot, or gives nothing if the round must end.
    fn fill(&mut self, layout: usize, slot: usize) -> Option<()> {
        loop {
            let top = self.cycle;
            let mut draft = match self.current {
                Some(draft) if !draft.parts.is_empty() => draft,
                _ if self.is_done() => return None,
                _ => self.create(layout, slot),
            };
            let (ports, latency, marks) = *draft.parts.split_off_first()?;
            let waits = if marks & CHAINED != 0 {
                self.dependency
            } else {
                0
            };
            let found = self.find(ports, self.cycle.max(waits));
            self.full |= found.is_none();
            let mut at = found?.0;
            if self.operands(&mut draft, marks, &mut at).is_none() {
                self.current = (self.discards < MOST_DISCARDS).then_some(Draft {
                    parts: &[],
                    ..draft
                });
                self.current?;
                self.discards += 1;
                continue;
            }
            self.discards = 0;
            let booked = self.find(ports, at);
            self.full |= booked.is_none_or(|(at, _)| at >= self.latency);
            let (at, taken) = booked?;
            if taken != 0 {
                self.busy[at] |= taken;
            }
            let Instruction { op, dst, .. } = draft.instruction;
            (self.dependency, self.cycle, self.current) = (at + latency, top, Some(draft));
            if marks & RESULT != 0 {
                let last = Some((op.group(), draft.tag));
                self.registers[dst] = Register {
                    ready: self.dependency,
                    last,
                };
            }
            if draft.parts.is_empty() {
                self.instructions.push(draft.instruction);
                self.products +=
                    usize::from(op.is_high() || matches!(op, Op::Mul | Op::MulReciprocal));
            }
            return Some(());
        }
    }
}

fn generate(stream: &mut Stream<64>, latency: usize) -> Program {
    let mut generator = Generator {
        stream,
        latency,
        busy: vec![0; latency + 4],
        registers: Default::default(),
        current: None,
        cycle: 0,
        dependency: 0,
        products: 0,
        discards: 0,
        full: false,
        instructions: Vec::new(),
    };
    for round in 0..latency {
        if generator.is_done() {
            break;
        }
        let layout = generator.layout(round);
        (0..LAYOUTS[layout].len()).try_for_each(|slot| generator.fill(layout, slot));
        generator.cycle += 1;
    }
    let (instructions, mut depths) = (generator.instructions, [0; 8]);
    for &Instruction { dst, src, .. } in &instructions {
        depths[dst] = 1 + depths[dst].max(depths[src.unwrap_or(dst)]);
    }
    let address_register = (0..8).rev().max_by_key(|&index| depths[index]).unwrap_or(0);
    Program {
        instructions,
        address_register,
    }
}

/// The endless programs of a key, of which the first eight make a dataset.
pub fn programs(key: &[u8], latency: usize) -> impl Iterator<Item = Program> + use<> {
    let (mut seed, len) = ([0; 64], key.len().min(60));
    seed[..len].copy_from_slice(&key[..len]);
    let mut stream = Stream::new(seed, blake2b_bytes);
    std::iter::repeat_with(move || generate(&mut stream, latency))
}

//! Runs one lane of a kernel in the plainest way, on random inputs.

use std::ops::ControlFlow::{self, Break, Continue};

use super::generator::Random;
use crate::optimise::Precondition;
use crate::{Binary, Kernel, Memory, MemoryId, Op, Scalar, Site, Stmt, Type, Value, eval};

/// The size of each buffer.
pub(super) const BYTES: u64 = 128;

/// All that can be seen of a run: its prints and its fault in order, and its buffers.
#[derive(PartialEq)]
pub(super) struct Outcome(Vec<(Site, Vec<u64>)>, Vec<Vec<u8>>);

/// Gives nothing if the inputs fail the precondition.
pub(super) fn run(
    kernel: &Kernel,
    precondition: Option<&Precondition>,
    random: &mut Random,
) -> Option<Outcome> {
    let fill = |memory: &Memory| match *memory {
        Memory::Private { ty, len } => vec![0; (ty.bytes() * len) as usize],
        Memory::Constant { ty, ref elements } => (elements.iter())
            .flat_map(|bits| bits.to_le_bytes().into_iter().take(ty.bytes() as usize))
            .collect(),
        _ => (0..BYTES / 8)
            .flat_map(|_| (random.scalar(Type::U64).bits() as u64).to_le_bytes())
            .collect(),
    };
    let mut machine = Machine {
        kernel,
        memories: kernel.memories.iter().map(fill).collect(),
        values: kernel.values.iter().map(|value| value.1).collect(),
        variables: vec![None; kernel.variables.len()],
        item: random.scalar(Type::U32).bits() as u64 >> 1,
        messages: Vec::new(),
    };
    let is_arguments = |memory: &Memory| matches!(memory, Memory::Arguments { .. });
    let arguments = &machine.memories[kernel.memories.iter().position(is_arguments).unwrap()];
    if precondition.is_some_and(|test| !test.holds(machine.item + 1, arguments)) {
        return None;
    }
    let _ = machine.body(&kernel.body);
    let memories = kernel.memories.iter().zip(machine.memories);
    let buffers = memories.filter(|(memory, _)| matches!(memory, Memory::Buffer { .. }));
    let buffers = buffers.map(|buffer| buffer.1).collect();
    Some(Outcome(machine.messages, buffers))
}

struct Machine<'a> {
    kernel: &'a Kernel,
    memories: Vec<Vec<u8>>,
    values: Vec<Option<Scalar>>,
    variables: Vec<Option<Scalar>>,
    item: u64,
    messages: Vec<(Site, Vec<u64>)>,
}

impl<'a> Machine<'a> {
    fn get(&self, value: Value) -> Scalar {
        self.values[value.index()].expect("a value is defined before it is used")
    }

    /// Gives the jump or the stop that leaves a body, if one does.
    fn body(&mut self, body: &'a [Stmt]) -> ControlFlow<&'a Stmt> {
        body.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    fn stmt(&mut self, stmt: &'a Stmt) -> ControlFlow<&'a Stmt> {
        match *stmt {
            Stmt::Let(value, op) => self.values[value.index()] = Some(self.op(op)),
            Stmt::Set(variable, value) => self.variables[variable.index()] = Some(self.get(value)),
            Stmt::Store(memory, index, value) => self.store(memory, index, self.get(value)),
            Stmt::If(condition, ref yes, ref no) => {
                self.body(if self.get(condition).bits() == 1 {
                    yes
                } else {
                    no
                })?;
            }
            Stmt::Block(label, ref body) | Stmt::Loop(label, ref body) => loop {
                match self.body(body) {
                    Break(jump) if *jump == Stmt::Break(label) => break,
                    Break(jump) if *jump != Stmt::Continue(label) => return Break(jump),
                    _ if matches!(stmt, Stmt::Block(..)) => break,
                    _ => {}
                }
            },
            Stmt::Call(function) => self.body(&self.kernel.functions[function.index()])?,
            Stmt::Fault(site, ref operands) | Stmt::Print(site, ref operands) => {
                let words = operands.iter().flat_map(|&operand| {
                    let scalar = self.get(operand);
                    let halves = [scalar.bits() as u64, (scalar.bits() >> 64) as u64];
                    halves
                        .into_iter()
                        .take(scalar.ty().bytes().div_ceil(8) as usize)
                });
                self.messages.push((site, words.collect()));
            }
            Stmt::Unreachable => panic!("what cannot be reached was reached"),
            _ => {}
        }
        if stmt.leaves() {
            Break(stmt)
        } else {
            Continue(())
        }
    }

    fn op(&mut self, op: Op) -> Scalar {
        match op {
            Op::Builtin(_) => self.item.into(),
            Op::Get(variable) => self.variables[variable.index()].expect("a variable is set"),
            Op::Load(ty, memory, index) => self.load(ty, memory, index),
            Op::Atomic(_, memory, index, added) => {
                let old = self.load(self.kernel.ty(added), memory, index);
                self.store(
                    memory,
                    index,
                    eval::binary(Binary::Add, old, self.get(added)),
                );
                old
            }
            _ => eval::fold(op, |value| Some(self.get(value))).expect("the operation is exact"),
        }
    }

    fn bytes(&mut self, ty: Type, memory: MemoryId, index: Value) -> &mut [u8] {
        let (size, index) = (ty.bytes() as usize, self.get(index).bits() as usize);
        let start = match self.kernel.memory(memory) {
            Memory::Private { .. } | Memory::Constant { .. } => index * size,
            _ => index,
        };
        &mut self.memories[memory.index()][start..start + size]
    }

    fn load(&mut self, ty: Type, memory: MemoryId, index: Value) -> Scalar {
        let bytes = self.bytes(ty, memory, index).iter();
        Scalar::new(
            ty,
            bytes.rfold(0, |bits, &byte| bits << 8 | u128::from(byte)),
        )
    }

    fn store(&mut self, memory: MemoryId, index: Value, scalar: Scalar) {
        let bytes = self.bytes(scalar.ty(), memory, index);
        bytes.copy_from_slice(&scalar.bits().to_le_bytes()[..bytes.len()]);
    }
}

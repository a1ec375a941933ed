//! Runs one lane until it must wait for others.

use std::sync::atomic::{Ordering, fence};

use super::code::{Action, Code, Instruction, Meeting, mask};
use super::memory::Memories;
use crate::{Scalar, Type, eval};

/// A lane's state, which it keeps while others run.
#[derive(Clone)]
pub(super) struct Lane {
    pub registers: Vec<u64>,
    pub state: State,
    /// The next instruction.
    pub next: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Ready,
    Waiting(Meeting),
    Ended,
}

impl Lane {
    /// The instruction that the lane waits at.
    pub(super) fn waits_at(&self, code: &Code) -> Instruction {
        code.instructions[self.next - 1]
    }

    /// Goes on as lane `lane` of group `group`.
    ///
    /// # Safety
    ///
    /// The buffers of `memories` must be valid for all that the kernel does to them.
    pub(super) unsafe fn run(&mut self, code: &Code, memories: &Memories, group: u64, lane: u32) {
        let (registers, mut next) = (self.registers.as_mut_slice(), self.next);
        let scalar = |ty: Type, bits: u64| Scalar::new(ty, bits.into());
        let float = |bits: u64| f32::from_bits(bits as u32);
        let element = |first: u32, len: u32, index: u64| {
            assert!(
                index < len.into(),
                "a private array is indexed past its end"
            );
            first as usize + index as usize
        };
        self.state = loop {
            let Instruction {
                action,
                to,
                a,
                b,
                c,
            } = code.instructions[next];
            let (x, y) = (registers[a as usize], registers[b as usize]);
            next += 1;
            registers[to as usize] = match action {
                Action::Keep(mask) => x & mask,
                Action::Add(mask) => x.wrapping_add(y) & mask,
                Action::Sub(mask) => x.wrapping_sub(y) & mask,
                Action::Mul(mask) => x.wrapping_mul(y) & mask,
                Action::Shl(bits) => x << (y as u32 & (bits - 1)) & mask(bits),
                Action::Shr(bits) => x >> (y as u32 & (bits - 1)),
                Action::And => x & y,
                Action::Or => x | y,
                Action::Xor => x ^ y,
                Action::Eq => (x == y).into(),
                Action::Ne => (x != y).into(),
                Action::Lt => (x < y).into(),
                Action::Le => (x <= y).into(),
                Action::AddF32 => (float(x) + float(y)).to_bits().into(),
                Action::SubF32 => (float(x) - float(y)).to_bits().into(),
                Action::MulF32 => (float(x) * float(y)).to_bits().into(),
                Action::Select if x != 0 => y,
                Action::Select => registers[c as usize],
                Action::Unary(op, ty) => eval::unary(op, scalar(ty, x)).bits() as u64,
                Action::Binary(op, ty) => {
                    let right = if op.is_shift() { Type::U32 } else { ty };
                    eval::binary(op, scalar(ty, x), scalar(right, y)).bits() as u64
                }
                Action::MulAdd(ty) => {
                    let z = scalar(ty, registers[c as usize]);
                    eval::mul_add(scalar(ty, x), scalar(ty, y), z).bits() as u64
                }
                Action::Cast(from, to) => eval::cast(to, scalar(from, x)).bits() as u64,
                Action::Lane => lane.into(),
                Action::Group => group,
                Action::Element(len) => registers[element(b, len, x)],
                Action::Table(memory) => memories.table(memory)[x as usize] as u64,
                // SAFETY: the caller vouches for the buffers.
                Action::Load(memory, bytes) => unsafe { memories.load(memory, x, bytes) },
                Action::Atomic(op, memory, ty) => {
                    // SAFETY: the caller vouches for the buffers.
                    unsafe { memories.atomic(op, memory, x, scalar(ty, y), registers[c as usize]) }
                }
                Action::Store(memory, bytes) => {
                    // SAFETY: the caller vouches for the buffers.
                    unsafe { memories.store(memory, x, bytes, y) };
                    continue;
                }
                Action::SetElement(len) => {
                    registers[element(c, len, x)] = y;
                    continue;
                }
                Action::Fence => {
                    fence(Ordering::SeqCst);
                    continue;
                }
                Action::JumpIf if x == 0 => continue,
                Action::JumpUnless if x != 0 => continue,
                Action::Jump | Action::JumpIf | Action::JumpUnless => {
                    next = to as usize;
                    continue;
                }
                Action::Call => {
                    registers[a as usize] = std::mem::replace(&mut next, to as usize) as u64;
                    continue;
                }
                Action::Return => {
                    next = x as usize;
                    continue;
                }
                Action::Wait(meeting) => break State::Waiting(meeting),
                Action::Stop => break State::Ended,
            };
        };
        self.next = next;
    }
}

//! Emulates subgroups and stopped lanes where every lane of a group must reach every barrier.
//!
//! All lanes walk through every statement that holds a barrier or a shuffle, whether or not they
//! would have entered it. A lane that would be elsewhere notes where it is bound, and skips the
//! ordinary statements until it gets there. A loop goes on while any lane is left in it. Shuffles
//! and votes then pass through shared memory, with one barrier each.
//!
//! [`super::flatten`] has each lane make the same walk alone.

use rustc_hash::{FxHashMap, FxHashSet};

use super::compose::Compose;
use crate::footprint::{Footprints, Scope, contains};
use crate::visit::{walk, walk_mut};
use crate::{
    Binary, Body, Builder, Builtin, Function, Kernel, Label, Memory, MemoryId, Op, Stmt, Target,
    Type, Value, Variable,
};

/// Where a lane is bound.
#[derive(Clone, Copy)]
pub(super) enum Bound {
    /// Nowhere: it runs.
    Here,
    /// It has stopped.
    Away,
    After(Label),
    Again(Label),
}

impl Bound {
    fn code(self) -> u32 {
        match self {
            Self::Here => 0,
            Self::Away => 1,
            Self::After(label) => 2 + 2 * label.0,
            Self::Again(label) => 3 + 2 * label.0,
        }
    }
}

/// With whom a lane walks.
#[derive(Clone, Copy)]
pub(super) enum Company {
    /// Nobody. It walks through the statements that pass a test, and a fault still ends it.
    Alone(fn(&Stmt) -> bool),
    /// Its group, whose subgroups are the device's own.
    Native,
    /// Its group, whose subgroups are emulated.
    Emulated,
}

/// Leaves no [`Builtin::Deserted`], and no subgroup operation that the device lacks. A kernel that
/// has neither those nor roll calls is left alone.
pub(super) fn emulate(kernel: &mut Kernel, lanes: u32, target: &Target, has_roll_calls: bool) {
    let (native, subgroup) = (target.subgroup.is_some(), target.subgroup_lanes(lanes));
    let is_lacking = |stmt: &Stmt| !native && Scope::of(stmt) == Some(Scope::Subgroup);
    if has_roll_calls || contains(kernel, is_lacking) {
        let company = if native {
            Company::Native
        } else {
            Company::Emulated
        };
        walk_through(
            kernel,
            company,
            (lanes, subgroup),
            |lockstep, builder, body, function| {
                let footprint = lockstep.footprints.of(&body);
                if function.is_none() {
                    lockstep.begin(builder);
                }
                if footprint.collective || footprint.stops {
                    lockstep.body(builder, body);
                } else {
                    body.into_iter().for_each(|stmt| builder.push(stmt));
                }
            },
        );
    }
}

/// Has `fill` build each body anew, with a walker for the kernel.
pub(super) fn walk_through(
    kernel: &mut Kernel,
    company: Company,
    (lanes, subgroup): (u32, u32),
    mut fill: impl FnMut(&mut Lockstep, &mut Builder, Body, Option<Function>),
) {
    let mut uses = vec![0; kernel.values.len()];
    let mut slot = 1;
    kernel.walk(|stmt| {
        stmt.for_each_operand(|value| uses[value.index()] += 1);
        if let Stmt::Let(value, Op::Shuffle(..)) = *stmt {
            slot = slot.max(kernel.ty(value).bytes());
        }
    });
    let mut footprints = Some((Footprints::new(kernel), uses));
    let half = (lanes * slot).next_multiple_of(8);
    let mut lockstep = None;
    Builder::rebuild(kernel, |builder, body, function| {
        if let Some((footprints, uses)) = footprints.take() {
            lockstep = Some(Lockstep {
                footprints,
                uses,
                homes: FxHashMap::default(),
                bound: builder.cell(Type::U32),
                turn: builder.cell(Type::U64),
                votes: builder.memory(Memory::Shared { bytes: 16 }),
                slots: builder.memory(Memory::Shared { bytes: 2 * half }),
                half,
                subgroup,
                company,
                entries: FxHashMap::default(),
            });
        }
        if let Some(lockstep) = &mut lockstep {
            fill(lockstep, builder, body, function);
        }
    });
}

pub(super) struct Lockstep {
    footprints: Footprints,
    uses: Vec<u32>,
    /// The variables that carry values past the end of the stretch that defines them.
    homes: FxHashMap<Value, Variable>,
    /// The cell that holds the code of a [`Bound`].
    bound: MemoryId,
    /// The cell that counts exchanges. They take turns at two halves of their memory, so that none
    /// overwrites what a slower lane has yet to read.
    turn: MemoryId,
    /// For each half, the last turn at which a lane voted yes.
    votes: MemoryId,
    slots: MemoryId,
    /// The bytes in half of `slots`.
    half: u32,
    subgroup: u32,
    company: Company,
    /// For each function that has been [placed](Self::place): the label that leads to it, and the
    /// cell that holds where the lane is bound afterwards.
    entries: FxHashMap<Function, (Label, MemoryId)>,
}

impl Lockstep {
    fn begin(&self, builder: &mut Builder) {
        self.set(builder, Bound::Here);
        let zero = builder.constant(0_u64);
        builder.store_at(self.turn, 0, zero);
        builder.store_at(self.votes, 0, zero);
        builder.store_at(self.votes, 8, zero);
        builder.push(Stmt::Barrier);
    }

    const fn is_alone(&self) -> bool {
        matches!(self.company, Company::Alone(_))
    }

    fn entry(&mut self, builder: &mut Builder, function: Function) -> (Label, MemoryId) {
        let new = || (builder.label(), builder.cell(Type::U32));
        *self.entries.entry(function).or_insert_with(new)
    }

    /// Puts a function's body here, for the lanes that a call has sent to it.
    pub fn place(&mut self, builder: &mut Builder, function: Function, body: Body) {
        let (entry, caller) = self.entry(builder, function);
        self.redirect(builder, Bound::After(entry), Bound::Here, None);
        self.body(builder, body);
        let here = self.is(builder, Bound::Here);
        builder.when(here, |builder| {
            let back = builder.load_at(Type::U32, caller, 0);
            builder.store_at(self.bound, 0, back);
        });
    }

    pub fn set(&self, builder: &mut Builder, bound: Bound) {
        let code = builder.constant(bound.code());
        builder.store_at(self.bound, 0, code);
    }

    pub fn is(&self, builder: &mut Builder, bound: Bound) -> Value {
        let code = builder.load_at(Type::U32, self.bound, 0);
        builder.with(Binary::Eq, code, bound.code().into())
    }

    /// Sends the lanes that are bound for `from` to `to`, if the condition holds.
    fn redirect(&self, builder: &mut Builder, from: Bound, to: Bound, condition: Option<Value>) {
        let is = self.is(builder, from);
        let moves = condition.map_or(is, |condition| builder.binary(Binary::And, is, condition));
        builder.when(moves, |builder| self.set(builder, to));
    }

    fn fetch(&self, builder: &mut Builder, value: Value) -> Value {
        self.homes
            .get(&value)
            .map_or(value, |&home| builder.get(home))
    }

    pub fn body(&mut self, builder: &mut Builder, body: Body) {
        let mut stretch = Vec::new();
        for stmt in body {
            let is_walked = match self.company {
                Company::Alone(test) => test(&stmt),
                _ => self.footprints.of_one(&stmt).collective,
            };
            if is_walked {
                self.stretch(builder, std::mem::take(&mut stretch));
                self.collective(builder, stmt);
            } else {
                stretch.push(stmt);
            }
        }
        self.stretch(builder, stretch);
    }

    /// Statements that each lane runs alone, if it is here.
    fn stretch(&mut self, builder: &mut Builder, mut body: Body) {
        if body.is_empty() {
            return;
        }
        let here = self.is(builder, Bound::Here);
        builder.when(here, |builder| {
            builder.block(|builder, end| {
                let mut fetched = FxHashMap::default();
                walk(&body, &mut |stmt| {
                    stmt.for_each_operand(|value| {
                        self.uses[value.index()] -= 1;
                        (fetched.entry(value)).or_insert_with(|| self.fetch(builder, value));
                    });
                });
                walk_mut(&mut body, &mut |stmt| {
                    stmt.map_operands(|value| fetched[&value])
                });
                self.confine(builder, body, end, &mut FxHashSet::default());
            });
        });
    }

    /// Pushes a body, turning each way out of its stretch into a jump to `end`.
    fn confine(
        &mut self,
        builder: &mut Builder,
        body: Body,
        end: Label,
        inside: &mut FxHashSet<Label>,
    ) {
        for mut stmt in body {
            let bound = match stmt {
                Stmt::Fault(..) if !self.is_alone() => Some(Bound::Away),
                Stmt::Break(label) if !inside.contains(&label) => Some(Bound::After(label)),
                Stmt::Continue(label) if !inside.contains(&label) => Some(Bound::Again(label)),
                Stmt::Block(label, _) | Stmt::Loop(label, _) => {
                    inside.insert(label);
                    None
                }
                _ => None,
            };
            if let Some(bound) = bound {
                self.set(builder, bound);
                return builder.push(Stmt::Break(end));
            }
            for nested in stmt.bodies_mut() {
                builder.open();
                self.confine(builder, std::mem::take(nested), end, inside);
                *nested = builder.close();
            }
            match stmt {
                Stmt::Let(value, _) if self.uses[value.index()] > 0 => {
                    builder.push(stmt);
                    self.homes.insert(value, builder.variable_from(value));
                }
                Stmt::Call(function)
                    if !self.is_alone() && self.footprints.function(function).stops =>
                {
                    builder.push(stmt);
                    let stopped = self.is(builder, Bound::Away);
                    builder.when(stopped, |builder| builder.push(Stmt::Break(end)));
                }
                _ => builder.push(stmt),
            }
        }
    }

    /// A statement that all lanes go through.
    fn collective(&mut self, builder: &mut Builder, stmt: Stmt) {
        match stmt {
            Stmt::Let(value, op) => {
                let known = match op.map_operands(|operand| self.fetch(builder, operand)) {
                    op @ Op::Shuffle(..) if matches!(self.company, Company::Native) => {
                        builder.op(op)
                    }
                    Op::Shuffle(own, lane) => self.shuffle(builder, own, lane),
                    Op::Ballot(own) => self.ballot(builder, own),
                    _ => self.any(builder, Bound::Away),
                };
                self.homes.insert(value, builder.variable_from(known));
            }
            Stmt::If(condition, yes, no) => {
                let [to_else, to_end] = [(); 2].map(|()| Bound::After(builder.label()));
                let condition = self.fetch(builder, condition);
                let fails = builder.with(Binary::Eq, condition, 0);
                self.redirect(builder, Bound::Here, to_else, Some(fails));
                self.body(builder, yes);
                self.redirect(builder, Bound::Here, to_end, None);
                self.redirect(builder, to_else, Bound::Here, None);
                self.body(builder, no);
                self.redirect(builder, to_end, Bound::Here, None);
            }
            Stmt::Block(label, body) => {
                self.body(builder, body);
                self.redirect(builder, Bound::After(label), Bound::Here, None);
            }
            Stmt::Loop(label, body) => {
                builder.repeat(|builder, exit| {
                    self.body(builder, body);
                    self.redirect(builder, Bound::Again(label), Bound::Here, None);
                    let any = self.any(builder, Bound::Here);
                    let none = builder.with(Binary::Eq, any, 0);
                    builder.when(none, |builder| builder.push(Stmt::Break(exit)));
                });
                self.redirect(builder, Bound::After(label), Bound::Here, None);
            }
            Stmt::Call(function) if self.is_alone() => {
                let ((entry, caller), back) = (self.entry(builder, function), builder.label());
                let here = self.is(builder, Bound::Here);
                builder.when(here, |builder| {
                    let code = builder.constant(Bound::After(back).code());
                    builder.store_at(caller, 0, code);
                    self.set(builder, Bound::After(entry));
                });
                self.redirect(builder, Bound::After(back), Bound::Here, None);
            }
            Stmt::SubgroupBarrier if matches!(self.company, Company::Emulated) => {
                builder.push(Stmt::Barrier)
            }
            _ => builder.push(stmt),
        }
    }

    /// Starts an exchange: gives its number, and where its half starts if a half has `bytes`.
    fn next_turn(&self, builder: &mut Builder, bytes: u32) -> (Value, Value) {
        let turn = builder.load_at(Type::U64, self.turn, 0);
        let turn = builder.with(Binary::Add, turn, 1);
        builder.store_at(self.turn, 0, turn);
        let parity = builder.with(Binary::And, turn, 1);
        let parity = builder.cast(Type::U32, parity);
        (turn, builder.with(Binary::Mul, parity, bytes.into()))
    }

    /// Whether any lane of the company is so bound.
    fn any(&self, builder: &mut Builder, bound: Bound) -> Value {
        let yes = self.is(builder, bound);
        if self.is_alone() {
            return yes;
        }
        let (turn, index) = self.next_turn(builder, 8);
        builder.when(yes, |builder| {
            builder.push(Stmt::Store(self.votes, index, turn))
        });
        builder.push(Stmt::Barrier);
        let last = builder.op(Op::Load(Type::U64, self.votes, index));
        builder.binary(Binary::Eq, last, turn)
    }

    /// Shows each lane's value to the others, and gives where those of its subgroup start.
    fn publish(&self, builder: &mut Builder, own: Value) -> Value {
        let (_, half) = self.next_turn(builder, self.half);
        let lane = builder.builtin(Builtin::Lane);
        let first = builder.with(Binary::And, lane, (!(self.subgroup - 1)).into());
        let [index, start] = [lane, first].map(|lane| {
            let offset = builder.with(Binary::Mul, lane, builder.ty(own).bytes().into());
            builder.binary(Binary::Add, half, offset)
        });
        builder.push(Stmt::Store(self.slots, index, own));
        builder.push(Stmt::Barrier);
        start
    }

    fn shuffle(&self, builder: &mut Builder, own: Value, lane: Value) -> Value {
        let (start, ty) = (self.publish(builder, own), builder.ty(own));
        let lane = builder.with(Binary::And, lane, (self.subgroup - 1).into());
        let offset = builder.with(Binary::Mul, lane, ty.bytes().into());
        let index = builder.binary(Binary::Add, start, offset);
        builder.op(Op::Load(ty, self.slots, index))
    }

    fn ballot(&self, builder: &mut Builder, own: Value) -> Value {
        /// Takes the low bit of each byte of a word to its top byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        let here = self.is(builder, Bound::Here);
        let own = builder.binary(Binary::And, own, here);
        if matches!(self.company, Company::Native) {
            return builder.op(Op::Ballot(own));
        }
        let start = self.publish(builder, own);
        let ty = Type::unsigned_of(self.subgroup.min(8));
        let mut ballot = builder.constant(0_u64);
        for first in (0..self.subgroup.into()).step_by(8) {
            let index = builder.with(Binary::Add, start, first);
            let bytes = builder.op(Op::Load(ty, self.slots, index));
            let bytes = builder.cast(Type::U64, bytes);
            let bits = builder.with(Binary::Mul, bytes, GATHER);
            let bits = builder.with(Binary::Shr, bits, 56);
            let bits = builder.with(Binary::Shl, bits, first);
            ballot = builder.binary(Binary::Or, ballot, bits);
        }
        ballot
    }
}

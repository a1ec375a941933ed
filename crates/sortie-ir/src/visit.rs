//! Ways to visit and change the operands and nested bodies of statements.

use crate::{Atomic, Body, Builtin, Kernel, MemoryId, Op, Stmt, Value};

impl Op {
    /// The same operation on what `f` gives for each operand, taken in order.
    pub fn map_operands(self, mut f: impl FnMut(Value) -> Value) -> Self {
        match self {
            Self::Unary(op, a) => Self::Unary(op, f(a)),
            Self::Binary(op, a, b) => Self::Binary(op, f(a), f(b)),
            Self::MulAdd(a, b, c) => Self::MulAdd(f(a), f(b), f(c)),
            Self::Rounded(op, a, b, mode) => Self::Rounded(op, f(a), f(b), f(mode)),
            Self::Select(a, b, c) => Self::Select(f(a), f(b), f(c)),
            Self::Cast(ty, a) => Self::Cast(ty, f(a)),
            Self::Bitcast(ty, a) => Self::Bitcast(ty, f(a)),
            Self::Builtin(_) | Self::Get(_) => self,
            Self::Load(ty, memory, index) => Self::Load(ty, memory, f(index)),
            Self::Atomic(Atomic::CompareExchange(old), memory, index, new) => {
                Self::Atomic(Atomic::CompareExchange(f(old)), memory, f(index), f(new))
            }
            Self::Atomic(op, memory, index, a) => Self::Atomic(op, memory, f(index), f(a)),
            Self::Shuffle(a, lane) => Self::Shuffle(f(a), f(lane)),
            Self::Ballot(a) => Self::Ballot(f(a)),
        }
    }

    /// Calls `f` with each operand.
    pub fn for_each_operand(self, mut f: impl FnMut(Value)) {
        self.map_operands(|value| {
            f(value);
            value
        });
    }

    /// Whether the result depends on the operands and the lane alone, and nothing else happens.
    pub const fn is_pure(self) -> bool {
        !self.has_effect() && !matches!(self, Self::Get(_) | Self::Load(..))
    }

    /// Whether other lanes take part, so that it must run just where and as often as it is written.
    pub const fn has_effect(self) -> bool {
        matches!(
            self,
            Self::Atomic(..)
                | Self::Shuffle(..)
                | Self::Ballot(_)
                | Self::Builtin(Builtin::Abandoned | Builtin::Deserted)
        )
    }
}

impl Stmt {
    /// Calls `f` with each value that this statement reads, nested bodies aside.
    pub fn for_each_operand(&self, mut f: impl FnMut(Value)) {
        match self {
            Self::Let(_, op) => op.for_each_operand(f),
            Self::Set(_, value) | Self::If(value, ..) | Self::Blame(value) => f(*value),
            Self::Store(_, index, value) => [*index, *value].into_iter().for_each(f),
            Self::Fault(_, values) | Self::Print(_, values) => values.iter().copied().for_each(f),
            _ => {}
        }
    }

    /// Replaces each value that this statement reads, nested bodies aside.
    pub fn map_operands(&mut self, mut f: impl FnMut(Value) -> Value) {
        match self {
            Self::Let(_, op) => *op = op.map_operands(f),
            Self::Set(_, value) | Self::If(value, ..) | Self::Blame(value) => *value = f(*value),
            Self::Store(_, index, value) => (*index, *value) = (f(*index), f(*value)),
            Self::Fault(_, values) | Self::Print(_, values) => {
                values.iter_mut().for_each(|value| *value = f(*value));
            }
            _ => {}
        }
    }

    /// The memory that this statement reads or writes, nested bodies and calls aside.
    pub const fn memory(&self) -> Option<MemoryId> {
        match self {
            Self::Let(_, Op::Load(_, memory, _) | Op::Atomic(_, memory, ..))
            | Self::Store(memory, ..)
            | Self::GiveUp(memory) => Some(*memory),
            _ => None,
        }
    }

    /// The bodies directly inside this statement.
    pub fn bodies(&self) -> impl DoubleEndedIterator<Item = &Body> {
        let bodies = match self {
            Self::If(_, yes, no) => [Some(yes), Some(no)],
            Self::Block(_, body) | Self::Loop(_, body) => [Some(body), None],
            _ => [None, None],
        };
        bodies.into_iter().flatten()
    }

    /// The bodies directly inside this statement, to change them.
    pub fn bodies_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut Body> {
        let bodies = match self {
            Self::If(_, yes, no) => [Some(yes), Some(no)],
            Self::Block(_, body) | Self::Loop(_, body) => [Some(body), None],
            _ => [None, None],
        };
        bodies.into_iter().flatten()
    }
}

/// Calls `f` with every statement of a body, each before those nested in it.
pub(crate) fn walk<'a>(body: &'a [Stmt], f: &mut impl FnMut(&'a Stmt)) {
    for stmt in body {
        f(stmt);
        stmt.bodies().for_each(|body| walk(body, f));
    }
}

/// Lets `f` change every statement of a body, each before those nested in it.
pub(crate) fn walk_mut(body: &mut [Stmt], f: &mut impl FnMut(&mut Stmt)) {
    for stmt in body {
        f(stmt);
        stmt.bodies_mut().for_each(|body| walk_mut(body, f));
    }
}

impl Kernel {
    /// Each function's body, then the kernel's own.
    pub fn bodies(&self) -> impl Iterator<Item = &Body> {
        self.functions.iter().chain([&self.body])
    }

    /// Each function's body, then the kernel's own, to change them.
    pub(crate) fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Body> {
        self.functions.iter_mut().chain([&mut self.body])
    }

    /// Calls `f` with every statement, those of functions included.
    pub fn walk<'a>(&'a self, mut f: impl FnMut(&'a Stmt)) {
        self.bodies().for_each(|body| walk(body, &mut f));
    }

    /// Lets `f` change every statement, those of functions included.
    pub(crate) fn walk_mut(&mut self, mut f: impl FnMut(&mut Stmt)) {
        self.bodies_mut().for_each(|body| walk_mut(body, &mut f));
    }
}

//! Rules that give an operation a simpler or a standard form.
//!
//! In the standard form a constant comes second, integers are compared by `Eq` and `Lt` alone, and
//! in 64-bit arithmetic, where addresses are made, a constant is added last.

use super::Simplifier;
use crate::Binary::{self, *};
use crate::optimise::range::{Range, is_tracked};
use crate::{Op, Scalar, Type, Unary, Value, eval};

impl Simplifier<'_, '_> {
    fn ty(&self, value: Value) -> Type {
        self.facts.graph.ty(value)
    }

    fn is_constant(&self, value: Value) -> bool {
        self.facts.graph.scalar(value).is_some()
    }

    fn make(&mut self, op: Op) -> Value {
        self.define(op, None)
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.make(Op::Binary(op, a, b))
    }

    fn not(&mut self, a: Value) -> Value {
        self.make(Op::Unary(Unary::Not, a))
    }

    fn integer(&mut self, ty: Type, number: i128) -> Value {
        self.facts.graph.integer(ty, number)
    }

    /// The operands of a value, if it is made by this operation.
    fn operands(&self, op: Binary, value: Value) -> Option<(Value, Value)> {
        match self.facts.op(value)? {
            Op::Binary(found, a, b) if found == op => Some((a, b)),
            _ => None,
        }
    }

    /// The same, if the second is a constant.
    fn with_constant(&self, op: Binary, value: Value) -> Option<(Value, Value)> {
        self.operands(op, value)
            .filter(|&(_, b)| self.is_constant(b))
    }

    /// Whether a value is `a - b`, where a constant `b` has been negated and added.
    fn takes_away(&self, value: Value, a: Value, b: Value) -> bool {
        let scalar = |value| self.facts.graph.scalar(value);
        let negated = scalar(b).map(|b| eval::unary(Unary::Neg, b));
        self.operands(Sub, value) == Some((a, b))
            || (self.with_constant(Add, value))
                .is_some_and(|sum| (sum.0, scalar(sum.1)) == (a, negated))
    }

    /// Puts operands that commute in order.
    pub(super) fn ordered(&self, op: Op) -> Op {
        let Op::Binary(binary, a, b) = op else {
            return op;
        };
        let commutes = match binary {
            Add | Mul | MulHigh | And | Or | Xor | Eq | Ne | AddOverflows | MulOverflows => true,
            Min | Max => !self.ty(a).is_float(),
            _ => false,
        };
        match commutes && (self.is_constant(a), a) > (self.is_constant(b), b) {
            true => Op::Binary(binary, b, a),
            false => op,
        }
    }

    /// The value of an operation in another form, if a rule gives one.
    pub(super) fn rewrite(&mut self, op: Op) -> Option<Value> {
        match op {
            Op::Unary(op @ (Unary::Not | Unary::Neg | Unary::SwapBytes), a) => {
                match self.facts.op(a)? {
                    Op::Unary(inner, source) if inner == op => Some(source),
                    _ => None,
                }
            }
            Op::Binary(op, a, b) if self.ty(a).is_float() => self.float(op, a, b),
            Op::Binary(op, a, b) if !is_tracked(self.ty(a)) => self.identity(op, a, b),
            Op::Binary(op, a, b) if op.is_test() => self.test(op, a, b),
            Op::Binary(op, a, b) => (self.identity(op, a, b))
                .or_else(|| self.with_number(op, a, b))
                .or_else(|| self.arithmetic(op, a, b)),
            Op::Select(condition, yes, no) => self.select(condition, yes, no),
            Op::Cast(ty, a) | Op::Bitcast(ty, a) if self.ty(a) == ty => Some(a),
            Op::Cast(ty, a) => self.cast(ty, a),
            Op::Bitcast(ty, a) => match self.facts.op(a) {
                _ if ty.is_integer() && self.ty(a).is_integer() => Some(self.make(Op::Cast(ty, a))),
                Some(Op::Bitcast(_, source)) if self.ty(a) != Type::Bool => {
                    Some(self.make(Op::Bitcast(ty, source)))
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn float(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let constant = self.facts.graph.scalar(b)?;
        let number = f64::from_bits(eval::cast(Type::F64, constant).bits() as u64);
        let fast = self.facts.graph.source.fast_math;
        // Both it and its inverse are then normal numbers of either type.
        let is_power = number.to_bits() << 12 == 0 && (1e-30..1e30).contains(&number.abs());
        match op {
            Add if number == 0.0 && (fast || number.is_sign_negative()) => Some(a),
            Sub if number == 0.0 && (fast || number.is_sign_positive()) => Some(a),
            Mul if number == 1.0 => Some(a),
            Mul if number == -1.0 => Some(self.make(Op::Unary(Unary::Neg, a))),
            Div if is_power => {
                let inverse = eval::cast(constant.ty(), Scalar::from(1.0 / number));
                let inverse = self.facts.graph.constant(inverse);
                Some(self.binary(Mul, a, inverse))
            }
            _ => None,
        }
    }

    /// Rules for operands that are equal, or that do nothing.
    fn identity(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        match (op, self.facts.graph.scalar(b).map(Scalar::bits)) {
            (Add | Sub | Or | Xor | Shl | Shr | RotateLeft, Some(0)) | (Mul | Div, Some(1)) => {
                Some(a)
            }
            (And | Or | Min | Max, _) if a == b => Some(a),
            (Sub | Xor, _) if a == b => Some(self.integer(self.ty(a), 0)),
            _ => None,
        }
    }

    /// Rules for a second operand that is a constant.
    fn with_number(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        self.facts.graph.scalar(b)?;
        let (ty, number, range) = (self.ty(a), self.facts.number(b)?, self.facts.graph.range(a));
        let halves = range.low >= 0 && number > 0 && number.count_ones() == 1;
        let (op, a, b) = match op {
            Sub => (Add, a, self.integer(ty, -number)),
            Div if halves => (Shr, a, self.integer(Type::U32, number.ilog2().into())),
            Rem if halves => (And, a, self.integer(ty, number - 1)),
            And if number == -1 || range.bits().is_some_and(|bits| bits & !number == 0) => {
                return Some(a);
            }
            Xor if ty == Type::Bool => return Some(self.not(a)),
            Add | Mul | And | Or | Xor if let Some((a, inner)) = self.with_constant(op, a) => {
                (op, a, self.binary(op, inner, b))
            }
            Mul if ty == Type::U64
                && let Some((a, added)) = self.with_constant(Add, a) =>
            {
                (Add, self.binary(Mul, a, b), self.binary(Mul, added, b))
            }
            _ => return None,
        };
        Some(self.binary(op, a, b))
    }

    fn arithmetic(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let outward = self.ty(a) == Type::U64 && !self.is_constant(b);
        let (op, a, b) = match op {
            Min | Max if self.facts.is_at_most(a, b, 0) => {
                return Some(if op == Min { a } else { b });
            }
            Min | Max if self.facts.is_at_most(b, a, 0) => {
                return Some(if op == Min { b } else { a });
            }
            Rem if self.facts.graph.range(a).low >= 0 && self.facts.is_at_most(a, b, 1) => {
                return Some(a);
            }
            Add | Sub if let Some(left) = self.cancelled(op, a, b) => return Some(left),
            Add | Sub if outward && let Some((a, added)) = self.with_constant(Add, a) => {
                (Add, self.binary(op, a, b), added)
            }
            Add | Sub if outward && let Some((b, added)) = self.with_constant(Add, b) => {
                (op, self.binary(op, a, b), added)
            }
            _ => return None,
        };
        Some(self.binary(op, a, b))
    }

    /// What is left when a value is both added and taken away.
    fn cancelled(&self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let unless = |pair: Option<(Value, Value)>, gone| pair.filter(|pair| pair.1 == gone);
        let swapped = |pair: Option<(Value, Value)>| pair.map(|(a, b)| (b, a));
        let pair = match op {
            Add => unless(self.operands(Sub, a), b).or(unless(self.operands(Sub, b), a)),
            _ => (unless(self.operands(Add, a), b))
                .or(unless(swapped(self.operands(Add, a)), b))
                .or(unless(swapped(self.operands(Sub, b)), a)),
        };
        pair.map(|pair| pair.0)
    }

    fn test(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        let number = self.facts.number(b).filter(|_| self.is_constant(b));
        Some(match (op, self.facts.op(a)) {
            (Ne | Le, _) => {
                let opposite = self.binary(if op == Ne { Eq } else { Lt }, b, a);
                self.not(opposite)
            }
            (SubOverflows, _) if !ty.is_signed() => self.binary(Lt, a, b),
            (AddOverflows | MulOverflows, _) if !ty.is_signed() => {
                let (most, number) = (Range::full(ty).high, number?);
                let room = if op == AddOverflows {
                    most - number
                } else {
                    most.checked_div(number)?
                };
                let room = self.integer(ty, room);
                self.binary(Lt, room, a)
            }
            (Eq, _) if ty == Type::Bool && number? == 1 => a,
            (Eq, _) if ty == Type::Bool => self.not(a),
            (Eq | Lt, Some(Op::Select(condition, yes, no)))
                if number.is_some() && (self.is_constant(yes) || self.is_constant(no)) =>
            {
                // Only the test of a tag, or the like, is worth taking into the arms.
                let decided = |arm| {
                    self.facts.graph.range_of(Op::Binary(op, arm, b), |value| {
                        self.facts.graph.range(value)
                    })
                };
                let truths = [decided(yes).single()?, decided(no).single()?];
                let [yes, no] = truths.map(|truth| self.integer(Type::Bool, truth));
                self.make(Op::Select(condition, yes, no))
            }
            (Eq, Some(Op::Cast(_, source))) if self.ty(source) == Type::Bool => {
                let truth = self.integer(Type::Bool, number.filter(|n| matches!(n, 0 | 1))?);
                self.binary(Eq, source, truth)
            }
            (Eq, Some(Op::Binary(Sub, a, b))) if number? == 0 => self.binary(Eq, a, b),
            _ => return None,
        })
    }

    fn select(&mut self, condition: Value, yes: Value, no: Value) -> Option<Value> {
        let ty = self.ty(yes);
        if let Some(truth) = self.facts.number(condition).or((yes == no).then_some(1)) {
            return Some(if truth == 1 { yes } else { no });
        }
        let numbers = (self.facts.number(yes), self.facts.number(no));
        let (op, a, b) = match (self.facts.op(condition), numbers) {
            (Some(Op::Unary(Unary::Not, opposite)), _) => {
                return Some(self.make(Op::Select(opposite, no, yes)));
            }
            (_, (Some(1), _)) if ty == Type::Bool => (Or, condition, no),
            (_, (_, Some(0))) if ty == Type::Bool => (And, condition, yes),
            (_, (Some(0), _)) if ty == Type::Bool => (And, self.not(condition), no),
            (_, (_, Some(1))) if ty == Type::Bool => (Or, self.not(condition), yes),
            (Some(Op::Binary(Lt, a, b)), _) if !ty.is_float() && (a, b) == (yes, no) => (Min, a, b),
            (Some(Op::Binary(Lt, a, b)), _) if !ty.is_float() && (a, b) == (no, yes) => (Max, a, b),
            (Some(Op::Binary(Lt, a, b)), (Some(0), _)) if self.takes_away(no, a, b) => {
                (Sub, self.binary(Max, a, b), b)
            }
            _ => return None,
        };
        Some(self.binary(op, a, b))
    }

    fn cast(&mut self, ty: Type, a: Value) -> Option<Value> {
        let Op::Cast(middle, source) = self.facts.op(a)? else {
            return None;
        };
        let from = self.ty(source);
        let kept =
            self.facts.graph.range(source).fits(middle) && (ty.is_integer() || from != Type::Bool);
        let cut = [from, middle, ty].iter().all(|ty| ty.is_integer()) && ty.bits() <= middle.bits();
        (kept || cut).then(|| self.make(Op::Cast(ty, source)))
    }
}

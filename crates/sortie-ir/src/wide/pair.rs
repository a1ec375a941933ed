//! Arithmetic on integers that are held as two unsigned halves.

use crate::Binary::{self, *};
use crate::{Builder, Op, Scalar, Stmt, Type, Unary, Value, eval};

/// The low half, then the high one.
pub(super) type Pair = [Value; 2];

/// Builds operations on pairs of this type.
pub(super) struct Pairs<'a>(pub &'a mut Builder, pub Type);

impl Pairs<'_> {
    pub fn constant(&mut self, bits: u128) -> Pair {
        [bits, bits >> self.1.bits()].map(|half| self.0.constant(Scalar::new(self.1, half)))
    }

    /// The type of a half, with or without a sign.
    fn half(&self, signed: bool) -> Type {
        match (signed, self.1) {
            (false, half) => half,
            (true, Type::U32) => Type::I32,
            (true, _) => Type::I64,
        }
    }

    /// Compares a half with zero.
    fn with_zero(&mut self, op: Binary, half: Value) -> Value {
        self.with(op, half, Scalar::new(self.0.kernel().ty(half), 0))
    }

    fn with(&mut self, op: Binary, a: Value, b: impl Into<Scalar>) -> Value {
        let b = self.0.constant(b);
        self.0.binary(op, a, b)
    }

    pub fn select(&mut self, condition: Value, yes: Pair, no: Pair) -> Pair {
        [0, 1].map(|half| self.0.op(Op::Select(condition, yes[half], no[half])))
    }

    /// The high half of a number whose low half this is.
    fn filler(&mut self, signed: bool, half: Value) -> Value {
        if !signed {
            return self.constant(0)[0];
        }
        let half = self.0.cast(self.half(true), half);
        let sign = self.with(Shr, half, self.1.bits() - 1);
        self.0.cast(self.1, sign)
    }

    pub fn extend(&mut self, signed: bool, a: Value) -> Pair {
        let low = self.0.cast(self.1, a);
        [low, self.filler(signed, low)]
    }

    fn is_negative(&mut self, signed: bool, a: Pair) -> Value {
        if !signed {
            return self.0.constant(false);
        }
        let high = self.0.cast(self.half(true), a[1]);
        self.with_zero(Lt, high)
    }

    fn negate_if(&mut self, condition: Value, a: Pair) -> Pair {
        let negated = self.unary(Unary::Neg, a);
        self.select(condition, negated, a)
    }

    /// Whether a number is negative, and its magnitude.
    fn unsign(&mut self, signed: bool, a: Pair) -> (Value, Pair) {
        let negative = self.is_negative(signed, a);
        (negative, self.negate_if(negative, a))
    }

    pub fn unary(&mut self, op: Unary, a: Pair) -> Pair {
        match op {
            Unary::Neg => {
                let zero = self.constant(0);
                self.add(Sub, zero, a)
            }
            Unary::Not => a.map(|half| self.0.unary(op, half)),
            _ => [a[1], a[0]].map(|half| self.0.unary(op, half)),
        }
    }

    /// Counts ones, or zeros from the end where `first` is.
    pub fn count(&mut self, op: Unary, first: Value, second: Value) -> Value {
        let [near, far] = [first, second].map(|half| self.0.unary(op, half));
        let both = self.0.binary(Add, near, far);
        if op == Unary::CountOnes {
            return both;
        }
        let empty = self.with_zero(Eq, first);
        self.0.op(Op::Select(empty, both, near))
    }

    pub fn binary(&mut self, op: Binary, signed: bool, a: Pair, b: Pair) -> Pair {
        match op {
            Add | Sub => self.add(op, a, b),
            Mul => {
                let [low, mut high] = self.product(a[0], b[0]);
                for (x, y) in [(a[0], b[1]), (a[1], b[0])] {
                    let cross = self.0.binary(Mul, x, y);
                    high = self.0.binary(Add, high, cross);
                }
                [low, high]
            }
            MulHigh => self.mul_high(signed, a, b),
            Div | Rem => {
                let [(a_negative, a), (b_negative, b)] = [a, b].map(|x| self.unsign(signed, x));
                let (quotient, remainder) = self.divide(a, b);
                let differ = self.0.binary(Xor, a_negative, b_negative);
                match op {
                    Div => self.negate_if(differ, quotient),
                    _ => self.negate_if(a_negative, remainder),
                }
            }
            Min | Max => {
                let less = self.test(Lt, signed, a, b);
                let (yes, no) = if op == Min { (a, b) } else { (b, a) };
                self.select(less, yes, no)
            }
            _ => [0, 1].map(|half| self.0.binary(op, a[half], b[half])),
        }
    }

    /// Adds or subtracts.
    fn add(&mut self, op: Binary, a: Pair, b: Pair) -> Pair {
        let [low, high] = [0, 1].map(|half| self.0.binary(op, a[half], b[half]));
        let carry = match op {
            Add => self.0.binary(AddOverflows, a[0], b[0]),
            _ => self.0.binary(SubOverflows, a[0], b[0]),
        };
        let carry = self.0.cast(self.1, carry);
        [low, self.0.binary(op, high, carry)]
    }

    fn product(&mut self, a: Value, b: Value) -> Pair {
        [Mul, MulHigh].map(|op| self.0.binary(op, a, b))
    }

    /// `a * b + carry`, which always fits.
    fn product_plus(&mut self, a: Value, b: Value, carry: Value) -> Pair {
        let (product, carry) = (self.product(a, b), self.extend(false, carry));
        self.add(Add, product, carry)
    }

    fn mul_high(&mut self, signed: bool, a: Pair, b: Pair) -> Pair {
        let lowest = self.product(a[0], b[0]);
        let first = self.product_plus(a[1], b[0], lowest[1]);
        let second = self.product_plus(a[0], b[1], first[0]);
        let top = self.product_plus(a[1], b[1], first[1]);
        let carry = self.extend(false, second[1]);
        let mut high = self.add(Add, top, carry);
        // Read as unsigned, a negative factor is too large by the whole range.
        for (factor, other) in [(a, b), (b, a)] {
            let (negative, less) = (self.is_negative(signed, factor), self.add(Sub, high, other));
            high = self.select(negative, less, high);
        }
        high
    }

    /// The quotient and the remainder: at once if both numbers are short, else a bit at a time.
    fn divide(&mut self, a: Pair, b: Pair) -> (Pair, Pair) {
        let state = [self.1; 4].map(|ty| self.0.variable(ty));
        let set = |this: &mut Self, quotient: Pair, remainder: Pair| {
            for (variable, half) in state.into_iter().zip([quotient, remainder].concat()) {
                this.0.push(Stmt::Set(variable, half));
            }
        };
        let get = |this: &mut Self| {
            let [a, b, c, d] = state.map(|variable| this.0.op(Op::Get(variable)));
            ([a, b], [c, d])
        };
        let (zero, one) = (self.constant(0), self.0.constant(1_u32));
        let highs = self.0.binary(Or, a[1], b[1]);
        let short = self.with_zero(Eq, highs);

        self.0.open();
        let [quotient, remainder] = [Div, Rem].map(|op| [self.0.binary(op, a[0], b[0]), zero[1]]);
        set(self, quotient, remainder);
        let at_once = self.0.close();

        self.0.open();
        let (label, turns, first) = (
            self.0.label(),
            self.0.variable(Type::U32),
            self.0.constant(0_u32),
        );
        set(self, a, zero);
        self.0.push(Stmt::Set(turns, first));
        self.0.open();
        let turn = self.0.op(Op::Get(turns));
        let done = self.with(Eq, turn, 2 * self.1.bits());
        self.0
            .push(Stmt::If(done, vec![Stmt::Break(label)], Vec::new()));
        // The dividend leaves `bits` at the top as the quotient enters. The remainder is never more
        // than what has left, so doubling it loses nothing.
        let (bits, remainder) = get(self);
        let incoming = self.with(Shr, bits[1], self.1.bits() - 1);
        let [mut bits, mut remainder] = [bits, remainder].map(|x| self.shift(Shl, false, x, one));
        remainder[0] = self.0.binary(Or, remainder[0], incoming);
        let (goes, less) = (
            self.test(Le, false, b, remainder),
            self.add(Sub, remainder, b),
        );
        let (digit, remainder) = (
            self.0.cast(self.1, goes),
            self.select(goes, less, remainder),
        );
        bits[0] = self.0.binary(Or, bits[0], digit);
        set(self, bits, remainder);
        let next = self.0.binary(Add, turn, one);
        self.0.push(Stmt::Set(turns, next));
        let body = self.0.close();
        self.0.push(Stmt::Loop(label, body));
        let by_bits = self.0.close();

        self.0.push(Stmt::If(short, at_once, by_bits));
        get(self)
    }

    pub fn shift(&mut self, op: Binary, signed: bool, a: Pair, amount: Value) -> Pair {
        if op == RotateLeft {
            let back = self.0.unary(Unary::Neg, amount);
            let (left, right) = (
                self.shift(Shl, false, a, amount),
                self.shift(Shr, false, a, back),
            );
            return self.binary(Or, false, left, right);
        }
        let (from, to, back) = if op == Shl { (0, 1, Shr) } else { (1, 0, Shl) };
        let signed = signed && op == Shr;
        let source = self.0.cast(self.half(signed), a[from]);
        let moved = self.0.binary(op, source, amount);
        let moved = self.0.cast(self.1, moved);
        // In two steps, since the bits that cross may be none and a shift by the width is one by 0.
        let (crossing, rest) = (
            self.with(back, a[from], 1_u32),
            self.0.unary(Unary::Not, amount),
        );
        let crossing = self.0.binary(back, crossing, rest);
        let staying = self.0.binary(op, a[to], amount);
        let (mut near, mut far) = ([moved; 2], [moved; 2]);
        near[to] = self.0.binary(Or, staying, crossing);
        far[from] = self.filler(signed, a[from]);
        let whole = self.with(And, amount, self.1.bits());
        let is_near = self.with(Eq, whole, 0_u32);
        self.select(is_near, near, far)
    }

    pub fn test(&mut self, op: Binary, signed: bool, a: Pair, b: Pair) -> Value {
        match op {
            Eq | Ne => {
                let [low, high] = self.binary(Xor, false, a, b);
                let either = self.0.binary(Or, low, high);
                self.with_zero(op, either)
            }
            Lt | Le => {
                let ty = self.half(signed);
                let [x, y] = [a[1], b[1]].map(|half| self.0.cast(ty, half));
                let (high, low) = (self.0.binary(Lt, x, y), self.0.binary(op, a[0], b[0]));
                let tied = self.0.binary(Eq, x, y);
                self.0.op(Op::Select(tied, low, high))
            }
            MulOverflows => {
                let (low, high) = (self.binary(Mul, signed, a, b), self.mul_high(signed, a, b));
                let filler = self.filler(signed, low[1]);
                self.test(Ne, false, high, [filler; 2])
            }
            // A result has wrapped if it lies on the wrong side of `a`.
            _ => {
                let (low, high) = match op {
                    AddOverflows => (self.add(Add, a, b), a),
                    _ => (a, self.add(Sub, a, b)),
                };
                let (less, negative) = (
                    self.test(Lt, signed, low, high),
                    self.is_negative(signed, b),
                );
                self.0.binary(Xor, less, negative)
            }
        }
    }

    fn float(&mut self, ty: Type, number: f64) -> Value {
        self.0.constant(eval::cast(ty, number.into()))
    }

    /// `a as ty`, for a float type.
    pub fn round(&mut self, ty: Type, signed: bool, a: Pair) -> Value {
        let (negative, a) = self.unsign(signed, a);
        let zeros = self.0.unary(Unary::LeadingZeros, a[1]);
        let [lost, top] = self.shift(Shl, false, a, zeros);
        // One bit stands for all that are lost, so that the top half rounds as the whole would.
        let inexact = self.with_zero(Ne, lost);
        let inexact = self.0.cast(self.1, inexact);
        let top = self.0.binary(Or, top, inexact);
        let (bias, fraction) = if ty == Type::F32 {
            (127_u32, 23_u32)
        } else {
            (1023, 52)
        };
        let most = self.0.constant(bias + self.1.bits());
        let exponent = self.0.binary(Sub, most, zeros);
        let exponent = self.0.cast(ty.unsigned(), exponent);
        let scale = self.with(Shl, exponent, fraction);
        let (top, scale) = (self.0.cast(ty, top), self.0.op(Op::Bitcast(ty, scale)));
        let magnitude = self.0.binary(Mul, top, scale);
        let negated = self.0.unary(Unary::Neg, magnitude);
        self.0.op(Op::Select(negative, negated, magnitude))
    }

    /// A float as a wide integer.
    pub fn truncate(&mut self, signed: bool, a: Value) -> Pair {
        let ty = self.0.kernel().ty(a);
        let [zero, unit] =
            [0.0, (1_u128 << self.1.bits()) as f64].map(|number| self.float(ty, number));
        let size = if signed {
            self.0.unary(Unary::Abs, a)
        } else {
            a
        };
        let units = self.0.binary(Div, size, unit);
        let high = self.0.cast(self.1, units);
        let units = self.0.cast(ty, high);
        let taken = self.0.binary(Mul, units, unit);
        let rest = self.0.binary(Sub, size, taken);
        let magnitude = [self.0.cast(self.1, rest), high];
        let all = u128::MAX >> (128 - 2 * self.1.bits());
        let most = self.constant(all >> u32::from(signed));
        let fits = self.0.binary(Lt, high, most[1]);
        if !signed {
            return self.select(fits, magnitude, most);
        }
        let (negative, least) = (self.0.binary(Lt, a, zero), self.constant(all / 2 + 1));
        let (exact, limit) = (
            self.negate_if(negative, magnitude),
            self.select(negative, least, most),
        );
        self.select(fits, exact, limit)
    }
}

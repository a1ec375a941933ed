//! Operators and casts, with the checks that Rust gives them.

use sortie_ir::{Binary, Type, Unary, Value};
use sortie_tree::{At, BinaryOp, Expr, FactId, UnaryOp};

use super::instance::Instance;
use super::{Flow, Lowering, Val, type_name};
use crate::Fact;

impl Lowering {
    /// The function behind an operator, unless it is built in.
    fn overload(&mut self, fact: FactId, at: At) -> Flow<Option<&'static Instance>> {
        self.locate(at);
        match self.fact(fact)? {
            Fact::Builtin => Ok(None),
            _ => self.callee(fact).map(Some),
        }
    }

    pub(super) fn overflow_checks(&self) -> bool {
        self.checked && self.context().profile.overflow_checks()
    }

    pub(super) fn unary(
        &mut self,
        op: UnaryOp,
        inner: &'static Expr,
        fact: FactId,
        at: At,
    ) -> Flow<Val> {
        if let Some(callee) = self.overload(fact, at)? {
            return self.call_with(callee, Vec::new(), std::slice::from_ref(inner), at);
        }
        let value = self.condition(inner)?;
        let ty = self.ty(value);
        if op == UnaryOp::Neg && ty.is_integer() && self.overflow_checks() {
            self.locate(at);
            let min = self.number(ty, 1 << (ty.bits() - 1));
            let fails = self.ir.binary(Binary::Eq, value, min);
            self.fault_if(fails, "attempt to negate with overflow")?;
        }
        let op = if op == UnaryOp::Neg {
            Unary::Neg
        } else {
            Unary::Not
        };
        Ok(Val::Scalar(self.ir.unary(op, value)))
    }

    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        left: &'static Expr,
        right: &'static Expr,
        fact: FactId,
        at: At,
    ) -> Flow<Val> {
        let Some(callee) = self.overload(fact, at)? else {
            let (a, b) = (self.condition(left)?, self.condition(right)?);
            self.locate(at);
            return self.arithmetic(op, a, b).map(Val::Scalar);
        };
        let mut operand = |expr| match op.compares() {
            true => self
                .place(expr, false)
                .and_then(|at| self.borrow(at, false)),
            false => self.value(expr),
        };
        let args = vec![operand(left)?, operand(right)?];
        self.call_with(callee, args, &[], at)
    }

    pub(super) fn assign_op(
        &mut self,
        op: BinaryOp,
        left: &'static Expr,
        right: &'static Expr,
        fact: FactId,
        at: At,
    ) -> Flow<Val> {
        if let Some(callee) = self.overload(fact, at)? {
            let target = self
                .place(left, true)
                .and_then(|at| self.borrow(at, true))?;
            return self.call_with(callee, vec![target], std::slice::from_ref(right), at);
        }
        // Between primitives, Rust evaluates the right side first.
        let b = self.condition(right)?;
        let place = self.place(left, true).and_then(|at| self.thaw(at))?;
        let a = self.scalar(Val::Ref(place.clone()))?;
        self.locate(at);
        let result = self.arithmetic(op, a, b)?;
        self.write(&place, &Val::Scalar(result))?;
        Ok(Val::unit())
    }

    pub(super) fn compare(&mut self, op: BinaryOp, mut a: Value, mut b: Value) -> Value {
        if self.ty(a) == Type::Bool && !matches!(op, BinaryOp::Eq | BinaryOp::Ne) {
            (a, b) = (self.ir.cast(Type::U8, a), self.ir.cast(Type::U8, b));
        }
        match op {
            BinaryOp::Ne => self.ir.binary(Binary::Ne, a, b),
            BinaryOp::Lt => self.ir.binary(Binary::Lt, a, b),
            BinaryOp::Le => self.ir.binary(Binary::Le, a, b),
            BinaryOp::Gt => self.ir.binary(Binary::Lt, b, a),
            BinaryOp::Ge => self.ir.binary(Binary::Le, b, a),
            _ => self.ir.binary(Binary::Eq, a, b),
        }
    }

    fn arithmetic(&mut self, op: BinaryOp, a: Value, b: Value) -> Flow<Value> {
        use Binary::*;
        let (op, overflow) = match op {
            BinaryOp::Add => (Add, Some((AddOverflows, "attempt to add with overflow"))),
            BinaryOp::Sub => (
                Sub,
                Some((SubOverflows, "attempt to subtract with overflow")),
            ),
            BinaryOp::Mul => (
                Mul,
                Some((MulOverflows, "attempt to multiply with overflow")),
            ),
            BinaryOp::BitAnd => (And, None),
            BinaryOp::BitOr => (Or, None),
            BinaryOp::BitXor => (Xor, None),
            BinaryOp::Div => {
                let overflow = "attempt to divide with overflow";
                return self.divide(Div, a, b, "attempt to divide by zero", overflow);
            }
            BinaryOp::Rem => {
                let by_zero = "attempt to calculate the remainder with a divisor of zero";
                let overflow = "attempt to calculate the remainder with overflow";
                return self.divide(Rem, a, b, by_zero, overflow);
            }
            BinaryOp::Shl => return self.shift(Shl, a, b, "attempt to shift left with overflow"),
            BinaryOp::Shr => return self.shift(Shr, a, b, "attempt to shift right with overflow"),
            comparison => return Ok(self.compare(comparison, a, b)),
        };
        if let Some((test, text)) = overflow
            && self.ty(a).is_integer()
            && self.overflow_checks()
        {
            let fails = self.ir.binary(test, a, b);
            self.fault_if(fails, text)?;
        }
        Ok(self.ir.binary(op, a, b))
    }

    fn divide(
        &mut self,
        op: Binary,
        a: Value,
        b: Value,
        by_zero: &'static str,
        overflow: &'static str,
    ) -> Flow<Value> {
        let ty = self.ty(a);
        let equals = |this: &mut Self, value, bits| {
            let constant = this.number(ty, bits);
            this.ir.binary(Binary::Eq, value, constant)
        };
        if ty.is_integer() {
            let fails = equals(self, b, 0);
            self.fault_if(fails, by_zero)?;
        }
        if ty.is_signed() {
            let minus_one = equals(self, b, u128::MAX);
            if self.known(minus_one) != Some(0) {
                let min = equals(self, a, 1 << (ty.bits() - 1));
                let fails = self.ir.binary(Binary::And, min, minus_one);
                self.fault_if(fails, overflow)?;
            }
        }
        Ok(self.ir.binary(op, a, b))
    }

    fn shift(&mut self, op: Binary, a: Value, by: Value, overflow: &'static str) -> Flow<Value> {
        if self.overflow_checks() {
            let unsigned = self.ty(by).unsigned();
            let width = self.number(unsigned, self.ty(a).bits().into());
            let by = self.ir.cast(unsigned, by);
            let fails = self.ir.binary(Binary::Le, width, by);
            self.fault_if(fails, overflow)?;
        }
        let by = self.ir.cast(Type::U32, by);
        Ok(self.ir.binary(op, a, by))
    }

    /// `val as ty`.
    pub(super) fn cast(&mut self, val: Val, ty: &str) -> Flow<Val> {
        let Some(ty) = type_name::scalar(ty) else {
            return match ty.starts_with('*') {
                true => self.refuse("a device has no raw pointers: use a slice and an index"),
                false => Ok(val),
            };
        };
        let Val::Enum(adt, tag, _) = val else {
            let mut value = self.scalar(val)?;
            // `From` makes a float of a `bool`, which `as` and the IR do not.
            if ty.is_float() && self.ty(value) == Type::Bool {
                value = self.ir.cast(Type::U32, value);
            }
            return Ok(Val::Scalar(self.ir.cast(ty, value)));
        };
        let mut result = self.ir.cast(ty, tag);
        for (index, variant) in adt.variants.iter().enumerate() {
            if variant.discriminant != index as i128 {
                let discriminant = self.number(ty, variant.discriminant as u128);
                let holds = self.is(tag, index);
                result = self.select(holds, discriminant, result);
            }
        }
        Ok(Val::Scalar(result))
    }
}

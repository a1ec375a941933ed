//! Shorthand for the code that passes add to a kernel.

use crate::{
    Atomic, Binary, Builder, Builtin, Label, Memory, MemoryId, Op, Scalar, Site, Stmt, Type, Value,
    Variable,
};

/// Common statements, each in one call.
pub(crate) trait Compose {
    fn ty(&self, value: Value) -> Type;
    fn number(&mut self, ty: Type, number: u64) -> Value;
    /// An operation whose second operand is a number.
    fn with(&mut self, op: Binary, a: Value, number: u64) -> Value;
    fn builtin(&mut self, builtin: Builtin) -> Value;
    fn get(&mut self, variable: Variable) -> Value;
    /// A new variable that holds `value`.
    fn variable_from(&mut self, value: Value) -> Variable;
    /// A new private scalar that, unlike a variable, functions share.
    fn cell(&mut self, ty: Type) -> MemoryId;
    fn load_at(&mut self, ty: Type, memory: MemoryId, index: usize) -> Value;
    fn store_at(&mut self, memory: MemoryId, index: usize, value: Value);
    fn atomic_load(&mut self, ty: Type, memory: MemoryId, index: Value) -> Value;
    /// A value's bits, extended with zeros to `ty`, which is unsigned.
    fn bits(&mut self, ty: Type, value: Value) -> Value;
    /// The value of type `ty` that has the low bits of `bits`, which is unsigned.
    fn reinterpret(&mut self, ty: Type, bits: Value) -> Value;
    fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self));
    fn block(&mut self, fill: impl FnOnce(&mut Self, Label));
    fn repeat(&mut self, fill: impl FnOnce(&mut Self, Label));
    /// Ends the lane and records nothing. This is all that a fault does in a finished program.
    fn stop(&mut self);
}

impl Compose for Builder {
    fn ty(&self, value: Value) -> Type {
        self.kernel().ty(value)
    }

    fn number(&mut self, ty: Type, number: u64) -> Value {
        self.constant(Scalar::new(ty, number.into()))
    }

    fn with(&mut self, op: Binary, a: Value, number: u64) -> Value {
        match (op, number) {
            (Binary::Add | Binary::Shl | Binary::Shr, 0) | (Binary::Mul | Binary::Div, 1) => a,
            _ => {
                let ty = if op.is_shift() { Type::U32 } else { self.ty(a) };
                let number = self.number(ty, number);
                self.binary(op, a, number)
            }
        }
    }

    fn builtin(&mut self, builtin: Builtin) -> Value {
        self.op(Op::Builtin(builtin))
    }

    fn get(&mut self, variable: Variable) -> Value {
        self.op(Op::Get(variable))
    }

    fn variable_from(&mut self, value: Value) -> Variable {
        let variable = self.variable(self.ty(value));
        self.push(Stmt::Set(variable, value));
        variable
    }

    fn cell(&mut self, ty: Type) -> MemoryId {
        self.memory(Memory::Private { ty, len: 1 })
    }

    fn load_at(&mut self, ty: Type, memory: MemoryId, index: usize) -> Value {
        let index = self.constant(index as u32);
        self.op(Op::Load(ty, memory, index))
    }

    fn store_at(&mut self, memory: MemoryId, index: usize, value: Value) {
        let index = self.constant(index as u32);
        self.push(Stmt::Store(memory, index, value));
    }

    fn atomic_load(&mut self, ty: Type, memory: MemoryId, index: Value) -> Value {
        let unused = self.number(ty, 0);
        self.op(Op::Atomic(Atomic::Load, memory, index, unused))
    }

    fn bits(&mut self, ty: Type, value: Value) -> Value {
        let from = self.ty(value);
        let unsigned = if from.is_float() {
            self.op(Op::Bitcast(from.unsigned(), value))
        } else {
            self.cast(from.unsigned(), value)
        };
        self.cast(ty, unsigned)
    }

    fn reinterpret(&mut self, ty: Type, bits: Value) -> Value {
        let bits = self.cast(ty.unsigned(), bits);
        match ty {
            Type::Bool => self.with(Binary::Ne, bits, 0),
            Type::F32 | Type::F64 => self.op(Op::Bitcast(ty, bits)),
            _ => self.cast(ty, bits),
        }
    }

    fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        self.open();
        then(self);
        let body = self.close();
        self.push(Stmt::If(condition, body, Vec::new()));
    }

    fn block(&mut self, fill: impl FnOnce(&mut Self, Label)) {
        let label = self.label();
        self.open();
        fill(self, label);
        let body = self.close();
        self.push(Stmt::Block(label, body));
    }

    fn repeat(&mut self, fill: impl FnOnce(&mut Self, Label)) {
        let label = self.label();
        self.open();
        fill(self, label);
        let body = self.close();
        self.push(Stmt::Loop(label, body));
    }

    fn stop(&mut self) {
        self.push(Stmt::Fault(Site(0), Vec::new()));
    }
}

/// Gives a second name to `known`, for a statement whose value must keep its handle.
pub(super) fn alias(builder: &mut Builder, value: Value, known: Value) {
    let copy = match builder.ty(known) {
        Type::Bool => Op::Binary(Binary::And, known, known),
        ty => Op::Bitcast(ty, known),
    };
    builder.push(Stmt::Let(value, copy));
}

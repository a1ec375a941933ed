//! Makes random kernels that end, stay in bounds, and lean on what the optimiser reasons about.

use super::machine::BYTES;
use crate::Binary::{self, *};
use crate::Type::{self, *};
use crate::{
    Atomic, Body, Builder, Builtin, Function, Kernel, Memory, MemoryId, Op, Scalar, Shape, Site,
    Stmt, Unary, Value, Variable, eval,
};

/// A stream of random numbers.
pub(super) struct Random(pub u64);

impl Random {
    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let product = u128::from(self.0) * u128::from(self.0 ^ 0xd1b5_4a32_d192_ed03);
        product as u64 ^ (product >> 64) as u64
    }

    fn below(&mut self, end: usize) -> usize {
        (self.bits() % end as u64) as usize
    }

    fn pick<T: Clone>(&mut self, from: &[T]) -> T {
        from[self.below(from.len())].clone()
    }

    /// Most often a small number, or one near a power of two.
    pub fn scalar(&mut self, ty: Type) -> Scalar {
        let power = 1_u128 << self.below(ty.bits() as usize);
        let edge = (1_u128 << ((ty.bits() >> self.below(2)) - 1)) << self.below(2);
        let near = (self.below(5) as u128).wrapping_sub(2);
        let bits = match self.below(10) {
            0..5 => self.below(10) as u128,
            5 => near,
            6 => power.wrapping_add(near),
            7 => edge.wrapping_add(near),
            8 => self.below(70) as u128,
            _ => u128::from(self.bits()) << 64 | u128::from(self.bits()),
        };
        match ty.is_float() {
            true => eval::cast(
                ty,
                (bits as i128 as f64 / self.pick(&[1.0, 1.0, -4.0, 0.3])).into(),
            ),
            false => Scalar::new(ty, bits),
        }
    }
}

pub(super) fn kernel(seed: u64, wide: bool) -> Kernel {
    let mut random = Random(seed);
    let all = [U8, I8, U16, U32, I32, U64, I64, F32, F64];
    let mut types = vec![random.pick(&all), random.pick(&all[..7]), U64, U64, U32];
    types.extend([U128, I128, U128, I128].into_iter().filter(|_| wide));
    let mut builder = Builder::new("random", Shape::Items);
    let buffer = |writable| Memory::Buffer {
        writable,
        align: 16,
    };
    let mut memories = vec![
        buffer(true),
        buffer(false),
        Memory::Arguments {
            bytes: BYTES as u32,
        },
    ];
    for len in [3, 8] {
        let ty = random.pick(&types);
        let elements = (0..len).map(|_| random.scalar(ty).bits()).collect();
        memories.extend([
            Memory::Private { ty, len },
            Memory::Constant { ty, elements },
        ]);
    }
    let mut generator = Generator {
        memories: memories
            .into_iter()
            .map(|memory| builder.memory(memory))
            .collect(),
        random,
        builder,
        types,
        values: Vec::new(),
        variables: Vec::new(),
        jumps: Vec::new(),
        functions: Vec::new(),
        sites: 0,
    };
    if generator.random.below(6) == 0 {
        let body = generator.nested(Generator::function);
        generator.functions.push(generator.builder.function(body));
    }
    generator.function();
    let mut kernel = generator.builder.finish();
    kernel.narrow = seed.is_multiple_of(2);
    kernel
}

struct Generator {
    random: Random,
    builder: Builder,
    types: Vec<Type>,
    memories: Vec<MemoryId>,
    /// Those in scope.
    values: Vec<Value>,
    variables: Vec<Variable>,
    jumps: Vec<Stmt>,
    functions: Vec<Function>,
    sites: u32,
}

impl Generator {
    fn function(&mut self) {
        self.values = vec![self.builder.op(Op::Builtin(Builtin::Item))];
        self.variables.clear();
        for (ty, place) in self.types.clone().into_iter().chain([Bool]).zip(0_u64..) {
            let (variable, index) = (
                self.builder.variable(ty),
                self.builder.constant(place * 16 % BYTES),
            );
            let mut first = self.builder.constant(self.random.scalar(ty));
            if ty.is_integer() {
                let loaded = self.op(Op::Load(ty, self.memories[2], index));
                first = self.random.pick(&[first, loaded]);
            }
            self.builder.push(Stmt::Set(variable, first));
            self.variables.push(variable);
        }
        self.statements(3);
        for variable in self.variables.clone() {
            let value = self.op(Op::Get(variable));
            self.print(value);
        }
    }

    fn op(&mut self, op: Op) -> Value {
        let value = self.builder.op(op);
        self.values.push(value);
        value
    }

    fn ty(&mut self) -> Type {
        self.random.pick(&self.types)
    }

    fn integer_type(&mut self) -> Type {
        self.random.pick(&self.types[1..])
    }

    fn site(&mut self) -> Site {
        self.sites += 1;
        Site(self.sites)
    }

    /// A NaN's bits may change, so only whether it is one is shown.
    fn print(&mut self, mut value: Value) {
        let ty = self.builder.kernel().ty(value);
        if ty.is_float() {
            let (is_number, other) = (self.builder.binary(Eq, value, value), self.number(ty, 1));
            value = self.builder.op(Op::Select(is_number, value, other));
        }
        let site = self.site();
        self.builder.push(Stmt::Print(site, vec![value]));
    }

    fn number(&mut self, ty: Type, bits: u128) -> Value {
        self.builder.constant(Scalar::new(ty, bits))
    }

    /// Most often a recent value, so that facts about it matter.
    fn value(&mut self, ty: Type, depth: u32) -> Value {
        let kernel = self.builder.kernel();
        let known = self
            .values
            .iter()
            .rev()
            .filter(|&&value| kernel.ty(value) == ty);
        let known: Vec<_> = known.copied().take(self.random.pick(&[2, 4, 30])).collect();
        match self.random.below(if depth == 0 { 6 } else { 14 }) {
            0..4 if !known.is_empty() => self.random.pick(&known),
            0..6 => self.builder.constant(self.random.scalar(ty)),
            _ => self.computed(ty, depth - 1),
        }
    }

    fn computed(&mut self, ty: Type, depth: u32) -> Value {
        let op = match self.random.below(12) {
            0 => {
                let condition = self.value(Bool, depth + 1);
                Op::Select(condition, self.value(ty, depth), self.value(ty, depth))
            }
            1 | 2 => {
                let variable = self.random.pick(&self.variables);
                let value = self.op(Op::Get(variable));
                let from = self.builder.kernel().ty(value);
                if from == ty || ty == Bool || from == Bool && ty.is_float() {
                    return if from == ty {
                        value
                    } else {
                        self.value(ty, depth)
                    };
                }
                Op::Cast(ty, value)
            }
            3 | 4 if ty == Bool => {
                let op = self.random.pick(&[And, Or, Xor, Eq, Ne]);
                Op::Binary(op, self.value(ty, depth), self.value(ty, depth))
            }
            _ if ty == Bool => {
                let of = self.ty();
                let tests = [
                    Lt,
                    Lt,
                    Lt,
                    Le,
                    Le,
                    Eq,
                    Ne,
                    AddOverflows,
                    SubOverflows,
                    MulOverflows,
                ];
                let op = self
                    .random
                    .pick(&tests[..if of.is_float() { 7 } else { 10 }]);
                Op::Binary(op, self.value(of, depth), self.value(of, depth))
            }
            3 => {
                let from = self.ty();
                Op::Cast(ty, self.value(from, depth))
            }
            _ if ty.is_float() => {
                let op = self.random.pick(&[Add, Sub, Mul, Div]);
                Op::Binary(op, self.value(ty, depth), self.value(ty, depth))
            }
            4 => {
                use Unary::*;
                let op = self.random.pick(&[
                    Neg,
                    Not,
                    CountOnes,
                    LeadingZeros,
                    TrailingZeros,
                    SwapBytes,
                    ReverseBits,
                ]);
                let a = self.value(ty, depth);
                Op::Cast(ty, self.op(Op::Unary(op, a)))
            }
            5 => {
                let op = self.random.pick(&[Shl, Shr, Shr, RotateLeft]);
                Op::Binary(op, self.value(ty, depth), self.value(U32, 0))
            }
            6..9 => {
                let op = self.random.pick(&[Add, Sub]);
                Op::Binary(op, self.value(ty, depth), self.value(ty, depth))
            }
            _ => {
                let op = self.random.pick(&[
                    Mul, Mul, MulHigh, Div, Rem, And, And, Or, Xor, Min, Min, Max,
                ]);
                let (a, mut b) = (self.value(ty, depth), self.value(ty, 0));
                if matches!(op, Div | Rem) {
                    let (zero, three) = (self.number(ty, 0), self.number(ty, 3));
                    let is_zero = self.builder.binary(Eq, b, zero);
                    b = self.builder.op(Op::Select(is_zero, three, b));
                }
                Op::Binary(op, a, b)
            }
        };
        self.op(op)
    }

    fn nested(&mut self, fill: impl FnOnce(&mut Self)) -> Body {
        let (values, jumps) = (self.values.clone(), self.jumps.len());
        self.builder.open();
        fill(self);
        self.values = values;
        self.jumps.truncate(jumps);
        self.builder.close()
    }

    fn unless(&mut self, condition: Value, stmt: Stmt) {
        self.builder
            .push(Stmt::If(condition, Vec::new(), vec![stmt]));
    }

    /// A jump or a fault.
    fn way_out(&mut self) -> Stmt {
        match self.jumps.is_empty() || self.random.below(8) == 0 {
            true => Stmt::Fault(self.site(), vec![self.value(U64, 0)]),
            false => self.random.pick(&self.jumps),
        }
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.random.below(4 + 2 * depth as usize) {
            self.statement(depth);
        }
    }

    fn statement(&mut self, depth: u32) {
        let stmt = match self.random.below(if depth == 0 { 10 } else { 17 }) {
            0..3 => {
                let variable = self.random.pick(&self.variables);
                let depth = self.random.below(4) as u32;
                Stmt::Set(
                    variable,
                    self.value(self.builder.kernel().variables[variable.index()], depth),
                )
            }
            3..6 => {
                let ty = self.ty();
                let ty = self.random.pick(&[ty, Bool]);
                let value = self.computed(ty, 2);
                return self.print(value);
            }
            6 | 7 => return self.access(),
            8 if !self.functions.is_empty() => Stmt::Call(self.functions[0]),
            8 | 9 if self.jumps.is_empty() && self.random.below(4) > 0 => return,
            8 | 9 => {
                let (condition, out) = (self.computed(Bool, 1), self.way_out());
                return self.unless(condition, out);
            }
            10..13 => {
                let condition = self.computed(Bool, 1);
                let [yes, no] = [(); 2].map(|()| self.nested(|this| this.statements(depth - 1)));
                Stmt::If(condition, yes, no)
            }
            13 => {
                let label = self.builder.label();
                let body = self.nested(|this| {
                    this.jumps.push(Stmt::Break(label));
                    this.statements(depth - 1);
                });
                Stmt::Block(label, body)
            }
            _ => return self.counted(depth - 1),
        };
        self.builder.push(stmt);
    }

    fn access(&mut self) {
        let memory = self.random.pick(&self.memories);
        let described = self.builder.kernel().memory(memory).clone();
        let (ty, len, stride) = match described {
            Memory::Private { ty, len } => (ty, len.into(), 1),
            Memory::Constant { ty, ref elements } => (ty, elements.len() as u64, 1),
            _ => {
                let ty = self.integer_type();
                (ty, BYTES / u64::from(ty.bytes()), ty.bytes().into())
            }
        };
        let [len, stride] = [len, stride].map(|number: u64| self.builder.constant(number));
        let mut index = self.value(U64, 0);
        if self.jumps.is_empty() || self.random.below(2) == 0 {
            index = self.builder.binary(Rem, index, len);
        } else {
            let (within, out) = (self.builder.binary(Lt, index, len), self.way_out());
            self.unless(within, out);
        }
        let index = self.builder.binary(Mul, index, stride);
        let value = self.value(ty, 1);
        let read = match self.random.below(4) {
            0 | 1 if described.is_writable() => {
                return self.builder.push(Stmt::Store(memory, index, value));
            }
            2 if memory == self.memories[0] && ty == U32 => {
                Op::Atomic(Atomic::Add, memory, index, value)
            }
            _ => Op::Load(ty, memory, index),
        };
        let read = self.op(read);
        self.print(read);
    }

    /// A short loop with two counters, in the shape that an iterator is lowered to.
    fn counted(&mut self, depth: u32) {
        let ty = self.integer_type();
        let (start, span, most) = (self.value(ty, 0), self.value(ty, 0), self.number(ty, 7));
        let span = self.builder.binary(And, span, most);
        let up: Binary = self.random.pick(&[Add, Add, Sub]);
        let end = self.op(Op::Binary(up, start, span));
        let pace = self.random.pick(&[1, 1, 1, 2, 3]);
        let [counter, other, payload, tag] = [ty, ty, ty, U32].map(|ty| self.builder.variable(ty));
        let (first, stride) = (self.value(ty, 0), self.random.pick(&[1, 1, 2, u128::MAX]));
        self.builder.push(Stmt::Set(counter, start));
        self.builder.push(Stmt::Set(other, first));
        let label = self.builder.label();
        let body = self.nested(|this| {
            let [now, second] = [counter, other].map(|variable| this.op(Op::Get(variable)));
            let goes_on = match this.random.below(5) {
                0 if pace == 1 => this.builder.binary(Ne, now, end),
                _ if up == Add => this.builder.binary(Lt, now, end),
                _ => this.builder.binary(Lt, end, now),
            };
            let wraps = if up == Add {
                AddOverflows
            } else {
                SubOverflows
            };
            let step = this.number(ty, pace);
            if pace > 1 {
                let wraps = this.builder.binary(wraps, now, step);
                this.builder
                    .push(Stmt::If(wraps, vec![Stmt::Break(label)], Vec::new()));
            }
            let [none, some] = [0_u32, 1].map(|tag| this.builder.constant(tag));
            let step = this.nested(|this| {
                let [one, stride] = [pace, stride].map(|step| this.number(ty, step));
                let next = [
                    (counter, this.builder.binary(up, now, one)),
                    (other, this.builder.binary(Add, second, stride)),
                ];
                for (variable, value) in next.into_iter().chain([(payload, now), (tag, some)]) {
                    this.builder.push(Stmt::Set(variable, value));
                }
            });
            this.builder
                .push(Stmt::If(goes_on, step, vec![Stmt::Set(tag, none)]));
            let tag = this.builder.op(Op::Get(tag));
            let is_some = this.builder.binary(Eq, tag, some);
            this.unless(is_some, Stmt::Break(label));
            let mut index = this.op(Op::Get(payload));
            for _ in 0..this.random.below(3) {
                let (op, other) = (this.random.pick(&[Add, Add, Sub, Mul]), this.value(ty, 0));
                index = this.op(Op::Binary(op, index, other));
                let (test, len) = (this.random.pick(&[Lt, Lt, Le]), this.value(ty, 0));
                let mut passes = this.builder.binary(test, index, len);
                if this.random.below(2) == 0 {
                    let test = this
                        .random
                        .pick(&[AddOverflows, SubOverflows, MulOverflows]);
                    let wraps = this.builder.binary(test, index, len);
                    passes = this.builder.unary(Unary::Not, wraps);
                }
                if this.random.below(3) == 0 {
                    let site = this.site();
                    this.unless(passes, Stmt::Fault(site, vec![index]));
                }
            }
            this.jumps
                .extend([Stmt::Break(label), Stmt::Continue(label)]);
            this.statements(depth);
        });
        self.builder.push(Stmt::Loop(label, body));
    }
}

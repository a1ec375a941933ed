//! Rewrites 128-bit integers as pairs of 64-bit ones, and those as pairs of words where need be.

mod pair;

use rustc_hash::FxHashMap;

use crate::passes::compose::Compose;
use crate::{
    Binary, Builder, Kernel, Memory, MemoryId, Op, Scalar, Stmt, Type, Unary, Value, Variable,
};
use pair::{Pair, Pairs};

/// Leaves no 128-bit value, variable or memory in a kernel's statements. Such an operand of a fault
/// or a print becomes two, the low half first.
pub fn split_wide(kernel: &mut Kernel) {
    split(kernel, Type::U64);
}

/// Splits the integers that are twice as wide as `half`, of which none is an index or an atomic. A
/// builtin or a ballot still gives one, which is only shifted by `half` and cast to it.
pub(crate) fn split(kernel: &mut Kernel, half: Type) {
    let mut splitter = Splitter {
        half,
        pairs: FxHashMap::default(),
        results: FxHashMap::default(),
        variables: FxHashMap::default(),
    };
    let is_wide = |ty| splitter.is_wide(ty);
    if !kernel.values.iter().any(|value| is_wide(value.0)) {
        return;
    }
    for memory in &mut kernel.memories {
        match memory {
            Memory::Private { ty, len } if is_wide(*ty) => (*ty, *len) = (half, *len * 2),
            Memory::Constant { ty, elements } if is_wide(*ty) => {
                let halves = |&bits: &u128| [Scalar::new(half, bits).bits(), bits >> half.bits()];
                (*ty, *elements) = (half, elements.iter().flat_map(halves).collect());
            }
            _ => {}
        }
    }
    Builder::rewrite(kernel, |builder, stmt| splitter.stmt(builder, stmt));
}

struct Splitter {
    half: Type,
    pairs: FxHashMap<Value, Pair>,
    /// What stands for each short result of an operation on wide values.
    results: FxHashMap<Value, Value>,
    variables: FxHashMap<Variable, [Variable; 2]>,
}

impl Splitter {
    fn is_wide(&self, ty: Type) -> bool {
        ty.is_integer() && ty.bits() == 2 * self.half.bits()
    }

    fn stmt(&mut self, builder: &mut Builder, mut stmt: Stmt) {
        stmt.map_operands(|value| self.results.get(&value).copied().unwrap_or(value));
        let wide = |builder: &Builder, value| self.is_wide(builder.kernel().ty(value));
        let mut takes_wide = false;
        stmt.for_each_operand(|value| takes_wide |= wide(builder, value));
        match stmt {
            Stmt::Let(value, op) if wide(builder, value) => {
                let pair = self.wide_result(builder, builder.kernel().ty(value), op);
                self.pairs.insert(value, pair);
            }
            _ if !takes_wide => builder.push(stmt),
            Stmt::Let(value, op) => {
                let result = self.short_result(builder, op);
                self.results.insert(value, result);
            }
            Stmt::Set(variable, value) => {
                let variables = self.variables(builder, variable);
                for (variable, half) in variables.into_iter().zip(self.pair(builder, value)) {
                    builder.push(Stmt::Set(variable, half));
                }
            }
            Stmt::Store(memory, index, value) => {
                let indices = indices(builder, self.half, memory, index);
                for (index, half) in indices.into_iter().zip(self.pair(builder, value)) {
                    builder.push(Stmt::Store(memory, index, half));
                }
            }
            _ => {
                if let Stmt::Fault(_, operands) | Stmt::Print(_, operands) = &mut stmt {
                    let halves = |&value: &Value| match wide(builder, value) {
                        true => self.pair(builder, value).to_vec(),
                        false => vec![value],
                    };
                    *operands = operands.iter().flat_map(halves).collect();
                }
                builder.push(stmt);
            }
        }
    }

    fn pair(&self, builder: &mut Builder, value: Value) -> Pair {
        match builder.kernel().constant(value) {
            Some(scalar) => Pairs(builder, self.half).constant(scalar.bits()),
            None => self.pairs[&value],
        }
    }

    fn variables(&mut self, builder: &mut Builder, variable: Variable) -> [Variable; 2] {
        let slot = self.variables.entry(variable);
        *slot.or_insert_with(|| [self.half; 2].map(|ty| builder.variable(ty)))
    }

    fn wide_result(&mut self, builder: &mut Builder, ty: Type, op: Op) -> Pair {
        let signed = ty.is_signed();
        match op {
            Op::Get(variable) => {
                (self.variables(builder, variable)).map(|half| builder.op(Op::Get(half)))
            }
            Op::Load(_, memory, index) => (indices(builder, self.half, memory, index))
                .map(|index| builder.op(Op::Load(self.half, memory, index))),
            Op::Shuffle(a, lane) => {
                (self.pair(builder, a)).map(|half| builder.op(Op::Shuffle(half, lane)))
            }
            Op::Cast(_, a) | Op::Bitcast(_, a) => match builder.kernel().ty(a) {
                from if self.is_wide(from) => self.pair(builder, a),
                from if from.is_float() => Pairs(builder, self.half).truncate(signed, a),
                from => Pairs(builder, self.half).extend(from.is_signed(), a),
            },
            Op::Select(condition, yes, no) => {
                let [yes, no] = [yes, no].map(|value| self.pair(builder, value));
                Pairs(builder, self.half).select(condition, yes, no)
            }
            Op::Unary(op, a) => {
                let a = self.pair(builder, a);
                Pairs(builder, self.half).unary(op, a)
            }
            Op::Binary(op, a, amount) if op.is_shift() => {
                let a = self.pair(builder, a);
                Pairs(builder, self.half).shift(op, signed, a, amount)
            }
            Op::Binary(op, a, b) => {
                let [a, b] = [a, b].map(|value| self.pair(builder, value));
                Pairs(builder, self.half).binary(op, signed, a, b)
            }
            Op::Builtin(_) | Op::Ballot(_) => {
                let whole = builder.op(op);
                let high = builder.with(Binary::Shr, whole, self.half.bits().into());
                [whole, high].map(|half| builder.cast(self.half, half))
            }
            _ => unreachable!("{op:?} is never split"),
        }
    }

    fn short_result(&mut self, builder: &mut Builder, op: Op) -> Value {
        let (Op::Unary(_, a) | Op::Binary(_, a, _) | Op::Cast(_, a)) = op else {
            unreachable!("{op:?} never gives fewer bits than it takes");
        };
        let (signed, a) = (builder.kernel().ty(a).is_signed(), self.pair(builder, a));
        match op {
            Op::Binary(op, _, b) => {
                let b = self.pair(builder, b);
                Pairs(builder, self.half).test(op, signed, a, b)
            }
            Op::Cast(ty, _) if ty.is_float() => Pairs(builder, self.half).round(ty, signed, a),
            Op::Cast(ty, _) => builder.cast(ty, a[0]),
            Op::Unary(op @ Unary::LeadingZeros, _) => {
                Pairs(builder, self.half).count(op, a[1], a[0])
            }
            Op::Unary(op, _) => Pairs(builder, self.half).count(op, a[0], a[1]),
            _ => unreachable!("it was matched above"),
        }
    }
}

/// Where the two halves of a wide element are.
fn indices(builder: &mut Builder, half: Type, memory: MemoryId, index: Value) -> Pair {
    let ty = builder.kernel().ty(index);
    let (low, gap) = match builder.kernel().memory(memory) {
        Memory::Private { .. } | Memory::Constant { .. } => {
            let two = builder.constant(Scalar::new(ty, 2));
            (builder.binary(Binary::Mul, index, two), 1)
        }
        _ => (index, half.bytes().into()),
    };
    let gap = builder.constant(Scalar::new(ty, gap));
    [low, builder.binary(Binary::Add, low, gap)]
}

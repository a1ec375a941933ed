//! Translates operations to Cranelift's IR. Those that it lacks call the interpreter's.

use std::sync::{Mutex, PoisonError};

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{
    self as clif, AbiParam, AtomicRmwOp, InstBuilder, MemFlagsData, types,
};
use cranelift_module::Module;

use super::statement::Translator;
use crate::{Atomic, Binary, Builtin, Op, Scalar, Type, Unary, eval};

pub(super) fn machine_type(ty: Type) -> clif::Type {
    match ty {
        Type::F32 => types::F32,
        Type::F64 => types::F64,
        _ => clif::Type::int_with_byte_size(ty.bytes() as u16).expect("a size of an integer"),
    }
}

/// An operation that is left to [`eval`], on operands of a type.
#[derive(Clone, Copy, PartialEq)]
enum Slow {
    Unary(Unary, Type),
    Binary(Binary, Type),
}

impl Slow {
    /// A copy that compiled code can point to. There are only a few dozen.
    fn intern(self) -> &'static Self {
        static ALL: Mutex<Vec<&'static Slow>> = Mutex::new(Vec::new());
        let mut all = ALL.lock().unwrap_or_else(PoisonError::into_inner);
        let known = all.iter().copied().find(|&&known| known == self);
        known.unwrap_or_else(|| all.push_mut(Box::leak(Box::new(self))))
    }

    extern "C" fn evaluate(&self, a: u64, b: u64) -> u64 {
        let scalar = |ty, bits: u64| Scalar::new(ty, bits.into());
        let result = match *self {
            Self::Unary(op, ty) => eval::unary(op, scalar(ty, a)),
            Self::Binary(op, ty) => eval::binary(op, scalar(ty, a), scalar(ty, b)),
        };
        result.bits() as u64
    }
}

impl Translator<'_> {
    pub fn op(&mut self, op: Op) -> clif::Value {
        let ty = self.kernel.result_type(op);
        let (mut operands, mut from) = (Vec::new(), None);
        op.for_each_operand(|operand| {
            operands.push(self.value(operand));
            from.get_or_insert(self.kernel.ty(operand));
        });
        let from = from.unwrap_or(ty);
        match (op, &operands[..]) {
            (Op::Unary(op, _), &[a]) => self.unary(op, from, a),
            (Op::Binary(op, ..), &[a, b]) if from.is_float() => self.float_binary(op, from, a, b),
            (Op::Binary(op, ..), &[a, b]) => self.integer_binary(op, from, a, b),
            (Op::MulAdd(..), &[a, b, c]) => self.code.ins().fma(a, b, c),
            (Op::Select(..), &[condition, yes, no]) => self.code.ins().select(condition, yes, no),
            (Op::Cast(..) | Op::Ballot(_), &[a]) => self.cast(from, ty, a),
            (Op::Bitcast(..), &[a]) => self.bitcast(ty, a),
            (Op::Shuffle(..), &[own, _]) => own,
            (Op::Builtin(Builtin::Group), _) => self.group,
            (Op::Builtin(Builtin::Lane), _) => self.cast(Type::U64, ty, self.lane),
            (Op::Builtin(Builtin::Deserted), _) => self.constant(ty, 0),
            (Op::Get(variable), _) => {
                let variable = self.variable(variable);
                self.code.use_var(variable)
            }
            (Op::Load(_, memory, index), _) => self.load(ty, memory, index),
            (Op::Atomic(op, memory, index, operand), _) => {
                let (address, operand) = (self.address(memory, index), self.value(operand));
                let operand = self.bitcast(ty.unsigned(), operand);
                let old = self.atomic(op, ty, address, operand);
                self.bitcast(ty, old)
            }
            _ => unreachable!("the passes leave no {op:?}"),
        }
    }

    fn bitcast(&mut self, ty: Type, a: clif::Value) -> clif::Value {
        match machine_type(ty) {
            same if same == self.code.func.dfg.value_type(a) => a,
            other => self.code.ins().bitcast(other, MemFlagsData::new(), a),
        }
    }

    fn cast(&mut self, from: Type, to: Type, a: clif::Value) -> clif::Value {
        let (machine, widens) = (machine_type(to), to.bits() > from.bits());
        let wider = |ty: Type| if ty.is_signed() { Type::I32 } else { Type::U32 };
        match (from.is_float(), to.is_float()) {
            _ if machine == machine_type(from) => a,
            (true, true) if widens => self.code.ins().fpromote(machine, a),
            (true, true) => self.code.ins().fdemote(machine, a),
            (false, false) if !widens => self.code.ins().ireduce(machine, a),
            (false, false) if from.is_signed() => self.code.ins().sextend(machine, a),
            (false, false) => self.code.ins().uextend(machine, a),
            (false, true) if from.bits() < 32 => {
                let a = self.cast(from, wider(from), a);
                self.cast(wider(from), to, a)
            }
            (false, true) if from.is_signed() => self.code.ins().fcvt_from_sint(machine, a),
            (false, true) => self.code.ins().fcvt_from_uint(machine, a),
            (true, false) if to.bits() < 32 => {
                let (wide, a) = (wider(to), self.cast(from, wider(to), a));
                let most = u64::MAX >> (64 - to.bits() + u32::from(to.is_signed()));
                let least = self.constant(wide, if to.is_signed() { !most } else { 0 });
                let most = self.constant(wide, most);
                let a = self.integer_binary(Binary::Min, wide, a, most);
                let a = self.integer_binary(Binary::Max, wide, a, least);
                self.cast(wide, to, a)
            }
            (true, false) if to.is_signed() => self.code.ins().fcvt_to_sint_sat(machine, a),
            (true, false) => self.code.ins().fcvt_to_uint_sat(machine, a),
        }
    }

    fn unary(&mut self, op: Unary, ty: Type, a: clif::Value) -> clif::Value {
        let one = self.constant(Type::Bool, 1);
        let code = self.code.ins();
        let count = match op {
            Unary::Neg if ty.is_float() => return code.fneg(a),
            Unary::Neg => return code.ineg(a),
            Unary::Not if ty == Type::Bool => return code.bxor(a, one),
            Unary::Not => return code.bnot(a),
            Unary::ReverseBits => return code.bitrev(a),
            Unary::SwapBytes if ty.bytes() == 1 => return a,
            Unary::SwapBytes => return code.bswap(a),
            Unary::Abs => return code.fabs(a),
            Unary::Sqrt => return code.sqrt(a),
            Unary::Floor => return code.floor(a),
            Unary::Ceil => return code.ceil(a),
            Unary::Trunc => return code.trunc(a),
            Unary::RoundTiesEven => return code.nearest(a),
            Unary::CountOnes => code.popcnt(a),
            Unary::LeadingZeros => code.clz(a),
            Unary::TrailingZeros => code.ctz(a),
            _ => return self.slow(Slow::Unary(op, ty), ty, [a, a]),
        };
        self.cast(ty.unsigned(), Type::U32, count)
    }

    fn float_binary(
        &mut self,
        op: Binary,
        ty: Type,
        a: clif::Value,
        b: clif::Value,
    ) -> clif::Value {
        let code = self.code.ins();
        let takes_second = match op {
            Binary::Add => return code.fadd(a, b),
            Binary::Sub => return code.fsub(a, b),
            Binary::Mul => return code.fmul(a, b),
            Binary::Div => return code.fdiv(a, b),
            Binary::Eq => return code.fcmp(FloatCC::Equal, a, b),
            Binary::Ne => return code.fcmp(FloatCC::NotEqual, a, b),
            Binary::Lt => return code.fcmp(FloatCC::LessThan, a, b),
            Binary::Le => return code.fcmp(FloatCC::LessThanOrEqual, a, b),
            Binary::Min => code.fcmp(FloatCC::LessThan, b, a),
            Binary::Max => code.fcmp(FloatCC::LessThan, a, b),
            _ => return self.slow(Slow::Binary(op, ty), ty, [a, b]),
        };
        let is_nan = self.code.ins().fcmp(FloatCC::Unordered, a, a);
        let takes_second = self.code.ins().bor(takes_second, is_nan);
        self.code.ins().select(takes_second, b, a)
    }

    fn integer_binary(
        &mut self,
        op: Binary,
        ty: Type,
        a: clif::Value,
        b: clif::Value,
    ) -> clif::Value {
        let code = self.code.ins();
        match (op, ty.is_signed()) {
            (Binary::Add, _) => code.iadd(a, b),
            (Binary::Sub, _) => code.isub(a, b),
            (Binary::Mul, _) => code.imul(a, b),
            (Binary::MulHigh, true) => code.smulhi(a, b),
            (Binary::MulHigh, false) => code.umulhi(a, b),
            (Binary::And, _) => code.band(a, b),
            (Binary::Or, _) => code.bor(a, b),
            (Binary::Xor, _) => code.bxor(a, b),
            (Binary::Shl, _) => code.ishl(a, b),
            (Binary::Shr, true) => code.sshr(a, b),
            (Binary::Shr, false) => code.ushr(a, b),
            (Binary::RotateLeft, _) => code.rotl(a, b),
            (Binary::Min, true) => code.smin(a, b),
            (Binary::Min, false) => code.umin(a, b),
            (Binary::Max, true) => code.smax(a, b),
            (Binary::Max, false) => code.umax(a, b),
            (Binary::Eq, _) => code.icmp(IntCC::Equal, a, b),
            (Binary::Ne, _) => code.icmp(IntCC::NotEqual, a, b),
            (Binary::Lt, true) => code.icmp(IntCC::SignedLessThan, a, b),
            (Binary::Lt, false) => code.icmp(IntCC::UnsignedLessThan, a, b),
            (Binary::Le, true) => code.icmp(IntCC::SignedLessThanOrEqual, a, b),
            (Binary::Le, false) => code.icmp(IntCC::UnsignedLessThanOrEqual, a, b),
            (Binary::AddOverflows, true) => code.sadd_overflow(a, b).1,
            (Binary::AddOverflows, false) => code.uadd_overflow(a, b).1,
            (Binary::SubOverflows, true) => code.ssub_overflow(a, b).1,
            (Binary::SubOverflows, false) => code.usub_overflow(a, b).1,
            (Binary::MulOverflows, true) => code.smul_overflow(a, b).1,
            (Binary::MulOverflows, false) => code.umul_overflow(a, b).1,
            (Binary::Div | Binary::Rem, _) => self.divide(op, ty, a, b),
            _ => self.slow(Slow::Binary(op, ty), ty, [a, b]),
        }
    }

    /// Divides by 1 where the processor would trap. A constant divisor folds all that away.
    fn divide(&mut self, op: Binary, ty: Type, a: clif::Value, b: clif::Value) -> clif::Value {
        let equals = |this: &mut Self, value, bits| {
            let constant = this.constant(ty, bits);
            this.code.ins().icmp(IntCC::Equal, value, constant)
        };
        let mut traps = equals(self, b, 0);
        if ty.is_signed() {
            let (min, minus_one) = (
                equals(self, a, 1 << (ty.bits() - 1)),
                equals(self, b, u64::MAX),
            );
            let overflows = self.code.ins().band(min, minus_one);
            traps = self.code.ins().bor(traps, overflows);
        }
        let one = self.constant(ty, 1);
        let b = self.code.ins().select(traps, one, b);
        match (op, ty.is_signed()) {
            (Binary::Div, true) => self.code.ins().sdiv(a, b),
            (Binary::Div, false) => self.code.ins().udiv(a, b),
            (_, true) => self.code.ins().srem(a, b),
            (_, false) => self.code.ins().urem(a, b),
        }
    }

    /// Calls [`Slow::evaluate`], for an operation that gives its operands' type.
    fn slow(&mut self, op: Slow, ty: Type, operands: [clif::Value; 2]) -> clif::Value {
        let mut signature = self.module.make_signature();
        signature.params.extend([AbiParam::new(types::I64); 3]);
        signature.returns.push(AbiParam::new(types::I64));
        let signature = self.code.import_signature(signature);
        let [callee, op] = [
            Slow::evaluate as *const (),
            std::ptr::from_ref(op.intern()).cast(),
        ]
        .map(|address| self.constant(Type::U64, address.expose_provenance() as u64));
        let [a, b] = operands.map(|operand| {
            let bits = self.bitcast(ty.unsigned(), operand);
            self.cast(ty.unsigned(), Type::U64, bits)
        });
        let call = self
            .code
            .ins()
            .call_indirect(signature, callee, &[op, a, b]);
        let bits = self.cast(Type::U64, ty.unsigned(), self.code.inst_results(call)[0]);
        self.bitcast(ty, bits)
    }

    /// An atomic operation on the bits of a `ty`.
    fn atomic(
        &mut self,
        op: Atomic,
        ty: Type,
        address: clif::Value,
        operand: clif::Value,
    ) -> clif::Value {
        let (machine, flags) = (machine_type(ty.unsigned()), MemFlagsData::trusted());
        let op = match (op, ty.is_signed()) {
            (Atomic::Load, _) => return self.code.ins().atomic_load(machine, flags, address),
            (Atomic::CompareExchange(current), _) => {
                let current = self.value(current);
                let current = self.bitcast(ty.unsigned(), current);
                return self.code.ins().atomic_cas(flags, address, current, operand);
            }
            (Atomic::Add, _) if ty.is_float() => {
                let [retry, end] = [(); 2].map(|()| self.code.create_block());
                self.code.ins().jump(retry, &[]);
                self.code.switch_to_block(retry);
                let old = self.atomic(Atomic::Load, ty, address, operand);
                let [a, b] = [old, operand].map(|bits| self.bitcast(ty, bits));
                let sum = self.code.ins().fadd(a, b);
                let sum = self.bitcast(ty.unsigned(), sum);
                let found = self.code.ins().atomic_cas(flags, address, old, sum);
                let stored = self.code.ins().icmp(IntCC::Equal, found, old);
                self.code.ins().brif(stored, end, &[], retry, &[]);
                self.code.switch_to_block(end);
                return old;
            }
            (Atomic::Swap, _) => AtomicRmwOp::Xchg,
            (Atomic::Add, _) => AtomicRmwOp::Add,
            (Atomic::Min, true) => AtomicRmwOp::Smin,
            (Atomic::Min, false) => AtomicRmwOp::Umin,
            (Atomic::Max, true) => AtomicRmwOp::Smax,
            (Atomic::Max, false) => AtomicRmwOp::Umax,
            (Atomic::And, _) => AtomicRmwOp::And,
            (Atomic::Or, _) => AtomicRmwOp::Or,
            (Atomic::Xor, _) => AtomicRmwOp::Xor,
        };
        self.code
            .ins()
            .atomic_rmw(machine, flags, op, address, operand)
    }
}

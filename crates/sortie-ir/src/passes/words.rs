//! Fits a kernel to WGSL, whose indices have 32 bits, and perhaps all its integers too.

use rustc_hash::FxHashMap;

use crate::{Binary, Body, Builder, Kernel, Op, Stmt, Type, Value, wide};

/// Leaves no 64-bit index. Unless `int64`, it splits the other 64-bit integers too.
pub(super) fn shorten(kernel: &mut Kernel, int64: bool) {
    let mut ops = FxHashMap::default();
    Builder::rewrite(kernel, |builder, mut stmt| {
        if let Stmt::Let(_, Op::Load(_, _, index) | Op::Atomic(_, _, index, _))
        | Stmt::Store(_, index, _) = &mut stmt
        {
            *index = low_word(builder, &ops, *index, 4);
        } else if let Stmt::Let(value, op) = stmt {
            ops.insert(value, op);
        }
        builder.push(stmt);
    });
    if !int64 {
        wide::split(kernel, Type::U32);
    }
    let mut used = vec![false; kernel.values.len()];
    kernel.bodies_mut().for_each(|body| sweep(body, &mut used));
}

/// The low word of a value, whose last `steps` are done again in 32 bits.
fn low_word(builder: &mut Builder, ops: &FxHashMap<Value, Op>, value: Value, steps: u32) -> Value {
    let ty = |value| builder.kernel().ty(value);
    match ops.get(&value).filter(|_| ty(value) == Type::U64) {
        Some(&Op::Cast(_, short)) if ty(short) == Type::U32 => short,
        Some(&Op::Binary(op @ (Binary::Add | Binary::Mul), a, b)) if steps > 0 => {
            let [a, b] = [a, b].map(|value| low_word(builder, ops, value, steps - 1));
            builder.binary(op, a, b)
        }
        _ => builder.cast(Type::U32, value),
    }
}

/// Drops the values that nothing uses.
fn sweep(body: &mut Body, used: &mut [bool]) {
    body.reverse();
    body.retain_mut(|stmt| match stmt {
        Stmt::Let(value, op) if !used[value.index()] && !op.has_effect() => false,
        _ => {
            stmt.bodies_mut().for_each(|body| sweep(body, used));
            stmt.for_each_operand(|value| used[value.index()] = true);
            true
        }
    });
    body.reverse();
}

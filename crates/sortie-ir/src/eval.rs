//! What each pure operation gives on constants.

use crate::{Binary, Math, Op, Scalar, Type, Unary, Value};

/// The result of `op`, if it is pure and exact and `constant` knows all its operands.
pub(crate) fn fold(op: Op, constant: impl Fn(Value) -> Option<Scalar>) -> Option<Scalar> {
    match op {
        Op::Unary(Unary::Math(_), _)
        | Op::Binary(Binary::Pow | Binary::Atan2 | Binary::Hypot, ..) => None,
        Op::Unary(op, a) => Some(unary(op, constant(a)?)),
        Op::Binary(op, a, b) => Some(binary(op, constant(a)?, constant(b)?)),
        Op::MulAdd(a, b, c) => Some(mul_add(constant(a)?, constant(b)?, constant(c)?)),
        Op::Select(condition, yes, no) => match constant(condition)?.bits() {
            0 => constant(no),
            _ => constant(yes),
        },
        Op::Cast(ty, a) => Some(cast(ty, constant(a)?)),
        Op::Bitcast(ty, a) => Some(bitcast(ty, constant(a)?)),
        _ => None,
    }
}

/// Evaluates an expression with the named scalars as floats of their own type.
macro_rules! on_floats {
    ($first:ident $(, $rest:ident)* => $body:expr) => {
        if $first.ty() == Type::F32 {
            let $first = f32::from_bits($first.bits() as u32);
            $(let $rest = f32::from_bits($rest.bits() as u32);)*
            $body
        } else {
            let $first = f64::from_bits($first.bits() as u64);
            $(let $rest = f64::from_bits($rest.bits() as u64);)*
            $body
        }
    };
}

/// [`Op::Unary`].
pub(crate) fn unary(op: Unary, a: Scalar) -> Scalar {
    let (ty, bits) = (a.ty(), a.bits());
    let unused = 128 - ty.bits();
    match op {
        Unary::Neg if ty.is_float() => on_floats!(a => (-a).into()),
        Unary::Neg => Scalar::new(ty, bits.wrapping_neg()),
        Unary::Not => Scalar::new(ty, !bits),
        Unary::CountOnes => bits.count_ones().into(),
        Unary::LeadingZeros => (bits.leading_zeros() - unused).into(),
        Unary::TrailingZeros => bits.trailing_zeros().min(ty.bits()).into(),
        Unary::ReverseBits => Scalar::new(ty, bits.reverse_bits() >> unused),
        Unary::SwapBytes => Scalar::new(ty, bits.swap_bytes() >> unused),
        Unary::Abs => on_floats!(a => a.abs().into()),
        Unary::Sqrt => on_floats!(a => a.sqrt().into()),
        Unary::Floor => on_floats!(a => a.floor().into()),
        Unary::Ceil => on_floats!(a => a.ceil().into()),
        Unary::Trunc => on_floats!(a => a.trunc().into()),
        Unary::Round => on_floats!(a => a.round().into()),
        Unary::RoundTiesEven => on_floats!(a => a.round_ties_even().into()),
        Unary::Math(function) => math(function, a),
    }
}

fn math(function: Math, a: Scalar) -> Scalar {
    on_floats!(a => Scalar::from(match function {
        Math::Exp => a.exp(),
        Math::Exp2 => a.exp2(),
        Math::ExpM1 => a.exp_m1(),
        Math::Ln => a.ln(),
        Math::Ln1p => a.ln_1p(),
        Math::Log2 => a.log2(),
        Math::Log10 => a.log10(),
        Math::Cbrt => a.cbrt(),
        Math::Sin => a.sin(),
        Math::Cos => a.cos(),
        Math::Tan => a.tan(),
        Math::Asin => a.asin(),
        Math::Acos => a.acos(),
        Math::Atan => a.atan(),
        Math::Sinh => a.sinh(),
        Math::Cosh => a.cosh(),
        Math::Tanh => a.tanh(),
        Math::Asinh => a.asinh(),
        Math::Acosh => a.acosh(),
        Math::Atanh => a.atanh(),
    }))
}

/// [`Op::Binary`]. A zero divisor gives 0.
pub(crate) fn binary(op: Binary, a: Scalar, b: Scalar) -> Scalar {
    if a.ty().is_float() {
        float_binary(op, a, b)
    } else {
        integer_binary(op, a, b)
    }
}

fn float_binary(op: Binary, a: Scalar, b: Scalar) -> Scalar {
    on_floats!(a, b => match op {
        Binary::Add => (a + b).into(),
        Binary::Sub => (a - b).into(),
        Binary::Mul => (a * b).into(),
        Binary::Div => (a / b).into(),
        Binary::Rem => (a % b).into(),
        Binary::Min => a.min(b).into(),
        Binary::Max => a.max(b).into(),
        Binary::Eq => (a == b).into(),
        Binary::Ne => (a != b).into(),
        Binary::Lt => (a < b).into(),
        Binary::Le => (a <= b).into(),
        Binary::Pow => a.powf(b).into(),
        Binary::Atan2 => a.atan2(b).into(),
        Binary::Hypot => a.hypot(b).into(),
        _ => unreachable!("{op:?} does not take floats"),
    })
}

fn integer_binary(op: Binary, a: Scalar, b: Scalar) -> Scalar {
    let (ty, x, y) = (a.ty(), a.bits(), b.bits());
    let (signed, sx, sy) = (ty.is_signed(), a.signed(), b.signed());
    let wrap = |bits| Scalar::new(ty, bits);
    let amount = y as u32 % ty.bits();
    let less = if signed { sx < sy } else { x < y };
    let overflows = |unsigned: Option<u128>, exact: Option<i128>| {
        Scalar::from(if signed {
            exact.is_none_or(|exact| wrap(exact as u128).signed() != exact)
        } else {
            unsigned.is_none_or(|exact| wrap(exact).bits() != exact)
        })
    };
    match op {
        Binary::Add => wrap(x.wrapping_add(y)),
        Binary::Sub => wrap(x.wrapping_sub(y)),
        Binary::Mul => wrap(x.wrapping_mul(y)),
        Binary::MulHigh => wrap(mul_high(a, b)),
        Binary::Div | Binary::Rem if y == 0 => wrap(0),
        Binary::Div if signed => wrap(sx.wrapping_div(sy) as u128),
        Binary::Div => wrap(x / y),
        Binary::Rem if signed => wrap(sx.wrapping_rem(sy) as u128),
        Binary::Rem => wrap(x % y),
        Binary::And => wrap(x & y),
        Binary::Or => wrap(x | y),
        Binary::Xor => wrap(x ^ y),
        Binary::Shl => wrap(x << amount),
        Binary::Shr if signed => wrap((sx >> amount) as u128),
        Binary::Shr => wrap(x >> amount),
        Binary::RotateLeft => wrap(x << amount | x >> ((ty.bits() - amount) % ty.bits())),
        Binary::Min => wrap(if less { x } else { y }),
        Binary::Max => wrap(if less { y } else { x }),
        Binary::Eq => (x == y).into(),
        Binary::Ne => (x != y).into(),
        Binary::Lt => less.into(),
        Binary::Le => (less || x == y).into(),
        Binary::AddOverflows => overflows(x.checked_add(y), sx.checked_add(sy)),
        Binary::SubOverflows => overflows(x.checked_sub(y), sx.checked_sub(sy)),
        Binary::MulOverflows => overflows(x.checked_mul(y), sx.checked_mul(sy)),
        Binary::Pow | Binary::Atan2 | Binary::Hypot => unreachable!("{op:?} takes floats"),
    }
}

fn mul_high(a: Scalar, b: Scalar) -> u128 {
    let (ty, x, y) = (a.ty(), a.bits(), b.bits());
    let unsigned = match ty.bits() {
        128 => x.carrying_mul(y, 0).1,
        bits => (x * y) >> bits,
    };
    // Read as unsigned, a negative factor is too large by 2^bits.
    let excess = |factor: Scalar, other| match ty.is_signed() && factor.signed() < 0 {
        true => other,
        false => 0,
    };
    unsigned
        .wrapping_sub(excess(a, y))
        .wrapping_sub(excess(b, x))
}

/// [`Op::MulAdd`].
pub(crate) fn mul_add(a: Scalar, b: Scalar, c: Scalar) -> Scalar {
    on_floats!(a, b, c => a.mul_add(b, c).into())
}

/// [`Op::Cast`].
pub(crate) fn cast(ty: Type, a: Scalar) -> Scalar {
    macro_rules! convert {
        ($value:expr) => {
            match ty {
                Type::Bool => Scalar::new(ty, $value as u128),
                Type::U8 => ($value as u8).into(),
                Type::U16 => ($value as u16).into(),
                Type::U32 => ($value as u32).into(),
                Type::U64 => ($value as u64).into(),
                Type::U128 => ($value as u128).into(),
                Type::I8 => ($value as i8).into(),
                Type::I16 => ($value as i16).into(),
                Type::I32 => ($value as i32).into(),
                Type::I64 => ($value as i64).into(),
                Type::I128 => ($value as i128).into(),
                Type::F32 => ($value as f32).into(),
                Type::F64 => ($value as f64).into(),
            }
        };
    }
    if a.ty().is_float() {
        on_floats!(a => convert!(a))
    } else if a.ty().is_signed() {
        convert!(a.signed())
    } else {
        convert!(a.bits())
    }
}

/// [`Op::Bitcast`].
pub(crate) fn bitcast(ty: Type, a: Scalar) -> Scalar {
    Scalar::new(ty, a.bits())
}

//! Prints pure operations with Rust's meaning.
//!
//! Every integer is held in an unsigned C type, where overflow wraps, and is cast to a signed one
//! only where the sign matters. Arithmetic on small integers is done in 32 bits, because C would
//! promote them to a signed `int`. Assigning the result cuts it back.

use super::Printer;
use crate::{Binary, Dialect, Math, Scalar, Type, Unary, Value};

/// The C type that holds a value.
pub(super) const fn holder(ty: Type) -> &'static str {
    match ty {
        Type::Bool | Type::F32 | Type::F64 => name(ty),
        _ => name(ty.unsigned()),
    }
}

/// The C type that means the same as a type.
pub(super) const fn name(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "bool",
        Type::U8 => "u8",
        Type::U16 => "u16",
        Type::U32 => "u32",
        Type::U64 => "u64",
        Type::U128 | Type::I128 => "u128",
        Type::I8 => "i8",
        Type::I16 => "i16",
        Type::I32 => "i32",
        Type::I64 => "i64",
        Type::F32 => "f32",
        Type::F64 => "f64",
    }
}

/// The type of at least 32 bits that an integer is computed in.
const fn promoted(ty: Type) -> Type {
    match ty {
        Type::Bool | Type::U8 | Type::U16 => Type::U32,
        Type::I8 | Type::I16 => Type::I32,
        _ => ty,
    }
}

/// A constant, of the type that holds it.
pub(super) fn literal(scalar: Scalar) -> String {
    let bits = scalar.bits();
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits as u64));
    match scalar.ty() {
        Type::Bool => (bits == 1).to_string(),
        Type::F32 if single.is_finite() => format!("({single:e}f)"),
        Type::F64 if double.is_finite() => format!("({double:e})"),
        Type::F32 => format!("make_f32({bits:#x}u)"),
        Type::F64 => format!("make_f64((u64){bits:#x}u)"),
        Type::U32 | Type::I32 => format!("{bits}u"),
        Type::U128 | Type::I128 => words(|word| format!("{}u", (bits >> (32 * word)) as u32)),
        ty => format!("({}){bits}u", holder(ty)),
    }
}

fn words(word: impl Fn(u32) -> String) -> String {
    format!("words({})", [0, 1, 2, 3].map(word).join(", "))
}

impl Printer<'_> {
    /// A value, as the type that holds it.
    pub(super) fn value(&self, value: Value) -> String {
        let constant = self.kernel.constant(value);
        constant.map_or_else(|| format!("v{}", value.index()), literal)
    }

    /// A value, with its own sign.
    fn exact(&self, value: Value) -> String {
        match self.kernel.ty(value) {
            ty if ty.is_signed() => format!("({}){}", name(ty), self.value(value)),
            _ => self.value(value),
        }
    }

    /// A value in at least 32 bits, unsigned if it is an integer.
    fn wrapping(&self, value: Value) -> String {
        match self.kernel.ty(value).bytes() {
            ..4 => format!("(u32){}", self.value(value)),
            _ => self.value(value),
        }
    }

    /// A call of a function of C's maths library.
    pub(super) fn call(&self, function: &str, operands: &[Value]) -> String {
        let single = self.dialect == Dialect::Cuda && self.kernel.ty(operands[0]) == Type::F32;
        let operands: Vec<_> = operands.iter().map(|&value| self.value(value)).collect();
        let suffix = if single { "f" } else { "" };
        format!("{function}{suffix}({})", operands.join(", "))
    }

    pub(super) fn unary(&self, op: Unary, a: Value) -> String {
        let ty = self.kernel.ty(a);
        let (x, wide) = (self.wrapping(a), promoted(ty).unsigned());
        let (word, padding) = (name(wide), wide.bits() - ty.bits());
        let turn = |turn: &str| match wide {
            Type::U64 => format!("(u64){turn}((u32){x}) << 32 | {turn}((u32)({x} >> 32))"),
            _ => format!("{turn}({x}) >> {padding}"),
        };
        let function = match op {
            Unary::Neg => return format!("-{x}"),
            Unary::Not if ty == Type::Bool => return format!("!{}", self.value(a)),
            Unary::Not => return format!("~{x}"),
            Unary::CountOnes => return format!("ones_{word}({x})"),
            Unary::LeadingZeros => return format!("leading_{word}({x}) - {padding}"),
            Unary::TrailingZeros if ty.bits() == 32 && self.dialect != Dialect::OpenCl => {
                return format!("leading_u32(reverse_u32({x}))");
            }
            Unary::TrailingZeros => {
                return format!("ones_{word}(({word})({})(~{x} & ({x} - 1)))", holder(ty));
            }
            Unary::ReverseBits => return turn("reverse_u32"),
            Unary::SwapBytes => return turn("swap_u32"),
            Unary::Abs => "fabs",
            Unary::Sqrt => "sqrt",
            Unary::Floor => "floor",
            Unary::Ceil => "ceil",
            Unary::Trunc => "trunc",
            Unary::Round => "round",
            Unary::RoundTiesEven => "rint",
            Unary::Math(Math::Ln) => "log",
            Unary::Math(Math::Ln1p) => "log1p",
            Unary::Math(math) => &format!("{math:?}").to_lowercase(),
        };
        self.call(function, &[a])
    }

    pub(super) fn binary(&self, op: Binary, a: Value, b: Value) -> String {
        let ty = self.kernel.ty(a);
        let infix = |sign| format!("{} {sign} {}", self.wrapping(a), self.wrapping(b));
        let logic = |sign| format!("{} {sign} {}", self.value(a), self.value(b));
        let order = |sign| format!("{} {sign} {}", self.exact(a), self.exact(b));
        let choose = |sign| format!("{} ? {} : {}", order(sign), self.value(a), self.value(b));
        match op {
            _ if ty == Type::U128 => self.on_words(op, a, b),
            Binary::Add => infix("+"),
            Binary::Sub => infix("-"),
            Binary::Mul => infix("*"),
            Binary::And => logic("&"),
            Binary::Or => logic("|"),
            Binary::Xor => logic("^"),
            Binary::Eq => logic("=="),
            Binary::Ne => logic("!="),
            Binary::Lt => self.beyond_zero(a, b).unwrap_or_else(|| order("<")),
            Binary::Le => order("<="),
            Binary::Div if ty.is_float() => infix("/"),
            Binary::Rem if ty.is_float() => self.call("fmod", &[a, b]),
            Binary::Min if ty.is_float() => self.call("fmin", &[a, b]),
            Binary::Max if ty.is_float() => self.call("fmax", &[a, b]),
            Binary::Pow => self.call("pow", &[a, b]),
            Binary::Atan2 => self.call("atan2", &[a, b]),
            Binary::Hypot => self.call("hypot", &[a, b]),
            Binary::Min => choose("<"),
            Binary::Max => choose(">"),
            Binary::Div => format!("{} / {}", self.exact(a), self.divisor(a, b)),
            Binary::Rem => format!("{} % {}", self.exact(a), self.divisor(a, b)),
            Binary::Shl => format!("{} << {}", self.wrapping(a), self.amount(ty, b)),
            Binary::Shr => format!("{} >> {}", self.exact(a), self.amount(ty, b)),
            Binary::RotateLeft => self.rotate(a, b),
            Binary::MulHigh => self.high(a, b),
            Binary::AddOverflows | Binary::SubOverflows | Binary::MulOverflows => {
                self.overflows(op, a, b)
            }
        }
    }

    /// `a < b` where one is a float zero, put without the zero. NVIDIA's compiler takes
    /// `x < 0 ? x : 0` for a minimum, which keeps the sign of `-0.0`.
    fn beyond_zero(&self, a: Value, b: Value) -> Option<String> {
        let ty = self.kernel.ty(a);
        if !ty.is_float() || self.dialect == Dialect::OpenCl || self.kernel.fast_math {
            return None;
        }
        let sign = 1 << (ty.bits() - 1);
        let is_zero = |value| (self.kernel.constant(value)).is_some_and(|c| c.bits() & !sign == 0);
        let least = |sign| literal(Scalar::new(ty, sign | 1));
        if is_zero(b) {
            return Some(format!("{} <= {}", self.value(a), least(sign)));
        }
        is_zero(a).then(|| format!("{} <= {}", least(0), self.value(b)))
    }

    /// A divisor that C may divide by. The compiler drops the test where a check has made it.
    fn divisor(&self, a: Value, b: Value) -> String {
        let (ty, y) = (self.kernel.ty(a), self.exact(b));
        match self.kernel.constant(b).map(Scalar::signed) {
            None | Some(0 | -1) if ty.is_signed() => {
                let least = literal(Scalar::new(ty, 1 << (ty.bits() - 1)));
                let overflows = format!("({} == {least}) & ({y} == -1)", self.value(a));
                format!("(({y} == 0) | ({overflows}) ? 1 : {y})")
            }
            None | Some(0) => format!("({y} == 0 ? 1 : {y})"),
            Some(_) => y,
        }
    }

    fn amount(&self, ty: Type, amount: Value) -> String {
        match self.kernel.constant(amount) {
            Some(amount) => format!("{}u", amount.bits() as u32 % ty.bits()),
            None => format!("({} & {}u)", self.value(amount), ty.bits() - 1),
        }
    }

    fn rotate(&self, a: Value, b: Value) -> String {
        let ty = self.kernel.ty(a);
        let (x, left) = (self.wrapping(a), self.amount(ty, b));
        match ty.bits() {
            32 => format!("rotate_u32({x}, {left})"),
            bits => format!(
                "{x} << {left} | {x} >> (({bits}u - {left}) & {}u)",
                bits - 1
            ),
        }
    }

    fn high(&self, a: Value, b: Value) -> String {
        let (ty, x, y) = (self.kernel.ty(a), self.exact(a), self.exact(b));
        match ty.bits() {
            32.. => format!("high_{}({x}, {y})", name(ty)),
            bits => format!("({}){x} * {y} >> {bits}", name(promoted(ty))),
        }
    }

    fn overflows(&self, op: Binary, a: Value, b: Value) -> String {
        let ty = self.kernel.ty(a);
        let (x, y, own) = (self.wrapping(a), self.wrapping(b), name(ty));
        let (high, top) = (self.high(a, b), ty.bits() - 1);
        match (op, ty.is_signed()) {
            (Binary::AddOverflows, false) => format!("({own})({x} + {y}) < {x}"),
            (Binary::SubOverflows, false) => format!("{x} < {y}"),
            (_, false) => format!("({high}) != 0"),
            (Binary::AddOverflows, true) => {
                format!("({own})((({x} + {y}) ^ {x}) & ~({x} ^ {y})) < 0")
            }
            (Binary::SubOverflows, true) => {
                format!("({own})((({x} - {y}) ^ {x}) & ({x} ^ {y})) < 0")
            }
            (_, true) => format!("({high}) != ({own})({x} * {y}) >> {top}"),
        }
    }

    /// The few operations that a merged access does on its four words.
    fn on_words(&self, op: Binary, a: Value, b: Value) -> String {
        let part = |value, word: u32| match ["x", "y", "z", "w"].get(word as usize) {
            Some(field) => format!("{}.{field}", self.value(value)),
            None => "0".into(),
        };
        let amount = self
            .kernel
            .constant(b)
            .map_or(0, |bits| bits.bits() as u32 / 32);
        match op {
            Binary::Shl => words(|word| part(a, word.wrapping_sub(amount))),
            Binary::Shr => words(|word| part(a, word + amount)),
            Binary::Or => words(|word| format!("{} | {}", part(a, word), part(b, word))),
            _ => unreachable!("the passes leave no {op:?} on 128 bits"),
        }
    }

    pub(super) fn cast(&self, to: Type, a: Value) -> String {
        let (from, x) = (self.kernel.ty(a), self.exact(a));
        match (from, to) {
            (Type::U128, Type::U64) => format!("(u64){x}.y << 32 | {x}.x"),
            (Type::U128, _) => format!("{x}.x"),
            (_, Type::U128) => format!("words((u32){x}, (u32)((u64){x} >> 32), 0, 0)"),
            _ if from.is_float() && to.is_integer() => self.saturate(to, a),
            _ => format!("({}){x}", holder(to)),
        }
    }

    fn saturate(&self, to: Type, a: Value) -> String {
        let (from, x) = (self.kernel.ty(a), self.value(a));
        let mut cast = format!("{}_to_{}({x})", name(from), name(promoted(to)));
        if to.bits() < 32 {
            let most = (1 << (to.bits() - u32::from(to.is_signed()))) - 1;
            cast = match to.is_signed() {
                true => format!("max(min({cast}, {most}), {})", -most - 1),
                false => format!("min({cast}, {most}u)"),
            };
        }
        // NVIDIA's conversions give 0 for a NaN only between 32-bit types.
        if self.dialect == Dialect::Cuda && from == Type::F32 && to.bits() <= 32 {
            cast
        } else {
            format!("{x} != {x} ? 0 : {cast}")
        }
    }
}

/// The bits of `text`, which has type `from`, as a `to` of the same size.
pub(super) fn bitcast(from: Type, to: Type, text: String) -> String {
    match (from.is_float(), to.is_float()) {
        (true, false) => format!("bits_{}({text})", name(from)),
        (false, true) => format!("make_{}({text})", name(to)),
        _ => text,
    }
}

//! Prints pure operations with Rust's meaning.
//!
//! An integer is held in an unsigned type, extended with zeros if it is small. What is wider than
//! the device's integers is a vector of words. Constants are bound by `let`, since WGSL refuses a
//! constant expression that overflows.
//!
//! WGSL lets a driver fuse and reorder float operations. So `a * b` is printed as
//! `fma(a, b, -0.0)` and `a + b` as `fma(a, 1.0, b)`, with a zero and a one that the driver cannot
//! see: they cost the same, and leave it nothing to rewrite.

use super::printer::Printer;
use super::{Features, HIDDEN};
use crate::{Binary, Builtin, Math, Op, Scalar, Type, Unary, Value, eval};

/// The WGSL type that holds a value.
pub(super) const fn holder(ty: Type, features: Features) -> &'static str {
    match ty {
        Type::Bool => "bool",
        Type::F32 => "f32",
        Type::F64 => "f64",
        Type::U64 | Type::I64 if features.int64 => "u64",
        Type::U64 | Type::I64 => "vec2<u32>",
        Type::U128 | Type::I128 => "vec4<u32>",
        _ => "u32",
    }
}

/// The words that a type takes, if a small one takes one.
pub(super) const fn words(ty: Type) -> u32 {
    ty.bytes().div_ceil(4)
}

/// An unsigned number of 32 or 64 bits, as wide as what holds `ty`.
fn number(ty: Type, bits: u128) -> String {
    format!("{bits}{}", if ty.bits() == 64 { "lu" } else { "u" })
}

/// Cuts a word back to a small type.
fn wrap(ty: Type, text: String) -> String {
    match ty.bits() {
        32.. => text,
        bits => format!("({text}) & {}u", (1 << bits) - 1),
    }
}

/// A sum that wraps.
fn add(ty: Type, x: &str, y: &str) -> String {
    match ty.bits() {
        64 => format!("add_u64({x}, {y})"),
        _ => wrap(ty, format!("{x} + {y}")),
    }
}

/// A difference that wraps.
fn sub(ty: Type, x: &str, y: &str) -> String {
    match ty.bits() {
        64 => format!("sub_u64({x}, {y})"),
        _ => wrap(ty, format!("{x} - {y}")),
    }
}

/// The signed type of at least 32 bits that an integer is computed in.
const fn signed_name(ty: Type) -> &'static str {
    if ty.bits() == 64 { "i64" } else { "i32" }
}

/// An integer with its own sign, in at least 32 bits.
fn exact(ty: Type, x: &str) -> String {
    match (ty.is_signed(), 32_u32.saturating_sub(ty.bits())) {
        _ if ty == Type::Bool => format!("u32({x})"),
        (false, _) => x.into(),
        (true, 0) => format!("bitcast<{}>({x})", signed_name(ty)),
        (true, spare) => format!("(bitcast<i32>({x} << {spare}u) >> {spare}u)"),
    }
}

/// Undoes [`exact`].
fn held(ty: Type, text: String) -> String {
    match ty.is_signed() {
        true => wrap(ty, format!("bitcast<u{}>({text})", ty.bits().max(32))),
        false => text,
    }
}

impl Printer<'_> {
    fn is_vector(&self, ty: Type) -> bool {
        self.holder(ty).starts_with("vec")
    }

    /// Whether subnormal numbers of this type are worked out in software.
    fn mends(&self, ty: Type) -> bool {
        ty.is_float() && self.features.mends_subnormals && !self.kernel.fast_math
    }

    /// A value, as the type that holds it.
    pub(super) fn value(&mut self, value: Value) -> String {
        match self.kernel.constant(value) {
            Some(scalar) => self.constant(scalar),
            None => format!("v{}", value.index()),
        }
    }

    pub(super) fn constant(&mut self, scalar: Scalar) -> String {
        let (ty, bits) = (scalar.ty(), scalar.bits());
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits as u64));
        let plain_zero = self.kernel.fast_math && bits == 0;
        let text = match ty {
            Type::Bool => return (bits == 1).to_string(),
            Type::F32 if single.is_normal() || plain_zero => format!("{single:e}f"),
            Type::F64 if double.is_normal() || plain_zero => format!("{double:e}lf"),
            // Drivers assume that there is no such number, or that its sign does not matter.
            Type::F32 | Type::F64 => return self.hidden(scalar),
            _ if self.is_vector(ty) => {
                self.join(ty, |word| format!("{}u", (bits >> (32 * word)) as u32))
            }
            _ => number(ty, bits),
        };
        self.bind(format!("{}_{bits:x}", self.prefix(ty)), &text)
    }

    fn prefix(&self, ty: Type) -> String {
        format!(
            "{}{}",
            if ty.is_float() { 'f' } else { 'u' },
            ty.bits().max(32)
        )
    }

    /// Names something at the start of the function.
    pub(super) fn bind(&mut self, name: String, text: &str) -> String {
        self.preamble.insert(format!("let {name} = {text};"));
        name
    }

    /// A float constant that the driver cannot see.
    fn hidden(&mut self, scalar: Scalar) -> String {
        let (ty, bits) = (self.holder(scalar.ty()), scalar.bits());
        let text = match HIDDEN.iter().position(|&it| Scalar::from(it) == scalar) {
            Some(nth) => {
                let word = self.arrays.block_word(self.program.hidden_at() + 4 * nth);
                format!("bitcast<f32>({word})")
            }
            None => format!("hide_{ty}({})", number(scalar.ty(), bits)),
        };
        self.bind(format!("hidden_{ty}_{bits:x}"), &text)
    }

    /// One of the words of a value's bits.
    pub(super) fn word(&self, ty: Type, x: &str, word: u32) -> String {
        match (ty, word) {
            _ if word >= words(ty) => "0u".into(),
            _ if self.is_vector(ty) => format!("{x}[{word}]"),
            (Type::Bool, _) => format!("u32({x})"),
            (Type::F32, _) => format!("bitcast<u32>({x})"),
            (Type::F64, _) => self.word(Type::U64, &format!("bitcast<u64>({x})"), word),
            (Type::U64 | Type::I64, 0) => format!("u32({x})"),
            (Type::U64 | Type::I64, _) => format!("u32({x} >> 32u)"),
            _ => x.into(),
        }
    }

    /// The value that has these words.
    pub(super) fn join(&self, ty: Type, word: impl Fn(u32) -> String) -> String {
        match ty {
            _ if self.is_vector(ty) => {
                let words = Vec::from_iter((0..words(ty)).map(word));
                format!("{}({})", self.holder(ty), words.join(", "))
            }
            Type::Bool => format!("({}) != 0u", word(0)),
            Type::F32 => format!("bitcast<f32>({})", word(0)),
            Type::F64 => format!("bitcast<f64>({})", self.join(Type::U64, word)),
            Type::U64 | Type::I64 => format!("u64({}) | (u64({}) << 32u)", word(0), word(1)),
            _ => word(0),
        }
    }

    pub(super) fn expression(&mut self, op: Op) -> String {
        let mut operands = Vec::new();
        op.for_each_operand(|value| operands.push(self.value(value)));
        let kernel = self.kernel;
        match (op, &operands[..]) {
            (Op::Unary(op, a), [x]) if kernel.ty(a).is_float() => {
                self.float_unary(op, kernel.ty(a), x)
            }
            (Op::Unary(op, a), [x]) => self.unary(op, kernel.ty(a), x),
            (Op::Binary(op, a, b), _)
                if op.is_test() && kernel.ty(a).is_float() && !self.mends(kernel.ty(a)) =>
            {
                self.compare(op, [a, b])
            }
            (Op::Binary(op, a, b), [x, y]) => {
                self.binary(op, kernel.ty(a), [x, y], kernel.constant(b))
            }
            (Op::MulAdd(a, ..), [x, y, z])
                if kernel.fast_math || self.features.fused && !self.mends(kernel.ty(a)) =>
            {
                // Drivers would round the product of two constants.
                let x = kernel.constant(a).map_or(x.clone(), |a| self.hidden(a));
                format!("fma({x}, {y}, {z})")
            }
            (Op::MulAdd(a, ..), [x, y, z]) => {
                format!("mul_add_{}({x}, {y}, {z})", self.holder(kernel.ty(a)))
            }
            (Op::Select(..), [condition, yes, no]) => format!("select({no}, {yes}, {condition})"),
            (Op::Cast(to, a), [x]) => self.cast(kernel.ty(a), to, x),
            (Op::Bitcast(to, a), [x]) => self.bitcast(kernel.ty(a), to, x),
            (Op::Builtin(Builtin::Lane), _) => "lane".into(),
            (Op::Builtin(Builtin::Group), _) => self.cast(Type::U32, Type::U64, "group"),
            _ => unreachable!("the passes leave no {op:?}"),
        }
    }

    /// The bits of `x` as another type of the same size.
    pub(super) fn bitcast(&self, from: Type, to: Type, x: &str) -> String {
        match self.holder(to) {
            same if same == self.holder(from) => x.into(),
            _ if from == Type::Bool || to == Type::Bool => self.join(to, |_| self.word(from, x, 0)),
            // What follows might change only the sign, which NVIDIA would do as arithmetic.
            _ if from == Type::F32 && self.mends(from) => format!("(bitcast<u32>({x}) + zero)"),
            to => format!("bitcast<{to}>({x})"),
        }
    }

    fn cast(&self, from: Type, to: Type, x: &str) -> String {
        let (source, target) = (self.holder(from), self.holder(to));
        match (from.is_float(), to.is_float()) {
            _ if from == to => x.into(),
            _ if self.is_vector(from) || self.is_vector(to) => {
                wrap(to, self.join(to, |word| self.word(from, x, word)))
            }
            (true, true) if !self.kernel.fast_math => format!("convert_{target}({x})"),
            (_, true) => format!("{target}({})", exact(from, x)),
            (true, false) => {
                let size = to.bits() - u32::from(to.is_signed());
                let (limit, most) = ((1_u128 << size) as f64, number(to, (1 << size) - 1));
                let (via, least) = match to.is_signed() {
                    true => (signed_name(to), -limit),
                    false => (target, 0.0),
                };
                let inside = held(to, format!("{via}(max({x}, {source}({least:e})))"));
                let number = format!("select({inside}, {most}, {x} >= {source}({limit:e}))");
                format!("select({number}, {target}(), is_nan_{source}({x}))")
            }
            _ if to.bits() <= from.bits() && from != Type::Bool && source == target => {
                wrap(to, x.into())
            }
            _ if from.is_signed() && to.bits() > from.bits() => {
                let extended = format!("{}({})", signed_name(to), exact(from, x));
                wrap(to, format!("bitcast<{target}>({extended})"))
            }
            _ => wrap(to, format!("{target}({x})")),
        }
    }

    fn unary(&self, op: Unary, ty: Type, x: &str) -> String {
        let [low, high] = [0, 1].map(|word| self.word(ty, x, word));
        let (long, spare) = (ty.bits() == 64, 32_u32.saturating_sub(ty.bits()));
        let turn = |turn: &str| match long {
            true => self.join(ty, |word| {
                format!("{turn}({})", [&high, &low][word as usize])
            }),
            false => format!("{turn}({x}) >> {spare}u"),
        };
        let zeros = |count: &str, near: &str, far: &str| {
            format!("select({count}({near}), 32u + {count}({far}), {near} == 0u)")
        };
        match op {
            Unary::Not if ty == Type::Bool => format!("!{x}"),
            Unary::Not => wrap(ty, format!("~{x}")),
            Unary::Neg => sub(ty, &number(ty, 0), x),
            Unary::CountOnes if long => format!("countOneBits({low}) + countOneBits({high})"),
            Unary::CountOnes => format!("countOneBits({x})"),
            Unary::LeadingZeros if long => zeros("countLeadingZeros", &high, &low),
            Unary::LeadingZeros => format!("countLeadingZeros({x}) - {spare}u"),
            Unary::TrailingZeros if long => zeros("countTrailingZeros", &low, &high),
            Unary::TrailingZeros => format!("min(countTrailingZeros({x}), {}u)", ty.bits()),
            Unary::ReverseBits => turn("reverseBits"),
            Unary::SwapBytes => turn("swap_bytes"),
            _ => unreachable!("{op:?} takes floats"),
        }
    }

    fn float_unary(&self, op: Unary, ty: Type, x: &str) -> String {
        let fast = self.kernel.fast_math;
        let name = match op {
            Unary::Math(math) => format!("{math:?}").to_lowercase(),
            _ => format!("{op:?}").to_lowercase(),
        };
        match op {
            Unary::Neg if fast => format!("-{x}"),
            Unary::Abs | Unary::Sqrt if fast => format!("{name}({x})"),
            Unary::Math(
                Math::Exp | Math::Exp2 | Math::Log2 | Math::Sin | Math::Cos | Math::Tan,
            ) if fast && ty == Type::F32 => {
                format!("{name}({x})")
            }
            Unary::Math(Math::Ln) if fast && ty == Type::F32 => format!("log({x})"),
            Unary::Floor | Unary::Ceil if self.mends(ty) => {
                format!("mended_{name}_{}({x})", self.holder(ty))
            }
            Unary::RoundTiesEven => format!("round_ties_even_{}({x})", self.holder(ty)),
            _ => format!("{name}_{}({x})", self.holder(ty)),
        }
    }

    /// An operation on two values, of which the second may be `known`.
    pub(super) fn binary(
        &mut self,
        op: Binary,
        ty: Type,
        [x, y]: [&str; 2],
        known: Option<Scalar>,
    ) -> String {
        use Binary::*;
        let infix = |sign| format!("{x} {sign} {y}");
        let (a, b) = (exact(ty, x), exact(ty, y));
        let last = ty.bits() - 1;
        let amount = match known {
            Some(amount) => format!("{}u", amount.bits() as u32 & last),
            None => format!("({y} & {last}u)"),
        };
        match op {
            _ if self.is_vector(ty) => self.on_words(op, ty, [x, y], known),
            Add | Sub | Mul | Min | Max | Eq | Ne | Lt | Le if self.mends(ty) => {
                let name = format!("{op:?}").to_lowercase();
                format!("mended_{name}_{}({x}, {y})", self.holder(ty))
            }
            Eq => infix("=="),
            Ne => infix("!="),
            Lt => format!("({a}) < ({b})"),
            Le => format!("({a}) <= ({b})"),
            _ if ty.is_float() => self.float_binary(op, ty, [x, y], known),
            Xor if ty == Type::Bool => infix("!="),
            Min if ty == Type::Bool => infix("&"),
            Max if ty == Type::Bool => infix("|"),
            And => infix("&"),
            Or => infix("|"),
            Xor => infix("^"),
            Add => add(ty, x, y),
            Sub => sub(ty, x, y),
            Mul => wrap(ty, infix("*")),
            Min => held(ty, format!("min({a}, {b})")),
            Max => held(ty, format!("max({a}, {b})")),
            Div | Rem => self.divide(op, ty, [x, y], known),
            Shl => wrap(ty, format!("{x} << {amount}")),
            Shr => held(ty, format!("{a} >> {amount}")),
            RotateLeft => {
                let back = format!("(({}u - {amount}) & {last}u)", ty.bits());
                wrap(ty, format!("({x} << {amount}) | ({x} >> {back})"))
            }
            MulHigh => self.high(ty, [x, y]),
            _ => self.overflows(op, ty, [x, y]),
        }
    }

    /// Compares floats. Drivers assume that there is no NaN, so that is tested by its bits, which also
    /// keeps them from taking a choice between the two for a minimum.
    fn compare(&mut self, op: Binary, operands: [Value; 2]) -> String {
        let ([x, y], ty) = (
            operands.map(|value| self.value(value)),
            self.kernel.ty(operands[0]),
        );
        let mut holds = self.binary(
            if op == Binary::Ne { Binary::Eq } else { op },
            ty,
            [&x, &y],
            None,
        );
        for (value, name) in operands.into_iter().zip([x, y]) {
            let known = self.kernel.constant(value);
            if known.is_none_or(|known| eval::binary(Binary::Ne, known, known).bits() == 1) {
                holds = format!("({holds}) & !is_nan_{}({name})", self.holder(ty));
            }
        }
        if op == Binary::Ne {
            format!("!({holds})")
        } else {
            holds
        }
    }

    /// Vulkan leaves undefined a zero divisor, an overflow, and the remainder of a negative number.
    fn divide(&self, op: Binary, ty: Type, [x, y]: [&str; 2], known: Option<Scalar>) -> String {
        let [zero, one, least, ones] = [0, 1, 1 << (ty.bits() - 1), u128::MAX]
            .map(|bits| number(ty, Scalar::new(ty, bits).bits()));
        let divisor = match known.map(Scalar::signed) {
            None | Some(0 | -1) if ty.is_signed() => {
                format!(
                    "select({y}, {one}, ({y} == {zero}) | (({x} == {least}) & ({y} == {ones})))"
                )
            }
            None | Some(0) => format!("max({y}, {one})"),
            Some(_) => y.into(),
        };
        let quotient = held(ty, format!("{} / {}", exact(ty, x), exact(ty, &divisor)));
        match op {
            Binary::Div => quotient,
            _ if ty.is_signed() => sub(ty, x, &format!("({quotient}) * {y}")),
            _ => format!("{x} % {divisor}"),
        }
    }

    fn high(&self, ty: Type, [x, y]: [&str; 2]) -> String {
        let (a, b, bits) = (exact(ty, x), exact(ty, y), ty.bits());
        let unsigned = match bits {
            ..32 => return held(ty, format!("({a} * {b}) >> {bits}u")),
            32 if self.features.int64 => format!("u32((u64({x}) * u64({y})) >> 32u)"),
            _ => format!("high_f{bits}({x}, {y})"),
        };
        if !ty.is_signed() {
            return unsigned;
        }
        // Read as unsigned, a negative factor is too large by the whole range.
        let excess = |factor, other| {
            format!(
                "({} & {other})",
                held(ty, format!("{factor} >> {}u", bits - 1))
            )
        };
        sub(ty, &sub(ty, &unsigned, &excess(a, y)), &excess(b, x))
    }

    fn overflows(&self, op: Binary, ty: Type, [x, y]: [&str; 2]) -> String {
        let (zero, top) = (number(ty, 0), ty.bits() - 1);
        let is_negative = |bits| format!("(({bits}) & {}) != {zero}", number(ty, 1 << top));
        match (op, ty.is_signed()) {
            (Binary::AddOverflows, false) => format!("({}) < {x}", add(ty, x, y)),
            (Binary::SubOverflows, false) => format!("{x} < {y}"),
            (_, false) => format!("({}) != {zero}", self.high(ty, [x, y])),
            (Binary::AddOverflows, true) => {
                is_negative(format!("(({}) ^ {x}) & ~({x} ^ {y})", add(ty, x, y)))
            }
            (Binary::SubOverflows, true) => {
                is_negative(format!("(({}) ^ {x}) & ({x} ^ {y})", sub(ty, x, y)))
            }
            (_, true) => {
                let sign = held(
                    ty,
                    format!("{} >> {top}u", exact(ty, &format!("({x} * {y})"))),
                );
                format!("({}) != ({sign})", self.high(ty, [x, y]))
            }
        }
    }

    fn float_binary(
        &mut self,
        op: Binary,
        ty: Type,
        [x, y]: [&str; 2],
        known: Option<Scalar>,
    ) -> String {
        let (fast, name) = (self.kernel.fast_math, format!("{op:?}").to_lowercase());
        let mut hidden = |number: f64| self.hidden(eval::cast(ty, number.into()));
        match op {
            Binary::Add if fast => format!("{x} + {y}"),
            Binary::Sub if fast => format!("{x} - {y}"),
            Binary::Mul if fast => format!("{x} * {y}"),
            Binary::Div if fast => format!("{x} / {y}"),
            Binary::Min | Binary::Max if fast => format!("{name}({x}, {y})"),
            Binary::Add => format!("fma({x}, {}, {y})", hidden(1.0)),
            Binary::Sub => format!("fma({y}, {}, {x})", hidden(-1.0)),
            Binary::Mul => format!("fma({x}, {y}, {})", hidden(-0.0)),
            Binary::Div if let Some(inverse) = known.and_then(exact_inverse) => {
                let inverse = self.constant(inverse);
                self.binary(Binary::Mul, ty, [x, &inverse], None)
            }
            _ => format!("{name}_{}({x}, {y})", self.holder(ty)),
        }
    }

    /// The few operations that are done on a vector of words.
    fn on_words(&self, op: Binary, ty: Type, [x, y]: [&str; 2], known: Option<Scalar>) -> String {
        let amount = known.map_or(0, |bits| bits.bits() as u32 / 32);
        match op {
            Binary::Shl => self.join(ty, |word| self.word(ty, x, word.wrapping_sub(amount))),
            Binary::Shr => self.join(ty, |word| self.word(ty, x, word + amount)),
            Binary::Or => format!("{x} | {y}"),
            _ => unreachable!("the passes leave no {op:?} on {ty:?}"),
        }
    }
}

/// The inverse of a float that is a power of two, and far from the ends of the range.
fn exact_inverse(divisor: Scalar) -> Option<Scalar> {
    let number = f64::from_bits(eval::cast(Type::F64, divisor).bits() as u64);
    let suits = number.to_bits() << 12 == 0 && (1e-30..1e30).contains(&number.abs());
    suits.then(|| eval::cast(divisor.ty(), number.recip().into()))
}

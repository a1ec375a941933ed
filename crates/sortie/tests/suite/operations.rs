//! Every operation of the IR, at the edges of each type, against what constant folding gives.
//!
//! Folding is Rust's own arithmetic. A device gets its operands from a buffer, so it folds nothing.

use sortie::ir::Binary::*;
use sortie::ir::Type::{self, *};
use sortie::ir::Unary::*;
use sortie::ir::{Builder, Builtin, Kernel, Memory, Op, Scalar, Shape, Stmt, Value};
use sortie::launch::Access;
use sortie::{Buffer, Device, Result};

use crate::on_each_device;

const INTEGERS: [Type; 10] = [U8, I8, U16, I16, U32, I32, U64, I64, U128, I128];

/// The bits of the values of a type at which something changes.
fn edges(ty: Type) -> Vec<u128> {
    let special = [0.0, 1e-320, 1e-40, 0.3, 0.49999999999999994, 0.5, 1.0, 2.5];
    let limits = [7, 8, 15, 16, 31, 32, 63, 64, 127, 128].map(|bits| 2_f64.powi(bits));
    let floats = (special.into_iter().chain(limits))
        .chain([255.9, 2147483647.5, 3e38, 1e308, f64::INFINITY, f64::NAN])
        .flat_map(|x| [x, -x]);
    let powers = [1, 3, 5, 24, 53, ty.bits() / 2, ty.bits() - 1].map(|bits| 1_u128 << bits);
    let integers = (powers.into_iter().flat_map(|n| [n - 1, n, n + 1]))
        .chain([0, 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835])
        .flat_map(|n| [n, n.wrapping_neg()]);
    let mut all: Vec<u128> = match ty {
        F32 => floats.map(|x| (x as f32).to_bits().into()).collect(),
        F64 => floats.map(|x| x.to_bits().into()).collect(),
        _ => integers.map(|n| Scalar::new(ty, n).bits()).collect(),
    };
    all.sort_unstable();
    all.dedup();
    all
}

/// Each operation on two values, and on the first with a few constants.
fn operations(builder: &mut Builder, a: Value, b: Value, floats: &[Type]) -> Vec<Op> {
    let ty = builder.kernel().ty(a);
    let (mut unary, mut binary) = (vec![], vec![Eq, Ne, Lt, Le, Min, Max]);
    let less = builder.binary(Lt, a, b);
    let mut all = vec![Op::Select(less, b, a)];
    all.extend(INTEGERS.map(|to| Op::Cast(to, a)));
    if ty != Bool {
        all.extend(floats.iter().map(|&to| Op::Cast(to, a)));
        unary.push(Neg);
        binary.extend([Add, Sub, Mul, Div, Rem]);
    }
    if ty.is_float() {
        unary.extend([Abs, Sqrt, Floor, Ceil, Trunc, Round, RoundTiesEven]);
        let product = builder.binary(Mul, a, b);
        let negated = builder.unary(Neg, product);
        all.extend([Op::MulAdd(a, b, negated), Op::Binary(Add, product, a)]);
    } else {
        unary.push(Not);
        binary.extend([And, Or, Xor]);
    }
    if ty.is_integer() {
        unary.extend([CountOnes, LeadingZeros, TrailingZeros]);
        unary.extend([ReverseBits, SwapBytes]);
        binary.extend([MulHigh, AddOverflows, SubOverflows, MulOverflows]);
        let fixed = [1, 32, ty.bits() - 1].map(|amount| builder.constant(amount));
        for amount in fixed.into_iter().chain([builder.cast(U32, b)]) {
            all.extend([Shl, Shr, RotateLeft].map(|op| Op::Binary(op, a, amount)));
        }
        for number in [-7_i8, 3, 4] {
            let number = builder.constant(Scalar::new(ty, number as u128));
            all.extend([Div, Rem, MulOverflows].map(|op| Op::Binary(op, a, number)));
        }
    }
    all.extend(unary.into_iter().map(|op| Op::Unary(op, a)));
    all.extend(binary.into_iter().map(|op| Op::Binary(op, a, b)));
    all
}

fn floats(device: &Device) -> &'static [Type] {
    if device.info().f64 {
        &[F32, F64]
    } else {
        &[F32]
    }
}

/// A kernel that takes a pair for each item, and how many results it gives for each.
fn kernel(device: &Device, ty: Type) -> (Kernel, usize) {
    let mut builder = Builder::new(format!("operations_{ty:?}"), Shape::Items);
    let [results, pairs] = [true, false].map(|writable| {
        let align = 16;
        builder.memory(Memory::Buffer { writable, align })
    });
    let item = builder.op(Op::Builtin(Builtin::Item));
    let place = |builder: &mut Builder, slots: usize, slot: usize| {
        let [stride, offset] = [slots, slot].map(|slots| builder.constant(16 * slots));
        let start = builder.binary(Mul, item, stride);
        builder.binary(Add, start, offset)
    };
    let [a, b] = [0, 1].map(|slot| {
        let index = place(&mut builder, 2, slot);
        builder.op(Op::Load(ty, pairs, index))
    });
    let all = operations(&mut builder, a, b, floats(device));
    for (slot, &op) in all.iter().enumerate() {
        let (index, result) = (place(&mut builder, all.len(), slot), builder.op(op));
        builder.push(Stmt::Store(results, index, result));
    }
    (builder.finish(), all.len())
}

fn as_float(scalar: Scalar) -> Option<f64> {
    match scalar.ty() {
        F32 => Some(f32::from_bits(scalar.bits() as u32).into()),
        F64 => Some(f64::from_bits(scalar.bits() as u64)),
        _ => None,
    }
}

fn is_subnormal(scalar: Scalar) -> bool {
    match scalar.ty() {
        F32 => f32::from_bits(scalar.bits() as u32).is_subnormal(),
        _ => as_float(scalar).is_some_and(f64::is_subnormal),
    }
}

/// The operations on a pair whose results are wrong.
fn mistakes(device: &Device, ty: Type, pair: [u128; 2], results: &[u128]) -> Vec<String> {
    let mut builder = Builder::new("", Shape::Items);
    let pair = pair.map(|bits| Scalar::new(ty, bits));
    let [a, b] = pair.map(|scalar| builder.constant(scalar));
    let least = ty.is_signed() && pair[0].bits() == 1 << (ty.bits() - 1);
    let divides = ty.is_float() || pair[1].bits() != 0 && !(least && pair[1].signed() == -1);
    let all = operations(&mut builder, a, b, floats(device));
    let flushes = ty.is_float() && crate::flushes(device, ty.bytes() as usize);
    let product = flushes.then(|| builder.binary(Mul, a, b));
    let product = product.and_then(|product| builder.kernel().constant(product));
    let is_tiny = pair.into_iter().chain(product).any(is_subnormal);
    let mistake = |(op, &bits): (Op, &u128)| {
        let folded = builder.op(op);
        let expected = builder.kernel().constant(folded).unwrap();
        let got = Scalar::new(expected.ty(), bits);
        let right = match (op, as_float(expected).zip(as_float(got))) {
            (Op::Binary(Div | Rem, _, by), _) if by == b && !divides => true,
            _ if flushes && (is_tiny || is_subnormal(expected)) && !matches!(op, Op::Cast(..)) => {
                true
            }
            (_, Some((expected, got))) if expected.is_nan() => got.is_nan(),
            // Either zero may be the smaller.
            (Op::Binary(Min | Max, ..), Some((expected, got))) => expected == got,
            _ => expected.bits() == bits,
        };
        (!right).then(|| format!("{op:?} of {pair:x?} is {expected:x?}, not {bits:x}"))
    };
    all.into_iter().zip(results).filter_map(mistake).collect()
}

fn check(device: &Device, ty: Type) -> Result<()> {
    let edges = edges(ty);
    let with = |&a: &u128| edges.iter().map(move |&b| [a, b]);
    let pairs: Vec<[u128; 2]> = edges.iter().flat_map(with).collect();
    let (kernel, each) = kernel(device, ty);
    let (compiled, inputs) = (device.compile(kernel, ())?, device.upload(&pairs)?);
    let outputs: Buffer<u128> = device.zeros(each * pairs.len())?;
    let bindings = [
        outputs.region().bind(Access::Write),
        inputs.region().bind(Access::Read),
    ];
    // SAFETY: each item reads one pair, and writes `each` results.
    unsafe { device.launch(&compiled, pairs.len() as u64, &bindings, &[])? };
    let outputs = outputs.to_vec()?;
    let cases = pairs.iter().zip(outputs.chunks(each));
    let wrong =
        Vec::from_iter(cases.flat_map(|(&pair, results)| mistakes(device, ty, pair, results)));
    let first = wrong[..wrong.len().min(12)].join("\n");
    assert!(wrong.is_empty(), "{} are wrong:\n{first}", wrong.len());
    Ok(())
}

macro_rules! tests {
    ($($name:ident: $($ty:ident)*;)*) => {$(
        #[test]
        fn $name() {
            on_each_device(|device| [$($ty),*].into_iter().try_for_each(|ty| check(device, ty)));
        }
    )*};
}

tests! {
    on_small_integers: Bool U8 I8 U16 I16;
    on_words: U32 I32 U64 I64;
    on_wide_integers: U128 I128;
    on_singles: F32;
    on_doubles: F64;
}

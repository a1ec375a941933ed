//! Sees each integer as an unknown base, of known alignment, plus a constant.

use rustc_hash::FxHashMap;

use crate::{Binary, Kernel, Op, Stmt, Type, Value};

/// `base + offset`, wrapped to the value's width.
#[derive(Clone, Copy, Debug)]
pub(super) struct Address {
    /// Equal numbers name equal bases, and 0 names zero.
    pub base: u32,
    pub offset: u64,
    /// How many low bits of the base are known to be zero.
    pub zeros: u32,
}

impl Address {
    /// How many low bits of the whole value are known to be zero.
    pub(super) fn alignment(self) -> u32 {
        self.zeros.min(self.offset.trailing_zeros())
    }
}

/// How a base comes from others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Base {
    Unknown(Value),
    Sum(u32, u32),
    Scaled(u32, u64),
    Cast(Type, Type, u32, u64),
}

/// The address of every value of a kernel.
pub(super) struct Addresses {
    values: Vec<Address>,
    /// The low bits that are zero in all that each variable is set to.
    variables: Vec<u32>,
    bases: FxHashMap<Base, u32>,
}

impl Addresses {
    pub(super) fn new(kernel: &Kernel) -> Self {
        let constant = |(_, scalar): &(Type, Option<crate::Scalar>)| Address {
            base: 0,
            offset: scalar.map_or(0, |scalar| scalar.bits() as u64),
            zeros: u64::BITS,
        };
        let mut addresses = Self {
            values: kernel.values.iter().map(constant).collect(),
            variables: vec![u64::BITS; kernel.variables.len()],
            bases: FxHashMap::default(),
        };
        // Variables start out perfectly aligned, and lose what their assignments cannot keep.
        let mut changed = true;
        while std::mem::take(&mut changed) {
            kernel.walk(|stmt| match *stmt {
                Stmt::Let(value, op) => {
                    let mut address = addresses.derive(kernel, value, op);
                    address.offset &= u64::MAX >> (64 - kernel.ty(value).bits().min(64));
                    addresses.values[value.index()] = address;
                }
                Stmt::Set(variable, value) => {
                    let alignment = addresses.of(value).alignment();
                    let known = &mut addresses.variables[variable.index()];
                    changed |= alignment < *known;
                    *known = alignment.min(*known);
                }
                _ => {}
            });
        }
        addresses
    }

    pub(super) fn of(&self, value: Value) -> Address {
        self.values[value.index()]
    }

    fn derive(&mut self, kernel: &Kernel, value: Value, op: Op) -> Address {
        let ty = kernel.ty(value);
        let number = |value| Some(kernel.constant(value)?.bits() as u64);
        let zeros = match op {
            _ if !ty.is_integer() || ty.bits() > 64 => 0,
            Op::Cast(_, a) | Op::Bitcast(_, a) if kernel.ty(a).is_integer() => {
                return self.cast(kernel.ty(a), ty, self.of(a));
            }
            Op::Binary(op, x, y) => {
                let (a, b) = (self.of(x), self.of(y));
                let fits_below = |a: Address, low: u64| 64 - low.leading_zeros() <= a.alignment();
                match (op, number(x), number(y)) {
                    (Binary::Add, ..) => return self.sum(a, b),
                    (Binary::Or | Binary::Xor, _, Some(low)) if fits_below(a, low) => {
                        return self.sum(a, b);
                    }
                    (Binary::Sub, ..) => {
                        let negated = self.scale(b, u64::MAX);
                        return self.sum(a, negated);
                    }
                    (Binary::Mul, _, Some(factor)) => return self.scale(a, factor),
                    (Binary::Mul, Some(factor), _) => return self.scale(b, factor),
                    (Binary::Shl, _, Some(amount)) => {
                        return self.scale(a, 1 << (amount % u64::from(ty.bits())));
                    }
                    (Binary::Mul, ..) => a.alignment() + b.alignment(),
                    (Binary::Shl, ..) => a.alignment(),
                    (Binary::And, ..) => a.alignment().max(b.alignment()),
                    (Binary::Or | Binary::Xor | Binary::Min | Binary::Max, ..) => {
                        a.alignment().min(b.alignment())
                    }
                    _ => 0,
                }
            }
            Op::Select(_, a, b) => self.of(a).alignment().min(self.of(b).alignment()),
            Op::Shuffle(a, _) => self.of(a).alignment(),
            Op::Get(variable) => self.variables[variable.index()],
            _ => 0,
        };
        self.address(Base::Unknown(value), 0, zeros)
    }

    fn address(&mut self, base: Base, offset: u64, zeros: u32) -> Address {
        let next = self.bases.len() as u32 + 1;
        Address {
            base: *self.bases.entry(base).or_insert(next),
            offset,
            zeros: zeros.min(u64::BITS),
        }
    }

    fn sum(&mut self, a: Address, b: Address) -> Address {
        let offset = a.offset.wrapping_add(b.offset);
        match (a.base, b.base) {
            (_, 0) => Address { offset, ..a },
            (0, _) => Address { offset, ..b },
            (x, y) => self.address(Base::Sum(x.min(y), x.max(y)), offset, a.zeros.min(b.zeros)),
        }
    }

    fn scale(&mut self, a: Address, factor: u64) -> Address {
        let offset = a.offset.wrapping_mul(factor);
        if a.base == 0 {
            return Address { offset, ..a };
        }
        let zeros = a.zeros + factor.trailing_zeros();
        self.address(Base::Scaled(a.base, factor), offset, zeros)
    }

    fn cast(&mut self, from: Type, to: Type, a: Address) -> Address {
        if from.bits() == to.bits() {
            return a;
        }
        if from.bits() > to.bits() {
            return self.address(Base::Cast(from, to, a.base, 0), a.offset, a.zeros);
        }
        // Only the part of the offset that lies under the base's zeros cannot make it wrap.
        let zeros = a.zeros.min(from.bits() - 1);
        let low = a.offset & ((1 << zeros) - 1);
        self.address(Base::Cast(from, to, a.base, a.offset - low), low, zeros)
    }
}

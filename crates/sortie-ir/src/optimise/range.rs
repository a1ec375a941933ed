//! Bounds on integers and booleans, and what each operation makes of them.

use super::graph::Graph;
use crate::{Binary, Builtin, Memory, Op, Scalar, Shape, Type, Unary, Value, eval};

/// The longest table whose elements are searched for their bounds.
const LONGEST_TABLE: usize = 256;

/// Whether ranges say anything of a type.
pub(super) fn is_tracked(ty: Type) -> bool {
    !ty.is_float() && ty.bits() <= 64
}

/// The numbers that a value may be: the multiples of `2^zeros` from `low` to `high`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Range {
    pub low: i128,
    pub high: i128,
    pub zeros: u32,
}

impl Range {
    pub const fn new(low: i128, high: i128) -> Self {
        Self {
            low,
            high,
            zeros: 0,
        }
    }

    pub const fn exactly(number: i128) -> Self {
        Self::new(number, number).with_zeros(number.trailing_zeros())
    }

    pub const fn with_zeros(self, zeros: u32) -> Self {
        let zeros = if zeros < 64 { zeros } else { 64 };
        Self { zeros, ..self }
    }

    /// Every value of a type.
    pub fn full(ty: Type) -> Self {
        match ty {
            Type::Bool => Self::new(0, 1),
            _ if !is_tracked(ty) => Self::new(-1 << 80, 1 << 80),
            _ if ty.is_signed() => Self::new(-1 << (ty.bits() - 1), (1 << (ty.bits() - 1)) - 1),
            _ => Self::new(0, (1 << ty.bits()) - 1),
        }
    }

    pub fn of(scalar: Scalar) -> Self {
        match scalar.ty() {
            ty if !is_tracked(ty) => Self::full(ty),
            ty if ty.is_signed() => Self::exactly(scalar.signed()),
            _ => Self::exactly(scalar.bits() as i128),
        }
    }

    /// The only number in it.
    pub fn single(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn fits(self, ty: Type) -> bool {
        let full = Self::full(ty);
        is_tracked(ty) && full.low <= self.low && self.high <= full.high
    }

    /// Whether it leaves out neither end of a type.
    pub fn fills(self, ty: Type) -> bool {
        let full = Self::full(ty);
        self.low <= full.low && full.high - self.high < 1 << self.zeros
    }

    /// What is in either.
    pub fn join(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
            .with_zeros(self.zeros.min(other.zeros))
    }

    /// What is in both. Nothing is only in code that never runs, where any answer will do.
    pub fn meet(self, other: Self) -> Self {
        let zeros = self.zeros.max(other.zeros);
        let low = -(-self.low.max(other.low) >> zeros << zeros);
        let high = self.high.min(other.high) >> zeros << zeros;
        match low <= high {
            true => Self { low, high, zeros },
            false => self,
        }
    }

    /// The same numbers, wrapped to a type.
    pub fn wrap(self, ty: Type) -> Self {
        let full = Self::full(ty);
        let turns = |number: i128| (number - full.low) >> ty.bits();
        if turns(self.low) == turns(self.high) {
            let excess = turns(self.low) << ty.bits();
            Self::new(self.low - excess, self.high - excess).with_zeros(self.zeros.min(ty.bits()))
        } else {
            full.meet(full.with_zeros(self.zeros.min(ty.bits())))
        }
    }

    /// The sum, difference or product, were it never to wrap. A huge product is cut short, still
    /// far outside every type.
    pub fn unwrapped(op: Binary, a: Self, b: Self) -> Self {
        let zeros = a.zeros.min(b.zeros);
        match op {
            Binary::Add | Binary::AddOverflows => {
                Self::new(a.low + b.low, a.high + b.high).with_zeros(zeros)
            }
            Binary::Sub | Binary::SubOverflows => {
                Self::new(a.low - b.high, a.high - b.low).with_zeros(zeros)
            }
            _ => {
                let [w, x] = [b.low, b.high].map(|by| a.low.saturating_mul(by));
                let [y, z] = [b.low, b.high].map(|by| a.high.saturating_mul(by));
                let (low, high) = (w.min(x).min(y).min(z), w.max(x).max(y).max(z));
                let limit = 1 << 100;
                match -limit < low && high < limit {
                    true => Self::new(low, high),
                    false => Self::new(-limit, limit),
                }
                .with_zeros(a.zeros + b.zeros)
            }
        }
    }

    /// The bits that a number in it may have set, if it has none that is negative.
    pub fn bits(self) -> Option<i128> {
        let below = |high: i128| (1 << (128 - high.leading_zeros())) - 1;
        (self.low >= 0).then(|| below(self.high) >> self.zeros << self.zeros)
    }
}

fn test(always: bool, never: bool) -> Range {
    Range::new(always.into(), (always || !never).into())
}

/// The range of an operation on two values of a type, if anything is known of it.
pub(super) fn binary(op: Binary, ty: Type, a: Range, b: Range) -> Option<Range> {
    use Binary::*;
    let zeros = a.zeros.min(b.zeros);
    let amount = b.single().map(|amount| amount as u32 % ty.bits());
    Some(match op {
        Add | Sub | Mul => Range::unwrapped(op, a, b).wrap(ty),
        AddOverflows | SubOverflows | MulOverflows => {
            test(false, Range::unwrapped(op, a, b).fits(ty))
        }
        Div if a.low >= 0 && b.low > 0 => Range::new(a.low / b.high, a.high / b.low),
        Rem if b.low > 0 => {
            let (low, high) = (a.low.max(1 - b.high), a.high.min(b.high - 1));
            Range::new(low.min(0), high.max(0)).with_zeros(zeros)
        }
        MulHigh if a.low >= 0 && b.low >= 0 => Range::new(0, a.high.min(b.high)),
        And => {
            let bound = |range: Range| (range.low >= 0).then_some(range.high);
            let high = bound(a).into_iter().chain(bound(b)).min()?;
            let common = a.bits().unwrap_or(-1) & b.bits().unwrap_or(-1);
            Range::new(0, high.min(common)).with_zeros(a.zeros.max(b.zeros))
        }
        Or | Xor => {
            let high = (a.bits()? | b.bits()?).min(a.high + b.high);
            Range::new(if op == Or { a.low.max(b.low) } else { 0 }, high).with_zeros(zeros)
        }
        Shl => Range::unwrapped(Mul, a, powers(ty, b, amount)).wrap(ty),
        Shr => match amount {
            Some(by) => {
                Range::new(a.low >> by, a.high >> by).with_zeros(a.zeros.saturating_sub(by))
            }
            None => Range::new(a.low.min(0), a.high.max(0)),
        },
        Min => Range::new(a.low.min(b.low), a.high.min(b.high)).with_zeros(zeros),
        Max => Range::new(a.low.max(b.low), a.high.max(b.high)).with_zeros(zeros),
        Eq => test(false, a.high < b.low || b.high < a.low),
        Ne => test(a.high < b.low || b.high < a.low, false),
        Lt => test(a.high < b.low, a.low >= b.high),
        Le => test(a.high <= b.low, a.low > b.high),
        _ => return None,
    })
}

/// What a shift to the left multiplies by.
fn powers(ty: Type, amounts: Range, amount: Option<u32>) -> Range {
    match amount {
        Some(amount) => Range::exactly(1 << amount),
        None => Range::new(1, 1 << amounts.high.min(i128::from(ty.bits()) - 1)),
    }
}

impl Graph<'_> {
    /// The range of an operation's result, given those of its operands.
    pub fn range_of(&self, op: Op, range: impl Fn(Value) -> Range) -> Range {
        let ty = self.pool.kernel().result_type(op);
        if !is_tracked(ty) {
            return Range::full(ty);
        }
        let scalar = |value| Some(Scalar::new(self.ty(value), range(value).single()? as u128));
        if let Some(scalar) = eval::fold(op, scalar) {
            return Range::of(scalar);
        }
        let found = match op {
            Op::Unary(Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros, a) => {
                Some(Range::new(0, self.ty(a).bits().into()))
            }
            Op::Unary(Unary::Neg, a) => binary(Binary::Sub, ty, Range::exactly(0), range(a)),
            Op::Binary(op, a, b) if is_tracked(self.ty(a)) => {
                binary(op, self.ty(a), range(a), range(b))
            }
            Op::Select(condition, yes, no) => Some(match range(condition).single() {
                Some(truth) => range(if truth == 1 { yes } else { no }),
                None => range(yes).join(range(no)),
            }),
            Op::Cast(_, a) if is_tracked(self.ty(a)) => Some(range(a).wrap(ty)),
            Op::Builtin(builtin) => self.range_of_builtin(builtin),
            Op::Load(_, memory, _) => match self.source.memory(memory) {
                Memory::Constant { elements, .. } if elements.len() <= LONGEST_TABLE => {
                    let element = |&bits| Range::of(Scalar::new(ty, bits));
                    elements.iter().map(element).reduce(Range::join)
                }
                _ => None,
            },
            _ => None,
        };
        found.unwrap_or_else(|| Range::full(ty))
    }

    fn range_of_builtin(&self, builtin: Builtin) -> Option<Range> {
        let last = self.source.narrow.then_some(i128::from(i32::MAX));
        let lanes = match self.source.shape {
            Shape::Groups { lanes } => Some(i128::from(lanes.max(1))),
            Shape::Items => None,
        };
        Some(match builtin {
            Builtin::Item => Range::new(0, last?),
            Builtin::Group => Range::new(0, last? / lanes?),
            Builtin::Groups => Range::new(1, last? / lanes? + 1),
            Builtin::Lane | Builtin::Subgroup => Range::new(0, lanes? - 1),
            Builtin::Abandoned | Builtin::Deserted | Builtin::Rounds => return None,
        })
    }
}

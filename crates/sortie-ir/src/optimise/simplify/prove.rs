//! Proves inequalities, by taking known ones from them until ranges show what is left.

use super::facts::Facts;
use super::linear::Linear;
use crate::optimise::range::Range;
use crate::{Binary, Op, Type, Value};

/// The steps that one question may take.
const FUEL: u32 = 64;
/// The most facts in one proof.
const DEPTH: u32 = 3;
/// How many of a value's latest relations are tried.
const RELATIONS: usize = 6;
/// How many operations deep a sum is spelt out.
const LEVELS: u32 = 4;

impl Facts<'_, '_> {
    /// Starts a new question.
    pub fn refuel(&self) {
        self.fuel.set(FUEL);
    }

    fn spend(&self) -> bool {
        self.fuel.replace(self.fuel.get().saturating_sub(1)) > 0
    }

    /// Whether `a + gap <= b` is proved.
    pub fn is_at_most(&self, a: Value, b: Value, gap: i128) -> bool {
        let (below, above) = (self.graph.range(a), self.graph.range(b));
        if below.high + gap <= above.low || below.low + gap > above.high || a == b {
            return below.high + gap <= above.low || a == b && gap <= 0;
        }
        self.refuel();
        let goal = self.sum(b).offset(-gap).minus(&self.sum(a));
        self.refuel();
        self.holds(goal, DEPTH)
    }

    /// The bounds of `a + b` or `a - b`, if that is proved not to wrap.
    pub fn bounds_of(&self, op: Binary, a: Value, b: Value) -> Option<Range> {
        self.refuel();
        let sign = if op == Binary::Add { 1 } else { -1 };
        self.bounds_within(self.sum(a).plus(&self.sum(b), sign)?, self.graph.ty(a))
    }

    /// The bounds of an operation whose parts may wrap, if the whole is proved not to.
    pub fn bounds_of_wrapped(&self, op: Binary, a: Value, b: Value) -> Option<Range> {
        self.refuel();
        let sum = self.congruent(Op::Binary(op, a, b), LEVELS)?;
        self.bounds_within(sum, self.graph.ty(a))
    }

    fn bounds(&self, sum: &Linear) -> Range {
        let mut bounds = Range::new(sum.constant, sum.constant);
        for &(value, factor) in sum.terms() {
            let range = self.graph.range(value);
            let [a, b] = [range.low, range.high].map(|end| end * i128::from(factor));
            bounds = Range::new(bounds.low + a.min(b), bounds.high + a.max(b));
        }
        bounds
    }

    /// The bounds of a sum, if it is proved to fit a type.
    fn bounds_within(&self, sum: Linear, ty: Type) -> Option<Range> {
        let full = Range::full(ty);
        let fits = self.holds(Some(sum.offset(-full.low)), DEPTH - 1)
            && self.holds(Linear::constant(full.high).minus(&sum), DEPTH - 1);
        fits.then(|| full.meet(self.bounds(&sum)))
    }

    /// A sum that equals a value.
    pub fn sum(&self, value: Value) -> Linear {
        if let Some(number) = self.number(value) {
            return Linear::constant(number);
        }
        let spelt = match self.op(value).filter(|_| self.spend()) {
            Some(Op::Cast(ty, source)) if self.graph.range(source).fits(ty) => {
                Some(self.sum(source))
            }
            // More may be known of an operand than of the parts that it was made from.
            Some(op) => [LEVELS, 1].into_iter().find_map(|levels| {
                let sum = self.congruent(op, levels)?;
                self.bounds_within(sum, self.graph.ty(value)).and(Some(sum))
            }),
            None => None,
        };
        spelt.unwrap_or_else(|| Linear::value(value))
    }

    /// A sum that wraps to an operation's result.
    fn congruent(&self, op: Op, levels: u32) -> Option<Linear> {
        let Op::Binary(op, a, b) = op else {
            return None;
        };
        let signed = |value| Some(self.graph.scalar(value)?.signed());
        let part = |value| match (signed(value), self.op(value)) {
            (Some(number), _) => Linear::constant(number),
            (_, Some(Op::Cast(..))) => self.sum(value),
            (_, op) => (op.filter(|_| levels > 1))
                .and_then(|op| self.congruent(op, levels - 1))
                .unwrap_or_else(|| Linear::value(value)),
        };
        match op {
            Binary::Add => part(a).plus(&part(b), 1),
            Binary::Sub => part(a).minus(&part(b)),
            Binary::Mul => signed(b).and_then(|factor| part(a).times(factor)),
            Binary::Shl => self.power(a, b).and_then(|factor| part(a).times(factor)),
            _ => None,
        }
    }

    /// What shifting `a` by `b` multiplies or divides by.
    fn power(&self, a: Value, b: Value) -> Option<i128> {
        Some(1 << (self.number(b)? as u32 % self.graph.ty(a).bits()))
    }

    /// Whether a sum is proved not to be negative.
    fn holds(&self, goal: Option<Linear>, depth: u32) -> bool {
        let Some(goal) = goal else { return false };
        let bounds = self.bounds(&goal);
        if bounds.low >= 0 || bounds.high < 0 || depth == 0 {
            return bounds.low >= 0;
        }
        // Short proofs first, lest a long dead end take all the fuel.
        (0..depth).any(|depth| {
            let mut values = goal.terms().iter().map(|term| term.0);
            values.any(|value| self.holds_without(&goal, value, depth))
        })
    }

    /// Whether a goal is proved by replacing one of its values with a bound on it.
    fn holds_without(&self, goal: &Linear, value: Value, depth: u32) -> bool {
        let wanted = goal.factor(value);
        let using = |fact: Option<Linear>| {
            fact.is_some_and(|fact| {
                let had = fact.factor(value);
                let rest = || goal.times(had.abs())?.plus(&fact, -wanted.abs());
                // A multiple of `had` that is above `-|had|` is not negative.
                let rest = || Some(rest()?.offset(had.abs() - 1));
                had.signum() == wanted.signum() && self.spend() && self.holds(rest(), depth)
            })
        };
        let mut relations = self.relations(value).iter().rev().take(RELATIONS);
        if relations.any(|&fact| using(Some(fact))) {
            return true;
        }
        let Some(op @ (Op::Binary(..) | Op::Select(..))) = self.op(value) else {
            return false;
        };
        if !self.spend() {
            return false;
        }
        let this = Linear::value(value);
        let at_most = |bound, gap: i128| self.sum(bound).offset(-gap).minus(&this);
        let as_if = |other| {
            using(if wanted > 0 {
                this.minus(&self.sum(other))
            } else {
                at_most(other, 0)
            })
        };
        let natural = |value| self.graph.range(value).low >= 0;
        let positive = |value| self.graph.range(value).low > 0;
        let quotient = |a, by: i128| {
            let rest = self.sum(a).plus(&this, -by);
            using(rest) || using(rest.and_then(|rest| Linear::constant(by - 1).minus(&rest)))
        };
        match op {
            Op::Binary(op, a, b) => match op {
                Binary::Min | Binary::Max if (op == Binary::Min) == (wanted < 0) => {
                    as_if(a) || as_if(b)
                }
                Binary::Min | Binary::Max => as_if(a) && as_if(b),
                Binary::Shr if let Some(by) = self.power(a, b) => quotient(a, by),
                Binary::Div if natural(a) && positive(b) => match self.number(b) {
                    Some(by) => quotient(a, by),
                    None => using(at_most(a, 0)),
                },
                _ if wanted > 0 => false,
                Binary::Shr => natural(a) && as_if(a),
                Binary::Rem if natural(a) && positive(b) => using(at_most(b, 1)) || as_if(a),
                Binary::And => natural(a) && as_if(a) || natural(b) && as_if(b),
                _ => false,
            },
            Op::Select(_, yes, no) => as_if(yes) && as_if(no),
            _ => false,
        }
    }
}

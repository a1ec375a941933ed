//! What is known at one point of the walk: how values are defined, their ranges and relations.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::linear::Linear;
use crate::optimise::graph::Graph;
use crate::optimise::range::{Range, is_tracked};
use crate::{Binary, Op, Type, Unary, Value};

enum Undo {
    Range(Value, Range),
    Relation(Value),
}

/// The graph's notes hold the ranges, which are narrower than usual while a fact is in force.
pub(super) struct Facts<'g, 'a> {
    pub graph: &'g mut Graph<'a>,
    ops: Vec<Option<Op>>,
    /// Sums that are not negative, under each of their values.
    relations: FxHashMap<Value, Vec<Linear>>,
    undo: Vec<Undo>,
    /// The steps left to the proof under way.
    pub fuel: Cell<u32>,
}

impl<'g, 'a> Facts<'g, 'a> {
    pub fn new(graph: &'g mut Graph<'a>) -> Self {
        Self {
            ops: vec![None; graph.notes.len()],
            graph,
            relations: FxHashMap::default(),
            undo: Vec::new(),
            fuel: Cell::new(0),
        }
    }

    pub fn op(&self, value: Value) -> Option<Op> {
        *self.ops.get(value.index())?
    }

    /// The only number that a value can be here.
    pub fn number(&self, value: Value) -> Option<i128> {
        self.graph.range(value).single()
    }

    pub fn relations(&self, value: Value) -> &[Linear] {
        self.relations.get(&value).map_or(&[], Vec::as_slice)
    }

    pub fn define(&mut self, value: Value, op: Op, range: Range) {
        if self.ops.len() <= value.index() {
            self.ops.resize(value.index() + 1, None);
        }
        self.ops[value.index()] = Some(op);
        self.graph.notes[value.index()].range = range;
    }

    /// A point to [`forget`](Self::forget) back to.
    pub fn mark(&self) -> usize {
        self.undo.len()
    }

    pub fn forget(&mut self, mark: usize) {
        for undo in self.undo.drain(mark..).rev() {
            match undo {
                Undo::Range(value, range) => self.graph.notes[value.index()].range = range,
                Undo::Relation(value) => drop(self.relations.entry(value).or_default().pop()),
            }
        }
    }

    /// Makes what has been learnt of some values since `mark` hold wherever they are used.
    pub fn keep(&mut self, mark: usize, lasts: impl Fn(Value) -> bool) {
        let mut recent = self.undo.split_off(mark);
        recent.retain(|undo| !matches!(*undo, Undo::Range(value, _) if lasts(value)));
        self.undo.append(&mut recent);
    }

    /// Narrows a value's range from here on.
    pub fn refine(&mut self, value: Value, range: Range) {
        let old = self.graph.range(value);
        let new = old.meet(range);
        if new != old {
            self.undo.push(Undo::Range(value, old));
            self.graph.notes[value.index()].range = new;
            if let Some(Op::Cast(ty, source)) = self.op(value)
                && self.graph.range(source).fits(ty)
            {
                self.refine(source, new);
            }
        }
    }

    /// Narrows the range of a header's parameter for good. Gives what it was on entering the loop,
    /// which was at `mark`.
    pub fn settle(&mut self, param: Value, range: Range, mark: usize) -> Range {
        let saved = self.undo[mark..].iter_mut().find_map(|undo| match undo {
            Undo::Range(value, saved) if *value == param => Some(saved),
            _ => None,
        });
        let lasting = saved.unwrap_or(&mut self.graph.notes[param.index()].range);
        std::mem::replace(lasting, lasting.meet(range))
    }

    /// Takes in how a header's parameter stands to its first value.
    pub fn learn_trend(&mut self, param: Value, first: Value, range: Range) {
        let note = &mut self.graph.notes[param.index()];
        let (rises, falls) = (note.rises, note.falls);
        let low = if rises { range.low } else { note.range.low };
        let high = if falls { range.high } else { note.range.high };
        note.range = note.range.meet(Range::new(low, high));
        if rises {
            self.learn_at_most(first, param, 0);
        }
        if falls {
            self.learn_at_most(param, first, 0);
        }
    }

    /// Takes in the outcome of a test.
    pub fn learn(&mut self, condition: Value, truth: bool) {
        if self.number(condition).is_some() {
            return;
        }
        self.refine(condition, Range::exactly(truth.into()));
        match self.op(condition) {
            Some(Op::Unary(Unary::Not, opposite)) => self.learn(opposite, !truth),
            Some(Op::Binary(op, a, b)) if is_tracked(self.graph.ty(a)) => match (op, truth) {
                (Binary::And, true) | (Binary::Or, false) => {
                    self.learn(a, truth);
                    self.learn(b, truth);
                }
                (Binary::Lt, true) => self.learn_at_most(a, b, 1),
                (Binary::Lt, false) => self.learn_at_most(b, a, 0),
                (Binary::Eq, true) => {
                    self.learn_at_most(a, b, 0);
                    self.learn_at_most(b, a, 0);
                }
                (Binary::Eq, false) if self.is_at_most(a, b, 0) => self.learn_at_most(a, b, 1),
                (Binary::Eq, false) if self.is_at_most(b, a, 0) => self.learn_at_most(b, a, 1),
                (Binary::AddOverflows, false) if !self.graph.ty(a).is_signed() => {
                    let most = Linear::constant(Range::full(self.graph.ty(a)).high);
                    self.refuel();
                    let room = most.minus(&self.sum(a));
                    self.relate(room.and_then(|room| room.minus(&self.sum(b))));
                }
                _ => {}
            },
            _ => {}
        }
    }

    /// Takes in that `a + gap <= b`.
    fn learn_at_most(&mut self, a: Value, b: Value, gap: i128) {
        self.refuel();
        let relation = self.sum(b).offset(-gap).minus(&self.sum(a));
        let (below, above) = (self.graph.range(a), self.graph.range(b));
        self.refine(a, Range::new(below.low, above.high - gap));
        self.refine(b, Range::new(below.low + gap, above.high));
        self.relate(relation);
    }

    /// Takes in that a sum is not negative.
    fn relate(&mut self, relation: Option<Linear>) {
        let Some(relation) = relation else { return };
        if let [(value, factor)] = *relation.terms() {
            let bound = relation.constant.div_euclid(i128::from(factor).abs());
            let old = self.graph.range(value);
            return match factor > 0 {
                true => self.refine(value, Range::new(-bound, old.high)),
                false => self.refine(value, Range::new(old.low, bound)),
            };
        }
        for &(value, _) in relation.terms() {
            self.relations.entry(value).or_default().push(relation);
            self.undo.push(Undo::Relation(value));
        }
    }

    /// The range of an operation's result here.
    pub fn estimate(&mut self, op: Op) -> Range {
        let range = self.graph.range_of(op, |value| self.graph.range(value));
        match op {
            _ if range.single().is_some() => range,
            Op::Binary(op, a, b) if is_tracked(self.graph.ty(a)) => self
                .estimate_binary(op, a, b, range)
                .map_or(range, |found| range.meet(found)),
            // Often an arm wraps only when the other one is chosen.
            Op::Select(condition, yes, no) if self.graph.ty(yes) == Type::U64 => {
                let [yes, no] = [(yes, true), (no, false)].map(|(arm, truth)| {
                    let mark = self.mark();
                    self.learn(condition, truth);
                    let mut range = self.graph.range(arm);
                    if let Some(op @ Op::Binary(..)) = self.op(arm) {
                        range = range.meet(self.estimate(op));
                    }
                    self.forget(mark);
                    range
                });
                range.meet(yes.join(no))
            }
            _ => range,
        }
    }

    fn estimate_binary(&self, op: Binary, a: Value, b: Value, range: Range) -> Option<Range> {
        let ty = self.graph.ty(a);
        let truth = |truth: bool| Some(Range::exactly(truth.into()));
        match op {
            Binary::Lt if self.is_at_most(a, b, 1) => truth(true),
            Binary::Lt if self.is_at_most(b, a, 0) => truth(false),
            Binary::Eq if a == b => truth(true),
            Binary::Eq if self.is_at_most(a, b, 1) || self.is_at_most(b, a, 1) => truth(false),
            Binary::AddOverflows => self.bounds_of(Binary::Add, a, b).and(truth(false)),
            Binary::SubOverflows => self.bounds_of(Binary::Sub, a, b).and(truth(false)),
            Binary::Sub if range.fills(ty) => self.bounds_of(op, a, b),
            Binary::Add if range.fills(ty) && ty == Type::U64 => self.bounds_of_wrapped(op, a, b),
            _ => None,
        }
    }
}

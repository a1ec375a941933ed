//! Gives a loop a copy without checks, to run when one test before it shows that all would pass.
//! Otherwise the loop runs as it was, so an item faults just where it would have.

use rustc_hash::FxHashMap;

use super::flow::{Flow, Loop};
use super::graph::{Block, Definition, Exit, Graph};
use super::hoist::is_movable;
use super::induction::counters;
use super::range::{Range, is_tracked};
use crate::Binary::{self, *};
use crate::{Op, Stmt, Type, Unary, Value};

/// The largest loop that is copied.
const LARGEST: usize = 400;
/// The most statements that all the copies may have.
const GROWTH: usize = 4000;

/// Gives whether anything changed, which leaves variables in the graph.
pub(super) fn version(graph: &mut Graph) -> bool {
    let flow = Flow::of(graph);
    let definitions = graph.definitions();
    let (mut chosen, mut regions, mut room) = (Vec::new(), Vec::new(), GROWTH);
    for (index, turning) in flow.loops.iter().enumerate() {
        let size = graph.size(turning.blocks.iter().copied());
        let plain =
            |&at: &usize| flow.loop_of[at] == Some(index) && !graph.blocks[at].is_collective();
        if size > LARGEST.min(room) || !turning.blocks.iter().all(plain) {
            continue;
        }
        let mut forecast = Forecast {
            graph,
            definitions: &definitions,
            turning,
            fixed: FxHashMap::default(),
            spans: FxHashMap::default(),
            needs: Vec::new(),
        };
        if let Some((passes, faults)) = forecast.checks(&flow.spine(turning)) {
            room -= size;
            regions.push(turning.blocks.clone());
            chosen.push((turning, passes, faults));
        }
    }
    if chosen.is_empty() {
        return false;
    }
    graph.isolate(&mut regions);
    for (region, (turning, passes, faults)) in regions.iter().zip(chosen) {
        let copy_of = graph.copy(region);
        for fault in faults {
            graph.blocks[copy_of(fault)] = Block::ending(Exit::Stop(Stmt::Unreachable));
        }
        let firsts = graph.blocks[turning.entry].exit.arguments().to_vec();
        let [fast, slow] = [copy_of(turning.header), turning.header]
            .map(|header| graph.add_block(Block::ending(Exit::Jump(header, firsts.clone()))));
        graph.blocks[turning.entry].exit = Exit::Branch(passes, fast, slow);
    }
    true
}

/// The least and the most that a value is in any turn. Neither is negative.
type Span = [Value; 2];

/// Works out, before a loop, what happens in it.
struct Forecast<'g, 'a> {
    graph: &'g mut Graph<'a>,
    definitions: &'g [Definition],
    turning: &'g Loop,
    fixed: FxHashMap<Value, Option<Value>>,
    /// Each span, and what must be true for it to be right.
    spans: FxHashMap<Value, Option<(Span, Vec<Value>)>>,
    /// What must be true for the spans in use to be right.
    needs: Vec<Value>,
}

impl Forecast<'_, '_> {
    /// A value that is true only if some checks pass in every turn, and the faults of those checks.
    fn checks(&mut self, spine: &[usize]) -> Option<(Value, Vec<usize>)> {
        let (mut all, mut faults) = (Vec::new(), Vec::new());
        for &block in spine {
            let Exit::Branch(condition, yes, no) = self.graph.blocks[block].exit else {
                continue;
            };
            for (arm, stays) in [(no, true), (yes, false)] {
                self.needs.clear();
                if !self.turning.contains(arm) {
                    self.guard(condition, stays);
                } else if self.graph.blocks[arm].is_fault()
                    && self.always(condition, stays).is_some()
                {
                    all.append(&mut self.needs);
                    faults.push(arm);
                }
            }
        }
        let passes = all.into_iter().reduce(|a, b| self.binary(And, a, b))?;
        Some((passes, faults))
    }

    fn op(&mut self, op: Op) -> Value {
        self.graph.append(self.turning.entry, op)
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.op(Op::Binary(op, a, b))
    }

    fn with(&mut self, op: Binary, a: Value, number: i128) -> Value {
        let b = self.graph.integer(self.graph.ty(a), number);
        self.binary(op, a, b)
    }

    fn need(&mut self, condition: Value, truth: bool) {
        let need = if truth {
            condition
        } else {
            self.op(Op::Unary(Unary::Not, condition))
        };
        self.needs.push(need);
    }

    fn need_natural(&mut self, value: Value) {
        let negative = self.with(Lt, value, 0);
        self.need(negative, false);
    }

    /// Takes a counter's span, for what comes later in a turn, from a test that ends the loop. If
    /// the span is empty or wraps, that test fails at once and the span does not matter.
    fn guard(&mut self, condition: Value, stays: bool) -> Option<()> {
        let Op::Binary(Lt, a, b) = self.definitions[condition.index()].op? else {
            return None;
        };
        let (below, above) = if stays { (a, b) } else { (b, a) };
        let params = &self.graph.blocks[self.turning.header].params;
        let first = |param| {
            let position = params.iter().position(|&other| other == param)?;
            Some(self.graph.blocks[self.turning.entry].exit.arguments()[position])
        };
        let (param, span) = if self.graph.notes[below.index()].rises
            && let Some(first) = first(below)
        {
            let end = self.fixed(above)?;
            // So that the copy can count in 32 bits.
            if self.graph.ty(end) == Type::U64 && self.graph.source.narrow {
                let short = self.with(Le, end, i32::MAX.into());
                self.need(short, true);
            }
            let mut last = self.with(Sub, end, stays.into());
            let counters = counters(self.graph, self.definitions, self.turning);
            if let Some(counter) = counters
                .iter()
                .find(|counter| counter.param == below && counter.step > 1)
            {
                let way = self.binary(Sub, last, first);
                let beyond = self.with(Rem, way, counter.step);
                last = self.binary(Sub, last, beyond);
            }
            (below, [first, last])
        } else {
            let first = first(above).filter(|_| self.graph.notes[above.index()].falls)?;
            let end = self.fixed(below)?;
            (above, [self.with(Add, end, stays.into()), first])
        };
        self.need_natural(span[0]);
        self.spans.retain(|_, span| span.is_some());
        self.spans.insert(param, Some((span, self.needs.clone())));
        Some(())
    }

    /// Adds the needs under which a test always has this outcome.
    fn always(&mut self, condition: Value, truth: bool) -> Option<()> {
        if let Some(fixed) = self.fixed(condition) {
            self.need(fixed, truth);
            return Some(());
        }
        match (self.definitions[condition.index()].op?, truth) {
            (Op::Unary(Unary::Not, opposite), _) => self.always(opposite, !truth)?,
            (Op::Binary(And, a, b), true) | (Op::Binary(Or, a, b), false) => {
                self.always(a, truth)?;
                self.always(b, truth)?;
            }
            (Op::Binary(Lt, a, b), _) => {
                let (a, b) = (self.span(a)?, self.span(b)?);
                let worst = self.binary(Lt, a[usize::from(truth)], b[usize::from(!truth)]);
                self.need(worst, truth);
            }
            (Op::Binary(AddOverflows, a, b), false) => drop(self.span_of(Add, a, b)?),
            (Op::Binary(SubOverflows, a, b), false) => drop(self.span_of(Sub, a, b)?),
            (Op::Binary(MulOverflows, a, b), false) => drop(self.span_of(Mul, a, b)?),
            _ => return None,
        }
        Some(())
    }

    /// What a value is, before the loop, if it is the same in every turn.
    fn fixed(&mut self, value: Value) -> Option<Value> {
        let Definition { block, op } = self.definitions[value.index()];
        if !self.turning.contains(block) {
            return Some(value);
        }
        if let Some(&known) = self.fixed.get(&value) {
            return known;
        }
        let mut all = true;
        let op = op
            .filter(|&op| is_movable(self.graph, op))?
            .map_operands(|operand| {
                let fixed = self.fixed(operand);
                all &= fixed.is_some();
                fixed.unwrap_or(operand)
            });
        let fixed = all.then(|| self.op(op));
        self.fixed.insert(value, fixed);
        fixed
    }

    /// A value's span. What it needs is added to the needs.
    fn span(&mut self, value: Value) -> Option<Span> {
        if !self.spans.contains_key(&value) {
            let outer = std::mem::take(&mut self.needs);
            let span = self.find_span(value);
            let mut needs = std::mem::replace(&mut self.needs, outer);
            needs.sort_unstable();
            needs.dedup();
            self.spans.insert(value, span.map(|span| (span, needs)));
        }
        let (span, needs) = self.spans[&value].as_ref()?;
        self.needs.extend(needs);
        Some(*span)
    }

    fn find_span(&mut self, value: Value) -> Option<Span> {
        let ty = self.graph.ty(value);
        if !ty.is_integer() || !is_tracked(ty) {
            return None;
        }
        if let Some(fixed) = self.fixed(value) {
            self.need_natural(fixed);
            return Some([fixed; 2]);
        }
        match self.definitions[value.index()].op? {
            Op::Cast(_, a) => {
                let span = self.span(a)?;
                let most = Range::full(ty).high.min(Range::full(self.graph.ty(a)).high);
                let fits = self.with(Le, span[1], most);
                self.need(fits, true);
                Some(span.map(|end| self.op(Op::Cast(ty, end))))
            }
            Op::Binary(op, a, b) => match (op, self.graph.scalar(b).map(|b| b.signed())) {
                (Add, Some(number @ ..0)) if number > -1 << (ty.bits() - 1) => {
                    let taken = self.graph.integer(ty, -number);
                    let a = self.span(a)?;
                    self.combine(Sub, a, [taken; 2])
                }
                (Shl, Some(amount @ 0..)) if amount < i128::from(ty.bits()) - 1 => {
                    let factor = self.graph.integer(ty, 1 << amount);
                    let a = self.span(a)?;
                    self.combine(Mul, a, [factor; 2])
                }
                (Shr | Div, Some(1..)) => Some(self.span(a)?.map(|end| self.binary(op, end, b))),
                _ => self.span_of(op, a, b),
            },
            _ => None,
        }
    }

    fn span_of(&mut self, op: Binary, a: Value, b: Value) -> Option<Span> {
        let (a, b) = (self.span(a)?, self.span(b)?);
        self.combine(op, a, b)
    }

    fn combine(&mut self, op: Binary, a: Span, mut b: Span) -> Option<Span> {
        let wraps = match op {
            Add => Some(self.binary(AddOverflows, a[1], b[1])),
            Mul => Some(self.binary(MulOverflows, a[1], b[1])),
            Sub => {
                b.reverse();
                Some(self.binary(Lt, a[0], b[0]))
            }
            Min | Max => None,
            _ => return None,
        };
        if let Some(wraps) = wraps {
            self.need(wraps, false);
        }
        Some([0, 1].map(|end| self.binary(op, a[end], b[end])))
    }
}

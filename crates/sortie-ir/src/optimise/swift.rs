//! Gives a kernel a second, *swift* body, without the checks that the host can make for a whole
//! launch from its arguments: those of stencils and matrices, above all.
//!
//! A launch that fails the [`Precondition`] runs the first body, and faults just where it would
//! have. The swift body also takes the arguments that indices come from to fit 32 bits.

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{Flow, Visit};
use super::graph::{Block, Definition, Exit, Graph};
use super::precondition::{Precondition, Rule, Step};
use super::range::{Range, is_tracked};
use crate::Binary::{self, *};
use crate::{Builtin, Kernel, Memory, Op, Shape, Stmt, Type, Unary, Value};

/// The largest body that is copied.
const LARGEST: usize = 1200;
/// The most steps that the host is asked to take for a launch.
const MOST_STEPS: usize = 400;
/// A value with a wider range than this is not expected to make a valid index by itself.
const WIDEST: i128 = 1 << 16;

/// Whether a kernel is worth a closer look.
pub(super) fn suits(kernel: &Kernel) -> bool {
    let (mut size, mut faults) = (0, false);
    kernel.walk(|stmt| {
        size += 1;
        faults |= matches!(stmt, Stmt::Fault(..));
    });
    let plain = kernel.shape == Shape::Items && kernel.narrow && kernel.functions.is_empty();
    plain && faults && size <= LARGEST
}

/// Makes a graph swift, if any check can go. Its ranges must have just been noted.
pub(super) fn drop_checks(graph: &mut Graph) -> Option<Precondition> {
    let flow = Flow::of(graph);
    let mut survey = Survey {
        definitions: graph.definitions(),
        graph,
        steps: Vec::new(),
        natures: Vec::new(),
        current: FxHashMap::default(),
        undo: Vec::new(),
        arrivals: FxHashMap::default(),
        uniform: Vec::new(),
        faults: Vec::new(),
    };
    let mut marks = Vec::new();
    for visit in flow.walk() {
        match visit {
            Visit::Enter(block) => {
                marks.push(survey.undo.len());
                survey.block(block, &flow);
            }
            Visit::Leave(_) => survey.forget(marks.pop()?),
        }
    }
    let (steps, short) = survey.needed();
    // Beside a loop, a check that is made once costs too little to be worth a copy.
    let repeats = |&fault: &usize| flow.loop_of[fault].is_some() || flow.loops.is_empty();
    if !survey.faults.iter().any(repeats) || steps.len() > MOST_STEPS {
        return None;
    }
    for fault in survey.faults {
        graph.blocks[fault] = Block::ending(Exit::Stop(Stmt::Unreachable));
    }
    shorten(graph, &short);
    Some(Precondition::new(steps))
}

/// Cuts these values to 32 bits, which shows their range.
fn shorten(graph: &mut Graph, values: &FxHashSet<Value>) {
    for block in 0..graph.blocks.len() {
        for mut stmt in std::mem::take(&mut graph.blocks[block].stmts) {
            if let Stmt::Let(value, op) = &mut stmt
                && values.contains(value)
            {
                let long = graph.value(Type::U64);
                graph.blocks[block].stmts.push(Stmt::Let(long, *op));
                *op = Op::Cast(Type::U64, graph.append(block, Op::Cast(Type::U32, long)));
            }
            graph.blocks[block].stmts.push(stmt);
        }
    }
}

/// How much a launch's arguments say of a value.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum Nature {
    /// It may be as large as any data makes it.
    Free,
    Capped,
    /// It is the same for every item.
    Uniform,
}

struct Survey<'a> {
    graph: &'a Graph<'a>,
    definitions: Vec<Definition>,
    steps: Vec<Step>,
    natures: Vec<Nature>,
    /// The step that best bounds each value here.
    current: FxHashMap<Value, usize>,
    undo: Vec<(Value, usize)>,
    /// For each parameter, the step that bounds it on the ways in so far.
    arrivals: FxHashMap<Value, usize>,
    /// The uniform values that might be cut to 32 bits, with their steps.
    uniform: Vec<(Value, usize)>,
    /// The faults that the precondition rules out.
    faults: Vec<usize>,
}

impl Survey<'_> {
    fn add(&mut self, ty: Type, known: Range, rule: Rule) -> usize {
        let of = |step: usize| self.natures[step];
        let varying = |nature: Nature| nature.min(Nature::Capped);
        let nature = match rule {
            Rule::Anything => Nature::Free,
            Rule::Argument(_) => Nature::Uniform,
            Rule::Item => Nature::Capped,
            Rule::Cast(a) | Rule::Above(a, ..) | Rule::Unequal(a, _) => of(a),
            Rule::Binary(Min | And, a, b) => of(a).min(of(b)).max(varying(of(a).max(of(b)))),
            Rule::Binary(Rem, a, b) | Rule::Below(a, b, _) => of(a).max(varying(of(b))),
            Rule::Binary(_, a, b) => of(a).min(of(b)),
            Rule::Either(a, b) => varying(of(a).min(of(b))),
        };
        self.natures.push(match known.high - known.low {
            0 => Nature::Uniform,
            ..WIDEST => nature.max(Nature::Capped),
            _ => nature,
        });
        self.steps.push(Step {
            ty,
            rule,
            known,
            wanted: None,
        });
        self.steps.len() - 1
    }

    fn about(&mut self, value: Value, rule: Rule) -> usize {
        self.add(self.graph.ty(value), self.graph.range(value), rule)
    }

    fn step(&mut self, value: Value) -> usize {
        let step = self.current.get(&value).copied();
        let step = step.unwrap_or_else(|| self.about(value, Rule::Anything));
        self.current.insert(value, step);
        step
    }

    fn is_integer(&self, value: Value) -> bool {
        let ty = self.graph.ty(value);
        ty.is_integer() && is_tracked(ty)
    }

    fn forget(&mut self, mark: usize) {
        self.current.extend(self.undo.drain(mark..).rev());
    }

    fn block(&mut self, index: usize, flow: &Flow) {
        let blocks = &self.graph.blocks;
        if let [from] = flow.sources[index][..]
            && let Exit::Branch(condition, yes, _) = blocks[from].exit
        {
            self.learn(condition, index == yes);
        }
        for (value, op) in blocks[index].definitions() {
            if self.is_integer(value) {
                let step = match op {
                    Some(op) => self.operation(value, op),
                    None => self.parameter(value, flow.is_header(index)),
                };
                if self.natures[step] == Nature::Uniform
                    && self.graph.ty(value) == Type::U64
                    && !self.graph.range(value).fits(Type::U32)
                {
                    self.uniform.push((value, step));
                }
                self.current.insert(value, step);
            }
        }
        match blocks[index].exit {
            Exit::Jump(target, ref arguments) if target > index => {
                for (&param, &argument) in blocks[target].params.iter().zip(arguments) {
                    let mut step = self.step(argument);
                    if let Some(&other) = self.arrivals.get(&param) {
                        step = self.about(param, Rule::Either(step, other));
                    }
                    self.arrivals.insert(param, step);
                }
            }
            Exit::Branch(condition, yes, no) => {
                for (arm, passes) in [(no, true), (yes, false)] {
                    let mut tests = Vec::new();
                    if blocks[arm].is_fault() && self.tests(condition, passes, &mut tests) {
                        for (step, truth) in tests {
                            self.steps[step].wanted = Some(Range::exactly(truth.into()));
                        }
                        self.faults.push(arm);
                    }
                }
            }
            _ => {}
        }
    }

    fn parameter(&mut self, param: Value, of_header: bool) -> usize {
        let (first, note) = (self.arrivals[&param], self.graph.notes[param.index()]);
        if !of_header {
            return first;
        }
        let any = self.about(param, Rule::Anything);
        match (note.rises, note.falls) {
            (true, _) => self.about(param, Rule::Above(any, first, 0)),
            (_, true) => self.about(param, Rule::Below(any, first, 0)),
            _ => any,
        }
    }

    fn operation(&mut self, value: Value, op: Op) -> usize {
        let rule = match op {
            Op::Builtin(Builtin::Item) => Rule::Item,
            Op::Load(ty, memory, index) => {
                match (self.graph.source.memory(memory), self.graph.scalar(index)) {
                    (&Memory::Arguments { bytes }, Some(offset))
                        if offset.bits() + u128::from(ty.bytes()) <= bytes.into() =>
                    {
                        Rule::Argument(offset.bits() as usize)
                    }
                    _ => Rule::Anything,
                }
            }
            Op::Cast(_, a) if self.is_integer(a) => Rule::Cast(self.step(a)),
            // What is divided may be a hash, and matters little.
            Op::Binary(Rem, a, b) if self.graph.range(a).low >= 0 => {
                Rule::Binary(Rem, self.about(a, Rule::Anything), self.step(b))
            }
            Op::Binary(op, a, b) => Rule::Binary(op, self.step(a), self.step(b)),
            Op::Select(condition, yes, no) => {
                let [yes, no] = [(yes, true), (no, false)].map(|(arm, truth)| {
                    let mark = self.undo.len();
                    self.learn(condition, truth);
                    // Often an arm wraps only when the other one is chosen.
                    let step = match self.definitions[arm.index()].op {
                        Some(op @ Op::Binary(Add | Sub, ..)) => self.operation(arm, op),
                        _ => self.step(arm),
                    };
                    self.forget(mark);
                    step
                });
                Rule::Either(yes, no)
            }
            _ => Rule::Anything,
        };
        self.about(value, rule)
    }

    /// The comparisons of integers that a condition's outcome implies, with theirs. Gives whether
    /// they imply it in turn.
    fn comparisons(&self, condition: Value, truth: bool, all: &mut Vec<Comparison>) -> bool {
        match (self.definitions[condition.index()].op, truth) {
            (Some(Op::Unary(Unary::Not, opposite)), _) => self.comparisons(opposite, !truth, all),
            (Some(Op::Binary(And, a, b)), true) | (Some(Op::Binary(Or, a, b)), false)
                if all.len() < 16 =>
            {
                self.comparisons(a, truth, all) & self.comparisons(b, truth, all)
            }
            (Some(Op::Binary(op, a, b)), _) => {
                all.push((op, a, b, truth));
                self.is_integer(a)
            }
            _ => false,
        }
    }

    fn learn(&mut self, condition: Value, truth: bool) {
        let mut all = Vec::new();
        self.comparisons(condition, truth, &mut all);
        all.retain(|comparison| self.is_integer(comparison.1));
        for (op, a, b, truth) in all {
            let (x, y) = (self.step(a), self.step(b));
            let rules = match (op, truth) {
                (Lt, true) => [Rule::Below(x, y, 1), Rule::Above(y, x, 1)],
                (Lt, false) => [Rule::Above(x, y, 0), Rule::Below(y, x, 0)],
                (Eq, false) => [Rule::Unequal(x, y), Rule::Unequal(y, x)],
                _ => continue,
            };
            for ((value, old), rule) in [(a, x), (b, y)].into_iter().zip(rules) {
                if self.natures[old] != Nature::Uniform {
                    let step = self.about(value, rule);
                    self.current.insert(value, step);
                    self.undo.push((value, old));
                }
            }
        }
    }

    /// Adds steps, and the outcomes that they must have for a condition to have this one. Gives
    /// whether that is enough, and likely.
    fn tests(&mut self, condition: Value, truth: bool, tests: &mut Vec<(usize, bool)>) -> bool {
        let mut all = Vec::new();
        self.comparisons(condition, truth, &mut all)
            && all.into_iter().all(|(op, a, b, truth)| {
                let (a, b) = (self.step(a), self.step(b));
                let (x, y) = (self.natures[a], self.natures[b]);
                let rule = Rule::Binary(op, a, b);
                tests.push((self.add(Type::Bool, Range::full(Type::Bool), rule), truth));
                // Ranges cannot compare two values that vary together, nor find a gap in one.
                match op {
                    AddOverflows | MulOverflows => x.min(y) >= Nature::Capped,
                    Eq => x.min(y) == Nature::Uniform,
                    _ => x.min(y) >= Nature::Capped && x.max(y) == Nature::Uniform,
                }
            })
    }

    /// The steps that the tests depend on, and the uniform values among them, which must be short.
    fn needed(&self) -> (Vec<Step>, FxHashSet<Value>) {
        let mut steps = self.steps.clone();
        let mut needed = Vec::from_iter(steps.iter().map(|step| step.wanted.is_some()));
        for (index, step) in steps.iter().enumerate().rev() {
            step.rule.map_steps(|source| {
                needed[source] |= needed[index];
                source
            });
        }
        let mut short = FxHashSet::default();
        for &(value, step) in self.uniform.iter().filter(|uniform| needed[uniform.1]) {
            steps[step].wanted = Some(Range::full(Type::U32));
            short.insert(value);
        }
        let (mut kept, mut numbers) = (Vec::new(), Vec::new());
        for (step, needed) in steps.into_iter().zip(needed) {
            numbers.push(kept.len());
            let rule = step.rule.map_steps(|source| numbers[source]);
            kept.extend(needed.then_some(Step { rule, ..step }));
        }
        (kept, short)
    }
}

/// An operation on two values, and its outcome.
type Comparison = (Binary, Value, Value, bool);

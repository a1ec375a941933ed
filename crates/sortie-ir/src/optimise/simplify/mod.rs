//! One walk down the tree of dominators that numbers values, applies algebra, forwards loads and
//! decides branches, using what the branches above have shown.

mod algebra;
mod facts;
mod linear;
mod prove;

use rustc_hash::FxHashMap;

use super::flow::{Flow, Visit};
use super::graph::{Aliases, Exit, Graph};
use super::range::{Range, is_tracked};
use crate::{Binary, Memory, Op, Scalar, Stmt, Unary, Value, eval};
use facts::Facts;

/// Simplifies a graph that has no variables, and notes the range of each value. Gives whether
/// another walk is likely to find more.
pub(super) fn simplify(graph: &mut Graph) -> bool {
    let flow = Flow::of(graph);
    let count = graph.blocks.len();
    let mut simplifier = Simplifier {
        aliases: Aliases::new(graph),
        numbers: FxHashMap::default(),
        open: vec![false; count],
        marks: vec![0; count],
        arrivals: vec![None; count],
        written: vec![0; graph.source.memories.len()],
        synchronised: 0,
        clock: 0,
        stretch: 0,
        stretches: FxHashMap::default(),
        block: 0,
        progress: false,
        flow: &flow,
        facts: Facts::new(graph),
    };
    simplifier.arrivals[0] = Some(Arrival::default());
    for visit in flow.walk() {
        match visit {
            Visit::Enter(block) => {
                simplifier.marks[block] = simplifier.facts.mark();
                simplifier.visit(block);
            }
            Visit::Leave(block) => {
                simplifier.facts.forget(simplifier.marks[block]);
                simplifier.open[block] = false;
            }
        }
    }
    simplifier.progress
}

/// What all the ways into a block so far have in common.
#[derive(Clone, Default)]
struct Arrival {
    /// The outcome of the branch that leads here.
    outcome: Option<(Value, bool)>,
    /// If the branch's other arm is never taken, the stretch that goes on through it.
    stretch: Option<u32>,
    /// For each parameter, its value if that is always the same, and its range.
    arguments: Vec<(Option<Value>, Range)>,
}

struct Simplifier<'g, 'a> {
    facts: Facts<'g, 'a>,
    flow: &'g Flow,
    aliases: Aliases,
    /// The value of each operation at each version of its memory, and the block that has it.
    numbers: FxHashMap<(Op, u32), (Value, usize)>,
    /// Which blocks dominate the current one.
    open: Vec<bool>,
    /// What was known on entering each of them.
    marks: Vec<usize>,
    arrivals: Vec<Option<Arrival>>,
    /// When the walk last met a write to each memory. A write on a way to the current block has
    /// been met, unless it comes round a loop, and the header accounts for those.
    written: Vec<u32>,
    /// When it last met something that may change any memory.
    synchronised: u32,
    clock: u32,
    /// Names the current *stretch*, which a lane that enters is sure to finish. So an assumption
    /// in it holds of its values from where they are defined.
    stretch: u32,
    /// The stretch that defines each integer.
    stretches: FxHashMap<Value, u32>,
    block: usize,
    progress: bool,
}

impl Simplifier<'_, '_> {
    fn visit(&mut self, index: usize) {
        let Some(arrival) = self.arrivals[index].take() else {
            return;
        };
        (self.block, self.open[index]) = (index, true);
        if let Some((condition, truth)) = arrival.outcome {
            self.facts.learn(condition, truth);
        }
        self.clock += 1;
        self.stretch = arrival.stretch.unwrap_or(self.clock);
        let in_stretch = |value| self.stretches.get(&value) == Some(&self.stretch);
        self.facts.keep(self.marks[index], in_stretch);
        self.enter(&arrival);
        self.arrivals[index] = Some(arrival);
        let stmts = std::mem::take(&mut self.facts.graph.blocks[index].stmts);
        self.facts.graph.blocks[index].stmts.reserve(stmts.len());
        for mut stmt in stmts {
            stmt.map_operands(|value| self.resolve(value));
            self.stmt(stmt);
        }
        let mut exit = std::mem::take(&mut self.facts.graph.blocks[index].exit);
        exit.map_operands(|value| self.resolve(value));
        self.facts.graph.blocks[index].exit = self.exit(exit);
    }

    /// Takes in what is known of the current block's parameters.
    fn enter(&mut self, arrival: &Arrival) {
        let turning = self.flow.loop_at(self.block);
        for (position, &(same, range)) in arrival.arguments.iter().enumerate() {
            let param = self.facts.graph.blocks[self.block].params[position];
            match same {
                Some(first) if turning.is_some() => self.facts.learn_trend(param, first, range),
                Some(value) => {
                    self.aliases.set(param, value);
                    self.facts.refine(value, range);
                }
                None => self.facts.graph.notes[param.index()].range = range,
            }
        }
        for &block in turning.iter().flat_map(|turning| &turning.blocks) {
            let stmts = std::mem::take(&mut self.facts.graph.blocks[block].stmts);
            stmts.iter().for_each(|stmt| self.clobber(stmt));
            self.facts.graph.blocks[block].stmts = stmts;
        }
    }

    /// The simplest value that equals an old one here.
    fn resolve(&mut self, value: Value) -> Value {
        let mut value = self.aliases.get(value);
        while let Some(Op::Select(condition, yes, no)) = self.facts.op(value)
            && let Some(truth) = self.facts.number(condition)
        {
            value = if truth == 1 { yes } else { no };
        }
        self.settled(value)
    }

    /// A constant, if a value can be only one thing here.
    fn settled(&mut self, value: Value) -> Value {
        let graph = &mut *self.facts.graph;
        match graph.range(value).single() {
            Some(number) if graph.scalar(value).is_none() => graph.integer(graph.ty(value), number),
            _ => value,
        }
    }

    fn stmt(&mut self, stmt: Stmt) {
        self.clobber(&stmt);
        // The lane may stop in a call, or where it meets one that has stopped.
        if self.synchronised == self.clock {
            self.stretch = self.clock;
        }
        match stmt {
            Stmt::Let(value, op) if op.has_effect() => {
                self.facts.graph.notes[value.index()].range =
                    Range::full(self.facts.graph.ty(value));
            }
            Stmt::Let(value, op) => {
                let meaning = self.define(op, Some(value));
                return self.aliases.set(value, meaning);
            }
            Stmt::Store(memory, index, value) => {
                let key = self.key(Op::Load(self.facts.graph.ty(value), memory, index));
                self.numbers.insert(key, (value, self.block));
            }
            _ => {}
        }
        self.facts.graph.blocks[self.block].stmts.push(stmt);
    }

    /// Forgets what a statement may overwrite, or let other lanes overwrite.
    fn clobber(&mut self, stmt: &Stmt) {
        self.clock += 1;
        match *stmt {
            Stmt::Store(memory, ..) => self.written[memory.index()] = self.clock,
            Stmt::Let(_, op) if !op.has_effect() => {}
            _ => self.synchronised = self.clock,
        }
    }

    fn key(&self, op: Op) -> (Op, u32) {
        match op {
            Op::Load(_, memory, _) if self.facts.graph.source.memory(memory).is_writable() => {
                (op, self.written[memory.index()].max(self.synchronised))
            }
            _ => (op, 0),
        }
    }

    /// The value of an operation without effects. If that takes a new one, `spare` will do.
    fn define(&mut self, op: Op, spare: Option<Value>) -> Value {
        let graph = &mut *self.facts.graph;
        if let Some(scalar) = eval::fold(op, |value| graph.scalar(value)).or(element(graph, op)) {
            return graph.constant(scalar);
        }
        let op = self.ordered(op);
        let key = self.key(op);
        let known = self.numbers.get(&key).filter(|known| self.open[known.1]);
        let known = known.map(|known| known.0);
        let ty = self.facts.graph.pool.kernel().result_type(op);
        if let Some(value) = known
            && !is_tracked(ty)
        {
            return value;
        }
        let range = self.facts.estimate(op);
        if let Some(number) = range.single() {
            return self.facts.graph.integer(ty, number);
        }
        if let Some(value) = known {
            self.facts.refine(value, range);
            return self.settled(value);
        }
        if let Some(value) = self.rewrite(op) {
            return value;
        }
        let value = spare.unwrap_or_else(|| self.facts.graph.value(ty));
        self.facts.define(value, op, range);
        if ty.is_integer() {
            self.stretches.insert(value, self.stretch);
        }
        self.numbers.insert(key, (value, self.block));
        let stmts = &mut self.facts.graph.blocks[self.block].stmts;
        stmts.push(Stmt::Let(value, op));
        value
    }

    fn exit(&mut self, exit: Exit) -> Exit {
        match exit {
            Exit::Branch(condition, yes, no) => {
                if let Some(truth) = self.facts.number(condition) {
                    self.progress = true;
                    return self.exit(Exit::Jump(if truth == 1 { yes } else { no }, Vec::new()));
                }
                if let Some(Op::Unary(Unary::Not, opposite)) = self.facts.op(condition) {
                    return self.exit(Exit::Branch(opposite, no, yes));
                }
                for (target, other, truth) in [(yes, no, true), (no, yes, false)] {
                    let assumed = self.facts.graph.blocks[other].is_never();
                    let arrival = self.arrivals[target].get_or_insert_default();
                    arrival.outcome = Some((condition, truth));
                    arrival.stretch = assumed.then_some(self.stretch);
                }
            }
            Exit::Jump(target, ref arguments) if target > self.block => {
                let known = |&value: &Value| (Some(value), self.facts.graph.range(value));
                let arrival = self.arrivals[target].get_or_insert_with(|| Arrival {
                    outcome: None,
                    stretch: None,
                    arguments: arguments.iter().map(known).collect(),
                });
                for (all, this) in arrival
                    .arguments
                    .iter_mut()
                    .zip(arguments.iter().map(known))
                {
                    *all = (all.0.filter(|_| all.0 == this.0), all.1.join(this.1));
                }
            }
            Exit::Jump(header, ref arguments) => {
                let firsts = self.arrivals[header].take().unwrap_or_default().arguments;
                for (position, (&next, first)) in arguments.iter().zip(firsts).enumerate() {
                    let param = self.facts.graph.blocks[header].params[position];
                    self.turn(header, param, first.1, next);
                }
            }
            _ => {}
        }
        exit
    }

    /// Notes what holds of a header's parameter in every turn, from its first and its next value.
    fn turn(&mut self, header: usize, param: Value, first: Range, next: Value) {
        let ty = self.facts.graph.ty(param);
        if !is_tracked(ty) {
            return;
        }
        let old = self.facts.graph.notes[param.index()];
        let rises = old.rises || self.facts.is_at_most(param, next, 0);
        let falls = old.falls || !rises && self.facts.is_at_most(next, param, 0);
        let mut range = first.join(self.facts.graph.range(next));
        if let Some(Op::Binary(Binary::Add, a, b)) = self.facts.op(next)
            && (a == param || b == param)
        {
            let step = self.facts.graph.range(if a == param { b } else { a });
            range.zeros = first.zeros.min(step.zeros);
        }
        range.low = if rises { first.low } else { range.low };
        range.high = if falls { first.high } else { range.high };
        let before = self.facts.settle(param, range, self.marks[header]);
        let note = &mut self.facts.graph.notes[param.index()];
        (note.rises, note.falls) = (rises, falls);
        // A bound that creeps is not worth another walk.
        let shrank = range.high - range.low < (before.high - before.low) / 2;
        self.progress |= shrank || (rises, falls) != (old.rises, old.falls);
    }
}

/// What a load from a table at a constant index gives.
fn element(graph: &Graph, op: Op) -> Option<Scalar> {
    if let Op::Load(ty, memory, index) = op
        && let Memory::Constant { elements, .. } = graph.source.memory(memory)
    {
        let index = usize::try_from(graph.scalar(index)?.bits()).ok()?;
        return Some(Scalar::new(ty, *elements.get(index)?));
    }
    None
}

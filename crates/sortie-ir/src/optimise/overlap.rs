//! Takes a short loop several turns at a time with their loads first, so that those overlap in time.
//! The loop itself takes the turns that are left over.
//!
//! A driver does this too, but moves no load past a branch. So this is for loops that have a check,
//! a second way out, or an operation that a device has no single instruction for.

use rustc_hash::FxHashMap;

use super::flow::{Flow, Loop};
use super::graph::{Block, Definition, Exit, Graph};
use super::hoist::is_movable;
use super::induction::{Counter, counters};
use super::range::Range;
use super::select::is_cheap;
use crate::{Binary, Memory, Op, Stmt, Value};

/// The turns that are taken together.
const TURNS: i128 = 4;
/// The largest loop that is copied.
const LARGEST: usize = 64;
/// The largest that is copied with no loads to gain by it.
const TINY: usize = 24;
/// The most bytes that one turn loads early, which wait in registers.
const MOST_BYTES: u32 = 16;
/// The most loops that are copied.
const MOST_LOOPS: usize = 4;

/// Gives whether anything changed, which leaves variables in the graph. The turns' own loads are
/// left for simplifying to replace with the early ones.
pub(super) fn overlap(graph: &mut Graph) -> bool {
    let flow = Flow::of(graph);
    let definitions = graph.definitions();
    let plan = |turning| {
        let study = Study {
            graph,
            definitions: &definitions,
            turning,
        };
        study.plan(&flow.spine(turning))
    };
    let plans: Vec<_> = flow
        .loops
        .iter()
        .filter_map(plan)
        .take(MOST_LOOPS)
        .collect();
    if plans.is_empty() {
        return false;
    }
    let mut regions = Vec::from_iter(plans.iter().map(|plan| plan.turning.blocks.clone()));
    graph.isolate(&mut regions);
    for (plan, region) in plans.iter().zip(&regions) {
        plan.carry_out(graph, region);
    }
    true
}

/// A loop that goes on while its counter is below a fixed end.
struct Plan<'a> {
    turning: &'a Loop,
    counter: Counter,
    end: Value,
    /// The loads that depend on the counter alone, each after the operations that it needs.
    early: Vec<(Value, Op)>,
}

impl Plan<'_> {
    fn carry_out(&self, graph: &mut Graph, region: &[usize]) {
        let Loop { header, latch, .. } = *self.turning;
        let copies = Vec::from_iter((0..TURNS).map(|_| graph.copy(region)));
        let first = copies[0](header);
        let mut from = self.turning.entry;
        for copy_of in &copies {
            graph.blocks[from].exit.map_targets(|_| copy_of(header));
            graph.blocks[copy_of(header)].take_arm(true);
            from = copy_of(latch);
        }
        graph.blocks[from].exit.map_targets(|_| first);

        let params = graph.blocks[first].params.clone();
        let mut pairs = graph.blocks[header].params.iter().zip(&params);
        let counter = pairs.find_map(|(&own, &copy)| (own == self.counter.param).then_some(copy));
        let counter = counter.expect("a counter is a parameter");
        let onward = Block::ending(std::mem::take(&mut graph.blocks[first].exit));
        let onward = graph.add_block(onward);
        for turn in 0..TURNS {
            let way = graph.integer(graph.ty(counter), turn * self.counter.step);
            let ahead = graph.append(onward, Op::Binary(Binary::Add, counter, way));
            let mut known = vec![(self.counter.param, ahead)];
            for &(value, op) in &self.early {
                let find = |operand| known.iter().find(|pair| pair.0 == operand);
                let op = op.map_operands(|operand| find(operand).map_or(operand, |pair| pair.1));
                known.push((value, graph.append(onward, op)));
            }
        }
        let fits = self.has_room(graph, first, counter);
        let left_over = graph.add_block(Block::ending(Exit::Jump(header, params)));
        graph.blocks[first].exit = Exit::Branch(fits, onward, left_over);
    }

    /// Appends a test of whether the last of the turns that start at `counter` comes before the end.
    fn has_room(&self, graph: &mut Graph, block: usize, counter: Value) -> Value {
        let (ty, way) = (graph.ty(counter), (TURNS - 1) * self.counter.step);
        let wraps = graph.range(counter).high + way > Range::full(ty).high;
        let [way, floor] = [way, Range::full(ty).low + way].map(|number| graph.integer(ty, number));
        let mut binary = |op, a, b| graph.append(block, Op::Binary(op, a, b));
        let (mut last, mut end) = (counter, self.end);
        if wraps {
            end = binary(Binary::Max, end, floor);
            end = binary(Binary::Sub, end, way);
        } else {
            last = binary(Binary::Add, last, way);
        }
        binary(Binary::Lt, last, end)
    }
}

struct Study<'a, 'f> {
    graph: &'a Graph<'a>,
    definitions: &'a [Definition],
    turning: &'f Loop,
}

impl<'f> Study<'_, 'f> {
    fn plan(&self, spine: &[usize]) -> Option<Plan<'f>> {
        let (graph, turning) = (self.graph, self.turning);
        let header = &graph.blocks[turning.header];
        let (param, end, _) = self.bound(header)?;
        let counters = counters(graph, self.definitions, turning);
        let counter = *counters.iter().find(|counter| counter.param == param)?;
        let size = graph.size(turning.blocks.iter().copied());
        // The header runs twice where the loop takes over.
        let repeatable = |stmt: &Stmt| matches!(stmt, Stmt::Let(_, op) if op.is_pure());
        let plain = counter.step > 0
            && Range::exactly(TURNS * counter.step).fits(graph.ty(param))
            && header.stmts.iter().all(repeatable)
            && size <= LARGEST;
        let [_, body, ..] = *spine else { return None };
        let rest = Vec::from_iter(spine[1..].iter().map(|&block| &graph.blocks[block]));
        let assumes = |block: &Block| block.exit.targets().any(|to| graph.blocks[to].is_never());
        let is_exit = |block: &&Block| matches!(block.exit, Exit::Branch(..)) && !assumes(block);
        let exits = Vec::from_iter(rest.iter().copied().filter(is_exit));
        let certain = 1 + rest.iter().take_while(|block| assumes(block)).count();
        let in_line = |&block: &usize| {
            let side = &graph.blocks[block];
            spine.contains(&block) || side.is_fault() || side.is_never()
        };
        let straight = turning.blocks.iter().all(in_line)
            && matches!(header.exit, Exit::Branch(_, yes, _) if yes == body)
            && !rest.iter().any(|block| block.is_collective());
        (plain && straight).then_some(())?;

        let is_slow = |stmt: &Stmt| match *stmt {
            Stmt::Let(value, op) => op.is_pure() && graph.ty(value).is_float() && !is_cheap(stmt),
            _ => false,
        };
        let branches =
            !exits.is_empty() || rest.iter().any(|block| block.stmts.iter().any(is_slow));
        let only_checks_data = exits.iter().all(|block| self.checks_data(block));
        let early = (branches && only_checks_data).then(|| self.early(&spine[..=certain], param));
        // With little else in a turn, counting it is a large share of its cost.
        let tiny = !exits.is_empty() && size <= TINY && turning.blocks.len() == spine.len();
        let early = early.flatten().or(tiny.then(Vec::new))?;
        Some(Plan {
            turning,
            counter,
            end,
            early,
        })
    }

    /// The operations of these blocks that lead to loads which depend on the counter alone, unless
    /// there are no such loads or too many.
    fn early(&self, blocks: &[usize], counter: Value) -> Option<Vec<(Value, Op)>> {
        let (mut early, mut bytes) = (Vec::new(), 0);
        // What may go into an early index, and whether it changes from turn to turn. What comes of
        // a load may not, since it may need the turn's checks.
        let mut parts = FxHashMap::from_iter([(counter, true)]);
        for (value, op) in blocks
            .iter()
            .flat_map(|&block| self.graph.blocks[block].definitions())
        {
            let Some(op) = op else { continue };
            let (mut known, mut varies) = (true, false);
            op.for_each_operand(|operand| {
                known &= parts.contains_key(&operand) || self.is_fixed(operand);
                varies |= parts.get(&operand) == Some(&true);
            });
            match op {
                _ if !known => continue,
                _ if is_movable(self.graph, op) => drop(parts.insert(value, varies)),
                Op::Load(ty, memory, _) if varies => match self.graph.source.memory(memory) {
                    Memory::Buffer { writable, .. } if !writable => bytes += ty.bytes(),
                    _ => continue,
                },
                _ => continue,
            }
            early.push((value, op));
        }
        (1..=MOST_BYTES).contains(&bytes).then_some(early)
    }

    fn op(&self, value: Value) -> Option<Op> {
        self.definitions[value.index()].op
    }

    fn is_fixed(&self, value: Value) -> bool {
        !self.turning.contains(self.definitions[value.index()].block)
    }

    /// If a block branches on whether a value is below a fixed one: the two, and where it goes if not.
    fn bound(&self, block: &Block) -> Option<(Value, Value, usize)> {
        let Exit::Branch(condition, _, no) = block.exit else {
            return None;
        };
        match self.op(condition)? {
            Op::Binary(Binary::Lt, value, end) if self.is_fixed(end) => Some((value, end, no)),
            _ => None,
        }
    }

    /// Whether a block ends by checking an index that it has loaded. That shows nothing of the
    /// counter, so the next turn's early loads cannot be in bounds thanks to it.
    fn checks_data(&self, block: &Block) -> bool {
        self.bound(block).is_some_and(|(mut index, _, fault)| {
            while let Some(Op::Cast(_, source)) = self.op(index) {
                index = source;
            }
            let loaded = matches!(self.op(index), Some(Op::Load(..))) && !self.is_fixed(index);
            loaded && self.graph.blocks[fault].is_fault()
        })
    }
}

//! Replaces a loop that is proved to turn only a few times with that many copies of it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::arrays::{Arrays, access};
use super::flow::{Flow, Loop};
use super::graph::{Block, Definition, Exit, Graph};
use super::range::Range;
use crate::{Op, Stmt, Value};

/// The most turns.
const MOST_TURNS: usize = 256;
/// The most statements that a loop may become for no other reason.
const SMALL: usize = 96;
/// The most that it may become if that helps an array into registers.
const LARGE: usize = 12_000;
/// No loop makes a graph larger than this.
const LARGEST_GRAPH: usize = 60_000;
/// The most values that a loop's count may depend on.
const LARGEST_SLICE: usize = 48;

/// Gives whether anything changed, which leaves variables in the graph.
pub(super) fn unroll(graph: &mut Graph, arrays: &Arrays) -> bool {
    let flow = Flow::of(graph);
    if flow.loops.is_empty() {
        return false;
    }
    let study = Study {
        definitions: graph.definitions(),
        graph,
        flow: &flow,
    };
    let counted = study.counted();
    let hopeful = arrays.indexed_by(graph, |index| counted[index.index()]);
    let mut room = LARGEST_GRAPH.saturating_sub(graph.size(0..graph.blocks.len()));
    let mut waits = vec![false; flow.loops.len()];
    let mut chosen = Vec::new();
    for (index, candidate) in flow.loops.iter().enumerate() {
        let size = graph.size(candidate.blocks.iter().copied());
        let limit = if study.indexes(candidate, &hopeful) {
            LARGE
        } else {
            SMALL
        };
        let most = (limit.min(room) / size).clamp(1, MOST_TURNS);
        if !waits[index]
            && let Some((turns, last)) = study.turns(candidate, most)
        {
            room = room.saturating_sub(size * turns);
            chosen.push((candidate, turns, last));
            waits[index] = true;
        }
        if let Some(parent) = candidate.parent {
            waits[parent] |= waits[index];
        }
    }
    if chosen.is_empty() {
        return false;
    }
    let mut regions: Vec<_> = chosen
        .iter()
        .map(|chosen| chosen.0.blocks.clone())
        .collect();
    graph.isolate(&mut regions);
    for (region, (unrolled, turns, (last, truth))) in regions.iter().zip(chosen) {
        let mut from = unrolled.entry;
        for _ in 0..turns {
            let copy_of = graph.copy(region);
            graph.blocks[from]
                .exit
                .map_targets(|_| copy_of(unrolled.header));
            from = copy_of(unrolled.latch);
        }
        // The loop itself serves as the turn that is cut short.
        graph.blocks[from].exit.map_targets(|_| unrolled.header);
        graph.blocks[last].take_arm(truth);
        graph.blocks[unrolled.latch] = Block::ending(Exit::Stop(Stmt::Unreachable));
    }
    true
}

struct Study<'a> {
    graph: &'a Graph<'a>,
    flow: &'a Flow,
    definitions: Vec<Definition>,
}

impl Study<'_> {
    /// Which values would be constants if every loop were unrolled.
    fn counted(&self) -> Vec<bool> {
        let values = (0..self.definitions.len() as u32).map(Value);
        let mut counted: Vec<_> = values
            .map(|value| self.graph.scalar(value).is_some())
            .collect();
        for (index, block) in self.graph.blocks.iter().enumerate() {
            if let Some(around) = self.flow.loop_at(index) {
                let firsts = self.graph.blocks[around.entry].exit.arguments();
                for (param, first) in block.params.iter().zip(firsts) {
                    counted[param.index()] = counted[first.index()];
                }
            }
            for (value, op) in block.definitions() {
                let follows = |op| match op {
                    Op::Load(_, memory, _) => {
                        matches!(
                            self.graph.source.memory(memory),
                            crate::Memory::Constant { .. }
                        )
                    }
                    _ => op.is_pure() && !matches!(op, Op::Builtin(_)),
                };
                if let Some(op) = op.filter(|&op| follows(op)) {
                    let mut all = true;
                    op.for_each_operand(|operand| all &= counted[operand.index()]);
                    counted[value.index()] = all;
                }
            }
        }
        counted
    }

    /// Whether an index into one of these arrays changes as a loop turns.
    fn indexes(&self, of: &Loop, arrays: &[bool]) -> bool {
        let mut varying = FxHashSet::from_iter(self.graph.blocks[of.header].params.iter().copied());
        for block in of.blocks.iter().map(|&block| &self.graph.blocks[block]) {
            for stmt in &block.stmts {
                if let Some((memory, index)) = access(stmt)
                    && arrays[memory.index()]
                    && varying.contains(&index)
                {
                    return true;
                }
                if let Stmt::Let(value, op) = *stmt {
                    let mut any = false;
                    op.for_each_operand(|operand| any |= varying.contains(&operand));
                    varying.extend(any.then_some(value));
                }
            }
            if let Exit::Jump(target, arguments) = &block.exit {
                for (&param, argument) in self.graph.blocks[*target].params.iter().zip(arguments) {
                    varying.extend(varying.contains(argument).then_some(param));
                }
            }
        }
        false
    }

    /// A bound on a loop's whole turns, if it is `most` or less. With it come the block that then
    /// leaves the loop, and the outcome of its branch.
    fn turns(&self, of: &Loop, most: usize) -> Option<(usize, (usize, bool))> {
        let bound = |block: usize| {
            let Exit::Branch(condition, yes, no) = self.graph.blocks[block].exit else {
                return None;
            };
            let leaves = |arm: usize| !of.contains(arm);
            let truth = leaves(yes);
            let own = self.flow.loop_of[block] == self.flow.loop_of[of.header];
            (own && (truth || leaves(no))).then_some(())?;
            Some((
                self.turns_until(of, condition, truth, most)?,
                (block, truth),
            ))
        };
        self.flow.spine(of).into_iter().filter_map(bound).min()
    }

    /// Runs, on ranges, just what a condition depends on, until it is sure to have this outcome.
    fn turns_until(&self, of: &Loop, condition: Value, truth: bool, most: usize) -> Option<usize> {
        let graph = self.graph;
        let params = &graph.blocks[of.header].params;
        let [firsts, nexts] = [of.entry, of.latch].map(|from| graph.blocks[from].exit.arguments());
        let (mut slice, mut pending, mut carried) = (FxHashSet::default(), vec![condition], vec![]);
        while let Some(value) = pending.pop() {
            let Definition { block, op } = self.definitions[value.index()];
            if of.contains(block) && slice.insert(value) {
                op.inspect(|op| op.for_each_operand(|operand| pending.push(operand)));
                if let Some(position) = params.iter().position(|&param| param == value) {
                    carried.push(position);
                    pending.push(nexts[position]);
                }
            }
        }
        if slice.len() > LARGEST_SLICE {
            return None;
        }
        let blocks = of.blocks.iter().map(|&block| &graph.blocks[block]);
        let steps: Vec<_> = (blocks.flat_map(Block::definitions))
            .filter_map(|(value, op)| Some((value, op.filter(|_| slice.contains(&value))?)))
            .collect();
        let mut ranges: FxHashMap<Value, Range> = FxHashMap::default();
        let known =
            |ranges: &FxHashMap<_, _>, value| *ranges.get(&value).unwrap_or(&graph.range(value));
        for turn in 0..=most {
            let given = if turn == 0 { firsts } else { nexts };
            let state = |&position: &usize| (params[position], known(&ranges, given[position]));
            ranges.extend(Vec::from_iter(carried.iter().map(state)));
            for &(value, op) in &steps {
                let range = graph.range_of(op, |value| known(&ranges, value));
                ranges.insert(value, graph.range(value).meet(range));
            }
            if known(&ranges, condition).single() == Some(truth.into()) {
                return Some(turn);
            }
        }
        None
    }
}

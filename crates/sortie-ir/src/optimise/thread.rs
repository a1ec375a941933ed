//! Sends a jump straight on where it decides the branch that it leads to, as an enum's tag does.

use rustc_hash::FxHashMap;

use super::flow::is_header;
use super::graph::{Block, Exit, Graph};
use crate::Value;

/// The most statements that are copied for it.
const LARGEST: usize = 24;

/// Gives whether anything changed, which leaves variables in the graph.
pub(super) fn thread(graph: &mut Graph) -> bool {
    let sources = graph.sort();
    let (mut regions, mut outcomes) = (Vec::new(), Vec::new());
    for (index, block) in graph.blocks.iter().enumerate() {
        let copyable = block.stmts.len() <= LARGEST && !block.is_collective();
        if block.params.is_empty() || !copyable || is_header(index, &sources[index]) {
            continue;
        }
        let decided = |&from: &usize| {
            let truth = outcome(graph, block, graph.blocks[from].exit.arguments())?;
            Some((from, truth))
        };
        let decided: Vec<_> = sources[index].iter().filter_map(decided).collect();
        if !decided.is_empty() {
            regions.push(vec![index]);
            outcomes.push(decided);
        }
    }
    if regions.is_empty() {
        return false;
    }
    graph.isolate(&mut regions);
    for (region, decided) in regions.iter().zip(outcomes) {
        let mut copies = [None, None];
        for (from, truth) in decided {
            let copy = *copies[usize::from(truth)].get_or_insert_with(|| {
                let copy = graph.copy(region)(region[0]);
                graph.blocks[copy].take_arm(truth);
                copy
            });
            graph.blocks[from].exit.map_targets(|_| copy);
        }
    }
    true
}

/// Which way a block branches when it is given these arguments.
fn outcome(graph: &Graph, block: &Block, arguments: &[Value]) -> Option<bool> {
    let Exit::Branch(condition, ..) = block.exit else {
        return None;
    };
    let given = arguments.iter().map(|&argument| graph.range(argument));
    let mut ranges: FxHashMap<_, _> = block.params.iter().copied().zip(given).collect();
    for (value, op) in block.definitions() {
        if let Some(op) = op {
            let known = |value| ranges.get(&value).copied().unwrap_or(graph.range(value));
            ranges.insert(value, graph.range_of(op, known));
        }
    }
    Some(ranges.get(&condition)?.single()? == 1)
}

//! Finds the blocks from which a lane is sure to stop, such as those that choose a fault's message.
//!
//! They must be written inside the branch that leads to them. A jump to them past a barrier would
//! look as if lanes could miss each other there, and would hide that one may have stopped.

use std::collections::BTreeSet;

use super::graph::{Exit, Graph};

/// The most blocks that are copied for one way in.
const LARGEST: usize = 64;

/// Which blocks of a sorted graph are doomed.
pub(super) fn doomed(graph: &Graph) -> Vec<bool> {
    let mut doomed = vec![false; graph.blocks.len()];
    for (index, block) in graph.blocks.iter().enumerate().rev() {
        let ends = !matches!(block.exit, Exit::Return) && block.exit.targets().all(|to| doomed[to]);
        doomed[index] = ends && !block.is_collective();
    }
    doomed
}

/// Gives each way to doom blocks of its own.
pub(super) fn unshare(graph: &mut Graph) {
    let sources = graph.sort();
    let doomed = doomed(graph);
    for from in (0..doomed.len()).filter(|&from| !doomed[from]) {
        for first in graph.blocks[from].exit.targets().filter(|&to| doomed[to]) {
            let (mut region, mut pending) = (BTreeSet::new(), vec![first]);
            while let Some(block) = pending.pop().filter(|_| region.len() <= LARGEST) {
                if region.insert(block) {
                    pending.extend(graph.blocks[block].exit.targets());
                }
            }
            let mut ways_in = region.iter().flat_map(|&block| &sources[block]);
            let is_shared = ways_in.any(|source| *source != from && !region.contains(source));
            if is_shared && region.len() <= LARGEST {
                let copy_of = graph.copy(&Vec::from_iter(region));
                let redirect = |to| if to == first { copy_of(to) } else { to };
                graph.blocks[from].exit.map_targets(redirect);
            }
        }
    }
}

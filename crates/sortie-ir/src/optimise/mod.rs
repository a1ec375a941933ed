//! The optimiser.
//!
//! Each body becomes a [graph](graph) in which every value is defined once, goes through rounds of
//! passes that each take about linear time, and becomes structured again. The passes are those that
//! a driver cannot be trusted with, or lacks the knowledge for: the rest is left to it.

mod arrays;
mod calls;
mod checks;
mod copy;
mod doom;
mod export;
mod flow;
mod graph;
mod hoist;
mod import;
mod induction;
mod narrow;
mod overlap;
mod precondition;
mod promote;
mod prune;
mod range;
mod select;
mod simplify;
mod swift;
#[cfg(test)]
mod tests;
mod thread;
mod unroll;
mod version;

use crate::{Builder, Kernel, Stmt};
use arrays::Arrays;
use calls::Calls;
use graph::{Exit, Graph};
pub(crate) use precondition::Precondition;
use promote::promote;
use prune::prune;
use simplify::simplify;

/// A bound on the rounds, which real kernels stay well under.
const MOST_ROUNDS: usize = 40;

/// Makes a kernel smaller and faster, keeping its results and its faults.
///
/// Memories keep their handles, used or not. Values, variables, labels and functions do not.
pub fn optimise(kernel: &mut Kernel) {
    transform(kernel, improve);
}

/// Optimises a kernel for the last time. It also moves 64-bit integers whose range allows it to 32
/// bits, and drops the branches to [`Stmt::Unreachable`], which only served to show ranges.
pub fn narrow(kernel: &mut Kernel) {
    transform(kernel, |graph, arrays| {
        improve(graph, arrays);
        for copy_loops in [version::version, overlap::overlap] {
            if copy_loops(graph) {
                promote(graph);
                simplify(graph);
                prune(graph);
                improve(graph, arrays);
            }
        }
        narrow::narrow(graph);
        simplify(graph);
        drop_assumptions(graph);
        prune(graph);
        while select::select(graph) {
            prune(graph);
        }
        hoist::hoist(graph);
        hoist::sink(graph);
        checks::merge_checks(graph);
    });
}

/// The [`swift`] twin of an optimised kernel, if that would help, and when it may run.
pub(crate) fn hasten(kernel: &Kernel) -> Option<(Kernel, Precondition)> {
    if !swift::suits(kernel) {
        return None;
    }
    let (mut twin, mut precondition) = (kernel.clone(), None);
    transform(&mut twin, |graph, arrays| {
        improve(graph, arrays);
        precondition = swift::drop_checks(graph);
        if precondition.is_some() {
            prune(graph);
            improve(graph, arrays);
        }
    });
    Some((twin, precondition?))
}

/// Passes each body of a kernel through its graph.
fn transform(kernel: &mut Kernel, mut passes: impl FnMut(&mut Graph, &mut Arrays)) {
    let calls = Calls::of(kernel);
    let mut out = Builder::new("", kernel.shape);
    let mut bodies = Vec::new();
    for &index in &calls.kept {
        let body = kernel.functions.get(index).unwrap_or(&kernel.body);
        let mut graph = import::import(kernel, body, &calls.inlined);
        promote(&mut graph);
        prune(&mut graph);
        passes(&mut graph, &mut calls.arrays(kernel, index));
        bodies.push(export::export(graph, &mut out));
    }
    let out = out.finish();
    (kernel.values, kernel.variables, kernel.labels) = (out.values, out.variables, out.labels);
    kernel.renewed.clear();
    kernel.body = bodies.pop().unwrap_or_default();
    kernel.functions = bodies;
    kernel.walk_mut(|stmt| {
        if let Stmt::Call(function) = stmt {
            *function = calls.renumbered(*function);
        }
    });
}

/// Runs rounds until nothing changes, and leaves the ranges noted. A pass waits for those before
/// it to run dry: selects would hide tags from threading, and unrolling needs clean loops.
fn improve(graph: &mut Graph, arrays: &mut Arrays) {
    for round in 1.. {
        let progress = simplify(graph);
        arrays.drop_unread(graph);
        prune(graph);
        if round == MOST_ROUNDS {
            return;
        }
        let scattered = arrays.scatter(graph);
        if scattered {
            promote(graph);
        }
        if thread::thread(graph) {
            promote(graph);
        } else if scattered || induction::share_counters(graph) | select::select(graph) {
        } else if unroll::unroll(graph, arrays) {
            promote(graph);
        } else if !progress {
            return;
        }
        prune(graph);
    }
}

fn drop_assumptions(graph: &mut Graph) {
    for index in (0..graph.blocks.len()).rev() {
        if let Exit::Branch(_, yes, no) = graph.blocks[index].exit {
            let never = |arm: usize| graph.blocks[arm].is_never();
            if never(yes) || never(no) {
                let truth = never(no);
                graph.blocks[index].take_arm(truth);
            }
        }
    }
}

//! Merges a run of checks into one branch, so that the loads between them can overlap in time.
//! Only when that branch fails are they made one by one, to find the first that does.

use rustc_hash::FxHashSet;

use super::graph::{Block, Exit, Graph};
use super::hoist::is_movable;
use crate::{Binary, Memory, Op, Stmt, Unary, Value};

/// The most checks in a run, which bounds the values that are kept for their faults.
const LONGEST: usize = 32;

/// A branch that faults unless its condition has some outcome.
struct Check {
    condition: Value,
    passes: bool,
    fault: usize,
    next: usize,
}

fn check(graph: &Graph, block: usize) -> Option<Check> {
    let Exit::Branch(condition, yes, no) = graph.blocks[block].exit else {
        return None;
    };
    let passes = graph.blocks[no].is_fault();
    let (next, fault) = if passes { (yes, no) } else { (no, yes) };
    (graph.blocks[fault].is_fault()).then_some(Check {
        condition,
        passes,
        fault,
        next,
    })
}

/// Ranges are not to be trusted afterwards, since operations move above the checks that showed them.
pub(super) fn merge_checks(graph: &mut Graph) {
    graph.sort();
    for first in 0..graph.blocks.len() {
        let (run, late) = run_from(graph, first);
        let [.., _, last] = &run[..] else { continue };
        let end = last.next;
        // What can come before the merged branch does, and the rest follows it.
        let mut rest = Vec::new();
        for check in &run[..run.len() - 1] {
            for stmt in std::mem::take(&mut graph.blocks[check.next]).stmts {
                match stmt {
                    Stmt::Let(value, _) if !late.contains(&value) => {
                        graph.blocks[first].stmts.push(stmt)
                    }
                    _ => rest.push(stmt),
                }
            }
        }
        graph.blocks[end].stmts.splice(0..0, rest);
        let (mut search, mut all) = (last.fault, None);
        for check in &run {
            let mut passes = check.condition;
            if !check.passes {
                passes = graph.append(first, Op::Unary(Unary::Not, passes));
            }
            all = Some(all.map_or(passes, |all| {
                graph.append(first, Op::Binary(Binary::And, all, passes))
            }));
        }
        for check in run.iter().rev().skip(1) {
            let (yes, no) = if check.passes {
                (search, check.fault)
            } else {
                (check.fault, search)
            };
            search = graph.add_block(Block::ending(Exit::Branch(check.condition, yes, no)));
        }
        if let Some(all) = all {
            graph.blocks[first].exit = Exit::Branch(all, end, search);
        }
    }
}

/// The checks that can be made with the one that ends a block, and the values between them that
/// must wait until all have passed.
fn run_from(graph: &Graph, first: usize) -> (Vec<Check>, FxHashSet<Value>) {
    let (mut run, mut late) = (Vec::from_iter(check(graph, first)), FxHashSet::default());
    while let Some(&Check { next: block, .. }) = run.last()
        && run.len() < LONGEST
        && let Some(next) = check(graph, block)
    {
        let mut unseen = true;
        for stmt in &graph.blocks[block].stmts {
            match *stmt {
                Stmt::Let(value, op) if !op.has_effect() => {
                    let mut waits = !is_movable(graph, op);
                    op.for_each_operand(|operand| waits |= late.contains(&operand));
                    late.extend(waits.then_some(value));
                }
                Stmt::Store(to, ..)
                    if matches!(graph.source.memory(to), Memory::Private { .. }) => {}
                _ => unseen = false,
            }
        }
        let mut early = !late.contains(&next.condition);
        let mut fault = graph.blocks[next.fault].clone();
        fault.map_operands(|operand| {
            early &= !late.contains(&operand);
            operand
        });
        // The fault must not depend on a store that it would now skip.
        let is_pure = |stmt: &Stmt| matches!(stmt, Stmt::Let(_, op) if op.is_pure());
        if !(unseen && early && fault.stmts.iter().all(is_pure)) {
            break;
        }
        run.push(next);
    }
    (run, late)
}

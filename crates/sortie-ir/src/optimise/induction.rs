//! Leaves a loop one counter: the others, as of `zip` and `enumerate`, are worked out from it.

use super::flow::{Flow, Loop};
use super::graph::{Aliases, Definition, Exit, Graph};
use super::range::is_tracked;
use crate::{Binary, Op, Value};

/// A header's parameter to which each turn adds a constant.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub param: Value,
    pub first: Value,
    pub step: i128,
}

pub(super) fn counters(graph: &Graph, definitions: &[Definition], of: &Loop) -> Vec<Counter> {
    let [firsts, nexts] = [of.entry, of.latch].map(|from| graph.blocks[from].exit.arguments());
    let counter = |((&param, &first), next): ((&Value, &Value), &Value)| match definitions
        .get(next.index())?
        .op?
    {
        Op::Binary(Binary::Add, a, step) if a == param && is_tracked(graph.ty(a)) => {
            let step = graph.scalar(step)?.signed();
            Some(Counter { param, first, step })
        }
        _ => None,
    };
    let params = graph.blocks[of.header].params.iter();
    params.zip(firsts).zip(nexts).filter_map(counter).collect()
}

/// Gives whether anything changed.
pub(super) fn share_counters(graph: &mut Graph) -> bool {
    let flow = Flow::of(graph);
    let definitions = graph.definitions();
    let mut aliases = Aliases::new(graph);
    let mut changed = false;
    for turning in &flow.loops {
        let counters = counters(graph, &definitions, turning);
        let tested = |block: usize| match graph.blocks[block].exit {
            Exit::Branch(condition, yes, no) if !turning.contains(yes) || !turning.contains(no) => {
                let Op::Binary(_, a, b) = definitions[condition.index()].op? else {
                    return None;
                };
                counters
                    .iter()
                    .find(|counter| counter.param == a || counter.param == b)
            }
            _ => None,
        };
        let Some(&main) = flow.spine(turning).into_iter().find_map(tested) else {
            continue;
        };
        let (header, ty) = (turning.header, graph.ty(main.param));
        let rest = std::mem::take(&mut graph.blocks[header].stmts);
        for other in counters {
            let follows = main.step != 0 && other.step % main.step == 0;
            if other.param == main.param || graph.ty(other.param) != ty || !follows {
                continue;
            }
            let times = other.step / main.step;
            let (from, to) = match times < 0 {
                true => (main.param, main.first),
                false => (main.first, main.param),
            };
            let gone = graph.append(header, Op::Binary(Binary::Sub, to, from));
            let times = graph.integer(ty, times.abs());
            let added = graph.append(header, Op::Binary(Binary::Mul, gone, times));
            let value = graph.append(header, Op::Binary(Binary::Add, other.first, added));
            aliases.set(other.param, value);
            changed = true;
        }
        graph.blocks[header].stmts.extend(rest);
    }
    aliases.apply(graph);
    changed
}

//! Replaces variables with values, and with parameters where different values meet.

use super::flow::{Flow, Visit};
use super::graph::{Aliases, Exit, Graph};
use crate::{Op, Stmt, Value, Variable};

/// Where a variable is used, in order.
#[derive(Clone, Default)]
struct Uses {
    /// The blocks that set it.
    writers: Vec<usize>,
    /// The blocks that get it without having set it.
    readers: Vec<usize>,
}

/// Leaves no variable in a graph. One that was never set holds zero.
pub(super) fn promote(graph: &mut Graph) {
    let flow = Flow::of(graph);
    let meeting = meetings(graph, &flow);
    let types = graph.pool.kernel().variables.clone();
    for (block, variables) in meeting.iter().enumerate() {
        for variable in variables {
            let param = graph.value(types[variable.index()]);
            graph.blocks[block].params.push(param);
        }
    }

    let mut aliases = Aliases::new(graph);
    let mut held: Vec<Option<Value>> = vec![None; types.len()];
    let (mut undo, mut marks) = (Vec::new(), Vec::new());
    for visit in flow.walk() {
        let Visit::Enter(index) = visit else {
            for (variable, value) in undo.drain(marks.pop().unwrap_or(0)..).rev() {
                held[variable] = value;
            }
            continue;
        };
        marks.push(undo.len());
        let mut block = std::mem::take(&mut graph.blocks[index]);
        let mut set = |held: &mut [Option<Value>], variable: Variable, value| {
            undo.push((variable.index(), held[variable.index()].replace(value)));
        };
        let mut get = |held: &[Option<Value>], variable: Variable| {
            held[variable.index()].unwrap_or_else(|| graph.integer(types[variable.index()], 0))
        };
        for (&variable, &param) in meeting[index].iter().rev().zip(block.params.iter().rev()) {
            set(&mut held, variable, param);
        }
        block.stmts.retain(|stmt| {
            match *stmt {
                Stmt::Set(variable, value) => set(&mut held, variable, aliases.get(value)),
                Stmt::Let(value, Op::Get(variable)) => aliases.set(value, get(&held, variable)),
                _ => return true,
            }
            false
        });
        block.map_operands(|value| aliases.get(value));
        if let Exit::Jump(target, arguments) = &mut block.exit {
            arguments.extend(
                meeting[*target]
                    .iter()
                    .map(|&variable| get(&held, variable)),
            );
        }
        graph.blocks[index] = block;
    }
}

/// For each block, the variables whose values may differ between its ways in, and may be read.
fn meetings(graph: &Graph, flow: &Flow) -> Vec<Vec<Variable>> {
    let count = graph.blocks.len();
    let frontiers = frontiers(flow);
    let mut meeting = vec![Vec::new(); count];
    // Each block's marks hold the last variable that they were true of.
    let [mut writes, mut live, mut met] = [(); 3].map(|()| vec![None; count]);
    for (uses, variable) in uses(graph).into_iter().zip((0..).map(Variable)) {
        let Uses {
            mut writers,
            mut readers,
        } = uses;
        let renewed = graph.renewed.get(&variable).copied().unwrap_or(0);
        let reach = |&writer: &usize| {
            let headers = flow.loops_around(writer).map(|around| around.header);
            let carriers = headers.filter(|&header| graph.blocks[header].depth > renewed);
            carriers.last().unwrap_or(writer)
        };
        // No write reaches a block before the earliest.
        let (Some(earliest), mark) = (writers.iter().map(reach).min(), Some(variable)) else {
            continue;
        };
        writers.iter().for_each(|&block| writes[block] = mark);
        while let Some(block) = readers.pop() {
            if block >= earliest && std::mem::replace(&mut live[block], mark) != mark {
                readers.extend(flow.sources[block].iter().filter(|&&at| writes[at] != mark));
            }
        }
        while let Some(writer) = writers.pop() {
            for &block in &frontiers[writer] {
                if live[block] == mark && std::mem::replace(&mut met[block], mark) != mark {
                    meeting[block].push(variable);
                    writers.push(block);
                }
            }
        }
    }
    meeting
}

fn uses(graph: &Graph) -> Vec<Uses> {
    let mut uses = vec![Uses::default(); graph.pool.kernel().variables.len()];
    for (index, block) in graph.blocks.iter().enumerate() {
        for stmt in &block.stmts {
            if let Stmt::Set(variable, _) | Stmt::Let(_, Op::Get(variable)) = stmt {
                let Uses { writers, readers } = &mut uses[variable.index()];
                match stmt {
                    _ if writers.last() == Some(&index) => {}
                    Stmt::Set(..) => writers.push(index),
                    _ => readers.push(index),
                }
            }
        }
    }
    uses
}

/// For each block, the first blocks that it leads to and does not strictly dominate.
fn frontiers(flow: &Flow) -> Vec<Vec<usize>> {
    let mut frontiers = vec![Vec::new(); flow.sources.len()];
    for (block, sources) in flow.sources.iter().enumerate() {
        for mut at in sources.iter().copied() {
            while at != flow.dominators[block] && frontiers[at].last() != Some(&block) {
                frontiers[at].push(block);
                at = flow.dominators[at];
            }
        }
    }
    frontiers
}

//! Removes what does nothing: unused values, needless parameters and needless jumps.

use rustc_hash::FxHashMap;

use super::flow::is_header;
use super::graph::{Aliases, Block, Exit, Graph};
use crate::{Op, Stmt, Value};

pub(super) fn prune(graph: &mut Graph) {
    let sources = graph.sort();
    replace_copies(graph, &sources);
    remove_unused(graph, &sources);
    join_chains(graph, &sources);
    skip_empty(graph, &sources);
}

/// Replaces each parameter that always equals some other value.
fn replace_copies(graph: &mut Graph, sources: &[Vec<usize>]) {
    let mut aliases = Aliases::new(graph);
    let mut columns: FxHashMap<Vec<Value>, Value> = FxHashMap::default();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (block, sources) in graph.blocks.iter().zip(sources) {
            columns.clear();
            for (position, &param) in block.params.iter().enumerate() {
                if aliases.get(param) != param {
                    continue;
                }
                let argument = |&from: &usize| graph.blocks[from].exit.arguments()[position];
                let column: Vec<_> = (sources.iter().map(argument))
                    .map(|value| aliases.get(value))
                    .collect();
                let same = |&value: &Value| value == column[0] || value == param;
                let meaning = match column.iter().all(same) {
                    true => column[0],
                    false => *columns.entry(column).or_insert(param),
                };
                aliases.set(param, meaning);
                changed |= meaning != param;
            }
        }
    }
    aliases.apply(graph);
}

#[derive(Clone, Copy)]
enum Origin {
    Constant,
    Op(Op),
    Param { block: usize, position: usize },
}

fn remove_unused(graph: &mut Graph, sources: &[Vec<usize>]) {
    let mut origins = vec![Origin::Constant; graph.notes.len()];
    let mut pending = Vec::new();
    for (index, block) in graph.blocks.iter().enumerate() {
        for (position, param) in block.params.iter().enumerate() {
            let block = index;
            origins[param.index()] = Origin::Param { block, position };
        }
        for stmt in &block.stmts {
            match *stmt {
                Stmt::Let(value, op) => {
                    origins[value.index()] = Origin::Op(op);
                    pending.extend(op.has_effect().then_some(value));
                }
                _ => stmt.for_each_operand(|value| pending.push(value)),
            }
        }
        match &block.exit {
            Exit::Branch(condition, ..) => pending.push(*condition),
            Exit::Stop(stmt) => stmt.for_each_operand(|value| pending.push(value)),
            _ => {}
        }
    }
    let mut used = vec![false; origins.len()];
    while let Some(value) = pending.pop() {
        match origins[value.index()] {
            _ if std::mem::replace(&mut used[value.index()], true) => {}
            Origin::Constant => {}
            Origin::Op(op) => op.for_each_operand(|value| pending.push(value)),
            Origin::Param { block, position } => {
                let argument = |&from: &usize| graph.blocks[from].exit.arguments()[position];
                pending.extend(sources[block].iter().map(argument));
            }
        }
    }
    for (index, sources) in sources.iter().enumerate() {
        let mut params = std::mem::take(&mut graph.blocks[index].params);
        for &from in sources {
            if let Exit::Jump(_, arguments) = &mut graph.blocks[from].exit {
                let mut params = params.iter();
                arguments.retain(|_| params.next().is_some_and(|param| used[param.index()]));
            }
        }
        params.retain(|param| used[param.index()]);
        let block = &mut graph.blocks[index];
        block.params = params;
        (block.stmts).retain(|stmt| !matches!(stmt, Stmt::Let(value, _) if !used[value.index()]));
    }
}

/// Appends each block to its only way in, if that is a jump. It has no parameters by now.
fn join_chains(graph: &mut Graph, sources: &[Vec<usize>]) {
    for index in 0..graph.blocks.len() {
        while let Exit::Jump(target, _) = graph.blocks[index].exit
            && sources[target].len() == 1
        {
            let next = std::mem::take(&mut graph.blocks[target]);
            graph.blocks[index].stmts.extend(next.stmts);
            graph.blocks[index].exit = next.exit;
        }
    }
}

/// Gives each jump to a block without statements that block's own jump or stop.
fn skip_empty(graph: &mut Graph, sources: &[Vec<usize>]) {
    let is_header = |block: usize| is_header(block, &sources[block]);
    for index in (0..graph.blocks.len()).rev() {
        let Exit::Jump(target, ref arguments) = graph.blocks[index].exit else {
            continue;
        };
        let Block {
            params,
            stmts,
            exit,
            ..
        } = &graph.blocks[target];
        // Such a block dominates no other, so only its exit can read its parameters.
        let skips = match *exit {
            Exit::Jump(next, _) => !is_header(next) && !is_header(target),
            Exit::Stop(_) => true,
            _ => false,
        };
        if skips && stmts.is_empty() {
            let mut exit = exit.clone();
            exit.map_operands(|value| {
                let position = params.iter().position(|&param| param == value);
                position.map_or(value, |position| arguments[position])
            });
            graph.blocks[index].exit = exit;
        }
    }
}

//! Moves operations out of loops.

use super::flow::{Flow, Loop};
use super::graph::Graph;
use crate::{Binary, Memory, Op, Stmt, Value};

/// Moves what every turn of a loop works out alike to before the loop.
pub(super) fn hoist(graph: &mut Graph) {
    let flow = Flow::of(graph);
    let mut definitions = graph.definitions();
    for turning in &flow.loops {
        for block in flow.spine(turning) {
            let mut stmts = std::mem::take(&mut graph.blocks[block].stmts);
            stmts.retain(|stmt| {
                let Stmt::Let(value, op) = *stmt else {
                    return true;
                };
                let mut stays = !is_movable(graph, op);
                op.for_each_operand(|of| stays |= turning.contains(definitions[of.index()].block));
                if !stays {
                    definitions[value.index()].block = turning.entry;
                    graph.blocks[turning.entry].stmts.push(stmt.clone());
                }
                stays
            });
            graph.blocks[block].stmts = stmts;
        }
    }
}

/// Whether an operation gives the same anywhere, and needs no check before it.
pub(super) fn is_movable(graph: &Graph, op: Op) -> bool {
    match op {
        Op::Load(ty, memory, index) => match (graph.source.memory(memory), graph.scalar(index)) {
            (&Memory::Arguments { bytes }, Some(index)) => {
                index.bits() + u128::from(ty.bytes()) <= bytes.into()
            }
            _ => false,
        },
        Op::Binary(Binary::Div | Binary::Rem, _, by) if graph.ty(by).is_integer() => {
            graph.scalar(by).is_some_and(|by| by.signed() > 0)
        }
        _ => op.is_pure(),
    }
}

/// Moves what only one block after a loop needs to that block.
pub(super) fn sink(graph: &mut Graph) {
    let flow = Flow::of(graph);
    // The block that reads each value so far, going backwards, unless several do.
    let mut readers = vec![None; graph.notes.len()];
    let note = |readers: &mut [Option<Option<usize>>], value: Value, block| {
        let reader = readers[value.index()].get_or_insert(Some(block));
        *reader = reader.filter(|&other| other == block);
        value
    };
    for index in (0..graph.blocks.len()).rev() {
        let mut block = std::mem::take(&mut graph.blocks[index]);
        (block.exit).map_operands(|value| note(&mut readers, value, index));
        let is_after = |&reader: &usize| {
            let holds_it = |around: &Loop| around.contains(index);
            flow.loop_of[reader] != flow.loop_of[index]
                && flow.loops_around(reader).next().is_none_or(holds_it)
        };
        let mut kept = Vec::new();
        for stmt in block.stmts.into_iter().rev() {
            let home = match stmt {
                Stmt::Let(value, op) if op.is_pure() => readers[value.index()].flatten(),
                _ => None,
            };
            let home = home.filter(is_after);
            stmt.for_each_operand(|value| _ = note(&mut readers, value, home.unwrap_or(index)));
            match home {
                Some(home) => graph.blocks[home].stmts.insert(0, stmt),
                None => kept.push(stmt),
            }
        }
        kept.reverse();
        block.stmts = kept;
        graph.blocks[index] = block;
    }
}

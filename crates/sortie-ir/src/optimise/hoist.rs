//! Moves what every turn of a loop works out alike to before the loop.

use super::flow::Flow;
use super::graph::Graph;
use crate::{Binary, Memory, Op, Stmt};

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

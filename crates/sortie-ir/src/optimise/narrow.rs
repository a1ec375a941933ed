//! Does 64-bit arithmetic in 32 bits, where the ranges allow it.
//!
//! Each such value is widened again at once, and each use cuts it down: simplifying drops the pairs.

use super::arrays::access;
use super::graph::{Exit, Graph};
use crate::{Binary, Memory, Op, Stmt, Type, Value};

/// Narrows a graph whose ranges have just been noted.
pub(super) fn narrow(graph: &mut Graph) {
    graph.sort();
    let addresses = addresses(graph);
    for index in 0..graph.blocks.len() {
        let stmts = std::mem::take(&mut graph.blocks[index].stmts);
        for (position, param) in graph.blocks[index].params.clone().into_iter().enumerate() {
            if fits(graph, param) {
                let short = graph.value(Type::U32);
                graph.notes[short.index()] = graph.notes[param.index()];
                let block = &mut graph.blocks[index];
                block.params[position] = short;
                block
                    .stmts
                    .push(Stmt::Let(param, Op::Cast(Type::U64, short)));
            }
        }
        for mut stmt in stmts {
            if let Stmt::Let(value, op) = &mut stmt
                && addresses.get(value.index()) != Some(&true)
                && let Some(short) = shortened(graph, index, *value, *op)
            {
                *op = short;
            }
            graph.blocks[index].stmts.push(stmt);
        }
    }
    for index in 0..graph.blocks.len() {
        let mut exit = std::mem::take(&mut graph.blocks[index].exit);
        if let Exit::Jump(target, arguments) = &mut exit {
            for (position, argument) in arguments.iter_mut().enumerate() {
                let ty = graph.ty(graph.blocks[*target].params[position]);
                if ty != graph.ty(*argument) {
                    *argument = graph.append(index, Op::Cast(ty, *argument));
                }
            }
        }
        graph.blocks[index].exit = exit;
    }
}

fn fits(graph: &Graph, value: Value) -> bool {
    graph.ty(value) == Type::U64 && graph.range(value).fits(Type::U32)
}

/// The last steps to an index into a buffer, which the device's addressing does for nothing.
fn addresses(graph: &Graph) -> Vec<bool> {
    let definitions = graph.definitions();
    let mut addresses = vec![false; definitions.len()];
    let stmts = graph.blocks.iter().flat_map(|block| &block.stmts);
    for (memory, mut index) in stmts.filter_map(access) {
        for step in [Binary::Add, Binary::Mul] {
            if let Memory::Buffer { .. } = graph.source.memory(memory)
                && let Some(Op::Binary(op, a, b)) = definitions[index.index()].op
                && op == step
                && graph.scalar(b).is_some()
            {
                addresses[index.index()] = true;
                index = a;
            }
        }
    }
    addresses
}

/// What gives the same value by way of 32 bits, which are appended to the block.
fn shortened(graph: &mut Graph, block: usize, value: Value, op: Op) -> Option<Op> {
    use Binary::*;
    let small = |amount| graph.range(amount).high < 32;
    let allowed = match op {
        // The low bits of these depend on the low bits of their operands alone.
        Op::Binary(Add | Sub | Mul | And | Or | Xor, ..) | Op::Select(..) => fits(graph, value),
        Op::Binary(Shl, _, amount) => fits(graph, value) && small(amount),
        Op::Binary(Shr, a, amount) => fits(graph, a) && small(amount),
        Op::Binary(Div | Rem | Min | Max | Eq | Ne | Lt | Le, a, b) => {
            fits(graph, a) && fits(graph, b)
        }
        Op::Cast(ty, a) => ty.is_float() && fits(graph, a),
        _ => false,
    };
    allowed.then(|| {
        let short = op.map_operands(|operand| match graph.ty(operand) {
            Type::U64 => graph.append(block, Op::Cast(Type::U32, operand)),
            _ => operand,
        });
        match graph.ty(value) {
            Type::U64 => Op::Cast(Type::U64, graph.append(block, short)),
            _ => short,
        }
    })
}

//! Turns a lane's own arrays into variables, where every index is a constant.

use rustc_hash::FxHashMap;

use super::graph::{Exit, Graph};
use crate::{Memory, MemoryId, Op, Stmt, Value};

/// The longest array that is worth keeping in registers.
const LONGEST: u32 = 256;

/// The private memories that one body alone uses.
pub(super) struct Arrays {
    owned: Vec<bool>,
    /// Those that have been turned into variables.
    scattered: Vec<bool>,
    /// Whether the body is a function, which may find what its last call left in them.
    lasting: bool,
}

/// The memory and the index of a load or store.
pub(super) fn access(stmt: &Stmt) -> Option<(MemoryId, Value)> {
    match *stmt {
        Stmt::Let(_, Op::Load(_, memory, index)) | Stmt::Store(memory, index, _) => {
            Some((memory, index))
        }
        _ => None,
    }
}

impl Arrays {
    pub fn new(owned: Vec<bool>, lasting: bool) -> Self {
        Self {
            scattered: vec![false; owned.len()],
            owned,
            lasting,
        }
    }

    /// Which arrays are short, and have only indices that `accepts` holds of.
    pub fn indexed_by(&self, graph: &Graph, mut accepts: impl FnMut(Value) -> bool) -> Vec<bool> {
        let short = |memory: &Memory| {
            matches!(
                *memory,
                Memory::Private {
                    len: ..=LONGEST,
                    ..
                }
            )
        };
        let memories = graph.source.memories.iter().zip(&self.owned);
        let mut chosen: Vec<_> = memories
            .map(|(memory, &owned)| owned && short(memory))
            .collect();
        let stmts = graph.blocks.iter().flat_map(|block| &block.stmts);
        for (memory, index) in stmts.filter_map(access) {
            chosen[memory.index()] = chosen[memory.index()] && accepts(index);
        }
        chosen
    }

    /// Drops the stores to arrays that are never read.
    pub fn drop_unread(&self, graph: &mut Graph) {
        let mut unread = self.owned.clone();
        for stmt in graph.blocks.iter().flat_map(|block| &block.stmts) {
            if let Stmt::Let(_, Op::Load(_, memory, _) | Op::Atomic(_, memory, ..)) = stmt {
                unread[memory.index()] = false;
            }
        }
        for block in &mut graph.blocks {
            (block.stmts).retain(|stmt| !matches!(stmt, Stmt::Store(to, ..) if unread[to.index()]));
        }
    }

    /// Gives whether anything changed, which leaves variables in the graph. In a function, the
    /// elements are loaded at the start and stored at the end; all that goes if none is read early.
    pub fn scatter(&mut self, graph: &mut Graph) -> bool {
        let mut chosen = self.indexed_by(graph, |index| graph.scalar(index).is_some());
        for (chosen, done) in chosen.iter_mut().zip(&mut self.scattered) {
            *chosen &= !*done;
            *done |= *chosen;
        }
        let (mut variables, mut elements) = (FxHashMap::default(), Vec::new());
        for stmt in graph.blocks.iter_mut().flat_map(|block| &mut block.stmts) {
            if let Some((memory, index)) = access(stmt)
                && chosen[memory.index()]
                && let Memory::Private { ty, len } = *graph.source.memory(memory)
                && let Some(position) = graph.pool.kernel().constant(index)
            {
                let variable = *variables
                    .entry((memory, position.bits()))
                    .or_insert_with(|| {
                        let variable = graph.pool.variable(ty);
                        if self.lasting && position.bits() < len.into() {
                            elements.push((ty, memory, index, variable));
                        }
                        variable
                    });
                match stmt {
                    Stmt::Let(_, op) => *op = Op::Get(variable),
                    Stmt::Store(.., value) => *stmt = Stmt::Set(variable, *value),
                    _ => {}
                }
            }
        }
        let rest = std::mem::take(&mut graph.blocks[0].stmts);
        for &(ty, memory, index, variable) in &elements {
            let value = graph.append(0, Op::Load(ty, memory, index));
            graph.blocks[0].stmts.push(Stmt::Set(variable, value));
        }
        graph.blocks[0].stmts.extend(rest);
        for block in 0..graph.blocks.len() {
            if matches!(graph.blocks[block].exit, Exit::Return) {
                for &(_, memory, index, variable) in &elements {
                    let value = graph.append(block, Op::Get(variable));
                    graph.blocks[block]
                        .stmts
                        .push(Stmt::Store(memory, index, value));
                }
            }
        }
        !variables.is_empty()
    }
}

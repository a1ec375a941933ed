//! Turns a structured body into a graph, inlining functions on the way.

use std::mem::take;

use rustc_hash::FxHashMap;

use super::graph::{Block, Exit, Graph};
use crate::{Kernel, Label, Op, Stmt, Value, Variable};

/// The graph of one of a kernel's bodies. `inlined` says which functions to take in.
pub(super) fn import<'a>(kernel: &'a Kernel, body: &[Stmt], inlined: &[bool]) -> Graph<'a> {
    let mut importer = Importer {
        graph: Graph::new(kernel),
        inlined,
        values: vec![Value(0); kernel.values.len()],
        variables: FxHashMap::default(),
        loops: Vec::new(),
        called_at: 0,
        breaks: FxHashMap::default(),
        continues: FxHashMap::default(),
    };
    importer.body(body, 0);
    importer.graph
}

struct Importer<'a, 'b> {
    graph: Graph<'a>,
    inlined: &'b [bool],
    values: Vec<Value>,
    /// Those of this call of the current function.
    variables: FxHashMap<Variable, Variable>,
    /// The loops around the statement.
    loops: Vec<Label>,
    /// How many of them are outside the current function.
    called_at: usize,
    /// The blocks that end in a jump to each label, and have no exit yet.
    breaks: FxHashMap<Label, Vec<usize>>,
    continues: FxHashMap<Label, Vec<usize>>,
}

impl Importer<'_, '_> {
    /// Adds a body to a block. Gives the block where it ends, unless it never does.
    fn body(&mut self, body: &[Stmt], block: usize) -> Option<usize> {
        body.iter()
            .try_fold(block, |block, stmt| self.stmt(stmt, block))
    }

    fn stmt(&mut self, stmt: &Stmt, block: usize) -> Option<usize> {
        match stmt {
            Stmt::If(condition, yes, no) => {
                let condition = self.value(*condition);
                let arms = [(); 2].map(|()| self.graph.add_block(Block::default()));
                self.graph.blocks[block].exit = Exit::Branch(condition, arms[0], arms[1]);
                let ends = [self.body(yes, arms[0]), self.body(no, arms[1])];
                self.join(ends.into_iter().flatten().collect())
            }
            Stmt::Block(label, body) => {
                let end = self.body(body, block);
                let mut ends = self.breaks.remove(label).unwrap_or_default();
                ends.extend(end);
                self.join(ends)
            }
            Stmt::Loop(label, body) => {
                let header = self.graph.add_block(Block::default());
                self.jump(block, header);
                self.loops.push(*label);
                self.graph.blocks[header].depth = self.loops.len();
                let end = self.body(body, header);
                self.loops.pop();
                let mut ends = self.continues.remove(label).unwrap_or_default();
                ends.extend(end);
                if let Some(latch) = self.join(ends) {
                    self.jump(latch, header);
                }
                let ends = self.breaks.remove(label)?;
                self.join(ends)
            }
            Stmt::Break(label) => {
                self.breaks.entry(*label).or_default().push(block);
                None
            }
            Stmt::Continue(label) => {
                self.continues.entry(*label).or_default().push(block);
                None
            }
            Stmt::Call(function) if self.inlined[function.index()] => {
                let outer = (take(&mut self.variables), self.called_at);
                self.called_at = self.loops.len();
                let end = self.body(&self.graph.source.functions[function.index()], block);
                (self.variables, self.called_at) = outer;
                end
            }
            _ if stmt.leaves() => {
                self.graph.blocks[block].exit = Exit::Stop(self.renamed(stmt));
                None
            }
            _ => {
                let stmt = self.renamed(stmt);
                self.graph.blocks[block].stmts.push(stmt);
                Some(block)
            }
        }
    }

    fn jump(&mut self, from: usize, to: usize) {
        self.graph.blocks[from].exit = Exit::Jump(to, Vec::new());
    }

    /// The block where these go on together.
    fn join(&mut self, ends: Vec<usize>) -> Option<usize> {
        if ends.len() < 2 {
            return ends.first().copied();
        }
        let joined = self.graph.add_block(Block::default());
        ends.into_iter().for_each(|end| self.jump(end, joined));
        Some(joined)
    }

    fn renamed(&mut self, stmt: &Stmt) -> Stmt {
        let source = self.graph.source;
        let mut stmt = stmt.clone();
        stmt.map_operands(|value| self.value(value));
        if let Stmt::Set(variable, _) | Stmt::Let(_, Op::Get(variable)) = &mut stmt {
            *variable = self.variable(*variable);
        }
        if let Stmt::Let(value, _) = &mut stmt {
            self.values[value.index()] = self.graph.value(source.ty(*value));
            *value = self.values[value.index()];
        }
        stmt
    }

    fn variable(&mut self, variable: Variable) -> Variable {
        *self.variables.entry(variable).or_insert_with(|| {
            let source = self.graph.source;
            let copy = self.graph.pool.variable(source.variables[variable.index()]);
            let renews = |label| source.renewed.get(&variable) == Some(label);
            let depth = self.loops.iter().position(renews).map_or(0, |at| at + 1);
            self.graph.renewed.insert(copy, depth.max(self.called_at));
            copy
        })
    }

    fn value(&mut self, value: Value) -> Value {
        match self.graph.source.constant(value) {
            Some(scalar) => self.graph.constant(scalar),
            None => self.values[value.index()],
        }
    }
}

//! The form that the optimiser works on: one body as a graph of blocks with parameters.
//!
//! # Invariants
//!
//! - A value's definition dominates its uses.
//! - A target of a branch has no parameters and no other way in.
//! - Every cycle goes through a *header*, which dominates it and has two ways in: a jump from its
//!   *entry*, and a jump back from its *latch*.

use rustc_hash::FxHashMap;

use super::range::Range;
use crate::{Builder, Kernel, Op, Scalar, Stmt, Type, Value, Variable};

/// How a block ends.
#[derive(Clone, Default)]
pub(super) enum Exit {
    /// Goes to a block, with a value for each of its parameters.
    Jump(usize, Vec<Value>),
    /// Goes to the first block if the value is true, else to the second.
    Branch(Value, usize, usize),
    /// A statement that stops the lane.
    Stop(Stmt),
    /// Ends the body.
    #[default]
    Return,
}

impl Exit {
    pub fn targets(&self) -> impl DoubleEndedIterator<Item = usize> + use<> {
        let targets = match *self {
            Self::Jump(target, _) => [Some(target), None],
            Self::Branch(_, yes, no) => [Some(yes), Some(no)],
            _ => [None, None],
        };
        targets.into_iter().flatten()
    }

    pub fn map_targets(&mut self, mut f: impl FnMut(usize) -> usize) {
        match self {
            Self::Jump(target, _) => *target = f(*target),
            Self::Branch(_, yes, no) => (*yes, *no) = (f(*yes), f(*no)),
            _ => {}
        }
    }

    /// What a jump passes.
    pub fn arguments(&self) -> &[Value] {
        match self {
            Self::Jump(_, arguments) => arguments,
            _ => &[],
        }
    }

    pub fn map_operands(&mut self, mut f: impl FnMut(Value) -> Value) {
        match self {
            Self::Jump(_, arguments) => arguments.iter_mut().for_each(|value| *value = f(*value)),
            Self::Branch(condition, ..) => *condition = f(*condition),
            Self::Stop(stmt) => stmt.map_operands(f),
            Self::Return => {}
        }
    }
}

/// Statements without bodies or jumps.
#[derive(Clone, Default)]
pub(super) struct Block {
    pub params: Vec<Value>,
    pub stmts: Vec<Stmt>,
    pub exit: Exit,
    /// Of a header: how many loops were around its body in the source.
    pub depth: usize,
}

impl Block {
    pub fn ending(exit: Exit) -> Self {
        Self {
            exit,
            ..Self::default()
        }
    }

    /// Makes a branch go always the one way.
    pub fn take_arm(&mut self, truth: bool) {
        if let Exit::Branch(_, yes, no) = self.exit {
            self.exit = Exit::Jump(if truth { yes } else { no }, Vec::new());
        }
    }

    /// Replaces each value that the block reads.
    pub fn map_operands(&mut self, mut f: impl FnMut(Value) -> Value) {
        for stmt in &mut self.stmts {
            stmt.map_operands(&mut f);
        }
        self.exit.map_operands(f);
    }

    /// Each value that the block defines, with its operation unless it is a parameter.
    pub fn definitions(&self) -> impl Iterator<Item = (Value, Option<Op>)> {
        let lets = self.stmts.iter().filter_map(|stmt| match *stmt {
            Stmt::Let(value, op) => Some((value, Some(op))),
            _ => None,
        });
        self.params.iter().map(|&param| (param, None)).chain(lets)
    }

    /// Whether it only says that it is never reached, so that the branch to it is an assumption.
    pub fn is_never(&self) -> bool {
        self.stmts.is_empty() && matches!(self.exit, Exit::Stop(Stmt::Unreachable))
    }

    pub fn is_fault(&self) -> bool {
        matches!(self.exit, Exit::Stop(Stmt::Fault(..)))
    }

    /// Whether lanes may have to reach it together, which they could not if they took to copies.
    pub fn is_collective(&self) -> bool {
        self.stmts.iter().any(|stmt| {
            matches!(
                stmt,
                Stmt::Barrier
                    | Stmt::SubgroupBarrier
                    | Stmt::Call(_)
                    | Stmt::Let(_, Op::Shuffle(..) | Op::Ballot(_))
            )
        })
    }
}

/// What has been proved of a value, wherever it is used.
#[derive(Clone, Copy)]
pub(super) struct Note {
    pub range: Range,
    /// Of a header's parameter: no turn of the loop makes it smaller.
    pub rises: bool,
    /// Of a header's parameter: no turn of the loop makes it larger.
    pub falls: bool,
}

/// Where and how a value is defined. A constant counts as a parameter of the first block.
#[derive(Clone, Copy, Default)]
pub(super) struct Definition {
    pub block: usize,
    pub op: Option<Op>,
}

/// One body of a kernel. It starts at block 0, and numbers its own values and variables.
pub(super) struct Graph<'a> {
    /// For the memories and the settings.
    pub source: &'a Kernel,
    pub blocks: Vec<Block>,
    /// One for each value.
    pub notes: Vec<Note>,
    /// The depth of the loops that never carry a variable from turn to turn, if there are any.
    pub renewed: FxHashMap<Variable, usize>,
    /// Holds the types of the values and variables, and no statement.
    pub pool: Builder,
}

impl<'a> Graph<'a> {
    pub fn new(source: &'a Kernel) -> Self {
        Self {
            source,
            blocks: vec![Block::default()],
            notes: Vec::new(),
            renewed: FxHashMap::default(),
            pool: Builder::new("", source.shape),
        }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.pool.kernel().ty(value)
    }

    pub fn scalar(&self, value: Value) -> Option<Scalar> {
        self.pool.kernel().constant(value)
    }

    pub fn range(&self, value: Value) -> Range {
        self.notes[value.index()].range
    }

    pub fn constant(&mut self, scalar: impl Into<Scalar>) -> Value {
        let scalar = scalar.into();
        let value = self.pool.constant(scalar);
        if value.index() == self.notes.len() {
            self.note(Range::of(scalar));
        }
        value
    }

    /// A constant integer, wrapped to its type.
    pub fn integer(&mut self, ty: Type, number: i128) -> Value {
        self.constant(Scalar::new(ty, number as u128))
    }

    /// A new value, which the caller must define.
    pub fn value(&mut self, ty: Type) -> Value {
        self.note(Range::full(ty));
        self.pool.value(ty)
    }

    fn note(&mut self, range: Range) {
        self.notes.push(Note {
            range,
            rises: false,
            falls: false,
        });
    }

    /// Appends an operation to a block.
    pub fn append(&mut self, block: usize, op: Op) -> Value {
        let value = self.value(self.pool.kernel().result_type(op));
        self.blocks[block].stmts.push(Stmt::Let(value, op));
        value
    }

    pub fn add_block(&mut self, block: Block) -> usize {
        self.blocks.push(block);
        self.blocks.len() - 1
    }

    /// The statements and exits of some blocks, as a measure of their size.
    pub fn size(&self, blocks: impl IntoIterator<Item = usize>) -> usize {
        let size = |block: usize| self.blocks[block].stmts.len() + 1;
        blocks.into_iter().map(size).sum()
    }

    /// The definition of each value.
    pub fn definitions(&self) -> Vec<Definition> {
        let mut definitions = vec![Definition::default(); self.notes.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            for (value, op) in block.definitions() {
                definitions[value.index()] = Definition { block: index, op };
            }
        }
        definitions
    }
}

/// Which values stand for which others.
pub(super) struct Aliases(Vec<Value>);

impl Aliases {
    pub fn new(graph: &Graph) -> Self {
        Self((0..graph.notes.len() as u32).map(Value).collect())
    }

    pub fn set(&mut self, value: Value, meaning: Value) {
        self.0[value.index()] = meaning;
    }

    pub fn get(&self, mut value: Value) -> Value {
        while let Some(&meaning) = self.0.get(value.index())
            && meaning != value
        {
            value = meaning;
        }
        value
    }

    pub fn apply(&self, graph: &mut Graph) {
        for block in &mut graph.blocks {
            block.map_operands(|value| self.get(value));
        }
    }
}

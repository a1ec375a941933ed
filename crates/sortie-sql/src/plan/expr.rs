//! Expressions whose names are resolved, and whose affinities and collations are spelled out.

use std::sync::Arc;

use super::Select;
use crate::value::{Affinity, Collation, Value};

/// A column of a source, or an aggregate of a select. Numbers are not reused within a plan, and
/// those of an enclosing select are lower.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ColumnId {
    pub source: usize,
    pub index: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    ShiftLeft,
    ShiftRight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Comparison {
    Equal,
    /// Equal, or both NULL.
    Is,
    Less,
    LessOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subquery {
    Scalar,
    Exists,
    /// Whether the argument is among the rows, once they have been given an affinity.
    In(Option<Affinity>, Collation),
}

/// A select that equals only itself.
#[derive(Clone, Debug)]
pub(crate) struct Nested(pub Arc<Select>);

impl PartialEq for Nested {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Nested {}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Literal(Value),
    Parameter(usize),
    Column(ColumnId),
    Not,
    /// Of any number of arguments.
    And,
    Or,
    Arithmetic(Arithmetic),
    Compare(Comparison, Collation),
    /// Conditions each followed by its value, and then the value if none holds.
    Case,
    Cast(Affinity),
    /// What a comparison does to an operand: a cast, but only where nothing is lost.
    Apply(Affinity),
    /// Whether the first argument is among the others.
    In(Collation),
    /// A built-in function by its name in lower case, or an operator on text.
    Call(String, Collation),
    Subquery(Subquery, Nested),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Parts {
    pub op: Op,
    /// The columns that it reads, in order, with those that its subqueries take from outside.
    pub uses: Vec<ColumnId>,
    /// The size that it would have if no part were shared.
    pub size: usize,
    pub is_correlated: bool,
    pub args: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Expr(Arc<Parts>);

impl std::ops::Deref for Expr {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl Expr {
    pub fn new(op: Op, args: impl IntoIterator<Item = Self>) -> Self {
        let args = Vec::from_iter(args);
        let mut uses = match &op {
            Op::Column(column) => vec![*column],
            Op::Subquery(_, select) => select.0.free.clone(),
            _ => Vec::new(),
        };
        let correlated = matches!(op, Op::Subquery(..)) && !uses.is_empty();
        uses.extend(args.iter().flat_map(|arg| &arg.uses));
        uses.sort_unstable();
        uses.dedup();
        Self(Arc::new(Parts {
            size: args
                .iter()
                .map(|arg| arg.size)
                .fold(1, usize::saturating_add),
            is_correlated: correlated || args.iter().any(|arg| arg.is_correlated),
            op,
            uses,
            args,
        }))
    }

    pub fn literal(value: Value) -> Self {
        Self::new(Op::Literal(value), [])
    }

    pub fn integer(integer: i64) -> Self {
        Self::literal(Value::Integer(integer))
    }

    pub fn column(source: usize, index: usize) -> Self {
        Self::new(Op::Column(ColumnId { source, index }), [])
    }

    pub fn negated_if(self, negate: bool) -> Self {
        if negate {
            Self::new(Op::Not, [self])
        } else {
            self
        }
    }

    /// Tells shared parts apart, while they last.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub fn contains(&self, test: &impl Fn(&Op) -> bool) -> bool {
        test(&self.op) || self.args.iter().any(|arg| arg.contains(test))
    }

    /// The operands of nested `AND`s or `OR`s.
    fn operands(&self, op: &Op) -> Vec<Self> {
        match self.op == *op {
            true => self.args.iter().flat_map(|arg| arg.operands(op)).collect(),
            false => vec![self.clone()],
        }
    }

    /// Conditions that all hold exactly when this does. What every branch of an `OR` demands is
    /// stated by itself too, so that it can join or filter a source early.
    pub fn conjuncts(&self) -> Vec<Self> {
        let mut all = Vec::new();
        for conjunct in self.operands(&Op::And) {
            let branches = conjunct.operands(&Op::Or);
            let branches = Vec::from_iter(branches.iter().map(|branch| branch.operands(&Op::And)));
            let mut sources = Vec::from_iter(conjunct.uses.iter().map(|column| column.source));
            sources.dedup();
            if branches.len() > 1 && sources.len() > 1 && !conjunct.is_correlated {
                let shared = |part: &&Self| branches.iter().all(|branch| branch.contains(part));
                all.extend(branches[0].iter().filter(shared).cloned());
                all.extend(sources.iter().filter_map(|&source| {
                    let is_local = |part: &&Self| part.uses.iter().all(|c| c.source == source);
                    let local = |branch: &Vec<Self>| {
                        let parts = branch.iter().filter(is_local).filter(|part| !shared(part));
                        let parts = Vec::from_iter(parts.cloned());
                        (!parts.is_empty()).then(|| Self::new(Op::And, parts))
                    };
                    Some(Self::new(
                        Op::Or,
                        branches.iter().map(local).collect::<Option<Vec<_>>>()?,
                    ))
                }));
            }
            all.push(conjunct);
        }
        all
    }
}

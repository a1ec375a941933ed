//! A query with its names resolved. How to run it is decided later, when the data is known.

mod bind;
mod call;
mod expr;
mod from;
mod operand;
mod subquery;
mod syntax;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) use bind::bind;
pub(crate) use expr::{Arithmetic, ColumnId, Comparison, Expr, Op, Subquery};
pub(crate) use sqlite3_parser::ast::CompoundOperator;
pub(crate) use syntax::{is_blank, query, tokens};

use crate::sqlite::{Catalog, Table, Version};
use crate::value::Collation;

/// The common functions that cost no more than an operator.
const COMPILED: [&str; 7] = ["abs", "coalesce", "ifnull", "iif", "max", "min", "nullif"];

#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub select: Select,
    pub scans: Vec<Scan>,
    /// Whether a subquery has a `LIMIT`.
    pub has_inner_limit: bool,
    /// Each name by which it calls a table, in lower case.
    pub names: Vec<(String, Arc<Table>)>,
    /// About how many kernels it needs, and how many parts its expressions have.
    pub kernels: usize,
    pub parts: usize,
    /// How many of SQLite's functions it calls for each row, and how many of those are `LIKE`.
    pub calls: usize,
    pub likes: usize,
    /// Whether it has `group_concat`, and whether it needs the order of a table's values.
    pub concatenates: bool,
    pub ranks: bool,
}

impl Plan {
    /// The version of each scan's schema, unless one can change without notice.
    pub fn versions(&self, catalog: &Catalog) -> Option<Vec<Version>> {
        let schemas = self.scans.iter().map(|scan| &scan.table.schema);
        schemas.map(|schema| catalog.version(schema)).collect()
    }
}

/// What a plan reads of one table.
#[derive(Clone, Debug)]
pub(crate) struct Scan {
    pub table: Arc<Table>,
    /// In the order of their fields, after the rowid.
    pub columns: Vec<usize>,
    /// How many sources it is.
    pub times: usize,
}

impl Scan {
    /// Whether its columns are all in the file, and none is worked out when it is read.
    pub fn is_stored(&self) -> bool {
        let mut columns = self
            .columns
            .iter()
            .filter_map(|&index| self.table.columns.get(index));
        columns.all(|column| column.field.is_some())
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Select {
    /// The source of its aggregates' columns.
    pub id: usize,
    pub sources: Vec<Source>,
    pub filters: Vec<Expr>,
    pub grouping: Option<Grouping>,
    pub outputs: Vec<Key>,
    pub distinct: bool,
    pub order: Vec<Order>,
    pub limit: Option<Expr>,
    pub offset: Option<Expr>,
    /// The columns of enclosing selects that it reads.
    pub free: Vec<ColumnId>,
}

#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub id: usize,
    pub origin: Origin,
    /// The conditions of a left join, if it is the right side of one.
    pub outer: Option<Vec<Expr>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Origin {
    Table(Arc<Table>),
    Select(Arc<Select>),
    /// The first operator is `UNION ALL`.
    Compound(Vec<(CompoundOperator, Select)>),
}

/// An expression, and the collation by which its values are told apart.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Key {
    pub expr: Expr,
    pub collation: Collation,
}

impl From<Expr> for Key {
    fn from(expr: Expr) -> Self {
        let collation = Collation::Binary;
        Self { expr, collation }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Order {
    pub key: Key,
    pub descending: bool,
    pub nulls_last: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Grouping {
    pub keys: Vec<Key>,
    pub aggregates: Vec<Aggregate>,
    pub having: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Aggregate {
    pub function: Fold,
    pub argument: Key,
    pub distinct: bool,
    pub filter: Option<Expr>,
    /// How many rows each row counts as, where it sums up a part of a table.
    pub weight: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fold {
    Count,
    Sum,
    Total,
    Average,
    Min,
    Max,
    /// With a separator.
    Concat(Expr),
}

impl Aggregate {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let separator = match &self.function {
            Fold::Concat(separator) => Some(separator),
            _ => None,
        };
        let others = [self.filter.as_ref(), self.weight.as_ref(), separator];
        others.into_iter().flatten().chain([&self.argument.expr])
    }
}

impl Select {
    pub fn all_outputs(&self) -> Vec<usize> {
        (0..self.outputs.len()).collect()
    }

    /// The expressions that are worked out after grouping, if only some outputs are wanted.
    pub fn late_exprs(&self, wanted: &[usize]) -> impl Iterator<Item = &Expr> {
        let is_wanted = move |index: &usize| self.distinct || wanted.contains(index);
        let outputs = (0..self.outputs.len()).filter(is_wanted);
        let outputs = outputs.map(|index| &self.outputs[index].expr);
        let having = self.grouping.iter().flat_map(|grouping| &grouping.having);
        outputs
            .chain(having)
            .chain(self.order.iter().map(|order| &order.key.expr))
    }

    /// All the expressions that are worked out, but for those inside its sources.
    fn exprs(&self, wanted: &[usize]) -> impl Iterator<Item = &Expr> {
        let joins = self
            .sources
            .iter()
            .flat_map(|source| source.outer.iter().flatten());
        let grouped = self.grouping.iter().flat_map(|grouping| {
            let keys = grouping.keys.iter().map(|key| &key.expr);
            keys.chain(grouping.aggregates.iter().flat_map(Aggregate::exprs))
        });
        let early = joins.chain(&self.filters).chain(grouped);
        early
            .chain(self.late_exprs(wanted))
            .chain(&self.limit)
            .chain(&self.offset)
    }

    /// For each source, the columns that are read.
    pub fn used(&self, wanted: &[usize]) -> Vec<Vec<usize>> {
        let used = BTreeSet::from_iter(self.exprs(wanted).flat_map(|expr| &expr.uses));
        let of = |source: &Source| match &source.origin {
            Origin::Compound(arms) if !is_concatenation(arms) => arms[0].1.all_outputs(),
            _ => used
                .iter()
                .filter(|c| c.source == source.id)
                .map(|c| c.index)
                .collect(),
        };
        self.sources.iter().map(of).collect()
    }

    /// Adds its scans and its work to a plan.
    fn survey(&self, wanted: &[usize], plan: &mut Plan) {
        let aggregates = self
            .grouping
            .iter()
            .flat_map(|grouping| &grouping.aggregates);
        plan.concatenates |= aggregates
            .clone()
            .any(|one| matches!(one.function, Fold::Concat(_)));
        plan.parts += 3 * aggregates.clone().count();
        let is_extreme = |one: &Aggregate| matches!(one.function, Fold::Min | Fold::Max);
        plan.ranks |=
            self.grouping.is_none() && !self.order.is_empty() || aggregates.clone().any(is_extreme);
        let keyed = self
            .grouping
            .iter()
            .filter(|grouping| !grouping.keys.is_empty());
        let passes = aggregates.filter(|one| one.distinct).count() + keyed.count();
        let passes = passes + usize::from(self.distinct) + usize::from(!self.order.is_empty());
        plan.kernels += 2 * (self.sources.len() + passes);
        for (source, used) in self.sources.iter().zip(self.used(wanted)) {
            let table = match &source.origin {
                Origin::Table(table) => table,
                Origin::Select(select) => {
                    select.survey(&used, plan);
                    continue;
                }
                Origin::Compound(arms) => {
                    arms.iter().for_each(|arm| arm.1.survey(&used, plan));
                    continue;
                }
            };
            match plan.scans.iter_mut().find(|scan| scan.table.is(table)) {
                Some(scan) => {
                    scan.columns.extend(used);
                    scan.times += 1;
                }
                None => plan.scans.push(Scan {
                    table: table.clone(),
                    columns: used,
                    times: 1,
                }),
            }
        }
        let mut pending = Vec::from_iter(self.exprs(wanted));
        while let Some(expr) = pending.pop() {
            pending.extend(&expr.args);
            match &expr.op {
                Op::Subquery(kind, select) => select.0.survey(kind.wanted(), plan),
                Op::Call(name, _)
                    if !expr.uses.is_empty() && !COMPILED.contains(&name.as_str()) =>
                {
                    plan.calls += 1;
                    plan.likes += usize::from(name == "like");
                }
                Op::Compare(..) => {
                    plan.ranks |= matches!(expr.uses[..], [a, b] if a.source == b.source)
                }
                _ => {}
            }
            plan.parts += usize::from(!expr.uses.is_empty());
        }
    }
}

impl Subquery {
    /// The outputs of its select that matter.
    pub fn wanted(self) -> &'static [usize] {
        if self == Self::Exists { &[] } else { &[0] }
    }
}

fn is_concatenation(arms: &[(CompoundOperator, Select)]) -> bool {
    arms.iter().all(|arm| arm.0 == CompoundOperator::UnionAll)
}

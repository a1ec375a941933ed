//! Resolves a select as SQLite does.

use std::sync::Arc;

use sqlite3_parser::Bump;
use sqlite3_parser::ast::{self, As, NullsOrder, OneSelect, ResultColumn, SortOrder};

use super::from::Named;
use super::operand::{Collate, Operand};
use super::syntax::{self, bare, name, uncollated};
use super::{
    Aggregate, CompoundOperator, Expr, Grouping, Order, Origin, Plan, Scan, Select, Source,
};
use crate::Result;
use crate::error::decline;

use crate::sqlite::{Catalog, Table};
use crate::value::Collation;

/// How deeply expressions and selects may nest, and how many there may be.
const MOST_DEPTH: usize = 120;
pub(super) const MOST_PARTS: usize = 50_000;

/// A column of a select's result.
#[derive(Clone)]
pub(super) struct Output {
    /// Nothing if SQLite would make one up.
    pub name: Option<String>,
    pub is_alias: bool,
    pub operand: Operand,
    /// Whether the arms of a compound disagree on its affinity, which SQLite settles in no one way.
    pub is_erratic: bool,
}

pub(super) struct Bound {
    pub select: Select,
    pub outputs: Vec<Output>,
}

/// The names that one select offers to its expressions.
#[derive(Default)]
pub(super) struct Scope {
    pub id: usize,
    pub sources: Vec<Named>,
    pub aliases: Vec<Output>,
    pub aggregates: Vec<Aggregate>,
}

pub(super) struct Binder<'c, 't> {
    pub catalog: &'c mut Catalog,
    pub bump: &'t Bump,
    pub scopes: Vec<Scope>,
    /// The `WITH` clauses in force, and those of their tables that are being bound.
    pub withs: Vec<&'t [ast::CommonTableExpr<'t>]>,
    pub open: Vec<&'t ast::CommonTableExpr<'t>>,
    /// The schema of the view that is being bound, whose tables are its own.
    pub home: Option<String>,
    pub names: Vec<(String, Arc<Table>)>,
    limits: usize,
    ids: usize,
    depth: usize,
    parts: usize,
}

/// Makes a plan from a query that SQLite has accepted. The main schema must be held.
pub(crate) fn bind(catalog: &mut Catalog, sql: &str) -> Result<Plan> {
    catalog.check_text()?;
    let bump = Bump::new();
    let mut binder = Binder {
        catalog,
        bump: &bump,
        scopes: Vec::new(),
        withs: Vec::new(),
        open: Vec::new(),
        home: None,
        names: Vec::new(),
        limits: 0,
        ids: 0,
        depth: 0,
        parts: 0,
    };
    let tree = syntax::parse(&bump, &syntax::number_parameters(sql)?)?;
    let select = binder.select(tree)?.select;
    let mut plan = Plan {
        has_inner_limit: binder.limits > select.limit.iter().count(),
        names: binder.names,
        ..Plan::default()
    };
    select.survey(&select.all_outputs(), &mut plan);
    for Scan { table, columns, .. } in &mut plan.scans {
        let field = |index: usize| table.columns.get(index).and_then(|column| column.field);
        columns.sort_by_key(|&index| (!table.is_rowid(index), field(index), index));
        columns.dedup();
        catalog.check_readable(table, columns)?;
    }
    match plan.scans.is_empty() {
        true => decline("it reads no table"),
        false => Ok(Plan { select, ..plan }),
    }
}

impl<'t> Binder<'_, 't> {
    pub fn new_id(&mut self) -> usize {
        self.ids += 1;
        self.ids
    }

    pub fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("a select is being bound")
    }

    /// Runs one level of recursion.
    pub fn deeper<T>(
        &mut self,
        levels: usize,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        (self.depth, self.parts) = (self.depth + levels, self.parts + 1);
        if self.depth > MOST_DEPTH || self.parts > MOST_PARTS {
            return decline("it is too large");
        }
        let done = work(self);
        self.depth -= levels;
        done
    }

    pub fn select(&mut self, tree: &'t ast::Select<'t>) -> Result<Bound> {
        let (outer, first) = (self.withs.len(), self.ids + 1);
        self.withs.extend(tree.with.as_ref().map(|with| with.ctes));
        let order = tree.order_by.unwrap_or_default();
        let mut bound = self.deeper(4, |this| match (&tree.body.select, &tree.body.compounds) {
            (one @ OneSelect::Select { .. }, None) => this.simple(one, order),
            _ => this.compound(&tree.body, order),
        })?;
        if let Some(limit) = tree.limit {
            let scopes = std::mem::replace(&mut self.scopes, vec![Scope::default()]);
            let offset = limit.offset.as_ref().map(|offset| self.expr(offset));
            bound.select.offset = offset.transpose()?.map(|offset| offset.expr);
            bound.select.limit = Some(self.expr(&limit.expr)?.expr);
            (self.scopes, self.limits) = (scopes, self.limits + 1);
        }
        self.withs.truncate(outer);
        bound.select.free = free(&bound.select, first);
        Ok(bound)
    }

    fn simple(
        &mut self,
        tree: &'t OneSelect<'t>,
        order: &'t [ast::SortedColumn<'t>],
    ) -> Result<Bound> {
        let OneSelect::Select {
            distinctness,
            columns,
            from,
            where_clause,
            group_by,
            having,
            ..
        } = tree
        else {
            return decline("it has VALUES in an unusual place");
        };
        let mut select = self.start();
        select.distinct = *distinctness == Some(ast::Distinctness::Distinct);
        let mut conditions = Vec::new();
        if let Some(from) = from {
            self.from(from, &mut select, &mut conditions)?;
        }
        let mut outputs = Vec::new();
        for column in *columns {
            self.outputs(column, &mut outputs)?;
        }
        self.scope().aliases = outputs
            .iter()
            .filter(|output| output.is_alias)
            .cloned()
            .collect();
        for (source, tree) in conditions
            .into_iter()
            .chain(where_clause.map(|tree| (None, tree)))
        {
            let conjuncts = self.expr(tree)?.expr.conjuncts();
            let outer = source.and_then(|source: usize| select.sources[source].outer.as_mut());
            outer.unwrap_or(&mut select.filters).extend(conjuncts);
        }
        let mut grouping = Grouping::default();
        for term in group_by.unwrap_or_default() {
            grouping.keys.push(self.term(term, &outputs, false)?.key());
        }
        grouping.having = having
            .map(|tree| self.expr(tree))
            .transpose()?
            .map(|bound| bound.expr);
        for term in order {
            select
                .order
                .push(ordered(self.term(&term.expr, &outputs, true)?, term));
        }
        grouping.aggregates = self.scopes.pop().unwrap_or_default().aggregates;
        let groups = !grouping.keys.is_empty() || !grouping.aggregates.is_empty();
        select.grouping = groups.then_some(grouping);
        select.outputs = outputs.iter().map(|output| output.operand.key()).collect();
        Ok(Bound { select, outputs })
    }

    /// Opens the scope of a new select.
    fn start(&mut self) -> Select {
        let id = self.new_id();
        self.scopes.push(Scope {
            id,
            ..Scope::default()
        });
        Select {
            id,
            ..Select::default()
        }
    }

    fn outputs(&mut self, column: &'t ResultColumn<'t>, to: &mut Vec<Output>) -> Result<()> {
        let (tree, alias) = match column {
            ResultColumn::Expr(tree, alias) => (tree, alias),
            ResultColumn::Star => return self.scope().expand(None, to),
            ResultColumn::TableStar(table) => return self.scope().expand(Some(name(table.0)), to),
        };
        let named = match (alias, uncollated(tree).0) {
            (Some(As::As(alias) | As::Elided(alias)), _) => Some(alias.0),
            (None, ast::Expr::Id(column)) => Some(column.0),
            (None, ast::Expr::Qualified(_, column) | ast::Expr::DoublyQualified(_, _, column)) => {
                Some(column.0)
            }
            _ => None,
        };
        to.push(Output {
            name: named.map(name),
            is_alias: alias.is_some(),
            operand: self.expr(tree)?,
            is_erratic: false,
        });
        Ok(())
    }

    /// A term of `GROUP BY` or `ORDER BY`, which may name an output by position or by alias.
    fn term(
        &mut self,
        tree: &'t ast::Expr<'t>,
        outputs: &[Output],
        aliases: bool,
    ) -> Result<Operand> {
        let by_alias = |output: &Output| aliases && output.is_alias;
        match named_output(tree, outputs, by_alias)? {
            Some(position) => Ok(outputs[position]
                .operand
                .clone()
                .collated(uncollated(tree).1)),
            None => self.expr(tree),
        }
    }

    /// A compound, or `VALUES`, as a select of all the columns of one source.
    fn compound(
        &mut self,
        body: &'t ast::SelectBody<'t>,
        order: &'t [ast::SortedColumn<'t>],
    ) -> Result<Bound> {
        let (id, source, mut arms) = (self.new_id(), self.new_id(), Vec::new());
        let rest = body
            .compounds
            .iter()
            .flatten()
            .map(|arm| (arm.operator, &arm.select));
        for (operator, tree) in [(CompoundOperator::UnionAll, &body.select)]
            .into_iter()
            .chain(rest)
        {
            match tree {
                OneSelect::Values(rows) if operator == CompoundOperator::UnionAll => {
                    for row in rows {
                        arms.push((operator, self.row(row)?));
                    }
                }
                _ => arms.push((operator, self.simple(tree, &[])?)),
            }
        }
        if arms.len() > 4 * MOST_DEPTH || arms.iter().any(|arm| !free(&arm.1.select, id).is_empty())
        {
            return decline("it has a compound that is correlated or very long");
        }
        let mut outputs = arms[0].1.outputs.clone();
        for (index, output) in outputs.iter_mut().enumerate() {
            let mut all = arms.iter().map(|arm| &arm.1.outputs[index].operand);
            let collation = output.operand.key().collation;
            output.is_erratic = all
                .clone()
                .any(|other| other.affinity != output.operand.affinity);
            if all.any(|other| other.key().collation != collation) {
                return decline("the arms of a compound have different collations");
            }
            output.operand.expr = Expr::column(source, index);
        }
        let mut select = Select {
            id,
            ..Select::default()
        };
        for term in order {
            let matched = arms.iter().map(|arm| -> Result<_> {
                let by_alias = named_output(&term.expr, &arm.1.outputs, |output| output.is_alias)?;
                Ok(by_alias.or(named_output(&term.expr, &arm.1.outputs, |_| true)?))
            });
            let Some(position) = matched.filter_map(Result::transpose).next().transpose()? else {
                return decline("a compound is ordered by an expression");
            };
            let operand = outputs[position]
                .operand
                .clone()
                .collated(uncollated(&term.expr).1);
            select.order.push(ordered(operand, term));
        }
        select.outputs = outputs.iter().map(|output| output.operand.key()).collect();
        select.sources.push(Source {
            id: source,
            origin: Origin::Compound(arms.into_iter().map(|(op, arm)| (op, arm.select)).collect()),
            outer: None,
        });
        Ok(Bound { select, outputs })
    }

    fn row(&mut self, row: &'t [ast::Expr<'t>]) -> Result<Bound> {
        let (mut select, mut outputs) = (self.start(), Vec::new());
        for (tree, number) in row.iter().zip(1..) {
            outputs.push(Output {
                name: Some(format!("column{number}")),
                is_alias: false,
                operand: self.expr(tree)?,
                is_erratic: false,
            });
        }
        if self
            .scopes
            .pop()
            .is_some_and(|scope| !scope.aggregates.is_empty())
        {
            return decline("it has an aggregate in VALUES");
        }
        select.outputs = outputs.iter().map(|output| output.operand.key()).collect();
        Ok(Bound { select, outputs })
    }

    /// A select that is a source, and so must not be correlated.
    pub fn derived(&mut self, tree: &'t ast::Select<'t>) -> Result<(Origin, Vec<Output>)> {
        let own = self.scopes.pop();
        let Bound { select, outputs } = self.select(tree)?;
        self.scopes.extend(own);
        match select.free.is_empty() {
            true => Ok((Origin::Select(Arc::new(select)), outputs)),
            false => decline("a subquery in FROM is correlated"),
        }
    }
}

/// The columns that a select reads of sources numbered below `first`.
fn free(select: &Select, first: usize) -> Vec<super::ColumnId> {
    let all = select.all_outputs();
    let used = select.exprs(&all).flat_map(|expr| &expr.uses);
    let free = used.filter(|column| column.source < first).copied();
    std::collections::BTreeSet::from_iter(free)
        .into_iter()
        .collect()
}

fn ordered(operand: Operand, term: &ast::SortedColumn) -> Order {
    let descending = term.order == Some(SortOrder::Desc);
    Order {
        key: operand.key(),
        descending,
        nulls_last: term
            .nulls
            .map_or(descending, |nulls| nulls == NullsOrder::Last),
    }
}

/// The output that a term stands for by its position, or by the name of one that is `eligible`.
fn named_output(
    tree: &ast::Expr,
    outputs: &[Output],
    eligible: impl Fn(&Output) -> bool,
) -> Result<Option<usize>> {
    let mut tree = uncollated(tree).0;
    if let ast::Expr::Id(id) = tree {
        let wanted = Some(name(id.0));
        return Ok(outputs
            .iter()
            .position(|output| eligible(output) && output.name == wanted));
    }
    while let ast::Expr::Unary(ast::UnaryOperator::Positive | ast::UnaryOperator::Negative, inner) =
        tree
    {
        tree = bare(inner);
    }
    let ast::Expr::Literal(ast::Literal::Numeric(digits)) = tree else {
        return Ok(None);
    };
    match digits.parse::<usize>() {
        Ok(position) if (1..=outputs.len()).contains(&position) => Ok(Some(position - 1)),
        _ => decline("it groups or sorts by a number that is no position"),
    }
}

impl Operand {
    pub fn collated(mut self, collation: Option<String>) -> Self {
        if let Some(named) = collation {
            (self.collation, self.collate) = (Some(Collation::named(&named)), Collate::Written);
        }
        self
    }
}

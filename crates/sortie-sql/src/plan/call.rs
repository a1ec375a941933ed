//! Resolves calls of functions and aggregates.

use sqlite3_parser::ast::{self, LikeOperator};

use super::bind::Binder;
use super::operand::{MOST_ARMS, Operand};
use super::{Aggregate, Expr, Fold, Op};
use crate::Result;
use crate::error::decline;
use crate::sqlite::Function;
use crate::value::Value;

impl<'t> Binder<'_, 't> {
    /// Whether a call is of an aggregate. One that the device cannot stand in for is declined.
    pub fn is_aggregate(&mut self, function: &str, arguments: usize) -> Result<bool> {
        match self.catalog.function(function, arguments)? {
            Function::Scalar => Ok(false),
            Function::Aggregate => Ok(true),
            Function::Volatile => decline(format!("{function}() is not deterministic")),
            Function::Foreign => decline(format!("{function}() is not SQLite's own")),
        }
    }

    pub fn like(
        &mut self,
        operator: LikeOperator,
        not: bool,
        trees: [&'t ast::Expr<'t>; 2],
        escape: Option<&'t ast::Expr<'t>>,
    ) -> Result<Operand> {
        let function = match operator {
            LikeOperator::Like => "like",
            LikeOperator::Glob => "glob",
            LikeOperator::Match | LikeOperator::Regexp => return decline("it has MATCH or REGEXP"),
        };
        let mut operand = self.call(function, trees.into_iter().chain(escape), false, None)?;
        operand.expr = operand.expr.negated_if(not);
        Ok(operand)
    }

    pub fn call(
        &mut self,
        function: &str,
        trees: impl IntoIterator<Item = &'t ast::Expr<'t>>,
        distinct: bool,
        tail: Option<&'t ast::FunctionTail<'t>>,
    ) -> Result<Operand> {
        if tail.is_some_and(|tail| tail.over_clause.is_some()) {
            return decline("it has a window function");
        }
        let operands = self.exprs(trees)?;
        if !self.is_aggregate(function, operands.len())? {
            return self.scalar(function, &operands);
        }
        let filter = self.exprs(tail.and_then(|tail| tail.filter_clause))?.pop();
        let separator = || {
            operands
                .get(1)
                .map_or(Expr::literal(Value::text(",")), |s| s.expr.clone())
        };
        let aggregate = Aggregate {
            function: match function {
                "count" => Fold::Count,
                "sum" => Fold::Sum,
                "total" => Fold::Total,
                "avg" => Fold::Average,
                "min" => Fold::Min,
                "max" => Fold::Max,
                "group_concat" | "string_agg" => Fold::Concat(separator()),
                _ => return decline(format!("the aggregate {function}() is not supported")),
            },
            argument: operands
                .first()
                .map_or_else(|| Expr::integer(1).into(), Operand::key),
            distinct,
            filter: filter.map(|filter| filter.expr),
            weight: None,
        };
        let scope = self.scope();
        let latest = aggregate.exprs().flat_map(|expr| &expr.uses).max();
        if latest.is_some_and(|column| column.source < scope.id) {
            return decline("an aggregate belongs to an enclosing query");
        }
        let known = scope
            .aggregates
            .iter()
            .position(|known| *known == aggregate);
        let index = known.unwrap_or(scope.aggregates.len());
        scope
            .aggregates
            .extend(known.is_none().then_some(aggregate));
        Ok(Operand::of(Expr::column(scope.id, index), &operands))
    }

    /// Whether a value may have the mark that JSON functions leave for each other, which a column on
    /// a device cannot hold.
    fn may_be_marked(&self, expr: &Expr) -> bool {
        expr.contains(&|op| match op {
            Op::Call(name, _) => name.starts_with("json") || name == "->",
            Op::Subquery(..) => true,
            Op::Column(column) => {
                let scope = self.scopes.iter().find(|scope| scope.id == column.source);
                let aggregate = scope.and_then(|scope| scope.aggregates.get(column.index));
                aggregate.is_some_and(|one| {
                    matches!(one.function, Fold::Min | Fold::Max)
                        && self.may_be_marked(&one.argument.expr)
                })
            }
            _ => false,
        })
    }

    fn scalar(&self, function: &str, operands: &[Operand]) -> Result<Operand> {
        let heeds =
            function.starts_with("json") && function != "json_extract" || function == "subtype";
        let is_marked = |operand: &Operand| self.may_be_marked(&operand.expr);
        if operands.len() > MOST_ARMS || heeds && operands.iter().any(is_marked) {
            return decline(format!("the arguments of {function}() are not supported"));
        }
        if function.starts_with("sqlite_") {
            return decline(format!("{function}() is about SQLite itself"));
        }
        let collation = operands
            .iter()
            .find_map(|operand| operand.collation)
            .unwrap_or_default();
        Ok(Operand::apply(
            Op::Call(function.into(), collation),
            operands,
        ))
    }
}

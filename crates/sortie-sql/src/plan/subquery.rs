//! Resolves `IN`, `EXISTS` and scalar subqueries.

use std::sync::Arc;

use sqlite3_parser::ast;

use super::bind::{Binder, Bound, Output};
use super::expr::Nested;
use super::operand::Operand;
use super::syntax::bare;
use super::{Expr, Op, Select, Subquery};
use crate::Result;
use crate::error::decline;
use crate::value::Value;

impl<'t> Binder<'_, 't> {
    pub fn in_list(
        &mut self,
        left: &'t ast::Expr<'t>,
        not: bool,
        list: &'t [ast::Expr<'t>],
    ) -> Result<Operand> {
        if list.is_empty() {
            // SQLite drops the left side, which may or may not have made the query an aggregate.
            let before = self.scope().aggregates.len();
            self.expr(left)?;
            return match self.scope().aggregates.len() == before {
                true => Ok(Operand::literal(Value::Integer(not.into()))),
                false => decline("an aggregate is looked up in an empty list"),
            };
        }
        if let [only] = list
            && let ast::Expr::Subquery(select) = bare(only)
        {
            let (left, Bound { select, outputs }) = (self.expr(left)?, self.select(select)?);
            return membership(left, not, select, &outputs);
        }
        let operands = self.exprs([left].into_iter().chain(list))?;
        let (left, items) = (&operands[0], &operands[1..]);
        // SQLite turns a list of one constant into `=`.
        let is_subquery = |op: &Op| matches!(op, Op::Subquery(..));
        let collation = match items {
            [only] if only.expr.uses.is_empty() && !only.expr.contains(&is_subquery) => {
                left.collation_with(only)
            }
            _ => left.collation.unwrap_or_default(),
        };
        let plain = |item: &Operand| Operand {
            affinity: None,
            ..item.clone()
        };
        let items = items
            .iter()
            .map(|item| plain(item).converted(left.affinity));
        let among = Expr::new(
            Op::In(collation),
            [left.expr.clone()].into_iter().chain(items),
        );
        Ok(Operand::of(among.negated_if(not), &operands))
    }

    pub fn in_select(&mut self, tree: &'t ast::Expr<'t>) -> Result<Operand> {
        let (left, not, (select, outputs)) = match tree {
            ast::Expr::InSelect { lhs, not, rhs } => (
                lhs,
                not,
                self.select(rhs)
                    .map(|bound| (bound.select, bound.outputs))?,
            ),
            ast::Expr::InTable { lhs, not, rhs, .. } => (lhs, not, self.whole(rhs)?),
            _ => return decline("its syntax is not supported"),
        };
        membership(self.expr(left)?, *not, select, &outputs)
    }

    pub fn subquery(&mut self, tree: &'t ast::Select<'t>, kind: Subquery) -> Result<Operand> {
        let Bound { select, outputs } = self.select(tree)?;
        let mut operand = Operand::apply(Op::Subquery(kind, Nested(Arc::new(select))), &[]);
        if kind == Subquery::Scalar {
            operand.affinity = only(&outputs)?.affinity;
        }
        Ok(operand)
    }
}

/// The one column of a subquery.
fn only(outputs: &[Output]) -> Result<&Operand> {
    match outputs {
        [output] if !output.is_erratic => Ok(&output.operand),
        [_] => decline("the arms of a compound subquery have different affinities"),
        _ => decline("it has a row value"),
    }
}

fn membership(left: Operand, not: bool, select: Select, outputs: &[Output]) -> Result<Operand> {
    let right = only(outputs)?;
    let kind = Subquery::In(right.conversion(left.affinity), left.collation_with(right));
    let among = Expr::new(
        Op::Subquery(kind, Nested(Arc::new(select))),
        [left.converted(right.affinity)],
    );
    Ok(Operand::of(among.negated_if(not), [&left]))
}

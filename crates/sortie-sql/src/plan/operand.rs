//! Resolves an expression, and applies SQLite's rules for affinities and collations.

use sqlite3_parser::ast::{self, Literal, Operator, UnaryOperator};

use super::bind::{Binder, MOST_PARTS};
use super::syntax::{bare, name, unquoted};
use super::{Arithmetic, Comparison, Expr, Key, Op, Subquery};
use crate::Result;
use crate::error::decline;
use crate::value::{Affinity, Collation, Value};

/// The most arms of a `CASE`, or arguments of a function.
pub(super) const MOST_ARMS: usize = 256;

/// An expression with what it brings to a comparison.
#[derive(Clone)]
pub(super) struct Operand {
    pub expr: Expr,
    pub affinity: Option<Affinity>,
    pub collation: Option<Collation>,
    pub collate: Collate,
}

/// Whether an operand's collation comes from a `COLLATE`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Collate {
    No,
    /// It is in the output that an alias stands for, so what is around the alias does not see it.
    Aliased,
    Written,
}

impl Operand {
    /// An expression of some operands. It has no affinity, and keeps only an explicit collation.
    pub fn of<'a>(expr: Expr, operands: impl IntoIterator<Item = &'a Self>) -> Self {
        let explicit = Vec::from_iter(operands.into_iter().filter(|one| one.is_explicit()));
        let written = explicit.iter().find(|one| one.collate == Collate::Written);
        Self {
            expr,
            affinity: None,
            collation: written.and_then(|_| explicit[0].collation),
            collate: written.map_or(Collate::No, |one| one.collate),
        }
    }

    fn is_explicit(&self) -> bool {
        self.collate != Collate::No
    }

    /// The same, as an alias for it is.
    pub fn aliased(mut self) -> Self {
        if self.is_explicit() {
            self.collate = Collate::Aliased;
        }
        self
    }

    /// The same under a cast or a plus, which keep any collation.
    fn with_affinity(mut self, affinity: Option<Affinity>) -> Self {
        if self.collate == Collate::Aliased {
            self.collate = Collate::No;
        }
        Self { affinity, ..self }
    }

    pub fn apply(op: Op, operands: &[Self]) -> Self {
        Self::of(
            Expr::new(op, operands.iter().map(|operand| operand.expr.clone())),
            operands,
        )
    }

    pub fn literal(value: Value) -> Self {
        Self::of(Expr::literal(value), [])
    }

    pub fn key(&self) -> Key {
        Key {
            expr: self.expr.clone(),
            collation: self.collation.unwrap_or_default(),
        }
    }

    /// The affinity that it is given when it is compared with an operand that has `other`.
    pub fn conversion(&self, other: Option<Affinity>) -> Option<Affinity> {
        match (self.affinity, other?) {
            (Some(own), _) if own.is_numeric() => None,
            (_, other) if other.is_numeric() => Some(Affinity::Numeric),
            (None, Affinity::Text) => Some(Affinity::Text),
            _ => None,
        }
    }

    pub fn converted(&self, other: Option<Affinity>) -> Expr {
        match self.conversion(other) {
            Some(affinity) if !matches!(&self.expr.op, Op::Literal(value) if affinity.keeps(value)) => {
                Expr::new(Op::Apply(affinity), [self.expr.clone()])
            }
            _ => self.expr.clone(),
        }
    }

    pub fn collation_with(&self, right: &Self) -> Collation {
        let explicit = [self, right]
            .into_iter()
            .find(|operand| operand.is_explicit());
        let chosen = explicit.map_or(self.collation.or(right.collation), |one| one.collation);
        chosen.unwrap_or_default()
    }

    /// Compares it with the operand on its right, or that with it if `reversed`.
    pub fn compare(&self, comparison: Comparison, reversed: bool, right: &Self) -> Expr {
        let mut operands = [
            self.converted(right.affinity),
            right.converted(self.affinity),
        ];
        operands.rotate_left(reversed.into());
        Expr::new(
            Op::Compare(comparison, self.collation_with(right)),
            operands,
        )
    }
}

impl<'t> Binder<'_, 't> {
    pub fn expr(&mut self, tree: &'t ast::Expr<'t>) -> Result<Operand> {
        let bound = self.deeper(1, |this| this.operand(bare(tree)))?;
        match bound.expr.size > MOST_PARTS {
            true => decline("it is too large"),
            false => Ok(bound),
        }
    }

    pub fn exprs(
        &mut self,
        trees: impl IntoIterator<Item = &'t ast::Expr<'t>>,
    ) -> Result<Vec<Operand>> {
        trees.into_iter().map(|tree| self.expr(tree)).collect()
    }

    fn operand(&mut self, tree: &'t ast::Expr<'t>) -> Result<Operand> {
        use ast::Expr as Tree;
        match tree {
            Tree::Literal(literal) => self.literal(literal),
            Tree::Variable(digits) => match digits.parse::<usize>() {
                Ok(number @ 1..) => Ok(Operand::apply(Op::Parameter(number - 1), &[])),
                _ => decline("it has an unusual parameter"),
            },
            Tree::Id(ast::Id(id)) | Tree::Name(ast::Name(id)) => self.identifier(&[id]),
            Tree::Qualified(table, column) => self.identifier(&[table.0, column.0]),
            Tree::DoublyQualified(db, table, column) => self.identifier(&[db.0, table.0, column.0]),
            Tree::Collate(inner, named) => Ok(self.expr(inner)?.collated(Some(name(named)))),
            Tree::Cast { expr, type_name } => self.cast(expr, type_name.as_ref()),
            Tree::Unary(operator, inner) => self.unary(*operator, inner),
            Tree::Binary(_, operator @ (Operator::And | Operator::Or), _) => {
                self.chain(tree, *operator)
            }
            Tree::Binary(left, operator, right) => self.binary(left, *operator, right),
            Tree::IsNull(inner) => self.is_null(inner, false),
            Tree::NotNull(inner) => self.is_null(inner, true),
            Tree::Between {
                lhs,
                not,
                start,
                end,
            } => self.between([lhs, start, end], *not),
            Tree::Case {
                base,
                when_then_pairs,
                else_expr,
            } => self.case(*base, when_then_pairs, *else_expr),
            Tree::InList { lhs, not, rhs } => self.in_list(lhs, *not, rhs.unwrap_or_default()),
            Tree::InSelect { .. } | Tree::InTable { args: None, .. } => self.in_select(tree),
            Tree::Exists(select) => self.subquery(select, Subquery::Exists),
            Tree::Subquery(select) => self.subquery(select, Subquery::Scalar),
            Tree::Like {
                lhs,
                not,
                op,
                rhs,
                escape,
            } => self.like(*op, *not, [rhs, lhs], *escape),
            Tree::FunctionCall {
                order_by: Some(_), ..
            } => decline("an aggregate has ORDER BY"),
            Tree::FunctionCall {
                name: id,
                distinctness,
                args,
                filter_over,
                ..
            } => {
                let distinct = *distinctness == Some(ast::Distinctness::Distinct);
                self.call(
                    &name(id.0),
                    args.unwrap_or_default(),
                    distinct,
                    filter_over.as_ref(),
                )
            }
            Tree::FunctionCallStar {
                name: id,
                filter_over,
            } => self.call(&name(id.0), [], false, filter_over.as_ref()),
            Tree::Parenthesized(_) => decline("it has a row value"),
            Tree::InTable { .. } | Tree::Raise(..) => decline("its syntax is not supported"),
        }
    }

    fn literal(&mut self, literal: &Literal) -> Result<Operand> {
        Ok(Operand::literal(match literal {
            Literal::Null => Value::Null,
            Literal::String(token) => Value::text(&unquoted(token)),
            Literal::Numeric(digits) => self.number("", digits)?,
            Literal::Blob(digits) => self.catalog.db.value(&format!("SELECT x'{digits}'"))?,
            Literal::CurrentDate => return self.call("date", [], false, None),
            Literal::CurrentTime => return self.call("time", [], false, None),
            Literal::CurrentTimestamp => return self.call("datetime", [], false, None),
            Literal::Keyword(_) => return decline("its syntax is not supported"),
        }))
    }

    /// SQLite reads all but plain integers, since its rounding differs between versions.
    fn number(&mut self, sign: &str, digits: &str) -> Result<Value> {
        let text = format!("{sign}{digits}");
        match text.parse() {
            Ok(integer) => Ok(Value::Integer(integer)),
            Err(_) => self.catalog.db.value(&format!("SELECT {text}")),
        }
    }

    fn identifier(&mut self, path: &[&str]) -> Result<Operand> {
        if let Some(column) = self.column(path)? {
            return Ok(column);
        }
        match (path, self.truth(path[0])) {
            ([_], Some(truth)) => Ok(Operand::literal(Value::Integer(truth.into()))),
            ([token], _) if token.starts_with('"') => {
                Ok(Operand::literal(Value::text(&unquoted(token))))
            }
            _ => decline(format!("{} is no column that it knows", path.join("."))),
        }
    }

    /// The value of `TRUE` or `FALSE`, unless a column has that name.
    fn truth(&self, token: &str) -> Option<bool> {
        let truth = token.to_ascii_lowercase().parse().ok();
        truth.filter(|_| matches!(self.column(&[token]), Ok(None)))
    }

    fn cast(&mut self, tree: &'t ast::Expr<'t>, to: Option<&ast::Type>) -> Result<Operand> {
        let affinity = to.map_or(Affinity::Numeric, |to| Affinity::of_type(to.name));
        let mut operand = self.expr(tree)?;
        operand.expr = Expr::new(Op::Cast(affinity), [operand.expr]);
        Ok(operand.with_affinity(Some(affinity)))
    }

    fn unary(&mut self, operator: UnaryOperator, tree: &'t ast::Expr<'t>) -> Result<Operand> {
        let mut signed = bare(tree);
        while let ast::Expr::Unary(UnaryOperator::Positive, inner) = signed
            && rusqlite::version_number() >= 3_046_000
        {
            signed = bare(inner);
        }
        if let (UnaryOperator::Negative, ast::Expr::Literal(Literal::Numeric(digits))) =
            (operator, signed)
        {
            return self.number("-", digits).map(Operand::literal);
        }
        let (operand, subtract) = (self.expr(tree)?, Op::Arithmetic(Arithmetic::Subtract));
        let integer = |integer| Operand::literal(Value::Integer(integer));
        Ok(match operator {
            UnaryOperator::Positive => operand.with_affinity(None),
            UnaryOperator::Not => Operand::apply(Op::Not, &[operand]),
            UnaryOperator::Negative => Operand::apply(subtract, &[integer(0), operand]),
            UnaryOperator::BitwiseNot => {
                let whole = Operand::apply(Op::Cast(Affinity::Integer), &[operand]);
                Operand::apply(subtract, &[integer(-1), whole])
            }
        })
    }

    /// A run of `AND`s or of `OR`s, which may be long.
    fn chain(&mut self, mut tree: &'t ast::Expr<'t>, operator: Operator) -> Result<Operand> {
        let mut trees = Vec::new();
        while let ast::Expr::Binary(left, same, right) = bare(tree)
            && *same == operator
        {
            trees.push(*right);
            tree = left;
        }
        let operands = self.exprs([tree].into_iter().chain(trees.into_iter().rev()))?;
        Ok(Operand::apply(
            if operator == Operator::And {
                Op::And
            } else {
                Op::Or
            },
            &operands,
        ))
    }

    fn binary(
        &mut self,
        left: &'t ast::Expr<'t>,
        operator: Operator,
        right: &'t ast::Expr<'t>,
    ) -> Result<Operand> {
        let keyword = match (operator, super::syntax::uncollated(right).0) {
            (Operator::Is | Operator::IsNot, ast::Expr::Id(id)) => self.truth(id.0),
            _ => None,
        };
        if let Operator::ArrowRight | Operator::ArrowRightShift = operator {
            self.is_aggregate(
                if operator == Operator::ArrowRight {
                    "->"
                } else {
                    "->>"
                },
                2,
            )?;
        }
        let operands = [self.expr(left)?, self.expr(right)?];
        Ok(combine(operator, keyword, &operands))
    }

    fn is_null(&mut self, tree: &'t ast::Expr<'t>, not: bool) -> Result<Operand> {
        let operator = if not { Operator::IsNot } else { Operator::Is };
        Ok(combine(
            operator,
            None,
            &[self.expr(tree)?, Operand::literal(Value::Null)],
        ))
    }

    fn between(&mut self, trees: [&'t ast::Expr<'t>; 3], not: bool) -> Result<Operand> {
        let operands = self.exprs(trees)?;
        let side = |reversed, end| operands[0].compare(Comparison::LessOrEqual, reversed, end);
        let both = Expr::new(
            Op::And,
            [side(true, &operands[1]), side(false, &operands[2])],
        );
        Ok(Operand::of(both.negated_if(not), &operands))
    }

    fn case(
        &mut self,
        base: Option<&'t ast::Expr<'t>>,
        arms: &'t [(ast::Expr<'t>, ast::Expr<'t>)],
        otherwise: Option<&'t ast::Expr<'t>>,
    ) -> Result<Operand> {
        if arms.len() > MOST_ARMS {
            return decline("it is too large");
        }
        let base = self.exprs(base)?.pop();
        let parts = self.exprs(
            arms.iter()
                .flat_map(|(when, then)| [when, then])
                .chain(otherwise),
        )?;
        let mut args = Vec::from_iter(parts.iter().map(|part| part.expr.clone()));
        for (base, when) in base.iter().cycle().zip((0..2 * arms.len()).step_by(2)) {
            args[when] = base.compare(Comparison::Equal, false, &parts[when]);
        }
        args.extend(otherwise.is_none().then(|| Expr::literal(Value::Null)));
        Ok(Operand::of(
            Expr::new(Op::Case, args),
            base.iter().chain(&parts),
        ))
    }
}

/// An operator on two operands. `keyword` is the `TRUE` or `FALSE` that follows an `IS`.
fn combine(operator: Operator, keyword: Option<bool>, operands: &[Operand; 2]) -> Operand {
    let [left, right] = operands;
    let exprs = || [left.expr.clone(), right.expr.clone()];
    let arithmetic = |op| Expr::new(Op::Arithmetic(op), exprs());
    let is = || match keyword {
        Some(truth) => {
            let test = left.expr.clone().negated_if(!truth);
            Expr::new(Op::Case, [test, Expr::integer(1), Expr::integer(0)])
        }
        None => left.compare(Comparison::Is, false, right),
    };
    let expr = match operator {
        Operator::Add => arithmetic(Arithmetic::Add),
        Operator::Subtract => arithmetic(Arithmetic::Subtract),
        Operator::Multiply => arithmetic(Arithmetic::Multiply),
        Operator::Divide => arithmetic(Arithmetic::Divide),
        Operator::Modulus => arithmetic(Arithmetic::Remainder),
        Operator::BitwiseAnd => arithmetic(Arithmetic::And),
        Operator::BitwiseOr => arithmetic(Arithmetic::Or),
        Operator::LeftShift => arithmetic(Arithmetic::ShiftLeft),
        Operator::RightShift => arithmetic(Arithmetic::ShiftRight),
        Operator::Equals => left.compare(Comparison::Equal, false, right),
        Operator::NotEquals => left
            .compare(Comparison::Equal, false, right)
            .negated_if(true),
        Operator::Less => left.compare(Comparison::Less, false, right),
        Operator::Greater => left.compare(Comparison::Less, true, right),
        Operator::LessEquals => left.compare(Comparison::LessOrEqual, false, right),
        Operator::GreaterEquals => left.compare(Comparison::LessOrEqual, true, right),
        Operator::Is => is(),
        Operator::IsNot => is().negated_if(true),
        Operator::And => Expr::new(Op::And, exprs()),
        Operator::Or => Expr::new(Op::Or, exprs()),
        Operator::Concat => Expr::new(Op::Call("||".into(), Collation::Binary), exprs()),
        Operator::ArrowRight => Expr::new(Op::Call("->".into(), Collation::Binary), exprs()),
        Operator::ArrowRightShift => Expr::new(Op::Call("->>".into(), Collation::Binary), exprs()),
    };
    Operand::of(expr, operands)
}

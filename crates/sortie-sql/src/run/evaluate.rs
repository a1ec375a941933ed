//! Turns an expression into a term.

use rustc_hash::FxHashMap;

use super::Run;
use super::frame::Frame;
use super::term::Term;
use crate::Result;
use crate::error::decline;
use crate::kernel::{Node, Rows};
use crate::plan::{Arithmetic, Expr, Op};
use crate::value::{Affinity, Class};

/// Gives numeric affinity: the comparison does so to its right side.
const NUMERIC_AFFINITY: &str = "iif(CAST(?1 AS NUMERIC) = ?1, CAST(?1 AS NUMERIC), ?1)";
const TEXT_AFFINITY: &str = "iif(typeof(?1) = 'blob', ?1, CAST(?1 AS TEXT))";
const TO_INTEGER: &str = "CAST(?1 AS INTEGER)";

impl Run<'_> {
    pub(super) fn evaluate(&mut self, frame: &Frame, expr: &Expr) -> Result<Term> {
        self.term(frame, expr, &mut FxHashMap::default())
    }

    pub(super) fn evaluate_all<'e>(
        &mut self,
        frame: &Frame,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<Vec<Term>> {
        let mut done = FxHashMap::default();
        exprs
            .into_iter()
            .map(|expr| self.term(frame, expr, &mut done))
            .collect()
    }

    /// Whether a condition is true.
    pub(super) fn condition(&mut self, frame: &Frame, expr: &Expr) -> Result<Node> {
        let term = self.evaluate(frame, expr)?;
        Ok(self.logical(&frame.rows, &term)?.holds())
    }

    /// A number that is true, false or NULL where a term is.
    fn logical(&mut self, rows: &Rows, term: &Term) -> Result<Term> {
        self.convert_bytes(rows, term, "NOT NOT ?1")
    }

    /// `done` has the shared parts that have been met, by their addresses.
    fn term(
        &mut self,
        frame: &Frame,
        expr: &Expr,
        done: &mut FxHashMap<usize, Term>,
    ) -> Result<Term> {
        if let Some(term) = done.get(&expr.address()) {
            return Ok(term.clone());
        }
        let constants = self.long_list(expr);
        let mut args = Vec::new();
        for arg in &expr.args[..constants.as_ref().map_or(expr.args.len(), |_| 1)] {
            args.push(self.term(frame, arg, done)?);
        }
        let term = match (&expr.op, constants) {
            (&Op::In(collation), Some(constants)) => {
                self.look_up(&args[0], &constants, collation)?
            }
            (op, _) => self.apply(frame, op, args)?,
        };
        if term.word().depth > super::MOST_DEPTH {
            return decline("it is too large");
        }
        done.insert(expr.address(), term.clone());
        Ok(term)
    }

    #[inline(never)]
    fn apply(&mut self, frame: &Frame, op: &Op, mut args: Vec<Term>) -> Result<Term> {
        let rows = &frame.rows;
        match op {
            Op::Literal(value) => Ok(self.constant(value.clone())),
            Op::Parameter(index) => {
                Ok(self.constant(self.parameters.get(*index).cloned().unwrap_or_default()))
            }
            Op::Column(column) => frame.column(column),
            Op::Not => {
                let operand = self.logical(rows, &args[0])?;
                Ok(Term::truth(&operand.known, &operand.is_nonzero().not()))
            }
            Op::And | Op::Or => {
                let operands = args.iter().map(|arg| self.logical(rows, arg));
                Ok(connect(
                    &operands.collect::<Result<Vec<_>>>()?,
                    *op == Op::Or,
                ))
            }
            Op::Arithmetic(operator) => self.arithmetic(rows, *operator, &args),
            Op::Compare(comparison, collation) => {
                self.compare(*comparison, *collation, &args[0], &args[1])
            }
            Op::Case => self.case(rows, args),
            Op::Cast(affinity) => self.cast(rows, *affinity, &args),
            Op::Apply(Affinity::Text) if args[0].class() != Some(Class::Bytes) => {
                self.call(rows, TEXT_AFFINITY, &args)
            }
            Op::Apply(Affinity::Text) => Ok(args.remove(0)),
            Op::Apply(_) => self.convert_bytes(rows, &args[0], NUMERIC_AFFINITY),
            Op::In(collation) => self.among(&args[0], &args[1..], *collation),
            Op::Call(name, collation) => self.function(rows, name, *collation, args),
            Op::Subquery(kind, select) => self.subquery(frame, *kind, &select.0, args.pop()),
        }
    }

    /// A term with an affinity given to it.
    pub(super) fn with_affinity(
        &mut self,
        rows: &Rows,
        term: Term,
        affinity: Option<Affinity>,
    ) -> Result<Term> {
        match affinity {
            Some(affinity) => {
                self.apply(&Frame::of(rows.clone()), &Op::Apply(affinity), vec![term])
            }
            None => Ok(term),
        }
    }

    fn arithmetic(&mut self, rows: &Rows, operator: Arithmetic, args: &[Term]) -> Result<Term> {
        let (sql, conversion) = match operator {
            Arithmetic::Add => ("?1 + ?2", "?1 * 1"),
            Arithmetic::Subtract => ("?1 - ?2", "?1 * 1"),
            Arithmetic::Multiply => ("?1 * ?2", "?1 * 1"),
            Arithmetic::Divide => ("?1 / ?2", "?1 * 1"),
            Arithmetic::Remainder => ("?1 % ?2", ""),
            Arithmetic::And => ("?1 & ?2", TO_INTEGER),
            Arithmetic::Or => ("?1 | ?2", TO_INTEGER),
            Arithmetic::ShiftLeft => ("?1 << ?2", TO_INTEGER),
            Arithmetic::ShiftRight => ("?1 >> ?2", TO_INTEGER),
        };
        // A remainder reads text both as a real and as an integer, which may disagree.
        let reads_twice = conversion.is_empty() && args.iter().any(Term::may_be_bytes);
        if reads_twice || args.iter().all(|arg| arg.constant.is_some()) {
            return self.call(rows, sql, args);
        }
        let left = self.convert_bytes(rows, &args[0], conversion)?;
        Ok(left.arithmetic(operator, &self.convert_bytes(rows, &args[1], conversion)?))
    }

    pub(super) fn case(&mut self, rows: &Rows, mut args: Vec<Term>) -> Result<Term> {
        let mut values = Vec::from_iter(args.iter().skip(1).step_by(2).cloned());
        values.extend(args.pop());
        self.unify(&mut values)?;
        let mut result = values.pop().unwrap_or_else(Term::null);
        for (when, then) in args.iter().step_by(2).zip(&values).rev() {
            result = Term::choose(&self.logical(rows, when)?.holds(), then, &result);
        }
        Ok(result)
    }

    fn cast(&mut self, rows: &Rows, affinity: Affinity, args: &[Term]) -> Result<Term> {
        let sql = match affinity {
            Affinity::Blob => "CAST(?1 AS BLOB)",
            Affinity::Text => "CAST(?1 AS TEXT)",
            Affinity::Numeric => "CAST(?1 AS NUMERIC)",
            Affinity::Integer => TO_INTEGER,
            Affinity::Real => "CAST(?1 AS REAL)",
        };
        if !affinity.is_numeric() || args[0].constant.is_some() {
            return self.call(rows, sql, args);
        }
        let number = self.convert_bytes(rows, &args[0], sql)?;
        Ok(match affinity {
            Affinity::Integer => Term::integer(&number.known, number.as_integer()),
            Affinity::Real => Term::real(&number.known, number.as_real()),
            _ => number,
        })
    }
}

/// `AND` of some numbers, or `OR` if `any`.
pub(super) fn connect(operands: &[Term], any: bool) -> Term {
    let decides = |term: &Term| {
        term.known.and(&if any {
            term.is_nonzero()
        } else {
            term.is_nonzero().not()
        })
    };
    let decided = Node::some(&Vec::from_iter(operands.iter().map(decides)));
    let known = Node::all(&Vec::from_iter(
        operands.iter().map(|term| term.known.clone()),
    ));
    Term::truth(
        &known.or(&decided),
        &if any { decided } else { decided.not() },
    )
}

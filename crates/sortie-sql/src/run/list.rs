//! `IN` with a list.

use super::Run;
use super::evaluate::connect;
use super::term::Term;
use crate::Result;
use crate::kernel::{Node, Rows};
use crate::load::PieceBuilder;
use crate::plan::{Comparison, Expr, Op};
use crate::value::{Class, Collation, Value};

/// A longer list of constants is looked up rather than compared with.
const MOST_COMPARED: usize = 12;

impl Run<'_> {
    /// The values of a long list that need no working out, so that none takes a place in the store.
    pub(super) fn long_list(&self, expr: &Expr) -> Option<Vec<Value>> {
        let plain = |item: &Expr| match &item.op {
            Op::Literal(value) => Some(value.clone()),
            Op::Parameter(index) => self.parameters.get(*index).cloned(),
            _ => None,
        };
        let value = |item: &Expr| match item.op {
            Op::Apply(affinity) => plain(&item.args[0]).filter(|value| affinity.keeps(value)),
            _ => plain(item),
        };
        let is_long = matches!(expr.op, Op::In(_)) && expr.args.len() > MOST_COMPARED + 1;
        is_long.then(|| expr.args[1..].iter().map(value).collect())?
    }

    pub(super) fn among(
        &mut self,
        term: &Term,
        list: &[Term],
        collation: Collation,
    ) -> Result<Term> {
        let constants = list
            .iter()
            .map(|item| item.constant.clone())
            .collect::<Option<Vec<_>>>();
        if let Some(constants) = constants.filter(|_| list.len() > MOST_COMPARED) {
            return self.look_up(term, &constants, collation);
        }
        let tests = list
            .iter()
            .map(|item| self.compare(Comparison::Equal, collation, term, item));
        Ok(connect(&tests.collect::<Result<Vec<_>>>()?, true))
    }

    /// Whether a term is among many constants.
    pub(super) fn look_up(
        &mut self,
        term: &Term,
        constants: &[Value],
        collation: Collation,
    ) -> Result<Term> {
        // Strings are sought by their ranks, which last from one list to the next.
        let dictionary = term
            .dictionary
            .as_ref()
            .filter(|_| term.class() == Some(Class::Bytes));
        let ranking = dictionary
            .map(|all| self.ranking(all, collation))
            .transpose()?;
        let mut builder = PieceBuilder::default();
        for value in constants {
            match &ranking {
                Some(ranking) if *value != Value::Null => {
                    builder.integer(ranking.find(value).map_or(-1, |rank| rank as i64))
                }
                _ => builder.push(value.as_ref()),
            }
        }
        let ranked = ranking.map(|ranking| Term::integer(&term.known, ranking.rank(&term.code)));
        let members = Term::read(&self.upload(vec![builder.take()])?, &Node::row(), false);
        self.member(
            ranked.as_ref().unwrap_or(term),
            Rows::all(constants.len()),
            members,
            collation,
        )
    }
}

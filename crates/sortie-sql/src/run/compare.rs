//! Compares values: numbers come before text, and text before blobs.

use super::Run;
use super::term::Term;
use crate::Result;
use crate::kernel::{Node, Op};
use crate::plan::Comparison;
use crate::value::Collation;

fn test(comparison: Comparison, a: &Node, b: &Node) -> Node {
    match comparison {
        Comparison::Equal | Comparison::Is => a.equals(b),
        Comparison::Less => a.less(b),
        Comparison::LessOrEqual => a.test(Op::LessOrEqual, b),
    }
}

fn numbers(comparison: Comparison, a: &Term, b: &Term) -> Node {
    let zero = Node::fixed(0);
    let mixed = |integer: &Node, real: &Node, reversed: bool| {
        let mut pair = match real.whole() {
            Some(whole) => [integer.clone(), whole.clone()],
            None if integer.is_exact() => [integer.to_real(), real.clone()],
            None => [integer.order(real), zero.clone()],
        };
        pair.rotate_left(reversed.into());
        test(comparison, &pair[0], &pair[1])
    };
    let is_exact = |term: &Term| !term.may_be_integer() || term.integer.is_exact();
    if [a, b]
        .iter()
        .any(|term| term.may_be_integer() && term.may_be_real())
        && is_exact(a)
        && is_exact(b)
    {
        return test(comparison, &a.as_real(), &b.as_real());
    }
    a.by_number(
        |x| b.by_number(|y| test(comparison, x, y), |y| mixed(x, y, false)),
        |x| b.by_number(|y| mixed(y, x, true), |y| test(comparison, x, y)),
    )
}

impl Run<'_> {
    pub(super) fn compare(
        &mut self,
        comparison: Comparison,
        collation: Collation,
        a: &Term,
        b: &Term,
    ) -> Result<Term> {
        let never = || Node::flag(false);
        let may_be_number = |term: &Term| term.may_be_integer() || term.may_be_real();
        let of_numbers = if may_be_number(a) && may_be_number(b) {
            numbers(comparison, a, b)
        } else {
            never()
        };
        let of_strings = match a.may_be_bytes() && b.may_be_bytes() {
            true => self.strings(comparison, collation, a, b)?,
            false => never(),
        };
        // Where both are known, a value that is no number is a string.
        let is_string = |term: &Term| {
            if may_be_number(term) {
                term.is_bytes.clone()
            } else {
                Node::flag(true)
            }
        };
        let number_and_string = Node::flag(matches!(
            comparison,
            Comparison::Less | Comparison::LessOrEqual
        ));
        let (x, y) = (is_string(a), is_string(b));
        let holds = x.choose(
            &y.and(&of_strings),
            &y.choose(&number_and_string, &of_numbers),
        );
        let known = a.known.and(&b.known);
        Ok(match comparison {
            Comparison::Is => Term::truth(
                &Node::flag(true),
                &known.and(&holds).or(&a.known.or(&b.known).not()),
            ),
            _ => Term::truth(&known, &holds),
        })
    }

    fn strings(
        &mut self,
        comparison: Comparison,
        collation: Collation,
        a: &Term,
        b: &Term,
    ) -> Result<Node> {
        let single = |term: &Term| {
            term.dictionary
                .clone()
                .filter(|dictionary| dictionary.len() == 1)
        };
        let against_one = single(b)
            .map(|one| (a, one, false))
            .or_else(|| single(a).map(|one| (b, one, true)));
        let Some((
            Term {
                code,
                dictionary: Some(dictionary),
                ..
            },
            one,
            reversed,
        )) = against_one
        else {
            let mut pair = [a.clone(), b.clone()];
            let Some(dictionary) = self.unify(&mut pair)? else {
                return Ok(Node::flag(false));
            };
            let ranking = self.ranking(&dictionary, collation)?;
            return Ok(test(
                comparison,
                &ranking.rank(&pair[0].code),
                &ranking.rank(&pair[1].code),
            ));
        };
        let string = one.strings.get(0);
        let unsorted =
            collation == Collation::Binary && self.ready_ranking(dictionary, collation).is_none();
        let (rank, (start, end)) = if unsorted && let Some(texts) = self.texts(dictionary)? {
            (Node::read_index(&texts.compare(string)?, code, 3), (1, 2))
        } else {
            let ranking = self.ranking(dictionary, collation)?;
            (ranking.rank(code), ranking.bounds(string))
        };
        let below = |bound: usize| rank.less(&Node::count(bound));
        Ok(match (comparison, reversed) {
            (Comparison::Equal | Comparison::Is, _) => {
                rank.equals(&Node::integer(if start < end { start as i64 } else { -1 }))
            }
            (Comparison::Less, false) => below(start),
            (Comparison::LessOrEqual, false) => below(end),
            (Comparison::Less, true) => below(end).not(),
            (Comparison::LessOrEqual, true) => below(start).not(),
        })
    }
}

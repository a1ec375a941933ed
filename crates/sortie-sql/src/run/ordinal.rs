//! Turns values into unsigned numbers in the same order, for sorting, grouping and joining.

use super::Run;
use super::term::Term;
use crate::Result;
use crate::kernel::{Node, Op, Rows, Substitution};
use crate::value::Collation;

/// The place of an infinite real among the reals. Strings come after it, and NULL is at zero.
const INFINITY: u64 = 0xfff0_0000_0000_0000;
/// No integer is further than this from its nearest real.
const ROUNDING: i64 = 1025;
/// A dictionary with this many strings for each row is cut down to the rows' before it is sorted.
const SPARSE: usize = 64;

/// An unsigned number that is at most `last`.
#[derive(Clone, Debug)]
pub(super) struct Ordinal {
    pub node: Node,
    pub last: u64,
}

impl Ordinal {
    pub fn new(node: Node, last: u64) -> Self {
        let range = i64::try_from(last).map_or((i64::MIN, i64::MAX), |last| (0, last));
        Self {
            node: node.within(range),
            last,
        }
    }

    /// A number below a count.
    pub fn index(node: &Node, count: usize) -> Self {
        Self::new(node.clone(), count.max(1) as u64 - 1)
    }

    pub fn flag(flag: &Node) -> Self {
        Self::new(flag.to_number(), flag.varies.into())
    }

    pub fn reversed(&self) -> Self {
        Self::new(Node::integer(self.last as i64).minus(&self.node), self.last)
    }

    pub fn through(&self, to: &mut Substitution) -> Self {
        Self {
            node: to.apply(&self.node),
            last: self.last,
        }
    }
}

/// As few words as hold some ordinals, in the same order.
pub(super) fn pack(ordinals: &[Ordinal]) -> Vec<Ordinal> {
    let mut words = Vec::<Ordinal>::new();
    for ordinal in ordinals.iter().filter(|ordinal| ordinal.last > 0) {
        let joined = words.last().and_then(|word| {
            let count = ordinal.last.checked_add(1)?;
            let last = word.last.checked_mul(count)?.checked_add(ordinal.last)?;
            Some(Ordinal::new(
                word.node
                    .times(&Node::integer(count as i64))
                    .plus(&ordinal.node),
                last,
            ))
        });
        words.truncate(words.len() - usize::from(joined.is_some()));
        words.push(joined.unwrap_or_else(|| ordinal.clone()));
    }
    words
}

/// Turns the bits of a real into a number in the same order, or back.
pub(super) fn reorder_real(bits: &Node, back: bool) -> Node {
    let signed = if back {
        bits.with(Op::Xor, &Node::fixed(-1))
    } else {
        bits.clone()
    };
    let sign = signed.with(Op::Shift, &Node::fixed(-63));
    bits.with(Op::Xor, &sign.with(Op::BitOr, &Node::fixed(i64::MIN)))
}

/// What counts as the same value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sameness {
    /// What `IS` says.
    Equal(Collation),
    /// Only the same class and bits.
    Identical,
}

impl Run<'_> {
    /// The ordinals of each of some terms, in one numbering.
    pub(super) fn joint_ordinals(
        &mut self,
        terms: &mut [Term],
        sameness: Sameness,
    ) -> Result<Vec<Vec<Ordinal>>> {
        let collation = if let Sameness::Equal(collation) = sameness {
            collation
        } else {
            Collation::Binary
        };
        let dictionary = self.unify(terms)?;
        let ranking = dictionary
            .map(|dictionary| self.ranking(&dictionary, collation))
            .transpose()?;
        let rank = |term: &Term| {
            ranking
                .as_ref()
                .map_or(Node::fixed(0), |ranking| ranking.rank(&term.code))
        };
        let strings = ranking.as_ref().map_or(0, |ranking| ranking.len() as u128);
        let nulls = u128::from(terms.iter().any(|term| !term.known.is_always()));
        let integers = terms
            .iter()
            .filter(|term| term.may_be_integer())
            .map(|term| &term.integer);
        let reals = terms
            .iter()
            .filter(|term| term.may_be_real())
            .map(|term| term.real.whole());
        let wholes = integers
            .clone()
            .map(Some)
            .chain(reals)
            .collect::<Option<Vec<_>>>();
        let span = wholes.and_then(|wholes| {
            let least = wholes.iter().map(|whole| whole.range.0).min().unwrap_or(0);
            let greatest = wholes.iter().map(|whole| whole.range.1).max();
            let numbers = greatest.map_or(0, |greatest| u128::from(greatest.abs_diff(least)) + 1);
            Some((
                least,
                numbers,
                u64::try_from((nulls + numbers + strings).max(1) - 1).ok()?,
            ))
        });
        let rounds = integers.clone().any(|integer| !integer.is_exact());
        let of = |term: &Term| {
            let place = |number: Node, first_string: u64| {
                let string = rank(term).offset(first_string as i64);
                let is_string = if term.class().is_some() {
                    Node::flag(term.may_be_bytes())
                } else {
                    term.is_bytes.clone()
                };
                term.known.mask(&is_string.choose(&string, &number))
            };
            let mut ordinals = Vec::new();
            if let Some((least, numbers, last)) = span {
                let number = term.as_integer().offset((nulls as i64).wrapping_sub(least));
                ordinals.push(Ordinal::new(place(number, (nulls + numbers) as u64), last));
            } else {
                // Adding zero makes the two zeros one.
                let real = if sameness == Sameness::Identical {
                    term.as_real()
                } else {
                    term.as_real().plus(&Node::zero_real())
                };
                ordinals.push(Ordinal::new(
                    place(reorder_real(&real.to_bits(), false), INFINITY + 1),
                    u64::MAX,
                ));
                if rounds {
                    let rounded = term.integer.to_real();
                    let beyond = Node::real(-(i64::MIN as f64))
                        .test(Op::LessOrEqual, &rounded)
                        .to_number();
                    let rest = term.integer.minus(&rounded.to_integer()).minus(&beyond);
                    ordinals.push(Ordinal::new(
                        term.is_integer.mask(&rest).offset(ROUNDING),
                        2 * ROUNDING as u64,
                    ));
                }
            }
            if sameness == Sameness::Identical && term.may_be_integer() && term.may_be_real() {
                ordinals.push(Ordinal::flag(&term.is_real));
            }
            ordinals
        };
        Ok(terms.iter().map(of).collect())
    }

    /// The ordinals of a term in some rows. NULL comes first.
    pub(super) fn ordinals(
        &mut self,
        rows: &Rows,
        term: &Term,
        sameness: Sameness,
    ) -> Result<Vec<Ordinal>> {
        if term.nodes().iter().all(|node| !node.varies) {
            return Ok(Vec::new());
        }
        let mut term = term.clone();
        if let (Sameness::Equal(collation), Some(dictionary)) = (sameness, &term.dictionary)
            && dictionary.len() > SPARSE * rows.len.max(SPARSE)
            && self.ready_ranking(dictionary, collation).is_none()
        {
            term = self.call_by_rows(rows, "?1", &[term])?;
        }
        Ok(self.joint_ordinals(&mut [term], sameness)?.remove(0))
    }

    /// Ordinals that are least for the row that comes first.
    pub(super) fn sort_ordinals(
        &mut self,
        rows: &Rows,
        (term, collation): (&Term, Collation),
        descending: bool,
        nulls_last: bool,
    ) -> Result<Vec<Ordinal>> {
        let mut ordinals = self.ordinals(rows, term, Sameness::Equal(collation))?;
        if descending {
            ordinals = ordinals.iter().map(Ordinal::reversed).collect();
        }
        if nulls_last != descending {
            ordinals.insert(
                0,
                Ordinal::flag(&if nulls_last {
                    term.known.not()
                } else {
                    term.known.clone()
                }),
            );
        }
        Ok(ordinals)
    }
}

//! An SQL value in each row, as formulas: one for its class, and one for its value in each class.

use std::sync::Arc;

use crate::kernel::{Node, Op, Substitution};
use crate::load::{Coding, Column, Dictionary};
use crate::plan::Arithmetic;
use crate::value::{Class, Classes, Value};

#[derive(Clone, Debug)]
pub(super) struct Term {
    /// Whether it is not NULL, which is when just one of the next three holds.
    pub known: Node,
    pub is_integer: Node,
    pub is_real: Node,
    pub is_bytes: Node,
    /// Each means nothing unless the value is of its class.
    pub integer: Node,
    pub real: Node,
    pub code: Node,
    pub dictionary: Option<Arc<Dictionary>>,
    /// Its value in every row, if the host knows it.
    pub constant: Option<Value>,
}

impl Term {
    pub fn null() -> Self {
        let (never, zero) = (Node::flag(false), Node::fixed(0));
        Self {
            known: never.clone(),
            is_integer: never.clone(),
            is_real: never.clone(),
            is_bytes: never,
            real: zero.to_real(),
            integer: zero.clone(),
            code: zero,
            dictionary: None,
            constant: Some(Value::Null),
        }
    }

    fn unset(known: &Node) -> Self {
        Self {
            known: known.clone(),
            constant: None,
            ..Self::null()
        }
    }

    pub fn integer(known: &Node, integer: Node) -> Self {
        Self {
            is_integer: known.clone(),
            integer,
            ..Self::unset(known)
        }
    }

    pub fn real(known: &Node, real: Node) -> Self {
        Self {
            is_real: known.clone(),
            real,
            ..Self::unset(known)
        }
    }

    pub fn bytes(known: &Node, code: Node, dictionary: Option<Arc<Dictionary>>) -> Self {
        Self {
            is_bytes: known.clone(),
            code,
            dictionary,
            ..Self::unset(known)
        }
    }

    /// An integer that is never NULL.
    pub fn number(integer: Node) -> Self {
        Self::integer(&Node::flag(true), integer)
    }

    pub fn truth(known: &Node, holds: &Node) -> Self {
        Self::integer(known, holds.to_number())
    }

    /// The value of a column at an index.
    pub fn read(column: &Column, index: &Node, is_unique: bool) -> Self {
        let (summary, always) = (&column.summary, Node::flag(true));
        let nullable = |test: Node| {
            if summary.classes.has(Class::Null) {
                test
            } else {
                always.clone()
            }
        };
        let strings = column
            .dictionary
            .as_ref()
            .map_or(0, |dictionary| dictionary.len());
        let codes = (0, strings as i64 - 1);
        let real = |real: Node| {
            Self::real(
                &nullable(real.equals(&real)),
                real.bounded(summary.magnitude),
            )
        };
        match (column.coding, &column.arrays[..]) {
            (Coding::Sequence, _) if summary.is_sequence() => {
                Self::number(index.offset(summary.range.0).within(summary.range))
            }
            (Coding::Offset { base, last }, [array]) => {
                let mut stored = Node::read_bits(array, index);
                if is_unique || summary.ascending {
                    stored = stored.unique();
                }
                let known = nullable(
                    stored
                        .equals(&Node::integer(last.wrapping_add(1) as i64))
                        .not(),
                );
                let number = || stored.offset(base).within(summary.range);
                match summary.classes.without_null().only() {
                    Some(Class::Integer) => Self::integer(&known, number()),
                    Some(Class::Real) => Self::real(&known, number().to_real()),
                    _ => Self::bytes(&known, stored.within(codes), column.dictionary.clone()),
                }
            }
            (Coding::Single, [array]) => real(Node::read_bits(array, index).real_from_single()),
            (Coding::Double, [array]) => real(Node::read_bits(array, index).real_from_bits()),
            (Coding::Tagged, [array, tags]) => {
                let (bits, tag) = (Node::read_bits(array, index), Node::read_bits(tags, index));
                let is = |class: Class| match summary.classes.has(class) {
                    true => tag.equals(&Node::fixed(class as i64)),
                    false => Node::flag(false),
                };
                let within = |(least, greatest): (i64, i64)| {
                    bits.clone().within((least.min(greatest), greatest))
                };
                Self {
                    known: is(Class::Null).not(),
                    is_integer: is(Class::Integer),
                    is_real: is(Class::Real),
                    is_bytes: is(Class::Bytes),
                    integer: within(summary.range),
                    real: bits.real_from_bits().bounded(summary.magnitude),
                    code: within(codes),
                    dictionary: column.dictionary.clone(),
                    constant: None,
                }
            }
            _ => Self::unset(&Node::flag(false)),
        }
    }

    pub fn may_be_integer(&self) -> bool {
        !self.is_integer.is_never()
    }

    pub fn may_be_real(&self) -> bool {
        !self.is_real.is_never()
    }

    pub fn may_be_bytes(&self) -> bool {
        !self.is_bytes.is_never()
    }

    pub fn classes(&self) -> Classes {
        let may = [
            !self.known.is_always(),
            self.may_be_integer(),
            self.may_be_real(),
            self.may_be_bytes(),
        ];
        let mut classes = Classes::NONE;
        Class::ALL
            .into_iter()
            .zip(may)
            .filter(|pair| pair.1)
            .for_each(|pair| classes.add(pair.0));
        classes
    }

    /// The class of all its values but NULL.
    pub fn class(&self) -> Option<Class> {
        self.classes().without_null().only()
    }

    /// The formulas that its value depends on.
    pub fn nodes(&self) -> Vec<&Node> {
        let classes = [
            (&self.is_integer, &self.integer),
            (&self.is_real, &self.real),
            (&self.is_bytes, &self.code),
        ];
        let possible = classes.into_iter().filter(|class| !class.0.is_never());
        possible
            .flat_map(<[&Node; 2]>::from)
            .chain([&self.known])
            .collect()
    }

    pub fn through(&self, to: &mut Substitution) -> Self {
        Self {
            known: to.apply(&self.known),
            is_integer: to.apply(&self.is_integer),
            is_real: to.apply(&self.is_real),
            is_bytes: to.apply(&self.is_bytes),
            integer: to.apply(&self.integer),
            real: to.apply(&self.real),
            code: to.apply(&self.code),
            ..self.clone()
        }
    }

    pub fn at(&self, row: &Node) -> Self {
        self.through(&mut Substitution::new(row))
    }

    /// With the class flags of a value that has one class at most made the same as `known`.
    fn tidied(mut self) -> Self {
        match self.class() {
            Some(Class::Null) => self.known = Node::flag(false),
            Some(Class::Integer) => self.is_integer = self.known.clone(),
            Some(Class::Real) => self.is_real = self.known.clone(),
            Some(Class::Bytes) => self.is_bytes = self.known.clone(),
            None => {}
        }
        self
    }

    /// NULL unless a flag holds.
    pub fn only_if(&self, holds: &Node) -> Self {
        if holds.is_always() {
            return self.clone();
        }
        let guarded = Self {
            known: self.known.and(holds),
            is_integer: self.is_integer.and(holds),
            is_real: self.is_real.and(holds),
            is_bytes: self.is_bytes.and(holds),
            constant: None,
            ..self.clone()
        };
        guarded.tidied()
    }

    /// One of two terms, whose codes must be into the same dictionary.
    pub fn choose(which: &Node, yes: &Self, no: &Self) -> Self {
        if !which.varies && (which.is_always() || which.is_never()) {
            return if which.is_always() { yes } else { no }.clone();
        }
        let pick = |is: fn(&Self) -> &Node, value: fn(&Self) -> &Node| {
            let chosen = match (is(yes).is_never(), is(no).is_never()) {
                (true, _) => value(no).clone(),
                (_, true) => value(yes).clone(),
                _ => which.choose(value(yes), value(no)),
            };
            (which.choose(is(yes), is(no)), chosen)
        };
        let (is_integer, integer) = pick(|term| &term.is_integer, |term| &term.integer);
        let (is_real, real) = pick(|term| &term.is_real, |term| &term.real);
        let (is_bytes, code) = pick(|term| &term.is_bytes, |term| &term.code);
        let chosen = Self {
            known: which.choose(&yes.known, &no.known),
            dictionary: if yes.may_be_bytes() { yes } else { no }.dictionary.clone(),
            constant: None,
            is_integer,
            is_real,
            is_bytes,
            integer,
            real,
            code,
        };
        chosen.tidied()
    }

    /// It where it is known, and else another term.
    pub fn or_else(&self, other: &Self) -> Self {
        let mut chosen = Self::choose(&self.known, self, other);
        chosen.known = self.known.or(&other.known);
        chosen.tidied()
    }

    /// It in the rows where it is no text or blob. In the others it means nothing.
    pub fn without_bytes(&self) -> Self {
        let rest = Self {
            is_bytes: Node::flag(false),
            dictionary: None,
            constant: None,
            ..self.clone()
        };
        rest.tidied()
    }

    /// It in the rows where it is text or a blob, and some such value in the others.
    pub fn only_bytes(&self) -> Self {
        Self::bytes(
            &Node::flag(true),
            self.is_bytes.mask(&self.code),
            self.dictionary.clone(),
        )
    }

    /// Picks between a formula for integers and one for reals, of those that it may be.
    pub fn by_number(
        &self,
        integer: impl FnOnce(&Node) -> Node,
        real: impl FnOnce(&Node) -> Node,
    ) -> Node {
        match (self.may_be_integer(), self.may_be_real()) {
            (true, true) => self
                .is_integer
                .choose(&integer(&self.integer), &real(&self.real)),
            (false, true) => real(&self.real),
            (_, false) => integer(&self.integer),
        }
    }

    /// A number as a real.
    pub fn as_real(&self) -> Node {
        self.by_number(Node::to_real, Node::clone)
    }

    /// A number as an integer.
    pub fn as_integer(&self) -> Node {
        self.by_number(Node::clone, Node::to_integer)
    }

    /// Whether a number is other than zero.
    pub fn is_nonzero(&self) -> Node {
        self.by_number(Node::is_zero, |real| real.whole().unwrap_or(real).is_zero())
            .not()
    }

    /// Whether a number is true, and not NULL.
    pub fn holds(&self) -> Node {
        self.known.and(&self.is_nonzero())
    }

    /// Its value as one word, whatever its class.
    pub fn word(&self) -> Node {
        let number = self.by_number(Node::clone, Node::to_bits);
        match (self.may_be_bytes(), self.class()) {
            (false, _) => number,
            (true, Some(_)) => self.code.clone(),
            (true, None) => self.is_bytes.choose(&self.code, &number),
        }
    }

    /// The number of its [`Class`].
    pub fn tag(&self) -> Node {
        let of = |is: &Node, class: Class| is.mask(&Node::fixed(class as i64));
        let numbers = of(&self.is_integer, Class::Integer).plus(&of(&self.is_real, Class::Real));
        numbers.plus(&of(&self.is_bytes, Class::Bytes))
    }

    /// An operator on two numbers, either of which may be NULL.
    pub fn arithmetic(&self, operator: Arithmetic, other: &Self) -> Self {
        let known = self.known.and(&other.known);
        let (x, y) = (|| self.as_integer(), || other.as_integer());
        let op = match operator {
            Arithmetic::Add => Op::Add,
            Arithmetic::Subtract => Op::Subtract,
            Arithmetic::Multiply => Op::Multiply,
            Arithmetic::Divide => Op::Divide,
            Arithmetic::Remainder => {
                let (divisor, integers) = (y(), self.is_integer.and(&other.is_integer));
                let rest = x().with(Op::Remainder, &divisor);
                let result = self.either(other, &integers, rest.clone(), rest.to_real());
                return result.only_if(&divisor.may_equal(0).not());
            }
            Arithmetic::And => return Self::integer(&known, x().with(Op::BitAnd, &y())),
            Arithmetic::Or => return Self::integer(&known, x().with(Op::BitOr, &y())),
            Arithmetic::ShiftLeft => return Self::integer(&known, x().with(Op::Shift, &y())),
            Arithmetic::ShiftRight => {
                // The least integer has no negation, but its complement shifts as far.
                let amount = y();
                let amount =
                    Node::fixed(0).minus(&amount.plus(&amount.may_equal(i64::MIN).to_number()));
                return Self::integer(&known, x().with(Op::Shift, &amount));
            }
        };
        let (a, b, divides) = (
            &self.integer,
            &other.integer,
            operator == Arithmetic::Divide,
        );
        let overflows = match divides {
            _ if !self.may_be_integer() || !other.may_be_integer() => Node::flag(false),
            true => a.may_equal(i64::MIN).and(&b.may_equal(-1)),
            false => a.overflows(&op, b),
        };
        let integers = self.is_integer.and(&other.is_integer).and(&overflows.not());
        let real = self.as_real().with(op.clone(), &other.as_real());
        let mut result = self.either(other, &integers, a.with(op, b), real.clone());
        if !overflows.is_never() {
            result.is_real = known.and(&integers.not());
            result.is_integer = integers;
        }
        // Only infinities give a NaN, which is NULL.
        if result.may_be_real()
            && [self, other]
                .iter()
                .any(|term| !term.as_real().magnitude.is_finite())
        {
            result = result.only_if(&result.is_integer.or(&real.equals(&real)));
        }
        let is_zero = |real: &Node| match real.op {
            Op::Real(constant) if constant != 0.0 => Node::flag(false),
            _ => real.is_zero(),
        };
        match divides {
            true => result.only_if(&other.by_number(|b| b.may_equal(0), is_zero).not()),
            false => result,
        }
    }

    /// The result of an operator: an integer where a flag holds, and else a real.
    fn either(&self, other: &Self, integers: &Node, integer: Node, real: Node) -> Self {
        let known = self.known.and(&other.known);
        let is_real = match self.may_be_real() || other.may_be_real() {
            true => known.and(&integers.not()),
            false => Node::flag(false),
        };
        Self {
            is_integer: integers.clone(),
            is_real,
            integer,
            real,
            ..Self::unset(&known)
        }
        .tidied()
    }
}

//! Formulas in the number of a row, on flags, 64-bit integers and reals.
//!
//! A formula never fails: integers wrap, a zero divisor gives something, and a read is kept inside
//! its array. So it can be worked out for any row, and a choice needs no branch. Flags that are
//! known fold away as a formula is made, which is how one statement of a rule for values of any
//! type shrinks to what a column of plain integers needs.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Array, Table};
use crate::load::EXACT;

/// Reads from a larger array than this, other than in order, are worth avoiding.
const CACHED_BYTES: usize = 32 << 10;
const ANY: (i64, i64) = (i64::MIN, i64::MAX);

#[derive(Clone, Debug)]
pub(crate) enum Op {
    Row,
    /// Compiled in.
    Flag(bool),
    Fixed(i64),
    /// Arguments of the launch.
    Integer(i64),
    Real(f64),
    Not,
    And,
    Or,
    Choose,
    Equal,
    Less,
    LessOrEqual,
    /// Less, as unsigned numbers.
    Below,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    AddOverflows,
    SubtractOverflows,
    MultiplyOverflows,
    Xor,
    BitAnd,
    BitOr,
    /// To the left, or to the right by a negative amount.
    Shift,
    Abs,
    FromFlag,
    ToReal,
    /// Saturates.
    ToInteger,
    ToBits,
    FromBits,
    FromSingle,
    /// -1, 0 or 1 as an integer is below, at or above a real.
    Order,
    Read(Array),
    /// The group of a key, or -1.
    Find(Arc<Table>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Flag,
    Integer,
    Real,
}

#[derive(Clone, Debug)]
pub(crate) struct Inner {
    pub op: Op,
    pub args: Vec<Node>,
    pub kind: Kind,
    /// Bounds of an integer, and of a real's magnitude, in the rows where its value matters.
    pub range: (i64, i64),
    pub magnitude: f64,
    /// Whether it depends on the row, and whether it reads memory out of order.
    pub varies: bool,
    pub gathers: bool,
    /// Whether it is a read that gives each index a number of its own.
    pub is_unique: bool,
    pub depth: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Node(Rc<Inner>);

impl std::ops::Deref for Node {
    type Target = Inner;

    fn deref(&self) -> &Inner {
        &self.0
    }
}

/// The bounds of an operation on two ranges that is monotonic in each, unless it may overflow.
fn corners(a: &Node, b: &Node, op: fn(i64, i64) -> Option<i64>) -> Option<(i64, i64)> {
    let ((a0, a1), (b0, b1)) = (a.range, b.range);
    let all = [op(a0, b0)?, op(a0, b1)?, op(a1, b0)?, op(a1, b1)?];
    Some((*all.iter().min()?, *all.iter().max()?))
}

impl Node {
    fn new(op: Op, kind: Kind, args: &[&Self]) -> Self {
        let gathers = match (&op, args) {
            (Op::Read(array), [at]) => !at.is_row() && array.len * array.stride > CACHED_BYTES,
            _ => matches!(op, Op::Find(_)),
        };
        Self(Rc::new(Inner {
            varies: matches!(op, Op::Row) || args.iter().any(|arg| arg.varies),
            gathers: gathers || args.iter().any(|arg| arg.gathers),
            depth: 1 + args.iter().map(|arg| arg.depth).max().unwrap_or(0),
            args: args.iter().map(|&arg| arg.clone()).collect(),
            op,
            kind,
            range: ANY,
            magnitude: f64::INFINITY,
            is_unique: false,
        }))
    }

    /// The same formula, which the caller knows to lie in a range.
    pub fn within(mut self, range: (i64, i64)) -> Self {
        if self.range != range && self.varies {
            Rc::make_mut(&mut self.0).range = range;
        }
        self
    }

    fn ranged(mut self, range: (i64, i64)) -> Self {
        Rc::make_mut(&mut self.0).range = range;
        self
    }

    /// The same real, whose magnitude the caller knows not to exceed this.
    pub fn bounded(mut self, magnitude: f64) -> Self {
        let known = if magnitude.is_nan() {
            f64::INFINITY
        } else {
            magnitude
        };
        Rc::make_mut(&mut self.0).magnitude = known;
        self
    }

    pub fn unique(mut self) -> Self {
        Rc::make_mut(&mut self.0).is_unique = true;
        self
    }

    pub fn address(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }

    pub fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    pub fn row() -> Self {
        Self::new(Op::Row, Kind::Integer, &[]).ranged((0, u32::MAX.into()))
    }

    pub fn is_row(&self) -> bool {
        matches!(self.op, Op::Row)
    }

    pub fn flag(flag: bool) -> Self {
        Self::new(Op::Flag(flag), Kind::Flag, &[])
    }

    pub fn is_always(&self) -> bool {
        matches!(self.op, Op::Flag(true))
    }

    pub fn is_never(&self) -> bool {
        matches!(self.op, Op::Flag(false))
    }

    pub fn fixed(integer: i64) -> Self {
        Self::new(Op::Fixed(integer), Kind::Integer, &[]).ranged((integer, integer))
    }

    pub fn integer(integer: i64) -> Self {
        Self::new(Op::Integer(integer), Kind::Integer, &[]).ranged((integer, integer))
    }

    pub fn count(count: usize) -> Self {
        Self::integer(count as i64)
    }

    pub fn real(real: f64) -> Self {
        Self::new(Op::Real(real), Kind::Real, &[]).bounded(real.abs())
    }

    pub fn zero_real() -> Self {
        Self::fixed(0).to_real()
    }

    /// The number at an index of an array, which lies in a range.
    pub fn read(array: &Array, index: &Self, range: (i64, i64)) -> Self {
        match array.len {
            0 => Self::fixed(0),
            _ => Self::new(Op::Read(array.clone()), Kind::Integer, &[index]).ranged(range),
        }
    }

    /// The same, where any bits may be.
    pub fn read_bits(array: &Array, index: &Self) -> Self {
        Self::read(array, index, ANY)
    }

    /// The same, where the numbers are below `bound`.
    pub fn read_index(array: &Array, index: &Self, bound: usize) -> Self {
        Self::read(array, index, (0, bound.max(1) as i64 - 1))
    }

    pub fn find(table: &Arc<Table>, words: &[&Self], groups: usize) -> Self {
        Self::new(Op::Find(table.clone()), Kind::Integer, words).ranged((-1, groups as i64 - 1))
    }

    pub fn not(&self) -> Self {
        match self.op {
            Op::Flag(flag) => Self::flag(!flag),
            Op::Not => self.args[0].clone(),
            _ => Self::new(Op::Not, Kind::Flag, &[self]),
        }
    }

    fn logic(&self, other: &Self, op: Op, decisive: bool) -> Self {
        let opposes = |a: &Self, b: &Self| matches!(a.op, Op::Not) && a.args[0].is(b);
        match (&self.op, &other.op) {
            (&Op::Flag(flag), _) => if flag == decisive { self } else { other }.clone(),
            (_, &Op::Flag(flag)) => if flag == decisive { other } else { self }.clone(),
            _ if self.is(other) => self.clone(),
            _ if opposes(self, other) || opposes(other, self) => Self::flag(decisive),
            _ => Self::new(op, Kind::Flag, &[self, other]),
        }
    }

    pub fn and(&self, other: &Self) -> Self {
        self.logic(other, Op::And, false)
    }

    pub fn or(&self, other: &Self) -> Self {
        self.logic(other, Op::Or, true)
    }

    /// Whether all of some flags hold.
    pub fn all(flags: &[Self]) -> Self {
        match flags {
            [] => Self::flag(true),
            [one] => one.clone(),
            _ => Self::all(&flags[..flags.len() / 2]).and(&Self::all(&flags[flags.len() / 2..])),
        }
    }

    pub fn some(flags: &[Self]) -> Self {
        match flags {
            [] => Self::flag(false),
            [one] => one.clone(),
            _ => Self::some(&flags[..flags.len() / 2]).or(&Self::some(&flags[flags.len() / 2..])),
        }
    }

    pub fn choose(&self, yes: &Self, no: &Self) -> Self {
        match (&self.op, &yes.op, &no.op) {
            (Op::Flag(true), ..) => yes.clone(),
            (Op::Flag(false), ..) => no.clone(),
            _ if yes.is(no) => yes.clone(),
            (_, Op::Flag(a), Op::Flag(b)) if a == b => yes.clone(),
            _ if yes.kind == Kind::Flag => self.and(yes).or(&self.not().and(no)),
            _ => Self::new(Op::Choose, yes.kind, &[self, yes, no])
                .ranged((yes.range.0.min(no.range.0), yes.range.1.max(no.range.1)))
                .bounded(yes.magnitude.max(no.magnitude)),
        }
    }

    /// A number where this holds, and zero elsewhere.
    pub fn mask(&self, number: &Self) -> Self {
        match number.kind {
            _ if self.is_always() => number.clone(),
            // A choice between reals is a branch on some processors.
            Kind::Real => self
                .mask(&number.to_bits())
                .real_from_bits()
                .bounded(number.magnitude),
            _ => self.choose(number, &Self::fixed(0)),
        }
    }

    pub fn test(&self, op: Op, other: &Self) -> Self {
        Self::new(op, Kind::Flag, &[self, other])
    }

    pub fn equals(&self, other: &Self) -> Self {
        match (&self.op, &other.op) {
            (Op::FromFlag, Op::Fixed(0)) => self.args[0].not(),
            (Op::Fixed(a), Op::Fixed(b)) => Self::flag(a == b),
            _ => self.test(Op::Equal, other),
        }
    }

    pub fn is_zero(&self) -> Self {
        self.equals(&if self.kind == Kind::Real {
            Self::zero_real()
        } else {
            Self::fixed(0)
        })
    }

    pub fn less(&self, other: &Self) -> Self {
        self.test(Op::Less, other)
    }

    /// Whether it equals a number, which is decided now if its range rules that out.
    pub fn may_equal(&self, integer: i64) -> Self {
        match (self.range.0..=self.range.1).contains(&integer) {
            true => self.equals(&Self::fixed(integer)),
            false => Self::flag(false),
        }
    }

    /// The greatest magnitude that an integer may have.
    pub fn reach(&self) -> u64 {
        self.range.0.unsigned_abs().max(self.range.1.unsigned_abs())
    }

    /// Whether an integer is sure to be a real too.
    pub fn is_exact(&self) -> bool {
        self.reach() <= EXACT as u64
    }

    /// The integer that a real was made from, if nothing was lost.
    pub fn whole(&self) -> Option<&Self> {
        self.args
            .first()
            .filter(|arg| matches!(self.op, Op::ToReal) && arg.is_exact())
    }

    /// The range of a sum, difference or product, and the test for its overflow.
    fn bounds(&self, op: &Op, other: &Self) -> (Option<(i64, i64)>, Op) {
        match op {
            Op::Add => (corners(self, other, i64::checked_add), Op::AddOverflows),
            Op::Subtract => (
                corners(self, other, i64::checked_sub),
                Op::SubtractOverflows,
            ),
            _ => (
                corners(self, other, i64::checked_mul),
                Op::MultiplyOverflows,
            ),
        }
    }

    pub fn overflows(&self, op: &Op, other: &Self) -> Self {
        match self.bounds(op, other) {
            (Some(_), _) => Self::flag(false),
            (None, test) => self.test(test, other),
        }
    }

    /// An operation on two integers or two reals.
    pub fn with(&self, op: Op, other: &Self) -> Self {
        match (&op, &self.op, &other.op) {
            (Op::Add | Op::Subtract, _, Op::Fixed(0)) | (Op::Multiply, _, Op::Fixed(1)) => {
                return self.clone();
            }
            (Op::Add, Op::Fixed(0), _) => return other.clone(),
            (Op::Multiply, Op::Fixed(0), _) => return self.clone(),
            _ => {}
        }
        let made = Self::new(op.clone(), self.kind, &[self, other]);
        if self.kind == Kind::Real {
            return made.bounded(match (op, &other.op) {
                (Op::Add | Op::Subtract, _) => self.magnitude + other.magnitude,
                (Op::Multiply, _) => self.magnitude * other.magnitude,
                (_, Op::Real(divisor)) => self.magnitude / divisor.abs(),
                _ if other.whole().is_some() => self.magnitude,
                _ => f64::INFINITY,
            });
        }
        let natural = self.range.0 >= 0 && other.range.0 >= 0;
        let up_to = |reach: u64, natural: bool| {
            i64::try_from(reach)
                .ok()
                .map(|reach| (if natural { 0 } else { -reach }, reach))
        };
        let range = match op {
            Op::Add | Op::Subtract | Op::Multiply => self.bounds(&op, other).0,
            Op::Divide if other.range.0 > 0 => corners(self, other, i64::checked_div),
            Op::Divide => up_to(self.reach(), natural),
            Op::Remainder => up_to(
                self.reach().min(other.reach().saturating_sub(1)),
                self.range.0 >= 0,
            ),
            Op::BitAnd => [self, other]
                .iter()
                .filter(|n| n.range.0 >= 0)
                .map(|n| (0, n.range.1))
                .min(),
            Op::BitOr if natural => corners(self, other, i64::checked_add).map(|sum| (0, sum.1)),
            Op::Shift if other.range.1 <= 0 => Some((self.range.0.min(0), self.range.1.max(0))),
            _ => None,
        };
        made.ranged(range.unwrap_or(ANY))
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.with(Op::Add, other)
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.with(Op::Subtract, other)
    }

    pub fn times(&self, other: &Self) -> Self {
        self.with(Op::Multiply, other)
    }

    /// It plus a number, which is left out if it is zero.
    pub fn offset(&self, by: i64) -> Self {
        if by == 0 {
            self.clone()
        } else {
            self.plus(&Self::integer(by))
        }
    }

    pub fn abs(&self) -> Self {
        let range = i64::try_from(self.reach()).map_or(ANY, |reach| (0, reach));
        Self::new(Op::Abs, self.kind, &[self])
            .ranged(range)
            .bounded(self.magnitude)
    }

    /// 1 or 0.
    pub fn to_number(&self) -> Self {
        match self.op {
            Op::Flag(flag) => Self::fixed(flag.into()),
            _ => Self::new(Op::FromFlag, Kind::Integer, &[self]).ranged((0, 1)),
        }
    }

    pub fn to_real(&self) -> Self {
        Self::new(Op::ToReal, Kind::Real, &[self]).bounded(self.reach() as f64)
    }

    pub fn to_integer(&self) -> Self {
        let range = (-self.magnitude as i64, self.magnitude as i64);
        let cut = || Self::new(Op::ToInteger, Kind::Integer, &[self]).ranged(range);
        self.whole().cloned().unwrap_or_else(cut)
    }

    pub fn to_bits(&self) -> Self {
        match self.op {
            Op::FromBits => self.args[0].clone(),
            _ => Self::new(Op::ToBits, Kind::Integer, &[self]),
        }
    }

    pub fn real_from_bits(&self) -> Self {
        Self::new(Op::FromBits, Kind::Real, &[self])
    }

    pub fn real_from_single(&self) -> Self {
        Self::new(Op::FromSingle, Kind::Real, &[self])
    }

    pub fn order(&self, real: &Self) -> Self {
        Self::new(Op::Order, Kind::Integer, &[self, real]).ranged((-1, 1))
    }
}

/// Puts a formula in the place of the row's number. What was shared stays shared.
pub(crate) struct Substitution {
    row: Node,
    /// By the address of an original, which is kept so that the address is not reused.
    done: FxHashMap<usize, (Node, Node)>,
}

impl Substitution {
    pub fn new(row: &Node) -> Self {
        let (row, done) = (row.clone(), FxHashMap::default());
        Self { row, done }
    }

    pub fn apply(&mut self, node: &Node) -> Node {
        if !node.varies || self.row.is_row() {
            return node.clone();
        }
        if node.is_row() {
            return self.row.clone();
        }
        if let Some((_, done)) = self.done.get(&node.address()) {
            return done.clone();
        }
        let args = Vec::from_iter(node.args.iter().map(|arg| self.apply(arg)));
        let mut made = Node::new(node.op.clone(), node.kind, &Vec::from_iter(&args));
        let inner = Rc::make_mut(&mut made.0);
        (inner.range, inner.magnitude, inner.is_unique) =
            (node.range, node.magnitude, node.is_unique);
        self.done
            .insert(node.address(), (node.clone(), made.clone()));
        made
    }
}

//! A test that the host makes before a launch: it bounds a kernel's integers, given its arguments.

use std::sync::{Arc, Mutex};

use super::range::{self, Range};
use crate::{Binary, Scalar, Type, eval};

/// How a range follows from the launch, or from the steps with these numbers.
#[derive(Clone, Copy, Debug)]
pub(super) enum Rule {
    Anything,
    /// The argument at this offset.
    Argument(usize),
    Item,
    Cast(usize),
    Binary(Binary, usize, usize),
    Either(usize, usize),
    /// The first, where it is at least this far below the second.
    Below(usize, usize, i128),
    /// The first, where it is at least this far above the second.
    Above(usize, usize, i128),
    /// The first, where it differs from the second.
    Unequal(usize, usize),
}

impl Rule {
    pub fn map_steps(self, mut f: impl FnMut(usize) -> usize) -> Self {
        match self {
            Self::Anything | Self::Argument(_) | Self::Item => self,
            Self::Cast(a) => Self::Cast(f(a)),
            Self::Binary(op, a, b) => Self::Binary(op, f(a), f(b)),
            Self::Either(a, b) => Self::Either(f(a), f(b)),
            Self::Below(a, b, gap) => Self::Below(f(a), f(b), gap),
            Self::Above(a, b, gap) => Self::Above(f(a), f(b), gap),
            Self::Unequal(a, b) => Self::Unequal(f(a), f(b)),
        }
    }
}

/// The range of one value at one point of a kernel.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub ty: Type,
    pub rule: Rule,
    /// What holds in every launch.
    pub known: Range,
    /// What must hold for the test to pass.
    pub wanted: Option<Range>,
}

/// The last launch that was tested.
#[derive(Debug, Default)]
struct Memo {
    items: u64,
    ranges: Vec<Range>,
    holds: bool,
}

/// Says whether a launch may run the body that lacks some checks.
#[derive(Clone, Debug)]
pub(crate) struct Precondition {
    steps: Vec<Step>,
    memo: Arc<Mutex<Memo>>,
}

impl Precondition {
    pub(super) fn new(steps: Vec<Step>) -> Self {
        let memo = Arc::default();
        Self { steps, memo }
    }

    pub(crate) fn holds(&self, items: u64, arguments: &[u8]) -> bool {
        let (mut shared, mut own) = (self.memo.try_lock(), Memo::default());
        let memo = shared.as_deref_mut().unwrap_or(&mut own);
        let same = |(step, &range): (&Step, &Range)| match step.rule {
            Rule::Argument(offset) => argument(step.ty, &arguments[offset..]) == range,
            _ => true,
        };
        let has_ranges = !memo.ranges.is_empty();
        if has_ranges && memo.items == items && self.steps.iter().zip(&memo.ranges).all(same) {
            return memo.holds;
        }
        memo.ranges.clear();
        (memo.items, memo.holds) = (items, true);
        for step in &self.steps {
            let range = self.range(step, memo, arguments);
            let inside = |wanted: Range| wanted.low <= range.low && range.high <= wanted.high;
            memo.holds &= step.wanted.is_none_or(inside);
            memo.ranges.push(range);
        }
        memo.holds
    }

    fn range(&self, step: &Step, memo: &Memo, arguments: &[u8]) -> Range {
        let ranges = &memo.ranges;
        let cut = |a: usize, low, high| ranges[a].meet(Range::new(low, high));
        let found = match step.rule {
            Rule::Anything => step.known,
            Rule::Argument(offset) => return argument(step.ty, &arguments[offset..]),
            Rule::Item => Range::new(0, memo.items.saturating_sub(1).into()),
            Rule::Cast(a) => ranges[a].wrap(step.ty),
            Rule::Binary(op, a, b) => {
                let scalar = |at: usize| {
                    let number = ranges[at].single()?;
                    Some(Scalar::new(self.steps[at].ty, number as u128))
                };
                match scalar(a).zip(scalar(b)) {
                    // A device may give anything for a division that no check has passed.
                    Some((a, b)) if b.signed() > 0 || !matches!(op, Binary::Div | Binary::Rem) => {
                        Range::of(eval::binary(op, a, b))
                    }
                    _ => range::binary(op, self.steps[a].ty, ranges[a], ranges[b])
                        .unwrap_or(step.known),
                }
            }
            Rule::Either(a, b) => ranges[a].join(ranges[b]),
            Rule::Below(a, b, gap) => cut(a, ranges[a].low, ranges[b].high - gap),
            Rule::Above(a, b, gap) => cut(a, ranges[b].low + gap, ranges[a].high),
            Rule::Unequal(a, b) => {
                let (Range { low, high, .. }, other) = (ranges[a], ranges[b].single());
                let is_other = |end| i128::from(other == Some(end));
                cut(a, low + is_other(low), high - is_other(high))
            }
        };
        step.known.meet(found)
    }
}

fn argument(ty: Type, bytes: &[u8]) -> Range {
    let bytes = bytes[..ty.bytes() as usize].iter();
    let bits = bytes.rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
    Range::of(Scalar::new(ty, bits))
}

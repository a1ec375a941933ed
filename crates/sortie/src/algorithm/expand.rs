//! `flat_map`: counts what each run of items gives, and then writes it where the counts say.

use super::rows::Rows;
use super::scan::lengths;
use crate::group::Teams;
use crate::kernel::{Count, Origin};
use crate::{Buffer, Chain, Code, Data, Kernel, Result, device, kernel};

/// The items that a subgroup takes.
const RUN: usize = 256;
/// A subgroup shares the writing of an item that yields more than this, and more than its
/// neighbours together. So an iterator that cannot skip takes at most twice as long for it.
const LONG: usize = 256;

/// What the kernel of [`flat_map`](super::Algorithms::flat_map) gives: a range, an array, an
/// option, or any other iterator that a kernel can run.
#[device]
pub trait Expansion {
    /// What it yields.
    type Item: Data;

    /// Visits its items in order.
    fn expand(self, visit: impl FnMut(Self::Item));

    /// Visits the `first`th item, and every `step`th after it.
    #[doc(hidden)]
    fn expand_every(self, first: usize, step: usize, visit: impl FnMut(Self::Item));

    /// The number of its items.
    #[doc(hidden)]
    fn yields(self) -> usize;
}

#[device]
impl<T: Data, I: Iterator<Item = T>, E: IntoIterator<Item = T, IntoIter = I>> Expansion for E {
    type Item = T;

    #[inline(always)]
    fn expand(self, mut visit: impl FnMut(T)) {
        for item in self {
            visit(item);
        }
    }

    #[inline(always)]
    fn expand_every(self, first: usize, step: usize, mut visit: impl FnMut(T)) {
        let (mut items, mut skipped) = (self.into_iter(), first);
        while let Some(item) = items.nth(skipped) {
            visit(item);
            skipped = step - 1;
        }
    }

    #[inline(always)]
    fn yields(self) -> usize {
        self.into_iter().count()
    }
}

/// The chain and the kernel must be pure, and the chain must not [need staging](super::needs_staging).
pub(super) fn flat_map<T: Data, E: Expansion>(
    chain: &impl Chain<Item = T>,
    expand: Kernel<(T,), impl Code<(T,), Output = E>>,
    origin: Origin,
) -> Result<Buffer<E::Item>> {
    let (device, len) = (chain.device(), Count(chain.span()?));
    let Teams { groups, count, .. } = device.teams(len.0.div_ceil(RUN), usize::MAX);
    // SAFETY: each subgroup writes its element.
    let mut totals = unsafe { device.uninit::<usize>(count)? };
    let slots = totals.as_scattered();
    groups.launch(
        origin,
        // SAFETY: the indices lie in the span.
        kernel!(|group| unsafe {
            let (team, mut total) = (group.subgroup(), 0);
            for index in (team.index() * RUN + team.lane()..len.min((team.index() + 1) * RUN))
                .step_by(team.lanes())
            {
                if let Some(item) = group.item(&chain, index) {
                    total += group.blame(index, || expand.call((item,)).yields());
                }
            }
            let total = team.reduce(total, |a: usize, b| a + b);
            if team.lane() == 0 {
                slots.write(team.index(), total);
            }
        }),
    )?;
    let ends = lengths(origin).collect(&totals.iter().copied(), true)?;
    // SAFETY: the kernel is pure, so each item writes as many elements as it counted.
    let mut all = unsafe { device.uninit(ends.get(ends.len().saturating_sub(1))?.unwrap_or(0))? };
    let output = all.as_scattered();
    groups.launch(
        origin,
        // SAFETY: the indices lie in the span, and the counts leave each place to one item.
        kernel!(|group| unsafe {
            let team = group.subgroup();
            let mut start = if team.index() == 0 {
                0
            } else {
                *ends.get_unchecked(team.index() - 1)
            };
            for row in 0..RUN / team.lanes() {
                let index = team.index() * RUN + row * team.lanes() + team.lane();
                let item = if index < len {
                    group.item(&chain, index)
                } else {
                    None
                };
                let count = item.map_or(0, |item| expand.call((item,)).yields());
                let (before, total) = team.exclusive_scan(count, 0, |a: usize, b| a + b);
                let put = |next: &mut usize, step: usize, yielded| {
                    if *next < output.len() {
                        output.write(*next, yielded);
                    }
                    *next += step;
                };
                let (lanes, mut next) = (team.lanes(), start + before);
                let long = lanes > 1 && count > LONG.max(total / 2);
                let longs = team.ballot(long);
                if longs != 0 {
                    let owner = longs.trailing_zeros() as usize;
                    let (item, first) = team.shuffle((item, next), owner);
                    let mut next = first + team.lane();
                    if let Some(item) = item {
                        let put = |yielded| put(&mut next, lanes, yielded);
                        expand.call((item,)).expand_every(team.lane(), lanes, put);
                    }
                }
                if let Some(item) = if long { None } else { item } {
                    (expand.call((item,))).expand(|yielded| put(&mut next, 1, yielded));
                }
                start += total;
            }
        }),
    )?;
    Ok(all)
}

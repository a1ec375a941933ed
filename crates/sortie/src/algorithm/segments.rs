//! Reduces each of many ranges of a chain.
//!
//! A team folds each segment, and its whole subgroup one that is much longer than most. The blocks of
//! the chain that lie wholly inside a segment are folded beforehand, by a subgroup each.

use super::position::Position;
use super::rows::Rows;
use super::scan::Scan;
use super::search::bound;
use crate::group::Teams;
use crate::kernel::Count;
use crate::{Buffer, Chain, Code, Data, Group, Result, Slice, Team, device, kernel};

/// The items in a block.
const BLOCK: usize = 2048;
/// The neighbouring items that a lane folds at each step.
const STEP: usize = 8;
/// The most items for each lane of a team that is not a whole subgroup.
const PATIENCE: usize = 64;

impl<T: Data, F: Code<(T, T), Output = T>> Scan<T, F> {
    /// The total between each two neighbouring offsets. The chain must not
    /// [need staging](super::needs_staging), and must be pure.
    pub fn segments<P: Position + Data>(
        self,
        chain: &impl Chain<Item = T>,
        offsets: Slice<P>,
    ) -> Result<Buffer<T>> {
        let (device, len) = (chain.device(), chain.span()?);
        let (identity, operator, origin) = (self.identity, self.operator, self.origin);
        offsets.region()?;
        let segments = offsets.len().saturating_sub(1);
        // SAFETY: every total is written. So is every block, before any is read.
        let (mut totals, mut blocks) =
            unsafe { (device.uninit(segments)?, device.uninit(len / BLOCK)?) };
        let (groups, slots) = (
            device.teams(blocks.len(), usize::MAX).groups,
            blocks.as_scattered(),
        );
        groups.launch(
            origin,
            // SAFETY: whole blocks lie in the span, and each has a subgroup.
            kernel!(|group| unsafe {
                let (team, combine) = (group.subgroup(), |a, b| operator.call((a, b)));
                let (start, real) = (team.index() * BLOCK, team.index() < slots.len());
                let next = bound(offsets.len(), |index| {
                    offsets.get_unchecked(index).position() <= start
                });
                let inside = real
                    && next > 0
                    && next < offsets.len()
                    && offsets.get_unchecked(next).position() >= start + BLOCK;
                let item = |index| group.item(&chain, index).unwrap_or(identity);
                let total = fold(
                    group,
                    team,
                    (start, if inside { start + BLOCK } else { start }),
                    item,
                    (identity, combine),
                );
                if real && team.lane() == 0 {
                    slots.write(team.index(), total);
                }
            }),
        )?;
        let team_lanes = match len / segments.max(1) {
            0..24 => 1,
            24..192 => 8,
            _ => usize::MAX,
        };
        let Teams { groups, lanes, .. } = device.teams(segments, team_lanes);
        let (len, output) = (Count(len), totals.as_scattered());
        groups.launch(
            origin,
            // SAFETY: each segment is checked against the span, and has a team.
            kernel!(|group| unsafe {
                let (team, combine) = (group.team(lanes), |a, b| operator.call((a, b)));
                let (segment, mut start, mut end) = (team.index(), 0, 0);
                if segment < output.len() {
                    (start, end) = (
                        offsets.get_unchecked(segment).position(),
                        offsets.get_unchecked(segment + 1).position(),
                    );
                    group.blame(segment, || {
                        assert!(
                            start <= end && end <= len,
                            "the segment {start}..{end} does not lie in the {len} items"
                        );
                    });
                }
                let fold_range = |team: Team, (start, end): (usize, usize)| {
                    let (first, last) = (start.div_ceil(BLOCK), end / BLOCK);
                    let (head, whole) = if first < last {
                        (first * BLOCK - start, last - first)
                    } else {
                        (end - start, 0)
                    };
                    // The items before the first whole block, then the blocks, then the items after.
                    let piece = |at: usize| {
                        if at >= head && at - head < whole {
                            return *blocks.get_unchecked(first + (at - head));
                        }
                        let skipped = if at < head { 0 } else { whole * (BLOCK - 1) };
                        group.item(&chain, start + at + skipped).unwrap_or(identity)
                    };
                    let pieces = (0, end - start - whole * (BLOCK - 1));
                    fold(group, team, pieces, piece, (identity, combine))
                };
                let subgroup = group.subgroup();
                let can_help = team.lanes() < subgroup.lanes();
                let is_long = can_help && end - start > PATIENCE * team.lanes();
                let mut total = fold_range(team, (start, if is_long { start } else { end }));
                let mut waiting = subgroup.ballot(is_long && team.lane() == 0);
                while can_help && waiting != 0 {
                    let owner = waiting.trailing_zeros() as usize;
                    let helped = fold_range(subgroup, subgroup.shuffle((start, end), owner));
                    if subgroup.lane() == owner {
                        total = helped;
                    }
                    waiting &= waiting - 1;
                }
                if segment < output.len() && team.lane() == 0 {
                    output.write(segment, total);
                }
            }),
        )?;
        Ok(totals)
    }
}

/// Combines in order the items of a team's range. Every lane of the subgroup must call it.
#[device]
#[inline(always)]
fn fold<T: Data>(
    group: Group,
    team: Team,
    (mut start, end): (usize, usize),
    item: impl Fn(usize) -> T,
    (identity, combine): (T, impl Fn(T, T) -> T + Copy),
) -> T {
    let mut total = identity;
    if team.lanes() == 1 {
        for index in start..end {
            total = combine(total, item(index));
        }
        return total;
    }
    while group.subgroup().any(start < end) {
        let (first, mut items, mut own) = (start + team.lane() * STEP, [identity; STEP], identity);
        for k in 0..STEP {
            if first + k < end {
                items[k] = item(first + k);
            }
        }
        for k in 0..STEP {
            own = combine(own, items[k]);
        }
        total = combine(total, team.reduce(own, combine));
        start += team.lanes() * STEP;
    }
    total
}

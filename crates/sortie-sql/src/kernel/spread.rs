//! Deals the rows of a kernel to groups and lanes.

use sortie::build::{Builder, Built, Var};
use sortie::kernel::Count;
use sortie::prelude::*;

use super::Program;
use crate::Result;

/// Fewer rows than this are not worth a larger kernel that takes four at a time.
const FOURS_FROM: usize = 1 << 16;
const MOST_STEPS_IN_FOURS: usize = 200;
/// The most formulas that one kernel writes or folds. Compiling takes more than twice as long for twice
/// as many, a driver limits a kernel's buffers, and kernels for columns that are alike are one.
pub(super) const MOST_OUTPUTS: usize = 24;
/// The most items for each core or multiprocessor in a round.
const ROUND: usize = 1 << 24;
/// The fewest items that are worth a group of one lane.
const ITEMS_FOR_A_CORE: usize = 1 << 13;

/// Fails if the query has been interrupted.
pub(crate) type Check<'a> = &'a mut dyn FnMut() -> Result<()>;

impl Program {
    /// Whether it reads its rows in order, so that a branch would cost more than it saves.
    pub(super) fn is_streaming(&self) -> bool {
        self.steps.iter().all(|step| !step.0.gathers)
    }

    pub(super) fn suits_fours(&self, len: usize) -> bool {
        len >= FOURS_FROM && self.steps.len() <= MOST_STEPS_IN_FOURS && self.is_streaming()
    }
}

/// How items are dealt to groups: a run to each.
#[derive(Clone, Copy)]
pub(super) struct Spread {
    pub lanes: usize,
    pub groups: usize,
    /// Its items.
    pub first: usize,
    pub end: usize,
    pub each: usize,
}

impl Spread {
    /// With up to so many groups for each core or multiprocessor.
    pub fn new(device: &Device, items: usize, for_each_unit: usize) -> Self {
        let lanes = device.group_lanes(256);
        let least = if lanes == 1 { ITEMS_FOR_A_CORE } else { lanes };
        let most = device.info().compute_units as usize * for_each_unit;
        let each = items.div_ceil(most).max(1).next_multiple_of(least);
        let groups = items.div_ceil(each);
        Self {
            lanes,
            groups,
            first: 0,
            end: items,
            each,
        }
    }

    /// As [`new`](Self::new), for the first of as many rounds as keep each of them short.
    pub fn first_round(device: &Device, items: usize, for_each_unit: usize) -> Self {
        Self::new(
            device,
            items.min(ROUND * device.info().compute_units as usize),
            for_each_unit,
        )
    }

    /// Runs a first round and those that follow it, with a check for an interrupt between them.
    pub fn rounds(
        mut self,
        device: &Device,
        items: usize,
        check: Check,
        mut round: impl FnMut(Self) -> Result<()>,
    ) -> Result<()> {
        loop {
            round(self)?;
            if self.end == items {
                return Ok(());
            }
            device.synchronize()?;
            check()?;
            (self.first, self.end) = (self.end, items.min(2 * self.end - self.first));
            self.groups = (self.end - self.first).div_ceil(self.each);
        }
    }

    /// Records a loop over this lane's items.
    pub fn for_items<'a>(
        self,
        b: &mut Builder<'a>,
        group: Var<Group>,
        body: impl FnOnce(&mut Builder<'a>, Var<usize>),
    ) {
        let (each, first, end) = (Count(self.each), Count(self.first), Count(self.end));
        let ends = b.call(
            (group,),
            kernel!(|group| {
                let start = group.index().wrapping_mul(each).wrapping_add(first);
                (start, start.wrapping_add(each).min(end))
            }),
        );
        let (start, end) = b.split(ends);
        for_share(b, group, start, end, body);
    }

    pub fn launch<'a>(
        self,
        device: &Device,
        body: impl FnOnce(&mut Builder<'a>, Var<Group>),
    ) -> Result<()> {
        if self.end == 0 {
            return Ok(());
        }
        let built = Built::<(Group,), ()>::new(|b, (group,)| {
            body(b, group);
            b.unit()
        });
        let groups = device.groups(self.groups).lanes(self.lanes);
        Ok(groups.for_each(kernel!(|group| built.call((group,))))?)
    }
}

/// Records a loop over this lane's share of a range.
pub(super) fn for_share<'a>(
    b: &mut Builder<'a>,
    group: Var<Group>,
    start: Var<usize>,
    end: Var<usize>,
    body: impl FnOnce(&mut Builder<'a>, Var<usize>),
) {
    let first = b.call(
        (group, start),
        kernel!(|group, start| start.wrapping_add(group.lane())),
    );
    let (next, any) = (
        b.variable(first),
        b.call((first, end), kernel!(|at, end| at < end)),
    );
    b.if_then(any, |b| {
        b.repeat(|b| {
            let item = b.get(next);
            body(b, item);
            b.call(
                (next, end, group),
                kernel!(|next, end, group| {
                    *next = next.wrapping_add(group.lanes());
                    *next < end
                }),
            )
        });
    });
}

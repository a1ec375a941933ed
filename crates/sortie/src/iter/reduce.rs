//! Combines a chain's items into one.
//!
//! Each subgroup folds a run of the chain, and each group writes the total of its runs. The host
//! combines those few totals as it waits for them. If the result is to stay on the device, or the
//! operator reads a buffer, one more group does so instead. The tree depends only on the length
//! and the device, so floats give the same result in every run.

use std::hint::black_box;

use sortie_front::{Messages, catch};

use super::adaptor::Optional;
use super::collect::{materialise, spoil};
use super::visit::reaches_host;
use super::window::{Needs, windows};
use super::{Chain, Items};
use crate::kernel::primitive::inlined;
use crate::kernel::{Binder, Capture, Count, Cpu, Origin, Scatter, native_fault};
use crate::{Buffer, Code, Data, Device, Error, Group, Kernel, Result, SliceMut, device, kernel};

/// The items that a lane loads before it combines any, so that the loads overlap.
const BATCH: usize = 16;
/// The largest item for which a batch fits in registers.
const BATCHED_BYTES: usize = 16;
/// The neighbouring items of a batch, where order does not matter: 16 bytes of `f32`.
const NEIGHBOURS: usize = 4;

/// An operator with its identity. If it `COMMUTES`, items may be taken in any fixed order.
pub(crate) struct Fold<T, K, const COMMUTES: bool> {
    identity: T,
    operator: Kernel<(T, T), K>,
    origin: Origin,
}

impl<T: Data, K: Code<(T, T), Output = T>, const COMMUTES: bool> Fold<T, K, COMMUTES> {
    pub fn new(identity: T, operator: Kernel<(T, T), K>, origin: Origin) -> Self {
        Self {
            identity,
            operator,
            origin,
        }
    }

    /// Waits for the result.
    pub fn total<C: Chain<Item = T>>(&self, chain: &C) -> Result<T> {
        let mut totals = self.totals(chain, true)?;
        let mut binder = Binder::new(chain.device(), self.origin, true);
        self.operator.bind(&mut binder)?;
        if !binder.bindings.is_empty() || !binder.plans.is_empty() || cfg!(panic = "abort") {
            totals = self.launch(&totals.iter().copied(), totals.len(), 1, true)?;
            return Ok(totals.to_vec()?[0]);
        }
        // SAFETY: the operator has no buffer.
        let operator = self.operator.view(&mut unsafe { Cpu::in_place() });
        let (totals, last) = (totals.to_vec()?, chain.span()?.saturating_sub(1));
        let total = catch(|| totals.into_iter().reduce(|a, b| operator.call((a, b))));
        let fault = |caught| native_fault(caught, last, &Messages::default(), binder.origin);
        Ok(total.map_err(fault)?.unwrap_or(self.identity))
    }

    /// Queues the result into a slice of one element.
    pub fn total_into<C: Chain<Item = T>>(&self, chain: &C, target: SliceMut<T>) -> Result<()> {
        must_hold_one(&target)?;
        let totals = self.totals(chain, false);
        let totals = totals.inspect_err(|error| spoil(&target, error))?;
        let plan = Plan::new(chain.device(), totals.len(), 1, T::SIZE);
        self.launch_into(&totals.iter().copied(), plan, target)
    }

    /// Queues the result into a new buffer of one element.
    pub fn resident<C: Chain<Item = T>>(&self, chain: &C) -> Result<Buffer<T>> {
        self.single(self.totals(chain, false)?)
    }

    /// Folds totals into one.
    fn single(&self, totals: Buffer<T>) -> Result<Buffer<T>> {
        if totals.len() == 1 {
            return Ok(totals);
        }
        self.launch(&totals.iter().copied(), totals.len(), 1, false)
    }

    /// The totals of some runs of the chain, in order. There is at least one.
    fn totals<C: Chain<Item = T>>(&self, chain: &C, for_host: bool) -> Result<Buffer<T>> {
        let (device, origin, identity) = (chain.device(), self.origin, self.identity);
        let slow = reaches_host(chain, origin)?;
        let needs = Needs::scratch(if slow { device.stride::<T>() } else { 0 });
        let span = chain.span()?;
        let mut parts = windows(chain, needs, origin, |window| {
            let (len, most) = (window.len, most_groups(device, window.len));
            // Many windows would each hold a block of the host's.
            let for_host = for_host && len == span;
            let totals = if slow {
                let filled = Optional(window).map(kernel!(|item| item.unwrap_or(identity)));
                let staged = materialise::<_, _, false>(&filled, origin)?;
                self.launch(&staged.iter().copied(), len, most, for_host)?
            } else {
                self.launch(&window, len, most, for_host)?
            };
            // The totals of many windows could outgrow the device.
            if len == span {
                Ok(totals)
            } else {
                self.single(totals)
            }
        })?;
        if parts.len() == 1 {
            return Ok(parts.swap_remove(0));
        }
        let parts: Vec<_> = parts.iter().map(Buffer::to_vec).collect::<Result<_>>()?;
        device.upload(&parts.concat())
    }

    /// Folds a chain whose span is `len` into at most `most` totals.
    fn launch<C: Chain<Item = T>>(
        &self,
        chain: &C,
        len: usize,
        most: usize,
        for_host: bool,
    ) -> Result<Buffer<T>> {
        let plan = Plan::new(chain.device(), len, most, T::SIZE);
        // SAFETY: each group writes its element.
        let mut totals = unsafe {
            match for_host {
                true => chain.device().uninit_for_host::<T>(plan.groups)?,
                false => chain.device().uninit(plan.groups)?,
            }
        };
        self.launch_into(chain, plan, totals.as_mut_slice())?;
        Ok(totals)
    }

    /// The plan must be for the chain's span, and `totals` have an element for each group.
    fn launch_into<C>(&self, chain: &C, plan: Plan, totals: SliceMut<T>) -> Result<()>
    where
        C: Chain<Item = T>,
    {
        let (identity, operator) = (self.identity, self.operator);
        let (output, sizes) = (
            Scatter::overwriting(totals),
            (Count(plan.len), Count(plan.rows)),
        );
        let fold = kernel!(|group: Group| {
            let combine = inlined(
                #[inline(always)]
                |a: T, b: T| operator.call((a, b)),
            );
            // SAFETY: the length is the span.
            let total = unsafe { fold_runs(group, &chain, sizes, identity, COMMUTES, combine) };
            if group.lane() == 0 {
                // SAFETY: there is an element for each group.
                *unsafe { output.get_unchecked_mut(group.index()) } = total;
            }
        });
        let groups = chain.device().groups(plan.groups).lanes(plan.lanes);
        groups.launch(self.origin, fold)
    }
}

pub(super) fn must_hold_one<T: Data>(target: &SliceMut<T>) -> Result<()> {
    target.region()?;
    match target.len() {
        1 => Ok(()),
        to => Err(Error::LengthMismatch { from: 1, to }),
    }
}

/// Enough groups to balance the load, and few enough for their totals to cost nothing.
fn most_groups(device: &Device, len: usize) -> usize {
    if device.group_lanes(2) == 1 {
        // The number of cores is left out, so that every such machine gives the same floats.
        return (len >> 14).clamp(64, 4096);
    }
    16 * device.info().compute_units as usize
}

/// How a launch covers `len` items: each lane takes `rows` of them.
struct Plan {
    len: usize,
    lanes: usize,
    rows: usize,
    groups: usize,
}

impl Plan {
    /// For at most `most` groups, and items of `size` bytes.
    fn new(device: &Device, len: usize, most: usize, size: usize) -> Self {
        // A group keeps a total for each subgroup in shared memory.
        let lanes = device.group_lanes(if size <= 1024 { 256 } else { 1 });
        let rows = match len.div_ceil(lanes * most).max(1) {
            rows if rows > BATCH / 2 => rows.next_multiple_of(BATCH),
            rows => rows,
        };
        let groups = len.div_ceil(lanes * rows).max(1);
        Self {
            len,
            lanes,
            rows,
            groups,
        }
    }
}

/// The total of this group's runs, each of `rows` items for every lane of a subgroup.
///
/// # Safety
///
/// `len` must be the chain's span.
#[device]
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "it unrolls into registers")]
unsafe fn fold_runs<T: Data, V: Items<Item = T>>(
    group: Group,
    chain: &V,
    (len, rows): (usize, usize),
    identity: T,
    commutes: bool,
    combine: impl Fn(T, T) -> T + Copy,
) -> T {
    let team = group.subgroup();
    let (lane, lanes) = (team.lane(), team.lanes());
    // SAFETY: each index below is in the span, and is this lane's alone.
    let item = inlined(
        #[inline(always)]
        |index: usize| unsafe { group.item(chain, index) }.unwrap_or(identity),
    );
    // In order, a subgroup combines its lanes at every step; otherwise, only at the end.
    let step = inlined(
        #[inline(always)]
        |total: T, value: T| {
            combine(
                total,
                if commutes {
                    value
                } else {
                    team.reduce(value, combine)
                },
            )
        },
    );
    let (mut row, mut total) = (team.index() * rows, identity);
    let end = len.min((row + rows) * lanes);
    // A batch of bytes would fill little of a processor's vector, and a plain loop fills it.
    if const { T::SIZE <= BATCHED_BYTES } && (const { T::ALIGN > 1 } || group.lanes() > 1) {
        // One lane keeps a total for each place in a batch, which become a vector.
        let (mut columns, by_column) = ([identity; BATCH], commutes && group.lanes() == 1);
        while (row + BATCH) * lanes <= end {
            let mut batch = [identity; BATCH];
            for k in 0..BATCH {
                let spread = (k / NEIGHBOURS * lanes + lane) * NEIGHBOURS + k % NEIGHBOURS;
                batch[k] = item(row * lanes + if commutes { spread } else { lane * BATCH + k });
            }
            if by_column {
                for k in 0..BATCH {
                    columns[k] = combine(columns[k], batch[k]);
                }
            } else {
                total = step(total, fold_batch(batch, combine));
            }
            row += BATCH;
            // Else LLVM makes vectors across batches, whose gathers take ten times as long.
            black_box(());
        }
        if by_column {
            total = fold_batch(columns, combine);
        }
    }
    while row * lanes < end {
        let index = row * lanes + lane;
        total = step(total, if index < end { item(index) } else { identity });
        row += 1;
    }
    let total = if commutes {
        team.reduce(total, combine)
    } else {
        total
    };
    group.scan_subgroups(total, combine).1
}

#[device]
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "it unrolls into registers")]
fn fold_batch<T: Copy>(batch: [T; BATCH], combine: impl Fn(T, T) -> T) -> T {
    let mut total = batch[0];
    for k in 1..BATCH {
        total = combine(total, batch[k]);
    }
    total
}

/// The least item, or the greatest.
#[device(bounds)]
pub(super) fn extreme<T: Data + Ord, C: Chain<Item = T>, const GREATEST: bool>(
    chain: C,
    origin: Origin,
) -> Result<Option<T>> {
    let pick = kernel!(|a: Option<T>, b: Option<T>| match (a, b) {
        (Some(a), Some(b)) => Some(if (b < a) == GREATEST { a } else { b }),
        (None, only) | (only, None) => only,
    });
    Fold::<_, _, false>::new(None, pick, origin).total(&chain.map(kernel!(|item| Some(item))))
}

//! Counts the items in each bin: in a table for each group if that fits, and otherwise in one, of
//! which each core of a CPU [owns](super::owner) a part.

use std::sync::atomic::Ordering::Relaxed;

use super::owner::{for_own, owners};
use super::position::Position;
use super::tile::stream;
use crate::iter::collect::{collect, materialise};
use crate::iter::visit::{self, reaches_host};
use crate::iter::window::{Needs, windows};
use crate::kernel::{Count, Fixed, Origin};
use crate::{Buffer, Chain, Result, device, kernel};

/// The items that a lane loads before it counts any.
const BATCH: usize = 16;
/// The sizes of a group's table. Each is compiled apart.
const TABLES: [usize; 3] = [1 << 10, 1 << 13, 1 << 15];

pub(super) fn histogram<P: Position>(
    chain: impl Chain<Item = P>,
    bins: usize,
    origin: Origin,
) -> Result<Buffer<usize>> {
    let chain = chain.map(kernel!(|item: P| item.position()));
    let owned = chain.device().runs_native() && bins > TABLES[TABLES.len() - 1];
    let (slow, needs) = (
        reaches_host(&chain, origin)?,
        Needs {
            scratch: if owned { size_of::<usize>() } else { 0 },
            most: 1 << 30,
        },
    );
    let parts = windows(&chain, needs, origin, |window| match owned {
        true => count_by_owners(window, bins, origin),
        false => count(&window, window.len, (bins, slow), origin),
    })?;
    let mut totals = materialise::<_, _, false>(
        &parts[0].iter().map(kernel!(|&count| count as usize)),
        origin,
    )?;
    for counts in &parts[1..] {
        totals
            .iter_mut()
            .zip(counts)
            .for_each(kernel!(|(total, &count)| *total += count as usize))?;
    }
    Ok(totals)
}

fn count_by_owners(
    chain: impl Chain<Item = usize>,
    bins: usize,
    origin: Origin,
) -> Result<Buffer<u32>> {
    let named = chain.map(kernel!(|bin: usize| checked(bin, bins)));
    let (device, places) = (named.device(), collect(&named, origin)?);
    let mut totals = device.zeros::<u32>(bins)?;
    let (counts, groups) = (totals.as_scattered(), owners(device, places.len()));
    device.groups(groups).lanes(1).launch(
        origin,
        // SAFETY: each bin is checked, and has one owner.
        kernel!(|group| unsafe {
            for_own(group, places, bins, |_, bin| {
                *counts.get_unchecked_mut(bin) += 1
            })
        }),
    )?;
    Ok(totals)
}

/// Counts a chain whose span is `len`.
fn count(
    chain: &impl Chain<Item = usize>,
    len: usize,
    (bins, slow): (usize, bool),
    origin: Origin,
) -> Result<Buffer<u32>> {
    let (device, info) = (chain.device(), chain.device().info());
    let mut totals = device.zeros::<u32>(bins)?;
    let (counts, lanes) = (totals.as_atomic(), device.group_lanes(512));
    let fits = |&room: &usize| bins <= room && 4 * room < info.shared_bytes as usize;
    let Some(room) = TABLES.into_iter().find(fits).filter(|_| !slow) else {
        // SAFETY: the indices are its span, and only this handle is run.
        let chain = unsafe { chain.window(0..len) };
        visit::run::<_, false>(
            &chain.map(kernel!(
                |bin: usize| _ = counts[checked(bin, counts.len())].fetch_add(1, Relaxed)
            )),
            origin,
        )?;
        return Ok(totals);
    };
    let most = 4 * info.compute_units as usize;
    let each = len
        .div_ceil(most)
        .max(4 * bins)
        .max(1)
        .next_multiple_of(lanes.max(512) * BATCH);
    let (groups, len, each, room) = (
        len.div_ceil(each),
        Count(len),
        Count(each),
        Fixed(room as u16),
    );
    device.groups(groups).lanes(lanes).launch(
        origin,
        kernel!(|group| {
            let (table, start) = (group.shared::<u32>(room), len.min(group.index() * each));
            // SAFETY: the groups' parts cover the span once.
            let load = |index: usize| unsafe { group.item(&chain, start + index) };
            stream(group, (each.min(len - start), BATCH), load, |index, bin| {
                if let Some(bin) = bin {
                    table.fetch_add(
                        group.blame(start + index, || checked(bin, counts.len())) & (room - 1),
                        1,
                    );
                }
            });
            group.barrier();
            for bin in group.share(0..counts.len()) {
                if table.get(bin) > 0 {
                    counts[bin].fetch_add(table.get(bin), Relaxed);
                }
            }
        }),
    )?;
    Ok(totals)
}

#[device]
#[inline(always)]
fn checked(bin: usize, bins: usize) -> usize {
    // The copies keep both in registers until it fails.
    assert!(
        bin < bins,
        "there are {} bins, but an item names bin {}",
        { bins },
        { bin }
    );
    bin
}

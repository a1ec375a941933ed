//! Counts the items in each bin: in a table for each group if that fits, and otherwise in one.

use std::sync::atomic::Ordering::Relaxed;

use super::position::Position;
use super::tile::Hand;
use crate::iter::collect::materialise;
use crate::iter::visit::{self, reaches_host};
use crate::iter::window::{Needs, windows};
use crate::kernel::{Count, Fixed, Origin};
use crate::{Buffer, Chain, Result, device, kernel};

/// The items that a lane loads before it counts any.
const HELD: usize = 16;
/// The sizes of a group's table. Each is compiled apart.
const TABLES: [usize; 3] = [1 << 10, 1 << 13, 1 << 15];

pub(super) fn histogram<P: Position>(
    chain: impl Chain<Item = P>,
    bins: usize,
    origin: Origin,
) -> Result<Buffer<usize>> {
    let limit = Count(bins);
    let checked = chain.map(kernel!(|item: P| {
        let bin = item.position();
        assert!(
            bin < limit,
            "there are {limit} bins, but an item names bin {bin}"
        );
        bin
    }));
    let (slow, needs) = (
        reaches_host(&checked, origin)?,
        Needs {
            scratch: 0,
            most: 1 << 31,
        },
    );
    let parts = windows(&checked, needs, origin, |window| {
        count(&window, window.len, (bins, slow), origin)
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

/// Counts a chain of bins below `bins`, whose span is `len`.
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
            &chain.map(kernel!(|bin: usize| _ = counts[bin].fetch_add(1, Relaxed))),
            origin,
        )?;
        return Ok(totals);
    };
    let tile = tile_len(lanes);
    let groups = len
        .div_ceil(tile.max(4 * bins))
        .clamp(1, 4 * info.compute_units as usize);
    let (len, room) = (Count(len), Fixed(room as u16));
    device.groups(groups).lanes(lanes).launch(
        origin,
        kernel!(|group| {
            let (table, tile) = (group.shared::<u32>(room), tile_len(group.lanes()));
            let mut start = group.index() * tile;
            while start < len {
                // SAFETY: the tiles cover the span once, and a hand loads each item once.
                let load = |index: usize| {
                    unsafe { group.item(&chain, start + index) }.map(|bin| bin as u32)
                };
                let mut hand = Hand::new(group, HELD, tile.min(len - start));
                hand.fill(load);
                hand.each(load, |_, bin| {
                    if let Some(bin) = bin {
                        table.fetch_add(bin as usize & (room - 1), 1);
                    }
                });
                start += group.count() * tile;
            }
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

/// The items that a group takes at a time.
#[device]
#[inline(always)]
fn tile_len(lanes: usize) -> usize {
    if lanes == 1 { 1 << 13 } else { lanes * HELD }
}

//! Runs a chain for its effects, an item to a lane.

use std::ops::Range;

use super::window::{Needs, Window, windows};
use super::{Chain, Items};
use crate::kernel::native::{blamed, vectorised};
use crate::kernel::primitive::this_item;
use crate::kernel::stage::Blocks;
use crate::kernel::{Binder, Capture, Cpu, Origin, Recipe, runs_natively, slow_path};
use crate::{Code, Kernel, Result, kernel};

/// The kernel that a device runs for each index.
fn visitor<C: Chain>(chain: &C) -> Kernel<((),), impl Code<((),)>> {
    kernel!(|()| {
        // SAFETY: it is launched once for each index of the span.
        let _item = unsafe { chain.item(this_item(), 0) };
    })
}

/// What native code does for the indices of one row, of which `items` start at `first`.
#[inline(always)]
fn visit_row<V: Items>(items: &V, first: usize, row: Range<usize>) {
    let start = row.start - first;
    for offset in 0..row.end - row.start {
        blamed(
            row.start + offset,
            #[inline(always)]
            || {
                // SAFETY: each index of the span is in one row, which lies in one row of any grid.
                _ = unsafe { items.item(start, offset) };
            },
        );
    }
}

/// Splits a piece of a launch where any grid starts a row.
fn rows(grids: &[(usize, usize)], piece: Range<usize>, each: &dyn Fn(Range<usize>)) {
    let mut start = piece.start;
    while start < piece.end {
        let ends = grids
            .iter()
            .map(|(width, first)| start + width - (first + start) % width);
        let end = ends.fold(piece.end, usize::min);
        each(start..end);
        start = end;
    }
}

/// Computes every item, and drops it. `HOT` native code is compiled for each width of vector.
#[inline]
pub(crate) fn run<C: Chain, const HOT: bool>(chain: &C, origin: Origin) -> Result<()> {
    let each = |window: Window<C>| launch::<_, HOT>(&window, window.len, origin);
    windows(chain, Needs::NOTHING, origin, each).map(drop)
}

/// `count` is the chain's span.
fn launch<C: Chain, const HOT: bool>(chain: &C, count: usize, origin: Origin) -> Result<()> {
    let (device, entry) = (chain.device(), visitor(chain));
    // Work for the host is native code even where a panic in it would abort.
    let native = runs_natively(device, chain)
        || cfg!(panic = "abort") && device.runs_native() && reaches_host(chain, origin)?;
    let (recipe, mut binder) = (Recipe::of(&entry), Binder::new(device, origin, native));
    entry.bind(&mut binder)?;
    if native {
        let (checked, grids) = (binder.checked(recipe)?, &binder.grids[..]);
        if let Some(slow) = checked.slow_path {
            slow_path::check(&binder, slow)?;
        }
        let visit = |items: &C::View, first, piece| {
            rows(grids, piece, &|row| match HOT {
                true => vectorised(
                    items,
                    row,
                    #[inline(always)]
                    move |items, row| visit_row(items, first, row),
                ),
                false => visit_row(items, first, row),
            });
        };
        let blocks = Blocks::of(&binder).filter(|_| HOT);
        let work = |items: &C::View, piece, _: &_| match blocks {
            None => visit(items, 0, piece),
            // SAFETY: blocks lie in the span, and do not overlap.
            Some(blocks) => unsafe {
                blocks.run(piece, &|block, cpu| {
                    visit(&chain.window(block.clone()).view(cpu), block.start, block);
                });
            },
        };
        return binder.run(checked, count, |cpu| chain.view(cpu), work);
    }
    let ready = binder.compiled(recipe)?;
    let Some(slow) = ready.slow_path else {
        // SAFETY: it was bound from this kernel, and the count is the span.
        return unsafe { binder.launch(ready, count) };
    };
    // SAFETY: the item is in the span, and the device has given it up.
    let one = |item: usize, cpu: &mut Cpu| unsafe {
        chain.window(item..item + 1).view(cpu).item(0, 0);
    };
    // SAFETY: as above; and a window has the same buffers as its chain.
    unsafe { slow_path::launch(&binder, recipe, (ready, slow), count, &one) }
}

/// Whether some item may reach `host(..)`, so that groups cannot run the chain.
pub(crate) fn reaches_host<C: Chain>(chain: &C, origin: Origin) -> Result<bool> {
    let (entry, mut binder) = (visitor(chain), Binder::new(chain.device(), origin, true));
    entry.bind(&mut binder)?;
    Ok(binder.plans.is_empty() && binder.checked(Recipe::of(&entry))?.slow_path.is_some())
}

//! The item with the least key or the greatest. Each lane meets its items in order, so indices are
//! compared only between lanes.

use super::key::{Key, precedes};
use super::tile::{Rows, batch, stream};
use crate::kernel::{Count, Fixed, Origin};
use crate::{Chain, Data, Result, device, kernel};

/// The most items for a group, which 31 bits must count.
const MOST_ITEMS: usize = 1 << 30;

/// A key, its index, and its item.
type Best<K, T> = Option<(K, usize, T)>;

/// The least key with the first index, or the greatest with the last.
#[device]
#[inline(always)]
fn better<K: Key, T: Data>(a: Best<K, T>, b: Best<K, T>, greatest: bool) -> Best<K, T> {
    match (a, b) {
        (Some(a), Some(b)) => Some(if precedes(b.0, a.0, b.1 < a.1) == greatest {
            a
        } else {
            b
        }),
        (None, only) | (only, None) => only,
    }
}

/// The chain must not stream host memory or call `host`.
pub(super) fn extreme<K: Key, T: Data>(
    chain: &impl Chain<Item = (K, T)>,
    greatest: bool,
    origin: Origin,
) -> Result<Option<T>> {
    let (device, len) = (chain.device(), chain.span()?);
    let lanes = device.group_lanes(if T::SIZE <= 1024 { 512 } else { 1 });
    let each = len
        .div_ceil(4 * device.info().compute_units as usize)
        .clamp(1, MOST_ITEMS)
        .next_multiple_of(1 << 13);
    // SAFETY: each group writes its element.
    let mut bests = unsafe { device.uninit_for_host::<Best<K, T>>(len.div_ceil(each))? };
    let (groups, output) = (
        device.groups(bests.len()).lanes(lanes),
        bests.as_scattered(),
    );
    let (len, each, last) = (Count(len), Count(each), Fixed(greatest.into()));
    groups.launch(
        origin,
        // SAFETY: the groups' parts cover the span once.
        kernel!(|group| unsafe {
            let (start, mut best) = (len.min(group.index() * each), None::<(K, usize, T)>);
            let sizes = (
                each.min(len - start),
                const { batch(256, <(K, T)>::SIZE) }.min(8),
            );
            stream(
                group,
                sizes,
                |index| group.item(&chain, start + index),
                |index, item| {
                    if let Some((key, item)) = item
                        && best.is_none_or(|best| precedes(key, best.0, false) != (last != 0))
                    {
                        best = Some((key, start + index, item));
                    }
                },
            );
            let best = group.reduce(best, |a, b| better(a, b, last != 0));
            if group.lane() == 0 {
                output.write(group.index(), best);
            }
        }),
    )?;
    let best = bests
        .to_vec()?
        .into_iter()
        .fold(None, |a, b| better(a, b, greatest));
    Ok(best.map(|(_, _, item)| item))
}

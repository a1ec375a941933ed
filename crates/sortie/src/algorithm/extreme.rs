//! The item with the least key or the greatest. Each lane meets its items in order, and so does the
//! host its groups, so indices are compared only between the lanes of a group.

use super::key::{Key, precedes};
use super::rows::Rows;
use super::tile::{batch, stream};
use crate::kernel::{Count, Fixed, Origin};
use crate::{Chain, Data, Result, device, kernel};

/// The most items for a group, which 31 bits must count.
const MOST_ITEMS: usize = 1 << 30;

/// Whether a key displaces one that came before it: the first least wins, or the last greatest.
#[device]
#[inline(always)]
fn displaces<K: Key>(later: K, earlier: K, greatest: bool) -> bool {
    precedes(later, earlier, false) != greatest
}

/// The better of two keys with their indices, in any order.
#[device]
#[inline(always)]
fn better<K: Key>(a: Option<(K, u32)>, b: Option<(K, u32)>, greatest: bool) -> Option<(K, u32)> {
    match (a, b) {
        (Some(a), Some(b)) if precedes(b.0, a.0, b.1 < a.1) == greatest => Some(a),
        (only, None) => only,
        (_, only) => only,
    }
}

/// The chain must not stream host memory or call `host`.
pub(super) fn extreme<K: Key, T: Data>(
    chain: &impl Chain<Item = (K, T)>,
    greatest: bool,
    origin: Origin,
) -> Result<Option<T>> {
    let (device, len) = (chain.device(), chain.span()?);
    let lanes = device.group_lanes(512);
    let each = len
        .div_ceil(if lanes == 1 { 4 } else { 2 } * device.info().compute_units as usize)
        .clamp(1, MOST_ITEMS)
        .next_multiple_of(1 << 13);
    // SAFETY: each group writes its element.
    let mut bests = unsafe { device.uninit_for_host::<Option<(K, T)>>(len.div_ceil(each))? };
    let (groups, output) = (
        device.groups(bests.len()).lanes(lanes),
        bests.as_scattered(),
    );
    let (len, each, last) = (Count(len), Count(each), Fixed(greatest.into()));
    groups.launch(
        origin,
        // SAFETY: the groups' parts cover the span once, and one lane of each writes its element.
        kernel!(|group| unsafe {
            let (start, mut own) = (len.min(group.index() * each), None::<(K, u32, T)>);
            let sizes = (
                each.min(len - start),
                const { batch(512, <(K, T)>::SIZE) }.min(16),
            );
            let load = |index| group.item(&chain, start + index);
            stream(group, sizes, load, |index, item| {
                if let Some((key, item)) = item
                    && own.is_none_or(|own| displaces(key, own.0, last != 0))
                {
                    own = Some((key, index as u32, item));
                }
            });
            let best = group.reduce(own.map(|own| (own.0, own.1)), |a, b| {
                better(a, b, last != 0)
            });
            let writes = match best {
                Some(best) => own.is_some_and(|own| own.1 == best.1),
                None => group.lane() == 0,
            };
            if writes {
                output.write(group.index(), own.map(|own| (own.0, own.2)));
            }
        }),
    )?;
    let bests = bests.to_vec()?.into_iter().flatten();
    let best = bests.reduce(|a, b| if displaces(b.0, a.0, greatest) { b } else { a });
    Ok(best.map(|(_, item)| item))
}

//! Writes values where their indices say, so that the last of those with one index wins.
//!
//! The first item to claim a place writes it, and a later one marks the place as contested. Only
//! if some place is are the items read twice more: to find the last for it, and to write that. On a CPU,
//! each core writes the places that it [owns](super::owner).

use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::owner::{for_own, owners};
use super::position::Position;
use super::rows::Rows;
use crate::iter::collect::materialise;
use crate::iter::visit;
use crate::iter::window::{Needs, windows};
use crate::kernel::primitive::checked;
use crate::kernel::{Count, Origin};
use crate::{Chain, Data, Result, SliceMut, device, kernel};

/// The places in 32 words of flags.
const STRIPE: usize = 32 * 32;

/// A place's word and bit. Neighbours have words of their own, whose atomics go together.
#[device]
#[inline(always)]
fn flag(place: usize) -> (usize, u32) {
    (place / STRIPE * 32 + place % 32, 1 << (place / 32 % 32))
}

/// The chain must be pure, and must not [need staging](super::needs_staging).
pub(super) fn scatter<P: Position + Data, T: Data>(
    pairs: &impl Chain<Item = (P, T)>,
    mut target: SliceMut<T>,
    origin: Origin,
) -> Result<()> {
    let native = pairs.device().runs_native();
    // Winners are numbered in 32 bits.
    let (needs, target) = (
        Needs {
            scratch: if native { size_of::<usize>() } else { 0 },
            most: 1 << 31,
        },
        Mutex::new(&mut target),
    );
    windows(pairs, needs, origin, |pairs| match native {
        true => by_owners(&pairs, pairs.len, &mut target.lock(), origin),
        false => by_claims(&pairs, pairs.len, &mut target.lock(), origin),
    })
    .map(drop)
}

fn by_owners<P: Position + Data, T: Data>(
    pairs: &impl Chain<Item = (P, T)>,
    len: usize,
    target: &mut SliceMut<T>,
    origin: Origin,
) -> Result<()> {
    let (device, slots) = (pairs.device(), target.as_scattered());
    // SAFETY: the indices are its span, and it writes nothing.
    let pairs = || unsafe { pairs.window(0..len) };
    // It captures the target, so that a fault spoils that.
    let place = kernel!(|(place, _): (P, T)| checked(place.position(), slots.len()));
    let (places, pairs) = (
        materialise::<_, _, false>(&pairs().map(place), origin)?,
        &pairs(),
    );
    device.groups(owners(device, len)).lanes(1).launch(
        origin,
        // SAFETY: each index is in the span, and each place is checked and has one owner.
        kernel!(|group| unsafe {
            for_own(group, places, slots.len(), |index, place| {
                if let Some((_, value)) = group.item(&pairs, index) {
                    slots.write(place, value);
                }
            })
        }),
    )
}

fn by_claims<P: Position + Data, T: Data>(
    pairs: &impl Chain<Item = (P, T)>,
    len: usize,
    target: &mut SliceMut<T>,
    origin: Origin,
) -> Result<()> {
    let (device, words) = (pairs.device(), target.len().div_ceil(STRIPE) * 32);
    // Claims, then contests, then whether there is any.
    let mut all_flags = device.zeros::<u32>(2 * words + 1)?;
    // SAFETY: only contested places are read, and the contest clears them.
    let mut winners = unsafe { device.uninit::<u32>(target.len())? };
    let (flags, winners, slots, words) = (
        all_flags.as_atomic(),
        winners.as_atomic(),
        target.as_scattered(),
        Count(words),
    );
    // SAFETY: the indices are its span, and it writes nothing.
    let pairs = || unsafe { pairs.window(0..len) };
    // SAFETY: the place is checked, and only one item finds it unclaimed.
    let claim = kernel!(|(place, value): (P, T)| unsafe {
        let place = checked(place.position(), slots.len());
        let (word, bit) = flag(place);
        if flags.get_unchecked(word).fetch_or(bit, Relaxed) & bit == 0 {
            slots.write(place, value);
        } else if flags.get_unchecked(words + word).fetch_or(bit, Relaxed) & bit == 0 {
            winners.get_unchecked(place).store(0, Relaxed);
            flags.get_unchecked(2 * words).store(1, Relaxed);
        }
    });
    visit::run::<_, false>(&pairs().map(claim), origin)?;
    let (flags, pairs, len) = (&all_flags, &pairs(), Count(len));
    let groups = device.groups(
        len.0
            .div_ceil(4096)
            .min(8 * device.info().compute_units as usize),
    );
    for writes in [false, true] {
        groups.launch(
            origin,
            // SAFETY: each index is in the span, and only one is a place's winner.
            kernel!(|group| unsafe {
                let each = if flags[2 * words] == 0 {
                    0
                } else {
                    len.div_ceil(group.count().max(1))
                };
                for index in
                    group.share(len.min(group.index() * each)..len.min((group.index() + 1) * each))
                {
                    let Some((place, value)) = group.item(&pairs, index) else {
                        continue;
                    };
                    let (word, bit) = flag(place.position());
                    if flags[words + word] & bit != 0 {
                        let winner = &winners[place.position()];
                        if !writes {
                            winner.fetch_max(index as u32, Relaxed);
                        } else if winner.load(Relaxed) == index as u32 {
                            slots.write(place.position(), value);
                        }
                    }
                }
            }),
        )?;
    }
    Ok(())
}

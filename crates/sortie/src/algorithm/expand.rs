//! `flat_map`: counts what each item gives, and then writes it where the counts say.

use super::scan::Scan;
use super::tile::Rows;
use crate::iter::{Enumerate, visit};
use crate::kernel::Origin;
use crate::{Buffer, Chain, Code, Data, Kernel, Result, device, kernel};

/// What the kernel of [`flat_map`](super::Algorithms::flat_map) gives: a range, an array, an
/// option, or any other iterator that a kernel can run.
#[device]
pub trait Expansion {
    /// What it yields.
    type Item: Data;

    /// Visits its items in order.
    fn expand(self, visit: impl FnMut(Self::Item));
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
}

/// The chain and the kernel must be pure, and the chain must not [need staging](super::needs_staging).
pub(super) fn flat_map<T, E: Expansion>(
    chain: &impl Chain<Item = T>,
    expand: Kernel<(T,), impl Code<(T,), Output = E>>,
    origin: Origin,
) -> Result<Buffer<E::Item>> {
    let (device, len) = (chain.device(), chain.span()?);
    // SAFETY: the indices are its span, and it writes nothing.
    let expansions = || unsafe { chain.window(0..len) }.map(expand);
    let counts = expansions().map(kernel!(|items: E| {
        let mut count = 0_usize;
        items.expand(|_| count += 1);
        count
    }));
    let operator = kernel!(|a: usize, b: usize| a + b);
    let ends = Scan {
        identity: 0,
        operator,
        origin,
    }
    .collect(&counts, true)?;
    // SAFETY: the kernel is pure, so each item writes as many elements as it counted.
    let mut all = unsafe { device.uninit(ends.get(len.saturating_sub(1))?.unwrap_or(0))? };
    let output = all.as_scattered();
    let writes = Enumerate::new(expansions()).map(kernel!(|(index, items): (usize, E)| {
        let (mut next, end) = (if index == 0 { 0 } else { ends[index - 1] }, ends[index]);
        items.expand(|item| {
            if next < end {
                // SAFETY: the places before its end are this item's.
                unsafe { output.write(next, item) };
            }
            next += 1;
        });
    }));
    visit::run::<_, false>(&writes, origin)?;
    Ok(all)
}

//! Scans and reductions that start afresh at each run of equal keys.

use super::key::{Key, same};
use super::position::Position;
use super::prefix;
use super::scan::{MOST_LANES, Scan};
use super::tile::Rows;
use crate::iter::{Indexed, collect::collect};
use crate::kernel::{Count, Fixed, Origin};
use crate::{Buffer, Chain, Code, Data, Error, Kernel, Result, Slice, device, kernel};

/// The runs that start in some items, and the total of the items since the last start.
type Tally<T> = (u32, T);

/// Whether a run starts at an index, which must be in bounds.
#[device]
#[inline(always)]
unsafe fn starts_run<K: Key>(keys: &[K], index: usize) -> bool {
    // SAFETY: the caller vouches for the index.
    let (key, previous) = unsafe {
        (
            *keys.get_unchecked(index),
            *keys.get_unchecked(index.saturating_sub(1)),
        )
    };
    (index == 0) | !same(key, previous)
}

impl<T: Data, F: Code<(T, T), Output = T>> Scan<T, F> {
    /// Scans the tallies of a chain that is as long as its keys.
    fn emit_tallies<K: Key>(
        self,
        (keys, chain): (Slice<K>, impl Indexed<Item = T>),
        most_lanes: usize,
        emit: Kernel<
            (usize, Tally<T>, Tally<T>),
            impl Code<(usize, Tally<T>, Tally<T>), Output = ()>,
        >,
    ) -> Result<()> {
        let Self {
            identity,
            operator,
            origin,
        } = self;
        let operator = kernel!(|a: Tally<T>, b: Tally<T>| {
            (
                a.0.saturating_add(b.0),
                if b.0 == 0 {
                    operator.call((a.1, b.1))
                } else {
                    b.1
                },
            )
        });
        let tallies = chain.enumerate().map(kernel!(|(index, item)| (
            // SAFETY: the chain is as long as the keys.
            unsafe { starts_run(keys, index) } as u32,
            item
        )));
        Scan {
            identity: (0, identity),
            operator,
            origin,
        }
        .emit(&tallies, most_lanes, emit)
    }

    /// The totals within its run through each item, or before each.
    pub fn by_key<K: Key>(
        self,
        keys: Slice<K>,
        chain: impl Indexed<Item = T>,
        inclusive: bool,
    ) -> Result<Buffer<T>> {
        let len = matching(keys, &chain)?;
        // SAFETY: every element is overwritten, or else the buffer is spoilt or dropped.
        let mut totals = unsafe { chain.device().uninit(len)? };
        let (output, identity, inclusive) = (
            totals.as_scattered(),
            self.identity,
            Fixed(inclusive.into()),
        );
        self.emit_tallies(
            (keys, chain),
            MOST_LANES,
            // SAFETY: each index is in the span, and is emitted once.
            kernel!(|index: usize, before: Tally<T>, through: Tally<T>| unsafe {
                let before = if inclusive != 0 || starts_run(keys, index) {
                    identity
                } else {
                    before.1
                };
                output.write(index, if inclusive != 0 { through.1 } else { before });
            }),
        )?;
        Ok(totals)
    }

    /// Each run's key and total.
    pub fn reduce_runs<K: Key>(
        self,
        keys: Slice<K>,
        chain: impl Indexed<Item = T>,
    ) -> Result<(Buffer<K>, Buffer<T>)> {
        let (device, len) = (keys.device(), matching(keys, &chain)?);
        let room = len.min(u32::MAX as usize);
        // SAFETY: they are cut down to the elements that are written; the count is read only if
        // there is a last item to write it.
        let (mut distinct, mut totals, mut count) = unsafe {
            (
                device.uninit(room)?,
                device.uninit(room)?,
                device.uninit_for_host::<u32>(1)?,
            )
        };
        let (firsts, sums, counter) = (
            distinct.as_scattered(),
            totals.as_scattered(),
            count.as_scattered(),
        );
        let end = Count(len);
        self.emit_tallies(
            (keys, chain),
            MOST_LANES / 2,
            // SAFETY: each run's start has a count of its own, which is less than the room.
            kernel!(|index: usize, before: Tally<T>, through: Tally<T>| unsafe {
                // Outside the branch, this is the load that found the run.
                let key = *keys.get_unchecked(index);
                if through.0 != before.0 {
                    firsts.write(before.0 as usize, key);
                    if before.0 > 0 {
                        sums.write(before.0 as usize - 1, before.1);
                    }
                }
                if index + 1 == end {
                    sums.write(through.0 as usize - 1, through.1);
                    counter.write(0, through.0);
                }
            }),
        )?;
        let runs = if len == 0 { 0 } else { count.to_vec()?[0] };
        if runs == u32::MAX {
            return Err(Error::InvalidArgument(format!(
                "there must be fewer than {runs} runs: take the keys in slices"
            )));
        }
        Ok((
            prefix(distinct, runs as usize)?,
            prefix(totals, runs as usize)?,
        ))
    }
}

/// The length that a chain and its keys must share.
fn matching<K: Key>(keys: Slice<K>, chain: &impl Chain) -> Result<usize> {
    keys.region()?;
    match (chain.span()?, keys.len()) {
        (from, to) if from == to => Ok(to),
        (from, to) => Err(Error::LengthMismatch { from, to }),
    }
}

/// The first element of each run that `equal` makes.
pub(super) fn dedup<T: Data>(
    rows: Slice<T>,
    equal: Kernel<(T, T), impl Code<(T, T), Output = bool>>,
    origin: Origin,
) -> Result<Buffer<T>> {
    let firsts = rows.iter().enumerate().filter_map(kernel!(|(index, &row)| {
        // SAFETY: the index is in bounds.
        let previous = unsafe { *rows.get_unchecked(index.saturating_sub(1)) };
        if (index == 0) | !equal.call((previous, row)) {
            Some(row)
        } else {
            None
        }
    }));
    collect(&firsts, origin)
}

/// Each run's key and length.
pub(super) fn run_lengths<K: Key>(
    keys: Slice<K>,
    origin: Origin,
) -> Result<(Buffer<K>, Buffer<usize>)> {
    if keys.len() <= u32::MAX as usize {
        return measure_runs(keys, kernel!(|index: usize| index as u32), origin);
    }
    measure_runs(keys, kernel!(|index: usize| index), origin)
}

/// `narrow` gives an index as the narrowest type that holds it.
fn measure_runs<K: Key, P: Position + Data>(
    keys: Slice<K>,
    narrow: Kernel<(usize,), impl Code<(usize,), Output = P>>,
    origin: Origin,
) -> Result<(Buffer<K>, Buffer<usize>)> {
    let starts = keys.iter().enumerate().filter_map(kernel!(|(index, &key)| {
        // SAFETY: the index is in bounds.
        if unsafe { starts_run(keys, index) } {
            Some((key, narrow.call((index,))))
        } else {
            None
        }
    }));
    let (starts, end) = (collect(&starts, origin)?, Count(keys.len()));
    let runs = starts
        .iter()
        .enumerate()
        .map(kernel!(|(run, &(key, start)): (usize, &(K, P))| {
            let next = starts.get(run + 1).map_or(end, |next| next.1.position());
            (key, next - start.position())
        }));
    runs.unzip()
}

//! Scans and reductions that start afresh at each run of equal keys.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::key::{Key, same};
use super::pack::{self, Pack};
use super::prefix;
use super::rows::Rows;
use super::scan::{MOST_LANES, Scan};
use crate::iter::Indexed;
use crate::iter::collect::{collect, concatenate, same_length};
use crate::iter::window::{Needs, windows};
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
        let (identity, operator, origin) = (self.identity, self.operator, self.origin);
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
        Scan::new((0, identity), operator, origin).emit(&tallies, most_lanes, emit)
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
    same_length(chain.span()?, keys.len()).map(|()| keys.len())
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
    keys.region()?;
    let (device, closed) = (keys.device(), AtomicUsize::new(0));
    let needs = Needs {
        scratch: device.stride::<K>() + size_of::<usize>() + pack::scratch::<u32>(device),
        most: pack::MOST_ITEMS,
    };
    // A chain that streams nothing has its windows taken in order.
    let parts = windows(&keys.iter(), needs, origin, |window| {
        let (start, len) = (window.start, window.len);
        // SAFETY: they are cut down to the elements that are written.
        let (mut distinct, mut lengths) = unsafe { (device.uninit(len)?, device.uninit(len)?) };
        let outputs = (distinct.as_scattered(), lengths.as_scattered());
        // The first run of this window may have begun in those before.
        let (rest, carried) = (keys.slice(start..), Count(start - closed.load(Relaxed)));
        let ends = device.range(0..len).filter_map(kernel!(|index| {
            // SAFETY: the window lies in the keys.
            let (key, next): (K, K) = unsafe {
                let next = (index + 1).min(rest.len() - 1);
                (*rest.get_unchecked(index), *rest.get_unchecked(next))
            };
            ((index + 1 == rest.len()) | !same(key, next)).then_some((true, index as u32 + 1))
        }));
        let measuring = Pack {
            note: kernel!(|end: u32| end),
            first: 0,
            // SAFETY: an end follows a key, and each run has a place of its own.
            emit: kernel!(|_: bool, run: usize, end: u32, previous: u32| unsafe {
                let length = (end - previous) as usize + if run == 0 { carried } else { 0 };
                outputs.write(run, (*rest.get_unchecked(end as usize - 1), length));
            }),
            both: false,
            origin,
        };
        let (runs, end) = measuring.run(&ends)?;
        if runs > 0 {
            closed.store(start + end as usize, Relaxed);
        }
        Ok((
            prefix(distinct, runs as usize)?,
            prefix(lengths, runs as usize)?,
        ))
    })?;
    let (all_keys, all_lengths) = parts.into_iter().unzip();
    Ok((
        concatenate(device, all_keys)?,
        concatenate(device, all_lengths)?,
    ))
}

//! The greatest few elements: a sample gives a threshold, and only those that reach it are sorted.

use std::cmp::Reverse;

use super::key::{Key, hash, precedes};
use super::prefix;
use super::sort::sort_by_key;
use crate::iter::collect::{collect, materialise};
use crate::kernel::primitive::lend;
use crate::kernel::{Count, Origin};
use crate::{Buffer, Chain, Code, Data, Kernel, Result, Slice, kernel};

/// The elements in the sample, which one group sorts.
const SAMPLES: usize = 2048;

pub(super) fn top_k<'x, T: Data, K: Key>(
    rows: Slice<T>,
    count: usize,
    key: Kernel<(&'x T,), impl Code<(&'x T,), Output = K>>,
    origin: Origin,
) -> Result<Buffer<T>> {
    let falling = kernel!(|row: &'x T| Reverse(key.call((row,))));
    // SAFETY: a key holds no reference, and nor can anything that a kernel captures.
    let key = kernel!(|row: T| key.call((unsafe { lend(&row) },)));
    let stride = rows.len() / SAMPLES;
    // So many samples lie above the last element wanted, and the margin is four deviations or more.
    let expected = count.min(rows.len()).div_ceil(stride.max(1));
    let rank = expected + 4 * expected.isqrt() + 3;
    let mut candidates = None;
    if stride >= 4 && rank < SAMPLES / 2 {
        let (stride, rank) = (Count(stride), Count(rank));
        let sample = rows.device().range(0..SAMPLES).map(kernel!(
            |index| rows[index * stride + hash(index) as usize % stride]
        ));
        let mut sample = materialise::<_, _, false>(&sample, origin)?;
        sort_by_key(sample.as_mut_slice(), falling, origin)?;
        let reaches = kernel!(|&row: &T| {
            // SAFETY: the rank is below the number of samples.
            let threshold = key.call((unsafe { *sample.get_unchecked(rank) },));
            if precedes(threshold, key.call((row,)), true) {
                Some(row)
            } else {
                None
            }
        });
        candidates = Some(collect(&rows.iter().filter_map(reaches), origin)?)
            .filter(|kept| kept.len() >= count);
    }
    let mut candidates = candidates.map_or_else(|| rows.try_clone(), Ok)?;
    sort_by_key(candidates.as_mut_slice(), falling, origin)?;
    prefix(candidates, count)
}

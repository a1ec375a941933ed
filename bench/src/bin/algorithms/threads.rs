//! The peers on `cpu`, in rayon.

use std::time::Instant;

use rayon::prelude::*;
use sortie_bench::inputs::{random, table};

use crate::inputs::{Spread, value};
use crate::works::Work;

/// The items in a piece of the scan.
const CHUNK: usize = 1 << 16;

fn checksum<T: Copy + Sync + Into<u64>>(values: &[T]) -> u64 {
    let weighted =
        |(index, &value): (usize, &T)| value.into().wrapping_add(1).wrapping_mul(random(index));
    values
        .par_iter()
        .enumerate()
        .map(weighted)
        .reduce(|| 0, u64::wrapping_add)
}

fn timed<R>(call: impl FnOnce() -> R) -> (f64, R) {
    let start = Instant::now();
    let result = call();
    (start.elapsed().as_secs_f64(), result)
}

fn sort<T: Copy + Sync + Into<u64> + 'static>(input: Vec<T>, sort: fn(&mut [T])) -> Work {
    let mut keys = input.clone();
    Box::new(move |checks| {
        keys.copy_from_slice(&input);
        let (seconds, ()) = timed(|| sort(&mut keys));
        Ok((seconds, if checks { checksum(&keys) } else { 0 }))
    })
}

/// Rayon has no scan. This is the usual one: the sum of each chunk, and then each chunk's scan.
fn scan(input: &[u32], output: &mut [u32]) {
    let mut starts: Vec<u32> = input
        .par_chunks(CHUNK)
        .map(|chunk| chunk.iter().sum())
        .collect();
    starts
        .iter_mut()
        .fold(0, |before, sum| before + std::mem::replace(sum, before));
    let chunks = output.par_chunks_mut(CHUNK).zip(input.par_chunks(CHUNK));
    chunks
        .zip(starts)
        .for_each(|((output, input), mut before)| {
            for (slot, item) in output.iter_mut().zip(input) {
                (*slot, before) = (before, before + item);
            }
        });
}

pub fn prepare(name: &str, spread: Spread, len: usize) -> Work {
    if name == "sort_u64" {
        let keys = table(len, |index| value(spread, index, len));
        return sort(keys, <[_]>::par_sort_unstable);
    }
    let (input, mut output) = (
        table(len, |index| (value(spread, index, len) >> 32) as u32),
        vec![0; len],
    );
    match name {
        "sort" => sort(input, <[_]>::par_sort_unstable),
        "sort_by" => sort(input, |keys| keys.par_sort_by(u32::cmp)),
        "sum" => Box::new(move |_| Ok(timed(|| input.par_iter().sum::<u32>().into()))),
        "scan" => Box::new(move |checks| {
            let (seconds, ()) = timed(|| scan(&input, &mut output));
            Ok((seconds, if checks { checksum(&output) } else { 0 }))
        }),
        "filter" => Box::new(move |checks| {
            output.clear();
            let (seconds, ()) =
                timed(|| output.par_extend(input.par_iter().filter(|&x| x % 2 == 1)));
            Ok((seconds, if checks { checksum(&output) } else { 0 }))
        }),
        _ => unreachable!("no work is named {name}"),
    }
}

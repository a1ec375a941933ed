//! Sortie's side of each row. `cub/works.cuh` has the peer's, under the same names.

use std::time::Instant;

use sortie::Result;
use sortie::algorithm::{HashTable, Position};
use sortie::prelude::*;

use crate::inputs::{Spread, checksum, value, wide, words};

/// Runs once, and gives the seconds for the call and its wait. If asked, it gives a checksum too.
pub type Work = Box<dyn FnMut(bool) -> Result<(f64, u64)>>;

/// What a call gives.
trait Outcome {
    fn checksum(&self) -> Result<u64>;
}

impl Outcome for u64 {
    fn checksum(&self) -> Result<u64> {
        Ok(*self)
    }
}

impl<T: Data + Position> Outcome for Buffer<T> {
    fn checksum(&self) -> Result<u64> {
        checksum(self.as_slice())
    }
}

impl Outcome for HashTable<u32> {
    fn checksum(&self) -> Result<u64> {
        self.ids().checksum()
    }
}

impl<A: Outcome, B: Outcome> Outcome for (A, B) {
    fn checksum(&self) -> Result<u64> {
        Ok(self
            .0
            .checksum()?
            .wrapping_mul(3)
            .wrapping_add(self.1.checksum()?))
    }
}

/// Times `call` on what `fresh` makes, which is how work in place gets its input anew.
fn in_place<S, R: Outcome>(
    device: &Device,
    fresh: impl Fn() -> Result<S> + 'static,
    call: impl Fn(S) -> Result<R> + 'static,
) -> Work {
    let device = device.clone();
    Box::new(move |checks| {
        let state = fresh()?;
        device.synchronize()?;
        let start = Instant::now();
        let outcome = call(state)?;
        device.synchronize()?;
        let seconds = start.elapsed().as_secs_f64();
        Ok((seconds, if checks { outcome.checksum()? } else { 0 }))
    })
}

fn timed<R: Outcome>(device: &Device, call: impl Fn() -> Result<R> + 'static) -> Work {
    in_place(device, || Ok(()), move |()| call())
}

pub fn prepare(device: &Device, name: &str, spread: Spread, len: usize) -> Result<Work> {
    if name == "sort_u64" {
        let keys = wide(device, spread, len)?;
        return Ok(in_place(
            device,
            move || keys.try_clone(),
            |mut keys| keys.sort().map(|()| keys),
        ));
    }
    let (input, other) = (words(device, spread, len)?, |spread, len| {
        words(device, spread, len)
    });
    let add = kernel!(|a: u32, b: u32| a.wrapping_add(b));
    let is_odd = kernel!(|x: &u32| x % 2 == 1);
    Ok(match name {
        "sum" => timed(device, move || Ok(u64::from(input.iter().sum::<u32>()?))),
        "scan" => timed(device, move || input.iter().copied().exclusive_scan(0, add)),
        "inclusive_scan" => timed(device, move || input.iter().copied().inclusive_scan(0, add)),
        "filter" => timed(device, move || {
            input
                .iter()
                .copied()
                .filter(is_odd)
                .collect::<Buffer<u32>>()
        }),
        "sort" => in_place(
            device,
            move || input.try_clone(),
            |mut keys| keys.sort().map(|()| keys),
        ),
        "sort_pairs" => {
            let values = other(Spread::Index, len)?;
            let fresh = move || Ok((values.try_clone()?, input.try_clone()?));
            in_place(device, fresh, |(mut values, mut keys)| {
                keys.sort_with(&mut values).map(|()| (keys, values))
            })
        }
        "sort_by" => in_place(
            device,
            move || input.try_clone(),
            |mut keys| keys.sort_by(kernel!(|a, b| a.cmp(b))).map(|()| keys),
        ),
        "top_k" => timed(device, move || input.top_k(1000)),
        "merge" => {
            let right = other(Spread::Ascending, len)?;
            timed(device, move || input.merge(&right))
        }
        "min_by_key" => timed(device, move || {
            let least = input
                .iter()
                .copied()
                .enumerate()
                .min_by_key(kernel!(|pair| pair.1))?;
            Ok(least.map_or(u64::MAX, |(index, _)| index as u64))
        }),
        "position" => {
            let last = (value(spread, len - 1, len) >> 32) as u32;
            timed(device, move || {
                Ok(input
                    .iter()
                    .position(kernel!(|&x| x == last))?
                    .unwrap_or(len) as u64)
            })
        }
        "any" => timed(device, move || {
            Ok(u64::from(input.iter().any(kernel!(|&x| x == 0))?))
        }),
        "flat_map" => timed(device, move || {
            input
                .iter()
                .copied()
                .flat_map(kernel!(|x| std::iter::repeat_n(x, x as usize % 4)))
        }),
        "hash_table" => timed(device, move || HashTable::new(&input)),
        "segmented_reduce" => {
            let offsets = other(Spread::Ascending, len / 64)?;
            timed(device, move || {
                input.iter().copied().segmented_reduce(&offsets, 0, add)
            })
        }
        "segmented_scan" => {
            let values = other(Spread::Uniform, len)?;
            timed(device, move || {
                values.iter().copied().inclusive_scan_by_key(&input, 0, add)
            })
        }
        "reduce_by_key" => {
            let values = other(Spread::Uniform, len)?;
            timed(device, move || {
                values.iter().copied().reduce_by_key(&input, 0, add)
            })
        }
        "partition" => timed(device, move || {
            Ok(input.iter().copied().partition(is_odd)?.0)
        }),
        "dedup" => timed(device, move || input.deduped()),
        "run_lengths" => timed(device, move || input.run_lengths()),
        "histogram" => timed(device, move || {
            input.iter().map(kernel!(|x| x >> 24)).histogram(256)
        }),
        "gather" => {
            let indices = other(Spread::Shuffled, len)?;
            timed(device, move || indices.iter().gather(&input))
        }
        "scatter" => {
            let (indices, owner) = (other(Spread::Shuffled, len)?, device.clone());
            in_place(
                device,
                move || owner.zeros::<u32>(len),
                move |mut target| {
                    indices
                        .iter()
                        .copied()
                        .zip(input.iter().copied())
                        .scatter(&mut target)
                        .map(|()| target)
                },
            )
        }
        "lower_bound" => {
            let (keys, sorted) = (other(Spread::Shuffled, len)?, other(Spread::Index, len)?);
            timed(device, move || keys.iter().copied().lower_bounds(&sorted))
        }
        _ => unreachable!("no work is named {name}"),
    })
}

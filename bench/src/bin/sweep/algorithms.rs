//! Scans, searches, sorts and grouping. Work in place includes a copy of its input, on both sides.

use std::cmp::Reverse;
use std::collections::HashMap;

use sortie::algorithm::HashTable;
use sortie::prelude::*;

use crate::feature::{Feature, Value, feature};
use crate::inputs::Host;
use crate::kernels::tally;

fn running(values: impl Iterator<Item = u64>) -> impl Iterator<Item = u64> {
    values.scan(0, |total, value| {
        *total ^= value;
        Some(*total)
    })
}

/// The times in each run of equal keys.
fn segments(it: &Host) -> impl Iterator<Item = impl Iterator<Item = u64>> {
    let ranges = it
        .offsets
        .windows(2)
        .map(|ends| ends[0] as usize..ends[1] as usize);
    ranges.map(|range| it.times[range].iter().copied())
}

fn totals(it: &Host) -> Vec<u64> {
    segments(it)
        .map(|times| times.fold(0, |a, b| a ^ b))
        .collect()
}

fn distinct(it: &Host) -> Vec<u32> {
    it.sorted.chunk_by(u32::eq).map(|run| run[0]).collect()
}

pub fn scans() -> Vec<Feature> {
    vec![
        feature(
            "inclusive_scan",
            |it| {
                it.times
                    .iter()
                    .copied()
                    .inclusive_scan(0, kernel!(|a, b| a ^ b))
            },
            |it| running(it.times.iter().copied()).collect(),
        ),
        feature(
            "inclusive_scan_by_key",
            |it| {
                it.times
                    .iter()
                    .copied()
                    .inclusive_scan_by_key(&it.sorted, 0, kernel!(|a, b| a ^ b))
            },
            |it| segments(it).flat_map(running).collect(),
        ),
        feature(
            "reduce_by_key",
            |it| {
                it.times
                    .iter()
                    .copied()
                    .reduce_by_key(&it.sorted, 0, kernel!(|a, b| a ^ b))
            },
            |it| (distinct(it), totals(it)),
        ),
        feature(
            "segmented_reduce",
            |it| {
                it.times
                    .iter()
                    .copied()
                    .segmented_reduce(&it.offsets, 0, kernel!(|a, b| a ^ b))
            },
            totals,
        ),
        feature(
            "partition",
            |it| {
                it.orders
                    .iter()
                    .copied()
                    .partition(kernel!(|order| order.count < 3))
            },
            |it| it.orders.iter().partition(|order| order.count < 3),
        ),
        feature(
            "flat_map of uneven runs",
            |it| {
                let offsets = &it.offsets;
                it.device
                    .range(1..offsets.len())
                    .flat_map(kernel!(|i| offsets[i - 1]..offsets[i]))
            },
            |it| {
                it.offsets
                    .windows(2)
                    .flat_map(|ends| ends[0]..ends[1])
                    .collect()
            },
        ),
        feature("deduped", |it| it.sorted.deduped(), distinct),
        feature(
            "run_lengths",
            |it| it.sorted.run_lengths(),
            |it| {
                it.sorted
                    .chunk_by(u32::eq)
                    .map(|run| (run[0], run.len()))
                    .unzip()
            },
        ),
    ]
}

pub fn lookups() -> Vec<Feature> {
    vec![
        feature(
            "position of nothing",
            |it| it.reals.iter().position(kernel!(|&x| x > 2.0)).map(Value),
            |it| it.reals.iter().position(|&x| x > 2.0),
        ),
        feature(
            "min_by_key",
            |it| {
                it.orders
                    .iter()
                    .copied()
                    .min_by_key(kernel!(|order| (order.shop, order.id)))
                    .map(Value)
            },
            |it| {
                it.orders
                    .iter()
                    .copied()
                    .min_by_key(|order| (order.shop, order.id))
            },
        ),
        feature(
            "histogram, a bin an item",
            |it| it.words.iter().copied().histogram(it.words.len()),
            |it| tally(it.words.iter().copied(), it.words.len()),
        ),
        feature(
            "gather",
            |it| it.words.iter().gather(&it.orders),
            |it| it.words.iter().map(|&n| it.orders[n as usize]).collect(),
        ),
        feature(
            "scatter with collisions",
            |it| {
                let mut target = it.device.zeros(it.words.len())?;
                let pairs = it.words.iter().copied().zip(it.times.iter().copied());
                pairs.scatter(&mut target).map(|()| target)
            },
            |it| {
                let mut target = vec![0; it.words.len()];
                let pairs = it.words.iter().zip(&it.times);
                pairs.for_each(|(&n, &time)| target[n as usize] = time);
                target
            },
        ),
        feature(
            "lower_bounds",
            |it| it.words.iter().copied().lower_bounds(&it.sorted),
            |it| {
                let place = |word| it.sorted.partition_point(|other| other < word);
                it.words.iter().map(place).collect()
            },
        ),
        feature(
            "hash table",
            |it| HashTable::new(&it.words)?.ids().try_clone(),
            |it| {
                let mut ids = HashMap::new();
                let id = |word| {
                    let next = ids.len() as u32;
                    *ids.entry(word).or_insert(next)
                };
                it.words.iter().map(id).collect()
            },
        ),
        feature(
            "join",
            |it| HashTable::new(&it.offsets)?.join(&it.words),
            |it| {
                let rows: HashMap<_, _> = it.offsets.iter().zip(0..).collect();
                let probes = it.words.iter().zip(0..);
                probes
                    .filter_map(|(word, probe)| Some((probe, *rows.get(word)?)))
                    .unzip()
            },
        ),
    ]
}

/// A copy, after a change.
fn changed<T: Clone>(values: &[T], change: impl FnOnce(&mut Vec<T>)) -> Vec<T> {
    let mut copy = values.to_vec();
    change(&mut copy);
    copy
}

/// The same on a device.
fn in_place<T: Data>(
    values: &Buffer<T>,
    change: impl FnOnce(&mut Buffer<T>) -> sortie::Result<()>,
) -> sortie::Result<Buffer<T>> {
    let mut copy = values.try_clone()?;
    change(&mut copy).map(|()| copy)
}

pub fn sorts() -> Vec<Feature> {
    vec![
        feature(
            "sort of skewed keys",
            |it| in_place(&it.words, Buffer::sort),
            |it| changed(&it.words, |words| words.sort_unstable()),
        ),
        feature(
            "sort of nearly sorted keys",
            |it| in_place(&it.times, Buffer::sort),
            |it| changed(&it.times, |times| times.sort()),
        ),
        feature(
            "sort of floats",
            |it| in_place(&it.reals, Buffer::sort),
            |it| changed(&it.reals, |reals| reals.sort_unstable_by(f32::total_cmp)),
        ),
        feature(
            "sort_by_key of records",
            |it| {
                in_place(&it.orders, |all| {
                    all.sort_by_key(kernel!(|order| (order.shop, Reverse(order.id))))
                })
            },
            |it| {
                changed(&it.orders, |all| {
                    all.sort_by_key(|order| (order.shop, Reverse(order.id)))
                })
            },
        ),
        feature(
            "sort_with",
            |it| in_place(&it.reals, |reals| it.bytes.try_clone()?.sort_with(reals)),
            |it| {
                let mut pairs =
                    Vec::from_iter(it.bytes.iter().copied().zip(it.reals.iter().copied()));
                pairs.sort_by_key(|pair| pair.0);
                pairs.iter().map(|pair| pair.1).collect()
            },
        ),
        feature(
            "sort_by",
            |it| {
                in_place(&it.words, |words| {
                    words.sort_by(kernel!(|a, b| (b % 1000).cmp(&(a % 1000))))
                })
            },
            |it| changed(&it.words, |words| words.sort_by_key(|n| Reverse(n % 1000))),
        ),
        feature(
            "merge",
            |it| it.sorted.merge(&it.offsets),
            |it| changed(&[&it.sorted[..], &it.offsets].concat(), |both| both.sort()),
        ),
        feature(
            "top_k",
            |it| it.times.top_k(100),
            |it| {
                changed(&it.times, |times| {
                    times.select_nth_unstable_by_key(100, |&time| Reverse(time));
                    times.truncate(100);
                    times.sort_by_key(|&time| Reverse(time));
                })
            },
        ),
    ]
}

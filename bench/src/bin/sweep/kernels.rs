//! Buffers, chains and the other ways to launch a kernel.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use sortie::Error;
use sortie::build::{Built, Var};
use sortie::prelude::*;

use crate::feature::{Feature, Value, feature};
use crate::inputs::Order;

const WIDTH: usize = 331;

pub fn buffers() -> Vec<Feature> {
    vec![
        feature(
            "upload",
            |it| it.device.upload(&it.host.orders),
            |it| it.orders.clone(),
        ),
        feature(
            "to_vec",
            |it| it.orders.to_vec().map(Value),
            |it| it.orders.clone(),
        ),
        feature(
            "to_vec of enums",
            |it| {
                it.words
                    .iter()
                    .map(kernel!(|n| n.checked_sub(500)))
                    .to_vec()
                    .map(Value)
            },
            |it| it.words.iter().map(|n| n.checked_sub(500)).collect(),
        ),
        feature(
            "fill with 3 bytes",
            |it| {
                let mut pixels = it.device.zeros(it.words.len())?;
                pixels.slice_mut(..).fill([1_u8, 2, 3]).map(|()| pixels)
            },
            |it| vec![[1, 2, 3]; it.words.len()],
        ),
        feature(
            "copy from an odd byte",
            |it| it.bytes.slice(1..).try_clone(),
            |it| it.bytes[1..].to_vec(),
        ),
    ]
}

/// Two maps `x * a + b`, one after the other.
#[device]
fn compose(first: (u32, u32), then: (u32, u32)) -> (u32, u32) {
    (
        first.0.wrapping_mul(then.0),
        first.1.wrapping_mul(then.0).wrapping_add(then.1),
    )
}

#[device]
fn takings(order: &Order) -> Option<(u16, f64)> {
    (order.count > 3).then(|| (order.shop, order.price * f64::from(order.count)))
}

#[device]
fn blur(values: &[f32], x: usize, y: usize) -> f32 {
    let at = |y: usize| values[y * WIDTH + x];
    (at(y.saturating_sub(1)) + at(y) + values[y * WIDTH + (x + 1) % WIDTH]) / 3.0
}

#[device]
fn digest(bytes: &[u8]) -> u32 {
    bytes
        .iter()
        .fold(0, |hash, &byte| hash.rotate_left(5) ^ u32::from(byte))
}

pub fn chains() -> Vec<Feature> {
    vec![
        feature(
            "zip of odd slices",
            |it| {
                let pairs = it.reals.slice(1..).iter().zip(it.bytes.slice(3..).iter());
                pairs
                    .map(kernel!(|(x, &n)| x * f32::from(n)))
                    .collect::<Buffer<_>>()
            },
            |it| {
                let pairs = it.reals[1..].iter().zip(&it.bytes[3..]);
                pairs.map(|(x, &n)| x * f32::from(n)).collect()
            },
        ),
        feature(
            "unzip of records",
            |it| {
                it.orders
                    .iter()
                    .map(kernel!(|order| (order.id, order.shop)))
                    .unzip()
            },
            |it| it.orders.iter().map(|order| (order.id, order.shop)).unzip(),
        ),
        feature(
            "sum",
            |it| {
                it.words
                    .iter()
                    .map(kernel!(|&n| u64::from(n)))
                    .sum::<u64>()
                    .map(Value)
            },
            |it| it.words.iter().map(|&n| u64::from(n)).sum(),
        ),
        feature(
            "max of bytes",
            |it| it.bytes.iter().copied().max().map(Value),
            |it| it.bytes.iter().copied().max(),
        ),
        feature(
            "count of lines",
            |it| {
                it.bytes
                    .iter()
                    .filter(kernel!(|&&byte| byte == b'\n'))
                    .count()
                    .map(Value)
            },
            |it| it.bytes.iter().filter(|&&byte| byte == b'\n').count(),
        ),
        feature(
            "reduce in order",
            |it| {
                let maps = it.words.iter().map(kernel!(|&n| (n | 1, n)));
                maps.reduce((1, 0), kernel!(|a, b| compose(a, b)))
                    .map(Value)
            },
            |it| it.words.iter().map(|&n| (n | 1, n)).fold((1, 0), compose),
        ),
        feature(
            "filter that keeps few",
            |it| {
                it.reals
                    .iter()
                    .copied()
                    .filter(kernel!(|&x| x > 1.4))
                    .collect::<Buffer<_>>()
            },
            |it| it.reals.iter().copied().filter(|&x| x > 1.4).collect(),
        ),
        feature(
            "filter_map of records",
            |it| {
                it.orders
                    .iter()
                    .filter_map(kernel!(|order| takings(order)))
                    .collect::<Buffer<_>>()
            },
            |it| it.orders.iter().filter_map(takings).collect(),
        ),
        feature(
            "chunks of 7",
            |it| {
                it.bytes
                    .chunks(7)
                    .map(kernel!(|part| digest(part)))
                    .collect::<Buffer<_>>()
            },
            |it| it.bytes.chunks(7).map(digest).collect(),
        ),
        feature(
            "chunks of 1,000",
            |it| {
                it.bytes
                    .chunks(1000)
                    .map(kernel!(|part| digest(part)))
                    .collect::<Buffer<_>>()
            },
            |it| it.bytes.chunks(1000).map(digest).collect(),
        ),
        feature(
            "grid",
            |it| {
                let (reals, grid) = (&it.reals, it.device.grid(WIDTH, it.reals.len() / WIDTH));
                grid.map(kernel!(|(x, y)| blur(reals, x, y)))
                    .collect::<Buffer<_>>()
            },
            |it| {
                let places = 0..it.reals.len() / WIDTH * WIDTH;
                places
                    .map(|i| blur(&it.reals, i % WIDTH, i / WIDTH))
                    .collect()
            },
        ),
    ]
}

/// How often each number below `bins` comes.
pub fn tally<T: Copy + From<u8> + std::ops::AddAssign>(
    numbers: impl Iterator<Item = u32>,
    bins: usize,
) -> Vec<T> {
    let mut counts = vec![T::from(0); bins];
    numbers.for_each(|n| counts[n as usize] += T::from(1));
    counts
}

/// Work that no device can do.
fn standard_hash(value: u64) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

pub fn launches() -> Vec<Feature> {
    vec![
        feature(
            "atomics",
            |it| {
                let mut counts = it.device.zeros::<u32>(it.words.len())?;
                let bins = counts.as_atomic();
                it.words.iter().for_each(kernel!(|&n| {
                    bins[n as usize].fetch_add(1, Ordering::Relaxed);
                }))?;
                Ok(counts)
            },
            |it| tally(it.words.iter().copied(), it.words.len()),
        ),
        feature(
            "groups",
            |it| {
                let (bytes, mut counts) = (&it.bytes, it.device.zeros::<u32>(256)?);
                let (totals, groups) = (counts.as_atomic(), bytes.len().div_ceil(5000));
                it.device.groups(groups).for_each(kernel!(|group| {
                    let (bins, start) = (group.shared::<u32>(256), group.index() * 5000);
                    for i in group.share(start..bytes.len().min(start + 5000)) {
                        bins.fetch_add(bytes[i] as usize, 1);
                    }
                    group.barrier();
                    for bin in group.share(0..256) {
                        totals[bin].fetch_add(bins.get(bin), Ordering::Relaxed);
                    }
                }))?;
                Ok(counts)
            },
            |it| tally(it.bytes.iter().map(|&byte| byte.into()), 256),
        ),
        feature(
            "streaming",
            |it| {
                it.device
                    .iter(&it.host.reals)
                    .map(kernel!(|x| x.abs().sqrt()))
                    .to_vec()
                    .map(Value)
            },
            |it| it.reals.iter().map(|x| x.abs().sqrt()).collect(),
        ),
        feature(
            "host for 1% of items",
            |it| {
                let hashed = kernel!(|&time: &u64| match time % 100 {
                    0 => host(|| standard_hash(time)),
                    _ => 0,
                });
                it.times.iter().map(hashed).collect::<Buffer<_>>()
            },
            |it| {
                let hashed = |time: &u64| match time % 100 {
                    0 => standard_hash(*time),
                    _ => 0,
                };
                it.times.iter().map(hashed).collect()
            },
        ),
        feature(
            "a fault in half of the items",
            |it| {
                let half = it.times.slice(..it.times.len() / 2);
                match it
                    .device
                    .range(0..it.times.len())
                    .map(kernel!(|i| half[i]))
                    .min()
                {
                    Err(Error::Fault(fault)) => Ok(Value(Some(fault.item as usize))),
                    other => other.map(|_| Value(None)),
                }
            },
            |it| {
                let half = &it.times[..it.times.len() / 2];
                std::hint::black_box(half.iter().min());
                Some(half.len())
            },
        ),
        feature(
            "a built function",
            |it| {
                let polynomial = Built::new(|b, (x,): (Var<f32>,)| {
                    [0.5_f32, -2.0, 3.0].iter().fold(x, |y, &c| {
                        b.call((x, y), kernel!(|x: f32, y: f32| y * x + c))
                    })
                });
                it.reals
                    .iter()
                    .map(kernel!(|&x| polynomial.call((x,))))
                    .collect::<Buffer<_>>()
            },
            |it| {
                let polynomial = |&x: &f32| [0.5, -2.0, 3.0].iter().fold(x, |y, c| y * x + c);
                it.reals.iter().map(polynomial).collect()
            },
        ),
        feature(
            "a new graph of 20 launches",
            |it| {
                let mut heat = it.reals.try_clone()?;
                let step = |_| heat.iter_mut().for_each(kernel!(|t| *t = *t * 0.9 + 1.0));
                it.device.graph().run(|| (0..20).try_for_each(step))?;
                Ok(heat)
            },
            |it| {
                let mut heat = it.reals.clone();
                (0..20).for_each(|_| heat.iter_mut().for_each(|t| *t = *t * 0.9 + 1.0));
                heat
            },
        ),
    ]
}

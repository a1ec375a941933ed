//! Work that only the memory's speed limits: fill, copy and saxpy.

use crate::duel::{duel, twin};
use crate::peer::{Argument, HandWritten};
use anyhow::Result;
use rayon::prelude::*;
use sortie::prelude::*;
use sortie_bench::inputs::{fraction, random, table};
use sortie_bench::timing::Race;
use sortie_bench::{Bench, EVERY_SIZE, Family, Row};

/// Rayon's share for a task. In slices, its loops vectorise and its copies become `memcpy`.
const CHUNK: usize = 1 << 14;

pub fn rows(family: Family) -> Vec<Row> {
    vec![
        Row::new("fill", twin(family), EVERY_SIZE, fill),
        Row::new(
            "copy, as a chain",
            twin(family),
            EVERY_SIZE,
            |bench, len| {
                copy(bench, len, |out, input| {
                    input.iter().copied().collect_into(out)
                })
            },
        ),
        Row::new("copy_from", twin(family), EVERY_SIZE, |bench, len| {
            copy(bench, len, |out, input| out.copy_from(input))
        }),
        Row::new("saxpy", twin(family), EVERY_SIZE, saxpy),
    ]
}

fn hand<'a>(name: &'static str, len: usize, arguments: &'a [Argument]) -> HandWritten<'a> {
    HandWritten {
        source: include_str!("twins/stream.cu"),
        name,
        lanes: [len / 4, 1],
        arguments,
    }
}

fn fill(bench: &Bench, len: usize) -> Result<Race> {
    let value = random(len) as u32;
    duel(
        bench,
        vec![0; len],
        |out| out.fill(value),
        |out| out.par_chunks_mut(CHUNK).for_each(|out| out.fill(value)),
        hand("fill", len, &[Argument::Word(value), Argument::size(len)]),
    )
}

fn copy(
    bench: &Bench,
    len: usize,
    ours: fn(&mut Buffer<u32>, &Buffer<u32>) -> sortie::Result<()>,
) -> Result<Race> {
    let host = table(len, |i| random(i) as u32);
    let input = bench.device.upload(&host)?;
    duel(
        bench,
        vec![0; len],
        |out| ours(out, &input),
        |out| {
            let chunks = out.par_chunks_mut(CHUNK).zip(host.par_chunks(CHUNK));
            chunks.for_each(|(out, input)| out.copy_from_slice(input));
        },
        hand("copy", len, &[Argument::buffer(&host), Argument::size(len)]),
    )
}

fn saxpy(bench: &Bench, len: usize) -> Result<Race> {
    let (a, host) = (fraction(len), table(len, fraction));
    let x = bench.device.upload(&host)?;
    let arguments = [
        Argument::buffer(&host),
        Argument::float(a),
        Argument::size(len),
    ];
    duel(
        bench,
        table(len, |i| fraction(len + i)),
        |y| y.iter_mut().zip(&x).for_each(kernel!(|(y, x)| *y += a * x)),
        |y| {
            let chunks = y.par_chunks_mut(CHUNK).zip(host.par_chunks(CHUNK));
            chunks.for_each(|(y, x)| y.iter_mut().zip(x).for_each(|(y, x)| *y += a * x));
        },
        hand("saxpy", len, &arguments),
    )
}

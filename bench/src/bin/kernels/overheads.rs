//! What the host pays: a launch, an upload, and the slow path.

use crate::peer::cuda::Cuda;
use crate::rust::collatz::{big_steps, small_steps, steps};
use anyhow::Result;
use sortie::prelude::*;
use sortie_bench::inputs::{random, table};
use sortie_bench::timing::{Race, batch, race, seconds};
use sortie_bench::{Bench, Family, Process, Row, check};

pub fn rows(family: Family) -> Vec<Row> {
    let sizes: &[usize] = match family {
        Family::Cpu => &[1 << 20],
        _ => &[1 << 20, 1 << 24, 1 << 26],
    };
    let name = "Collatz, 0.01% through host(..)";
    let mut rows = vec![Row::new(name, "Sortie without it", sizes, collatz)];
    if family == Family::Cuda {
        rows.push(Row::new("queued launch", "CubeCL 0.10", &[1 << 12], launch));
        rows.push(Row::new(
            "upload of u32",
            "cudarc",
            &[1 << 20, 1 << 24, 1 << 28],
            upload,
        ));
    }
    rows
}

fn launch(bench: &Bench, len: usize) -> Result<Race> {
    const LAUNCHES: u32 = 10_000;
    let device = &bench.device;
    let mut cubecl = Process::start("cubecl-launch", bench.index)?;
    let (a, x) = (2.0_f32, device.upload(&vec![1.0_f32; len])?);
    let ours = || {
        let mut y: Buffer<f32> = device.zeros(len)?;
        device.synchronize()?;
        let saxpy = || {
            Ok(y.iter_mut()
                .zip(&x)
                .for_each(kernel!(|(y, x)| *y += a * x))?)
        };
        let each = batch(LAUNCHES, saxpy, || Ok(device.synchronize()?))?;
        check(&y.to_vec()?, &vec![a * LAUNCHES as f32; len])?;
        Ok(each)
    };
    race(ours, || cubecl.ask(&LAUNCHES.to_string()))
}

fn upload(bench: &Bench, len: usize) -> Result<Race> {
    let (device, stream) = (&bench.device, Cuda::open(bench.index)?.stream);
    let host = table(len, |i| random(i) as u32);
    check(&device.upload(&host)?.to_vec()?, &host)?;
    let ours = || {
        let buffer = device.upload(&host)?;
        device.synchronize()?;
        Ok(buffer)
    };
    // The peer is spared the allocation, which Sortie's pool makes cheap.
    let mut target = stream.alloc_zeros::<u32>(len)?;
    let mut theirs = || {
        stream.memcpy_htod(&host, &mut target)?;
        Ok(stream.synchronize()?)
    };
    race(|| seconds(ours), || seconds(&mut theirs))
}

fn collatz(bench: &Bench, len: usize) -> Result<Race> {
    let device = &bench.device;
    // No sequence that starts below 2^33 leaves `u64`; an odd start above 2^63 does at once.
    let host = table(len, |i| match random(i) {
        bits if bits.is_multiple_of(10_000) => bits | 1 << 63 | 1,
        _ => (1 << 32) + i as u64,
    });
    let starts = device.upload(&host)?;
    let (mut with, mut without): (Buffer<u32>, Buffer<u32>) =
        (device.zeros(len)?, device.zeros(len)?);
    let mut ours = || {
        let lengths = starts.iter().map(kernel!(|&n| steps(n)));
        lengths.collect_into(&mut with)?;
        Ok(device.synchronize()?)
    };
    let mut theirs = || {
        let lengths = starts.iter().map(kernel!(|&n| small_steps(n).unwrap_or(0)));
        lengths.collect_into(&mut without)?;
        Ok(device.synchronize()?)
    };
    let times = race(|| seconds(&mut ours), || seconds(&mut theirs))?;

    // Big numbers check the items that were given up, and a sample of the others.
    let small = without.to_vec()?;
    let expected = table(len, |i| match small[i] {
        length if length == 0 || i.is_multiple_of(1000) => big_steps(host[i]),
        length => length,
    });
    check(&with.to_vec()?, &expected)?;
    Ok(times)
}

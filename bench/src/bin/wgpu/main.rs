//! Sortie's `wgpu` against its own `cuda` on the same card, and its launches against plain wgpu.
//!
//! The `algorithms` program compares the two on sums, scans, filters and sorts.

mod launches;
#[path = "../kernels/rust/ray_tracer.rs"]
mod ray_tracer;
#[path = "../kernels/rust/sha256.rs"]
mod sha256;
#[expect(dead_code, reason = "the n-body uses the rest")]
#[path = "../kernels/rust/vector.rs"]
mod vector;

use std::fmt::Debug;

use anyhow::Result;
use bytemuck::Pod;
use sortie::prelude::*;
use sortie_bench::inputs::{fraction, random, table};
use sortie_bench::timing::{batches, race, seconds};
use sortie_bench::{Bench, Family, Race, Row, check};

use ray_tracer::{ball, pixel};
use sha256::{Header, digest};
use vector::Vec3;

const PEER: &str = "Sortie's `cuda`";

/// A kernel with its inputs on one device, which writes this output.
type Launch<T> = Box<dyn Fn(&mut Buffer<T>) -> sortie::Result<()>>;

/// Runs the same work once on each device, compares the outputs, and then times it.
fn on_both<T: Data + Pod + Debug + Sync>(
    bench: &Bench,
    output: &[T],
    prepare: impl Fn(Device) -> sortie::Result<Launch<T>>,
) -> Result<Race> {
    let side = |device: Device| -> Result<_> {
        let (launch, mut buffer) = (prepare(device.clone())?, device.upload(output)?);
        launch(&mut buffer)?;
        let result = buffer.to_vec()?;
        let wait = move || Ok(device.synchronize()?);
        let mut batch = batches(move || Ok(launch(&mut buffer)?), wait);
        // The first batch of a turn also waits for the card to leave the other side's context.
        Ok((result, move || batch().and_then(|_| batch())))
    };
    let (ours, theirs) = (side(bench.device.clone())?, side(Device::open("cuda")?)?);
    check(&ours.0, &theirs.0)?;
    race(ours.1, theirs.1)
}

fn fill(bench: &Bench, len: usize) -> Result<Race> {
    let value = random(len) as u32;
    on_both(bench, &vec![0; len], |_| {
        Ok(Box::new(move |out| out.fill(value)))
    })
}

fn saxpy(bench: &Bench, len: usize) -> Result<Race> {
    let (a, x) = (fraction(len), table(len, fraction));
    on_both(bench, &table(len, |i| fraction(len + i)), |device| {
        let x = device.upload(&x)?;
        Ok(Box::new(move |y| {
            y.iter_mut().zip(&x).for_each(kernel!(|(y, x)| *y += a * x))
        }))
    })
}

fn ray_tracer(bench: &Bench, len: usize) -> Result<Race> {
    let (side, sun) = (len.isqrt(), Vec3::new(-1.0, 2.0, -0.7).normalised());
    on_both(bench, &vec![[0; 4]; len], |device| {
        let balls = device.upload(&table(16, ball))?;
        Ok(Box::new(move |out| {
            let colour = kernel!(|(x, y)| pixel(balls, sun, side, x, y));
            device.grid(side, side).map(colour).collect_into(out)
        }))
    })
}

fn digests(bench: &Bench, len: usize) -> Result<Race> {
    let size = std::hint::black_box(119);
    let text = table(len * size, |i| random(i) as u8);
    on_both(bench, &vec![[0; 8]; len], |device| {
        let text = device.upload(&text)?;
        Ok(Box::new(move |out| {
            let digests = text.chunks(size).map(kernel!(|message| digest(message)));
            digests.collect_into(out)
        }))
    })
}

fn nonces(bench: &Bench, len: usize) -> Result<Race> {
    let word = |i| random(i) as u32;
    let header = Header {
        midstate: std::array::from_fn(word),
        tail: [8, 9, 10].map(word),
    };
    on_both(bench, &vec![0; len], |device| {
        Ok(Box::new(move |out| {
            let attempt = kernel!(|nonce| header.attempt(nonce as u32));
            device.range(0..len).map(attempt).collect_into(out)
        }))
    })
}

/// Times a copy between the host and a buffer, with its wait.
fn transfer(
    bench: &Bench,
    len: usize,
    copy: fn(&mut Buffer<u32>, &mut [u32]) -> sortie::Result<()>,
) -> Result<Race> {
    let side = |device: Device| -> Result<_> {
        let mut host = table(len, |i| random(i) as u32);
        let mut buffer = device.upload(&host)?;
        check(&buffer.to_vec()?, &host)?;
        Ok(move || seconds(|| Ok(copy(&mut buffer, &mut host).and(device.synchronize())?)))
    };
    race(side(bench.device.clone())?, side(Device::open("cuda")?)?)
}

fn rows(family: Family) -> Vec<Row> {
    if family != Family::Wgpu {
        return Vec::new();
    }
    let (plain, large) = ("plain wgpu, a submit each", &[1 << 26]);
    vec![
        Row::new("fill", PEER, large, fill),
        Row::new("saxpy", PEER, large, saxpy),
        Row::new("ray tracer", PEER, &[1 << 24], ray_tracer),
        Row::new("SHA-256 of 119 bytes", PEER, &[1 << 22], digests),
        Row::new("SHA-256 nonce search", PEER, &[1 << 24], nonces),
        Row::new("upload of u32", PEER, large, |bench, len| {
            transfer(bench, len, |buffer, host| buffer.copy_from_slice(host))
        }),
        Row::new("download of u32", PEER, large, |bench, len| {
            transfer(bench, len, |buffer, host| buffer.copy_to_slice(host))
        }),
        Row::new("1,000 launches", plain, &[1 << 12], launches::race_saxpy),
    ]
}

fn main() -> Result<()> {
    sortie_bench::run(rows)
}

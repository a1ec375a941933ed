//! Whole programs in ordinary Rust, with checks on, against twins that have none.

use crate::duel::{by_index, by_pixel, duel, twin};
use crate::peer::{Argument, HandWritten};
use crate::rust::nbody::Body;
use crate::rust::ray_tracer::{Ball, ball, pixel, random_point};
use crate::rust::sha256::{Header, digest};
use crate::rust::sparse::{Entry, row_times};
use crate::rust::vector::Vec3;
use anyhow::Result;
use sortie::prelude::*;
use sortie_bench::inputs::{fraction, random, table};
use sortie_bench::timing::{Race, seconds};
use sortie_bench::{Bench, Family, Row, check};

pub fn rows(family: Family) -> Vec<Row> {
    let peer = twin(family);
    let (sizes, bodies): (&[usize], &[usize]) = match family {
        Family::Cpu => (&[1 << 12, 1 << 20], &[1 << 12]),
        _ => (&[1 << 12, 1 << 20, 1 << 24], &[1 << 12, 1 << 17]),
    };
    vec![
        Row::new("ray tracer", peer, sizes, ray_tracer),
        Row::new("SHA-256 of 119 bytes", peer, sizes, digests),
        Row::new("SHA-256 nonce search", peer, sizes, nonces),
        Row::new("n-body", peer, bodies, nbody),
        Row::new("sparse product", peer, sizes, sparse),
        Row::new("lowering 300 lines", "a budget of 50 ms", &[1], lowering),
    ]
}

fn ray_tracer(bench: &Bench, len: usize) -> Result<Race> {
    let (side, host) = (len.isqrt(), table(16, ball));
    let sun = Vec3::new(-1.0, 2.0, -0.7).normalised();
    let balls = bench.device.upload(&host)?;
    let floats = table(host.len(), |i| {
        let Ball { centre, colour, .. } = host[i];
        [
            [centre.x, centre.y, centre.z, host[i].radius],
            [colour.x, colour.y, colour.z, host[i].shine],
        ]
    });
    duel(
        bench,
        vec![[0; 4]; len],
        |out| {
            let pixels = bench.device.grid(side, side);
            let colours = pixels.map(kernel!(|(x, y)| pixel(balls, sun, side, x, y)));
            colours.collect_into(out)
        },
        |out| by_pixel(out, |x, y| pixel(&host, sun, side, x, y)),
        HandWritten {
            source: include_str!("twins/ray_tracer.cu"),
            name: "ray_tracer",
            lanes: [side, side],
            arguments: &[
                Argument::buffer(&floats),
                Argument::size(host.len()),
                Argument::float(sun.x),
                Argument::float(sun.y),
                Argument::float(sun.z),
                Argument::size(side),
            ],
        },
    )
}

/// The first launch of the ray tracer and SHA-256 as one kernel, on the device that needs no driver.
fn lowering(_: &Bench, len: usize) -> Result<Race> {
    let (device, host) = (Device::open("cpu:ir")?, table(16, ball));
    let (balls, sun) = (device.upload(&host)?, Vec3::new(0.0, 1.0, 0.0));
    let mut hashes: Buffer<[u32; 8]> = device.zeros(len)?;
    let ours = seconds(|| {
        let items = device.range(0..len);
        let items = items.map(kernel!(|x| digest(&pixel(balls, sun, len, x, 0))));
        items.collect_into(&mut hashes)?;
        Ok(device.synchronize()?)
    })?;
    let expected = table(len, |x| digest(&pixel(&host, sun, len, x, 0)));
    check(&hashes.to_vec()?, &expected)?;
    Ok(Race { ours, theirs: 0.05 })
}

fn digests(bench: &Bench, len: usize) -> Result<Race> {
    // Two blocks, at every alignment. No side knows the size when it is compiled.
    let size = std::hint::black_box(119);
    let host = table(len * size, |i| random(i) as u8);
    let text = bench.device.upload(&host)?;
    duel(
        bench,
        vec![[0; 8]; len],
        |out| {
            let digests = text.chunks(size).map(kernel!(|message| digest(message)));
            digests.collect_into(out)
        },
        |out| by_index(out, |i| digest(&host[i * size..][..size])),
        HandWritten {
            source: include_str!("twins/sha256.cu"),
            name: "digests",
            lanes: [len, 1],
            arguments: &[
                Argument::buffer(&host),
                Argument::size(size),
                Argument::size(len),
            ],
        },
    )
}

fn nonces(bench: &Bench, len: usize) -> Result<Race> {
    let words = table(11, |i| random(i) as u32);
    let header = Header {
        midstate: words[..8].try_into()?,
        tail: words[8..].try_into()?,
    };
    duel(
        bench,
        vec![0; len],
        |out| {
            let nonces = bench.device.range(0..len);
            let hashes = nonces.map(kernel!(|nonce| header.attempt(nonce as u32)));
            hashes.collect_into(out)
        },
        |out| by_index(out, |nonce| header.attempt(nonce as u32)),
        HandWritten {
            source: include_str!("twins/sha256.cu"),
            name: "nonces",
            lanes: [len, 1],
            arguments: &[Argument::buffer(&words), Argument::size(len)],
        },
    )
}

fn nbody(bench: &Bench, len: usize) -> Result<Race> {
    let host = table(len, |i| Body {
        position: random_point(i),
        mass: 0.5 + fraction(3 * len + i),
    });
    let bodies = bench.device.upload(&host)?;
    let floats = table(len, |i| {
        let Body { position, mass } = host[i];
        [position.x, position.y, position.z, mass]
    });
    duel(
        bench,
        vec![[0.0; 3]; len],
        |out| {
            let pulls = bodies.iter().map(kernel!(|body| body.acceleration(bodies)));
            pulls.collect_into(out)
        },
        |out| by_index(out, |i| host[i].acceleration(&host)),
        HandWritten {
            source: include_str!("twins/nbody.cu"),
            name: "nbody",
            lanes: [len, 1],
            arguments: &[Argument::buffer(&floats), Argument::size(len)],
        },
    )
}

fn sparse(bench: &Bench, len: usize) -> Result<Race> {
    // Rows of 4 to 12 entries, in a band 1024 columns wide.
    let offset = |row: usize| 8 * row + (random(row) % 5) as usize;
    let host_offsets = table(len + 1, |row| offset(row) as u32);
    let host_entries = table(offset(len), |i| Entry {
        column: ((i / 8 + random(i) as usize % 1024) % len) as u32,
        value: fraction(i),
    });
    let host_x = table(len, fraction);
    let words = table(host_entries.len(), |i| {
        [host_entries[i].column, host_entries[i].value.to_bits()]
    });
    let device = &bench.device;
    let offsets = device.upload(&host_offsets)?;
    let entries = device.upload(&host_entries)?;
    let x = device.upload(&host_x)?;
    duel(
        bench,
        vec![0.0; len],
        |out| {
            let rows = device.range(0..len);
            let product = rows.map(kernel!(|row| row_times(offsets, entries, x, row)));
            product.collect_into(out)
        },
        |out| by_index(out, |i| row_times(&host_offsets, &host_entries, &host_x, i)),
        HandWritten {
            source: include_str!("twins/sparse.cu"),
            name: "sparse",
            lanes: [len, 1],
            arguments: &[
                Argument::buffer(&host_offsets),
                Argument::buffer(&words),
                Argument::buffer(&host_x),
                Argument::size(len),
            ],
        },
    )
}

//! The kernels of the `mandelbrot` and `edges` examples, on square pictures.

use crate::duel::{by_pixel, duel, twin};
use crate::peer::{Argument, HandWritten};
use crate::rust::{edges::edge, mandelbrot::View};
use anyhow::Result;
use sortie::prelude::*;
use sortie_bench::inputs::{random, table};
use sortie_bench::timing::Race;
use sortie_bench::{Bench, EVERY_SIZE, Family, Row};

pub fn rows(family: Family) -> Vec<Row> {
    let peer = twin(family);
    let sizes = match family {
        Family::Cpu => &[1 << 12, 1 << 16, 1 << 20, 1 << 24],
        _ => EVERY_SIZE,
    };
    let mut rows = vec![
        Row::new("mandelbrot", peer, sizes, mandelbrot),
        Row::new("edges", peer, sizes, |bench, len| {
            edges(bench, len, "edges", 1)
        }),
    ];
    if family != Family::Cpu {
        let name = "edges, peer with 4 pixels a lane";
        rows.push(Row::new(
            name,
            peer,
            &[1 << 20, 1 << 24, 1 << 28],
            |bench, len| edges(bench, len, "edges_by_four", 4),
        ));
    }
    rows
}

fn mandelbrot(bench: &Bench, len: usize) -> Result<Race> {
    let side = len.isqrt();
    let view = View::whole(side, side, 256);
    duel(
        bench,
        vec![0; len],
        |out| {
            let pixels = bench.device.grid(side, side);
            let counts = pixels.map(kernel!(|(x, y)| view.escape(x, y)));
            counts.collect_into(out)
        },
        |out| by_pixel(out, |x, y| view.escape(x, y)),
        HandWritten {
            source: include_str!("twins/mandelbrot.cu"),
            name: "mandelbrot",
            lanes: [side, side],
            arguments: &[
                Argument::float(view.left),
                Argument::float(view.top),
                Argument::float(view.step),
                Argument::Word(view.limit),
                Argument::size(side),
            ],
        },
    )
}

fn edges(bench: &Bench, len: usize, name: &'static str, per_lane: usize) -> Result<Race> {
    let side = len.isqrt();
    // Faint noise, so that few outputs saturate.
    let host = table(len, |i| (random(i) % 64) as u8);
    let luma = bench.device.upload(&host)?;
    duel(
        bench,
        vec![0; len],
        |out| {
            let pixels = bench.device.grid(side, side);
            let edges = pixels.map(kernel!(|(x, y)| edge(luma, side, side, x, y)));
            edges.collect_into(out)
        },
        |out| by_pixel(out, |x, y| edge(&host, side, side, x, y)),
        HandWritten {
            source: include_str!("twins/edges.cu"),
            name,
            lanes: [side / per_lane, side],
            arguments: &[Argument::buffer(&host), Argument::size(side)],
        },
    )
}

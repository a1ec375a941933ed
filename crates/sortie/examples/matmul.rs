//! Multiplies two matrices through tiles of shared memory: `cargo run --release -p sortie --example matmul`.
//!
//! Each lane keeps a block of the product in registers, and its group brings in the rows and
//! columns that all their blocks need. The device picks the size of a group.

use std::time::Instant;

use sortie::kernel::Count;
use sortie::prelude::*;
use sortie::{Kind, Result, Shared};

/// The side of a lane's block.
const BLOCK: usize = 8;

/// An element of a square matrix, which has zeros all round it.
#[device]
fn element(matrix: &[f32], side: usize, row: usize, column: usize) -> f32 {
    if row < side && column < side {
        matrix[row * side + column]
    } else {
        0.0
    }
}

/// Where a lane's `nth` row or column lies in its group's tile. Runs of four are read at once.
#[device]
fn spot(lane: usize, lanes: usize, nth: usize) -> usize {
    (nth / 4 * lanes + lane) * 4 + nth % 4
}

/// Adds the products of two tiles, each with a row for each term, to a lane's block.
#[device]
#[inline(always)]
fn accumulate(group: Group, a: &Shared<f32>, b: &Shared<f32>, block: &mut [[f32; BLOCK]; BLOCK]) {
    let ((x, y), lanes) = (group.lane_2d(), group.lanes_2d().0);
    for k in 0..lanes {
        let line = |tile: &Shared<f32>, lane: usize| -> [f32; BLOCK] {
            std::array::from_fn(|nth| tile.get(k * (tile.len() / lanes) + spot(lane, lanes, nth)))
        };
        let (column, row) = (line(a, y), line(b, x));
        for i in 0..BLOCK {
            for j in 0..BLOCK {
                block[i][j] = column[i].mul_add(row[j], block[i][j]);
            }
        }
    }
}

#[expect(clippy::needless_range_loop, reason = "the indices place each element")]
fn multiply(
    a: &Buffer<f32>,
    b: &Buffer<f32>,
    product: &mut Buffer<f32>,
    side: usize,
) -> Result<()> {
    let lanes = a.device().group_lanes(256).isqrt();
    let tiles = side.div_ceil(lanes * BLOCK);
    let (product, side) = (product.as_scattered(), Count(side));
    let groups = a.device().groups((tiles, tiles)).lanes((lanes, lanes));
    groups.for_each(kernel!(|group| {
        let ((x, y), lanes) = (group.lane_2d(), group.lanes_2d().0);
        let (tile, pitch) = (lanes * BLOCK, lanes * BLOCK + 4);
        let (left, top) = (group.index_2d().0 * tile, group.index_2d().1 * tile);
        let (of_a, of_b) = (group.shared(lanes * pitch), group.shared(lanes * tile));
        // This lane's part of the tiles for as many terms as there are lanes along a side.
        let fetch = |first: usize| -> [(f32, f32); BLOCK] {
            std::array::from_fn(|nth| {
                let in_a = element(a, side, top + nth * lanes + y, first + x);
                (in_a, element(b, side, first + y, left + nth * lanes + x))
            })
        };
        let (mut block, mut fetched) = ([[0.0; BLOCK]; BLOCK], fetch(0));
        for first in (0..side).step_by(lanes) {
            for (nth, (in_a, in_b)) in fetched.into_iter().enumerate() {
                of_a.set(x * pitch + nth * lanes + y, in_a);
                of_b.set(y * tile + nth * lanes + x, in_b);
            }
            group.barrier();
            // The next tiles arrive while these are multiplied.
            fetched = fetch(first + lanes);
            accumulate(group, &of_a, &of_b, &mut block);
            group.barrier();
        }
        for i in 0..BLOCK {
            for j in 0..BLOCK {
                let (row, column) = (top + spot(y, lanes, i), left + spot(x, lanes, j));
                if row < side && column < side {
                    // SAFETY: each element is in one lane's block.
                    unsafe { product.set(row * side + column, block[i][j]) }
                }
            }
        }
    }))
}

fn main() -> Result<()> {
    let device = Device::best()?;
    let side = if device.info().kind == Kind::Cpu {
        1000
    } else {
        4000
    };
    // Sums of small whole numbers are exact in any order.
    let matrix = |seed: usize| {
        let cells = device.grid(side, side);
        cells
            .map(kernel!(|(x, y)| ((x * seed + y * y) % 13) as f32 - 6.0))
            .collect()
    };
    let (a, b, mut product) = (matrix(3)?, matrix(5)?, device.zeros(side * side)?);

    // The first launch compiles.
    multiply(&a, &b, &mut product, side)?;
    device.synchronize()?;
    let start = Instant::now();
    multiply(&a, &b, &mut product, side)?;
    device.synchronize()?;
    let time = start.elapsed();

    let wrong = device
        .grid(side, side)
        .zip(&product)
        .filter(kernel!(|&((x, y), &value)| {
            value
                != (0..side)
                    .map(|k| a[y * side + k] * b[k * side + x])
                    .sum::<f32>()
        }));
    assert_eq!(wrong.count()?, 0);
    let speed = 2.0 * (side as f64).powi(3) / time.as_secs_f64() / 1e9;
    println!("{side} by {side} on {device}: {time:.2?}, {speed:.0} GFLOP/s");
    Ok(())
}

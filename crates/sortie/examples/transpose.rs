//! Transposes a matrix through tiles of shared memory: `cargo run --release -p sortie --example transpose`.
//!
//! A group reads a tile by rows and writes it by columns, so that both its reads and its writes
//! touch neighbouring elements.

use std::time::Instant;

use sortie::Result;
use sortie::kernel::Count;
use sortie::prelude::*;

const TILE: usize = 64;
/// One spare element in each row of a tile puts a column in different banks.
const PITCH: usize = TILE + 1;

/// `from` has rows of `width`, and `to` gets rows of `height`.
fn transpose(
    from: &Buffer<f32>,
    to: &mut Buffer<f32>,
    (width, height): (usize, usize),
) -> Result<()> {
    let (to, tiles) = (
        to.as_scattered(),
        (width.div_ceil(TILE), height.div_ceil(TILE)),
    );
    let (width, height) = (Count(width), Count(height));
    from.device().groups(tiles).for_each(kernel!(|group| {
        let (tile, (column, row)) = (group.shared::<f32>(TILE * PITCH), group.index_2d());
        let (left, top) = (column * TILE, row * TILE);
        for cell in group.share(0..TILE * TILE) {
            let (x, y) = (cell % TILE, cell / TILE);
            if left + x < width && top + y < height {
                tile.set(y * PITCH + x, from[(top + y) * width + left + x]);
            }
        }
        group.barrier();
        for cell in group.share(0..TILE * TILE) {
            let (y, x) = (cell % TILE, cell / TILE);
            if left + x < width && top + y < height {
                // SAFETY: each element is in one tile, and in one lane's share of that.
                unsafe { to.set((left + x) * height + top + y, tile.get(y * PITCH + x)) }
            }
        }
    }))
}

fn main() -> Result<()> {
    let (device, (width, height)) = (Device::best()?, (8000, 6000));
    let cell = kernel!(|(x, y): (usize, usize)| (x * 2000 + y % 2000) as f32);
    let from: Buffer<f32> = device.grid(width, height).map(cell).collect()?;
    let mut to = device.zeros(from.len())?;

    // The first launch compiles.
    transpose(&from, &mut to, (width, height))?;
    device.synchronize()?;
    let (start, rounds) = (Instant::now(), 10);
    (0..rounds).try_for_each(|_| transpose(&from, &mut to, (width, height)))?;
    device.synchronize()?;
    let time = start.elapsed() / rounds;

    let cells = device.grid(height, width).zip(&to);
    let wrong = cells.filter(kernel!(|&((y, x), &value)| value != cell.call(((x, y),))));
    assert_eq!(wrong.count()?, 0);
    let speed = (2 * size_of::<f32>() * from.len()) as f64 / time.as_secs_f64() / 1e9;
    println!("{width} by {height} on {device}: {time:.2?}, {speed:.0} GB/s");
    Ok(())
}

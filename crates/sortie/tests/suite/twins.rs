//! A kernel's faster forms, which lack checks or bet on their items, agree with native Rust on both
//! sides of what they count on.

use std::panic::{AssertUnwindSafe, catch_unwind};

use sortie::prelude::*;
use sortie::{Error, Result};

use crate::on_each_device;

/// Compares the items with what `native` gives, or the fault with its first panic.
#[track_caller]
fn agree(got: Result<Vec<u32>>, len: usize, native: impl Fn(usize) -> u32) {
    let item = |i| catch_unwind(AssertUnwindSafe(|| native(i))).map_err(|_| i as u64);
    let got = got.map_err(|error| match error {
        Error::Fault(fault) => fault.item,
        other => panic!("{other}"),
    });
    assert_eq!(got, (0..len).map(item).collect());
}

fn numbers(len: usize) -> Vec<u32> {
    (0..len as u32).map(|i| i * i % 1009).collect()
}

#[device]
fn blur(picture: &[u32], width: usize, x: usize, y: usize) -> u32 {
    let at = |x: usize| picture[y * width + x];
    at(x.saturating_sub(1)) + 2 * at(x) + 3 * at((x + 1).min(width - 1))
}

/// The width of the grid, that of the picture, and how many pixels the picture lacks.
const PICTURES: [(usize, usize, usize); 9] = [
    (1, 1, 0),
    (3, 3, 0),
    (64, 64, 0),
    (301, 301, 0),
    (301, 302, 0),
    (64, 62, 0),
    (64, 64, 1),
    (64, 0, 0),
    (8, 1 << 32, 0),
];

#[test]
fn stencils_of_any_width() {
    on_each_device(|device| {
        for (columns, width, lacking) in PICTURES {
            let (host, len) = (numbers(width.min(400) * 9 - lacking), columns * 9);
            let picture = device.upload(&host)?;
            let native = |i: usize| blur(&host, width, i % columns, i / columns);
            let grid = device.grid(columns, 9);
            let by_grid = grid.map(kernel!(|(x, y)| blur(picture, width, x, y)));
            agree(by_grid.to_vec(), len, native);
            let range = device.range(0..len);
            let by_division =
                range.map(kernel!(|i| blur(picture, width, i % columns, i / columns)));
            agree(by_division.to_vec(), len, native);
        }
        Ok(())
    });
}

#[device]
fn window(numbers: &[u32], i: usize, reach: i32, size: usize) -> u32 {
    let mut sum = 0;
    for k in 0..size {
        let at = (i + k) as i32 - reach;
        if at >= 0 {
            sum += numbers[at as usize];
        }
    }
    sum
}

#[test]
fn windows_up_to_the_last_element_and_past_it() {
    on_each_device(|device| {
        let host = numbers(500);
        let numbers = device.upload(&host)?;
        for (reach, size) in [(0, 1), (0, 2), (3, 4), (3, 5), (-1, 1), (-600, 0), (900, 7)] {
            let sums = device.range(0..500);
            let sums = sums.map(kernel!(|i| window(numbers, i, reach, size)));
            agree(sums.to_vec(), 500, |i| window(&host, i, reach, size));
        }
        Ok(())
    });
}

//! The Sobel filter.

use sortie::prelude::*;

/// How sharply a grey picture changes at a pixel. Past the border, the picture repeats its edge.
#[device]
pub fn edge(luma: &[u8], width: usize, height: usize, x: usize, y: usize) -> u8 {
    let (left, right) = (x.saturating_sub(1), (x + 1).min(width - 1));
    let (above, below) = (y.saturating_sub(1), (y + 1).min(height - 1));
    let at = |x: usize, y: usize| i32::from(luma[y * width + x]);
    let column = |x| at(x, above) + 2 * at(x, y) + at(x, below);
    let row = |y| at(left, y) + 2 * at(x, y) + at(right, y);
    let (across, down) = (column(right) - column(left), row(below) - row(above));
    ((across * across + down * down) as f32).sqrt() as u8
}

//! The Sobel filter.

use sortie::prelude::*;

/// How sharply a grey picture changes at a pixel. Past the border, the picture repeats its edge.
#[device]
pub fn edge(luma: &[u8], width: usize, height: usize, x: usize, y: usize) -> u8 {
    let columns = [x.saturating_sub(1), x, (x + 1).min(width - 1)];
    let rows = [y.saturating_sub(1), y, (y + 1).min(height - 1)];
    let [[a, b, c], [d, _, f], [g, h, i]] =
        rows.map(|y| columns.map(|x| i32::from(luma[y * width + x])));
    let across = (c + 2 * f + i) - (a + 2 * d + g);
    let down = (g + 2 * h + i) - (a + 2 * b + c);
    ((across * across + down * down) as f32).sqrt() as u8
}

//! The Mandelbrot set's escape counts.

use sortie::prelude::*;

/// The part of the complex plane that a picture shows.
#[device]
#[derive(Clone, Copy)]
pub struct View {
    pub left: f32,
    pub top: f32,
    /// The distance between neighbouring pixels.
    pub step: f32,
    /// A point that stays for this many steps counts as inside the set.
    pub limit: u32,
}

impl View {
    /// The whole set, in the middle of a picture of this size.
    pub fn whole(width: usize, height: usize, limit: u32) -> Self {
        let step = 2.6 / width.min(height) as f32;
        Self {
            left: -0.75 - step * width as f32 / 2.0,
            top: -step * height as f32 / 2.0,
            step,
            limit,
        }
    }
}

#[device]
impl View {
    /// How many steps the pixel's point takes to leave the circle of radius two.
    pub fn escape(&self, x: usize, y: usize) -> u32 {
        let c_re = self.left + x as f32 * self.step;
        let c_im = self.top + y as f32 * self.step;
        let (mut re, mut im) = (0.0_f32, 0.0_f32);
        for steps in 0..self.limit {
            if re * re + im * im > 4.0 {
                return steps;
            }
            (re, im) = (re * re - im * im + c_re, 2.0 * re * im + c_im);
        }
        self.limit
    }
}

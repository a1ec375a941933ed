//! Solves a screened Poisson equation on a grid by conjugate gradients.
//!
//! Each dot product stays on the device, where the next kernel reads it, so the host only queues
//! work. It waits once in many iterations, to see whether it can stop.

use sortie::prelude::*;

const SIDE: usize = 256;
const CELLS: usize = SIDE * SIDE;
/// The iterations between two looks at the residual.
const ROUND: usize = 20;

/// One row of the matrix times a vector: the five-point stencil, with zeros beyond the edges.
#[device]
fn stencil(cells: &[f32], at: usize) -> f32 {
    let (x, y) = (at % SIDE, at / SIDE);
    let left = if x > 0 { cells[at - 1] } else { 0.0 };
    let right = if x + 1 < SIDE { cells[at + 1] } else { 0.0 };
    let up = if y > 0 { cells[at - SIDE] } else { 0.0 };
    let down = if y + 1 < SIDE { cells[at + SIDE] } else { 0.0 };
    4.05 * cells[at] - left - right - up - down
}

fn main() -> sortie::Result<()> {
    let device = Device::best()?;
    let sources = kernel!(|at| if at % 1009 == 0 { 1.0_f32 } else { 0.0 });
    let wanted: Buffer<f32> = device.range(0..CELLS).map(sources).collect()?;
    let (mut residual, mut direction) = (wanted.try_clone()?, wanted.try_clone()?);
    let (mut solution, mut product) = (device.zeros::<f32>(CELLS)?, device.zeros::<f32>(CELLS)?);

    // Three numbers that live on the device.
    let (mut norm, mut next_norm) = (device.zeros::<f32>(1)?, device.zeros::<f32>(1)?);
    let mut curvature = device.zeros::<f32>(1)?;
    residual
        .iter()
        .map(kernel!(|r| r * r))
        .sum_into(&mut norm)?;

    let (goal, mut iterations) = (1e-10 * norm.to_vec()?[0], 0);
    while iterations < 1000 && norm.to_vec()?[0] > goal {
        for _ in 0..ROUND {
            // A chain may write as it reduces, so each step and its dot product are one pass.
            let multiply = product.iter_mut().enumerate().map(kernel!(|(at, product)| {
                *product = stencil(direction, at);
                *product * direction[at]
            }));
            multiply.sum_into(&mut curvature)?;

            let cells = solution.iter_mut().zip(&mut residual).enumerate();
            let advance = cells.map(kernel!(|(at, (x, r))| {
                let step = norm[0] / curvature[0];
                *x += step * direction[at];
                *r -= step * product[at];
                *r * *r
            }));
            advance.sum_into(&mut next_norm)?;

            let turn = direction.iter_mut().zip(&residual);
            turn.for_each(kernel!(|(d, r)| *d = r + next_norm[0] / norm[0] * *d))?;
            std::mem::swap(&mut norm, &mut next_norm);
        }
        iterations += ROUND;
    }

    let errors = kernel!(|at| (stencil(solution, at) - wanted[at]).abs());
    let worst = device
        .range(0..CELLS)
        .map(errors)
        .reduce(0.0, kernel!(|a: f32, b| a.max(b)))?;
    println!("{iterations} iterations on {device}; the largest error is {worst:.1e}");
    assert!(worst < 1e-4, "the solution does not satisfy the equation");
    Ok(())
}

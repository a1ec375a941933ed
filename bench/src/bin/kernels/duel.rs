//! One kernel against its twin: hand-written on a driver, or under rayon on the CPU.

use crate::peer::{Driver, HandWritten, best_shape, cuda::Cuda, opencl::OpenCl, shapes};
use anyhow::Result;
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use rayon::prelude::*;
use sortie::{Buffer, Data};
use sortie_bench::timing::{Race, batches, race};
use sortie_bench::{Bench, Family, check};
use std::fmt::Debug;
use std::hint::black_box;

/// What the twins are called in the table.
pub fn twin(family: Family) -> &'static str {
    match family {
        Family::Cpu => "rayon",
        Family::Cuda | Family::Wgpu => "hand-written CUDA",
        Family::OpenCl => "hand-written OpenCL C",
    }
}

/// Runs both sides once on an output that starts as `output`, compares them, and then times them.
pub fn duel<T: Data + Pod + Debug + Send + Sync>(
    bench: &Bench,
    mut output: Vec<T>,
    ours: impl Fn(&mut Buffer<T>) -> sortie::Result<()>,
    native: impl Fn(&mut [T]),
    hand: HandWritten,
) -> Result<Race> {
    let device = &bench.device;
    let mut buffer = device.upload(&output)?;
    ours(&mut buffer)?;
    let got = buffer.to_vec()?;
    let ours = batches(|| Ok(ours(&mut buffer)?), || Ok(device.synchronize()?));

    let driver: Box<dyn Driver> = match bench.family {
        Family::Cuda => Box::new(Cuda::open(bench.index)?),
        Family::Wgpu => Box::new(Cuda::open(0)?),
        Family::OpenCl => Box::new(OpenCl::open(&device.info().model)?),
        Family::Cpu => {
            native(&mut output);
            check(&got, &output)?;
            let launch = || {
                native(black_box(&mut output));
                Ok(())
            };
            return race(ours, batches(launch, || Ok(())));
        }
    };
    let kernel = driver.load(&hand, cast_slice(&output))?;
    let shapes = shapes(hand.lanes);
    kernel.launch(shapes[0])?;
    kernel.download(cast_slice_mut(&mut output))?;
    check(&got, &output)?;
    let group = best_shape(&*kernel, shapes)?;
    race(ours, batches(|| kernel.launch(group), || kernel.wait()))
}

/// Sets each element from its index, under rayon.
pub fn by_index<T: Send>(output: &mut [T], value: impl Fn(usize) -> T + Sync) {
    let items = output.par_iter_mut().enumerate();
    items.for_each(|(i, out)| *out = value(i));
}

/// Sets each pixel of a square picture from its column and row, under rayon.
pub fn by_pixel<T: Send>(output: &mut [T], value: impl Fn(usize, usize) -> T + Sync) {
    let side = output.len().isqrt();
    let rows = output.par_chunks_mut(side).enumerate();
    rows.for_each(|(y, row)| {
        for (x, out) in row.iter_mut().enumerate() {
            *out = value(x, y);
        }
    });
}

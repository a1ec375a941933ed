//! A sequence of small kernels that is sent again and again.

use crate::{config, cudarc_kernel};
use anyhow::Result;
use cudarc::driver::PushKernelArg;
use sortie::prelude::*;
use sortie_bench::timing::{batch, race};
use sortie_bench::{Bench, Race, check};

const KERNELS: u32 = 100;
const REPLAYS: u32 = 50;

/// The first `CHANGED` kernels take a new scalar in each replay.
pub fn replay<const CHANGED: u32>(bench: &Bench, len: usize) -> Result<Race> {
    let scalars =
        |round: u32| (0..KERNELS).map(move |k| if k < CHANGED { round } else { k } as f32);
    let expected = vec![(1..=REPLAYS).flat_map(scalars).sum::<f32>(); len];
    let (device, ones) = (&bench.device, vec![1.0_f32; len]);

    let (x, mut y) = (device.upload(&ones)?, device.zeros::<f32>(len)?);
    let mut graph = device.graph();
    let ours = || {
        y.fill(0.0)?;
        device.synchronize()?;
        let mut round = 0;
        let replay = || {
            round += 1;
            let saxpy = |a: f32| y.iter_mut().zip(&x).for_each(kernel!(|(y, x)| *y += a * x));
            Ok(graph.run(|| scalars(round).try_for_each(saxpy))?)
        };
        let each = batch(REPLAYS, replay, || Ok(device.synchronize()?))?;
        check(&y.to_vec()?, &expected).map(|()| each)
    };

    let (stream, saxpy) = cudarc_kernel(bench, "saxpy")?;
    let x = stream.clone_htod(&ones)?;
    let theirs = || {
        let (y, mut round) = (stream.alloc_zeros::<f32>(len)?, 0);
        stream.synchronize()?;
        let replay = || {
            round += 1;
            for a in scalars(round) {
                let mut launch = stream.launch_builder(&saxpy);
                // SAFETY: these are its parameters, and both buffers have an element for each item.
                unsafe { launch.arg(&y).arg(&x).arg(&a).launch(config(len)) }?;
            }
            Ok(())
        };
        let each = batch(REPLAYS, replay, || Ok(stream.synchronize()?))?;
        check(&stream.clone_dtoh(&y)?, &expected).map(|()| each)
    };
    race(ours, theirs)
}

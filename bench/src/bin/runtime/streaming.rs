//! Much data between vectors that exist already and the device.

use crate::{config, cudarc_kernel};
use anyhow::Result;
use cudarc::driver::PushKernelArg;
use sortie::prelude::*;
use sortie_bench::inputs::{random, table};
use sortie_bench::timing::{race, seconds};
use sortie_bench::{Bench, Race, check};

pub fn download(bench: &Bench, len: usize) -> Result<Race> {
    let (stream, _) = cudarc_kernel(bench, "triple")?;
    let host = table(len, |i| random(i) as u32);
    let (our_buffer, their_buffer) = (bench.device.upload(&host)?, stream.clone_htod(&host)?);
    let (mut our_result, mut their_result) = (table(len, |_| 1), table(len, |_| 2));
    let mut ours = || Ok(our_buffer.copy_to_slice(&mut our_result)?);
    let mut theirs = || {
        stream.memcpy_dtoh(&their_buffer, &mut their_result)?;
        Ok(stream.synchronize()?)
    };
    let times = race(|| seconds(&mut ours), || seconds(&mut theirs))?;
    check(&our_result, &their_result).map(|()| times)
}

pub fn round_trip(bench: &Bench, len: usize) -> Result<Race> {
    let (stream, triple) = cudarc_kernel(bench, "triple")?;
    let host = table(len, |i| random(i) as u32);
    let (mut our_result, mut their_result) = (table(len, |_| 1), table(len, |_| 2));
    let mut ours = || {
        let tripled = bench.device.iter(&host).map(kernel!(|x| x.wrapping_mul(3)));
        Ok(tripled.collect_into(&mut our_result)?)
    };
    // The peer is spared the allocation.
    let mut buffer = stream.alloc_zeros::<u32>(len)?;
    let mut theirs = || {
        stream.memcpy_htod(&host, &mut buffer)?;
        // SAFETY: the buffer has four elements for each item.
        unsafe {
            stream
                .launch_builder(&triple)
                .arg(&mut buffer)
                .launch(config(len / 4))
        }?;
        stream.memcpy_dtoh(&buffer, &mut their_result)?;
        Ok(stream.synchronize()?)
    };
    let times = race(|| seconds(&mut ours), || seconds(&mut theirs))?;
    check(&our_result, &their_result).map(|()| times)
}

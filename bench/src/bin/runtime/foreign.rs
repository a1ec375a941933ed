//! The host's time for a launch of a foreign kernel, with one scalar changed.

use crate::{CUDA, LANES, config, cudarc_kernel};
use anyhow::{Context as _, Result, anyhow};
use cudarc::driver::PushKernelArg;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::CL_BLOCKING;
use opencl3::{kernel::Kernel, program::Program};
use sortie::foreign::{Language, Range, Source};
use sortie_bench::timing::{batch, race};
use sortie_bench::{Bench, Race, check};
use std::ptr::{null, null_mut};

const LAUNCHES: u32 = 2000;

const OPENCL: &str = "__kernel void saxpy(__global float* y, __global const float* x, float a) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}";

/// Times launches with the scalars 1, 2, 3 and so on, after which each item must be their sum.
fn sample(
    mut launch: impl FnMut(f32) -> Result<()>,
    wait: impl FnOnce() -> Result<()>,
    read: impl FnOnce() -> Result<Vec<f32>>,
) -> Result<f64> {
    let mut a = 0.0;
    let next = || {
        a += 1.0;
        launch(a)
    };
    let (each, y) = (batch(LAUNCHES, next, wait)?, read()?);
    check(&y, &vec![(LAUNCHES * (LAUNCHES + 1) / 2) as f32; y.len()])?;
    Ok(each)
}

fn ours(bench: &Bench, source: &Source, len: usize) -> Result<impl FnMut() -> Result<f64>> {
    let device = bench.device.clone();
    let mut saxpy = device.build(source)?.kernel("saxpy")?;
    saxpy.set("x", &device.upload(&vec![1.0_f32; len])?)?;
    Ok(move || {
        let mut y = device.zeros::<f32>(len)?;
        saxpy.set("y", &mut y)?;
        device.synchronize()?;
        let range = Range::new([len]).group([LANES as usize]);
        // SAFETY: both buffers have an element for each item.
        let launch = |a: f32| Ok(unsafe { saxpy.set("a", a)?.launch(range) }?);
        sample(launch, || Ok(device.synchronize()?), || Ok(y.to_vec()?))
    })
}

pub fn cuda(bench: &Bench, len: usize) -> Result<Race> {
    let (stream, saxpy) = cudarc_kernel(bench, "saxpy")?;
    let x = stream.clone_htod(&vec![1.0_f32; len])?;
    let theirs = || {
        let y = stream.alloc_zeros::<f32>(len)?;
        stream.synchronize()?;
        let launch = |a: f32| {
            let mut launch = stream.launch_builder(&saxpy);
            // SAFETY: these are its parameters, and both buffers have an element for each item.
            unsafe { launch.arg(&y).arg(&x).arg(&a).launch(config(len)) }?;
            Ok(())
        };
        sample(
            launch,
            || Ok(stream.synchronize()?),
            || Ok(stream.clone_dtoh(&y)?),
        )
    };
    race(
        ours(bench, &Source::new(Language::Cuda, CUDA), len)?,
        theirs,
    )
}

pub fn opencl(bench: &Bench, len: usize) -> Result<Race> {
    let device = get_all_devices(CL_DEVICE_TYPE_ALL)?
        .get(bench.index)
        .copied();
    let context = Context::from_device(&Device::new(device.context("no such device")?))?;
    let queue = CommandQueue::create_default(&context, 0)?;
    let program = Program::create_and_build_from_source(&context, OPENCL, "");
    let saxpy = Kernel::create(&program.map_err(|log| anyhow!(log))?, "saxpy")?;
    let bind = |index, value: f32| -> Result<Buffer<f32>> {
        // SAFETY: the write blocks, and the caller keeps the buffer while it is an argument.
        unsafe {
            let mut buffer = Buffer::create(&context, CL_MEM_READ_WRITE, len, null_mut())?;
            queue.enqueue_write_buffer(&mut buffer, CL_BLOCKING, 0, &vec![value; len], &[])?;
            saxpy.set_arg(index, &buffer.get())?;
            Ok(buffer)
        }
    };
    let _x = bind(1, 1.0)?;
    let theirs = || {
        let (y, mut host) = (bind(0, 0.0)?, vec![0.0; len]);
        let launch = |a: f32| {
            // SAFETY: the parameter is a float, and both buffers have an element for each item.
            unsafe {
                saxpy.set_arg(2, &a)?;
                queue.enqueue_nd_range_kernel(
                    saxpy.get(),
                    1,
                    null(),
                    &len,
                    &(LANES as usize),
                    &[],
                )?;
            }
            Ok(())
        };
        let read = || {
            // SAFETY: the read blocks, and the lengths are the same.
            unsafe { queue.enqueue_read_buffer(&y, CL_BLOCKING, 0, &mut host, &[]) }?;
            Ok(host)
        };
        sample(launch, || Ok(queue.finish()?), read)
    };
    race(
        ours(bench, &Source::new(Language::OpenCl, OPENCL), len)?,
        theirs,
    )
}

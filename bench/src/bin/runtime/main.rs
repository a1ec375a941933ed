//! Foreign launches, graphs and streaming, against the same work through cudarc and opencl3.

mod foreign;
mod replay;
mod streaming;

use anyhow::Result;
use cudarc::driver::{CudaContext, CudaFunction, CudaStream, LaunchConfig};
use replay::replay;
use sortie_bench::{Bench, Family, Row};
use std::sync::Arc;

const LANES: u32 = 256;

const CUDA: &str = r#"
extern "C" __global__ void saxpy(float* y, const float* x, float a) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] += a * x[i];
}
extern "C" __global__ void triple(uint4* xs) {
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    uint4 x = xs[i];
    xs[i] = make_uint4(3 * x.x, 3 * x.y, 3 * x.z, 3 * x.w);
}"#;

/// A stream of cudarc's, and one of the kernels in [`CUDA`].
fn cudarc_kernel(bench: &Bench, name: &str) -> Result<(Arc<CudaStream>, CudaFunction)> {
    let context = CudaContext::new(bench.index)?;
    // SAFETY: one stream does all the work. The events would only slow its launches.
    unsafe { context.disable_event_tracking() };
    let module = context.load_module(cudarc::nvrtc::compile_ptx(CUDA)?)?;
    Ok((context.new_stream()?, module.load_function(name)?))
}

fn config(items: usize) -> LaunchConfig {
    LaunchConfig {
        grid_dim: (items as u32 / LANES, 1, 1),
        block_dim: (LANES, 1, 1),
        shared_mem_bytes: 0,
    }
}

fn main() -> Result<()> {
    const SMALL: &[usize] = &[1 << 12];
    const LAUNCH: &str = "checked foreign launch";
    const EACH: &str = "cudarc, launch by launch";
    sortie_bench::run(|family| match family {
        Family::OpenCl => vec![Row::new(LAUNCH, "opencl3", SMALL, foreign::opencl)],
        Family::Cuda => vec![
            Row::new(LAUNCH, "cudarc", SMALL, foreign::cuda),
            Row::new(
                "replay of 100 kernels, one scalar new",
                EACH,
                SMALL,
                replay::<1>,
            ),
            Row::new(
                "replay of 100 kernels, all scalars new",
                EACH,
                SMALL,
                replay::<100>,
            ),
            Row::new(
                "download of u32",
                "cudarc",
                &[1 << 20, 1 << 24, 1 << 28],
                streaming::download,
            ),
            Row::new(
                "u32 from a Vec through a kernel into a Vec",
                "cudarc: copy, launch, copy",
                &[1 << 26, 1 << 30],
                streaming::round_trip,
            ),
        ],
        _ => Vec::new(),
    })
}

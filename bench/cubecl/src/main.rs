//! Times CubeCL's queued launches of a small saxpy. For each line of input, a number of launches,
//! it prints the seconds that one took. Its argument is the index of the CUDA device.

use cubecl::cuda::{CudaDevice, CudaRuntime};
use cubecl::prelude::*;
use std::error::Error;
use std::time::Instant;

const LEN: usize = 4096;
const GROUP: u32 = 256;

#[cube(launch)]
fn saxpy(y: &mut Array<f32>, x: &Array<f32>, a: f32) {
    if ABSOLUTE_POS < y.len() {
        y[ABSOLUTE_POS] += a * x[ABSOLUTE_POS];
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let index = std::env::args().nth(1).map_or(Ok(0), |text| text.parse())?;
    let client = CudaRuntime::client(&CudaDevice::new(index));
    let x = client.create_from_slice(f32::as_bytes(&[1.0; LEN]));
    for line in std::io::stdin().lines() {
        let launches: u32 = line?.parse()?;
        let y = client.create_from_slice(f32::as_bytes(&[0.0; LEN]));
        cubecl::future::block_on(client.sync())?;

        let start = Instant::now();
        for _ in 0..launches {
            // SAFETY: each handle holds `LEN` floats.
            let [y, x] = [&y, &x].map(|h| unsafe { ArrayArg::from_raw_parts(h.clone(), LEN) });
            let (groups, group) = (LEN as u32 / GROUP, CubeDim::new_1d(GROUP));
            saxpy::launch::<CudaRuntime>(&client, CubeCount::new_1d(groups), group, y, x, 2.0);
        }
        cubecl::future::block_on(client.sync())?;
        let seconds = start.elapsed().as_secs_f64();

        if f32::from_bytes(&client.read_one(y)?)[..LEN] != [2.0 * launches as f32; LEN] {
            return Err("CubeCL's saxpy gave a wrong result".into());
        }
        println!("{}", seconds / f64::from(launches));
    }
    Ok(())
}

//! Draws the Mandelbrot set: `cargo run --release -p sortie --example mandelbrot [picture.png]`.

mod kernel;

use kernel::View;
use sortie::prelude::*;
use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

const WIDTH: usize = 2400;
const HEIGHT: usize = 1800;

/// Black inside the set; outside, from dark blue through white to amber as points stay longer.
#[device]
fn colour(steps: u32, limit: u32) -> [u8; 3] {
    if steps == limit {
        return [0; 3];
    }
    let t = (steps as f32 / 80.0).min(1.0);
    [t * 2.0, t * (2.6 - 1.9 * t), 0.2 + t * (3.0 - 3.1 * t)].map(|level| (level * 255.0) as u8)
}

fn draw(path: &str) -> Result<(), Box<dyn Error>> {
    let device = Device::best()?;
    let view = View::whole(WIDTH, HEIGHT, 1000);
    let mut pixels: Buffer<[u8; 3]> = device.zeros(WIDTH * HEIGHT)?;

    println!("{WIDTH} x {HEIGHT} pixels on {}", device.name());
    for run in ["first run, with any compiling", "second run"] {
        let start = Instant::now();
        device
            .grid(WIDTH, HEIGHT)
            .map(kernel!(|(x, y)| colour(view.escape(x, y), view.limit)))
            .collect_into(&mut pixels)?;
        device.synchronize()?;
        println!("{run}: {:.2?}", start.elapsed());
    }

    let bytes = pixels.to_vec()?.into_flattened();
    let (width, height) = (WIDTH as u32, HEIGHT as u32);
    image::save_buffer(path, &bytes, width, height, image::ColorType::Rgb8)
        .map_err(|error| format!("cannot write {path}: {error}"))?;
    println!("wrote {path}");
    Ok(())
}

fn main() -> ExitCode {
    let path = std::env::args().nth(1);
    draw(path.as_deref().unwrap_or("mandelbrot.png"))
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

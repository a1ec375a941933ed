//! Moves particles with a kernel, and draws them from the same buffer with wgpu:
//! `cargo run --release -p sortie --features wgpu --example particles [picture.png]`.

mod canvas;

use std::error::Error;
use std::f32::consts::TAU;
use std::process::ExitCode;

use canvas::Canvas;
use sortie::launch::Access;
use sortie::prelude::*;
use sortie::wgpu;

const PARTICLES: usize = 200_000;
const STEPS: usize = 200;
const STEP: f32 = 0.01;

/// Also a vertex, so its fields keep their order.
#[device]
#[derive(Clone, Copy)]
#[repr(C)]
struct Particle {
    position: [f32; 2],
    velocity: [f32; 2],
}

/// A number from 0 to 1 that depends on nothing but the seed.
#[device]
fn random(seed: u32) -> f32 {
    let mix = |x: u32| (x ^ (x >> 16)).wrapping_mul(0x2c92_77b5);
    (mix(mix(mix(seed))) >> 8) as f32 / (1 << 24) as f32
}

#[device]
impl Particle {
    /// On a thick bar, in orbit. The inner ones go round sooner, which winds the bar into arms.
    fn new(index: u32) -> Self {
        let [along, left, right] = [1, 2, 3].map(|draw| random(3 * index + draw));
        let radius = 0.01 + 0.9 * along * along.sqrt();
        let angle = (index % 2) as f32 * TAU / 2.0 + 1.4 * (left - right);
        let (sin, cos) = angle.sin_cos();
        let speed = radius * pull(radius * radius).sqrt();
        Self {
            position: [radius * cos, radius * sin],
            velocity: [-speed * sin, speed * cos],
        }
    }

    fn advance(&mut self, step: f32) {
        let [x, y] = self.position;
        let pull = pull(x * x + y * y);
        for axis in 0..2 {
            self.velocity[axis] -= step * pull * self.position[axis];
            self.position[axis] += step * self.velocity[axis];
        }
    }
}

/// The acceleration toward the centre, for each unit of distance.
#[device]
fn pull(distance_squared: f32) -> f32 {
    1.0 / (distance_squared + 0.03)
}

fn draw(path: &str) -> Result<(), Box<dyn Error>> {
    // The application makes its device as it always does, and hands it to Sortie.
    let adapter =
        pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
    let (gpu, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let device = Device::from_wgpu(&gpu, &queue)?;

    let start = kernel!(|index| Particle::new(index as u32));
    let mut particles: Buffer<Particle> = device.range(0..PARTICLES).map(start).collect()?;
    for _ in 0..STEPS {
        particles
            .iter_mut()
            .for_each(kernel!(|particle| particle.advance(STEP)))?;
    }

    let (canvas, region) = (Canvas::new(&gpu), particles.region());
    // SAFETY: the vertices are only read, by commands that are submitted inside `with_raw`.
    let vertices = unsafe { region.as_wgpu()? };
    device.with_raw(&[region.bind(Access::Read)], |_| {
        queue.submit([canvas.draw(vertices, PARTICLES as u32)])
    })?;
    canvas.picture()?.save(path)?;
    println!("drew {PARTICLES} particles on {device} to {path}");
    Ok(())
}

fn main() -> ExitCode {
    let path = std::env::args().nth(1).unwrap_or("particles.png".into());
    match draw(&path) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("particles: {error}");
            ExitCode::FAILURE
        }
    }
}

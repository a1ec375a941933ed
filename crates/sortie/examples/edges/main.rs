//! Finds the edges in a PNG or JPEG: `cargo run --release -p sortie --example edges photo.jpg [edges.png]`.

mod kernel;

use image::{ColorType, DynamicImage, GrayImage, ImageDecoder, ImageReader, ImageResult};
use kernel::edge;
use sortie::prelude::*;
use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

/// Reads a picture as grey, turned the way its camera was held.
fn read(path: &str) -> ImageResult<GrayImage> {
    let reader = ImageReader::open(path)?.with_guessed_format()?;
    let mut decoder = reader.into_decoder()?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok(picture.into_luma8())
}

fn filter(input: &str, output: &str) -> Result<(), Box<dyn Error>> {
    let picture = read(input).map_err(|error| format!("cannot read {input}: {error}"))?;
    let (width, height) = (picture.width() as usize, picture.height() as usize);
    let device = Device::best()?;

    let start = Instant::now();
    let luma = device.upload(picture.as_raw())?;
    let edges = device
        .grid(width, height)
        .map(kernel!(|(x, y)| edge(luma, width, height, x, y)))
        .to_vec()?;
    let (name, time) = (device.name(), start.elapsed());
    println!("{width} x {height} pixels on {name}: {time:.2?} with copies and any compiling");

    image::save_buffer(output, &edges, width as u32, height as u32, ColorType::L8)
        .map_err(|error| format!("cannot write {output}: {error}"))?;
    println!("wrote {output}");
    Ok(())
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let result = match &arguments[..] {
        [input] => filter(input, "edges.png"),
        [input, output] => filter(input, output),
        _ => Err("name a picture: edges <PNG or JPEG> [output.png]".into()),
    };
    result
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

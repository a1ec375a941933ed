//! Draws the speeds in the benchmarks' output as an SVG chart: a line for each piece of work, and on
//! it a dot for each device.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use clap::Parser;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// Reads the tables that benchmarks print from standard input, and writes an SVG chart of their
/// speeds. Where work is timed at several sizes, the last is drawn.
#[derive(Parser)]
struct Options {
    /// The chart's heading
    title: String,
}

const WIDTH: u32 = 860;
const LINE: u32 = 17;
/// These can be told apart with the common kinds of colour blindness.
const COLOURS: [RGBColor; 5] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(80, 80, 80),
];

#[derive(Default)]
struct Speeds {
    works: Vec<String>,
    devices: Vec<String>,
    /// By the places of a device and of a piece of work.
    dots: std::collections::BTreeMap<(usize, usize), f64>,
}

/// The place of a name in a list, to which it is added if it is new.
fn place(names: &mut Vec<String>, name: &str) -> usize {
    let known = names.iter().position(|other| other == name);
    known.unwrap_or_else(|| {
        names.push(name.into());
        names.len() - 1
    })
}

/// A table names its device in a column, or in a line `Device: NAME` above it.
fn read(text: &str) -> Speeds {
    let (mut speeds, mut device, mut header) = (Speeds::default(), "", Vec::new());
    for line in text.lines() {
        device = line.strip_prefix("Device: ").unwrap_or(device);
        let cells = Vec::from_iter(line.split('|').map(str::trim));
        if cells.contains(&"Work") {
            header.clone_from(&cells);
        }
        let cell = |name| {
            cells
                .get(header.iter().position(|&it| it == name)?)
                .copied()
        };
        let speed = cell("Speed").and_then(|text| text.strip_suffix('x')?.parse().ok());
        if let (Some(work), Some(speed)) = (cell("Work"), speed) {
            let device = place(&mut speeds.devices, cell("Device").unwrap_or(device));
            let work = place(&mut speeds.works, work);
            speeds.dots.insert((device, work), speed);
        }
    }
    speeds
}

fn draw(speeds: &Speeds, title: &str, svg: &mut String) -> Result<()> {
    let lines = speeds.works.len();
    let page = SVGBackend::with_string(svg, (WIDTH, 110 + LINE * lines as u32)).into_drawing_area();
    page.fill(&WHITE)?;
    let values = speeds.dots.values().copied();
    let least = values.clone().fold(1.0, f64::min).max(0.005) / 1.3;
    let most = values.fold(1.0, f64::max) * 1.3;
    let ticks = (-2..5).flat_map(|power| [1.0, 2.0, 5.0].map(|step| step * 10_f64.powi(power)));
    let ticks = ticks
        .filter(|tick| (least..most).contains(tick))
        .collect::<Vec<_>>();
    let mut chart = ChartBuilder::on(&page)
        .margin(20)
        .margin_top(65)
        .margin_left(230)
        .build_cartesian_2d((least..most).log_scale(), lines as f64..0.0)?;

    let font =
        |size, across| TextStyle::from(("sans-serif", size)).pos(Pos::new(across, VPos::Center));
    page.draw_text(title, &font(20, HPos::Left), (20, 22))?;
    for tick in ticks {
        let ends = [(tick, 0.0), (tick, lines as f64)];
        let shade = BLACK.mix(if tick == 1.0 { 0.8 } else { 0.12 });
        chart.draw_series([PathElement::new(ends, shade)])?;
        let (x, y) = chart.backend_coord(&ends[1]);
        page.draw_text(&format!("{tick}x"), &font(15, HPos::Center), (x, y + 11))?;
    }
    for (line, work) in speeds.works.iter().enumerate() {
        let ends = [least, most].map(|x| (x, line as f64 + 0.5));
        chart.draw_series([PathElement::new(ends, BLACK.mix(0.07))])?;
        let (x, y) = chart.backend_coord(&ends[0]);
        page.draw_text(work, &font(15, HPos::Right), (x - 8, y))?;
    }
    let dot = |device: usize| COLOURS[device % COLOURS.len()].mix(0.85).filled();
    chart.draw_series(speeds.dots.iter().map(|(&(device, line), &speed)| {
        // Each device has its own height on the line, so that equal speeds do not hide each other.
        let height = 0.25 + 0.5 * (device as f64 + 0.5) / speeds.devices.len() as f64;
        Circle::new((speed.max(least), line as f64 + height), 4, dot(device))
    }))?;
    for (device, name) in speeds.devices.iter().enumerate() {
        let x = 240 + 110 * device as i32;
        page.draw(&Circle::new((x, 50), 4, dot(device)))?;
        page.draw_text(name, &font(15, HPos::Left), (x + 10, 50))?;
    }
    Ok(page.present()?)
}

fn main() -> Result<()> {
    let options = Options::parse();
    let speeds = read(&io::read_to_string(io::stdin())?);
    ensure!(
        !speeds.dots.is_empty(),
        "the input has no table with the columns Work and Speed"
    );
    let mut svg = String::new();
    draw(&speeds, &options.title, &mut svg)?;
    Ok(io::stdout().write_all(svg.as_bytes())?)
}

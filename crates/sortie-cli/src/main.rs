//! The `sortie` command.

mod devices;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use clap::Parser;

/// Runs ordinary Rust on any GPU or CPU
#[derive(Parser)]
#[command(name = "sortie", version)]
enum Command {
    /// List the devices, with their memory, limits and features
    Devices(devices::Options),
}

fn main() -> ExitCode {
    let out = &mut io::stdout();
    let result = match Command::parse() {
        Command::Devices(options) => devices::list(&options, out),
    };
    let reader_left = |error: &io::Error| error.kind() == ErrorKind::BrokenPipe;
    match result {
        Err(error) if !error.downcast_ref().is_some_and(reader_left) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

//! The `sortie` command.

mod devices;
mod pow;
mod run;
mod source;
mod sql;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

const AFTER_HELP: &str = "\
Examples:
  sortie devices
  sortie sql shop.db \"SELECT region, sum(total) FROM sales GROUP BY 1\"
  sortie run scale.cl scale --global 1000 --arg x=@in.npy --arg a=1.5 --out x=out.npy
  sortie pow hash --algo cn/0 63617665617420656d70746f72

Environment:
  SORTIE_DEVICE  The device to use when --device is not given
  SORTIE_CACHE   The folder for compiled kernels, or `off`
  SORTIE_LOG=1   Show each launch and each compile";

/// Runs ordinary Rust on any GPU or CPU
#[derive(Parser)]
#[command(name = "sortie", version, after_help = AFTER_HELP)]
enum Command {
    /// List the devices, with their memory, limits and features
    Devices(devices::Options),
    /// Print the signature of each kernel in an OpenCL C, CUDA C or PTX file
    Inspect(source::Options),
    /// Run a kernel of an OpenCL C, CUDA C or PTX file on NumPy files, and time it
    Run(run::Options),
    /// Run SQL on an SQLite file, with its queries on a device
    Sql(sql::Options),
    /// Compute, check and search CryptoNight and RandomX hashes, offline
    Pow(pow::Options),
    /// Print a script that completes this command in a shell
    Completions {
        /// For bash, add `source <(sortie completions bash)` to ~/.bashrc
        shell: clap_complete::Shell,
    },
}

fn completions(shell: clap_complete::Shell, out: &mut dyn Write) -> anyhow::Result<()> {
    // The generator would panic at a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "sortie", &mut script);
    Ok(out.write_all(&script)?)
}

fn main() -> ExitCode {
    let out = &mut io::stdout();
    let result = match Command::parse() {
        Command::Devices(options) => devices::list(&options, out),
        Command::Inspect(options) => source::inspect(&options, out),
        Command::Run(options) => run::run(&options, out),
        Command::Sql(options) => sql::run(&options),
        Command::Pow(options) => pow::run(&options, out),
        Command::Completions { shell } => completions(shell, out),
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

//! Times the `sortie` command from start to exit, at a small size, a usual one and ten times that.

mod foreign;
mod hashes;
mod shell;
mod sql;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use sortie_bench::timing::duration;

use shell::{Run, Shell};

/// Times the sortie command. Growth is the last time over ten times the usual one, and the peak is
/// the last run's resident memory.
#[derive(Parser)]
struct Options {
    /// Run only the jobs whose names contain one of these
    filters: Vec<String>,
    /// The devices; `default` leaves the choice to the command
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "A,B",
        default_value = "default"
    )]
    device: Vec<String>,
    /// The command [default: the one beside this program]
    #[arg(long, value_name = "FILE")]
    sortie: Option<PathBuf>,
}

struct Job {
    name: &'static str,
    small: usize,
    usual: usize,
    /// Whether it needs a device that takes OpenCL C or CUDA C.
    foreign: bool,
    /// Makes the input of a size, runs the command once, and checks what it gives.
    run: fn(&Shell, usize) -> Result<Run>,
}

fn cells(job: &Job, shell: &Shell) -> Result<String> {
    // Sortie's own kernels are in the cache after this.
    (job.run)(shell, job.small)?;
    let [small, usual, large] = [job.small, job.usual, 10 * job.usual].map(|n| (job.run)(shell, n));
    let (small, usual, large) = (small?, usual?, large?);
    let times = [&small, &usual, &large].map(|run| duration(run.seconds));
    let growth = large.seconds / usual.seconds / 10.0;
    Ok(format!(
        "{} | {growth:.2} | {}",
        times.join(" | "),
        large.peak_bytes >> 20
    ))
}

fn main() -> Result<()> {
    let options = Options::parse();
    let beside = std::env::current_exe()?.with_file_name("sortie");
    let program = std::path::absolute(options.sortie.unwrap_or(beside))?;
    let mut jobs = Vec::from_iter(foreign::JOBS.iter().chain(hashes::JOBS).chain(sql::JOBS));
    let named = |job: &Job| options.filters.iter().any(|text| job.name.contains(text));
    jobs.retain(|job| options.filters.is_empty() || named(job));
    ensure!(!jobs.is_empty(), "no job matches");

    println!(
        "| Work | Device | Small and usual sizes | Small | Usual | Ten times | Growth | Peak MiB |"
    );
    println!("| --- | --- | --- |{}", " ---: |".repeat(5));
    let (folder, mut failures) = (tempfile::tempdir()?, 0);
    for job in jobs {
        for device in &options.device {
            let shell = Shell {
                program: &program,
                folder: folder.path(),
                device,
            };
            if job.foreign && shell.language().is_none() {
                continue;
            }
            let cells = cells(job, &shell).unwrap_or_else(|error| {
                failures += 1;
                format!("failed: {error:#}")
            });
            println!(
                "| {} | {device} | {}, {} | {cells} |",
                job.name, job.small, job.usual
            );
        }
    }
    ensure!(failures == 0, "{failures} rows failed");
    Ok(())
}

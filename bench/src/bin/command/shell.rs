//! Starts the command, and measures it.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

#[derive(Clone, Copy)]
pub struct Shell<'a> {
    pub program: &'a Path,
    /// Where it starts.
    pub folder: &'a Path,
    pub device: &'a str,
}

pub struct Run {
    pub seconds: f64,
    pub peak_bytes: u64,
    pub output: String,
    /// What it said, if it failed.
    pub failure: Option<String>,
}

impl Shell<'_> {
    /// The extension of the foreign kernels that the device takes.
    pub fn language(&self) -> Option<&'static str> {
        match self.device.split(':').next()? {
            "cuda" => Some("cu"),
            "opencl" => Some("cl"),
            _ => None,
        }
    }

    /// Runs a line whose words are parted by spaces. It may end with ` <FILE`.
    pub fn attempt(&self, line: &str) -> Result<Run> {
        let [output, errors] = ["output", "errors"].map(|name| self.folder.join(name));
        let mut command = Command::new(self.program);
        let (line, input) = line.split_once(" <").unwrap_or((line, ""));
        if !input.is_empty() {
            command.stdin(File::open(self.folder.join(input))?);
        }
        command.args(line.split(' ')).current_dir(self.folder);
        command
            .stdout(File::create(&output)?)
            .stderr(File::create(&errors)?);
        if self.device != "default" {
            command.args(["--device", self.device]);
        }
        let start = Instant::now();
        let mut child = command
            .spawn()
            .with_context(|| format!("cannot start {}", self.program.display()))?;
        // The figure that a wait gives would count this process's own peak too.
        let mut peak_bytes = 0;
        let status = loop {
            peak_bytes = peak_of(child.id()).unwrap_or(peak_bytes);
            match child.try_wait()? {
                Some(status) => break status,
                None => std::thread::sleep(std::time::Duration::from_millis(1)),
            }
        };
        Ok(Run {
            seconds: start.elapsed().as_secs_f64(),
            peak_bytes,
            output: fs::read_to_string(output)?,
            failure: Some(fs::read_to_string(errors)?).filter(|_| !status.success()),
        })
    }

    /// The same, for a line that must succeed.
    pub fn run(&self, line: &str) -> Result<Run> {
        let run = self.attempt(line)?;
        ensure!(
            run.failure.is_none(),
            "{}",
            run.failure.unwrap_or_default().trim()
        );
        Ok(run)
    }
}

/// The most memory that a running process has had resident, where the system tells it.
fn peak_of(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let (_, rest) = status.split_once("VmHWM:")?;
    Some(rest.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}

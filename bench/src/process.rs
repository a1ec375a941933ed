//! A peer that is a program of its own, and answers each line of input with a line of output.

use anyhow::{Context, Result};
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::str::FromStr;

/// A running peer.
pub struct Process {
    name: &'static str,
    child: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Process {
    /// Starts the program of this name that lies beside the benchmark's own, on a CUDA device.
    pub fn start(name: &'static str, device: usize) -> Result<Self> {
        let path = std::env::current_exe()?.with_file_name(name);
        Self::spawn(name, Command::new(path).arg(device.to_string()))
    }

    /// Starts any command.
    pub fn spawn(name: &'static str, command: &mut Command) -> Result<Self> {
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let program = command.get_program().display();
        let mut child =
            spawned.with_context(|| format!("cannot start {program}; see bench/README.md"))?;
        let answers = BufReader::new(child.stdout.take().expect("it was piped")).lines();
        Ok(Self {
            name,
            child,
            answers,
        })
    }

    /// Sends a line, and parses the answer.
    pub fn ask<T: FromStr>(&mut self, question: &str) -> Result<T> {
        let name = self.name;
        let input = self.child.stdin.as_mut().expect("it was piped");
        writeln!(input, "{question}").with_context(|| format!("{name} has stopped"))?;
        let answer = self.answers.next();
        let answer = answer.with_context(|| format!("{name} has stopped"))??;
        let parsed = answer.parse().ok();
        parsed.with_context(|| format!("{name} answered: {answer}"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it. A failure has already shown as a lost answer.
        let _ = self.child.wait();
    }
}

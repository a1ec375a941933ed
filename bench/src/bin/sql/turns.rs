//! A process that runs one statement at each of its turns, and is stopped between them.
//!
//! So its work in the background neither disturbs another process nor hides in that one's turn.

use crate::sides::{Outcome, add_row};
use anyhow::{Context, Result, ensure};
use clap::Args;
use rustix::process::{self, Pid, Signal, WaitOptions};
use sortie_sql::{Connection, Offload};
use std::io::{BufRead, BufReader, Lines};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

/// The side of the process that takes turns.
#[derive(Args)]
pub struct Sequence {
    file: PathBuf,
    /// Statements, which are run in a cycle
    sql: String,
    /// `auto` or `never`
    side: String,
    /// The core on which each run starts. Without it, there is one run and no stop
    core: Option<usize>,
}

impl Sequence {
    /// Prints a line for each run: where it ran, its time, and the digest of its rows.
    pub fn run(&self) -> Result<()> {
        let mut db = Connection::open(&self.file)?;
        if self.side != "auto" {
            db.set_offload(Offload::Never);
        }
        let Some(core) = self.core else {
            return once(&db, &self.sql);
        };
        self.sql.split(';').cycle().try_for_each(|sql| {
            process::kill_process(process::getpid(), Signal::STOP)?;
            move_to(core)?;
            once(&db, sql)
        })
    }
}

/// Cores differ in speed from moment to moment, so all sides start on one. None is bound to it.
fn move_to(core: usize) -> Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
        let (all, mut one) = (sched_getaffinity(None)?, CpuSet::new());
        let allowed = (0..CpuSet::MAX_CPU).filter(|&core| all.is_set(core));
        one.set(allowed.cycle().nth(core).context("no core")?);
        sched_setaffinity(None, &one)?;
        sched_setaffinity(None, &all)?;
    }
    Ok(())
}

fn once(db: &Connection, sql: &str) -> Result<()> {
    let (start, mut digest) = (Instant::now(), Vec::new());
    let mut statement = db.prepare(sql)?;
    let mut rows = statement.run()?;
    while let Some(row) = rows.next()? {
        add_row(&mut digest, row.values());
    }
    let place = rows.placement().to_string();
    drop(rows);
    let numbers = [start.elapsed().as_secs_f64()].into_iter().chain(digest);
    let numbers = Vec::from_iter(numbers.map(|number| number.to_string()));
    println!("{}|{place}", numbers.join(" "));
    Ok(())
}

/// One run, and what `--explain` would say of it.
pub struct Run {
    pub placement: String,
    pub outcome: Outcome,
}

impl Run {
    fn parse(line: &str) -> Result<Self> {
        let (numbers, placement) = line.split_once('|').context("no time")?;
        let numbers = numbers.split(' ').map(str::parse);
        let mut digest: Vec<f64> = numbers.collect::<Result<_, _>>()?;
        let time = digest.remove(0);
        Ok(Self {
            placement: placement.into(),
            outcome: Outcome { time, digest },
        })
    }

    pub fn place(&self) -> &str {
        self.placement.strip_prefix("device: ").unwrap_or("SQLite")
    }
}

fn command(file: &Path, sql: &str, side: &str) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("sequence").arg(file).args([sql, side]);
    command.stdout(Stdio::piped()).stderr(Stdio::inherit());
    Ok(command)
}

/// A process with one run, timed from its start to its exit.
pub fn whole(file: &Path, sql: &str, side: &str) -> Result<Run> {
    let start = Instant::now();
    let output = command(file, sql, side)?.output()?;
    let time = start.elapsed().as_secs_f64();
    ensure!(output.status.success(), "{side}: {}", output.status);
    let mut run = Run::parse(str::from_utf8(&output.stdout)?.trim_end())?;
    run.outcome.time = time;
    Ok(run)
}

/// A process that waits for its next turn.
pub struct Player {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Player {
    pub fn start(file: &Path, sql: &str, side: &str, core: usize) -> Result<Self> {
        let mut child = command(file, sql, side)?.arg(core.to_string()).spawn()?;
        let lines = BufReader::new(child.stdout.take().expect("it was piped")).lines();
        let player = Self { child, lines };
        player.wait()?;
        Ok(player)
    }

    fn wait(&self) -> Result<()> {
        let status = process::waitpid(Some(Pid::from_child(&self.child)), WaitOptions::UNTRACED)?;
        let is_stopped = status.is_some_and(|status| status.1.stopped());
        ensure!(is_stopped, "a process has ended: {status:?}");
        Ok(())
    }

    pub fn turn(&mut self) -> Result<Run> {
        process::kill_process(Pid::from_child(&self.child), Signal::CONT)?;
        self.wait()?;
        Run::parse(&self.lines.next().context("no run")??)
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        // An error has shown already, as a lost turn.
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill().and_then(|()| self.child.wait());
        }
    }
}

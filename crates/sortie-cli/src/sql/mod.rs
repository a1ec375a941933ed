//! `sortie sql`: a shell for SQLite whose queries run on a device.

mod format;
mod pending;
mod shell;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use sortie::Device;
use sortie_sql::rusqlite::{self, OpenFlags};
use sortie_sql::{Connection, Progress};

use format::Format;
use shell::Shell;

/// A load shows its progress once it has taken this long.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, ValueEnum)]
enum Offload {
    /// Where it should be quicker than SQLite
    Auto,
    /// Wherever it can
    Prefer,
    /// Always; a query that cannot run there is an error
    Require,
    /// Never
    Never,
}

#[derive(Args)]
pub struct Options {
    /// The SQLite file, or :memory:
    database: PathBuf,
    /// The statements to run [default: standard input, or a prompt]
    sql: Option<String>,
    /// The device, such as cpu, cuda or opencl:1 [default: the best]
    #[arg(long)]
    device: Option<String>,
    /// When a query runs on the device
    #[arg(long, value_enum, default_value = "auto")]
    offload: Offload,
    /// How rows are printed
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    /// Create the file if it does not exist
    #[arg(long)]
    create: bool,
    /// The most MiB of columns to keep on the device [default: half of its memory]
    #[arg(long, value_name = "MIB")]
    budget: Option<usize>,
    /// Print each statement's time on standard error
    #[arg(long)]
    timer: bool,
    /// Print on standard error where each statement runs
    #[arg(long)]
    explain: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let db = open(options)?;
    let shell = Shell::new(&db, options);
    match &options.sql {
        Some(sql) => shell.script(sql.as_bytes()),
        None if io::stdin().is_terminal() => shell.prompt(),
        None => shell.script(io::stdin().lock()),
    }
}

fn open(options: &Options) -> Result<Connection> {
    let (path, mut flags) = (&options.database, OpenFlags::default());
    let device = options.device.as_deref().map(Device::open).transpose()?;
    flags.set(OpenFlags::SQLITE_OPEN_CREATE, options.create);
    let sqlite = rusqlite::Connection::open_with_flags(path, flags).map_err(|error| {
        match path.exists() || options.create {
            true => anyhow::anyhow!("{error}"),
            false => anyhow::anyhow!(
                "{} does not exist; pass --create to make it",
                path.display()
            ),
        }
    })?;
    // As in SQLite's own shell.
    sqlite
        .execute_batch("PRAGMA foreign_keys = OFF")
        .with_context(|| format!("cannot open {}", path.display()))?;
    let mut db = Connection::new(sqlite);
    db.set_offload(match options.offload {
        Offload::Auto => sortie_sql::Offload::Auto,
        Offload::Prefer => sortie_sql::Offload::Prefer,
        Offload::Require => sortie_sql::Offload::Require,
        Offload::Never => sortie_sql::Offload::Never,
    });
    device.into_iter().for_each(|device| db.set_device(device));
    options
        .budget
        .into_iter()
        .for_each(|budget| db.set_memory_budget(budget.saturating_mul(1 << 20)));
    db.on_progress(progress_bar());
    Ok(db)
}

fn progress_bar() -> impl FnMut(Progress) + Send {
    let (mut load, mut before) = (None::<(Instant, ProgressBar)>, 0);
    move |progress| {
        // A load that was given up leaves its bar behind.
        load.take_if(|_| progress.rows < before && progress.share.is_none_or(|share| share < 0.01));
        before = progress.rows;
        let (start, bar) = load.get_or_insert_with(|| {
            let style =
                ProgressStyle::with_template("{wide_bar} {msg}").expect("the template is valid");
            (Instant::now(), ProgressBar::new(1000).with_style(style))
        });
        if start.elapsed() > PATIENCE {
            bar.set_message(format!(
                "loading {}: {} rows",
                progress.table, progress.rows
            ));
            bar.set_position((progress.share.unwrap_or(0.0) * 1000.0) as u64);
        }
        // Dropping a bar clears it.
        load.take_if(|_| progress.share == Some(1.0));
    }
}

//! `sortie sql`: a shell for SQLite whose queries run on a device.

mod format;

use std::io::{self, BufRead, IsTerminal, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use rustyline::error::ReadlineError;
use sortie::Device;
use sortie_sql::rusqlite::{self, OpenFlags, ffi};
use sortie_sql::{Connection, Progress, Statement};

use format::Format;

/// A load shows its progress once it has taken this long.
const PATIENCE: Duration = Duration::from_millis(500);
const HELP: &str = ".tables   list the tables and views
.schema   print the statements that made them
.quit     leave; so does Ctrl-D. Ctrl-C stops a query";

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

struct Shell<'a> {
    db: &'a Connection,
    options: &'a Options,
    /// The start of a statement that has not ended yet.
    pending: String,
    failures: usize,
}

pub fn run(options: &Options) -> Result<()> {
    let db = open(options)?;
    let mut shell = Shell {
        db: &db,
        options,
        pending: String::new(),
        failures: 0,
    };
    match &options.sql {
        Some(sql) => shell.script(sql.as_bytes())?,
        None if io::stdin().is_terminal() => return shell.prompt(),
        None => shell.script(io::stdin().lock())?,
    }
    match shell.failures {
        0 => Ok(()),
        1 => bail!("a statement failed"),
        count => bail!("{count} statements failed"),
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

/// Whether some text ends with a whole statement.
fn is_complete(sql: &str) -> bool {
    // SAFETY: it is a C string.
    std::ffi::CString::new(sql).is_ok_and(|sql| unsafe { ffi::sqlite3_complete(sql.as_ptr()) } != 0)
}

impl Shell<'_> {
    fn script(&mut self, input: impl BufRead) -> Result<()> {
        for (line, number) in input.split(b'\n').zip(1..) {
            let line = String::from_utf8(line?)
                .ok()
                .filter(|line| !line.contains('\0'));
            if !self.line(&line.with_context(|| format!("line {number} is not text in UTF-8"))?)? {
                return Ok(());
            }
        }
        let rest = std::mem::take(&mut self.pending);
        self.statements(&rest)
    }

    fn prompt(&mut self) -> Result<()> {
        let (mut editor, interrupt) = (
            rustyline::DefaultEditor::new()?,
            self.db.sqlite().get_interrupt_handle(),
        );
        ctrlc::set_handler(move || interrupt.interrupt())?;
        // The prompt works without a history, so a file that cannot be read or written is no error.
        let history = std::env::home_dir()
            .unwrap_or_default()
            .join(".sortie_history");
        let _ = editor.load_history(&history);
        loop {
            let line = match editor.readline(if self.pending.is_empty() {
                "sortie> "
            } else {
                "   ...> "
            }) {
                Ok(line) => line,
                Err(ReadlineError::Interrupted) => {
                    self.pending.clear();
                    continue;
                }
                Err(ReadlineError::Eof) => return Ok(()),
                Err(error) => return Err(error.into()),
            };
            if !self.pending.is_empty() && is_complete(&format!("{}{line}", self.pending))
                || self.pending.is_empty() && (is_complete(&line) || line.starts_with('.'))
            {
                editor.add_history_entry(format!("{}{line}", self.pending))?;
                let _ = editor.append_history(&history);
            }
            if !self.line(&line)? {
                return Ok(());
            }
        }
    }

    /// Takes one line of input, and says whether to go on.
    fn line(&mut self, line: &str) -> Result<bool> {
        if self.pending.is_empty() {
            let listing = |what: &str| {
                format!(
                    "SELECT {what} FROM sqlite_schema WHERE name NOT LIKE 'sqlite\\_%' ESCAPE '\\'"
                )
            };
            let done = match line.trim() {
                ".quit" | ".exit" => return Ok(false),
                ".help" => writeln!(io::stdout(), "{HELP}").map_err(Into::into),
                ".tables" => {
                    self.list(&(listing("name") + " AND type IN ('table', 'view') ORDER BY 1"))
                }
                ".schema" => self.list(&listing("sql || ';'")),
                text if text.starts_with('.') => {
                    Err(anyhow::anyhow!("{text} is not a command; try .help"))
                }
                text if text.is_empty() || text.starts_with("--") => Ok(()),
                _ => return self.add(line).map(|()| true),
            };
            return self.report(done).map(|()| true);
        }
        self.add(line).map(|()| true)
    }

    fn add(&mut self, line: &str) -> Result<()> {
        self.pending.extend([line, "\n"]);
        if !line.contains(';') || !is_complete(&self.pending) {
            return Ok(());
        }
        let sql = std::mem::take(&mut self.pending);
        self.statements(&sql)
    }

    fn list(&self, sql: &str) -> Result<()> {
        for line in self
            .db
            .sqlite()
            .prepare(sql)?
            .query_map([], |row| row.get::<_, String>(0))?
        {
            writeln!(io::stdout(), "{}", line?)?;
        }
        Ok(())
    }

    /// Prints an error of a statement. Only one in writing the output ends the shell.
    fn report(&mut self, outcome: Result<()>) -> Result<()> {
        let Err(error) = outcome else { return Ok(()) };
        ensure!(!error.is::<io::Error>(), error);
        eprintln!("error: {error}");
        self.failures += 1;
        Ok(())
    }

    fn statements(&mut self, mut sql: &str) -> Result<()> {
        while !sql.is_empty() {
            let start = Instant::now();
            let outcome = match self.db.prepare_first(sql) {
                Ok((statement, rest)) => {
                    sql = rest;
                    self.statement(statement, start)
                }
                Err(error) => {
                    let mut ends = sql.match_indices(';').map(|(at, _)| at + 1);
                    sql = &sql[ends
                        .find(|&end| is_complete(&sql[..end]))
                        .unwrap_or(sql.len())..];
                    Err(error.into())
                }
            };
            self.report(outcome)?;
        }
        Ok(())
    }

    fn statement(&self, mut statement: Statement, start: Instant) -> Result<()> {
        if statement.is_empty() {
            return Ok(());
        }
        let rows = statement.run()?;
        if self.options.explain {
            eprintln!("{}", rows.placement());
        }
        let mut out = io::BufWriter::new(io::stdout().lock());
        let written = self.options.format.write(rows, self.db.sqlite(), &mut out);
        out.flush()?;
        if self.options.timer {
            eprintln!("time: {:.3} ms", start.elapsed().as_secs_f64() * 1e3);
        }
        written
    }
}

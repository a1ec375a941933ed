//! Gathers lines into statements, and runs them.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Stdout, Write};
use std::time::Instant;

use anyhow::{Context, Result, anyhow, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use rustyline::error::ReadlineError;
use sortie_sql::{Connection, Statement};

use super::Options;
use super::format::Printer;
use super::pending::{Pending, first_len, is_complete};

const HELP: &str = ".tables   list the tables and views
.schema   print the statements that made them
.quit     leave; so does Ctrl-D. Ctrl-C stops a query";

pub struct Shell<'a> {
    db: &'a Connection,
    options: &'a Options,
    printer: Printer<'a>,
    /// It is flushed after each statement.
    out: BufWriter<Stdout>,
    pending: Pending,
    /// The line on which that starts, if the lines are a script's.
    start: Option<usize>,
    failures: usize,
}

impl<'a> Shell<'a> {
    pub fn new(db: &'a Connection, options: &'a Options) -> Self {
        Self {
            db,
            options,
            printer: Printer::new(options.format, db.sqlite()),
            out: BufWriter::with_capacity(1 << 16, io::stdout()),
            pending: Pending::default(),
            start: None,
            failures: 0,
        }
    }

    /// Runs all of a script, and then fails if any of it has.
    pub fn script(mut self, input: impl Read) -> Result<()> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        let input = BufReader::new(decoder.utf8_passthru(true).strip_bom(true).build(input));
        for (line, number) in input.split(b'\n').zip(1..) {
            let line = String::from_utf8(line?)
                .ok()
                .filter(|line| !line.contains('\0'));
            let line = line.with_context(|| format!("line {number} is not text in UTF-8"))?;
            if self.pending.text.is_empty() && self.options.sql.is_none() {
                self.start = Some(number);
            }
            if !self.line(line.strip_suffix('\r').unwrap_or(&line))? {
                break;
            }
        }
        self.run_pending()?;
        match self.failures {
            0 => Ok(()),
            1 => bail!("a statement failed"),
            count => bail!("{count} statements failed"),
        }
    }

    pub fn prompt(mut self) -> Result<()> {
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
            let line = match editor.readline(if self.pending.text.is_empty() {
                "sortie> "
            } else {
                "   ...> "
            }) {
                Ok(line) => line,
                Err(ReadlineError::Interrupted) => {
                    self.pending = Pending::default();
                    continue;
                }
                Err(ReadlineError::Eof) => return Ok(()),
                Err(error) => return Err(error.into()),
            };
            let entry = format!("{}{line}", self.pending.text);
            if entry.starts_with('.') || is_complete(&entry) {
                editor.add_history_entry(entry)?;
                let _ = editor.append_history(&history);
            }
            if !self.line(&line)? {
                return Ok(());
            }
        }
    }

    /// Takes one line of input, and says whether to go on.
    fn line(&mut self, line: &str) -> Result<bool> {
        if self.pending.text.is_empty() {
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
                text if text.starts_with('.') => Err(anyhow!("{text} is not a command; try .help")),
                text if text.starts_with("--") && text.contains('\r') => Err(anyhow!(
                    "lines end with CR alone, so a comment hides all the rest; save them with LF"
                )),
                text if text.is_empty() || text.starts_with("--") || text.starts_with('#') => {
                    Ok(())
                }
                _ => return self.add(line).map(|()| true),
            };
            return self.report(done).map(|()| true);
        }
        self.add(line).map(|()| true)
    }

    fn add(&mut self, line: &str) -> Result<()> {
        match self.pending.add(line) {
            true => self.run_pending(),
            false => Ok(()),
        }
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
        let place = self.start.map(|line| format!("line {line}: "));
        eprintln!("error: {}{error}", place.unwrap_or_default());
        self.failures += 1;
        Ok(())
    }

    fn run_pending(&mut self) -> Result<()> {
        let pending = std::mem::take(&mut self.pending).text;
        let mut sql = &pending[..];
        while !sql.is_empty() {
            let start = Instant::now();
            let outcome = match self.db.prepare_first(sql) {
                Ok((statement, rest)) => {
                    sql = rest;
                    self.statement(statement, start)
                }
                Err(error) => {
                    sql = &sql[first_len(sql)..];
                    Err(error.into())
                }
            };
            self.report(outcome)?;
        }
        Ok(())
    }

    fn statement(&mut self, mut statement: Statement, start: Instant) -> Result<()> {
        if statement.is_empty() {
            return Ok(());
        }
        let rows = statement.run()?;
        if self.options.explain {
            eprintln!("{}", rows.placement());
        }
        let written = self.printer.print(rows, &mut self.out);
        self.out.flush()?;
        if self.options.timer {
            eprintln!("time: {:.3} ms", start.elapsed().as_secs_f64() * 1e3);
        }
        written
    }
}

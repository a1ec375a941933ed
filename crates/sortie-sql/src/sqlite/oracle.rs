//! Has SQLite work out an expression, so that its rules for text and dates are written only once.

use std::ops::Range;

use rusqlite::ffi;
use rusqlite::types::ValueRef;
use rustc_hash::FxHashMap;

use super::{Handle, Prepared};
use crate::Result;

/// The most expressions that stay prepared.
const KEPT: usize = 256;
/// The most parameters of a statement that works out several rows.
const MOST_BOUND: usize = 24;

/// A private, empty database. The application's hooks do not see it, and each thread can have one.
#[derive(Default)]
pub(crate) struct Oracle {
    /// They are finalised before the connection is closed.
    statements: FxHashMap<String, Prepared>,
    /// It is opened when it is first needed.
    connection: Option<rusqlite::Connection>,
}

impl Oracle {
    /// Whether SQLite may be used on several threads.
    pub fn allows_threads() -> bool {
        // SAFETY: it only reads how SQLite was compiled.
        unsafe { ffi::sqlite3_threadsafe() != 0 }
    }

    fn prepare(&mut self, sql: &str) -> Result<Prepared> {
        let connection = match &mut self.connection {
            Some(connection) => connection,
            none => none.insert(rusqlite::Connection::open_in_memory()?),
        };
        // SAFETY: see the order of the fields.
        Prepared::new(unsafe { Handle::new(connection) }, sql)
    }

    /// The value of an expression whose parameters are `arguments`.
    pub fn evaluate<'a>(
        &mut self,
        expression: &str,
        arguments: impl IntoIterator<Item = ValueRef<'a>>,
    ) -> Result<ValueRef<'_>> {
        if !self.statements.contains_key(expression) {
            if self.statements.len() == KEPT {
                self.statements.clear();
            }
            let statement = self.prepare(&format!("SELECT {expression}"))?;
            self.statements.insert(expression.into(), statement);
        }
        let statement = self
            .statements
            .get_mut(expression)
            .expect("it was just prepared");
        statement.reset();
        for (parameter, value) in arguments.into_iter().enumerate() {
            statement.bind(parameter, value)?;
        }
        statement.step()?;
        Ok(statement.get(0))
    }

    /// Gives `take` the value of an expression for each of some rows. `argument` gives a row's
    /// parameter, of which there are `count`.
    pub fn evaluate_all<'a>(
        &mut self,
        (expression, count): (&str, usize),
        rows: Range<usize>,
        argument: impl Fn(usize, usize) -> ValueRef<'a>,
        mut take: impl FnMut(ValueRef) -> Result<()>,
    ) -> Result<()> {
        let together = (MOST_BOUND / count.max(1)).max(1);
        let whole = if rows.len() < 8 * together {
            0
        } else {
            rows.len() / together
        };
        if whole > 0 {
            // Starting a statement takes longer than most functions do, so it has several rows.
            let copies = (0..together).map(|copy| renumbered(expression, copy * count));
            let mut statement =
                self.prepare(&format!("SELECT {}", Vec::from_iter(copies).join(", ")))?;
            for first in rows.clone().step_by(together).take(whole) {
                statement.reset();
                for parameter in 0..statement.parameters() {
                    let value = argument(first + parameter / count, parameter % count);
                    // SAFETY: the value outlasts the statement.
                    unsafe { statement.bind_with(parameter, value, ffi::SQLITE_STATIC())? };
                }
                statement.step()?;
                (0..together).try_for_each(|column| take(statement.get(column)))?;
            }
        }
        for row in rows.skip(whole * together) {
            take(self.evaluate(
                expression,
                (0..count).map(|position| argument(row, position)),
            )?)?;
        }
        Ok(())
    }
}

/// An expression with some number added to that of each parameter. It has no other `?`.
fn renumbered(expression: &str, by: usize) -> String {
    let mut parts = expression.split('?');
    let start = parts.next().unwrap_or_default().to_string();
    parts.fold(start, |text, part| {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_digit());
        let number: usize = part[..part.len() - rest.len()].parse().unwrap_or(0);
        format!("{text}?{}{rest}", number + by)
    })
}

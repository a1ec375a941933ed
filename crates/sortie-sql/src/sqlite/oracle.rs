//! Has SQLite work out an expression, so that its rules for text and dates are written only once.

use rusqlite::types::ValueRef;
use rustc_hash::FxHashMap;

use super::{Handle, Prepared};
use crate::Result;

/// The most expressions that stay prepared.
const KEPT: usize = 256;

/// A private, empty database. The application's hooks do not see it, and each thread can have one.
pub(crate) struct Oracle {
    /// They are finalised before the connection is closed.
    statements: FxHashMap<String, Prepared>,
    connection: rusqlite::Connection,
}

impl Oracle {
    pub fn new() -> Result<Self> {
        Ok(Self {
            statements: FxHashMap::default(),
            connection: rusqlite::Connection::open_in_memory()?,
        })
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
            // SAFETY: see the order of the fields.
            let handle = unsafe { Handle::new(&self.connection) };
            let statement = Prepared::new(handle, &format!("SELECT {expression}"))?;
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
}

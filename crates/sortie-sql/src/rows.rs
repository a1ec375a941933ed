//! The rows that a statement gives.

use std::sync::Arc;
use std::time::Instant;

use rusqlite::ffi;
use rusqlite::types::{FromSql, FromSqlError, ValueRef};

use crate::auto::Observed;
use crate::engine::Answer;
use crate::results::Part;
use crate::sqlite::Prepared;
use crate::{Connection, Error, Placement, Result};

/// A statement that SQLite is running.
pub(crate) struct Stepped<'s> {
    connection: &'s Connection,
    prepared: &'s mut Prepared,
    sql: &'s str,
    /// What the next step gives, if that is known.
    pending: Option<bool>,
    start: Instant,
    /// The seconds that its first step took.
    first: f64,
}

impl Drop for Stepped<'_> {
    fn drop(&mut self) {
        self.prepared.reset();
        let steps = self.prepared.take_count(ffi::SQLITE_STMTSTATUS_VM_STEP);
        if let Ok(mut engine) = self.connection.engine.try_borrow_mut() {
            let (first, all) = (self.first, self.start.elapsed().as_secs_f64());
            engine.observe(self.sql, Observed { steps, first, all });
        }
    }
}

pub(crate) enum Source<'s> {
    /// With the position of the next row.
    Device {
        parts: Vec<Part>,
        part: usize,
        next: usize,
    },
    Sqlite(Stepped<'s>),
}

/// The rows of one run of a [`Statement`](crate::Statement).
pub struct Rows<'s> {
    pub(crate) source: Source<'s>,
    names: Arc<[String]>,
    placement: Placement,
}

impl<'s> Rows<'s> {
    pub(crate) fn of_device(
        Answer {
            parts,
            names,
            placement,
        }: Answer,
    ) -> Self {
        let source = Source::Device {
            parts,
            part: 0,
            next: 0,
        };
        Self {
            source,
            names,
            placement,
        }
    }

    /// Runs a statement to its first row, for some reason in SQLite.
    pub(crate) fn of_sqlite(
        connection: &'s Connection,
        prepared: &'s mut Prepared,
        sql: &'s str,
        why: String,
    ) -> Result<Self> {
        prepared.take_count(ffi::SQLITE_STMTSTATUS_VM_STEP);
        let start = Instant::now();
        let pending = Some(prepared.step()?);
        let (first, names) = (
            start.elapsed().as_secs_f64(),
            prepared.column_names().into(),
        );
        Ok(Self {
            source: Source::Sqlite(Stepped {
                connection,
                prepared,
                sql,
                pending,
                start,
                first,
            }),
            names,
            placement: Placement::Sqlite(why),
        })
    }

    /// Where the statement runs.
    pub fn placement(&self) -> &Placement {
        &self.placement
    }

    /// The names of the columns.
    pub fn column_names(&self) -> &[String] {
        &self.names
    }

    /// The next row, if there is one.
    #[allow(clippy::should_implement_trait, reason = "a row borrows from its rows")]
    #[inline]
    pub fn next(&mut self) -> Result<Option<Row<'_>>> {
        let values = match &mut self.source {
            Source::Device { parts, part, next } => {
                while parts.get(*part).is_some_and(|part| *next == part.len) {
                    (*part, *next) = (*part + 1, 0);
                }
                *next += 1;
                parts.get(*part).map(|part| Values::Device(part, *next - 1))
            }
            Source::Sqlite(Stepped {
                prepared, pending, ..
            }) => {
                // After its end or an error, another step would run the statement again.
                let more = pending.replace(false).map_or_else(|| prepared.step(), Ok)?;
                *pending = (!more).then_some(false);
                more.then_some(Values::Sqlite(prepared))
            }
        };
        Ok(values.map(|values| Row {
            values,
            names: &self.names,
        }))
    }
}

impl std::fmt::Debug for Rows<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Rows")
            .field(&self.names)
            .field(&self.placement)
            .finish()
    }
}

#[derive(Clone, Copy)]
enum Values<'r> {
    Device(&'r Part, usize),
    Sqlite(&'r Prepared),
}

/// One row of a result. Columns count from 0.
#[derive(Clone, Copy)]
pub struct Row<'r> {
    values: Values<'r>,
    names: &'r [String],
}

impl<'r> Row<'r> {
    /// Its values, in order.
    #[inline]
    pub fn values(self) -> impl ExactSizeIterator<Item = ValueRef<'r>> {
        (0..self.names.len()).map(move |column| self.value(column))
    }

    #[inline]
    fn value(self, column: usize) -> ValueRef<'r> {
        match self.values {
            Values::Device(part, row) => part.get(row, column),
            Values::Sqlite(prepared) => prepared.get(column),
        }
    }

    /// One value as SQLite has it.
    #[inline]
    pub fn get_ref(&self, column: usize) -> Result<ValueRef<'r>> {
        match column < self.names.len() {
            true => Ok(self.value(column)),
            false => Err(rusqlite::Error::InvalidColumnIndex(column).into()),
        }
    }

    /// One value as a Rust type.
    #[inline]
    pub fn get<T: FromSql>(&self, column: usize) -> Result<T> {
        let value = self.get_ref(column)?;
        T::column_result(value).map_err(|error| {
            Error::Sqlite(match error {
                FromSqlError::InvalidType => rusqlite::Error::InvalidColumnType(
                    column,
                    self.names[column].clone(),
                    value.data_type(),
                ),
                error => rusqlite::Error::FromSqlConversionFailure(
                    column,
                    value.data_type(),
                    error.into(),
                ),
            })
        })
    }
}

impl std::fmt::Debug for Row<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_list().entries(self.values()).finish()
    }
}

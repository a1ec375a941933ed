//! A prepared statement, and the rows that it gives.

use std::sync::Arc;
use std::time::Instant;

use rusqlite::ffi;
use rusqlite::types::{FromSql, FromSqlError, ToSql, ValueRef};

use crate::auto::Observed;
use crate::engine::Answer;
use crate::results::Part;
use crate::sqlite::Prepared;
use crate::value::Value;
use crate::{Connection, Error, Offload, Placement, Result, plan};

/// A prepared statement, made by [`Connection::prepare`]. Where it runs is decided each time.
pub struct Statement<'c> {
    connection: &'c Connection,
    prepared: Prepared,
    sql: String,
    is_query: bool,
    offload: Option<Offload>,
    parameters: Vec<Value>,
    /// Gives back what is bound to it, which is the one way to read a `ToSql`.
    echo: Option<rusqlite::Statement<'c>>,
}

impl<'c> Statement<'c> {
    pub(crate) fn first<'s>(
        connection: &'c Connection,
        script: &'s str,
    ) -> Result<(Self, &'s str)> {
        let (prepared, len) = Prepared::first_of_many(connection.handle(), script)?;
        let (sql, rest) = script.split_at(len);
        let query = plan::query(sql).filter(|_| prepared.is_read_only());
        let statement = Self {
            connection,
            is_query: query.is_some(),
            parameters: vec![Value::Null; prepared.parameters()],
            offload: None,
            echo: None,
            prepared,
            sql: query.unwrap_or(sql).into(),
        };
        Ok((statement, rest))
    }

    /// Whether it was made from nothing but comments.
    pub fn is_empty(&self) -> bool {
        self.prepared.is_empty()
    }

    /// Whether it is a `SELECT`.
    pub fn is_query(&self) -> bool {
        self.is_query
    }

    /// Sets where it runs, in place of the connection's setting.
    pub fn set_offload(&mut self, offload: Offload) {
        self.offload = Some(offload);
    }

    /// The names of its columns.
    pub fn column_names(&self) -> Vec<String> {
        self.prepared.column_names()
    }

    /// The number of its parameters.
    pub fn parameter_count(&self) -> usize {
        self.parameters.len()
    }

    /// The name of a parameter, such as `:id`. Parameters count from 1, as in SQLite.
    pub fn parameter_name(&self, index: usize) -> Option<String> {
        self.prepared.parameter_name(index.checked_sub(1)?)
    }

    /// Sets a parameter, counted from 1. It keeps its value from run to run.
    pub fn bind(&mut self, index: usize, value: impl ToSql) -> Result<()> {
        let echo = match &mut self.echo {
            Some(echo) => echo,
            none => none.insert(self.connection.sqlite().prepare("SELECT ?")?),
        };
        let value = echo.query_row([value], |row| row.get_ref(0).map(Value::from))?;
        let Some(place) = index
            .checked_sub(1)
            .and_then(|index| self.parameters.get_mut(index))
        else {
            return Err(Error::sqlite(
                ffi::SQLITE_RANGE,
                format!("there is no parameter {index}"),
            ));
        };
        self.prepared.reset();
        self.prepared.bind(index - 1, value.as_ref())?;
        *place = value;
        Ok(())
    }

    /// Sets a parameter by its name, such as `:id`.
    pub fn bind_named(&mut self, name: &str, value: impl ToSql) -> Result<()> {
        let index = self.prepared.parameter_named(name);
        self.bind(
            index.ok_or_else(|| rusqlite::Error::InvalidParameterName(name.into()))? + 1,
            value,
        )
    }

    /// Sets all its parameters, and runs it.
    pub fn query(&mut self, parameters: &[&dyn ToSql]) -> Result<Rows<'_>> {
        if parameters.len() != self.parameters.len() {
            return Err(rusqlite::Error::InvalidParameterCount(
                parameters.len(),
                self.parameters.len(),
            )
            .into());
        }
        for (value, index) in parameters.iter().zip(1..) {
            self.bind(index, value)?;
        }
        self.run()
    }

    /// Sets all its parameters, and runs it to its end.
    pub fn execute(&mut self, parameters: &[&dyn ToSql]) -> Result<()> {
        let mut rows = self.query(parameters)?;
        while rows.next()?.is_some() {}
        Ok(())
    }

    /// Runs it with the parameters that have been bound: on a device to its end, or in SQLite to its
    /// first row.
    pub fn run(&mut self) -> Result<Rows<'_>> {
        self.prepared.reset();
        let outcome = match self.connection.engine.try_borrow_mut() {
            _ if !self.is_query => Err("it is not a SELECT".into()),
            Ok(mut engine) => engine.run(&self.sql, &self.parameters, self.offload)?,
            Err(_) => Err("another query is running".into()),
        };
        let (source, names, placement) = match outcome {
            Ok(Answer {
                parts,
                names,
                placement,
            }) => (
                Source::Device {
                    parts,
                    part: 0,
                    next: 0,
                },
                names,
                placement,
            ),
            Err(why) => {
                self.prepared.take_count(ffi::SQLITE_STMTSTATUS_VM_STEP);
                let start = Instant::now();
                let pending = Some(self.prepared.step()?);
                let names = self.prepared.column_names().into();
                let stepped = Stepped {
                    connection: self.connection,
                    prepared: &mut self.prepared,
                    sql: &self.sql,
                    pending,
                    start,
                    first: start.elapsed().as_secs_f64(),
                };
                (Source::Sqlite(stepped), names, Placement::Sqlite(why))
            }
        };
        Ok(Rows {
            source,
            names,
            placement,
        })
    }
}

impl std::fmt::Debug for Statement<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Statement").field(&self.sql).finish()
    }
}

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

/// The rows of one run of a [`Statement`].
pub struct Rows<'s> {
    pub(crate) source: Source<'s>,
    names: Arc<[String]>,
    placement: Placement,
}

impl Rows<'_> {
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

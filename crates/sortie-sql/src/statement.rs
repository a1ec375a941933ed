//! A prepared statement.

use rusqlite::ffi;
use rusqlite::types::ToSql;

use crate::sqlite::Prepared;
use crate::value::Value;
use crate::{Connection, Error, Offload, Result, Rows, plan};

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
        match outcome {
            Ok(answer) => Ok(Rows::of_device(answer)),
            Err(why) => Rows::of_sqlite(self.connection, &mut self.prepared, &self.sql, why),
        }
    }
}

impl std::fmt::Debug for Statement<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Statement").field(&self.sql).finish()
    }
}

//! A virtual table that runs a query at each read.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_int};
use std::sync::Arc;

use rusqlite::types::{Null, ToSqlOutput, ValueRef};
use rusqlite::vtab::{
    self, Context, CreateVTab, Filters, IndexConstraintOp, IndexInfo, VTab, VTabConfig,
    VTabConnection, VTabCursor, VTabKind,
};
use rusqlite::{Result, ffi};
use sortie_sql::{Row, Rows, Statement};

use crate::anchor::{self, Anchor};
use crate::host::{Host, failure, guarded};

const USAGE: &str = "write CREATE VIRTUAL TABLE temp.name USING sortie('SELECT ...'), \
    and after the query offload=auto, prefer, require or never if you like";

#[repr(C)]
pub(crate) struct Table {
    base: ffi::sqlite3_vtab,
    query: Arc<Query>,
}

struct Query {
    anchor: Anchor,
    sql: String,
    offload: String,
    /// The names of its outputs. A hidden column for each parameter follows them.
    columns: Vec<String>,
    parameters: usize,
}

/// The `CREATE TABLE` that declares a statement's outputs and parameters.
fn declaration(statement: &Statement) -> String {
    let (mut taken, mut columns) = (Vec::new(), Vec::new());
    let outputs = statement
        .column_names()
        .into_iter()
        .map(|name| (name.clone(), name, ""));
    let parameters = (1..=statement.parameter_count()).map(|index| {
        let name = statement
            .parameter_name(index)
            .unwrap_or(format!("?{index}"));
        (
            name.trim_start_matches([':', '@', '$']).into(),
            name,
            "HIDDEN",
        )
    });
    for (short, full, kind) in outputs.chain(parameters) {
        let numbered = (1..).map(|number| format!("{full}:{number}"));
        let mut names = [short, full.clone()].into_iter().chain(numbered);
        let name = names
            .find(|name| !taken.contains(&name.to_ascii_lowercase()))
            .unwrap_or_default();
        columns.push(format!("\"{}\" {kind}", vtab::escape_double_quote(&name)));
        taken.push(name.to_ascii_lowercase());
    }
    format!("CREATE TABLE x({})", columns.join(", "))
}

// SAFETY: it is `repr(C)`, and starts with SQLite's part.
unsafe impl<'vtab> VTab<'vtab> for Table {
    type Aux = Arc<Host>;
    type Cursor = Cursor;

    fn connect(
        db: &mut VTabConnection,
        host: Option<&Arc<Host>>,
        module: &[u8],
        schema: &[u8],
        _: &[u8],
        args: &[&[u8]],
    ) -> Result<(Cow<'static, CStr>, Self)> {
        // So a database's own schema can neither hold such a table nor read one.
        db.config(VTabConfig::DirectOnly)?;
        let (schema, args) = match module == anchor::TABLE.as_bytes() {
            true => (&b"temp"[..], &[&b"SELECT 1"[..]][..]),
            false => (schema, args),
        };
        guarded(|| {
            let (Some(host), b"temp", [sql, options @ ..]) = (host, schema, args) else {
                return Err(failure(USAGE).into());
            };
            let offload =
                match Vec::from_iter(options.iter().map(|option| vtab::parameter(option).ok()))[..]
                {
                    [] => "auto".into(),
                    [Some(("offload", ref offload))] => offload.to_string(),
                    _ => return Err(failure(USAGE).into()),
                };
            let sql = vtab::dequote(str::from_utf8(sql).map_err(failure)?).into_owned();
            let statement = host.prepare(&sql, &offload)?;
            let declaration = CString::new(declaration(&statement)).map_err(failure)?;
            let (columns, parameters) = (statement.column_names(), statement.parameter_count());
            let query = Arc::new(Query {
                anchor: Anchor::new(host),
                sql,
                offload,
                columns,
                parameters,
            });
            Ok((
                declaration.into(),
                Self {
                    base: ffi::sqlite3_vtab::default(),
                    query,
                },
            ))
        })
    }

    fn best_index(&self, info: &mut IndexInfo) -> Result<bool> {
        let (mut given, mut wanted) = (Vec::new(), Vec::new());
        for (constraint, mut usage) in info.constraints_and_usages() {
            let parameter = usize::try_from(constraint.column())
                .ok()
                .and_then(|column| column.checked_sub(self.query.columns.len()));
            let is_equality =
                constraint.operator() == IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_EQ;
            let Some(parameter) =
                parameter.filter(|parameter| is_equality && !given.contains(parameter))
            else {
                continue;
            };
            wanted.push(parameter);
            if constraint.is_usable() {
                given.push(parameter);
                usage.set_argv_index(given.len() as c_int);
                usage.set_omit(true);
            }
        }
        info.set_idx_str(&String::from_iter(
            given.iter().map(|parameter| format!("{parameter} ")),
        ));
        // Each read runs the query, so it had better be the outer loop of a join.
        info.set_estimated_cost(1e9);
        Ok(wanted.iter().all(|parameter| given.contains(parameter)))
    }

    fn open(&mut self) -> Result<Cursor> {
        Ok(Cursor {
            base: ffi::sqlite3_vtab_cursor::default(),
            reading: None,
            arguments: Vec::new(),
            rowid: 0,
            query: self.query.clone(),
        })
    }
}

impl CreateVTab<'_> for Table {
    const KIND: VTabKind = VTabKind::Default;
}

/// A running statement. Each field borrows from the next, and the statement from the query's host.
struct Reading {
    row: Option<Row<'static>>,
    rows: *mut Rows<'static>,
    statement: *mut Statement<'static>,
    query: Arc<Query>,
}

impl Drop for Reading {
    fn drop(&mut self) {
        self.row = None;
        // SAFETY: both came from boxes, what borrowed from them is gone, and the host is in an `Arc`.
        unsafe {
            let was_on_device =
                !self.rows.is_null() && Box::from_raw(self.rows).placement().is_device();
            let host = self.query.anchor.host();
            host.keep(
                &self.query.sql,
                *Box::from_raw(self.statement),
                was_on_device,
            );
        }
    }
}

#[repr(C)]
pub(crate) struct Cursor {
    base: ffi::sqlite3_vtab_cursor,
    reading: Option<Reading>,
    arguments: Vec<rusqlite::types::Value>,
    rowid: i64,
    query: Arc<Query>,
}

// SAFETY: it is `repr(C)`, and starts with SQLite's part.
unsafe impl VTabCursor for Cursor {
    fn filter(&mut self, _: c_int, given: Option<&str>, values: &Filters) -> Result<()> {
        (self.reading, self.rowid) = (None, 0);
        self.arguments = vec![Null.into(); self.query.parameters];
        // SAFETY: the host is on the heap, and outlives the reading.
        let (query, host) = (&self.query, unsafe {
            &*Arc::as_ptr(self.query.anchor.host())
        });
        self.reading = Some(host.nest(|| {
            let mut statement = host.prepare(&query.sql, &query.offload)?;
            let parameters = given
                .unwrap_or_default()
                .split_whitespace()
                .filter_map(|number| number.parse::<usize>().ok());
            for (parameter, value) in parameters.zip(values.iter()) {
                statement.bind(parameter + 1, ToSqlOutput::Borrowed(value))?;
                self.arguments[parameter] = value.try_into().map_err(failure)?;
            }
            let mut reading = Reading {
                row: None,
                rows: std::ptr::null_mut(),
                statement: Box::into_raw(statement.into()),
                query: query.clone(),
            };
            // SAFETY: nothing else uses the statement until the rows are dropped.
            let rows = host.run(unsafe { &mut *reading.statement })?;
            if rows.column_names() != query.columns {
                return Err(
                    failure("the query's columns have changed; create its table again").into(),
                );
            }
            reading.rows = Box::into_raw(rows.into());
            Ok(reading)
        })?);
        self.next()
    }

    fn next(&mut self) -> Result<()> {
        let Some(reading) = &mut self.reading else {
            return Ok(());
        };
        (reading.row, self.rowid) = (None, self.rowid + 1);
        // SAFETY: the row that borrowed from the rows is gone.
        reading.row = self
            .query
            .anchor
            .host()
            .nest(|| unsafe { &mut *reading.rows }.next())?;
        Ok(())
    }

    fn eof(&self) -> bool {
        self.reading
            .as_ref()
            .is_none_or(|reading| reading.row.is_none())
    }

    fn column(&self, context: &mut Context, column: c_int) -> Result<()> {
        let (row, column) = (
            self.reading.as_ref().and_then(|reading| reading.row),
            column as usize,
        );
        let value = match (column.checked_sub(self.query.columns.len()), row) {
            (Some(parameter), _) => self
                .arguments
                .get(parameter)
                .map_or(ValueRef::Null, ValueRef::from),
            (None, Some(row)) => guarded(|| row.get_ref(column))?,
            (None, None) => ValueRef::Null,
        };
        context.set_result(&ToSqlOutput::Borrowed(value))
    }

    fn rowid(&self) -> Result<i64> {
        Ok(self.rowid)
    }
}

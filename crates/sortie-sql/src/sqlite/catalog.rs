//! A connection's tables, views and functions, and the read transactions that keep them still.

use std::ffi::CString;
use std::ptr;
use std::sync::Arc;

use rusqlite::ffi;
use rustc_hash::FxHashMap;

use super::{Handle, Prepared, integer, quoted, string, text};
use crate::Result;
use crate::error::decline;
use crate::value::{Affinity, Collation, Value};

/// An ordinary table.
#[derive(Debug)]
pub(crate) struct Table {
    pub schema: String,
    pub name: String,
    pub root: u32,
    pub columns: Vec<Column>,
    /// A name of the rowid that no column hides. It is the column after the last.
    pub rowid: Option<&'static str>,
    /// The column that is another name for the rowid.
    pub alias: Option<usize>,
    /// An `ORDER BY` that gives the rows as they are stored.
    pub stored_order: String,
    /// The columns of each unique index.
    pub keys: Vec<Vec<usize>>,
}

#[derive(Debug)]
pub(crate) struct Column {
    pub name: String,
    pub affinity: Affinity,
    pub collation: Collation,
    /// Its position in a record. A virtual generated column has none.
    pub field: Option<usize>,
}

impl Table {
    pub fn sql_name(&self) -> String {
        format!("{}.{}", quoted(&self.schema), quoted(&self.name))
    }

    pub fn is(&self, other: &Self) -> bool {
        (self.root, &self.schema) == (other.root, &other.schema)
    }

    pub fn is_rowid(&self, column: usize) -> bool {
        column == self.columns.len() || Some(column) == self.alias
    }

    /// A query for some columns of every row.
    pub fn select(&self, columns: &[usize]) -> String {
        let name = |&index: &usize| match self.columns.get(index) {
            Some(column) => quoted(&column.name),
            None => self.rowid.unwrap_or("NULL").into(),
        };
        let names = Vec::from_iter(columns.iter().map(name).chain(["0".into()]));
        format!("SELECT {} FROM {}", names.join(", "), self.sql_name())
    }
}

#[derive(Clone)]
pub(crate) enum Relation {
    Table(Arc<Table>),
    View { schema: String, sql: Arc<str> },
}

/// What a function is, by its name and number of arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Function {
    Scalar,
    Aggregate,
    /// It may give another value for the same arguments.
    Volatile,
    /// The application or an extension defined or replaced it.
    Foreign,
}

/// What a schema holds now. While it is the same, no table has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Version {
    data: u32,
    /// The epoch, for a schema that could have been detached and attached again.
    attachment: u64,
}

/// A statement that holds a read transaction while it stands on its first row. SQLite prepares it
/// again whenever a schema, a function or a setting has changed what statements mean.
struct Sentinel {
    schema: String,
    statement: Prepared,
    held: bool,
    /// Whether nothing else holds the transaction.
    alone: bool,
}

pub(crate) struct Catalog {
    pub db: Handle,
    /// Goes up whenever what was looked up before may be stale.
    pub epoch: u64,
    sentinels: Vec<Sentinel>,
    probe: Option<Prepared>,
    relations: FxHashMap<(Option<String>, String), Relation>,
    functions: FxHashMap<String, Vec<(i64, Function)>>,
}

/// Compares text in ways that tell whether a built-in collation has been replaced.
const COLLATIONS_ARE_BUILT_IN: &str = "
    SELECT 'B' < 'a' AND '10' < '9' AND 'a' < 'a ' AND 'z' < '\u{e9}' AND 'a-c' < 'ab'
       AND 'a' = 'A' COLLATE NOCASE AND '_' < 'B' COLLATE NOCASE AND '10' < '9' COLLATE NOCASE
       AND '\u{c9}' < '\u{e9}' COLLATE NOCASE AND 'z' < '\u{c9}' COLLATE NOCASE
       AND 'a' < 'a ' COLLATE NOCASE AND 'a' = 'a ' COLLATE RTRIM AND 'B' < 'a' COLLATE RTRIM
       AND ' a' < 'a' COLLATE RTRIM AND 'a' < 'a\t' COLLATE RTRIM AND '10' < '9' COLLATE RTRIM
       AND 'B' < 'a' COLLATE BINARY AND '10' < '9' COLLATE BINARY";

impl Catalog {
    pub fn new(db: Handle) -> Self {
        Self {
            db,
            epoch: 0,
            sentinels: Vec::new(),
            probe: None,
            relations: FxHashMap::default(),
            functions: FxHashMap::default(),
        }
    }

    pub fn forget(&mut self) {
        self.epoch += 1;
        self.relations.clear();
        self.functions.clear();
    }

    /// Without its sentinels, it cannot tell what has changed meanwhile.
    pub fn finalize_statements(&mut self) {
        (self.sentinels, self.probe) = (Vec::new(), None);
        self.forget();
    }

    /// Holds a read transaction on a schema until [`release`](Self::release).
    pub fn hold(&mut self, schema: &str) -> Result<()> {
        let known = self
            .sentinels
            .iter()
            .position(|known| known.schema == schema);
        let position = known.unwrap_or(self.sentinels.len());
        if known.is_none() {
            let sql = format!(
                "SELECT 1 FROM {}.sqlite_master UNION ALL SELECT 1",
                quoted(schema)
            );
            self.sentinels.push(Sentinel {
                schema: schema.into(),
                statement: Prepared::new(self.db, &sql)?,
                held: false,
                alone: false,
            });
        }
        let sentinel = &mut self.sentinels[position];
        if sentinel.held {
            return Ok(());
        }
        // SAFETY: the connection is open.
        let automatic = unsafe { ffi::sqlite3_get_autocommit(self.db.0) } != 0;
        sentinel.alone = automatic && self.db.transaction(schema) == ffi::SQLITE_TXN_NONE;
        let stepped = sentinel.statement.step();
        sentinel.held = stepped.is_ok();
        if sentinel
            .statement
            .take_count(ffi::SQLITE_STMTSTATUS_REPREPARE)
            > 0
            || !sentinel.held
        {
            self.forget();
        }
        stepped.map(drop)
    }

    pub fn release(&mut self) {
        for sentinel in self.sentinels.iter_mut().filter(|sentinel| sentinel.held) {
            sentinel.statement.reset();
            sentinel.held = false;
        }
    }

    /// Ends a schema's read transaction and starts another, if nothing else depends on it. Says
    /// whether it did.
    pub fn hold_anew(&mut self, schema: &str) -> Result<bool> {
        let held = self.sentinels.iter_mut().filter(|sentinel| sentinel.held);
        // SQLite ends a transaction only once no statement at all is reading.
        let [sentinel] = &mut Vec::from_iter(held)[..] else {
            return Ok(false);
        };
        if !sentinel.alone {
            return Ok(false);
        }
        self.release();
        let ended = self.db.transaction(schema) == ffi::SQLITE_TXN_NONE;
        self.hold(schema)?;
        Ok(ended)
    }

    pub fn is_writing(&self, schema: &str) -> bool {
        self.db.transaction(schema) == ffi::SQLITE_TXN_WRITE
    }

    /// The version of a schema that is held, unless it can change without notice.
    pub fn version(&self, schema: &str) -> Option<Version> {
        // `sqlite3_deserialize` swaps one such database for another, and restarts the counter.
        let swappable = self
            .db
            .vfs(schema)
            .is_some_and(|vfs| vfs.starts_with("memdb"));
        // SAFETY: it gives an `unsigned`.
        let data = unsafe {
            self.db
                .control(schema, ffi::SQLITE_FCNTL_DATA_VERSION, 0_u32)?
        };
        let attachment = if schema == "main" { 0 } else { self.epoch };
        (!self.is_writing(schema) && !swappable).then_some(Version { data, attachment })
    }

    /// The size of all the connection's databases.
    pub fn bytes(&self) -> Result<i64> {
        let size = |row: Vec<Value>| {
            let schema = quoted(&string(&row[1]));
            let pragma = |name: &str| self.db.value(&format!("PRAGMA {schema}.{name}"));
            Ok(integer(&pragma("page_count")?) * integer(&pragma("page_size")?))
        };
        self.db
            .rows("PRAGMA database_list")?
            .into_iter()
            .map(size)
            .sum()
    }

    /// Fails if `sqlite3_interrupt` has been called since a schema was held.
    pub fn check_interrupt(&mut self) -> Result<()> {
        let probe = match &mut self.probe {
            Some(probe) => probe,
            none => none.insert(Prepared::new(self.db, "SELECT 1")?),
        };
        let stepped = probe.step();
        probe.reset();
        stepped.map(drop)
    }

    /// The table or view that SQLite would take a name for.
    pub fn relation(&mut self, schema: Option<&str>, name: &str) -> Result<Relation> {
        let key = (
            schema.map(str::to_ascii_lowercase),
            name.to_ascii_lowercase(),
        );
        if let Some(known) = self.relations.get(&key) {
            return Ok(known.clone());
        }
        let mut found = self
            .db
            .rows(&format!("PRAGMA table_list({})", quoted(name)))?;
        found
            .retain(|row| schema.is_none_or(|schema| string(&row[0]).eq_ignore_ascii_case(schema)));
        found.sort_by_key(|row| string(&row[0]) != "temp");
        let Some(row) = found.first().filter(|_| !key.1.starts_with("sqlite_")) else {
            return decline(format!("{name} is not an ordinary table"));
        };
        let (schema, name) = (string(&row[0]), string(&row[1]));
        self.hold(&schema)?;
        let (of, literal) = (quoted(&schema), name.replace('\'', "''"));
        let entry = |column: &str| {
            let kind = "type IN ('table', 'view')";
            let sql = format!("SELECT {column} FROM {of}.sqlite_master WHERE {kind} AND name = ");
            self.db.value(&format!("{sql}'{literal}'"))
        };
        let relation = match string(&row[2]).as_str() {
            "view" => Relation::View {
                sql: string(&entry("sql")?).into(),
                schema,
            },
            "virtual" => return decline(format!("{name} is a virtual table")),
            _ => {
                let (root, flags) = (integer(&entry("rootpage")?) as u32, &row[4..6]);
                let (no_rowid, strict) = (integer(&flags[0]) != 0, integer(&flags[1]) != 0);
                Relation::Table(Arc::new(self.table(schema, name, root, no_rowid, strict)?))
            }
        };
        self.relations.insert(key, relation.clone());
        Ok(relation)
    }

    fn table(
        &self,
        schema: String,
        name: String,
        root: u32,
        no_rowid: bool,
        strict: bool,
    ) -> Result<Table> {
        let pragma = |pragma: &str, of: &str| {
            (self.db).rows(&format!(
                "PRAGMA {}.{pragma}({})",
                quoted(&schema),
                quoted(of)
            ))
        };
        let (mut columns, mut primary, mut fields) = (Vec::new(), Vec::new(), 0..);
        for row in pragma("table_xinfo", &name)? {
            let (column, kind) = (string(&row[1]), string(&row[2]));
            let any = strict && kind.eq_ignore_ascii_case("ANY");
            primary.extend((integer(&row[5]) != 0).then_some(columns.len()));
            columns.push(Column {
                affinity: Affinity::of_type(if any { "" } else { &kind }),
                collation: self.collation([&schema, &name, &column])?,
                field: (integer(&row[6]) != 2).then(|| fields.next()).flatten(),
                name: column,
            });
        }
        let free = |id: &&str| !columns.iter().any(|c| c.name.eq_ignore_ascii_case(id));
        let rowid = ["rowid", "_rowid_", "oid"]
            .into_iter()
            .find(free)
            .filter(|_| !no_rowid);
        let (mut keys, mut order) = (Vec::new(), Vec::from_iter(rowid.map(String::from)));
        for index in pragma("index_list", &name)? {
            let mut parts = pragma("index_xinfo", &string(&index[1]))?;
            parts.retain(|part| integer(&part[5]) != 0);
            if integer(&index[2]) != 0 && integer(&index[4]) == 0 {
                keys.push(
                    parts
                        .iter()
                        .map(|part| integer(&part[1]) as usize)
                        .collect(),
                );
            }
            // A primary key that is not the rowid has an index.
            if string(&index[3]) == "pk" {
                primary.clear();
                order.extend(parts.iter().filter(|_| no_rowid).map(|part| {
                    let [column, collation] = [2, 4].map(|at| quoted(&string(&part[at])));
                    let direction = if integer(&part[3]) != 0 {
                        "DESC"
                    } else {
                        "ASC"
                    };
                    format!("{column} COLLATE {collation} {direction}")
                }));
            }
        }
        if order.is_empty() {
            return decline(format!("the columns of {name} hide its rowid"));
        }
        Ok(Table {
            alias: primary.first().copied(),
            stored_order: order.join(", "),
            schema,
            name,
            root,
            columns,
            rowid,
            keys,
        })
    }

    fn collation(&self, path: [&str; 3]) -> Result<Collation> {
        let names = path.map(|name| CString::new(name).unwrap_or_default());
        let [schema, table, column] = names.each_ref().map(|name| name.as_ptr());
        let (mut name, none) = (ptr::null(), ptr::null_mut());
        // SAFETY: the connection is open, and the name is copied at once.
        unsafe {
            let kind = ptr::null_mut();
            match ffi::sqlite3_table_column_metadata(
                self.db.0, schema, table, column, kind, &mut name, none, none, none,
            ) {
                ffi::SQLITE_OK => Ok(Collation::named(&text(name).unwrap_or_default())),
                code => Err(self.db.error(code)),
            }
        }
    }

    /// Declines a connection on which text does not behave as it does on the device.
    pub fn check_text(&mut self) -> Result<()> {
        if !self.functions.is_empty() {
            return Ok(());
        }
        if string(&self.db.value("PRAGMA encoding")?) != "UTF-8" {
            return decline("the database is in UTF-16");
        }
        if self.db.value(COLLATIONS_ARE_BUILT_IN)? != Value::Integer(1) {
            return decline("the application has replaced a built-in collation");
        }
        for row in self.db.rows("PRAGMA function_list")? {
            let deterministic = integer(&row[5]) as i32 & ffi::SQLITE_DETERMINISTIC != 0;
            let function = match string(&row[2]).as_str() {
                _ if integer(&row[1]) == 0 => Function::Foreign,
                "s" if deterministic => Function::Scalar,
                "s" => Function::Volatile,
                _ => Function::Aggregate,
            };
            let forms = self.functions.entry(string(&row[0]).to_ascii_lowercase());
            forms.or_default().push((integer(&row[4]), function));
        }
        Ok(())
    }

    /// What a call is. [`check_text`](Self::check_text) must have passed in this epoch.
    pub fn function(&self, name: &str, arguments: usize) -> Function {
        let forms = self.functions.get(name).map_or(&[][..], Vec::as_slice);
        let fits = |form: &&(i64, Function)| form.0 < 0 || form.0 == arguments as i64;
        let rank = |form: &&(i64, Function)| (form.1 == Function::Foreign, form.0 >= 0);
        let best = forms.iter().filter(fits).max_by_key(rank);
        best.map_or(Function::Foreign, |form| form.1)
    }

    /// Declines a table some of whose columns an authorizer turns into NULL.
    pub fn check_readable(&self, table: &Table, columns: &[usize]) -> Result<()> {
        let stored = |&&index: &&usize| table.columns.get(index).is_none_or(|c| c.field.is_some());
        let nulls = |columns: &[usize]| {
            let program = self.db.rows(&format!("EXPLAIN {}", table.select(columns)));
            program.map(|program| program.iter().any(|step| string(&step[1]) == "Null"))
        };
        match nulls(&Vec::from_iter(columns.iter().filter(stored).copied()))? {
            true => decline(format!("an authorizer hides a column of {}", table.name)),
            false => Ok(()),
        }
    }
}

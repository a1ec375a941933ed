//! A connection's tables, views and functions, and the read transactions that keep them still.

use std::sync::Arc;

use rusqlite::ffi;
use rustc_hash::FxHashMap;

use super::wal::{Commit, Index};
use super::{Handle, Prepared, Table, integer, quoted, string};
use crate::Result;
use crate::error::decline;
use crate::value::Value;

#[derive(Clone)]
pub(crate) enum Relation {
    Table(Arc<Table>),
    View {
        schema: String,
        sql: Arc<str>,
        /// Those of its columns, in lower case.
        names: Vec<String>,
    },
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

/// A function's name, its number of arguments, which is negative for any, and what it is.
type Form = (String, i64, Function);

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
    commit: Option<(Commit, u32)>,
}

pub(crate) struct Catalog {
    pub db: Handle,
    /// Goes up whenever what was looked up before may be stale.
    pub epoch: u64,
    sentinels: Vec<Sentinel>,
    probe: Option<Prepared>,
    relations: FxHashMap<(Option<String>, String), Relation>,
    functions: Vec<Form>,
    is_text_checked: bool,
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
            functions: Vec::new(),
            is_text_checked: false,
        }
    }

    fn forget(&mut self) {
        self.epoch += 1;
        self.relations.clear();
        self.functions.clear();
        self.is_text_checked = false;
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
                commit: None,
            });
        }
        let sentinel = &mut self.sentinels[position];
        if sentinel.held {
            return Ok(());
        }
        let index = Index::of(self.db, schema);
        let index = index.filter(|_| self.db.transaction(schema) == ffi::SQLITE_TXN_NONE);
        let latest = || index.as_ref()?.latest();
        let (before, stepped) = (latest(), sentinel.statement.step());
        sentinel.commit = latest().filter(|after| before.is_some_and(|before| before.0 == after.0));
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

    fn holder(&self, schema: &str) -> Option<&Sentinel> {
        let mut all = self.sentinels.iter();
        all.find(|sentinel| sentinel.held && sentinel.schema == schema)
    }

    pub fn is_held(&self, schema: &str) -> bool {
        self.holder(schema).is_some()
    }

    /// The commit in a held schema's log that its transaction sees, and how many of its frames
    /// the database has too, if that is known.
    pub fn commit(&self, schema: &str) -> Option<(Commit, u32)> {
        self.holder(schema)?.commit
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
    pub fn bytes(&self) -> Result<usize> {
        let size = |row: Vec<Value>| {
            let (size, count) = self.db.pages(&string(&row[1]))?;
            Ok(size * count as usize)
        };
        let schemas = self.db.rows("PRAGMA database_list")?;
        schemas.into_iter().map(size).sum()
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
            "view" => {
                let columns = format!("PRAGMA {of}.table_info({})", quoted(&name));
                let columns = self.db.rows(&columns)?.into_iter();
                Relation::View {
                    sql: string(&entry("sql")?).into(),
                    names: columns
                        .map(|row| string(&row[1]).to_ascii_lowercase())
                        .collect(),
                    schema,
                }
            }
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

    /// Declines a connection on which text does not behave as it does on the device.
    pub fn check_text(&mut self) -> Result<()> {
        if self.is_text_checked {
            return Ok(());
        }
        if string(&self.db.value("PRAGMA encoding")?) != "UTF-8" {
            return decline("the database is in UTF-16");
        }
        if self.db.value(COLLATIONS_ARE_BUILT_IN)? != Value::Integer(1) {
            return decline("the application has replaced a built-in collation");
        }
        self.is_text_checked = true;
        Ok(())
    }

    /// What a call is.
    pub fn function(&mut self, name: &str, arguments: usize) -> Result<Function> {
        if self.functions.is_empty() {
            self.functions = self.list_functions()?;
        }
        let fits = |form: &&Form| {
            form.0.eq_ignore_ascii_case(name) && (form.1 < 0 || form.1 == arguments as i64)
        };
        let rank = |form: &&Form| (form.2 == Function::Foreign, form.1 >= 0);
        let best = self.functions.iter().filter(fits).max_by_key(rank);
        Ok(best.map_or(Function::Foreign, |form| form.2))
    }

    fn list_functions(&self) -> Result<Vec<Form>> {
        let (mut list, mut forms) = (Prepared::new(self.db, "PRAGMA function_list")?, Vec::new());
        while list.step()? {
            let number = |column| list.get(column).as_i64().unwrap_or(0);
            let is_deterministic = number(5) as i32 & ffi::SQLITE_DETERMINISTIC != 0;
            let function = match list.get(2).as_str() {
                _ if number(1) == 0 => Function::Foreign,
                Ok("s") if is_deterministic => Function::Scalar,
                Ok("s") => Function::Volatile,
                _ => Function::Aggregate,
            };
            forms.push((
                list.get(0).as_str().unwrap_or("").into(),
                number(4),
                function,
            ));
        }
        Ok(forms)
    }
}

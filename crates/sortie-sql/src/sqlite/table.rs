//! What SQLite says about a table: its columns, its keys, and where they lie in a record.

use std::ffi::CString;
use std::ptr;

use rusqlite::ffi;

use super::{Catalog, integer, quoted, string, text};
use crate::Result;
use crate::error::decline;
use crate::value::{Affinity, Collation};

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

    /// Whether it is `WITHOUT ROWID`.
    pub fn is_keyed(&self) -> bool {
        self.rowid.is_none()
    }

    pub fn is_rowid(&self, column: usize) -> bool {
        column == self.columns.len() || Some(column) == self.alias
    }

    /// A query for some columns of every row, and then its rowid if it has one.
    pub fn select(&self, columns: &[usize]) -> String {
        let name = |&index: &usize| match self.columns.get(index) {
            Some(column) => quoted(&column.name),
            None => self.rowid.unwrap_or("NULL").into(),
        };
        let names = Vec::from_iter(
            columns
                .iter()
                .map(name)
                .chain([self.rowid.unwrap_or("''").into()]),
        );
        format!("SELECT {} FROM {}", names.join(", "), self.sql_name())
    }
}

impl Catalog {
    pub(super) fn table(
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
            let column = string(&row[1]);
            let (kind, collation) = self.declared([&schema, &name, &column])?;
            let kind = kind.filter(|kind| !(strict && kind.eq_ignore_ascii_case("ANY")));
            primary.extend((integer(&row[5]) != 0).then_some(columns.len()));
            columns.push(Column {
                affinity: kind.map_or(Affinity::Blob, |kind| Affinity::of_type(&kind)),
                collation,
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
            let is_primary = string(&index[3]) == "pk";
            // The records of such a table are the entries of its key.
            for (field, part) in parts
                .iter()
                .enumerate()
                .rev()
                .filter(|_| is_primary && no_rowid)
            {
                if let Some(column) = columns.get_mut(integer(&part[1]) as usize) {
                    column.field = column.field.and(Some(field));
                }
            }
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
            if is_primary {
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

    /// A column's type, if it has one, and its collation.
    fn declared(&self, path: [&str; 3]) -> Result<(Option<String>, Collation)> {
        let names = path.map(|name| CString::new(name).unwrap_or_default());
        let [schema, table, column] = names.each_ref().map(|name| name.as_ptr());
        let (mut kind, mut name, none) = (ptr::null(), ptr::null(), ptr::null_mut());
        // SAFETY: the connection is open, and the names are copied at once.
        unsafe {
            match ffi::sqlite3_table_column_metadata(
                self.db.0, schema, table, column, &mut kind, &mut name, none, none, none,
            ) {
                ffi::SQLITE_OK => Ok((
                    text(kind),
                    Collation::named(&text(name).unwrap_or_default()),
                )),
                code => Err(self.db.error(code)),
            }
        }
    }

    /// Declines a table some of whose columns an authorizer turns into NULL.
    pub fn check_readable(&self, table: &Table, columns: &[usize]) -> Result<()> {
        let stored = |&&index: &&usize| table.columns.get(index).is_none_or(|c| c.field.is_some());
        let select = table.select(&Vec::from_iter(columns.iter().filter(stored).copied()));
        match self.db.has_opcode(&select, "Null")? {
            true => decline(format!("an authorizer hides a column of {}", table.name)),
            false => Ok(()),
        }
    }
}

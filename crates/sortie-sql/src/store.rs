//! What stays on a device between queries: columns, and what was worked out from their dictionaries.

use std::any::Any;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use sortie::Device;

use crate::load::Column;
use crate::sqlite::{Table, Version};
use crate::value::{Collation, Value};

/// The most entries, however small they are.
const MOST_ENTRIES: usize = 4096;

/// The values for which a function has been worked out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Domain {
    Strings(u64),
    Integers(i64, i64),
}

/// Dictionaries are named by their ids.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    /// Of the table with a schema and a root page.
    Column(String, u32, usize),
    /// How many rows that table has.
    Len(String, u32),
    Constant(Value),
    Union(Vec<u64>),
    Ranking(u64, Collation),
    Texts(u64),
    /// An expression, its constant arguments, and whether NULL follows the domain.
    Mapped(String, Vec<Option<Value>>, Domain, bool),
}

impl Key {
    pub fn column(table: &Table, column: usize) -> Self {
        Self::Column(table.schema.clone(), table.root, column)
    }

    pub fn len_of(table: &Table) -> Self {
        Self::Len(table.schema.clone(), table.root)
    }

    fn schema(&self) -> Option<&str> {
        match self {
            Self::Column(schema, ..) | Self::Len(schema, _) => Some(schema),
            _ => None,
        }
    }
}

struct Entry {
    value: Arc<dyn Any + Send + Sync>,
    size: usize,
    /// The query that last used it.
    used: u64,
}

pub(crate) struct Store {
    pub device: Device,
    pub budget: usize,
    entries: FxHashMap<Key, Entry>,
    /// The version of each schema that its entries are from.
    versions: FxHashMap<String, Option<Version>>,
    size: usize,
    query: u64,
}

impl Store {
    /// By default it takes half of the device's memory, which leaves the rest to queries.
    pub fn new(device: Device, budget: Option<usize>) -> Self {
        Self {
            budget: budget.unwrap_or(device.available_memory() / 2),
            device,
            entries: FxHashMap::default(),
            versions: FxHashMap::default(),
            size: 0,
            query: 0,
        }
    }

    /// The bytes that it holds.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn start_query(&mut self) {
        self.query += 1;
    }

    /// Drops what is from another version of a schema, and all that may have been made from that.
    pub fn expect(&mut self, schema: &str, version: Option<Version>) {
        let old = self.versions.insert(schema.into(), version);
        if old.is_some_and(|old| old != version || version.is_none()) {
            self.retain(|key, _| key.schema().is_some_and(|other| other != schema));
        }
    }

    /// Whether some columns of a table are here, as of a version.
    pub fn holds(&self, table: &Table, columns: &[usize], version: Option<Version>) -> bool {
        let current = version.is_some() && self.versions.get(&table.schema) == Some(&version);
        let keys = columns.iter().map(|&column| Key::column(table, column));
        current
            && keys
                .chain([Key::len_of(table)])
                .all(|key| self.entries.contains_key(&key))
    }

    fn retain(&mut self, keep: impl Fn(&Key, &Entry) -> bool) {
        self.entries.retain(|key, entry| keep(key, entry));
        self.size = self.entries.values().map(|entry| entry.size).sum();
    }

    /// Drops what this query has not used, and says whether there was any.
    pub fn drop_unused(&mut self) -> bool {
        let (before, query) = (self.size, self.query);
        self.retain(|_, entry| entry.used == query);
        self.size < before
    }

    pub fn clear(&mut self) {
        self.retain(|_, _| false);
    }

    /// The bytes of the budget that this query has not used.
    pub fn room(&self) -> usize {
        let used = self
            .entries
            .values()
            .filter(|entry| entry.used == self.query);
        self.budget
            .saturating_sub(used.map(|entry| entry.size).sum())
    }

    /// Drops what was used longest ago, until so many more bytes fit or all is this query's.
    pub fn make_room(&mut self, bytes: usize) {
        while self.size + bytes > self.budget || self.entries.len() > MOST_ENTRIES {
            let mut ages = Vec::from_iter(self.entries.values().map(|entry| entry.used));
            ages.retain(|&used| used < self.query);
            ages.sort_unstable();
            let Some(&oldest) = ages.get(ages.len() / 16) else {
                break;
            };
            self.retain(|_, entry| entry.used > oldest);
        }
    }

    pub fn get<T: Any + Send + Sync>(&mut self, key: &Key) -> Option<Arc<T>> {
        let entry = self.entries.get_mut(key)?;
        entry.used = self.query;
        entry.value.clone().downcast().ok()
    }

    pub fn column(&mut self, table: &Table, column: usize) -> Option<Arc<Column>> {
        self.get(&Key::column(table, column))
    }

    /// Keeps a value if the budget allows it.
    pub fn keep<T: Any + Send + Sync>(&mut self, key: Key, size: usize, value: T) -> Arc<T> {
        let (value, used) = (Arc::new(value), self.query);
        self.make_room(size);
        if self.size + size <= self.budget {
            let old = self.entries.insert(
                key,
                Entry {
                    value: value.clone(),
                    size,
                    used,
                },
            );
            self.size = self.size + size - old.map_or(0, |old| old.size);
        }
        value
    }
}

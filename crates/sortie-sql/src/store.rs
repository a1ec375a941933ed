//! What stays on a device between queries: columns, and what was worked out from their dictionaries.

use std::any::Any;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use sortie::Device;

use crate::load::{Batch, Column, pack};
use crate::plan::{Plan, Scan};
use crate::sqlite::{Catalog, Table, Version};
use crate::value::{Collation, Value};
use crate::{Layout, Result};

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
    fn column(table: &Table, column: usize) -> Self {
        Self::Column(table.schema.clone(), table.root, column)
    }

    fn len_of(table: &Table) -> Self {
        Self::Len(table.schema.clone(), table.root)
    }

    fn schema(&self) -> Option<&str> {
        match self {
            Self::Column(schema, ..) | Self::Len(schema, _) => Some(schema),
            _ => None,
        }
    }
}

#[derive(Clone)]
struct Entry {
    value: Arc<dyn Any + Send + Sync>,
    size: usize,
    /// The query that last used it.
    used: u64,
}

/// A clone shares its values.
#[derive(Clone)]
pub(crate) struct Store {
    pub device: Device,
    budget: usize,
    entries: FxHashMap<Key, Entry>,
    /// The version of each schema that its entries are from.
    versions: FxHashMap<String, Option<Version>>,
    size: usize,
    query: u64,
    /// Whether some entries may be from earlier queries.
    has_older: bool,
}

impl Store {
    /// By default it takes half of the device's memory, which leaves the rest to queries. Columns
    /// pass through the host's memory and their text stays there, so that counts too.
    pub fn new(device: Device, budget: Option<usize>) -> Self {
        let host = || Device::open("cpu").map_or(usize::MAX, |host| host.available_memory());
        Self {
            budget: budget.unwrap_or_else(|| device.available_memory().min(host()) / 2),
            device,
            entries: FxHashMap::default(),
            versions: FxHashMap::default(),
            size: 0,
            query: 0,
            has_older: false,
        }
    }

    /// The bytes that it holds.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn set_budget(&mut self, bytes: usize) {
        (self.budget, self.query, self.has_older) = (bytes, self.query + 1, true);
        self.make_room(0);
    }

    /// Drops what is from another version of a plan's schemas, which must be held, and all that
    /// may have been made from that.
    pub fn start_query(&mut self, catalog: &Catalog, plan: &Plan) {
        (self.query, self.has_older) = (self.query + 1, true);
        for schema in plan.scans.iter().map(|scan| &scan.table.schema) {
            let version = catalog.version(schema);
            let old = self.versions.insert(schema.clone(), version);
            if old.is_some_and(|old| old != version || version.is_none()) {
                self.retain(|key, _| key.schema().is_some_and(|other| other != schema));
            }
        }
    }

    /// Whether the columns of a scan are here, as its schema now is.
    pub fn holds(&self, catalog: &Catalog, scan: &Scan) -> bool {
        let (table, version) = (&scan.table, catalog.version(&scan.table.schema));
        let keys = scan
            .columns
            .iter()
            .map(|&column| Key::column(table, column));
        let mut keys = keys.chain([Key::len_of(table)]);
        version.is_some()
            && self.versions.get(&table.schema) == Some(&version)
            && keys.all(|key| self.entries.contains_key(&key))
    }

    /// What has yet to be read of a scan.
    pub fn missing(&mut self, scan: &Scan) -> Option<Scan> {
        let mut missing = scan.clone();
        missing
            .columns
            .retain(|&column| self.column(&scan.table, column).is_none());
        (self.len(&scan.table).is_none() || !missing.columns.is_empty()).then_some(missing)
    }

    /// Puts all the rows of a scan on the device. They must fit its [`room`](Self::room).
    pub fn add(&mut self, scan: &Scan, batch: Batch, layout: Layout) -> Result<()> {
        self.make_room(batch.size());
        let packed = pack(&self.device, &batch.columns, layout)?;
        for (&index, column) in scan.columns.iter().zip(packed) {
            self.keep(Key::column(&scan.table, index), column.size(), column);
        }
        self.keep(Key::len_of(&scan.table), 0, batch.len);
        // Giving back much memory takes a while.
        rayon::spawn(|| drop(batch));
        Ok(())
    }

    /// Takes what the latest query of a clone has used, unless it is stale.
    pub fn absorb(&mut self, mut clone: Self) {
        let is_current = |schema: &str| self.versions.get(schema) == clone.versions.get(schema);
        let is_wanted = |key: &Key, entry: &Entry| {
            entry.used == clone.query && key.schema().is_none_or(is_current)
        };
        clone.entries.retain(|key, entry| is_wanted(key, entry));
        (self.query, self.has_older) = (self.query + 1, true);
        clone.entries.retain(|key, _| {
            self.entries
                .get_mut(key)
                .map(|own| own.used = self.query)
                .is_none()
        });
        for (key, entry) in clone.entries {
            self.insert(key, entry.size, entry.value);
        }
    }

    /// Drops the results of functions that were given any of some values.
    pub fn forget_calls_with(&mut self, values: &[Value]) {
        let is_given =
            |args: &[Option<Value>]| args.iter().flatten().any(|arg| values.contains(arg));
        self.retain(|key, _| !matches!(key, Key::Mapped(_, args, ..) if is_given(args)));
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
        while self.has_older
            && (self.size + bytes > self.budget || self.entries.len() > MOST_ENTRIES)
        {
            let mut ages = Vec::from_iter(self.entries.values().map(|entry| entry.used));
            ages.retain(|&used| used < self.query);
            ages.sort_unstable();
            let Some(&oldest) = ages.get(ages.len() / 16) else {
                self.has_older = false;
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

    pub fn len(&mut self, table: &Table) -> Option<usize> {
        self.get(&Key::len_of(table)).map(|len| *len)
    }

    /// Keeps a value if the budget allows it.
    pub fn keep<T: Any + Send + Sync>(&mut self, key: Key, size: usize, value: T) -> Arc<T> {
        let value = Arc::new(value);
        self.insert(key, size, value.clone());
        value
    }

    fn insert(&mut self, key: Key, size: usize, value: Arc<dyn Any + Send + Sync>) {
        self.make_room(size);
        if self.size + size <= self.budget {
            let used = self.query;
            let old = self.entries.insert(key, Entry { value, size, used });
            self.size = self.size + size - old.map_or(0, |old| old.size);
        }
    }
}

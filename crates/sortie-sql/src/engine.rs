//! Decides where each query runs, and runs it there if that is a device.

use std::sync::Arc;
use std::time::Instant;

use rusqlite::ErrorCode;
use rustc_hash::FxHashMap;
use sortie::Device;

use crate::error::decline;
use crate::load::CHANGED;
use crate::plan::{self, Plan};
use crate::policy::{NEGLIGIBLE, OPENED, STEP, Sizes, Steps};
use crate::results::Part;
use crate::run::{self, Setting};
use crate::sqlite::{Catalog, Handle, Oracle, Prepared};
use crate::store::Store;
use crate::value::Value;
use crate::{Error, Layout, Offload, Placement, Progress, Result};

/// The most queries that are remembered.
const MOST_QUERIES: usize = 512;
/// How often a query starts again because the schema or the data changed as it started.
const ATTEMPTS: usize = 8;
/// In fewer bytes than this, no scan is worth a device.
const SMALL_DATABASE: i64 = 1 << 20;
/// A device is worth its first costs once a query has cost SQLite this many times as much.
const PATIENCE: f64 = 10.0;

/// What is known about one text of a query.
#[derive(Default)]
struct Query {
    /// The catalog's epoch when the next three were made.
    epoch: Option<u64>,
    plan: Option<Result<Arc<Plan>, String>>,
    steps: Option<Steps>,
    names: Arc<[String]>,
    /// What its latest run in SQLite took, and all such time since it last cost more than that.
    sqlite: Option<f64>,
    spent: f64,
    /// For each store: what its latest run there took if it had nothing to load, and how many ran.
    device: [(f64, u32); 2],
}

/// The stores: that of the device which was asked for or is best, and that of `cpu`.
const BEST: usize = 0;
const HOST: usize = 1;

pub(crate) type Reporter = Box<dyn FnMut(Progress) + Send>;

pub(crate) struct Engine {
    pub offload: Offload,
    pub layout: Layout,
    pub progress: Reporter,
    budget: Option<usize>,
    catalog: Catalog,
    oracle: Option<Oracle>,
    stores: [Option<Store>; 2],
    /// Whether the user has named a device, so that no other may be used.
    is_pinned: bool,
    queries: FxHashMap<String, Query>,
}

/// The rows of a query that a device has run.
pub(crate) struct Answer {
    pub parts: Vec<Part>,
    pub names: Arc<[String]>,
    pub placement: Placement,
}

impl Engine {
    pub fn new(db: Handle) -> Self {
        Self {
            offload: Offload::default(),
            layout: Layout::default(),
            progress: Box::new(|_| {}),
            budget: None,
            catalog: Catalog::new(db),
            oracle: None,
            stores: [None, None],
            is_pinned: std::env::var_os("SORTIE_DEVICE").is_some_and(|name| !name.is_empty()),
            queries: FxHashMap::default(),
        }
    }

    pub fn set_device(&mut self, device: Device) {
        (self.stores, self.is_pinned) = ([Some(Store::new(device, self.budget)), None], true);
        self.queries.clear();
    }

    pub fn set_budget(&mut self, bytes: usize) {
        self.budget = Some(bytes);
        for store in self.stores.iter_mut().flatten() {
            store.budget = bytes;
            store.start_query();
            store.make_room(0);
        }
    }

    pub fn resident_bytes(&self) -> usize {
        self.stores.iter().flatten().map(Store::size).sum()
    }

    /// Drops all that was read from the database, and every statement of its own.
    pub fn reset(&mut self, db: Handle) {
        self.catalog = Catalog::new(db);
        self.queries.clear();
        self.stores.iter_mut().flatten().for_each(Store::clear);
    }

    pub fn finalize_statements(&mut self) {
        self.catalog.finalize_statements();
    }

    /// Notes how many steps of its program SQLite took for a query.
    pub fn observe(&mut self, sql: &str, steps: u32) {
        if let Some(query) = self.queries.get_mut(sql) {
            let time = f64::from(steps) * STEP;
            (query.sqlite, query.spent) = (Some(time), query.spent + time);
        }
    }

    /// Runs a query on a device, or says why SQLite is to run it.
    pub fn run(
        &mut self,
        sql: &str,
        parameters: &[Value],
        offload: Option<Offload>,
    ) -> Result<Result<Answer, String>> {
        let offload = offload.unwrap_or(self.offload);
        let quick = |query: &Query| query.sqlite.is_some_and(|time| time < NEGLIGIBLE);
        if offload == Offload::Never
            || offload == Offload::Auto && self.queries.get(sql).is_some_and(quick)
        {
            let why = if offload == Offload::Never {
                "offloading is off"
            } else {
                "it is quick there"
            };
            return Ok(Err(why.into()));
        }
        let (text, mut query) = self
            .queries
            .remove_entry(sql)
            .unwrap_or_else(|| (sql.into(), Query::default()));
        let mut outcome = decline(CHANGED);
        for _ in 0..ATTEMPTS {
            outcome = self.attempt(sql, &mut query, parameters, offload == Offload::Auto);
            self.catalog.release();
            let again = match &outcome {
                Err(Error::Declined(why)) => why == CHANGED,
                Err(error) if error.is_out_of_memory() => {
                    self.stores.iter_mut().flatten().any(Store::drop_unused)
                }
                _ => false,
            };
            if !again {
                break;
            }
        }
        if self.queries.len() == MOST_QUERIES {
            self.queries.clear();
        }
        self.queries.insert(text, query);
        let error = match outcome {
            Ok(answer) => return Ok(Ok(answer)),
            Err(error) => error,
        };
        let is_final = matches!(
            error.sqlite_error_code(),
            Some(ErrorCode::OperationInterrupted | ErrorCode::DatabaseBusy)
        ) || matches!(error, Error::Device(sortie::Error::UnknownDevice { .. }));
        match error {
            _ if is_final || offload == Offload::Require => Err(error),
            Error::Declined(why) => Ok(Err(why)),
            error => Ok(Err(error.to_string())),
        }
    }

    fn attempt(
        &mut self,
        sql: &str,
        query: &mut Query,
        parameters: &[Value],
        is_auto: bool,
    ) -> Result<Answer> {
        self.hold(query)?;
        if is_auto {
            if query.sqlite.is_none() && self.catalog.bytes()? < SMALL_DATABASE {
                return decline("the database is small");
            }
            // With parameters, one slow run says little about the next.
            let is_slow = query.sqlite.is_some() && parameters.is_empty();
            if !is_slow && !Steps::of(&mut query.steps, &self.catalog, sql)?.scans() {
                return decline("it scans no table");
            }
        }
        let plan = self.plan(sql, query)?;
        let epoch = self.catalog.epoch;
        for scan in &plan.scans {
            self.catalog.hold(&scan.table.schema)?;
        }
        if (self.catalog.epoch, query.epoch) != (epoch, Some(epoch)) {
            return decline(CHANGED);
        }
        let place = if is_auto {
            self.choose(sql, query, &plan)?
        } else {
            BEST
        };
        self.open(place)?;
        let (Some(store), Some(oracle)) = (&mut self.stores[place], &mut self.oracle) else {
            return decline(CHANGED);
        };
        let info = store.device.info();
        if !info.f64 || !info.atomics64 {
            return decline(format!("{} lacks f64 or 64-bit atomics", info.name));
        }
        let catalog = &mut self.catalog;
        let is_warm = plan.scans.iter().all(|scan| {
            store.holds(
                &scan.table,
                &scan.columns,
                catalog.version(&scan.table.schema),
            )
        });
        let (steps, layout, progress, start) = (
            &mut query.steps,
            self.layout,
            &mut self.progress,
            Instant::now(),
        );
        let ran = run::run(
            &plan,
            Setting {
                catalog,
                oracle,
                store,
                sql,
                steps,
                parameters,
                layout,
                progress,
            },
        );
        let (time, runs) = &mut query.device[place];
        match &ran {
            Ok(_) if is_warm && *runs > 0 => *time = start.elapsed().as_secs_f64(),
            Err(Error::Declined(why)) if why != CHANGED => *time = f64::INFINITY,
            _ => {}
        }
        *runs += 1;
        let (parts, in_parts) = ran?;
        Ok(Answer {
            parts,
            names: query.names.clone(),
            placement: Placement::Device {
                name: &info.name,
                in_parts,
            },
        })
    }

    /// Holds the main schema, and forgets what a change has made stale.
    fn hold(&mut self, query: &mut Query) -> Result<()> {
        self.catalog.hold("main")?;
        if query.epoch.replace(self.catalog.epoch) != Some(self.catalog.epoch) {
            (query.plan, query.steps, query.device) = (None, None, Default::default());
        }
        Ok(())
    }

    fn plan(&mut self, sql: &str, query: &mut Query) -> Result<Arc<Plan>> {
        let oracle = match &mut self.oracle {
            Some(oracle) => oracle,
            none => none.insert(Oracle::new()?),
        };
        let plan = match &mut query.plan {
            Some(known) => known,
            none => {
                // The schema may have changed since the user's statement was prepared.
                query.names = Prepared::new(self.catalog.db, sql)?.column_names().into();
                none.insert(match plan::bind(&mut self.catalog, oracle, sql) {
                    Ok(plan) if plan.select.outputs.len() == query.names.len() => {
                        Ok(Arc::new(plan))
                    }
                    Ok(_) => Err("its columns are not the ones that were expected".into()),
                    Err(Error::Declined(why)) => Err(why),
                    Err(error) => return Err(error),
                })
            }
        };
        plan.clone().map_err(Error::Declined)
    }

    /// Opens the device of a store. If the best device is `cpu`, it takes over that one's store.
    fn open(&mut self, place: usize) -> Result<()> {
        if self.stores[place].is_none() {
            let device = if place == BEST {
                Device::best()?
            } else {
                Device::open("cpu")?
            };
            let same = self.stores[HOST].take_if(|host| host.device.same_device(&device));
            self.stores[place] = same.or_else(|| Some(Store::new(device, self.budget)));
        }
        Ok(())
    }

    /// The store that should be quickest, unless SQLite should be.
    fn choose(&mut self, sql: &str, query: &mut Query, plan: &Plan) -> Result<usize> {
        if plan
            .scans
            .iter()
            .any(|scan| self.catalog.is_writing(&scan.table.schema))
        {
            return decline("a write transaction is open");
        }
        let sizes = Sizes::of(&self.catalog, plan)?;
        let guess = sizes.sqlite(plan, Steps::of(&mut query.steps, &self.catalog, sql)?);
        let sqlite = guess.max(query.sqlite.unwrap_or(0.0));
        if sqlite < NEGLIGIBLE {
            return decline("it is quick there");
        }
        if self.is_pinned {
            self.open(BEST)?;
        }
        let is_native = self.stores[BEST]
            .as_ref()
            .is_some_and(|store| store.device.runs_native());
        let cost = |place: usize| {
            let (store, (time, runs)) = (self.stores[place].as_ref(), query.device[place]);
            let opening = if store.is_none() && place == BEST {
                OPENED
            } else {
                0.0
            };
            let guess = sizes.device(
                &self.catalog,
                plan,
                store,
                is_native || place == HOST,
                runs > 0,
            );
            (opening + guess).max(time)
        };
        let (best, host) = (
            cost(BEST),
            if self.is_pinned || is_native {
                f64::INFINITY
            } else {
                cost(HOST)
            },
        );
        // A GPU is slow to start, so `cpu` takes a query until it turns out to be repeated.
        let pays = |cost: f64| cost < sqlite || PATIENCE * cost < query.spent;
        let is_repeated = query.device.iter().any(|device| device.1 > 0);
        let place = match pays(best) && (is_repeated || best <= host) {
            true => BEST,
            false if pays(host) => HOST,
            false => return decline("it should be quicker there"),
        };
        let paid = if place == BEST { best } else { host };
        query.spent = if paid < sqlite {
            query.spent + sqlite
        } else {
            0.0
        };
        Ok(place)
    }
}

//! Runs each query on a device, or says why SQLite is to run it.

use std::sync::Arc;
use std::time::Instant;

use rusqlite::ErrorCode;
use sortie::Device;

use crate::auto::{self, Auto, Observed, Request};
use crate::error::decline;
use crate::places::{Place, Places};
use crate::query::{Queries, Query};
use crate::results::Part;
use crate::run::{self, Session, Setting};
use crate::sqlite::{Catalog, Handle, Oracle};
use crate::store::Store;
use crate::value::Value;
use crate::{Error, Layout, Offload, Placement, Progress, Result};

/// The most queries that are remembered.
const MOST_QUERIES: usize = 512;
/// How often a query starts again, because the schema changed as it started or memory was freed.
const ATTEMPTS: usize = 8;
const CHANGED: &str = "the database changed while the query was starting";

pub(crate) struct Engine {
    pub offload: Offload,
    pub layout: Layout,
    pub progress: Box<dyn FnMut(Progress) + Send>,
    pub catalog: Catalog,
    pub places: Places,
    auto: Auto,
    oracle: Oracle,
    queries: Queries,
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
            catalog: Catalog::new(db),
            places: Places::new(),
            auto: Auto::default(),
            oracle: Oracle::default(),
            queries: Queries::default(),
        }
    }

    pub fn set_device(&mut self, device: Device) {
        self.places.pin(device);
        (self.auto, self.queries) = Default::default();
    }

    pub fn resident_bytes(&self) -> usize {
        let stores = Place::ALL
            .into_iter()
            .filter_map(|place| self.places.store(place));
        stores.map(Store::size).sum()
    }

    /// Drops all that was read from the database, and every statement of its own.
    pub fn reset(&mut self, db: Handle) {
        (self.auto, self.queries) = Default::default();
        self.catalog = Catalog::new(db);
        self.places.stores().for_each(Store::clear);
    }

    /// Notes what SQLite took for a query.
    pub fn observe(&mut self, sql: &str, run: Observed) {
        if let Some(query) = self.queries.get_mut(sql) {
            query.history.observe(run);
        }
    }

    pub fn run(
        &mut self,
        sql: &str,
        parameters: &[Value],
        offload: Option<Offload>,
    ) -> Result<Result<Answer, String>> {
        let offload = offload.unwrap_or(self.offload);
        let is_quick = |query: &Query| query.history.is_quick(sql);
        match offload {
            Offload::Never => return Ok(Err("offloading is off".into())),
            Offload::Auto if self.queries.get(sql).is_some_and(is_quick) => {
                return Ok(Err("it is quick there".into()));
            }
            _ => self.auto.poll(&mut self.places, &mut self.queries),
        }
        let known = self.queries.remove_entry(sql);
        let (text, mut query) = known.unwrap_or_else(|| (sql.into(), Query::default()));
        let (layout, mut outcome) = (self.layout, decline(CHANGED));
        let request = Request {
            sql,
            parameters,
            layout,
        };
        for _ in 0..ATTEMPTS {
            outcome = self.attempt(&request, &mut query, offload == Offload::Auto);
            self.catalog.release();
            let again = match &outcome {
                Err(Error::Declined(why)) => why == CHANGED,
                Err(error) if error.is_out_of_memory() => {
                    self.places.stores().any(Store::drop_unused)
                }
                _ => false,
            };
            if !again {
                break;
            }
        }
        if self.queries.len() == MOST_QUERIES {
            self.queries.retain(|_, query| query.history.is_repeated());
            let excess = self.queries.len().saturating_sub(MOST_QUERIES / 2);
            self.queries
                .extract_if(|_, _| true)
                .take(excess)
                .for_each(drop);
        }
        self.queries.insert(text, query);
        let is_final = |error: &Error| {
            error.is_interrupt()
                || error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                || matches!(error, Error::Device(sortie::Error::UnknownDevice { .. }))
        };
        match outcome {
            Err(error) if offload == Offload::Require || is_final(&error) => Err(error),
            outcome => Ok(outcome.map_err(|error| error.reason())),
        }
    }

    fn attempt(&mut self, request: &Request, query: &mut Query, is_auto: bool) -> Result<Answer> {
        let (
            catalog,
            &Request {
                sql,
                parameters,
                layout,
            },
        ) = (&mut self.catalog, request);
        // Most new queries stay in SQLite, and need no transaction for that to be seen.
        let is_new = query.epoch.is_none();
        if !is_new {
            catalog.hold("main")?;
        }
        query.expect(catalog.epoch);
        if is_auto {
            auto::screen(catalog, request, query)?;
        }
        catalog.hold("main")?;
        query.expect(catalog.epoch);
        let plan = query.plan(catalog, sql)?;
        for scan in &plan.scans {
            catalog.hold(&scan.table.schema)?;
        }
        if query.epoch != Some(catalog.epoch) {
            return decline(CHANGED);
        }
        let (place, most_pairs) = match is_auto {
            true => self
                .auto
                .choose((catalog, &mut self.places), request, query, &plan)?,
            false => (self.places.best, usize::MAX),
        };
        let (place, store) = self.places.open(place)?;
        let (name, start) = (store.device.name(), Instant::now());
        let was_warm = plan.scans.iter().all(|scan| store.holds(catalog, scan));
        store.start_query(catalog, &plan);
        let session = Session::Live {
            catalog,
            sql,
            steps: &mut query.steps,
            progress: &mut self.progress,
        };
        let setting = Setting {
            session,
            oracle: &mut self.oracle,
            store,
            parameters,
            layout,
            most_pairs,
        };
        let ran = run::run(&plan, setting);
        match &ran {
            Ok(_) => query
                .history
                .ran(place, was_warm, start.elapsed().as_secs_f64()),
            Err(error) if error.is_interrupt() => {}
            Err(error) => query.history.failed(place, error.reason()),
        }
        let (parts, in_parts) = ran?;
        Ok(Answer {
            parts,
            names: query.names.clone(),
            placement: Placement::Device { name, in_parts },
        })
    }
}

//! Makes a device ready for a query while something else answers it.
//!
//! Tables may be read only under the connection's own lock, so queries lend a little of their time
//! to that. All the rest is done in the background, where the query is then tried and timed.
//!
//! Once a process has a second thread, its locks and system calls cost more, and SQLite takes up to
//! a tenth longer. So for `cpu` no thread starts until the tables have been read.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use sortie::Device;

use super::background::Background;
use crate::error::decline;
use crate::load::{Batch, MOST_ROWS, Reader};
use crate::places::{Place, Places};
use crate::plan::{Plan, Scan};
use crate::run::{self, Session, Setting};
use crate::sqlite::{Catalog, Oracle, Order, Version};
use crate::store::Store;
use crate::value::Value;
use crate::{Error, Layout, Result};

/// It is given up after so many queries that do not hold its schemas.
const MOST_IDLE: u32 = 64;

/// What is rehearsed, and where.
#[derive(Clone)]
pub(super) struct Trial {
    pub sql: String,
    pub plan: Arc<Plan>,
    pub versions: Vec<Version>,
    pub parameters: Vec<Value>,
    pub order: Order,
    pub layout: Layout,
    pub most_pairs: usize,
    pub place: Place,
}

#[derive(Default)]
struct Reading {
    waiting: Vec<Scan>,
    current: Option<(Reader, Batch)>,
    done: Vec<(Scan, Batch)>,
    /// The bytes of the budget that are left.
    room: usize,
}

enum Stage {
    Opening(Background<Device>),
    Opened,
    Reading(Box<Reading>),
    /// It gives the store, and the seconds that the query took.
    Running(Background<(Store, f64)>),
    Abandoned,
}

pub(super) enum Ending {
    /// The query took so many seconds.
    Timed(f64),
    Failed(Error),
    /// It came to nothing, though the query may yet run there.
    Abandoned,
}

pub(super) struct Rehearsal {
    pub trial: Trial,
    stage: Stage,
    idle: u32,
}

impl Rehearsal {
    pub fn new(trial: Trial, places: &Places) -> Self {
        let place = trial.place;
        let stage = match place == Place::Host || places.store(place).is_some() {
            true => Stage::Opened,
            false => Stage::Opening(Background::start(place, move |_| place.open())),
        };
        Self {
            trial,
            stage,
            idle: 0,
        }
    }

    /// Takes in what the background has made, and says how the rehearsal has ended, if it has.
    pub fn poll(&mut self, places: &mut Places) -> Option<Ending> {
        let place = self.trial.place;
        match &self.stage {
            Stage::Opening(work) => match work.outcome()?.map(|device| places.adopt(place, device))
            {
                Ok(adopted) if adopted == place => self.stage = Stage::Opened,
                Ok(_) => return Some(Ending::Abandoned),
                Err(error) => return Some(Ending::Failed(error)),
            },
            Stage::Running(work) => {
                let absorbed = work.outcome()?.and_then(|(store, seconds)| {
                    places.open(place)?.1.absorb(store);
                    Ok(seconds)
                });
                return Some(absorbed.map_or_else(Ending::Failed, Ending::Timed));
            }
            Stage::Abandoned => return Some(Ending::Abandoned),
            Stage::Opened | Stage::Reading(_) => {}
        }
        None
    }

    /// Reads for about so many seconds, if there is anything to read. Only an interrupt is an error.
    pub fn lend(&mut self, catalog: &Catalog, places: &mut Places, seconds: f64) -> Result<()> {
        let advanced = self.advance(catalog, places, seconds);
        if !matches!(advanced, Ok(true)) {
            self.stage = Stage::Abandoned;
        }
        advanced
            .err()
            .filter(Error::is_interrupt)
            .map_or(Ok(()), Err)
    }

    /// Says whether it can go on.
    fn advance(&mut self, catalog: &Catalog, places: &mut Places, seconds: f64) -> Result<bool> {
        let Trial {
            plan,
            versions,
            place,
            ..
        } = &self.trial;
        // What the background compiles is of use even after a write.
        if !matches!(self.stage, Stage::Opened | Stage::Reading(_)) {
            return Ok(true);
        }
        if !plan
            .scans
            .iter()
            .all(|scan| catalog.is_held(&scan.table.schema))
        {
            self.idle += 1;
            return Ok(self.idle < MOST_IDLE);
        }
        self.idle = 0;
        if plan.versions(catalog).as_ref() != Some(versions) {
            return Ok(false);
        }
        if let Stage::Opened = self.stage {
            let store = places.open(*place)?.1;
            store.start_query(catalog, plan);
            let waiting = plan.scans.iter().filter_map(|scan| store.missing(scan));
            self.stage = Stage::Reading(Box::new(Reading {
                waiting: waiting.collect(),
                room: store.room(),
                ..Reading::default()
            }));
        }
        if let Stage::Reading(reading) = &mut self.stage
            && reading.advance(catalog, seconds)?
        {
            let (trial, tables) = (self.trial.clone(), std::mem::take(&mut reading.done));
            let store = places.open(*place)?.1;
            store.start_query(catalog, plan);
            let store = store.clone();
            let work = Background::start(*place, move |is_cancelled| {
                trial.run(store, tables, is_cancelled)
            });
            self.stage = Stage::Running(work);
        }
        Ok(true)
    }
}

impl Reading {
    /// Says whether all has been read.
    fn advance(&mut self, catalog: &Catalog, seconds: f64) -> Result<bool> {
        let start = Instant::now();
        loop {
            let left = seconds - start.elapsed().as_secs_f64();
            let Some((reader, batch)) = &mut self.current else {
                let Some(scan) = self.waiting.pop_if(|_| left > 0.0) else {
                    return Ok(self.waiting.is_empty());
                };
                let batch = Batch::new(scan.columns.len());
                self.current = Some((Reader::pausing(catalog, scan)?, batch));
                continue;
            };
            if left < seconds / 2.0 {
                reader.pause();
                return Ok(false);
            }
            reader.read(catalog, batch, self.room, 0.7 * left)?;
            if batch.size() > self.room || batch.len > MOST_ROWS {
                return decline("its tables do not fit the device");
            }
            if let Some((reader, batch)) = self.current.take_if(|current| current.0.is_done()) {
                self.room -= batch.size();
                self.done.push((reader.scan, batch));
            }
        }
    }
}

impl Trial {
    fn run(
        self,
        mut store: Store,
        tables: Vec<(Scan, Batch)>,
        is_cancelled: &AtomicBool,
    ) -> Result<(Store, f64)> {
        for (scan, batch) in tables {
            store.add(&scan, batch, self.layout)?;
        }
        let (mut oracle, mut least) = (Oracle::default(), f64::INFINITY);
        // The first run compiles.
        for _ in 0..3 {
            // Other parameters would need other results of SQLite's functions.
            store.forget_calls_with(&self.parameters);
            let start = Instant::now();
            let setting = Setting {
                session: Session::Rehearsal {
                    order: self.order,
                    is_cancelled,
                },
                oracle: &mut oracle,
                store: &mut store,
                parameters: &self.parameters,
                layout: self.layout,
                most_pairs: self.most_pairs,
            };
            run::run(&self.plan, setting)?;
            least = least.min(start.elapsed().as_secs_f64());
        }
        Ok((store, least))
    }
}

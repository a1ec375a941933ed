//! Makes a device ready for a query while something else answers it.
//!
//! Tables may be read only under the connection's own lock, so queries lend a little of their time
//! to that. All the rest is done in the background, where the query is then tried and timed.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Once};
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
    Failed(String),
}

pub(super) struct Rehearsal {
    pub trial: Trial,
    stage: Stage,
    idle: u32,
}

impl Rehearsal {
    pub fn new(trial: Trial, places: &Places) -> Self {
        static THREADS: Once = Once::new();
        let place = trial.place;
        let stage = match places.store(place).map(|store| store.device.clone()) {
            Some(_) if THREADS.is_completed() => Stage::Opened,
            open => Stage::Opening(Background::start(move |_| {
                // This starts the threads that decode pages.
                THREADS.call_once(|| _ = rayon::current_num_threads());
                open.map_or_else(|| place.open(), Ok)
            })),
        };
        Self {
            trial,
            stage,
            idle: 0,
        }
    }

    pub fn fail(&mut self, error: Error) {
        self.stage = Stage::Failed(error.reason());
    }

    /// Takes in what the background has made. At the end, it gives the query's time.
    pub fn poll(&mut self, places: &mut Places) -> Result<Option<f64>> {
        match &self.stage {
            Stage::Opening(work) => {
                if let Some(device) = work.outcome().transpose()? {
                    if places.adopt(self.trial.place, device)? != self.trial.place {
                        return decline("there is no better device than cpu");
                    }
                    self.stage = Stage::Opened;
                }
            }
            Stage::Running(work) => {
                if let Some((store, seconds)) = work.outcome().transpose()? {
                    places.open(self.trial.place)?.1.absorb(store);
                    return Ok(Some(seconds));
                }
            }
            Stage::Failed(why) => return decline(why),
            Stage::Opened | Stage::Reading(_) => {}
        }
        Ok(None)
    }

    /// Reads for about so many seconds, if there is anything to read. Says whether its tables are
    /// still as they were.
    pub fn advance(
        &mut self,
        catalog: &Catalog,
        places: &mut Places,
        seconds: f64,
    ) -> Result<bool> {
        let Trial {
            plan,
            versions,
            place,
            ..
        } = &self.trial;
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
            let work =
                Background::start(move |is_cancelled| trial.run(store, tables, is_cancelled));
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

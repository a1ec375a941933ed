//! What has been measured of one query. Times are in seconds.

use std::sync::Arc;

use super::cost::Costs;
use crate::places::Place;
use crate::sqlite::Version;

/// A quicker query is left alone: planning it or rehearsing it could add a tenth to a run.
const NEGLIGIBLE: f64 = 20e-3;
/// So is one that takes less than this for each byte of its text.
const NEGLIGIBLE_FOR_A_BYTE: f64 = 10e-6;
/// SQLite's time for one step of its program.
const STEP: f64 = 8e-9;

pub(super) fn negligible(sql: &str) -> f64 {
    NEGLIGIBLE.max(sql.len() as f64 * NEGLIGIBLE_FOR_A_BYTE)
}

/// What a run in SQLite took.
pub(crate) struct Observed {
    pub steps: u32,
    /// The time until its first row, and until its last, with what the caller did between them.
    pub first: f64,
    pub all: f64,
}

/// How a query has fared on one device.
#[derive(Default)]
pub(super) struct Record {
    pub is_compiled: bool,
    /// The time of a run that had nothing to load, and of one that had.
    pub warm: Option<f64>,
    pub cold: f64,
    /// Why its latest run there failed.
    pub failure: Option<String>,
    /// The rehearsals that have come to nothing, and the run before which there is no other.
    pub tries: u32,
    pub due: u64,
}

#[derive(Default)]
pub(crate) struct History {
    pub(super) sqlite: Option<f64>,
    pub(super) records: [Record; 2],
    /// How often it has been weighed up, and the time that SQLite would take for all those runs.
    pub(super) runs: u64,
    pub(super) demand: f64,
    /// The versions of its tables at its last run, if they have any, and what was expected then.
    pub(super) versions: Option<Vec<Version>>,
    pub(super) costs: Option<Arc<Costs>>,
}

impl History {
    pub fn is_quick(&self, sql: &str) -> bool {
        self.sqlite.is_some_and(|time| time < negligible(sql))
    }

    pub fn is_repeated(&self) -> bool {
        self.runs > 1
    }

    /// The estimate falls at once and rises slowly, since a run may have waited for a disk or a lock.
    pub fn observe(&mut self, run: Observed) {
        let counted = f64::from(run.steps) * STEP;
        let most = self.sqlite.map_or(counted, |before| 2.0 * before);
        let time = run.first.max(counted.min(run.all));
        self.sqlite = Some(time.min(most.max(counted).max(NEGLIGIBLE)));
    }

    /// Notes a run on a device, which `was_warm` if it had nothing to load.
    pub fn ran(&mut self, place: Place, was_warm: bool, time: f64) {
        let record = &mut self.records[place as usize];
        match (record.is_compiled, was_warm) {
            // One slow run may be chance.
            (true, true) => record.warm = Some(record.warm.map_or(time, |old| time.min(3.0 * old))),
            (true, false) => record.cold = time,
            (false, _) => {}
        }
        (record.is_compiled, record.failure) = (true, None);
    }

    pub(super) fn rehearsed(&mut self, place: Place, time: f64) {
        let host = self.records[Place::Host as usize]
            .warm
            .filter(|_| place == Place::Driver);
        let record = &mut self.records[place as usize];
        (record.is_compiled, record.warm, record.failure) = (true, Some(time), None);
        match host
            .into_iter()
            .chain(self.sqlite)
            .all(|other| time < other)
        {
            true => record.tries = 0,
            false => self.postpone(place),
        }
    }

    pub fn failed(&mut self, place: Place, why: String) {
        self.records[place as usize].failure = Some(why);
        self.postpone(place);
    }

    /// Doubles the wait for the next rehearsal.
    pub(super) fn postpone(&mut self, place: Place) {
        let record = &mut self.records[place as usize];
        (record.due, record.tries) = (self.runs + (4 << record.tries), (record.tries + 1).min(40));
    }
}

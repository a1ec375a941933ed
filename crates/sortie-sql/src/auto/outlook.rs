//! What one run of a query should take in each place, from what is guessed and what is measured.

use super::cost::{self, Costs};
use super::history::History;
use crate::places::{Place, Places};
use crate::plan::Plan;
use crate::sqlite::Catalog;

/// What is not measured must be this much quicker.
const MARGIN: f64 = 1.2;
/// A query that is being repeated will soon be rehearsed, so it need take less risk on compiling.
const CAUTION: f64 = 1.5;
/// Tables that take longer to load than so many runs in SQLite are left alone.
const MOST_LOAD: f64 = 10.0;
/// A process cannot end while a driver starts. So if SQLite is answering a query, it must have
/// spent this many times as long on it.
const PATIENCE: f64 = 10.0;

pub(super) struct Outlook<'a> {
    pub catalog: &'a Catalog,
    pub places: &'a Places,
    pub plan: &'a Plan,
    pub costs: &'a Costs,
    pub history: &'a History,
    /// SQLite's time.
    pub sqlite: f64,
    /// Whether its tables are as they were at its last run.
    pub is_steady: bool,
    /// Whether a device may find only as it runs that it cannot, or not as cleverly as SQLite.
    pub is_doubtful: bool,
}

impl Outlook<'_> {
    fn load(&self, place: Place) -> f64 {
        let store = self.places.store(place);
        let holds = |scan| store.is_some_and(|store| store.holds(self.catalog, scan));
        self.costs.load(self.plan.scans.iter().map(holds))
    }

    fn start(&self, place: Place) -> f64 {
        cost::start(self.plan, self.places, place)
    }

    fn time(&self, place: Place) -> f64 {
        let record = &self.history.records[place as usize];
        if record.failure.is_some() || !self.places.allows(place) {
            return f64::INFINITY;
        }
        let run = record.warm.unwrap_or(self.costs.run(self.plan, place));
        let load = self.load(place);
        let cold = load + self.costs.derived() + run;
        match record.is_compiled {
            true if load == 0.0 => run,
            true => MARGIN * cold.max(record.cold),
            false if self.is_doubtful => f64::INFINITY,
            false if self.is_steady => MARGIN * (cold + CAUTION * self.start(place)),
            false => MARGIN * (cold + self.start(place)),
        }
    }

    /// The quickest place and its time, unless SQLite is quicker.
    pub fn quickest(&self) -> Option<(Place, f64)> {
        let times = Place::ALL
            .into_iter()
            .map(|place| (place, self.time(place)));
        times
            .filter(|pair| pair.1 < self.sqlite)
            .min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// A place that should be quicker than the quickest, once it has been made ready.
    pub fn worth_rehearsing(&self, quickest: Option<(Place, f64)>) -> Option<Place> {
        let (history, present) = (self.history, quickest.map_or(self.sqlite, |pair| pair.1));
        let is_earned = |place| match (place, quickest) {
            // It would take its time from SQLite.
            (_, None) if *cost::CORES == 1 => false,
            (Place::Host, None) => true,
            (Place::Driver, None) => history.demand > PATIENCE * self.start(place),
            (Place::Driver, Some((Place::Host, _))) => history.demand > self.start(place),
            _ => false,
        };
        Place::ALL.into_iter().find(|&place| {
            (self.is_steady && self.places.allows(place) && is_earned(place))
                && history.runs >= history.records[place as usize].due
                && MARGIN * self.costs.run(self.plan, place) < present
                && self.load(place) < MOST_LOAD * self.sqlite
        })
    }

    /// Why a device failed to run it, if one has.
    pub fn failure(&self) -> Option<String> {
        let mut allowed = Place::ALL
            .into_iter()
            .filter(|&place| self.places.allows(place));
        allowed.find_map(|place| self.history.records[place as usize].failure.clone())
    }
}

//! [`Offload::Auto`](crate::Offload): takes a query to a device only if that very run should be
//! quicker there than in SQLite, loading and compiling included. A repeated query for which that
//! would not be so is rehearsed, and moves once it has proved quicker.

mod background;
mod cost;
mod history;
mod rehearsal;

use std::sync::Arc;

pub(crate) use history::{History, Observed};

use crate::error::decline;
use crate::places::{Place, Places};
use crate::plan::Plan;
use crate::query::{Queries, Query};
use crate::sqlite::{Catalog, Oracle, Steps};
use crate::value::Value;
use crate::{Layout, Result};
use cost::Costs;
use history::negligible;
use rehearsal::{Rehearsal, Trial};

/// In fewer bytes than this, or than so many for each byte of a query, no scan is worth planning.
const SMALL_DATABASE: usize = 1 << 20;
const BYTES_FOR_A_BYTE: usize = 2000;
/// A longer query runs in SQLite first: even asking for its plan takes a millisecond.
const LONG_QUERY: usize = 16 << 10;
/// A run lends a rehearsal this share of SQLite's time, or so many seconds if that is more.
const LENT_SHARE: f64 = 0.025;
const LENT: f64 = 2.5e-4;
/// Tables that take longer to load than so many runs in SQLite are left alone.
const MOST_LOAD: f64 = 10.0;
/// SQLite must have spent this many times as long on a query as a driver takes to start.
const PATIENCE: f64 = 10.0;
/// What is not measured must be this much quicker.
const MARGIN: f64 = 1.2;
/// A query whose parameters change may be quick next time, however slow it was. So SQLite's time
/// counts only up to this many times that of its scans.
const MOST_OVER_SCANS: f64 = 4.0;
/// The pairs of rows that a join may make for each second that SQLite takes.
const PAIRS: f64 = 1e9;

/// A query that is to run.
pub(crate) struct Request<'a> {
    pub sql: &'a str,
    pub parameters: &'a [Value],
    pub layout: Layout,
}

/// Declines a query that is plainly not worth planning. The main schema must be held.
pub(crate) fn screen(catalog: &Catalog, request: &Request, query: &mut Query) -> Result<()> {
    let (len, is_new) = (request.sql.len(), query.history.runs == 0);
    let is_timed = query.history.sqlite.is_some();
    if is_new && !is_timed && len > LONG_QUERY {
        return decline("it is long, and has not been timed there yet");
    }
    if is_new && !is_timed && catalog.bytes()? < SMALL_DATABASE.max(len * BYTES_FOR_A_BYTE) {
        return decline("the database is small");
    }
    let is_slow = is_timed && request.parameters.is_empty();
    match is_slow || Steps::of(&mut query.steps, catalog.db, request.sql)?.scans() {
        true => Ok(()),
        false => decline("it scans no table"),
    }
}

#[derive(Default)]
pub(crate) struct Auto {
    rehearsal: Option<Rehearsal>,
}

impl Auto {
    /// Takes in what has been done in the background.
    pub fn poll(&mut self, places: &mut Places, queries: &mut Queries) {
        let polled = self
            .rehearsal
            .as_mut()
            .map(|rehearsal| rehearsal.poll(places));
        let Some(outcome) = polled.and_then(Result::transpose) else {
            return;
        };
        let Some(Rehearsal { trial, .. }) = self.rehearsal.take() else {
            return;
        };
        if let Some(query) = queries
            .get_mut(&trial.sql)
            .filter(|query| query.has(&trial.plan))
        {
            conclude(&mut query.history, trial.place, outcome);
        }
    }

    /// Where a query should be quickest, unless that is SQLite, and the most pairs of rows that its
    /// joins should make. Its schemas must be held.
    pub fn choose(
        &mut self,
        (catalog, places): (&Catalog, &mut Places),
        request: &Request,
        query: &mut Query,
        plan: &Arc<Plan>,
    ) -> Result<(Place, usize)> {
        if plan
            .scans
            .iter()
            .any(|scan| catalog.is_writing(&scan.table.schema))
        {
            return decline("a write transaction is open");
        }
        let steps = Steps::of(&mut query.steps, catalog.db, request.sql)?;
        let (history, versions) = (&mut query.history, plan.versions(catalog));
        let known = history
            .costs
            .take()
            .filter(|known| versions.is_some() && known.0 == versions);
        let is_steady = known.is_some();
        let costs = known.map_or_else(|| Costs::of(catalog, plan, steps), |known| Ok(known.1))?;
        let costs = &history.costs.insert((versions.clone(), costs)).1;
        let mut sqlite = costs.sqlite.max(history.sqlite.unwrap_or(0.0));
        if !request.parameters.is_empty() {
            sqlite = sqlite.min(MOST_OVER_SCANS * costs.sqlite);
        }
        if sqlite < negligible(request.sql) {
            return decline("it is quick there");
        }
        (history.runs, history.demand) = (history.runs + 1, history.demand + sqlite);

        let load = |place: Place| {
            let holds = |scan| {
                places
                    .store(place)
                    .is_some_and(|store| store.holds(catalog, scan))
            };
            costs.load(plan.scans.iter().map(holds))
        };
        // A device may find only as it runs that it cannot do these, or not as cleverly as SQLite.
        let is_doubtful = plan.concatenates || steps.searches_range();
        // A query that is being repeated will soon be rehearsed, and need take no risk.
        let caution = if is_steady { 1.5 } else { 1.0 };
        let time = |place: Place| {
            let (record, load) = (&history.records[place as usize], load(place));
            let run = record.warm.unwrap_or(costs.run(plan, place));
            match record.is_compiled {
                _ if record.failure.is_some() || !places.allows(place) => f64::INFINITY,
                true if load == 0.0 => run,
                true => MARGIN * record.cold.max(load + costs.derived + run),
                false if is_doubtful => f64::INFINITY,
                false => {
                    MARGIN
                        * (caution * cost::start(plan, places, place) + load + costs.derived + run)
                }
            }
        };
        let [host, driver] = Place::ALL.map(time);
        let best = if driver < host {
            Place::Driver
        } else {
            Place::Host
        };
        let (present, chosen) = (
            host.min(driver),
            (host.min(driver) < sqlite).then_some(best),
        );

        let is_promising = |&place: &Place| {
            // A driver is slow to start, and a process cannot end until it has.
            let patience = if chosen.is_some() { 1.0 } else { PATIENCE };
            let is_earned = match place {
                Place::Host => chosen.is_none(),
                Place::Driver => history.demand > patience * cost::start(plan, places, place),
            };
            (is_earned && places.allows(place) && chosen != Some(place))
                && history.runs >= history.records[place as usize].due
                && MARGIN * costs.run(plan, place) < present.min(sqlite)
                && load(place) < MOST_LOAD * sqlite
        };
        let (most_pairs, lent) = ((sqlite * PAIRS) as usize, LENT.max(LENT_SHARE * sqlite));
        let may_start = is_steady && self.rehearsal.is_none() && Oracle::allows_threads();
        if let Some(versions) = versions.filter(|_| may_start)
            && let Some(place) = Place::ALL.into_iter().find(is_promising)
        {
            let trial = Trial {
                sql: request.sql.into(),
                plan: plan.clone(),
                versions,
                parameters: request.parameters.into(),
                order: steps.order(catalog.db, request.sql)?,
                layout: request.layout,
                most_pairs,
                place,
            };
            self.rehearsal = Some(Rehearsal::new(trial, places));
        }
        self.lend(catalog, places, lent)?;

        let allowed = Place::ALL.into_iter().filter(|&place| places.allows(place));
        let failure = allowed
            .filter_map(|place| history.records[place as usize].failure.as_deref())
            .next();
        match chosen {
            Some(place) => Ok((place, most_pairs)),
            None if self.rehearsal.is_some() && failure.is_none() => {
                decline("the device is being made ready")
            }
            None => decline(failure.unwrap_or("it should be quicker there")),
        }
    }

    /// Gives a rehearsal some seconds.
    fn lend(&mut self, catalog: &Catalog, places: &mut Places, seconds: f64) -> Result<()> {
        let Some(rehearsal) = &mut self.rehearsal else {
            return Ok(());
        };
        match rehearsal.advance(catalog, places, seconds) {
            Ok(true) => {}
            Ok(false) => self.rehearsal = None,
            Err(error) if error.is_interrupt() => {
                self.rehearsal = None;
                return Err(error);
            }
            Err(error) => rehearsal.fail(error),
        }
        Ok(())
    }
}

/// Notes the time that a rehearsal took, or why it failed.
fn conclude(history: &mut History, place: Place, outcome: Result<f64>) {
    let time = match outcome {
        Ok(time) => time,
        Err(error) => return history.failed(place, error.reason()),
    };
    let rival = history.records[Place::Host as usize]
        .warm
        .filter(|_| place == Place::Driver);
    let record = &mut history.records[place as usize];
    (record.is_compiled, record.warm, record.failure) = (true, Some(time), None);
    match rival
        .into_iter()
        .chain(history.sqlite)
        .all(|other| time < other)
    {
        true => record.tries = 0,
        false => history.postpone(place),
    }
}

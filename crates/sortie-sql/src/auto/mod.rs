//! [`Offload::Auto`](crate::Offload): takes a query to a device only if that very run should be
//! quicker there than in SQLite, loading and compiling included. A repeated query for which that
//! would not be so is rehearsed, and moves once it has proved quicker.

mod background;
mod cost;
mod history;
mod outlook;
mod rehearsal;

use std::sync::Arc;

pub(crate) use history::{History, Observed};

use crate::error::decline;
use crate::places::{Place, Places};
use crate::plan::{self, Plan};
use crate::query::{Queries, Query};
use crate::sqlite::{Catalog, Oracle, Steps};
use crate::value::Value;
use crate::{Layout, Result};
use cost::Costs;
use history::negligible;
use outlook::Outlook;
use rehearsal::{Ending, Rehearsal, Trial};

/// In fewer bytes than this, a query's first run would hardly repay compiling.
const SMALL_DATABASE: usize = 16 << 20;
/// A query with more bytes or tokens runs in SQLite first: planning it may take a millisecond.
const MOST_BYTES: usize = 16 << 10;
const MOST_TOKENS: usize = 400;
/// A run lends a rehearsal this share of SQLite's time.
const LENT_SHARE: f64 = 0.025;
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

/// Declines a query that is plainly not worth planning.
pub(crate) fn screen(catalog: &Catalog, request: &Request, query: &mut Query) -> Result<()> {
    let (sql, is_timed) = (request.sql, query.history.sqlite.is_some());
    let is_new = query.history.runs == 0 && !is_timed;
    if is_new && (sql.len() > MOST_BYTES || plan::tokens(sql).nth(MOST_TOKENS).is_some()) {
        return decline("it is long, and has not been timed there yet");
    }
    let is_slow = is_timed && request.parameters.is_empty();
    if !is_slow && !Steps::of(&mut query.steps, catalog.db, sql)?.scans() {
        return decline("it scans no table");
    }
    match is_new && catalog.bytes()? < SMALL_DATABASE {
        true => decline("the database is small"),
        false => Ok(()),
    }
}

#[derive(Default)]
pub(crate) struct Auto {
    rehearsal: Option<Rehearsal>,
}

impl Auto {
    /// Takes in what has been done in the background.
    pub fn poll(&mut self, places: &mut Places, queries: &mut Queries) {
        let ending = self
            .rehearsal
            .as_mut()
            .and_then(|rehearsal| rehearsal.poll(places));
        let Some(ending) = ending else { return };
        if let Some(Rehearsal { trial, .. }) = self.rehearsal.take()
            && let Some(query) = queries
                .get_mut(&trial.sql)
                .filter(|query| query.has(&trial.plan))
        {
            match ending {
                Ending::Timed(time) => query.history.rehearsed(trial.place, time),
                Ending::Failed(error) => query.history.failed(trial.place, error.reason()),
                Ending::Abandoned => query.history.postpone(trial.place),
            }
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
        let is_steady = versions.is_some() && history.versions == versions;
        let costs = match history.costs.clone().filter(|_| is_steady) {
            Some(costs) => costs,
            None => Arc::new(Costs::of(catalog, plan, steps)?),
        };
        (history.costs, history.versions) = (Some(costs.clone()), versions.clone());
        let mut sqlite = costs.sqlite.max(history.sqlite.unwrap_or(0.0));
        if !request.parameters.is_empty() {
            sqlite = sqlite.min(MOST_OVER_SCANS * costs.sqlite);
        }
        if sqlite < negligible(request.sql) {
            return decline("it is quick there");
        }
        (history.runs, history.demand) = (history.runs + 1, history.demand + sqlite);
        let is_doubtful = plan.concatenates || steps.searches_range();
        let outlook = Outlook {
            catalog,
            places,
            plan,
            costs: &costs,
            history,
            sqlite,
            is_steady,
            is_doubtful,
        };
        let (quickest, failure) = (outlook.quickest(), outlook.failure());
        let (chosen, most_pairs) = (quickest.map(|pair| pair.0), (sqlite * PAIRS) as usize);
        let is_own = |rehearsal: &Rehearsal| Arc::ptr_eq(&rehearsal.trial.plan, plan);
        self.rehearsal
            .take_if(|rehearsal| is_own(rehearsal) && chosen == Some(rehearsal.trial.place));
        if let Some(versions) =
            versions.filter(|_| self.rehearsal.is_none() && Oracle::allows_threads())
            && let Some(place) = outlook.worth_rehearsing(quickest)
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
        if let Some(rehearsal) = &mut self.rehearsal {
            rehearsal.lend(catalog, places, LENT_SHARE * sqlite)?;
        }
        match (chosen, failure) {
            (Some(place), _) => Ok((place, most_pairs)),
            (_, Some(why)) => decline(why),
            _ if self.rehearsal.as_ref().is_some_and(is_own) => {
                decline("the device is being made ready")
            }
            _ => decline("it should be quicker there"),
        }
    }
}

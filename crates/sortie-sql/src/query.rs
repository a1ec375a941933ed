//! What a connection remembers about each text of a query.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::auto::History;
use crate::plan::{self, Plan};
use crate::sqlite::{Catalog, Prepared, Steps};
use crate::{Error, Result};

pub(crate) type Queries = FxHashMap<String, Query>;

#[derive(Default)]
pub(crate) struct Query {
    /// The catalog's epoch when all the rest was found.
    pub epoch: Option<u64>,
    plan: Option<Result<Arc<Plan>, String>>,
    pub steps: Option<Steps>,
    pub names: Arc<[String]>,
    pub history: History,
}

impl Query {
    /// Forgets what a change of schema has made stale.
    pub fn expect(&mut self, epoch: u64) {
        if self.epoch.replace(epoch).is_some_and(|old| old != epoch) {
            (self.plan, self.steps, self.history) = (None, None, History::default());
        }
    }

    pub fn has(&self, plan: &Arc<Plan>) -> bool {
        matches!(&self.plan, Some(Ok(own)) if Arc::ptr_eq(own, plan))
    }

    pub fn plan(&mut self, catalog: &mut Catalog, sql: &str) -> Result<Arc<Plan>> {
        let plan = match &mut self.plan {
            Some(known) => known,
            none => {
                // The schema may have changed since the user's statement was prepared.
                self.names = Prepared::new(catalog.db, sql)?.column_names().into();
                none.insert(match plan::bind(catalog, sql) {
                    Ok(plan) if plan.select.outputs.len() == self.names.len() => Ok(Arc::new(plan)),
                    Ok(_) => Err("its columns are not the ones that were expected".into()),
                    Err(Error::Declined(why)) => Err(why),
                    Err(error) => return Err(error),
                })
            }
        };
        plan.clone().map_err(Error::Declined)
    }
}

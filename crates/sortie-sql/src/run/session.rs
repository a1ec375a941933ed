//! What a run may ask of the connection that it runs for.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::decline;
use crate::load::{Batch, MOST_ROWS, Reader};
use crate::plan::Scan;
use crate::sqlite::{Catalog, Order, Steps};
use crate::{Progress, Result};

const UNREAD: &str = "its tables do not fit the device";

pub(crate) enum Session<'a> {
    /// The query's schemas are held.
    Live {
        catalog: &'a mut Catalog,
        sql: &'a str,
        /// SQLite's plan for it, once that has been asked for.
        steps: &'a mut Option<Steps>,
        progress: &'a mut dyn FnMut(Progress),
    },
    /// On another thread, which must not touch the connection.
    Rehearsal {
        order: Order,
        is_cancelled: &'a AtomicBool,
    },
}

impl Session<'_> {
    pub(super) fn check_interrupt(&mut self) -> Result<()> {
        match self {
            Self::Live { catalog, .. } => catalog.check_interrupt(),
            Self::Rehearsal { is_cancelled, .. } if is_cancelled.load(Ordering::Relaxed) => {
                decline("its rehearsal was cancelled")
            }
            Self::Rehearsal { .. } => Ok(()),
        }
    }

    pub(super) fn order(&mut self) -> Result<Order> {
        match self {
            Self::Live {
                catalog,
                sql,
                steps,
                ..
            } => Steps::of(steps, catalog.db, sql)?.order(catalog.db, sql),
            Self::Rehearsal { order, .. } => Ok(*order),
        }
    }

    pub(super) fn reader(&self, scan: &Scan) -> Result<Reader> {
        match self {
            Self::Live { catalog, .. } => Reader::new(catalog, scan.clone()),
            Self::Rehearsal { .. } => decline(UNREAD),
        }
    }

    /// Reads to the end of a table, or until the rows take more than some bytes.
    pub(super) fn read(&mut self, reader: &mut Reader, room: usize) -> Result<Batch> {
        let Self::Live {
            catalog, progress, ..
        } = self
        else {
            return decline(UNREAD);
        };
        let mut batch = Batch::new(reader.scan.columns.len());
        while !reader.is_done() && batch.size() <= room && batch.len < MOST_ROWS {
            catalog.check_interrupt()?;
            reader.read(catalog, &mut batch, room, f64::INFINITY)?;
            progress(Progress {
                table: &reader.scan.table.name,
                rows: batch.len,
                share: reader.share_read(),
            });
        }
        Ok(batch)
    }
}

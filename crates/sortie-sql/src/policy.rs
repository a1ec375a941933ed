//! Judges whether a query would be quicker on a device than in SQLite.
//!
//! Times are in seconds. SQLite's are guessed low and the device's high, so that a doubt goes to
//! SQLite.

use crate::Result;
use crate::load::{self, Pages};
use crate::plan::{Fold, Plan};
use crate::sqlite::{Catalog, Table, integer, quoted, string};
use crate::store::Store;
use crate::value::Affinity;

/// Quicker than this, a query is not worth planning.
pub(crate) const NEGLIGIBLE: f64 = 2e-3;
/// SQLite's time for one step of its program, and for a row that it scans, sorts or looks up.
pub(crate) const STEP: f64 = 8e-9;
const SCANNED: f64 = 35e-9;
const COUNTED: f64 = 2e-9;
const SORTED: f64 = 60e-9;
/// One core's time to decode a row and a number or text in it, to copy a byte, and to take a value
/// from a statement.
const ROW: f64 = 14e-9;
const NUMBER: f64 = 9e-9;
const TEXT: f64 = 50e-9;
const COPIED: f64 = 1e-9;
const STEPPED: f64 = 100e-9;
/// The time to compile the kernels for one table, on `cpu` and through a driver.
const COMPILED: [f64; 2] = [15e-3, 0.25];
/// The time to open a GPU and start its compiler.
pub(crate) const OPENED: f64 = 1.0;

/// The lines of `EXPLAIN QUERY PLAN`, each with whether it is inside a subquery that stops early.
pub(crate) struct Steps {
    lines: Vec<(String, bool)>,
    /// Whether its program reads anything backwards, once that has been asked.
    is_reversed: Option<bool>,
}

impl Steps {
    pub fn of<'s>(
        known: &'s mut Option<Self>,
        catalog: &Catalog,
        sql: &str,
    ) -> Result<&'s mut Self> {
        if let Some(known) = known {
            return Ok(known);
        }
        let (mut lines, mut early) = (Vec::new(), Vec::new());
        for row in catalog.db.rows(&format!("EXPLAIN QUERY PLAN {sql}"))? {
            let line = string(&row[3]);
            let stops = early.contains(&row[1])
                || line.contains("SCALAR SUBQUERY")
                || line.contains(" EXISTS");
            early.extend(stops.then(|| row[0].clone()));
            lines.push((line, stops));
        }

        Ok(known.insert(Self {
            lines,
            is_reversed: None,
        }))
    }

    pub fn are_in_stored_order(&mut self, catalog: &Catalog, sql: &str) -> Result<bool> {
        if self.is_reversed.is_none() {
            let program = catalog.db.rows(&format!("EXPLAIN {sql}"))?;
            self.is_reversed = Some(program.iter().any(|step| string(&step[1]) == "Prev"));
        }
        let indexed = |line: &str| {
            line.contains("INDEX")
                || line.contains("USING PRIMARY KEY")
                || line.starts_with("SEARCH") && !line.contains("rowid")
        };
        Ok(self.is_reversed == Some(false) && !self.lines.iter().any(|line| indexed(&line.0)))
    }

    /// What follows `SCAN` in each line that reads a whole table.
    fn scanned(&self) -> impl Iterator<Item = &str> {
        let whole = self.lines.iter().filter(|line| !line.1);
        whole.filter_map(|line| line.0.strip_prefix("SCAN "))
    }

    pub fn scans(&self) -> bool {
        self.scanned().any(|rest| !rest.contains("CONSTANT ROW"))
    }

    pub fn sort_for(&self, clause: &str) -> bool {
        self.lines
            .iter()
            .any(|line| line.0.contains("TEMP B-TREE") && line.0.contains(clause))
    }
}

/// The size of a table.
#[derive(Clone, Copy)]
struct Size {
    rows: f64,
    /// The bytes that must be copied before it can be decoded.
    copied: f64,
}

fn size(catalog: &Catalog, table: &Table) -> Result<Size> {
    let pragma = |name: &str| {
        catalog
            .db
            .value(&format!("PRAGMA {}.{name}", quoted(&table.schema)))
            .map(|n| integer(&n))
    };
    let (bytes, count) = (pragma("page_size")?, pragma("page_count")?);
    let pages = Pages::stale(catalog, &table.schema, bytes as usize, count as u32);
    if let Some(rows) = pages.and_then(|pages| load::estimate(&pages, table.root).ok()) {
        return Ok(Size { rows, copied: 0.0 });
    }
    let most = count as f64 * bytes as f64 / (8.0 + 4.0 * table.columns.len() as f64);
    let end = |end: &str| {
        table
            .rowid
            .map(|rowid| format!("(SELECT {end}({rowid}) FROM {})", table.sql_name()))
    };
    let span = end("max")
        .zip(end("min"))
        .map(|(last, first)| catalog.db.value(&format!("SELECT {last} - {first}")));
    let rows = span
        .transpose()?
        .map_or(most, |span| most.min(integer(&span) as f64 + 1.0));
    Ok(Size {
        rows,
        copied: (count * bytes) as f64,
    })
}

/// The sizes of the tables that a plan reads.
pub(crate) struct Sizes(Vec<Size>);

impl Sizes {
    pub fn of(catalog: &Catalog, plan: &Plan) -> Result<Self> {
        plan.scans
            .iter()
            .map(|scan| size(catalog, &scan.table))
            .collect::<Result<_>>()
            .map(Self)
    }

    /// The least time that SQLite is likely to take.
    pub fn sqlite(&self, plan: &Plan, steps: &Steps) -> f64 {
        let select = &plan.select;
        let is_total = select
            .grouping
            .as_ref()
            .is_some_and(|grouping| grouping.keys.is_empty());
        let may_stop = select.limit.is_some()
            && !is_total
            && !steps.sort_for("FOR ORDER BY")
            && !steps.sort_for("GROUP BY");
        if may_stop || plan.has_inner_limit {
            return 0.0;
        }
        let only_counts = select.grouping.iter().any(|grouping| {
            grouping
                .aggregates
                .iter()
                .all(|one| one.function == Fold::Count)
        });
        let each = match plan.scans.iter().all(|scan| scan.columns.is_empty()) && only_counts {
            true => COUNTED,
            false if select.filters.is_empty() && steps.sort_for("GROUP BY") => SCANNED + SORTED,
            false => SCANNED,
        };
        let rows = |rest: &str| {
            // A partial index may hold few of its table's rows.
            let name = rest.to_ascii_lowercase();
            let name = name
                .split(" using ")
                .next()
                .filter(|_| select.filters.is_empty() || !rest.contains("INDEX"))?;
            let table = &plan
                .names
                .iter()
                .find(|known| known.0 == name || name.ends_with(&format!(".{}", known.0)))?
                .1;
            Some(self.0[plan.scans.iter().position(|scan| scan.table.is(table))?].rows)
        };
        steps.scanned().filter_map(rows).sum::<f64>() * each
    }

    /// The time that a device is likely to take. `store` is what it has, if it is open.
    pub fn device(
        &self,
        catalog: &Catalog,
        plan: &Plan,
        store: Option<&Store>,
        is_native: bool,
        is_compiled: bool,
    ) -> f64 {
        let cores = rayon::current_num_threads() as f64;
        // Memory and the system do not keep up with many cores.
        let speedup = cores.powf(0.8);
        let of = |(scan, size): (&crate::plan::Scan, &Size)| {
            let table = &*scan.table;
            let compile = if is_compiled {
                0.0
            } else {
                COMPILED[usize::from(!is_native)]
            };
            let run = size.rows
                * (scan.times * scan.columns.len()) as f64
                * if is_native { 1.5e-9 / speedup } else { 2e-11 };
            if store.is_some_and(|store| {
                store.holds(table, &scan.columns, catalog.version(&table.schema))
            }) {
                return compile + run;
            }
            let columns = scan
                .columns
                .iter()
                .filter_map(|&index| table.columns.get(index));
            let stepped = table.rowid.is_none()
                || columns.clone().any(|column| column.field.is_none())
                || size.copied > load::MOST_COPIED as f64;
            let decode = columns.map(|column| {
                if column.affinity == Affinity::Text {
                    TEXT
                } else {
                    NUMBER
                }
            });
            let load = match stepped {
                true => size.rows * STEPPED * (1 + scan.columns.len()) as f64,
                false => size.copied * COPIED + size.rows * (ROW + decode.sum::<f64>()) / speedup,
            };
            compile + run + load
        };
        3e-4 + plan.scans.iter().zip(&self.0).map(of).sum::<f64>()
    }
}

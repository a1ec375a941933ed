//! How SQLite itself would run a query.

use super::{Handle, string};
use crate::Result;

/// The order in which SQLite meets rows.
#[derive(Clone, Copy)]
pub(crate) struct Order {
    /// Whether it reads each table from its first row to its last.
    pub is_stored: bool,
    pub sorts_groups: bool,
}

/// The lines of `EXPLAIN QUERY PLAN`, each with whether it is inside a subquery that stops early.
pub(crate) struct Steps {
    lines: Vec<(String, bool)>,
    /// Whether its program reads anything backwards, once that has been asked.
    is_reversed: Option<bool>,
}

impl Steps {
    pub fn of<'s>(known: &'s mut Option<Self>, db: Handle, sql: &str) -> Result<&'s mut Self> {
        if let Some(known) = known {
            return Ok(known);
        }
        let (mut lines, mut early) = (Vec::new(), Vec::new());
        for row in db.rows(&format!("EXPLAIN QUERY PLAN {sql}"))? {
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

    pub fn order(&mut self, db: Handle, sql: &str) -> Result<Order> {
        let is_indexed = self.any(|line| {
            line.contains("INDEX")
                || line.contains("USING PRIMARY KEY")
                || line.starts_with("SEARCH") && !line.contains("rowid")
        });
        if !is_indexed && self.is_reversed.is_none() {
            self.is_reversed = Some(db.has_opcode(sql, "Prev")?);
        }
        Ok(Order {
            is_stored: self.is_reversed == Some(false),
            sorts_groups: self.sort_for("GROUP BY"),
        })
    }

    fn any(&self, test: impl Fn(&str) -> bool) -> bool {
        self.lines.iter().any(|line| test(&line.0))
    }

    /// What follows `SCAN` in each line that reads a whole table.
    pub fn scanned(&self) -> impl Iterator<Item = &str> {
        let whole = self.lines.iter().filter(|line| !line.1);
        whole.filter_map(|line| line.0.strip_prefix("SCAN "))
    }

    pub fn scans(&self) -> bool {
        self.scanned().any(|rest| !rest.contains("CONSTANT ROW"))
    }

    /// Whether it looks up a range of some index.
    pub fn searches_range(&self) -> bool {
        self.any(|line| line.starts_with("SEARCH") && line.contains(['<', '>']))
    }

    pub fn sort_for(&self, clause: &str) -> bool {
        self.any(|line| line.contains("TEMP B-TREE") && line.contains(clause))
    }
}

//! Runs a plan on a device.
//!
//! Nothing about how is decided beforehand. Each step sees the ranges, sizes and dictionaries of
//! the data that it is given, and picks its method and the width of its numbers from those.

mod call;
mod compare;
mod compound;
mod evaluate;
mod fold;
mod frame;
mod group;
mod index;
mod join;
mod ordinal;
mod select;
mod sort;
mod stream;
mod subquery;
mod term;
mod text;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use sortie::Device;

use crate::error::decline;
use crate::kernel::{self, Node, Op, Rows, Substitution};
use crate::load::{Batch, Column, Reader, pack, packed_size};
use crate::plan::{Plan, Scan, Select};
use crate::policy::Steps;
use crate::results::{Field, Part, TAGS_IN_A_WORD};
use crate::sqlite::{Catalog, Oracle, Table};
use crate::store::{Key, Store};
use crate::value::Value;
use crate::{Layout, Progress, Result};
use frame::{Frame, Sequence};
use select::Relation;
use term::Term;

/// The most rows of a table that are on the device at once.
const MOST_ROWS: usize = 1 << 31;
/// How deep a term's formulas may be.
const MOST_DEPTH: usize = 1000;
/// The most bytes of a result that are on the device at once.
const RESULT_BYTES: usize = 1 << 30;

/// What a query runs with.
pub(crate) struct Setting<'a> {
    pub catalog: &'a mut Catalog,
    pub oracle: &'a mut Oracle,
    pub store: &'a mut Store,
    pub sql: &'a str,
    /// SQLite's plan for it, once that has been asked for.
    pub steps: &'a mut Option<Steps>,
    pub parameters: &'a [Value],
    pub layout: Layout,
    pub progress: &'a mut dyn FnMut(Progress),
}

/// A table on the device.
struct Loaded {
    scan: Scan,
    len: usize,
    columns: Vec<Arc<Column>>,
}

struct Run<'a> {
    device: &'a Device,
    catalog: &'a mut Catalog,
    oracle: &'a mut Oracle,
    store: &'a mut Store,
    sql: &'a str,
    steps: &'a mut Option<Steps>,
    parameters: &'a [Value],
    layout: Layout,
    progress: &'a mut dyn FnMut(Progress),
    tables: Vec<Loaded>,
    /// The rows of the largest.
    longest: usize,
    /// The uncorrelated subqueries that have run, by their addresses.
    answered: FxHashMap<usize, Relation>,
    /// A bound on the magnitudes of all the integers that have been summed.
    summed: f64,
}

/// The rows of a query whose schemas are held, and whether a table was read in parts.
pub(crate) fn run(plan: &Plan, setting: Setting) -> Result<(Vec<Part>, bool)> {
    let Setting {
        catalog,
        oracle,
        store,
        sql,
        steps,
        parameters,
        layout,
        progress,
    } = setting;
    let device = &store.device.clone();
    store.start_query();
    for scan in &plan.scans {
        store.expect(&scan.table.schema, catalog.version(&scan.table.schema));
    }
    let mut run = Run {
        device,
        catalog,
        oracle,
        store,
        sql,
        steps,
        parameters,
        layout,
        progress,
        tables: Vec::new(),
        longest: 0,
        answered: FxHashMap::default(),
        summed: 0.0,
    };
    let mut excess = Vec::new();
    for scan in &plan.scans {
        match run.load(scan)? {
            Some(table) => {
                run.longest = run.longest.max(table.len);
                run.tables.push(table);
            }
            None => excess.push(scan),
        }
    }
    let select = &plan.select;
    match excess[..] {
        [] => {
            let frame = run.sources(select, &select.all_outputs(), None)?;
            Ok((run.finish(frame, select)?, false))
        }
        [scan] => Ok((run.stream(select, scan)?, true)),
        _ => decline("several of its tables do not fit the device"),
    }
}

impl Run<'_> {
    /// Puts the columns of a scan on the device, unless they exceed the budget.
    fn load(&mut self, scan: &Scan) -> Result<Option<Loaded>> {
        let table = &*scan.table;
        let mut columns = Vec::from_iter(
            scan.columns
                .iter()
                .map(|&column| self.store.column(table, column)),
        );
        let missing = scan
            .columns
            .iter()
            .zip(&columns)
            .filter(|pair| pair.1.is_none());
        let missing = Scan {
            columns: missing.map(|pair| *pair.0).collect(),
            ..scan.clone()
        };
        let mut len = self.store.get::<usize>(&Key::len_of(table)).map(|len| *len);
        if len.is_none() || !missing.columns.is_empty() {
            let (mut reader, room) = (
                Reader::new(self.catalog, table, &missing.columns)?,
                self.store.room(),
            );
            let batch = self.read(&mut reader, &missing, room)?;
            let size = batch.columns.iter().map(|pieces| packed_size(pieces)).sum();
            if !reader.is_done() || size > room {
                return Ok(None);
            }
            self.store.make_room(size);
            let packed = pack(self.device, &batch.columns, self.layout)?;
            let places = columns.iter_mut().filter(|column| column.is_none());
            for ((place, &index), column) in places.zip(&missing.columns).zip(packed) {
                *place = Some(
                    self.store
                        .keep(Key::column(table, index), column.size(), column),
                );
            }
            len = Some(*self.store.keep(Key::len_of(table), 0, batch.len));
            // Giving back much memory takes a while.
            rayon::spawn(|| drop(batch));
        }
        let (scan, columns) = (scan.clone(), columns.into_iter().flatten().collect());
        Ok(len.map(|len| Loaded { scan, len, columns }))
    }

    /// Reads to the end of a table, or until the rows take more than some bytes.
    fn read(&mut self, reader: &mut Reader, scan: &Scan, room: usize) -> Result<Batch> {
        let (mut batch, mut size) = (Batch::new(scan.columns.len()), 0);
        let widest = 9 * scan.columns.len().max(1);
        while !reader.is_done() && size <= room && batch.len < MOST_ROWS / 2 {
            self.catalog.check_interrupt()?;
            reader.read(
                self.catalog,
                ((room - size) / widest).clamp(1, MOST_ROWS / 2),
                &mut batch,
            )?;
            size = match batch.len * widest {
                bound if bound <= room / 2 => bound,
                _ => batch.columns.iter().map(|pieces| packed_size(pieces)).sum(),
            };
            (self.progress)(Progress {
                table: &scan.table.name,
                rows: batch.len,
                share: reader.share_read(),
            });
        }
        Ok(batch)
    }

    fn table(&mut self, table: &Table, used: &[usize]) -> Result<Relation> {
        let Some(loaded) = self
            .tables
            .iter()
            .find(|loaded| loaded.scan.table.is(table))
        else {
            return decline(format!("{} is not on the device", table.name));
        };
        let row = Node::row();
        let columns = used.iter().flat_map(|index| {
            let position = loaded
                .scan
                .columns
                .iter()
                .position(|column| column == index)?;
            Some(Term::read(
                &loaded.columns[position],
                &row,
                table.keys.contains(&vec![*index]),
            ))
        });
        Ok(Relation {
            rows: Rows::all(loaded.len),
            terms: columns.collect(),
            sequence: Sequence::Stored,
        })
    }

    /// Whether SQLite would read each table from its first row to its last.
    fn reads_in_order(&mut self) -> Result<bool> {
        Steps::of(self.steps, self.catalog, self.sql)?.are_in_stored_order(self.catalog, self.sql)
    }

    /// Runs the clauses after `WHERE`, and brings the rows to the host.
    fn finish(&mut self, frame: Frame, select: &Select) -> Result<Vec<Part>> {
        let mut frame = self.arrange(frame, select, &select.all_outputs(), None, true)?;
        self.compact(&mut frame)?;
        let terms = self.evaluate_all(&frame, select.outputs.iter().map(|output| &output.expr))?;
        let bytes = RESULT_BYTES.min(self.device.available_memory() / 2);
        let (len, step) = (frame.rows.len, (bytes / (9 * terms.len() + 8)).max(1));
        let part = |start: usize| {
            let mut to = Substitution::new(&Node::row().offset(start as i64));
            self.download(
                step.min(len - start),
                &Vec::from_iter(terms.iter().map(|term| term.through(&mut to))),
            )
        };
        (0..len.max(1)).step_by(step).map(part).collect()
    }

    /// The values of some terms in `len` rows.
    fn download(&mut self, len: usize, terms: &[Term]) -> Result<Part> {
        self.catalog.check_interrupt()?;
        let (mut fields, mut tags) = (Vec::new(), Vec::new());
        for term in terms {
            let classes = term.classes();
            let tagged = classes.only().is_none().then_some(tags.len());
            let place = Node::fixed(tags.len() as i64 % TAGS_IN_A_WORD as i64 * 2);
            tags.extend(tagged.map(|_| term.tag().with(Op::Shift, &place)));
            fields.push(Field {
                classes,
                tagged,
                dictionary: term.dictionary.clone(),
            });
        }
        let tags = tags
            .chunks(TAGS_IN_A_WORD)
            .map(|tags| tags.iter().fold(Node::fixed(0), |word, tag| word.plus(tag)));
        let words = Vec::from_iter(terms.iter().map(Term::word).chain(tags));
        let words = Arc::new(kernel::tabulate(self.device, len, &words)?.into_host()?);
        Ok(Part { len, fields, words })
    }
}

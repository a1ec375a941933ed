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
mod function;
mod group;
mod index;
mod join;
mod list;
mod ordinal;
mod select;
mod session;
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
use crate::load::Column;
use crate::plan::{Plan, Scan, Select};
use crate::results::{Field, Part, TAGS_IN_A_WORD};
use crate::sqlite::{Oracle, Table};
use crate::store::Store;
use crate::value::Value;
use crate::{Layout, Result};
use frame::{Frame, Sequence};
use select::Relation;
pub(crate) use session::Session;
use term::Term;

/// How deep a term's formulas may be.
const MOST_DEPTH: usize = 1000;
/// The most bytes of a result that are on the device at once.
const RESULT_BYTES: usize = 1 << 30;

/// What a query runs with.
pub(crate) struct Setting<'a> {
    pub session: Session<'a>,
    pub oracle: &'a mut Oracle,
    /// It has started the query.
    pub store: &'a mut Store,
    pub parameters: &'a [Value],
    pub layout: Layout,
    /// The most pairs of rows that a join should make, unless they are few for its tables.
    pub most_pairs: usize,
}

/// A table on the device.
struct Loaded {
    scan: Scan,
    len: usize,
    columns: Vec<Arc<Column>>,
}

struct Run<'a> {
    device: Device,
    session: Session<'a>,
    oracle: &'a mut Oracle,
    store: &'a mut Store,
    parameters: &'a [Value],
    layout: Layout,
    most_pairs: usize,
    tables: Vec<Loaded>,
    /// The rows of the largest.
    longest: usize,
    /// The uncorrelated subqueries that have run, by their addresses.
    answered: FxHashMap<usize, Relation>,
    /// A bound on the magnitudes of all the integers that have been summed.
    summed: f64,
}

/// The rows of a query, and whether a table was read in parts.
pub(crate) fn run(plan: &Plan, setting: Setting) -> Result<(Vec<Part>, bool)> {
    let mut run = Run {
        device: setting.store.device.clone(),
        session: setting.session,
        oracle: setting.oracle,
        store: setting.store,
        parameters: setting.parameters,
        layout: setting.layout,
        most_pairs: setting.most_pairs,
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
            Ok((run.finish(frame, select, false)?, false))
        }
        [scan] => Ok((run.stream(select, scan)?, true)),
        _ => decline("several of its tables do not fit the device"),
    }
}

impl Run<'_> {
    /// Puts the columns of a scan on the device, unless they exceed the budget.
    fn load(&mut self, scan: &Scan) -> Result<Option<Loaded>> {
        if let Some(missing) = self.store.missing(scan) {
            let (mut reader, room) = (self.session.reader(&missing)?, self.store.room());
            let batch = self.session.read(&mut reader, room)?;
            if !reader.is_done() || batch.size() > room {
                return Ok(None);
            }
            self.store.add(&missing, batch, self.layout)?;
        }
        let columns = scan
            .columns
            .iter()
            .map(|&column| self.store.column(&scan.table, column));
        let (columns, scan) = (columns.collect::<Option<_>>(), scan.clone());
        let found = columns.zip(self.store.len(&scan.table));
        Ok(found.map(|(columns, len)| Loaded { scan, len, columns }))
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

    /// Runs the clauses after `WHERE`, and brings the rows to the host.
    fn finish(&mut self, frame: Frame, select: &Select, is_part: bool) -> Result<Vec<Part>> {
        let mut frame = self.arrange(frame, select, &select.all_outputs(), None, true)?;
        self.compact(&mut frame)?;
        let mut terms =
            self.evaluate_all(&frame, select.outputs.iter().map(|output| &output.expr))?;
        // A dictionary that the store does not keep would otherwise last as long as the result.
        let is_sparse = |term: &&mut Term| {
            term.dictionary
                .as_ref()
                .is_some_and(|all| all.len() > 4 * frame.rows.len.max(64))
        };
        for term in terms.iter_mut().filter(is_sparse).filter(|_| is_part) {
            *term = self.call_by_rows(&frame.rows, "?1", std::slice::from_ref(term))?;
        }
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
        self.session.check_interrupt()?;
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
        let words = Arc::new(kernel::tabulate(&self.device, len, &words)?.into_host()?);
        Ok(Part { len, fields, words })
    }
}

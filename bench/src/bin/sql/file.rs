//! Writes an ordinary SQLite file from pages that are filled on every core: `INSERT` would take minutes.

use anyhow::Result;

use sortie_sql::rusqlite::{Connection, types::ValueRef};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

const PAGE: usize = 4096;
/// The page that holds the bytes that SQLite locks, and no data.
const LOCK_PAGE: u32 = (1 << 30) / PAGE as u32 + 1;

fn varint(number: u64, to: &mut Vec<u8>) {
    let groups = (64 - number.leading_zeros()).div_ceil(7).max(1);
    to.extend(
        (0..groups)
            .rev()
            .map(|group| (number >> (7 * group)) as u8 & 0x7f | u8::from(group > 0) << 7),
    );
}

/// The leaves of a table or an index for a run of rows. No row may need an overflow page.
#[derive(Default)]
pub struct Leaves {
    pages: Vec<u8>,
    /// For each page, what its parent holds: its last rowid, or the index's next entry.
    dividers: Vec<Vec<u8>>,
    /// The cells of the page that is being filled, end to end, and their lengths.
    cells: Vec<u8>,
    lens: Vec<usize>,
    last: Option<i64>,
    header: Vec<u8>,
    body: Vec<u8>,
}

fn page(kind: u8, cells: &[u8], lens: &[usize], right: Option<u32>) -> [u8; PAGE] {
    let (mut page, mut at) = ([0; PAGE], PAGE - cells.len());
    page[at..].copy_from_slice(cells);
    let mut header = vec![kind, 0, 0];
    header.extend(
        [lens.len(), at]
            .map(|number| (number as u16).to_be_bytes())
            .as_flattened(),
    );
    header.push(0);
    header.extend(right.into_iter().flat_map(u32::to_be_bytes));
    for len in lens {
        header.extend((at as u16).to_be_bytes());
        at += len;
    }
    page[..header.len()].copy_from_slice(&header);
    page
}

impl Leaves {
    /// Adds a row of a table, or an entry of an index if it has no rowid.
    pub fn push<'v>(&mut self, rowid: Option<i64>, values: impl IntoIterator<Item = ValueRef<'v>>) {
        self.header.clear();
        self.body.clear();
        for value in values {
            let serial = match value {
                // SQLite stores a whole real as an integer.
                ValueRef::Real(real) if real as i64 as f64 == real => self.integer(real as i64),
                ValueRef::Integer(integer) => self.integer(integer),
                ValueRef::Real(real) => {
                    self.body.extend(real.to_be_bytes());
                    7
                }
                ValueRef::Text(text) => {
                    self.body.extend_from_slice(text);
                    13 + 2 * text.len() as u64
                }
                _ => 0,
            };
            varint(serial, &mut self.header);
        }
        let len = 1 + self.header.len() + self.body.len();
        if 8 + 2 * (self.lens.len() + 1) + self.cells.len() + len + 8 > PAGE {
            self.flush(false);
        }
        let start = self.cells.len();
        varint(len as u64, &mut self.cells);
        rowid
            .into_iter()
            .for_each(|rowid| varint(rowid as u64, &mut self.cells));
        self.cells.push(1 + self.header.len() as u8);
        self.cells.extend_from_slice(&self.header);
        self.cells.extend_from_slice(&self.body);
        self.lens.push(self.cells.len() - start);
        self.last = rowid;
    }

    fn integer(&mut self, integer: i64) -> u64 {
        let bytes = (65 - (integer ^ integer >> 63).leading_zeros()).div_ceil(8) as usize;
        let (serial, len) = match bytes {
            _ if integer == 0 || integer == 1 => (8 + integer as u64, 0),
            ..=4 => (bytes as u64, bytes),
            5 | 6 => (5, 6),
            _ => (6, 8),
        };
        self.body
            .extend_from_slice(&integer.to_be_bytes()[8 - len..]);
        serial
    }

    /// Ends a page. An index hands its last entry up. Unless the page ends its run, it first saves
    /// one for the next page, which then has an entry to keep whatever it hands up.
    fn flush(&mut self, ends_run: bool) {
        let is_index = self.last.is_none();
        let mut take = |wanted: bool| {
            let len = self.lens.pop_if(|_| wanted).unwrap_or(0);
            self.cells.split_off(self.cells.len() - len)
        };
        let (saved, mut divider) = (take(is_index && !ends_run), take(is_index));
        self.last
            .into_iter()
            .for_each(|rowid| varint(rowid as u64, &mut divider));
        self.pages.extend(page(
            if is_index { 10 } else { 13 },
            &self.cells,
            &self.lens,
            None,
        ));
        self.dividers.push(divider);
        self.lens = Vec::from_iter((!saved.is_empty()).then_some(saved.len()));
        self.cells.clear();
        self.cells.extend(saved);
    }
}

/// A table or an index that is being written: its root, and each leaf with its divider.
pub struct Tree {
    root: u32,
    is_index: bool,
    children: Vec<(u32, Vec<u8>)>,
}

pub struct Writer {
    file: File,
    roots: Vec<(String, u32)>,
    next: u32,
}

impl Writer {
    /// Has SQLite make the file and its empty tables.
    pub fn create(path: &Path, schema: &str) -> Result<Self> {
        let db = Connection::open(path)?;
        db.execute_batch(&format!("PRAGMA page_size = {PAGE}; {schema}"))?;
        let mut roots = db.prepare("SELECT name, rootpage FROM sqlite_schema")?;
        let roots = roots
            .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
            .collect::<Result<_, _>>()?;
        let next = db.query_row("PRAGMA page_count", [], |row| row.get::<_, u32>(0))? + 1;
        Ok(Self {
            file: File::options().read(true).write(true).open(path)?,
            roots,
            next,
        })
    }

    pub fn tree(&self, name: &str) -> Option<Tree> {
        let root = self.roots.iter().find(|root| root.0 == name)?.1;
        Some(Tree {
            root,
            is_index: name.starts_with("sqlite_autoindex"),
            children: Vec::new(),
        })
    }

    fn allocate(&mut self) -> u32 {
        self.next += 1 + u32::from(self.next == LOCK_PAGE);
        self.next - 1
    }

    fn put(&self, number: u32, pages: &[u8]) -> std::io::Result<()> {
        self.file
            .write_all_at(pages, u64::from(number - 1) * PAGE as u64)
    }

    /// Adds runs of rows, in order. `is_last` says that no more will follow.
    pub fn append(&mut self, tree: &mut Tree, mut runs: Vec<Leaves>, is_last: bool) -> Result<()> {
        runs.retain(|run| !run.lens.is_empty());
        let (count, mut firsts) = (runs.len(), Vec::new());
        for (index, run) in runs.iter_mut().enumerate() {
            if tree.is_index && is_last && index + 1 == count {
                // The last leaf has no divider, so it is given a spare entry to hand up.
                run.push(None, []);
            }
            run.flush(true);
            let start = tree.children.len();
            tree.children.extend(
                run.dividers
                    .drain(..)
                    .map(|divider| (self.allocate(), divider)),
            );
            firsts.push(tree.children[start].0);
        }
        runs.iter().zip(firsts).try_for_each(|(run, first)| {
            let before = if first < LOCK_PAGE {
                (LOCK_PAGE - first) as usize * PAGE
            } else {
                usize::MAX
            };
            let (before, after) = run.pages.split_at(before.min(run.pages.len()));
            self.put(first, before).and(self.put(LOCK_PAGE + 1, after))
        })?;
        Ok(())
    }

    /// Writes the interior pages.
    pub fn finish(&mut self, mut tree: Tree) -> Result<()> {
        if let [(only, _)] = tree.children[..] {
            let mut leaf = [0; PAGE];
            self.file
                .read_exact_at(&mut leaf, u64::from(only - 1) * PAGE as u64)?;
            self.put(tree.root, &leaf)?;
            (self.next, tree.children) = (only, Vec::new());
        }
        while tree.children.len() > 1 {
            let widest = tree
                .children
                .iter()
                .map(|child| child.1.len())
                .max()
                .unwrap_or(0);
            let (len, children) = (tree.children.len(), std::mem::take(&mut tree.children));
            let count = len.div_ceil((PAGE - 12) / (6 + widest));
            for index in 0..count {
                let (right, others) = children[index * len / count..(index + 1) * len / count]
                    .split_last()
                    .unwrap();
                let cells = Vec::from_iter(
                    others
                        .iter()
                        .map(|child| [&child.0.to_be_bytes(), &child.1[..]].concat()),
                );
                let lens = Vec::from_iter(cells.iter().map(Vec::len));
                let number = if count == 1 {
                    tree.root
                } else {
                    self.allocate()
                };
                self.put(
                    number,
                    &page(
                        if tree.is_index { 2 } else { 5 },
                        &cells.concat(),
                        &lens,
                        Some(right.0),
                    ),
                )?;
                tree.children.push((number, right.1.clone()));
            }
        }
        self.file.set_len(u64::from(self.next - 1) * PAGE as u64)?;
        Ok(self.file.write_all_at(&(self.next - 1).to_be_bytes(), 28)?)
    }
}

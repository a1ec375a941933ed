//! Walks the B-tree of a table. Nothing in the file is trusted.
//!
//! A table `WITHOUT ROWID` is *keyed*: it is laid out as an index, with rows in its interior pages too.

use rayon::prelude::*;

use super::pages::Pages;
use crate::sqlite::Table;
use crate::{Error, Result};

/// SQLite's own limit.
const MOST_LEVELS: usize = 20;
/// So many interior pages are not worth starting threads for.
const FEW_PAGES: usize = 128;

/// The usable bytes of a page of a table.
pub(super) struct Page<'a> {
    pub bytes: &'a [u8],
    pub is_leaf: bool,
    pointers: &'a [[u8; 2]],
}

impl<'a> Page<'a> {
    pub fn new(bytes: &'a [u8], is_keyed: bool) -> Option<Self> {
        let header = match (*bytes.first()?, is_keyed) {
            (13, false) | (10, true) => 8,
            (5, false) | (2, true) => 12,
            _ => return None,
        };
        let cells = usize::from(u16::from_be_bytes(*bytes.get(3..)?.first_chunk()?));
        Some(Self {
            bytes,
            is_leaf: header == 8,
            pointers: bytes.get(header..header + 2 * cells)?.as_chunks().0,
        })
    }

    /// Reads the page with a number into a buffer.
    pub fn read(pages: &Pages, number: u32, is_keyed: bool, to: &'a mut Vec<u8>) -> Result<Self> {
        to.resize(pages.size, 0);
        pages.read(number, to)?;
        Self::new(&to[..pages.usable], is_keyed).ok_or_else(Error::damaged)
    }

    /// Where each cell starts.
    #[inline]
    pub fn cells(&self) -> impl ExactSizeIterator<Item = usize> {
        self.pointers
            .iter()
            .map(|&at| u16::from_be_bytes(at).into())
    }

    /// The pages below it, in order, if it is the page of this link.
    fn children(&self, own: Link) -> Result<Vec<Link>> {
        let child = |at: usize| Some(u32::from_be_bytes(*self.bytes.get(at..)?.first_chunk()?));
        let link = |at| {
            let then = (own.page, at as u16);
            child(at).map(|page| Link { page, then })
        };
        let last = child(8).map(|page| Link { page, ..own });
        let all: Option<_> = self.cells().map(link).chain([last]).collect();
        all.filter(|_| !self.is_leaf).ok_or_else(Error::damaged)
    }
}

/// A page, and the page and offset of the interior cell that follows all below it, or zeros.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub page: u32,
    pub then: (u32, u16),
}

fn root(table: &Table) -> Link {
    let (page, then) = (table.root, (0, 0));
    Link { page, then }
}

/// A table's leaves, in order.
pub(super) fn leaves(pages: &Pages, table: &Table) -> Result<Vec<Link>> {
    let (mut level, is_keyed) = (vec![root(table)], table.is_keyed());
    for _ in 0..MOST_LEVELS {
        if Page::read(pages, level[0].page, is_keyed, &mut Vec::new())?.is_leaf {
            return Ok(level);
        }
        let mut below = Vec::new();
        // In batches, so that a cycle is noticed before it fills the memory.
        for batch in level.chunks(1024) {
            let children = |bytes: &mut Vec<u8>, &link: &Link| {
                Page::read(pages, link.page, is_keyed, bytes)?.children(link)
            };
            let (mut bytes, shared) = (Vec::new(), batch.par_iter().with_min_len(16));
            let children: Result<Vec<_>> = match batch.len() <= FEW_PAGES {
                true => batch
                    .iter()
                    .map(|link| children(&mut bytes, link))
                    .collect(),
                false => shared.map_init(Vec::new, children).collect(),
            };
            below.extend(children?.into_iter().flatten());
            if below.len() > pages.count as usize {
                return Err(Error::damaged());
            }
        }
        level = below;
    }
    Err(Error::damaged())
}

/// Reads the leaf in the middle of a table, and guesses from the way there how many it has.
pub(super) fn middle(pages: &Pages, table: &Table, to: &mut Vec<u8>) -> Result<f64> {
    let (mut link, mut leaves) = (root(table), 1.0);
    for _ in 0..MOST_LEVELS {
        let page = Page::read(pages, link.page, table.is_keyed(), to)?;
        if page.is_leaf {
            return Ok(leaves);
        }
        let children = page.children(link)?;
        leaves = f64::min(leaves * children.len() as f64, pages.count.into());
        link = children[(children.len() - 1) / 2];
    }
    Err(Error::damaged())
}

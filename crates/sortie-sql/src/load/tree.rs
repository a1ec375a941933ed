//! Walks the B-tree of a table. Nothing in the file is trusted.

use rayon::prelude::*;

use super::pages::Pages;
use crate::{Error, Result};

const INTERIOR: u8 = 5;
const LEAF: u8 = 13;
/// SQLite's own limit.
const MOST_LEVELS: usize = 20;

/// The usable bytes of a page of a table.
pub(super) struct Page<'a> {
    pub bytes: &'a [u8],
    pub is_leaf: bool,
    pointers: &'a [[u8; 2]],
}

impl<'a> Page<'a> {
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let header = match *bytes.first()? {
            LEAF => 8,
            INTERIOR => 12,
            _ => return None,
        };
        let cells = usize::from(u16::from_be_bytes(*bytes.get(3..)?.first_chunk()?));
        Some(Self {
            bytes,
            is_leaf: header == 8,
            pointers: bytes.get(header..header + 2 * cells)?.as_chunks().0,
        })
    }

    /// Where each cell starts.
    #[inline]
    pub fn cells(&self) -> impl ExactSizeIterator<Item = usize> {
        self.pointers
            .iter()
            .map(|&at| u16::from_be_bytes(at).into())
    }

    fn children(&self) -> Option<Vec<u32>> {
        let child = |at: usize| Some(u32::from_be_bytes(*self.bytes.get(at..)?.first_chunk()?));
        self.cells().chain([8]).map(child).collect()
    }
}

/// The children of a page, or nothing if it is a leaf, and its number of cells.
fn visit(pages: &Pages, number: u32, bytes: &mut Vec<u8>) -> Result<(Option<Vec<u32>>, usize)> {
    bytes.resize(pages.size, 0);
    pages.read(number, bytes)?;
    let page = Page::new(&bytes[..pages.usable]).ok_or_else(Error::damaged)?;
    let children = (!page.is_leaf).then(|| page.children().ok_or_else(Error::damaged));
    Ok((children.transpose()?, page.cells().len()))
}

/// The numbers of a table's leaves, in order.
pub(super) fn leaves(pages: &Pages, root: u32) -> Result<Vec<u32>> {
    let mut level = vec![root];
    for _ in 0..MOST_LEVELS {
        if visit(pages, level[0], &mut Vec::new())?.0.is_none() {
            return Ok(level);
        }
        let mut below = Vec::new();
        // In batches, so that a cycle is noticed before it fills the memory.
        for batch in level.chunks(1024) {
            let children = batch
                .par_iter()
                .with_min_len(16)
                .map_init(Vec::new, |bytes, &page| {
                    visit(pages, page, bytes)?.0.ok_or_else(Error::damaged)
                });
            below.extend(children.collect::<Result<Vec<_>>>()?.into_iter().flatten());
            if below.len() > pages.count as usize {
                return Err(Error::damaged());
            }
        }
        level = below;
    }
    Err(Error::damaged())
}

/// About how many rows a table has, from one path down its middle.
pub(crate) fn estimate(pages: &Pages, root: u32) -> Result<f64> {
    let (mut number, mut leaves, mut bytes) = (root, 1.0, Vec::new());
    for _ in 0..MOST_LEVELS {
        match visit(pages, number, &mut bytes)? {
            (None, cells) => return Ok(leaves * cells as f64),
            (Some(children), cells) => {
                leaves = f64::min(leaves * children.len() as f64, pages.count.into());
                number = children[cells / 2];
            }
        }
    }
    Err(Error::damaged())
}

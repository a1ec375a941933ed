//! Builds a hash table: rows claim slots, and then those that are the first with their keys are
//! numbered.

use std::sync::atomic::Ordering::Relaxed;

use super::super::key::{Key, same};
use super::super::rows::Rows;
use super::super::scan::{MOST_LANES, Scan};
use super::{HashTable, aim};
use crate::iter::collect::materialise;
use crate::kernel::{Count, Origin, Value};
use crate::{Buffer, Chain, Result, Slice, device, kernel};

/// The slots that are tried first, and the factor by which they grow.
const FIRST_SLOTS: usize = 1 << 16;
const GROWTH: usize = 32;
/// A search this long shows that the table is too full.
const MOST_PROBES: usize = 48;
/// The rows of a [`Census`].
const WORD: usize = 32;

/// A bit for each of some rows that is the first with its key, and how many earlier rows are.
type Census = (u32, u32);

/// The group of a row that is the first with its key, which must have a census.
#[device]
#[inline(always)]
unsafe fn group_of(censuses: &[Census], row: usize) -> u32 {
    // SAFETY: the caller vouches for the row.
    let (firsts, before) = unsafe { *censuses.get_unchecked(row / WORD) };
    before + (firsts & !(u32::MAX << (row % WORD))).count_ones()
}

struct Builder<'a, K: Key> {
    rows: Slice<'a, K>,
    origin: Origin,
    tags: u32,
    /// 1 for each row whose key an earlier row has, up to a whole number of words.
    repeats: Buffer<u8>,
    /// The slot of each such row.
    homes: Buffer<u32>,
}

/// There must be at most [`MOST_ROWS`](super::MOST_ROWS).
pub(super) fn build<K: Key>(rows: Slice<K>, origin: Origin) -> Result<HashTable<K>> {
    let mut builder = Builder {
        rows,
        origin,
        tags: !(u32::MAX >> (rows.len() as u32 | 1).leading_zeros()),
        repeats: rows.device().zeros(rows.len().next_multiple_of(WORD))?,
        // SAFETY: only those of repeats are read, which an insertion that fits has written.
        homes: unsafe { rows.device().uninit(rows.len())? },
    };
    let slots = builder.fill()?;
    builder.number(slots)
}

impl<K: Key> Builder<'_, K> {
    /// The smallest table that takes every row.
    fn fill(&mut self) -> Result<Buffer<u32>> {
        let (device, len) = (self.rows.device(), self.rows.len());
        let (most, mut room) = ((2 * len).next_power_of_two(), FIRST_SLOTS);
        loop {
            room = room.min(most);
            let (mut table, patience) = (
                device.zeros(room + 1)?,
                if room == most { room } else { MOST_PROBES },
            );
            // The first rows show at little cost that a table is far too small.
            let hopeful = len < 4 * room || self.insert(&mut table, room, patience)?;
            if hopeful && self.insert(&mut table, len, patience)? {
                table.truncate(room);
                return Ok(table);
            }
            room *= GROWTH;
        }
    }

    /// Inserts the first `len` rows, and says whether they fitted. The table's last element is no
    /// slot, but is set when a search runs out of `patience`.
    fn insert(&mut self, table: &mut Buffer<u32>, len: usize, patience: usize) -> Result<bool> {
        let (keys, tags, size) = (self.rows, self.tags, table.len() - 1);
        let losers = (self.repeats.as_scattered(), self.homes.as_scattered());
        let (slots, room, probes) = (table.as_atomic(), Count(size), Count(patience));
        let rows = keys.slice(..len).iter().enumerate();
        // SAFETY: slots are masked, and hold rows of the keys. Each row loses its slot once at most.
        rows.for_each(kernel!(|(row, &key)| unsafe {
            let ((mut slot, tag), full) = (aim(key, room, tags), slots.get_unchecked(room));
            let mark = tag | (row as u32 + 1);
            for probe in 0..probes {
                let cell = slots.get_unchecked(slot);
                let mut held = cell.load(Relaxed);
                if held == 0 {
                    held = cell
                        .compare_exchange(0, mark, Relaxed, Relaxed)
                        .err()
                        .unwrap_or(mark);
                }
                if held == mark {
                    return;
                }
                if held & tags == tag && same(*keys.get_unchecked((held ^ tag) as usize - 1), key) {
                    let later = if mark < held {
                        cell.fetch_min(mark, Relaxed).max(mark)
                    } else {
                        mark
                    };
                    losers.write((later ^ tag) as usize - 1, (1, slot as u32));
                    return;
                }
                if probe % 4 == 3 && full.load(Relaxed) != 0 {
                    return;
                }
                slot = (slot + 1) & (room - 1);
            }
            full.store(1, Relaxed);
        }))?;
        Ok(patience >= size || table.get(size)? == Some(0))
    }

    /// Numbers the first rows, and hands their groups on to the slots and then to the other rows.
    fn number(self, mut slots: Buffer<u32>) -> Result<HashTable<K>> {
        let (rows, tags, repeats, mut ids) = (self.rows, self.tags, &self.repeats, self.homes);
        let (censuses, groups) = censuses(repeats, self.origin)?;
        let groups = groups - (repeats.len() - rows.len());
        if groups < rows.len() {
            slots.iter_mut().for_each(kernel!(|slot| {
                if let Some(row) = (*slot & !tags).checked_sub(1) {
                    // SAFETY: a slot holds a first row.
                    *slot = (*slot & tags) | (unsafe { group_of(censuses, row as usize) } + 1);
                }
            }))?;
        }
        // SAFETY: each group's first row writes its element.
        let (mut keys, mut first_rows) =
            unsafe { (rows.device().uninit(groups)?, rows.device().uninit(groups)?) };
        let firsts = (keys.as_scattered(), first_rows.as_scattered());
        let all = ids.iter_mut().zip(repeats).enumerate();
        // SAFETY: a repeat has the slot of its group, and each first row a group of its own.
        all.for_each(kernel!(|(row, (id, &repeat))| unsafe {
            if repeat != 0 {
                *id = (*slots.get_unchecked(*id as usize) & !tags) - 1;
            } else {
                *id = group_of(censuses, row);
                firsts.write(*id as usize, (*rows.get_unchecked(row), row as u32));
            }
        }))?;
        Ok(HashTable {
            slots,
            tags: Value(tags),
            keys,
            first_rows,
            ids,
        })
    }
}

/// The census of each word of rows, and how many rows are no repeats. It waits.
fn censuses(repeats: &Buffer<u8>, origin: Origin) -> Result<(Buffer<Census>, usize)> {
    let device = repeats.device();
    let words = device.range(0..repeats.len() / WORD).map(kernel!(|word| {
        let mut bits = 0;
        for bit in 0..WORD {
            // SAFETY: the word is whole.
            bits |= (unsafe { *repeats.get_unchecked(word * WORD + bit) } as u32) << bit;
        }
        !bits
    }));
    let words = materialise::<_, _, false>(&words, origin)?;
    // SAFETY: the scan overwrites it.
    let mut censuses = unsafe { device.uninit::<Census>(words.len())? };
    let output = censuses.as_scattered();
    let sums = Scan::new(0, kernel!(|a: u32, b: u32| a + b), origin);
    sums.emit(
        &words.iter().map(kernel!(|word| word.count_ones())),
        MOST_LANES,
        // SAFETY: each index is a word's, and is emitted once.
        kernel!(|index: usize, before: u32, _: u32| unsafe {
            output.write(index, (*words.get_unchecked(index), before));
        }),
    )?;
    let (firsts, before) = censuses
        .get(words.len().saturating_sub(1))?
        .unwrap_or((0, 0));
    Ok((censuses, (before + firsts.count_ones()) as usize))
}

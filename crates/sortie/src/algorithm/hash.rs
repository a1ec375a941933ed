//! A hash table on the device, for grouping and joins.
//!
//! A slot holds a number and never a key, so one 32-bit atomic claims it whatever the key's type.
//! While the table is built that is the lowest row with some key, plus one; afterwards it is that
//! key's group, plus one.

use std::sync::atomic::Ordering::Relaxed;

use sortie_front::Argument;

use super::key::{Key, same};
use super::scan::Scan;
use super::search::bound;
use super::sort::sort_with;
use super::tile::Rows;
use crate::iter::collect::{collect, materialise};
use crate::kernel::{Binder, Capture, Count, Cpu, Describer, Origin, Role};
use crate::launch::Access;
use crate::{Buffer, Chain, Error, Result, Slice, device, kernel};

/// The most rows, whose slots 32 bits must count.
const MOST_ROWS: usize = 1 << 31;
/// The slots that are tried first, and the factor by which they grow.
const FIRST_SLOTS: usize = 1 << 16;
const GROWTH: usize = 32;
/// A search this long shows that the table is too full.
const MOST_PROBES: usize = 48;

/// Spreads every bit of a word over all of them, as the last step of SplitMix64 does.
#[device]
#[inline(always)]
pub(super) fn mix(word: u64) -> u64 {
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

#[device]
#[inline(always)]
fn hash<K: Key>(key: K) -> usize {
    let mut hash = 0x9e37_79b9_7f4a_7c15_u64;
    for word in 0..K::WIDTH.div_ceil(64) {
        hash = mix(hash.wrapping_add(key.window(64 * word)));
    }
    hash as u32 as usize
}

/// The groups of equal keys in a buffer, numbered in the order in which they first appear.
///
/// A kernel that captures it sees a [`Lookup`]. Keys are equal if their bits are, as for [`Key`].
///
/// ```
/// use sortie::algorithm::HashTable;
/// use sortie::prelude::*;
///
/// let device = Device::best()?;
/// let table = HashTable::new(&device.upload(&[70, 30, 70, 50_u64])?)?;
/// assert_eq!(table.keys().to_vec()?, [70, 30, 50]);
/// assert_eq!(table.ids().to_vec()?, [0, 1, 0, 2]);
///
/// let probes = device.upload(&[50, 60, 70_u64])?;
/// let found = probes.iter().map(kernel!(|&key| table.get(key))).to_vec()?;
/// assert_eq!(found, [Some(2), None, Some(0)]);
///
/// let (probe_rows, table_rows) = table.join(&probes)?;
/// assert_eq!((probe_rows.to_vec()?, table_rows.to_vec()?), (vec![0, 2, 2], vec![3, 0, 2]));
/// # Ok::<(), sortie::Error>(())
/// ```
#[derive(Debug)]
pub struct HashTable<K: Key> {
    slots: Buffer<u32>,
    keys: Buffer<K>,
    first_rows: Buffer<u32>,
    ids: Buffer<u32>,
}

fn must_fit<K: Key>(keys: Slice<K>) -> Result<()> {
    keys.region()?;
    match keys.len() {
        len if len > MOST_ROWS => Err(Error::InvalidArgument(format!(
            "a hash table takes at most {MOST_ROWS} rows at once, not {len}"
        ))),
        _ => Ok(()),
    }
}

/// A table that is being built.
struct Builder<'a, K: Key> {
    rows: Slice<'a, K>,
    /// Each row's slot.
    homes: Buffer<u32>,
    /// 1 for each row whose key an earlier row has.
    repeats: Buffer<u8>,
}

impl<K: Key> Builder<'_, K> {
    /// Inserts the first `len` rows, and says whether they fitted. The table's last element is no
    /// slot, but is set when a search runs out of `patience`.
    fn insert(&mut self, table: &mut Buffer<u32>, len: usize, patience: usize) -> Result<bool> {
        let (keys, room, repeats) = (self.rows, table.len() - 1, self.repeats.as_scattered());
        let (slots, mask, probes) = (table.as_atomic(), Count(room - 1), Count(patience));
        self.homes
            .iter_mut()
            .zip(keys.slice(..len))
            .enumerate()
            // SAFETY: slots are masked, and hold rows of the keys. Each row loses its slot once at most.
            .for_each(kernel!(|(row, (home, &key))| unsafe {
                let (mut slot, mark, full) = (
                    hash(key) & mask,
                    row as u32 + 1,
                    slots.get_unchecked(mask + 1),
                );
                for probe in 0..probes {
                    let cell = slots.get_unchecked(slot);
                    let mut held = cell.load(Relaxed);
                    if held == 0 {
                        held = cell
                            .compare_exchange(0, mark, Relaxed, Relaxed)
                            .err()
                            .unwrap_or(mark);
                    }
                    if held == mark || same(*keys.get_unchecked(held as usize - 1), key) {
                        if held != mark {
                            let later = if mark < held {
                                cell.fetch_min(mark, Relaxed).max(mark)
                            } else {
                                mark
                            };
                            repeats.write(later as usize - 1, 1);
                        }
                        *home = slot as u32;
                        return;
                    }
                    if probe % 4 == 3 && full.load(Relaxed) != 0 {
                        return;
                    }
                    slot = (slot + 1) & mask;
                }
                full.store(1, Relaxed);
            }))?;
        Ok(patience >= room || table.get(room)? == Some(0))
    }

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
}

impl<K: Key> HashTable<K> {
    /// Groups up to 2^31 keys, and waits. The table starts small, and grows to at most 16 bytes a row.
    #[track_caller]
    pub fn new<'a>(keys: impl Into<Slice<'a, K>>) -> Result<Self> {
        let (rows, origin) = (keys.into(), Origin::here("HashTable::new"));
        must_fit(rows)?;
        // SAFETY: an insertion that fits writes every element.
        let homes = unsafe { rows.device().uninit(rows.len())? };
        let mut builder = Builder {
            rows,
            homes,
            repeats: rows.device().zeros(rows.len())?,
        };
        let mut slots = builder.fill()?;
        let Builder {
            homes: mut ids,
            repeats,
            ..
        } = builder;
        let firsts = repeats
            .iter()
            .enumerate()
            .filter_map(kernel!(|(row, &repeat)| (repeat == 0).then_some(row as u32)));
        let (first_rows, cells) = (collect(&firsts, origin)?, ids.as_scattered());
        // Ids go from first rows to slots, and from there to the other rows.
        let named = first_rows
            .iter()
            .enumerate()
            // SAFETY: first rows are rows, and all differ.
            .map(kernel!(|(id, &row)| unsafe {
                cells.write(row as usize, id as u32);
                *rows.get_unchecked(row as usize)
            }));
        let keys = materialise::<_, _, false>(&named, origin)?;
        if keys.len() < rows.len() {
            slots.iter_mut().for_each(kernel!(|slot| if *slot != 0 {
                *slot = ids[*slot as usize - 1] + 1
            }))?;
            ids.iter_mut()
                .zip(&repeats)
                .for_each(kernel!(|(home, &repeat)| if repeat != 0 {
                    *home = slots[*home as usize] - 1
                }))?;
        }
        Ok(Self {
            slots,
            keys,
            first_rows,
            ids,
        })
    }

    /// The number of groups.
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// Whether there are no groups.
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Each group's key.
    pub fn keys(&self) -> &Buffer<K> {
        &self.keys
    }

    /// Each group's first row.
    pub fn first_rows(&self) -> &Buffer<u32> {
        &self.first_rows
    }

    /// Each row's group.
    pub fn ids(&self) -> &Buffer<u32> {
        &self.ids
    }

    /// Every pair of a row of `probes` and a row of the table with the same key, in the order of
    /// the first and then of the second. It waits.
    #[track_caller]
    pub fn join<'a>(&self, probes: impl Into<Slice<'a, K>>) -> Result<(Buffer<u32>, Buffer<u32>)> {
        let (probes, table, origin) = (probes.into(), self, Origin::here("join"));
        must_fit(probes)?;
        let found = probes
            .iter()
            .enumerate()
            .filter_map(kernel!(|(row, &key)| Some((
                row as u32,
                table.get(key)? as u32
            ))));
        if self.len() == self.ids.len() {
            // Each row is a group.
            return found.unzip();
        }
        let (found, device) = (collect(&found, origin)?, probes.device());
        let mut members = materialise::<_, _, false>(
            &device
                .range(0..self.ids.len())
                .map(kernel!(|row| row as u32)),
            origin,
        )?;
        sort_with(
            self.ids.try_clone()?.as_mut_slice(),
            members.as_mut_slice(),
            origin,
        )?;
        let sums = Scan {
            identity: 0,
            operator: kernel!(|a: usize, b: usize| a + b),
            origin,
        };
        let sizes = super::histogram::histogram(self.ids.iter(), self.len(), origin)?;
        let group_ends = sums.collect(&sizes.iter().copied(), true)?;
        let ends = sums.collect(
            &found.iter().map(kernel!(|&(_, id)| sizes[id as usize])),
            true,
        )?;
        let pairs = ends.get(ends.len().saturating_sub(1))?.unwrap_or(0);
        // A lane to a pair, so that a key with many rows holds nothing up.
        let pairs = device.range(0..pairs).map(kernel!(|pair| {
            let hit = bound(ends.len(), |hit| ends[hit] <= pair);
            let (row, id) = found[hit];
            (row, members[group_ends[id as usize] - (ends[hit] - pair)])
        }));
        pairs.unzip()
    }
}

/// A [`HashTable`] inside a kernel.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Lookup<'a, K>(&'a [u32], &'a [K]);

#[device]
impl<K: Key> Lookup<'_, K> {
    /// The group that has this key.
    #[inline(always)]
    pub fn get(&self, key: K) -> Option<usize> {
        let (slots, keys, mut slot) = (self.0, self.1, hash(key));
        for _ in 0..slots.len() {
            slot &= slots.len() - 1;
            // SAFETY: the slot is masked, and holds a group or nothing.
            unsafe {
                let id = slots.get_unchecked(slot).checked_sub(1)? as usize;
                if same(*keys.get_unchecked(id), key) {
                    return Some(id);
                }
            }
            slot += 1;
        }
        None
    }
}

// SAFETY: it is the same two buffers throughout, which are borrowed as long as the view lasts.
unsafe impl<'a, K: Key> Capture for &'a HashTable<K> {
    type View = Lookup<'a, K>;

    fn describe(describer: &mut Describer) -> Argument {
        <(Slice<u32>, Slice<K>)>::describe(describer)
    }

    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        binder.buffer(self.slots.as_slice(), Access::Read, Role::Whole)?;
        binder.buffer(self.keys.as_slice(), Access::Read, Role::Whole)
    }

    fn view(&self, cpu: &mut Cpu) -> Lookup<'a, K> {
        let (slots, keys) = (self.slots.as_slice(), self.keys.as_slice()).view(cpu);
        Lookup(slots, keys)
    }
}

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

/// Gives each row the slot of its key, unless the slots turn out too few and could be more.
fn insert<K: Key>(
    keys: Slice<K>,
    homes: &mut Buffer<u32>,
    room: usize,
    is_last: bool,
) -> Result<Option<Buffer<u32>>> {
    let mut table = keys.device().zeros::<u32>(room + 1)?;
    let (slots, mask, patience) = (
        table.as_atomic(),
        Count(room - 1),
        Count(if is_last { room } else { MOST_PROBES }),
    );
    // SAFETY: slots are masked, and hold rows of the keys.
    homes
        .iter_mut()
        .zip(keys)
        .enumerate()
        .for_each(kernel!(|(row, (home, &key))| unsafe {
            let (mut slot, mark, full) = (
                hash(key) & mask,
                row as u32 + 1,
                slots.get_unchecked(mask + 1),
            );
            for probe in 0..patience {
                let cell = slots.get_unchecked(slot);
                let mut held = cell.load(Relaxed);
                if held == 0 {
                    held = cell
                        .compare_exchange(0, mark, Relaxed, Relaxed)
                        .err()
                        .unwrap_or(mark);
                }
                if held == mark || same(*keys.get_unchecked(held as usize - 1), key) {
                    if mark < held {
                        cell.fetch_min(mark, Relaxed);
                    }
                    *home = slot as u32;
                    return;
                }
                if probe == 1 && !is_last && full.load(Relaxed) != 0 {
                    return;
                }
                slot = (slot + 1) & mask;
            }
            full.store(1, Relaxed);
        }))?;
    let fits = is_last || table.get(room)? == Some(0);
    table.truncate(room);
    Ok(fits.then_some(table))
}

impl<K: Key> HashTable<K> {
    /// Groups up to 2^31 keys, and waits. The table starts small, and grows to at most 16 bytes a row.
    #[track_caller]
    pub fn new<'a>(keys: impl Into<Slice<'a, K>>) -> Result<Self> {
        let (rows, origin) = (keys.into(), Origin::here("HashTable::new"));
        must_fit(rows)?;
        let (device, most) = (rows.device(), (2 * rows.len()).next_power_of_two());
        // SAFETY: an insertion that is kept writes every element.
        let mut ids = unsafe { device.uninit::<u32>(rows.len())? };
        let mut room = FIRST_SLOTS.min(most);
        let mut slots = loop {
            match insert(rows, &mut ids, room, room == most)? {
                Some(slots) => break slots,
                None => room = most.min(room * GROWTH),
            }
        };
        let firsts = ids.iter().enumerate().filter_map(kernel!(|(row, &home)| {
            if slots[home as usize] == row as u32 + 1 {
                Some(row as u32)
            } else {
                None
            }
        }));
        let first_rows = collect(&firsts, origin)?;
        let cells = slots.as_scattered();
        let named = first_rows.iter().enumerate().map(kernel!(|(id, &row)| {
            // SAFETY: each first row has a slot of its own.
            unsafe { cells.write(ids[row as usize] as usize, id as u32 + 1) };
            rows[row as usize]
        }));
        let keys = materialise::<_, _, false>(&named, origin)?;
        ids.iter_mut()
            .for_each(kernel!(|home| *home = slots[*home as usize] - 1))?;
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

//! A hash table on the device, for grouping and joins.
//!
//! A slot holds a number and never a key, so one 32-bit atomic claims it whatever the key's type.
//! While the table is built that is the lowest row with some key, plus one; afterwards it is that
//! key's group, plus one. The bits that the number leaves hold a *tag* from the hash, which spares
//! most reads of other keys.

mod build;

use sortie_front::Argument;

use super::key::{Key, hash, same};
use super::scan::lengths;
use super::search::bound;
use super::sort::sort_with;
use crate::iter::collect::{collect, materialise};
use crate::kernel::{Binder, Capture, Cpu, Describer, Origin, Role, Value};
use crate::launch::Access;
use crate::{Buffer, Chain, Error, Result, Slice, device, kernel};

/// The most rows, whose slots 32 bits must count.
const MOST_ROWS: usize = 1 << 31;

/// A key's first slot among so many, a power of two, and its tag among these bits.
#[device]
#[inline(always)]
fn aim<K: Key>(key: K, slots: usize, tags: u32) -> (usize, u32) {
    let hash = hash(key);
    (
        hash as u32 as usize & slots.wrapping_sub(1),
        (hash >> 32) as u32 & tags,
    )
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
    /// The bits of a slot that hold its tag.
    tags: Value<u32>,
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

impl<K: Key> HashTable<K> {
    /// Groups up to 2^31 keys, and waits. The table starts small, and grows to at most 16 bytes a row.
    #[track_caller]
    pub fn new<'a>(keys: impl Into<Slice<'a, K>>) -> Result<Self> {
        let (rows, origin) = (keys.into(), Origin::here("HashTable::new"));
        must_fit(rows)?;
        build::build(rows, origin)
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
        let sums = lengths(origin);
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
pub struct Lookup<'a, K>(&'a [u32], &'a [K], u32);

#[device]
impl<K: Key> Lookup<'_, K> {
    /// The group that has this key.
    #[inline(always)]
    pub fn get(&self, key: K) -> Option<usize> {
        let (slots, keys, tags) = (self.0, self.1, self.2);
        let (mut slot, tag) = aim(key, slots.len(), tags);
        for _ in 0..slots.len() {
            // SAFETY: the slot is masked, and holds a group or nothing.
            unsafe {
                let held = *slots.get_unchecked(slot);
                let id = (held & !tags).checked_sub(1)? as usize;
                if held & tags == tag && same(*keys.get_unchecked(id), key) {
                    return Some(id);
                }
            }
            slot = (slot + 1) & (slots.len() - 1);
        }
        None
    }
}

// SAFETY: it is the same two buffers and one value throughout, which are borrowed as long as the view lasts.
unsafe impl<'a, K: Key> Capture for &'a HashTable<K> {
    type View = Lookup<'a, K>;

    fn describe(describer: &mut Describer) -> Argument {
        let slots = Slice::<u32>::describe(describer);
        let keys = Slice::<K>::describe(describer);
        Argument::Struct(None, vec![slots, keys, Value::<u32>::describe(describer)])
    }

    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        binder.buffer(self.slots.as_slice(), Access::Read, Role::Whole)?;
        binder.buffer(self.keys.as_slice(), Access::Read, Role::Whole)?;
        self.tags.bind(binder)
    }

    fn view(&self, cpu: &mut Cpu) -> Lookup<'a, K> {
        let (slots, keys) = (self.slots.as_slice(), self.keys.as_slice()).view(cpu);
        Lookup(slots, keys, self.tags.0)
    }
}

//! What a group does with one tile of its input: reading it, holding it, and adding up counters.

use crate::kernel::Scattered;
use crate::{Data, Group, device};

/// Memory that is read and written without checks.
#[device]
pub(crate) trait Rows<T>: Copy {
    /// # Safety
    ///
    /// The index must be in bounds, and no other lane may be writing there.
    unsafe fn read(self, index: usize) -> T;

    /// # Safety
    ///
    /// The index must be in bounds, and no other lane may be reading or writing there.
    unsafe fn write(self, index: usize, row: T);
}

#[device]
impl<T: Data> Rows<T> for Scattered<'_, T> {
    #[inline(always)]
    unsafe fn read(self, index: usize) -> T {
        // SAFETY: the caller's promise is the same.
        unsafe { self.get_unchecked(index) }
    }

    #[inline(always)]
    unsafe fn write(self, index: usize, row: T) {
        // SAFETY: the caller's promise is the same.
        *unsafe { self.get_unchecked_mut(index) } = row;
    }
}

/// Two columns side by side.
#[device]
impl<A: Data, B: Data> Rows<(A, B)> for (Scattered<'_, A>, Scattered<'_, B>) {
    #[inline(always)]
    unsafe fn read(self, index: usize) -> (A, B) {
        // SAFETY: the caller's promise is the same.
        unsafe { (self.0.read(index), self.1.read(index)) }
    }

    #[inline(always)]
    unsafe fn write(self, index: usize, row: (A, B)) {
        // SAFETY: the caller's promise is the same.
        unsafe {
            self.0.write(index, row.0);
            self.1.write(index, row.1);
        }
    }
}

/// The most items that a lane holds in registers.
pub(super) const MOST_HELD: usize = 64;

/// A lane's items of a tile, all loaded before any is used so that the loads overlap. A group of
/// one lane holds none, since its tile is long and its cache does the same job.
#[device]
pub(super) struct Hand<T> {
    pub items: [Option<T>; MOST_HELD],
    alone: bool,
    first: usize,
    stride: usize,
    count: usize,
    len: usize,
}

#[device]
impl<T: Data> Hand<T> {
    /// Room for `count` items, a constant, out of `len`. Neighbouring lanes get neighbours.
    #[inline(always)]
    pub fn new(group: Group, count: usize, len: usize) -> Self {
        let (alone, first, stride) = (group.lanes() == 1, group.lane(), group.lanes());
        Self {
            items: [None; MOST_HELD],
            alone,
            first,
            stride,
            count,
            len,
        }
    }

    /// The same, but each subgroup gets a run of its own.
    #[inline(always)]
    pub fn in_runs(group: Group, count: usize, len: usize) -> Self {
        let team = group.subgroup();
        let first = team.index_in_group() * team.lanes() * count + team.lane();
        Self {
            first,
            stride: team.lanes(),
            ..Self::new(group, count, len)
        }
    }

    #[inline(always)]
    pub fn fill(&mut self, load: impl Fn(usize) -> T) {
        if !self.alone {
            for k in 0..self.count {
                let index = self.first + k * self.stride;
                self.items[k] = if index < self.len {
                    Some(load(index))
                } else {
                    None
                };
            }
        }
    }

    /// Visits the items with their indices. `load` must be what filled it.
    #[inline(always)]
    pub fn each(&self, load: impl Fn(usize) -> T, mut visit: impl FnMut(usize, T)) {
        if self.alone {
            for index in 0..self.len {
                visit(index, load(index));
            }
            return;
        }
        for k in 0..self.count {
            if let Some(item) = self.items[k] {
                visit(self.first + k * self.stride, item);
            }
        }
    }
}

/// Gives `visit` each index below `len`, the sum of the counts before it, and its own count. `len`
/// is a power of two, and a constant unless the group has one lane. It holds barriers.
#[device]
#[inline(always)]
pub(super) fn scan_counts(
    group: Group,
    len: usize,
    count: impl Fn(usize) -> u32,
    mut visit: impl FnMut(usize, u32, u32),
) {
    if group.lanes() == 1 {
        let mut before = 0;
        for index in 0..len {
            let own = count(index);
            visit(index, before, own);
            before += own;
        }
        return;
    }
    let each = len.div_ceil(group.lanes());
    let (first, mut counts, mut sum) = (group.lane() * each, [0; MOST_HELD], 0);
    if first < len {
        for k in 0..each {
            counts[k] = count(first + k);
            sum += counts[k];
        }
    }
    let mut before = group.exclusive_scan(sum, 0, |a: u32, b| a + b).0;
    if first < len {
        for k in 0..each {
            visit(first + k, before, counts[k]);
            before += counts[k];
        }
    }
}

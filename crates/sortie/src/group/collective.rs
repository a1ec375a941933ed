//! Reductions and scans over all the lanes of a group, built from those of its subgroups.

use super::Group;
use crate::{Data, device};

#[device]
impl Group {
    /// Combines the lanes' values in order, and gives the result to each. The operator must be
    /// associative. It holds barriers.
    #[inline(always)]
    pub fn reduce<T: Data>(&self, value: T, operator: impl Fn(T, T) -> T) -> T {
        let mine = self.subgroup().reduce(value, &operator);
        self.scan_subgroups(mine, operator).1
    }

    /// Combines in order the values of the lanes up to this one and its own. It holds barriers.
    #[inline(always)]
    pub fn inclusive_scan<T: Data>(&self, value: T, operator: impl Fn(T, T) -> T) -> T {
        let through = self.subgroup().inclusive_scan(value, &operator);
        match self.scan_subgroups(through, &operator).0 {
            Some(earlier) => operator(earlier, through),
            None => through,
        }
    }

    /// Combines in order the values of the lanes before this one, and those of all lanes. It holds
    /// barriers.
    #[inline(always)]
    pub fn exclusive_scan<T: Data>(
        &self,
        value: T,
        identity: T,
        operator: impl Fn(T, T) -> T,
    ) -> (T, T) {
        let subgroup = self.subgroup();
        let (before, mine) = subgroup.exclusive_scan(value, identity, &operator);
        match self.scan_subgroups(mine, &operator) {
            (Some(earlier), total) => (operator(earlier, before), total),
            (None, total) => (before, total),
        }
    }

    /// Given a value for each subgroup, as its last lane has it, combines in order those of the
    /// subgroups before this one, and those of all. It holds barriers.
    #[inline(always)]
    pub fn scan_subgroups<T: Data>(
        &self,
        value: T,
        operator: impl Fn(T, T) -> T,
    ) -> (Option<T>, T) {
        let subgroup = self.subgroup();
        let (count, mine) = (subgroup.per_group(), subgroup.index_in_group());
        if count == 1 {
            return (None, subgroup.shuffle(value, subgroup.lanes() - 1));
        }
        // SAFETY: each element is written by one lane, between barriers, before any is read.
        let values = unsafe { self.shared_uninit::<T>(count) };
        self.barrier();
        if subgroup.lane() == subgroup.lanes() - 1 {
            values.set(mine, value);
        }
        self.barrier();
        let (mut earlier, mut total) = (None, values.get(0));
        for index in 1..count {
            if index == mine {
                earlier = Some(total);
            }
            total = operator(total, values.get(index));
        }
        (earlier, total)
    }

    /// The value as one lane has it. `lane` wraps around. It holds barriers.
    #[inline(always)]
    pub fn broadcast<T: Data>(&self, value: T, lane: usize) -> T {
        if self.lanes() == 1 {
            return value;
        }
        // SAFETY: each element is written by its own lane, between barriers, before any is read.
        let values = unsafe { self.shared_uninit::<T>(self.lanes()) };
        self.barrier();
        values.set(self.lane(), value);
        self.barrier();
        values.get(lane % self.lanes())
    }
}

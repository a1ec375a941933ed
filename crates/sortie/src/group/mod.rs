//! Cooperative kernels: groups of lanes that share memory and wait for each other.
//!
//! [`Device::groups`](crate::Device::groups) runs a kernel once for each lane of each group. Its
//! item is a [`Group`], through which a lane finds its place, [`Shared`] arrays, barriers, and its
//! [`Team`].

mod collective;
mod launch;
mod shared;
mod team;

use std::iter::StepBy;
use std::ops::Range;
use std::sync::atomic::{self, AtomicBool, Ordering};

pub(crate) use launch::Teams;
pub use launch::{Extent, Groups};
pub use shared::{Shared, Word};
pub use team::Team;

use crate::device;
use crate::iter::Items;
use crate::kernel::native::blamed;

/// One lane's handle to its group.
///
/// Every lane of a group must reach a barrier, or any method that says it holds one. A kernel in
/// which that may depend on the lane is refused.
///
/// ```
/// use sortie::prelude::*;
///
/// // The sum of each row, with a group to a row.
/// let device = Device::best()?;
/// let (width, cells) = (1000, device.upload(&[1_u32; 3000])?);
/// let mut totals = device.zeros::<u32>(3)?;
/// let out = totals.as_atomic();
/// device.groups(3).for_each(kernel!(|group| {
///     let row = &cells[group.index() * width..][..width];
///     let mine: u32 = group.share(0..width).map(|i| row[i]).sum();
///     let total = group.reduce(mine, |a, b| a + b);
///     if group.lane() == 0 {
///         out[group.index()].store(total, Ordering::Relaxed);
///     }
/// }))?;
/// assert_eq!(totals.to_vec()?, [1000; 3]);
/// # Ok::<(), sortie::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Group {
    index: usize,
    counts: (usize, usize, usize),
    /// Set once the launch has a fault. It outlives every handle, which cannot leave its kernel.
    failed: *const AtomicBool,
}

// SAFETY: the pointer is to an atomic.
unsafe impl Send for Group {}
// SAFETY: as for `Send`.
unsafe impl Sync for Group {}

/// What a group is on a device: the number of groups, their size, and whether they may wait.
type Compiled = ((usize, usize, usize), (usize, usize, usize), bool);

// Native groups have one lane.
impl Group {
    /// The index of this group in the launch. In several dimensions, x counts fastest.
    #[inline(always)]
    pub fn index(&self) -> usize {
        self.index
    }

    /// The number of groups along x, y and z.
    #[inline(always)]
    pub fn count_3d(&self) -> (usize, usize, usize) {
        self.counts
    }

    /// The index of this lane in its group. In several dimensions, x counts fastest.
    #[inline(always)]
    pub fn lane(&self) -> usize {
        0
    }

    /// The number of lanes along x, y and z, as constants.
    #[inline(always)]
    pub fn lanes_3d(&self) -> (usize, usize, usize) {
        (1, 1, 1)
    }

    /// Waits for every lane of the group, and shows each what the others wrote before it.
    #[inline(always)]
    pub fn barrier(&self) {}

    /// Orders this lane's accesses before it ahead of those after it, for the whole device.
    #[inline(always)]
    pub fn fence(&self) {
        atomic::fence(Ordering::SeqCst);
    }

    /// Whether a group may wait for one with a lower index, as a constant. This is the device's
    /// [`groups_may_wait`](crate::Info::groups_may_wait).
    #[inline(always)]
    pub fn may_wait(&self) -> bool {
        true
    }

    /// Whether the launch has a fault by now. A lane that waits for another group must poll this
    /// and give up if so, since that group may have stopped.
    #[inline]
    pub fn abandoned(&self) -> bool {
        // The thread that is waited for may need this core.
        std::thread::yield_now();
        // SAFETY: see the field.
        unsafe { &*self.failed }.load(Ordering::Relaxed)
    }

    /// Runs `work`, whose faults name `item`. Other faults name the group's index.
    #[inline(always)]
    pub fn blame<R>(&self, item: usize, work: impl FnOnce() -> R) -> R {
        blamed(item, work)
    }
}

#[device(shadow)]
impl Group {
    pub fn index(&self) -> usize {
        intrinsic::builtin("Group")
    }

    pub fn count_3d(&self) -> (usize, usize, usize) {
        let parts: &Compiled = intrinsic::same(self);
        parts.0
    }

    pub fn lane(&self) -> usize {
        let lane: u32 = intrinsic::builtin("Lane");
        lane as usize
    }

    pub fn lanes_3d(&self) -> (usize, usize, usize) {
        let parts: &Compiled = intrinsic::same(self);
        parts.1
    }

    pub fn barrier(&self) {
        intrinsic::barrier()
    }

    pub fn fence(&self) {
        intrinsic::fence()
    }

    pub fn may_wait(&self) -> bool {
        let parts: &Compiled = intrinsic::same(self);
        parts.2
    }

    pub fn abandoned(&self) -> bool {
        intrinsic::builtin("Abandoned")
    }

    pub fn blame<R>(&self, item: usize, work: impl FnOnce() -> R) -> R {
        intrinsic::blame(item);
        let result = work();
        intrinsic::blame(self.index());
        result
    }
}

#[device]
impl Group {
    /// The number of groups in the launch.
    #[inline(always)]
    pub fn count(&self) -> usize {
        let (x, y, z) = self.count_3d();
        x.wrapping_mul(y).wrapping_mul(z)
    }

    /// The number of groups along x and y.
    #[inline(always)]
    pub fn count_2d(&self) -> (usize, usize) {
        flattened(self.count_3d())
    }

    /// This group's x and y.
    #[inline(always)]
    pub fn index_2d(&self) -> (usize, usize) {
        split(self.index(), self.count_3d().0)
    }

    /// This group's x, y and z.
    #[inline(always)]
    pub fn index_3d(&self) -> (usize, usize, usize) {
        let (x, rest) = self.index_2d();
        let (y, z) = split(rest, self.count_3d().1);
        (x, y, z)
    }

    /// The number of lanes in a group, as a constant.
    #[inline(always)]
    pub fn lanes(&self) -> usize {
        let (x, y) = self.lanes_2d();
        x * y
    }

    /// The number of lanes along x and y, as constants.
    #[inline(always)]
    pub fn lanes_2d(&self) -> (usize, usize) {
        flattened(self.lanes_3d())
    }

    /// This lane's x and y in its group.
    #[inline(always)]
    pub fn lane_2d(&self) -> (usize, usize) {
        split(self.lane(), self.lanes_3d().0)
    }

    /// This lane's x, y and z in its group.
    #[inline(always)]
    pub fn lane_3d(&self) -> (usize, usize, usize) {
        let (x, rest) = self.lane_2d();
        let (y, z) = split(rest, self.lanes_3d().1);
        (x, y, z)
    }

    /// This lane's share of a range. Neighbouring lanes get neighbouring indices, and a group of
    /// one lane gets a plain loop.
    #[inline(always)]
    pub fn share(&self, range: Range<usize>) -> StepBy<Range<usize>> {
        (range.start + self.lane()..range.end).step_by(self.lanes())
    }

    /// One item of a captured [chain](crate::Chain), or `None` if a filter dropped it. Its faults
    /// name that item.
    ///
    /// # Safety
    ///
    /// The index must be below the chain's [`span`](crate::Chain::span). If the chain writes, no
    /// index may be asked for twice.
    #[inline(always)]
    pub unsafe fn item<I: Items>(&self, chain: &I, index: usize) -> Option<I::Item> {
        // SAFETY: the caller's promise is the same.
        self.blame(
            index,
            #[inline(always)]
            || unsafe { chain.item(index, 0) },
        )
    }
}

#[device]
#[inline(always)]
fn flattened((x, y, z): (usize, usize, usize)) -> (usize, usize) {
    (x, y.wrapping_mul(z))
}

/// The column and row of an index. A launch with no columns runs nothing.
#[device]
#[inline(always)]
fn split(index: usize, columns: usize) -> (usize, usize) {
    let columns = columns.max(1);
    (index % columns, index / columns)
}

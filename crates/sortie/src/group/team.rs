//! Subgroups and teams: a few lanes that exchange values without memory.

use super::Group;
use crate::{Data, device};

/// A run of lanes inside one subgroup, made by [`Group::subgroup`] or [`Group::team`].
///
/// Every lane of the *subgroup* must reach each method that exchanges values, though each team
/// gets answers of its own. A device with no subgroups emulates them.
///
/// ```
/// use sortie::prelude::*;
///
/// // The largest of each row of 8, with a team to a row.
/// let device = Device::best()?;
/// let cells = device.upload(&Vec::from_iter(0..32_u32))?;
/// let mut maxima = device.zeros::<u32>(4)?;
/// let out = maxima.as_atomic();
/// device.groups(1).lanes(32).for_each(kernel!(|group| {
///     let team = group.team(8);
///     let most = team.reduce(cells[team.index() * 8 + team.lane()], |a, b| a.max(b));
///     out[team.index()].store(most, Ordering::Relaxed);
/// }))?;
/// assert_eq!(maxima.to_vec()?, [7, 15, 23, 31]);
/// # Ok::<(), sortie::Error>(())
/// ```
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Team {
    group: Group,
    lanes: usize,
}

impl Group {
    /// The lanes in a subgroup, and this lane's subgroup.
    #[inline(always)]
    fn subgroups(&self) -> (usize, usize) {
        (1, 0)
    }

    #[inline(always)]
    fn shuffle<T: Data>(&self, value: T, _lane: usize) -> T {
        value
    }

    #[inline(always)]
    fn ballot(&self, condition: bool) -> u64 {
        condition.into()
    }

    #[inline(always)]
    fn subgroup_barrier(&self) {}
}

#[device(shadow)]
impl Group {
    fn subgroups(&self) -> (usize, usize) {
        let index: u32 = intrinsic::builtin("Subgroup");
        (intrinsic::subgroup_lanes() as usize, index as usize)
    }

    fn shuffle<T: Data>(&self, value: T, lane: usize) -> T {
        if intrinsic::subgroup_lanes() == 1 {
            return value;
        }
        intrinsic::shuffle(value, lane as u32)
    }

    fn ballot(&self, condition: bool) -> u64 {
        if intrinsic::subgroup_lanes() == 1 {
            return condition as u64;
        }
        intrinsic::ballot(condition)
    }

    fn subgroup_barrier(&self) {
        if intrinsic::subgroup_lanes() > 1 {
            intrinsic::subgroup_barrier();
        }
    }
}

#[device]
impl Group {
    /// This lane's subgroup: the most lanes that the device can exchange values between.
    #[inline(always)]
    pub fn subgroup(&self) -> Team {
        let lanes = self.subgroups().0;
        Team {
            group: *self,
            lanes,
        }
    }

    /// This lane's team of `lanes`, a power of two, or its subgroup if that is smaller.
    #[inline(always)]
    #[track_caller]
    pub fn team(&self, lanes: usize) -> Team {
        assert!(
            lanes.is_power_of_two(),
            "a team cannot have {lanes} lanes: use a power of two"
        );
        let lanes = lanes.min(self.subgroups().0);
        Team {
            group: *self,
            lanes,
        }
    }
}

#[device]
impl Team {
    /// The number of lanes in a team.
    #[inline(always)]
    pub fn lanes(&self) -> usize {
        self.lanes
    }

    /// The index of this lane in its team.
    #[inline(always)]
    pub fn lane(&self) -> usize {
        self.group.lane() % self.lanes
    }

    /// The number of teams in a group.
    #[inline(always)]
    pub fn per_group(&self) -> usize {
        self.group.lanes().div_ceil(self.lanes)
    }

    /// The index of this team in its group.
    #[inline(always)]
    pub fn index_in_group(&self) -> usize {
        let (lanes, subgroup) = self.group.subgroups();
        if self.lanes == lanes {
            // The bound spares the checks on arrays that have an element for each team.
            subgroup.min(self.per_group() - 1)
        } else {
            self.group.lane() / self.lanes
        }
    }

    /// The index of this team in the launch.
    #[inline(always)]
    pub fn index(&self) -> usize {
        let before = self.group.index().wrapping_mul(self.per_group());
        before.wrapping_add(self.index_in_group())
    }

    /// The team's first lane, counted in its subgroup.
    #[inline(always)]
    fn first(&self) -> usize {
        self.group.lane() & self.group.subgroups().0.wrapping_sub(self.lanes)
    }

    /// Waits for every lane of the subgroup, and shows each what the others wrote before it.
    #[inline(always)]
    pub fn barrier(&self) {
        self.group.subgroup_barrier();
    }

    /// The value as another lane of the team has it. `lane` wraps around.
    #[inline(always)]
    pub fn shuffle<T: Data>(&self, value: T, lane: usize) -> T {
        self.group
            .shuffle(value, self.first() | (lane % self.lanes))
    }

    /// The value of the lane whose index differs from this one's in the bits of `mask`.
    #[inline(always)]
    pub fn shuffle_xor<T: Data>(&self, value: T, mask: usize) -> T {
        self.shuffle(value, self.lane() ^ mask)
    }

    /// The value of the lane `distance` before this one, wrapping around.
    #[inline(always)]
    pub fn shuffle_up<T: Data>(&self, value: T, distance: usize) -> T {
        self.shuffle(value, self.lane().wrapping_sub(distance))
    }

    /// The value of the lane `distance` after this one, wrapping around.
    #[inline(always)]
    pub fn shuffle_down<T: Data>(&self, value: T, distance: usize) -> T {
        self.shuffle(value, self.lane().wrapping_add(distance))
    }

    /// A bit for each lane of the team, set where the condition holds.
    #[inline(always)]
    pub fn ballot(&self, condition: bool) -> u64 {
        (self.group.ballot(condition) >> self.first()) & (u64::MAX >> (64 - self.lanes))
    }

    /// Whether the condition holds in any lane of the team.
    #[inline(always)]
    pub fn any(&self, condition: bool) -> bool {
        self.ballot(condition) != 0
    }

    /// Whether the condition holds in every lane of the team.
    #[inline(always)]
    pub fn all(&self, condition: bool) -> bool {
        !self.any(!condition)
    }

    /// In how many earlier lanes the condition holds, and in how many lanes altogether.
    #[inline(always)]
    pub fn rank(&self, condition: bool) -> (usize, usize) {
        let (votes, lane) = (self.ballot(condition), self.lane());
        if self.lanes <= 32 {
            // A GPU counts 32 bits at a time.
            let votes = votes as u32;
            let earlier = votes & !(u32::MAX << lane);
            return (earlier.count_ones() as usize, votes.count_ones() as usize);
        }
        let earlier = votes & !(u64::MAX << lane);
        (earlier.count_ones() as usize, votes.count_ones() as usize)
    }

    /// Combines the lanes' values in order, and gives the result to each. The operator must be
    /// associative.
    #[inline(always)]
    pub fn reduce<T: Data>(&self, mut value: T, operator: impl Fn(T, T) -> T) -> T {
        for round in 0..self.lanes.trailing_zeros() {
            let other = self.shuffle_xor(value, 1 << round);
            let first = (self.lane() >> round) & 1 == 0;
            let (left, right) = if first {
                (value, other)
            } else {
                (other, value)
            };
            value = operator(left, right);
        }
        value
    }

    /// Combines in order the values of the lanes up to this one and its own.
    #[inline(always)]
    pub fn inclusive_scan<T: Data>(&self, mut value: T, operator: impl Fn(T, T) -> T) -> T {
        for round in 0..self.lanes.trailing_zeros() {
            let earlier = self.shuffle_up(value, 1 << round);
            if self.lane() >= 1 << round {
                value = operator(earlier, value);
            }
        }
        value
    }

    /// Combines in order the values of the lanes before this one, and those of all lanes.
    #[inline(always)]
    pub fn exclusive_scan<T: Data>(
        &self,
        value: T,
        identity: T,
        operator: impl Fn(T, T) -> T,
    ) -> (T, T) {
        let through = self.inclusive_scan(value, operator);
        let before = self.shuffle_up(through, 1);
        let total = self.shuffle(through, self.lanes - 1);
        (if self.lane() == 0 { identity } else { before }, total)
    }
}

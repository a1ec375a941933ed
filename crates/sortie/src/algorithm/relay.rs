//! Tells each tile of a launch the total of the tiles before it, where groups may wait.
//!
//! Totals form a tree that is as wide as a subgroup. Each tile publishes its own, and the last tile
//! under a node publishes that node's. A tile then reads the nodes to its left on each level, a
//! subgroup to a level. No wait is longer than the tree is deep, and operands are grouped the same
//! way in every run, so floats are too.
//!
//! Each 32 bits of a total travel with a flag in one atomic, which needs no fence.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use sortie_front::intrinsic::LayoutOf;

use super::rows::Rows;
use crate::kernel::Scattered;
use crate::{Buffer, Data, Device, Group, Result, Team, device};

/// Set in a word that has been published.
const READY: u64 = 1 << 32;
/// The most subgroups that read a level each.
const READERS: usize = 4;

/// Whether a device can relay.
pub(super) fn relays(device: &Device) -> bool {
    device.info().groups_may_wait && device.info().atomics64
}

/// The memory for one launch of so many tiles, whose totals are `T`.
pub(super) fn mailboxes<T: Data>(device: &Device, tiles: usize) -> Result<Buffer<u64>> {
    if tiles > 1 && relays(device) {
        return device.zeros(1 + 2 * tiles * T::SIZE.div_ceil(4).max(1));
    }
    // SAFETY: it is empty. One tile has nothing to be told.
    unsafe { device.uninit(0) }
}

/// The tile that this group takes. Groups of one lane may be run several to a thread, where each
/// would hold up the next thread, so they take tiles as they come.
#[device]
#[inline(always)]
pub(super) fn next_tile(group: Group, mailboxes: &[AtomicU64]) -> usize {
    if group.lanes() > 1 || mailboxes.is_empty() {
        return group.index();
    }
    mailboxes[0].fetch_add(1, Relaxed) as usize
}

/// Gives the total of the tiles before this one, or `None` if the launch has failed. It holds a
/// barrier.
///
/// # Safety
///
/// The launch must have a group for each tile, and these must be its [`mailboxes`].
#[device]
#[inline(always)]
pub(super) unsafe fn relay<T: Data>(
    group: Group,
    mailboxes: &[AtomicU64],
    (tile, total): (usize, T),
    identity: T,
    combine: impl Fn(T, T) -> T + Copy,
) -> Option<T> {
    if group.count() == 1 {
        return Some(identity);
    }
    let team = group.subgroup();
    let (readers, words) = (
        READERS.min(team.per_group()),
        const { T::SIZE.div_ceil(4) }.max(1),
    );
    // SAFETY: each reading lane has words of its own, and each reader a part that a barrier follows.
    unsafe {
        let (slots, parts) = (
            group.shared_uninit::<u32>(readers * team.lanes() * words),
            group.shared_uninit::<Option<T>>(readers),
        );
        let (reader, bits) = (
            team.index_in_group(),
            team.lanes().trailing_zeros().max(1) as usize,
        );
        let tree = Tree {
            group,
            team,
            mailboxes,
            slots: slots.as_scattered(),
            words,
            bits,
            tile,
        };
        if reader < readers {
            if reader == 0 {
                tree.publish(0, total);
            }
            // The last reader takes every level that is left.
            let levels = (usize::BITS - tile.leading_zeros()).div_ceil(bits as u32) as usize;
            let end = if reader + 1 < readers {
                levels.min(reader + 1)
            } else {
                levels
            };
            let (mut part, mut heard) = (identity, true);
            for level in reader..end {
                let closes = (tile + 1).trailing_zeros() as usize >= (level + 1) * bits;
                // A node's total takes in the levels below, which other readers hold.
                let (mut left, mut node) = (identity, total);
                for below in (if closes { 0 } else { level })..level + 1 {
                    let gathered = tree.gather(below, identity, combine);
                    (left, heard) = (gathered.0, heard & gathered.1);
                    if closes {
                        node = combine(left, node);
                    }
                }
                if closes & heard {
                    tree.publish(level + 1, node);
                }
                part = combine(left, part);
            }
            if team.lane() == 0 {
                parts.set(reader, if heard { Some(part) } else { None });
            }
        }
        group.barrier();
        let mut before = parts.get(0)?;
        for reader in 1..readers {
            before = combine(parts.get(reader)?, before);
        }
        Some(before)
    }
}

/// The tree, as one subgroup of one tile sees it.
#[device]
#[derive(Clone, Copy)]
struct Tree<'a> {
    group: Group,
    team: Team,
    mailboxes: &'a [AtomicU64],
    /// Where a lane turns a total into words and back.
    slots: Scattered<'a, u32>,
    words: usize,
    /// The bits of a tile's index that each level takes.
    bits: usize,
    tile: usize,
}

#[device]
impl<'a> Tree<'a> {
    /// One word of a node. Each level has room for half as many as that below.
    #[inline(always)]
    unsafe fn word(self, level: usize, node: usize, word: usize) -> &'a AtomicU64 {
        let all = 2 * self.group.count();
        // SAFETY: a level has no more whole nodes than it has room for.
        unsafe {
            self.mailboxes
                .get_unchecked(1 + (all - (all >> level) + node) * self.words + word)
        }
    }

    /// Publishes the node of this level that the tile lies under.
    #[inline(always)]
    unsafe fn publish<T: Data>(self, level: usize, total: T) {
        if self.team.lane() == 0 {
            let (slot, node) = (
                self.group.lane() * self.words,
                self.tile >> (level * self.bits),
            );
            // SAFETY: the slot is this lane's, and the node is whole.
            unsafe {
                to_words(self.slots.part_unchecked_mut(slot, self.words), total);
                for word in 0..self.words {
                    self.word(level, node, word)
                        .store(READY | self.slots.read(slot + word) as u64, Relaxed);
                }
            }
        }
    }

    /// Waits for the nodes of a level that lie left of the tile's under one parent, and combines them.
    /// Gives false if it gave up.
    #[inline(always)]
    unsafe fn gather<T: Data>(
        self,
        level: usize,
        identity: T,
        combine: impl Fn(T, T) -> T,
    ) -> (T, bool) {
        let (own, slot) = (
            self.tile >> (level * self.bits),
            self.group.lane() * self.words,
        );
        let node = (own >> self.bits << self.bits) + self.team.lane();
        // SAFETY: the slot is this lane's, and the node is whole.
        unsafe {
            let (mut flags, mut polls) = (if node < own { 0 } else { READY }, 0_u32);
            loop {
                if flags == 0 {
                    flags = READY;
                    for word in 0..self.words {
                        let seen = self.word(level, node, word).load(Relaxed);
                        self.slots.write(slot + word, seen as u32);
                        flags &= seen;
                    }
                }

                // Asking whether the launch has failed costs as much as a poll.
                polls = polls.wrapping_add(1);
                if self.team.all(flags != 0)
                    || (polls % 64 == 0 && self.team.any(self.group.abandoned()))
                {
                    break;
                }
            }
            let heard = self.team.all(flags != 0);
            let value = if heard & (node < own) {
                from_words(self.slots.part_unchecked_mut(slot, self.words))
            } else {
                identity
            };
            (self.team.reduce(value, combine), heard)
        }
    }
}

fn to_words<T: Data>(words: &mut [u32], value: T) {
    let mut bytes = smallvec::SmallVec::<[u8; 64]>::from_elem(0, 4 * words.len());
    value.encode(&mut bytes);
    for (word, bytes) in words.iter_mut().zip(bytes.as_chunks().0) {
        *word = u32::from_ne_bytes(*bytes);
    }
}

#[device(shadow)]
fn to_words<T: Data>(words: &mut [u32], value: T) {
    let values: &mut [T] = intrinsic::reinterpret(words, LayoutOf::<T>::NEW, 1);
    values[0] = value;
}

fn from_words<T: Data>(words: &mut [u32]) -> T {
    T::decode(&smallvec::SmallVec::<[u8; 64]>::from_iter(
        words.iter().flat_map(|word| word.to_ne_bytes()),
    ))
}

#[device(shadow)]
fn from_words<T: Data>(words: &mut [u32]) -> T {
    let values: &[T] = intrinsic::reinterpret(words, LayoutOf::<T>::NEW, 1);
    values[0]
}

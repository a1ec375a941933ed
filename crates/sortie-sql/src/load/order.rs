//! Sorts strings by a collation, eight bytes at a time, so that few pairs need be compared whole.

use rayon::prelude::*;

use super::Strings;
use crate::value::Collation;

/// The fewest strings that are worth another thread, and worth looking at further bytes.
const SHARE: usize = 1 << 12;
const FEW: usize = 4;
/// Strings that are alike for so many bytes are compared whole.
const MOST_BYTES: usize = 256;

struct Entry {
    key: u64,
    code: u32,
    /// Whether the collation tells it from the string before it.
    is_new: bool,
}

impl Strings {
    /// Their codes in order, each with whether it differs from the one before.
    pub fn order(&self, collation: Collation) -> impl Iterator<Item = (u32, bool)> {
        let codes = (0..self.len() as u32).into_par_iter().with_min_len(SHARE);
        let (key, is_new) = (0, true);
        let mut entries: Vec<_> = codes.map(|code| Entry { key, code, is_new }).collect();
        self.sort(&mut entries, 0, collation);
        entries.into_iter().map(|entry| (entry.code, entry.is_new))
    }

    /// Eight bytes of a string as the collation sees them. Its kind is the first of all, and all
    /// are zero from its end or its first NUL on.
    fn key(&self, code: u32, from: usize, collation: Collation) -> u64 {
        let mut string = self.get(code as usize);
        let collation = if string[0] == Self::TEXT {
            collation
        } else {
            Collation::Binary
        };
        while let (Collation::RTrim, [rest @ .., b' ']) = (collation, string) {
            string = rest;
        }
        let mut key = [0; 8];
        for (at, (to, &byte)) in (from..).zip(key.iter_mut().zip(&string[from.min(string.len())..]))
        {
            *to = match (at, byte, collation) {
                (0, kind, _) => kind + 1,
                (_, 0, _) => break,
                (_, _, Collation::NoCase) => byte.to_ascii_lowercase(),
                _ => byte,
            };
        }
        u64::from_be_bytes(key)
    }

    /// Sorts strings that are alike before some byte.
    fn sort(&self, entries: &mut [Entry], from: usize, collation: Collation) {
        let is_many = entries.len() > SHARE;
        let fill = |entry: &mut Entry| entry.key = self.key(entry.code, from, collation);
        let finish = |alike: &mut [Entry]| match alike.len() {
            1 => {}
            len if len > FEW && from < MOST_BYTES && alike[0].key as u8 != 0 => {
                self.sort(alike, from + 8, collation);
            }
            _ => self.sort_whole(alike, collation),
        };
        if is_many {
            entries.par_iter_mut().with_min_len(SHARE).for_each(fill);
            entries.par_sort_unstable_by_key(|entry| entry.key);
            entries
                .par_chunk_by_mut(|a, b| a.key == b.key)
                .for_each(finish);
        } else {
            entries.iter_mut().for_each(fill);
            entries.sort_unstable_by_key(|entry| entry.key);
            entries.chunk_by_mut(|a, b| a.key == b.key).for_each(finish);
        }
    }

    fn sort_whole(&self, entries: &mut [Entry], collation: Collation) {
        let compare = |a: &Entry, b: &Entry| {
            Self::compare(
                self.get(a.code as usize),
                self.get(b.code as usize),
                collation,
            )
        };
        entries.par_sort_unstable_by(compare);
        for index in 1..entries.len() {
            entries[index].is_new = compare(&entries[index - 1], &entries[index]).is_ne();
        }
    }
}

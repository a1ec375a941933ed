//! Text and blobs, which a device sees as codes into a dictionary.

use std::cmp::Ordering;
use std::hash::BuildHasher;
use std::sync::atomic::{self, AtomicU64};

use rayon::prelude::*;
use rusqlite::types::ValueRef;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::value::Collation;

/// Up to this many distinct values, or one for so many rows, a column's dictionary is sorted.
const ALWAYS_SORTED: usize = 1 << 16;
const ROWS_FOR_EACH: usize = 16;
/// One string in so many, chosen by its hash, is counted to estimate how many are distinct.
const SAMPLE: u64 = 256;

/// Strings end to end. Each starts with a byte for its kind, so that all text sorts before blobs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Strings {
    pub bytes: Vec<u8>,
    pub ends: Vec<u64>,
}

impl Strings {
    pub const TEXT: u8 = 0;
    pub const BLOB: u8 = 1;

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn size(&self) -> usize {
        self.bytes.len() + 8 * self.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.bytes[start as usize..self.ends[index] as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn push(&mut self, kind: u8, bytes: &[u8]) {
        self.bytes.push(kind);
        self.bytes.extend_from_slice(bytes);
        self.ends.push(self.bytes.len() as u64);
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    pub fn concat(parts: &[&Self]) -> Self {
        let mut bytes = vec![0; parts.iter().map(|part| part.bytes.len()).sum()];
        let mut ends = vec![0; parts.iter().map(|part| part.len()).sum()];
        let (mut rest, mut base) = ((&mut bytes[..], &mut ends[..]), 0);
        let places = parts.iter().filter_map(|part| {
            base += part.bytes.len() as u64;
            let bytes = rest.0.split_off_mut(..part.bytes.len())?;
            Some((part, bytes, rest.1.split_off_mut(..part.len())?, base))
        });
        let places = Vec::from_iter(places).into_par_iter().with_min_len(8);
        places.for_each(|(part, bytes, ends, end)| {
            bytes.copy_from_slice(&part.bytes);
            let start = end - bytes.len() as u64;
            ends.iter_mut()
                .zip(&part.ends)
                .for_each(|(to, end)| *to = start + end);
        });
        Self { bytes, ends }
    }

    /// The order of two strings with their kinds.
    pub fn compare(a: &[u8], b: &[u8], collation: Collation) -> Ordering {
        match (a[0], b[0]) {
            (Self::TEXT, Self::TEXT) => collation.compare(&a[1..], &b[1..]),
            _ => a.cmp(b),
        }
    }
}

/// How the strings of one piece are numbered in its column's dictionary.
pub(crate) enum Codes {
    From(u32),
    Listed(Vec<u32>),
}

impl Codes {
    #[inline]
    pub fn get(&self, index: u64) -> u64 {
        match self {
            Self::From(first) => u64::from(*first) + index,
            Self::Listed(codes) => codes[index as usize].into(),
        }
    }
}

/// The strings that codes stand for. There is at least one.
#[derive(Debug)]
pub(crate) struct Dictionary {
    /// Tells it from every other.
    pub id: u64,
    pub strings: Strings,
    /// Whether the strings are distinct and in binary order.
    pub sorted: bool,
}

impl Dictionary {
    pub fn new(strings: Strings, sorted: bool) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Self {
            id: MADE.fetch_add(1, atomic::Ordering::Relaxed),
            strings,
            sorted,
        }
    }

    /// The dictionary of a column of so many rows. Sorting does not pay if most are distinct.
    pub fn merge(parts: &[&Strings], rows: usize) -> (Self, Vec<Codes>) {
        let parts_of = || parts.par_iter().with_min_len(4);
        let hash = |string: &[u8]| FxBuildHasher.hash_one(string);
        let most = ALWAYS_SORTED.max(rows / ROWS_FOR_EACH);
        let estimate = || {
            let sampled = parts_of().flat_map_iter(|part| {
                part.iter()
                    .map(hash)
                    .filter(|hash| (hash >> 8).is_multiple_of(SAMPLE))
            });
            sampled.collect::<FxHashSet<_>>().len() * SAMPLE as usize
        };
        if parts.iter().map(|part| part.len()).sum::<usize>() > most && estimate() > most {
            let firsts = parts.iter().scan(0, |next, part| {
                Some(Codes::From(std::mem::replace(
                    next,
                    *next + part.len() as u32,
                )))
            });
            return (Self::new(Strings::concat(parts), false), firsts.collect());
        }
        let share = parts.len().div_ceil(rayon::current_num_threads()).max(4);
        let distinct = parts
            .par_chunks(share)
            .flat_map_iter(|parts| FxHashSet::from_iter(parts.iter().flat_map(|part| part.iter())));
        let mut distinct: Vec<&[u8]> = distinct.collect();
        distinct.par_sort_unstable();
        distinct.dedup();
        let mut strings = Strings::default();
        distinct
            .iter()
            .for_each(|string| strings.push(string[0], &string[1..]));
        let codes = FxHashMap::from_iter(distinct.into_iter().zip(0..));
        let listed = |part: &&Strings| Codes::Listed(part.iter().map(|s| codes[s]).collect());
        (Self::new(strings, true), parts_of().map(listed).collect())
    }

    pub fn len(&self) -> usize {
        self.strings.len()
    }

    #[inline]
    pub fn value(&self, code: usize) -> ValueRef<'_> {
        match self.strings.get(code) {
            [Strings::TEXT, text @ ..] => ValueRef::Text(text),
            blob => ValueRef::Blob(&blob[1..]),
        }
    }
}

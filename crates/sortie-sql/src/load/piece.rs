//! A run of one column's values on the host, with what is known about them.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rusqlite::types::ValueRef;
use rustc_hash::FxBuildHasher;

use super::dictionary::Strings;
use crate::value::{Class, Classes};

/// The largest magnitude up to which every integer is a real.
pub(crate) const EXACT: i64 = 1 << 53;

/// What is known about some values.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Summary {
    pub len: usize,
    pub classes: Classes,
    /// The least and the greatest of the integers, and of the reals if they are whole.
    pub range: (i64, i64),
    /// The greatest magnitude of a real.
    pub magnitude: f64,
    /// Whether every real is an integer of at most [`EXACT`], and whether it is an `f32`.
    pub whole: bool,
    pub single: bool,
    /// Whether they are all integers, each greater than the one before.
    pub ascending: bool,
}

impl Summary {
    pub const EMPTY: Self = Self {
        len: 0,
        classes: Classes::NONE,
        range: (i64::MAX, i64::MIN),
        magnitude: 0.0,
        whole: true,
        single: true,
        ascending: true,
    };

    /// These values and then some more.
    pub fn then(self, next: Self) -> Self {
        let in_order = self.len == 0 || next.len == 0 || self.range.1 < next.range.0;
        Self {
            len: self.len + next.len,
            classes: self.classes.union(next.classes),
            range: (
                self.range.0.min(next.range.0),
                self.range.1.max(next.range.1),
            ),
            magnitude: self.magnitude.max(next.magnitude),
            whole: self.whole && next.whole,
            single: self.single && next.single,
            ascending: self.ascending && next.ascending && in_order,
        }
    }

    /// Whether they count up by one.
    pub fn is_sequence(&self) -> bool {
        let steps = self.range.1.abs_diff(self.range.0);
        self.len > 0 && self.ascending && steps == self.len as u64 - 1
    }
}

/// The bits of values, in as few bytes as is quick.
enum Packed {
    Sequence,
    /// As offsets from a base.
    Bytes(u64, Vec<u8>),
    Shorts(u64, Vec<u16>),
    Words(u64, Vec<u32>),
    Wide(Vec<u64>),
}

pub(crate) struct Piece {
    pub summary: Summary,
    /// The class of each value, unless they share one.
    pub tags: Vec<Class>,
    bits: Packed,
    /// The distinct text and blobs, which the bits of such a value count.
    pub strings: Strings,
}

impl Piece {
    /// The bits of each value: an integer, a real, or an index among the strings.
    pub fn unpack(&self, to: &mut Vec<u64>) {
        fn add<T: Copy + Into<u64>>(base: u64, offsets: &[T], to: &mut Vec<u64>) {
            to.extend(
                offsets
                    .iter()
                    .map(|&offset| base.wrapping_add(offset.into())),
            );
        }
        to.clear();
        match &self.bits {
            Packed::Sequence => {
                let (least, greatest) = self.summary.range;
                to.extend((least..=greatest).map(|integer| integer as u64));
            }
            Packed::Bytes(base, offsets) => add(*base, offsets, to),
            Packed::Shorts(base, offsets) => add(*base, offsets, to),
            Packed::Words(base, offsets) => add(*base, offsets, to),
            Packed::Wide(bits) => to.extend_from_slice(bits),
        }
    }
}

#[derive(Default)]
pub(crate) struct PieceBuilder {
    bits: Vec<u64>,
    tags: Vec<Class>,
    strings: Strings,
    seen: HashTable<u32>,
}

impl PieceBuilder {
    pub fn string_bytes(&self) -> usize {
        self.strings.bytes.len()
    }

    #[inline(always)]
    fn add(&mut self, class: Class, bits: u64) {
        self.tags.push(class);
        self.bits.push(bits);
    }

    #[inline(always)]
    pub fn integer(&mut self, integer: i64) {
        self.add(Class::Integer, integer as u64);
    }

    #[inline(always)]
    pub fn real(&mut self, real: f64) {
        let class = if real.is_nan() {
            Class::Null
        } else {
            Class::Real
        };
        self.add(class, real.to_bits());
    }

    #[inline]
    pub fn push(&mut self, value: ValueRef) {
        match value {
            ValueRef::Null => self.add(Class::Null, 0),
            ValueRef::Integer(integer) => self.integer(integer),
            ValueRef::Real(real) => self.real(real),
            ValueRef::Text(text) => self.string(Strings::TEXT, text),
            ValueRef::Blob(blob) => self.string(Strings::BLOB, blob),
        }
    }

    fn string(&mut self, kind: u8, bytes: &[u8]) {
        let (strings, hash) = (&self.strings, |bytes: &[u8]| FxBuildHasher.hash_one(bytes));
        let same = |&code: &u32| strings.get(code as usize).split_first() == Some((&kind, bytes));
        let rehash = |&code: &u32| hash(&strings.get(code as usize)[1..]);
        let entry = self.seen.entry(hash(bytes), same, rehash);
        let code = *entry.or_insert(strings.len() as u32).get();
        if code as usize == strings.len() {
            self.strings.push(kind, bytes);
        }
        self.add(Class::Bytes, code.into());
    }

    /// The values so far. The builder starts again, and keeps its memory.
    pub fn take(&mut self) -> Piece {
        let summary = self.summarise();
        let only = summary.classes.only();
        let (least, greatest) = match only {
            Some(Class::Integer) => (summary.range.0 as u64, summary.range.1 as u64),
            Some(Class::Real) => (0, u64::MAX),
            _ => {
                let signed = self.bits.iter().map(|&bits| bits as i64);
                let ends = signed.fold((0, 0), |(a, b), bits| (bits.min(a), bits.max(b)));
                (ends.0 as u64, ends.1 as u64)
            }
        };
        let offsets = self.bits.iter().map(|bits| bits.wrapping_sub(least));
        let bits = match greatest.wrapping_sub(least) {
            _ if summary.is_sequence() => Packed::Sequence,
            0..0x100 => Packed::Bytes(least, offsets.map(|offset| offset as u8).collect()),
            0x100..0x1_0000 => Packed::Shorts(least, offsets.map(|offset| offset as u16).collect()),
            0x1_0000..0x1_0000_0000 => Packed::Words(least, offsets.map(|n| n as u32).collect()),
            _ => Packed::Wide(self.bits.clone()),
        };
        let piece = Piece {
            summary,
            tags: only.map_or_else(|| self.tags.clone(), |_| Vec::new()),
            bits,
            strings: self.strings.clone(),
        };
        self.bits.clear();
        self.tags.clear();
        self.strings.clear();
        self.seen.clear();
        piece
    }

    fn summarise(&self) -> Summary {
        let mut summary = Summary {
            len: self.bits.len(),
            ..Summary::EMPTY
        };
        for class in Class::ALL {
            if bytemuck::cast_slice::<_, u8>(&self.tags).contains(&(class as u8)) {
                summary.classes.add(class);
            }
        }
        let of = |class: Class| {
            let all = self.bits.iter().zip(&self.tags);
            let all = all.take(if summary.classes.has(class) {
                usize::MAX
            } else {
                0
            });
            all.filter(move |pair| *pair.1 == class).map(|pair| *pair.0)
        };
        let widen = |(least, greatest): (i64, i64), n: i64| (least.min(n), greatest.max(n));
        let mut range = of(Class::Integer)
            .map(|bits| bits as i64)
            .fold(summary.range, widen);
        let reals = || of(Class::Real).map(f64::from_bits);
        // The bits of magnitudes are in the order of their values.
        let magnitude = f64::from_bits(
            of(Class::Real)
                .map(|bits| bits << 1 >> 1)
                .max()
                .unwrap_or(0),
        );
        let whole = magnitude <= EXACT as f64
            && reals().all(|real| (real as i64 as f64).to_bits() == real.to_bits());
        if whole {
            range = reals().map(|real| real as i64).fold(range, widen);
        }
        let integers = self.bits.is_empty() || summary.classes.only() == Some(Class::Integer);
        Summary {
            range,
            magnitude,
            whole,
            // Some devices read a subnormal `f32` as zero.
            single: reals().all(|it| f64::from(it as f32) == it && !(it as f32).is_subnormal()),
            ascending: integers && self.bits.is_sorted_by(|&a, &b| (a as i64) < b as i64),
            ..summary
        }
    }
}

//! SQLite's values on the host, and the affinities and collations that act on them.

use std::cmp::Ordering;

use rusqlite::types::ValueRef;

/// An owned value. Two are equal only if they are the same in every bit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Value {
    #[default]
    Null,
    Integer(i64),
    /// The bits of a real.
    Real(u64),
    /// Bytes, since SQLite lets text be invalid UTF-8.
    Text(Vec<u8>),
    Blob(Vec<u8>),
}

impl Value {
    pub fn as_ref(&self) -> ValueRef<'_> {
        match self {
            Self::Null => ValueRef::Null,
            Self::Integer(integer) => ValueRef::Integer(*integer),
            Self::Real(bits) => ValueRef::Real(f64::from_bits(*bits)),
            Self::Text(text) => ValueRef::Text(text),
            Self::Blob(blob) => ValueRef::Blob(blob),
        }
    }

    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<ValueRef<'_>> for Value {
    fn from(value: ValueRef) -> Self {
        match value {
            ValueRef::Real(real) if !real.is_nan() => Self::Real(real.to_bits()),
            ValueRef::Null | ValueRef::Real(_) => Self::Null,
            ValueRef::Integer(integer) => Self::Integer(integer),
            ValueRef::Text(text) => Self::Text(text.into()),
            ValueRef::Blob(blob) => Self::Blob(blob.into()),
        }
    }
}

/// How a value is held in a column. Text and blobs are both codes into a dictionary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Class {
    Null,
    Integer,
    Real,
    Bytes,
}

/// A set of [`Class`]es.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Classes(u8);

impl Class {
    pub const ALL: [Self; 4] = [Self::Null, Self::Integer, Self::Real, Self::Bytes];
}

// SAFETY: it is one byte, with no padding.
unsafe impl bytemuck::NoUninit for Class {}

impl Classes {
    pub const NONE: Self = Self(0);

    #[inline]
    pub fn add(&mut self, class: Class) {
        self.0 |= 1 << class as u8;
    }

    pub fn has(self, class: Class) -> bool {
        self.0 >> class as u8 & 1 == 1
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The one class that every value has. No values at all count as NULLs.
    pub fn only(self) -> Option<Class> {
        (self.0.count_ones() <= 1).then(|| Class::ALL[self.0.trailing_zeros() as usize % 4])
    }

    pub fn without_null(self) -> Self {
        Self(self.0 & !1)
    }
}

/// What a column prefers its values to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Affinity {
    Blob,
    Text,
    Numeric,
    Integer,
    Real,
}

impl Affinity {
    /// The affinity of a type's name, by the rules of SQLite's manual.
    pub fn of_type(name: &str) -> Self {
        let name = name.to_ascii_uppercase();
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        if has(&["INT"]) {
            Self::Integer
        } else if has(&["CHAR", "CLOB", "TEXT"]) {
            Self::Text
        } else if has(&["BLOB"]) {
            Self::Blob
        } else if has(&["REAL", "FLOA", "DOUB"]) {
            Self::Real
        } else {
            Self::Numeric
        }
    }

    /// Whether a comparison that applies it is sure to leave a value as it is.
    pub fn keeps(self, value: &Value) -> bool {
        match value {
            Value::Null | Value::Blob(_) => true,
            Value::Integer(_) | Value::Real(_) => self != Self::Text,
            Value::Text(_) => !self.is_numeric(),
        }
    }

    pub fn is_numeric(self) -> bool {
        !matches!(self, Self::Blob | Self::Text)
    }
}

/// An order of text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Collation {
    #[default]
    Binary,
    NoCase,
    RTrim,
    /// One that the application defined.
    Custom,
}

impl Collation {
    pub fn named(name: &str) -> Self {
        match name.to_ascii_uppercase().as_str() {
            "BINARY" => Self::Binary,
            "NOCASE" => Self::NoCase,
            "RTRIM" => Self::RTrim,
            _ => Self::Custom,
        }
    }

    pub fn compare(self, a: &[u8], b: &[u8]) -> Ordering {
        match self {
            Self::NoCase => {
                // Letters after a NUL that both share are not looked at.
                let pairs = a.iter().zip(b);
                let lowered = pairs.map(|(a, b)| (a.to_ascii_lowercase(), b.to_ascii_lowercase()));
                let mut decisive = lowered.filter(|(a, b)| a != b || *a == 0);
                let first = decisive.next().map_or(Ordering::Equal, |(a, b)| a.cmp(&b));
                first.then(a.len().cmp(&b.len()))
            }
            Self::RTrim => {
                let end = |text: &[u8]| text.iter().rposition(|&c| c != b' ').map_or(0, |i| i + 1);
                a[..end(a)].cmp(&b[..end(b)])
            }
            Self::Binary | Self::Custom => a.cmp(b),
        }
    }
}

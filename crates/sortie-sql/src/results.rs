//! Rows in the host's memory, as a device wrote them.

use std::sync::Arc;

use rusqlite::types::ValueRef;
use sortie::HostBuffer;

use crate::load::Dictionary;
use crate::value::{Class, Classes};

/// The columns whose classes share a word.
pub(crate) const TAGS_IN_A_WORD: usize = 32;

/// How one column of a [`Part`] is held.
#[derive(Clone)]
pub(crate) struct Field {
    /// The classes that its values may have.
    pub classes: Classes,
    /// Which of the columns with several classes it is, if it is one.
    pub tagged: Option<usize>,
    pub dictionary: Option<Arc<Dictionary>>,
}

/// Some rows: a word for each value of the first column, then of the next, and so on. Then come
/// words of classes, two bits for each column that needs them.
#[derive(Clone)]
pub(crate) struct Part {
    pub len: usize,
    pub fields: Vec<Field>,
    pub words: Arc<HostBuffer<u64>>,
}

impl Part {
    #[inline]
    pub fn class(&self, row: usize, column: usize) -> Class {
        let field = &self.fields[column];
        let Some(tag) = field.tagged else {
            return field.classes.only().unwrap_or(Class::Null);
        };
        let word = self.words[(self.fields.len() + tag / TAGS_IN_A_WORD) * self.len + row];
        Class::ALL[(word >> (tag % TAGS_IN_A_WORD * 2)) as usize % 4]
    }

    #[inline]
    pub fn get(&self, row: usize, column: usize) -> ValueRef<'_> {
        let word = self.words[column * self.len + row];
        match (self.class(row, column), &self.fields[column].dictionary) {
            (Class::Integer, _) => ValueRef::Integer(word as i64),
            (Class::Real, _) => ValueRef::Real(f64::from_bits(word)),
            (Class::Bytes, Some(dictionary)) => dictionary.value(word as usize),
            _ => ValueRef::Null,
        }
    }
}

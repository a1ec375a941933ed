//! A result as Arrow batches.

use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::builder::{Float64Builder, Int64Builder, LargeBinaryBuilder, LargeStringBuilder};
use arrow_array::{ArrayRef, Float64Array, Int64Array, NullArray, RecordBatch, UnionArray};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer, ScalarBuffer};
use arrow_schema::{DataType, Field, Schema, UnionFields};
use rayon::prelude::*;
use rusqlite::types::ValueRef;

use crate::load::EXACT;
use crate::results::Part;
use crate::rows::Source;
use crate::value::{Class, Value};
use crate::{Error, Result, Rows};

/// The most rows in a batch.
const BATCH: usize = 1 << 20;

/// The kinds of value that a column has been seen to hold, as bits.
const INTEGER: u8 = 1;
const REAL: u8 = 2;
const TEXT: u8 = 4;
const BLOB: u8 = 8;
/// An integer that no real equals.
const LARGE: u8 = 16;

fn kind(value: ValueRef) -> u8 {
    match value {
        ValueRef::Null => 0,
        ValueRef::Integer(integer) if integer.unsigned_abs() > EXACT as u64 => INTEGER | LARGE,
        ValueRef::Integer(_) => INTEGER,
        ValueRef::Real(_) => REAL,
        ValueRef::Text(text) if std::str::from_utf8(text).is_ok() => TEXT,
        ValueRef::Text(_) | ValueRef::Blob(_) => BLOB,
    }
}

/// The rows of one batch.
enum Block<'a> {
    Device(&'a Part, std::ops::Range<usize>),
    /// Row after row, with the number of columns.
    Sqlite(&'a [Value], usize),
}

impl Block<'_> {
    fn column(&self, column: usize) -> impl ExactSizeIterator<Item = ValueRef<'_>> + Clone {
        let rows = match self {
            Self::Device(_, rows) => rows.clone(),
            Self::Sqlite(values, columns) => 0..values.len() / columns,
        };
        rows.map(move |row| match self {
            Self::Device(part, _) => part.get(row, column),
            Self::Sqlite(values, columns) => values[row * columns + column].as_ref(),
        })
    }

    /// The one class that the device knows a column's values to have, but for NULL.
    fn class(&self, column: usize) -> Option<Class> {
        let Self::Device(part, _) = self else {
            return None;
        };
        part.fields[column].classes.without_null().only()
    }

    /// Unless `exactly`, an integer may be said to be large when it is not.
    fn kinds(&self, column: usize, exactly: bool) -> u8 {
        match self.class(column) {
            Some(Class::Integer) if !exactly => INTEGER | LARGE,
            Some(Class::Real) => REAL,
            _ => self
                .column(column)
                .map(kind)
                .fold(0, |all, kind| all | kind),
        }
    }

    /// A column of numbers, in the memory that the device wrote it to.
    fn lend<T: ArrowNativeType>(
        &self,
        column: usize,
        class: Class,
    ) -> Option<(ScalarBuffer<T>, Option<NullBuffer>)> {
        let Self::Device(part, rows) = self else {
            return None;
        };
        let words = part.words[column * part.len..]
            .get(rows.clone())
            .filter(|_| self.class(column) == Some(class))?;
        let owner = Arc::new(std::panic::AssertUnwindSafe(part.words.clone()));
        // SAFETY: the owner keeps the words where they are, and nothing writes to them.
        let buffer = unsafe {
            Buffer::from_custom_allocation(NonNull::from(words).cast(), size_of_val(words), owner)
        };
        let known = |row| part.class(rows.start + row, column) != Class::Null;
        let nulls = part.fields[column]
            .tagged
            .map(|_| BooleanBuffer::collect_bool(rows.len(), known).into());
        Some((buffer.into(), nulls))
    }

    fn array(&self, column: usize, kinds: u8) -> Result<ArrayRef> {
        let values = self.column(column);
        if kinds & !LARGE == INTEGER
            && let Some((numbers, nulls)) = self.lend(column, Class::Integer)
        {
            return Ok(Arc::new(Int64Array::new(numbers, nulls)));
        }
        if kinds == REAL
            && let Some((numbers, nulls)) = self.lend(column, Class::Real)
        {
            return Ok(Arc::new(Float64Array::new(numbers, nulls)));
        }
        if let Some(array) = plain(values.clone(), kinds) {
            return Ok(array);
        }
        // NULL goes with the integers.
        let id = |value: &ValueRef| (kind(*value) & !LARGE).max(1).trailing_zeros() as usize;
        let (mut counts, mut children, mut fields) = ([0; 4], Vec::new(), Vec::new());
        let offsets = values.clone().map(|value| {
            counts[id(&value)] += 1;
            counts[id(&value)] - 1
        });
        let offsets = offsets.collect();
        for (index, name) in ["integer", "real", "text", "blob"].into_iter().enumerate() {
            children.extend(plain(
                values.clone().filter(|value| id(value) == index),
                1 << index,
            ));
            fields.push((
                index as i8,
                Arc::new(Field::new(name, children[index].data_type().clone(), true)),
            ));
        }
        let ids = values.map(|value| id(&value) as i8).collect();
        Ok(Arc::new(
            UnionArray::try_new(UnionFields::from_iter(fields), ids, Some(offsets), children)
                .map_err(failed)?,
        ))
    }
}

/// An array of one type, if there is one that holds all these kinds.
fn plain<'v>(values: impl Iterator<Item = ValueRef<'v>>, kinds: u8) -> Option<ArrayRef> {
    Some(if kinds == 0 {
        Arc::new(NullArray::new(values.count()))
    } else if kinds & !LARGE == INTEGER {
        let mut builder = Int64Builder::new();
        builder.extend(values.map(|value| value.as_i64().ok()));
        Arc::new(builder.finish())
    } else if kinds & !(INTEGER | REAL) == 0 {
        let mut builder = Float64Builder::new();
        builder
            .extend(values.map(|value| value.as_f64().or(value.as_i64().map(|n| n as f64)).ok()));
        Arc::new(builder.finish())
    } else if kinds == TEXT {
        let mut builder = LargeStringBuilder::new();
        builder.extend(values.map(|value| value.as_str().ok()));
        Arc::new(builder.finish())
    } else if kinds == BLOB {
        let mut builder = LargeBinaryBuilder::new();
        builder.extend(values.map(|value| value.as_bytes().ok()));
        Arc::new(builder.finish())
    } else {
        return None;
    })
}

fn failed(error: arrow_schema::ArrowError) -> Error {
    Error::Arrow(error.to_string())
}

impl Rows<'_> {
    /// The remaining rows as one batch or more, which share a schema.
    ///
    /// A column's type follows from its values: `Int64`, `Float64`, `LargeUtf8`, `LargeBinary`, or
    /// `Null` if it has none. Integers among reals are `Float64` if that holds them exactly, and any
    /// other mixture is a dense union. Text that is not UTF-8 counts as a blob. Numbers that a
    /// device wrote are not copied.
    ///
    /// ```
    /// let db = sortie_sql::Connection::new(sortie_sql::rusqlite::Connection::open_in_memory()?);
    /// let batches = db.prepare("VALUES (1, 'a'), (2, NULL)")?.run()?.into_arrow()?;
    /// assert_eq!((batches[0].num_rows(), batches[0].column(1).null_count()), (2, 1));
    /// # Ok::<(), sortie_sql::Error>(())
    /// ```
    pub fn into_arrow(mut self) -> Result<Vec<RecordBatch>> {
        let (names, mut values, mut blocks) =
            (self.column_names().to_vec(), Vec::new(), Vec::new());
        while matches!(self.source, Source::Sqlite(_))
            && let Some(row) = self.next()?
        {
            values.extend(row.values().map(Value::from));
        }
        if names.is_empty() {
            return Ok(vec![RecordBatch::new_empty(Schema::empty().into())]);
        }
        if let Source::Device { parts, part, next } = &self.source {
            for (index, rows) in parts.iter().enumerate().skip(*part) {
                let starts = (if index == *part { *next } else { 0 }..rows.len).step_by(BATCH);
                blocks.extend(
                    starts.map(|start| Block::Device(rows, start..rows.len.min(start + BATCH))),
                );
            }
        }
        blocks.extend(
            values
                .chunks(BATCH * names.len())
                .map(|rows| Block::Sqlite(rows, names.len())),
        );
        if blocks.is_empty() {
            blocks.push(Block::Sqlite(&[], names.len()));
        }
        // Where nothing is copied, waking other threads takes longer than the work.
        let is_lent = |block: &Block| {
            (0..names.len())
                .all(|column| matches!(block.class(column), Some(Class::Integer | Class::Real)))
        };
        let share = if blocks.iter().all(is_lent) { 256 } else { 1 };
        let seen = |column, exactly| {
            blocks
                .par_iter()
                .with_min_len(share)
                .map(|block| block.kinds(column, exactly))
                .reduce(|| 0, |a, b| a | b)
        };
        let kinds = Vec::from_iter((0..names.len()).map(|column| match seen(column, false) {
            kinds if kinds == INTEGER | REAL | LARGE => seen(column, true),
            kinds => kinds,
        }));
        let arrays = blocks.par_iter().with_min_len(share).map(|block| {
            kinds
                .iter()
                .enumerate()
                .map(|(column, &kinds)| block.array(column, kinds))
                .collect()
        });
        let arrays: Vec<Vec<ArrayRef>> = arrays.collect::<Result<_>>()?;
        let field = |(name, array): (&String, &ArrayRef)| {
            Field::new(name, DataType::clone(array.data_type()), true)
        };
        let schema = Arc::new(Schema::new(Vec::from_iter(
            names.iter().zip(&arrays[0]).map(field),
        )));
        arrays
            .into_iter()
            .map(|arrays| RecordBatch::try_new(schema.clone(), arrays).map_err(failed))
            .collect()
    }
}

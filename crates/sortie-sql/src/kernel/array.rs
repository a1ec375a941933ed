//! Unsigned numbers on a device. One description covers every layout of a column.

use std::sync::Arc;

use sortie::algorithm::HashTable;
use sortie::{Buffer, Plain, Slice};

/// A hash table of keys of one word or two.
#[derive(Debug)]
pub(crate) enum Table {
    One(HashTable<u64>),
    Two(HashTable<(u64, u64)>),
}

impl Table {
    /// Each row's group, or each group's first row.
    fn list(&self, firsts: bool) -> &Buffer<u32> {
        match (self, firsts) {
            (Self::One(table), true) => table.first_rows(),
            (Self::Two(table), true) => table.first_rows(),
            (Self::One(table), false) => table.ids(),
            (Self::Two(table), false) => table.ids(),
        }
    }
}

#[derive(Debug)]
pub(crate) enum Storage {
    Bytes(Buffer<u8>),
    Narrow(Buffer<u32>),
    Wide(Buffer<u64>),
    Listed(Arc<Table>, bool),
}

#[derive(Clone, Debug)]
pub(crate) struct Array {
    pub storage: Arc<Storage>,
    /// In bytes: where the first number is, the distance to the next, and the size of each.
    pub offset: usize,
    pub stride: usize,
    pub width: usize,
    pub len: usize,
    /// Whether it may be read four numbers at a time.
    pub padded: bool,
}

impl Array {
    fn whole(storage: Storage, width: usize, len: usize) -> Self {
        Self {
            storage: Arc::new(storage),
            offset: 0,
            stride: width,
            width,
            len,
            padded: false,
        }
    }

    /// The group of each of a hash table's rows, or the first row of each of its groups.
    pub fn listed(table: &Arc<Table>, firsts: bool) -> Self {
        Self::whole(
            Storage::Listed(table.clone(), firsts),
            4,
            table.list(firsts).len(),
        )
    }

    /// Every `step`th of its numbers from `first` on, `len` in all.
    pub fn part(&self, first: usize, step: usize, len: usize) -> Self {
        Self {
            offset: self.offset + first * self.stride,
            stride: self.stride * step,
            len,
            padded: false,
            ..self.clone()
        }
    }

    fn bytes<T: Plain>(&self, len: usize) -> Slice<'_, T> {
        let all = match &*self.storage {
            Storage::Bytes(buffer) => Ok(buffer.as_slice()),
            Storage::Listed(table, firsts) => table.list(*firsts).as_slice().cast(),
            Storage::Narrow(buffer) => buffer.as_slice().cast(),
            Storage::Wide(buffer) => buffer.as_slice().cast(),
        };
        let part = all.and_then(|all: Slice<u8>| all.slice(self.offset..self.offset + len).cast());
        part.expect("an array is aligned, and lies in its buffer")
    }

    /// From its first number to its last. It must not be empty.
    pub fn span<T: Plain>(&self) -> Slice<'_, T> {
        self.bytes((self.len - 1) * self.stride + self.width)
    }

    /// Its numbers and their padding.
    pub fn fours<T: Plain>(&self) -> Slice<'_, T> {
        self.bytes(self.len.next_multiple_of(4) * self.width)
    }
}

impl From<Buffer<u8>> for Array {
    fn from(buffer: Buffer<u8>) -> Self {
        let len = buffer.len();
        Self::whole(Storage::Bytes(buffer), 1, len)
    }
}

impl From<Buffer<u32>> for Array {
    fn from(buffer: Buffer<u32>) -> Self {
        let len = buffer.len();
        Self::whole(Storage::Narrow(buffer), 4, len)
    }
}

impl From<Buffer<u64>> for Array {
    fn from(buffer: Buffer<u64>) -> Self {
        let len = buffer.len();
        Self::whole(Storage::Wide(buffer), 8, len)
    }
}

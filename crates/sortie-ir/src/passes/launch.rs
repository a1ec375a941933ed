//! Gives a kernel what every launch passes besides its own arguments: the status buffer and the
//! header.

use rustc_hash::FxHashMap;

use super::compose::Compose;
use crate::footprint::Footprints;
use crate::program::header;
use crate::{
    Binary, Builder, Builtin, Dialect, Error, Kernel, Memory, MemoryId, Op, Stmt, Target, Type,
    Value,
};

/// The most bytes of tables in OpenCL source. A device need have only 64 KiB of constant memory, and
/// its compiler takes some.
const CONSTANT_BYTES: usize = 48 << 10;

/// Where a kernel finds out about its launch.
pub(crate) struct Launch {
    pub status: MemoryId,
    /// The header, then the kernel's arguments.
    pub block: MemoryId,
    /// The kernel's own buffers, for each of which the header names an earlier launch.
    pub buffers: usize,
    /// Where the header has the offsets of buffers in their bindings, in WGSL.
    pub offsets_at: usize,
    pub header_bytes: u32,
    pub block_bytes: u32,
    /// The tables that end the header, since the source has no room for them.
    pub tables: Vec<u8>,
    /// The tables that are a buffer of their own, after the status buffer.
    pub bound_tables: Vec<u8>,
    /// The type that numbers items, lanes and groups.
    pub index: Type,
}

impl Launch {
    /// Adds the status buffer, and moves the kernel's arguments behind the header.
    pub(super) fn bind(kernel: &mut Kernel, target: &Target) -> Self {
        let is_buffer = |memory: &&Memory| matches!(memory, Memory::Buffer { .. });
        let buffers = kernel.memories.iter().filter(is_buffer).count();
        let (words, offsets) = match target.dialect {
            Dialect::Wgsl(_) => (crate::wgsl::HIDDEN.len() + 1, buffers + 2),
            _ => (0, 0),
        };
        let offsets_at = header::AFTER + 4 * (buffers + words);
        let fields = (offsets_at + 4 * offsets).next_multiple_of(16);
        let (mut tables, starts) = match target.dialect {
            Dialect::OpenCl | Dialect::OpenClPtx => overflowing_tables(kernel, CONSTANT_BYTES),
            // WGSL would copy a table for each lane.
            Dialect::Wgsl(_) => overflowing_tables(kernel, 0),
            Dialect::Cuda | Dialect::Interpreter => Default::default(),
        };
        let bound_tables = match target.dialect {
            Dialect::Wgsl(_) => std::mem::take(&mut tables),
            _ => Vec::new(),
        };
        let header_bytes = (fields + tables.len()) as u32;
        let is_arguments = |memory: &Memory| matches!(memory, Memory::Arguments { .. });
        let block = kernel.memories.iter().position(is_arguments);
        let block = block.unwrap_or_else(|| {
            kernel.memories.push(Memory::Arguments { bytes: 0 });
            kernel.memories.len() - 1
        });
        let mut block_bytes = header_bytes;
        if let Memory::Arguments { bytes } = &mut kernel.memories[block] {
            block_bytes += bytes.next_multiple_of(16);
            *bytes = block_bytes;
        }
        let mut add_buffer = |writable, align| {
            kernel.memories.push(Memory::Buffer { writable, align });
            MemoryId(kernel.memories.len() as u32 - 1)
        };
        let (status, block) = (add_buffer(true, 8), MemoryId(block as u32));
        let (home, first) = match bound_tables.is_empty() {
            true => (block, fields),
            false => (add_buffer(false, 16), 0),
        };
        Builder::rewrite(kernel, |builder, mut stmt| {
            if let Stmt::Let(_, Op::Load(ty, memory, index)) = &mut stmt {
                if *memory == block {
                    *index = builder.with(Binary::Add, *index, header_bytes.into());
                } else if let Some(start) = starts.get(memory) {
                    let offset = builder.with(Binary::Mul, *index, ty.bytes().into());
                    *index = builder.with(Binary::Add, offset, (first + start) as u64);
                    *memory = home;
                }
            }
            builder.push(stmt);
        });
        Self {
            status,
            block,
            buffers,
            offsets_at,
            header_bytes,
            block_bytes,
            tables,
            bound_tables,
            index: if kernel.narrow { Type::U32 } else { Type::U64 },
        }
    }

    /// Whether the block is too large for a parameter, so that it must go in a buffer.
    pub(crate) fn needs_buffer(&self, target: &Target) -> Result<bool, Error> {
        if let Dialect::Wgsl(_) = target.dialect {
            return Ok(false);
        }
        let each = if target.dialect == Dialect::Cuda {
            8
        } else {
            16
        };
        let pointers = each * (self.buffers as u64 + 1);
        let (room, block) = (
            u64::from(target.parameter_bytes),
            u64::from(self.block_bytes),
        );
        if pointers + each > room {
            return Err(Error::Lacks(format!(
                "room for {} buffers in one launch",
                self.buffers
            )));
        }
        Ok(pointers + block > room || !self.tables.is_empty())
    }

    /// The launch's items or groups.
    pub(super) fn count(&self, builder: &mut Builder) -> Value {
        builder.load_at(self.index, self.block, header::COUNT)
    }

    /// Whether the host has found that the swift body will do.
    pub(super) fn is_swift(&self, builder: &mut Builder) -> Value {
        let word = builder.load_at(Type::U32, self.block, header::SWIFT);
        builder.with(Binary::Ne, word, 0)
    }

    /// The group's index in the whole launch, which a driver may have been given in parts.
    pub(super) fn group(&self, builder: &mut Builder) -> Value {
        let first = builder.load_at(self.index, self.block, header::FIRST_GROUP);
        let in_part = builder.builtin(Builtin::Group);
        let in_part = builder.cast(self.index, in_part);
        builder.binary(Binary::Add, first, in_part)
    }

    /// The items that each group takes (`U32`).
    pub(super) fn per_group(&self, builder: &mut Builder) -> Value {
        builder.load_at(Type::U32, self.block, header::PER_GROUP)
    }

    /// `group * per_group + lane * per_lane`. Unless it is given, `per_group` is the launch's.
    pub(super) fn position(
        &self,
        builder: &mut Builder,
        per_group: Option<u32>,
        per_lane: u32,
    ) -> Value {
        let per_group = match per_group {
            Some(fixed) => builder.constant(fixed),
            None => self.per_group(builder),
        };
        let (group, per_group) = (self.group(builder), builder.cast(self.index, per_group));
        let start = builder.binary(Binary::Mul, group, per_group);
        let lane = builder.builtin(Builtin::Lane);
        let within = builder.with(Binary::Mul, lane, per_lane.into());
        let within = builder.cast(self.index, within);
        builder.binary(Binary::Add, start, within)
    }

    /// Where the launch's record starts in the status buffer, in bytes.
    pub(super) fn record(&self, builder: &mut Builder) -> Value {
        let word = builder.load_at(Type::U32, self.block, header::RECORD);
        builder.with(Binary::Mul, word, 8)
    }
}

/// The bytes of the tables that do not fit in this much room, and where each starts in them.
fn overflowing_tables(kernel: &Kernel, mut room: usize) -> (Vec<u8>, FxHashMap<MemoryId, usize>) {
    let (mut bytes, mut starts) = (Vec::new(), FxHashMap::default());
    for memory in Footprints::new(kernel).of(&kernel.body).touched {
        let Memory::Constant { ty, elements } = kernel.memory(memory) else {
            continue;
        };
        let size = ty.bytes() as usize;
        if let Some(left) = room.checked_sub(size * elements.len().max(1)) {
            room = left;
            continue;
        }
        starts.insert(memory, bytes.len());
        for element in elements {
            bytes.extend(&element.to_le_bytes()[..size]);
        }
        bytes.resize(bytes.len().max(1).next_multiple_of(16), 0);
    }
    (bytes, starts)
}

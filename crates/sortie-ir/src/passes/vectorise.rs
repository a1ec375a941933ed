//! Merges neighbouring loads or stores into one of up to 16 bytes.
//!
//! Loads merge at the first of them, even across a bounds check: an aligned read that holds one
//! valid byte is harmless. Stores merge at the last, even across a fault: nothing reads what a
//! failed launch wrote.
//!
//! A merged access moves an unsigned integer. A `U128` is only ever shifted by whole words, joined
//! with `Or`, and cast to or from `U32` and `U64`, so that a printer can hold it as four words.

use rustc_hash::FxHashMap;

use super::address::Addresses;
use super::compose::{Compose, alias};
use crate::footprint::{Footprints, jumps_out};
use crate::{Binary, Body, Builder, Kernel, Memory, MemoryId, Op, Stmt, Type, Value};

/// The most chunks that are gathered at once, which keeps the pass linear.
const OPEN_CHUNKS: usize = 64;

/// Merges loads, and then stores: moving both at once could take one past the other unseen.
pub(super) fn vectorise(kernel: &mut Kernel) {
    for stores in [false, true] {
        let pass = Pass {
            addresses: Addresses::new(kernel),
            footprints: Footprints::new(kernel),
            stores,
        };
        Builder::rebuild(kernel, |builder, body, _| pass.body(builder, body));
    }
}

/// A load or store of a buffer or of shared memory.
#[derive(Clone, Copy)]
struct Access {
    /// Its statement's place in its body.
    position: usize,
    memory: MemoryId,
    index: Value,
    /// What is loaded or stored.
    value: Value,
    stores: bool,
    base: u32,
    offset: u64,
    bytes: u32,
    /// The size of the aligned chunk around it, whose start is known.
    chunk_bytes: u32,
}

impl Access {
    /// Its offset in an aligned stretch of `bytes`.
    fn within(self, bytes: u32) -> u32 {
        self.offset as u32 % bytes
    }

    /// A bit for each of its bytes in its chunk.
    fn mask(self) -> u32 {
        ((1 << self.bytes) - 1) << self.within(self.chunk_bytes)
    }

    fn same_chunk(self, other: Self) -> bool {
        let start = |access: Self| access.offset - u64::from(access.within(access.chunk_bytes));
        (self.memory, self.base, start(self)) == (other.memory, other.base, start(other))
    }
}

/// The accesses to one chunk that can be brought together.
struct Chunk {
    members: Vec<Access>,
    /// The bytes written since the first member.
    written: u32,
}

/// Accesses that become one of `bytes`.
struct Merge {
    members: Vec<Access>,
    bytes: u32,
}

struct Pass {
    addresses: Addresses,
    footprints: Footprints,
    stores: bool,
}

impl Pass {
    fn body(&self, builder: &mut Builder, body: Body) {
        let mut merges = Vec::new();
        for chunk in self.gather(builder.kernel(), &body) {
            self.choose(&chunk.members, chunk.members[0].chunk_bytes, &mut merges);
        }
        let mut merged = FxHashMap::default();
        for merge in &merges {
            merged.extend(merge.members.iter().map(|member| (member.position, merge)));
        }
        for (position, mut stmt) in body.into_iter().enumerate() {
            let Some(merge) = merged.get(&position) else {
                for nested in stmt.bodies_mut() {
                    builder.open();
                    self.body(builder, std::mem::take(nested));
                    *nested = builder.close();
                }
                builder.push(stmt);
                continue;
            };
            if self.stores && position == merge.members[merge.members.len() - 1].position {
                merge.store(builder);
            } else if !self.stores && position == merge.members[0].position {
                merge.load(builder);
            }
        }
    }

    fn access(&self, kernel: &Kernel, position: usize, stmt: &Stmt) -> Option<Access> {
        let (Stmt::Let(value, Op::Load(_, memory, index)) | Stmt::Store(memory, index, value)) =
            *stmt
        else {
            return None;
        };
        let align = match *kernel.memory(memory) {
            Memory::Buffer { align, .. } => align,
            Memory::Shared { .. } => 16,
            _ => return None,
        };
        let address = self.addresses.of(index);
        let (bytes, chunk_bytes) = (
            kernel.ty(value).bytes(),
            align.min(1 << address.zeros.min(4)),
        );
        (bytes <= chunk_bytes).then_some(Access {
            position,
            memory,
            index,
            value,
            stores: matches!(stmt, Stmt::Store(..)),
            base: address.base,
            offset: address.offset,
            bytes,
            chunk_bytes,
        })
    }

    fn gather(&self, kernel: &Kernel, body: &Body) -> Vec<Chunk> {
        let (mut open, mut closed) = (Vec::<Chunk>::new(), Vec::new());
        for (position, stmt) in body.iter().enumerate() {
            if let Some(access) = self.access(kernel, position, stmt) {
                closed.extend(open.extract_if(.., |chunk| self.blocks(access, chunk)));
                let home = |chunk: &&mut Chunk| chunk.members[0].same_chunk(access);
                let mut chunk = open.iter_mut().find(home);
                if let Some(chunk) = chunk.as_mut().filter(|_| access.stores) {
                    chunk.written |= access.mask();
                }
                match chunk {
                    _ if access.stores != self.stores => {}
                    Some(chunk) => chunk.members.push(access),
                    None => open.push(Chunk {
                        members: vec![access],
                        written: if access.stores { access.mask() } else { 0 },
                    }),
                }
                if open.len() > OPEN_CHUNKS {
                    closed.push(open.remove(0));
                }
            } else if !open.is_empty() {
                let footprint = self.footprints.of_one(stmt);
                let skips_stores = self.stores && jumps_out(stmt);
                closed.extend(open.extract_if(.., |chunk| {
                    let memory = chunk.members[0].memory;
                    skips_stores
                        || footprint.orders && kernel.memory(memory).is_writable()
                        || footprint.written.contains(&memory)
                        || self.stores && footprint.touched.contains(&memory)
                }));
            }
        }
        closed.extend(open);
        closed
    }

    /// Whether a chunk must take no more members, from this access on.
    fn blocks(&self, access: Access, chunk: &Chunk) -> bool {
        let first = chunk.members[0];
        if first.same_chunk(access) {
            (self.stores || !access.stores) && chunk.written & access.mask() != 0
        } else {
            let may_overlap = first.memory == access.memory && first.base != access.base;
            may_overlap && (self.stores || access.stores)
        }
    }

    /// Merges accesses that lie in an aligned stretch of `bytes`, or else those of each half.
    fn choose(&self, members: &[Access], bytes: u32, merges: &mut Vec<Merge>) {
        if members.len() < 2 || members.iter().any(|member| member.bytes == bytes) {
            return;
        }
        let half = bytes / 2;
        let (low, high): (Vec<_>, Vec<_>) =
            (members.iter().copied()).partition(|member| member.within(bytes) < half);
        let covered = members.iter().fold(0, |mask, member| mask | member.mask());
        let enough = if self.stores { bytes } else { half };
        if !low.is_empty() && !high.is_empty() && covered.count_ones() >= enough {
            let members = members.to_vec();
            merges.push(Merge { members, bytes });
        } else {
            self.choose(&low, half, merges);
            self.choose(&high, half, merges);
        }
    }
}

impl Merge {
    fn ty(&self) -> Type {
        Type::unsigned_of(self.bytes)
    }

    fn start(&self, builder: &mut Builder) -> Value {
        let first = self.members[0];
        let back = u64::from(first.within(self.bytes)).wrapping_neg();
        builder.with(Binary::Add, first.index, back)
    }

    /// The type and offset of the word or two that hold a member, and its offset in them, in bits.
    fn word(&self, member: Access) -> (Type, u64, u64) {
        let bytes = member.bytes.max(4).min(self.bytes);
        let (at, inside) = (member.within(self.bytes), member.within(bytes));
        let bits = |bytes: u32| u64::from(bytes) * 8;
        (Type::unsigned_of(bytes), bits(at - inside), bits(inside))
    }

    fn load(&self, builder: &mut Builder) {
        let start = self.start(builder);
        let whole = builder.op(Op::Load(self.ty(), self.members[0].memory, start));
        for &member in &self.members {
            let (ty, at, inside) = self.word(member);
            let word = builder.with(Binary::Shr, whole, at);
            let word = builder.cast(ty, word);
            let bits = builder.with(Binary::Shr, word, inside);
            let known = builder.reinterpret(builder.ty(member.value), bits);
            alias(builder, member.value, known);
        }
    }

    fn store(&self, builder: &mut Builder) {
        let mut whole = None;
        for &member in &self.members {
            let (ty, at, inside) = self.word(member);
            let bits = builder.bits(ty, member.value);
            let word = builder.with(Binary::Shl, bits, inside);
            let word = builder.cast(self.ty(), word);
            let word = builder.with(Binary::Shl, word, at);
            whole = Some(whole.map_or(word, |whole| builder.binary(Binary::Or, whole, word)));
        }
        let start = self.start(builder);
        if let Some(whole) = whole {
            builder.push(Stmt::Store(self.members[0].memory, start, whole));
        }
    }
}

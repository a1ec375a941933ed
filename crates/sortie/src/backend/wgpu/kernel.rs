//! Fits the buffers of a launch into the bindings that a device has.
//!
//! Each buffer usually has a binding of its own. Slices of one buffer share one if any of them is
//! written. When there are still too many, the smallest are copied into one *pack* for the launch,
//! and back if it writes them.

use std::cmp::Reverse;
use std::panic::resume_unwind;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use sortie_ir::Program;
use sortie_ir::wgsl::{Block, Layout, Usage};

use super::batch::MAX_PACKED;
use super::pipeline::{Pipeline, Shader};
use super::transfer::Transfers;
use super::{NEEDED, Wgpu, base, buffer};
use crate::backend::{ALIGN, Dispatch, Place};
use crate::{Error, Result};

/// Buffers up to this size are packed in a fixed order, since each other choice is a compile.
const SMALL: usize = 1 << 20;

/// Unoptimised, naga takes some 60 KiB of stack for each level of nesting.
const COMPILER_STACK: usize = 32 << 20;

type Places = SmallVec<[Place; 12]>;

pub(super) struct Kernel {
    /// For each buffer of a launch.
    usage: Vec<Usage>,
    tables: Option<wgpu::Buffer>,
    block: Block,
    /// The storage bindings that the block leaves.
    room: usize,
    /// With a binding for each buffer, if there are enough.
    usual: Option<Pipeline>,
    others: Mutex<FxHashMap<Layout, Arc<Pipeline>>>,
}

/// One of the different buffers of a launch.
struct Member {
    base: usize,
    bytes: usize,
    written: bool,
    /// Its offset in the pack, if it is there.
    packed: Option<usize>,
}

impl Wgpu {
    fn refuse(&self, program: &Program, reason: String) -> Error {
        Error::Refused {
            kernel: program.kernel.name.clone(),
            device: self.info.name.clone(),
            reason: sortie_ir::Error::Refused(reason),
        }
    }

    fn compile(&self, program: &Program, layout: &Layout) -> Result<Pipeline> {
        let shader = Shader {
            name: &program.kernel.name,
            source: &program.wgsl(layout),
            writable: &layout.writable,
            block: layout.block,
            block_bytes: program.block_bytes(),
        };
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(COMPILER_STACK);
            match thread.spawn_scoped(scope, || self.pipeline(&shader)) {
                Ok(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
                Err(_) => self.pipeline(&shader),
            }
        })
    }

    fn constant_buffer(&self, contents: &[u8]) -> Result<wgpu::Buffer> {
        let buffer = self.own_buffer(contents.len(), NEEDED)?;
        let to = Place::start(base(&buffer));
        // SAFETY: the buffer has that size.
        unsafe { Transfers::default().write(self, to, contents.as_ptr(), contents.len())? };
        Ok(buffer)
    }
}

impl Kernel {
    pub fn new(gpu: &Wgpu, program: &Program) -> Result<Self> {
        let (limits, bytes) = (&gpu.limits, program.block_bytes());
        let block = if gpu.takes_immediate(bytes) && !program.indexes_block() {
            Block::Immediate
        } else if bytes <= MAX_PACKED.min(limits.max_uniform_buffer_binding_size as usize) {
            Block::Uniform
        } else if bytes <= MAX_PACKED {
            Block::Storage
        } else {
            let reason = format!("it captures {bytes} bytes of values, over the {MAX_PACKED}");
            return Err(gpu.refuse(program, reason + " of a launch; put them in a buffer"));
        };
        let room = limits.max_storage_buffers_per_shader_stage as usize;
        let room = room - usize::from(block == Block::Storage);
        let separate = Layout {
            block,
            ..Layout::separate(program)
        };
        let usual = (separate.writable.len() <= room).then(|| gpu.compile(program, &separate));
        let tables = Some(program.tables()).filter(|tables| !tables.is_empty());
        Ok(Self {
            usage: program.usage(),
            tables: tables.map(|it| gpu.constant_buffer(it)).transpose()?,
            block,
            room,
            usual: usual.transpose()?,
            others: Mutex::default(),
        })
    }

    /// The places that the kernel uses, each with its index and whether it is written.
    fn used<'a>(
        &'a self,
        places: &'a [Place],
    ) -> impl Iterator<Item = (usize, usize, bool)> + Clone {
        let all = places.iter().zip(&self.usage).enumerate();
        all.filter(|(_, (_, usage))| **usage != Usage::None)
            .map(|(index, (place, usage))| (index, place.base, *usage == Usage::Write))
    }

    /// See [`crate::backend::Work::launch`].
    pub unsafe fn launch(&self, gpu: &Wgpu, dispatch: &Dispatch) -> Result<()> {
        let mut places = Places::from_slice(dispatch.places);
        places.extend(self.tables.as_ref().map(base).map(Place::start));
        // SAFETY: the caller vouches for the places.
        let same = |a, b| unsafe { buffer(a) == buffer(b) };
        let aliased = self.used(&places).any(|(index, base, written)| {
            written && (self.used(&places)).any(|other| other.0 != index && same(other.1, base))
        });
        let Some(pipeline) = self.usual.as_ref().filter(|_| !aliased) else {
            // SAFETY: the caller's promise is the same.
            return unsafe { self.launch_sharing(gpu, dispatch, places) };
        };
        let block = complete_block(dispatch, &places);
        // SAFETY: the caller vouches for the places.
        let buffers = self.used(&places).map(|used| unsafe { buffer(used.1) });
        (gpu.begin(block.len())?).dispatch(gpu, pipeline, buffers, &block, dispatch.groups)
    }

    #[cold]
    unsafe fn launch_sharing(&self, gpu: &Wgpu, what: &Dispatch, mut places: Places) -> Result<()> {
        let (mut members, mut member_of) = (Vec::<Member>::new(), Vec::new());
        for (index, base, written) in self.used(&places) {
            // SAFETY: the caller vouches for the places.
            let (this, same) = unsafe { (buffer(base), |it: &Member| buffer(it.base)) };
            let known = members.iter().position(|member| same(member) == this);
            let number = known.unwrap_or(members.len());
            members.extend(known.is_none().then(|| Member {
                base,
                bytes: this.size() as usize,
                written,
                packed: None,
            }));
            members[number].written |= written;
            member_of.push((index, number));
        }
        let status = what.places.last().expect("there is a status buffer").base;
        let pack_bytes = self.pack(gpu, what.program, &mut members, status)?;

        let (packed, alone): (Vec<_>, Vec<_>) = members.iter().partition(|it| it.packed.is_some());
        let mut layout = Layout {
            bindings: vec![0; places.len()],
            writable: alone.iter().map(|member| member.written).collect(),
            block: self.block,
        };
        (layout.writable).extend(packed.iter().map(|it| it.written).max());
        for (index, number) in member_of {
            let member = &members[number];
            let binding = alone.iter().position(|it| it.base == member.base);
            layout.bindings[index] = binding.unwrap_or(alone.len()) as u32;
            places[index].offset += member.packed.unwrap_or(0);
        }
        let known = self.others.lock().get(&layout).cloned();
        let pipeline =
            known.map_or_else(|| gpu.compile(what.program, &layout).map(Arc::new), Ok)?;
        self.others.lock().insert(layout, pipeline.clone());

        let block = complete_block(what, &places);
        let mut batch = gpu.begin(block.len())?;
        let pack = (pack_bytes > 0).then(|| batch.scratch(gpu, pack_bytes));
        let pack = pack.transpose()?;
        let pack = pack.as_ref().map(base);
        let bases = alone.iter().map(|member| member.base).chain(pack);
        let homes = packed.iter().filter_map(|member| {
            let away = Place::start(pack?).add(member.packed?);
            Some((Place::start(member.base), away, member))
        });
        // SAFETY: the caller vouches for the places, and the pack holds its members. No other work
        // comes between these commands.
        unsafe {
            for (home, away, member) in homes.clone() {
                batch.copy(gpu, away, Some(home), member.bytes)?;
            }
            let buffers = bases.map(|base| buffer(base));
            batch.dispatch(gpu, &pipeline, buffers, &block, what.groups)?;
            for (home, away, member) in homes.filter(|(.., member)| member.written) {
                batch.copy(gpu, home, Some(away), member.bytes)?;
            }
        }
        batch.trim_scratch();
        Ok(())
    }

    /// Gives places in the pack to as many members as must go there, and returns its size.
    fn pack(
        &self,
        gpu: &Wgpu,
        program: &Program,
        members: &mut [Member],
        status: usize,
    ) -> Result<usize> {
        let (count, most) = (members.len(), gpu.info.max_buffer);
        if count <= self.room {
            return Ok(0);
        }
        let mut order = Vec::from_iter(members.iter_mut().enumerate());
        order.sort_by_key(|(index, it)| {
            let size = it.bytes.max(SMALL);
            (it.base == status, size, it.written, Reverse(*index))
        });
        let mut bytes = 0;
        for (_, member) in order.into_iter().take(count + 1 - self.room) {
            member.packed = Some(bytes);
            bytes += member.bytes.next_multiple_of(ALIGN);
        }
        if bytes as u64 <= most {
            return Ok(bytes);
        }
        let room = gpu.limits.max_storage_buffers_per_shader_stage;
        let reason = format!(
            "it binds {count} buffers, but `max_storage_buffers_per_shader_stage` is {room}, and \
             the smallest do not fit together in the {most} bytes of one; capture fewer buffers"
        );
        Err(gpu.refuse(program, reason))
    }
}

/// The block of a launch, with its groups and the offset of each place in its binding.
fn complete_block(dispatch: &Dispatch, places: &[Place]) -> SmallVec<[u8; 256]> {
    let mut block = SmallVec::from_slice(dispatch.block);
    let groups = (dispatch.groups as u32).to_le_bytes();
    block[dispatch.program.groups_at()..][..4].copy_from_slice(&groups);
    let fields = block[dispatch.program.offsets_at()..].as_chunks_mut().0;
    for (field, place) in fields.iter_mut().zip(places) {
        *field = (place.offset as u32).to_le_bytes();
    }
    block
}

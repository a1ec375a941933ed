//! Compiles a program for the host to machine code, with Cranelift.

mod operation;
mod statement;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use cranelift_codegen::ir::{AbiParam, types};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

use crate::footprint::Footprints;
use crate::{Dialect, Kernel, Memory, Program};
use statement::Translator;

/// Takes the addresses of the buffers and of the scratch memory, and a range of groups.
type Entry = unsafe extern "C" fn(*const *mut u8, u64, u64) -> u8;

/// Where compiled code finds a memory.
#[derive(Clone, Copy)]
enum Location {
    /// At an offset from one of the addresses that it is given. The first is the scratch memory.
    Given(usize, usize),
    Table(*const u8),
}

/// A [`Program`] as machine code.
pub struct Machine {
    module: Mutex<Option<JITModule>>,
    entry: Entry,
    /// The block of arguments, then the shared and private memories.
    scratch_bytes: usize,
    /// Whether it uses more of the scratch memory than the block.
    writes_scratch: bool,
    _tables: Vec<Vec<u8>>,
}

impl Machine {
    /// Compiles a program that was made for the interpreter. Gives nothing if its lanes wait for
    /// each other, or if this processor or system does not allow it.
    pub fn new(program: &Program) -> Option<Self> {
        let kernel = &program.kernel;
        let footprints = Footprints::new(kernel);
        let waits = program.lanes > 1 && footprints.of(&kernel.body).collective;
        let supported = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
        if waits || !supported || program.dialect != Dialect::Interpreter {
            return None;
        }
        let verify = if cfg!(debug_assertions) {
            "true"
        } else {
            "false"
        };
        let flags = [("opt_level", "speed"), ("enable_verifier", verify)];
        let mut module =
            JITModule::new(JITBuilder::with_flags(&flags, default_libcall_names()).ok()?);
        let (locations, scratch_bytes, tables) = locate(kernel, program.block_bytes());

        // Each function takes the addresses, the group and the lane, and says whether it stopped.
        let mut signature = module.make_signature();
        signature.params.extend([AbiParam::new(types::I64); 3]);
        signature.returns.push(AbiParam::new(types::I8));
        let mut functions = vec![None; kernel.functions.len()];
        let (mut context, mut reused) = (module.make_context(), FunctionBuilderContext::new());
        let mut id = None;
        for function in footprints.called.iter().map(Some).chain([None]) {
            context.func.signature = signature.clone();
            let builder = FunctionBuilder::new(&mut context.func, &mut reused);
            let translator = Translator::new(builder, &mut module, kernel, &locations, &functions);
            match function {
                Some(function) => translator.function(&kernel.functions[function.index()]),
                None => translator.entry(program.lanes),
            }
            id = module.declare_anonymous_function(&signature).ok();
            let defined = module.define_function(id?, &mut context);
            debug_assert!(defined.is_ok(), "{defined:?}");
            defined.ok()?;
            module.clear_context(&mut context);
            if let Some(function) = function {
                functions[function.index()] = id;
            }
        }
        module.finalize_definitions().ok()?;
        let code = module.get_finalized_function(id?);
        Some(Self {
            // SAFETY: the function was declared with this signature.
            entry: unsafe { std::mem::transmute::<*const u8, Entry>(code) },
            module: Mutex::new(Some(module)),
            scratch_bytes,
            writes_scratch: footprints.of(&kernel.body).touched.iter().any(|&memory| {
                matches!(
                    kernel.memory(memory),
                    Memory::Shared { .. } | Memory::Private { .. }
                )
            }),
            _tables: tables,
        })
    }

    /// Does what [`Program::interpret`] does.
    ///
    /// # Safety
    ///
    /// As for that.
    pub unsafe fn run(
        &self,
        groups: Range<u64>,
        buffers: &[*mut u8],
        status: *mut u64,
        block: &[u8],
    ) {
        let mut scratch = vec![0_u128; self.scratch_bytes.max(block.len()).div_ceil(16)];
        let scratch = scratch.as_mut_ptr().cast::<u8>();
        let addresses = [&[scratch], buffers, &[status.cast()]].concat();
        // SAFETY: the scratch memory has room for the block, and the caller vouches for the rest.
        unsafe {
            scratch.copy_from_nonoverlapping(block.as_ptr(), block.len());
            (self.entry)(addresses.as_ptr(), groups.start, groups.end);
        }
    }

    /// Runs the first group of a kernel with two buffers that neither faults nor prints. It
    /// allocates nothing unless the kernel has arrays of its own.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run). The block must name no earlier launch.
    #[inline]
    pub unsafe fn call(&self, buffers: [*mut u8; 2], block: &[u8]) {
        let (start, status) = (block.as_ptr().cast_mut(), std::ptr::null_mut());
        let addresses = [start, buffers[0], buffers[1], status];
        // SAFETY: the block is only read, no status is used, and the caller vouches for the rest.
        unsafe {
            if self.writes_scratch {
                return self.run(0..1, &buffers, status.cast(), block);
            }
            (self.entry)(addresses.as_ptr(), 0, 1);
        }
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        let module = self
            .module
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(module) = module.take() {
            // SAFETY: only `run` calls the code, and that borrows this.
            unsafe { module.free_memory() }
        }
    }
}

/// Where each memory goes, the size of the scratch memory, and the bytes of the tables.
fn locate(kernel: &Kernel, block_bytes: usize) -> (Vec<Location>, usize, Vec<Vec<u8>>) {
    let (mut end, mut buffers, mut tables) = (block_bytes, 0, Vec::new());
    let mut reserve = |bytes: usize| {
        let start = end.next_multiple_of(16);
        end = start + bytes;
        Location::Given(0, start)
    };
    let location = |memory: &Memory| match *memory {
        Memory::Buffer { .. } => {
            buffers += 1;
            Location::Given(buffers, 0)
        }
        Memory::Arguments { .. } => Location::Given(0, 0),
        Memory::Shared { bytes } => reserve(bytes as usize),
        Memory::Private { ty, len } => reserve(ty.bytes() as usize * len as usize),
        Memory::Constant { ty, ref elements } => {
            let bytes =
                |element: &u128| element.to_le_bytes().into_iter().take(ty.bytes() as usize);
            tables.push(Vec::from_iter(elements.iter().flat_map(bytes)));
            Location::Table(tables[tables.len() - 1].as_ptr())
        }
    };
    let locations = kernel.memories.iter().map(location).collect();
    (locations, end, tables)
}

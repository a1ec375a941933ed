//! Sortie's own kernels, each of which may have a second form for graphs and long runs.
//!
//! Most of the time of a short kernel in a graph is the gap after the one before. From compute
//! capability 9 a kernel can start during that one, and wait for it on the device. Outside a graph
//! that spares the host a tenth of a launch, which pays for compiling only after many.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use sortie_ir::Program;

use super::Cuda;
use super::module::{Function, Module};
use crate::Result;

/// A launch of more lanes gains little by starting early, and the second form may be slower.
const MAX_EARLY_LANES: u64 = 1 << 16;
/// The short launches outside graphs after which the second form is made.
const MANY_LAUNCHES: u32 = 1 << 13;

pub(super) struct Kernel {
    pub function: Function,
    cuda: Cuda,
    early: OnceLock<Option<Function>>,
    launches: AtomicU32,
}

fn build(cuda: &Cuda, program: &Program) -> Result<Function> {
    let load = |image: &[u8]| Module::load(cuda.context, &program.kernel.name, image);
    let module = cuda.nvrtc.build(program, &[&cuda.architecture], load)?;
    let function = Function::new(&module, &program.kernel.name)?;
    function.allow_shared(program.dynamic_shared_bytes)?;
    Ok(function)
}

impl Kernel {
    pub fn new(cuda: &Cuda, program: &Program) -> Result<Self> {
        Ok(Self {
            function: build(cuda, program)?,
            cuda: cuda.clone(),
            early: OnceLock::new(),
            launches: AtomicU32::new(0),
        })
    }

    /// The form that starts early, if a launch of this size should use one.
    pub fn early(&self, program: &Program, groups: u64, in_graph: bool) -> Option<&Function> {
        let short = groups * u64::from(program.lanes) <= MAX_EARLY_LANES;
        if !self.cuda.starts_early || !short || program.arguments_in_buffer {
            return None;
        }
        let is_many = || self.launches.fetch_add(1, Ordering::Relaxed) >= MANY_LAUNCHES;
        if !in_graph && self.early.get().is_none() && !is_many() {
            return None;
        }
        let build = || {
            let mut program = program.clone();
            program.starts_early = true;
            let tell =
                |error| crate::log::note(format_args!("a kernel cannot start early: {error}"));
            build(&self.cuda, &program).map_err(tell).ok()
        };
        self.early.get_or_init(build).as_ref()
    }
}

//! One piece of work, which goes to a stream at once or becomes a node of a graph.

use std::ffi::c_void;
use std::ptr::null_mut;

use cudarc::driver::sys::{
    CUDA_KERNEL_NODE_PARAMS, CUdeviceptr, CUlaunchAttribute, CUlaunchAttributeID, CUlaunchConfig,
    CUstream,
};
use smallvec::SmallVec;

use super::kernel::Kernel;
use super::module::Function;
use crate::backend::{Call, Dispatch, Place, Value, Work};
use crate::foreign::Extent;
use crate::{Error, Result};

#[derive(PartialEq)]
#[expect(clippy::large_enum_variant, reason = "a launch must not allocate")]
pub(super) enum Step {
    Launch(Launch),
    Copy {
        to: CUdeviceptr,
        from: CUdeviceptr,
        bytes: usize,
    },
    Zero {
        to: CUdeviceptr,
        bytes: usize,
    },
}

#[derive(PartialEq)]
pub(super) struct Launch {
    pub function: Function,
    /// Whether the kernel itself waits for the one before it.
    pub starts_early: bool,
    grid: [u32; 3],
    group: [u32; 3],
    shared_bytes: u32,
    /// The parameters one after the other, and the word where each starts.
    words: SmallVec<[u64; 32]>,
    starts: SmallVec<[u16; 24]>,
}

/// What a driver may refuse about a launch: its function, its group, and its shared bytes.
pub(super) type Needs = (usize, [u32; 3], u32);

impl Launch {
    #[inline]
    pub fn needs(&self) -> Needs {
        (self.function.raw() as usize, self.group, self.shared_bytes)
    }

    #[inline]
    fn new(function: &Function, grid: [u32; 3], group: [u32; 3], shared_bytes: u32) -> Self {
        Self {
            function: function.clone(),
            starts_early: false,
            grid,
            group,
            shared_bytes,
            words: SmallVec::new(),
            starts: SmallVec::new(),
        }
    }

    #[inline]
    fn push(&mut self, parameter: &[u8]) {
        self.starts.push(self.words.len() as u16);
        let (words, rest) = parameter.as_chunks();
        (self.words).extend(words.iter().copied().map(u64::from_ne_bytes));
        if !rest.is_empty() {
            let mut last = [0; 8];
            last[..rest.len()].copy_from_slice(rest);
            self.words.push(u64::from_ne_bytes(last));
        }
    }

    #[inline]
    fn push_address(&mut self, address: usize) {
        self.starts.push(self.words.len() as u16);
        self.words.push(address as u64);
    }

    /// Calls `then` with the launch as the driver takes it.
    #[inline]
    pub fn describe<R>(&self, then: impl FnOnce(&CUDA_KERNEL_NODE_PARAMS) -> R) -> R {
        let at = |&start: &u16| self.words.as_ptr().wrapping_add(start.into()) as *mut c_void;
        let mut pointers: SmallVec<[_; 24]> = self.starts.iter().map(at).collect();
        then(&CUDA_KERNEL_NODE_PARAMS {
            func: self.function.raw(),
            gridDimX: self.grid[0],
            gridDimY: self.grid[1],
            gridDimZ: self.grid[2],
            blockDimX: self.group[0],
            blockDimY: self.group[1],
            blockDimZ: self.group[2],
            sharedMemBytes: self.shared_bytes,
            kernelParams: pointers.as_mut_ptr(),
            extra: null_mut(),
            kern: null_mut(),
            ctx: null_mut(),
        })
    }
}

impl Step {
    /// All that a node of a graph cannot change.
    #[inline]
    pub fn kind(&self) -> [u64; 3] {
        match *self {
            Self::Launch(ref launch) => [launch.function.raw() as u64, 0, 0],
            Self::Copy { to, from, bytes } => [to, from, bytes as u64],
            Self::Zero { to, bytes } => [to, 0, bytes as u64],
        }
    }

    #[inline]
    pub fn resembles(&self, other: &Self) -> bool {
        self.kind() == other.kind()
    }

    /// Queues it. Its memory must be valid, and the stream's context bound.
    #[inline]
    pub unsafe fn issue(&self, stream: CUstream) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe {
            match *self {
                Self::Copy { to, from, bytes } => {
                    call!(cuMemcpyDtoDAsync_v2(to, from, bytes, stream))
                }
                Self::Zero { to, bytes } => call!(cuMemsetD8Async(to, 0, bytes, stream)),
                Self::Launch(ref launch) if launch.starts_early => launch.describe(|it| {
                    let mut early: CUlaunchAttribute = std::mem::zeroed();
                    early.id =
                        CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
                    early.value.programmaticStreamSerializationAllowed = 1;
                    let config = CUlaunchConfig {
                        gridDimX: it.gridDimX,
                        gridDimY: it.gridDimY,
                        gridDimZ: it.gridDimZ,
                        blockDimX: it.blockDimX,
                        blockDimY: it.blockDimY,
                        blockDimZ: it.blockDimZ,
                        sharedMemBytes: it.sharedMemBytes,
                        hStream: stream,
                        attrs: &mut early,
                        numAttrs: 1,
                    };
                    call!(cuLaunchKernelEx(
                        &config,
                        it.func,
                        it.kernelParams,
                        it.extra
                    ))
                }),
                Self::Launch(ref launch) => launch.describe(|it| {
                    call!(cuLaunchKernel(
                        it.func,
                        it.gridDimX,
                        it.gridDimY,
                        it.gridDimZ,
                        it.blockDimX,
                        it.blockDimY,
                        it.blockDimZ,
                        it.sharedMemBytes,
                        stream,
                        it.kernelParams,
                        it.extra,
                    ))
                }),
            }
        }
    }
}

/// Where steps go.
pub(super) trait Sink {
    /// Whether they become nodes of a graph.
    const GRAPH: bool = false;

    /// Takes a step, whose memory must be valid.
    unsafe fn take(&mut self, step: Step) -> Result<()>;

    /// The same for a launch that the driver may well refuse.
    unsafe fn take_foreign(&mut self, launch: Launch) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.take(Step::Launch(launch)) }
    }
}

impl<S: Sink> Work for S {
    unsafe fn copy(&mut self, to: Place, from: Place, bytes: usize) -> Result<()> {
        let [to, from] = [to, from].map(|place| place.address() as _);
        // SAFETY: the caller vouches for the ranges.
        unsafe { self.take(Step::Copy { to, from, bytes }) }
    }

    unsafe fn zero(&mut self, to: Place, bytes: usize) -> Result<()> {
        let to = to.address() as _;
        // SAFETY: the caller vouches for the range.
        unsafe { self.take(Step::Zero { to, bytes }) }
    }

    unsafe fn launch(&mut self, dispatch: &Dispatch) -> Result<()> {
        let (program, grid) = (dispatch.program, [dispatch.groups as u32, 1, 1]);
        let (group, shared) = ([program.lanes, 1, 1], program.dynamic_shared_bytes);
        let kernel: &Kernel = dispatch.entry.downcast_ref().expect("a CUDA kernel");
        let early = kernel.early(program, dispatch.groups, S::GRAPH);
        let mut launch = Launch::new(early.unwrap_or(&kernel.function), grid, group, shared);
        launch.starts_early = early.is_some();
        for place in dispatch.places {
            launch.push_address(place.address());
        }
        if !program.arguments_in_buffer {
            launch.push(dispatch.block);
        }
        // SAFETY: the parameters are those that a program has; the caller vouches for their values.
        unsafe { self.take(Step::Launch(launch)) }
    }

    unsafe fn call(&mut self, call: &Call) -> Result<()> {
        let function: &Function = call.entry.downcast_ref().expect("a CUDA kernel");
        let (grid, group) = geometry(&call.extent, function.max_lanes)?;
        let mut launch = Launch::new(function, grid, group, call.extent.shared_bytes);
        for value in call.values {
            match value {
                Value::Bytes(bytes) => launch.push(bytes),
                Value::Memory { place, .. } => launch.push_address(place.address()),
                Value::Null | Value::Local(_) | Value::Unset => launch.push_address(0),
            }
        }
        // SAFETY: the caller vouches for the values and the kernel.
        unsafe { self.take_foreign(launch) }
    }
}

/// The groups and their size. A size that is left open is the largest that divides the range, for
/// the kernel may not test its index.
#[inline]
fn geometry(extent: &Extent, max_lanes: usize) -> Result<([u32; 3], [u32; 3])> {
    const MAX_GROUP: [usize; 3] = [1024, 1024, 64];
    const MAX_GRID: [usize; 3] = [i32::MAX as usize, 65_535, 65_535];
    let group = extent.group.unwrap_or_else(|| {
        let mut room = max_lanes.min(256);
        [0, 1, 2].map(|axis| {
            let items = extent.global[axis];
            let mut sizes = 1..=room.min(items).min(MAX_GROUP[axis]);
            let lanes = sizes
                .rfind(|&lanes| items.is_multiple_of(lanes))
                .unwrap_or(1);
            room /= lanes;
            lanes
        })
    });
    let grid = [0, 1, 2].map(|axis| extent.global[axis] / group[axis]);
    if (0..3).any(|axis| grid[axis] > MAX_GRID[axis] || group[axis] > MAX_GROUP[axis]) {
        return Err(Error::InvalidArgument(format!(
            "CUDA launches up to {MAX_GRID:?} groups of {MAX_GROUP:?}, not {grid:?} of {group:?}"
        )));
    }
    Ok((grid.map(|n| n as u32), group.map(|n| n as u32)))
}

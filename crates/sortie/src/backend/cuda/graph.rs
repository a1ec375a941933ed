//! Steps that are gathered and launched as a CUDA graph, which is kept for the next time.

use std::ptr::{null, null_mut};

use cudarc::driver::sys::{
    self, CUDA_MEMCPY3D, CUDA_MEMSET_NODE_PARAMS, CUgraph, CUgraphExec, CUgraphNode, CUmemorytype,
    CUstream,
};

use super::Context;
use super::step::{Sink, Step};
use super::stream::Handle;
use crate::Result;
use crate::backend::Recorder;

/// An edge that lets a kernel start once the one before it says so, or ends.
const EARLY: sys::CUgraphEdgeData = sys::CUgraphEdgeData {
    from_port: sys::CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC as u8,
    to_port: 0,
    type_: sys::CUgraphDependencyType::CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC as u8,
    reserved: [0; 5],
};

pub(super) struct CudaRecorder {
    handle: Handle,
    steps: Vec<Step>,
    /// A graph for each flush of a run, and the number of the next.
    graphs: Vec<Graph>,
    next: usize,
}

impl CudaRecorder {
    pub fn new(handle: Handle) -> Self {
        Self {
            handle,
            steps: Vec::new(),
            graphs: Vec::new(),
            next: 0,
        }
    }

    unsafe fn launch_steps(&mut self) -> Result<()> {
        let stream = self.handle.enter()?;
        // SAFETY: a context is bound, and the caller vouches for the steps' memory.
        unsafe {
            if let [step] = &self.steps[..] {
                return step.issue(stream);
            }
            let new = || Graph::new(self.handle.context, &self.steps);
            match self.graphs.get_mut(self.next) {
                Some(graph) if graph.resembles(&self.steps) => {}
                Some(graph) => *graph = new()?,
                None => self.graphs.push(new()?),
            }
            self.next += 1;
            self.graphs[self.next - 1].launch(&mut self.steps, stream)
        }
    }
}

impl Sink for CudaRecorder {
    const GRAPH: bool = true;

    unsafe fn take(&mut self, step: Step) -> Result<()> {
        self.steps.push(step);
        Ok(())
    }
}

impl Recorder for CudaRecorder {
    fn rewind(&mut self) {
        self.next = 0;
    }

    unsafe fn flush(&mut self) -> Result<()> {
        if self.steps.is_empty() {
            return Ok(());
        }
        // SAFETY: the caller's promise is the same.
        let launched = unsafe { self.launch_steps() };
        self.steps.clear();
        // A graph may have been left half updated.
        launched.inspect_err(|_| {
            self.graphs.clear();
            self.rewind();
        })
    }
}

/// A chain of nodes, and the steps that they were last set to.
pub(super) struct Graph {
    context: Context,
    graph: CUgraph,
    executable: CUgraphExec,
    nodes: Vec<CUgraphNode>,
    steps: Vec<Step>,
}

// SAFETY: any one thread at a time may use a graph.
unsafe impl Send for Graph {}

impl Graph {
    /// The context must be bound, and the steps be those of its first launch.
    pub unsafe fn new(context: Context, steps: &[Step]) -> Result<Self> {
        let mut this = Self {
            context,
            graph: null_mut(),
            executable: null_mut(),
            nodes: Vec::with_capacity(steps.len()),
            steps: Vec::new(),
        };
        // SAFETY: a context is bound, and each handle is made before it is used.
        unsafe {
            call!(cuGraphCreate(&mut this.graph, 0))?;
            let mut follows_launch = false;
            for step in steps {
                let early = matches!(step, Step::Launch(launch) if launch.starts_early);
                this.append(step, early && follows_launch)?;
                follows_launch = matches!(step, Step::Launch(_));
            }
            call!(cuGraphInstantiateWithFlags(
                &mut this.executable,
                this.graph,
                0
            ))?;
        }
        Ok(this)
    }

    unsafe fn append(&mut self, step: &Step, early: bool) -> Result<()> {
        let (mut node, graph, context) = (null_mut(), self.graph, self.context.0 as _);
        let (after, count) = self
            .nodes
            .last()
            .filter(|_| !early)
            .map_or((null(), 0), |last| (&raw const *last, 1));
        // SAFETY: the graph and its last node are alive, and the driver copies each description.
        unsafe {
            match *step {
                Step::Launch(ref launch) => launch.describe(|it| {
                    call!(cuGraphAddKernelNode_v2(&mut node, graph, after, count, it))
                }),
                Step::Copy { to, from, bytes } => {
                    let copy = describe_copy(to, from, bytes);
                    call!(cuGraphAddMemcpyNode(
                        &mut node, graph, after, count, &copy, context
                    ))
                }
                Step::Zero { to, bytes } => {
                    let zero = CUDA_MEMSET_NODE_PARAMS {
                        dst: to,
                        pitch: bytes,
                        value: 0,
                        elementSize: 1,
                        width: bytes,
                        height: 1,
                    };
                    call!(cuGraphAddMemsetNode(
                        &mut node, graph, after, count, &zero, context
                    ))
                }
            }?;
            if let Some(last) = self.nodes.last().filter(|_| early) {
                call!(cuGraphAddDependencies_v2(graph, last, &node, &EARLY, 1))?;
            }
        }
        self.nodes.push(node);
        Ok(())
    }

    /// Whether the steps differ from its own in nothing but the arguments and sizes of launches.
    pub fn resembles(&self, steps: &[Step]) -> bool {
        let alike = |(old, new): (&Step, &Step)| old.resembles(new);
        self.steps.len() == steps.len() && self.steps.iter().zip(steps).all(alike)
    }

    /// Queues steps that it resembles, whose memory must be valid, and leaves older ones there.
    pub unsafe fn launch(&mut self, steps: &mut Vec<Step>, stream: CUstream) -> Result<()> {
        // SAFETY: the caller binds the context, and vouches for the memory.
        unsafe {
            self.update(steps)?;
            call!(cuGraphLaunch(self.executable, stream))?;
        }
        std::mem::swap(&mut self.steps, steps);
        Ok(())
    }

    unsafe fn update(&mut self, steps: &[Step]) -> Result<()> {
        for ((old, new), &node) in self.steps.iter().zip(steps).zip(&self.nodes) {
            if let Step::Launch(launch) = new
                && old != new
            {
                // SAFETY: the node is the graph's, and launches that are queued are not affected.
                launch.describe(|it| unsafe {
                    call!(cuGraphExecKernelNodeSetParams_v2(self.executable, node, it))
                })?;
            }
        }
        Ok(())
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        if self.context.bind().is_ok() {
            // SAFETY: the driver keeps a running graph until it ends, and refuses a null handle.
            unsafe {
                sys::cuGraphExecDestroy(self.executable);
                sys::cuGraphDestroy(self.graph);
            }
        }
    }
}

fn describe_copy(to: u64, from: u64, bytes: usize) -> CUDA_MEMCPY3D {
    let mut copy = std::mem::MaybeUninit::<CUDA_MEMCPY3D>::zeroed();
    let fields = copy.as_mut_ptr();
    // SAFETY: zero is valid for every field but the two kinds of memory, which are set first.
    let copy = unsafe {
        (&raw mut (*fields).srcMemoryType).write(CUmemorytype::CU_MEMORYTYPE_DEVICE);
        (&raw mut (*fields).dstMemoryType).write(CUmemorytype::CU_MEMORYTYPE_DEVICE);
        copy.assume_init()
    };
    CUDA_MEMCPY3D {
        srcDevice: from,
        dstDevice: to,
        WidthInBytes: bytes,
        Height: 1,
        Depth: 1,
        ..copy
    }
}

//! Hand-written kernels as CUDA, through NVRTC and cudarc.

use super::{Argument, Driver, HandWritten, Loaded};
use anyhow::Result;
use cudarc::driver::{
    CudaContext, CudaFunction, CudaSlice, CudaStream, LaunchConfig, PushKernelArg,
};
use cudarc::nvrtc::{CompileOptions, compile_ptx_with_opts};
use std::sync::Arc;

pub struct Cuda {
    pub stream: Arc<CudaStream>,
}

impl Cuda {
    pub fn open(index: usize) -> Result<Self> {
        let context = CudaContext::new(index)?;
        // SAFETY: one stream does all the work. The events would only slow its launches.
        unsafe { context.disable_event_tracking() };
        let stream = context.new_stream()?;
        Ok(Self { stream })
    }
}

enum Bound {
    Buffer(CudaSlice<u8>),
    Word(u32),
}

struct Kernel<'a> {
    stream: &'a Arc<CudaStream>,
    function: CudaFunction,
    lanes: [usize; 2],
    output: CudaSlice<u8>,
    arguments: Vec<Bound>,
}

impl Driver for Cuda {
    fn load(&self, kernel: &HandWritten, output: &[u8]) -> Result<Box<dyn Loaded + '_>> {
        let context = self.stream.context();
        let (major, minor) = context.compute_capability()?;
        let options = CompileOptions {
            fmad: Some(false),
            options: vec![format!("--gpu-architecture=compute_{major}{minor}")],
            ..Default::default()
        };
        let source = [include_str!("../twins/dialect.cu"), kernel.source].concat();
        let module = context.load_module(compile_ptx_with_opts(source, options)?)?;
        let bind = |argument: &Argument| match *argument {
            Argument::Buffer(bytes) => self.stream.clone_htod(bytes).map(Bound::Buffer),
            Argument::Word(word) => Ok(Bound::Word(word)),
        };
        Ok(Box::new(Kernel {
            stream: &self.stream,
            function: module.load_function(kernel.name)?,
            lanes: kernel.lanes,
            output: self.stream.clone_htod(output)?,
            arguments: Result::from_iter(kernel.arguments.iter().map(bind))?,
        }))
    }
}

impl Loaded for Kernel<'_> {
    fn launch(&self, group: [usize; 2]) -> Result<()> {
        let mut launch = self.stream.launch_builder(&self.function);
        launch.arg(&self.output);
        for argument in &self.arguments {
            match argument {
                Bound::Buffer(buffer) => launch.arg(buffer),
                Bound::Word(word) => launch.arg(word),
            };
        }
        let [across, down] = [0, 1].map(|axis| self.lanes[axis].div_ceil(group[axis]) as u32);
        let config = LaunchConfig {
            grid_dim: (across, down, 1),
            block_dim: (group[0] as u32, group[1] as u32, 1),
            shared_mem_bytes: 0,
        };
        // SAFETY: each row passes the arguments that its kernel declares, with true lengths.
        unsafe { launch.launch(config) }?;
        Ok(())
    }

    fn wait(&self) -> Result<()> {
        Ok(self.stream.synchronize()?)
    }

    fn download(&self, output: &mut [u8]) -> Result<()> {
        self.stream.memcpy_dtoh(&self.output, output)?;
        self.wait()
    }
}

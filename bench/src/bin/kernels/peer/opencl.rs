//! Hand-written kernels as OpenCL C, through opencl3.

use super::{Argument, Driver, HandWritten, Loaded};
use anyhow::{Context as _, Result, anyhow};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;
use std::ptr::{null, null_mut};

pub struct OpenCl {
    context: Context,
    queue: CommandQueue,
}

impl OpenCl {
    /// Opens the device that its driver calls `model`.
    pub fn open(model: &str) -> Result<Self> {
        let device = get_all_devices(CL_DEVICE_TYPE_ALL)?
            .into_iter()
            .map(Device::new)
            .find(|device| device.name().is_ok_and(|name| model.contains(name.trim())))
            .with_context(|| format!("OpenCL has no {model}"))?;
        let context = Context::from_device(&device)?;
        let queue = CommandQueue::create_default(&context, 0)?;
        Ok(Self { context, queue })
    }

    fn upload(&self, bytes: &[u8]) -> Result<Buffer<u8>> {
        // SAFETY: the buffer has no host pointer, is as long as `bytes`, and the write blocks.
        unsafe {
            let mut buffer =
                Buffer::create(&self.context, CL_MEM_READ_WRITE, bytes.len(), null_mut())?;
            self.queue
                .enqueue_write_buffer(&mut buffer, CL_BLOCKING, 0, bytes, &[])?;
            Ok(buffer)
        }
    }
}

struct Kernel<'a> {
    queue: &'a CommandQueue,
    kernel: opencl3::kernel::Kernel,
    lanes: [usize; 2],
    /// The output comes first.
    buffers: Vec<Buffer<u8>>,
}

impl Driver for OpenCl {
    fn load(&self, hand: &HandWritten, output: &[u8]) -> Result<Box<dyn Loaded + '_>> {
        let source = [include_str!("../twins/dialect.cl"), hand.source].concat();
        let options = "-cl-fp32-correctly-rounded-divide-sqrt";
        let program = Program::create_and_build_from_source(&self.context, &source, options)
            .map_err(|log| anyhow!(log))?;
        let kernel = opencl3::kernel::Kernel::create(&program, hand.name)?;
        let mut buffers = Vec::new();
        let output = [Argument::Buffer(output)];
        for (index, argument) in (0..).zip(output.iter().chain(hand.arguments)) {
            match argument {
                Argument::Buffer(bytes) => {
                    let buffer = self.upload(bytes)?;
                    // SAFETY: the parameter is a pointer, and `buffers` keeps its target alive.
                    unsafe { kernel.set_arg(index, &buffer.get()) }?;
                    buffers.push(buffer);
                }
                // SAFETY: the parameter is four bytes wide.
                Argument::Word(word) => unsafe { kernel.set_arg(index, word) }?,
            }
        }
        Ok(Box::new(Kernel {
            queue: &self.queue,
            kernel,
            lanes: hand.lanes,
            buffers,
        }))
    }
}

impl Loaded for Kernel<'_> {
    fn launch(&self, group: [usize; 2]) -> Result<()> {
        let all = [0, 1].map(|axis| self.lanes[axis].next_multiple_of(group[axis]));
        let (kernel, all, group) = (self.kernel.get(), all.as_ptr(), group.as_ptr());
        // SAFETY: both sizes have two dimensions, and each row passes the arguments that its
        // kernel declares, with true lengths.
        unsafe {
            self.queue
                .enqueue_nd_range_kernel(kernel, 2, null(), all, group, &[])
        }?;
        Ok(())
    }

    fn wait(&self) -> Result<()> {
        Ok(self.queue.finish()?)
    }

    fn download(&self, output: &mut [u8]) -> Result<()> {
        // SAFETY: the read blocks, and OpenCL refuses one past the buffer's end.
        unsafe {
            self.queue
                .enqueue_read_buffer(&self.buffers[0], CL_BLOCKING, 0, output, &[])
        }?;
        Ok(())
    }
}

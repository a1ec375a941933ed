//! Programs that an OpenCL driver has built, and their kernels.

use std::ptr::null_mut;

use cl3::program::{self, CL_PROGRAM_BINARIES, CL_PROGRAM_BUILD_LOG};
use cl3::types::cl_program;
use parking_lot::Mutex;

use super::{OpenCl, failed};
use crate::backend::c_string;
use crate::{Error, Result};

pub(super) struct Built(pub cl_program);

impl Built {
    pub fn from_source(device: &OpenCl, name: &str, source: &str, options: &str) -> Result<Self> {
        let made = program::create_program_with_source(device.context as _, &[source]);
        Self(made.map_err(failed("clCreateProgramWithSource"))?).build(device, name, options)
    }

    pub fn from_binary(device: &OpenCl, name: &str, binary: &[u8], options: &str) -> Result<Self> {
        let (context, devices) = (device.context as _, [device.device as _]);
        // SAFETY: the device is the context's, and the binary came whole from the same driver.
        let made = unsafe { program::create_program_with_binary(context, &devices, &[binary]) };
        Self(made.map_err(failed("clCreateProgramWithBinary"))?).build(device, name, options)
    }

    fn build(self, device: &OpenCl, name: &str, options: &str) -> Result<Self> {
        let (device, options) = (device.device as _, c_string(options)?);
        let Err(code) = program::build_program(self.0, &[device], &options, None, null_mut())
        else {
            return Ok(self);
        };
        let log = program::get_program_build_info(self.0, device, CL_PROGRAM_BUILD_LOG);
        match log.map(String::from).unwrap_or_default().trim() {
            "" => Err(failed("clBuildProgram")(code)),
            log => Err(Error::Build {
                name: name.into(),
                log: log.into(),
            }),
        }
    }

    pub fn binary(&self) -> Result<Vec<u8>> {
        let binaries = program::get_program_info(self.0, CL_PROGRAM_BINARIES);
        let binaries = binaries.map_err(failed("clGetProgramInfo"))?;
        Ok(binaries.to_vec_vec_uchar().pop().unwrap_or_default())
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let kernel = cl3::kernel::create_kernel(self.0, &c_string(name)?);
        let kernel = kernel.map_err(failed("clCreateKernel"))?;
        Ok(Kernel(Mutex::new(kernel as usize)))
    }
}

impl Drop for Built {
    fn drop(&mut self) {
        // SAFETY: this is our one reference; each kernel holds its own.
        let _ = unsafe { program::release_program(self.0) };
    }
}

/// A kernel object. The lock is held from its first argument to the enqueue.
pub(super) struct Kernel(pub Mutex<usize>);

impl Drop for Kernel {
    fn drop(&mut self) {
        // SAFETY: this is our one reference, and the driver keeps it for the work that is queued.
        let _ = unsafe { cl3::kernel::release_kernel(*self.0.get_mut() as _) };
    }
}

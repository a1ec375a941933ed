//! Binaries that the driver has loaded, and their kernels.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUfunction, CUfunction_attribute, CUjit_option};

use super::Context;
use crate::backend::c_string;
use crate::{Error, Result};

pub(super) struct Module {
    context: Context,
    handle: usize,
}

impl Module {
    /// Loads a cubin, or PTX that ends in a zero.
    pub fn load(context: Context, name: &str, image: &[u8]) -> Result<Arc<Self>> {
        context.bind()?;
        let (mut handle, mut log) = (null_mut(), vec![0_u8; 1 << 13]);
        let mut options = [
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        ];
        let mut values = [log.as_mut_ptr().cast(), (log.len() - 1) as *mut c_void];
        let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
        let image = image.as_ptr().cast();
        // SAFETY: the image is a compiler's whole output or text, and the log has the size given.
        let loaded = unsafe { call!(cuModuleLoadDataEx(&mut handle, image, 2, options, values)) };
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default();
        loaded.map_err(|error| match log.is_empty() {
            true => error,
            false => Error::Build {
                name: name.into(),
                log: log.to_string_lossy().into(),
            },
        })?;
        let handle = handle as usize;
        Ok(Arc::new(Self { context, handle }))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if self.context.quiesce().is_ok() {
            // SAFETY: no kernel of it is running, and no function holds it.
            unsafe { sys::cuModuleUnload(self.handle as _) };
        }
    }
}

/// A kernel, which keeps its module loaded.
#[derive(Clone)]
pub(super) struct Function {
    module: Arc<Module>,
    handle: usize,
    pub max_lanes: usize,
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.handle == other.handle
    }
}

/// The function's context must be bound.
unsafe fn ask(function: CUfunction, what: CUfunction_attribute) -> Result<u32> {
    let mut value = 0;
    // SAFETY: the caller vouches for the function.
    unsafe { call!(cuFuncGetAttribute(&mut value, what, function)) }.map(|()| value as u32)
}

impl Function {
    pub fn new(module: &Arc<Module>, name: &str) -> Result<Self> {
        module.context.bind()?;
        let (mut handle, name, raw) = (null_mut(), c_string(name)?, module.handle as _);
        // SAFETY: the module is loaded.
        let max_lanes = unsafe {
            call!(cuModuleGetFunction(&mut handle, raw, name.as_ptr()))?;
            ask(
                handle,
                CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
            )?
        };
        Ok(Self {
            module: module.clone(),
            handle: handle as usize,
            max_lanes: max_lanes as usize,
        })
    }

    pub fn static_shared_bytes(&self) -> Result<u32> {
        self.module.context.bind()?;
        // SAFETY: the function is loaded.
        unsafe {
            ask(
                self.raw(),
                CUfunction_attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
            )
        }
    }

    pub fn raw(&self) -> CUfunction {
        self.handle as _
    }

    /// Lets launches ask for this much dynamic shared memory.
    pub fn allow_shared(&self, bytes: u32) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        self.module.context.bind()?;
        let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function is loaded.
        unsafe { call!(cuFuncSetAttribute(self.raw(), attribute, bytes as i32)) }
    }
}

//! NVIDIA's GPUs, through the driver API and NVRTC.

/// Calls a function of the driver, which is unsafe, and gives a `Result` that names it.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::backend::cuda::check(
            stringify!($function),
            cudarc::driver::sys::$function($($argument),*),
        )
    };
}

mod backlog;
mod dwarf;
mod event;
mod graph;
mod import;
mod kernel;
mod module;
mod nvrtc;
mod ptx;
mod step;
mod stream;

use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUdevice, CUdevice_attribute as Attribute, CUresult};
use sortie_ir::{Dialect, Kernel, Program, Target};

use super::{Backend, Entry, Found, Imported, Stream, Visible};
use crate::foreign::{Language, Source};
use crate::{Error, Info, Kind, Result};
pub(crate) use import::signatures_without_device;
use nvrtc::{NVRTC, Nvrtc};

#[inline]
fn check(call: &'static str, result: CUresult) -> Result<()> {
    if result == CUresult::CUDA_SUCCESS {
        return Ok(());
    }
    let message = format!("{result:?}");
    Err(Error::Driver { call, message })
}

fn target(shared_bytes: u32) -> Target {
    Target {
        dialect: Dialect::Cuda,
        max_lanes: 1024,
        subgroup: Some(32),
        shared_bytes,
        parameter_bytes: 4096,
        f64: true,
        atomics64: true,
    }
}

/// Compiles a kernel as for a recent card, to see that its CUDA C is valid where there is no card.
pub(crate) fn check_source(kernel: &Kernel) -> Result<()> {
    let nvrtc = nvrtc::required()?;
    match Program::new(kernel.clone(), &target(227 << 10)) {
        Ok(program) => {
            crate::log::dump(&program, Dialect::Cuda);
            let mut options = vec!["--gpu-architecture=sm_90"];
            // The binary never runs, so it is not worth optimising in full.
            options.extend((nvrtc.version >= (12, 9)).then_some("--Ofast-compile=mid"));
            nvrtc.build(&program, &options, |_| Ok(()))
        }
        // It is beyond a card's limits, so it has no CUDA C.
        Err(_) => Ok(()),
    }
}

pub(super) fn discover() -> Result<Vec<Found>, String> {
    let (mut version, mut count) = (0, 0);
    // SAFETY: the driver is sound to load, and is called only if it is there.
    unsafe {
        if !sys::is_culib_present() {
            return Err("NVIDIA's driver (libcuda) was not found".into());
        }
        call!(cuInit(0))
            .and_then(|()| call!(cuDriverGetVersion(&mut version)))
            .and_then(|()| call!(cuDeviceGetCount(&mut count)))
            .map_err(|error| error.to_string())?;
    }
    let version = (version / 1000, version % 1000 / 10);
    let nvrtc = NVRTC.as_ref()?;
    if version.0 < nvrtc.version.0 {
        let (driver, nvrtc) = (version.0, nvrtc.version.0);
        return Err(format!(
            "the driver is for CUDA {driver}, and cannot run what NVRTC {nvrtc} compiles"
        ));
    }
    let found = (0..count).map(|ordinal| describe(ordinal, version, nvrtc));
    super::usable(found, "the driver sees no GPU")
}

fn describe(ordinal: i32, version: (i32, i32), nvrtc: &'static Nvrtc) -> Result<Found> {
    let (mut device, mut memory, mut model) = (0, 0, [0_u8; 256]);
    // SAFETY: each pointer has room for what is written.
    unsafe {
        call!(cuDeviceGet(&mut device, ordinal))?;
        call!(cuDeviceTotalMem_v2(&mut memory, device))?;
        call!(cuDeviceGetName(model.as_mut_ptr().cast(), 255, device))?;
    }
    let ask = |attribute| {
        let mut value = 0;
        // SAFETY: as above.
        unsafe { call!(cuDeviceGetAttribute(&mut value, attribute, device)) }.map(|()| value)
    };
    let major = ask(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = ask(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    let architecture = nvrtc.architecture(major * 10 + minor);
    let architecture = architecture.ok_or_else(|| Error::Driver {
        call: "nvrtcGetSupportedArchs",
        message: format!("compute capability {major}.{minor} needs an older NVRTC"),
    })?;
    let shared = ask(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
    let target = target(shared as u32);
    let model = CStr::from_bytes_until_nul(&model).unwrap_or_default();
    let info = Info {
        name: format!("cuda:{ordinal}"),
        model: model.to_string_lossy().into(),
        driver: format!(
            "CUDA {}.{}, NVRTC {}.{}, compute capability {major}.{minor}",
            version.0, version.1, nvrtc.version.0, nvrtc.version.1
        ),
        kind: match ask(Attribute::CU_DEVICE_ATTRIBUTE_INTEGRATED)? {
            0 => Kind::Discrete,
            _ => Kind::Integrated,
        },
        memory: memory as u64,
        max_buffer: memory as u64,
        compute_units: ask(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32,
        groups_may_wait: true,
        languages: &[Language::Cuda, Language::Ptx],
        ..Info::of(&target)
    };
    let connect = move || -> Result<Box<dyn Backend>> {
        Ok(Box::new(Cuda {
            context: Context::primary(device)?,
            nvrtc,
            architecture: architecture.clone(),
            capability: major * 10 + minor,
            starts_early: major >= 9 && version >= (12, 3),
            shared_bytes: shared as u32,
        }))
    };
    Ok(Found {
        info,
        target,
        connect: Box::new(connect),
    })
}

/// A card's primary context, which other libraries share. It is never released.
#[derive(Clone, Copy)]
struct Context(usize);

impl Context {
    fn primary(device: CUdevice) -> Result<Self> {
        let mut context = null_mut();
        // SAFETY: the device came from the driver.
        unsafe { call!(cuDevicePrimaryCtxRetain(&mut context, device))? };
        Ok(Self(context as usize))
    }

    /// Makes it this thread's. Other libraries may change that, so every entry does it.
    #[inline]
    fn bind(self) -> Result<()> {
        let mut current = null_mut();
        // SAFETY: the context is alive.
        unsafe {
            call!(cuCtxGetCurrent(&mut current))?;
            match current as usize == self.0 {
                true => Ok(()),
                false => call!(cuCtxSetCurrent(self.0 as _)),
            }
        }
    }

    /// Waits for every queue, before something that they may use is destroyed.
    fn quiesce(self) -> Result<()> {
        self.bind()?;
        // SAFETY: a context is bound.
        unsafe { call!(cuCtxSynchronize()) }
    }
}

#[derive(Clone)]
struct Cuda {
    context: Context,
    nvrtc: &'static Nvrtc,
    /// NVRTC's option for this card.
    architecture: String,
    capability: i32,
    /// Whether a kernel in a graph can start before the one ahead of it has ended.
    starts_early: bool,
    shared_bytes: u32,
}

impl Backend for Cuda {
    fn allocate(&self, bytes: usize) -> Result<Option<usize>> {
        self.context.bind()?;
        let mut address = 0;
        // SAFETY: a context is bound.
        match unsafe { sys::cuMemAlloc_v2(&mut address, bytes) } {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Ok(None),
            result => check("cuMemAlloc", result).map(|()| Some(address as usize)),
        }
    }

    unsafe fn free(&self, base: usize, _: usize) {
        backlog::Backlog::release_all();
        if self.context.quiesce().is_ok() {
            // SAFETY: it came from `allocate`, and no work is running.
            unsafe { sys::cuMemFree_v2(base as _) };
        }
    }

    fn load(&self, program: &Arc<Program>) -> Result<Entry> {
        Ok(Box::new(kernel::Kernel::new(self, program)?))
    }

    fn stream(&'static self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(stream::CudaStream::new(self.context)?))
    }

    unsafe fn pin(&self, start: usize, bytes: usize) -> bool {
        // SAFETY: a context is bound, and the caller vouches for the memory.
        let pin = |()| unsafe { call!(cuMemHostRegister_v2(start as _, bytes, 0)) };
        self.context.bind().and_then(pin).is_ok()
    }

    fn allocate_visible(&self, bytes: usize) -> Option<Visible> {
        let (mut host, mut device) = (std::ptr::null_mut(), 0);
        self.context.bind().ok()?;
        // SAFETY: a context is bound, and the memory is the driver's.
        unsafe {
            call!(cuMemHostAlloc(
                &mut host,
                bytes,
                sys::CU_MEMHOSTALLOC_DEVICEMAP
            ))
            .ok()?;
            let mapped = call!(cuMemHostGetDevicePointer_v2(&mut device, host, 0));
            if mapped.is_ok() && device as usize == host as usize {
                let (base, address) = (device as usize, host as usize);
                return Some(Visible { base, address });
            }
            sys::cuMemFreeHost(host);
        }
        None
    }

    unsafe fn unpin(&self, start: usize) {
        if self.context.bind().is_ok() {
            // SAFETY: the caller's promise is the same.
            unsafe { sys::cuMemHostUnregister(start as _) };
        }
    }

    fn import(&self, source: &Source) -> Result<Vec<Imported>> {
        self.import_source(source)
    }

    fn check_adopted(&self, base: usize, _: usize) -> Result<()> {
        super::check_address(base)
    }
}

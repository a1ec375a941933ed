//! Finds OpenCL's devices and asks what they can do.

use cl3::device::{self, *};
use cl3::platform;
use sortie_ir::{Dialect, Target};

use super::{OpenCl, failed};
use crate::backend::{Backend, Found, usable};
use crate::foreign::Language;
use crate::{Error, Info, Kind, Result};

const NVIDIA: u32 = 0x10de;

pub(in crate::backend) fn discover() -> Result<Vec<Found>, String> {
    if !cl3::is_opencl_runtime_available() {
        return Err("OpenCL's loader (libOpenCL) was not found".into());
    }
    let platforms = platform::get_platform_ids().unwrap_or_default();
    let of = |platform| device::get_device_ids(platform, CL_DEVICE_TYPE_ALL).unwrap_or_default();
    let devices = platforms.into_iter().flat_map(of).enumerate();
    let found = devices.map(|(index, device)| describe(index, device as usize));
    usable(found, "no OpenCL driver is installed, or none has a device")
}

fn describe(index: usize, device: usize) -> Result<Found> {
    let ask = |what| get_device_info(device as _, what).map_err(failed("clGetDeviceInfo"));
    let text = |what| ask(what).map(|text| String::from(text).trim().to_owned());
    let (version, model) = (text(CL_DEVICE_VERSION)?, text(CL_DEVICE_NAME)?);
    let old = version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1");
    if old || ask(CL_DEVICE_COMPILER_AVAILABLE)?.to_uint() == 0 {
        return Err(Error::Driver {
            call: "clGetDeviceInfo",
            message: format!("{model} has no compiler for OpenCL 1.2"),
        });
    }
    let extensions = text(CL_DEVICE_EXTENSIONS)?;
    let has = |name| extensions.split(' ').any(|each| each == name);
    // Other drivers for NVIDIA's cards have the vendor's number, but take no PTX.
    let ptx = ask(CL_DEVICE_VENDOR_ID)?.to_uint() == NVIDIA && has("cl_nv_compiler_options");
    let target = Target {
        dialect: if ptx {
            Dialect::OpenClPtx
        } else {
            Dialect::OpenCl
        },
        max_lanes: ask(CL_DEVICE_MAX_WORK_GROUP_SIZE)?.to_size().min(1024) as u32,
        subgroup: ptx.then_some(32),
        shared_bytes: ask(CL_DEVICE_LOCAL_MEM_SIZE)?.to_ulong().min(1 << 24) as u32,
        parameter_bytes: ask(CL_DEVICE_MAX_PARAMETER_SIZE)?.to_size().min(4096) as u32,
        f64: has("cl_khr_fp64"),
        atomics64: has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics"),
    };
    let floats = ask(CL_DEVICE_SINGLE_FP_CONFIG)?.to_ulong();
    let exact = floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0;
    let promises = [
        (exact, "f32 division and square roots are not exact"),
        (floats & CL_FP_DENORM != 0, "subnormal f32 become zero"),
    ];
    let broken = promises.into_iter().filter(|(kept, _)| !kept);
    let unified = ask(CL_DEVICE_HOST_UNIFIED_MEMORY).is_ok_and(|is| is.to_uint() != 0);
    let info = Info {
        name: format!("opencl:{index}"),
        model,
        driver: format!("{version}, driver {}", text(CL_DRIVER_VERSION)?),
        kind: match (
            ask(CL_DEVICE_TYPE)?.to_ulong() & CL_DEVICE_TYPE_CPU,
            unified,
        ) {
            (0, false) => Kind::Discrete,
            (0, true) => Kind::Integrated,
            _ => Kind::Cpu,
        },
        memory: ask(CL_DEVICE_GLOBAL_MEM_SIZE)?.to_ulong(),
        max_buffer: ask(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?.to_ulong(),
        compute_units: ask(CL_DEVICE_MAX_COMPUTE_UNITS)?.to_uint(),
        groups_may_wait: ptx,
        languages: &[Language::OpenCl],
        caveats: broken.map(|(_, caveat)| caveat).collect(),
        ..Info::of(&target)
    };
    let unconnected = OpenCl {
        device,
        context: 0,
        claims: 0,
        shared: None,
        identity: format!("{} {}", info.model, info.driver),
        exact,
        target: target.clone(),
        slice_align: (ask(CL_DEVICE_MEM_BASE_ADDR_ALIGN)?.to_uint() as usize / 8).max(1),
    };
    let connect =
        move || -> Result<Box<dyn Backend>> { Ok(Box::new(unconnected.clone().connect()?)) };
    Ok(Found {
        info,
        target,
        connect: Box::new(connect),
    })
}

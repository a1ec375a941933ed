//! Finds wgpu's adapters, and asks what they can do.

use sortie_ir::{Dialect, Target, wgsl};
use wgpu::{AdapterInfo, Backends, DeviceType, Features, InstanceFlags, Limits};

use super::{Wgpu, clock, failed, vulkan};
use crate::backend::threads::CORES;
use crate::backend::{Backend, Found, cpu, usable};
use crate::settings::SETTINGS;
use crate::{Info, Kind, Result};

/// The features that Sortie uses where a device has them.
const USEFUL: Features = Features::IMMEDIATES
    .union(Features::MAPPABLE_PRIMARY_BUFFERS)
    .union(Features::PIPELINE_CACHE)
    .union(Features::SHADER_F64)
    .union(Features::SHADER_INT64)
    .union(Features::SHADER_INT64_ATOMIC_ALL_OPS)
    .union(Features::SUBGROUP)
    .union(Features::SUBGROUP_BARRIER)
    .union(clock::FEATURES);

pub(crate) fn discover() -> Result<Vec<Found>, String> {
    let descriptor = wgpu::InstanceDescriptor {
        backends: Backends::VULKAN | Backends::METAL | Backends::DX12,
        flags: InstanceFlags::DISCARD_HAL_LABELS,
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    };
    let instance = wgpu::Instance::new(descriptor.with_env());
    let mut adapters = Vec::<wgpu::Adapter>::new();
    for adapter in pollster::block_on(instance.enumerate_adapters(Backends::PRIMARY)) {
        // Windows lists a card under both Vulkan and DirectX.
        let this = adapter.get_info();
        let listed = |other: AdapterInfo| {
            (other.vendor, other.device) == (this.vendor, this.device)
                && other.backend != this.backend
        };
        if !adapters.iter().map(wgpu::Adapter::get_info).any(listed) {
            adapters.push(adapter);
        }
    }
    let found = adapters.into_iter().enumerate().map(offer).map(Ok);
    usable(found, "no Vulkan, Metal or DirectX 12 driver has a device")
}

fn offer((index, adapter): (usize, wgpu::Adapter)) -> Found {
    let (features, limits) = match SETTINGS.webgpu_limits {
        // The cache of pipelines changes nothing that a kernel can see.
        true => (Features::PIPELINE_CACHE, Limits::default()),
        false => (USEFUL, adapter.limits()),
    };
    let (name, about) = (format!("wgpu:{index}"), adapter.get_info());
    let mut features = features & adapter.features();
    if about.backend != wgpu::Backend::Vulkan {
        features.remove(Features::MAPPABLE_PRIMARY_BUFFERS);
    }
    let sizes = vulkan::sizes_of_adapter(&adapter);
    let descriptor = wgpu::DeviceDescriptor {
        label: Some("sortie"),
        required_features: features,
        required_limits: limits.clone(),
        ..Default::default()
    };
    describe(name, &about, features, &limits, sizes, move || {
        if let Some(opened) = vulkan::open_for_compute(&adapter, &descriptor) {
            return Ok(opened);
        }
        let opened = pollster::block_on(adapter.request_device(&descriptor));
        opened.map_err(failed("request_device"))
    })
}

/// An application's device, with the features and limits that it asked for.
pub(crate) fn given(name: String, device: wgpu::Device, queue: wgpu::Queue) -> Found {
    let (about, features, limits) = (device.adapter_info(), device.features(), device.limits());
    let sizes = vulkan::sizes_of_device(&device);
    describe(name, &about, features, &limits, sizes, move || {
        Ok((device.clone(), queue.clone()))
    })
}

/// Whether it is llvmpipe from a Mesa that ends loops after 65,535 rounds.
fn cuts_loops(about: &AdapterInfo) -> bool {
    let version = about.driver_info.strip_prefix("Mesa ");
    let major = version.and_then(|it| it.split('.').next()?.parse::<u32>().ok());
    about.name.starts_with("llvmpipe") && major.is_none_or(|major| major < 25)
}

/// Whether the driver is one whose `f64` is known to be exact, which WGSL does not promise.
/// llvmpipe takes a subnormal one for zero.
fn has_exact_f64(about: &AdapterInfo) -> bool {
    let llvmpipe =
        about.name.starts_with("llvmpipe") && !cuts_loops(about) && SETTINGS.wgpu_subnormals;
    about.backend == wgpu::Backend::Vulkan && (about.driver == "NVIDIA" || llvmpipe)
}

fn target(about: &AdapterInfo, features: Features, limits: &Limits) -> Target {
    let int64 = features.contains(Features::SHADER_INT64);
    let subgroups = features.contains(Features::SUBGROUP | Features::SUBGROUP_BARRIER)
        && about.subgroup_min_size == about.subgroup_max_size;
    let lanes = limits.max_compute_invocations_per_workgroup;
    Target {
        dialect: Dialect::Wgsl(wgsl::Features {
            int64,
            component_stores: about.backend == wgpu::Backend::Vulkan && !SETTINGS.webgpu_limits,
            // HLSL leaves it to the driver whether to fuse.
            fused: about.device_type != DeviceType::Cpu && about.backend != wgpu::Backend::Dx12,
            mends_subnormals: SETTINGS.wgpu_subnormals,
            cuts_loops: cuts_loops(about),
        }),
        max_lanes: lanes.min(limits.max_compute_workgroup_size_x).min(1024),
        subgroup: subgroups.then_some(about.subgroup_min_size),
        shared_bytes: limits.max_compute_workgroup_storage_size,
        parameter_bytes: u32::MAX,
        f64: int64 && features.contains(Features::SHADER_F64),
        atomics64: int64 && features.contains(Features::SHADER_INT64_ATOMIC_ALL_OPS),
    }
}

fn describe(
    name: String,
    about: &AdapterInfo,
    features: Features,
    limits: &Limits,
    sizes: vulkan::Sizes,
    open: impl Fn() -> Result<(wgpu::Device, wgpu::Queue)> + Send + Sync + 'static,
) -> Found {
    // wgpu tells neither the cores nor the memory, so where Vulkan does not, these are guesses.
    let (kind, units) = match about.device_type {
        DeviceType::DiscreteGpu => (Kind::Discrete, 48),
        DeviceType::Cpu => (Kind::Cpu, *CORES as u32),
        _ => (Kind::Integrated, 16),
    };
    let memory = (sizes.memory).unwrap_or_else(|| (cpu::memory() / 2).min(64 << 30));
    let bound = limits.max_storage_buffer_binding_size.min(u32::MAX.into());
    let target = target(about, features, limits);
    let driver = format!(
        "{:?}, {} {}",
        about.backend, about.driver, about.driver_info
    );
    let exact_f64 = target.f64 && has_exact_f64(about);
    let caveats = [
        (!SETTINGS.wgpu_subnormals).then_some("subnormal f32 may become zero"),
        (target.f64 && !exact_f64).then_some("f64 may not be exact"),
    ];
    let info = Info {
        name,
        model: about.name.clone(),
        driver: driver.trim_end_matches([',', ' ']).into(),
        kind,
        memory,
        max_buffer: bound.min(limits.max_buffer_size).min(memory) / 256 * 256,
        compute_units: sizes.compute_units.unwrap_or(units),
        exact_f64,
        caveats: Vec::from_iter(caveats.into_iter().flatten()),
        ..Info::of(&target)
    };
    let copy = info.clone();
    let connect =
        move || -> Result<Box<dyn Backend>> { Ok(Box::new(Wgpu::new(open()?, copy.clone())?)) };
    Found {
        info,
        target,
        connect: Box::new(connect),
    }
}

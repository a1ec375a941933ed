//! What Vulkan offers, and wgpu does not pass on.

#[derive(Default)]
pub(super) struct Sizes {
    pub memory: Option<u64>,
    pub compute_units: Option<u32>,
}

pub(super) use asking::{map_for_good, sizes_of_adapter, sizes_of_device};

#[cfg(any(windows, target_os = "linux"))]
mod asking {
    use std::ffi::CStr;

    use ash::vk;
    use wgpu::hal::Device as _;
    use wgpu::hal::api::Vulkan;
    use wgpu::hal::vulkan::InstanceShared;

    use super::Sizes;

    pub fn sizes_of_adapter(adapter: &wgpu::Adapter) -> Sizes {
        // SAFETY: its handles are only asked questions.
        let raw = unsafe { adapter.as_hal::<Vulkan>() };
        raw.map(|raw| ask(raw.shared_instance(), raw.raw_physical_device()))
            .unwrap_or_default()
    }

    pub fn sizes_of_device(device: &wgpu::Device) -> Sizes {
        // SAFETY: its handles are only asked questions.
        let raw = unsafe { device.as_hal::<Vulkan>() };
        raw.map(|raw| ask(raw.shared_instance(), raw.raw_physical_device()))
            .unwrap_or_default()
    }

    /// The address of a mappable buffer, where the host sees a submit's writes once it has ended.
    pub fn map_for_good(device: &wgpu::Device, buffer: &wgpu::Buffer) -> Option<usize> {
        // SAFETY: wgpu never maps this buffer itself, and Vulkan lets a device use a mapped one.
        let mapping = unsafe {
            let (device, raw) = (device.as_hal::<Vulkan>()?, buffer.as_hal::<Vulkan>()?);
            device.map_buffer(&raw, 0..buffer.size()).ok()?
        };
        (mapping.is_coherent).then_some(mapping.ptr.as_ptr() as usize)
    }

    fn ask(shared: &InstanceShared, card: vk::PhysicalDevice) -> Sizes {
        let instance = shared.raw_instance();
        let mut nvidia = vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV::default();
        let mut amd = vk::PhysicalDeviceShaderCoreProperties2AMD::default();
        // SAFETY: the card is the instance's, and is asked only about extensions that it has.
        let memory = unsafe {
            let extensions = instance.enumerate_device_extension_properties(card);
            let extensions = extensions.unwrap_or_default();
            let has = |name: &CStr| {
                (extensions.iter()).any(|it| it.extension_name_as_c_str() == Ok(name))
            };
            let mut properties = vk::PhysicalDeviceProperties2::default();
            if has(ash::nv::shader_sm_builtins::NAME) {
                properties = properties.push_next(&mut nvidia);
            }
            if has(ash::amd::shader_core_properties2::NAME) {
                properties = properties.push_next(&mut amd);
            }
            if shared.instance_api_version() >= vk::API_VERSION_1_1 {
                instance.get_physical_device_properties2(card, &mut properties);
            }
            instance.get_physical_device_memory_properties(card)
        };
        let heaps = memory.memory_heaps_as_slice().iter();
        let local = heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        let units = nvidia.shader_sm_count.max(amd.active_compute_unit_count);
        Sizes {
            memory: local.map(|heap| heap.size).max(),
            compute_units: (units > 0).then_some(units),
        }
    }
}

#[cfg(not(any(windows, target_os = "linux")))]
mod asking {
    use super::Sizes;

    pub fn map_for_good(_: &wgpu::Device, _: &wgpu::Buffer) -> Option<usize> {
        None
    }

    pub fn sizes_of_adapter(_: &wgpu::Adapter) -> Sizes {
        Sizes::default()
    }

    pub fn sizes_of_device(_: &wgpu::Device) -> Sizes {
        Sizes::default()
    }
}

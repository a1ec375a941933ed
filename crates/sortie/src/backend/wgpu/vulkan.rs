//! What Vulkan offers, and wgpu does not pass on.

#[derive(Default)]
pub(super) struct Sizes {
    pub memory: Option<u64>,
    pub compute_units: Option<u32>,
}

pub(super) use asking::{Bell, map_for_good, open_for_compute, sizes_of_adapter, sizes_of_device};

#[cfg(any(windows, target_os = "linux"))]
mod asking {
    use std::ffi::CStr;
    use std::time::{Duration, Instant};

    use ash::vk;
    use wgpu::hal::Device as _;
    use wgpu::hal::api::Vulkan;
    use wgpu::hal::vulkan::{CreateDeviceCallbackArgs, InstanceShared};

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

    /// Whether it is NVIDIA's driver, with all of Vulkan 1.2.
    fn is_nvidia(
        about: &wgpu::AdapterInfo,
        shared: &InstanceShared,
        card: vk::PhysicalDevice,
    ) -> bool {
        // SAFETY: the card is the instance's.
        let properties = unsafe { shared.raw_instance().get_physical_device_properties(card) };
        let version = properties.api_version.min(shared.instance_api_version());
        about.driver == "NVIDIA" && version >= vk::API_VERSION_1_2
    }

    /// Opens an NVIDIA card on a queue that cannot draw. On the one that can, which wgpu would take,
    /// kernels that use much shared memory take half as long again.
    pub fn open_for_compute(
        adapter: &wgpu::Adapter,
        descriptor: &wgpu::DeviceDescriptor,
    ) -> Option<(wgpu::Device, wgpu::Queue)> {
        let mut descriptor = descriptor.clone();
        // With no textures, wgpu refuses all that such a queue cannot do.
        let limits = &mut descriptor.required_limits;
        limits.max_texture_dimension_1d = 0;
        limits.max_texture_dimension_2d = 0;
        limits.max_texture_dimension_3d = 0;
        // SAFETY: the family is the card's, and the device is made as it is then described.
        unsafe {
            let raw = adapter.as_hal::<Vulkan>()?;
            let (shared, card) = (raw.shared_instance(), raw.raw_physical_device());
            let families =
                (shared.raw_instance()).get_physical_device_queue_family_properties(card);
            let both = vk::QueueFlags::COMPUTE | vk::QueueFlags::GRAPHICS;
            let computes =
                |it: &vk::QueueFamilyProperties| it.queue_flags & both == vk::QueueFlags::COMPUTE;
            let family = families.iter().position(computes);
            let family = family.filter(|_| is_nvidia(&adapter.get_info(), shared, card))?;
            let choose = |args: CreateDeviceCallbackArgs| {
                args.queue_create_infos[0].queue_family_index = family as u32;
            };
            let (features, hints) = (descriptor.required_features, &descriptor.memory_hints);
            let opened = raw.open_with_callback(features, limits, hints, Some(Box::new(choose)));
            adapter
                .create_device_from_hal(opened.ok()?, &descriptor)
                .ok()
        }
    }

    /// A semaphore that tells when a submit has ended. wgpu would first tidy up after it, which is
    /// better left until the device is busy again. It lasts as long as the process.
    pub struct Bell(ash::Device, vk::Semaphore);

    impl Bell {
        pub fn new(device: &wgpu::Device) -> Option<Self> {
            let mut kind =
                vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
            let description = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
            // SAFETY: wgpu turns on timeline semaphores for this driver.
            unsafe {
                let raw = device.as_hal::<Vulkan>()?;
                let (shared, card) = (raw.shared_instance(), raw.raw_physical_device());
                let raw = is_nvidia(&device.adapter_info(), shared, card)
                    .then(|| raw.raw_device().clone())?;
                let semaphore = raw.create_semaphore(&description, None).ok()?;
                Some(Self(raw, semaphore))
            }
        }

        /// The number must be greater than any before it.
        pub fn ring_after_next(&self, queue: &wgpu::Queue, number: u64) {
            // SAFETY: the semaphore is this queue's device's.
            if let Some(queue) = unsafe { queue.as_hal::<Vulkan>() } {
                queue.add_signal_semaphore(self.1, Some(number));
            }
        }

        /// Whether it rings for this number in time.
        pub fn hears(&self, number: u64, patience: Duration) -> bool {
            let start = Instant::now();
            loop {
                // SAFETY: the semaphore is the device's, which is never closed.
                match unsafe { self.0.get_semaphore_counter_value(self.1) } {
                    Ok(rung) if rung < number && start.elapsed() < patience => {}
                    // A lost device may give the greatest number.
                    rung => return rung.is_ok_and(|rung| (number..u64::MAX).contains(&rung)),
                }
            }
        }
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

    pub enum Bell {}

    impl Bell {
        pub fn new(_: &wgpu::Device) -> Option<Self> {
            None
        }

        pub fn ring_after_next(&self, _: &wgpu::Queue, _: u64) {}

        pub fn hears(&self, _: u64, _: std::time::Duration) -> bool {
            false
        }
    }

    pub fn open_for_compute(
        _: &wgpu::Adapter,
        _: &wgpu::DeviceDescriptor,
    ) -> Option<(wgpu::Device, wgpu::Queue)> {
        None
    }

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

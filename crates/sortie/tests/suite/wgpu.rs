//! What is wgpu's own: few bindings, an application's device, and the loss of a device.

use std::time::{Duration, Instant};

use sortie::launch::Access;
use sortie::prelude::*;
use sortie::wgpu::{self, BufferUsages};
use sortie::{Error, Kind, Result};

struct Application {
    gpu: wgpu::Device,
    queue: wgpu::Queue,
}

impl Application {
    /// With WebGPU's default limits. There is none without a driver, unless `SORTIE_TEST_DEVICES` demands one.
    fn new() -> Option<Self> {
        (crate::devices().iter()).find(|device| device.name().starts_with("wgpu"))?;
        let instance = wgpu::Instance::default();
        let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
        let (gpu, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
        Some(Self { gpu, queue })
    }

    fn open(&self) -> Result<Device> {
        Device::from_wgpu(&self.gpu, &self.queue)
    }

    fn buffer(&self, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        self.gpu.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    /// The bytes of a slice, as the application reads them.
    fn read(&self, from: wgpu::BufferSlice) -> Vec<u8> {
        let to = self.buffer(from.size(), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let mut encoder = self.gpu.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(from.buffer(), from.offset(), &to, 0, from.size());
        self.queue.submit([encoder.finish()]);
        to.map_async(wgpu::MapMode::Read, .., drop);
        self.gpu.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        to.get_mapped_range(..).unwrap().to_vec()
    }
}

/// Writes three buffers from eight, and gives an item of each.
fn mix(new: impl Fn(u32) -> Buffer<u32>) -> Result<[Option<u32>; 3]> {
    let [a, b, c, d, e, f, g, h] = [1, 20, 300, 4000, 5, 60, 700, 8000].map(&new);
    let [mut x, mut y, mut z] = [1, 2, 3].map(new);
    let outputs = x.iter_mut().zip(y.iter_mut()).zip(z.iter_mut());
    outputs.enumerate().for_each(kernel!(|(i, ((x, y), z))| {
        *x += a[i] + b[i] + c[i];
        *y += d[i] + e[i];
        *z += f[i] + g[i] + h[i];
    }))?;
    Ok([x.get(0)?, y.get(y.len() / 2)?, z.get(z.len() - 1)?])
}

#[test]
fn small_buffers_share_a_binding_and_large_ones_name_the_limit() -> Result<()> {
    let Some(application) = Application::new() else {
        return Ok(());
    };
    let device = application.open()?;
    let small = |len| mix(|n| device.upload(&vec![n; len]).unwrap());
    let expected = [322, 4007, 8763].map(Some);
    assert_eq!(small(1000)?, expected);
    // SAFETY: the launch is refused.
    let large = mix(|_| unsafe { device.uninit(10 << 20).unwrap() });
    let message = large.unwrap_err().to_string();
    let limit = "`max_storage_buffers_per_shader_stage` is 8";
    assert!(message.contains(limit), "{message}");
    assert_eq!(small(7)?, expected);

    let message = device.zeros::<u8>(129 << 20).unwrap_err().to_string();
    assert!(message.contains("at most 134217728 bytes"), "{message}");
    Ok(())
}

#[test]
fn an_application_sees_buffers_in_place() -> Result<()> {
    let Some(application) = Application::new() else {
        return Ok(());
    };
    let device = application.open()?;
    assert!(device.same_device(&application.open()?));
    let mut bytes = device.upload(&[1_u8, 2, 3, 4, 5, 6, 7, 8])?;
    let (head, mut tail) = bytes.split_at_mut(4);
    (tail.iter_mut().zip(head.iter())).for_each(kernel!(|(to, from)| *to += 10 * from))?;
    let tail = bytes.slice(4..);
    let region = tail.region()?;
    // SAFETY: it is only read, inside `with_raw`.
    let slice = unsafe { region.as_wgpu()? };
    let seen = device.with_raw(&[region.bind(Access::Read)], |_| application.read(slice))?;
    assert_eq!(seen, [15, 26, 37, 48]);

    // Work starts although nothing waits for it.
    bytes.copy_from_slice(&[9; 8])?;
    // SAFETY: it is only read, and a stale result does no harm.
    let (slice, start) = (unsafe { bytes.region().as_wgpu()? }, Instant::now());
    while application.read(slice) != [9; 8] {
        assert!(start.elapsed() < Duration::from_secs(60));
    }

    let unfit = application.buffer(16, BufferUsages::VERTEX);
    // SAFETY: it is the address of a buffer, which is refused.
    assert!(unsafe { device.adopt::<u8>(&raw const unfit as usize, 16, ()) }.is_err());
    let elsewhere = Device::open("cpu")?.zeros::<u8>(4)?;
    // SAFETY: it is refused.
    assert!(unsafe { elsewhere.region().as_wgpu() }.is_err());
    Ok(())
}

#[test]
fn rows_of_groups_leave_none_out_and_add_none() -> Result<()> {
    for device in crate::devices()
        .iter()
        .filter(|it| it.name().starts_with("wgpu"))
    {
        // A prime, so that the last row is short.
        let (groups, mut visits) = (65_537, device.zeros::<u32>(65_540)?);
        let counters = visits.as_atomic();
        let visit = kernel!(|group: Group| {
            counters[group.index()].fetch_add(1, Ordering::Relaxed);
        });
        device.groups(groups).lanes(1).for_each(visit)?;
        assert!(visits.to_vec()? == [vec![1; groups], vec![0; 3]].concat());
    }
    Ok(())
}

#[test]
fn a_lost_device_is_an_error() -> Result<()> {
    let Some(application) = Application::new() else {
        return Ok(());
    };
    let device = application.open()?;
    let mut numbers = device.upload(&[1, 2, 3_u32])?;
    application.gpu.destroy();
    let outcomes = [
        numbers.to_vec().map(drop),
        numbers.fill(4).and_then(|()| device.synchronize()),
        device.upload(&vec![0_u8; 1 << 20]).map(drop),
        device.time(|| Ok(())).map(drop),
    ];
    for outcome in outcomes {
        assert!(matches!(outcome, Err(Error::Driver { .. })), "{outcome:?}");
    }
    Ok(())
}

#[test]
fn the_adapter_can_be_held_to_webgpus_defaults() {
    if !crate::is_rerun() {
        crate::rerun(&[("SORTIE_WGPU_LIMITS", "webgpu"), ("SORTIE_DEVICE", "")]);
        return;
    }
    let devices = crate::devices();
    for info in devices.iter().map(Device::info) {
        if info.name.starts_with("wgpu") {
            assert!(!info.f64 && !info.atomics64 && info.subgroup.is_none());
            assert_eq!((info.max_lanes, info.max_buffer), (256, 128 << 20));
        }
    }
    let exact = Device::best_where(|info| info.exact_f64).unwrap().unwrap();
    assert!(!exact.name().starts_with("wgpu"));
    let any_gpu = |it: &Device| it.name().starts_with("wgpu") && it.info().kind != Kind::Cpu;
    assert!(!devices.iter().any(any_gpu) || Device::best().unwrap().info().kind != Kind::Cpu);
}

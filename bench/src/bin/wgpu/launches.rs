//! Many small launches, against wgpu used in the usual way: an encoder and a submit for each.

use anyhow::{Context, Result};
use bytemuck::cast_slice;
use sortie::prelude::*;
use sortie::wgpu::{self, BufferUsages, util::DeviceExt};
use sortie_bench::timing::{batch, race};
use sortie_bench::{Bench, Race, check};

const LAUNCHES: u32 = 1000;

/// The peer is spared its arguments: the factor is in the source, and it has one bind group.
const SAXPY: &str = "
    @group(0) @binding(0) var<storage, read_write> y: array<f32>;
    @group(0) @binding(1) var<storage, read> x: array<f32>;
    @compute @workgroup_size(256) fn saxpy(@builtin(global_invocation_id) id: vec3u) {
        y[id.x] += 2.0 * x[id.x];
    }";

/// The same card as a device of the peer's own, with no validation layer.
fn open(model: &str) -> Result<(wgpu::Device, wgpu::Queue)> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    let adapter = adapters.iter().find(|it| it.get_info().name == model);
    let opening = adapter.context(model.to_owned())?;
    Ok(pollster::block_on(
        opening.request_device(&Default::default()),
    )?)
}

fn plain(model: &str, len: usize) -> Result<impl FnMut() -> Result<f64>> {
    let (device, queue) = open(model)?;
    let buffer = |usage| {
        device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents: cast_slice(&vec![1.0_f32; len]),
            usage: usage | BufferUsages::COPY_DST,
        })
    };
    let [y, x] = [BufferUsages::STORAGE | BufferUsages::COPY_SRC; 2].map(buffer);
    let result = buffer(BufferUsages::MAP_READ);
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(SAXPY.into()),
        }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let bind_group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[(0, &y), (1, &x)].map(|(binding, buffer)| wgpu::BindGroupEntry {
            binding,
            resource: buffer.as_entire_binding(),
        }),
    });
    Ok(move || {
        let submit = |record: &dyn Fn(&mut wgpu::CommandEncoder)| {
            let mut encoder = device.create_command_encoder(&Default::default());
            record(&mut encoder);
            queue.submit([encoder.finish()]);
            Ok(())
        };
        let wait = || Ok(device.poll(wgpu::PollType::wait_indefinitely()).map(drop)?);
        submit(&|encoder| encoder.clear_buffer(&y, 0, None))?;
        wait()?;
        let saxpy = |encoder: &mut wgpu::CommandEncoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &bind_group, &[]);
            pass.dispatch_workgroups(len as u32 / 256, 1, 1);
        };
        let each = batch(LAUNCHES, || submit(&saxpy), wait)?;
        submit(&|encoder| encoder.copy_buffer_to_buffer(&y, 0, &result, 0, None))?;
        result.map_async(wgpu::MapMode::Read, .., drop);
        wait()?;
        check(cast_slice(&result.get_mapped_range(..)?), &expected(len))?;
        result.unmap();
        Ok(each * f64::from(LAUNCHES))
    })
}

fn expected(len: usize) -> Vec<f32> {
    vec![2.0 * LAUNCHES as f32; len]
}

pub fn race_saxpy(bench: &Bench, len: usize) -> Result<Race> {
    let device = &bench.device;
    let (a, x) = (2.0_f32, device.upload(&vec![1.0_f32; len])?);
    let ours = || {
        let mut y: Buffer<f32> = device.zeros(len)?;
        device.synchronize()?;
        let saxpy = || {
            let items = y.iter_mut().zip(&x);
            Ok(items.for_each(kernel!(|(y, x)| *y += a * x))?)
        };
        let each = batch(LAUNCHES, saxpy, || Ok(device.synchronize()?))?;
        check(&y.to_vec()?, &expected(len))?;
        Ok(each * f64::from(LAUNCHES))
    };
    race(ours, plain(&device.info().model, len)?)
}

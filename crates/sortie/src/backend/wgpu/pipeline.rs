//! Builds WGSL into pipelines.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};

use sortie_ir::wgsl::Block;
use wgpu::{BindGroup, BindGroupLayout, BufferBinding, BufferBindingType, ComputePipeline};

use super::{Wgpu, catching};
use crate::cache::CACHE;
use crate::{Error, Result};

/// A source, whose entry point has its name, and the bindings that it declares.
pub(super) struct Shader<'a> {
    pub name: &'a str,
    pub source: &'a str,
    /// The storage buffers of group 0.
    pub writable: &'a [bool],
    pub block: Block,
    pub block_bytes: usize,
}

pub(super) struct Pipeline {
    /// No other pipeline has the same.
    pub number: usize,
    pub compiled: ComputePipeline,
    /// That of group 0.
    pub layout: BindGroupLayout,
    /// Group 1: a block's worth of the parcel, at any offset. Without it the block is immediate.
    pub window: Option<BindGroup>,
}

impl Wgpu {
    pub(super) fn takes_immediate(&self, bytes: usize) -> bool {
        self.features.contains(wgpu::Features::IMMEDIATES)
            && bytes <= self.limits.max_immediate_size as usize
    }

    fn layout(&self, types: &[BufferBindingType], has_dynamic_offset: bool) -> BindGroupLayout {
        let entry = |(&ty, binding)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty,
                has_dynamic_offset,
                min_binding_size: None,
            },
            count: None,
        };
        let entries = &Vec::from_iter(types.iter().zip(0..).map(entry));
        let label = None;
        (self.device).create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries })
    }

    pub(super) fn bind_group<'a>(
        &self,
        layout: &BindGroupLayout,
        ranges: impl IntoIterator<Item = BufferBinding<'a>>,
    ) -> Result<BindGroup> {
        let entry = |(range, binding)| wgpu::BindGroupEntry {
            binding,
            resource: wgpu::BindingResource::Buffer(range),
        };
        let descriptor = wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &Vec::from_iter(ranges.into_iter().zip(0..).map(entry)),
        };
        let create = || self.device.create_bind_group(&descriptor);
        self.attempt("create_bind_group", create)
    }

    /// Builds a shader that keeps inside its bindings, or loads the driver's binary from the cache.
    pub(super) fn pipeline(&self, shader: &Shader) -> Result<Pipeline> {
        static PIPELINES: AtomicUsize = AtomicUsize::new(0);
        let storage = |&writable: &bool| BufferBindingType::Storage {
            read_only: !writable,
        };
        let (layout, window) = self.attempt("create_bind_group_layout", || {
            let types = Vec::from_iter(shader.writable.iter().map(storage));
            let window = match shader.block {
                Block::Immediate => None,
                Block::Uniform => Some(self.layout(&[BufferBindingType::Uniform], true)),
                Block::Storage => Some(self.layout(&[storage(&false)], true)),
            };
            (self.layout(&types, false), window)
        })?;
        let layouts = Vec::from_iter([&layout].into_iter().chain(&window).map(Some));
        let key = [&self.info.model, &self.info.driver, shader.source].map(str::as_bytes);
        let keeps = self.features.contains(wgpu::Features::PIPELINE_CACHE);
        let build = |binary: Option<&[u8]>| {
            let mut log = String::new();
            let build = || self.build(shader, &layouts, (keeps, binary), &mut log);
            let built = catching(&self.device, build);
            self.check().and(built.map_err(|error| Error::Build {
                name: shader.name.into(),
                log: if log.is_empty() {
                    error.to_string()
                } else {
                    log
                },
            }))
        };
        let load = |binary: &[u8]| Ok(build(Some(binary))?.0);
        let compiled = CACHE.get(shader.name, keeps.then_some(&key), load, || {
            let (compiled, cache) = build(None)?;
            let binary = cache.and_then(|cache| cache.get_data());
            Ok((compiled, binary.unwrap_or_default()))
        })?;
        let block = BufferBinding {
            size: NonZero::new(shader.block_bytes as u64),
            ..self.parcel.as_entire_buffer_binding()
        };
        let window = window.map(|layout| self.bind_group(&layout, [block]));
        Ok(Pipeline {
            number: PIPELINES.fetch_add(1, Ordering::Relaxed),
            compiled,
            layout,
            window: window.transpose()?,
        })
    }

    fn build(
        &self,
        shader: &Shader,
        bind_group_layouts: &[Option<&BindGroupLayout>],
        (keeps, data): (bool, Option<&[u8]>),
        log: &mut String,
    ) -> (ComputePipeline, Option<wgpu::PipelineCache>) {
        let (device, label) = (&self.device, Some(shader.name));
        let immediate = (shader.block == Block::Immediate).then_some(shader.block_bytes as u32);
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts,
            immediate_size: immediate.unwrap_or(0),
        });
        let source = wgpu::ShaderSource::Wgsl(shader.source.into());
        let module = wgpu::ShaderModuleDescriptor { label, source };
        let checks = wgpu::ShaderRuntimeChecks::unchecked();
        // SAFETY: Sortie's shaders check their own indices and divisors.
        let module = unsafe { device.create_shader_module_trusted(module, checks) };
        let messages = pollster::block_on(module.get_compilation_info()).messages;
        log.extend(messages.into_iter().map(|it| it.message));
        let cache = wgpu::PipelineCacheDescriptor {
            label,
            data,
            fallback: true,
        };
        // SAFETY: the data came whole from the same driver.
        let cache = keeps.then(|| unsafe { device.create_pipeline_cache(&cache) });
        let compiled = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&layout),
            module: &module,
            entry_point: label,
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[],
                zero_initialize_workgroup_memory: false,
            },
            cache: cache.as_ref(),
        });
        (compiled, cache)
    }
}

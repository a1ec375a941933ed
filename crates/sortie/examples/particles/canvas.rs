//! Plain wgpu: draws points into a texture, and reads that back.

use std::error::Error;

use image::RgbaImage;
use sortie::wgpu;

const SIDE: u32 = 1024;
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

const SHADER: &str = "
    struct Point { @builtin(position) position: vec4f, @location(0) colour: vec4f }

    @vertex fn place(@location(0) position: vec2f, @location(1) velocity: vec2f) -> Point {
        let quick = smoothstep(0.8, 1.0, length(velocity));
        let colour = mix(vec3f(0.35, 0.2, 0.08), vec3f(0.2, 0.35, 0.7), quick);
        return Point(vec4f(position, 0, 1), vec4f(colour, 1));
    }

    @fragment fn shade(point: Point) -> @location(0) vec4f {
        return point.colour;
    }";

pub struct Canvas<'a> {
    device: &'a wgpu::Device,
    pipeline: wgpu::RenderPipeline,
    texture: wgpu::Texture,
    pixels: wgpu::Buffer,
}

fn pipeline(device: &wgpu::Device) -> wgpu::RenderPipeline {
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(SHADER.into()),
    });
    let add = wgpu::BlendComponent {
        dst_factor: wgpu::BlendFactor::One,
        ..wgpu::BlendComponent::REPLACE
    };
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[Some(wgpu::VertexBufferLayout {
                array_stride: size_of::<super::Particle>() as u64,
                step_mode: wgpu::VertexStepMode::Vertex,
                attributes: &wgpu::vertex_attr_array![0 => Float32x2, 1 => Float32x2],
            })],
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(wgpu::ColorTargetState {
                blend: Some(wgpu::BlendState {
                    color: add,
                    alpha: add,
                }),
                ..FORMAT.into()
            })],
        }),
        primitive: wgpu::PrimitiveState {
            topology: wgpu::PrimitiveTopology::PointList,
            ..Default::default()
        },
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}

impl<'a> Canvas<'a> {
    pub fn new(device: &'a wgpu::Device) -> Self {
        let texture = device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d {
                width: SIDE,
                height: SIDE,
                depth_or_array_layers: 1,
            },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: FORMAT,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        let pixels = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: (4 * SIDE * SIDE).into(),
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        Self {
            device,
            pipeline: pipeline(device),
            texture,
            pixels,
        }
    }

    /// The commands that draw so many particles, and fetch the pixels.
    pub fn draw(&self, particles: wgpu::BufferSlice, count: u32) -> wgpu::CommandBuffer {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &self.texture.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations {
                    load: wgpu::LoadOp::Clear(wgpu::Color::BLACK),
                    store: wgpu::StoreOp::Store,
                },
            })],
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_vertex_buffer(0, particles);
        pass.draw(0..count, 0..1);
        drop(pass);
        let rows = wgpu::TexelCopyBufferInfo {
            buffer: &self.pixels,
            layout: wgpu::TexelCopyBufferLayout {
                bytes_per_row: Some(4 * SIDE),
                ..Default::default()
            },
        };
        encoder.copy_texture_to_buffer(self.texture.as_image_copy(), rows, self.texture.size());
        encoder.finish()
    }

    /// Waits for what has been drawn.
    pub fn picture(&self) -> Result<RgbaImage, Box<dyn Error>> {
        self.pixels.map_async(wgpu::MapMode::Read, .., drop);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        let bytes = self.pixels.get_mapped_range(..)?.to_vec();
        Ok(RgbaImage::from_raw(SIDE, SIDE, bytes).expect("it has so many pixels"))
    }
}

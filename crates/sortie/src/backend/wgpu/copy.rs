//! Copies and clears on the device. wgpu takes only whole words and two different buffers, so a
//! shader does the rest. It does small ones too, for a GPU takes longer to turn from dispatches to
//! copies and back than to run it.

use sortie_ir::wgsl::Block;
use wgpu::BufferUsages;

use super::batch::Batch;
use super::pipeline::{Pipeline, Shader};
use super::{Wgpu, base, buffer};
use crate::Result;
use crate::backend::Place;

/// The shader's lanes in a group.
const LANES: usize = 256;
/// The size of its argument.
const SPAN_BYTES: usize = 32;
/// The most bytes that it moves when wgpu could.
const SMALL: usize = 1 << 20;

impl Wgpu {
    /// wgpu lets a dispatch have a buffer twice only if both bindings are writable.
    fn byte_mover(&self, within: bool) -> Result<&Pipeline> {
        let kept = &self.byte_movers[usize::from(within)];
        if let Some(pipeline) = kept.get() {
            return Ok(pipeline);
        }
        let access = if within { "read_write>" } else { "read>" };
        let mut source = include_str!("bytes.wgsl").replace("read>", access);
        let mut block = Block::Uniform;
        if self.takes_immediate(SPAN_BYTES) {
            source = source.replace("@group(1) @binding(0) var<uniform>", "var<immediate>");
            block = Block::Immediate;
        }
        let pipeline = self.pipeline(&Shader {
            name: "bytes",
            source: &source,
            writable: &[true, within],
            block,
            block_bytes: SPAN_BYTES,
        })?;
        Ok(kept.get_or_init(|| pipeline))
    }
}

impl Batch {
    /// Copies between valid ranges that do not overlap, or clears one if there is no source.
    pub unsafe fn copy(
        &mut self,
        gpu: &Wgpu,
        to: Place,
        from: Option<Place>,
        bytes: usize,
    ) -> Result<()> {
        let source = from.unwrap_or(Place::start(base(&gpu.parcel)));
        // SAFETY: the caller vouches for the places.
        let (target, origin) = unsafe { (buffer(to.base), buffer(source.base)) };
        let bindable = (target.usage() & origin.usage()).contains(BufferUsages::STORAGE);
        if (to.offset | source.offset | bytes).is_multiple_of(4) && (bytes > SMALL || !bindable) {
            let (start, size) = (to.offset as u64, Some(bytes as u64));
            if from.is_none() {
                self.encoder(gpu).clear_buffer(target, start, size);
                return Ok(());
            }
            if origin != target {
                let (encoder, from) = (self.encoder(gpu), source.offset as u64);
                encoder.copy_buffer_to_buffer(origin, from, target, start, size);
                return Ok(());
            }
        }
        let skip = to.offset % 4;
        let (words, lead) = ((skip + bytes).div_ceil(4), source.offset.wrapping_sub(skip));
        let spare = 4 * words - skip - bytes;
        let keep = if from.is_some() { usize::MAX } else { 0 };
        let source_word = (lead.cast_signed() >> 2).cast_unsigned();
        let first = to.offset / 4;
        let span = [first, skip, words, spare, source_word, lead % 4, keep, 0];
        let span = span.map(|field| (field as u32).to_le_bytes());
        let (mover, buffers) = (gpu.byte_mover(origin == target)?, [target, origin]);
        let groups = words.div_ceil(LANES) as u64;
        self.dispatch(gpu, mover, buffers.into_iter(), span.as_flattened(), groups)
    }
}

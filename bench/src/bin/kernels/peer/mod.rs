//! The peers: hand-written kernels on a driver.

pub mod cuda;
pub mod opencl;

use anyhow::{Result, anyhow};
use sortie_bench::timing::{batches, median};

/// An argument of a hand-written kernel.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    /// A buffer that holds these bytes.
    Buffer(&'a [u8]),
    /// The bits of a `uint` or a `float`.
    Word(u32),
}

impl<'a> Argument<'a> {
    pub fn buffer<T: bytemuck::Pod>(values: &'a [T]) -> Self {
        Self::Buffer(bytemuck::cast_slice(values))
    }

    pub fn float(value: f32) -> Self {
        Self::Word(value.to_bits())
    }

    pub fn size(value: usize) -> Self {
        Self::Word(value.try_into().expect("every size is below 2^32"))
    }
}

/// A kernel of the `twins` folder. Its first parameter is its output.
pub struct HandWritten<'a> {
    pub source: &'static str,
    pub name: &'static str,
    /// How many lanes it needs, across and down.
    pub lanes: [usize; 2],
    /// Those after the output. They must be what the kernel declares: nothing checks them.
    pub arguments: &'a [Argument<'a>],
}

/// A driver that builds hand-written kernels.
pub trait Driver {
    /// Builds the kernel and uploads its buffers; `output` is what its output starts as.
    fn load(&self, kernel: &HandWritten, output: &[u8]) -> Result<Box<dyn Loaded + '_>>;
}

/// A kernel with its arguments bound.
pub trait Loaded {
    /// Queues a launch in groups of this width and height.
    fn launch(&self, group: [usize; 2]) -> Result<()>;
    fn wait(&self) -> Result<()>;
    fn download(&self, output: &mut [u8]) -> Result<()>;
}

/// The shapes of group worth trying. Every device takes the first.
pub fn shapes(lanes: [usize; 2]) -> &'static [[usize; 2]] {
    match lanes {
        [_, 1] => &[[64, 1], [128, 1], [256, 1], [512, 1], [1024, 1]],
        _ => &[[8, 8], [8, 16], [16, 16], [32, 4], [32, 8], [256, 1]],
    }
}

/// The fastest of the shapes that the device takes.
pub fn best_shape(kernel: &dyn Loaded, shapes: &[[usize; 2]]) -> Result<[usize; 2]> {
    let time = |group| -> Result<f64> {
        let mut sample = batches(|| kernel.launch(group), || kernel.wait());
        sample()?;
        Ok(median(vec![sample()?, sample()?, sample()?]))
    };
    shapes
        .iter()
        .filter_map(|&group| Some((time(group).ok()?, group)))
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, group)| group)
        .ok_or_else(|| anyhow!("the hand-written kernel runs in no shape of group"))
}

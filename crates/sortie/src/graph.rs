//! Sequences of launches that are sent as one.

use crate::backend::Recorder;
use crate::{Device, Result};

/// Remembers a sequence of launches and copies, so that sending it again costs much less.
///
/// Give [`run`](Self::run) the same sequence each time, with whatever scalars have changed. On
/// `cuda` the first run records a CUDA graph, and later runs update the arguments that differ and
/// launch it. A sequence that differs in other ways is recorded anew. Elsewhere, and under
/// `SORTIE_PROFILE`, the work is simply queued. Results and faults are the same either way.
///
/// ```
/// let device = sortie::Device::best()?;
/// let (mut a, mut b) = (device.upload(&[1, 2_u8])?, device.zeros(2)?);
/// let mut graph = device.graph();
/// for _ in 0..3 {
///     graph.run(|| {
///         b.slice_mut(..1).copy_from(a.slice(1..))?;
///         b.slice_mut(1..).copy_from(a.slice(..1))?;
///         a.copy_from(&b)
///     })?;
/// }
/// assert_eq!(a.to_vec()?, [2, 1]);
/// # Ok::<(), sortie::Error>(())
/// ```
pub struct Graph {
    recorder: Option<Box<dyn Recorder>>,
    device: Device,
}

impl Device {
    /// An empty graph for work on this handle's queue.
    pub fn graph(&self) -> Graph {
        Graph {
            recorder: self.queue().recorder(),
            device: self.clone(),
        }
    }
}

/// Sends what was gathered, even if the sequence panics.
struct Recording<'a>(Option<&'a mut Graph>);

impl Recording<'_> {
    fn end(&mut self) -> Result<()> {
        let end = |graph: &mut Graph| graph.device.queue().end_recording(&mut graph.recorder);
        self.0.take().map_or(Ok(()), end)
    }
}

impl Drop for Recording<'_> {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

impl Graph {
    /// Gathers what `sequence` queues on the graph's device, and sends it when that returns. A
    /// wait or an upload inside it sends what came before.
    pub fn run<R>(&mut self, sequence: impl FnOnce() -> Result<R>) -> Result<R> {
        let began = self.device.queue().begin_recording(&mut self.recorder)?;
        let mut recording = Recording(began.then_some(self));
        let result = sequence();
        recording.end().and(result)
    }
}

impl std::fmt::Debug for Graph {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Graph").field(&self.device).finish()
    }
}

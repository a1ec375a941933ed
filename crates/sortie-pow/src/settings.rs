//! How work is fitted to a device, and how its progress is told.

use std::num::NonZeroUsize;

use sortie::Device;

use crate::algorithm::Family;
use crate::randomx::key::DATASET_BYTES;
use crate::{Algorithm, Error, Result};

/// A GPU takes seconds over even one hash, in which a core computes about this many.
const WORTH_A_GPU: u64 = 200;
/// With less free memory, a GPU has too few hashes under way to beat the CPU.
const GPU_MEMORY: usize = 1 << 30;

/// What RandomX keeps of a key. Both modes give the same hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// A cache of 256 MiB, from which each item of the dataset is computed when it is read.
    Light,
    /// The whole dataset too, which is 2,080 MiB.
    Fast,
}

/// Choices that never change a hash. Each that is `None` is fitted to the job and the device.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The device. Without one, `SORTIE_DEVICE` names it; without that, small jobs run on `cpu`
    /// and large ones on the best device.
    pub device: Option<Device>,
    /// The mode of RandomX.
    pub mode: Option<Mode>,
    /// The most hashes that are under way at once. Each has a scratchpad.
    pub batch: Option<NonZeroUsize>,
    /// The launches that CryptoNight's loop, or a RandomX program, is cut into. More make each
    /// shorter, for a GPU that drives a display.
    pub slices: Option<NonZeroUsize>,
    /// The lanes in a group. RandomX runs in teams if it is a multiple of 32.
    pub lanes: Option<NonZeroUsize>,
}

pub(crate) fn has_exact_floats(device: &Device) -> bool {
    device.info().exact_f64 || device.info().caveats.is_empty()
}

impl Settings {
    /// The device for so many hashes.
    pub(crate) fn device_for(&self, algorithm: Algorithm, count: u64) -> Result<Device> {
        // Without its dataset, RandomX is slower on a GPU than on the CPU with one.
        let (uses_floats, buffer) = match algorithm.family() {
            Family::CryptoNight(variant) => (variant.uses_floats(), 0),
            Family::RandomX(_) => (true, DATASET_BYTES as u64),
        };
        if let Some(device) = &self.device {
            if uses_floats && !has_exact_floats(device) {
                let device = device.name();
                return Err(Error::InexactFloats { algorithm, device });
            }
            return Ok(device.clone());
        }
        let cpu = Device::open("cpu")?;
        let named = std::env::var_os("SORTIE_DEVICE").is_some_and(|name| !name.is_empty());
        if !named && count < WORTH_A_GPU * u64::from(cpu.info().compute_units) {
            return Ok(cpu);
        }
        let best = Device::best_where(|info| {
            (info.exact_f64 || !uses_floats) && (named || info.max_buffer >= buffer)
        })?;
        let roomy = |best: &Device| named || best.available_memory() >= GPU_MEMORY;
        Ok(best.filter(roomy).unwrap_or(cpu))
    }
}

/// How far a call has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The hashes whose results have been delivered. In a search, they are those of the first nonces.
    pub finished: u64,
    /// Those, and a share of the ones that are under way.
    pub done: u64,
    /// The hashes in the whole call.
    pub total: u64,
}

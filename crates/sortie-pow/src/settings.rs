//! How work is fitted to a device, and how its progress is told.

use std::num::NonZeroUsize;

use sortie::Device;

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

//! Runs ordinary Rust on any GPU or CPU.

// The macros' output names `::sortie::__private`.
extern crate self as sortie;

pub mod algorithm;
mod backend;
mod buffer;
pub mod build;
mod cache;
mod device;
mod error;
pub mod foreign;
mod graph;
pub mod group;
pub mod iter;
pub mod kernel;
pub mod launch;
pub mod log;
pub mod ops;
mod pool;
pub mod prelude;
mod profile;
mod queue;
pub mod raw;
mod settings;

pub use buffer::{Buffer, HostBuffer, Plain, Slice, SliceMut};
pub use device::{Absent, Device, Info, Kind};
pub use error::{Error, Fault, Result};
pub use graph::Graph;
pub use group::{Group, Shared, Team};
pub use iter::Chain;
pub use kernel::{Code, Kernel, host};
pub use sortie_front::{AtomicF32, AtomicF64, Data};
pub use sortie_ir as ir;
pub use sortie_macros::{device, kernel};

/// What the macros' output is made of.
#[doc(hidden)]
pub mod __private {
    pub use sortie_front::__private::*;

    pub use crate::kernel::{captures, make as kernel};
}

/// The manual's examples run as tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../docs/devices.md")]
    struct Devices;
    #[doc = include_str!("../../../docs/foreign.md")]
    struct Foreign;
    #[doc = include_str!("../../../docs/language.md")]
    struct Language;
    #[doc = include_str!("../../../docs/kernels.md")]
    struct Kernels;
    #[doc = include_str!("../../../docs/faults.md")]
    struct Faults;
    #[doc = include_str!("../../../docs/groups.md")]
    struct Groups;
    #[doc = include_str!("../../../docs/building.md")]
    struct Building;
    #[doc = include_str!("../../../docs/algorithms.md")]
    struct Algorithms;
}

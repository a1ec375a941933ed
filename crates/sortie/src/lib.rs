//! Runs ordinary Rust on any GPU or CPU, on stable Rust and with no SDK.
//!
//! ```
//! use sortie::prelude::*;
//!
//! let device = Device::best()?;
//! let (gain, x) = (2.0, device.upload(&[0.5_f32, 1.5])?);
//! let total: f32 = x.iter().map(kernel!(|&x| gain * x)).sum()?;
//! assert_eq!(total, 4.0);
//! # Ok::<(), sortie::Error>(())
//! ```
//!
//! | To | See |
//! | --- | --- |
//! | open a GPU or the CPU, and put data there | [`Device`], [`Buffer`] |
//! | make a closure into a kernel, and mark what it calls | [`kernel!`], [`macro@device`] |
//! | launch kernels as one fused pass | [`Chain`] |
//! | sort, scan, search and group | [`algorithm`] |
//! | use shared memory, barriers and subgroups | [`Group`] |
//! | learn of a panic in a kernel | [`Error`], [`Fault`] |
//! | launch OpenCL C, CUDA C or PTX | [`foreign`] |
//! | put a kernel together at run time | [`build`] |
//!
//! The feature `jit` compiles kernels that are built at run time to machine code on `cpu`, and
//! `wgpu` adds GPUs through Vulkan, Metal and DirectX 12. The manual, which starts with a
//! tutorial, is in the repository's `docs` folder.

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
/// The version of wgpu that [`Device::from_wgpu`] takes.
#[cfg(feature = "wgpu")]
pub use wgpu;

/// What the macros' output is made of.
#[doc(hidden)]
pub mod __private {
    pub use sortie_front::__private::*;

    pub use crate::kernel::{captures, make as kernel};
}

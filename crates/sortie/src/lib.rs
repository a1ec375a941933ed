//! Runs ordinary Rust on any GPU or CPU.

mod backend;
mod buffer;
mod cache;
mod device;
mod error;
pub mod launch;
pub mod log;
mod pool;
mod queue;
mod settings;

pub use buffer::{Buffer, Slice, SliceMut};
pub use device::{Absent, Device, Info, Kind};
pub use error::{Error, Fault, Result};
pub use sortie_front::Data;
pub use sortie_ir as ir;

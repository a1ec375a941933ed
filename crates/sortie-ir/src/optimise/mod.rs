//! The optimiser.

use crate::Kernel;

/// Makes a kernel smaller and faster, keeping its results and its faults.
pub fn optimise(_kernel: &mut Kernel) {}

/// Moves 64-bit integers whose range allows it to 32 bits. Afterwards an index may be a `U32`.
pub fn narrow(_kernel: &mut Kernel) {}

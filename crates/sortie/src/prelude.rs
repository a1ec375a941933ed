//! What nearly every program needs: `use sortie::prelude::*`.

pub use std::sync::atomic::Ordering;

pub use sortie_macros::{device, kernel};

pub use crate::algorithm::Algorithms;
pub use crate::{Buffer, Chain, Code, Data, Device, Group, Kernel, host};

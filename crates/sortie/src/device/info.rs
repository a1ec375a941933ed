//! What a device has and can do.

use sortie_ir::Target;

use crate::foreign::Language;

/// What sort of processor a device is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// The host's own cores.
    Cpu,
    /// A GPU that shares the host's memory.
    Integrated,
    /// A GPU or other accelerator with its own memory.
    Discrete,
}

/// A device's memory, limits and features.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Info {
    /// The name that opens it, such as `cuda:0`.
    pub name: String,
    /// What its maker calls it.
    pub model: String,
    /// Its driver, with the version.
    pub driver: String,
    /// What sort of processor it is.
    pub kind: Kind,
    /// Its memory in bytes.
    pub memory: u64,
    /// The most bytes in one buffer.
    pub max_buffer: u64,
    /// Its cores or multiprocessors.
    pub compute_units: u32,
    /// The most lanes in a group.
    pub max_lanes: u32,
    /// The lanes in one of its subgroups, if it has them.
    pub subgroup: Option<u32>,
    /// The most shared memory for a group, in bytes.
    pub shared_bytes: u32,
    /// Whether it has `f64`.
    pub f64: bool,
    /// Whether it has `f64`, and no caveat touches that: sums, products, quotients and square
    /// roots are Rust's, bit for bit.
    pub exact_f64: bool,
    /// Whether it has 64-bit atomics.
    pub atomics64: bool,
    /// Whether an atomic addition to a float is one instruction. Elsewhere it is a loop that starts
    /// again whenever another lane came first, so many lanes that add to one float are slow.
    pub adds_floats: bool,
    /// Whether a group that has started keeps running, so that a later group may wait on it.
    pub groups_may_wait: bool,
    /// The languages of the foreign kernels that it takes.
    pub languages: &'static [Language],
    /// The ways in which its floats differ from Rust's. Most devices have none.
    pub caveats: Vec<&'static str>,
}

impl Info {
    /// The part that a target says. A back end fills in the rest.
    pub(crate) fn of(target: &Target) -> Self {
        Self {
            name: String::new(),
            model: String::new(),
            driver: String::new(),
            kind: Kind::Discrete,
            memory: 0,
            max_buffer: 0,
            compute_units: 1,
            max_lanes: target.max_lanes,
            subgroup: target.subgroup,
            shared_bytes: target.shared_bytes,
            f64: target.f64,
            exact_f64: target.f64,
            atomics64: target.atomics64,
            adds_floats: target.adds_floats(),
            groups_may_wait: false,
            languages: &[],
            caveats: Vec::new(),
        }
    }
}

/// A family of which the machine has no usable device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Absent {
    /// Its name, such as `cuda`.
    pub family: &'static str,
    /// Why it has none.
    pub reason: String,
}

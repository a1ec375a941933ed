//! A row of a table: a piece of work, its peer and its sizes.

use crate::Race;
use anyhow::{Result, bail};
use bytemuck::{Pod, bytes_of};
use rayon::prelude::*;
use sortie::Device;
use std::fmt::Debug;

/// From work that only costs its launch to work that no cache holds.
pub const EVERY_SIZE: &[usize] = &[1 << 12, 1 << 16, 1 << 20, 1 << 24, 1 << 28];

/// The kind of device, which settles the peers.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Cpu,
    Cuda,
    OpenCl,
    Wgpu,
}

/// The device under test.
pub struct Bench {
    pub device: Device,
    pub family: Family,
    /// Its place in its family.
    pub index: usize,
}

impl Bench {
    pub(crate) fn open(name: Option<&str>) -> Result<Self> {
        let device = name.map_or_else(Device::best, Device::open)?;
        let (family, index) = device.name().split_once(':').unwrap_or((device.name(), ""));
        let family = match family {
            "cpu" => Family::Cpu,
            "cuda" => Family::Cuda,
            "opencl" => Family::OpenCl,
            "wgpu" => Family::Wgpu,
            other => bail!("{other} has no peers here"),
        };
        let index = index.parse().unwrap_or(0);
        Ok(Self {
            device,
            family,
            index,
        })
    }
}

type Run = dyn Fn(&Bench, usize) -> Result<Race>;

/// Some work and its peer. It takes a line of the table for each of its sizes.
pub struct Row {
    pub(crate) name: String,
    pub(crate) peer: String,
    pub(crate) sizes: Vec<usize>,
    pub(crate) run: Box<Run>,
}

impl Row {
    /// `run` takes a number of items. It must check both sides' results, and time them.
    pub fn new(
        name: impl Into<String>,
        peer: impl Into<String>,
        sizes: &[usize],
        run: impl Fn(&Bench, usize) -> Result<Race> + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            peer: peer.into(),
            sizes: sizes.into(),
            run: Box::new(run),
        }
    }
}

/// Fails unless Sortie's output equals its peer's, bit for bit.
pub fn check<T: Pod + Debug + Sync>(ours: &[T], theirs: &[T]) -> Result<()> {
    if ours.len() != theirs.len() {
        bail!("{} items, but the peer has {}", ours.len(), theirs.len());
    }
    let pairs = ours.par_iter().zip(theirs);
    match pairs.position_first(|(a, b)| bytes_of(a) != bytes_of(b)) {
        Some(i) => bail!(
            "item {i} is {:?}, but the peer has {:?}",
            ours[i],
            theirs[i]
        ),
        None => Ok(()),
    }
}

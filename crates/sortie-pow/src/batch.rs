//! What both families share: a batch of inputs on a device, and the test of a difficulty.

use std::ops::Range;

use sortie::ops::WideMul;
use sortie::prelude::*;

use crate::digest::Digest;
use crate::{Error, Result};

/// Computes one function, a batch at a time.
pub trait Engine {
    /// The most jobs in a batch.
    fn capacity(&self) -> usize;

    /// The outcome of each job.
    fn run(&mut self, batch: &Batch, pulse: Pulse) -> Result<Vec<Outcome>>;
}

/// Is told between launches what share of a batch is done, and may stop it.
pub type Pulse<'a> = &'a mut dyn FnMut(f64) -> Result<()>;

/// Appends the input of the job with a number, and gives its difficulty.
pub type Write<'a> = dyn Fn(u64, &mut Vec<u8>) -> u128 + 'a;

/// One hash to compute.
#[device]
#[derive(Clone, Copy)]
pub struct Job {
    /// Where its input lies in the batch's bytes.
    start: usize,
    end: usize,
    difficulty: [u64; 2],
}

/// A hash, and whether it meets its job's difficulty.
#[device]
#[derive(Clone, Copy)]
pub struct Outcome {
    pub digest: Digest,
    pub meets: bool,
}

#[device]
impl Job {
    pub fn input<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        &bytes[self.start..self.end]
    }

    pub fn judge(&self, digest: Digest) -> Outcome {
        Outcome {
            digest,
            meets: meets(digest, self.difficulty),
        }
    }
}

/// Whether the product of a hash and a difficulty is below 2^256.
#[device]
pub fn meets(digest: Digest, difficulty: [u64; 2]) -> bool {
    let mut product = [0_u64; 6];
    for row in 0..2 {
        for column in 0..4 {
            let (low, high) = digest[column].mul_wide(difficulty[row]);
            let (mut carry, at) = (((high as u128) << 64) | low as u128, row + column);
            for word in &mut product[at..] {
                carry += *word as u128;
                (*word, carry) = (carry as u64, carry >> 64);
            }
        }
    }
    product[4] | product[5] == 0
}

/// Jobs on a device.
pub struct Batch {
    pub numbers: Range<u64>,
    pub bytes: Buffer<u8>,
    pub jobs: Buffer<Job>,
}

impl Batch {
    /// Uploads the jobs with these numbers.
    pub fn new(device: &Device, numbers: Range<u64>, write: &Write) -> Result<Self> {
        let mut bytes = Vec::new();
        let jobs = Vec::from_iter(numbers.clone().map(|number| {
            let start = bytes.len();
            let difficulty = write(number, &mut bytes);
            let difficulty = [difficulty as u64, (difficulty >> 64) as u64];
            Job {
                start,
                end: bytes.len(),
                difficulty,
            }
        }));
        Ok(Self {
            numbers,
            bytes: device.upload(&bytes)?,
            jobs: device.upload(&jobs)?,
        })
    }
}

/// How many things of `size` bytes one buffer can hold now. A tenth of the memory is left to
/// others, if that leaves one.
pub fn room_for(device: &Device, what: &'static str, size: usize) -> Result<usize> {
    let (free, largest) = (device.available_memory(), device.info().max_buffer as usize);
    let room = free.min(largest);
    if room < size {
        return Err(Error::TooLittleMemory {
            what,
            device: device.name(),
            needed: size,
            room,
        });
    }
    Ok(((free - free / 10).min(largest) / size).max(1))
}

/// Cuts `0..len` into about equal parts, of which none is empty.
pub fn cut(len: usize, parts: usize) -> impl Iterator<Item = Range<usize>> {
    let parts = parts.min(len);
    (0..parts).map(move |part| part * len / parts..(part + 1) * len / parts)
}

/// The index of this lane in its launch.
#[device]
pub fn lane_index(group: &Group) -> usize {
    group.index() * group.lanes() + group.lane()
}

//! The three things that users ask for: hash, verify and search.

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};

use rayon::prelude::*;
use sortie::Device;

use crate::algorithm::Family;
use crate::batch::{Batch, Engine, Write};
use crate::digest::bytes_of;
use crate::{Error, Function, Hash, Progress, Result, Settings, cryptonight, randomx};

/// The bytes in a scratchpad of `cn-heavy`.
const LARGEST_PAD: usize = 4 << 20;
/// The claims at one height that repay a GPU for compiling its program.
const WORTH_COMPILING: usize = 4096;
/// Fewer heights are compiled and run sooner than a batch that interprets their programs.
const WORTH_POOLING: usize = 8;

/// That an input has a hash, and perhaps that the hash meets a difficulty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    /// The function.
    pub function: Function,
    /// Its input.
    pub input: Vec<u8>,
    /// The hash that is claimed.
    pub hash: Hash,
    /// A number whose product with the hash must be below 2^256.
    pub difficulty: Option<u128>,
}

/// What came of checking a [`Claim`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It holds.
    Valid,
    /// The input has this other hash.
    WrongHash(Hash),
    /// The hash is right, but does not meet the difficulty.
    TooWeak,
    /// It cannot be checked, for this reason.
    Malformed(Error),
}

type Watcher = Box<dyn FnMut(Progress) -> ControlFlow<()> + Send>;

/// A function, and the places of the claims that name it, or that differ from it only in height.
type Claims<'a> = (&'a Function, Vec<usize>);

/// Computes hashes. It keeps the caches and datasets of the last two RandomX keys.
#[derive(Default)]
pub struct Hasher {
    /// How later calls are run.
    pub settings: Settings,
    keys: randomx::Keys,
    watcher: Option<Watcher>,
}

/// Some hashes of one function, which are numbered from 0.
struct Work<'a> {
    function: &'a Function,
    /// None, one for all the hashes, or that of each.
    heights: &'a [u64],
    count: u64,
    /// The hashes of the call that come before these, and all that it has.
    before: (u64, u64),
    write: &'a Write<'a>,
}

impl<'a> Work<'a> {
    /// All the hashes of a call.
    fn alone(function: &'a Function, count: u64, write: &'a Write<'a>) -> Self {
        let before = (0, count);
        Self {
            function,
            heights: function.height.as_slice(),
            count,
            before,
            write,
        }
    }
}

impl Hasher {
    /// A hasher that fits everything to the job.
    pub fn new() -> Self {
        Self::default()
    }

    /// A hasher that runs on this device.
    pub fn on(device: &Device) -> Self {
        let mut hasher = Self::new();
        hasher.settings.device = Some(device.clone());
        hasher
    }

    /// Calls `watcher` between launches. If it breaks, the call ends with [`Error::Stopped`].
    pub fn watch(&mut self, watcher: impl FnMut(Progress) -> ControlFlow<()> + Send + 'static) {
        self.watcher = Some(Box::new(watcher));
    }

    /// Does ahead of time what a RandomX key needs, as for a large job.
    pub fn prepare(&mut self, function: &Function) -> Result<()> {
        if let Family::RandomX(variant) = function.algorithm.family() {
            let key = function
                .key
                .as_ref()
                .ok_or(Error::MissingKey(function.algorithm))?;
            let device = self.settings.device_for(function.algorithm, u64::MAX)?;
            let job = (usize::MAX, self.settings.mode);
            self.keys.get(&device, variant, key, job, &mut |_| Ok(()))?;
        }
        Ok(())
    }

    /// The hash of one input.
    pub fn hash(&mut self, function: &Function, input: &[u8]) -> Result<Hash> {
        Ok(self.hash_all(function, &[input])?[0])
    }

    /// The hash of each input.
    pub fn hash_all(
        &mut self,
        function: &Function,
        inputs: &[impl AsRef<[u8]>],
    ) -> Result<Vec<Hash>> {
        inputs
            .iter()
            .try_for_each(|input| function.check(input.as_ref()))?;
        let write = &|number, bytes: &mut Vec<u8>| {
            bytes.extend_from_slice(inputs[number as usize].as_ref());
            1
        };
        let (count, mut hashes) = (inputs.len() as u64, Vec::with_capacity(inputs.len()));
        self.run(Work::alone(function, count, write), &mut |_, hash, _| {
            hashes.push(hash);
            ControlFlow::Continue(())
        })?;
        Ok(hashes)
    }

    /// The verdict on each claim. Those of one function are checked together, wherever they stand.
    ///
    /// ```
    /// use sortie_pow::{Claim, Function, Hasher, Verdict};
    ///
    /// let (mut hasher, function) = (Hasher::new(), Function::new("cn/upx2".parse()?));
    /// let hash = hasher.hash(&function, b"abc")?;
    /// let claim = Claim { function, input: b"abd".into(), hash, difficulty: None };
    /// assert!(matches!(hasher.verify(&[claim])?[..], [Verdict::WrongHash(_)]));
    /// # Ok::<(), sortie_pow::Error>(())
    /// ```
    pub fn verify(&mut self, claims: &[Claim]) -> Result<Vec<Verdict>> {
        let mut verdicts = vec![Verdict::Valid; claims.len()];
        let mut groups = HashMap::<_, Vec<usize>>::new();
        for (index, claim) in claims.iter().enumerate() {
            match claim
                .function
                .check(&claim.input)
                .and(positive(claim.difficulty.unwrap_or(1)))
            {
                Ok(()) => groups.entry(&claim.function).or_default().push(index),
                Err(error) => verdicts[index] = Verdict::Malformed(error),
            }
        }
        let mut groups = Vec::from_iter(groups);
        self.pool_heights(&mut groups)?;
        // Functions that may share a dataset come one after the other.
        groups.sort_by_key(|(function, _)| {
            (&function.key, function.algorithm.name(), function.height)
        });
        let total = groups.iter().map(|(_, members)| members.len() as u64).sum();
        let mut before = (0, total);
        let mut groups = &groups[..];
        while !groups.is_empty() {
            let wave = groups
                .split_off(..self.side_by_side(groups)?)
                .unwrap_or_default();
            let judged = match wave {
                [group] => vec![self.judge(claims, group, before)],
                _ => {
                    let settings = &self.settings;
                    let judge = |group: &Claims| {
                        let mut hasher = Self::new();
                        hasher.settings = settings.clone();
                        let device = settings.device_for(group.0.algorithm, 1)?;
                        hasher.settings.device = Some(device.new_queue()?);
                        hasher.judge(claims, group, before)
                    };
                    wave.par_iter().map(judge).collect()
                }
            };
            for ((_, members), judged) in wave.iter().zip(judged) {
                for (&index, verdict) in members.iter().zip(judged?) {
                    verdicts[index] = verdict;
                }
                before.0 += members.len() as u64;
            }
            if wave.len() > 1 {
                tell(&mut self.watcher, before, 0)?;
            }
        }
        Ok(verdicts)
    }

    /// Makes one group of the heights that have few claims, if they are many and go to a GPU. It
    /// interprets their programs in one batch, where it would else compile and wait for each.
    fn pool_heights(&self, groups: &mut Vec<Claims>) -> Result<()> {
        let is_rare = |(function, members): &Claims| {
            function.height.is_some() && members.len() < WORTH_COMPILING
        };
        let rare = Vec::from_iter(groups.iter().filter(|group| is_rare(group)));
        if rare.len() < WORTH_POOLING {
            return Ok(());
        }
        let function = rare[0].0;
        let members = Vec::from_iter(rare.iter().flat_map(|group| group.1.iter().copied()));
        let device = (self.settings).device_for(function.algorithm, members.len() as u64)?;
        if !device.runs_native() {
            groups.retain(|group| !is_rare(group));
            groups.push((function, members));
        }
        Ok(())
    }

    /// How many of the first groups to check at once. In a list of `cn/r` blocks each claim has a
    /// function of its own, and one at a time would leave all cores but one idle, or nearly all of a
    /// GPU. Each has a thread and a queue.
    fn side_by_side(&self, groups: &[Claims]) -> Result<usize> {
        let device = self.settings.device_for(groups[0].0.algorithm, 1)?;
        if self.settings.batch.is_some() {
            return Ok(1);
        }
        let (cores, mut pads) = (rayon::current_num_threads(), 0);
        let room = device.available_memory() / 2 / LARGEST_PAD;
        let is_small = |(function, members): &&Claims| {
            pads += members.len();
            let is_cryptonight = matches!(function.algorithm.family(), Family::CryptoNight(_));
            is_cryptonight && members.len() < cores && pads <= room
        };
        Ok(groups
            .iter()
            .take(4 * cores)
            .take_while(is_small)
            .count()
            .max(1))
    }

    /// The verdict on each claim of a group.
    fn judge(
        &mut self,
        claims: &[Claim],
        (function, members): &Claims,
        before: (u64, u64),
    ) -> Result<Vec<Verdict>> {
        let claim = |number| &claims[members[number as usize]];
        let write = &|number, bytes: &mut Vec<u8>| {
            bytes.extend_from_slice(&claim(number).input);
            claim(number).difficulty.unwrap_or(1)
        };
        let (count, mut verdicts) = (members.len() as u64, Vec::new());
        let mut heights =
            Vec::from_iter(members.iter().filter_map(|&at| claims[at].function.height));
        if heights.iter().all(|&height| height == heights[0]) {
            heights.truncate(1);
        }
        let work = Work {
            function,
            heights: &heights,
            count,
            before,
            write,
        };
        self.run(work, &mut |number, hash, meets| {
            verdicts.push(match (hash == claim(number).hash, meets) {
                (false, _) => Verdict::WrongHash(hash),
                (true, false) => Verdict::TooWeak,
                (true, true) => Verdict::Valid,
            });
            ControlFlow::Continue(())
        })?;
        Ok(verdicts)
    }

    /// Writes each nonce of a range into a blob, and calls `found` in rising order with those whose
    /// hash meets the difficulty, until it breaks. The range may end at 2^32.
    ///
    /// ```
    /// use std::ops::ControlFlow;
    /// use sortie_pow::{Function, Hasher};
    ///
    /// let (function, mut first) = (Function::new("cn/upx2".parse()?), None);
    /// Hasher::new().search(&function, &[0; 76], 16, 0..100, |_nonce, hash| {
    ///     first = Some(hash);
    ///     ControlFlow::Break(())
    /// })?;
    /// assert!(first.is_some_and(|hash| hash[31] < 16));
    /// # Ok::<(), sortie_pow::Error>(())
    /// ```
    pub fn search(
        &mut self,
        function: &Function,
        blob: &[u8],
        difficulty: u128,
        nonces: Range<u64>,
        mut found: impl FnMut(u32, Hash) -> ControlFlow<()>,
    ) -> Result<()> {
        let (Range { start, end }, offset) = (nonces, function.algorithm.nonce_offset());
        if start > end || end > 1 << 32 {
            return Err(Error::BadRange { start, end });
        }
        if blob.len() < offset + 4 {
            return Err(Error::ShortBlob {
                offset,
                len: blob.len(),
            });
        }
        function.check(blob).and(positive(difficulty))?;
        let nonce = |number| (start + number) as u32;
        let write = &|number, bytes: &mut Vec<u8>| {
            let at = bytes.len() + offset;
            bytes.extend_from_slice(blob);
            bytes[at..at + 4].copy_from_slice(&nonce(number).to_le_bytes());
            difficulty
        };
        let count = end - start;
        self.run(
            Work::alone(function, count, write),
            &mut |number, hash, meets| match meets {
                true => found(nonce(number), hash),
                false => ControlFlow::Continue(()),
            },
        )
    }

    /// Gives `take` the number of each input in order, its hash, and whether that meets its difficulty.
    fn run(
        &mut self,
        work: Work,
        take: &mut dyn FnMut(u64, Hash, bool) -> ControlFlow<()>,
    ) -> Result<()> {
        let Work {
            function,
            heights,
            count,
            before,
            write,
        } = work;
        if count == 0 {
            return Ok(());
        }
        let device = self.settings.device_for(function.algorithm, count)?;
        let Self {
            settings,
            keys,
            watcher,
        } = self;
        let mut tell =
            |finished, under_way| tell(watcher, (before.0 + finished, before.1), under_way);
        tell(0, 0)?;
        let wanted = usize::try_from(count).unwrap_or(usize::MAX);
        let mut engine: Box<dyn Engine> = match function.algorithm.family() {
            Family::CryptoNight(variant) => {
                let engine = cryptonight::Engine::new(&device, variant, heights, wanted, settings);
                Box::new(engine?)
            }
            Family::RandomX(variant) => {
                let key = function.key.as_deref().unwrap_or_default();
                let key = keys.get(&device, variant, key, (wanted, settings.mode), &mut |_| {
                    tell(0, 0)
                })?;
                Box::new(randomx::Engine::new(
                    &device, variant, key, wanted, settings,
                )?)
            }
        };
        // Equal batches, since a small last one would take nearly as long as the others.
        let size = count.div_ceil(count.div_ceil(engine.capacity() as u64));
        for first in (0..count).step_by(size as usize) {
            let end = count.min(first + size);
            let batch = Batch::new(&device, first..end, write)?;
            let pulse = &mut |share| tell(first, ((end - first - 1) as f64 * share) as u64);
            for (number, outcome) in (first..).zip(engine.run(&batch, pulse)?) {
                if take(number, bytes_of(&outcome.digest), outcome.meets).is_break() {
                    return Ok(());
                }
            }
            tell(end, 0)?;
        }
        Ok(())
    }
}

/// Shows a watcher how many hashes of all are finished, and how many more are as good as done.
fn tell(
    watcher: &mut Option<Watcher>,
    (finished, total): (u64, u64),
    under_way: u64,
) -> Result<()> {
    let progress = Progress {
        finished,
        done: finished + under_way,
        total,
    };
    match watcher.as_mut().map(|watcher| watcher(progress)) {
        Some(ControlFlow::Break(())) => Err(Error::Stopped),
        _ => Ok(()),
    }
}

fn positive(difficulty: u128) -> Result<()> {
    if difficulty == 0 {
        Err(Error::ZeroDifficulty)
    } else {
        Ok(())
    }
}

//! What all handles to one device share, and how devices are found by name.

use std::any::{Any, TypeId};
use std::cmp::Reverse;
use std::sync::{LazyLock, OnceLock};

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use sortie_ir::Target;

use super::{Absent, Info, Kind};
use crate::backend::{self, Backend, Connect, FAMILIES, Found, Stream};
use crate::pool::Pool;
use crate::{Error, Result};

type Key = (usize, u128, TypeId);
type Kept = dyn Any + Send + Sync;

/// One device's context, kernels and free memory. It lasts as long as the process.
pub(crate) struct Card {
    pub info: Info,
    pub target: Target,
    pub pool: Pool,
    /// Whether kernels from macros run as native code, on values in Rust's own layout.
    pub native: bool,
    /// Whether its places are addresses on the host.
    pub on_host: bool,
    /// The streams of closed queues, which with their pinned memory are slow to make.
    pub streams: Mutex<Vec<Box<dyn Stream>>>,
    /// Free blocks of host memory that its kernels can write.
    pub visible: Mutex<Vec<backend::Visible>>,
    /// See [`backend::Family::invited`].
    invited: bool,
    connect: Connect,
    backend: OnceLock<Box<dyn Backend>>,
    kept: RwLock<FxHashMap<Key, &'static Kept>>,
}

static CPU: LazyLock<Card> = LazyLock::new(|| Card::host("cpu", true));
static INTERPRETER: LazyLock<Card> = LazyLock::new(|| Card::host("cpu:ir", false));
static COMPILER: LazyLock<Card> = LazyLock::new(|| Card::host("cpu:jit", false));

/// The devices of a family. Its driver is not loaded until they are asked for.
fn family(index: usize) -> Result<&'static [Card], &'static String> {
    static FOUND: [OnceLock<Result<Vec<Card>, String>>; FAMILIES.len()] =
        [const { OnceLock::new() }; FAMILIES.len()];
    let family = &FAMILIES[index];
    let card = |found| Card {
        invited: family.invited,
        ..Card::new(found)
    };
    let discover = || Ok((family.discover)()?.into_iter().map(card).collect());
    FOUND[index].get_or_init(discover).as_deref()
}

impl Card {
    pub fn new(found: Found) -> Self {
        Self {
            pool: Pool::new(&found.info),
            info: found.info,
            target: found.target,
            native: false,
            on_host: false,
            streams: Mutex::default(),
            visible: Mutex::default(),
            invited: false,
            connect: found.connect,
            backend: OnceLock::new(),
            kept: RwLock::default(),
        }
    }

    fn host(name: &str, native: bool) -> Self {
        Self {
            native,
            on_host: true,
            ..Self::new(backend::host(name, name != "cpu:ir"))
        }
    }

    pub fn all() -> impl Iterator<Item = &'static Self> {
        let others = (0..FAMILIES.len()).flat_map(|index| family(index).unwrap_or_default());
        std::iter::once(&*CPU).chain(others)
    }

    pub fn absent() -> impl Iterator<Item = Absent> {
        FAMILIES.iter().enumerate().filter_map(|(index, each)| {
            Some(Absent {
                family: each.name,
                reason: family(index).err()?.clone(),
            })
        })
    }

    /// Higher is better. Among equals the first listed wins, which puts `cpu` before a driver for
    /// the same cores, and a card's own driver before its OpenCL.
    fn rank(&self) -> impl Ord + use<> {
        let (exact, gpu) = (self.info.caveats.is_empty(), self.info.kind != Kind::Cpu);
        (gpu && (exact || self.invited), exact, self.info.kind)
    }

    /// Every device, the best first. A driver is loaded only once no device of an earlier one is
    /// left that nothing could outrank.
    pub fn ranked() -> impl Iterator<Item = &'static Self> {
        let unbeaten = |it: &&Self| it.info.caveats.is_empty() && it.info.kind == Kind::Discrete;
        let others = std::iter::once_with(move || {
            let mut cards = Vec::from_iter(Self::all().filter(|card| !unbeaten(card)));
            cards.sort_by_key(|card| Reverse(card.rank()));
            cards
        });
        Self::all().filter(unbeaten).chain(others.flatten())
    }

    pub fn named(name: &str) -> Result<&'static Self> {
        let prefix = name.split_once(':').map_or(name, |(prefix, _)| prefix);
        let index = FAMILIES.iter().position(|family| family.name == prefix);
        let found = match (name, index.map(family)) {
            ("cpu", _) => Ok(Some(&*CPU)),
            ("cpu:ir", _) => Ok(Some(&*INTERPRETER)),
            ("cpu:jit", _) if cfg!(feature = "jit") => Ok(Some(&*COMPILER)),
            (_, None) => Ok(None),
            (_, Some(cards)) => cards.map(|cards| {
                let fits = |card: &&Self| name == prefix || name == card.info.name;
                let rank = |card: &&Self| Reverse((card.rank(), card.info.compute_units));
                cards.iter().filter(fits).min_by_key(rank)
            }),
        };
        found.ok().flatten().ok_or_else(|| Error::UnknownDevice {
            name: name.into(),
            reason: found.err().cloned(),
            known: Self::all().map(|card| card.info.name.clone()).collect(),
        })
    }

    pub fn backend(&self) -> Result<&dyn Backend> {
        if let Some(backend) = self.backend.get() {
            return Ok(&**backend);
        }
        let backend = (self.connect)()?;
        Ok(&**self.backend.get_or_init(|| backend))
    }

    pub fn recall(&self, key: &Key) -> Option<&'static Kept> {
        self.kept.read().get(key).copied()
    }

    pub fn remember(&self, key: Key, value: Box<Kept>) -> &'static Kept {
        let mut kept = self.kept.write();
        *kept.entry(key).or_insert_with(|| Box::leak(value))
    }

    pub fn out_of_memory(&self, bytes: u128) -> Error {
        let (name, most) = (&self.info.name, self.info.max_buffer);
        let device = match bytes > most.into() && bytes <= self.info.memory.into() {
            true => format!("{name}, whose buffers hold at most {most} bytes,"),
            false => name.clone(),
        };
        Error::OutOfMemory { device, bytes }
    }
}

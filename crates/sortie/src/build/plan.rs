//! What tells one built function from another, and the kernels that were compiled with them.

use std::any::{Any, TypeId};
use std::hash::{BuildHasher, Hash, Hasher};
use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};

use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use sortie_front::{Argument, Recipe};

use crate::kernel::{Binder, Describer};
use crate::{Device, Error, Result};

const MOST_STEPS: usize = 1 << 20;
const DEEPEST: usize = 1000;
/// A function counts each time that it is captured, so a few levels of them can make very many.
const MOST_PLANS: usize = 1000;

pub(super) type Describe = fn(&mut Describer) -> Argument;

/// All of a built function but the values that it captured.
pub(crate) struct Plan {
    pub(super) recipe: Arc<Recipe>,
    pub(super) captures: Vec<Describe>,
    words: Vec<usize>,
    hash: u64,
    /// How deep its branches, loops and blocks nest.
    depth: usize,
}

impl Plan {
    pub(super) fn new(
        recipe: Arc<Recipe>,
        captures: Vec<Describe>,
        words: Vec<usize>,
        depth: usize,
    ) -> Self {
        Self {
            recipe,
            captures,
            hash: FxBuildHasher.hash_one(&words),
            words,
            depth,
        }
    }

    /// Adds it to a launch, unless that would take the compiler past its limits.
    pub(super) fn bind<'b>(self: &'b Arc<Self>, binder: &mut Binder<'b>) -> Result<()> {
        let limits = [
            (self.recipe.values, MOST_STEPS, "steps in a built function"),
            (self.depth, DEEPEST, "levels of nesting in a built function"),
            (
                binder.plans.len() + 1,
                MOST_PLANS,
                "uses of built functions in a launch",
            ),
        ];
        if let Some((_, most, what)) = limits.into_iter().find(|(count, most, _)| count > most) {
            return Err(Error::InvalidArgument(format!(
                "there are over {most} {what}: split the work, or write it as a loop"
            )));
        }
        binder.plans.push(self);
        Ok(())
    }
}

impl PartialEq for Plan {
    fn eq(&self, other: &Self) -> bool {
        self.words == other.words
    }
}

impl Eq for Plan {}

impl Hash for Plan {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.hash.hash(hasher);
    }
}

/// A program can build functions without end, so only the latest kernels stay loaded.
const KEPT: NonZeroUsize = NonZeroUsize::new(512).unwrap();

type Key = (usize, (usize, u128), TypeId, Vec<Arc<Plan>>);
type Kept = Arc<dyn Any + Send + Sync>;

static KERNELS: LazyLock<Mutex<LruCache<Key, Kept>>> =
    LazyLock::new(|| Mutex::new(LruCache::new(KEPT)));

/// As [`Device::cached`], for a kernel that calls built functions.
pub(crate) fn cached<T: Any + Send + Sync>(
    device: &Device,
    key: (usize, u128),
    plans: &[&Arc<Plan>],
    make: impl FnOnce() -> Result<T>,
) -> Result<Arc<T>> {
    let card = std::ptr::from_ref(device.card()).addr();
    let plans = plans.iter().map(|&plan| plan.clone()).collect();
    let key = (card, key, TypeId::of::<T>(), plans);
    let known = KERNELS.lock().get(&key).cloned();
    if let Some(Ok(known)) = known.map(Arc::downcast) {
        return Ok(known);
    }
    let made = Arc::new(make()?);
    // Unloading a kernel may wait for its device, so the lock is given up first.
    let evicted = KERNELS.lock().push(key, made.clone());
    drop(evicted);
    Ok(made)
}

//! Devices: finding them, and the handle through which work reaches one.

mod card;
#[cfg(feature = "wgpu")]
mod graphics;
mod info;
mod wait;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sortie_ir::Target;

pub(crate) use card::Card;
pub use info::{Absent, Info, Kind};

use crate::Result;
use crate::queue::Queue;
use crate::settings::{self, SETTINGS};

/// A handle to a GPU or to the CPU, with a queue of work.
///
/// Each opened handle has its own queue and its own faults, and its clones share them. Handles to
/// one device share its kernels, and may use each other's buffers.
///
/// ```
/// let device = sortie::Device::best()?;
/// let numbers = device.upload(&[1, 2, 3_u32])?;
/// assert_eq!(numbers.slice(1..).to_vec()?, [2, 3]);
/// # Ok::<(), sortie::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(Arc<Handle>);

struct Handle {
    queue: Arc<Queue>,
    /// The bytes in this handle's buffers, and the most that there may be.
    used: AtomicUsize,
    limit: AtomicUsize,
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.queue.close();
    }
}

impl Device {
    /// Opens the device that `SORTIE_DEVICE` names, or else the best that works: a GPU that keeps
    /// Rust's rules for floats, then with the feature `wgpu` any GPU, and otherwise `cpu`.
    pub fn best() -> Result<Self> {
        Self::best_where(|_| true)?.map_or_else(|| Self::open("cpu"), Ok)
    }

    /// As [`best`](Self::best), among the devices that have what some work needs. The one that
    /// `SORTIE_DEVICE` names is passed over too if it does not fit.
    ///
    /// ```
    /// let device = sortie::Device::best_where(|info| info.exact_f64)?.expect("`cpu` has it");
    /// assert!(device.info().f64);
    /// # Ok::<(), sortie::Error>(())
    /// ```
    pub fn best_where(fits: impl Fn(&Info) -> bool) -> Result<Option<Self>> {
        if let Some(name) = settings::path("SORTIE_DEVICE") {
            let named = Card::named(&name.to_string_lossy())?;
            if fits(&named.info) {
                return Self::new(named).map(Some);
            }
        }
        let mut fitting = Card::ranked().filter(|card| fits(&card.info));
        Ok(fitting.find_map(Self::try_new))
    }

    /// Opens `cpu`, `cuda:N`, `opencl:N` or `wgpu:N`. A bare family means its best device.
    ///
    /// `cpu:ir` is for tests: it interprets the IR that a GPU would be given. With the feature
    /// `jit`, `cpu:jit` compiles that IR to machine code.
    pub fn open(name: &str) -> Result<Self> {
        Self::new(Card::named(name)?)
    }

    /// Opens every device that works, starting with `cpu`.
    pub fn all() -> Vec<Self> {
        Card::all().filter_map(Self::try_new).collect()
    }

    /// Describes every device without opening it, and says why each other family is absent.
    pub fn survey() -> (Vec<&'static Info>, Vec<Absent>) {
        let present = Card::all().map(|card| &card.info);
        (present.collect(), Card::absent().collect())
    }

    /// Opens the same device again, with a queue of its own whose work can overlap this one's.
    pub fn new_queue(&self) -> Result<Self> {
        Self::new(self.card())
    }

    pub(crate) fn new(card: &'static Card) -> Result<Self> {
        Ok(Self(Arc::new(Handle {
            queue: Queue::new(card)?,
            used: AtomicUsize::new(0),
            limit: AtomicUsize::new(SETTINGS.memory.unwrap_or(usize::MAX)),
        })))
    }

    fn try_new(card: &'static Card) -> Option<Self> {
        let name = &card.info.name;
        let tell = |error: &_| crate::log::note(format_args!("{name} cannot be opened: {error}"));
        Self::new(card).inspect_err(tell).ok()
    }

    /// The name that opens it, such as `cuda:0`.
    pub fn name(&self) -> &'static str {
        &self.info().name
    }

    /// Its memory, limits and features.
    #[inline]
    pub fn info(&self) -> &'static Info {
        &self.card().info
    }

    /// What the compiler knows about it.
    #[inline]
    pub fn target(&self) -> &'static Target {
        &self.card().target
    }

    /// Whether kernels from macros run as native code, on buffers in Rust's own layout.
    #[inline]
    pub fn runs_native(&self) -> bool {
        self.card().native
    }

    /// Whether two handles are to one device, so that a launch may mix their buffers.
    #[inline]
    pub fn same_device(&self, other: &Self) -> bool {
        std::ptr::eq(self.card(), other.card())
    }

    /// Waits for all queued work, and gives the oldest fault that no wait has reported.
    pub fn synchronize(&self) -> Result<()> {
        self.queue().synchronize()
    }

    /// Caps the bytes in the buffers that this handle and its clones make from now on.
    pub fn set_memory_limit(&self, bytes: usize) {
        self.0.limit.store(bytes, Ordering::Relaxed);
    }

    /// The bytes that new buffers may take, as far as this process knows.
    pub fn available_memory(&self) -> usize {
        let limit = self.0.limit.load(Ordering::Relaxed);
        let left = limit.saturating_sub(self.0.used.load(Ordering::Relaxed));
        left.min(self.card().pool.available())
    }

    /// The most bytes that were in use at once since the last call, in the buffers and scratch
    /// memory of all of this process's handles to the device.
    ///
    /// ```
    /// let device = sortie::Device::best()?;
    /// drop(device.zeros::<u8>(1 << 20)?);
    /// assert!(device.take_peak_memory() >= 1 << 20);
    /// assert!(device.take_peak_memory() < 1 << 20);
    /// # Ok::<(), sortie::Error>(())
    /// ```
    pub fn take_peak_memory(&self) -> usize {
        self.card().pool.take_peak()
    }

    /// Counts a new buffer against the limit, if it fits.
    pub(crate) fn charge(&self, bytes: usize) -> bool {
        let (order, limit) = (Ordering::Relaxed, self.0.limit.load(Ordering::Relaxed));
        let add = |used: usize| used.checked_add(bytes).filter(|&used| used <= limit);
        self.0.used.fetch_update(order, order, add).is_ok()
    }

    pub(crate) fn refund(&self, bytes: usize) {
        self.0.used.fetch_sub(bytes, Ordering::Relaxed);
    }

    #[inline]
    pub(crate) fn card(&self) -> &'static Card {
        self.0.queue.card
    }

    #[inline]
    pub(crate) fn queue(&self) -> &Queue {
        &self.0.queue
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Device").field(&self.name()).finish()
    }
}

/// The name and the model.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({})", self.name(), self.info().model)
    }
}

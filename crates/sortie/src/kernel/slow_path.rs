//! The slow path: runs natively the items that reached `host(..)` on a device.
//!
//! The device marks those items in a bitmap. Their own elements of each source are gathered to the
//! host, as they were before the launch; captured buffers come whole. The items then run from
//! their start, and what they wrote is scattered back.

use std::ops::Range;

use sortie_front::SlowPath;

use super::host_copy::{Element, HostCopy};
use super::native::{Pace, blamed, spread};
use super::recipe::Ready;
use super::{Binder, Count, Cpu, Recipe, Role, native_fault};
use crate::launch::{Access, Binding, Region};
use crate::queue::after_native;
use crate::{Buffer, Chain, Error, Result, Slice, kernel};

/// The most bytes of elements that are gathered at once.
const BATCH_BYTES: usize = 64 << 20;
/// The most words of a bitmap that are quicker to search on the host than on the device.
const SMALL_BITMAP: usize = 1 << 12;

/// Runs one item natively.
pub(crate) type RunItem<'r> = dyn Fn(usize, &mut Cpu) + Sync + 'r;

/// Launches `count` items, and finishes those that the device gives up.
///
/// # Safety
///
/// As for [`Binder::launch`]; and `run` must view the binder's buffers in order, cut to its item.
#[cold]
pub(crate) unsafe fn launch(
    binder: &Binder,
    recipe: Recipe,
    (ready, slow): (&Ready, SlowPath),
    count: usize,
    run: &RunItem,
) -> Result<()> {
    check(binder, slow)?;
    let device = binder.device;
    // An earlier launch's fault must not be taken for this one's.
    device.synchronize()?;
    device.run_native(&binder.bindings, || {
        let backups = binder
            .bindings
            .iter()
            .zip(&binder.uses)
            .map(|(binding, (role, _))| {
                let changes = slow.after_write && binding.access == Access::Write;
                let backup = changes && matches!(role, Role::PerItem(_));
                backup
                    .then(|| bytes(binding.region).try_clone())
                    .transpose()
            });
        let backups: Vec<_> = backups.collect::<Result<_>>()?;
        let bitmap = device.zeros::<u32>(count.div_ceil(32))?;
        // Bound for reading, the bitmap outlives a fault, which a marked item may yet undercut.
        let mut bindings = binder.bindings.to_vec();
        bindings.push(bitmap.region().bind(Access::Read));
        binder.announce(count);
        let compiled = ready.compiled.launched_by(binder.origin);
        // SAFETY: the kernel takes the bitmap last, and the caller vouches for the rest.
        unsafe { device.launch(&compiled, count as u64, &bindings, binder.bytes())? };

        let (marked, fault) = match marked(&bitmap) {
            Err(Error::Fault(fault)) => (marked(&bitmap)?, Some(fault)),
            marked => (marked?, None),
        };
        let last = fault.as_ref().map_or(count, |fault| fault.item as usize);
        let marked = &marked[..marked.partition_point(|&item| item < last)];
        if fault.is_some() {
            // The marked items' elements are intact, and `run_native` spoils the buffers again.
            for mut binding in binder
                .bindings
                .iter()
                .copied()
                .filter(|b| b.access != Access::Read)
            {
                (binding.region.whole, binding.access) = (true, Access::Overwrite);
                after_native(&[binding], None);
            }
        }
        if !marked.is_empty() {
            finish(binder, recipe, &backups, marked, run)?;
        }
        fault.map_or(Ok(()), |fault| Err(fault.into()))
    })
}

/// Refuses a kernel whose writes before `host` could not be taken back.
pub(crate) fn check(binder: &Binder, slow: SlowPath) -> Result<()> {
    let mut uses = binder.bindings.iter().zip(&binder.uses);
    let scatters =
        uses.any(|(binding, (role, _))| binding.access != Access::Read && *role == Role::Whole);
    if slow.after_write && scatters {
        return Err(Error::Unsupported {
            what: "`host` cannot follow a write in a kernel that has a scattered view, since the \
                   write could not be taken back; call `host` first"
                .into(),
            place: slow.location.to_string(),
        });
    }
    Ok(())
}

fn bytes(region: Region<'_>) -> Slice<'_, u8> {
    // SAFETY: the slow path only moves bytes about, and only on a device that runs IR.
    unsafe { Slice::of_bytes(region) }
}

/// The indices of the set bits, in order.
fn marked(bitmap: &Buffer<u32>) -> Result<Vec<usize>> {
    let words = if bitmap.len() <= SMALL_BITMAP {
        bitmap.to_vec()?.into_iter().enumerate().collect()
    } else {
        let words = bitmap.iter().copied().enumerate();
        words.filter(kernel!(|&(_, word)| word != 0)).to_vec()?
    };
    let mut items = Vec::new();
    for (index, mut word) in words {
        while word != 0 {
            items.push(32 * index + word.trailing_zeros() as usize);
            word &= word - 1;
        }
    }
    Ok(items)
}

/// One buffer of the launch, and what the host holds of it.
struct Part<'a> {
    binding: Binding<'a>,
    element: &'static Element,
    /// Its elements as they were before the launch.
    before: Slice<'a, u8>,
    /// The elements that each item has to itself, if it has any.
    per_item: Option<usize>,
    copy: HostCopy,
}

fn finish(
    binder: &Binder,
    recipe: Recipe,
    backups: &[Option<Buffer<u8>>],
    marked: &[usize],
    run: &RunItem,
) -> Result<()> {
    let mut parts = Vec::new();
    for ((&binding, &(role, element)), backup) in
        binder.bindings.iter().zip(&binder.uses).zip(backups)
    {
        let before = backup
            .as_ref()
            .map_or(bytes(binding.region), Buffer::as_slice);
        let (per_item, copy) = match role {
            Role::PerItem(elements) => (Some(elements), HostCopy::uninit(element, 0)),
            Role::Whole | Role::Atomic => (None, HostCopy::download(element, before)?),
        };
        parts.push(Part {
            binding,
            element,
            before,
            per_item,
            copy,
        });
    }
    let item_bytes = size_of::<usize>() + parts.iter().map(Part::item_bytes).sum::<usize>();
    let room = BATCH_BYTES.min(binder.device.available_memory() / 2);
    for items in marked.chunks((room / item_bytes).max(1)) {
        if items.len() > 1 {
            // Rayon's threads wake while the elements are fetched.
            rayon::spawn(|| rayon::spawn_broadcast(|_| ()));
        }
        let indices = binder.device.upload(items)?;
        parts
            .iter_mut()
            .try_for_each(|part| part.gather(&indices))?;
        if let Some((item, caught)) = run_batch(&mut parts, items, run) {
            let checked = binder.checked(recipe)?;
            return Err(native_fault(caught, item, &checked.messages, binder.origin).into());
        }
        parts
            .iter_mut()
            .try_for_each(|part| part.scatter(&indices))?;
    }
    for part in parts
        .iter_mut()
        .filter(|part| part.writes() && part.per_item.is_none())
    {
        // SAFETY: the copy came from that region, which the launch may write.
        unsafe { part.copy.upload(part.binding.region)? };
    }
    Ok(())
}

fn run_batch(
    parts: &mut [Part],
    items: &[usize],
    run: &RunItem,
) -> Option<(usize, sortie_front::Caught)> {
    let place = |part: &mut Part| {
        let step = part.per_item.unwrap_or(0) * part.element.size;
        (part.copy.start().expose_provenance(), step)
    };
    let places = Vec::from_iter(parts.iter_mut().map(place));
    spread(items.len(), &Pace::default(), &|piece: Range<usize>, _| {
        let mut copies = Vec::new();
        for slot in piece {
            copies.clear();
            let address =
                |(start, step)| std::ptr::with_exposed_provenance_mut(start + slot * step);
            copies.extend(places.iter().copied().map(address));
            // SAFETY: there is a copy of each buffer, or of this item's part of it.
            let mut cpu = unsafe { Cpu::over(&copies) };
            blamed(items[slot], || run(items[slot], &mut cpu));
        }
    })
}

impl Part<'_> {
    fn writes(&self) -> bool {
        self.binding.access != Access::Read
    }

    /// The size on the device of one item's elements.
    fn item_bytes(&self) -> usize {
        self.per_item.unwrap_or(0) * self.element.stride
    }

    /// Fetches the elements of these items. A short last chunk is padded with encoded zeros.
    fn gather(&mut self, items: &Buffer<usize>) -> Result<()> {
        let Some(per_item) = self.per_item else {
            return Ok(());
        };
        if self.binding.access == Access::Overwrite {
            self.copy = HostCopy::uninit(self.element, per_item * items.len());
            return Ok(());
        }
        let (from, width) = (self.before, Count(self.item_bytes()));
        let places = items.device().grid(width.0, items.len());
        let gathered = places.map(kernel!(|(byte, slot)| {
            let at = items[slot] * width + byte;
            if at < from.len() { from[at] } else { 0 }
        }));
        self.copy = HostCopy::download(self.element, gathered.collect()?.as_slice())?;
        Ok(())
    }

    /// Puts back the elements of these items.
    fn scatter(&mut self, items: &Buffer<usize>) -> Result<()> {
        let (device, width) = (items.device(), Count(self.item_bytes()));
        if !self.writes() || width.0 == 0 {
            return Ok(());
        }
        // SAFETY: it is overwritten at once, with elements that the items were given or wrote.
        let from = unsafe {
            let from = device.uninit::<u8>(width.0 * items.len())?;
            self.copy.upload(from.region())?;
            from
        };
        // SAFETY: the launch may write the region.
        let to = unsafe { super::Scatter::new(bytes(self.binding.region)) };
        let places = device.grid(width.0, items.len()).zip(&from);
        places.for_each(kernel!(|((byte, slot), &value)| {
            let at = items[slot] * width + byte;
            if at < to.len() {
                // SAFETY: items differ, and so do their elements.
                unsafe { to.set(at, value) }
            }
        }))
    }
}

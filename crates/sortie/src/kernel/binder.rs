//! Gathers a launch's arguments, and sends it to the device.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;
use sortie_front::Layout;

use super::host_copy::{Element, launch_encoded};
use super::recipe::{Checked, Ready};
use super::{Origin, Recipe, Variant, log};
use crate::build::plan::Plan;
use crate::launch::{Access, Binding};
use crate::{Buffer, Data, Device, Error, Result, Slice};

/// What a buffer is to the items of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Any item may use any element.
    Whole,
    /// Any item may update any element, atomically.
    Atomic,
    /// Each item has this many elements of its own, in order.
    PerItem(usize),
}

/// The arguments of one launch, as [`Capture::bind`](super::Capture::bind) adds them.
pub struct Binder<'b> {
    pub(crate) device: &'b Device,
    /// Whether native code will run, which needs no bytes and reads host memory where it lies.
    pub(crate) native: bool,
    pub(crate) origin: Origin,
    pub(crate) variant: Variant,
    pub(crate) bindings: SmallVec<[Binding<'b>; 8]>,
    /// What goes with each binding.
    pub(super) uses: SmallVec<[(Role, &'static Element); 8]>,
    /// The arguments, and then zeros.
    bytes: SmallVec<[u8; 256]>,
    used: usize,
    /// The width of each grid, and the index in it of the launch's first item.
    pub(crate) grids: SmallVec<[(usize, usize); 1]>,
    /// Each function that was built at run time.
    pub(crate) plans: Vec<&'b Arc<Plan>>,
    /// How many of those native code can call.
    pub(crate) routines: usize,
    /// Kernels that call those, which must stay loaded for this launch.
    held: RefCell<Vec<Arc<dyn Any>>>,
    /// How many constants the variant holds.
    pub(crate) fixed: usize,
    name: &'static str,
    log: Option<Vec<(String, String)>>,
    /// Buffers that were uploaded for this launch, which `bindings` borrow.
    uploads: Vec<Rc<dyn Any>>,
}

impl<'b> Binder<'b> {
    #[inline]
    pub(crate) fn new(device: &'b Device, origin: Origin, native: bool) -> Self {
        Self {
            device,
            native,
            origin,
            variant: Variant::default(),
            bindings: SmallVec::new(),
            uses: SmallVec::new(),
            bytes: SmallVec::from_buf([0; _]),
            used: 0,
            grids: SmallVec::new(),
            plans: Vec::new(),
            routines: 0,
            held: RefCell::default(),
            fixed: 0,
            name: "_",
            log: crate::log::enabled().then(Vec::new),
            uploads: Vec::new(),
        }
    }

    /// The bytes of the arguments.
    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes[..self.used]
    }

    /// Names what is bound next, for `SORTIE_LOG`.
    #[inline]
    pub fn named(&mut self, name: &'static str) -> &mut Self {
        self.name = name;
        self
    }

    #[inline]
    fn push<T: Data>(&mut self, value: &T) {
        if !self.native {
            let offset = self.used.next_multiple_of(T::ALIGN);
            self.used = offset + T::SIZE;
            if self.used > self.bytes.len() {
                self.bytes.resize(self.used.next_power_of_two(), 0);
            }
            value.encode(&mut self.bytes[offset..self.used]);
        }
    }

    #[inline]
    pub(crate) fn value<T: Data>(&mut self, value: &T) {
        self.push(value);
        if self.log.is_some() {
            self.show_value(T::layout, T::SIZE, &|bytes| value.encode(bytes));
        }
    }

    #[inline]
    pub(crate) fn count(&mut self, count: usize) {
        self.allow(count);
        self.value(&count);
    }

    #[inline]
    pub(super) fn fixed(&mut self, value: u16) -> Result<()> {
        let excess = || Error::InvalidArgument("a launch may capture six `Fixed` at most".into());
        *self.variant.fixed.get_mut(self.fixed).ok_or_else(excess)? = value;
        self.fixed += 1;
        if self.log.is_some() {
            self.show(value.to_string());
        }
        Ok(())
    }

    pub(super) fn hold<T: Any>(&self, kernel: Arc<T>) -> &T {
        let address = Arc::as_ptr(&kernel);
        self.held.borrow_mut().push(kernel);
        // SAFETY: nothing leaves `held` while the binder lasts.
        unsafe { &*address }
    }

    /// Picks a variant that can count this far.
    #[inline]
    pub(crate) fn allow(&mut self, count: usize) {
        self.variant.wide |= count >= 1 << 31;
    }

    #[inline]
    pub(crate) fn buffer<T: Data>(
        &mut self,
        slice: Slice<'b, T>,
        access: Access,
        role: Role,
    ) -> Result<()> {
        let binding = slice.region()?.bind(access);
        self.binding(binding, slice.len(), role, const { &Element::of::<T>() });
        Ok(())
    }

    fn binding(&mut self, binding: Binding<'b>, len: usize, role: Role, element: &'static Element) {
        self.variant.misaligned |= !binding.region.offset().is_multiple_of(16);
        self.bindings.push(binding);
        self.uses.push((role, element));
        self.allow(len);
        self.push(&len);
        if self.log.is_some() {
            self.show(log::buffer(binding.access, (element.name)(), len));
        }
    }

    /// Binds host memory, which is uploaded unless native code will run.
    pub(crate) fn upload<T: Data>(&mut self, elements: &[T], role: Role) -> Result<()> {
        if self.native {
            return Ok(());
        }
        let buffer = Rc::new(self.device.upload(elements)?);
        // SAFETY: `uploads` keeps it in place for as long as the binder, and so its bindings, last.
        let kept: &'b Buffer<T> = unsafe { &*Rc::as_ptr(&buffer) };
        self.uploads.push(buffer);
        self.buffer(kept.as_slice(), Access::Read, role)
    }

    #[cold]
    fn show_value(&mut self, layout: fn() -> Layout, size: usize, encode: &dyn Fn(&mut [u8])) {
        let mut bytes = vec![0; size];
        encode(&mut bytes);
        self.show(log::value(&layout(), &bytes));
    }

    fn show(&mut self, text: String) {
        if let Some(log) = &mut self.log {
            log.push((self.name.into(), text));
        }
    }

    /// Shows the launch, if `SORTIE_LOG` is set.
    #[inline]
    pub(super) fn announce(&self, count: usize) {
        if let Some(arguments) = &self.log {
            let name = self.origin.to_string();
            crate::log::launch(self.device, &name, count as u64, || arguments.clone());
        }
    }

    /// The compiled kernel that suits what has been bound.
    #[inline]
    pub(crate) fn compiled(&self, recipe: Recipe) -> Result<&Ready> {
        recipe.compiled(self)
    }

    /// Lowers the kernel without compiling it, so that what no device can run is refused on `cpu`.
    #[inline]
    pub(crate) fn checked(&self, recipe: Recipe) -> Result<&Checked> {
        recipe.checked(self)
    }

    /// Launches `count` items or groups.
    ///
    /// # Safety
    ///
    /// `ready` must come from [`compiled`](Self::compiled), with the recipe of what was bound, and
    /// every index below `count` must be one that the kernel may be given.
    #[inline]
    pub(crate) unsafe fn launch(&self, ready: &Ready, count: usize) -> Result<()> {
        self.announce(count);
        let compiled = ready.compiled.launched_by(self.origin);
        // SAFETY: the bindings are those that the kernel was described with.
        let launch = |bindings: &[Binding]| unsafe {
            (self.device).launch(&compiled, count as u64, bindings, self.bytes())
        };
        if self.device.runs_native() {
            return launch_encoded(self, &launch);
        }
        launch(&self.bindings)
    }
}

//! A foreign kernel with its arguments.

use std::any::TypeId;
use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::argument::{Given, Typed};
use super::{Argument, Arguments, Extent, Parameter, Passing, Range, Signature};
use crate::backend::{Call, Imported, Value};
use crate::buffer::Allocation;
use crate::launch::{Access, Binding, Region};
use crate::{Device, Error, Result, log};

/// A foreign kernel. Its arguments stay bound from launch to launch, and keep their buffers alive.
#[derive(Clone)]
pub struct Kernel {
    device: Device,
    imported: Arc<Imported>,
    values: Vec<Value>,
    slots: Vec<Slot>,
}

#[derive(Clone, Default)]
struct Slot {
    /// The last Rust type that was found to fit.
    checked: Option<TypeId>,
    buffer: Option<(Arc<Allocation>, Access)>,
}

impl Kernel {
    pub(super) fn new(device: &Device, imported: &Arc<Imported>) -> Self {
        let count = imported.signature.parameters.len();
        Self {
            device: device.clone(),
            imported: imported.clone(),
            values: vec![Value::Unset; count],
            slots: vec![Slot::default(); count],
        }
    }

    /// Its name and parameters.
    pub fn signature(&self) -> &Signature {
        &self.imported.signature
    }

    /// The parameter with this name, and its position.
    pub fn parameter(&self, name: &str) -> Result<(usize, &Parameter)> {
        let mut parameters = self.signature().parameters.iter().enumerate();
        let found = parameters.find(|(_, parameter)| parameter.name == name);
        found.ok_or_else(|| self.misuse(format!("it has no parameter `{name}`")))
    }

    /// Binds every argument, from a tuple.
    #[inline]
    pub fn bind(&mut self, arguments: impl Arguments) -> Result<&mut Self> {
        arguments.bind_to(self).map(|()| self)
    }

    /// Binds one argument by its name. If it does not fit, the parameter is left unset.
    #[inline]
    pub fn set<'a>(&mut self, name: &str, argument: impl Into<Argument<'a>>) -> Result<&mut Self> {
        let (index, _) = self.parameter(name)?;
        self.set_at(index, argument.into()).map(|()| self)
    }

    pub(super) fn check_count(&self, given: usize) -> Result<()> {
        match self.values.len() {
            count if count == given => Ok(()),
            count => Err(self.misuse(format!("it takes {count} arguments, but got {given}"))),
        }
    }

    pub(super) fn set_at(&mut self, index: usize, argument: Argument) -> Result<()> {
        self.values[index] = Value::Unset;
        let given = argument.0?;
        if !self.fits(index, &given) {
            return Err(self.mismatch(index, given.describe()));
        }
        self.values[index] = match given {
            Given::Buffer(_, region, writable) => return self.set_buffer(index, region, writable),
            Given::Value(_, bytes) => Value::Bytes(bytes),
            Given::Null => Value::Null,
            Given::Local(bytes) => Value::Local(bytes),
        };
        self.slots[index].buffer = None;
        Ok(())
    }

    fn fits(&mut self, index: usize, given: &Given) -> bool {
        use Passing::{Constant, Pointer, Word};
        let parameter = &self.imported.signature.parameters[index];
        let (element, checked) = (parameter.element, &mut self.slots[index].checked);
        let mut accepts = |typed: Typed, pointer| {
            let id = match typed {
                Typed::Rust(id, _) => Some(id),
                Typed::Stated(_) => None,
            };
            let fits = (id.is_some() && id == *checked)
                || (typed.element()).is_some_and(|given| element.accepts(given, pointer));
            *checked = id.filter(|_| fits);
            fits
        };
        match (parameter.passing, given) {
            (Passing::Value | Word, Given::Value(typed, bytes)) => {
                element.bytes() == Some(bytes.len()) && accepts(*typed, false)
            }
            (Pointer { writable: true }, Given::Buffer(_, _, false)) => false,
            (Pointer { .. } | Constant, Given::Buffer(typed, ..)) => accepts(*typed, true),
            (Word, Given::Buffer(..)) | (Pointer { .. } | Constant | Word, Given::Null) => true,
            (Passing::Local, &Given::Local(bytes)) => {
                bytes > 0 && bytes.is_multiple_of(element.bytes().unwrap_or(1))
            }
            _ => false,
        }
    }

    fn set_buffer(&mut self, index: usize, region: Region, writable: bool) -> Result<()> {
        self.device.queue().check_card(region.device().card())?;
        let parameter = &self.signature().parameters[index];
        if region.offset != 0 {
            let element = (parameter.passing != Passing::Word).then(|| parameter.element.align());
            let align = element.unwrap_or(1).max(self.imported.slice_align);
            if !region.offset.is_multiple_of(align) {
                let at = region.offset;
                let got = format!("a slice that starts at byte {at}, not at a multiple of {align}");
                return Err(self.mismatch(index, got));
            }
        }
        let access = match parameter.passing {
            Passing::Pointer { writable: true } | Passing::Word if writable => Access::Write,
            _ => Access::Read,
        };
        self.values[index] = Value::Memory {
            place: region.place(),
            bytes: region.bytes,
            exact: parameter.passing == Passing::Constant,
        };
        match &mut self.slots[index].buffer {
            Some((held, old)) if Arc::ptr_eq(held, region.allocation) => *old = access,
            slot => *slot = Some((region.allocation.clone(), access)),
        }
        Ok(())
    }

    /// Queues the kernel over a range: a number of items, an array of sizes, or a [`Range`].
    ///
    /// It is not run if a fault has spoilt one of its buffers; that fault is returned.
    ///
    /// # Safety
    ///
    /// The body is not checked. Over this range it must stay inside its buffers, write only to
    /// those that were bound as writable, and leave valid values there. Nothing else may be
    /// using those buffers: no other thread, and no [`HostBuffer`](crate::HostBuffer).
    #[inline]
    pub unsafe fn launch<const N: usize>(&self, range: impl Into<Range<N>>) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.launch_over(range.into().0) }
    }

    unsafe fn launch_over(&self, mut extent: Extent) -> Result<()> {
        let limits = &self.imported.limits;
        extent.group = extent.group.or(limits.group);
        if let Some(problem) = extent.problem(limits) {
            return Err(self.misuse(problem));
        }
        let mut bindings = SmallVec::<[Binding; 8]>::new();
        let mut shared = extent.shared_bytes as usize;
        for (index, (value, slot)) in self.values.iter().zip(&self.slots).enumerate() {
            match (value, &slot.buffer) {
                (Value::Unset, _) => return Err(self.mismatch(index, "nothing".into())),
                (&Value::Local(bytes), _) => shared = shared.saturating_add(bytes),
                (&Value::Memory { place, bytes, .. }, Some((allocation, access))) => {
                    let region = Region {
                        allocation,
                        offset: place.offset,
                        bytes,
                        whole: false,
                    };
                    bindings.push(region.bind(*access));
                }
                _ => {}
            }
        }
        if shared > limits.shared_bytes {
            let most = limits.shared_bytes;
            let problem = format!("it can be given {most} bytes of local memory, not {shared}");
            return Err(self.misuse(problem));
        }
        let items = extent.global.into_iter().fold(1, usize::saturating_mul);
        let name = &self.signature().name;
        log::launch(&self.device, name, items as u64, || self.shown());
        if items == 0 {
            return Ok(());
        }
        let call = Call {
            entry: &self.imported.entry,
            values: &self.values,
            extent,
        };
        // SAFETY: the values fit the signature, and the caller vouches for the body.
        unsafe { self.device.queue().call(name, &call, &bindings) }
    }

    fn shown(&self) -> Vec<(String, String)> {
        let show = |(parameter, value): (&Parameter, &Value)| {
            let text = match value {
                Value::Bytes(bytes) => parameter.element.show(bytes),
                Value::Memory { bytes, .. } => format!("a buffer of {bytes} bytes"),
                Value::Local(bytes) => format!("{bytes} bytes of local memory"),
                Value::Null | Value::Unset => "null".into(),
            };
            (parameter.name.clone(), text)
        };
        let parameters = self.signature().parameters.iter();
        parameters.zip(&self.values).map(show).collect()
    }

    #[cold]
    fn mismatch(&self, index: usize, got: String) -> Error {
        let parameter = &self.signature().parameters[index];
        let wants = parameter.wants();
        Error::Kernel {
            kernel: self.signature().name.clone(),
            problem: format!("`{parameter}` wants {wants}, but got {got}"),
        }
    }

    #[cold]
    fn misuse(&self, problem: String) -> Error {
        let kernel = self.signature().to_string();
        Error::Kernel { kernel, problem }
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} on {}", self.signature(), self.device.name())
    }
}

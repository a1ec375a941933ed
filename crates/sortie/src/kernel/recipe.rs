//! Lowers and compiles a kernel at its first launch, from nothing but its type.

use std::any::Any;
use std::sync::Arc;

use sortie_front::{Argument, Callee, Constant, Entry, Lowered, Messages, SlowPath};
use sortie_ir::{Memory, Scalar, Shape, Type};

use super::native::Pace;
use super::{Binder, Capture, Code, Kernel};
use crate::build::plan::{self, Plan};
use crate::launch::Compiled;
use crate::settings::SETTINGS;
use crate::{Data, Device, Error, Result};

/// What the user asked of the compiler.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Options {
    pub fast_math: bool,
    pub unchecked: bool,
}

/// All that tells one compiled form of a kernel from another.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Variant {
    /// Whether some length is 2^31 or more.
    pub wide: bool,
    /// Whether some buffer does not start at a multiple of 16 bytes.
    pub misaligned: bool,
    pub options: Options,
    /// The size of a group, at most [`Self::MOST_LANES`], in a kernel of groups.
    pub lanes: Option<[usize; 3]>,
    /// The value of each [`Fixed`](super::Fixed).
    pub fixed: [u16; 6],
}

impl Variant {
    pub const MOST_LANES: [usize; 3] = [1 << 10, 1 << 10, 1 << 8];

    #[inline]
    fn key(self) -> u128 {
        let [x, y, z] = self.lanes.unwrap_or([1; 3]).map(|side| side as u32 - 1);
        let options = self.options;
        let flags = [
            self.wide,
            self.misaligned,
            options.fast_math,
            options.unchecked,
        ];
        let push = |key, flag| key << 1 | u32::from(flag);
        let key = flags.into_iter().fold(z << 20 | y << 10 | x, push);
        let push = |key, value| key << 16 | u128::from(value);
        self.fixed.into_iter().fold(key.into(), push)
    }
}

/// Lays out a kernel's arguments as a [`Binder`](super::Binder) will, for
/// [`Capture::describe`].
pub struct Describer<'a> {
    pub(crate) device: &'a Device,
    pub(crate) variant: Variant,
    bytes: usize,
    fixed: usize,
    plans: std::slice::Iter<'a, &'a Arc<Plan>>,
}

impl<'a> Describer<'a> {
    fn take(&mut self, size: usize, align: usize) -> usize {
        let offset = self.bytes.next_multiple_of(align);
        self.bytes = offset + size;
        offset
    }

    pub(crate) fn value<T: Data>(&mut self) -> Argument {
        Argument::Value(T::layout(), self.take(T::SIZE, T::ALIGN))
    }

    pub(crate) fn count(&mut self) -> Argument {
        match self.variant.wide {
            true => self.value::<usize>(),
            false => Argument::Count(self.take(usize::SIZE, usize::ALIGN)),
        }
    }

    pub(crate) fn buffer<T: Data>(&mut self, writable: bool) -> Argument {
        let align = if self.variant.misaligned { 1 } else { 16 };
        Argument::Buffer {
            element: T::layout(),
            stride: T::SIZE,
            len: self.take(usize::SIZE, usize::ALIGN),
            writable,
            align: T::ALIGN.max(align) as u32,
        }
    }

    pub(super) fn fixed(&mut self) -> Argument {
        self.fixed += 1;
        Self::constant(Type::U64, self.variant.fixed[self.fixed - 1].into())
    }

    pub(crate) fn plan(&mut self) -> &'a Plan {
        self.plans.next().expect("it was bound")
    }

    pub(crate) fn constant(ty: Type, bits: usize) -> Argument {
        Argument::Constant(Constant::Scalar(Scalar::new(ty, bits as u128)))
    }
}

/// How to make one kernel. The address of its function is the kernel's identity.
#[derive(Clone, Copy)]
pub(crate) struct Recipe(fn(&mut Describer) -> (Callee, Argument));

/// A kernel that can be launched.
pub(crate) struct Ready {
    pub compiled: Compiled,
    pub slow_path: Option<SlowPath>,
}

/// A kernel that is known to lower, for when its native code runs instead.
pub(crate) struct Checked {
    pub messages: Messages,
    pub slow_path: Option<SlowPath>,
    pub pace: Pace,
}

impl<K: Code<((),)>> Kernel<((),), K> {
    pub(crate) fn callee(&self) -> Callee {
        K::tree
    }
}

impl Recipe {
    /// That of a function which gives a kernel's code, and lays out its captures.
    #[inline]
    pub fn new(describe: fn(&mut Describer) -> (Callee, Argument)) -> Self {
        Self(describe)
    }

    /// That of a kernel which takes nothing, and finds its own place in the launch.
    #[inline]
    pub fn of<K: Code<((),)>>(_: &Kernel<((),), K>) -> Self {
        fn describe<K: Code<((),)>>(describer: &mut Describer) -> (Callee, Argument) {
            (K::tree, K::Captures::describe(describer))
        }
        Self(describe::<K>)
    }

    /// What `make` gives for this kernel, which is made once for each variant.
    #[inline]
    fn cached<'b, T: Any + Send + Sync>(
        self,
        binder: &'b Binder,
        variant: Variant,
        make: impl FnOnce(Lowered) -> Result<T>,
    ) -> Result<&'b T> {
        let key = (self.0 as usize, variant.key());
        let make = || make(self.lower(binder, variant)?);
        if binder.plans.is_empty() {
            return binder.device.cached(key, make);
        }
        Ok(binder.hold(plan::cached(binder.device, key, &binder.plans, make)?))
    }

    #[inline]
    pub fn compiled<'b>(self, binder: &'b Binder) -> Result<&'b Ready> {
        self.cached(binder, binder.variant, |lowered| {
            Ok(Ready {
                compiled: binder.device.compile(lowered.kernel, lowered.messages)?,
                slow_path: lowered.slow_path,
            })
        })
    }

    #[inline]
    pub fn checked<'b>(self, binder: &'b Binder) -> Result<&'b Checked> {
        let variant = Variant {
            wide: false,
            misaligned: false,
            ..binder.variant
        };
        self.cached(binder, variant, |lowered| {
            let pace = Pace::of(&lowered.kernel);
            if SETTINGS.dump.is_some() && binder.device.runs_native() {
                // Compiling dumps it. Native code runs whether or not that works.
                let _ = binder.device.compile(lowered.kernel, ());
            }
            Ok(Checked {
                messages: lowered.messages,
                slow_path: lowered.slow_path,
                pace,
            })
        })
    }

    #[cold]
    fn lower(self, binder: &Binder, variant: Variant) -> Result<Lowered> {
        let (device, origin) = (binder.device, binder.origin);
        let mut describer = Describer {
            device,
            variant,
            bytes: 0,
            fixed: 0,
            plans: binder.plans.iter(),
        };
        let (callee, captures) = (self.0)(&mut describer);
        let lanes = variant.lanes.map(|[x, y, z]| (x * y * z) as u32);
        let nothing = Argument::Struct(None, vec![Argument::Struct(None, Vec::new())]);
        let entry = Entry {
            name: origin.name.into(),
            shape: lanes.map_or(Shape::Items, |lanes| Shape::Groups { lanes }),
            subgroup: device.target().subgroup_lanes(lanes.unwrap_or(1)),
            narrow: !variant.wide,
            fast_math: variant.options.fast_math,
            checked: !variant.options.unchecked,
            callee,
            arguments: vec![Argument::Ref(Box::new(captures)), nothing],
            bytes: describer.bytes as u32,
        };
        let refuse = |what, location| Error::Unsupported {
            what,
            place: origin.place(location).to_string(),
        };
        let lowered = sortie_front::lower(entry).map_err(|no| refuse(no.why, no.location))?;
        let bytes = |memory: &Memory| match *memory {
            Memory::Private { ty, len } => u64::from(len) * u64::from(ty.bytes()),
            _ => 0,
        };
        if let Some(bytes @ TOO_LARGE_ARRAY..) = lowered.kernel.memories().iter().map(bytes).max() {
            let what =
                format!("an array in a kernel has 1 MiB at most, not {bytes} bytes: use a buffer");
            return Err(Error::Unsupported {
                what,
                place: origin.location().to_string(),
            });
        }
        match lowered.slow_path {
            Some(slow) if lanes.is_some() => Err(refuse(HOST_IN_GROUP.into(), slow.location)),
            Some(slow) if !binder.plans.is_empty() => {
                Err(refuse(HOST_WITH_BUILT.into(), slow.location))
            }
            _ => Ok(lowered),
        }
    }
}

/// No GPU has room for so many bytes in a lane, and on `cpu` they could overflow a thread's stack.
const TOO_LARGE_ARRAY: u64 = (1 << 20) + 1;

const HOST_WITH_BUILT: &str = "`host` cannot be used in a launch that calls a built function, \
    which has no native code; give it a launch of its own";

const HOST_IN_GROUP: &str = "`host` cannot be used in a kernel of groups or in the operator of a \
    reduction, since their lanes work together and none can be run again alone; use it in a `map`";

//! A built function that native code can call.

use std::marker::PhantomData;
use std::sync::Arc;

use sortie_front::Argument;

use super::Built;
use super::plan::Plan;
use crate::kernel::primitive::element;
use crate::kernel::{Binder, Callable, Capture, Cpu, Describer, Origin, Recipe};
use crate::launch::Compiled;
use crate::{Data, Device, Error, Result, device, kernel};

/// A [`Built`] function of plain values, which is compiled by itself on `cpu`.
///
/// A kernel that captures one stays native code there, at the price of a call. That suits a small
/// generated part of a large kernel. On other devices, and if the function can panic or print, it is
/// inlined as a `Built` is.
///
/// ```
/// use sortie::build::{Built, Var};
/// use sortie::prelude::*;
///
/// let device = Device::best()?;
/// let eighth_power = Built::new(|b, (x,): (Var<u64>,)| {
///     (0..3).fold(x, |x, _| b.call((x,), kernel!(|x| x.wrapping_mul(x))))
/// });
/// let f = eighth_power.routine(&device)?;
/// assert_eq!(device.range(1..3).map(kernel!(|i| f.call((i as u64,)))).to_vec()?, [1, 256]);
/// # Ok::<(), sortie::Error>(())
/// ```
#[derive(Clone)]
pub struct Routine<A, R> {
    plan: Arc<Plan>,
    native: Option<Arc<Native>>,
    signature: PhantomData<fn(A) -> R>,
}

/// A kernel that applies the function to one buffer's element, and stores the result in another's.
#[cfg_attr(not(feature = "jit"), expect(dead_code))]
struct Native {
    compiled: Compiled,
    block: Vec<u8>,
}

impl<A: Data, R: Data> Built<'_, A, R> {
    /// Readies it for kernels on a device. It may hold constants, but must capture nothing.
    pub fn routine(&self, device: &Device) -> Result<Routine<A, R>> {
        let mut probe = Binder::new(device, Origin::here("routine"), false);
        self.bind(&mut probe)?;
        if !probe.bytes().is_empty() || probe.plans.len() > 1 || probe.fixed > 0 {
            let problem = "a routine cannot capture anything: use constants or parameters";
            return Err(Error::InvalidArgument(problem.into()));
        }
        let callable = cfg!(feature = "jit") && device.runs_native() && A::NATIVE && R::NATIVE;
        let native = if callable {
            self.compile(device)?
        } else {
            None
        };
        Ok(Routine {
            plan: self.plan.clone(),
            native: native.map(Arc::new),
            signature: PhantomData,
        })
    }

    fn compile(&self, device: &Device) -> Result<Option<Native>> {
        let (from, mut to) = (device.zeros::<A>(1)?, device.zeros::<R>(1)?);
        // One capture, so that the buffers are bound in this order.
        let parts = &(self, &from, to.as_scattered());
        let entry = kernel!(|()| {
            let (function, from, to) = parts;
            // SAFETY: it is given one element of each.
            unsafe { *to.get_unchecked_mut(0) = function.call(*element(from, 0)) }
        });
        let mut binder = Binder::new(device, Origin::here("routine"), false);
        (binder.variant.lanes, binder.variant.misaligned) = (Some([1; 3]), true);
        entry.bind(&mut binder)?;
        let compiled = binder.compiled(Recipe::of(&entry))?.compiled.clone();
        let program = compiled.program();
        let mut block = vec![0; program.block_bytes()];
        program.write_header(&mut block, 1, 0, 0, &[]);
        block[program.header_bytes()..][..binder.bytes().len()].copy_from_slice(binder.bytes());
        let is_machine = cfg_select! {
            feature = "jit" => compiled.0.entry.is::<sortie_ir::Machine>(),
            _ => false,
        };
        let callable = is_machine && !program.can_fault && !program.can_print;
        Ok(callable.then_some(Native { compiled, block }))
    }
}

impl Native {
    /// # Safety
    ///
    /// They must point to the function's parameters and to room for its result.
    #[inline(always)]
    #[cfg_attr(not(feature = "jit"), expect(unused_variables))]
    unsafe fn call(&self, from: *mut u8, to: *mut u8) {
        // SAFETY: the entry was seen to be a machine, and the caller vouches for the buffers.
        #[cfg(feature = "jit")]
        unsafe {
            let machine =
                &*std::ptr::from_ref(&*self.compiled.0.entry).cast::<sortie_ir::Machine>();
            machine.call([from, to], &self.block);
        }
    }
}

impl<A, R> std::fmt::Debug for Routine<A, R> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "a routine of {} steps", self.plan.recipe.values)
    }
}

// SAFETY: it is a built function with nothing to bind, and a launch asks for a view only if it has
// native code.
unsafe impl<A: Data, R: Data> Capture for Routine<A, R> {
    type View = RoutineView<A, R>;

    fn describe(describer: &mut Describer) -> Argument {
        Built::<A, R>::describe(describer)
    }

    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        self.plan.bind(binder)?;
        binder.routines += usize::from(self.native.is_some());
        Ok(())
    }

    fn view(&self, _: &mut Cpu) -> Self::View {
        let native = self.native.as_ref().expect("it has native code");
        RoutineView(Arc::as_ptr(native), PhantomData)
    }
}

/// A [`Routine`] as a kernel that captures it sees it.
#[derive(Clone, Copy, Debug)]
pub struct RoutineView<A, R>(*const Native, PhantomData<fn(A) -> R>);

// SAFETY: what it points to is never changed, and is borrowed by the launch, which a view cannot leave.
unsafe impl<A, R> Send for RoutineView<A, R> {}
// SAFETY: as for `Send`.
unsafe impl<A, R> Sync for RoutineView<A, R> {}

impl<A: Data, R: Data> RoutineView<A, R> {
    /// Runs the function on a tuple of its parameters.
    #[inline(always)]
    pub fn call(&self, parameters: A) -> R {
        let mut result = std::mem::MaybeUninit::<R>::uninit();
        let (from, to) = (
            (&raw const parameters).cast_mut().cast(),
            result.as_mut_ptr().cast(),
        );
        // SAFETY: the routine is alive, both types are native, and its kernel writes the result.
        unsafe {
            (*self.0).call(from, to);
            result.assume_init()
        }
    }
}

#[device(shadow)]
impl<A: Data, R: Data> RoutineView<A, R> {
    pub fn call(&self, parameters: A) -> R {
        let callable: &Callable<A, fn(A) -> R> = intrinsic::same(self);
        callable.call(parameters)
    }
}

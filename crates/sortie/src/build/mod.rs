//! Functions that are put together at run time, such as a query or a generated program.
//!
//! A [`Builder`] strings together pieces of ordinary Rust. Each piece is a
//! [`kernel!`](macro@crate::kernel), so it may call any `#[device]` function and capture values and
//! buffers. The pieces are inlined and optimised as one, and the [`Built`] function is called from
//! a kernel that captures it.
//!
//! ```
//! use sortie::build::{Built, Var};
//! use sortie::prelude::*;
//!
//! /// A polynomial whose degree is known only now. Its coefficients are arguments.
//! fn polynomial(coefficients: &[i64]) -> Built<'static, (i64,), i64> {
//!     Built::new(|b, (x,): (Var<i64>,)| {
//!         let mut sum = b.constant(0);
//!         for &c in coefficients {
//!             sum = b.call((sum, x), kernel!(|sum, x| sum * x + c));
//!         }
//!         sum
//!     })
//! }
//!
//! let f = polynomial(&[2, 0, 1]);
//! let values = Device::best()?.range(0..4).map(kernel!(|i| f.call((i as i64,)))).to_vec()?;
//! assert_eq!(values, [1, 3, 9, 19]);
//! # Ok::<(), sortie::Error>(())
//! ```
//!
//! Two functions built by the same steps share their compiled kernels, whatever they capture. On
//! `cpu`, a kernel that captures one is compiled by Cranelift if the feature `jit` is on, and is
//! interpreted if not. It cannot use `host(..)`. A kernel that captures a [`Routine`] stays native.

mod builder;
mod flow;
pub(crate) mod plan;
mod routine;
mod var;

use std::convert::Infallible;
use std::marker::PhantomData;
use std::sync::Arc;

use sortie_front::Argument;

pub use builder::Builder;
pub use flow::Exit;
pub use routine::{Routine, RoutineView};
pub use var::{Tuple, Var, Vars};

use crate::Result;
use crate::kernel::{Binder, Callable, Capture, Cpu, Describer};
use builder::Captured;
use plan::Plan;

/// A function from the tuple `A` to `R`, with what it has captured.
///
/// A kernel that captures it runs it with [`call`](Callable::call).
pub struct Built<'a, A, R> {
    plan: Arc<Plan>,
    captures: Vec<Box<dyn Captured + 'a>>,
    signature: PhantomData<fn(A) -> R>,
}

impl<'a, A: Tuple, R> Built<'a, A, R> {
    /// Records what `body` does with the parameters.
    pub fn new(body: impl FnOnce(&mut Builder<'a>, A::Vars) -> Var<R>) -> Self {
        let Ok(built) = Self::try_new(|b, parameters| Ok::<_, Infallible>(body(b, parameters)));
        built
    }

    /// As [`new`](Self::new), for a `body` that may give up.
    pub fn try_new<E>(
        body: impl FnOnce(&mut Builder<'a>, A::Vars) -> Result<Var<R>, E>,
    ) -> Result<Self, E> {
        let (mut builder, parameters) = Builder::start::<A>();
        let parameters = builder.split(parameters);
        let result = body(&mut builder, parameters)?;
        let (plan, captures) = builder.finish(result);
        Ok(Self {
            plan: Arc::new(plan),
            captures,
            signature: PhantomData,
        })
    }
}

impl<A, R> std::fmt::Debug for Built<'_, A, R> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "a built function of {} steps", self.plan.recipe.values)
    }
}

// SAFETY: the plan describes the captures in the order in which they are bound, the builder has
// typed each step, and a launch that binds a plan never asks for a view.
unsafe impl<A, R> Capture for Built<'_, A, R> {
    type View = Callable<A, fn(A) -> R>;

    fn describe(describer: &mut Describer) -> Argument {
        let plan = describer.plan();
        let captures = plan.captures.iter().map(|describe| describe(describer));
        let function = Argument::Recipe(plan.recipe.clone(), captures.collect());
        Argument::Struct(None, vec![Argument::Struct(None, Vec::new()), function])
    }

    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        self.plan.bind(binder)?;
        self.captures.iter().try_for_each(|one| one.bind_to(binder))
    }

    fn view(&self, _: &mut Cpu) -> Self::View {
        unreachable!("a built function has no native code")
    }
}

//! What a shadow returns, and the slots that carry a callee.

use std::any::type_name;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::slot::{Facts, Site, Slot, slot};
use crate::{Callee, Fact, Tree};

/// A value for code that never runs.
pub fn never<T>() -> T {
    unreachable!("the copy of a body in a shadow never runs")
}

/// Costs rustc less than `mem::zeroed`, of which each shadow would need an instance.
union Empty<F: Copy> {
    nothing: (),
    closure: F,
}

/// Makes a closure from its type. It must capture nothing but slots.
pub fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "a local must have a lower-case name") };
    // SAFETY: it has no bytes, and neither a slot nor a function has an invariant.
    unsafe { Empty { nothing: () }.closure }
}

/// A function's tree, as a type.
pub trait Body {
    const CALLEE: Callee;
}

impl<F: Fn() -> Tree + Copy> Body for F {
    const CALLEE: Callee = tree_of::<F>;
}

fn tree_of<F: Fn() -> Tree + Copy>() -> Tree {
    conjure::<F>()()
}

/// What a shadow returns: the real result's type, the body, and how the first is `Linked`.
pub struct Call<R, B, L = Same>(PhantomData<(R, B, L)>);

impl<R, B: Body, L> Call<R, B, L> {
    pub fn new(_result: Slot<R>, _body: B) -> Self {
        Self(PhantomData)
    }

    pub fn called(self, _: Called<B>) -> R {
        never()
    }

    pub fn result(self) -> R {
        never()
    }
}

/// The callee of the shadow that a closure would call.
pub(super) fn called_by<R, B: Body>(_: impl FnOnce() -> Call<R, B>) -> Callee {
    B::CALLEE
}

/// The callee of a shadow, such as `add::device` for a `#[device] fn add`.
pub fn callee_of<G: Shadow<Args>, Args>(_: G) -> Callee {
    G::Body::CALLEE
}

/// `!`, which stable Rust can write only as a result.
pub type Never = <fn() -> ! as Returns>::Output;

pub trait Returns {
    type Output;
}

impl<R> Returns for fn() -> R {
    type Output = R;
}

slot! {
    /// Carries a callee.
    Called<B>
}

impl<B: Body> Site for Called<B> {
    const FACTS: Facts = Facts::Ready(Fact::Callee(B::CALLEE));
}

/// Stands before a receiver, so that method lookup meets a number's own methods first.
pub struct Own<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Own<T> {
    pub fn of(_: &T) -> Self {
        never()
    }
}

impl<T: ?Sized> Deref for Own<T> {
    type Target = T;

    fn deref(&self) -> &T {
        never()
    }
}

impl<T: ?Sized> DerefMut for Own<T> {
    fn deref_mut(&mut self) -> &mut T {
        never()
    }
}

/// How the result of a shadow relates to that of the real function.
pub trait Linked<Shadow, Real> {}

/// They are one type.
pub enum Same {}

impl<R> Linked<R, R> for Same {}

/// Each has an `impl Trait` of its own.
pub enum Opaque {}

impl<Shadow, Real> Linked<Shadow, Real> for Opaque {}

/// A shadow that takes this tuple of arguments.
pub trait Shadow<Args> {
    type Body: Body;
}

/// A shadow of the function `F`. This gives both the same generic arguments.
#[diagnostic::on_unimplemented(
    message = "this function cannot run on a device",
    label = "not marked `#[device]`",
    note = "mark it `#[device]`, or call it inside `host(|| ..)`"
)]
pub trait Shadows<F, Args, B> {}

macro_rules! arities {
    ($($first:ident $($rest:ident)*)?) => {
        arities!(@ $($first $($rest)*)?);
        $(arities!($($rest)*);)?
    };
    (@ $($A:ident)*) => {
        impl<G, R, B: Body, L, $($A),*> Shadow<($($A,)*)> for G
        where
            G: FnOnce($($A),*) -> Call<R, B, L>,
        {
            type Body = B;
        }

        #[diagnostic::do_not_recommend]
        impl<G, F, R, Real, B, L, $($A),*> Shadows<F, ($($A,)*), B> for G
        where
            G: FnOnce($($A),*) -> Call<R, B, L>,
            F: FnOnce($($A),*) -> Real,
            L: Linked<R, Real>,
        {
        }
    };
}
arities!(A0 A1 A2 A3 A4 A5 A6 A7 A8 A9 A10 A11 A12 A13 A14 A15);

/// Takes the place of the type that `#[device]` declares beside a function.
pub enum Unmarked {}

impl Unmarked {
    #[allow(non_upper_case_globals)]
    pub const device: NotMarkedDevice = NotMarkedDevice;
}

pub struct NotMarkedDevice;

macro_rules! linking {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        slot! {
            $(#[$doc])*
            $name<G, F, B>
        }

        impl<G, F, B> $name<G, F, B> {
            pub fn link<Args>(self, shadow: G, _real: F) -> G
            where
                G: Shadows<F, Args, B>,
            {
                shadow
            }

            pub fn value<Args>(self, _shadow: G, real: F) -> F
            where
                G: Shadows<F, Args, B>,
            {
                real
            }
        }
    )*};
}

linking! {
    /// Carries a free function `F` and its shadow `G`.
    Free
    /// Carries an associated function `F` and its shadow `G`.
    Associated
}

impl<G, F, B: Body> Site for Associated<G, F, B> {
    const FACTS: Facts = Called::<B>::FACTS;
}

impl<G, F, B: Body> Site for Free<G, F, B> {
    const FACTS: Facts = Facts::Free(type_name::<G>, type_name::<F>, B::CALLEE);
}

/// A function and its shadow are found in different namespaces, so one name can lead to an
/// unmarked function and to the shadow of another that it hides.
pub(super) fn checked(shadow: &str, real: &str, callee: Callee) -> Fact {
    let beside = shadow.match_indices("::device").any(|(end, _)| {
        let arguments = real.strip_prefix(&shadow[..end]);
        arguments.is_some_and(|rest| rest.is_empty() || rest.starts_with('<'))
    });
    let path = Vec::from_iter(real.split('<').next().unwrap_or(real).split("::"));
    let in_std = match path[..] {
        ["core", ref modules @ .., name] => modules.iter().any(|module| {
            shadow.starts_with("sortie_front::") && shadow.contains(&format!("{module}::{name}::"))
        }),
        _ => false,
    };
    match () {
        _ if beside || in_std => Fact::Callee(callee),
        _ if real.starts_with("core::") => {
            Fact::Refused("call this function through its module, as in `iter::from_fn(..)`")
        }
        _ => Fact::Refused("this function cannot run on a device: mark it `#[device]`"),
    }
}

//! Judges what a path to a method leads to, for the check that no unmarked method hides a trait's.

use std::marker::PhantomData;

/// What a marked type or method has beside it.
pub struct Marked;

/// What a name that the type lacks leads to.
pub struct Absent;

impl Marked {
    pub const fn holds(self) -> bool {
        true
    }
}

impl Absent {
    pub const fn holds(self) -> bool {
        false
    }
}

/// The type of an impl, for the type parameters `P`, if they meet its bounds.
pub trait Instance<P> {
    type Is: ?Sized;
}

/// Asks whether `I` is an [`Instance<P>`]. An inherent constant comes before that of [`Unfit`].
pub struct Probe<I, P>(PhantomData<(I, P)>);

impl<I: Instance<P>, P> Probe<I, P> {
    pub const FITS: bool = true;
}

pub trait Unfit {
    const FITS: bool = false;
}

impl<I, P> Unfit for Probe<I, P> {}

/// Chooses a type by a constant.
pub trait Pick<const YES: bool> {
    type Is: ?Sized;
}

impl<I: Instance<P>, P> Pick<true> for Probe<I, P> {
    type Is = I::Is;
}

impl<I, P> Pick<false> for Probe<I, P> {
    type Is = ();
}

pub struct Either<T: ?Sized, Otherwise>(PhantomData<Otherwise>, PhantomData<T>);

impl<T: ?Sized, Otherwise> Pick<true> for Either<T, Otherwise> {
    type Is = Otherwise;
}

impl<T: ?Sized, Otherwise> Pick<false> for Either<T, Otherwise> {
    type Is = T;
}

pub type Unless<const SKIP: bool, T, Otherwise> = <Either<T, Otherwise> as Pick<SKIP>>::Is;

/// What may be found where `Expected` is, given the marks of the type and of the method.
#[diagnostic::on_unimplemented(
    message = "this type has its own method of this name, which hides the trait's but is not \
               device code: mark its `impl` `#[device]`, or rename it",
    label = "hidden by `{Self}`"
)]
pub trait Harmless<Expected, Marks> {}

#[diagnostic::do_not_recommend]
impl<F> Harmless<F, (Marked, Absent)> for F {}

#[diagnostic::do_not_recommend]
impl<F, Expected> Harmless<Expected, (Marked, Marked)> for F {}

#[diagnostic::do_not_recommend]
impl<F, Expected, Method> Harmless<Expected, (Absent, Method)> for F {}

pub fn none(_found: impl Harmless<Absent, (Marked, Absent)>) {}

pub fn same<Expected, Marks>(_found: impl Harmless<Expected, Marks>, _: Expected, _: Marks) {}

/// What the shadow of an unmarked method asks for, and no type has.
#[diagnostic::on_unimplemented(
    message = "this method of `{Self}` is not device code: mark its `impl` `#[device]`, or call it \
               inside `host(|| ..)`",
    label = "not marked"
)]
pub trait MarkedMethod {}

/// What that shadow gives, so that a call of it is one error.
pub struct Refusal;

impl Refusal {
    pub fn called<R>(self, _slot: impl Sized) -> R {
        super::never()
    }
}

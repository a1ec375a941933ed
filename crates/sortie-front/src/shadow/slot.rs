//! Slots: values of no size whose types carry what rustc inferred out of code that never runs.

use std::any::type_name;
use std::marker::PhantomData;

use sortie_tree::At;

use super::call::{called_by, checked, conjure, never};
use super::{Named, mirror};
use crate::{AsConstant, Callee, Constant, Fact, Operand, Tree};

type TypeName = fn() -> &'static str;

/// The facts of a slot. It is a constant, so that a function's many slots cost almost no code.
pub enum Facts {
    Ready(Fact),
    /// One that takes code to make. Each such closure is two more functions for rustc to compile.
    One(fn() -> Fact),
    Type(TypeName),
    /// A free function's shadow, the function itself, and what the shadow calls.
    Free(TypeName, TypeName, Callee),
    Many(&'static [Facts]),
    /// So many facts, of code that `#[cfg]` left out.
    Skip(usize),
}

impl Facts {
    fn push_to(&self, list: &mut Vec<Fact>) {
        match *self {
            Self::Ready(fact) => list.push(fact),
            Self::One(fact) => list.push(fact()),
            Self::Type(name) => list.push(Fact::Type(name())),
            Self::Free(shadow, real, callee) => list.push(checked(shadow(), real(), callee)),
            Self::Many(all) => all.iter().for_each(|facts| facts.push_to(list)),
            Self::Skip(count) => list.resize(list.len() + count, Fact::Choice(0)),
        }
    }
}

/// A slot, or a tuple of them.
#[diagnostic::on_unimplemented(
    message = "part of this cannot run on a device",
    label = "another error says which"
)]
pub trait Site {
    const FACTS: Facts;
}

/// Puts a function's tree together.
#[inline]
pub fn tree<S: Site>(
    syntax: &'static [u8],
    (file, line, column): (&'static str, u32, u32),
    increment: fn(u8) -> u8,
    debug_assertions: bool,
    _slots: S,
) -> Tree {
    Tree {
        syntax,
        file,
        invoked: At { line, column },
        increment,
        debug_assertions,
        facts: flatten(&S::FACTS),
    }
}

#[inline(never)]
fn flatten(facts: &Facts) -> Vec<Fact> {
    let mut list = Vec::new();
    facts.push_to(&mut list);
    list
}

/// Declares a kind of slot.
macro_rules! slot {
    ($(#[$doc:meta])* $name:ident<$($param:ident),*>) => {
        $(#[$doc])*
        pub struct $name<$($param: ?Sized),*>($(std::marker::PhantomData<fn(&$param) -> &$param>),*);

        impl<$($param: ?Sized),*> $name<$($param),*> {
            pub const NEW: Self = Self($(std::marker::PhantomData::<fn(&$param) -> &$param>),*);
        }

        impl<$($param: ?Sized),*> Clone for $name<$($param),*> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<$($param: ?Sized),*> Copy for $name<$($param),*> {}
    };
}
pub(super) use slot;

slot! {
    /// Carries a type.
    Slot<T>
}

impl<T: ?Sized> Slot<T> {
    pub fn at(self, place: &T) -> &T {
        place
    }
}

impl<T> Slot<T> {
    pub fn of(_: &T) -> Self {
        Self::NEW
    }

    pub fn is(self, value: T) -> T {
        value
    }

    pub fn get(self) -> T {
        never()
    }

    pub fn returns(self, _: impl FnOnce() -> T) {}

    pub fn borrowed<'a>(self) -> Slot<&'a T> {
        Slot::NEW
    }
}

impl<T, const N: usize> Slot<[T; N]> {
    /// `[element; N]`, which here need not be `Copy` or a constant.
    pub fn repeat(self, _element: T, _len: [(); N]) -> [T; N] {
        never()
    }
}

impl<T: ?Sized> Site for Slot<T> {
    const FACTS: Facts = Facts::Type(type_name::<T>);
}

slot! {
    /// Carries the type of a struct or a variant.
    Built<T>
}

impl<T> Built<T> {
    pub fn get(self) -> T {
        never()
    }

    pub fn is(self, value: T) -> T
    where
        T: Named,
    {
        value
    }
}

impl<T: Named> Site for Built<T> {
    const FACTS: Facts = Facts::Ready(Fact::Adt(T::ADT));
}

slot! {
    /// Carries a constant of type `T`, as a closure that gives it.
    Known<T, F>
}

/// Takes a constant, and so ties its type to that of the closure that gives it.
pub struct Sink<T>(PhantomData<T>);

impl<T> Sink<T> {
    pub fn put(self, value: &T) -> Constant
    where
        T: AsConstant,
    {
        value.as_constant()
    }
}

impl<T, F: Fn(Sink<T>) -> Constant> Known<T, F> {
    pub fn of(_: F) -> Self {
        Self::NEW
    }

    pub fn value<'a>(self, _: F) -> &'a T {
        never()
    }
}

impl<T, F: Fn(Sink<T>) -> Constant + Copy> Site for Known<T, F> {
    const FACTS: Facts = Facts::Ready(Fact::Constant(constant::<T, F>));
}

fn constant<T, F: Fn(Sink<T>) -> Constant + Copy>() -> Constant {
    conjure::<F>()(Sink(PhantomData))
}

slot! {
    /// Carries a format, as a closure that applies it.
    Wording<F>
}

impl<F: Fn(&[Operand]) -> String> Wording<F> {
    pub fn is(self, _: F) {}
}

impl<F: Fn(&[Operand]) -> String + Copy> Site for Wording<F> {
    const FACTS: Facts = Facts::Ready(Fact::Format(|operands| conjure::<F>()(operands)));
}

slot! {
    /// Carries the type that a `for` loop runs over, for `into_iter` and `next`.
    Source<T>
}

impl<T> Source<T> {
    pub fn is(self, source: T) -> T
    where
        T: mirror::IntoIterator,
    {
        source
    }
}

impl<T: mirror::IntoIterator> Site for Source<T> {
    const FACTS: Facts = Facts::Many(&[
        Facts::One(|| Fact::Callee(called_by(|| T::into_iter__marked_device(never())))),
        Facts::One(|| {
            Fact::Callee(called_by(|| {
                <T::IntoIter as mirror::Iterator>::next__marked_device(never())
            }))
        }),
    ]);
}

slot! {
    /// Carries the slots of a block out of it.
    Group<S>
}

impl<S> Group<S> {
    pub fn fill(self, _slots: S) {}
}

impl<S: Site> Site for Group<S> {
    const FACTS: Facts = S::FACTS;
}

/// A position in a list.
#[derive(Clone, Copy)]
pub struct Choice<const N: usize>;

impl<const N: usize> Choice<N> {
    /// Only compiles if a name led to a choice, and not to an item of that name.
    pub fn chosen(self) -> Self {
        self
    }
}

impl<const N: usize> Site for Choice<N> {
    const FACTS: Facts = Facts::Ready(Fact::Choice(N));
}

/// Stands for the facts of code that `#[cfg]` left out.
pub struct Skip<const N: usize>;

impl<const N: usize> Site for Skip<N> {
    const FACTS: Facts = Facts::Skip(N);
}

macro_rules! tuples {
    ($($first:ident $($rest:ident)*)?) => {
        #[diagnostic::do_not_recommend]
        impl<$($first: Site, $($rest: Site),*)?> Site for ($($first, $($rest),*)?) {
            const FACTS: Facts = Facts::Many(&[$($first::FACTS, $($rest::FACTS),*)?]);
        }
        $(tuples!($($rest)*);)?
    };
}
tuples!(A B C D E F G H);

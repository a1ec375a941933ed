//! The slot of an operator, and a type to name each operator.

use std::marker::PhantomData;

use super::call::{called_by, never};
use super::mirror;
use super::slot::{Facts, Site, slot};
use crate::{Callee, Fact};

/// An operator that has device code for these operands.
#[diagnostic::on_unimplemented(
    message = "this operator on `{L}` cannot run on a device",
    note = "mark its `impl` `#[device]`, or if it is derived, put `#[device]` above `#[derive]`",
    note = "a generic host function that holds a kernel needs `#[device(bounds)]`"
)]
pub trait Operator<L: ?Sized, R: ?Sized> {
    fn fact() -> Fact;
}

slot! {
    /// Carries the types of an operator's operands.
    Operation<O, L, R>
}

impl<O, L: ?Sized, R: ?Sized> Operation<O, L, R> {
    pub fn left(self, value: L) -> L
    where
        L: Sized,
        O: Operator<L, R>,
    {
        value
    }

    pub fn left_place(self, place: &L) -> &L
    where
        O: Operator<L, R>,
    {
        place
    }

    pub fn right(self, value: R) -> R
    where
        R: Sized,
    {
        value
    }

    pub fn right_place(self, place: &R) -> &R {
        place
    }
}

impl<O, L> Operation<O, L, ()> {
    pub fn operand(self, place: &L) -> &L
    where
        O: Operator<L, ()>,
    {
        place
    }
}

impl<O: Operator<L, R>, L: ?Sized, R: ?Sized> Site for Operation<O, L, R> {
    const FACTS: Facts = Facts::One(O::fact);
}

macro_rules! operators {
    (@ [$($generics:tt)*] $right:ty, $args:tt; $name:ident $mirror:path => $shadow:ident) => {
        pub enum $name {}

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Operator<L, $right> for $name
        where
            L: $mirror,
        {
            fn fact() -> Fact {
                match <L as $mirror>::BUILTIN {
                    true => Fact::Builtin,
                    false => Fact::Callee(called_by(|| <L as $mirror>::$shadow $args)),
                }
            }
        }
    };
    ($generics:tt $right:ty, $args:tt; $($name:ident $mirror:path => $shadow:ident,)*) => {$(
        operators!(@ $generics $right, $args; $name $mirror => $shadow);
    )*};
}

operators! {
    [L] (), (never());
    Neg mirror::Neg => neg__marked_device,
    Not mirror::Not => not__marked_device,
}

operators! {
    [L, R] R, (never(), never());
    Add mirror::Add<R> => add__marked_device,
    Sub mirror::Sub<R> => sub__marked_device,
    Mul mirror::Mul<R> => mul__marked_device,
    Div mirror::Div<R> => div__marked_device,
    Rem mirror::Rem<R> => rem__marked_device,
    BitAnd mirror::BitAnd<R> => bitand__marked_device,
    BitOr mirror::BitOr<R> => bitor__marked_device,
    BitXor mirror::BitXor<R> => bitxor__marked_device,
    Shl mirror::Shl<R> => shl__marked_device,
    Shr mirror::Shr<R> => shr__marked_device,
    AddAssign mirror::AddAssign<R> => add_assign__marked_device,
    SubAssign mirror::SubAssign<R> => sub_assign__marked_device,
    MulAssign mirror::MulAssign<R> => mul_assign__marked_device,
    DivAssign mirror::DivAssign<R> => div_assign__marked_device,
    RemAssign mirror::RemAssign<R> => rem_assign__marked_device,
    BitAndAssign mirror::BitAndAssign<R> => bitand_assign__marked_device,
    BitOrAssign mirror::BitOrAssign<R> => bitor_assign__marked_device,
    BitXorAssign mirror::BitXorAssign<R> => bitxor_assign__marked_device,
    ShlAssign mirror::ShlAssign<R> => shl_assign__marked_device,
    ShrAssign mirror::ShrAssign<R> => shr_assign__marked_device,
}

operators! {
    [L: ?Sized, R: ?Sized] R, (never(), never());
    Eq mirror::PartialEq<R> => eq__marked_device,
    Ne mirror::PartialEq<R> => ne__marked_device,
    Lt mirror::PartialOrd<R> => lt__marked_device,
    Le mirror::PartialOrd<R> => le__marked_device,
    Gt mirror::PartialOrd<R> => gt__marked_device,
    Ge mirror::PartialOrd<R> => ge__marked_device,
}

pub enum Index {}

#[diagnostic::do_not_recommend]
impl<L: Indexed<R> + ?Sized, R> Operator<L, R> for Index {
    fn fact() -> Fact {
        L::fact()
    }
}

/// A type with the mirror of `Index`, behind any number of references.
pub trait Indexed<I> {
    fn fact() -> Fact;
}

impl<T: Indexed<I> + ?Sized, I> Indexed<I> for &T {
    fn fact() -> Fact {
        T::fact()
    }
}

impl<T: Indexed<I> + ?Sized, I> Indexed<I> for &mut T {
    fn fact() -> Fact {
        T::fact()
    }
}

/// Finds out whether `T` has the mirror of `IndexMut` too: a method call on a double reference to
/// this tries [`Writable`] before [`ReadOnly`].
pub struct Indexing<I, T: ?Sized = ()>(PhantomData<I>, PhantomData<T>);

impl<I> Indexing<I> {
    pub const NEW: Self = Self(PhantomData, PhantomData);

    pub fn on<T: ?Sized>(self) -> Indexing<I, T> {
        Indexing(PhantomData, PhantomData)
    }
}

impl<I, T: mirror::Index<I> + ?Sized> Indexing<I, T> {
    fn with_writer(write: Option<Callee>) -> Fact {
        let read = called_by(|| T::index__marked_device(never(), never()));
        T::SAME_AS.map_or(Fact::Index(read, write), |fact| fact())
    }
}

pub trait Writable {
    fn fact(&self) -> Fact;
}

impl<I, T: mirror::IndexMut<I> + ?Sized> Writable for &Indexing<I, T> {
    fn fact(&self) -> Fact {
        let write = called_by(|| T::index_mut__marked_device(never(), never()));
        Indexing::<I, T>::with_writer(Some(write))
    }
}

pub trait ReadOnly {
    fn fact(&self) -> Fact;
}

impl<I, T: mirror::Index<I> + ?Sized> ReadOnly for Indexing<I, T> {
    fn fact(&self) -> Fact {
        Self::with_writer(None)
    }
}

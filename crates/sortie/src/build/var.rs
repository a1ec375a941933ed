//! The values of a function that is being built.

use std::marker::PhantomData;

/// Stands for a value of type `T` that a [`Builder`](super::Builder) has made.
///
/// It can be used until the end of the branch, loop or block that made it. Any other use is
/// refused at the first launch.
pub struct Var<T> {
    /// The builder's own number.
    pub(super) builder: u64,
    pub(super) number: usize,
    pub(super) ty: PhantomData<fn(T) -> T>,
}

impl<T> Clone for Var<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Var<T> {}

impl<T> std::fmt::Debug for Var<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "%{}", self.number)
    }
}

impl<T> Var<T> {
    /// The same value, for a step that knows it to be a `U`.
    pub(super) fn retyped<U>(self) -> Var<U> {
        Var {
            builder: self.builder,
            number: self.number,
            ty: PhantomData,
        }
    }
}

/// A tuple of at most twelve [`Var`]s.
pub trait Vars: Copy + sealed::Sealed {
    /// The tuple of their types.
    type Tuple;
    #[doc(hidden)]
    fn untyped(self) -> Vec<Var<()>>;
}

/// A tuple of at most twelve types.
pub trait Tuple: sealed::Sealed {
    /// A [`Var`] for each.
    type Vars;
    #[doc(hidden)]
    fn vars(field: impl FnMut(usize) -> Var<()>) -> Self::Vars;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! tuples {
    ([$($done:tt)*] $next:ident $position:tt $($rest:tt)*) => {
        tuples!([$($done)*]);
        tuples!([$($done)* $next $position] $($rest)*);
    };
    ([$($name:ident $index:tt)*]) => {
        impl<$($name),*> sealed::Sealed for ($($name,)*) {}

        impl<$($name),*> Vars for ($(Var<$name>,)*) {
            type Tuple = ($($name,)*);

            fn untyped(self) -> Vec<Var<()>> {
                vec![$(self.$index.retyped()),*]
            }
        }

        #[allow(unused_mut, unused_variables, clippy::unused_unit)]
        impl<$($name),*> Tuple for ($($name,)*) {
            type Vars = ($(Var<$name>,)*);

            fn vars(mut field: impl FnMut(usize) -> Var<()>) -> Self::Vars {
                ($(field($index).retyped(),)*)
            }
        }
    };
}
tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);

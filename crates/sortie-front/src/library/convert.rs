//! `From`, `TryFrom`, `AsRef` and `AsMut`.

use std::convert::{From as NativeFrom, TryFrom as NativeTryFrom};

use crate::device;

use super::number::Int;

/// A scalar type other than `T`. Wherever std has a `From` between two such, it is a cast.
pub trait Besides<T> {}

macro_rules! scalars {
    () => {};
    ($first:ident $($rest:ident)*) => {
        $(
            impl Besides<$first> for $rest {}
            impl Besides<$rest> for $first {}
        )*

        #[device(std)]
        impl<A: Besides<$first>> From<A> for $first where $first: NativeFrom<A> {
            fn from(value: A) -> $first {
                intrinsic::cast(value)
            }
        }

        scalars!($($rest)*);
    };
}

scalars!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 char bool);

/// Stand-ins for std's errors, whose fields are private: they print as those do.
macro_rules! errors {
    ($($Error:ident,)*) => {$(
        #[device]
        #[derive(Clone, Copy)]
        struct $Error(());
    )*};
}

errors!(
    TryFromIntError,
    TryFromSliceError,
    CharTryFromError,
    TryFromCharError,
);

#[device(std)]
impl<A: Int, B: Int + NativeTryFrom<A>> TryFrom<A> for B {
    fn try_from(value: A) -> Result<B, B::Error> {
        let result: B = intrinsic::cast(value);
        let fits =
            (intrinsic::cast::<B, A>(result) == value) & ((result < B::ZERO) == (value < A::ZERO));
        intrinsic::same(fits.then_some(result).ok_or(TryFromIntError(())))
    }
}

#[device(std)]
impl TryFrom<u32> for char {
    fn try_from(code: u32) -> Result<char, Self::Error> {
        intrinsic::same(char::from_u32(code).ok_or(CharTryFromError(())))
    }
}

macro_rules! narrow_codes {
    ($($int:ident)*) => {$(
        #[device(std)]
        impl TryFrom<char> for $int {
            fn try_from(c: char) -> Result<$int, Self::Error> {
                intrinsic::same($int::try_from(c as u32).or(Err::<$int, _>(TryFromCharError(()))))
            }
        }
    )*};
}

narrow_codes!(u8 u16);

macro_rules! slices_to_arrays {
    ($([$($bound:tt)*] $slice:ty => $array:ty, $($copy:ident)?;)*) => {$(
        #[device(std)]
        impl<'a, T: $($bound)*, const N: usize> TryFrom<$slice> for $array {
            fn try_from(slice: $slice) -> Result<Self, Self::Error> {
                intrinsic::same(slice.as_array::<N>()$(.$copy())?.ok_or(TryFromSliceError(())))
            }
        }
    )*};
}

slices_to_arrays! {
    [Copy] &'a [T] => [T; N], copied;
    [Copy] &'a mut [T] => [T; N], copied;
    [Sized] &'a [T] => &'a [T; N],;
    [Sized] &'a mut [T] => &'a mut [T; N],;
}

#[device(std)]
impl<T> From<T> for Option<T> {
    fn from(value: T) -> Self {
        Some(value)
    }
}

macro_rules! tuples_and_arrays {
    ($($len:literal [$($T:ident $x:ident)*])*) => {$(
        #[device(std)]
        impl<T> From<[T; $len]> for ($($T,)*) {
            fn from([$($x),*]: [T; $len]) -> Self {
                ($($x,)*)
            }
        }

        #[device(std)]
        impl<T> From<($($T,)*)> for [T; $len] {
            fn from(($($x,)*): ($($T,)*)) -> Self {
                [$($x),*]
            }
        }
    )*};
}

tuples_and_arrays!(2 [T a T b] 3 [T a T b T c] 4 [T a T b T c T d]);

#[device(std)]
impl<T> AsRef<[T]> for [T] {
    fn as_ref(&self) -> &[T] {
        self
    }
}

#[device(std)]
impl<T> AsMut<[T]> for [T] {
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}

#[device(std)]
impl<T, const N: usize> AsRef<[T]> for [T; N] {
    fn as_ref(&self) -> &[T] {
        self
    }
}

#[device(std)]
impl<T, const N: usize> AsMut<[T]> for [T; N] {
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}

#[device(std)]
impl<T: AsRef<U> + ?Sized, U: ?Sized> AsRef<U> for &T {
    fn as_ref(&self) -> &U {
        T::as_ref(self)
    }
}

#[device(std)]
impl<T: AsMut<U> + ?Sized, U: ?Sized> AsMut<U> for &mut T {
    fn as_mut(&mut self) -> &mut U {
        T::as_mut(self)
    }
}

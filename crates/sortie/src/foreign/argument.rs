//! What can be bound to a foreign kernel's parameters.

use std::any::{TypeId, type_name};

use half::f16;
use smallvec::{SmallVec, smallvec};

use super::{Element, Kernel};
use crate::launch::Region;
use crate::{Buffer, Data, Result, Slice, SliceMut};

pub(crate) type Bytes = SmallVec<[u8; 16]>;

/// An argument. It is made from any of these:
///
/// | From | For |
/// | --- | --- |
/// | a number, or an array of numbers | a scalar or a vector |
/// | `&value` | a struct, or any other value |
/// | `&buffer`, a [`Slice`] | a pointer to `const` |
/// | `&mut buffer`, a [`SliceMut`] | any pointer |
/// | `None` | a null pointer |
/// | [`Local`] | OpenCL's `__local` |
pub struct Argument<'a>(pub(super) Result<Given<'a>>);

pub(super) enum Given<'a> {
    Value(Typed, Bytes),
    Buffer(Typed, Region<'a>, bool),
    Null,
    Local(usize),
}

/// The type of an argument. That of a Rust type is worked out only when a parameter first sees it.
#[derive(Clone, Copy)]
pub(super) enum Typed {
    Rust(TypeId, fn() -> (&'static str, Option<Element>)),
    Stated(Element),
}

impl Typed {
    fn of<T: Data>() -> Self {
        Self::Rust(TypeId::of::<T>(), || (type_name::<T>(), Element::of::<T>()))
    }

    pub fn element(self) -> Option<Element> {
        match self {
            Self::Rust(_, describe) => describe().1,
            Self::Stated(element) => Some(element),
        }
    }

    fn name(self) -> String {
        match (self, self.element()) {
            (Self::Rust(_, describe), None) => format!("{}, which holds an enum", describe().0),
            (Self::Rust(_, describe), Some(Element::Sized(bytes))) => {
                format!("{}, of {bytes} bytes", describe().0)
            }
            (_, element) => element
                .map(|element| element.to_string())
                .unwrap_or_default(),
        }
    }
}

impl Given<'_> {
    pub fn describe(&self) -> String {
        match self {
            Self::Value(typed, _) => format!("a value of {}", typed.name()),
            Self::Buffer(typed, _, true) => format!("a writable buffer of {}", typed.name()),
            Self::Buffer(typed, ..) => format!("a read-only buffer of {}", typed.name()),
            Self::Null => "`None`".into(),
            Self::Local(bytes) => format!("{bytes} bytes of local memory"),
        }
    }
}

/// This many bytes of OpenCL's `__local` memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Local(pub usize);

impl<'a> Argument<'a> {
    /// A value whose type is known only at run time.
    pub fn value_of(element: Element, bytes: &[u8]) -> Self {
        Self(Ok(Given::Value(Typed::Stated(element), bytes.into())))
    }

    /// A buffer of bytes that holds elements whose type is known only at run time.
    pub fn buffer_of(element: Element, bytes: &'a mut Buffer<u8>) -> Self {
        let typed = Typed::Stated(element);
        Self(Ok(Given::Buffer(typed, Buffer::region(bytes), true)))
    }

    fn buffer<T: Data>(region: Result<Region<'a>>, writable: bool) -> Self {
        Self(region.map(|region| Given::Buffer(Typed::of::<T>(), region, writable)))
    }
}

impl<T: Data> From<&T> for Argument<'_> {
    #[inline]
    fn from(value: &T) -> Self {
        let mut bytes: Bytes = smallvec![0; T::SIZE];
        value.encode(&mut bytes);
        Self(Ok(Given::Value(Typed::of::<T>(), bytes)))
    }
}

impl<T: Data, const N: usize> From<[T; N]> for Argument<'_> {
    fn from(value: [T; N]) -> Self {
        Self::from(&value)
    }
}

macro_rules! numbers {
    ($($ty:ty)*) => {$(
        impl From<$ty> for Argument<'_> {
            #[inline]
            fn from(value: $ty) -> Self {
                Self::from(&value)
            }
        }
    )*};
}
numbers!(bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize f16 f32 f64);

impl<'a, T: Data> From<&'a Buffer<T>> for Argument<'a> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        Self::buffer::<T>(Ok(buffer.region()), false)
    }
}

impl<'a, T: Data> From<&'a mut Buffer<T>> for Argument<'a> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        buffer.as_mut_slice().into()
    }
}

impl<'a, T: Data> From<Slice<'a, T>> for Argument<'a> {
    fn from(slice: Slice<'a, T>) -> Self {
        Self::buffer::<T>(slice.region(), false)
    }
}

impl<'a, T: Data> From<SliceMut<'a, T>> for Argument<'a> {
    fn from(slice: SliceMut<'a, T>) -> Self {
        Self::buffer::<T>(slice.region(), true)
    }
}

/// This is the only `Option` that converts, so that a bare `None` needs no type.
impl<'a> From<Option<Argument<'a>>> for Argument<'a> {
    fn from(argument: Option<Self>) -> Self {
        argument.unwrap_or(Self(Ok(Given::Null)))
    }
}

impl From<Local> for Argument<'_> {
    fn from(local: Local) -> Self {
        Self(Ok(Given::Local(local.0)))
    }
}

/// All of a kernel's arguments: a tuple of up to 20 things that each make an [`Argument`].
pub trait Arguments {
    /// See [`Kernel::bind`].
    fn bind_to(self, kernel: &mut Kernel) -> Result<()>;
}

macro_rules! tuples {
    () => {
        impl Arguments for () {
            fn bind_to(self, kernel: &mut Kernel) -> Result<()> {
                kernel.check_count(0)
            }
        }
    };
    ($first:ident $($rest:ident)*) => {
        impl<'a, $first: Into<Argument<'a>>, $($rest: Into<Argument<'a>>),*> Arguments
            for ($first, $($rest,)*)
        {
            #[allow(non_snake_case)]
            fn bind_to(self, kernel: &mut Kernel) -> Result<()> {
                let ($first, $($rest,)*) = self;
                let arguments = [$first.into(), $($rest.into()),*];
                kernel.check_count(arguments.len())?;
                (arguments.into_iter().enumerate()).try_for_each(|(i, given)| kernel.set_at(i, given))
            }
        }
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J K L M N O P Q R S T);

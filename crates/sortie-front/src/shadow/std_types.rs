//! The names, constants and layouts of std's types, and of half's.

use std::cmp::{Ordering, Reverse};
use std::marker::PhantomData;
use std::num::{Saturating, Wrapping};
use std::ops::{Bound, ControlFlow, Range, RangeFrom, RangeFull};
use std::ops::{RangeInclusive, RangeTo, RangeToInclusive};
use std::slice::GetDisjointMutError;

use half::{bf16, f16};

use super::Named;
use crate::{Adt, AsConstant, Constant, Data, Field, Layout, device};

macro_rules! described {
    ($($item:item)*) => {$(#[device(std)] $item)*};
}

described! {
    enum Option<T> { None, Some(T) }
    enum Result<T, E> { Ok(T), Err(E) }
    enum Ordering { Less = -1, Equal, Greater }
    enum Bound<T> { Included(T), Excluded(T), Unbounded }
    enum ControlFlow<B, C> { Continue(C), Break(B) }
    enum GetDisjointMutError { IndexOutOfBounds, OverlappingIndices }
    struct PhantomData<T: ?Sized>;
    struct Reverse<T>(T);
    struct Wrapping<T>(T);
    struct Saturating<T>(T);
    struct Range<T> { start: T, end: T }
    struct RangeFrom<T> { start: T }
    struct RangeTo<T> { end: T }
    struct RangeToInclusive<T> { end: T }
    struct RangeFull;
}

mod atomic {
    use std::sync::atomic::Ordering;

    use crate::device;

    described! {
        enum Ordering { Relaxed, Release, Acquire, AcqRel, SeqCst }
    }
}

macro_rules! tuples {
    ($($first:ident $($rest:ident)*)?) => {
        #[device(std)]
        type Tuple<$($first, $($rest),*)?> = ($($first, $($rest),*)?);
        $(tuples!($($rest)*);)?
    };
}
tuples!(A B C D E F G H I J K L);

impl AsConstant for str {
    fn as_constant(&self) -> Constant {
        Constant::Text(self.into())
    }
}

impl<T: AsConstant + ?Sized> AsConstant for &T {
    fn as_constant(&self) -> Constant {
        Constant::Ref(Box::new(T::as_constant(self)))
    }
}

impl<T: AsConstant> AsConstant for [T] {
    fn as_constant(&self) -> Constant {
        Constant::Array(self.iter().map(T::as_constant).collect())
    }
}

impl<T: AsConstant, const N: usize> AsConstant for [T; N] {
    fn as_constant(&self) -> Constant {
        self[..].as_constant()
    }
}

/// On a device it is its two ends, and whether it is exhausted.
impl<T: AsConstant + PartialOrd> AsConstant for RangeInclusive<T> {
    fn as_constant(&self) -> Constant {
        let exhausted = self.is_empty() && self.start() <= self.end();
        let (start, end) = (self.start().as_constant(), self.end().as_constant());
        Constant::Struct(None, vec![start, end, exhausted.as_constant()])
    }
}

macro_rules! halves {
    ($($half:ident)*) => {$(
        impl Named for $half {
            const ADT: &'static Adt = &Adt {
                name: stringify!($half),
                fields: &["0"],
                variants: &[],
                types: std::any::type_name::<(&u16,)>,
                derives_clone: true,
            };
        }

        impl AsConstant for $half {
            fn as_constant(&self) -> Constant {
                Constant::Struct(Some(Self::ADT), vec![self.to_bits().as_constant()])
            }
        }

        // SAFETY: it is a transparent wrapper of its bits.
        unsafe impl Data for $half {
            const NATIVE: bool = true;
            const PLAIN: bool = true;
            const SIZE: usize = u16::SIZE;
            const ALIGN: usize = u16::ALIGN;

            fn layout() -> Layout {
                let (offset, layout) = (0, u16::layout());
                Layout::Struct(Some(Self::ADT), vec![Field { offset, layout }])
            }

            #[inline]
            fn encode(&self, bytes: &mut [u8]) {
                self.to_bits().encode(bytes);
            }

            #[inline]
            fn decode(bytes: &[u8]) -> Self {
                Self::from_bits(u16::decode(bytes))
            }
        }
    )*};
}
halves!(f16 bf16);

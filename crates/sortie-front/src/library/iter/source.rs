//! The iterators that start from a value or a closure.

use std::iter::{Empty, FromFn, Once, OnceWith, Repeat, RepeatN, RepeatWith, Successors};
use std::ops::Range;
use std::{option, result};

use crate::device;

/// Iterators that are an `Option` of their one item.
macro_rules! at_most_one {
    ($([$($generics:tt)*] $iterator:ty,)*) => {$(
        #[device(std)]
        impl<$($generics)*> Iterator for $iterator {
            fn next(&mut self) -> Option<Self::Item> {
                intrinsic::same::<_, &mut Option<Self::Item>>(self).take()
            }
        }

        #[device(std)]
        impl<$($generics)*> DoubleEndedIterator for $iterator {
            fn next_back(&mut self) -> Option<Self::Item> {
                self.next()
            }
        }

        #[device(std)]
        impl<$($generics)*> ExactSizeIterator for $iterator {
            fn len(&self) -> usize {
                intrinsic::same::<_, &Option<Self::Item>>(self).is_some() as usize
            }
        }
    )*};
}

at_most_one! {
    [T] Empty<T>,
    [T] Once<T>,
    [T] option::IntoIter<T>,
    ['a, T] option::Iter<'a, T>,
    ['a, T] option::IterMut<'a, T>,
    [T] result::IntoIter<T>,
    ['a, T] result::Iter<'a, T>,
    ['a, T] result::IterMut<'a, T>,
}

#[device(std)]
impl<T> IntoIterator for Option<T> {
    fn into_iter(self) -> option::IntoIter<T> {
        intrinsic::same(self)
    }
}

#[device(std)]
impl<'a, T> IntoIterator for &'a Option<T> {
    fn into_iter(self) -> option::Iter<'a, T> {
        self.iter()
    }
}

#[device(std)]
impl<'a, T> IntoIterator for &'a mut Option<T> {
    fn into_iter(self) -> option::IterMut<'a, T> {
        self.iter_mut()
    }
}

#[device(std)]
impl<T, E> IntoIterator for Result<T, E> {
    fn into_iter(self) -> result::IntoIter<T> {
        intrinsic::same(self.ok())
    }
}

#[device(std)]
impl<'a, T, E> IntoIterator for &'a Result<T, E> {
    fn into_iter(self) -> result::Iter<'a, T> {
        self.iter()
    }
}

#[device(std)]
impl<'a, T, E> IntoIterator for &'a mut Result<T, E> {
    fn into_iter(self) -> result::IterMut<'a, T> {
        self.iter_mut()
    }
}

#[device(std)]
impl<T, F: FnOnce() -> T> Iterator for OnceWith<F> {
    fn next(&mut self) -> Option<T> {
        let f: &mut Option<F> = intrinsic::same(self);
        Some(f.take()?())
    }
}

#[device(std)]
impl<T: Clone> Iterator for Repeat<T> {
    fn next(&mut self) -> Option<T> {
        let (item,): &(T,) = intrinsic::same(self);
        Some(T::clone(item))
    }
}

#[device(std)]
impl<T: Clone> Iterator for RepeatN<T> {
    #[native]
    const COUNTED: bool = true;

    fn counted_item(&mut self, _position: usize) -> T {
        let (_, item): &(Range<usize>, T) = intrinsic::same(self);
        T::clone(item)
    }
}

#[device(std)]
impl<T: Clone> DoubleEndedIterator for RepeatN<T> {}

#[device(std)]
impl<T: Clone> ExactSizeIterator for RepeatN<T> {}

#[device(std)]
impl<T, F: FnMut() -> T> Iterator for RepeatWith<F> {
    fn next(&mut self) -> Option<T> {
        let (f,): &mut (F,) = intrinsic::same(self);
        Some(f())
    }
}

#[device(std)]
impl<T, F: FnMut() -> Option<T>> Iterator for FromFn<F> {
    fn next(&mut self) -> Option<T> {
        let (f,): &mut (F,) = intrinsic::same(self);
        f()
    }
}

#[device(std)]
impl<T, F: FnMut(&T) -> Option<T>> Iterator for Successors<T, F> {
    fn next(&mut self) -> Option<T> {
        let (next, f): &mut (Option<T>, F) = intrinsic::same(self);
        let item = next.take()?;
        *next = f(&item);
        Some(item)
    }
}

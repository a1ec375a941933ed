//! The methods of `Result` and `ControlFlow`.

use std::fmt::Debug;
use std::ops::ControlFlow;
use std::result;

use crate::device;

#[device(std)]
impl<T, E> Result<T, E> {
    fn is_ok(&self) -> bool {
        matches!(self, Ok(_))
    }
    fn is_err(&self) -> bool {
        matches!(self, Err(_))
    }
    fn is_ok_and(self, f: impl FnOnce(T) -> bool) -> bool {
        self.ok().is_some_and(f)
    }
    fn is_err_and(self, f: impl FnOnce(E) -> bool) -> bool {
        self.err().is_some_and(f)
    }
    fn ok(self) -> Option<T> {
        match self {
            Ok(x) => Some(x),
            Err(_) => None,
        }
    }
    fn err(self) -> Option<E> {
        match self {
            Ok(_) => None,
            Err(e) => Some(e),
        }
    }
    fn as_ref(&self) -> Result<&T, &E> {
        match self {
            Ok(x) => Ok(x),
            Err(e) => Err(e),
        }
    }
    fn as_mut(&mut self) -> Result<&mut T, &mut E> {
        match self {
            Ok(x) => Ok(x),
            Err(e) => Err(e),
        }
    }
    fn iter(&self) -> result::Iter<'_, T> {
        intrinsic::same(self.as_ref().ok())
    }
    fn iter_mut(&mut self) -> result::IterMut<'_, T> {
        intrinsic::same(self.as_mut().ok())
    }

    fn expect(self, msg: &str) -> T
    where
        E: Debug,
    {
        match self {
            Ok(x) => x,
            Err(e) => panic!("{msg}: {e:?}"),
        }
    }
    fn expect_err(self, msg: &str) -> E
    where
        T: Debug,
    {
        match self {
            Ok(x) => panic!("{msg}: {x:?}"),
            Err(e) => e,
        }
    }
    fn unwrap(self) -> T
    where
        E: Debug,
    {
        match self {
            Ok(x) => x,
            Err(e) => panic!("called `Result::unwrap()` on an `Err` value: {e:?}"),
        }
    }
    fn unwrap_err(self) -> E
    where
        T: Debug,
    {
        match self {
            Ok(x) => panic!("called `Result::unwrap_err()` on an `Ok` value: {x:?}"),
            Err(e) => e,
        }
    }
    unsafe fn unwrap_unchecked(self) -> T {
        self.ok().unwrap()
    }
    unsafe fn unwrap_err_unchecked(self) -> E {
        self.err().unwrap()
    }
    fn unwrap_or(self, default: T) -> T {
        match self {
            Ok(x) => x,
            Err(_) => default,
        }
    }
    fn unwrap_or_else<F: FnOnce(E) -> T>(self, f: F) -> T {
        match self {
            Ok(x) => x,
            Err(e) => f(e),
        }
    }
    fn unwrap_or_default(self) -> T
    where
        T: Default,
    {
        self.ok().unwrap_or_default()
    }

    fn map<U, F: FnOnce(T) -> U>(self, f: F) -> Result<U, E> {
        match self {
            Ok(x) => Ok(f(x)),
            Err(e) => Err(e),
        }
    }
    fn map_err<G, F: FnOnce(E) -> G>(self, f: F) -> Result<T, G> {
        match self {
            Ok(x) => Ok(x),
            Err(e) => Err(f(e)),
        }
    }
    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, f: F) -> U {
        self.ok().map_or(default, f)
    }
    fn map_or_else<U, D: FnOnce(E) -> U, F: FnOnce(T) -> U>(self, default: D, f: F) -> U {
        match self {
            Ok(x) => f(x),
            Err(e) => default(e),
        }
    }
    fn inspect<F: FnOnce(&T)>(self, f: F) -> Result<T, E> {
        if let Ok(x) = &self {
            f(x);
        }
        self
    }
    fn inspect_err<F: FnOnce(&E)>(self, f: F) -> Result<T, E> {
        if let Err(e) = &self {
            f(e);
        }
        self
    }
    fn and<U>(self, other: Result<U, E>) -> Result<U, E> {
        match self {
            Ok(_) => other,
            Err(e) => Err(e),
        }
    }
    fn and_then<U, F: FnOnce(T) -> Result<U, E>>(self, f: F) -> Result<U, E> {
        match self {
            Ok(x) => f(x),
            Err(e) => Err(e),
        }
    }
    fn or<G>(self, other: Result<T, G>) -> Result<T, G> {
        match self {
            Ok(x) => Ok(x),
            Err(_) => other,
        }
    }
    fn or_else<G, F: FnOnce(E) -> Result<T, G>>(self, f: F) -> Result<T, G> {
        match self {
            Ok(x) => Ok(x),
            Err(e) => f(e),
        }
    }
}

#[device(std)]
impl<T, E> Result<&T, E> {
    fn copied(self) -> Result<T, E>
    where
        T: Copy,
    {
        self.map(|x| *x)
    }
    fn cloned(self) -> Result<T, E>
    where
        T: Clone,
    {
        self.map(|x| T::clone(x))
    }
}

#[device(std)]
impl<T, E> Result<Option<T>, E> {
    fn transpose(self) -> Option<Result<T, E>> {
        match self {
            Ok(Some(x)) => Some(Ok(x)),
            Ok(None) => None,
            Err(e) => Some(Err(e)),
        }
    }
}

#[device(std)]
impl<T, E> Result<Result<T, E>, E> {
    fn flatten(self) -> Result<T, E> {
        self.and_then(|inner| inner)
    }
}

#[device(std)]
impl<B, C> ControlFlow<B, C> {
    fn is_break(&self) -> bool {
        matches!(self, ControlFlow::Break(_))
    }
    fn is_continue(&self) -> bool {
        matches!(self, ControlFlow::Continue(_))
    }
    fn break_value(self) -> Option<B> {
        match self {
            ControlFlow::Break(x) => Some(x),
            ControlFlow::Continue(_) => None,
        }
    }
    fn map_break<T, F: FnOnce(B) -> T>(self, f: F) -> ControlFlow<T, C> {
        match self {
            ControlFlow::Break(x) => ControlFlow::Break(f(x)),
            ControlFlow::Continue(x) => ControlFlow::Continue(x),
        }
    }
    fn map_continue<T, F: FnOnce(C) -> T>(self, f: F) -> ControlFlow<B, T> {
        ControlFlow::Continue(f(self?))
    }
    fn continue_value(self) -> Option<C> {
        match self {
            ControlFlow::Break(_) => None,
            ControlFlow::Continue(x) => Some(x),
        }
    }
}

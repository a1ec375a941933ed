//! Impls whose only job is to give a clear compile error.
#![allow(non_snake_case)]

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::fmt::Display;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use super::Call;
use super::call::never;
use crate::Callee;

/// `#[device]` implements this, which conflicts with an impl of `Drop`: a device would not call it.
pub trait DeviceTypesCannotImplementDrop {}

#[allow(drop_bounds)]
impl<T: Drop> DeviceTypesCannotImplementDrop for T {}

/// The same for `Deref`.
pub trait DeviceTypesCannotImplementDeref {}

impl<T: Deref> DeviceTypesCannotImplementDeref for T {}

/// Has no impls.
#[diagnostic::on_unimplemented(
    message = "`{Self}` needs a heap, and a device has none",
    label = "this allocates",
    note = "use an array or a buffer, or move this into `host(|| ..)`"
)]
pub trait WithoutHeap {}

macro_rules! heap {
    ($($shadow:ident($($param:ty),*))*; $([$($generics:tt)*] $ty:ty),*) => {
        /// Shadows of the constructors of std's heap types, which no call can satisfy.
        pub trait HeapShadows: Sized {
            $(fn $shadow($(_: $param),*) -> Call<Self, Callee> where Self: WithoutHeap { never() })*
        }

        $(impl<$($generics)*> HeapShadows for $ty {})*
    };
}

heap! {
    new__marked_device() with_capacity__marked_device(usize);
    [] String, [T] Vec<T>, [T] VecDeque<T>, [T] HashSet<T>, [T] BTreeSet<T>,
    [K, V] HashMap<K, V>, [K, V] BTreeMap<K, V>
}

/// The same for pointers, whose `new` takes a value.
pub trait PointerShadows: Deref<Target: Sized> + Sized {
    fn new__marked_device(_: Self::Target) -> Call<Self, Callee>
    where
        Self: WithoutHeap,
    {
        never()
    }
}

impl<T> PointerShadows for Box<T> {}
impl<T> PointerShadows for Rc<T> {}
impl<T> PointerShadows for Arc<T> {}

/// The same for `to_string`.
pub trait TextShadows {
    fn to_string__marked_device(&self) -> Call<String, Callee>
    where
        for<'any> String: WithoutHeap,
    {
        never()
    }
}

impl<T: Display + ?Sized> TextShadows for T {}

/// The same for `to_vec`.
pub trait SliceShadows<T> {
    fn to_vec__marked_device(&self) -> Call<Vec<T>, Callee>
    where
        Vec<T>: WithoutHeap,
    {
        never()
    }
}

impl<T> SliceShadows<T> for [T] {}

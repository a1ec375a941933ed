//! The methods of atomics. A device has relaxed ordering alone.

use std::sync::atomic::{
    AtomicI32, AtomicI64, AtomicIsize, AtomicU32, AtomicU64, AtomicUsize, Ordering,
};

use crate::{AtomicF32, AtomicF64, device};

use super::number::{Float, Int, Number};

use kind::Atomic;

// Users' code names its associated types, but must not import it.
mod kind {
    /// An atomic type.
    pub trait Atomic {
        /// What it holds.
        type Value: Copy;
        /// The integer that has the same bits.
        type Bits: super::Int;
    }
}

/// An atomic integer.
pub(super) trait AtomicInt: Atomic<Value: Int> {}

/// An atomic float.
pub(super) trait AtomicFloat: Atomic<Value: Float> {}

macro_rules! atomics {
    ($($Kind:ident $Atomic:ident $value:ident $bits:ident,)*) => {$(
        impl Atomic for $Atomic {
            type Value = $value;
            type Bits = $bits;
        }

        impl $Kind for $Atomic {}
    )*};
}

atomics! {
    AtomicInt AtomicU32 u32 u32,
    AtomicInt AtomicI32 i32 i32,
    AtomicInt AtomicU64 u64 u64,
    AtomicInt AtomicI64 i64 i64,
    AtomicInt AtomicUsize usize usize,
    AtomicInt AtomicIsize isize isize,
    AtomicFloat AtomicF32 f32 u32,
    AtomicFloat AtomicF64 f64 u64,
}

#[device(std)]
impl<A: Atomic> A {
    fn load(&self, order: Ordering) -> A::Value {
        intrinsic::bitcast(operate("Load", self, A::Bits::ZERO, order))
    }
    fn store(&self, value: A::Value, order: Ordering) {
        self.swap(value, order);
    }
    fn swap(&self, value: A::Value, order: Ordering) -> A::Value {
        operate("Swap", self, value, order)
    }
    fn fetch_add(&self, value: A::Value, order: Ordering) -> A::Value {
        operate("Add", self, value, order)
    }
    fn fetch_sub(&self, value: A::Value, order: Ordering) -> A::Value {
        operate("Add", self, intrinsic::unary("Neg", value), order)
    }

    fn compare_exchange(
        &self,
        current: A::Value,
        new: A::Value,
        success: Ordering,
        failure: Ordering,
    ) -> Result<A::Value, A::Value> {
        relaxed(success);
        relaxed(failure);
        let current: A::Bits = intrinsic::bitcast(current);
        let old = intrinsic::compare_exchange(self, current, intrinsic::bitcast(new));
        if old == current {
            Ok(intrinsic::bitcast(old))
        } else {
            Err(intrinsic::bitcast(old))
        }
    }

    fn fetch_update<F: FnMut(A::Value) -> Option<A::Value>>(
        &self,
        set_order: Ordering,
        fetch_order: Ordering,
        mut f: F,
    ) -> Result<A::Value, A::Value> {
        let mut old = self.load(fetch_order);
        while let Some(new) = f(old) {
            match self.compare_exchange(old, new, set_order, fetch_order) {
                Ok(old) => return Ok(old),
                Err(found) => old = found,
            }
        }
        Err(old)
    }
}

#[device(std)]
impl<A: AtomicInt> A {
    fn fetch_min(&self, value: A::Value, order: Ordering) -> A::Value {
        operate("Min", self, value, order)
    }
    fn fetch_max(&self, value: A::Value, order: Ordering) -> A::Value {
        operate("Max", self, value, order)
    }
    fn fetch_and(&self, value: A::Value, order: Ordering) -> A::Value {
        operate("And", self, value, order)
    }
    fn fetch_or(&self, value: A::Value, order: Ordering) -> A::Value {
        operate("Or", self, value, order)
    }
    fn fetch_xor(&self, value: A::Value, order: Ordering) -> A::Value {
        operate("Xor", self, value, order)
    }
    fn fetch_nand(&self, value: A::Value, order: Ordering) -> A::Value {
        apply(self, order, |old| Some(!(old & value)))
    }

    fn compare_exchange_weak(
        &self,
        current: A::Value,
        new: A::Value,
        success: Ordering,
        failure: Ordering,
    ) -> Result<A::Value, A::Value> {
        self.compare_exchange(current, new, success, failure)
    }

    fn try_update(
        &self,
        set_order: Ordering,
        fetch_order: Ordering,
        f: impl FnMut(A::Value) -> Option<A::Value>,
    ) -> Result<A::Value, A::Value> {
        self.fetch_update(set_order, fetch_order, f)
    }

    fn update(
        &self,
        set_order: Ordering,
        fetch_order: Ordering,
        mut f: impl FnMut(A::Value) -> A::Value,
    ) -> A::Value {
        relaxed(fetch_order);
        apply(self, set_order, |old| Some(f(old)))
    }
}

// Most calls change nothing, and then only read.
#[device(std)]
impl<A: AtomicFloat> A {
    fn fetch_min(&self, value: A::Value, order: Ordering) -> A::Value {
        apply(self, order, |old| {
            (value < old || old.is_nan()).then_some(value)
        })
    }
    fn fetch_max(&self, value: A::Value, order: Ordering) -> A::Value {
        apply(self, order, |old| {
            (value > old || old.is_nan()).then_some(value)
        })
    }
}

#[device(std)]
fn operate<A, T>(op: &str, at: &A, operand: T, order: Ordering) -> T {
    relaxed(order);
    intrinsic::atomic(op, at, operand)
}

#[device(std)]
fn apply<A: Atomic>(
    at: &A,
    order: Ordering,
    f: impl FnMut(A::Value) -> Option<A::Value>,
) -> A::Value {
    match at.fetch_update(order, Ordering::Relaxed, f) {
        Ok(old) | Err(old) => old,
    }
}

#[device(std)]
fn relaxed(order: Ordering) {
    match order {
        Ordering::Relaxed => {}
        Ordering::Acquire => {
            intrinsic::refuse("a device has no `Ordering::Acquire`: use `Ordering::Relaxed`")
        }
        Ordering::Release => {
            intrinsic::refuse("a device has no `Ordering::Release`: use `Ordering::Relaxed`")
        }
        Ordering::AcqRel => {
            intrinsic::refuse("a device has no `Ordering::AcqRel`: use `Ordering::Relaxed`")
        }
        _ => intrinsic::refuse("a device has no `Ordering::SeqCst`: use `Ordering::Relaxed`"),
    }
}

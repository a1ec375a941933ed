//! Operations that Rust lacks and many processors have. Each gives the same bits on every device.

pub mod aes;
mod rounding;
mod wide;

pub use rounding::{Directed, Rounding};
pub use wide::WideMul;

use crate::device;

/// Starts to bring a value into the cache, on a processor that can be asked to.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has SSE.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast()) }
    }
}

#[device(shadow)]
pub fn prefetch<T>(_value: &T) {}

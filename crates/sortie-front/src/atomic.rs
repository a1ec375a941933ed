//! Atomic floats, which std lacks.

use std::fmt::{self, Debug, Formatter};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

macro_rules! atomic_float {
    ($Atomic:ident, $float:ident, $Bits:ident) => {
        #[doc = concat!("An `", stringify!($float), "` that many items can update at once.")]
        ///
        /// Its methods mean what those of std's atomic integers mean. A sum depends on the order
        /// in which items arrive, so its last digits may differ from run to run.
        #[derive(Default)]
        #[repr(transparent)]
        pub struct $Atomic($Bits);

        impl $Atomic {
            /// An atomic that holds this value.
            pub const fn new(value: $float) -> Self {
                Self($Bits::new(value.to_bits()))
            }

            /// Gives the value.
            #[inline]
            pub fn load(&self, order: Ordering) -> $float {
                $float::from_bits(self.0.load(order))
            }

            /// Stores a value.
            #[inline]
            pub fn store(&self, value: $float, order: Ordering) {
                self.0.store(value.to_bits(), order);
            }

            /// Stores a value, and gives the old one.
            #[inline]
            pub fn swap(&self, value: $float, order: Ordering) -> $float {
                $float::from_bits(self.0.swap(value.to_bits(), order))
            }

            /// Stores `new` if the value has the very bits of `current`. Gives the old value, in
            /// `Ok` if it was replaced.
            #[inline]
            pub fn compare_exchange(
                &self,
                current: $float,
                new: $float,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$float, $float> {
                self.0
                    .compare_exchange(current.to_bits(), new.to_bits(), success, failure)
                    .map($float::from_bits)
                    .map_err($float::from_bits)
            }

            /// Applies `f` to the value until that can be stored undisturbed, or `f` gives `None`.
            /// Gives the old value, in `Ok` if it was replaced.
            #[inline]
            pub fn fetch_update(
                &self,
                set_order: Ordering,
                fetch_order: Ordering,
                mut f: impl FnMut($float) -> Option<$float>,
            ) -> Result<$float, $float> {
                let on_bits = |bits| f($float::from_bits(bits)).map($float::to_bits);
                self.0
                    .fetch_update(set_order, fetch_order, on_bits)
                    .map($float::from_bits)
                    .map_err($float::from_bits)
            }

            /// Adds to the value, and gives the old one.
            #[inline]
            pub fn fetch_add(&self, value: $float, order: Ordering) -> $float {
                self.apply(order, |old| old + value)
            }

            /// Subtracts from the value, and gives the old one.
            #[inline]
            pub fn fetch_sub(&self, value: $float, order: Ordering) -> $float {
                self.apply(order, |old| old - value)
            }

            /// Keeps the smaller value, ignoring a NaN, and gives the old one.
            #[inline]
            pub fn fetch_min(&self, value: $float, order: Ordering) -> $float {
                self.apply(order, |old| old.min(value))
            }

            /// Keeps the larger value, ignoring a NaN, and gives the old one.
            #[inline]
            pub fn fetch_max(&self, value: $float, order: Ordering) -> $float {
                self.apply(order, |old| old.max(value))
            }

            #[inline]
            fn apply(&self, order: Ordering, f: impl Fn($float) -> $float) -> $float {
                let (Ok(old) | Err(old)) =
                    self.fetch_update(order, Ordering::Relaxed, |old| Some(f(old)));
                old
            }
        }

        impl Debug for $Atomic {
            fn fmt(&self, f: &mut Formatter) -> fmt::Result {
                self.load(Ordering::Relaxed).fmt(f)
            }
        }
    };
}

atomic_float!(AtomicF32, f32, AtomicU32);
atomic_float!(AtomicF64, f64, AtomicU64);

//! Arrays that the lanes of a group share.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ops::{BitAnd, BitOr, BitXor};

use sortie_front::intrinsic::LayoutOf;
use sortie_ir::Target;

use super::Group;
use crate::kernel::Scattered;
use crate::{Data, device};

/// An array in a group's shared memory, made by [`Group::shared`]. Indices are checked.
///
/// A lane sees what another wrote once both have passed a barrier. Without one it may see the old
/// value, the new one or a mixture, which is why the array lends no references.
pub struct Shared<T>(Box<[UnsafeCell<MaybeUninit<T>>]>);

/// Fails to compile unless any bits are a valid `T`.
struct MustBePlain<T>(T);

impl<T: Data> MustBePlain<T> {
    const CHECKED: () = assert!(
        T::PLAIN,
        "a shared array cannot hold a `bool`, a `char` or an enum, which a race could leave \
         invalid; use an integer, or the unsafe `shared_uninit`"
    );
}

/// The length of a native array, which must be one that `cpu` says it has room for.
#[inline]
#[track_caller]
fn fitting<T>(len: usize) -> usize {
    let most = Target::INTERPRETER.shared_bytes as usize;
    let bytes = len.saturating_mul(size_of::<T>());
    assert!(
        bytes <= most,
        "there are {most} bytes of shared memory, not {bytes}"
    );
    len
}

impl Group {
    /// A shared array of zeros. `len` must be a constant, as [`lanes`](Self::lanes) is. It holds
    /// barriers.
    ///
    /// ```
    /// use sortie::prelude::*;
    ///
    /// let device = Device::best()?;
    /// let mut reversed = device.zeros::<u32>(4)?;
    /// let out = reversed.as_atomic();
    /// device.groups(1).lanes(4).for_each(kernel!(|group| {
    ///     let (tile, lane) = (group.shared::<u32>(4), group.lane());
    ///     tile.set(lane, lane as u32);
    ///     group.barrier();
    ///     out[lane].store(tile.get(3 - lane), Ordering::Relaxed);
    /// }))?;
    /// assert_eq!(reversed.to_vec()?, [3, 2, 1, 0]);
    /// # Ok::<(), sortie::Error>(())
    /// ```
    ///
    /// Any bits must be a valid element:
    ///
    /// ```compile_fail,E0080
    /// # use sortie::prelude::*;
    /// Device::best()?.groups(1).for_each(kernel!(|group| group.shared::<char>(4).set(0, 'a')))?;
    /// # Ok::<(), sortie::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn shared<T: Data>(&self, len: usize) -> Shared<T> {
        let () = MustBePlain::<T>::CHECKED;
        // SAFETY: zeros are a valid `MaybeUninit`.
        Shared(unsafe { Box::new_zeroed_slice(fitting::<T>(len)).assume_init() })
    }

    /// A shared array that is not cleared, of any type. `len` must be a constant.
    ///
    /// # Safety
    ///
    /// No element may be read before it is written. Unless any bits are a valid `T`, a barrier
    /// must lie between a write and any other lane's use of that element.
    #[inline]
    #[track_caller]
    pub unsafe fn shared_uninit<T: Data>(&self, len: usize) -> Shared<T> {
        // SAFETY: anything is a valid `MaybeUninit`.
        Shared(unsafe { Box::new_uninit_slice(fitting::<T>(len)).assume_init() })
    }
}

#[device(shadow)]
impl Group {
    #[track_caller]
    pub fn shared<T: Data>(&self, len: usize) -> Shared<T> {
        // SAFETY: every element is written below, before the array is returned.
        let array = unsafe { self.shared_uninit(len) };
        // In a loop, some lanes may still be using the array of the round before.
        self.barrier();
        for index in self.share(0..len) {
            let zero = intrinsic::zeroed(LayoutOf::<T>::NEW);
            // SAFETY: `share` gives each index below `len` to one lane.
            *unsafe { array.as_scattered().get_unchecked_mut(index) } = zero;
        }
        self.barrier();
        array
    }

    pub unsafe fn shared_uninit<T: Data>(&self, len: usize) -> Shared<T> {
        let elements: &mut [T] = intrinsic::shared(LayoutOf::<T>::NEW, len);
        intrinsic::same((elements,))
    }
}

impl<T: Data> Shared<T> {
    /// The same elements, with unchecked access and references.
    #[inline(always)]
    pub fn as_scattered(&self) -> Scattered<'_, T> {
        Scattered::new(self.0.as_ptr().cast_mut().cast(), self.0.len())
    }
}

#[device(shadow)]
impl<T: Data> Shared<T> {
    pub fn as_scattered(&self) -> Scattered<'_, T> {
        let elements: &Scattered<T> = intrinsic::same(self);
        *elements
    }
}

#[device]
impl<T: Data> Shared<T> {
    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.as_scattered().len()
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Reads an element.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, index: usize) -> T {
        // SAFETY: natively there is one lane, and on a device a race gives some valid value.
        unsafe { self.as_scattered().get(index) }
    }

    /// Writes an element.
    #[inline(always)]
    #[track_caller]
    pub fn set(&self, index: usize, value: T) {
        // SAFETY: as for `get`.
        unsafe { self.as_scattered().set(index, value) }
    }
}

/// An integer that lanes can update atomically in a [`Shared`] array: one of 32 or 64 bits.
pub trait Word:
    Data + Ord + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self>
{
    #[doc(hidden)]
    fn wrapped_sum(self, other: Self) -> Self;
}

macro_rules! words {
    ($($word:ty)*) => {$(
        impl Word for $word {
            #[inline(always)]
            fn wrapped_sum(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
        }
    )*};
}
words!(u32 i32 u64 i64 usize isize);

macro_rules! atomics {
    ($($(#[$doc:meta])* $name:ident $op:tt $native:expr;)*) => {
        impl<T: Word> Shared<T> {$(
            $(#[$doc])*
            /// It is atomic, and gives what the element held.
            #[inline(always)]
            #[track_caller]
            pub fn $name(&self, index: usize, value: T) -> T {
                let old = self.get(index);
                self.set(index, $native(old, value));
                old
            }
        )*}

        #[device(shadow)]
        impl<T: Word> Shared<T> {$(
            #[track_caller]
            pub fn $name(&self, index: usize, value: T) -> T {
                // SAFETY: the index is checked, and the reference only names the atomic's place.
                intrinsic::atomic($op, &*unsafe { self.as_scattered().get_mut(index) }, value)
            }
        )*}
    };
}

atomics! {
    /// Adds to an element, wrapping.
    fetch_add "Add" T::wrapped_sum;
    /// Lowers an element to at most `value`.
    fetch_min "Min" T::min;
    /// Raises an element to at least `value`.
    fetch_max "Max" T::max;
    /// Clears the bits of an element that `value` lacks.
    fetch_and "And" T::bitand;
    /// Sets the bits of an element that `value` has.
    fetch_or "Or" T::bitor;
    /// Flips the bits of an element that `value` has.
    fetch_xor "Xor" T::bitxor;
    /// Replaces an element.
    swap "Swap" |_, new| new;
}

impl<T: Word> Shared<T> {
    /// Replaces an element if it equals `current`. It is atomic, and gives what the element held.
    #[inline(always)]
    #[track_caller]
    pub fn compare_exchange(&self, index: usize, current: T, new: T) -> Result<T, T> {
        let old = self.get(index);
        if old != current {
            return Err(old);
        }
        self.set(index, new);
        Ok(old)
    }
}

#[device(shadow)]
impl<T: Word> Shared<T> {
    #[track_caller]
    pub fn compare_exchange(&self, index: usize, current: T, new: T) -> Result<T, T> {
        // SAFETY: the index is checked, and the reference only names the atomic's place.
        let element = &*unsafe { self.as_scattered().get_mut(index) };
        let old = intrinsic::compare_exchange(element, current, new);
        let swapped: bool = intrinsic::binary("Eq", old, current);
        if swapped { Ok(old) } else { Err(old) }
    }
}

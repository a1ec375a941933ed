//! One way to reach a column, or two side by side.

use crate::kernel::Scattered;
use crate::{Data, device};

/// Memory that is read and written without checks.
#[device]
pub(crate) trait Rows<T>: Copy {
    /// # Safety
    ///
    /// The index must be in bounds, and no other lane may be writing there.
    unsafe fn read(self, index: usize) -> T;

    /// # Safety
    ///
    /// The index must be in bounds, and no other lane may be reading or writing there.
    unsafe fn write(self, index: usize, row: T);
}

#[device]
impl<T: Data> Rows<T> for Scattered<'_, T> {
    #[inline(always)]
    unsafe fn read(self, index: usize) -> T {
        // SAFETY: the caller's promise is the same.
        unsafe { self.get_unchecked(index) }
    }

    #[inline(always)]
    unsafe fn write(self, index: usize, row: T) {
        // SAFETY: the caller's promise is the same.
        *unsafe { self.get_unchecked_mut(index) } = row;
    }
}

/// Two columns side by side.
#[device]
impl<A: Data, B: Data> Rows<(A, B)> for (Scattered<'_, A>, Scattered<'_, B>) {
    #[inline(always)]
    unsafe fn read(self, index: usize) -> (A, B) {
        // SAFETY: the caller's promise is the same.
        unsafe { (self.0.read(index), self.1.read(index)) }
    }

    #[inline(always)]
    unsafe fn write(self, index: usize, row: (A, B)) {
        // SAFETY: the caller's promise is the same.
        unsafe {
            self.0.write(index, row.0);
            self.1.write(index, row.1);
        }
    }
}

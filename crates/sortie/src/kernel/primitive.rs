//! Small operations whose native code differs from what a device does, or needs a form of its own.

use crate::device;

/// Tells a device's optimiser that something holds.
///
/// # Safety
///
/// It must hold.
#[inline(always)]
pub(crate) unsafe fn assume(condition: bool) {
    debug_assert!(condition);
}

#[device(shadow)]
pub(crate) unsafe fn assume(condition: bool) {
    intrinsic::assume(condition)
}

/// Lets a closure be marked `#[inline(always)]`, which stable Rust allows only on an argument.
/// Native code is compiled for wide vectors only as far as it is inlined.
#[device]
#[inline(always)]
pub(crate) fn inlined<F>(closure: F) -> F {
    closure
}

/// An index that is below `len`, or else a panic with std's message.
#[device]
#[inline(always)]
#[track_caller]
pub(crate) fn checked(index: usize, len: usize) -> usize {
    // A message borrows its arguments, so without copies native code would store both at each check.
    assert!(
        index < len,
        "index out of bounds: the len is {} but the index is {}",
        { len },
        { index }
    );
    index
}

/// The index of the item that a lane is running.
pub(crate) fn this_item() -> usize {
    unreachable!("native code is given its index")
}

#[device(shadow)]
pub(crate) fn this_item() -> usize {
    intrinsic::builtin("Item")
}

/// # Safety
///
/// The index must be in bounds.
#[inline(always)]
pub(crate) unsafe fn element<T>(slice: &[T], index: usize) -> &T {
    // SAFETY: the caller vouches for the index.
    unsafe { slice.get_unchecked(index) }
}

#[device(shadow)]
pub(crate) unsafe fn element<T>(slice: &[T], index: usize) -> &T {
    intrinsic::element(slice, index)
}

/// # Safety
///
/// The part must be in bounds.
#[inline(always)]
pub(crate) unsafe fn part<T>(slice: &[T], start: usize, len: usize) -> &[T] {
    // SAFETY: the caller vouches for the part.
    unsafe { slice.get_unchecked(start..start + len) }
}

#[device(shadow)]
pub(crate) unsafe fn part<T>(slice: &[T], start: usize, len: usize) -> &[T] {
    intrinsic::part(slice, start, len)
}

/// A reference with the lifetime that a kernel's type names.
///
/// # Safety
///
/// It must not be used after the value is gone.
#[inline(always)]
pub(crate) unsafe fn lend<'x, T>(value: &T) -> &'x T {
    // SAFETY: the caller's promise is the same.
    unsafe { &*std::ptr::from_ref(value) }
}

#[device(shadow)]
pub(crate) unsafe fn lend<'x, T>(value: &T) -> &'x T {
    intrinsic::same(value)
}

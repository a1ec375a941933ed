//! The operations that the lowering itself provides, from which all other shadows are written.
//!
//! Only a `#[device(std)]` or `#[device(shadow)]` body may call them, as `intrinsic::name(..)`.
//! None checks anything, and none runs natively.
#![allow(unused_variables, clippy::should_implement_trait)]

use std::marker::PhantomData;

use crate::{AsConstant, Constant, Data};

/// Names a type's layout as a constant: `LayoutOf::<T>::NEW`.
pub struct LayoutOf<T>(PhantomData<T>);

impl<T> LayoutOf<T> {
    /// The only value.
    pub const NEW: Self = Self(PhantomData);
}

impl<T: Data> AsConstant for LayoutOf<T> {
    fn as_constant(&self) -> Constant {
        Constant::Layout(T::layout(), T::SIZE)
    }
}

macro_rules! intrinsics {
    ($($(#[$doc:meta])* fn $name:ident [$($generics:tt)*] ($($params:tt)*) -> $result:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name<$($generics)*>($($params)*) -> $result {
            unreachable!("an intrinsic never runs natively")
        }
    )*};
}

intrinsics! {
    /// The same value as another type with the same parts. A struct is a tuple of its fields, and
    /// a reference to an array is a reference to a slice of that length. The number of
    /// references that lead the type must not change: wrap a reference in a tuple.
    fn same[A, B](value: A) -> B;
    /// A copy of what a reference points to, whether or not it is `Copy`.
    fn read[T](from: &T) -> T;
    /// As `read`, but refused if the value holds a type whose `Clone` is not derived.
    fn clone[T](from: &T) -> T;
    /// An array whose elements must be assigned before they are read.
    fn uninit[T, const N: usize]() -> [T; N];
    /// The value whose encoded bytes are all zero.
    fn zeroed[T](layout: LayoutOf<T>) -> T;
    /// The length of a slice.
    fn len[T](slice: &[T]) -> usize;
    /// A reference, of any kind, to an element.
    fn element[T, R](slice: &[T], index: usize) -> R;
    /// A reference, of any kind, to part of a slice: as an array too, if `len` is a constant.
    fn part[T, R](slice: &[T], start: usize, len: usize) -> R;
    /// A reference, of any kind, to a slice of `len` others where a slice of a buffer or of shared
    /// memory starts.
    fn reinterpret[T, U, R](slice: &[T], layout: LayoutOf<U>, len: usize) -> R;
    /// A reference, of any kind, to a slice of `len` arrays of `width` elements where a slice starts.
    fn rows[T, R](slice: &[T], width: usize, len: usize) -> R;
    /// The bytes of a text.
    fn text_bytes[](text: &str) -> &[u8];
    /// The index of an enum's variant.
    fn variant[T](value: &T) -> u32;
    /// One of two values, without a branch.
    fn select[T](condition: bool, yes: T, no: T) -> T;
    /// Tells the optimiser that something holds.
    fn assume[](condition: bool) -> ();
    /// Whether the calling code checks for overflow.
    fn overflow_checks[]() -> bool;

    /// `as`, between scalars.
    fn cast[A, B](value: A) -> B;
    /// The same bits as another scalar of the same size.
    fn bitcast[A, B](value: A) -> B;
    /// The [`sortie_ir::Unary`] or [`sortie_ir::Math`] that a literal names, as in `"Sqrt"`.
    fn unary[T, R](op: &str, a: T) -> R;
    /// The [`sortie_ir::Binary`] that a literal names, as in `"AddOverflows"`.
    fn binary[A, B, R](op: &str, a: A, b: B) -> R;
    /// `a * b + c`, rounded once.
    fn mul_add[T](a: T, b: T, c: T) -> T;
    /// [`sortie_ir::Op::Rounded`], of the [`sortie_ir::Binary`] that a literal names.
    fn rounded[T](op: &str, a: T, b: T, mode: u32) -> T;
    /// The [`sortie_ir::Atomic`] that a literal names, on a scalar in a buffer or in shared memory.
    fn atomic[A, T](op: &str, at: &A, operand: T) -> T;
    /// Stores `new` if `at` holds `current`, and gives what it held.
    fn compare_exchange[A, T](at: &A, current: T, new: T) -> T;
    /// Refuses the kernel, giving a literal as the reason, unless this is in a branch that
    /// constants rule out.
    fn refuse[R](why: &str) -> R;

    /// The [`sortie_ir::Builtin`] that a literal names, as in `"Lane"`.
    fn builtin[R](name: &str) -> R;
    /// The lanes in a group, as a constant.
    fn lanes[]() -> u32;
    /// The lanes in a subgroup, as a constant.
    fn subgroup_lanes[]() -> u32;
    /// A reference, of any kind, to a slice of shared memory that is not cleared. `len` must be a
    /// constant. Each place in the kernel that reaches this call has memory of its own.
    fn shared[T, R](layout: LayoutOf<T>, len: usize) -> R;
    /// [`sortie_ir::Stmt::Barrier`].
    fn barrier[]() -> ();
    /// [`sortie_ir::Stmt::SubgroupBarrier`].
    fn subgroup_barrier[]() -> ();
    /// [`sortie_ir::Stmt::Fence`].
    fn fence[]() -> ();
    /// [`sortie_ir::Stmt::Blame`].
    fn blame[](item: usize) -> ();
    /// [`sortie_ir::Op::Shuffle`] of each part of a value.
    fn shuffle[T: Data](value: T, lane: u32) -> T;
    /// [`sortie_ir::Op::Ballot`].
    fn ballot[](condition: bool) -> u64;
}

//! Std's free functions, each in a module named as its own is.

/// `std::mem`.
pub mod mem {
    use std::mem::Discriminant;

    use crate::device;

    #[device(std)]
    pub fn swap<T>(a: &mut T, b: &mut T) {
        (*a, *b) = (intrinsic::read(b), intrinsic::read(a));
    }

    #[device(std)]
    pub fn replace<T>(dest: &mut T, value: T) -> T {
        let old = intrinsic::read(dest);
        *dest = value;
        old
    }

    #[device(std)]
    pub fn take<T: Default>(dest: &mut T) -> T {
        std::mem::replace(dest, T::default())
    }

    #[device(std)]
    pub fn drop<T>(_value: T) {}

    #[device(std)]
    pub fn forget<T>(_value: T) {}

    #[device(std)]
    pub fn discriminant<T>(value: &T) -> Discriminant<T> {
        intrinsic::same(intrinsic::variant(value))
    }

    #[device(std)]
    impl<T> PartialEq for Discriminant<T> {
        fn eq(&self, other: &Self) -> bool {
            let (a, b): (&u32, &u32) = intrinsic::same((self, other));
            *a == *b
        }
    }
}

/// `std::array`.
pub mod array {
    use crate::device;

    #[device(std)]
    pub fn from_fn<T, const N: usize, F: FnMut(usize) -> T>(mut f: F) -> [T; N] {
        let mut array = intrinsic::uninit::<T, N>();
        for i in 0..N {
            *intrinsic::element::<T, &mut T>(&mut array, i) = f(i);
        }
        array
    }

    #[device(std)]
    pub fn repeat<T: Clone, const N: usize>(value: T) -> [T; N] {
        std::array::from_fn(|_| T::clone(&value))
    }
}

/// `std::cmp`.
pub mod cmp {
    use std::cmp::Ordering;

    use crate::device;

    #[device(std)]
    pub fn min<T: Ord>(a: T, b: T) -> T {
        a.min(b)
    }

    #[device(std)]
    pub fn max<T: Ord>(a: T, b: T) -> T {
        a.max(b)
    }

    #[device(std)]
    pub fn min_by<T, F: FnOnce(&T, &T) -> Ordering>(a: T, b: T, compare: F) -> T {
        if compare(&a, &b).is_gt() { b } else { a }
    }

    #[device(std)]
    pub fn max_by<T, F: FnOnce(&T, &T) -> Ordering>(a: T, b: T, compare: F) -> T {
        if compare(&a, &b).is_gt() { a } else { b }
    }

    #[device(std)]
    pub fn min_by_key<T, F: FnMut(&T) -> K, K: Ord>(a: T, b: T, mut f: F) -> T {
        if f(&b) < f(&a) { b } else { a }
    }

    #[device(std)]
    pub fn max_by_key<T, F: FnMut(&T) -> K, K: Ord>(a: T, b: T, mut f: F) -> T {
        if f(&b) < f(&a) { a } else { b }
    }
}

/// `std::iter`.
pub mod iter {
    use std::iter::{
        Chain, Empty, FromFn, Once, OnceWith, Repeat, RepeatN, RepeatWith, Successors, Zip,
    };

    use crate::device;

    #[device(std)]
    pub fn zip<A: IntoIterator, B: IntoIterator>(a: A, b: B) -> Zip<A::IntoIter, B::IntoIter> {
        a.into_iter().zip(b)
    }

    #[device(std)]
    pub fn chain<A: IntoIterator, B: IntoIterator<Item = A::Item>>(
        a: A,
        b: B,
    ) -> Chain<A::IntoIter, B::IntoIter> {
        a.into_iter().chain(b)
    }

    #[device(std)]
    pub fn empty<T>() -> Empty<T> {
        intrinsic::same(None::<T>)
    }

    #[device(std)]
    pub fn once<T>(value: T) -> Once<T> {
        intrinsic::same(Some(value))
    }

    #[device(std)]
    pub fn once_with<T, F: FnOnce() -> T>(f: F) -> OnceWith<F> {
        intrinsic::same(Some(f))
    }

    #[device(std)]
    pub fn repeat<T: Clone>(value: T) -> Repeat<T> {
        intrinsic::same((value,))
    }

    #[device(std)]
    pub fn repeat_n<T: Clone>(value: T, count: usize) -> RepeatN<T> {
        intrinsic::same((0..count, value))
    }

    #[device(std)]
    pub fn repeat_with<T, F: FnMut() -> T>(f: F) -> RepeatWith<F> {
        intrinsic::same((f,))
    }

    #[device(std)]
    pub fn from_fn<T, F: FnMut() -> Option<T>>(f: F) -> FromFn<F> {
        intrinsic::same((f,))
    }

    #[device(std)]
    pub fn successors<T, F: FnMut(&T) -> Option<T>>(first: Option<T>, f: F) -> Successors<T, F> {
        intrinsic::same((first, f))
    }
}

/// `std::convert`.
pub mod convert {
    use crate::device;

    #[device(std)]
    pub fn identity<T>(value: T) -> T {
        value
    }
}

/// `std::hint`.
pub mod hint {
    use crate::device;

    #[device(std)]
    pub fn black_box<T>(value: T) -> T {
        value
    }

    #[device(std)]
    pub fn spin_loop() {}

    #[device(std)]
    pub unsafe fn assert_unchecked(condition: bool) {
        intrinsic::assume(condition);
    }

    #[device(std)]
    pub unsafe fn unreachable_unchecked() -> ! {
        intrinsic::assume(false);
        unreachable!()
    }

    #[device(std)]
    pub fn select_unpredictable<T>(condition: bool, yes: T, no: T) -> T {
        intrinsic::select(condition, yes, no)
    }

    #[device(std)]
    pub fn cold_path() {}
}

/// `std::char`.
pub mod char {
    use crate::device;

    #[device(std)]
    pub fn from_u32(i: u32) -> Option<char> {
        <char>::from_u32(i)
    }

    #[device(std)]
    pub fn from_digit(num: u32, radix: u32) -> Option<char> {
        <char>::from_digit(num, radix)
    }
}

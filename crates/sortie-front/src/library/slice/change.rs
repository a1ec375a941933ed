//! The methods that move a slice's elements, or overwrite them.

use crate::device;

use super::index::{Span, within_from_end};

#[device(std)]
impl<T> [T] {
    fn swap(&mut self, a: usize, b: usize) {
        std::mem::swap(&mut self[a], &mut self[b]);
    }

    fn reverse(&mut self) {
        for i in 0..intrinsic::len(self) / 2 {
            exchange(
                self,
                i,
                intrinsic::len(self).wrapping_sub(1).wrapping_sub(i),
            );
        }
    }

    fn rotate_left(&mut self, mid: usize) {
        assert!(mid <= self.len());
        let (front, back) = self.split_at_mut(mid);
        front.reverse();
        back.reverse();
        self.reverse();
    }

    fn rotate_right(&mut self, k: usize) {
        assert!(k <= self.len());
        self.rotate_left(intrinsic::len(self).wrapping_sub(k));
    }

    fn fill(&mut self, value: T)
    where
        T: Clone,
    {
        for i in 0..intrinsic::len(self) {
            *at(self, i) = T::clone(&value);
        }
    }
    fn fill_with<F: FnMut() -> T>(&mut self, mut f: F) {
        for i in 0..intrinsic::len(self) {
            *at(self, i) = f();
        }
    }

    fn copy_from_slice(&mut self, src: &[T])
    where
        T: Copy,
    {
        assign(self, src, |item| *item);
    }
    fn clone_from_slice(&mut self, src: &[T])
    where
        T: Clone,
    {
        assign(self, src, |item| T::clone(item));
    }

    fn swap_with_slice(&mut self, other: &mut [T]) {
        assert!(
            intrinsic::len(self) == intrinsic::len(other),
            "destination and source slices have different lengths"
        );
        for i in 0..intrinsic::len(self) {
            std::mem::swap(at(self, i), at(other, i));
        }
    }

    fn copy_within<S: Span>(&mut self, src: S, dest: usize)
    where
        T: Copy,
    {
        let (start, count) = within_from_end(src, intrinsic::len(self));
        assert!(
            dest <= intrinsic::len(self).wrapping_sub(count),
            "dest is out of bounds"
        );
        for i in 0..count {
            let i = if dest <= start {
                i
            } else {
                count.wrapping_sub(1).wrapping_sub(i)
            };
            *at(self, dest.wrapping_add(i)) = *at(self, start.wrapping_add(i));
        }
    }
}

#[device(std)]
impl [u8] {
    fn make_ascii_uppercase(&mut self) {
        for byte in self {
            byte.make_ascii_uppercase();
        }
    }
    fn make_ascii_lowercase(&mut self) {
        for byte in self {
            byte.make_ascii_lowercase();
        }
    }
}

#[device(std)]
fn assign<T>(slice: &mut [T], source: &[T], copy: impl Fn(&T) -> T) {
    let (from, to) = (intrinsic::len(source), intrinsic::len(slice));
    assert!(
        from == to,
        "copy_from_slice: source slice length ({from}) does not match destination slice length ({to})"
    );
    for i in 0..to {
        *at(slice, i) = copy(intrinsic::element(source, i));
    }
}

/// An element, unchecked.
#[device(std)]
pub(super) fn at<T>(slice: &mut [T], index: usize) -> &mut T {
    intrinsic::element(slice, index)
}

/// `swap`, unchecked.
#[device(std)]
pub(super) fn exchange<T>(slice: &mut [T], a: usize, b: usize) {
    std::mem::swap::<T>(intrinsic::element(slice, a), intrinsic::element(slice, b));
}

//! The methods of `cmp::Ordering`.

use std::cmp::Ordering;

use crate::device;

#[device(std)]
impl Ordering {
    fn is_eq(self) -> bool {
        matches!(self, Ordering::Equal)
    }
    fn is_lt(self) -> bool {
        matches!(self, Ordering::Less)
    }
    fn is_gt(self) -> bool {
        matches!(self, Ordering::Greater)
    }
    fn is_ne(self) -> bool {
        !matches!(self, Ordering::Equal)
    }
    fn is_ge(self) -> bool {
        !matches!(self, Ordering::Less)
    }
    fn is_le(self) -> bool {
        !matches!(self, Ordering::Greater)
    }
    fn then(self, other: Ordering) -> Ordering {
        self.then_with(|| other)
    }
    fn then_with<F: FnOnce() -> Ordering>(self, f: F) -> Ordering {
        match self {
            Ordering::Equal => f(),
            _ => self,
        }
    }
    fn reverse(self) -> Ordering {
        match self {
            Ordering::Less => Ordering::Greater,
            Ordering::Equal => Ordering::Equal,
            Ordering::Greater => Ordering::Less,
        }
    }
}

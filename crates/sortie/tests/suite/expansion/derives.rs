//! Derived traits give what std's derives give.

use std::cmp::Ordering;

use sortie::prelude::*;

use super::compare;

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(i8)]
enum Priority {
    High = 5,
    #[default]
    Normal = -1,
    Raised,
}

#[device]
#[derive(Clone, Debug, Default, PartialEq, PartialOrd)]
enum Reading<T> {
    #[default]
    Missing,
    Exact(T),
    Between {
        low: T,
        high: T,
    },
}

#[device]
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Task<'a> {
    priority: Priority,
    due: Option<(u8, bool)>,
    tag: Option<&'a [u8]>,
}

#[device]
fn reading(n: u32) -> Reading<f32> {
    match n % 8 {
        0 => Reading::default(),
        1 => Reading::Exact(f32::NAN),
        n @ 2..4 => Reading::Exact(n as f32),
        n => Reading::Between {
            low: (n / 2) as f32,
            high: -(n as f32),
        },
    }
}

#[device]
fn task(n: u32) -> Task<'static> {
    match n % 8 {
        0 => Task::default(),
        n => Task {
            priority: [Priority::High, Priority::Normal, Priority::Raised][n as usize % 3],
            due: (n > 2).then_some((1, n > 6)),
            tag: Some(&b"abc"[..n as usize / 3]),
        },
    }
}

type Relations = (Option<Ordering>, [bool; 6]);

#[device]
fn relations<T: PartialOrd + Clone>(a: &T, b: &T) -> Relations {
    (
        a.partial_cmp(b),
        [a.clone() == *b, a != b, a < b, a <= b, a > b, a >= b],
    )
}

#[test]
fn comparisons_defaults_and_clones() {
    #[device]
    fn all(n: u32) -> ([Relations; 2], Ordering, i8) {
        let (a, b) = (task(n), task(n / 8));
        let both = [relations(&reading(n), &reading(n / 8)), relations(&a, &b)];
        (both, a.cmp(&b), a.max(b).priority as i8)
    }
    compare!(all);
}

#[test]
fn a_written_clone_runs() {
    #[device]
    struct Generation(u32);

    #[device]
    impl Clone for Generation {
        fn clone(&self) -> Self {
            Self(self.0 + 1)
        }
    }

    #[device]
    fn grandchild(n: u32) -> u32 {
        Generation::clone(&Generation(n).clone()).0
    }
    compare!(grandchild);
}

#[test]
fn packed_and_aligned_structs() {
    #[device]
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C, packed)]
    struct Packed(u8, u32);

    #[device]
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(align(16))]
    struct Aligned(u8, half::bf16);

    #[device]
    fn both(n: u32) -> (Packed, Aligned, bool) {
        let packed = Packed(n as u8, n << 20);
        (
            packed,
            Aligned(1, half::bf16::from_f32(n as f32)),
            packed == Packed(3, 3 << 20),
        )
    }
    compare!(both);
}

#[test]
fn a_constant_may_refer_to_its_own_type() {
    #[device]
    enum Tree<'a, T> {
        Leaf(T),
        Fork(u32, &'a [Tree<'a, T>; 2]),
    }
    use Tree::{Fork, Leaf};
    const TREE: Tree<u8> = Fork(9, &[Leaf(1), Fork(30, &[Leaf(2), Leaf(3)])]);

    #[device]
    fn classify(n: u32) -> u8 {
        let mut at = &TREE;
        loop {
            match at {
                Leaf(class) => return *class,
                Fork(edge, sides) => at = &sides[usize::from(n > *edge)],
            }
        }
    }
    compare!(classify);
}

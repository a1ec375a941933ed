//! Calls: closures, traits, generics, and functions too large to inline.

use std::ops::{Add, Index, IndexMut, Neg};

use sortie::prelude::*;

#[device]
fn twice(mut f: impl FnMut(u32) -> u32, x: u32) -> u32 {
    let once = f(x);
    f(once)
}

#[device]
fn adder(by: u32) -> impl Fn(u32) -> u32 {
    move |x| x + by
}

same!(closures_capture, |n| -> [u32; 4] {
    let (mut calls, mut copied) = (0, n);
    let counted = |x| {
        calls += 1;
        x * 2 + calls
    };
    let a = twice(counted, n);
    let mut own = move || {
        copied += 1;
        copied
    };
    let b = own() + own();
    [a + calls, b, copied, twice(adder(n), 5)]
});

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Ring<const N: usize>(u32);

#[device]
impl<const N: usize> Add for Ring<N> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self((self.0 + other.0) % N as u32)
    }
}

#[device]
impl<const N: usize> Neg for Ring<N> {
    type Output = Self;

    fn neg(self) -> Self {
        Self((N as u32 - self.0) % N as u32)
    }
}

#[device]
trait Monoid: Add<Output = Self> + Copy + Default {
    const STEPS: u32 = 2;

    fn times(self) -> Self {
        (0..Self::STEPS).fold(Self::default(), |sum, _| sum + self)
    }
}

#[device]
impl Monoid for u32 {}

#[device]
impl<const N: usize> Monoid for Ring<N> {
    const STEPS: u32 = N as u32 + 3;
}

same!(traits_operators_and_const_generics, |n| -> (
    u32,
    Ring<7>,
    bool
) {
    let ring = -Ring::<7>(n % 7).times();
    (
        n.times(),
        ring.max(Ring(2)),
        Ring::<5>(n % 5) < Ring(3).times(),
    )
});

#[device]
struct Mirrored([u32; 4], u32);

#[device]
impl Index<u32> for Mirrored {
    type Output = u32;

    fn index(&self, index: u32) -> &u32 {
        &self.0[3 - index as usize % 4]
    }
}

#[device]
impl IndexMut<u32> for Mirrored {
    fn index_mut(&mut self, index: u32) -> &mut u32 {
        self.1 += 1;
        &mut self.0[index as usize % 4]
    }
}

same!(a_write_goes_through_index_mut, |n| -> ([u32; 4], u32) {
    let mut table = Mirrored([1, 2, 3, 4], 0);
    let old = table[n];
    table[n] = old * 10;
    table[n / 4] += 5;
    let borrowed = &mut table[1];
    *borrowed += 1;
    (table.0, table.1 + table[n])
});

/// Each level calls the one before it three times, so inlining `n` of them would make 3^n copies.
macro_rules! levels {
    ($last:ident) => {};
    ($inner:ident $outer:ident $($rest:ident)*) => {
        #[device]
        fn $outer(state: &mut [u32; 4], x: u32) -> Option<u32> {
            let a = $inner(state, x)?;
            if a % 8 == 0 {
                state[1] ^= $inner(state, a)?;
            } else if a % 8 == 1 {
                return $inner(&mut [a; 4], x);
            }
            Some(a.rotate_left(3))
        }
        levels!($outer $($rest)*);
    };
}

#[device]
fn level0(state: &mut [u32; 4], x: u32) -> Option<u32> {
    let slot = &mut state[x as usize % 4];
    *slot = (*slot ^ x).wrapping_mul(0x9e37_79b9).rotate_left(13);
    (*slot % 61 != 1).then_some(*slot)
}

levels!(level0 level1 level2 level3 level4 level5 level6 level7 level8 level9);

same!(nested_calls_share_their_bodies, |n| -> (
    [u32; 4],
    Option<u32>
) {
    let mut state = [n, 1, 2, 3];
    let result = level5(&mut state, n);
    (state, result)
});

/// A driver takes seconds over this, and would take minutes if it inlined every call.
#[test]
fn calls_nine_deep_compile_on_a_gpu() {
    let expected = Vec::from_iter((0..200).map(|n| level9(&mut [n, 1, 2, 3], n)));
    for device in crate::devices() {
        if device.info().kind != sortie::Kind::Cpu || device.name() == "cpu" {
            let deep = kernel!(|n| level9(&mut [n as u32, 1, 2, 3], n as u32));
            assert_eq!(device.range(0..200).map(deep).to_vec().unwrap(), expected);
        }
    }
}

#[device]
fn even(n: u32) -> bool {
    n == 0 || odd(n - 1)
}

#[device]
fn odd(n: u32) -> bool {
    n != 0 && even(n - 1)
}

#[test]
fn recursion_is_refused_with_its_place() {
    for device in crate::devices() {
        let launch = device.range(0..4).map(kernel!(|i| even(i as u32)));
        let message = launch.to_vec().unwrap_err().to_string();
        assert!(message.contains("recurs"), "{message}");
        assert!(message.contains("functions.rs:"), "{message}");
    }
}

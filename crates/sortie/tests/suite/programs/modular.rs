//! Modular arithmetic through `u128`, with operators that a macro writes and iterators of its own.

use std::iter::{self, Product, Sum};
use std::ops::{Add, AddAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use sortie::prelude::*;

use crate::on_each_device;

#[device]
trait Modulus: Copy + PartialEq {
    const P: u64;
    const BITS: u32 = u64::BITS - Self::P.leading_zeros();
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Goldilocks;

#[device]
impl Modulus for Goldilocks {
    const P: u64 = 0xffff_ffff_0000_0001;
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Mersenne<const E: u32>;

#[device]
impl<const E: u32> Modulus for Mersenne<E> {
    const P: u64 = (1 << E) - 1;
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Residue<M>(u64, std::marker::PhantomData<fn() -> M>);

#[device]
impl<M: Modulus> From<u128> for Residue<M> {
    fn from(n: u128) -> Self {
        Residue((n % M::P as u128) as u64, std::marker::PhantomData)
    }
}

macro_rules! operator {
    ($Op:ident $op:ident $Assign:ident $assign:ident |$a:ident, $b:ident| $wide:expr) => {
        #[device]
        impl<M: Modulus> $Op for Residue<M> {
            type Output = Self;
            fn $op(self, other: Self) -> Self {
                let ($a, $b) = (u128::from(self.0), u128::from(other.0));
                Self::from($wide)
            }
        }

        #[device]
        impl<M: Modulus> $Assign for Residue<M> {
            fn $assign(&mut self, other: Self) {
                *self = $Op::$op(*self, other);
            }
        }
    };
}

operator!(Add add AddAssign add_assign |a, b| a + b);
operator!(Sub sub SubAssign sub_assign |a, other| a + M::P as u128 - other);
operator!(Mul mul MulAssign mul_assign |a, b| a * b);

#[device]
impl<M: Modulus> Neg for &Residue<M> {
    type Output = Residue<M>;
    fn neg(self) -> Self::Output {
        Residue::ZERO - *self
    }
}

#[device]
impl<M: Modulus> Sum for Residue<M> {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, |sum, term| sum + term)
    }
}

#[device]
impl<M: Modulus> Product for Residue<M> {
    fn product<I: Iterator<Item = Self>>(factors: I) -> Self {
        factors.reduce(Mul::mul).unwrap_or(Self::ONE)
    }
}

#[device(bounds)]
#[device]
impl<M: Modulus> Residue<M> {
    const ZERO: Self = Self(0, std::marker::PhantomData);
    const ONE: Self = Self(1, std::marker::PhantomData);

    fn powers(self) -> impl Iterator<Item = Self> {
        iter::successors(Some(Self::ONE), move |&power| Some(power * self))
    }

    fn pow(self, exponent: u64) -> Self {
        let mut result = Self::ONE;
        for bit in (Bits {
            word: exponent,
            left: 0..M::BITS,
        })
        .rev()
        {
            result *= result;
            if bit {
                result *= self;
            }
        }
        result
    }

    fn inverse(self) -> Option<Self> {
        (self != Self::ZERO).then(|| self.pow(M::P - 2))
    }
}

#[device]
struct Bits {
    word: u64,
    left: std::ops::Range<u32>,
}

#[device]
impl Iterator for Bits {
    type Item = bool;

    fn next(&mut self) -> Option<bool> {
        self.left.next().map(|i| self.word >> i & 1 == 1)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.left.size_hint()
    }
}

#[device]
impl DoubleEndedIterator for Bits {
    fn next_back(&mut self) -> Option<bool> {
        self.left.next_back().map(|i| self.word >> i & 1 == 1)
    }
}

#[device]
struct Polynomial<T, const N: usize>([T; N]);

#[device]
impl<'a, T, const N: usize> IntoIterator for &'a Polynomial<T, N> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

/// An adaptor of the user's own, on every iterator.
#[device]
struct Differences<I: Iterator> {
    inner: I,
    previous: Option<I::Item>,
}

#[device]
impl<I> Iterator for Differences<I>
where
    I: Iterator,
    I::Item: Copy + Sub,
{
    type Item = <I::Item as Sub>::Output;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.inner.next()?;
        Some(next - self.previous.replace(next)?)
    }
}

#[device]
trait Sequence: Iterator + Sized {
    fn differences(mut self) -> Differences<Self> {
        Differences {
            previous: self.next(),
            inner: self,
        }
    }
}

#[device]
impl<I: Iterator> Sequence for I {}

#[device]
fn digits(mut n: u128, base: u128) -> impl Iterator<Item = u128> {
    iter::from_fn(move || {
        let digit = (n > 0).then_some(n % base);
        n /= base;
        digit
    })
}

#[device]
fn exercise<M: Modulus>(seed: u128) -> [Residue<M>; 4] {
    let x = Residue::<M>::from(seed);
    let polynomial = Polynomial([3, seed >> 64, seed.swap_bytes()].map(Residue::from));
    let mut value = Residue::ZERO;
    for (coefficient, power) in iter::zip(&polynomial, x.powers()) {
        value -= -coefficient * power;
    }
    [
        value,
        x.inverse().map_or(Residue::ONE, |inverse| inverse * x),
        x.powers().differences().skip(1).step_by(2).take(3).sum(),
        digits(seed, 1_000_000_007)
            .map(Into::<Residue<M>>::into)
            .product(),
    ]
}

fn check<M: Modulus + sortie::Data + std::fmt::Debug>() {
    let seeds = Vec::from_iter((0..40).map(|i| 0x9e37_79b9_u128.wrapping_pow(i) - 1));
    let native = Vec::from_iter(seeds.iter().map(|&seed| exercise::<M>(seed)));
    assert!(native.iter().all(|results| results[1] == Residue::ONE));
    on_each_device(|device| {
        let results = device
            .iter(&seeds)
            .map(kernel!(|&seed| exercise::<M>(seed)));
        assert_eq!(results.to_vec()?, native);
        Ok(())
    });
}

#[test]
fn in_the_goldilocks_field() {
    check::<Goldilocks>();
}

#[test]
fn modulo_a_mersenne_prime() {
    check::<Mersenne<61>>();
}

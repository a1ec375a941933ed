//! Complex numbers over any `Real`.

use std::ops::{Add, Mul, Sub};

use sortie::device;

use crate::Real;

/// A complex number.
#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Complex<T = f32> {
    /// The real part.
    pub re: T,
    /// The imaginary part.
    pub im: T,
}

#[device]
impl<T: Real> Complex<T> {
    /// The unit.
    pub const ONE: Self = Self::new(T::ONE, T::ZERO);

    /// From its parts.
    pub const fn new(re: T, im: T) -> Self {
        Self { re, im }
    }

    /// The mirror image in the real axis.
    pub fn conj(&self) -> Self {
        Self {
            im: -self.im,
            ..*self
        }
    }

    /// The distance from zero.
    pub fn norm(&self) -> T {
        (*self * self.conj()).re.abs().sqrt()
    }

    /// Both parts.
    pub fn parts(&self) -> impl Iterator<Item = &T> + '_ {
        [&self.re, &self.im].into_iter()
    }

    /// The root of a number on the lower half of the unit circle.
    pub(crate) fn half_turn(self) -> Self {
        let [re, im] = [T::ONE + self.re, T::ONE - self.re].map(|x| x.halved().sqrt());
        Self::new(re, -im)
    }
}

#[device]
impl<T: Add<Output = T>> Add for Complex<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            re: self.re + other.re,
            im: self.im + other.im,
        }
    }
}

#[device]
impl<T> Sub for Complex<T>
where
    T: Sub<Output = T>,
{
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            re: self.re - other.re,
            im: self.im - other.im,
        }
    }
}

#[device]
impl<T: Real> Mul for Complex<T> {
    type Output = Self;

    fn mul(self, Self { re, im }: Self) -> Self {
        Self::new(self.re * re - self.im * im, self.re * im + self.im * re)
    }
}

#[device]
impl<T: Real> Mul<T> for Complex<T> {
    type Output = Self;

    fn mul(self, scale: T) -> Self {
        Self::new(self.re * scale, self.im * scale)
    }
}

//! The floats that a transform can use.

use std::ops::{Add, Div, Mul, Neg, Sub};

use sortie::device;

/// `f32` or `f64`.
#[device]
pub trait Real:
    Copy
    + PartialOrd
    + From<u8>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// Nothing.
    const ZERO: Self;
    /// The unit.
    const ONE: Self;

    /// The square root.
    fn sqrt(self) -> Self;
    /// The magnitude.
    fn abs(self) -> Self;

    /// Half of this.
    fn halved(self) -> Self {
        self / Self::from(2)
    }
}

macro_rules! real {
    ($($float:ty),*) => {$(
        #[device]
        impl Real for $float {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;

            fn sqrt(self) -> Self {
                self.sqrt()
            }

            fn abs(self) -> Self {
                <$float>::abs(self)
            }
        }
    )*};
}

real!(f32, f64);

//! The types that `try_fold` can stop on, since std's trait for them is unstable.

use std::ops::ControlFlow;

use crate::device;
use crate::shadow::{FromResidual, Question};

/// A type that `?` both applies to and returns.
#[device(std)]
pub trait Try: Question + FromResidual<Self::Residual> {
    fn from_output(output: Self::Output) -> Self;
}

#[device(std)]
impl<T> Try for Option<T> {
    fn from_output(output: T) -> Self {
        Some(output)
    }
}

#[device(std)]
impl<T, E> Try for Result<T, E> {
    fn from_output(output: T) -> Self {
        Ok(output)
    }
}

#[device(std)]
impl<B, C> Try for ControlFlow<B, C> {
    fn from_output(output: C) -> Self {
        ControlFlow::Continue(output)
    }
}

#[device(std)]
impl<B, C> Question for ControlFlow<B, C> {
    type Output = C;
    type Residual = (B,);

    fn branch(self) -> Result<C, (B,)> {
        match self {
            ControlFlow::Continue(output) => Ok(output),
            ControlFlow::Break(value) => Err((value,)),
        }
    }
}

#[device(std)]
impl<B, C> FromResidual<(B,)> for ControlFlow<B, C> {
    fn from_residual((value,): (B,)) -> Self {
        ControlFlow::Break(value)
    }
}

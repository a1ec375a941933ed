//! What `?` calls, since std's traits for it are unstable.

use crate::device;

/// A type that `?` applies to.
#[device(std)]
#[diagnostic::on_unimplemented(message = "on a device, `?` needs an `Option` or a `Result`")]
pub trait Question: Sized {
    type Output;
    type Residual;
    fn branch(self) -> Result<Self::Output, Self::Residual>;
}

/// A type that `?` can return.
#[device(std)]
pub trait FromResidual<R>: Sized {
    fn from_residual(residual: R) -> Self;
}

#[device(std)]
impl<T> Question for Option<T> {
    type Output = T;
    type Residual = ();

    fn branch(self) -> Result<T, ()> {
        match self {
            Some(value) => Ok(value),
            None => Err(()),
        }
    }
}

#[device(std)]
impl<T> FromResidual<()> for Option<T> {
    fn from_residual((): ()) -> Self {
        None
    }
}

#[device(std)]
impl<T, E> Question for Result<T, E> {
    type Output = T;
    type Residual = (E,);

    fn branch(self) -> Result<T, (E,)> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err((error,)),
        }
    }
}

#[device(std)]
impl<T, E, F: From<E>> FromResidual<(E,)> for Result<T, F> {
    fn from_residual((error,): (E,)) -> Self {
        Err(F::from(error))
    }
}

//! A use of the library, beside the plain Rust that gives its answer.

use std::any::Any;

use sortie::Result;
use sortie::prelude::*;

use crate::inputs::{Host, Inputs};

/// What a feature gives. It is fetched after the clock has stopped.
pub trait Outcome: 'static {
    type OnHost: PartialEq + 'static;

    fn fetch(self) -> Result<Self::OnHost>;
}

impl<T: Data + PartialEq> Outcome for Buffer<T> {
    type OnHost = Vec<T>;

    fn fetch(self) -> Result<Vec<T>> {
        self.to_vec()
    }
}

impl<A: Outcome, B: Outcome> Outcome for (A, B) {
    type OnHost = (A::OnHost, B::OnHost);

    fn fetch(self) -> Result<Self::OnHost> {
        Ok((self.0.fetch()?, self.1.fetch()?))
    }
}

/// An outcome that is on the host already.
pub struct Value<T>(pub T);

impl<T: PartialEq + 'static> Outcome for Value<T> {
    type OnHost = T;

    fn fetch(self) -> Result<T> {
        Ok(self.0)
    }
}

/// Says whether an outcome equals plain Rust's answer.
pub type Verdict = Box<dyn FnOnce(&dyn Any) -> Result<bool>>;

type Ours = dyn Fn(&Inputs) -> Result<Verdict>;
type Plain = dyn Fn(&Host) -> Box<dyn Any>;

pub struct Feature {
    pub name: &'static str,
    pub ours: Box<Ours>,
    pub plain: Box<Plain>,
}

pub fn feature<O: Outcome>(
    name: &'static str,
    ours: fn(&Inputs) -> Result<O>,
    plain: fn(&Host) -> O::OnHost,
) -> Feature {
    let ours = move |inputs: &Inputs| {
        let outcome = ours(inputs)?;
        let verdict = |answer: &dyn Any| Ok(answer.downcast_ref() == Some(&outcome.fetch()?));
        Ok(Box::new(verdict) as Verdict)
    };
    Feature {
        name,
        ours: Box::new(ours),
        plain: Box::new(move |host| Box::new(plain(host))),
    }
}

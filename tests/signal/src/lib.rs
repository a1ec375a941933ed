//! Generic complex numbers and a Fourier transform, as a user's library would have them. The strict
//! lints show that the macros raise none.
#![forbid(unsafe_code)]
#![deny(missing_docs, rust_2018_idioms, unused_qualifications, unreachable_pub)]
#![deny(clippy::pedantic, clippy::nursery)]
#![allow(clippy::must_use_candidate, clippy::return_self_not_must_use)]

mod complex;
mod real;
pub mod transform;

pub use complex::Complex;
pub use real::Real;

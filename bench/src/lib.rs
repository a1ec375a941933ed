//! The harness that times Sortie beside its peers. README.md gives the method.
//!
//! Each area is a program in `src/bin`, whose `main` hands its [`Row`]s to [`run`].

pub mod inputs;
mod process;
mod row;
mod table;
pub mod timing;

pub use process::Process;
pub use row::{Bench, EVERY_SIZE, Family, Row, check};
pub use table::run;
pub use timing::Race;

//! Sortie's side of each row, in ordinary Rust. The `twins` folder has the hand-written twins.

#[path = "../../../../../crates/sortie/examples/collatz/kernel.rs"]
pub mod collatz;
#[path = "../../../../../crates/sortie/examples/edges/kernel.rs"]
pub mod edges;
#[path = "../../../../../crates/sortie/examples/mandelbrot/kernel.rs"]
pub mod mandelbrot;
pub mod nbody;
pub mod ray_tracer;
pub mod sha256;
pub mod sparse;
pub mod vector;

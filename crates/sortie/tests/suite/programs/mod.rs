//! Programs in several styles, written as users would write them. Each is compared with native Rust.

mod fourier;
mod machine;
mod modular;
mod search;
mod tokenizer;

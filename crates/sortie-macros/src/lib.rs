//! The `#[device]` and `kernel!` macros.

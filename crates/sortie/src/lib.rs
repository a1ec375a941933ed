//! Runs ordinary Rust on any GPU or CPU.

//! CryptoNight and RandomX on any GPU or CPU, written once in Rust.
//!
//! A [`Hasher`] computes hashes, checks claims in bulk and searches ranges of nonces. It works
//! offline: there is nothing here about pools, wallets or networks.
//!
//! ```
//! use sortie_pow::{Function, Hasher};
//!
//! let function = Function::new("cn/0".parse()?);
//! let hash = Hasher::new().hash(&function, b"caveat emptor")?;
//! assert_eq!(hash[..4], [0xbb, 0xec, 0x2c, 0xac]);
//! # Ok::<(), sortie_pow::Error>(())
//! ```

// Indices that are constants once a loop is unrolled keep an array in a GPU's registers.
#![allow(clippy::needless_range_loop)]

mod algorithm;
mod batch;
mod cryptonight;
mod digest;
mod error;
mod hasher;
mod randomx;
mod settings;
mod stream;
#[cfg(test)]
mod tests;

pub use algorithm::{Algorithm, Function};
pub use error::{Error, Result};
pub use hasher::{Claim, Hasher, Verdict};
pub use randomx::commitment;
pub use settings::{Mode, Progress, Settings};

/// A hash, in the order in which it is printed. As a number it is little-endian.
pub type Hash = [u8; 32];

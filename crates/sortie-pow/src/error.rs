//! What can go wrong.

use crate::Algorithm;

/// The result of anything that this crate does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a hash could not be computed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No algorithm has this name.
    #[error("there is no algorithm `{0}`; the algorithms are {names}", names = Algorithm::names())]
    UnknownAlgorithm(String),
    /// A RandomX function was given no key.
    #[error("{0} needs a key")]
    MissingKey(Algorithm),
    /// `cn/r` was given no height.
    #[error("{0} needs a height")]
    MissingHeight(Algorithm),
    /// A function that builds on `cn/1` was given too few bytes.
    #[error("{algorithm} needs an input of at least {least} bytes, and this one has {len}")]
    ShortInput {
        /// The function's algorithm.
        algorithm: Algorithm,
        /// The fewest bytes that it takes.
        least: usize,
        /// The bytes that it was given.
        len: usize,
    },
    /// A blob ends before its nonce does.
    #[error("the nonce is the 4 bytes at offset {offset}, but the blob has only {len} bytes")]
    ShortBlob {
        /// Where the nonce starts.
        offset: usize,
        /// The bytes in the blob.
        len: usize,
    },
    /// A range of nonces runs backwards, or past 2^32.
    #[error("{start}..{end} is no range of nonces: it must run upwards and end by 4294967296")]
    BadRange {
        /// Its start.
        start: u64,
        /// Its end.
        end: u64,
    },
    /// A difficulty of zero.
    #[error("a difficulty must be at least 1")]
    ZeroDifficulty,
    /// The device has no room for the work.
    #[error(
        "{what} needs {} MiB, but {device} has room for {} MiB; free some memory or use another \
         device",
        needed.div_ceil(1 << 20),
        room >> 20
    )]
    TooLittleMemory {
        /// What does not fit.
        what: &'static str,
        /// The device's name.
        device: &'static str,
        /// The bytes that it needs.
        needed: usize,
        /// The bytes that it could have.
        room: usize,
    },
    /// The device's floats may differ from those that define the hash.
    #[error("{algorithm} needs exact f64, which {device} lacks; use another device")]
    InexactFloats {
        /// The function's algorithm.
        algorithm: Algorithm,
        /// The device's name.
        device: &'static str,
    },
    /// The [watcher](crate::Hasher::watch) asked to stop.
    #[error("stopped before the end")]
    Stopped,
    /// The device failed.
    #[error(transparent)]
    Device(#[from] sortie::Error),
}

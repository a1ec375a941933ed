//! The ordinary hash functions that the proofs of work are built from. Each runs on any device.

mod blake;
mod groestl;
mod jh;
mod keccak;
mod skein;

use sortie::device;

pub use blake::{blake2b, blake256};
pub use groestl::groestl256;
pub use jh::jh256;
pub use keccak::{absorbed, keccak_f};
pub use skein::skein256;

/// Thirty-two bytes, as little-endian words.
pub type Digest = [u64; 4];

/// The bytes of little-endian words.
#[device]
pub fn bytes_of<const BYTES: usize>(words: &[u64]) -> [u8; BYTES] {
    std::array::from_fn(|index| (words[index / 8] >> (8 * (index % 8))) as u8)
}

/// The little-endian word at an offset of a message, which `marker` and then zeros follow.
#[device]
pub fn padded_word(message: &[u8], offset: usize, marker: u8) -> u64 {
    let mut word = 0;
    for index in offset..(message.len() + 1).min(offset + 8) {
        let byte = if index < message.len() {
            message[index]
        } else {
            marker
        };
        word |= (byte as u64) << (8 * (index - offset));
    }
    word
}

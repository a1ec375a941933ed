//! SHA-256 of messages of any length, and the double hash of a nonce search.

use sortie::prelude::*;
use std::array;

pub type State = [u32; 8];

const START: State = [
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
];
const ROUND: [u32; 64] = [
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
];

#[device]
fn compress(state: State, block: [u32; 16]) -> State {
    let mut w = [0; 64];
    w[..16].copy_from_slice(&block);
    for i in 16..64 {
        let (x, y) = (w[i - 15], w[i - 2]);
        w[i] = w[i - 16]
            .wrapping_add(x.rotate_right(7) ^ x.rotate_right(18) ^ (x >> 3))
            .wrapping_add(w[i - 7])
            .wrapping_add(y.rotate_right(17) ^ y.rotate_right(19) ^ (y >> 10));
    }
    let mixed = ROUND.iter().zip(w).fold(state, |state, (&round, word)| {
        let [a, b, c, d, e, f, g, h] = state;
        let first = h
            .wrapping_add(e.rotate_right(6) ^ e.rotate_right(11) ^ e.rotate_right(25))
            .wrapping_add((e & f) ^ (!e & g))
            .wrapping_add(round)
            .wrapping_add(word);
        let second = (a.rotate_right(2) ^ a.rotate_right(13) ^ a.rotate_right(22))
            .wrapping_add((a & b) ^ (a & c) ^ (b & c));
        let (new_a, new_e) = (first.wrapping_add(second), first.wrapping_add(d));
        [new_a, a, b, c, new_e, e, f, g]
    });
    array::from_fn(|i| state[i].wrapping_add(mixed[i]))
}

/// The block of a padded message that starts at this byte.
#[device]
fn block(message: &[u8], at: usize) -> [u32; 16] {
    let len = message.len();
    if at + 64 <= len {
        let bytes = &message[at..at + 64];
        return array::from_fn(|i| u32::from_be_bytes(array::from_fn(|j| bytes[4 * i + j])));
    }
    let byte = |i: usize| match message.get(at + i) {
        Some(&byte) => byte,
        None if at + i == len => 0x80,
        None => 0,
    };
    let mut words = array::from_fn(|i| u32::from_be_bytes(array::from_fn(|j| byte(4 * i + j))));
    if at + 64 >= len + 9 {
        let bits = len as u64 * 8;
        (words[14], words[15]) = ((bits >> 32) as u32, bits as u32);
    }
    words
}

#[device]
pub fn digest(message: &[u8]) -> State {
    (0..message.len() + 9)
        .step_by(64)
        .fold(START, |state, at| compress(state, block(message, at)))
}

/// An 80-byte header that ends with a nonce.
#[device]
#[derive(Clone, Copy)]
pub struct Header {
    /// The state after its first block.
    pub midstate: State,
    pub tail: [u32; 3],
}

#[device]
impl Header {
    /// The first word of the hash of its hash.
    pub fn attempt(&self, nonce: u32) -> u32 {
        let mut block = [0; 16];
        block[..3].copy_from_slice(&self.tail);
        (block[3], block[4], block[15]) = (nonce, 1 << 31, 640);
        let inner = compress(self.midstate, block);

        let mut block = [0; 16];
        block[..8].copy_from_slice(&inner);
        (block[8], block[15]) = (1 << 31, 256);
        compress(START, block)[0]
    }
}

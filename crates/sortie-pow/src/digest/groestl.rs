//! Grøstl-256, in its final version. A state is eight columns, with row 0 in the low byte.

use sortie::device;
use sortie::ops::aes::{SBOX, field_product};

use super::{Digest, padded_word};

/// What each byte in row 0 adds to its column.
const COLUMN: [u64; 256] = {
    let (mut table, mut index) = ([0; 256], 0);
    while index < 256 * 8 {
        let product = field_product(SBOX[index / 8], [2, 7, 5, 3, 5, 4, 3, 2][index % 8]);
        table[index / 8] |= (product as u64) << (8 * (index % 8));
        index += 1;
    }
    table
};

/// How far Q shifts each row. P shifts each by its number.
const Q_SHIFTS: [usize; 8] = [1, 3, 5, 7, 0, 2, 4, 6];

/// The permutation Q, or else P.
#[device]
fn permuted(mut state: [u64; 8], q: bool) -> [u64; 8] {
    for round in 0..10 {
        for column in 0..8 {
            let constant = (16 * column as u64) ^ round;
            state[column] ^= if q { !(constant << 56) } else { constant };
        }
        let mut mixed = [0_u64; 8];
        for index in 0..64 {
            let (column, row) = (index / 8, index % 8);
            let from = state[(column + if q { Q_SHIFTS[row] } else { row }) % 8];
            let byte = (from >> (8 * row)) as u8;
            mixed[column] ^= COLUMN[byte as usize].rotate_left(8 * row as u32);
        }
        state = mixed;
    }
    state
}

#[device]
fn xor(a: [u64; 8], b: [u64; 8]) -> [u64; 8] {
    std::array::from_fn(|index| a[index] ^ b[index])
}

/// Grøstl-256.
#[device]
pub fn groestl256(message: &[u8]) -> Digest {
    let mut state = [0, 0, 0, 0, 0, 0, 0, 256_u64.swap_bytes()];
    let blocks = (message.len() + 8) / 64 + 1;
    for block in 0..blocks {
        let mut words: [u64; 8] =
            std::array::from_fn(|index| padded_word(message, 64 * block + 8 * index, 0x80));
        if block + 1 == blocks {
            words[7] = (blocks as u64).swap_bytes();
        }
        let both = xor(permuted(xor(state, words), false), permuted(words, true));
        state = xor(state, both);
    }
    let [_, _, _, _, a, b, c, d] = xor(state, permuted(state, false));
    [a, b, c, d]
}

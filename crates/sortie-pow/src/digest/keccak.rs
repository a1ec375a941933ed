//! Keccak with its original padding, and a rate of 136 bytes.

use sortie::device;

use super::padded_word;

const RATE_WORDS: usize = 17;

/// The constant of each round, from the specification's shift register.
const ROUND_CONSTANTS: [u64; 24] = {
    let (mut constants, mut register, mut step) = ([0; 24], 1_u8, 0);
    while step < 24 * 7 {
        constants[step / 7] |= (register as u64 & 1) << ((1 << (step % 7)) - 1);
        register = (register << 1) ^ (0x71 * (register >> 7));
        step += 1;
    }
    constants
};

/// How far each word is rotated.
const ROTATIONS: [u32; 25] = {
    let (mut rotations, mut x, mut y, mut step) = ([0; 25], 1, 0, 1);
    while step <= 24 {
        rotations[x + 5 * y] = step * (step + 1) / 2 % 64;
        (x, y, step) = (y, (2 * x + 3 * y) % 5, step + 1);
    }
    rotations
};

/// The permutation Keccak-f\[1600\].
#[device]
pub fn keccak_f(state: &mut [u64; 25]) {
    for round in 0..24 {
        let mut parity = [0_u64; 5];
        for index in 0..25 {
            parity[index % 5] ^= state[index];
        }
        let mut moved = [0_u64; 25];
        for index in 0..25 {
            let (x, y) = (index % 5, index / 5);
            let word = state[index] ^ parity[(x + 4) % 5] ^ parity[(x + 1) % 5].rotate_left(1);
            moved[y + 5 * ((2 * x + 3 * y) % 5)] = word.rotate_left(ROTATIONS[index]);
        }
        for index in 0..25 {
            let (x, row) = (index % 5, index / 5 * 5);
            state[index] = moved[index] ^ (!moved[row + (x + 1) % 5] & moved[row + (x + 2) % 5]);
        }
        state[0] ^= ROUND_CONSTANTS[round];
    }
}

/// The whole state after absorbing a message. Its first four words are Keccak-256.
#[device]
pub fn absorbed(message: &[u8]) -> [u64; 25] {
    let mut state = [0_u64; 25];
    let last = message.len() / (8 * RATE_WORDS);
    for block in 0..last + 1 {
        for index in 0..RATE_WORDS {
            state[index] ^= padded_word(message, 8 * (block * RATE_WORDS + index), 1);
        }
        state[RATE_WORDS - 1] ^= ((block == last) as u64) << 63;
        keccak_f(&mut state);
    }
    state
}

//! JH-256 with 42 rounds, on eight big-endian words that each hold a bit of 128 nibbles.

use sortie::device;

use super::{Digest, padded_word};

/// Where the specification's permutation takes a nibble from, in a state of `len`.
const fn source(index: usize, len: usize) -> usize {
    let index = if index < len / 2 {
        2 * index
    } else {
        2 * ((index ^ 1) - len / 2) + 1
    };
    index ^ ((index >> 1) & 1)
}

/// The specification's round on 64 nibbles, which makes each round's constant from the last.
const fn next_constant(mut nibbles: [u8; 64]) -> [u8; 64] {
    const SBOX: [u8; 16] = [9, 0, 4, 11, 13, 12, 3, 15, 1, 10, 2, 6, 7, 5, 8, 14];
    const fn doubled(nibble: u8) -> u8 {
        (nibble << 1) ^ (0x13 * (nibble >> 3))
    }
    let (mut next, mut index) = ([0; 64], 0);
    while index < 64 {
        let first = SBOX[nibbles[index] as usize];
        let second = SBOX[nibbles[index + 1] as usize] ^ doubled(first);
        (nibbles[index], nibbles[index + 1]) = (first ^ doubled(second), second);
        index += 2;
    }
    while index > 0 {
        index -= 1;
        next[index] = nibbles[source(index, 64)];
    }
    next
}

/// For each round, the bits that choose the boxes of the even nibbles and of the odd ones.
///
/// The words are not permuted as the specification's nibbles are, so each nibble's place is followed.
const CHOICES: [[u128; 2]; 42] = {
    let root: [u128; 2] = [
        0x6a09e667f3bcc908b2fb1366ea957d3e,
        0x3adec17512775099da2f590b0667322a,
    ];
    let (mut constant, mut places, mut index) = ([0; 64], [0; 256], 0);
    while index < 256 {
        constant[index / 4] = (root[index / 128] >> (124 - index % 128 / 4 * 4)) as u8 & 15;
        places[index] = 127 - index / 2;
        index += 1;
    }
    let (mut choices, mut round) = ([[0; 2]; 42], 0);
    while round < 42 {
        let (before, mut index) = (places, 0);
        while index < 256 {
            let bit = (constant[index / 4] >> (3 - index % 4)) & 1;
            choices[round][index % 2] |= (bit as u128) << before[index];
            places[index] = before[source(index, 256)] ^ ((index % 2) << (round % 7));
            index += 1;
        }
        (constant, round) = (next_constant(constant), round + 1);
    }
    choices
};

/// The lower of each two runs of 1, 2, 4 and so on bits.
const LOWER_RUNS: [u128; 7] = {
    let (mut masks, mut index) = ([0; 7], 0);
    while index < 7 {
        masks[index] = u128::MAX / ((1 << (1 << index)) + 1);
        index += 1;
    }
    masks
};

#[device]
fn substituted([mut a, mut b, mut c, mut d]: [u128; 4], choice: u128) -> [u128; 4] {
    d = !d;
    a ^= choice & !c;
    let t = choice ^ (a & b);
    a ^= c & d;
    d ^= !b & c;
    b ^= a & c;
    c ^= a & !d;
    a ^= b | d;
    d ^= b & c;
    [a, b ^ (t & a), c ^ t, d]
}

/// `x + 2y`, on nibbles in their field.
#[device]
fn plus_double(x: [u128; 4], y: [u128; 4]) -> [u128; 4] {
    [x[0] ^ y[1], x[1] ^ y[2], x[2] ^ y[3] ^ y[0], x[3] ^ y[0]]
}

#[device]
fn compress(state: &mut [u128; 8], block: [u128; 4]) {
    let [a, b, c, d, e, f, g, h] = *state;
    let mut even = [a ^ block[0], c ^ block[2], e, g];
    let mut odd = [b ^ block[1], d ^ block[3], f, h];
    for round in 0..42 {
        even = substituted(even, CHOICES[round][0]);
        odd = plus_double(substituted(odd, CHOICES[round][1]), even);
        even = plus_double(even, odd);
        let (lower, run) = (LOWER_RUNS[round % 7], 1_u32 << (round % 7));
        odd = odd.map(|word| ((word & lower) << run) | ((word >> run) & lower));
    }
    for index in 0..4 {
        (state[2 * index], state[2 * index + 1]) = (even[index], odd[index]);
    }
    for index in 0..4 {
        state[4 + index] ^= block[index];
    }
}

/// JH-256.
#[device]
pub fn jh256(message: &[u8]) -> Digest {
    let mut state = [256_u128 << 112, 0, 0, 0, 0, 0, 0, 0];
    let last = message.len().div_ceil(64) + 1;
    // A block of zeros comes first.
    for number in 0..last + 1 {
        let mut block = [0_u128; 4];
        if number > 0 {
            for index in 0..8 {
                let word = padded_word(message, 64 * (number - 1) + 8 * index, 0x80);
                block[index / 2] = (block[index / 2] << 64) | word.swap_bytes() as u128;
            }
        }
        if number == last {
            block[3] = 8 * message.len() as u128;
        }
        compress(&mut state, block);
    }
    let (low, high) = (state[6].swap_bytes(), state[7].swap_bytes());
    [
        low as u64,
        (low >> 64) as u64,
        high as u64,
        (high >> 64) as u64,
    ]
}

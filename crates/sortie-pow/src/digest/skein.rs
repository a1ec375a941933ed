//! Skein-512-256, version 1.3.

use sortie::device;

use super::{Digest, padded_word};

const ROTATIONS: [[u32; 4]; 8] = [
    [46, 36, 19, 37],
    [33, 27, 14, 42],
    [17, 49, 36, 39],
    [44, 9, 54, 56],
    [39, 30, 34, 24],
    [13, 50, 10, 17],
    [25, 29, 39, 43],
    [8, 35, 56, 22],
];

const FIRST: u64 = 1 << 62;
const LAST: u64 = 1 << 63;
const CONFIGURATION: u64 = 4 << 56;
const MESSAGE: u64 = 48 << 56;
const OUTPUT: u64 = 63 << 56;

/// Encrypts a block with Threefish under the state, and adds the block back.
#[device]
fn chained(state: [u64; 8], block: [u64; 8], position: u64, flags: u64) -> [u64; 8] {
    let mut key = [0x1bd1_1bda_a9fc_1a22_u64; 9];
    for index in 0..8 {
        (key[index], key[8]) = (state[index], key[8] ^ state[index]);
    }
    let (tweak, mut v) = ([position, flags, position ^ flags], block);
    for step in 0..19 {
        for index in 0..8 {
            v[index] = v[index].wrapping_add(key[(step + index) % 9]);
        }
        v[5] = v[5].wrapping_add(tweak[step % 3]);
        v[6] = v[6].wrapping_add(tweak[(step + 1) % 3]);
        v[7] = v[7].wrapping_add(step as u64);
        if step == 18 {
            break;
        }
        for round in 0..4 {
            for pair in 0..4 {
                let rotated = v[2 * pair + 1].rotate_left(ROTATIONS[step % 2 * 4 + round][pair]);
                v[2 * pair] = v[2 * pair].wrapping_add(v[2 * pair + 1]);
                v[2 * pair + 1] = rotated ^ v[2 * pair];
            }
            v = [v[2], v[1], v[4], v[7], v[6], v[5], v[0], v[3]];
        }
    }
    std::array::from_fn(|index| v[index] ^ block[index])
}

/// Skein with a state of 512 bits and a result of 256.
#[device]
pub fn skein256(message: &[u8]) -> Digest {
    // The letters `SHA3`, the version, and the bits in the result.
    let configuration = [0x1_3341_4853, 256, 0, 0, 0, 0, 0, 0];
    let mut state = chained([0; 8], configuration, 32, CONFIGURATION | FIRST | LAST);
    let last = message.len().saturating_sub(1) / 64;
    for number in 0..last + 1 {
        let block = std::array::from_fn(|index| padded_word(message, 64 * number + 8 * index, 0));
        let first = if number == 0 { FIRST } else { 0 };
        let flags = MESSAGE | first | if number == last { LAST } else { 0 };
        state = chained(
            state,
            block,
            message.len().min(64 * (number + 1)) as u64,
            flags,
        );
    }
    let [a, b, c, d, _, _, _, _] = chained(state, [0; 8], 8, OUTPUT | FIRST | LAST);
    [a, b, c, d]
}

//! BLAKE-256 and BLAKE2b, which share their schedule.

use sortie::device;

use super::{Digest, padded_word};

/// The order in which each round takes the message's words, a digit for each.
const ORDERS: [u64; 10] = [
    0x0123_4567_89ab_cdef,
    0xea48_9fd6_1c02_b753,
    0xb8c0_52fd_ae36_7194,
    0x7931_dcbe_265a_40f8,
    0x9057_24af_e1bc_683d,
    0x2c6a_0b83_4d75_fe19,
    0xc51f_ed4a_0763_928b,
    0xdb7e_c139_50f4_862a,
    0x6fe9_b308_c2d7_14a5,
    0xa284_7615_fb9e_3cd0,
];

/// BLAKE2b's first state. BLAKE-256 takes the upper halves.
const INITIAL: [u64; 8] = [
    0x6a09_e667_f3bc_c908,
    0xbb67_ae85_84ca_a73b,
    0x3c6e_f372_fe94_f82b,
    0xa54f_f53a_5f1d_36f1,
    0x510e_527f_ade6_82d1,
    0x9b05_688c_2b3e_6c1f,
    0x1f83_d9ab_fb41_bd6b,
    0x5be0_cd19_137e_2179,
];

/// The first digits of the fraction of pi.
const PI: [u32; 16] = [
    0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0, 0x082efa98, 0xec4e6c89,
    0x452821e6, 0x38d01377, 0xbe5466cf, 0x34e90c6c, 0xc0ac29b7, 0xc97c50dd, 0x3f84d5b5, 0xb5470917,
];

/// Which word of the message one of a round's sixteen half steps takes.
#[device]
fn taken(round: usize, half: usize) -> usize {
    ((ORDERS[round % 10] >> (60 - 4 * half)) & 15) as usize
}

/// The column or diagonal that a half step mixes.
#[device]
fn quartet(half: usize) -> (usize, usize, usize, usize) {
    let (first, slope) = (half / 2 % 4, half / 8);
    let at = |row: usize| 4 * row + (first + row * slope) % 4;
    (first, at(1), at(2), at(3))
}

/// BLAKE-256, with 14 rounds and no salt.
#[device]
pub fn blake256(message: &[u8]) -> Digest {
    let mut state = INITIAL.map(|word| (word >> 32) as u32);
    let (last, bits) = ((message.len() + 8) / 64, 8 * message.len() as u64);
    for block in 0..last + 1 {
        let mut words = [0_u32; 16];
        for index in 0..8 {
            let mut pair = padded_word(message, 64 * block + 8 * index, 0x80).swap_bytes();
            if block == last {
                pair |= if index == 7 {
                    bits
                } else {
                    (index == 6) as u64
                };
            }
            (words[2 * index], words[2 * index + 1]) = ((pair >> 32) as u32, pair as u32);
        }
        let before = 512 * block as u64;
        let counted = if before < bits {
            bits.min(before + 512)
        } else {
            0
        };
        let mut v = [0_u32; 16];
        for index in 0..8 {
            (v[index], v[index + 8]) = (state[index], PI[index]);
        }
        for index in 0..4 {
            v[12 + index] ^= (counted >> (32 * (index / 2))) as u32;
        }
        for round in 0..14 {
            for half in 0..16 {
                let (a, b, c, d) = quartet(half);
                let (far, near) = if half % 2 == 0 { (16, 12) } else { (8, 7) };
                let word = words[taken(round, half)] ^ PI[taken(round, half ^ 1)];
                v[a] = v[a].wrapping_add(v[b]).wrapping_add(word);
                v[d] = (v[d] ^ v[a]).rotate_right(far);
                v[c] = v[c].wrapping_add(v[d]);
                v[b] = (v[b] ^ v[c]).rotate_right(near);
            }
        }
        for index in 0..8 {
            state[index] ^= v[index] ^ v[index + 8];
        }
    }
    std::array::from_fn(|i| (((state[2 * i] as u64) << 32) | state[2 * i + 1] as u64).swap_bytes())
}

/// Unkeyed BLAKE2b with a result of `size` bytes, which start the state that it gives. The message
/// has `len` bytes, and `word` gives those at an offset, with zeros past its end.
#[device]
pub fn blake2b(size: usize, len: usize, word: impl Fn(usize) -> u64) -> [u64; 8] {
    let mut state = INITIAL;
    state[0] ^= 0x0101_0000 | size as u64;
    let last = len.saturating_sub(1) / 128;
    for block in 0..last + 1 {
        let mut words = [0_u64; 16];
        for index in 0..16 {
            words[index] = word(128 * block + 8 * index);
        }
        let mut v = [0_u64; 16];
        for index in 0..8 {
            (v[index], v[index + 8]) = (state[index], INITIAL[index]);
        }
        v[12] ^= len.min(128 * (block + 1)) as u64;
        if block == last {
            v[14] = !v[14];
        }
        for round in 0..12 {
            for half in 0..16 {
                let (a, b, c, d) = quartet(half);
                let (far, near) = if half % 2 == 0 { (32, 24) } else { (16, 63) };
                v[a] = v[a]
                    .wrapping_add(v[b])
                    .wrapping_add(words[taken(round, half)]);
                v[d] = (v[d] ^ v[a]).rotate_right(far);
                v[c] = v[c].wrapping_add(v[d]);
                v[b] = (v[b] ^ v[c]).rotate_right(near);
            }
        }
        for index in 0..8 {
            state[index] ^= v[index] ^ v[index + 8];
        }
    }
    state
}

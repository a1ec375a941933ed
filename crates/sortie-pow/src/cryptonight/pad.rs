//! Fills a scratchpad from a Keccak state, and folds it back.

use sortie::device;
use sortie::ops::aes::{Block, Encryptor, SBOX};

#[device]
#[inline(always)]
pub fn xor(a: Block, b: Block) -> Block {
    [a[0] ^ b[0], a[1] ^ b[1]]
}

/// The first ten round keys that AES-256 makes of four words of a state.
#[device]
fn round_keys(state: &[u64; 25], first: usize) -> [Block; ROUNDS] {
    let mut words = [0_u32; 40];
    for index in 0..8 {
        words[index] = (state[first + index / 2] >> (32 * (index % 2))) as u32;
    }
    for index in 8..40 {
        let mut word = words[index - 1];
        if index % 4 == 0 {
            word = u32::from_le_bytes(word.to_le_bytes().map(|byte| SBOX[byte as usize]));
        }
        if index % 8 == 0 {
            word = word.rotate_right(8) ^ (1 << (index / 8 - 1));
        }
        words[index] = words[index - 8] ^ word;
    }
    let joined = |index: usize| words[index] as u64 | ((words[index + 1] as u64) << 32);
    std::array::from_fn(|round| [joined(4 * round), joined(4 * round + 2)])
}

/// The eight blocks that pass over the scratchpad.
#[device]
fn text(state: &[u64; 25]) -> [Block; 8] {
    std::array::from_fn(|index| [state[8 + 2 * index], state[9 + 2 * index]])
}

/// The rounds that each step of the fill and the fold takes.
pub const ROUNDS: usize = 10;

/// How a scratchpad is filled and folded.
#[device]
pub struct Cipher<'a> {
    pub aes: &'a Encryptor,
    /// [`ROUNDS`], as an argument. A constant would unroll them, which takes seconds to compile.
    pub rounds: usize,
    pub heavy: bool,
}

#[device]
#[inline(always)]
fn blended(blocks: [Block; 8]) -> [Block; 8] {
    std::array::from_fn(|index| xor(blocks[index], blocks[(index + 1) % 8]))
}

/// The steps that the heavy variants take before the fill and after the fold.
const HEAVY_STEPS: usize = 16;

#[device]
#[inline(always)]
pub fn fill(cipher: &Cipher, state: &[u64; 25], pad: &mut [Block]) {
    let (keys, mut blocks) = (round_keys(state, 0), text(state));
    let idle = if cipher.heavy { HEAVY_STEPS } else { 0 };
    for step in 0..idle + pad.len() / 8 {
        blocks = cipher.aes.rounds(blocks, &keys[..cipher.rounds]);
        if step < idle {
            blocks = blended(blocks);
        } else {
            pad[8 * (step - idle)..][..8].copy_from_slice(&blocks);
        }
    }
}

#[device]
#[inline(always)]
pub fn fold(cipher: &Cipher, state: &mut [u64; 25], pad: &[Block]) {
    let (keys, mut blocks) = (round_keys(state, 4), text(state));
    let lines = pad.len() / 8;
    let (reading, idle) = if cipher.heavy {
        (2 * lines, HEAVY_STEPS)
    } else {
        (lines, 0)
    };
    for step in 0..reading + idle {
        if step < reading {
            let line = &pad[8 * (step & (lines - 1))..][..8];
            for index in 0..8 {
                blocks[index] = xor(blocks[index], line[index]);
            }
        }
        blocks = cipher.aes.rounds(blocks, &keys[..cipher.rounds]);
        if cipher.heavy {
            blocks = blended(blocks);
        }
    }
    for index in 0..8 {
        (state[8 + 2 * index], state[9 + 2 * index]) = (blocks[index][0], blocks[index][1]);
    }
}

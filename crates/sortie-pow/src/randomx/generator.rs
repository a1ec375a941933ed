//! The three constructions that RandomX makes of AES rounds, each on a state of 64 bytes.

use sortie::ops::aes::{Block, Decryptor, Encryptor};
use sortie::{Group, device};

use super::block;

/// Sixty-four bytes: a state, a line of a scratchpad, or an item of the dataset.
pub type Line = [u64; 8];

const FILL_KEYS: [Block; 4] = [
    block(0x53a5ac6d096671622b55b5db1749f4b4),
    block(0x07af7c6d0d716a8478d325174edca10d),
    block(0xf162123fc67e949f4f79c0f445e3203e),
    block(0x3581ef6a7c31bab1884c311654911649),
];

const HASH_STATE: [Block; 4] = [
    block(0x0d2cb592de56a89f47db82ccad3a98d7),
    block(0x6e998d3398b7c7155a129ef55780e7ac),
    block(0x1700776ad0c762ae6b507950e47ca0e8),
    block(0x0c240a638d82ad070500a1794849997e),
];

const HASH_KEYS: [Block; 2] = [
    block(0x8983faf69f94248bbf56dc9001028906),
    block(0xd163b2613ce0f451c64310ee9bf918ed),
];

#[device]
#[inline(always)]
pub fn blocks_of(words: &[u64]) -> [Block; 4] {
    std::array::from_fn(|index| [words[2 * index], words[2 * index + 1]])
}

#[device]
#[inline(always)]
fn line_of(blocks: [Block; 4]) -> Line {
    std::array::from_fn(|index| blocks[index / 2][index % 2])
}

/// Rounds in both directions.
#[device]
pub struct Aes {
    pub forward: Encryptor,
    pub backward: Decryptor,
}

#[device]
impl Aes {
    /// It holds barriers.
    #[inline(always)]
    pub fn new(group: &Group, copies: usize) -> Self {
        Self {
            forward: Encryptor::new(group, copies),
            backward: Decryptor::new(group, copies),
        }
    }

    /// A round on each block, which encrypts those whose index has this parity.
    #[inline(always)]
    fn rounds(&self, mut blocks: [Block; 4], keys: [Block; 4], parity: usize) -> [Block; 4] {
        for index in 0..4 {
            blocks[index] = match index % 2 == parity {
                true => self.forward.round(blocks[index], keys[index]),
                false => self.backward.round(blocks[index], keys[index]),
            };
        }
        blocks
    }

    /// AesGenerator1R: fills whole lines, and gives its last state.
    #[inline(always)]
    pub fn fill(&self, seed: Line, out: &mut [u64]) -> Line {
        let mut state = blocks_of(&seed);
        for line in out.chunks_exact_mut(8) {
            state = self.rounds(state, FILL_KEYS, 1);
            for index in 0..8 {
                line[index] = state[index / 2][index % 2];
            }
        }
        line_of(state)
    }

    /// A step of AesGenerator4R.
    #[inline(always)]
    pub fn next(&self, state: Line, keys: &[Block; 8]) -> Line {
        let mut state = blocks_of(&state);
        for round in 0..4 {
            let (low, high) = (keys[round], keys[4 + round]);
            state = self.rounds(state, [low, low, high, high], 1);
        }
        line_of(state)
    }

    /// AesHash1R of whole lines.
    #[inline(always)]
    pub fn hash(&self, data: &[u64]) -> Line {
        let mut state = HASH_STATE;
        for line in data.chunks_exact(8) {
            state = self.rounds(state, blocks_of(line), 0);
        }
        for index in 0..2 {
            state = self.rounds(state, [HASH_KEYS[index]; 4], 0);
        }
        line_of(state)
    }
}

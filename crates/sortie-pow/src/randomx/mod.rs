//! RandomX: a virtual machine runs random programs over a scratchpad and a dataset.
//!
//! A hash starts a [`machine`], draws and runs each [`program`] on it, and finishes it. A lane that
//! is alone [`interpret`]s a program in order. On a GPU a program is given a [`schedule`], and a
//! [`team`] runs its independent instructions side by side. On `cpu`, [`native`] runs whole hashes.

pub(crate) mod engine;
pub(crate) mod generator;
pub(crate) mod interpret;
pub(crate) mod key;
pub(crate) mod machine;
mod native;
pub(crate) mod program;
pub(crate) mod schedule;
pub(crate) mod superscalar;
mod team;

use sortie::device;
use sortie::ops::aes::Block;

pub use engine::Engine;
pub use key::Keys;

use crate::Hash;
use crate::digest::{blake2b, bytes_of, padded_word};
use program::Op;

/// What the cache and the dataset depend on, apart from the key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Derivation {
    salt: &'static [u8],
    passes: u32,
    lanes: u32,
    /// The cycles that a SuperscalarHash program should take.
    latency: usize,
}

/// The sizes and rules of a machine.
#[device]
#[derive(Clone, Copy)]
pub struct Rules {
    /// The instructions in a program.
    pub instructions: usize,
    /// The bytes in the scratchpad's second and third level, as powers of two.
    pub l2_bits: u8,
    pub l3_bits: u8,
    pub v2: bool,
    /// The keys of the generator of programs.
    pub keys: [Block; 8],
}

/// RandomX, or one of its forks.
#[derive(Clone, Copy)]
pub struct Variant {
    pub name: &'static str,
    pub derivation: Derivation,
    pub rules: Rules,
    pub programs: usize,
    pub iterations: usize,
    /// The instructions that have another share of the opcodes than [`program::SHARES`] says.
    shares: &'static [(Op, usize)],
    pub nonce_offset: usize,
}

/// A block from its bytes in the order of memory.
const fn block(bytes: u128) -> Block {
    [bytes.swap_bytes() as u64, (bytes.swap_bytes() >> 64) as u64]
}

const MONERO: Variant = Variant {
    name: "rx/0",
    derivation: Derivation {
        salt: b"RandomX\x03",
        passes: 3,
        lanes: 1,
        latency: 170,
    },
    rules: Rules {
        instructions: 256,
        l2_bits: 18,
        l3_bits: 21,
        v2: false,
        keys: [
            block(0xddaa2164db3d83d12b6d542f3fd2e599),
            block(0x50340eb2553f91b6539df706e5cddfa5),
            block(0x04d93e5caf7b5e519f67a40abf021c17),
            block(0x63376285085d8fe7853767cd91d2ded8),
            block(0x736f82b5a6a7d6e36d8b513db4ff9e22),
            block(0xf36b56c7d9b3109c4e4d02e9d2b772b2),
            block(0xe7c973f28ba365f70a66a92ba7ef3bf6),
            block(0x09d67c7ade395891fdd1060c2d76b0c0),
        ],
    },
    programs: 8,
    iterations: 2048,
    shares: &[],
    nonce_offset: 39,
};

const WOW_KEYS: [Block; 8] = {
    let a = block(0x5d4690f8a6e4fb7fb7821f14959e35cf);
    let b = block(0x50c4556a8a27e8fec35a5cbddcff4167);
    let c = block(0xa4474c11e4fd24d5d29a27a7ac4a323d);
    let d = block(0x2a3a0c81ffaea999d9dbd34208dbf676);
    [a, b, c, d, a, b, c, d]
};

const fn salted(salt: &'static [u8]) -> Derivation {
    Derivation {
        salt,
        ..MONERO.derivation
    }
}

pub static VARIANTS: [Variant; 7] = [
    MONERO,
    Variant {
        name: "rx/2",
        rules: Rules {
            instructions: 384,
            v2: true,
            ..MONERO.rules
        },
        ..MONERO
    },
    Variant {
        name: "rx/wow",
        derivation: salted(b"RandomWOW\x01"),
        rules: Rules {
            l2_bits: 17,
            l3_bits: 20,
            keys: WOW_KEYS,
            ..MONERO.rules
        },
        programs: 16,
        iterations: 1024,
        shares: &[
            (Op::AddShifted, 25),
            (Op::RotateRight, 10),
            (Op::RotateLeft, 0),
            (Op::FloatSwap, 8),
            (Op::FloatAdd, 20),
            (Op::FloatSub, 20),
            (Op::FloatMul, 20),
            (Op::Branch, 16),
        ],
        ..MONERO
    },
    Variant {
        name: "rx/arq",
        derivation: Derivation {
            passes: 1,
            ..salted(b"RandomARQ\x01")
        },
        rules: Rules {
            l2_bits: 17,
            l3_bits: 18,
            ..MONERO.rules
        },
        programs: 4,
        iterations: 1024,
        ..MONERO
    },
    Variant {
        name: "rx/graft",
        derivation: Derivation {
            lanes: 2,
            ..salted(b"RandomX-Graft\x01")
        },
        rules: Rules {
            instructions: 280,
            ..MONERO.rules
        },
        shares: &[(Op::RotateRight, 7), (Op::RotateLeft, 3)],
        ..MONERO
    },
    Variant {
        name: "rx/sfx",
        derivation: salted(b"RandomSFX\x01"),
        ..MONERO
    },
    Variant {
        name: "rx/yada",
        derivation: Derivation {
            passes: 4,
            latency: 150,
            ..salted(b"RandomXYadaCoin\x03")
        },
        nonce_offset: 147,
        ..MONERO
    },
];

impl Variant {
    /// The instruction of each opcode.
    pub fn opcodes(&self) -> Vec<Op> {
        let run = |(op, usual): (Op, usize)| {
            let own = self.shares.iter().find(|share| share.0 == op);
            std::iter::repeat_n(op, own.map_or(usual, |share| share.1))
        };
        program::SHARES.into_iter().flat_map(run).collect()
    }
}

/// BLAKE2b of bytes, with a result of `N`.
pub(crate) fn blake2b_bytes<const N: usize>(message: &[u8]) -> [u8; N] {
    bytes_of(&blake2b(N, message.len(), |offset| {
        padded_word(message, offset, 0)
    }))
}

/// RandomX's commitment to an input and its hash.
pub fn commitment(input: &[u8], hash: &Hash) -> Hash {
    blake2b_bytes(&[input, hash].concat())
}

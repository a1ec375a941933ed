//! CryptoNight: a scratchpad is filled with AES, walked at random, and folded back into a state.

mod engine;
pub(crate) mod execute;
mod pad;
pub(crate) mod program;
pub(crate) mod walk;

pub use engine::Engine;

/// Changes a byte of the first store and a word of the second, as `cn/1` does.
const TWEAK: u16 = 1 << 0;
/// Adds the low word to that tweak.
const WIDE_TWEAK: u16 = 1 << 1;
/// Moves the other blocks of each line that it visits.
const SHUFFLE: u16 = 1 << 2;
/// Makes two blocks of that shuffle trade places.
const REVERSED: u16 = 1 << 3;
/// Divides and takes a square root, as `cn/2` does.
const ROOT: u16 = 1 << 4;
/// Runs the program of a height.
const PROGRAM: u16 = 1 << 5;
/// Blends the blocks of the fill and the fold, and divides to find the next address.
const HEAVY: u16 = 1 << 6;
/// Inverts the divisor in that address.
const INVERTED: u16 = 1 << 7;
/// Feeds each column of the round into the next.
const CHAINED: u16 = 1 << 8;
/// Disturbs each block with floats before its round.
const FLOAT: u16 = 1 << 9;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// One member of the family.
pub struct Variant {
    pub name: &'static str,
    /// A set of the flags above.
    rules: u16,
    pad_bytes: usize,
    /// The bytes at the start of the scratchpad that the loop visits.
    reach: usize,
    iterations: usize,
}

const fn variant(name: &'static str, rules: u16, pad_bytes: usize, iterations: usize) -> Variant {
    Variant {
        name,
        rules,
        pad_bytes,
        reach: pad_bytes,
        iterations,
    }
}

const V2: u16 = SHUFFLE | ROOT;

pub static VARIANTS: [Variant; 20] = [
    variant("cn/0", 0, 2 * MIB, 0x80000),
    variant("cn/1", TWEAK, 2 * MIB, 0x80000),
    variant("cn/2", V2, 2 * MIB, 0x80000),
    variant("cn/r", SHUFFLE | PROGRAM, 2 * MIB, 0x80000),
    variant("cn/fast", TWEAK, 2 * MIB, 0x40000),
    variant("cn/half", V2, 2 * MIB, 0x40000),
    variant("cn/xao", 0, 2 * MIB, 0x100000),
    variant("cn/rto", TWEAK | WIDE_TWEAK, 2 * MIB, 0x80000),
    variant("cn/rwz", V2 | REVERSED, 2 * MIB, 0x60000),
    variant("cn/zls", V2, 2 * MIB, 0x60000),
    variant("cn/double", V2, 2 * MIB, 0x100000),
    variant("cn/ccx", FLOAT, 2 * MIB, 0x40000),
    variant("cn-lite/0", 0, MIB, 0x40000),
    variant("cn-lite/1", TWEAK, MIB, 0x40000),
    variant("cn-heavy/0", HEAVY, 4 * MIB, 0x40000),
    variant("cn-heavy/xhv", HEAVY | INVERTED, 4 * MIB, 0x40000),
    variant(
        "cn-heavy/tube",
        HEAVY | TWEAK | WIDE_TWEAK | CHAINED,
        4 * MIB,
        0x40000,
    ),
    Variant {
        reach: 128 * KIB,
        ..variant("cn-pico", V2, 256 * KIB, 0x10000)
    },
    variant("cn-pico/tlo", V2, 256 * KIB, 0x10000),
    variant("cn/upx2", V2 | REVERSED, 128 * KIB, 0x4000),
];

impl Variant {
    pub fn takes_height(&self) -> bool {
        self.rules & PROGRAM != 0
    }

    pub fn uses_floats(&self) -> bool {
        self.rules & (ROOT | FLOAT) != 0
    }

    /// The fewest bytes in an input.
    pub fn least_input(&self) -> usize {
        if self.rules & TWEAK != 0 {
            walk::TWEAK_OFFSET + 8
        } else {
            0
        }
    }
}

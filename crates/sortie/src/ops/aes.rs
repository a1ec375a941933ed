//! Single rounds of AES, as hash functions use them.
//!
//! On `cpu` a round is an instruction where the processor has one. Elsewhere it looks up a table in
//! shared memory, and its time depends on the data: do not use it to protect secrets.

use crate::{Group, Shared, device};

/// Sixteen bytes in the order of FIPS 197, as two little-endian words.
pub type Block = [u64; 2];

/// The product of two bytes in AES's field.
pub const fn field_product(mut a: u8, mut b: u8) -> u8 {
    let mut product = 0;
    while b != 0 {
        product ^= a * (b & 1);
        (a, b) = ((a << 1) ^ (0x1b * (a >> 7)), b >> 1);
    }
    product
}

/// The table of SubBytes.
pub const SBOX: [u8; 256] = {
    // The powers of 3 are all the bytes but 0, and those of 0xf6 are their inverses.
    let (mut table, mut byte, mut inverse, mut count) = ([0x63; 256], 1_u8, 1_u8, 0);
    while count < 255 {
        let pair = inverse ^ inverse.rotate_left(1);
        table[byte as usize] ^= pair ^ pair.rotate_left(2) ^ inverse.rotate_left(4);
        (byte, inverse) = (field_product(byte, 3), field_product(inverse, 0xf6));
        count += 1;
    }
    table
};

/// What each byte in row 0 adds to its column, when encrypting and when decrypting.
const COLUMNS: [[u32; 256]; 2] = {
    let (mut tables, mut index) = ([[0; 256]; 2], 0);
    while index < 256 * 4 {
        let (plain, row) = (index / 4, index % 4);
        let forward = field_product(SBOX[plain], [2, 1, 1, 3][row]);
        let backward = field_product(plain as u8, [14, 9, 13, 11][row]);
        tables[0][plain] |= (forward as u32) << (8 * row);
        tables[1][SBOX[plain] as usize] |= (backward as u32) << (8 * row);
        index += 1;
    }
    tables
};

/// Rounds of encryption, which are x86's `AESENC`.
///
/// ```
/// use sortie::ops::aes::Encryptor;
/// use sortie::prelude::*;
///
/// let device = Device::best()?;
/// let mut out = device.zeros::<u64>(1)?;
/// let low = out.as_atomic();
/// device.groups(1).for_each(kernel!(|group| {
///     let aes = Encryptor::new(&group, 1);
///     low[0].store(aes.round([0, 0], [1, 0])[0], Ordering::Relaxed);
/// }))?;
/// assert_eq!(out.to_vec()?, [0x6363_6363_6363_6362]);
/// # Ok::<(), sortie::Error>(())
/// ```
pub type Encryptor = Rounds<false>;

/// Rounds of decryption, which are x86's `AESDEC`. The key is added last, so one does not undo a
/// round of an [`Encryptor`].
pub type Decryptor = Rounds<true>;

/// An [`Encryptor`] or a [`Decryptor`].
#[device]
pub struct Rounds<const INVERSE: bool> {
    /// The copies of each entry lie side by side, so in different banks.
    table: Shared<u32>,
    copies: u32,
    /// The copy that this lane reads.
    own: u32,
    hardware: Hardware,
}

#[device]
impl<const INVERSE: bool> Rounds<INVERSE> {
    /// Fills a table in the group's shared memory. It holds barriers.
    ///
    /// `copies` is a constant, and each takes 1 KiB. With one for each lane of a subgroup, no
    /// look-up waits for another.
    #[inline(always)]
    pub fn new(group: &Group, copies: usize) -> Self {
        let (hardware, copies) = (Hardware::detect(), copies.clamp(1, group.lanes()));
        let len = if hardware.0 { 0 } else { 256 * copies };
        let table = group.shared::<u32>(len);
        for index in group.share(0..len) {
            table.set(index, COLUMNS[INVERSE as usize][index / copies]);
        }
        group.barrier();
        let (copies, own) = (copies as u32, (group.lane() % copies) as u32);
        Self {
            table,
            copies,
            own,
            hardware,
        }
    }

    /// Shifts the rows, substitutes the bytes, mixes the columns and adds the key.
    #[inline(always)]
    pub fn round(&self, block: Block, key: Block) -> Block {
        self.rounds([block], &[key])[0]
    }

    /// Takes each block through a round for each key.
    #[inline(always)]
    pub fn rounds<const N: usize>(&self, mut blocks: [Block; N], keys: &[Block]) -> [Block; N] {
        if let Some(blocks) = self.hardware.rounds(INVERSE, blocks, keys) {
            return blocks;
        }
        for &[key_low, key_high] in keys {
            for block in &mut blocks {
                let (low, high) = self.looked_up(block[0], block[1]);
                *block = [low ^ key_low, high ^ key_high];
            }
        }
        blocks
    }

    /// A round without its key. Native code passes words in registers, as it would not an array.
    #[cold]
    #[inline(never)]
    fn looked_up(&self, low: u64, high: u64) -> (u64, u64) {
        let columns = [
            low as u32,
            (low >> 32) as u32,
            high as u32,
            (high >> 32) as u32,
        ];
        let mixed = |column: usize| {
            let mut mixed = 0;
            for row in 0..4 {
                let from = if INVERSE {
                    column + 4 - row
                } else {
                    column + row
                };
                let byte = (columns[from % 4] >> (8 * row)) & 0xff;
                let entry = self.table.get((byte * self.copies + self.own) as usize);
                mixed ^= entry.rotate_left(8 * row as u32);
            }
            mixed as u64
        };
        (mixed(0) | (mixed(1) << 32), mixed(2) | (mixed(3) << 32))
    }
}

/// Whether the processor has AES instructions.
#[device]
#[derive(Clone, Copy)]
struct Hardware(bool);

impl Hardware {
    #[inline(always)]
    fn detect() -> Self {
        Self(cfg_select! {
            target_arch = "x86_64" => std::arch::is_x86_feature_detected!("aes"),
            _ => false,
        })
    }

    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables, unused_mut))]
    fn rounds<const N: usize>(
        self,
        inverse: bool,
        mut blocks: [Block; N],
        keys: &[Block],
    ) -> Option<[Block; N]> {
        #[cfg(target_arch = "x86_64")]
        if self.0 {
            use std::arch::x86_64::*;
            // SAFETY: the AES instructions were detected, and every such processor has the others.
            unsafe {
                let vector = |[low, high]: Block| _mm_set_epi64x(high as i64, low as i64);
                let mut vectors = [_mm_setzero_si128(); N];
                for (state, &block) in vectors.iter_mut().zip(&blocks) {
                    *state = vector(block);
                }
                for &key in keys {
                    for state in &mut vectors {
                        *state = match inverse {
                            false => _mm_aesenc_si128(*state, vector(key)),
                            true => _mm_aesdec_si128(*state, vector(key)),
                        };
                    }
                }
                for (block, &state) in blocks.iter_mut().zip(&vectors) {
                    let high = _mm_unpackhi_epi64(state, state);
                    *block = [
                        _mm_cvtsi128_si64(state) as u64,
                        _mm_cvtsi128_si64(high) as u64,
                    ];
                }
            }
            return Some(blocks);
        }
        None
    }
}

#[device(shadow)]
impl Hardware {
    fn detect() -> Self {
        Hardware(false)
    }

    fn rounds<const N: usize>(self, _: bool, _: [Block; N], _: &[Block]) -> Option<[Block; N]> {
        None
    }
}

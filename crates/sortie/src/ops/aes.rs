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
        match self.hardware.round(INVERSE, block, key) {
            Some(block) => block,
            None => self.looked_up(block, key),
        }
    }

    #[cold]
    #[inline(never)]
    fn looked_up(&self, [low, high]: Block, key: Block) -> Block {
        let columns = [
            low as u32,
            (low >> 32) as u32,
            high as u32,
            (high >> 32) as u32,
        ];
        let mut result = key;
        for column in 0..4 {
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
            result[column / 2] ^= (mixed as u64) << (32 * (column % 2));
        }
        result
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
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    fn round(self, inverse: bool, block: Block, key: Block) -> Option<Block> {
        #[cfg(target_arch = "x86_64")]
        if self.0 {
            use std::arch::x86_64::{__m128i, _mm_aesdec_si128, _mm_aesenc_si128};
            use std::mem::transmute;
            // SAFETY: the instructions were detected, and both types are any 16 bytes.
            return Some(unsafe {
                let block = transmute::<Block, __m128i>(block);
                let key = transmute::<Block, __m128i>(key);
                transmute::<__m128i, Block>(match inverse {
                    false => _mm_aesenc_si128(block, key),
                    true => _mm_aesdec_si128(block, key),
                })
            });
        }
        None
    }
}

#[device(shadow)]
impl Hardware {
    fn detect() -> Self {
        Hardware(false)
    }

    fn round(self, _inverse: bool, _block: Block, _key: Block) -> Option<Block> {
        None
    }
}

//! The main loop, with the changes that each variant makes to it.

use sortie::device;
use sortie::ops::WideMul;
use sortie::ops::aes::{Block, Encryptor};

use super::execute::Registers;
use super::pad::xor;
use super::{CHAINED, FLOAT, HEAVY, INVERTED, PROGRAM, REVERSED, ROOT, SHUFFLE, TWEAK, WIDE_TWEAK};
use crate::digest::padded_word;

/// Where the eight bytes of the input that make the tweak start.
pub const TWEAK_OFFSET: usize = 35;

/// What the loop carries from one iteration to the next.
#[device]
#[derive(Clone, Copy)]
pub struct Walk {
    a: Block,
    b: Block,
    /// What `b` was an iteration ago.
    older: Block,
    tweak: u64,
    /// The quotient and root, the program's four registers, the four floats, or the next address.
    carried: Block,
}

#[device]
#[inline(always)]
fn sum(a: Block, b: Block) -> Block {
    [a[0].wrapping_add(b[0]), a[1].wrapping_add(b[1])]
}

#[device]
#[inline(always)]
fn columns([low, high]: Block) -> [u32; 4] {
    [
        low as u32,
        (low >> 32) as u32,
        high as u32,
        (high >> 32) as u32,
    ]
}

#[device]
#[inline(always)]
fn joined([a, b, c, d]: [u32; 4]) -> Block {
    [a as u64 | ((b as u64) << 32), c as u64 | ((d as u64) << 32)]
}

/// `floor(2 * sqrt(2^64 + x)) - 2^33`.
#[device]
#[inline(always)]
pub fn root(x: u64) -> u64 {
    let one = 1.0_f64.to_bits();
    let estimate = (f64::from_bits(one | (x >> 12)).sqrt().to_bits() - one) >> 19;
    let whole = estimate + (1 << 33);
    // The estimate is off by one at most, so the low word of the difference is all of it.
    let excess = (x << 2).wrapping_sub(whole.wrapping_mul(whole)) as i64;
    estimate + (excess > 2 * whole as i64) as u64 - (excess < 0) as u64
}

/// A round whose every column sees the ones before it.
#[device]
#[inline(always)]
fn chained_round(aes: &Encryptor, block: Block, key: Block) -> Block {
    let (mut input, mut output) = (columns([!block[0], !block[1]]), [0; 4]);
    for index in 0..4 {
        let column = columns(aes.round(joined(input), key))[index];
        (output[index], input[index]) = (column, input[index] ^ column);
    }
    joined(output)
}

/// A float with the sign and fraction of this one, and a magnitude from 2 to 4.
#[device]
#[inline(always)]
fn squeezed(value: f32) -> f32 {
    f32::from_bits((value.to_bits() & 0x807f_ffff) | 0x4000_0000)
}

#[device]
impl Walk {
    pub fn new(w: &[u64; 25], input: &[u8], rules: u16) -> Self {
        let a = [w[0] ^ w[4], w[1] ^ w[5]];
        let carried = if rules & SHUFFLE != 0 {
            [w[12], w[13]]
        } else {
            [0; 2]
        };
        Self {
            a,
            b: [w[2] ^ w[6], w[3] ^ w[7]],
            older: [w[8] ^ w[10], w[9] ^ w[11]],
            tweak: w[24] ^ padded_word(input, TWEAK_OFFSET, 0),
            carried: if rules & HEAVY != 0 { a } else { carried },
        }
    }

    #[inline(always)]
    fn disturbed(&mut self, block: Block) -> Block {
        let (mut block, mut floats) = (columns(block), columns(self.carried));
        for index in 0..4 {
            let g = f32::from_bits(floats[index]);
            let r = block[index] as i32 as f32 + g;
            block[index] ^= (squeezed(g) * 536_870_880.0) as i32 as u32;
            floats[index] = (g + squeezed(r * (r * r))).to_bits();
        }
        self.carried = joined(floats);
        joined(block)
    }

    /// Moves the blocks beside the one at an index, and gives what they and `product` make.
    #[inline(always)]
    fn shuffle(&self, pad: &mut [Block], at: usize, product: Block, rules: u16) -> (Block, Block) {
        let (u, v, w) = (xor(pad[at ^ 1], product), pad[at ^ 2], pad[at ^ 3]);
        let (first, second) = if rules & REVERSED != 0 {
            (u, w)
        } else {
            (w, u)
        };
        pad[at ^ 1] = sum(first, self.older);
        pad[at ^ 2] = sum(second, self.b);
        pad[at ^ 3] = sum(v, self.a);
        (xor(product, v), xor(xor(u, v), w))
    }

    /// One iteration. `mask` takes a word to the offset of a block.
    #[inline(always)]
    pub fn step(
        &mut self,
        aes: &Encryptor,
        pad: &mut [Block],
        (mask, rules): (u32, u16),
        program: &impl Fn(Registers) -> [u32; 4],
    ) {
        let index = |word: u64| ((word as u32 & mask) >> 4) as usize;
        let first = index(if rules & HEAVY != 0 {
            self.carried[0]
        } else {
            self.a[0]
        });
        let read = if rules & FLOAT != 0 {
            self.disturbed(pad[first])
        } else {
            pad[first]
        };
        let mut c = match rules & CHAINED {
            0 => aes.round(read, self.a),
            _ => chained_round(aes, read, self.a),
        };
        if rules & SHUFFLE != 0 {
            let (_, all) = self.shuffle(pad, first, [0; 2], rules);
            c = if rules & PROGRAM != 0 { xor(c, all) } else { c };
        }
        let mut stored = xor(c, self.b);
        if rules & TWEAK != 0 {
            let entry = ((stored[1] >> 27) & 6) | ((stored[1] >> 24) & 1);
            stored[1] ^= ((0x1311_0301_u64 >> (4 * entry)) & 3) << 28;
        }
        pad[first] = stored;

        let second = index(c[0]);
        let (mut d, mut a) = (pad[second], self.a);
        if rules & ROOT != 0 {
            let [quotient, last_root] = self.carried;
            d[0] ^= quotient ^ (last_root << 32);
            let divisor = (c[0].wrapping_add(last_root << 1) as u32 | 0x8000_0001) as u64;
            let quotient = (c[1] / divisor) as u32 as u64 | ((c[1] % divisor) << 32);
            self.carried = [quotient, root(c[0].wrapping_add(quotient))];
        }
        if rules & PROGRAM != 0 {
            let [r0, r1, r2, r3] = columns(self.carried);
            d[0] ^= joined([r0.wrapping_add(r1), r2.wrapping_add(r3), 0, 0])[0];
            let [r4, r5, r6, r7, r8] =
                [a[0], a[1], self.b[0], self.older[0], self.older[1]].map(|word| word as u32);
            self.carried = joined(program([r0, r1, r2, r3, r4, r5, r6, r7, r8]));
            a = xor(a, [self.carried[1], self.carried[0]]);
        }
        let (low, high) = c[0].mul_wide(d[0]);
        let mut product = [high, low];
        if rules & ROOT != 0 {
            product = self.shuffle(pad, second, product, rules).0;
        } else if rules & PROGRAM != 0 {
            c = xor(c, self.shuffle(pad, second, [0; 2], rules).1);
        }
        a = sum(a, product);
        let tweak = if rules & TWEAK != 0 { self.tweak } else { 0 };
        let wide = if rules & WIDE_TWEAK != 0 { a[0] } else { 0 };
        pad[second] = [a[0], a[1] ^ tweak ^ wide];
        (self.a, self.b, self.older) = (xor(a, d), c, self.b);

        if rules & HEAVY != 0 {
            let third = index(self.a[0]);
            let (dividend, divisor) = (pad[third][0] as i64, pad[third][1] as i32 as i64);
            let quotient = dividend.wrapping_div(divisor | 5);
            pad[third][0] = (dividend ^ quotient) as u64;
            let inverted = if rules & INVERTED != 0 {
                !divisor
            } else {
                divisor
            };
            self.carried[0] = (inverted ^ quotient) as u64;
        }
    }
}

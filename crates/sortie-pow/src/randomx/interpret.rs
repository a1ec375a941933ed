//! Runs instructions one after the other, on one lane.

use sortie::device;
use sortie::ops::{Directed, Rounding, WideMul};

use super::program::{FILE_WORDS, File, Instruction, MODE, Op, SCALE_MASK};

/// The index of the word at an address, in a level of the scratchpad with `2^bits` bytes.
#[device]
#[inline(always)]
pub fn word_at(address: u64, bits: u32) -> usize {
    ((address as u32 & !(u32::MAX << (bits % 32))) >> 3) as usize
}

/// One half of a word, as the bits of a float.
#[device]
#[inline(always)]
pub fn widened(word: u64, half: usize) -> u64 {
    let number = if half == 0 {
        word as i32
    } else {
        (word >> 32) as i32
    };
    (number as f64).to_bits()
}

/// A float made positive and moved into the range of an `e` register.
#[device]
#[inline(always)]
pub fn confined(float: u64, mask: u64) -> u64 {
    (float & (u64::MAX >> 8)) | mask
}

/// Whether a branch is taken, given the new value of its register.
#[device]
#[inline(always)]
pub fn jumps(value: u64, bits: u32) -> bool {
    (value as u32 >> (bits % 32)) as u8 == 0
}

/// Sets the rounding mode from a rotated register. Version 2 does so only one time in sixteen.
#[device]
#[inline(always)]
pub fn set_rounding(file: &mut File, rotated: u64, v2: bool) {
    if !v2 || rotated & 60 == 0 {
        file[MODE] = rotated & 3;
    }
}

/// An instruction, with what it works on.
#[device]
struct Operands<'a> {
    this: &'a Instruction,
    file: &'a mut File,
    pad: &'a mut [u64],
}

#[device]
impl Operands<'_> {
    #[inline(always)]
    fn dst(&mut self) -> &mut u64 {
        &mut self.file[self.this.dst as usize % FILE_WORDS]
    }

    #[inline(always)]
    fn src(&mut self) -> &mut u64 {
        &mut self.file[self.this.src as usize % FILE_WORDS]
    }

    #[inline(always)]
    fn operand(&mut self) -> u64 {
        self.src().wrapping_add(self.this.imm)
    }

    #[inline(always)]
    fn addressed(&mut self) -> &mut u64 {
        let index = word_at(self.operand(), self.this.bits as u32);
        &mut self.pad[index]
    }

    /// Joins an integer register with the operand, or with what that addresses.
    #[inline(always)]
    fn integer(&mut self, loads: bool, join: impl Fn(u64, u64) -> u64) {
        let other = if loads {
            *self.addressed()
        } else {
            self.operand()
        };
        *self.dst() = join(*self.dst(), other);
    }

    /// Joins a float register with another, or with the halves of what the operand addresses.
    #[inline(always)]
    fn float(&mut self, loads: bool, join: impl Fn([f64; 2], [f64; 2], Rounding) -> [f64; 2]) {
        let [dst, src] = [
            self.this.dst as usize & (FILE_WORDS - 2),
            self.this.src as usize & (FILE_WORDS - 2),
        ];
        let (low, high) = match loads {
            true => (widened(*self.addressed(), 0), widened(*self.addressed(), 1)),
            false => (self.file[src], self.file[src + 1]),
        };
        let own = [
            f64::from_bits(self.file[dst]),
            f64::from_bits(self.file[dst + 1]),
        ];
        let mode = Rounding::from_bits(self.file[MODE] as u32);
        let [low, high] = join(own, [f64::from_bits(low), f64::from_bits(high)], mode);
        (self.file[dst], self.file[dst + 1]) = (low.to_bits(), high.to_bits());
    }

    #[inline(always)]
    fn float_add(&mut self, loads: bool) {
        self.float(
            loads,
            #[inline(always)]
            |x, y, mode| x.add_rounded(y, mode),
        );
    }

    #[inline(always)]
    fn float_sub(&mut self, loads: bool) {
        self.float(
            loads,
            #[inline(always)]
            |x, y, mode| x.sub_rounded(y, mode),
        );
    }
}

#[device]
#[inline(always)]
fn signed_high(x: u64, y: u64) -> u64 {
    (x as i64).mul_high(y as i64) as u64
}

/// Runs instructions from number `next` until the last has not jumped.
#[device]
#[inline(always)]
pub fn interpret(
    instructions: &[Instruction],
    mut next: usize,
    file: &mut File,
    pad: &mut [u64],
    masks: [u64; 2],
    v2: bool,
) {
    while next < instructions.len() {
        let this = &instructions[next];
        next += 1;
        let mut on = Operands { this, file, pad };
        match this.op {
            Op::AddShifted => {
                let term = on
                    .src()
                    .wrapping_shl(this.bits as u32)
                    .wrapping_add(this.imm);
                *on.dst() = on.dst().wrapping_add(term);
            }
            Op::AddLoaded => on.integer(true, u64::wrapping_add),
            Op::Sub => on.integer(false, u64::wrapping_sub),
            Op::SubLoaded => on.integer(true, u64::wrapping_sub),
            Op::Mul => on.integer(false, u64::wrapping_mul),
            Op::MulLoaded => on.integer(true, u64::wrapping_mul),
            Op::MulHigh => on.integer(false, |x, y| x.mul_high(y)),
            Op::MulHighLoaded => on.integer(true, |x, y| x.mul_high(y)),
            Op::MulHighSigned => on.integer(false, signed_high),
            Op::MulHighSignedLoaded => on.integer(true, signed_high),
            Op::Xor => on.integer(false, |x, y| x ^ y),
            Op::XorLoaded => on.integer(true, |x, y| x ^ y),
            Op::RotateRight => on.integer(false, |x, y| x.rotate_right(y as u32)),
            Op::RotateLeft => on.integer(false, |x, y| x.rotate_left(y as u32)),
            Op::Swap => (*on.dst(), *on.src()) = (*on.src(), *on.dst()),
            Op::FloatSwap => on.float(false, |[low, high], _, _| [high, low]),
            Op::FloatAdd => on.float_add(false),
            Op::FloatAddLoaded => on.float_add(true),
            Op::FloatSub => on.float_sub(false),
            Op::FloatSubLoaded => on.float_sub(true),
            Op::FloatScale => on.float(false, |x, _, _| {
                x.map(|x| f64::from_bits(x.to_bits() ^ SCALE_MASK))
            }),
            Op::FloatMul => on.float(
                false,
                #[inline(always)]
                |x, y, mode| x.mul_rounded(y, mode),
            ),
            Op::FloatDivLoaded => on.float(
                true,
                #[inline(always)]
                |x, y, mode| {
                    let divisor =
                        |half: usize| f64::from_bits(confined(y[half].to_bits(), masks[half]));
                    x.div_rounded([divisor(0), divisor(1)], mode)
                },
            ),
            Op::FloatSqrt => on.float(
                false,
                #[inline(always)]
                |x, _, mode| x.sqrt_rounded(mode),
            ),
            Op::Branch => {
                *on.dst() = on.dst().wrapping_add(this.imm);
                if jumps(*on.dst(), this.bits as u32) {
                    next = this.target as usize;
                }
            }
            Op::SetRounding => {
                let rotated = on.dst().rotate_right(this.imm as u32);
                set_rounding(on.file, rotated, v2);
            }
            Op::Store => *on.addressed() = *on.dst(),
            // The first two are decoded as plain products.
            Op::MulReciprocal | Op::Negate | Op::Nothing => {}
        }
    }
}

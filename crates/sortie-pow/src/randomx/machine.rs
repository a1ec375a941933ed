//! The virtual machine: how it starts, what it does around each run of its program, and how it ends.

use sortie::{Team, device};

use super::Rules;
use super::generator::{Aes, Line, blocks_of};
use super::interpret::{confined, widened};
use super::program::{A, E, F, File, MODE, Op, Program, REGISTERS, SCALE, SCALE_MASK, ZERO};
use super::schedule::Schedule;
use crate::digest::{Digest, blake2b, padded_word};

/// The items that an address can reach, past a program's first.
const ITEM_WINDOW: u32 = 1 << 25;

/// All that is kept of a hash between launches, but for its scratchpad.
#[device]
#[derive(Clone, Copy)]
pub struct Machine {
    /// What the current program was drawn from.
    pub seed: Line,
    pub file: File,
    /// `ma` and `mx`.
    pub addresses: [u32; 2],
    pub program: Program,
    pub schedule: Schedule,
}

#[device]
impl Machine {
    #[inline(always)]
    pub fn start(&mut self, aes: &Aes, input: &[u8], pad: &mut [u64]) {
        let seed = blake2b(64, input.len(), |offset| padded_word(input, offset, 0));
        self.seed = aes.fill(seed, pad);
        (self.file[MODE], self.file[ZERO]) = (0, 0);
        (self.file[SCALE], self.file[SCALE + 1]) = (SCALE_MASK, SCALE_MASK);
    }

    fn hash_registers(&self, size: usize) -> Line {
        blake2b(size, 8 * REGISTERS, |offset| self.file[offset / 8])
    }

    /// Draws the first program, or the one that the last has led to.
    #[inline(always)]
    pub fn load(&mut self, aes: &Aes, first: bool, rules: &Rules, opcodes: &[Op]) {
        if !first {
            self.seed = self.hash_registers(64);
        }
        self.addresses = self
            .program
            .draw(aes, self.seed, (rules, opcodes), &mut self.file);
    }

    #[inline(always)]
    pub fn finish(&mut self, aes: &Aes, pad: &[u64]) -> Digest {
        self.file[A..REGISTERS].copy_from_slice(&aes.hash(pad));
        let [a, b, c, d, _, _, _, _] = self.hash_registers(32);
        [a, b, c, d]
    }
}

/// A machine as the lanes of a team run it. They share the eight words of each line between them.
#[device]
pub struct Running<'a> {
    pub team: Team,
    pub file: &'a mut File,
    pub pad: &'a mut [u64],
}

#[device]
impl Running<'_> {
    /// How many words of a line each lane takes.
    #[inline(always)]
    fn turns(&self) -> usize {
        8 / self.team.lanes()
    }

    /// The word that this lane takes in one of its turns.
    #[inline(always)]
    fn word(&self, turn: usize) -> usize {
        turn * self.team.lanes() + self.team.lane()
    }

    /// Loads the registers from two lines of the scratchpad.
    #[inline(always)]
    fn load(&mut self, [integers, floats]: [usize; 2], masks: [u64; 2]) {
        for turn in 0..self.turns() {
            let word = self.word(turn);
            let (integer, float) = (self.pad[integers + word], self.pad[floats + word]);
            self.file[word] ^= integer;
            for half in 0..2 {
                let value = widened(float, half);
                self.file[F + 2 * word + half] = if word < 4 {
                    value
                } else {
                    confined(value, masks[half])
                };
            }
        }
    }

    /// Version 2's way to mix the `e` registers into the `f` ones.
    #[inline(always)]
    fn mix(&mut self, aes: &Aes) {
        let keys = blocks_of(&self.file[E..A]);
        for index in (self.team.lane()..4).step_by(self.team.lanes()) {
            let mut block = [self.file[F + 2 * index], self.file[F + 2 * index + 1]];
            [block] = match index % 2 {
                0 => aes.forward.rounds([block], &keys),
                _ => aes.backward.rounds([block], &keys),
            };
            [self.file[F + 2 * index], self.file[F + 2 * index + 1]] = block;
        }
    }

    /// Runs some iterations of a program, and gives `ma` and `mx` after them.
    ///
    /// `execute` runs the instructions. `fetch` gives two items, with this lane's words first.
    /// The second is the next iteration's, and is used only `in_pairs`.
    #[inline(always)]
    pub fn iterate(
        &mut self,
        (program, [mut ma, mut mx]): (&Program, [u32; 2]),
        (first, count): (usize, usize),
        (v2, in_pairs): (Option<&Aes>, bool),
        execute: impl Fn(&mut File, &mut [u64]),
        fetch: impl Fn([usize; 2]) -> [Line; 2],
    ) -> [u32; 2] {
        let [a, b, c, d] = program.pickers.map(|register| register as usize % 8);
        let (masks, first_item) = (program.masks, program.first_item);
        let line = |address: u64, words: usize| (address as u32 >> 3) as usize & (words - 8);
        let item = |address: u32| (first_item + (address >> 6) % ITEM_WINDOW) as usize;
        let mut items = [[0; 8]; 2];
        for iteration in 0..count {
            let start = if first + iteration == 0 {
                mx as u64 | ((ma as u64) << 32)
            } else {
                0
            };
            let picked = start ^ self.file[a] ^ self.file[b];
            let lines = [
                line(picked, self.pad.len()),
                line(picked >> 32, self.pad.len()),
            ];
            self.team.barrier();
            self.load(lines, masks);
            self.team.barrier();
            execute(self.file, self.pad);

            let (read, change) = (ma, (self.file[c] ^ self.file[d]) as u32);
            (ma, mx) = if v2.is_some() {
                (mx, ma ^ change)
            } else {
                (mx ^ change, ma)
            };
            items = if !in_pairs || iteration % 2 == 0 {
                fetch([item(read), item(ma)])
            } else {
                [items[1], items[1]]
            };
            if let Some(aes) = v2 {
                self.mix(aes);
            }
            self.team.barrier();
            for turn in 0..self.turns() {
                let word = self.word(turn);
                self.file[word] ^= items[0][turn];
                self.file[F + word] ^= if v2.is_some() { 0 } else { self.file[E + word] };
                self.pad[lines[1] + word] = self.file[word];
                self.pad[lines[0] + word] = self.file[F + word];
            }
            self.team.barrier();
        }
        [ma, mx]
    }
}

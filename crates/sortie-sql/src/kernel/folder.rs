//! Records how a group folds its rows, wherever it keeps their slots, and publishes the result.

use std::sync::atomic::AtomicU64;

use sortie::build::{Builder, Var};
use sortie::kernel::{Count, Scattered};
use sortie::prelude::*;
use sortie::{AtomicF64, Shared};

use super::cell::{Partial, SUM, fold_narrow, fold_wide, merge, private, publish, step};
use super::emit::Row;
use super::rules::add_to_sum;
use super::spread::for_share;

/// One distinct accumulator.
pub(super) struct Cell {
    pub kind: u32,
    pub step: usize,
    /// Whether all that one group folds fits in 32 bits.
    pub is_narrow: bool,
}

impl Cell {
    pub fn words(&self) -> usize {
        if self.kind == SUM { 2 } else { 1 }
    }
}

/// The position of a cell among those that are like it, and how many words those take.
pub(super) fn place<K: PartialEq>(
    cells: &[Cell],
    index: usize,
    like: impl Fn(&Cell) -> K,
) -> (usize, usize) {
    let words = |some: &[Cell]| {
        some.iter()
            .filter(|cell| like(cell) == like(&cells[index]))
            .map(Cell::words)
            .sum()
    };
    (words(&cells[..index]), words(cells))
}

/// Where a group folds its rows.
#[derive(Clone, Copy)]
pub(super) enum Home<'a> {
    Registers,
    /// Its own part of a buffer, if it has one lane.
    Private(Var<Scattered<'a, u64>>, Var<usize>),
    /// Shared memory, with some copies of each cell so that lanes meet less often.
    Shared(Var<&'a Shared<u64>>, Var<&'a Shared<u32>>, usize),
    Result,
}

pub(super) struct Folder<'c, 'a> {
    pub cells: &'c [Cell],
    pub home: Home<'a>,
    pub group: Var<Group>,
    pub integers: Var<&'a [AtomicU64]>,
    /// With whether to add to them by swaps.
    pub reals: Var<(&'a [AtomicF64], bool)>,
    /// A number, or a sum and what it has lost. Reals are kept as such, in the registers for them.
    pub registers: Vec<Var<&'a mut (u64, (f64, f64))>>,
}

fn address(b: &mut Builder, slot: Var<usize>, (offset, words): (usize, usize)) -> Var<usize> {
    let args = (slot, b.constant(words), b.constant(offset));
    b.call(
        args,
        kernel!(|slot, words, offset| slot.wrapping_mul(words).wrapping_add(offset)),
    )
}

impl<'a> Folder<'_, 'a> {
    fn publish(&self, b: &mut Builder<'a>, index: usize, slot: Var<usize>, partial: Var<Partial>) {
        let at = address(b, slot, place(self.cells, index, |cell| cell.kind == SUM));
        let args = (
            b.constant(self.cells[index].kind),
            self.integers,
            self.reals,
            at,
            partial,
        );
        b.call(
            args,
            kernel!(|kind, integers, reals, at, partial| publish(
                kind, integers, reals, at, partial
            )),
        );
    }

    /// Folds one row. In registers, `counts` may say that it is to count for nothing.
    pub fn fold(
        &self,
        b: &mut Builder<'a>,
        row: &mut Row<'_, 'a>,
        slot: usize,
        counts: Option<Var<bool>>,
    ) {
        let slot = row.integer(b, slot);
        let slot = b.call((slot,), kernel!(|slot| slot as usize));
        for (index, cell) in self.cells.iter().enumerate() {
            let (kind, mut bits) = (b.constant(cell.kind), row.bits(b, cell.step));
            if let Some(counts) = counts {
                bits = b.call(
                    (bits, counts),
                    kernel!(|bits, counts| bits & (counts as u64).wrapping_neg()),
                );
            }
            match self.home {
                Home::Registers => b.call(
                    (kind, self.registers[index], bits),
                    kernel!(|kind, held, bits| {
                        if kind == SUM {
                            held.1 = add_to_sum(held.1, f64::from_bits(bits));
                        } else {
                            held.0 = step(kind, (held.0, 0), bits).0;
                        }
                    }),
                ),
                Home::Private(words, start) => {
                    let at = address(b, slot, place(self.cells, index, |_| ()));
                    b.call(
                        (kind, words, start, at, bits),
                        // SAFETY: the group has one lane, and no other group uses this part.
                        kernel!(|kind, words, start, at, bits| unsafe {
                            let at = start.wrapping_add(at);
                            let held = step(kind, private(kind, words, at), bits);
                            *words.get_unchecked_mut(at) = held.0;
                            if kind == SUM {
                                *words.get_unchecked_mut(at.wrapping_add(1)) = held.1;
                            }
                        }),
                    )
                }
                Home::Shared(wide, narrow, copies) => {
                    let (at, copies) = (
                        address(b, slot, place(self.cells, index, |cell| cell.is_narrow)),
                        b.constant(copies),
                    );
                    let at = b.call(
                        (at, copies, self.group),
                        kernel!(|at, copies, group| {
                            at.wrapping_mul(copies).wrapping_add(group.lane() % copies)
                        }),
                    );
                    match cell.is_narrow {
                        true => b.call(
                            (kind, narrow, at, bits),
                            kernel!(|kind, cells, at, bits| fold_narrow(
                                kind,
                                cells,
                                at,
                                bits as u32
                            )),
                        ),
                        false => b.call(
                            (kind, wide, at, copies, bits),
                            kernel!(|kind, cells, at, copies, bits| fold_wide(
                                kind, cells, at, copies, bits
                            )),
                        ),
                    }
                }
                Home::Result => {
                    let zero = b.constant(0);
                    let partial = b.tuple((bits, zero));
                    self.publish(b, index, slot, partial);
                    continue;
                }
            };
        }
    }

    /// What the group has folded for one cell of a slot.
    fn partial(&self, b: &mut Builder<'a>, index: usize, slot: Var<usize>) -> Var<Partial> {
        let (cell, kind) = (&self.cells[index], b.constant(self.cells[index].kind));
        let (wide, narrow, copies) = match self.home {
            Home::Shared(wide, narrow, copies) => (wide, narrow, b.constant(copies)),
            Home::Private(words, start) => {
                let at = address(b, slot, place(self.cells, index, |_| ()));
                return b.call(
                    (kind, words, start, at),
                    // SAFETY: as for folding.
                    kernel!(|kind, words, start, at| unsafe { private(kind, words, start + at) }),
                );
            }
            _ => {
                return b.call(
                    (kind, self.registers[index], self.group),
                    kernel!(|kind, held, group| {
                        let (number, (sum, lost)) = *held;
                        let mine = if kind == SUM {
                            (sum.to_bits(), lost.to_bits())
                        } else {
                            (number, 0)
                        };
                        group.reduce(mine, |a, b| merge(kind, a, b))
                    }),
                );
            }
        };
        let at = address(b, slot, place(self.cells, index, |cell| cell.is_narrow));
        match cell.is_narrow {
            true => b.call(
                (kind, narrow, at, copies),
                kernel!(|kind, cells, at, copies| {
                    let mut total = (0, 0);
                    for copy in at * copies..(at + 1) * copies {
                        total = merge(kind, total, (cells.get(copy) as i32 as u64, 0));
                    }
                    total
                }),
            ),
            false => b.call(
                (kind, wide, at, copies),
                kernel!(|kind, cells, at, copies| {
                    let mut total = (0, 0);
                    for copy in at * copies..(at + 1) * copies {
                        let lost = if kind == SUM {
                            cells.get(copy + copies)
                        } else {
                            0
                        };
                        total = merge(kind, total, (cells.get(copy), lost));
                    }
                    total
                }),
            ),
        }
    }

    /// Folds what the group has into the result.
    pub fn finish(&self, b: &mut Builder<'a>, slots: usize) {
        let (zero, cells) = (b.constant(0), 0..self.cells.len());
        match self.home {
            Home::Result => {}
            Home::Registers => {
                let totals = Vec::from_iter(cells.map(|index| self.partial(b, index, zero)));
                let leads = b.call((self.group,), kernel!(|group| group.lane() == 0));
                b.if_then(leads, |b| {
                    totals
                        .into_iter()
                        .enumerate()
                        .for_each(|(index, total)| self.publish(b, index, zero, total));
                });
            }
            Home::Private(..) | Home::Shared(..) => {
                let slots = b.capture(Count(slots));
                b.call((self.group,), kernel!(|group| group.barrier()));
                for_share(b, self.group, zero, slots, |b, slot| {
                    for index in cells {
                        let partial = self.partial(b, index, slot);
                        self.publish(b, index, slot, partial);
                    }
                });
            }
        }
    }
}

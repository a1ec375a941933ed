//! Folds rows into slots, in one pass.
//!
//! Every accumulator starts at zero, and its result does not depend on the order of the rows: a
//! sum of reals carries what its rounding has lost. So lanes can fold in registers, in memory of
//! their own, in their group's or straight in the result, whichever the number of slots allows.

use sortie::kernel::Count;
use sortie::prelude::*;

use super::cell::{ADD, MAX, SUM};
use super::emit::Emitter;
use super::folder::{Cell, Folder, Home, place};
use super::spread::{Check, MOST_OUTPUTS, Spread};
use super::{Array, Node, Program, Rows};
use crate::Result;

/// The most shared memory for a group's slots, and the most copies of them in it.
const SHARED_BYTES: usize = 44 << 10;
const MOST_COPIES: usize = 32;
/// The words between two cores' tables, so that they share no cache line.
const GAP: usize = 16;

/// What to fold. Rows that are not to count give zero.
#[derive(Clone)]
pub(crate) enum Accumulator {
    /// Wraps.
    Add(Node),
    /// Of unsigned numbers.
    Max(Node),
    Sum(Node),
}

/// Folds each of the rows into the one of `slots` that a formula gives. The results are formulas
/// in the number of a slot.
pub(crate) fn accumulate(
    device: &Device,
    rows: &Rows,
    (slot, slots): (&Node, usize),
    accumulators: &[Accumulator],
    check: Check,
) -> Result<Vec<Node>> {
    if accumulators.len() > MOST_OUTPUTS {
        let passes = accumulators.chunks(MOST_OUTPUTS);
        let results = passes.map(|some| accumulate(device, rows, (slot, slots), some, check));
        return Ok(results.collect::<Result<Vec<_>>>()?.concat());
    }
    let mut program = Program::default();
    let (stages, slot) = (program.add_all(&rows.stages())?, program.add(slot)?);
    let (mut cells, mut wanted) = (Vec::<Cell>::new(), Vec::new());
    for accumulator in accumulators {
        let (kind, node) = match accumulator {
            Accumulator::Add(node) => (ADD, node),
            Accumulator::Max(node) => (MAX, node),
            Accumulator::Sum(node) => (SUM, node),
        };
        let step = program.add(node)?;
        let known = cells
            .iter()
            .position(|cell| (cell.kind, cell.step) == (kind, step));
        wanted.push((known.unwrap_or(cells.len()), node));
        cells.extend(known.is_none().then_some(Cell {
            kind,
            step,
            is_narrow: false,
        }));
    }
    let results = Array::from(fold(
        device,
        &program,
        rows.len,
        &stages,
        (slot, slots),
        &mut cells,
        check,
    )?);
    let integers = slots * cells.iter().filter(|cell| cell.kind != SUM).count();
    let (row, len) = (Node::row(), rows.len as i64);
    let result = |(index, node): (usize, &Node)| {
        let (kind, (offset, words)) = (
            cells[index].kind,
            place(&cells, index, |cell| cell.kind == SUM),
        );
        let word =
            |first: usize| Node::read_bits(&results.part(first + offset, words, slots), &row);
        let (least, greatest) = (node.range.0.min(0), node.range.1.max(0));
        let range = match kind {
            ADD => least.checked_mul(len).zip(greatest.checked_mul(len)),
            MAX => (least == 0).then_some((0, greatest)),
            _ => {
                let sum = word(integers)
                    .real_from_bits()
                    .plus(&word(integers + 1).real_from_bits());
                return sum.bounded(node.magnitude * (2 * len) as f64);
            }
        };
        range.map_or_else(|| word(0), |range| word(0).within(range))
    };
    Ok(wanted.into_iter().map(result).collect())
}

/// Gives each slot's integers, and then each slot's reals.
fn fold(
    device: &Device,
    program: &Program,
    len: usize,
    stages: &[usize],
    (slot, slots): (usize, usize),
    cells: &mut [Cell],
    check: Check,
) -> Result<Buffer<u64>> {
    let has_lanes = device.group_lanes(256) > 1;
    let fours = has_lanes && program.suits_fours(len);
    let for_each_unit = if has_lanes {
        8
    } else if slots < 1 << 12 {
        4
    } else {
        1
    };
    let items = if fours { len.div_ceil(4) } else { len };
    let spread = Spread::first_round(device, items, for_each_unit);
    for cell in cells.iter_mut() {
        let node = &program.steps[cell.step].0;
        let times = if cell.kind == ADD {
            4 * spread.each as u64
        } else {
            1
        };
        let fits = node.reach().saturating_mul(times) <= i32::MAX as u64;
        cell.is_narrow = fits && (cell.kind == ADD || cell.kind == MAX && node.range.0 >= 0);
    }
    let words = |like: &dyn Fn(&Cell) -> bool| {
        cells
            .iter()
            .filter(|cell| like(cell))
            .map(Cell::words)
            .sum::<usize>()
    };
    let (all, narrow, integers) = (
        words(&|_| true),
        words(&|cell| cell.is_narrow),
        words(&|cell| cell.kind != SUM),
    );
    // The size of shared memory is compiled in, so it is rounded up.
    let room = slots.next_multiple_of((slots.next_power_of_two() / 4).max(1));
    let shared_bytes = SHARED_BYTES.min(device.info().shared_bytes as usize / 8 * 7);
    let copies = (shared_bytes / (room * (8 * all - 4 * narrow)).max(1)).min(MOST_COPIES);
    // Slots of their own pay only while a group has more rows than that.
    let pays = slots > 1 && slots * spread.groups <= len.max(1 << 12);
    let own = slots * all + GAP;
    let mut results = device.zeros::<u64>(slots * all)?;
    spread.rounds(device, items, check, |spread| {
        let private = (pays && !has_lanes).then(|| device.zeros::<u64>(own * spread.groups));
        let mut private = private.transpose()?;
        let private = private.as_mut().map(Buffer::as_scattered);
        let (mut integers, reals) = results.split_at_mut(slots * integers);
        let mut reals = reals.cast::<f64>()?;
        let (integers, reals) = (integers.as_atomic(), reals.as_atomic());
        spread.launch(device, |b, group| {
            let emitter = Emitter::new(b, program, len, fours);
            let home = match private {
                _ if slots == 1 => Home::Registers,
                Some(words) => {
                    let own = Count(own);
                    Home::Private(
                        b.capture(words),
                        b.call((group,), kernel!(|group| group.index() * own)),
                    )
                }
                None if pays && copies > 0 => {
                    let copies = 1 << copies.ilog2();
                    let [wide, narrow] = [all - narrow, narrow]
                        .map(|words| b.constant((room * copies * words).max(1)));
                    let wide = b.call(
                        (group, wide),
                        kernel!(|group, len| group.shared::<u64>(len)),
                    );
                    let narrow = b.call(
                        (group, narrow),
                        kernel!(|group, len| group.shared::<u32>(len)),
                    );
                    Home::Shared(b.borrow(wide), b.borrow(narrow), copies)
                }
                None => Home::Result,
            };
            let zero = b.constant((0, (0.0, 0.0)));
            let registers = cells
                .iter()
                .filter(|_| slots == 1)
                .map(|_| b.variable(zero))
                .collect();
            let swaps = b.constant(has_lanes && !device.info().adds_floats);
            let (integers, reals) = (b.capture(integers), b.capture(reals));
            let reals = b.tuple((reals, swaps));
            let folder = Folder {
                cells,
                home,
                group,
                integers,
                reals,
                registers,
            };
            let branchless = slots == 1 && program.is_streaming();
            spread.for_items(b, group, |b, item| {
                let rows = match fours {
                    true => Vec::from(
                        emitter
                            .four(b, item)
                            .map(|(row, exists)| (row, Some(exists))),
                    ),
                    false => vec![(emitter.row(item), None)],
                };
                for (mut row, mut counts) in rows {
                    if let Some(&first) = stages.first() {
                        let holds = row.flag(b, first);
                        counts = Some(counts.map_or(holds, |exists| {
                            b.call((exists, holds), kernel!(|a, b| a & b))
                        }));
                    }
                    let rest = stages.get(1..).unwrap_or_default();
                    match counts.filter(|_| !branchless) {
                        Some(counts) => drop(b.if_then(counts, |b| {
                            row.guarded(b, rest, &mut |b, row| folder.fold(b, row, slot, None))
                        })),
                        None => folder.fold(b, &mut row, slot, counts),
                    }
                }
            });
            folder.finish(b, slots);
        })
    })?;
    Ok(results)
}

//! The kernels that visit every row: to pick some, to write values out, and to index them.

use std::sync::Arc;

use sortie::algorithm::{Algorithms, HashTable};
use sortie::kernel::Count;
use sortie::prelude::*;

use super::emit::Emitter;
use super::spread::{Check, MOST_OUTPUTS, Spread};
use super::{Array, Node, Program, Rows, Table};
use crate::Result;

/// The number of the rows, and the one at each position.
pub(crate) fn select(device: &Device, rows: &Rows, check: Check) -> Result<(usize, Node)> {
    if rows.filters.is_empty() || rows.len == 0 {
        return Ok((rows.len, Node::row()));
    }
    let (marks, each) = mark(device, rows, check)?;
    let counts = marks.iter().map(kernel!(|word| word.count_ones()));
    let ends = counts.inclusive_scan(0, kernel!(|a: u32, b: u32| a + b))?;
    let len = ends.get(ends.len() - 1)?.unwrap_or(0) as usize;
    if len == rows.len || len == 0 {
        return Ok((len, Node::row()));
    }
    // SAFETY: each marked row writes one element, and there are as many.
    let mut chosen = unsafe { device.uninit::<u32>(len)? };
    let (to, each) = (chosen.as_scattered(), each as u32);
    marks
        .iter()
        .zip(&ends)
        .enumerate()
        .for_each(kernel!(|(index, (&word, &end))| {
            let (mut rest, mut at) = (word, (end - word.count_ones()) as usize);
            while rest != 0 {
                let bit = rest.trailing_zeros();
                // SAFETY: the counts of the words before this one leave these elements to it.
                unsafe { to.set(at, (index as u32 * 8 + bit / 8) * each + bit % 8) };
                (rest, at) = (rest & (rest - 1), at + 1);
            }
        }))?;
    Ok((
        len,
        Node::read_index(&chosen.into(), &Node::row(), rows.len).unique(),
    ))
}

/// A bit for each of the rows, and how many bits of each byte are used.
fn mark(device: &Device, rows: &Rows, check: Check) -> Result<(Buffer<u64>, usize)> {
    let mut program = Program::default();
    let stages = program.add_all(&rows.stages())?;
    let (fours, len) = (program.suits_fours(rows.len), rows.len);
    let each = if fours { 4 } else { 1 };
    let items = len.div_ceil(each);
    // SAFETY: every byte is written.
    let mut marks = unsafe { device.uninit::<u64>(items.div_ceil(8))? };
    let mut bytes = marks.as_mut_slice().cast::<u8>()?;
    let (all, items) = (bytes.len(), Count(items));
    let round = |spread: Spread| {
        let to = bytes.as_scattered();
        spread.launch(device, |b, group| {
            let (emitter, to, items) = (
                Emitter::new(b, &program, len, fours),
                b.capture(to),
                b.capture(items),
            );
            spread.for_items(b, group, |b, item| {
                let none = b.constant(0_u32);
                let (byte, exists) = (
                    b.variable(none),
                    b.call((item, items), kernel!(|item, items| item < items)),
                );
                b.if_then(exists, |b| {
                    if !fours {
                        let (&last, earlier) = stages.split_last().expect("there are filters");
                        return emitter.row(item).guarded(b, earlier, &mut |b, row| {
                            let holds = row.flag(b, last);
                            b.call((byte, holds), kernel!(|byte, holds| *byte = holds as u32));
                        });
                    }
                    for ((mut row, exists), place) in emitter.four(b, item).into_iter().zip(0_u32..)
                    {
                        let args = (byte, exists, row.flag(b, stages[0]), b.constant(place));
                        b.call(
                            args,
                            kernel!(|byte, exists, holds, place| *byte |=
                                ((exists & holds) as u32) << place),
                        );
                    }
                });
                b.call(
                    (to, item, byte),
                    // SAFETY: each item writes a byte of its own, and there are as many.
                    kernel!(|to, item, byte| unsafe { *to.get_unchecked_mut(item) = *byte as u8 }),
                );
            });
        })
    };
    Spread::first_round(device, all, 16).rounds(device, all, check, round)?;
    Ok((marks, each))
}

/// The bits of some formulas in each of `len` rows: all those of the first, then of the next.
pub(crate) fn tabulate(device: &Device, len: usize, nodes: &[Node]) -> Result<Buffer<u64>> {
    // SAFETY: it is all written.
    let mut table = unsafe { device.uninit::<u64>(len * nodes.len())? };
    for (index, nodes) in nodes.chunks(MOST_OUTPUTS).enumerate() {
        let mut program = Program::default();
        let numbers = program.add_all(nodes)?;
        let (spread, to) = (Spread::new(device, len, 16), table.as_scattered());
        spread.launch(device, |b, group| {
            let emitter = Emitter::new(b, &program, len, false);
            let (to, start) = (b.capture(to), Count(index * MOST_OUTPUTS * len));
            let len = b.capture(Count(len));
            spread.for_items(b, group, |b, item| {
                let mut row = emitter.row(item);
                let mut at = b.call((item,), kernel!(|item| item.wrapping_add(start)));
                for bits in Vec::from_iter(numbers.iter().map(|&number| row.bits(b, number))) {
                    at = b.call(
                        (to, at, len, bits),
                        kernel!(|to, at, len, bits| {
                            // SAFETY: each row and formula has an element of its own, and there are as many.
                            unsafe { *to.get_unchecked_mut(at) = bits };
                            at.wrapping_add(len)
                        }),
                    );
                }
            });
        })?;
    }
    Ok(table)
}

/// The rows below `len` in the order of some unsigned words, the first of which counts most. Rows
/// that are alike keep their order.
pub(crate) fn argsort(device: &Device, len: usize, words: &[Node]) -> Result<Array> {
    /// Up to here, one trip to the host is quicker than the launches of a sort.
    const ON_THE_HOST: usize = 1024;
    if len <= ON_THE_HOST {
        let (keys, mut order) = (
            tabulate(device, len, words)?.to_vec()?,
            Vec::from_iter(0..len as u32),
        );
        let key = |row: u32| keys.iter().skip(row as usize).step_by(len);
        order.sort_by(|&a, &b| key(a).cmp(key(b)));
        return Ok(device.upload(&order)?.into());
    }
    let mut order = device
        .range(0..len)
        .map(kernel!(|row| row as u32))
        .collect()?;
    for (pass, word) in words.iter().rev().enumerate() {
        let mut keys = tabulate(device, len, std::slice::from_ref(word))?;
        if word.range.0 >= 0 && word.range.1 <= u32::MAX.into() {
            let mut narrow = order
                .iter()
                .map(kernel!(|&row| keys[row as usize] as u32))
                .collect()?;
            narrow.sort_with(&mut order)?;
            continue;
        }
        if pass > 0 {
            keys = order
                .iter()
                .map(kernel!(|&row| keys[row as usize]))
                .collect()?;
        }
        keys.sort_with(&mut order)?;
    }
    Ok(order.into())
}

/// For each of `slots`, one more than a row below `len` that has that slot, or 0. Also says
/// whether any slot has several.
pub(crate) fn claim(
    device: &Device,
    len: usize,
    slot: &Node,
    slots: usize,
) -> Result<(Array, bool)> {
    let mut program = Program::default();
    let slot = program.add(slot)?;
    let mut owners = device.zeros::<u32>(slots + 1)?;
    let (spread, cells) = (Spread::new(device, len, 16), owners.as_atomic());
    spread.launch(device, |b, group| {
        let (emitter, cells) = (Emitter::new(b, &program, len, false), b.capture(cells));
        spread.for_items(b, group, |b, item| {
            let slot = emitter.row(item).integer(b, slot);
            b.call(
                (cells, slot, item),
                kernel!(|cells, slot, item| {
                    // Loading first keeps the rows of a common key from fighting over one cell.
                    let (cell, shared) = (&cells[slot as usize], &cells[cells.len() - 1]);
                    let taken = cell.load(Ordering::Relaxed) != 0
                        || cell.swap(item as u32 + 1, Ordering::Relaxed) != 0;
                    if taken && shared.load(Ordering::Relaxed) == 0 {
                        shared.store(1, Ordering::Relaxed);
                    }
                }),
            );
        });
    })?;
    let shared = owners.get(slots)? != Some(0);
    owners.truncate(slots);
    Ok((owners.into(), shared))
}

/// A hash table of the keys, of one word or two, that `len` rows have.
pub(crate) fn hash(device: &Device, len: usize, words: &[Node]) -> Result<Arc<Table>> {
    let keys = tabulate(device, len, words)?;
    if words.len() == 1 {
        return Ok(Arc::new(Table::One(HashTable::new(&keys)?)));
    }
    let (first, second) = keys.as_slice().split_at(len);
    let pairs = first
        .iter()
        .zip(second)
        .map(kernel!(|(&a, &b)| (a, b)))
        .collect()?;
    Ok(Arc::new(Table::Two(HashTable::new(&pairs)?)))
}

/// For each of `len` rows, the sum of a count over it and the rows before it.
pub(crate) fn running_sums(device: &Device, len: usize, count: &Node) -> Result<Buffer<u64>> {
    let counts = tabulate(device, len, std::slice::from_ref(count))?;
    Ok(counts
        .iter()
        .copied()
        .inclusive_scan(0, kernel!(|a: u64, b: u64| a + b))?)
}

/// Repeats each of `len` rows some number of times. Gives the number of copies, unless it is over
/// `most`, and for each its row and which of that row's copies it is.
pub(crate) fn repeats(
    device: &Device,
    len: usize,
    times: &Node,
    most: usize,
) -> Result<Option<(usize, Node, Node)>> {
    let ends = running_sums(device, len, times)?;
    let total = ends.get(len.saturating_sub(1))?.unwrap_or(0) as usize;
    if total > most {
        return Ok(None);
    }
    // SAFETY: it is all written.
    let mut rows = unsafe { device.uninit::<u32>(total)? };
    let run = Count(if device.group_lanes(256) == 1 { 256 } else { 4 });
    let (to, total) = (rows.as_scattered(), Count(total));
    device
        .range(0..total.0.div_ceil(run.0))
        .for_each(kernel!(|index| {
            let mut row = ends.partition_point(|&end| end <= (index * run) as u64);
            for copy in index * run..total.min((index + 1) * run) {
                while ends[row] <= copy as u64 {
                    row += 1;
                }
                // SAFETY: each item writes a run of its own.
                unsafe { to.set(copy, row as u32) };
            }
        }))?;
    let row = Node::read_index(&rows.into(), &Node::row(), len);
    let before = Node::read_index(&ends.into(), &row.offset(-1), total.0 + 1);
    let which = Node::row().minus(&row.is_zero().not().mask(&before));
    Ok(Some((total.0, row, which.within((0, total.0 as i64)))))
}

//! Iterators that are a range of positions and a way to make the item at each.
//!
//! Such an iterator sets `COUNTED`, and its first part is that range, its *cursor*. An adaptor
//! over counted iterators has a cursor of its own and never advances theirs, so a whole chain is
//! one loop with one variable and one test. Making an item has no side effect.

use std::ops::Range;

use crate::device;

/// The positions that a counted iterator has yet to give.
#[device(std)]
pub fn cursor<I>(iter: &mut I) -> &mut Range<usize> {
    let parts: &mut (Range<usize>,) = intrinsic::same(iter);
    &mut parts.0
}

/// How many items are left, or zero if the iterator is not counted.
#[device(std)]
pub fn left<I: Iterator>(iter: &I) -> usize {
    if !const { I::COUNTED } {
        return 0;
    }
    let parts: &(Range<usize>,) = intrinsic::same(iter);
    intrinsic::binary("Sub", parts.0.end, parts.0.start)
}

/// The item that is this far ahead.
#[device(std)]
pub fn ahead<I: Iterator>(iter: &mut I, distance: usize) -> I::Item {
    let position = intrinsic::binary("Add", cursor(iter).start, distance);
    iter.counted_item(position)
}

#[device(std)]
pub fn front<I: Iterator>(iter: &mut I) -> Option<I::Item> {
    let range = cursor(iter);
    let position = range.start;
    if position < range.end {
        range.start = intrinsic::binary("Add", position, 1_usize);
        Some(iter.counted_item(position))
    } else {
        None
    }
}

#[device(std)]
pub fn back<I: Iterator>(iter: &mut I) -> Option<I::Item> {
    let range = cursor(iter);
    if range.start < range.end {
        range.end = intrinsic::binary("Sub", range.end, 1_usize);
        Some(iter.counted_item(range.end))
    } else {
        None
    }
}

//! The sources that give indices: a range, and a grid.

use std::ops::Range;

use sortie_front::Argument;
use sortie_ir::Type;

use super::{Chain, Indexed, Items};
use crate::kernel::primitive::assume;
use crate::kernel::{Binder, Capture, Count, Cpu, Describer, Value};
use crate::{Device, Error, Result, device};

/// The indices from the first number up to the second.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Counter(pub(super) usize, pub(super) usize);

impl Counter {
    #[inline]
    pub(super) fn window(self, indices: Range<usize>) -> Self {
        Self(self.0 + indices.start, self.0 + indices.end)
    }
}

// SAFETY: it is two counts throughout.
unsafe impl Capture for Counter {
    type View = Self;

    fn describe(describer: &mut Describer) -> Argument {
        <(Count, Count)>::describe(describer)
    }

    #[inline]
    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        binder.named("start").count(self.0);
        binder.named("end").count(self.1);
        Ok(())
    }

    #[inline]
    fn view(&self, _: &mut Cpu) -> Self {
        *self
    }
}

#[device]
impl Counter {
    /// The number at a position, which must be before the end.
    #[inline(always)]
    unsafe fn at(&self, position: usize) -> usize {
        let index = self.0.wrapping_add(position);
        // SAFETY: the caller's promise is the same.
        unsafe { assume(index < self.1) };
        index
    }
}

#[device]
impl Items for Counter {
    type Item = usize;

    #[inline(always)]
    unsafe fn item(&self, start: usize, offset: usize) -> Option<usize> {
        // SAFETY: the index is in the span.
        Some(unsafe { self.at(start.wrapping_add(offset)) })
    }
}

/// A chain of indices. See [`Device::range`].
#[derive(Clone, Copy, Debug)]
#[must_use = "a chain does nothing until it has an end"]
pub struct Indices<'a>(&'a Device, Counter);

// SAFETY: it is its counter throughout.
unsafe impl Capture for Indices<'_> {
    type View = Counter;

    fn describe(describer: &mut Describer) -> Argument {
        Counter::describe(describer)
    }

    #[inline]
    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        self.1.bind(binder)
    }

    #[inline]
    fn view(&self, _: &mut Cpu) -> Counter {
        self.1
    }
}

/// The most items in a chain, whose indices must fit a fault's record.
const MOST_ITEMS: usize = 1 << 47;

fn too_many(items: std::fmt::Arguments) -> Error {
    Error::InvalidArgument(format!(
        "{items} items are too many for a chain: the most is 2^47"
    ))
}

// SAFETY: the span is the counter's.
unsafe impl Chain for Indices<'_> {
    type Item = usize;
    const FILTERED: bool = false;

    fn device(&self) -> &Device {
        self.0
    }

    #[inline]
    fn span(&self) -> Result<usize> {
        Ok(self.1.1 - self.1.0)
    }

    fn streamed(&self) -> usize {
        0
    }

    #[inline]
    unsafe fn window(&self, indices: Range<usize>) -> Self {
        Self(self.0, self.1.window(indices))
    }
}

impl Indexed for Indices<'_> {}

/// Refuses a chain whose items could not all be named by a fault.
#[inline]
pub(super) fn launchable(span: usize) -> Result<usize> {
    if span > MOST_ITEMS {
        return Err(too_many(format_args!("{span}")));
    }
    Ok(span)
}

/// A chain of `(x, y)`, row by row. See [`Device::grid`].
#[derive(Clone, Copy, Debug)]
#[must_use = "a chain does nothing until it has an end"]
pub struct Grid<'a> {
    device: &'a Device,
    width: usize,
    height: usize,
    cells: Counter,
}

/// A [`Grid`] inside a kernel: its cells, its width and height, and how to divide by the width.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Cells(Counter, usize, usize, Reciprocal);

/// Whether all numbers are below 2^31; and if so a multiplier and a shift that divide them.
type Reciprocal = (bool, (u32, u32));

/// With `shift` as the divisor's width in bits, the multiplier overshoots `2^(31 + shift) / divisor`
/// by at most 1, which is too little to change the quotient of any number below 2^31.
#[inline]
fn reciprocal(divisor: usize) -> (u32, u32) {
    let divisor = divisor.clamp(1, 1 << 31) as u64;
    let shift = divisor.next_power_of_two().ilog2();
    (((1 << (31 + shift)) / divisor + 1) as u32, shift)
}

#[device]
impl Items for Cells {
    type Item = (usize, usize);

    #[inline(always)]
    unsafe fn item(&self, start: usize, offset: usize) -> Option<(usize, usize)> {
        let (width, height, (narrow, (multiplier, shift))) = (self.1, self.2, self.3);
        // SAFETY: the index is in the span.
        let index = unsafe { self.0.at(start) };
        let y = if narrow {
            let product = (((index as u32) << 1) as u64).wrapping_mul(multiplier as u64);
            ((product >> 32) as u32).wrapping_shr(shift) as usize
        } else {
            index / width.max(1)
        };
        let x = index
            .wrapping_sub(y.wrapping_mul(width))
            .wrapping_add(offset);
        // SAFETY: the cell is in the grid, and the offset does not leave its row.
        unsafe {
            assume(x < width);
            assume(y < height);
        }
        Some((x, y))
    }
}

// SAFETY: the fields of `Cells` are visited in order. A narrow variant has no count above 2^31.
unsafe impl Capture for Grid<'_> {
    type View = Cells;

    fn describe(describer: &mut Describer) -> Argument {
        let mut fields = vec![
            Counter::describe(describer),
            describer.count(),
            describer.count(),
        ];
        let narrow = Describer::constant(Type::Bool, (!describer.variant.wide).into());
        let reciprocal = Value::<(u32, u32)>::describe(describer);
        fields.push(Argument::Struct(None, vec![narrow, reciprocal]));
        Argument::Struct(None, fields)
    }

    #[inline]
    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        self.cells.bind(binder)?;
        binder.named("width").count(self.width);
        binder.named("height").count(self.height);
        binder.named("reciprocal").value(&reciprocal(self.width));
        binder.grids.push((self.width, self.cells.0));
        Ok(())
    }

    #[inline]
    fn view(&self, _: &mut Cpu) -> Cells {
        let reciprocal = (
            self.cells.1.max(self.width) < 1 << 31,
            reciprocal(self.width),
        );
        Cells(self.cells, self.width, self.height, reciprocal)
    }
}

// SAFETY: the span is that of the cells, which lie in the grid.
unsafe impl Chain for Grid<'_> {
    type Item = (usize, usize);
    const FILTERED: bool = false;

    fn device(&self) -> &Device {
        self.device
    }

    #[inline]
    fn span(&self) -> Result<usize> {
        match self.width.checked_mul(self.height) {
            Some(_) => Ok(self.cells.1 - self.cells.0),
            None => Err(too_many(format_args!("{} by {}", self.width, self.height))),
        }
    }

    fn streamed(&self) -> usize {
        0
    }

    #[inline]
    unsafe fn window(&self, indices: Range<usize>) -> Self {
        let cells = self.cells.window(indices);
        Self { cells, ..*self }
    }
}

impl Indexed for Grid<'_> {}

impl Device {
    /// A chain of the numbers in a range.
    pub fn range(&self, range: Range<usize>) -> Indices<'_> {
        Indices(self, Counter(range.start, range.end.max(range.start)))
    }

    /// A chain of every `(x, y)` in a rectangle, row by row, so that it zips with an image.
    ///
    /// ```
    /// use sortie::prelude::*;
    ///
    /// let device = Device::best()?;
    /// let table = device.grid(3, 2).map(kernel!(|(x, y)| 10 * y + x));
    /// assert_eq!(table.to_vec()?, [0, 1, 2, 10, 11, 12]);
    /// # Ok::<(), sortie::Error>(())
    /// ```
    pub fn grid(&self, width: usize, height: usize) -> Grid<'_> {
        Grid {
            device: self,
            width,
            height,
            cells: Counter(0, width.saturating_mul(height)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Cells, Counter, Items, reciprocal};

    #[test]
    fn multiplying_divides_every_narrow_number() {
        const TOP: usize = (1 << 31) - 1;
        let around_powers = (0..31).flat_map(|bits| [(1 << bits) + 1, 1 << bits, (2 << bits) - 1]);
        for width in around_powers.chain(1..2000) {
            let cells = Cells(
                Counter(0, TOP + 1),
                width,
                TOP + 1,
                (true, reciprocal(width)),
            );
            let last_row = TOP / width * width;
            for index in [0, width - 1, width, last_row - 1, last_row, TOP] {
                // SAFETY: the index is in the span.
                let cell = unsafe { cells.item(index, 0) };
                assert_eq!(cell, Some((index % width, index / width)));
            }
        }
    }
}

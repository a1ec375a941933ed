//! Reads values from places.

use sortie_ir::{Stmt, Type, Value};

use super::cell::{Kind, Reference, Shape, Storage};
use super::value::{Fields, Run, Way};
use super::{CellId, Flow, Lowering, Place, Val};

/// The most scalars in an array that is copied one by one rather than by a loop.
const UNROLLED_SCALARS: u64 = 128;

impl Lowering {
    /// A copy of what a place holds now.
    pub(super) fn read(&mut self, place: &Place) -> Flow<Val> {
        let Some(len) = place.len else {
            return self.each_way(place, &mut |this, way| this.read_cell(way.cell, way.index));
        };
        let len = self.array_len(len)?;
        self.each_way(place, &mut |this, way| this.read_run(way.run(len)))
    }

    /// The length of a slice that is used as an array.
    pub(super) fn array_len(&self, len: Value) -> Flow<u64> {
        let len = self.known(len).map(|len| Ok(len as u64));
        len.unwrap_or_else(|| self.confused("a length that is a constant"))
    }

    /// Lowers something once for each cell that a place may be, and merges the results.
    pub(super) fn each_way(
        &mut self,
        place: &Place,
        each: &mut dyn FnMut(&mut Self, Way) -> Flow<Val>,
    ) -> Flow<Val> {
        let (&last, others) = place.ways.split_last().expect("a place has a way");
        let Some(which) = place.which.filter(|_| !others.is_empty()) else {
            return each(self, last);
        };
        self.with_exit(None, |this, done| {
            for &way in others {
                let chosen = this.is(which, way.number);
                this.when(chosen, |this| {
                    let val = each(this, way)?;
                    this.jump(done, val)
                })?;
            }
            each(this, last)
        })
    }

    pub(super) fn read_cell(&mut self, cell: CellId, index: Value) -> Flow<Val> {
        let all = |this: &mut Self, cells: &[CellId]| -> Flow<Fields> {
            cells.iter().map(|&c| this.read_cell(c, index)).collect()
        };
        if let Shape::Frozen(val, ..) = &self.cell(cell).shape {
            return Ok(val.clone());
        }
        Ok(match self.shape(cell).clone() {
            Shape::Empty | Shape::Frozen(..) => Val::Unset,
            Shape::Scalar(slot) => Val::Scalar(self.load(slot, index)),
            Shape::Text(slot) => Val::Text(self.load(slot, index)),
            Shape::Struct(adt, cells) => Val::Struct(adt, all(self, &cells)?),
            Shape::Func(func, cells) => Val::Func(func, all(self, &cells)?),
            Shape::Enum(adt, _, variants) => {
                let tag = self.cell_tag(cell, index)?;
                let variants = variants.iter().map(|v| v.as_ref().map(|v| all(self, v)));
                Val::Enum(
                    adt,
                    tag,
                    variants.map(Option::transpose).collect::<Flow<_>>()?,
                )
            }
            Shape::Array(..) | Shape::Link(..) => {
                let run = self.run_in(cell, index)?;
                self.read_run(run)?
            }
            Shape::Ref(reference) => Val::Ref(self.read_reference(&reference, index)),
            Shape::Layout(layout) => Val::Layout(layout),
        })
    }

    /// The index of the variant that a place holds.
    pub(super) fn tag(&mut self, place: &Place) -> Flow<Value> {
        let tag = self.each_way(place, &mut |this, way| {
            this.cell_tag(way.cell, way.index).map(Val::Scalar)
        })?;
        self.scalar(tag)
    }

    fn cell_tag(&mut self, cell: CellId, index: Value) -> Flow<Value> {
        match self.shape(cell) {
            &Shape::Frozen(Val::Enum(_, tag, _), ..) => Ok(tag),
            &Shape::Enum(_, slot, ref variants) => {
                let mut stored = (0..variants.len()).filter(|&i| variants[i].is_some());
                if let (Some(only), None) = (stored.next(), stored.next()) {
                    return Ok(self.ir.constant(only as u32));
                }
                let tag = self.load(slot, index);
                Ok(self.ir.cast(Type::U32, tag))
            }
            Shape::Empty | Shape::Frozen(Val::Unset, ..) => self.leave(Stmt::Unreachable),
            _ => self.confused("an enum"),
        }
    }

    fn read_reference(&mut self, reference: &Reference, at: Value) -> Place {
        let several = reference.targets.len() > 1;
        let which = several.then(|| self.load(reference.which, at));
        let len = (reference.len).map(|(slot, known)| known.unwrap_or_else(|| self.load(slot, at)));
        let way = |(number, &cell)| {
            let index = match self.cell(cell).storage {
                Storage::Variable => self.zero(),
                _ => self.load(reference.index, at),
            };
            Way {
                number,
                cell,
                index,
            }
        };
        let ways = reference.targets.iter().enumerate().map(way).collect();
        Place { ways, which, len }
    }

    fn read_run(&mut self, run: Run) -> Flow<Val> {
        if self.cell(run.element).kind != Kind::Mutable {
            return Ok(Val::Stored(run));
        }
        if self.is_short(run.len, run.element) {
            return self.elements(&Val::Stored(run)).map(Val::Array);
        }
        let (copy, zero) = (self.local_cell(Kind::Still), self.zero());
        self.write_cell(copy, zero, &Val::Stored(run))?;
        self.read_cell(copy, zero)
    }

    /// Whether so many of these elements are few enough to be copied one by one.
    pub(super) fn is_short(&self, len: u64, element: CellId) -> bool {
        len.saturating_mul(self.scalars(element).max(1)) <= UNROLLED_SCALARS
    }

    fn scalars(&self, cell: CellId) -> u64 {
        let sum = |cells: &Vec<CellId>| cells.iter().map(|&c| self.scalars(c)).sum::<u64>();
        match &self.cell(cell).shape {
            Shape::Struct(_, cells) | Shape::Func(_, cells) => sum(cells),
            Shape::Enum(_, _, variants) => 1 + variants.iter().flatten().map(sum).sum::<u64>(),
            Shape::Array(element, len) => len * self.scalars(*element),
            _ => 1,
        }
    }

    /// One element of an array value. The index must be a constant if that lists its elements.
    pub(super) fn nth(&mut self, array: &Val, index: Value) -> Flow<Val> {
        match (array, self.known(index)) {
            (Val::Array(elements), Some(i)) => Ok(elements[i as usize].clone()),
            (Val::Repeat(element, _), _) => Ok(Val::clone(element)),
            (Val::Stored(run), _) => {
                let index = self.step(run.first, index, self.cell(run.element).stride);
                self.read_cell(run.element, index)
            }
            _ => self.confused("an array"),
        }
    }

    /// Each element of an array value.
    pub(super) fn elements(&mut self, array: &Val) -> Flow<Fields> {
        let element = |i: u64| {
            let index = self.ir.constant(i);
            self.nth(array, index)
        };
        (0..array.array_len().unwrap_or(0)).map(element).collect()
    }
}

impl Val {
    pub(super) fn array_len(&self) -> Option<u64> {
        match *self {
            Self::Array(ref elements) => Some(elements.len() as u64),
            Self::Repeat(_, len) | Self::Stored(Run { len, .. }) => Some(len),
            _ => None,
        }
    }
}

impl Way {
    /// The elements of a slice that starts here.
    pub(super) fn run(self, len: u64) -> Run {
        Run {
            element: self.cell,
            first: self.index,
            len,
        }
    }
}

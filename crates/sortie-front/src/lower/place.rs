//! Makes places for values, and finds the places inside them.

use sortie_ir::{Stmt, Value};

use super::cell::{Kind, Shape, Storage};
use super::value::{Run, Same, Way};
use super::{CellId, Flow, Lowering, Place, Val};
use crate::Adt;

/// What a place holds, as far as patterns and field accesses care.
#[derive(Clone, Copy)]
pub(super) enum Holds {
    Ref,
    /// The names, and the number of fields.
    Struct(Option<Same<Adt>>, usize),
    Enum(Same<Adt>),
    Array,
    Other,
}

impl Lowering {
    /// A place that holds a value and is never written.
    pub(super) fn freeze(&mut self, val: Val) -> Flow<Place> {
        let val = self.settle(val)?;
        let cell = if !self.is_constant(&val) {
            self.frozen_cell(val, self.clock)
        } else if let Some(&cell) = self.statics.get(&val) {
            cell
        } else {
            let cell = self.frozen_cell(val.clone(), 0);
            self.statics.insert(val, cell);
            cell
        };
        Ok(Place::new(cell, self.zero(), None))
    }

    fn frozen_cell(&mut self, val: Val, born: u32) -> CellId {
        let cell = self.add_cell(Storage::Variable, Kind::Still, born);
        self.cell_mut(cell).shape = Shape::Frozen(val, Vec::new(), None);
        cell
    }

    /// A place that starts with a value and may be written.
    pub(super) fn variable(&mut self, val: &Val) -> Flow<Place> {
        let (cell, zero) = (self.local_cell(Kind::Mutable), self.zero());
        self.write_cell(cell, zero, val)?;
        Ok(Place::new(cell, zero, None))
    }

    /// The same value with each of its arrays stored, so that they can be indexed.
    pub(super) fn settle(&mut self, val: Val) -> Flow<Val> {
        if !val.has_loose_array() {
            return Ok(val);
        }
        if val.array_len().is_none() {
            return self.map_fields(&val, &mut |this, field| this.settle(field.clone()));
        }
        let constant = self.is_constant(&val);
        let cell = match self.tables.get(&val) {
            Some(table) => return Ok(table.clone()),
            None if constant => self.add_cell(Storage::Table(1), Kind::Still, 0),
            None => self.local_cell(Kind::Still),
        };
        let zero = self.zero();
        self.write_cell(cell, zero, &val)?;
        let stored = self.read_cell(cell, zero)?;
        if constant {
            self.tables.insert(val, stored.clone());
        }
        Ok(stored)
    }

    fn is_constant(&self, val: &Val) -> bool {
        let known = |value: Value| self.known(value).is_some();
        let itself = match val {
            Val::Unset => false,
            &(Val::Scalar(value) | Val::Text(value) | Val::Enum(_, value, _)) => known(value),
            Val::Stored(run) => {
                known(run.first) && matches!(self.cell(run.element).storage, Storage::Table(_))
            }
            Val::Ref(Place { ways, len, .. }) => {
                let lasts = |way: &Way| self.cell(way.cell).born == 0 && known(way.index);
                ways.len() == 1 && lasts(&ways[0]) && len.is_none_or(known)
            }
            _ => true,
        };
        itself && val.fields().all(|field| self.is_constant(field))
    }

    pub(super) fn is_mutable(&self, place: &Place) -> bool {
        (place.ways.iter()).any(|way| self.cell(way.cell).kind == Kind::Mutable)
    }

    /// The place itself if it may be written, else a temporary copy of it.
    pub(super) fn thaw(&mut self, place: Place) -> Flow<Place> {
        if self.is_mutable(&place) {
            return Ok(place);
        }
        let val = self.read(&place)?;
        self.variable(&val)
    }

    /// A reference to a place. One to an array is already a slice.
    pub(super) fn borrow(&mut self, mut place: Place, mutable: bool) -> Flow<Val> {
        if mutable {
            place = self.thaw(place)?;
        }
        Ok(Val::Ref(match self.holds(&place) {
            Holds::Array => self.as_slice(place)?,
            _ => place,
        }))
    }

    pub(super) fn holds(&mut self, place: &Place) -> Holds {
        if place.len.is_some() {
            return Holds::Array;
        }
        let mut ways = place.ways.iter();
        let found = ways.find_map(|way| match self.shape(way.cell) {
            Shape::Empty => None,
            Shape::Ref(_) | Shape::Frozen(Val::Ref(_), ..) => Some(Holds::Ref),
            Shape::Struct(adt, cells) => Some(Holds::Struct(*adt, cells.len())),
            Shape::Frozen(Val::Struct(adt, fields), ..) => Some(Holds::Struct(*adt, fields.len())),
            Shape::Enum(adt, ..) | Shape::Frozen(Val::Enum(adt, ..), ..) => Some(Holds::Enum(*adt)),
            Shape::Array(..) | Shape::Link(..) => Some(Holds::Array),
            Shape::Frozen(Val::Stored(_), ..) => Some(Holds::Array),
            _ => Some(Holds::Other),
        });
        found.unwrap_or(Holds::Other)
    }

    /// Stops where a place lacks the parts that are wanted. If it holds nothing yet, no item gets
    /// here before something is stored, and then the code is lowered again.
    pub(super) fn lacks<T>(&mut self, place: &Place, wanted: &str) -> Flow<T> {
        let unset = |way: &Way| {
            let shape = &self.cell(way.cell).shape;
            matches!(shape, Shape::Empty | Shape::Frozen(Val::Unset, ..))
        };
        if place.ways.iter().all(unset) {
            self.leave(Stmt::Unreachable)
        } else {
            self.confused(wanted)
        }
    }

    /// What a reference points to.
    pub(super) fn target(&mut self, reference: Val) -> Flow<Place> {
        match reference {
            Val::Ref(place) => Ok(place),
            Val::Unset => self.leave(Stmt::Unreachable),
            _ => self.refuse("only references can be dereferenced in a kernel"),
        }
    }

    /// What the reference in a place points to.
    pub(super) fn deref(&mut self, place: &Place) -> Flow<Place> {
        self.read(place).and_then(|val| self.target(val))
    }

    /// Follows every reference.
    pub(super) fn deref_all(&mut self, mut place: Place) -> Flow<Place> {
        while matches!(self.holds(&place), Holds::Ref) {
            place = self.deref(&place)?;
        }
        Ok(place)
    }

    /// How many references lead the type of what a place holds.
    pub(super) fn depth(&self, place: &Place) -> u32 {
        let ways = place.ways.iter().filter(|_| place.len.is_none());
        ways.map(|way| self.cell_depth(way.cell)).max().unwrap_or(0)
    }

    pub(super) fn cell_depth(&self, cell: CellId) -> u32 {
        match &self.cell(cell).shape {
            Shape::Frozen(Val::Ref(place), ..) => 1 + self.depth(place),
            Shape::Ref(reference) => {
                let inner =
                    |&target| 1 + reference.len.map_or_else(|| self.cell_depth(target), |_| 0);
                reference.targets.iter().map(inner).max().unwrap_or(0)
            }
            _ => 0,
        }
    }

    /// Deref coercion: strips references until this many are left, or one.
    pub(super) fn coerce(&mut self, mut val: Val, depth: Option<u32>) -> Flow<Val> {
        while let (Val::Ref(place), Some(depth @ 1..)) = (&val, depth)
            && self.depth(place) >= depth
        {
            val = self.read(place)?;
        }
        Ok(val)
    }

    /// The number of fields of a variant, if the place can hold that variant.
    pub(super) fn variant_fields(&mut self, place: &Place, variant: usize) -> Option<usize> {
        place.ways.iter().fold(None, |found, way| {
            found.or(match self.shape(way.cell) {
                Shape::Enum(_, _, all) => all[variant].as_ref().map(Vec::len),
                Shape::Frozen(Val::Enum(_, _, all), ..) => all[variant].as_ref().map(|f| f.len()),
                _ => None,
            })
        })
    }

    /// A field of a struct, of a closure's captures, or of the variant that an enum is known to be.
    pub(super) fn field(&mut self, place: &Place, variant: usize, field: usize) -> Flow<Place> {
        let mut inner = place.clone();
        inner.ways.retain(|way| {
            let cell = self.field_cell(way.cell, variant, field);
            cell.map(|cell| way.cell = cell).is_some()
        });
        if inner.ways.is_empty() {
            return self.lacks(place, "a field");
        }
        Ok(inner)
    }

    fn field_cell(&mut self, cell: CellId, variant: usize, field: usize) -> Option<CellId> {
        let (val, known) = match self.shape(cell) {
            Shape::Struct(_, cells) | Shape::Func(_, cells) => return cells.get(field).copied(),
            Shape::Enum(_, _, variants) => return variants[variant].as_ref()?.get(field).copied(),
            Shape::Frozen(val, known, _) => (val, known),
            _ => return None,
        };
        if let Some(&(_, inner)) = known.iter().find(|(key, _)| *key == (variant, field)) {
            return Some(inner);
        }
        let val = match val {
            Val::Struct(_, fields) | Val::Func(_, fields) => fields.get(field)?,
            Val::Enum(_, _, variants) => variants[variant].as_ref()?.get(field)?,
            _ => return None,
        };
        let val = val.clone();
        let inner = self.frozen_cell(val, self.cell(cell).born);
        if let Shape::Frozen(_, known, _) = &mut self.cell_mut(cell).shape {
            known.push(((variant, field), inner));
        }
        Some(inner)
    }

    /// The elements of the array in a cell.
    pub(super) fn run_in(&mut self, cell: CellId, index: Value) -> Flow<Run> {
        match *self.shape(cell) {
            Shape::Array(element, len) => Ok(self.run_of(cell, element, index, len)),
            Shape::Frozen(Val::Stored(run), ..) => Ok(run),
            Shape::Link(element, len, slot) => Ok(Run {
                element,
                first: self.load(slot, index),
                len,
            }),
            _ => self.lacks(&Place::new(cell, index, None), "an array or a slice"),
        }
    }

    /// The elements of the array at an index. One with a stride is indexed as they are.
    pub(super) fn run_of(&mut self, array: CellId, element: CellId, index: Value, len: u64) -> Run {
        let zero = self.zero();
        let first = match (self.cell(element).storage, self.cell(array).stride) {
            (Storage::Bytes(..), _) | (_, 2..) => index,
            _ => self.step(zero, index, len),
        };
        Run {
            element,
            first,
            len,
        }
    }

    /// An array or a slice as a slice, with a length.
    pub(super) fn as_slice(&mut self, mut place: Place) -> Flow<Place> {
        if place.len.is_none() {
            for way in &mut place.ways {
                let run = self.run_in(way.cell, way.index)?;
                (way.cell, way.index) = (run.element, run.first);
                place.len = Some(self.ir.constant(run.len));
            }
        }
        Ok(place)
    }

    /// An element of a slice, or with a length the part that starts there.
    pub(super) fn offset(&mut self, slice: &Place, by: Value, len: Option<Value>) -> Place {
        let mut place = slice.clone();
        for way in &mut place.ways {
            way.index = self.step(way.index, by, self.cell(way.cell).stride);
        }
        place.len = len;
        place
    }
}

impl Val {
    fn has_loose_array(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Repeat(..))
            || self.fields().any(Self::has_loose_array)
    }
}

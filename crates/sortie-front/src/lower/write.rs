//! Writes values to places, growing their cells to fit.

use sortie_ir::{Binary, Op, Stmt, Type, Value};

use super::cell::{Kind, Reference, Shape, Storage};
use super::value::{Fields, Run};
use super::{CellId, Flow, Lowering, Place, Val};

const TWO_FUNCTIONS: &str = "two different functions or closures meet in one value, and a device \
    has no function pointers: choose with an enum and a `match`";

impl Lowering {
    pub(super) fn write(&mut self, place: &Place, val: &Val) -> Flow<()> {
        self.each_way(place, &mut |this, way| {
            match val.array_len().filter(|_| place.len.is_some()) {
                Some(len) => this.write_run(way.run(len), val)?,
                None => this.write_cell(way.cell, way.index, val)?,
            }
            Ok(Val::unit())
        })?;
        Ok(())
    }

    pub(super) fn write_cell(&mut self, cell: CellId, index: Value, val: &Val) -> Flow<()> {
        if matches!(val, Val::Unset) {
            return Ok(());
        }
        if matches!(self.cell(cell).shape, Shape::Empty) {
            let shape = self.shape_for(cell, val)?;
            self.grow(cell, shape, 0);
        }
        match (self.cell(cell).shape.clone(), val) {
            (Shape::Scalar(slot), &Val::Scalar(value)) | (Shape::Text(slot), &Val::Text(value)) => {
                self.store(slot, index, value);
            }
            (Shape::Struct(_, cells), Val::Struct(_, fields)) => {
                self.write_fields(&cells, index, fields)?;
            }
            (Shape::Func(held, cells), Val::Func(func, fields)) if held.is_like(func) => {
                self.write_fields(&cells, index, fields)?;
            }
            (Shape::Func(..), Val::Func(..)) => return self.refuse(TWO_FUNCTIONS),
            (Shape::Enum(_, slot, _), Val::Enum(_, tag, variants)) => {
                self.store(slot, index, *tag);
                for (variant, fields) in variants.iter().enumerate() {
                    if let Some(fields) = fields {
                        self.write_variant(cell, index, *tag, variant, fields)?;
                    }
                }
            }
            (Shape::Link(.., slot), Val::Stored(run)) => self.store(slot, index, run.first),
            (Shape::Array(element, len), _) if val.array_len() == Some(len) => {
                let run = self.run_of(cell, element, index, len);
                self.write_run(run, val)?;
            }
            (Shape::Ref(_), Val::Ref(_)) => {
                // Branches with no type to meet are coerced to that of the first.
                let depth = self.cell_depth(cell);
                match self.coerce(val.clone(), (depth > 0).then_some(depth))? {
                    Val::Ref(place) => self.write_reference(cell, index, &place)?,
                    _ => return self.leave(Stmt::Unreachable),
                }
            }
            (Shape::Layout(_), Val::Layout(_)) => {}
            _ => return self.confused("values of one type"),
        }
        Ok(())
    }

    fn shape_for(&mut self, cell: CellId, val: &Val) -> Flow<Shape> {
        Ok(match val {
            Val::Unset => Shape::Empty,
            Val::Scalar(value) => Shape::Scalar(self.slot(cell, self.ty(*value))),
            Val::Text(_) => Shape::Text(self.slot(cell, Type::U32)),
            Val::Struct(adt, fields) => Shape::Struct(*adt, self.field_cells(cell, fields.len())),
            Val::Func(func, fields) => Shape::Func(*func, self.field_cells(cell, fields.len())),
            Val::Enum(adt, _, variants) => {
                Shape::Enum(*adt, self.slot(cell, Type::U32), vec![None; variants.len()])
            }
            Val::Stored(run) if self.cell(cell).kind == Kind::Home => {
                Shape::Link(run.element, run.len, self.slot(cell, Type::U64))
            }
            Val::Array(_) | Val::Repeat(..) | Val::Stored(_) => {
                let len = val.array_len().unwrap_or(0);
                Shape::Array(self.element_cell(cell, len)?, len)
            }
            Val::Ref(place) => Shape::Ref(Reference {
                targets: Vec::new(),
                which: self.slot(cell, Type::U32),
                index: self.slot(cell, Type::U64),
                len: (place.len)
                    .map(|len| (self.slot(cell, Type::U64), self.known(len).and(place.len))),
            }),
            Val::Layout(layout) => Shape::Layout(*layout),
        })
    }

    fn write_fields(&mut self, cells: &[CellId], index: Value, fields: &[Val]) -> Flow<()> {
        if cells.len() != fields.len() {
            return self.confused("as many fields on both sides");
        }
        let mut pairs = cells.iter().zip(fields);
        pairs.try_for_each(|(&cell, field)| self.write_cell(cell, index, field))
    }

    fn write_variant(
        &mut self,
        cell: CellId,
        index: Value,
        tag: Value,
        variant: usize,
        fields: &Fields,
    ) -> Flow<()> {
        let Shape::Enum(adt, slot, variants) = &self.cell(cell).shape else {
            return self.confused("an enum");
        };
        let cells = variants[variant].clone();
        let cells = cells.ok_or_else(|| (*adt, *slot, variants.clone()));
        let cells = cells.unwrap_or_else(|(adt, slot, mut variants)| {
            let cells = self.field_cells(cell, fields.len());
            variants[variant] = Some(cells.clone());
            self.grow(cell, Shape::Enum(adt, slot, variants), 0);
            cells
        });
        // Variants overlap in bytes, and the index of an array in a variant that does not hold is
        // not to be trusted. Other fields are harmless to write, which saves a branch.
        let overlaps = matches!(self.cell(cell).storage, Storage::Bytes(..));
        if fields.is_empty() || !overlaps && !fields.iter().any(Val::has_stored) {
            return self.write_fields(&cells, index, fields);
        }
        let holds = self.is(tag, variant);
        self.when(holds, |this| this.write_fields(&cells, index, fields))
    }

    fn write_run(&mut self, to: Run, array: &Val) -> Flow<()> {
        let copy = |this: &mut Self, i: Value| {
            let element = this.nth(array, i)?;
            let index = this.step(to.first, i, this.cell(to.element).stride);
            this.write_cell(to.element, index, &element)
        };
        let one_by_one = match array {
            Val::Repeat(element, _) if matches!(**element, Val::Unset) => return Ok(()),
            _ if matches!(self.cell(to.element).storage, Storage::Table(_)) => true,
            Val::Stored(from) => self.is_short(to.len, from.element),
            Val::Repeat(element, _) => {
                element.array_len().is_none() && self.is_short(to.len, to.element)
            }
            _ => true,
        };
        if one_by_one {
            return (0..to.len).try_for_each(|i| {
                let i = self.ir.constant(i);
                copy(self, i)
            });
        }
        let (counter, label) = (self.ir.variable(Type::U64), self.ir.label());
        let (zero, one, len) = (
            self.zero(),
            self.ir.constant(1_u64),
            self.ir.constant(to.len),
        );
        self.ir.push(Stmt::Set(counter, zero));
        let (body, _) = self.body(|this| {
            let i = this.ir.op(Op::Get(counter));
            let done = this.ir.binary(Binary::Le, len, i);
            this.ir
                .push(Stmt::If(done, vec![Stmt::Break(label)], vec![]));
            copy(this, i)?;
            let next = this.ir.binary(Binary::Add, i, one);
            this.ir.push(Stmt::Set(counter, next));
            Ok(())
        })?;
        self.ir.push(Stmt::Loop(label, body));
        Ok(())
    }

    fn write_reference(&mut self, cell: CellId, at: Value, place: &Place) -> Flow<()> {
        let Shape::Ref(mut reference) = self.cell(cell).shape.clone() else {
            return self.confused("a reference");
        };
        match (&mut reference.len, place.len) {
            (None, None) => {}
            (Some((slot, known)), Some(len)) => {
                self.store(*slot, at, len);
                if known.take_if(|known| *known != len).is_some() {
                    self.grow(cell, Shape::Ref(reference.clone()), 0);
                }
            }
            _ => return self.confused("references of one type"),
        }
        let mut chosen = None;
        for way in &place.ways {
            let target = self.home(way.cell)?;
            let known = reference.targets.iter().position(|&t| t == target);
            let number = known.unwrap_or_else(|| {
                reference.targets.push(target);
                // A reference to a cell that was made in a loop does not outlive that turn.
                self.grow(cell, Shape::Ref(reference.clone()), self.cell(target).born);
                reference.targets.len() - 1
            });
            let number = self.ir.constant(number as u32);
            chosen = Some(match chosen.zip(place.which) {
                None => (number, way.index),
                Some(((other, index), which)) => {
                    let holds = self.is(which, way.number);
                    let number = self.select(holds, number, other);
                    (number, self.select(holds, way.index, index))
                }
            });
        }
        let (number, index) = chosen.expect("a place has a way");
        self.store(reference.which, at, number);
        self.store(reference.index, at, index);
        Ok(())
    }

    /// A cell with storage that holds what this one does, for a reference that is to be stored.
    fn home(&mut self, cell: CellId) -> Flow<CellId> {
        let born = self.cell(cell).born;
        let Shape::Frozen(val, _, home) = &self.cell(cell).shape else {
            return Ok(cell);
        };
        let (val, home) = (val.clone(), *home);
        let home = match (home, born) {
            (Some(table), 0) => return Ok(table),
            (Some(home), _) => home,
            (None, 0) => self.add_cell(Storage::Table(1), Kind::Home, 0),
            (None, _) => self.add_cell(Storage::Variable, Kind::Home, born),
        };
        if let Shape::Frozen(_, _, known) = &mut self.cell_mut(cell).shape {
            *known = Some(home);
        }
        let zero = self.zero();
        self.write_cell(home, zero, &val)?;
        Ok(home)
    }
}

impl Val {
    fn has_stored(&self) -> bool {
        matches!(self, Self::Stored(_)) || self.fields().any(Self::has_stored)
    }
}

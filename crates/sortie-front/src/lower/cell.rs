//! Cells: storage that takes its shape from what is stored in it.
//!
//! An enum's cell has only the variants stored so far, and a reference's only the targets. If a
//! shape grows in a loop after the loop has read it, the loop is lowered again.

use sortie_ir::{Label, Memory, MemoryId, Op, Stmt, Type, Value, Variable};

use super::value::{Func, Same};
use super::{Flow, Lowering, Val};
use crate::{Adt, Field, Layout};

/// The most elements of a lane's own array, or of a table.
const MAX_ELEMENTS: u64 = 1 << 24;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CellId(u32);

pub(super) struct Cell {
    pub shape: Shape,
    pub storage: Storage,
    pub kind: Kind,
    /// The distance between indices, for an element of an array.
    pub stride: u64,
    /// The clock when its outermost cell was made, or 0 if it lasts as long as the kernel.
    pub born: u32,
    /// The clock when its shape was last relied on.
    seen: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Mutable,
    /// Never changes while anything refers to it, so an array in it is read without a copy.
    Still,
    /// Still, and a frozen cell's stand-in: it links to arrays rather than hold them.
    Home,
}

/// Where a cell's scalars go.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Storage {
    Variable,
    /// A private array for each scalar, with this many elements.
    Private(u64),
    /// The same, but constant: a store fills the table in.
    Table(u64),
    /// At this offset in a memory that is indexed in bytes.
    Bytes(MemoryId, u64),
}

#[derive(Clone, Copy)]
pub(super) enum Slot {
    Variable(Variable),
    Memory(MemoryId, Type, u64),
}

#[derive(Clone)]
pub(super) enum Shape {
    Empty,
    /// A value that has no storage, with the cells of the fields that were asked for, and the
    /// cell that it is copied to when a reference to it must be stored.
    Frozen(Val, Vec<((usize, usize), CellId)>, Option<CellId>),
    Scalar(Slot),
    Text(Slot),
    Struct(Option<Same<Adt>>, Vec<CellId>),
    Enum(Same<Adt>, Slot, Vec<Option<Vec<CellId>>>),
    Array(CellId, u64),
    /// An array that lies elsewhere: its element, its length, and its first index.
    Link(CellId, u64, Slot),
    Ref(Reference),
    Func(Func, Vec<CellId>),
    Layout(usize),
}

#[derive(Clone)]
pub(super) struct Reference {
    pub targets: Vec<CellId>,
    pub which: Slot,
    pub index: Slot,
    /// A slice's length, and the constant that it has always been, if so.
    pub len: Option<(Slot, Option<Value>)>,
}

/// A loop being lowered.
pub(super) struct Pass {
    pub label: Label,
    pub start: u32,
    pub stale: bool,
}

impl Lowering {
    pub(super) fn cell(&self, id: CellId) -> &Cell {
        &self.cells[id.0 as usize]
    }

    pub(super) fn cell_mut(&mut self, id: CellId) -> &mut Cell {
        &mut self.cells[id.0 as usize]
    }

    pub(super) fn add_cell(&mut self, storage: Storage, kind: Kind, born: u32) -> CellId {
        self.cells.push(Cell {
            shape: Shape::Empty,
            storage,
            kind,
            stride: 1,
            born,
            seen: 0,
        });
        CellId(self.cells.len() as u32 - 1)
    }

    /// An empty cell for a local or a temporary.
    pub(super) fn local_cell(&mut self, kind: Kind) -> CellId {
        self.add_cell(Storage::Variable, kind, self.clock)
    }

    /// Empty cells for the fields of another.
    pub(super) fn field_cells(&mut self, parent: CellId, count: usize) -> Vec<CellId> {
        let &Cell {
            storage,
            kind,
            born,
            ..
        } = self.cell(parent);
        Vec::from_iter((0..count).map(|_| self.add_cell(storage, kind, born)))
    }

    /// An empty cell for the elements of an array.
    pub(super) fn element_cell(&mut self, parent: CellId, len: u64) -> Flow<CellId> {
        let element = self.field_cells(parent, 1)[0];
        let (outer, storage): (_, fn(_) -> _) = match self.cell(parent).storage {
            Storage::Table(count) => (count, Storage::Table),
            Storage::Private(count) => (count, Storage::Private),
            _ => (1, Storage::Private),
        };
        let count = outer.saturating_mul(len);
        if count > MAX_ELEMENTS {
            return self.refuse(format!(
                "an array in a kernel has {MAX_ELEMENTS} elements at most: use a buffer"
            ));
        }
        self.cell_mut(element).storage = storage(count.max(1));
        Ok(element)
    }

    /// A cell's shape, which the code being lowered now relies on.
    pub(super) fn shape(&mut self, id: CellId) -> &Shape {
        let clock = self.clock;
        let cell = self.cell_mut(id);
        cell.seen = clock;
        &cell.shape
    }

    /// Changes a cell's shape. The change cannot reach the start of a loop that began by `since`.
    pub(super) fn grow(&mut self, id: CellId, shape: Shape, since: u32) {
        let cell = &mut self.cells[id.0 as usize];
        cell.shape = shape;
        for pass in &mut self.passes {
            pass.stale |= cell.born.max(since) < pass.start && pass.start <= cell.seen;
        }
    }

    /// Room for one scalar of a cell.
    pub(super) fn slot(&mut self, id: CellId, ty: Type) -> Slot {
        let memory = match self.cell(id).storage {
            Storage::Variable => {
                let born = self.cell(id).born;
                return Slot::Variable(match self.passes.iter().rfind(|pass| pass.start <= born) {
                    Some(pass) => self.ir.variable_in(ty, pass.label),
                    None => self.ir.variable(ty),
                });
            }
            Storage::Bytes(memory, offset) => return Slot::Memory(memory, ty, offset),
            Storage::Private(len) => Memory::Private {
                ty,
                len: len as u32,
            },
            Storage::Table(len) => Memory::Constant {
                ty,
                elements: vec![0; len as usize],
            },
        };
        Slot::Memory(self.ir.memory(memory), ty, 0)
    }

    /// The index of a slot's scalar in its memory.
    pub(super) fn address(&mut self, index: Value, offset: u64) -> Value {
        let offset = self.ir.constant(offset);
        self.step(index, offset, 1)
    }

    pub(super) fn load(&mut self, slot: Slot, index: Value) -> Value {
        match slot {
            Slot::Variable(variable) => self.ir.op(Op::Get(variable)),
            Slot::Memory(memory, ty, offset) => {
                if let Memory::Constant { elements, .. } = self.ir.kernel().memory(memory)
                    && let Some(&bits) = self.known(index).and_then(|i| elements.get(i as usize))
                {
                    return self.number(ty, bits);
                }
                let address = self.address(index, offset);
                self.ir.op(Op::Load(ty, memory, address))
            }
        }
    }

    pub(super) fn store(&mut self, slot: Slot, index: Value, value: Value) {
        match slot {
            Slot::Variable(variable) => self.ir.push(Stmt::Set(variable, value)),
            Slot::Memory(memory, ty, offset) => {
                let value = self.ir.cast(ty, value);
                let known = self.known(index).zip(self.known(value));
                match (self.ir.memory_mut(memory), known) {
                    (Memory::Constant { elements, .. }, Some((i, bits))) => {
                        return elements[i as usize] = bits;
                    }
                    (Memory::Buffer { .. }, _) => self.effects.wrote = true,
                    _ => {}
                }
                let address = self.address(index, offset);
                self.ir.push(Stmt::Store(memory, address, value));
            }
        }
    }

    /// A cell for a value that lies at an offset in a memory of bytes.
    pub(super) fn laid_out(
        &mut self,
        layout: &Layout,
        memory: MemoryId,
        offset: u64,
        stride: usize,
    ) -> CellId {
        let kind = match self.ir.kernel().memory(memory) {
            Memory::Buffer { writable: true, .. } | Memory::Shared { .. } => Kind::Mutable,
            _ => Kind::Still,
        };
        let id = self.add_cell(Storage::Bytes(memory, offset), kind, 0);
        let cells = |this: &mut Self, fields: &[Field]| {
            let cell = |f: &Field| this.laid_out(&f.layout, memory, offset + f.offset as u64, 0);
            Vec::from_iter(fields.iter().map(cell))
        };
        let shape = match layout {
            Layout::Scalar(ty) => Shape::Scalar(self.slot(id, *ty)),
            Layout::Array {
                element,
                stride,
                len,
            } => Shape::Array(self.laid_out(element, memory, offset, *stride), *len as u64),
            Layout::Struct(adt, fields) => Shape::Struct(adt.map(Same), cells(self, fields)),
            Layout::Enum(adt, tag, variants) => {
                let variants = variants.iter().map(|v| Some(cells(self, v))).collect();
                Shape::Enum(Same(adt), self.slot(id, *tag), variants)
            }
        };
        let cell = self.cell_mut(id);
        (cell.shape, cell.stride) = (shape, stride as u64);
        id
    }
}

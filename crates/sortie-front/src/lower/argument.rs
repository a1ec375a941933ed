//! The values that a kernel starts with.

use std::rc::Rc;

use sortie_ir::{Binary, Memory, MemoryId, Op, Stmt, Type, Value};

use super::instance::Instance;
use super::value::{Func, Same};
use super::{Flow, Lowering, Place, Val};
use crate::{Argument, Entry};

impl Lowering {
    pub(super) fn arguments(&mut self, entry: &Entry) -> Flow<Vec<Val>> {
        let block = self.ir.memory(Memory::Arguments { bytes: entry.bytes });
        let argument = |argument| self.argument(argument, block, entry.narrow);
        entry.arguments.iter().map(argument).collect()
    }

    fn argument(&mut self, argument: &Argument, block: MemoryId, narrow: bool) -> Flow<Val> {
        let zero = self.zero();
        match *argument {
            Argument::Value(ref layout, offset) => {
                let cell = self.laid_out(layout, block, offset as u64, 0);
                self.read_cell(cell, zero)
            }
            Argument::Count(offset) => Ok(Val::Scalar(self.count(block, offset, narrow))),
            Argument::Buffer {
                ref element,
                stride,
                len,
                writable,
                align,
            } => {
                let memory = self.ir.memory(Memory::Buffer { writable, align });
                let cell = self.laid_out(element, memory, 0, stride);
                let len = self.count(block, len, narrow);
                Ok(Val::Ref(Place::new(cell, zero, Some(len))))
            }
            Argument::Constant(ref constant) => self.constant(constant),
            Argument::Function(callee) => Ok(Val::Func(
                Func::Item(Same(Instance::of(callee))),
                Rc::default(),
            )),
            Argument::Recipe(ref recipe, ref captures) => {
                self.recipes.push(recipe.clone());
                let func = Func::Recipe(self.recipes.len() - 1);
                let captures = captures.iter().map(|one| self.argument(one, block, narrow));
                Ok(Val::Func(func, captures.collect::<Flow<_>>()?))
            }
            Argument::Struct(adt, ref fields) => {
                let fields = fields
                    .iter()
                    .map(|field| self.argument(field, block, narrow));
                Ok(Val::Struct(adt.map(Same), fields.collect::<Flow<_>>()?))
            }
            Argument::Ref(ref inner) => {
                (self.argument(inner, block, narrow)).and_then(|val| self.reference_to(val))
            }
        }
    }

    /// A length, whose range the optimiser is told.
    fn count(&mut self, block: MemoryId, offset: usize, narrow: bool) -> Value {
        let ty = if narrow { Type::U32 } else { Type::U64 };
        let (offset, most) = (
            self.ir.constant(offset),
            self.number(ty, (1 << (ty.bits() - 1)) - 1),
        );
        let count = self.ir.op(Op::Load(ty, block, offset));
        let fits = self.ir.binary(Binary::Le, count, most);
        self.ir
            .push(Stmt::If(fits, Vec::new(), vec![Stmt::Unreachable]));
        self.ir.cast(Type::U64, count)
    }
}

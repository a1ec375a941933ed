//! Literals and constants as values.

use std::rc::Rc;

use sortie_ir::Type;
use sortie_tree::{FactId, Literal};

use super::value::{Fields, Same};
use super::{Flow, Lowering, Val};
use crate::{Constant, Fact, Field, Layout};

impl Lowering {
    /// A literal. A number needs its type.
    pub(super) fn literal(&mut self, literal: &Literal, ty: Option<Type>) -> Flow<Val> {
        let value = match (literal, ty) {
            (&Literal::Float(x, _), Some(Type::F32)) => self.ir.constant(x),
            (&Literal::Float(_, x), Some(Type::F64)) => self.ir.constant(x),
            (&Literal::Int(n), Some(Type::F32)) => self.ir.constant(n as i128 as f32),
            (&Literal::Int(n), Some(Type::F64)) => self.ir.constant(n as i128 as f64),
            (&Literal::Int(n), Some(ty)) => self.number(ty, n),
            (Literal::Int(_) | Literal::Float(..), _) => return self.confused("a number's type"),
            (&Literal::Bool(x), _) => self.ir.constant(x),
            (&Literal::Char(x), _) => self.ir.constant(x),
            (Literal::Str(text), _) => {
                let text = Val::Text(self.text(text));
                return self.reference_to(text);
            }
            (Literal::Bytes(bytes), _) => {
                let bytes = bytes
                    .iter()
                    .map(|&byte| Val::Scalar(self.ir.constant(byte)));
                let bytes = Val::Array(bytes.collect());
                return self.reference_to(bytes);
            }
        };
        Ok(Val::Scalar(value))
    }

    pub(super) fn reference_to(&mut self, val: Val) -> Flow<Val> {
        self.freeze(val).and_then(|place| self.borrow(place, false))
    }

    pub(super) fn constant_at(&mut self, fact: FactId) -> Flow<Val> {
        let Fact::Constant(evaluate) = self.fact(fact)? else {
            return self.confused("a constant");
        };
        if let Some(val) = self.constants.get(&(evaluate as usize)) {
            return Ok(val.clone());
        }
        let val = self
            .constant(&evaluate())
            .and_then(|val| self.settle(val))?;
        self.constants.insert(evaluate as usize, val.clone());
        Ok(val)
    }

    pub(super) fn constant(&mut self, constant: &Constant) -> Flow<Val> {
        let mut all = |all: &[Constant]| -> Flow<Fields> {
            all.iter().map(|one| self.constant(one)).collect()
        };
        Ok(match constant {
            Constant::Scalar(scalar) => Val::Scalar(self.ir.constant(*scalar)),
            Constant::Text(text) => Val::Text(self.text(text)),
            Constant::Struct(adt, fields) => Val::Struct(adt.map(Same), all(fields)?),
            Constant::Array(elements) => Val::Array(all(elements)?),
            Constant::Enum(adt, variant, fields) => {
                let fields = all(fields)?;
                self.variant(Same(adt), *variant, fields)
            }
            Constant::Ref(inner) => self
                .constant(inner)
                .and_then(|val| self.reference_to(val))?,
            Constant::Layout(layout, size) => {
                self.layouts.push((layout.clone(), *size));
                Val::Layout(self.layouts.len() - 1)
            }
        })
    }

    /// The value whose encoded bytes are all zero.
    pub(super) fn zeroed(&mut self, layout: &Layout) -> Val {
        let mut all = |all: &[Field]| all.iter().map(|field| self.zeroed(&field.layout)).collect();
        match layout {
            Layout::Struct(adt, fields) => Val::Struct(adt.map(Same), all(fields)),
            Layout::Enum(adt, _, variants) => {
                let fields = all(&variants[0]);
                self.variant(Same(adt), 0, fields)
            }
            Layout::Scalar(ty) => Val::Scalar(self.number(*ty, 0)),
            Layout::Array { element, len, .. } => {
                Val::Repeat(Rc::new(self.zeroed(element)), *len as u64)
            }
        }
    }
}

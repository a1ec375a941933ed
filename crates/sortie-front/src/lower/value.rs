//! What an expression gives while it is lowered.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::rc::Rc;

use smallvec::{SmallVec, smallvec};
use sortie_ir::{Stmt, Value};
use sortie_tree::Closure;

use super::call::Context;
use super::instance::Instance;
use super::{CellId, Flow, Lowering};
use crate::Adt;

/// A reference that is compared by its address.
pub(super) struct Same<T: 'static>(pub &'static T);

impl<T> Clone for Same<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Same<T> {}

impl<T> PartialEq for Same<T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl<T> Eq for Same<T> {}

impl<T> Hash for Same<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl<T> Deref for Same<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0
    }
}

pub(super) type Fields = Rc<[Val]>;

/// An immutable Rust value. Its scalars are valid only in the IR body where it was made.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Val {
    /// What a cell holds before anything is stored in it.
    Unset,
    Scalar(Value),
    /// A `str`, as a `U32` index into the kernel's texts.
    Text(Value),
    Struct(Option<Same<Adt>>, Fields),
    /// The variant's index (`U32`), and the fields of each variant that it may be.
    Enum(Same<Adt>, Value, Rc<[Option<Fields>]>),
    Array(Fields),
    Repeat(Rc<Val>, u64),
    /// An array that lies in a cell which does not change while this value lives.
    Stored(Run),
    Ref(Place),
    /// Code, and what a closure captured.
    Func(Func, Fields),
    /// An index into the lowering's layouts.
    Layout(usize),
}

/// Consecutive elements of an array.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Run {
    pub element: CellId,
    pub first: Value,
    pub len: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Func {
    Item(Same<Instance>),
    /// An index into the lowering's recipes.
    Recipe(usize),
    /// The flag is set if it owns a copy of a `mut` variable.
    Closure(Same<Closure>, Context, bool),
}

impl Func {
    /// Whether both have the same Rust type.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Closure(a, of_a, _), Self::Closure(b, of_b, _)) => {
                a == b && of_a.instance == of_b.instance
            }
            _ => self == other,
        }
    }
}

/// Where a value lies: nearly always one cell, else one of several.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub ways: SmallVec<[Way; 1]>,
    /// The number of the way that holds (`U32`), if there is a choice.
    pub which: Option<Value>,
    /// Set for a slice or a borrowed array: the ways then lead to its first element.
    pub len: Option<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Way {
    pub number: usize,
    pub cell: CellId,
    /// The position in the arrays around the cell (`U64`).
    pub index: Value,
}

impl Place {
    pub fn new(cell: CellId, index: Value, len: Option<Value>) -> Self {
        let ways = smallvec![Way {
            number: 0,
            cell,
            index
        }];
        Self {
            ways,
            which: None,
            len,
        }
    }
}

impl Val {
    pub fn unit() -> Self {
        Self::Struct(None, Rc::default())
    }

    pub fn tuple(fields: impl Into<Fields>) -> Self {
        Self::Struct(None, fields.into())
    }

    /// The values directly inside this one.
    pub fn fields(&self) -> impl Iterator<Item = &Self> {
        let (own, variants): (&[_], &[_]) = match self {
            Self::Struct(_, fields) | Self::Func(_, fields) | Self::Array(fields) => (fields, &[]),
            Self::Repeat(element, _) => (std::slice::from_ref(&**element), &[]),
            Self::Enum(_, _, variants) => (&[], variants),
            _ => (&[], &[]),
        };
        own.iter()
            .chain(variants.iter().flatten().flat_map(|v| &v[..]))
    }
}

impl Lowering {
    /// An enum that is known to be one variant.
    pub(super) fn variant(&mut self, adt: Same<Adt>, index: usize, fields: Fields) -> Val {
        let variants = (0..adt.variants.len()).map(|i| (i == index).then(|| fields.clone()));
        Val::Enum(adt, self.ir.constant(index as u32), variants.collect())
    }

    /// The scalar that a value is, or points to.
    pub(super) fn scalar(&mut self, val: Val) -> Flow<Value> {
        match val {
            Val::Scalar(value) => Ok(value),
            Val::Ref(place) => self.read(&place).and_then(|val| self.scalar(val)),
            Val::Unset => self.leave(Stmt::Unreachable),
            _ => self.confused("a number"),
        }
    }

    /// The same value with each of its fields changed, or as it is if it has none.
    pub(super) fn map_fields(
        &mut self,
        val: &Val,
        change: &mut dyn FnMut(&mut Self, &Val) -> Flow<Val>,
    ) -> Flow<Val> {
        let mut all = |fields: &Fields| -> Flow<Fields> {
            fields.iter().map(|field| change(self, field)).collect()
        };
        Ok(match val {
            Val::Struct(adt, fields) => Val::Struct(*adt, all(fields)?),
            Val::Func(func, fields) => Val::Func(*func, all(fields)?),
            Val::Enum(adt, tag, variants) => {
                let variants = variants
                    .iter()
                    .map(|v| v.as_ref().map(&mut all).transpose());
                Val::Enum(*adt, *tag, variants.collect::<Flow<_>>()?)
            }
            other => other.clone(),
        })
    }
}

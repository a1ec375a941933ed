//! What a shadow hands to the lowering: a syntax tree, and what rustc inferred about it.

use sortie_ir::Scalar;

use crate::{Adt, Layout, Operand};

/// A function as the lowering calls it: one for each instance of a generic function.
pub type Callee = fn() -> Tree;

/// A function's syntax and facts.
pub struct Tree {
    /// A serialised [`sortie_tree::Function`].
    pub syntax: &'static [u8],
    /// Its `file!()`.
    pub file: &'static str,
    /// Its `line!()` and `column!()`, where a panic points if `macro_rules!` wrote its code.
    pub invoked: sortie_tree::At,
    /// `|x| x + 1` as its crate compiles it, which shows whether that checks for overflow.
    pub increment: fn(u8) -> u8,
    /// Its `cfg!(debug_assertions)`, which stands in for that probe where a panic aborts.
    pub debug_assertions: bool,
    /// The facts, by [`sortie_tree::FactId`].
    pub facts: Vec<Fact>,
}

/// One thing that rustc inferred.
#[derive(Clone, Copy)]
pub enum Fact {
    /// A `type_name`.
    Type(&'static str),
    /// The names in a struct or an enum.
    Adt(&'static Adt),
    /// A constant's value.
    Constant(fn() -> Constant),
    /// The function that is called.
    Callee(Callee),
    /// An operator or an index that the language itself defines.
    Builtin,
    /// `Index::index`, and `IndexMut::index_mut` if it can run on a device.
    Index(Callee, Option<Callee>),
    /// A position in a list.
    Choice(usize),
    /// A format string, applied to its arguments.
    Format(fn(&[Operand]) -> String),
    /// Stands for any other fact: the code is refused for this reason if it is reached.
    Refused(&'static str),
}

/// A value that is known before a kernel is built.
#[derive(Clone, Debug)]
pub enum Constant {
    /// A number, `bool` or `char`.
    Scalar(Scalar),
    /// A `str`.
    Text(String),
    /// A struct's fields in the order of their declaration, or a tuple's.
    Struct(Option<&'static Adt>, Vec<Constant>),
    /// The index of a variant, and its fields.
    Enum(&'static Adt, usize, Vec<Constant>),
    /// An array or a slice.
    Array(Vec<Constant>),
    /// A reference.
    Ref(Box<Constant>),
    /// The layout and size of a type, for the intrinsics that take one.
    Layout(Layout, usize),
}

/// A type whose constants a kernel can use.
#[diagnostic::on_unimplemented(
    message = "a constant of type `{Self}` cannot be used in a kernel",
    note = "if the type is yours, mark it `#[device]`",
    note = "in generic code, name the type's arguments, as in `Complex::<T>::ONE`"
)]
pub trait AsConstant {
    /// This value, taken apart.
    fn as_constant(&self) -> Constant;
}

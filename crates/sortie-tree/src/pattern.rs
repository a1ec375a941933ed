//! Patterns, as written: the lowering works out default binding modes.

use serde::{Deserialize, Serialize};

use crate::{Expr, Local};

/// A pattern.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Pattern {
    /// `_`.
    Wild,
    /// A name, and what follows its `@`.
    Bind(Local, Binding, Option<Box<Pattern>>),
    /// A literal, or any expression that gives a constant.
    Constant(Expr),
    /// A range with such ends, which includes its end if true.
    Range(Option<Expr>, Option<Expr>, bool),
    /// `&p` or `&mut p`.
    Deref(Box<Pattern>),
    /// A tuple, or a tuple struct or variant, named as in [`Expr::Construct`].
    Tuple(Option<String>, Sequence),
    /// A struct or variant, named likewise, with some of its fields by name or position in digits.
    /// A unit struct or variant has none.
    Struct(String, Vec<(String, Pattern)>),
    /// An array or slice.
    Slice(Sequence),
    /// Alternatives.
    Or(Vec<Pattern>),
}

/// How a name is bound, as written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Binding {
    /// `x`.
    Plain,
    /// `mut x`.
    Mut,
    /// `ref x`.
    Ref,
    /// `ref mut x`.
    RefMut,
}

/// Patterns in a row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sequence {
    /// Those before `..`, or all.
    pub before: Vec<Pattern>,
    /// `..` itself as [`Pattern::Wild`], or as the binding of `rest @ ..`.
    pub rest: Option<Box<Pattern>>,
    /// Those after `..`.
    pub after: Vec<Pattern>,
}

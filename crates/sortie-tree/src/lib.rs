//! The syntax tree that Sortie's macros embed and its front end lowers.
//!
//! It is Rust with names resolved and sugar removed: `?`, ranges, destructuring assignment,
//! `assert!` and `matches!` arrive as the calls, constructors and matches that they stand for. It
//! holds no types. What only rustc knows is a [`FactId`], a position in a list that the function's
//! shadow makes at run time.

mod expr;
mod pattern;

use serde::{Deserialize, Serialize};

pub use expr::{Arm, BinaryOp, Block, Closure, Expr, Format, Literal, Stmt, UnaryOp};
pub use pattern::{Binding, Pattern, Sequence};

/// A position in a function's list of facts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FactId(pub u32);

/// A local variable, numbered from 0 in its function, closures included. The alternatives of an
/// or-pattern bind the same ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Local(pub u32);

/// A loop or labelled block, numbered in its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label(pub u32);

/// Where a native panic would point, counted from 1. Zeros stand for the macro call that made the code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct At {
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

/// A function, or a kernel: that takes a tuple of its captures and then its closure's parameters.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    /// Its name, for messages.
    pub name: String,
    /// Where it starts.
    pub at: At,
    /// Whether faults inside it point at its caller, as for `#[track_caller]`.
    pub track_caller: bool,
    /// Whether it stands in for std's: it tracks its caller and has its caller's overflow checks.
    pub std: bool,
    /// Whether it is marked `#[inline(never)]`.
    pub never_inline: bool,
    /// How many [`Local`]s it has.
    pub locals: u32,
    /// Its parameters and body.
    pub code: Code,
}

/// What a function and a closure have in common.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Code {
    /// Each parameter, with its type. `self` is a binding like any other.
    pub params: Vec<(Pattern, FactId)>,
    /// The result's type, if it may be a reference: the body and each `return` are coerced to it.
    pub result: Option<FactId>,
    /// The body.
    pub body: Expr,
}

impl Function {
    /// The form that the macros embed.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_allocvec(self).expect("a tree can always be serialised")
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        postcard::from_bytes(bytes).expect("the macros and the front end have one version")
    }
}

//! Expressions and statements.

use serde::{Deserialize, Serialize};

use crate::{At, Code, FactId, Label, Local, Pattern};

/// An expression. Each [`FactId`] is described by the kind of fact that it must name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Expr {
    /// A literal. A number has its type, except in a pattern.
    Literal(Literal, Option<FactId>),
    /// A local variable.
    Local(Local),
    /// One of several locals of one spelling, which macro hygiene may tell apart, and the choice.
    Shadowed(Vec<Local>, FactId),
    /// A constant.
    Constant(FactId),
    /// A callee, as a value.
    Function(FactId),
    /// A closure.
    Closure(Box<Closure>),
    /// A tuple; `()` too.
    Tuple(Vec<Expr>),
    /// `[a, b]`.
    Array(Vec<Expr>),
    /// `[a; N]`, with the array's type.
    Repeat(Box<Expr>, FactId),
    /// A struct or a variant.
    Construct {
        /// The names in the type.
        adt: FactId,
        /// The last segment of the path: for an enum, the variant. After it, each behind a space,
        /// come the names of which it may be a renaming.
        name: String,
        /// The fields as written, each by its name or its position in digits.
        fields: Vec<(String, Expr)>,
        /// What follows `..`.
        base: Option<Box<Expr>>,
    },
    /// A field, by its name or its position in digits.
    Field(Box<Expr>, String),
    /// `a[i]`: built in for an array or slice and a `usize`, else an index fact.
    Index(Box<Expr>, Box<Expr>, FactId, At),
    /// `*a`.
    Deref(Box<Expr>),
    /// `&a`, or `&mut a` if true.
    Borrow(Box<Expr>, bool),
    /// A coercion site other than a parameter or a result, with the type that it must have.
    Coerce(Box<Expr>, FactId),
    /// `a as T`, with that type.
    Cast(Box<Expr>, FactId),
    /// `-a` or `!a`: built in for a scalar or a reference to one, else a callee.
    Unary(UnaryOp, Box<Expr>, FactId, At),
    /// `a + b` and the like: built in for scalars or references to them, else a callee. That of a
    /// comparison takes references to both sides and gives this very operator's `bool`.
    Binary(BinaryOp, Box<Expr>, Box<Expr>, FactId, At),
    /// `a += b` and the like: built in for scalars, else a callee.
    AssignOp(BinaryOp, Box<Expr>, Box<Expr>, FactId, At),
    /// `a = b`, where `a` is a place.
    Assign(Box<Expr>, Box<Expr>),
    /// `a && b`.
    And(Box<Expr>, Box<Expr>),
    /// `a || b`.
    Or(Box<Expr>, Box<Expr>),
    /// `f(a, b)`, with the callee.
    Call(FactId, Vec<Expr>, At),
    /// `a.f(b)`, with the callee. The first argument is the receiver.
    Method(FactId, Vec<Expr>, At),
    /// A call of a value: a closure, a function, or a reference to one.
    Apply(Box<Expr>, Vec<Expr>, At),
    /// A call of a function of the front end's `intrinsic` module, with the result's type.
    Intrinsic(String, Vec<Expr>, FactId),
    /// A block.
    Block(Block),
    /// `let`, in a condition or a guard.
    Let(Box<Pattern>, Box<Expr>),
    /// `if`.
    If(Box<Expr>, Box<Expr>, Option<Box<Expr>>),
    /// `match`.
    Match(Box<Expr>, Vec<Arm>),
    /// `loop`, or `while` if it has a condition.
    Loop(Label, Option<Box<Expr>>, Box<Expr>),
    /// `for`.
    For {
        /// Its label.
        label: Label,
        /// What an item is matched with.
        pattern: Box<Pattern>,
        /// What follows `in`.
        source: Box<Expr>,
        /// The callee `IntoIterator::into_iter`.
        into_iter: FactId,
        /// The callee `Iterator::next`.
        next: FactId,
        /// The body.
        body: Box<Expr>,
        /// Where the source is.
        at: At,
    },
    /// `break`.
    Break(Label, Option<Box<Expr>>),
    /// `continue`.
    Continue(Label),
    /// `return`, from the innermost closure or function.
    Return(Option<Box<Expr>>),
    /// `panic!` and its kin.
    Panic(Format, At),
    /// `print!` and its kin. The text ends in a newline if it should.
    Print(Format),
    /// `host(..)`.
    Host(At),
}

/// A literal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Literal {
    /// An integer or a byte, in two's complement: a minus sign before a literal is part of it.
    Int(u128),
    /// A float, rounded once to each width. A minus sign is part of it.
    Float(f32, f64),
    /// `true` or `false`.
    Bool(bool),
    /// A `char`.
    Char(char),
    /// A `&str`.
    Str(String),
    /// A `&[u8; N]`.
    Bytes(Vec<u8>),
}

/// Statements and a value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Block {
    /// Its label, if it has one.
    pub label: Option<Label>,
    /// The statements.
    pub stmts: Vec<Stmt>,
    /// The last expression, if no semicolon follows it.
    pub tail: Option<Box<Expr>>,
}

/// A statement.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "most statements are a `let`")]
pub enum Stmt {
    /// `let`, with its value and what follows `else`.
    Let(Pattern, Option<Expr>, Option<Expr>),
    /// An expression whose value is dropped.
    Expr(Expr),
    /// A statement under `#[cfg]`, with a choice: 0 if it is left out.
    Configured(FactId, Box<Stmt>),
}

/// One arm of a `match`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Arm {
    /// The pattern.
    pub pattern: Pattern,
    /// The guard.
    pub guard: Option<Expr>,
    /// The value.
    pub body: Expr,
}

/// A closure. It shares its function's facts and locals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Closure {
    /// Whether it is marked `move`.
    pub by_move: bool,
    /// Each local from outside that it, or a closure in it, may mention.
    pub captures: Vec<Local>,
    /// Its parameters and body.
    pub code: Code,
}

/// A format string and its arguments.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Format {
    /// The format, which takes the arguments in this order.
    pub format: FactId,
    /// Each argument with its type. They are read, never moved.
    pub args: Vec<(Expr, FactId)>,
}

/// An operator with one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum UnaryOp {
    Neg,
    Not,
}

/// An operator with two operands that evaluates both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl BinaryOp {
    /// Whether it compares, and so takes its operands by reference.
    pub const fn compares(self) -> bool {
        use BinaryOp::*;
        matches!(self, Eq | Ne | Lt | Le | Gt | Ge)
    }
}

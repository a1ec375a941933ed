//! A function that is put together at run time, from calls of `#[device]` functions.

use crate::{Callee, Constant};

/// A function made of steps. Each step gives a value, which later steps name by its number.
#[derive(Debug)]
pub struct Recipe {
    /// How many captures it has.
    pub captures: usize,
    /// How many values its steps give.
    pub values: usize,
    /// Its body.
    pub body: Steps,
}

/// Steps that run in order. What they give cannot be named after the last of them.
#[derive(Debug, Default)]
pub struct Steps {
    /// Each step, after the number of its value.
    pub steps: Vec<(usize, Step)>,
    /// The value of the whole.
    pub result: usize,
}

/// One step of a [`Recipe`].
#[derive(Debug)]
pub enum Step {
    /// The parameter at a position.
    Param(usize),
    /// The capture at a position.
    Capture(usize),
    /// A constant.
    Constant(Constant),
    /// A call.
    Call(Callee, Vec<usize>),
    /// A tuple.
    Tuple(Vec<usize>),
    /// An array.
    Array(Vec<usize>),
    /// The field of a tuple at a position.
    Field(usize, usize),
    /// A shared reference to a value.
    Borrow(usize),
    /// A mutable reference to a new variable that starts with a value.
    Variable(usize),
    /// A copy of what a reference points to.
    Read(usize),
    /// Stores the second value where the first points.
    Write(usize, usize),
    /// The value of the first steps if a condition holds, else that of the second.
    If(usize, Steps, Steps),
    /// Runs steps again and again, as long as they give `true`.
    Repeat(Steps),
    /// Steps that can be left early.
    Block(Steps),
    /// Ends the block that has the first number, with the second value.
    Leave(usize, usize),
}

impl Steps {
    /// Goes before the [words](Step::identify) of nested steps.
    pub const OPEN: usize = 0;
    /// Goes after them, before their result.
    pub const CLOSE: usize = 1;
}

impl Step {
    /// Adds words that tell this step from any other, its constant and its nested steps aside.
    pub fn identify(&self, words: &mut Vec<usize>) {
        let (kind, first, rest): (usize, usize, &[usize]) = match self {
            Self::Param(position) => (2, *position, &[]),
            Self::Capture(position) => (3, *position, &[]),
            Self::Constant(_) => (4, 0, &[]),
            Self::Call(callee, args) => (5, *callee as usize, args),
            Self::Tuple(fields) => (6, 0, fields),
            Self::Array(elements) => (7, 0, elements),
            Self::Field(tuple, position) => (8, *tuple, &[*position]),
            Self::Borrow(val) => (9, *val, &[]),
            Self::Variable(val) => (10, *val, &[]),
            Self::Read(from) => (11, *from, &[]),
            Self::Write(to, val) => (12, *to, &[*val]),
            Self::If(condition, ..) => (13, *condition, &[]),
            Self::Repeat(_) => (14, 0, &[]),
            Self::Block(_) => (15, 0, &[]),
            Self::Leave(block, val) => (16, *block, &[*val]),
        };
        words.extend([kind | rest.len() << 8, first]);
        words.extend(rest);
    }
}

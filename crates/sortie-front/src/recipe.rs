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
    /// Ends the function with a value.
    Return(usize),
}

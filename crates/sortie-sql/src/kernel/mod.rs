//! The device's side of a query: formulas over a row's number, and the few kernels that run them.
//!
//! A query is never a chain of operators that hand rows to each other. Each column, condition and
//! look-up in another table is a [`Node`]: a formula in the number of a row. A kernel is built
//! only where all the rows must be seen, to [`select`] some, to [`accumulate`] or to [`tabulate`].

mod accumulate;
mod array;
mod cell;
mod emit;
mod folder;
mod launch;
mod node;
mod program;
mod rows;
mod rules;
mod spread;
mod text;

pub(crate) use accumulate::{Accumulator, accumulate};
pub(crate) use array::{Array, Storage, Table};
pub(crate) use launch::{argsort, claim, hash, repeats, running_sums, select, tabulate};
pub(crate) use node::{Node, Op, Substitution};
pub(crate) use program::Program;
pub(crate) use rows::Rows;
pub(crate) use text::Texts;

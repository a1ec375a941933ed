//! Reads a table's columns, and packs them for a device.

mod batch;
mod dictionary;
mod order;
mod pack;
mod pages;
mod piece;
mod reader;
mod record;
mod size;
mod tree;

pub(crate) use batch::Batch;
pub(crate) use dictionary::{Dictionary, Strings};
pub(crate) use pack::{Coding, Column, pack};
pub(crate) use piece::{EXACT, Piece, PieceBuilder};
pub(crate) use reader::{MOST_ROWS, Reader};
pub(crate) use size::{READ, Size};

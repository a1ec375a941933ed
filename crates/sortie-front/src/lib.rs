//! Sortie's front end: lowers the trees and facts that the macros embed to the kernel IR.

mod data;

pub use data::{Adt, Data, Field, Layout, Variant};

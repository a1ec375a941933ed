//! Lowers a tree and its facts to IR.

use crate::{Entry, Location, Lowered, Refusal};

/// Lowers a kernel.
pub fn lower(entry: Entry) -> Result<Lowered, Refusal> {
    let (file, line, column) = ((entry.callee)().file, 0, 0);
    Err(Refusal {
        why: "nothing can be lowered yet".into(),
        location: Location { file, line, column },
    })
}

//! `host(..)`: gives an item up, provided that what it has done so far can be undone.

use sortie_ir::{Memory, MemoryId, Shape, Stmt};
use sortie_tree::At;

use super::{Flow, Lowering, Val};
use crate::{Location, SlowPath};

/// What the code lowered so far may have done.
#[derive(Default)]
pub(super) struct Effects {
    pub wrote: bool,
    /// The first atomic operation that writes.
    pub atomic: Option<Location>,
    /// How many uses of `host(..)` have been lowered.
    pub given_up: usize,
    /// How many operations that take other lanes have been lowered.
    pub cooperated: usize,
    pub slow_path: Option<SlowPath>,
    bitmap: Option<MemoryId>,
}

impl Lowering {
    pub(super) fn give_up(&mut self, at: At) -> Flow<Val> {
        self.locate(at);
        if self.ir.kernel().shape != Shape::Items {
            return self.refuse(
                "`host(..)` cannot be used in a group kernel: the other lanes would wait for an \
                 item that has left the device",
            );
        }
        self.effects.given_up += 1;
        self.effects.slow_path.get_or_insert(SlowPath {
            location: self.location,
            after_write: false,
        });
        self.review_slow_path()?;
        let bitmap = *self.effects.bitmap.get_or_insert_with(|| {
            self.ir.memory(Memory::Buffer {
                writable: true,
                align: 4,
            })
        });
        self.leave(Stmt::GiveUp(bitmap))
    }

    /// Notes that all effects so far may come before a `host(..)`: one here, or in a later turn of
    /// the loop that ends here.
    pub(super) fn review_slow_path(&mut self) -> Flow<()> {
        let Some(slow_path) = &mut self.effects.slow_path else {
            return Ok(());
        };
        slow_path.after_write |= self.effects.wrote;
        let Some(atomic) = self.effects.atomic else {
            return Ok(());
        };
        self.location = slow_path.location;
        self.refuse(format!(
            "the atomic operation at {atomic} may come before `host(..)`, and cannot be undone \
             when the item runs again on the host: move it after"
        ))
    }
}

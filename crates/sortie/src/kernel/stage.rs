//! Native code writes outputs that no cache could hold a block at a time, to a stage. From there
//! they go past the caches, so the memory that they replace is never read.

use std::mem::MaybeUninit;
use std::ops::Range;

use smallvec::SmallVec;

use super::{Binder, Cpu};
use crate::backend::{ALIGN, uncached};
use crate::launch::Access;

/// A launch that reads and writes fewer bytes than this may find them all in a cache.
const LEAST: usize = 96 << 20;
/// The most bytes in a block.
const BLOCK: usize = 16 << 10;
/// What divides the items of a block, so that each output is whole cache lines.
const STEP: usize = 64;

#[repr(align(128))]
struct Room([MaybeUninit<u8>; BLOCK]);
const _: () = assert!(align_of::<Room>() == ALIGN);

/// The outputs of one block.
pub(super) struct Stage {
    room: *mut u8,
    used: usize,
    /// Where each is, where it belongs, and its size.
    outputs: SmallVec<[(*const u8, *mut u8, usize); 2]>,
}

impl Stage {
    /// What stands in for an output: the stage if it has room, and otherwise the output itself.
    #[inline]
    pub fn take<T>(&mut self, output: *mut T, len: usize) -> *mut T {
        let (start, bytes) = (
            self.used.next_multiple_of(align_of::<T>()),
            len * size_of::<T>(),
        );
        if start + bytes > BLOCK || align_of::<T>() > ALIGN {
            return output;
        }
        let staged = self.room.wrapping_add(start);
        self.used = start + bytes;
        self.outputs.push((staged, output.cast(), bytes));
        staged.cast()
    }
}

/// The number of items in a block of a launch whose outputs are staged.
#[derive(Clone, Copy)]
pub(crate) struct Blocks(usize);

impl Blocks {
    /// Those of a native launch, if it gains by them.
    #[inline]
    pub fn of(binder: &Binder) -> Option<Self> {
        let bytes: usize = binder.bindings.iter().map(|it| it.region.bytes()).sum();
        if !uncached::EXISTS || bytes < LEAST {
            return None;
        }
        let outputs = binder.bindings.iter().zip(&binder.uses);
        let outputs = outputs.filter(|(binding, _)| binding.access == Access::Overwrite);
        let (item, bytes) = outputs.fold((0, 0), |(item, bytes), (binding, (_, element))| {
            (item + element.size, bytes + binding.region.bytes())
        });
        (bytes >= LEAST / 4 && item * STEP <= BLOCK).then(|| Self(BLOCK / item / STEP * STEP))
    }

    /// Calls `run` for each block of a piece, and sends on what it wrote.
    ///
    /// # Safety
    ///
    /// As for [`Cpu::in_place`]; and unless it panics, `run` must overwrite each output that it
    /// views, which nothing else may use meanwhile.
    pub unsafe fn run(self, piece: Range<usize>, run: &dyn Fn(Range<usize>, &mut Cpu)) {
        let (mut room, copier) = (Room([MaybeUninit::uninit(); BLOCK]), uncached::Copier);
        let mut stage = Stage {
            room: room.0.as_mut_ptr().cast(),
            used: 0,
            outputs: SmallVec::new(),
        };
        for start in piece.clone().step_by(self.0) {
            let block = start..piece.end.min(start + self.0);
            // SAFETY: the caller's promise is the same.
            run(block, &mut unsafe { Cpu::staged(&mut stage) });
            stage.used = 0;
            for (from, to, bytes) in stage.outputs.drain(..) {
                // SAFETY: the stage has stood in for exactly that range.
                unsafe { copier.copy::<1>(from, to, bytes) };
            }
        }
    }
}

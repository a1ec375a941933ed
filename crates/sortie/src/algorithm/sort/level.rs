//! The lists through which one level of a radix sort hands its work to the next.

use super::super::rows::Rows;
use super::digit::Digit;
use crate::kernel::Scattered;
use crate::{Buffer, Device, Result, device};

/// A run of rows whose keys differ in their low `bits` at most.
#[device]
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(super) struct Run {
    pub start: u32,
    pub len: u32,
    pub bits: u16,
    /// 1 if its [digit](super::digit) floats.
    pub floats: u16,
    /// For a segment, its first tile; for a tile, its segment; for a bucket, 1 if it lies in the
    /// spare copy.
    pub link: u32,
}

/// The counters of a level: the lengths of its lists.
pub(super) const SEGMENTS: usize = 0;
pub(super) const TILES: usize = 1;
pub(super) const BUCKETS: usize = 2;
/// 1 if some segment is known to hold different keys.
pub(super) const UNEQUAL: usize = 3;
/// The buckets that counting does not suit. Those before it may be read while it is written.
pub(super) const CROWDED: usize = 4;
/// A multiple of 16 bytes, so that each level's are aligned.
pub(super) const COUNTERS: usize = 8;

#[device]
impl Run {
    /// The tiles of so many rows that cover it. A division that could fault would slow every launch
    /// after it.
    #[inline(always)]
    pub fn tiles(self, tile: u32) -> u32 {
        self.len.div_ceil(tile.max(1))
    }

    /// The digit that splits it.
    #[inline(always)]
    pub fn digit(self, width: usize) -> Digit {
        Digit::new(self.bits as u32, self.floats != 0, width)
    }
}

/// The lists of one level. Their lengths are bounds; the device has the counts.
pub(super) struct Level {
    pub depth: usize,
    pub segments: Buffer<Run>,
    pub tiles: Buffer<Run>,
    pub differing: Buffer<u32>,
}

impl Level {
    pub fn new(device: &Device, depth: usize, segments: usize, tiles: usize) -> Result<Self> {
        // SAFETY: only entries below the level's counters are read, and those have been written.
        let (differing, segments, tiles) = unsafe {
            (
                device.uninit(segments)?,
                device.uninit(segments)?,
                device.uninit(tiles)?,
            )
        };
        Ok(Self {
            depth,
            segments,
            tiles,
            differing,
        })
    }
}

/// Lists every `step`th tile of a segment, from the `first`.
///
/// # Safety
///
/// Those entries must be this lane's alone.
#[device]
#[inline(always)]
pub(super) unsafe fn list_tiles(
    tiles: Scattered<Run>,
    (segment, link): (Run, u32),
    tile: u32,
    (first, step): (usize, usize),
) {
    for index in (first..segment.tiles(tile) as usize).step_by(step) {
        let offset = index as u32 * tile;
        let (start, len) = (segment.start + offset, tile.min(segment.len - offset));
        // SAFETY: the list has room for every segment's tiles.
        unsafe {
            tiles.write(
                segment.link as usize + index,
                Run {
                    start,
                    len,
                    link,
                    ..segment
                },
            )
        };
    }
}

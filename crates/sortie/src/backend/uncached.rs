//! A copy that leaves what it writes out of the processor's caches.
//!
//! A device reads memory that a core has just cached at about half its speed. The copy also need
//! not read the lines that it is about to overwrite.

/// Whether this processor has one. Elsewhere the copies are plain.
pub(crate) const EXISTS: bool = cfg!(target_arch = "x86_64");

/// Makes copies, whose destinations nothing may use until it is dropped.
pub(crate) struct Copier;

impl Copier {
    /// Copies between ranges that are valid and do not overlap, `PAGES` at a time. The processor
    /// fetches ahead within each page, so several keep more lines coming from memory.
    #[cfg(target_arch = "x86_64")]
    #[inline]
    pub unsafe fn copy<const PAGES: usize>(&self, from: *const u8, to: *mut u8, bytes: usize) {
        const LINE: usize = 64;
        const PAGE: usize = 4096;
        let start = to.align_offset(LINE).min(bytes);
        let run = if PAGES == 1 {
            (bytes - start) / LINE * LINE
        } else {
            PAGE
        };
        let blocks = (bytes - start).checked_div(PAGES * run).unwrap_or(0);
        let end = start + blocks * PAGES * run;
        // SAFETY: every offset lies in the ranges, and each line of `to` is aligned. It is assembly
        // because padding may be copied, but not read as a number.
        unsafe {
            to.copy_from_nonoverlapping(from, start);
            to.add(end)
                .copy_from_nonoverlapping(from.add(end), bytes - end);
            for block in (0..blocks).map(|block| start + block * PAGES * run) {
                std::arch::asm!(
                    "2:",
                    ".irp page, 0, 4096, 8192, 12288",
                    ".if \\page < {span}",
                    "prefetcht0 [{from} + {at} + \\page + 512]",
                    ".irp part, 0, 16, 32, 48",
                    "movdqu {bytes}, [{from} + {at} + \\page + \\part]",
                    "movntdq [{to} + {at} + \\page + \\part], {bytes}",
                    ".endr",
                    ".endif",
                    ".endr",
                    "add {at}, {line}",
                    "cmp {at}, {run}",
                    "jne 2b",
                    from = in(reg) from.add(block),
                    to = in(reg) to.add(block),
                    run = in(reg) run,
                    at = inout(reg) 0_usize => _,
                    bytes = out(xmm_reg) _,
                    line = const LINE,
                    span = const { assert!(PAGES <= 4); PAGES * PAGE },
                    options(nostack),
                );
            }
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub unsafe fn copy<const PAGES: usize>(&self, from: *const u8, to: *mut u8, bytes: usize) {
        // SAFETY: the caller's promise is the same.
        unsafe { to.copy_from_nonoverlapping(from, bytes) }
    }
}

impl Drop for Copier {
    fn drop(&mut self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every such processor has the instruction.
        unsafe {
            std::arch::x86_64::_mm_sfence();
        }
    }
}

/// Copies between ranges that are valid and do not overlap.
pub(super) unsafe fn copy(from: *const u8, to: *mut u8, bytes: usize) {
    // SAFETY: the caller's promise is the same.
    unsafe { Copier.copy::<4>(from, to, bytes) }
}

#[test]
fn it_copies_exactly_its_range() {
    let from = Vec::from_iter((0..50_000_u32).map(|i| (i % 251) as u8));
    for (skip, bytes) in [(0, 0), (1, 5), (3, 16_383), (0, 16_448), (17, 49_900)] {
        let (mut to, mut expected) = (vec![255; 50_000], vec![255; 50_000]);
        expected[skip..][..bytes].copy_from_slice(&from[2..][..bytes]);
        // SAFETY: both ranges lie in their vectors.
        unsafe { copy(from[2..].as_ptr(), to[skip..].as_mut_ptr(), bytes) };
        assert!(to == expected, "{skip} {bytes}");
    }
}

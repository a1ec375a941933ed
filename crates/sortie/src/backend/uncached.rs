//! A copy that leaves what it writes out of the processor's caches.
//!
//! A device reads memory that a core has just cached at about half its speed. The copy also need
//! not read the lines that it is about to overwrite.

/// Copies between ranges that are valid and do not overlap.
#[cfg(target_arch = "x86_64")]
pub(super) unsafe fn copy(from: *const u8, to: *mut u8, bytes: usize) {
    const LINE: usize = 64;
    const PAGE: usize = 4096;
    // The processor fetches ahead within each page, so several at once keep more lines coming.
    const BLOCK: usize = 4 * PAGE;
    let start = to.align_offset(LINE).min(bytes);
    let end = start + (bytes - start) / BLOCK * BLOCK;
    // SAFETY: every offset lies in the ranges, and each line of `to` is aligned. It is assembly
    // because padding may be copied, but not read as a number.
    unsafe {
        to.copy_from_nonoverlapping(from, start);
        to.add(end)
            .copy_from_nonoverlapping(from.add(end), bytes - end);
        for block in (start..end).step_by(BLOCK) {
            std::arch::asm!(
                "2:",
                ".irp page, 0, 4096, 8192, 12288",
                "prefetcht0 [{from} + {at} + \\page + 512]",
                ".irp part, 0, 16, 32, 48",
                "movdqu {bytes}, [{from} + {at} + \\page + \\part]",
                "movntdq [{to} + {at} + \\page + \\part], {bytes}",
                ".endr",
                ".endr",
                "add {at}, {line}",
                "cmp {at}, {page}",
                "jne 2b",
                from = in(reg) from.add(block),
                to = in(reg) to.add(block),
                at = inout(reg) 0_usize => _,
                bytes = out(xmm_reg) _,
                line = const LINE,
                page = const PAGE,
                options(nostack),
            );
        }
        std::arch::x86_64::_mm_sfence();
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub(super) use std::ptr::copy_nonoverlapping as copy;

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

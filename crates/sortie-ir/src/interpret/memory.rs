//! The memories that lanes have in common, as the interpreter reaches them.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use crate::{Atomic, Binary, Kernel, Memory, MemoryId, Scalar, eval};

/// What shared memory starts with. It is not zero, so that a kernel that counts on that fails here
/// as it would on a device.
const STALE: u64 = 0xa5a5_a5a5_a5a5_a5a5;

/// Evaluates an expression on the atomic integer of `$bytes` at an address. Even plain accesses are
/// atomic, because groups on other threads may race with them.
macro_rules! at {
    ($address:expr, $bytes:expr, $cell:ident => $body:expr) => {
        at!($address, $bytes, $cell => $body; 1 AtomicU8, 2 AtomicU16, 4 AtomicU32, _ AtomicU64)
    };
    ($address:expr, $bytes:expr, $cell:ident => $body:expr; $($size:tt $atomic:ident),*) => {
        match $bytes {$(
            $size => {
                let $cell = $atomic::from_ptr($address.cast());
                $body
            }
        )*}
    };
}

pub(super) struct Memories<'a> {
    kernel: &'a Kernel,
    /// For each memory that is indexed in bytes, its address and its size as far as that is known.
    regions: Vec<(*mut u8, u64)>,
    /// Backs the shared memories, and a copy of the arguments that is sure to be aligned.
    _owned: Vec<Vec<u64>>,
}

impl<'a> Memories<'a> {
    /// `buffers` gives an address for each of the kernel's buffers.
    pub(super) fn new(
        kernel: &'a Kernel,
        mut buffers: impl Iterator<Item = *mut u8>,
        block: &[u8],
    ) -> Self {
        let mut owned = Vec::new();
        let mut own = |mut words: Vec<u64>| {
            let region = (words.as_mut_ptr().cast(), 8 * words.len() as u64);
            owned.push(words);
            region
        };
        let region = |memory: &Memory| match *memory {
            Memory::Buffer { .. } => (buffers.next().expect("a buffer is missing"), u64::MAX),
            Memory::Arguments { .. } => {
                let words = block.as_chunks().0.iter().copied();
                own(words.map(u64::from_ne_bytes).collect())
            }
            Memory::Shared { bytes } => own(vec![STALE; bytes.div_ceil(8) as usize]),
            Memory::Private { .. } | Memory::Constant { .. } => (std::ptr::null_mut(), 0),
        };
        Self {
            kernel,
            regions: kernel.memories.iter().map(region).collect(),
            _owned: owned,
        }
    }

    pub(super) fn table(&self, memory: MemoryId) -> &[u128] {
        match self.kernel.memory(memory) {
            Memory::Constant { elements, .. } => elements,
            _ => &[],
        }
    }

    fn address(&self, memory: MemoryId, index: u64, bytes: u32) -> *mut u8 {
        let (start, size) = self.regions[memory.index()];
        let address = start.wrapping_add(index as usize);
        let aligned = address.addr() & (bytes as usize - 1) == 0;
        assert!(
            index < size && aligned,
            "an access is misaligned or out of bounds"
        );
        address
    }

    /// # Safety
    ///
    /// If the memory is a buffer, it must be valid at the index.
    pub(super) unsafe fn load(&self, memory: MemoryId, index: u64, bytes: u32) -> u64 {
        let address = self.address(memory, index, bytes);
        // SAFETY: the address is aligned, and valid by the check or by the caller's word.
        unsafe { at!(address, bytes, cell => widen(cell.load(Relaxed))) }
    }

    /// # Safety
    ///
    /// If the memory is a buffer, it must be valid and writable at the index.
    pub(super) unsafe fn store(&self, memory: MemoryId, index: u64, bytes: u32, bits: u64) {
        let address = self.address(memory, index, bytes);
        // SAFETY: the address is aligned, and valid by the check or by the caller's word.
        unsafe { at!(address, bytes, cell => cell.store(bits as _, Relaxed)) }
    }

    /// Gives what was there. Only a comparison uses `expected`.
    ///
    /// # Safety
    ///
    /// If the memory is a buffer, it must be valid and writable at the index.
    pub(super) unsafe fn atomic(
        &self,
        op: Atomic,
        memory: MemoryId,
        index: u64,
        operand: Scalar,
        expected: u64,
    ) -> u64 {
        let update = |old: u64| {
            let binary = match op {
                Atomic::Load => return None,
                Atomic::Swap => return Some(operand),
                Atomic::CompareExchange(_) => return (old == expected).then_some(operand),
                Atomic::Add => Binary::Add,
                Atomic::Min => Binary::Min,
                Atomic::Max => Binary::Max,
                Atomic::And => Binary::And,
                Atomic::Or => Binary::Or,
                Atomic::Xor => Binary::Xor,
            };
            let old = Scalar::new(operand.ty(), old.into());
            Some(eval::binary(binary, old, operand))
        };
        let bytes = operand.ty().bytes();
        let address = self.address(memory, index, bytes);
        // SAFETY: the address is aligned, and valid by the check or by the caller's word.
        unsafe {
            at!(address, bytes, cell => {
                let step = |old| Some(update(widen(old))?.bits() as _);
                let (Ok(old) | Err(old)) = cell.fetch_update(Relaxed, Relaxed, step);
                widen(old)
            })
        }
    }
}

fn widen(bits: impl Into<u64>) -> u64 {
    bits.into()
}

//! The random bytes from which programs are drawn.

/// Reads a buffer of `N` bytes, which is replaced by its hash whenever too few are left.
pub struct Stream<const N: usize> {
    bytes: [u8; N],
    position: usize,
    hash: fn(&[u8]) -> [u8; N],
}

impl<const N: usize> Stream<N> {
    /// The seed itself is never read.
    pub fn new(seed: [u8; N], hash: fn(&[u8]) -> [u8; N]) -> Self {
        Self {
            bytes: seed,
            position: N,
            hash,
        }
    }

    fn take<const LEN: usize>(&mut self) -> [u8; LEN] {
        if self.position + LEN > N {
            (self.bytes, self.position) = ((self.hash)(&self.bytes), 0);
        }
        self.position += LEN;
        std::array::from_fn(|index| self.bytes[self.position - LEN + index])
    }

    pub fn byte(&mut self) -> u8 {
        self.take::<1>()[0]
    }

    pub fn word(&mut self) -> u32 {
        u32::from_le_bytes(self.take())
    }
}

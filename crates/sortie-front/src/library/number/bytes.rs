//! Numbers to and from their bytes. Every device is little-endian.

use crate::device;

use super::word::{Bytes, Word};

#[device(std)]
impl<T: Bytes<Word = W>, W: Word> T {
    fn to_le_bytes(self) -> W::Bytes {
        intrinsic::bitcast::<T, W>(self).split()
    }
    fn to_be_bytes(self) -> W::Bytes {
        intrinsic::bitcast::<T, W>(self).swap_bytes().split()
    }
    fn to_ne_bytes(self) -> W::Bytes {
        self.to_le_bytes()
    }
    fn from_le_bytes(bytes: W::Bytes) -> T {
        intrinsic::bitcast(W::join(bytes))
    }
    fn from_be_bytes(bytes: W::Bytes) -> T {
        intrinsic::bitcast(W::join(bytes).swap_bytes())
    }
    fn from_ne_bytes(bytes: W::Bytes) -> T {
        T::from_le_bytes(bytes)
    }
}

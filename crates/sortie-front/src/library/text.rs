//! The methods of `str` that go by its bytes.

use std::str::Bytes;

use crate::device;

#[device(std)]
impl str {
    fn as_bytes(&self) -> &[u8] {
        intrinsic::text_bytes(self)
    }
    fn len(&self) -> usize {
        self.as_bytes().len()
    }
    fn is_empty(&self) -> bool {
        self.as_bytes().is_empty()
    }
    fn bytes(&self) -> Bytes<'_> {
        intrinsic::same((self.as_bytes(),))
    }
}

#[device(std)]
impl PartialEq for str {
    fn eq(&self, other: &str) -> bool {
        *self.as_bytes() == *other.as_bytes()
    }
}

#[device(std)]
impl Iterator for Bytes<'_> {
    fn next(&mut self) -> Option<u8> {
        let (rest,): &mut (&[u8],) = intrinsic::same(self);
        Some(*rest.split_off_first()?)
    }
}

#[device(std)]
impl DoubleEndedIterator for Bytes<'_> {
    fn next_back(&mut self) -> Option<u8> {
        let (rest,): &mut (&[u8],) = intrinsic::same(self);
        Some(*rest.split_off_last()?)
    }
}

#[device(std)]
impl AsRef<[u8]> for str {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

//! The methods of `str` that go by its bytes.

use std::str::{Bytes, CharIndices, Chars};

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
    fn chars(&self) -> Chars<'_> {
        intrinsic::same(self.bytes())
    }
    fn char_indices(&self) -> CharIndices<'_> {
        intrinsic::same((self.chars(), 0_usize))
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

/// The character that these bytes are the UTF-8 of.
#[device(std)]
fn decoded(bytes: &[u8]) -> Option<char> {
    let (&first, rest) = bytes.split_first()?;
    let high = first as u32 & 0x7f_u32.wrapping_shr(rest.len() as u32);
    let code = rest
        .iter()
        .fold(high, |code, &byte| code << 6 | byte as u32 & 0x3f);
    Some(intrinsic::cast(code))
}

#[device(std)]
impl Iterator for Chars<'_> {
    fn next(&mut self) -> Option<char> {
        let (rest,): &mut (&[u8],) = intrinsic::same(self);
        let len = rest.first()?.leading_ones().max(1) as usize;
        decoded(rest.split_off(..len)?)
    }
}

#[device(std)]
impl DoubleEndedIterator for Chars<'_> {
    fn next_back(&mut self) -> Option<char> {
        let (rest,): &mut (&[u8],) = intrinsic::same(self);
        let start = rest.iter().rposition(|byte| byte.leading_ones() != 1)?;
        decoded(rest.split_off(start..)?)
    }
}

#[device(std)]
impl Iterator for CharIndices<'_> {
    fn next(&mut self) -> Option<(usize, char)> {
        let (chars, passed): &mut (Chars, usize) = intrinsic::same(self);
        let item = (*passed, chars.next()?);
        *passed = passed.wrapping_add(item.1.len_utf8());
        Some(item)
    }
}

#[device(std)]
impl DoubleEndedIterator for CharIndices<'_> {
    fn next_back(&mut self) -> Option<(usize, char)> {
        let (chars, passed): &mut (Chars, usize) = intrinsic::same(self);
        let last = chars.next_back()?;
        let (rest,): &(&[u8],) = intrinsic::same(chars);
        Some((passed.wrapping_add(rest.len()), last))
    }
}

#[device(std)]
impl AsRef<[u8]> for str {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

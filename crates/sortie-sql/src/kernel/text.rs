//! Searches the strings of a large dictionary on the device.

use sortie::prelude::*;

use super::Array;
use crate::Result;
use crate::load::Strings;

/// A dictionary's strings on a device.
pub(crate) struct Texts {
    bytes: Buffer<u8>,
    ends: Buffer<u64>,
    pub has_blobs: bool,
}

/// A string with its kind.
#[device]
#[inline(always)]
fn string<'a>(bytes: &'a [u8], ends: &[u64], index: usize) -> &'a [u8] {
    let start = if index == 0 { 0 } else { ends[index - 1] };
    &bytes[start as usize..ends[index] as usize]
}

/// 0, 1 or 2 as one string is below, equal to or above another.
#[device]
#[inline(always)]
fn rank(a: &[u8], b: &[u8]) -> u8 {
    for index in 0..a.len().min(b.len()) {
        if a[index] != b[index] {
            return if a[index] < b[index] { 0 } else { 2 };
        }
    }
    (a.len() >= b.len()) as u8 + (a.len() > b.len()) as u8
}

/// The byte at an index. Text ends at its first NUL, so that is what lies beyond it.
#[device]
#[inline(always)]
fn byte(text: &[u8], at: usize) -> u8 {
    if at < text.len() { text[at] } else { 0 }
}

#[device]
#[inline(always)]
fn lower(byte: u8) -> u8 {
    byte | ((byte.wrapping_sub(b'A') < 26) as u8) << 5
}

/// Where the character after the one at an index starts.
#[device]
#[inline(always)]
fn next(text: &[u8], at: usize) -> usize {
    let mut end = at + 1;
    while byte(text, at) >= 0xc0 && byte(text, end) & 0xc0 == 0x80 {
        end += 1;
    }
    end
}

/// `LIKE`, for a pattern of ASCII in lower case. After a mismatch, the latest `%` takes more.
#[device]
#[inline(always)]
fn like(text: &[u8], pattern: &[u8]) -> bool {
    let (mut at, mut part, mut resume) = (0, 0, (0, 0));
    loop {
        let (wanted, found) = (byte(pattern, part), byte(text, at));
        if wanted == b'%' {
            part += 1;
            if part == pattern.len() {
                return true;
            }
            resume = (at, part);
        } else if found == 0 {
            return wanted == 0;
        } else if wanted == b'_' {
            (at, part) = (next(text, at), part + 1);
        } else if wanted == lower(found) {
            (at, part) = (at + 1, part + 1);
        } else if resume.1 == 0 {
            return false;
        } else {
            (at, part) = (next(text, resume.0), resume.1);
            let first = pattern[part];
            while first != b'_' && at < text.len() && lower(text[at]) != first && text[at] != 0 {
                at += 1;
            }
            resume.0 = at;
        }
    }
}

impl Texts {
    pub fn new(device: &Device, strings: &Strings) -> Result<Self> {
        let (bytes, ends) = (
            device.upload(&strings.bytes)?,
            device.upload(&strings.ends)?,
        );
        let has_blobs = strings.iter().any(|string| string[0] == Strings::BLOB);
        Ok(Self {
            bytes,
            ends,
            has_blobs,
        })
    }

    /// For each string, 0, 1 or 2 as it is below, equal to or above one with its kind.
    pub fn compare(&self, other: &[u8]) -> Result<Array> {
        let (device, bytes, ends) = (self.bytes.device(), &self.bytes, &self.ends);
        let other = device.upload(other)?;
        let ranks = device
            .range(0..ends.len())
            .map(kernel!(|i| rank(string(bytes, ends, i), other)));
        Ok(ranks.collect()?.into())
    }

    /// For each string, whether it is like a pattern of ASCII without NULs.
    pub fn like(&self, pattern: &[u8]) -> Result<Array> {
        let (device, bytes, ends) = (self.bytes.device(), &self.bytes, &self.ends);
        let pattern = device.upload(&pattern.to_ascii_lowercase())?;
        let all = device.range(0..ends.len());
        Ok(all
            .map(kernel!(
                |i| like(&string(bytes, ends, i)[1..], pattern) as u8
            ))
            .collect()?
            .into())
    }
}

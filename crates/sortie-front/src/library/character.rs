//! The methods of `char`, and the ASCII methods that it shares with `u8`.

use std::sync::LazyLock;

use crate::{AsConstant, Constant, device};

/// `u8` or `char`.
pub(super) trait Character: Copy {}
impl Character for u8 {}
impl Character for char {}

#[device(std)]
impl<T: Character> T {
    fn is_ascii(&self) -> bool {
        code(*self) < 0x80
    }
    fn is_ascii_digit(&self) -> bool {
        within(code(*self), '0', '9')
    }
    fn is_ascii_uppercase(&self) -> bool {
        within(code(*self), 'A', 'Z')
    }
    fn is_ascii_lowercase(&self) -> bool {
        within(code(*self), 'a', 'z')
    }
    fn is_ascii_alphabetic(&self) -> bool {
        within(code(*self) | CASE, 'a', 'z')
    }
    fn is_ascii_alphanumeric(&self) -> bool {
        self.is_ascii_alphabetic() | self.is_ascii_digit()
    }
    fn is_ascii_hexdigit(&self) -> bool {
        within(code(*self) | CASE, 'a', 'f') | self.is_ascii_digit()
    }
    fn is_ascii_graphic(&self) -> bool {
        within(code(*self), '!', '~')
    }
    fn is_ascii_punctuation(&self) -> bool {
        self.is_ascii_graphic() & !self.is_ascii_alphanumeric()
    }
    fn is_ascii_whitespace(&self) -> bool {
        matches!(code(*self), 0x09 | 0x0a | 0x0c | 0x0d | 0x20)
    }
    fn is_ascii_control(&self) -> bool {
        matches!(code(*self), 0..0x20 | 0x7f)
    }
    fn to_ascii_uppercase(&self) -> T {
        intrinsic::cast(code(*self) ^ intrinsic::select(self.is_ascii_lowercase(), CASE, 0))
    }
    fn to_ascii_lowercase(&self) -> T {
        intrinsic::cast(code(*self) ^ intrinsic::select(self.is_ascii_uppercase(), CASE, 0))
    }
    fn make_ascii_uppercase(&mut self) {
        *self = self.to_ascii_uppercase();
    }
    fn make_ascii_lowercase(&mut self) {
        *self = self.to_ascii_lowercase();
    }
    fn eq_ignore_ascii_case(&self, other: &T) -> bool {
        code(self.to_ascii_lowercase()) == code(other.to_ascii_lowercase())
    }
}

#[device(std)]
impl char {
    fn from_u32(i: u32) -> Option<char> {
        if matches!(i, 0..0xd800 | 0xe000..0x11_0000) {
            Some(intrinsic::cast(i))
        } else {
            None
        }
    }

    fn from_digit(num: u32, radix: u32) -> Option<char> {
        assert!(radix <= 36, "from_digit: radix is too high (maximum 36)");
        let zero = intrinsic::select(num < 10, '0' as u32, 'a' as u32 - 10);
        if num < radix {
            Some(intrinsic::cast(zero.wrapping_add(num)))
        } else {
            None
        }
    }

    fn to_digit(self, radix: u32) -> Option<u32> {
        assert!(
            matches!(radix, 2..=36),
            "to_digit: invalid radix -- radix must be in the range 2 to 36 inclusive"
        );
        let letter = (self as u32 | CASE).wrapping_sub('a' as u32 - 10);
        let digit = intrinsic::select(self.is_ascii_digit(), self as u32 & 0xf, letter);
        (self.is_ascii_alphanumeric() & (digit < radix)).then_some(digit)
    }

    fn is_digit(self, radix: u32) -> bool {
        self.to_digit(radix).is_some()
    }
    fn is_alphabetic(self) -> bool {
        self.is_ascii_alphabetic() || beyond_ascii(self, intrinsic::same(ALPHABETIC))
    }
    fn is_numeric(self) -> bool {
        self.is_ascii_digit() || beyond_ascii(self, intrinsic::same(NUMERIC))
    }
    fn is_alphanumeric(self) -> bool {
        self.is_alphabetic() || self.is_numeric()
    }
    fn is_lowercase(self) -> bool {
        self.is_ascii_lowercase() || beyond_ascii(self, intrinsic::same(LOWERCASE))
    }
    fn is_uppercase(self) -> bool {
        self.is_ascii_uppercase() || beyond_ascii(self, intrinsic::same(UPPERCASE))
    }
    fn is_control(self) -> bool {
        matches!(self as u32, 0..0x20 | 0x7f..0xa0)
    }
    fn is_whitespace(self) -> bool {
        matches!(self as u32, 0x09..=0x0d | 0x20 | 0x85 | 0xa0 | 0x1680 | 0x2000..=0x200a)
            | matches!(self as u32, 0x2028 | 0x2029 | 0x202f | 0x205f | 0x3000)
    }
    fn len_utf8(self) -> usize {
        match self as u32 {
            0..0x80 => 1,
            0x80..0x800 => 2,
            0x800..0x1_0000 => 3,
            _ => 4,
        }
    }
    fn len_utf16(self) -> usize {
        intrinsic::select((self as u32) < 0x1_0000, 1, 2)
    }
}

/// The bit that tells a small ASCII letter from its capital.
const CASE: u32 = 0x20;

#[device(std)]
fn code<T: Character>(c: T) -> u32 {
    intrinsic::cast(c)
}

#[device(std)]
fn within(code: u32, first: char, last: char) -> bool {
    code.wrapping_sub(first as u32) <= last as u32 - first as u32
}

/// One of Unicode's classes as std has it: the codes past ASCII at which its runs start and end.
struct Class(LazyLock<Vec<u32>>);

static ALPHABETIC: Class = Class(LazyLock::new(|| edges(char::is_alphabetic)));
static NUMERIC: Class = Class(LazyLock::new(|| edges(char::is_numeric)));
static LOWERCASE: Class = Class(LazyLock::new(|| edges(char::is_lowercase)));
static UPPERCASE: Class = Class(LazyLock::new(|| edges(char::is_uppercase)));

fn edges(holds: fn(char) -> bool) -> Vec<u32> {
    let mut inside = false;
    let changes = |&c: &char| std::mem::replace(&mut inside, holds(c)) != inside;
    ('\u{80}'..=char::MAX)
        .filter(changes)
        .map(u32::from)
        .collect()
}

impl AsConstant for Class {
    fn as_constant(&self) -> Constant {
        (&self.0[..],).as_constant()
    }
}

#[device(std)]
fn beyond_ascii(c: char, (edges,): (&[u32],)) -> bool {
    !c.is_ascii() && edges.partition_point(|&edge| edge <= c as u32) % 2 == 1
}

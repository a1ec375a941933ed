//! Which bytes make each number.

use super::{Number, Unsigned};
use crate::device;

/// An unsigned integer of a fixed width, and its bytes from the lowest.
#[device(std)]
pub trait Word: Unsigned {
    type Bytes;
    fn split(self) -> Self::Bytes;
    fn join(bytes: Self::Bytes) -> Self;
}

/// A number, and the word that holds its bits.
pub trait Bytes: Number {
    /// That word.
    type Word: Word;
}

macro_rules! words {
    ($($word:ident, $len:literal, [$($i:literal)*], [$($number:ident)*];)*) => {$(
        #[device(std)]
        impl Word for $word {
            type Bytes = [u8; $len];

            fn split(self) -> [u8; $len] {
                [$(intrinsic::cast(self >> (8 * $i))),*]
            }

            fn join(bytes: [u8; $len]) -> $word {
                $((intrinsic::cast::<u8, $word>(bytes[$i]) << (8 * $i)))|*
            }
        }

        $(impl Bytes for $number {
            type Word = $word;
        })*
    )*};
}

words! {
    u8, 1, [0], [u8 i8];
    u16, 2, [0 1], [u16 i16];
    u32, 4, [0 1 2 3], [u32 i32 f32];
    u64, 8, [0 1 2 3 4 5 6 7], [u64 i64 f64 usize isize];
    u128, 16, [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15], [u128 i128];
}

//! Numbers to and from their bytes. Every device is little-endian.

use crate::device;

use super::{Number, Unsigned};

/// An unsigned integer of a fixed width, and its bytes from the lowest.
#[device(std)]
pub(super) trait Word: Unsigned {
    type Bytes;
    fn split(self) -> Self::Bytes;
    fn join(bytes: Self::Bytes) -> Self;
}

/// A number, and the word that holds its bits.
pub(super) trait Bytes: Number {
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

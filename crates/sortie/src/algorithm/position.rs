//! The integers that can stand for a place in a buffer.

use crate::device;

/// An unsigned integer, or a reference to one, that is used as an index, an offset or a bin.
#[device]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index",
    note = "use an unsigned integer"
)]
pub trait Position: Copy {
    /// It as a `usize`.
    fn position(self) -> usize;
}

#[device]
impl<P: Position> Position for &P {
    #[inline(always)]
    fn position(self) -> usize {
        P::position(*self)
    }
}

macro_rules! positions {
    ($($integer:ident)*) => {$(
        #[device]
        impl Position for $integer {
            #[inline(always)]
            fn position(self) -> usize {
                self as usize
            }
        }
    )*};
}
positions!(u8 u16 u32 u64 usize);

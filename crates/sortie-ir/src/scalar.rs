//! The IR's types, all scalar, and constants of them.

/// The type of a value. `usize` is [`Type::U64`] and `char` is [`Type::U32`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Type {
    /// In memory, one byte that is 0 or 1.
    Bool,
    U8,
    U16,
    U32,
    U64,
    U128,
    I8,
    I16,
    I32,
    I64,
    I128,
    F32,
    F64,
}

impl Type {
    /// The size in memory.
    pub const fn bytes(self) -> u32 {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
            Self::U128 | Self::I128 => 16,
        }
    }

    /// The size in memory, in bits.
    pub const fn bits(self) -> u32 {
        self.bytes() * 8
    }

    /// Whether this is `f32` or `f64`.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether this is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(
            self,
            Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::I128
        )
    }

    /// Whether this is an integer, signed or not.
    pub const fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    /// The unsigned integer of the same size.
    pub const fn unsigned(self) -> Self {
        Self::unsigned_of(self.bytes())
    }

    /// The unsigned integer of 1, 2, 4, 8 or 16 bytes.
    pub(crate) const fn unsigned_of(bytes: u32) -> Self {
        match bytes {
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            8 => Self::U64,
            _ => Self::U128,
        }
    }
}

/// A constant: a type and the bits of a value of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    ty: Type,
    bits: u128,
}

impl Scalar {
    /// Keeps as many of the low `bits` as `ty` holds.
    pub const fn new(ty: Type, bits: u128) -> Self {
        let width = if matches!(ty, Type::Bool) {
            1
        } else {
            ty.bits()
        };
        Self {
            ty,
            bits: bits & (u128::MAX >> (128 - width)),
        }
    }

    /// The type.
    pub const fn ty(self) -> Type {
        self.ty
    }

    /// The bits, extended with zeros.
    pub const fn bits(self) -> u128 {
        self.bits
    }

    /// The bits, extended with copies of the top one.
    pub const fn signed(self) -> i128 {
        let unused = 128 - self.ty.bits();
        (self.bits << unused) as i128 >> unused
    }
}

macro_rules! scalar_from {
    ($($rust:ty => $ty:ident),*) => {$(
        impl From<$rust> for Scalar {
            fn from(value: $rust) -> Self {
                Self::new(Type::$ty, value as u128)
            }
        }
    )*};
}
scalar_from!(bool => Bool, char => U32, u8 => U8, u16 => U16, u32 => U32, u64 => U64, u128 => U128,
    usize => U64, i8 => I8, i16 => I16, i32 => I32, i64 => I64, i128 => I128, isize => I64);

impl From<f32> for Scalar {
    fn from(value: f32) -> Self {
        Self::new(Type::F32, value.to_bits().into())
    }
}

impl From<f64> for Scalar {
    fn from(value: f64) -> Self {
        Self::new(Type::F64, value.to_bits().into())
    }
}

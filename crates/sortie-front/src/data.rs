//! Types that can cross to a device, and how they lie in its memory.

use sortie_ir::{Scalar, Type};

use crate::{AsConstant, Constant};

/// A type that a buffer can hold and a kernel can capture: scalars, and arrays, tuples, options
/// and `#[device]` structs and enums of them.
///
/// A type with no enum inside has Rust's own layout on every device. Rust does not publish the
/// layout of an enum, so a type that holds one is encoded on its way to a device that runs IR.
/// Encoded bytes that are all zero are a valid value of every type.
///
/// # Safety
///
/// `layout`, `SIZE`, `encode` and `decode` must agree, and match Rust's layout where `NATIVE` says
/// so. `#[device]` implements this.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored on a device",
    note = "use numbers, `bool`, `char`, or arrays, tuples, options and `#[device]` types of them \
            that derive `Copy`"
)]
pub unsafe trait Data: AsConstant + Copy + Send + Sync + 'static {
    /// Whether the encoded form is the value's own bytes.
    const NATIVE: bool;
    /// Whether any bits are a valid value: it holds no `bool`, `char` or enum.
    const PLAIN: bool;
    /// The size of the encoded form, a multiple of `ALIGN`.
    const SIZE: usize;
    /// The alignment of the encoded form.
    const ALIGN: usize;

    /// The parts of the encoded form.
    fn layout() -> Layout;
    /// Writes the encoded form to the start of `bytes`, leaving its padding as it was.
    fn encode(&self, bytes: &mut [u8]);
    /// Reads the encoded form at the start of `bytes`.
    fn decode(bytes: &[u8]) -> Self;
}

/// The names in a struct or an enum.
#[derive(Debug)]
pub struct Adt {
    /// The type's name.
    pub name: &'static str,
    /// A struct's fields in the order of their declaration, by name or by position in digits.
    pub fields: &'static [&'static str],
    /// An enum's variants in the order of their declaration. A struct has none.
    pub variants: &'static [Variant],
    /// The `type_name` of a tuple of references to the fields of all its variants.
    pub types: fn() -> &'static str,
    /// Whether `Clone` is derived, so that a clone is a copy of its parts.
    pub derives_clone: bool,
}

impl Adt {
    /// How many variants have a lower discriminant than the one at this index.
    pub const fn rank(&self, index: usize) -> u32 {
        let (mut rank, mut other) = (0, 0);
        while other < self.variants.len() {
            rank += (self.variants[other].discriminant < self.variants[index].discriminant) as u32;
            other += 1;
        }
        rank
    }
}

/// One variant of an enum.
#[derive(Debug)]
pub struct Variant {
    /// Its name.
    pub name: &'static str,
    /// Its fields, as for a struct.
    pub fields: &'static [&'static str],
    /// What `as` gives for it.
    pub discriminant: i128,
}

/// Where the parts of a value lie in a device's memory.
#[derive(Clone, Debug)]
pub enum Layout {
    /// One scalar.
    Scalar(Type),
    /// Elements one after the other.
    Array {
        /// The layout of an element.
        element: Box<Layout>,
        /// The size of an element.
        stride: usize,
        /// The number of elements.
        len: usize,
    },
    /// A struct's fields, or a tuple's if it has no names.
    Struct(Option<&'static Adt>, Vec<Field>),
    /// The index of the variant, of this type and at offset 0, and the fields of each variant.
    Enum(&'static Adt, Type, Vec<Vec<Field>>),
}

/// One field of a [`Layout`]. They are listed in the order of their declaration.
#[derive(Clone, Debug)]
pub struct Field {
    /// Its distance from the start of the value.
    pub offset: usize,
    /// Its own parts.
    pub layout: Layout,
}

/// Each scalar is stored as a number, from which `$decode` makes it if not all of those are valid.
macro_rules! scalars {
    ($($rust:ty: $number:ty => $ty:ident $(, $decode:expr)?;)*) => {$(
        impl AsConstant for $rust {
            fn as_constant(&self) -> Constant {
                Constant::Scalar(Scalar::from(*self))
            }
        }

        // SAFETY: a scalar is its own bytes.
        unsafe impl Data for $rust {
            const NATIVE: bool = true;
            const PLAIN: bool = stringify!($($decode)?).is_empty();
            const SIZE: usize = size_of::<Self>();
            const ALIGN: usize = align_of::<Self>();

            fn layout() -> Layout {
                Layout::Scalar(Type::$ty)
            }

            #[inline]
            fn encode(&self, bytes: &mut [u8]) {
                bytes[..Self::SIZE].copy_from_slice(&<$number>::from(*self).to_ne_bytes());
            }

            #[inline]
            fn decode(bytes: &[u8]) -> Self {
                $(($decode))?(<$number>::from_ne_bytes(*bytes.first_chunk().expect("too few bytes")))
            }
        }
    )*};
}

scalars! {
    u8: u8 => U8; u16: u16 => U16; u32: u32 => U32; u64: u64 => U64; u128: u128 => U128;
    i8: i8 => I8; i16: i16 => I16; i32: i32 => I32; i64: i64 => I64; i128: i128 => I128;
    usize: usize => U64; isize: isize => I64; f32: f32 => F32; f64: f64 => F64;
    bool: u8 => Bool, |byte| byte != 0;
    char: u32 => U32, |code| char::from_u32(code).unwrap_or_default();
}

// SAFETY: elements follow each other in both forms, and a size is a multiple of its alignment.
unsafe impl<T: Data, const N: usize> Data for [T; N] {
    const NATIVE: bool = T::NATIVE;
    const PLAIN: bool = T::PLAIN;
    const SIZE: usize = T::SIZE * N;
    const ALIGN: usize = T::ALIGN;

    fn layout() -> Layout {
        Layout::Array {
            element: Box::new(T::layout()),
            stride: T::SIZE,
            len: N,
        }
    }

    fn encode(&self, bytes: &mut [u8]) {
        for (i, element) in self.iter().enumerate() {
            element.encode(&mut bytes[i * T::SIZE..]);
        }
    }

    fn decode(bytes: &[u8]) -> Self {
        std::array::from_fn(|i| T::decode(&bytes[i * T::SIZE..]))
    }
}

//! What a foreign kernel takes, and whether an argument fits.

use std::fmt;

use sortie_front::Layout;
use sortie_ir::Type;

use crate::Data;

/// A kernel's name and parameters, as its compiler gives them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signature {
    /// Its name in the source.
    pub name: String,
    /// Its name in the binary, which C++ mangles.
    pub symbol: String,
    /// Its parameters in order.
    pub parameters: Vec<Parameter>,
}

/// One parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its type as it was declared, such as `__global const float*`.
    pub declared: String,
    /// Whether it is a value or a pointer.
    pub passing: Passing,
    /// The type of the value, or of what it points to.
    pub element: Element,
}

/// How an argument reaches a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Passing {
    /// By value.
    Value,
    /// As a pointer to a buffer.
    Pointer {
        /// Whether the kernel may write through it.
        writable: bool,
    },
    /// As a pointer to a buffer in OpenCL's `__constant` memory.
    Constant,
    /// As a size of OpenCL's `__local` memory.
    Local,
    /// As 64 bits, which PTX does not say are a pointer or a number.
    Word,
    /// As an image, a sampler or another object that cannot be bound.
    Object,
}

/// A number type of C and of NumPy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Number {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
}

impl Number {
    /// Every one, with its name in OpenCL C.
    pub const ALL: [(Self, &str); 12] = [
        (Self::Bool, "bool"),
        (Self::I8, "char"),
        (Self::U8, "uchar"),
        (Self::I16, "short"),
        (Self::U16, "ushort"),
        (Self::I32, "int"),
        (Self::U32, "uint"),
        (Self::I64, "long"),
        (Self::U64, "ulong"),
        (Self::F16, "half"),
        (Self::F32, "float"),
        (Self::F64, "double"),
    ];

    /// NumPy's letter for its kind (`b`, `i`, `u` or `f`), and its size.
    pub const fn code(self) -> (char, usize) {
        match self {
            Self::Bool => ('b', 1),
            Self::I8 => ('i', 1),
            Self::U8 => ('u', 1),
            Self::I16 => ('i', 2),
            Self::U16 => ('u', 2),
            Self::I32 => ('i', 4),
            Self::U32 => ('u', 4),
            Self::I64 => ('i', 8),
            Self::U64 => ('u', 8),
            Self::F16 => ('f', 2),
            Self::F32 => ('f', 4),
            Self::F64 => ('f', 8),
        }
    }

    /// The one with this [`code`](Self::code).
    pub fn from_code(kind: char, bytes: usize) -> Option<Self> {
        let mut all = Self::ALL.into_iter().map(|(number, _)| number);
        all.find(|number| number.code() == (kind, bytes))
    }

    /// Its size.
    pub const fn bytes(self) -> usize {
        self.code().1
    }

    fn show(self, bytes: &[u8]) -> String {
        let bits = bytes
            .iter()
            .rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let spare = 64 - 8 * bytes.len();
        match self.code() {
            ('f', 2) => half::f16::from_bits(bits as u16).to_string(),
            ('f', 4) => f32::from_bits(bits as u32).to_string(),
            ('f', _) => f64::from_bits(bits).to_string(),
            ('i', _) => ((bits << spare) as i64 >> spare).to_string(),
            _ => bits.to_string(),
        }
    }

    fn of(ty: Type) -> Option<Self> {
        let kind = match ty {
            Type::Bool => 'b',
            _ if ty.is_float() => 'f',
            _ if ty.is_signed() => 'i',
            _ => 'u',
        };
        Self::from_code(kind, ty.bytes() as usize)
    }
}

/// Its name in Rust.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// The type of a value or of a buffer's elements, as far as it can be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Element {
    /// This many numbers in a row: one, or a vector. OpenCL's vectors of three take room for four.
    Numbers(Number, usize),
    /// An integer of this size and either sign: a plain `char`, an enum, or an integer in PTX.
    Integer(usize),
    /// A struct or another type, of which only this size is known.
    Sized(usize),
    /// `void`, or a type that is never defined. Any buffer fits a pointer to it.
    Any,
}

impl Element {
    /// What a Rust type is to C. There is none if it holds an enum, whose layout C cannot know.
    pub fn of<T: Data>() -> Option<Self> {
        fn numbers(layout: &Layout) -> Option<(Number, usize)> {
            match layout {
                Layout::Scalar(ty) => Some((Number::of(*ty)?, 1)),
                Layout::Struct(Some(adt), _) if adt.name == "f16" => Some((Number::F16, 1)),
                Layout::Array { element, len, .. } => numbers(element).map(|(n, k)| (n, k * len)),
                _ => None,
            }
        }
        T::NATIVE.then(|| match numbers(&T::layout()) {
            Some((number, count)) => Self::Numbers(number, count),
            None => Self::Sized(size_of::<T>()),
        })
    }

    /// Its size, if that is known.
    pub const fn bytes(self) -> Option<usize> {
        match self {
            Self::Numbers(number, count) => Some(number.bytes() * count),
            Self::Integer(bytes) | Self::Sized(bytes) => Some(bytes),
            Self::Any => None,
        }
    }

    /// Whether a value of type `given` fits. Behind a pointer, arrays of a number fit that number.
    pub(super) fn accepts(self, given: Self, pointer: bool) -> bool {
        match (self, given) {
            (Self::Any, _) => pointer,
            (Self::Sized(bytes), _) => given.bytes() == Some(bytes),
            (Self::Numbers(wanted, lanes), Self::Numbers(number, count)) => {
                wanted == number && (lanes == count || pointer && lanes == 1)
            }
            (Self::Integer(bytes), Self::Numbers(number, count)) => {
                let (kind, size) = number.code();
                kind != 'f' && size == bytes && (count == 1 || pointer)
            }
            _ => false,
        }
    }

    /// A value of it, for the log.
    pub(super) fn show(self, bytes: &[u8]) -> String {
        let Self::Numbers(number, _) = self else {
            return format!("{bytes:02x?}");
        };
        let numbers = bytes.chunks(number.bytes()).map(|bytes| number.show(bytes));
        Vec::from_iter(numbers).join(",")
    }

    /// The alignment that a kernel may assume of it: a vector's size, up to 16 for a struct.
    pub(super) fn align(self) -> usize {
        let largest = |bytes: usize| 1 << bytes.max(1).trailing_zeros();
        match self {
            Self::Sized(bytes) => largest(bytes).min(16),
            _ => self.bytes().map_or(1, largest),
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Numbers(number, 1) => number.fmt(f),
            Self::Numbers(number, count) => write!(f, "[{number}; {count}]"),
            Self::Integer(bytes) => write!(f, "i{0} or u{0}", 8 * bytes),
            Self::Sized(bytes) => write!(f, "a type of {bytes} bytes"),
            Self::Any => f.write_str("any type"),
        }
    }
}

impl Parameter {
    /// What fits it, in words.
    pub fn wants(&self) -> String {
        let element = self.element;
        match self.passing {
            Passing::Value => format!("a value of {element}"),
            Passing::Pointer { writable: true } => format!("a writable buffer of {element}"),
            Passing::Pointer { .. } | Passing::Constant => format!("a buffer of {element}"),
            Passing::Local => format!("local memory for {element}"),
            Passing::Word => format!("a buffer, or a value of {element}"),
            Passing::Object => "an object that Sortie cannot bind".into(),
        }
    }

    /// What cannot be checked about its argument, if anything.
    pub fn unchecked(&self) -> Option<&'static str> {
        match (self.passing, self.element) {
            (Passing::Word, _) => Some("whether it is a pointer, and to what"),
            (Passing::Object, _) => None,
            (_, Element::Any) => Some("the type of the elements"),
            (_, Element::Sized(_)) => Some("the fields, apart from their total size"),
            (_, Element::Integer(_)) => Some("the sign"),
            (_, Element::Numbers(..)) => None,
        }
    }
}

/// As it was declared.
impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.declared, self.name)
    }
}

/// As it was declared.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let parameters = Vec::from_iter(self.parameters.iter().map(Parameter::to_string));
        write!(f, "{}({})", self.name, parameters.join(", "))
    }
}

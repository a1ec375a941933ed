//! The text of faults and prints, put together on the host from the scalars that a kernel sends.

use std::fmt::{self, Debug, Display, Formatter};

use half::{bf16, f16};
use sortie_ir::{Scalar, Site, Type};

use crate::Adt;

/// A place in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// The file.
    pub file: &'static str,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
}

impl Display for Location {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// What a kernel's faults and prints say, by [`Site`].
#[derive(Default)]
pub struct Messages {
    pub(crate) sites: Vec<Message>,
    /// The strings that the kernel handles as indices.
    pub(crate) texts: Vec<String>,
}

pub(crate) struct Message {
    pub location: Location,
    pub wording: Wording,
    pub forms: Vec<Form>,
}

#[derive(Clone, Copy)]
pub(crate) enum Wording {
    Fixed(&'static str),
    Format(fn(&[Operand]) -> String),
}

/// How one argument of a format is made from a run of scalars.
pub(crate) enum Form {
    Scalar(Type),
    Char,
    Text,
    Struct(Option<&'static Adt>, Vec<Form>),
    /// The variant's index, then the fields of each variant in turn.
    Enum(&'static Adt, Vec<Vec<Form>>),
    List(Vec<Form>),
    /// Too large to send.
    Omitted,
}

impl Messages {
    /// Where a site is.
    pub fn location(&self, site: Site) -> Location {
        self.sites[site.0 as usize].location
    }

    /// What a site says with these operands.
    pub fn text(&self, site: Site, operands: &[u128]) -> String {
        let message = &self.sites[site.0 as usize];
        match message.wording {
            Wording::Fixed(text) => text.into(),
            Wording::Format(format) => format(&self.fill(&message.forms, &mut operands.iter())),
        }
    }

    /// The first site that can give `text`, going by how that starts. It places a native panic
    /// that points into std.
    pub fn find(&self, text: &str) -> Option<Location> {
        let words = |text: &str| text.replace(|c: char| !c.is_alphabetic(), "");
        let sites = (0..self.sites.len() as u32).map(Site);
        let mut alike = sites.filter(|&site| words(&self.text(site, &[])) == words(text));
        alike.next().map(|site| self.location(site))
    }

    fn fill(&self, forms: &[Form], bits: &mut std::slice::Iter<u128>) -> Vec<Operand> {
        let next = |bits: &mut std::slice::Iter<u128>| bits.next().copied().unwrap_or(0);
        let operand = |form: &Form| match form {
            Form::Scalar(ty) => Part::Scalar(Scalar::new(*ty, next(bits))),
            Form::Char => Part::Char(char::from_u32(next(bits) as u32).unwrap_or_default()),
            Form::Text => {
                let text = self.texts.get(next(bits) as usize);
                Part::Text(text.cloned().unwrap_or_default())
            }
            Form::Omitted => Part::Struct("..", &[], Vec::new()),
            Form::List(elements) => Part::List(self.fill(elements, bits)),
            Form::Struct(None, fields) => Part::Struct("", &[], self.fill(fields, bits)),
            Form::Struct(Some(adt), fields) => match (adt.name, &fields[..]) {
                ("f16", [Form::Scalar(Type::U16)]) => Part::F16(f16::from_bits(next(bits) as u16)),
                ("bf16", [Form::Scalar(Type::U16)]) => {
                    Part::Bf16(bf16::from_bits(next(bits) as u16))
                }
                _ => Part::Struct(adt.name, adt.fields, self.fill(fields, bits)),
            },
            Form::Enum(adt, variants) => {
                let index = (next(bits) as usize).min(variants.len() - 1);
                let mut all = Vec::from_iter(variants.iter().map(|v| self.fill(v, bits)));
                let variant = &adt.variants[index];
                Part::Struct(variant.name, variant.fields, all.swap_remove(index))
            }
        };
        forms.iter().map(operand).map(Operand).collect()
    }
}

/// An argument of a format. It formats as the value that it stands for; a struct or an enum, as
/// `#[derive(Debug)]` would have it.
pub struct Operand(Part);

enum Part {
    Scalar(Scalar),
    Char(char),
    F16(f16),
    Bf16(bf16),
    Text(String),
    Struct(&'static str, &'static [&'static str], Vec<Operand>),
    List(Vec<Operand>),
}

impl Operand {
    /// The value as a width or a precision.
    pub fn count(&self) -> usize {
        match self.0 {
            Part::Scalar(scalar) => (scalar.bits() as usize).min(u16::MAX.into()),
            _ => 0,
        }
    }

    fn structure(&self, f: &mut Formatter) -> fmt::Result {
        match &self.0 {
            Part::List(elements) => f.debug_list().entries(elements).finish(),
            Part::Struct("", _, fields) if fields.is_empty() => f.pad("()"),
            Part::Struct(name, names, fields) if names.first().is_some_and(|&n| n != "0") => {
                let mut out = f.debug_struct(name);
                for (name, field) in names.iter().zip(fields) {
                    out.field(name, field);
                }
                out.finish()
            }
            Part::Struct(name, _, fields) => {
                let mut out = f.debug_tuple(name);
                for field in fields {
                    out.field(field);
                }
                out.finish()
            }
            _ => Debug::fmt(self, f),
        }
    }
}

/// Implements formatting traits for integers, and for the other parts that have them.
macro_rules! formats {
    ($($name:ident { $($part:pat => $value:expr),* $(; $($ty:ident => $of:expr),*)? })*) => {$(
        impl fmt::$name for Operand {
            fn fmt(&self, f: &mut Formatter) -> fmt::Result {
                match &self.0 {
                    $($part => fmt::$name::fmt($value, f),)*
                    Part::Scalar(scalar) => match (scalar.ty(), scalar.bits()) {
                        $($((Type::$ty, bits) => fmt::$name::fmt(&$of(bits), f),)*)?
                        (Type::I8, bits) => fmt::$name::fmt(&(bits as i8), f),
                        (Type::I16, bits) => fmt::$name::fmt(&(bits as i16), f),
                        (Type::I32, bits) => fmt::$name::fmt(&(bits as i32), f),
                        (Type::I64, bits) => fmt::$name::fmt(&(bits as i64), f),
                        (Type::I128, bits) => fmt::$name::fmt(&(bits as i128), f),
                        (_, bits) => fmt::$name::fmt(&bits, f),
                    },
                    _ => self.structure(f),
                }
            }
        }
    )*};
}

fn single(bits: u128) -> f32 {
    f32::from_bits(bits as u32)
}

fn double(bits: u128) -> f64 {
    f64::from_bits(bits as u64)
}

fn boolean(bits: u128) -> bool {
    bits != 0
}

formats! {
    Display {
        Part::Char(x) => x, Part::F16(x) => x, Part::Bf16(x) => x, Part::Text(x) => x;
        F32 => single, F64 => double, Bool => boolean
    }
    Debug {
        Part::Char(x) => x, Part::F16(x) => x, Part::Bf16(x) => x, Part::Text(x) => x;
        F32 => single, F64 => double, Bool => boolean
    }
    LowerExp { Part::F16(x) => x, Part::Bf16(x) => x; F32 => single, F64 => double }
    UpperExp { Part::F16(x) => x, Part::Bf16(x) => x; F32 => single, F64 => double }
    LowerHex {}
    UpperHex {}
    Binary {}
    Octal {}
}

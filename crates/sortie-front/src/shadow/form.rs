//! The layout of a struct, a tuple or an enum, worked out from those of its fields.

use sortie_ir::Type;

use crate::{Adt, Data, Field, Layout};

/// A struct or an enum that a kernel can build.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be built on a device",
    note = "if the type is yours, mark it `#[device]`"
)]
pub trait Named {
    const ADT: &'static Adt;
}

/// A type that is [`Data`] because its fields are.
pub trait Compound {
    const FORM: Form;
}

/// One field.
pub struct Part {
    /// Where Rust puts it in a struct.
    offset: usize,
    size: usize,
    align: usize,
    is_native: bool,
    is_plain: bool,
    layout: fn() -> Layout,
}

impl Part {
    pub const fn of<T: Data>(offset: usize) -> Self {
        Self {
            offset,
            size: T::SIZE,
            align: T::ALIGN,
            is_native: T::NATIVE,
            is_plain: T::PLAIN,
            layout: T::layout,
        }
    }
}

/// A type's fields. Unless Rust's layout serves, they are encoded in order, each aligned, after the
/// index of the variant if there is one.
pub struct Form {
    pub adt: Option<&'static Adt>,
    pub is_enum: bool,
    pub is_packed: bool,
    pub native: std::alloc::Layout,
    /// A struct or a tuple has one.
    pub variants: &'static [&'static [Part]],
}

/// What all the fields of all the variants come to.
struct Total {
    end: usize,
    align: usize,
    is_native: bool,
    is_plain: bool,
}

const fn max(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}

impl Form {
    const fn tag(&self) -> Type {
        if self.variants.len() <= 256 {
            Type::U8
        } else {
            Type::U32
        }
    }

    const fn tag_size(&self) -> usize {
        self.tag().bytes() as usize * self.is_enum as usize
    }

    /// Where the first `count` fields of a variant end when they are encoded.
    const fn end(&self, variant: usize, count: usize) -> usize {
        let (mut end, mut field) = (self.tag_size(), 0);
        while field < count {
            let part = &self.variants[variant][field];
            end = end.next_multiple_of(part.align) + part.size;
            field += 1;
        }
        end
    }

    const fn total(&self) -> Total {
        let mut total = Total {
            end: 0,
            align: max(self.tag_size(), 1),
            is_native: !self.is_enum && !self.is_packed,
            is_plain: !self.is_enum,
        };
        let mut variant = 0;
        while variant < self.variants.len() {
            let mut parts = self.variants[variant];
            total.end = max(total.end, self.end(variant, parts.len()));
            while let [part, rest @ ..] = parts {
                total.align = max(total.align, part.align);
                total.is_native &= part.is_native;
                total.is_plain &= part.is_plain;
                parts = rest;
            }
            variant += 1;
        }
        if total.is_native {
            (total.end, total.align) = (self.native.size(), self.native.align());
        }
        total
    }

    pub const fn is_native(&self) -> bool {
        self.total().is_native
    }

    pub const fn is_plain(&self) -> bool {
        self.total().is_plain
    }

    pub const fn align(&self) -> usize {
        self.total().align
    }

    pub const fn size(&self) -> usize {
        self.total().end.next_multiple_of(self.align())
    }

    pub const fn offset(&self, variant: usize, field: usize) -> usize {
        let part = &self.variants[variant][field];
        match !self.is_enum && self.is_native() {
            true => part.offset,
            false => self.end(variant, field).next_multiple_of(part.align),
        }
    }

    pub fn layout(&self) -> Layout {
        let fields = |variant: usize| {
            let parts = self.variants[variant].iter().enumerate();
            Vec::from_iter(parts.map(|(field, part)| Field {
                offset: self.offset(variant, field),
                layout: (part.layout)(),
            }))
        };
        match self.adt {
            Some(adt) if self.is_enum => {
                let variants = (0..self.variants.len()).map(fields);
                Layout::Enum(adt, self.tag(), variants.collect())
            }
            adt => Layout::Struct(adt, fields(0)),
        }
    }

    #[inline]
    pub fn set_variant(&self, bytes: &mut [u8], index: usize) {
        match self.tag_size() {
            0 => {}
            1 => (index as u8).encode(bytes),
            _ => (index as u32).encode(bytes),
        }
    }

    #[inline]
    pub fn variant(&self, bytes: &[u8]) -> usize {
        match self.tag_size() {
            0 => 0,
            1 => u8::decode(bytes).into(),
            _ => u32::decode(bytes) as usize,
        }
    }
}

//! `#[device]`, on each kind of item.

mod adt;
mod derive;
mod function;
mod implementation;
mod traits;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Attribute, Generics, Ident, Item, Type};

use crate::{names, source};

pub use function::Unsupported;

/// What `#[device]` is asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// The item and its shadows.
    User,
    /// The shadows of an item that exists elsewhere with other bodies.
    Shadow,
    /// The shadows of one of std's items.
    Std,
}

/// What surrounds a function.
#[derive(Clone)]
pub struct Context {
    pub mode: Mode,
    pub in_trait: bool,
    /// The type parameters in scope, and `Self` if it depends on one.
    generics: Vec<Ident>,
}

impl Context {
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            in_trait: false,
            generics: Vec::new(),
        }
    }

    /// This context, inside an item with these generics.
    fn with(&self, generics: &Generics) -> Self {
        let mut inner = self.clone();
        let names = generics.type_params().map(|param| param.ident.clone());
        inner.generics.extend(names);
        inner
    }

    /// The context inside an `impl` of a type, or else inside a trait.
    fn inside(mode: Mode, generics: &Generics, self_ty: Option<&Type>) -> Self {
        let mut inner = Self::new(mode).with(generics);
        inner.in_trait = self_ty.is_none();
        if self_ty.is_none_or(|ty| inner.is_generic(ty)) {
            inner.generics.push(source::hidden("Self"));
        }
        inner
    }

    pub fn is_std(&self) -> bool {
        self.mode == Mode::Std
    }

    /// Whether some syntax depends on a type parameter.
    pub fn is_generic(&self, syntax: &impl ToTokens) -> bool {
        names::mentions(syntax, &|name| self.generics.contains(name))
    }
}

pub fn expand(item: Item, mode: Mode) -> TokenStream {
    match item {
        Item::Fn(item) => function::free(item, mode),
        Item::Impl(item) => implementation::expand(item, mode),
        Item::Trait(item) => traits::expand(item, mode),
        Item::Struct(item) => adt::expand(item.into(), mode),
        Item::Enum(item) => adt::expand(item.into(), mode),
        Item::Type(item) if mode == Mode::Std => adt::tuple(&item),
        // Kernels can use these as they are.
        Item::Const(_) | Item::Static(_) | Item::Type(_) => item.into_token_stream(),
        _ => {
            let why = "`#[device]` goes on a function, a struct, an enum, an `impl` or a trait";
            let error = source::error(item.span(), why);
            quote!(#error #item)
        }
    }
}

/// The attributes of what is generated beside an item that has these.
fn beside(attrs: &[Attribute]) -> TokenStream {
    let (cfgs, allow) = (source::named(attrs, "cfg"), source::allow_lints());
    quote!(#(#cfgs)* #[doc(hidden)] #allow)
}

/// Takes `#[native]` away, which keeps one of std's items as it is, and says if it was there.
fn take_native(attrs: &mut Vec<Attribute>) -> bool {
    let len = attrs.len();
    attrs.retain(|attr| !attr.path().is_ident("native"));
    attrs.len() < len
}

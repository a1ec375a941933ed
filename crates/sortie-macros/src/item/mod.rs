//! `#[device]`, on each kind of item.

mod adt;
mod derive;
mod function;
mod hiding;
mod implementation;
mod traits;
mod unmarked;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Attribute, Generics, Ident, ImplItem, ImplItemFn, Item, ItemImpl, Type};

use crate::{names, source};

pub use function::Unsupported;
pub use hiding::expand as unhidden;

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
    /// What `Self` stands for, if that is one name.
    pub self_name: Option<Ident>,
    /// The type parameters in scope, and `Self` if it depends on one.
    generics: Vec<Ident>,
}

impl Context {
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            self_name: None,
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
        inner.self_name = self_ty.and_then(names::plain);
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
        Item::Trait(item) => traits::expand(item, mode, mode == Mode::User),
        Item::Struct(item) => adt::expand(item.into(), mode),
        Item::Enum(item) => adt::expand(item.into(), mode),
        Item::Type(item) if mode == Mode::Std => adt::tuple(&item),
        Item::Mod(mut module) if module.content.is_some() => {
            for item in module.content.iter_mut().flat_map(|(_, items)| items) {
                *item = Item::Verbatim(inner(item));
            }
            module.into_token_stream()
        }
        // Kernels can use these as they are.
        Item::Const(_) | Item::Static(_) | Item::Type(_) => item.into_token_stream(),
        _ => {
            let why = "`#[device]` goes on a function, a struct, an enum, an `impl`, a trait, or a \
                       module with its items in braces";
            let error = source::error(item.span(), why);
            quote!(#error #item)
        }
    }
}

/// `#[device(slices)]`.
pub fn for_slices(item: syn::ItemTrait) -> TokenStream {
    traits::expand(item, Mode::User, false)
}

/// An item inside a marked function or module is device code, marked or not.
pub fn inner(item: &Item) -> TokenStream {
    let mut item = item.clone();
    let attrs = match &mut item {
        Item::Fn(item) => &mut item.attrs,
        Item::Struct(item) => &mut item.attrs,
        Item::Enum(item) => &mut item.attrs,
        Item::Impl(item) => &mut item.attrs,
        Item::Trait(item) => &mut item.attrs,
        _ => return item.into_token_stream(),
    };
    if attrs
        .iter()
        .any(|attr| names::last(attr.path()) == "device")
    {
        return item.into_token_stream();
    }
    // Rustc expands an attribute only if `#[cfg]` leaves its item in.
    if source::named(attrs, "cfg").next().is_some() {
        return quote!(#[::sortie::device] #item);
    }
    expand(item, Mode::User)
}

fn methods(item: &ItemImpl) -> impl Iterator<Item = &ImplItemFn> {
    item.items.iter().filter_map(|member| match member {
        ImplItem::Fn(method) => Some(method),
        _ => None,
    })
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

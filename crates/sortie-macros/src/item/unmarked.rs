//! Gives the unmarked methods beside a marked type shadows that are errors to call.
//!
//! Such a shadow comes before a trait's exactly where the method does. So it stops what `hiding`
//! cannot see from a trait's side, such as a blanket impl. No macro is shown those methods, so they
//! are read from the type's file, and passed over wherever an attribute could give them shadows.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit::{self, Visit};
use syn::{AttrStyle, Attribute, Ident, ImplItemFn, Item, ItemImpl, Stmt, Type};

use super::methods;
use crate::{names, source};

/// The attributes that neither remove an item nor add to it.
const INERT: &str = "allow cold deny deprecated doc expect inline must_use test track_caller warn";

/// The impls that hold the refusing shadows of the type of this name.
pub fn shadows(name: &Ident) -> TokenStream {
    let text = source::file(name.span()).filter(|text| may_have_any(text, name));
    let Some(file) = text.and_then(|text| syn::parse_file(&text).ok()) else {
        return quote!();
    };
    let mut search = Search {
        name,
        is_rewritten: false,
        found: Vec::new(),
    };
    search.visit_file(&file);
    match &search.found[..] {
        [beside] => refusals(beside),
        _ => quote!(),
    }
}

/// Whether the text may hold an unmarked inherent impl of a type. It saves parsing most files.
fn may_have_any(text: &str, name: &Ident) -> bool {
    let name = name.to_string();
    text.match_indices("impl").any(|(start, _)| {
        let (before, after) = text.split_at(start);
        let header = after.split(['{', ';']).next().unwrap_or_default();
        header.contains(&name)
            && !header.contains(" for ")
            && !before.trim_end().ends_with("#[device]")
    })
}

fn is_inert(attr: &Attribute) -> bool {
    names::among(names::last(attr.path()), INERT)
}

/// Finds each type of a name, with the inherent impls among the same items.
struct Search<'a> {
    name: &'a Ident,
    /// Whether an attribute of an item around this place may change what is in it.
    is_rewritten: bool,
    found: Vec<Vec<&'a ItemImpl>>,
}

impl<'a> Search<'a> {
    fn among(&mut self, items: impl IntoIterator<Item = &'a Item>) {
        let (mut is_defined, mut impls) = (false, Vec::new());
        for item in items {
            match item {
                Item::Struct(item) => is_defined |= item.ident == *self.name,
                Item::Enum(item) => is_defined |= item.ident == *self.name,
                Item::Impl(item) if item.trait_.is_none() && !self.is_rewritten => {
                    let is_own = matches!(&*item.self_ty, Type::Path(ty) if ty.path.segments[0].ident == *self.name);
                    impls.extend(is_own.then_some(item));
                }
                _ => {}
            }
        }
        self.found.extend(is_defined.then_some(impls));
    }
}

impl<'a> Visit<'a> for Search<'a> {
    fn visit_file(&mut self, file: &'a syn::File) {
        self.among(&file.items);
        visit::visit_file(self, file);
    }

    fn visit_item_mod(&mut self, module: &'a syn::ItemMod) {
        visit::visit_item_mod(self, module);
        self.among(module.content.iter().flat_map(|(_, items)| items));
    }

    fn visit_block(&mut self, block: &'a syn::Block) {
        self.among(block.stmts.iter().filter_map(|stmt| match stmt {
            Stmt::Item(item) => Some(item),
            _ => None,
        }));
        visit::visit_block(self, block);
    }

    /// An item's attributes are visited before what it holds.
    fn visit_item(&mut self, item: &'a Item) {
        let around = self.is_rewritten;
        visit::visit_item(self, item);
        self.is_rewritten = around;
    }

    fn visit_attribute(&mut self, attr: &'a Attribute) {
        let is_outer = matches!(attr.style, AttrStyle::Outer);
        self.is_rewritten |= is_outer && !is_inert(attr) && !attr.path().is_ident("cfg");
    }
}

fn refusals(impls: &[&ItemImpl]) -> TokenStream {
    let (unmarked, others): (Vec<&ItemImpl>, Vec<_>) =
        (impls.iter()).partition(|item| item.attrs.iter().all(is_inert));
    // A marked `Clone` has an inherent shadow too.
    let may_have_shadow = |name: &Ident| {
        let mut others = others.iter().flat_map(|item| methods(item));
        name == "clone" || others.any(|other| other.sig.ident == *name)
    };
    let impls = unmarked.iter().map(|item| {
        let bare =
            |it: &&ImplItemFn| it.attrs.iter().all(is_inert) && !may_have_shadow(&it.sig.ident);
        let shadows = methods(item).filter(bare).filter_map(refusal);
        let (ty, (generics, _, clause)) = (&item.self_ty, item.generics.split_for_impl());
        quote!(impl #generics #ty #clause { #(#shadows)* })
    });
    impls.collect()
}

/// It takes `self` as the method does, and any arguments.
fn refusal(method: &ImplItemFn) -> Option<TokenStream> {
    let receiver = match method.sig.receiver() {
        Some(receiver) if receiver.colon_token.is_some() => return None,
        Some(receiver) if receiver.reference.is_none() => Some(quote!(self,)),
        Some(syn::Receiver { mutability, .. }) => Some(quote!(&#mutability self,)),
        None => None,
    };
    let rest = usize::from(receiver.is_some())..method.sig.inputs.len();
    let types = Vec::from_iter(rest.map(|position| format_ident!("__A{position}")));
    let (vis, name) = (&method.vis, names::shadow(&method.sig.ident));
    Some(quote! {
        #[doc(hidden)]
        #vis fn #name<#(#types),*>(#receiver #(_: #types),*) -> __s::hiding::Refusal
        where
            for<'__any> Self: ::core::marker::Sized + __s::hiding::MarkedMethod,
        {
            __s::hiding::Refusal
        }
    })
}

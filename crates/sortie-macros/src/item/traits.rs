//! `#[device] trait`: it gains a shadow for each method and constant.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Block, FnArg, ItemTrait, Signature, TraitItem, parse_quote};

use super::{Context, Mode, beside, function, hiding, take_native};
use crate::bounds::{self, AddMirrors};
use crate::names::{self, MIRRORED};
use crate::source;

/// An impl without shadows would silently run the trait's default methods on a device. It lacks
/// this item too, and rustc shows its name.
pub fn marker() -> TokenStream {
    let attrs = beside(&[]);
    quote!(#attrs fn mark_this_impl_with_device() where for<'__any> Self: Sized)
}

/// An impl for slices has this item, so rustc shows its name if the trait needs `Self: Sized`.
pub fn slices_marker() -> TokenStream {
    let attrs = beside(&[]);
    quote!(#attrs fn mark_the_trait_with_device_slices() where for<'__any> Self: Sized {})
}

/// `keep_dyn` asks that a trait that can be used as `dyn` on the host stay so.
pub fn expand(mut item: ItemTrait, mode: Mode, keep_dyn: bool) -> TokenStream {
    let is_mirror = names::among(&item.ident, MIRRORED);
    if is_mirror && mode == Mode::User {
        let why = "a device takes a trait of this name for std's: rename it";
        let error = source::error(item.ident.span(), why);
        return quote!(#error #item);
    }
    if is_mirror {
        let message = format!("`{}` of `{{Self}}` cannot run on a device", item.ident);
        item.attrs.push(parse_quote! {
            #[diagnostic::on_unimplemented(
                message = #message,
                note = "mark its `impl` `#[device]`, or if it is derived, put `#[device]` above \
                        `#[derive]`",
                note = "a generic host function that holds a kernel needs `#[device(bounds)]`"
            )]
        });
    } else {
        bounds::add_mirrors(&mut item.supertraits);
        AddMirrors.visit_generics_mut(&mut item.generics);
    }
    let defaults = (mode == Mode::User).then(|| hiding::defaults(&item));
    let context = Context::inside(mode, &item.generics, None);
    let sized = keep_dyn && item.items.iter().all(allows_dyn);
    let shadow = |attrs: &[Attribute], real: &Signature, block: Option<&Block>| {
        let mut signature = function::signature(real);
        if sized {
            let clause = signature.generics.make_where_clause();
            clause.predicates.push(parse_quote!(Self: Sized));
        }
        let body = block.map(|block| function::body(&context, attrs, real, block));
        let (attrs, body) = (beside(attrs), body.unwrap_or(quote!(;)));
        TraitItem::Verbatim(quote!(#attrs #signature #body))
    };
    let (name, (_, arguments, _)) = (&item.ident, item.generics.split_for_impl());
    let mut members = Vec::new();
    for mut member in std::mem::take(&mut item.items) {
        match &mut member {
            TraitItem::Fn(method) => {
                if !take_native(&mut method.attrs) {
                    members.push(shadow(&method.attrs, &method.sig, method.default.as_ref()));
                    if mode != Mode::User {
                        continue;
                    }
                }
                if let Some(block) = &mut method.default {
                    function::adjust(&mut method.attrs, block);
                }
            }
            TraitItem::Const(constant) => {
                let (is_native, ident, ty) = (
                    take_native(&mut constant.attrs),
                    &constant.ident,
                    &constant.ty,
                );
                if !is_native {
                    let path = quote!(<Self as #name #arguments>::#ident);
                    let body = constant.default.as_ref();
                    let body = body.map(|(_, e)| function::getter_body(&context, path, ty, e));
                    let getter = function::getter(ident, ty);
                    members.push(shadow(&constant.attrs, &getter, body.as_ref()));
                }
            }
            TraitItem::Type(ty) => AddMirrors.visit_trait_item_type_mut(ty),
            TraitItem::Macro(call) => {
                member = TraitItem::Verbatim(super::implementation::opaque_items(&call.mac));
            }
            _ => {}
        }
        members.push(member);
    }
    if mode == Mode::User {
        let (marker, needed) = (marker(), !members.is_empty());
        let end = if needed { quote!(;) } else { quote!({}) };
        let slices = (!sized || !needed).then(slices_marker);
        members.push(TraitItem::Verbatim(quote!(#marker #end #slices)));
    }
    item.items = members;
    quote!(#item #defaults)
}

/// Whether an item leaves its trait usable as `dyn` on the host. The shadows must then do so too,
/// at the price of needing `Self: Sized`.
fn allows_dyn(member: &TraitItem) -> bool {
    let TraitItem::Fn(method) = member else {
        return !matches!(member, TraitItem::Const(_));
    };
    let signature = &method.sig;
    let opts_out = names::mentions(&signature.generics.where_clause, &|name| name == "Sized");
    let generic = signature.generics.type_params().next().is_some()
        || names::mentions(signature, &|word| word == "impl");
    opts_out || (matches!(signature.inputs.first(), Some(FnArg::Receiver(_))) && !generic)
}

//! `#[device] impl`: shadows beside its methods, in a mirror, or in an extension trait.

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Ident, ImplItem, ItemImpl, Path, Signature, Type, Visibility, parse_quote};

use super::{Context, Mode, beside, function, hiding, take_native, traits};
use crate::bounds::{self, AddMirrors};
use crate::names::{self, HOST_ONLY, MIRRORED};
use crate::source;

/// Std's traits that Rust calls unasked.
const IMPLICIT: &str = "Drop Deref DerefMut";

/// The shadow of one item of an impl.
struct Shadow {
    attrs: TokenStream,
    vis: Visibility,
    signature: Signature,
    body: TokenStream,
}

impl ToTokens for Shadow {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (attrs, vis, signature, body) = (&self.attrs, &self.vis, &self.signature, &self.body);
        tokens.extend(quote!(#attrs #vis #signature #body));
    }
}

pub fn expand(mut item: ItemImpl, mode: Mode) -> TokenStream {
    let is = |path: &Path, list| names::is_std(path, path.segments.len(), list);
    let hiding = match &item.trait_ {
        Some((_, path, _)) if mode == Mode::User && !is(path, HOST_ONLY) && !is(path, IMPLICIT) => {
            hiding::check_impl(&item, path)
        }
        _ => quote!(),
    };
    let shadows = match item.trait_.clone().map(|(_, path, _)| path) {
        None if mode == Mode::Std => extension(&mut item),
        None => {
            let markers = hiding::mark_methods(&item);
            inherent(&mut item, mode, markers)
        }
        Some(path) if is(&path, HOST_ONLY) => quote!(),
        Some(path) if is(&path, IMPLICIT) => {
            let name = names::last(&path);
            let why = format!("a device cannot call `{name}` by itself: write a method instead");
            source::error(name.span(), &why)
        }
        Some(path) if is(&path, "Clone") && mode == Mode::User => written_clone(&item),
        Some(path) if is(&path, MIRRORED) => mirror(&mut item, &path, mode),
        Some(_) => {
            let item = of_device_trait(item, mode);
            return quote!(#item #hiding);
        }
    };
    if mode != Mode::User {
        return shadows;
    }
    adjust(&mut item);
    quote!(#item #shadows #hiding)
}

fn adjust(item: &mut ItemImpl) {
    for member in &mut item.items {
        if let ImplItem::Fn(method) = member {
            function::adjust(&mut method.attrs, &mut method.block);
        }
    }
}

/// The error for a macro among the items of an impl or a trait.
pub fn opaque_items(call: &syn::Macro) -> TokenStream {
    let why = "`#[device]` cannot see inside this macro: let the macro make the whole item";
    source::error(call.path.span(), why)
}

/// The shadows of an impl's methods and constants, and its items that have none by request.
fn shadows(item: &mut ItemImpl, mode: Mode) -> (Vec<Shadow>, TokenStream) {
    let context = Context::inside(mode, &item.generics, Some(&item.self_ty));
    let owner = item.trait_.as_ref().map(|(_, path, _)| quote!(as #path));
    let (mut shadows, mut others) = (Vec::new(), TokenStream::new());
    for member in &mut item.items {
        let (attrs, vis, real, block) = match member {
            ImplItem::Fn(method) => {
                if take_native(&mut method.attrs) {
                    method.to_tokens(&mut others);
                    continue;
                }
                let (real, block) = (method.sig.clone(), method.block.clone());
                (&method.attrs, &method.vis, real, block)
            }
            ImplItem::Const(constant) => {
                let native = take_native(&mut constant.attrs);
                if mode != Mode::User && owner.is_some() {
                    constant.to_tokens(&mut others);
                }
                if native || (owner.is_none() && !context.is_generic(&item.self_ty)) {
                    continue;
                }
                let (name, ty, value) = (&constant.ident, &constant.ty, &constant.expr);
                // One of std's traits has no constants, but its mirror may.
                let path = match mode {
                    Mode::Std => quote!(Self::#name),
                    _ => quote!(<Self #owner>::#name),
                };
                let block = function::getter_body(&context, path, ty, value);
                let getter = function::getter(name, ty);
                (&constant.attrs, &constant.vis, getter, block)
            }
            ImplItem::Macro(call) => {
                others.extend(opaque_items(&call.mac));
                continue;
            }
            _ => continue,
        };
        shadows.push(Shadow {
            attrs: beside(attrs),
            vis: vis.clone(),
            signature: function::signature(&real),
            body: function::body(&context, attrs, &real, &block),
        });
    }
    (shadows, others)
}

/// Mirror bounds go on each method, so that auto-deref stops where it does for the real one.
fn with_mirror_bounds(item: &mut ItemImpl, mode: Mode) -> (Vec<Shadow>, TokenStream) {
    let predicates = bounds::mirrored_predicates(&item.generics);
    let (mut shadows, others) = shadows(item, mode);
    for shadow in &mut shadows {
        let clause = shadow.signature.generics.make_where_clause();
        clause.predicates.extend(predicates.iter().cloned());
    }
    (shadows, others)
}

fn inherent(item: &mut ItemImpl, mode: Mode, more: TokenStream) -> TokenStream {
    let (shadows, others) = with_mirror_bounds(item, mode);
    let (attrs, ty) = (beside(&item.attrs), &item.self_ty);
    let (generics, _, clause) = item.generics.split_for_impl();
    quote!(#attrs impl #generics #ty #clause { #(#shadows)* #others #more })
}

/// Shadows for a type of another crate go in a trait that is made for them.
fn extension(item: &mut ItemImpl) -> TokenStream {
    let mut hasher = DefaultHasher::new();
    item.to_token_stream().to_string().hash(&mut hasher);
    let name = format_ident!("Shadows{:016x}", hasher.finish());
    let (mut shadows, others) = with_mirror_bounds(item, Mode::Std);
    let (attrs, ty) = (beside(&item.attrs), &item.self_ty);
    let declarations = shadows.iter_mut().map(|shadow| {
        shadow.vis = Visibility::Inherited;
        ReplaceSelf(ty).visit_signature_mut(&mut shadow.signature);
        let (attrs, signature) = (&shadow.attrs, &shadow.signature);
        quote!(#attrs #signature;)
    });
    let declarations = TokenStream::from_iter(declarations);
    let (generics, arguments, clause) = item.generics.split_for_impl();
    let contested = contested(item, &name);
    quote! {
        #attrs pub trait #name #generics #clause { #declarations }
        #attrs impl #generics #name #arguments for #ty #clause { #(#shadows)* #others }
        #contested
    }
}

/// A number's own method comes before a trait's, but their shadows are both in traits. So the first
/// is offered again in two ways that a user's trait cannot match: on `Own`, and under another name.
fn contested(item: &ItemImpl, holder: &Ident) -> TokenStream {
    let is_number = |bound: &Ident| names::among(bound, "Int Signed Unsigned Float Half");
    let (attrs, ty) = (beside(&item.attrs), &item.self_ty);
    if names::plain(ty).is_none() || !names::mentions(&item.generics, &is_number) {
        return quote!();
    }
    let (generics, arguments, clause) = item.generics.split_for_impl();
    let methods = item.items.iter().filter_map(|member| match member {
        ImplItem::Fn(method) if names::is_contested(&method.sig.ident) => Some(&method.sig),
        _ => None,
    });
    let methods = methods.map(|real| {
        let mut shadow = function::signature(real);
        ReplaceSelf(ty).visit_signature_mut(&mut shadow);
        let rest = (1..shadow.inputs.len()).map(function::parameter);
        let (name, receiver) = (&shadow.ident, quote!(::sortie::__private::never()));
        let body = quote!({ <#ty as #holder #arguments>::#name(#receiver, #(#rest),*) });
        let mut renamed = shadow.clone();
        renamed.ident = names::own_shadow(&real.ident);
        (quote!(#shadow #body), quote!(#renamed #body))
    });
    let (wrapped, renamed): (TokenStream, TokenStream) = methods.unzip();
    let owners = [
        ("Own", wrapped, quote!(::sortie::__private::Own<#ty>)),
        ("Renamed", renamed, quote!(#ty)),
    ];
    let traits = owners.map(|(suffix, methods, owner)| {
        let name = format_ident!("{holder}{suffix}");
        quote! {
            #attrs pub trait #name #generics: Sized #clause { #methods }
            #attrs impl #generics #name #arguments for #owner #clause {}
        }
    });
    quote!(#(#traits)*)
}

/// Spells `Self` out, for a trait in which it would be any type at all.
pub struct ReplaceSelf<'a>(pub &'a Type);

impl VisitMut for ReplaceSelf<'_> {
    fn visit_receiver_mut(&mut self, _: &mut syn::Receiver) {}

    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if let Type::Path(path) = ty
            && path.qself.is_none()
            && path.path.segments[0].ident == "Self"
        {
            let (own, rest) = (self.0, path.path.segments.iter().skip(1));
            *ty = parse_quote!(#own #(::#rest)*);
        }
    }
}

/// One of std's traits cannot gain shadows, so they go in its mirror.
pub fn mirror(item: &mut ItemImpl, path: &Path, mode: Mode) -> TokenStream {
    let segment = path.segments.last().expect("a path has a segment");
    let mut copy = item.clone();
    if mode == Mode::User && segment.ident.to_string().ends_with("Iterator") {
        // The other methods must give what these do, and on a device they are made from them.
        copy.items.retain(|member| {
            matches!(member, ImplItem::Fn(method) if names::among(&method.sig.ident, names::ITERATION))
        });
    }
    let (shadows, others) = shadows(&mut copy, mode);
    AddMirrors.visit_generics_mut(&mut copy.generics);
    let (attrs, ty, mirror) = (beside(&item.attrs), &item.self_ty, bounds::mirror(segment));
    let (generics, _, clause) = copy.generics.split_for_impl();
    let index = &segment.arguments;
    let indexed = (segment.ident == "Index").then(|| {
        quote! {
            #attrs impl #generics ::sortie::__private::Indexed #index for #ty #clause {
                fn fact() -> ::sortie::__private::Fact {
                    use ::sortie::__private::{Indexing, ReadOnly, Writable};
                    let indexing: Indexing #index = Indexing::NEW;
                    (&&indexing.on::<Self>()).fact()
                }
            }
        }
    });
    quote!(#attrs impl #generics #mirror for #ty #clause { #(#shadows)* #others } #indexed)
}

/// Every type has the mirror of `Clone`, which copies it. An inherent shadow comes before that.
fn written_clone(item: &ItemImpl) -> TokenStream {
    let mut copy = item.clone();
    copy.trait_ = None;
    for member in &mut copy.items {
        if let ImplItem::Fn(method) = member {
            method.vis = parse_quote!(pub);
        }
    }
    inherent(&mut copy, Mode::User, quote!())
}

fn of_device_trait(mut item: ItemImpl, mode: Mode) -> TokenStream {
    let (shadows, others) = shadows(&mut item, mode);
    AddMirrors.visit_generics_mut(&mut item.generics);
    let mut more = quote!(#(#shadows)* #others);
    if mode == Mode::User {
        let marker = traits::marker();
        let slices = matches!(*item.self_ty, Type::Slice(_)).then(traits::slices_marker);
        more.extend(quote!(#marker {} #slices));
        adjust(&mut item);
    } else {
        item.items.retain(|m| matches!(m, ImplItem::Type(_)));
    }
    item.items.push(ImplItem::Verbatim(more));
    item.into_token_stream()
}

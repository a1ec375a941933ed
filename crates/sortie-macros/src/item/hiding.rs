//! Refuses an unmarked inherent method that hides a trait's: a device would call the trait's.
//!
//! Rustc does not tell which method a call picks, so each marked impl of a trait looks its methods
//! up by path. `sortie_front::shadow::hiding` has the types that judge what is found.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU32, Ordering};

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Attribute, ConstParam, GenericParam, Generics, Ident, ItemImpl, ItemTrait};
use syn::{
    Lifetime, Path, Signature, Token, TraitItem, Type, Visibility, WherePredicate, parse_quote,
};

use syn::{GenericArgument, PathArguments};

use super::implementation::ReplaceSelf;
use super::{beside, function, methods};
use crate::bounds::AddMirrors;
use crate::names::{self, MIRRORED};
use crate::source::{self, generated};

/// What a type parameter is taken to be, as far as its bounds allow.
const STAND_INS: [&str; 5] = ["f32", "f64", "i32", "u32", "u64"];

/// A method of a trait.
struct Method {
    name: Ident,
    /// Whether its path alone is an expression, with nothing to infer or to prove. If not, it is
    /// written with a `?`.
    is_plain: bool,
}

impl Method {
    fn new(attrs: &[Attribute], signature: &Signature) -> Self {
        let Generics {
            params,
            where_clause,
            ..
        } = &signature.generics;
        Self {
            name: signature.ident.clone(),
            is_plain: params.is_empty()
                && where_clause.is_none()
                && !names::mentions(&signature.inputs, &|word| word == "impl")
                && source::named(attrs, "cfg").next().is_none(),
        }
    }
}

impl ToTokens for Method {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (name, doubt) = (&self.name, (!self.is_plain).then(|| quote!(?)));
        tokens.extend(quote!(#name #doubt));
    }
}

impl Parse for Method {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (name, doubt) = (input.parse()?, input.parse::<Option<Token![?]>>()?);
        let is_plain = doubt.is_none();
        Ok(Self { name, is_plain })
    }
}

/// The methods that come with one of std's traits, and that types often have of their own too.
fn provided(by: &str, span: Span) -> impl Iterator<Item = Method> + use<> {
    let methods = match by {
        "Clone" => "clone",
        "Default" => "default",
        "PartialEq" => "eq ne",
        "PartialOrd" => "partial_cmp lt le gt ge",
        "Ord" => "cmp min max clamp",
        "Iterator" => "count sum product min max last nth skip take step_by map filter find fold",
        _ => "",
    };
    methods.split_whitespace().map(move |name| Method {
        name: Ident::new(name, span),
        is_plain: false,
    })
}

fn marker(method: &Ident) -> Ident {
    format_ident!("{}__is_marked", method, span = method.span())
}

/// What a marked type gains.
pub fn mark_type() -> TokenStream {
    let marked = quote!(::sortie::__private::hiding::Marked);
    quote!(#[doc(hidden)] pub const __MARKED_DEVICE: #marked = #marked;)
}

/// What a marked inherent impl gains.
pub fn mark_methods(item: &ItemImpl) -> TokenStream {
    let marked = quote!(::sortie::__private::hiding::Marked);
    let markers = methods(item).map(|method| {
        let (attrs, vis, name) = (
            beside(&method.attrs),
            &method.vis,
            marker(&method.sig.ident),
        );
        quote!(#attrs #vis const #name: #marked = #marked;)
    });
    markers.collect()
}

/// A macro of the trait's name, through which its impls learn of its default methods.
pub fn defaults(item: &ItemTrait) -> TokenStream {
    static TRAITS: AtomicU32 = AtomicU32::new(0);
    let methods = item.items.iter().filter_map(|member| match member {
        TraitItem::Fn(method) if method.default.is_some() => {
            Some(Method::new(&method.attrs, &method.sig))
        }
        _ => None,
    });
    // An exported macro lies in the crate's root, so each needs a name of its own.
    let mut hasher = DefaultHasher::new();
    let (attrs, vis, name) = (beside(&item.attrs), &item.vis, &item.ident);
    (name, TRAITS.fetch_add(1, Ordering::Relaxed)).hash(&mut hasher);
    let unique = format_ident!("__sortie_trait_{:016x}", hasher.finish());
    let export = matches!(vis, Visibility::Public(_)).then(|| quote!(#[macro_export]));
    quote! {
        #attrs #export
        macro_rules! #unique {
            ($($rest:tt)*) => { ::sortie::__private::unhidden! { #(#methods)*, $($rest)* } };
        }
        #attrs #vis use #unique as #name;
    }
}

/// Checks the methods that a type derives.
pub fn check_derived(generics: &Generics, ty: &Type, traits: &[&str], span: Span) -> TokenStream {
    let methods = traits.iter().flat_map(|by| provided(by, span));
    check(generics, ty, None, methods)
}

/// Checks the methods of an impl of the trait at `path`.
pub fn check_impl(item: &ItemImpl, path: &Path) -> TokenStream {
    let written = methods(item).map(|method| Method::new(&method.attrs, &method.sig));
    let (name, attrs) = (names::last(path), beside(&item.attrs));
    if names::is_std(path, path.segments.len(), MIRRORED) {
        let methods = provided(&name.to_string(), name.span()).chain(written);
        let check = check(&item.generics, &item.self_ty, Some(path), methods);
        return quote!(#attrs const _: () = { #check };);
    }
    let (ty, bare) = (&item.self_ty, without_arguments(path));
    let (generics, _, clause) = item.generics.split_for_impl();
    quote!(#attrs const _: () = {
        #bare! { #(#written)*, impl #generics #path for #ty #clause {} }
    };)
}

fn without_arguments(path: &Path) -> Path {
    let mut path = path.clone();
    for segment in &mut path.segments {
        segment.arguments = PathArguments::None;
    }
    path
}

/// What the macro from [`defaults`] passes on: the default methods, the written ones, and the impl.
pub fn expand(input: ParseStream) -> syn::Result<TokenStream> {
    let list = || -> syn::Result<Vec<Method>> {
        let mut methods = Vec::new();
        while input.parse::<Option<Token![,]>>()?.is_none() {
            methods.push(input.parse()?);
        }
        Ok(methods)
    };
    let (mut defaults, written, item) = (list()?, list()?, input.parse::<ItemImpl>()?);
    for method in &mut defaults {
        method.name.set_span(item.self_ty.span());
    }
    let path = item.trait_.as_ref().map(|(_, path, _)| path);
    let methods = defaults.into_iter().chain(written);
    Ok(check(&item.generics, &item.self_ty, path, methods))
}

/// Looks methods up in a module with no trait in scope, where a name leads to an inherent method or
/// else to a fallback. A module cannot name the impl's bounds, so it is given instances of the type.
fn check(
    generics: &Generics,
    mut ty: &Type,
    path: Option<&Path>,
    methods: impl Iterator<Item = Method>,
) -> TokenStream {
    let methods = BTreeMap::from_iter(methods.map(|method| (method.name.clone(), method)));
    let is_reference = matches!(ty, Type::Reference(_));
    if let Type::Reference(reference) = ty {
        ty = &reference.elem;
    }
    while let Type::Group(group) = ty {
        ty = &group.elem;
    }
    let params = Vec::from_iter(generics.type_params().map(|param| &param.ident));
    let is_foreign = |name: Ident| names::is_primitive(&name) || params.contains(&&name);
    if methods.is_empty()
        || !matches!(ty, Type::Path(_))
        || names::plain(ty).is_some_and(is_foreign)
        || names::mentions(&generics.where_clause, &|word| word == "Self")
        || names::mentions(generics, &|word| word == "Self")
    {
        return quote!();
    }
    let stand_ins = &STAND_INS[..if params.is_empty() {
        1
    } else {
        STAND_INS.len()
    }];
    let probes = Vec::from_iter(stand_ins.iter().map(|name| {
        let name = Ident::new(name, Span::call_site());
        let arguments = params.iter().map(|_| quote!(::core::primitive::#name));
        quote!(__h::Probe<Impl, (#(&'static #arguments,)*)>)
    }));
    let (names, markers) = (methods.keys(), methods.keys().map(marker));
    let checks = methods.keys().map(|name| {
        let marker = marker(name);
        let own = quote!(<$probe as __h::Pick<{ <$probe>::FITS }>>::Is);
        let skip = quote!(!<#own>::__MARKED_DEVICE.holds() || <#own>::#marker.holds());
        quote_spanned!(generated(name.span())=> __h::none(<__h::Unless<{ #skip }, #own, ()>>::#name);)
    });
    let instance = instance(generics, ty);
    let rest = path.filter(|_| !params.is_empty() && !is_reference);
    let rest = rest.map(|path| check_in_scope(generics, ty, path, methods.values()));
    let allow = source::allow_lints();
    quote! {
        #allow
        const _: () = {
            use ::sortie::__private::hiding as __h;
            const _: () = { #instance };
            #rest

            #[no_implicit_prelude]
            mod __hiding {
                use ::sortie::__private::hiding::{self as __h, Unfit as _};

                pub(super) enum Impl {}
                pub(super) const FITS: bool = #(<#probes>::FITS)||*;

                trait Fallback {
                    const __MARKED_DEVICE: __h::Absent = __h::Absent;
                    #(const #names: __h::Absent = __h::Absent;)*
                    #(const #markers: __h::Absent = __h::Absent;)*
                }
                impl<T: ?::core::marker::Sized> Fallback for T {}

                macro_rules! check {
                    ($($probe:ty),*) => { fn check() { $(#(#checks)*)* } };
                }
                check!(#(#probes),*);
            }
        };
    }
}

/// Tells the module what the type is for given type parameters. Each lifetime is taken to be
/// `'static`, and each constant to be 1.
fn instance(generics: &Generics, ty: &Type) -> TokenStream {
    struct Static(Vec<Lifetime>);
    impl VisitMut for Static {
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            if self.0.contains(lifetime) {
                *lifetime = parse_quote!('static);
            }
        }
    }
    let constants =
        generics.const_params().map(|ConstParam { ident, ty, .. }| {
            match names::plain(ty).is_some_and(|ty| ty == "bool") {
                true => quote!(const #ident: bool = true;),
                false => quote!(const #ident: #ty = 1_u8 as _;),
            }
        });
    let mut lifetimes = Static(generics.lifetimes().map(|p| p.lifetime.clone()).collect());
    let mut types = generics.clone();
    types.params = (generics.type_params().cloned().map(GenericParam::Type)).collect();
    lifetimes.visit_generics_mut(&mut types);
    let mut ty = function::with_static_lifetimes(ty);
    lifetimes.visit_type_mut(&mut ty);
    let params = Vec::from_iter(types.type_params().map(|param| &param.ident));
    let (generics, _, clause) = types.split_for_impl();
    // With `for<..>`, a bound on constants that fails is no error.
    let own = clause.iter().flat_map(|clause| &clause.predicates);
    let own = own.map(|bound| match bound {
        WherePredicate::Type(_) if !names::mentions(bound, &|word| word == "for") => {
            quote!(for<'__any> #bound)
        }
        _ => quote!(#bound),
    });
    quote! {
        #(#constants)*
        impl #generics __h::Instance<(#(&'static #params,)*)> for __hiding::Impl
        where
            #(#params: 'static,)*
            #(#own,)*
        {
            type Is = #ty;
        }
    }
}

/// For bounds that no stand-in meets: a path that does not lead to the trait's method must lead to
/// a marked one. This is the second choice, since another trait's method would make it ambiguous.
fn check_in_scope<'a>(
    generics: &Generics,
    ty: &Type,
    path: &Path,
    methods: impl Iterator<Item = &'a Method>,
) -> TokenStream {
    let names = Vec::from_iter(methods.filter(|it| it.is_plain).map(|it| &it.name));
    let markers = Vec::from_iter(names.iter().copied().map(marker));
    let mut path = path.clone();
    ReplaceSelf(ty).visit_path_mut(&mut path);
    // The impl takes for granted what the types in its header need of their lifetimes.
    let arguments = match &path.segments[path.segments.len() - 1].arguments {
        PathArguments::AngleBracketed(list) => Vec::from_iter(&list.args),
        _ => Vec::new(),
    };
    let borrows = |it: &&GenericArgument| {
        matches!(it, GenericArgument::Type(_)) && it.to_token_stream().to_string().contains('\'')
    };
    let borrowing = arguments.into_iter().filter(borrows);
    let own = quote!(__h::Unless<{ __hiding::FITS }, #ty, __Nobody>);
    let checks = names.iter().zip(&markers).map(|(name, marker)| {
        quote_spanned! {generated(name.span())=>
            __h::same(<#own>::#name, <#ty as #path>::#name, (<#own>::__MARKED_DEVICE, <#own>::#marker));
        }
    });
    let import = (path.segments.len() > 1).then(|| without_arguments(&path));
    let (import, mut generics) = (import.iter(), generics.clone());
    AddMirrors.visit_generics_mut(&mut generics);
    let (generics, _, clause) = generics.split_for_impl();
    quote! {
        #(use #import as _;)*
        enum __Nobody {}
        impl __Nobody { #(const #names: () = ();)* }
        trait __Fallback {
            const __MARKED_DEVICE: __h::Absent = __h::Absent;
            #(const #markers: __h::Absent = __h::Absent;)*
        }
        impl<T: ?::core::marker::Sized> __Fallback for T {}
        fn __check #generics (_: &#ty, #(_: &#borrowing),*) #clause {
            loop {}
            #(#checks)*
        }
    }
}

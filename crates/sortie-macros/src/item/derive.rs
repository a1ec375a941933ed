//! The mirrors of derived traits, from the source that a derive stands for.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{ItemFn, parse_quote};

use super::adt::Compound;
use super::{Context, Mode, function};
use crate::source::hidden;

pub fn mirrors(compound: &Compound, derives: &dyn Fn(&'static str) -> bool) -> TokenStream {
    let mut mirrors = TokenStream::new();
    let mut add = |name: &'static str, needs: TokenStream, method: &dyn Fn() -> ItemFn| {
        if !derives(name) {
            return;
        }
        let (name, ItemFn { sig, block, .. }) = (hidden(name), method());
        let mirror = quote!(__s::mirror::#name);
        let header = compound.header(mirror.clone(), mirror, quote!(for<'__any> Self: #needs));
        let context = Context::inside(Mode::Std, &compound.generics, Some(&compound.ty));
        let signature = function::signature(&sig);
        let body = function::body(&context, &[], &sig, &block);
        mirrors.extend(quote!(#header { #signature #body }));
    };
    let (cmp, mirror) = (quote!(::core::cmp), quote!(__s::mirror));
    let equal = quote!(#cmp::Ordering::Equal);
    add("PartialEq", quote!(#cmp::PartialEq), &|| {
        let fields = |a, b, rest| quote!(*#a == *#b && #rest);
        let body = compare(compound, quote!(true), fields, |a, b| quote!(#a == #b));
        parse_quote!(fn eq(&self, other: &Self) -> bool { #body })
    });
    let needs = quote!(#cmp::PartialOrd + #mirror::PartialEq);
    add("PartialOrd", needs, &|| {
        let equal = quote!(::core::option::Option::Some(#equal));
        let body = order(compound, quote!(#cmp::PartialOrd::partial_cmp), equal);
        parse_quote! {
            fn partial_cmp(&self, other: &Self) -> ::core::option::Option<#cmp::Ordering> { #body }
        }
    });
    add("Ord", quote!(#cmp::Ord + #mirror::PartialOrd), &|| {
        let body = order(compound, quote!(#cmp::Ord::cmp), equal.clone());
        parse_quote!(fn cmp(&self, other: &Self) -> #cmp::Ordering { #body })
    });
    add("Default", quote!(::core::default::Default), &|| {
        let mut variants = compound.variants.iter();
        let variant = variants.find(|variant| variant.is_default || !compound.is_enum);
        let default = quote!(::core::default::Default::default());
        let body = variant.map(|variant| variant.with(variant.fields.iter().map(|_| &default)));
        parse_quote!(fn default() -> Self { #body })
    });
    mirrors
}

fn order(compound: &Compound, method: TokenStream, equal: TokenStream) -> TokenStream {
    let fields = |a, b, rest| quote!(match #method(#a, #b) { #equal => #rest, order => order });
    let variants = |a, b| quote!(#method(&#a, &#b));
    compare(compound, equal.clone(), fields, variants)
}

/// Compares `self` with `other`: field by field if they are of one variant that has fields, ending
/// in `equal`, and else by their discriminants.
fn compare(
    compound: &Compound,
    equal: TokenStream,
    fields: impl Fn(TokenStream, TokenStream, TokenStream) -> TokenStream,
    variants: impl Fn(TokenStream, TokenStream) -> TokenStream,
) -> TokenStream {
    // A field of a packed struct must be copied before it is borrowed.
    let (star, and) = compound.is_packed.then(|| (quote!(*), quote!(&))).unzip();
    let with_fields = compound.variants.iter();
    let with_fields = with_fields.filter(|variant| !variant.fields.is_empty() || !compound.is_enum);
    let arms = with_fields.map(|variant| {
        let (left, right) = (variant.names("left"), variant.names("right"));
        let pairs = left.iter().zip(&right);
        let body = pairs.rfold(equal.clone(), |rest, (a, b)| {
            fields(quote!(#and #a), quote!(#and #b), rest)
        });
        let (left, right) = (variant.with(left), variant.with(right));
        quote!((#left, #right) => #body,)
    });
    let rank = |value: TokenStream| {
        let ranks = (0..compound.variants.len()).map(|index| {
            let rank = quote!(const { <Self as __s::Named>::ADT.rank(#index) });
            let index = index as u32;
            quote!(#index => #rank,)
        });
        let explicit = compound.variants.iter().any(|variant| variant.is_explicit);
        match explicit {
            true => quote!((match intrinsic::variant(#value) { #(#ranks)* _ => 0 })),
            false => quote!(intrinsic::variant(#value)),
        }
    };
    let others = compound.is_enum.then(|| {
        let body = variants(rank(quote!(self)), rank(quote!(other)));
        quote!(_ => #body,)
    });
    quote!(match (#star self, #star other) { #(#arms)* #others })
}

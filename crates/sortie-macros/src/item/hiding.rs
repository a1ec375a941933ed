//! Refuses an unmarked inherent method that hides a trait's: a device would call the trait's.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{ConstParam, Generics, Ident, Type};

use super::function;
use crate::names;
use crate::source::{self, generated};

/// The methods that come with one of std's traits, and that types often have of their own too.
pub fn provided(by: &Ident) -> Vec<Ident> {
    let methods = match by.to_string().as_str() {
        "Default" => "default",
        "PartialEq" => "eq ne",
        "PartialOrd" => "lt le gt ge",
        "Ord" => "cmp min max clamp",
        "Iterator" => "count sum min max last",
        _ => "",
    };
    let methods = methods.split_whitespace();
    methods.map(|name| Ident::new(name, by.span())).collect()
}

/// What `#[device]` adds to a type, for [`check`] to know it by.
pub fn mark() -> TokenStream {
    quote!(
        #[doc(hidden)]
        pub const __MARKED_DEVICE: () = ();
    )
}

/// Checks these methods of a type, unless that has a type parameter.
///
/// In a module with no other trait in scope, a name leads to an inherent method, which has no
/// size, or else to a fallback, which has one.
pub fn check(generics: &Generics, ty: &Type, mut methods: Vec<Ident>) -> TokenStream {
    let primitive = names::plain(ty).is_some_and(|name| names::is_primitive(&name));
    if generics.type_params().next().is_some() || primitive || methods.is_empty() {
        return quote!();
    }
    let constants =
        generics.const_params().map(|ConstParam { ident, ty, .. }| {
            match names::plain(ty).is_some_and(|ty| ty == "bool") {
                true => quote!(const #ident: bool = true;),
                false => quote!(const #ident: #ty = 1_u8 as _;),
            }
        });
    methods.sort();
    methods.dedup();
    let ty = function::with_static_lifetimes(ty, true);
    let shadows = Vec::from_iter(methods.iter().map(names::shadow));
    let checks = methods.iter().zip(&shadows).map(|(method, shadow)| {
        let why = format!(
            "this type has its own `{method}`, which hides the trait's but is not device code: \
             mark its `impl` `#[device]`, or rename it"
        );
        quote_spanned! {generated(method.span())=>
            const _: () = ::core::assert!(
                lacks(&<Own>::__MARKED_DEVICE) || lacks(&<Own>::#method) || !lacks(&<Own>::#shadow),
                #why
            );
        }
    });
    let allow = source::allow_lints();
    quote! {
        #allow
        const _: () = {
            #(#constants)*
            impl __hiding::Alias for () {
                type Is = #ty;
            }

            #[no_implicit_prelude]
            mod __hiding {
                pub(super) trait Alias {
                    type Is: ?::core::marker::Sized;
                }
                type Own = <() as Alias>::Is;

                trait Fallback {
                    const __MARKED_DEVICE: u8 = 0;
                    #(const #methods: u8 = 0; const #shadows: u8 = 0;)*
                }
                impl Fallback for Own {}

                const fn lacks<T>(_: &T) -> bool {
                    ::core::mem::size_of::<T>() > 0
                }
                #(#checks)*
            }
        };
    }
}

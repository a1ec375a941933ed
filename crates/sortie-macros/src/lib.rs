//! Sortie's `#[device]` and `kernel!`: from source to a syntax tree and a shadow, and nothing else.

mod body;
mod bounds;
mod captures;
mod item;
mod kernel;
mod names;
mod native;
mod renames;
mod source;
mod wording;

use proc_macro::TokenStream;
use syn::visit_mut::VisitMut;
use syn::{Ident, Item, parse_macro_input};

use item::Mode;

/// Makes a function, struct, enum, `impl` or trait, or each of those in a module, usable inside
/// kernels. It stays ordinary Rust everywhere else.
///
/// Write it above any `#[derive]`, so that it sees what is derived.
///
/// `#[device(bounds)]` is for a generic host function whose kernels use a bound such as `T: Add`:
/// it makes that bound ask for device code too, and changes nothing else.
///
/// `#[device(slices)]` is for a trait that slices implement. It cannot then be used as `dyn`.
#[proc_macro_attribute]
pub fn device(arguments: TokenStream, input: TokenStream) -> TokenStream {
    let expanded = expand(arguments, input.clone());
    let with_input = |error: syn::Error| [error.into_compile_error().into(), input];
    expanded.unwrap_or_else(|error| TokenStream::from_iter(with_input(error)))
}

fn expand(arguments: TokenStream, input: TokenStream) -> syn::Result<TokenStream> {
    let (argument, mut item) = (syn::parse::<Option<Ident>>(arguments)?, syn::parse(input)?);
    native::Regroup.visit_item_mut(&mut item);
    let expanded = match (argument, item) {
        (None, item) => item::expand(item, Mode::User),
        (Some(name), item) if name == "std" => item::expand(item, Mode::Std),
        (Some(name), item) if name == "shadow" => item::expand(item, Mode::Shadow),
        (Some(name), item) if name == "bounds" => bounds::expand(item),
        (Some(name), Item::Trait(item)) if name == "slices" => item::for_slices(item),
        (Some(name), _) => {
            let why = "write `#[device]`, `#[device(bounds)]`, or on a trait `#[device(slices)]`";
            return Err(syn::Error::new(name.span(), why));
        }
    };
    Ok(expanded.into())
}

/// Turns a closure into a kernel, which runs on any device.
///
/// What it captures becomes its arguments: a buffer is a slice inside it, and any other value is
/// copied. The functions that it calls must be std's or marked `#[device]`.
#[proc_macro]
pub fn kernel(input: TokenStream) -> TokenStream {
    kernel::expand(parse_macro_input!(input as kernel::Input).0).into()
}

/// Checks that no unmarked method hides one of a trait's. The macro beside each marked trait calls it.
#[doc(hidden)]
#[proc_macro]
pub fn unhidden(input: TokenStream) -> TokenStream {
    parse_macro_input!(input with item::unhidden).into()
}

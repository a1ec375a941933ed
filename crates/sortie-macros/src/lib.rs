//! Sortie's `#[device]` and `kernel!`: from source to a syntax tree and a shadow, and nothing else.

mod body;
mod bounds;
mod captures;
mod item;
mod kernel;
mod names;
mod native;
mod source;
mod wording;

use proc_macro::TokenStream;
use syn::parse_macro_input;

/// Makes a function, struct, enum, `impl` or trait usable inside kernels. It stays ordinary Rust
/// everywhere else.
///
/// Write it above any `#[derive]`, so that it sees what is derived.
///
/// `#[device(bounds)]` is for a generic host function whose kernels use a bound such as `T: Add`:
/// it makes that bound ask for device code too, and changes nothing else.
#[proc_macro_attribute]
pub fn device(arguments: TokenStream, input: TokenStream) -> TokenStream {
    let item = parse_macro_input!(input as syn::Item);
    let argument = parse_macro_input!(arguments as Option<syn::Ident>);
    let mode = match argument {
        None => item::Mode::User,
        Some(name) if name == "std" => item::Mode::Std,
        Some(name) if name == "shadow" => item::Mode::Shadow,
        Some(name) if name == "bounds" => return bounds::expand(item).into(),
        Some(name) => {
            let error = source::error(name.span(), "write `#[device]` or `#[device(bounds)]`");
            return quote::quote!(#error #item).into();
        }
    };
    item::expand(item, mode).into()
}

/// Turns a closure into a kernel, which runs on any device.
///
/// What it captures becomes its arguments: a buffer is a slice inside it, and any other value is
/// copied. The functions that it calls must be std's or marked `#[device]`.
#[proc_macro]
pub fn kernel(input: TokenStream) -> TokenStream {
    kernel::expand(parse_macro_input!(input as kernel::Input).0).into()
}

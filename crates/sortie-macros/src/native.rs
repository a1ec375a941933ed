//! The little that the macros change in the code that runs natively.

use syn::visit_mut::VisitMut;
use syn::{Attribute, Macro, parse_quote};

use crate::names::{among, last};
use crate::source::named;

/// Sends `println!` and its kin through the bound on a launch's output.
pub struct BoundPrints;

impl VisitMut for BoundPrints {
    fn visit_macro_mut(&mut self, call: &mut Macro) {
        let name = last(&call.path);
        if among(name, "print println eprint eprintln") {
            let (name, args) = (name.clone(), call.tokens.clone());
            call.path = parse_quote!(::sortie::__private::bounded);
            call.tokens = parse_quote!(#name, #args);
        }
    }
}

/// The `cpu` device compiles a kernel for several processors, which reaches only what is inlined.
pub fn inline(attrs: &mut Vec<Attribute>) {
    if named(attrs, "inline").next().is_none() {
        attrs.push(parse_quote!(#[inline]));
    }
}

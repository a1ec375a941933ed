//! The shadow of one function, method or associated constant.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use sortie_tree::{self as tree, Binding, Pattern};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Expr, FnArg, Ident, ItemFn, ReturnType, Signature, Type, parse_quote};

use super::{Context, Mode, beside};
use crate::body::{Body, Header};
use crate::bounds::AddMirrors;
use crate::names::Case;
use crate::source::{self, hidden};
use crate::{names, native};

/// A free function's shadow goes in a type of the same name, which follows it through any `use`.
pub fn free(mut item: ItemFn, mode: Mode) -> TokenStream {
    let (attrs, vis, name) = (beside(&item.attrs), &item.vis, &item.sig.ident);
    if names::case(name) != Case::Lower {
        let why = "a device takes such a name for a constructor: write it in lower case";
        let error = source::error(name.span(), why);
        return quote!(#error #item);
    }
    let mut signature = signature(&item.sig);
    signature.ident = Ident::new("device", name.span());
    if names::mentions(&item.sig.output, &|word| word == "impl") {
        signature.output = output(&item.sig, quote!(, ::sortie::__private::Opaque));
    }
    let body = body(&Context::new(mode), &item.attrs, &item.sig, &item.block);
    let shadow = quote! {
        #attrs #vis enum #name {}
        #attrs impl #name {
            #vis #signature #body
        }
    };
    match mode {
        Mode::Shadow => shadow,
        // A call links the shadow to a function, and a helper has no twin in std.
        Mode::Std => {
            let real = &item.sig;
            quote!(#attrs #vis #real { ::core::unreachable!() } #shadow)
        }
        Mode::User => {
            adjust(&mut item.attrs, &mut item.block);
            quote!(#item #shadow)
        }
    }
}

/// Readies a function to run natively.
pub fn adjust(attrs: &mut Vec<Attribute>, block: &mut Block) {
    native::inline(attrs);
    native::BoundPrints.visit_block_mut(block);
}

pub fn parameter(position: usize) -> Ident {
    hidden(&format!("__parameter{position}"))
}

fn output(real: &Signature, more: TokenStream) -> ReturnType {
    let result = match &real.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) if matches!(**ty, Type::Never(_)) => {
            quote!(::sortie::__private::Never)
        }
        ReturnType::Type(_, ty) => {
            let mut ty = ty.clone();
            AddMirrors.visit_type_mut(&mut ty);
            ty.into_token_stream()
        }
    };
    parse_quote!(-> ::sortie::__private::Call<#result, impl ::sortie::__private::Body #more>)
}

/// The signature of a function's shadow.
pub fn signature(real: &Signature) -> Signature {
    let mut shadow = real.clone();
    AddMirrors.visit_signature_mut(&mut shadow);
    shadow.ident = names::shadow(&real.ident);
    shadow.output = output(real, quote!());
    (shadow.constness, shadow.asyncness) = (None, None);
    (shadow.unsafety, shadow.abi) = (None, None);
    for (position, input) in shadow.inputs.iter_mut().enumerate() {
        match input {
            FnArg::Receiver(receiver) if receiver.reference.is_none() => receiver.mutability = None,
            FnArg::Receiver(_) => {}
            FnArg::Typed(typed) => {
                let name = parameter(position);
                *typed.pat = parse_quote!(#name);
            }
        }
    }
    shadow
}

/// The body of a function's shadow.
pub fn body(outer: &Context, attrs: &[Attribute], real: &Signature, block: &Block) -> TokenStream {
    let context = outer.with(&real.generics);
    let mut body = Body::new(&context, real.unsafety.is_some());
    let (mut slots, mut values, mut params) = (Vec::new(), Vec::new(), Vec::new());
    let mut bind = TokenStream::new();
    let facts = Vec::from_iter(real.inputs.iter().map(|_| body.fresh_fact()));
    let result = Some(body.fresh_fact());
    for (position, input) in real.inputs.iter().enumerate() {
        let slot = hidden(&format!("__slot{position}"));
        let (value, pat, pattern) = match input {
            FnArg::Receiver(receiver) => {
                let span = receiver.self_token.span;
                let (value, name) = (Ident::new("self", span), Ident::new("__self", span));
                // Only what is not `mut` keeps its constants.
                let binding = match (&receiver.reference, receiver.mutability) {
                    (None, Some(_)) => Binding::Mut,
                    _ => Binding::Plain,
                };
                let pattern = Pattern::Bind(body.bind(&value, 0), binding, None);
                (value, quote!(#name), pattern)
            }
            FnArg::Typed(typed) => {
                let pat = typed.pat.to_token_stream();
                (parameter(position), pat, body.pattern(&typed.pat))
            }
        };
        bind.extend(quote!(let #pat = #slot.get();));
        params.push((pattern, facts[position]));
        values.push(value);
        slots.push(slot);
    }
    let translated = body.block(block, None);
    let (word, code) = (real.unsafety, translated.code);
    let header = Header {
        name: real.ident.to_string(),
        span: real.ident.span(),
        attrs,
    };
    let tree = tree::Code {
        params,
        result,
        body: translated.tree,
    };
    let result = hidden("__result");
    slots.push(result.clone());
    let tree = body.finish(header, tree, &slots, bind, quote!(#word #code));
    let mut errors = Unsupported::default();
    if context.mode == Mode::User {
        errors.visit_signature(real);
        errors.visit_block(block);
    }
    let errors = errors.0;
    quote! {{
        #errors
        // Only its type is ever used, and rustc checks no lifetimes after this.
        loop {}
        let (#(#slots,)*) = (
            #(::sortie::__private::Slot::of(&#values),)*
            ::sortie::__private::Slot::NEW,
        );
        ::sortie::__private::Call::new(#result, move || #tree)
    }}
}

/// A type with `'static` for each lifetime that is left out.
pub fn with_static_lifetimes(ty: &Type) -> Type {
    struct Static;
    impl VisitMut for Static {
        fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
            reference.lifetime.get_or_insert(parse_quote!('static));
            visit_mut::visit_type_reference_mut(self, reference);
        }

        fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
            if lifetime.ident == "_" {
                *lifetime = parse_quote!('static);
            }
        }
    }
    let mut ty = ty.clone();
    Static.visit_type_mut(&mut ty);
    ty
}

/// An associated constant as a function, for generic code to call.
pub fn getter(name: &Ident, ty: &Type) -> Signature {
    let ty = with_static_lifetimes(ty);
    parse_quote!(fn #name() -> #ty)
}

/// The body of a [`getter`]: the constant at `path`, or if its type is generic, how it is made.
pub fn getter_body(context: &Context, path: TokenStream, ty: &Type, value: &Expr) -> Block {
    match context.is_generic(ty) {
        true => parse_quote!({ #value }),
        false => parse_quote!({ const { #path } }),
    }
}

/// Collects errors for the types that a device has no values of.
#[derive(Default)]
pub struct Unsupported(pub TokenStream);

impl Unsupported {
    fn refuse(&mut self, span: Span, why: &str) {
        self.0.extend(source::error(span, why));
    }
}

impl Visit<'_> for Unsupported {
    fn visit_signature(&mut self, signature: &Signature) {
        if let Some(word) = signature.asyncness {
            self.refuse(word.span, "an `async` function cannot run on a device");
        }
        visit::visit_signature(self, signature);
    }

    fn visit_type(&mut self, ty: &Type) {
        let why = match ty {
            // A marker holds no value of its type.
            Type::Path(ty) if names::last(&ty.path) == "PhantomData" => return,
            Type::TraitObject(_) => "`dyn` cannot run on a device: use a generic or an enum",
            Type::BareFn(_) => "a function pointer cannot run on a device: use `impl Fn`",
            Type::Ptr(_) => "a raw pointer cannot run on a device: use a reference or an index",
            _ => return visit::visit_type(self, ty),
        };
        self.refuse(ty.span(), why);
    }

    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        if names::host_closure(call).is_none() {
            visit::visit_expr_call(self, call);
        }
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}

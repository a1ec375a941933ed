//! Translates a body into its syntax tree and, in step with that, its never-run copy.
//!
//! Facts are numbered as their slots are made. A slot is declared just before its statement, since
//! rustc's time is quadratic in the slots whose types it has yet to infer.

mod block;
mod call;
mod control;
mod expr;
mod macros;
mod operator;
mod path;
mod pattern;
mod scope;

use proc_macro2::{Literal, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use sortie_tree::{self as tree, FactId};
use syn::{Attribute, Ident};

use crate::item::Context;
use crate::source::{self, generated, hidden};

pub use macros::Matches;

/// An expression, translated.
pub struct Out {
    pub tree: tree::Expr,
    /// The never-run copy.
    pub code: TokenStream,
}

fn out(tree: tree::Expr, code: TokenStream) -> Out {
    Out { tree, code }
}

/// Stands for what cannot run on a device.
fn refuse(span: Span, message: &str) -> Out {
    let error = source::error(span, message);
    out(tree::Expr::Tuple(Vec::new()), quote!((#error)))
}

/// The slots of one block.
#[derive(Default)]
struct Slots {
    /// All of them, in the order of their facts.
    names: Vec<Ident>,
    /// What the last few are to be declared as.
    undeclared: Vec<TokenStream>,
}

impl Slots {
    fn declare(&mut self) -> TokenStream {
        let values = std::mem::take(&mut self.undeclared);
        let names = &self.names[self.names.len() - values.len()..];
        match names {
            [] => quote!(),
            _ => quote!(let (#(#names,)*) = (#(#values,)*);),
        }
    }
}

/// Names as a tuple of tuples, none longer than the front end has impls for.
fn nest(names: &[Ident]) -> TokenStream {
    match names {
        [name] => quote!(#name),
        _ => {
            let parts = names.chunks(names.len().div_ceil(8).max(1)).map(nest);
            quote!((#(#parts,)*))
        }
    }
}

/// The state of one function's translation.
pub struct Body<'a> {
    context: &'a Context,
    scope: scope::Scope,
    slots: Slots,
    facts: u32,
    /// How many names have been made up.
    names: u32,
    /// Whether this is inside `unsafe`.
    is_unsafe: bool,
    /// Whether this is inside a pattern that can fail.
    is_refutable: bool,
}

impl<'a> Body<'a> {
    pub fn new(context: &'a Context, is_unsafe: bool) -> Self {
        Self {
            context,
            scope: scope::Scope::default(),
            slots: Slots::default(),
            facts: 0,
            names: 0,
            is_unsafe,
            is_refutable: false,
        }
    }

    fn fresh_name(&mut self, span: Span) -> Ident {
        self.names += 1;
        format_ident!("__t{}", self.names, span = generated(span))
    }

    pub fn fresh_fact(&mut self) -> FactId {
        self.facts += 1;
        FactId(self.facts - 1)
    }

    fn declare_slot(&mut self, value: TokenStream, span: Span) -> Ident {
        let name = self.fresh_name(span);
        self.slots.names.push(name.clone());
        self.slots.undeclared.push(value);
        name
    }

    /// A slot of one of the front end's kinds, for one fact.
    fn slot(&mut self, kind: &str, span: Span) -> (Ident, FactId) {
        let kind = Ident::new(kind, generated(span));
        let value = quote_spanned!(kind.span()=> __s::#kind::NEW);
        (self.declare_slot(value, span), self.fresh_fact())
    }

    /// A slot that is filled with others.
    fn group(&mut self) -> Ident {
        self.declare_slot(quote!(__s::Group::NEW), Span::call_site())
    }

    /// Records the type of some code.
    fn typed(&mut self, code: TokenStream, span: Span) -> (TokenStream, FactId) {
        let (slot, fact) = self.slot("Slot", span);
        (quote!(#slot.is(#code)), fact)
    }

    /// The code that gives the front end's `Tree`.
    ///
    /// `given` are the slots of the facts made before the body, of which the last is the result's.
    /// `bind` takes the parameters out of them.
    pub fn finish(
        mut self,
        header: Header,
        code: tree::Code,
        given: &[Ident],
        bind: TokenStream,
        body: TokenStream,
    ) -> TokenStream {
        let function = tree::Function {
            name: header.name,
            at: source::at(header.span),
            track_caller: source::named(header.attrs, "track_caller").next().is_some(),
            std: self.context.is_std(),
            never_inline: source::lists(header.attrs, "inline", "never"),
            locals: self.scope.locals,
            code,
        };
        let bytes = Literal::byte_string(&function.to_bytes());
        let (result, group, place) = (given.last(), hidden("__group"), hidden("__place"));
        let (declare, slots) = (self.slots.declare(), nest(&self.slots.names));
        let all = nest(&[given, std::slice::from_ref(&group)].concat());
        quote! {{
            use ::sortie::__private::{self as __s, shadows::*};
            let #group = __s::Group::NEW;
            // No code is made for what follows the loop.
            if false {
                loop {}
                #result.returns(|| {
                    loop {}
                    #bind
                    #declare
                    #group.fill(#slots);
                    #body
                });
            }
            let #place = (::core::file!(), ::core::line!(), ::core::column!());
            __s::tree(#bytes, #place, |x| x + 1, ::core::cfg!(debug_assertions), #all)
        }}
    }
}

/// What the tree says about a function as a whole.
pub struct Header<'a> {
    pub name: String,
    pub span: Span,
    pub attrs: &'a [Attribute],
}

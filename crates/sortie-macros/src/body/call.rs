//! Calls of functions, methods, constructors and closures.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use sortie_tree::Expr as Tree;
use syn::{Expr, ExprCall, ExprClosure, ExprPath};

use super::path::{is_free, single};
use super::{Body, Out, out, scope};
use crate::item::Mode;
use crate::names::{self, Case};
use crate::source::{at, bare};

impl Body<'_> {
    pub(super) fn call(&mut self, call: &ExprCall, from: Span) -> Out {
        let path = match bare(&call.func) {
            Expr::Path(path) if !single(path).is_some_and(|name| self.scope.holds(name)) => path,
            _ => {
                let Out { tree, code } = self.expr(&call.func);
                let (args, args_code) = self.list(&call.args, Self::expr);
                let tree = Tree::Apply(Box::new(tree), args, at(from));
                return out(tree, quote!(#code(#args_code)));
            }
        };
        let name = names::last(&path.path);
        let intrinsic = names::qualifier(&path.path).is_some_and(|owner| owner == "intrinsic");
        if let Some(closure) = names::host_closure(call) {
            host(path, closure, from)
        } else if intrinsic && self.context.mode != Mode::User {
            let (args, code) = self.list(&call.args, Self::element);
            let last = path.path.segments.last();
            let (code, fact) = self.typed(quote!(__s::intrinsic::#last(#code)), from);
            out(Tree::Intrinsic(name.to_string(), args, fact), code)
        } else if names::case(name) != Case::Lower {
            let (args, code) = self.list(&call.args, Self::coerced);
            let fields = args.into_iter().enumerate();
            let fields = fields.map(|(position, value)| (position.to_string(), value));
            let mut built =
                self.construct(&path.path, fields.collect(), None, quote!(#path(#code)));
            if !names::among(name, "Some Ok Err Self") && path.qself.is_none() {
                // Only a constructor can be a pattern, so this refuses a function of such a name.
                let (slot, code) = (self.slots.names.last(), built.code);
                built.code = quote!(({ if let #path(..) = #slot.get() {} #code }));
            }
            built
        } else if names::among(name, "size_of align_of") && is_free(path) && call.args.is_empty() {
            self.constant(call)
        } else {
            self.call_path(path, &call.args, from)
        }
    }

    pub(super) fn call_path<'e>(
        &mut self,
        path: &ExprPath,
        args: impl IntoIterator<Item = &'e Expr>,
        from: Span,
    ) -> Out {
        let (args, args_code) = self.list(args, Self::expr);
        let (shadow, span) = (self.shadow_path(path), names::last(&path.path).span());
        // An unsafe function has none of the `Fn` traits, by which it is linked to its shadow.
        let linked = is_free(path) && !self.is_unsafe && args.len() <= 16;
        let (slot, fact) = self.slot(if linked { "Free" } else { "Called" }, span);
        let code = if linked {
            let types = args.iter().map(|_| quote!(_));
            let callee = quote_spanned!(slot.span()=> #slot.link::<(#(#types,)*)>(#shadow, #path));
            quote_spanned!(slot.span()=> #callee(#args_code).result())
        } else if is_free(path) {
            quote_spanned!(slot.span()=> (#shadow)(#args_code).called(#slot))
        } else {
            quote_spanned!(slot.span()=> #shadow(#args_code).called(#slot))
        };
        out(Tree::Call(fact, args, at(from)), code)
    }

    pub(super) fn method(&mut self, call: &syn::ExprMethodCall) -> Out {
        let Out { tree, code } = self.expr(&call.receiver);
        let mut positions = 0..;
        let (mut args, args_code) = self.list(&call.args, |this, arg| {
            let position = positions.next().unwrap_or_default();
            let arity = names::function_argument(&call.method, position, call.args.len());
            match (bare(arg), arity) {
                (Expr::Path(path), Some(arity)) if is_constructor(path, &call.method) => {
                    this.constructor(path, arity)
                }
                _ => this.expr(arg),
            }
        });
        args.insert(0, tree);
        let (slot, fact) = self.slot("Called", call.method.span());
        let (shadow, types) = (names::shadow(&call.method), &call.turbofish);
        let code = match names::is_contested(&call.method) && !self.context.is_std() {
            true => quote_spanned!(slot.span()=> __s::Own::of(&(#code))),
            false => code,
        };
        let code = quote_spanned!(slot.span()=> #code.#shadow #types(#args_code).called(#slot));
        out(Tree::Method(fact, args, at(call.method.span())), code)
    }
}

/// Whether the last argument of a method is a tuple struct or variant, and not a unit variant.
fn is_constructor(path: &ExprPath, method: &syn::Ident) -> bool {
    names::case(names::last(&path.path)) == Case::Camel
        && names::among(
            method,
            "map map_err map_or map_or_else min_by_key max_by_key",
        )
}

/// The body has no slots, but is still checked, for the type of its value.
fn host(path: &ExprPath, closure: &ExprClosure, from: Span) -> Out {
    let (output, body) = (&closure.output, rename_self(closure.body.to_token_stream()));
    let code = quote!(#path(|| #output { loop {} (#body) }));
    out(Tree::Host(at(from)), code)
}

fn rename_self(tokens: TokenStream) -> TokenStream {
    let tokens = Vec::from_iter(tokens);
    let starts_path = |position: usize| {
        let next = tokens.get(position + 1);
        matches!(next, Some(TokenTree::Punct(punct)) if punct.as_char() == ':')
    };
    let renamed = tokens.iter().enumerate().map(|(i, token)| match token {
        TokenTree::Ident(name) if !starts_path(i) => scope::renamed(name).into(),
        TokenTree::Group(group) => {
            let mut renamed = Group::new(group.delimiter(), rename_self(group.stream()));
            renamed.set_span(group.span());
            renamed.into()
        }
        other => other.clone(),
    });
    renamed.collect()
}

//! Blocks and statements.

use std::mem;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use sortie_tree::{self as tree, Binding, Pattern};
use syn::{Attribute, Expr, Pat, Stmt, Type};

use super::{Body, Out, nest, out};
use crate::{item, names, source};

impl Body<'_> {
    pub fn block(&mut self, block: &syn::Block, label: Option<tree::Label>) -> Out {
        let group = self.group();
        let outer = mem::take(&mut self.slots);
        let (mut stmts, mut code) = (Vec::new(), TokenStream::new());
        let (tail, tail_code) = self.scoped(|this| {
            let (leading, tails) = block.stmts.split_at(tail_start(&block.stmts));
            for stmt in leading {
                let (stmt, before, this_code) = this.configured(stmt, Self::statement);
                stmts.extend(stmt);
                code.extend([before, this_code]);
            }
            this.tail(tails, &mut stmts, &mut code)
        });
        let inner = mem::replace(&mut self.slots, outer).names;
        if inner.is_empty() {
            self.slots.names.pop();
            self.slots.undeclared.pop();
        } else {
            let slots = nest(&inner);
            code.extend(quote!(#group.fill(#slots);));
        }
        let tail = tail.map(Box::new);
        let tree = tree::Expr::Block(tree::Block { label, stmts, tail });
        let mut braces = TokenStream::new();
        let inside = |braces: &mut TokenStream| braces.extend([code, tail_code]);
        block.brace_token.surround(&mut braces, inside);
        out(tree, braces)
    }

    /// The value of a block: one expression, or the last of several that `#[cfg]` leaves in.
    fn tail(
        &mut self,
        tails: &[Stmt],
        stmts: &mut Vec<tree::Stmt>,
        code: &mut TokenStream,
    ) -> (Option<tree::Expr>, TokenStream) {
        match tails {
            [] => (None, quote!()),
            [only] if condition(only).is_none() => {
                let value = self.value_of(only);
                code.extend(self.slots.declare());
                (Some(value.tree), value.code)
            }
            _ => {
                let result = self.scope.fresh_local();
                let bind = |value| {
                    let pattern = Pattern::Bind(result, Binding::Plain, None);
                    tree::Stmt::Let(pattern, Some(value), None)
                };
                stmts.push(bind(tree::Expr::Tuple(Vec::new())));
                let mut values = TokenStream::new();
                for tail in tails {
                    let (stmt, before, value) = self.configured(tail, |this, tail| {
                        let Out { tree, code } = this.value_of(tail);
                        (Some(bind(tree)), quote!({ #code }))
                    });
                    stmts.extend(stmt);
                    code.extend(before);
                    values.extend(value);
                }
                (Some(tree::Expr::Local(result)), values)
            }
        }
    }

    fn value_of(&mut self, stmt: &Stmt) -> Out {
        match stmt {
            Stmt::Expr(expr, _) => self.element(expr),
            Stmt::Macro(stmt) => self.macro_call(&stmt.mac),
            _ => unreachable!("only expressions and macros have values"),
        }
    }

    /// Translates a statement under its `#[cfg]`, if any. Gives the code for its slots apart.
    fn configured(
        &mut self,
        stmt: &Stmt,
        translate: impl FnOnce(&mut Self, &Stmt) -> (Option<tree::Stmt>, TokenStream),
    ) -> (Option<tree::Stmt>, TokenStream, TokenStream) {
        let Some(condition) = condition(stmt) else {
            let (stmt, code) = translate(self, stmt);
            return (stmt, self.slots.declare(), code);
        };
        let (group, choice) = (self.group(), self.fresh_fact());
        let declare_group = self.slots.declare();
        let (outer, bound) = (mem::take(&mut self.slots), self.scope.bindings.len());
        let (stmt, code) = translate(self, stmt);
        let mut inner = mem::replace(&mut self.slots, outer);
        let cfg = quote!(#[cfg(#condition)]);
        for binding in &mut self.scope.bindings[bound..] {
            binding.cfg = Some(cfg.clone());
        }
        let (declare, slots) = (inner.declare(), nest(&inner.names));
        let declare = (!declare.is_empty()).then(|| quote!(#cfg #declare));
        let skipped = (self.facts - choice.0 - 1) as usize;
        let before = quote! {
            #declare_group
            #declare
            #cfg #group.fill((__s::Choice::<1>, #slots));
            #[cfg(not(#condition))] #group.fill((__s::Choice::<0>, __s::Skip::<#skipped>));
        };
        let stmt = stmt.map(|stmt| tree::Stmt::Configured(choice, Box::new(stmt)));
        (stmt, before, quote!(#cfg #code))
    }

    fn statement(&mut self, stmt: &Stmt) -> (Option<tree::Stmt>, TokenStream) {
        match stmt {
            Stmt::Local(local) => self.local(local),
            Stmt::Item(item) => (None, item::inner(item)),
            // A lone semicolon.
            Stmt::Expr(Expr::Verbatim(tokens), _) if tokens.is_empty() => (None, quote!()),
            _ => {
                let Out { tree, code } = self.value_of(stmt);
                // Without a semicolon the value is `()`, which may be all that tells its type.
                let code = match stmt {
                    Stmt::Expr(_, None) => quote!(let () = #code;),
                    _ => quote!(let _ = #code;),
                };
                (Some(tree::Stmt::Expr(tree)), code)
            }
        }
    }

    fn local(&mut self, local: &syn::Local) -> (Option<tree::Stmt>, TokenStream) {
        let coerces = matches!(&local.pat, Pat::Type(typed)
            if matches!(*typed.ty, Type::Reference(_) | Type::Path(_) | Type::Group(_))
                && !matches!(&*typed.ty, Type::Path(ty) if names::is_primitive(names::last(&ty.path)))
                && !names::mentions(&typed.pat, &|name| name == "ref"));
        let mut code = TokenStream::new();
        let (mut value, mut otherwise) = (None, None);
        if let Some(init) = &local.init {
            let init_out = match coerces {
                true => self.coerced(&init.expr),
                false => self.expr(&init.expr),
            };
            let init_code = init_out.code;
            code.extend(quote!(= (#init_code)));
            value = Some(init_out.tree);
            if let Some((_, diverge)) = &init.diverge {
                let Out { tree, code: block } = self.expr(diverge);
                code.extend(quote!(else #block));
                otherwise = Some(tree);
            }
        }
        let (pattern, pat) = match otherwise {
            Some(_) => self.refutable(&local.pat),
            None => (self.pattern(&local.pat), local.pat.to_token_stream()),
        };
        let stmt = tree::Stmt::Let(pattern, value, otherwise);
        (Some(stmt), quote!(let #pat #code;))
    }
}

/// Where the statements start that may be a block's value.
fn tail_start(stmts: &[Stmt]) -> usize {
    let open = |stmt: &Stmt| match stmt {
        Stmt::Expr(_, semicolon) => semicolon.is_none(),
        Stmt::Macro(stmt) => stmt.semi_token.is_none(),
        _ => false,
    };
    let configured = stmts.iter().rev();
    let configured = configured.take_while(|stmt| open(stmt) && condition(stmt).is_some());
    let plain = usize::from(stmts.last().is_some_and(open));
    stmts.len() - configured.count().max(plain)
}

/// What a statement's `#[cfg]` attributes ask for. An item keeps its own.
fn condition(stmt: &Stmt) -> Option<TokenStream> {
    macro_rules! attrs {
        ($expr:expr; $($kind:ident)*) => {
            match $expr {
                $(Expr::$kind(expr) => &expr.attrs,)*
                _ => return None,
            }
        };
    }
    let attrs: &[Attribute] = match stmt {
        Stmt::Local(local) => &local.attrs,
        Stmt::Macro(stmt) => &stmt.attrs,
        Stmt::Expr(expr, _) => attrs!(expr; Array Block Break Call Continue Field ForLoop If Index
            Lit Loop Macro Match MethodCall Paren Path Return Struct Try Tuple Unary Unsafe While),
        Stmt::Item(_) => return None,
    };
    let lists = source::named(attrs, "cfg").filter_map(|attr| attr.meta.require_list().ok());
    let conditions = Vec::from_iter(lists.map(|list| &list.tokens));
    (!conditions.is_empty()).then(|| quote!(all(#(#conditions),*)))
}

//! Branches, loops and closures.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use sortie_tree::{self as tree, Expr as Tree};
use syn::spanned::Spanned;
use syn::{Expr, Pat};

use super::expr::may_be_reference;
use super::{Body, Out, out, refuse};
use crate::source::{self, start};

impl Body<'_> {
    pub(super) fn labelled(&mut self, block: &syn::ExprBlock) -> Out {
        let name = &block.label;
        if name.is_none() {
            return self.block(&block.block, None);
        }
        let label = self.scope.enter(name, false);
        let Out { tree, code } = self.block(&block.block, Some(label));
        self.scope.targets.pop();
        out(tree, quote!(#name #code))
    }

    pub(super) fn break_out(&mut self, jump: &syn::ExprBreak) -> Out {
        let Some(label) = self.scope.target(&jump.label) else {
            return refuse(jump.span(), "there is no such loop");
        };
        let ((value, code), name) = (self.optional(jump.expr.as_deref()), &jump.label);
        out(Tree::Break(label, value), quote!(break #name #code))
    }

    pub(super) fn branch(&mut self, branch: &syn::ExprIf) -> Out {
        let (condition, then) = self.scoped(|this| {
            let condition = this.expr(&branch.cond);
            (condition, this.block(&branch.then_branch, None))
        });
        let (word, otherwise) = branch.else_branch.as_ref().map(|(w, e)| (w, &**e)).unzip();
        let (otherwise, otherwise_code) = self.optional(otherwise);
        let (condition_code, then_code) = (condition.code, then.code);
        out(
            Tree::If(Box::new(condition.tree), Box::new(then.tree), otherwise),
            quote!(if #condition_code #then_code #word #otherwise_code),
        )
    }

    pub(super) fn match_arms(&mut self, choice: &syn::ExprMatch) -> Out {
        let Out { tree, code } = self.expr(&choice.expr);
        let (mut arms, mut arms_code) = (Vec::new(), TokenStream::new());
        for arm in &choice.arms {
            if let Some(cfg) = source::named(&arm.attrs, "cfg").next() {
                return refuse(cfg.span(), "on a device, only statements can have `#[cfg]`");
            }
            self.scoped(|this| {
                let (pattern, pat) = this.refutable(&arm.pat);
                let (word, guard) = arm.guard.as_ref().map(|(w, e)| (w, &**e)).unzip();
                let (guard, guard_code) = this.optional(guard);
                let Out { tree: body, code } = this.element(&arm.body);
                arms_code.extend(quote!(#pat #word #guard_code => (#code),));
                arms.push(tree::Arm {
                    pattern,
                    guard: guard.map(|guard| *guard),
                    body,
                });
            });
        }
        let tree = Tree::Match(Box::new(tree), arms);
        out(tree, quote!(match #code { #arms_code }))
    }

    /// `loop` or `while`.
    pub(super) fn repeat(
        &mut self,
        name: &Option<syn::Label>,
        condition: Option<&Expr>,
        body: &syn::Block,
    ) -> Out {
        let label = self.scope.enter(name, true);
        let ((condition, condition_code), Out { tree, code }) =
            self.scoped(|this| (this.optional(condition), this.block(body, None)));
        self.scope.targets.pop();
        let head = match condition {
            Some(_) => quote!(while #condition_code),
            None => quote!(loop),
        };
        let tree = Tree::Loop(label, condition, Box::new(tree));
        out(tree, quote!(#name #head #code))
    }

    pub(super) fn for_loop(&mut self, each: &syn::ExprForLoop) -> Out {
        let (source, span) = (self.expr(&each.expr), start(&each.expr));
        let (slot, into_iter) = self.slot("Source", span);
        let next = self.fresh_fact();
        let label = self.scope.enter(&each.label, true);
        let (pattern, body) =
            self.scoped(|this| (this.pattern(&each.pat), this.block(&each.body, None)));
        self.scope.targets.pop();
        let tree = Tree::For {
            label,
            pattern: Box::new(pattern),
            source: Box::new(source.tree),
            into_iter,
            next,
            body: Box::new(body.tree),
            at: source::at(span),
        };
        let (name, pat, source, body) = (&each.label, &each.pat, source.code, body.code);
        let source = quote_spanned!(slot.span()=> #slot.is(#source));
        out(tree, quote!(#name for #pat in #source #body))
    }

    pub(super) fn closure(&mut self, closure: &syn::ExprClosure) -> Out {
        if let Some(word) = closure.asyncness {
            return refuse(word.span, "an `async` closure cannot run on a device");
        }
        let (first, span) = (self.scope.locals, closure.or1_token.span);
        self.scope.closures.push((first, Vec::new()));
        let targets = std::mem::take(&mut self.scope.targets);
        let (mut params, mut names, mut bind) = (Vec::new(), Vec::new(), Vec::new());
        let Out { tree: body, code } = self.scoped(|this| {
            for input in &closure.inputs {
                let (name, (slot, fact)) = (this.fresh_name(span), this.slot("Slot", span));
                let (pat, ty) = match input {
                    Pat::Type(typed) => (&*typed.pat, Some(&typed.ty).into_iter()),
                    _ => (input, None.into_iter()),
                };
                names.push(quote!(#name #(: #ty)*));
                bind.push(quote!(let #pat = #slot.is(#name);));
                params.push((this.pattern(pat), fact));
            }
            this.expr(&closure.body)
        });
        let (code, result) = match may_be_reference(&closure.body) {
            true => {
                let (code, fact) = self.typed(code, span);
                (code, Some(fact))
            }
            false => (code, None),
        };
        self.scope.targets = targets;
        let tree = tree::Closure {
            by_move: closure.capture.is_some(),
            captures: self.scope.closures.pop().unwrap_or_default().1,
            code: tree::Code {
                params,
                result,
                body,
            },
        };
        let (lifetimes, word, output) = (&closure.lifetimes, closure.capture, &closure.output);
        let code = quote_spanned! {source::generated(span)=>
            #lifetimes #word |#(#names),*| #output { loop {} #(#bind)* (#code) }
        };
        out(Tree::Closure(Box::new(tree)), code)
    }
}

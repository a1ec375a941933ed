//! The locals and labels in scope, and what closures capture.

use proc_macro2::TokenStream;
use quote::quote;
use sortie_tree::{Expr, Label, Local};
use syn::{Ident, Lifetime};

use super::{Body, Out, out};
use crate::source::same_name;

#[derive(Default)]
pub(super) struct Scope {
    /// How many locals there have been.
    pub locals: u32,
    pub bindings: Vec<Binding>,
    /// The names that a kernel captures, in the order of the list that is its first parameter.
    captures: Vec<Ident>,
    /// For each open closure: the first of its own locals, and those it uses from outside.
    pub closures: Vec<(u32, Vec<Local>)>,
    /// How many labels there have been.
    labels: u32,
    pub targets: Vec<Target>,
}

pub(super) struct Binding {
    pub name: Ident,
    pub local: Local,
    /// The `#[cfg]` of its `let`, if any.
    pub cfg: Option<TokenStream>,
}

/// What `break` can leave.
pub(super) struct Target {
    name: Option<Ident>,
    label: Label,
    is_loop: bool,
}

/// A local's name in the never-run copy, which cannot bind `self`.
pub(super) fn renamed(name: &Ident) -> Ident {
    match name == "self" {
        true => Ident::new("__self", name.span()),
        false => name.clone(),
    }
}

impl Scope {
    pub fn fresh_local(&mut self) -> Local {
        self.locals += 1;
        Local(self.locals - 1)
    }

    pub fn enter(&mut self, label: &Option<syn::Label>, is_loop: bool) -> Label {
        let name = label.as_ref().map(|label| label.name.ident.clone());
        let label = Label(self.labels);
        self.labels += 1;
        self.targets.push(Target {
            name,
            label,
            is_loop,
        });
        label
    }

    pub fn target(&self, name: &Option<Lifetime>) -> Option<Label> {
        let find = |test: &dyn Fn(&Target) -> bool| self.targets.iter().rfind(|t| test(t));
        let target = match name {
            None => find(&|target| target.is_loop),
            Some(Lifetime { ident, .. }) => {
                find(&|target| target.name.as_ref().is_some_and(|n| same_name(n, ident)))
                    .or_else(|| find(&|target| target.name.as_ref() == Some(ident)))
            }
        };
        target.map(|target| target.label)
    }

    /// Whether a name is surely a local or a capture.
    pub fn holds(&self, name: &Ident) -> bool {
        let locals = self.bindings.iter().map(|binding| &binding.name);
        let mut all = locals.chain(&self.captures);
        all.any(|other| same_name(other, name))
    }

    fn mention(&mut self, local: Local) -> Local {
        for (first, captures) in &mut self.closures {
            if local.0 < *first && !captures.contains(&local) {
                captures.push(local);
            }
        }
        local
    }
}

impl Body<'_> {
    /// Makes the first local a reference to a kernel's list of captures.
    pub fn capture(&mut self, names: Vec<Ident>) -> Local {
        self.scope.captures = names;
        self.scope.fresh_local()
    }

    /// Runs `translate`, and then forgets the names that it bound.
    pub(super) fn scoped<R>(&mut self, translate: impl FnOnce(&mut Self) -> R) -> R {
        let len = self.scope.bindings.len();
        let result = translate(self);
        self.scope.bindings.truncate(len);
        result
    }

    /// The local or the capture of this name, if there is one.
    pub(super) fn variable(&mut self, name: &Ident) -> Option<Out> {
        let scope = &mut self.scope;
        let used = renamed(name);
        let alike = Vec::from_iter(scope.bindings.iter().filter(|b| b.name == *name));
        let capture = scope.captures.iter().position(|c| same_name(c, name));
        let bound = alike.iter().any(|binding| same_name(&binding.name, name));
        if let Some(position) = capture.filter(|_| !bound) {
            let list = Expr::Deref(Box::new(Expr::Local(scope.mention(Local(0)))));
            let field = |of, field: &str| Expr::Field(Box::new(of), field.into());
            let rest = (0..position).fold(list, |list, _| field(list, "1"));
            return Some(out(field(rest, "0"), quote!(#used)));
        }
        let innermost = alike.last()?;
        if innermost.cfg.is_none() && same_name(&innermost.name, name) {
            let local = innermost.local;
            return Some(out(Expr::Local(scope.mention(local)), quote!(#used)));
        }

        // Rustc picks among them, by its own rules for hygiene and `#[cfg]`.
        let choices = alike.iter().enumerate().map(|(position, binding)| {
            let (name, cfg) = (renamed(&binding.name), &binding.cfg);
            quote!(#cfg let #name = __s::Choice::<#position>;)
        });
        let choices = TokenStream::from_iter(choices);
        let locals = Vec::from_iter(alike.iter().map(|binding| binding.local));
        let locals = locals.into_iter().map(|l| scope.mention(l)).collect();
        self.declare_slot(quote!({ #choices #used.chosen() }), name.span());
        Some(out(
            Expr::Shadowed(locals, self.fresh_fact()),
            quote!(#used),
        ))
    }
}
